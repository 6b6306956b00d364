"""The evaluation that ran is not the one that the objective declares.

## What it detects

- A single split for a declared cross-validation, or the reverse.
- Another number of folds.
- Folds that are not stratified, or not in time order, when they should be.
- A test size that is off by more than a third.

A model that uses other columns than the objective's `features` gets a warning.

## Why it matters

A protocol that is chosen after the results are known is one more thing to pick the best of.

## Bad

With this in the objective:

```yaml
evaluation: {strategy: stratified-k-fold, k_folds: 5}
```

```python
model = LogisticRegression().fit(X_train, y_train)
log_metric("accuracy", model.score(X_test, y_test))
```

## Fixed

```python
log_metric("accuracy", cross_val_score(LogisticRegression(), X, y, cv=5))
```

## Blind spots

Seeds and shuffling are not compared. Stratified folds are accepted where plain ones are declared.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from grd_jupyter.critic import leaks
from grd_jupyter.critic.context import Context, Fold, Unchecked
from grd_jupyter.critic.rules import Rule
from grd_jupyter.instrument.hashing import sorted_set
from grd_jupyter.study.objective import Evaluation
from grd_jupyter.study.records import Finding
from grd_jupyter.wording import listed

_SPLITTERS = {
    "k-fold": "KFold",
    "stratified-k-fold": "StratifiedKFold",
    "group-k-fold": "GroupKFold",
    "time-series-split": "TimeSeriesSplit",
}


def check(context: Context) -> Iterator[Finding]:
    declared = context.require_objective().evaluation
    yield from _other_columns(context)
    for claim, folds in context.observed():
        if (
            claim.found == "assumed"
            or context.evaluations.in_sample(claim.predictions)
            or leaks.other_folds(context, claim)
        ):
            continue  # another check says what is wrong with these
        if ran := _difference(context, declared, folds, len(claim.scores)):
            if declared.strategy == "holdout":
                snippet = f"train_test_split(X, y, test_size={declared.test_size or 0.2}, random_state=random_seed)"
            else:
                snippet = f"cross_val_score(model, X, y, cv={_SPLITTERS[declared.strategy]}({declared.k_folds or 5}))"
            yield Finding(
                code="protocol_mismatch",
                severity="blocker",
                message=f"The objective declares {declared}, but {claim.name} comes from {ran}.",
                fix="Evaluate as the objective says, or change the objective; that change is kept on record.",
                snippet=snippet,
                site=context.split_site(folds[0]),
            )
    if all(claim.found == "assumed" for claim in context.claims):
        raise Unchecked("the reported value could not be traced to an evaluation")


def _other_columns(context: Context) -> Iterator[Finding]:
    meant = context.run.columns.features
    screens = context.evidence.screens if context.evidence and meant and context.run.kind != "baseline" else ()
    if others := [name for screen in screens if screen.named for name in screen.features if name not in meant]:
        yield Finding(
            code="protocol_mismatch",
            severity="warning",
            message=f"The hypothesis is about {listed(meant)}, but the model also uses {listed(others)}. So this score "
            "does not test it.",
            fix="Give the model those columns only, or change `features` in the objective.",
            snippet=f"X = X[{list(meant)!r}]",
        )


def _difference(context: Context, declared: Evaluation, folds: list[Fold], scores: int) -> str:
    count, split = max(scores, len({fold.scored_at for fold in folds})), context.split_of(folds[0].scored)
    if declared.strategy == "holdout":
        if count > 1:
            stepwise = len({fold.fit.key for fold in folds}) == 1 or max(len(fold.scored) for fold in folds) < 10
            return "" if stepwise else f"{count} folds"
        scored, trained = len(folds[0].scored), len(folds[0].trained)
        # The fit may have had a validation set cut off, or been resampled; any reading that fits will do.
        wholes = [scored + trained, context.trace.origins[folds[0].scored.origin].rows]
        wholes += [len(context.trace.tables[each.whole]) for each in context.trace.splits]
        shares, wanted = [scored / whole for whole in wholes], declared.test_size
        if wanted and (min(shares) > wanted * 4 / 3 + 0.01 or max(shares) < wanted * 2 / 3 - 0.01):
            return f"a test set of {shares[0]:.0%} of the rows"
        return ""
    if count == 1:
        return f"a single split with {len(folds[0].scored):,} test rows"
    wanted = declared.k_folds
    if wanted and count != wanted and not (count % wanted == 0 and _times_scored(folds) > 1.5):
        return f"{count} folds"
    if split and declared.strategy != "time-series-split" and "ShuffleSplit" in split.name:
        return f"{count} random splits ({split.name}), which do not score every row once"
    if (
        declared.strategy == "stratified-k-fold"
        and split
        and "Stratified" not in split.name
        and not context.run.columns.group
    ):
        return f"folds that are not stratified ({split.name})"
    if declared.strategy == "time-series-split" and split and "KFold" in split.name and not context.run.columns.time:
        return f"folds that train on later rows ({split.name})"
    return ""


def _times_scored(folds: list[Fold]) -> float:
    ids = np.concatenate([fold.scored.ids for fold in folds])
    return len(ids) / len(sorted_set(ids))


RULE = Rule("protocol_mismatch", check, category="protocol", rank=120, needs_every_model=True)
