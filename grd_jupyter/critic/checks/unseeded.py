"""The result changes from run to run.

## What it detects

A result that differs when the experiment is run again. If it repeats only because we seed Python's and NumPy's global
generators, that is a warning. With no objective it is always a warning.

## Why it matters

A number that cannot be reproduced cannot be checked, and invites running until it looks good.

## Bad

```python
rows = np.random.default_rng().permutation(len(X_train))[:100]
model = LogisticRegression().fit(X_train.iloc[rows], y_train.iloc[rows])
log_metric("accuracy", model.score(X_test, y_test))
```

## Fixed

```python
rows = np.random.default_rng(random_seed).permutation(len(X_train))[:100]
model = LogisticRegression().fit(X_train.iloc[rows], y_train.iloc[rows])
log_metric("accuracy", model.score(X_test, y_test))
```

## Blind spots

We set Python's hash seed, so an order that comes from a set of strings repeats here and may not elsewhere.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from grd_jupyter.critic.context import Context, Unchecked
from grd_jupyter.critic.probes.repeat import Repeat
from grd_jupyter.critic.rules import Rule
from grd_jupyter.study.records import Finding

if TYPE_CHECKING:
    from grd_jupyter.critic.repairs.editing import Edit
    from grd_jupyter.critic.repairs.mistake import Mistake


def check(context: Context) -> Iterator[Finding]:
    context.require_complete()
    probe = context.probes.repeat
    if probe is None:
        raise context.needs_probe(Repeat.name)
    if probe.same_with_other_globals and probe.skipped_training:
        raise Unchecked("the training is slow and was not repeated; `--probes always` repeats it")
    if probe.same_with_other_globals:
        return
    outcome = _difference({claim.name: claim.value for claim in context.claims}, probe.again)
    if probe.same_with_same_globals:
        message = (
            "The result repeats only because the runner seeds the global generators. With other seeds there, "
            f"{outcome}."
        )
    else:
        message = f"The same code was run again with the same seed, and {outcome}."
    yield Finding(
        code="unseeded",
        severity="blocker" if context.run.objective and not probe.same_with_same_globals else "warning",
        message=message,
        fix="Give a seed to every splitter, model and generator.",
        snippet=(
            "train_test_split(X, y, random_state=42)\nrng = np.random.default_rng(42)  # np.random.seed does not "
            "reach this one"
        ),
        site=context.evidence.seeds_at if context.evidence else None,
    )


def _difference(scores: Mapping[str, float], again: Mapping[str, float]) -> str:
    """In a score whose shown digits differ. An R² of 0.9998 may keep them while the error moves."""
    for name, value in again.items():
        first, second = f"{scores[name]:.4g}", f"{value:.4g}"
        if first != second:
            return f"{name} was {second}, not {first}"
    return "the predictions were different"


def repair(mistake: Mistake) -> Iterator[Edit]:
    from grd_jupyter.critic.repairs import slips

    yield from slips.seed_generators(mistake)


RULE = Rule("unseeded", check, category="protocol", rank=130, probes=(Repeat,), repair=repair)
