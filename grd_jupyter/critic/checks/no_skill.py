"""The model does no better than a constant.

## What it detects

Held-out predictions that are all the same, or that score no better on any judged metric than the best constant would.
With no objective it is a warning at LOW confidence, since a poor result may be reported on purpose. So is an accuracy
that removes under a tenth of a constant's errors, if no other judged metric shows skill.
Baselines are exempt. A forecast is compared with the mean of its training rows, since the later mean was not known.

A model that loses to the primary baseline gets a warning.

## Why it matters

On imbalanced data a constant meets many thresholds, without knowing anything.

## Bad

```python
model = LogisticRegression(C=1e-9).fit(X_train, y_train)
log_metric("accuracy", model.score(X_test, y_test))
```

## Fixed

```python
model = LogisticRegression().fit(X_train, y_train)
log_metric("accuracy", model.score(X_test, y_test))
```

## Blind spots

It needs recorded predictions and a metric that it knows. A lead that may be noise is reported as `within_noise`.
"""

from __future__ import annotations

import statistics
from collections.abc import Iterator

import numpy as np

from grd_jupyter.critic.context import Context, NotApplicable, Unchecked
from grd_jupyter.critic.rules import Rule
from grd_jupyter.critic.scores.claims import Claim, best_first, folds_of
from grd_jupyter.evaluator.metrics import KNOWN
from grd_jupyter.evaluator.predictions import Scored, compute, constant
from grd_jupyter.study.records import Finding

_ROUNDING = 1e-9
_AUC_OF_A_CONSTANT = 0.5
_LEAST_ERRORS_REMOVED = 0.1
"""Of a constant's. An accuracy of 0.68, where the commonest class has 67% of the rows, removes 0.03 of them."""


def check(context: Context) -> Iterator[Finding]:
    context.require_complete()
    if context.run.kind == "baseline":
        raise NotApplicable("a baseline need not have skill")
    yield from _behind_the_baseline(context)
    lacks = {claim: lack for claim in context.claims if (lack := _lack(context, claim)) is not None}
    if not lacks:
        raise Unchecked(context.unobserved or "the metric cannot be computed from the recorded predictions")
    if all(lacks.values()):
        claim = best_first(lacks, like=next(iter(lacks)))[0]
        yield Finding(
            code="no_skill",
            severity="blocker" if context.run.objective else "warning",
            message=lacks[claim],
            fix=(
                "Try features that carry the target, scale them, or weigh the classes. Judge by a metric that a "
                "constant fails."
            ),
            site=claim.site,
        )


def _behind_the_baseline(context: Context) -> Iterator[Finding]:
    for baseline in context.scorecard.baselines[:1] if context.scorecard and context.run.objective else ():
        assert context.run.objective
        for each in baseline.differences:
            if each.metric == context.run.objective.primary.name and each.improvement < 0:
                yield Finding(
                    code="no_skill",
                    severity="warning",
                    message=f"The model loses to the baseline {baseline.name}: its {each.metric} is {each.value:.3g}, "
                    f"against {each.reference:.3g}.",
                    fix=f"Use {baseline.name} instead, or give the model what that knows.",
                )


def _lack(context: Context, claim: Claim) -> str | None:
    """What shows that there is no skill; empty if there is some; None if that cannot be told."""
    metric, folds = claim.metric, folds_of(context.evaluations, claim)
    if metric == KNOWN["roc_auc"] and not folds and claim.value > _AUC_OF_A_CONSTANT:  # as of one-hot labels
        return ""
    if not (metric and folds):
        return None
    outputs = [fold.predicted if metric.needs in ("labels", "values") else fold.scores for fold in folds]
    if all(each is not None and len(each) >= 5 and (each == each[0]).all() for each in outputs):
        rows = sum(len(fold.truth) for fold in folds)
        return (
            f"The model gives the same answer for all {rows:,} test rows, so its {claim.name} of "
            f"{claim.value:.3g} is a constant's."
        )
    if metric.name.startswith(("f1", "precision", "recall")):  # always saying yes wins these, and is no rival
        metric = KNOWN["balanced_accuracy"]
    pairs = [
        (own, flat)
        for fold in folds
        if (own := compute(metric, fold)) is not None and (flat := constant(metric, fold)) is not None
    ]
    if not pairs:
        return None
    own, flat = (statistics.fmean(side) for side in zip(*pairs, strict=True))
    # A trend leaves each later stretch near its own mean, which no constant that was known beforehand would be.
    if (
        metric.is_regression
        and _is_forecast(context, claim)
        and (known := _training_constant(context, claim, folds)) is not None
    ):
        flat = known
    lead = own - flat if metric.higher_is_better else flat - own
    least_lead = _ROUNDING
    if metric == KNOWN["accuracy"] and context.run.objective is None:  # an objective says itself what is enough
        least_lead += _LEAST_ERRORS_REMOVED * (1 - flat)
    if lead > least_lead:
        return ""
    return f"The model's {metric.name} is {own:.3g}, and a constant prediction gets {flat:.3g} on the same rows."


def _is_forecast(context: Context, claim: Claim) -> bool:
    """Time is declared, or the scored rows all come after the training rows in the file."""
    return bool(context.run.columns.time) or all(
        fold.trained.origin == fold.scored.origin and fold.scored.ids.min() > fold.trained.ids.max()
        for fold in context.folds(claim)
    )


def _training_constant(context: Context, claim: Claim, folds: list[Scored]) -> float | None:
    """The score of each fit's mean label."""
    labels = [fold.fit.target for fold in context.folds(claim)]
    if claim.metric is None or len(labels) != len(folds) or any(each is None for each in labels):
        return None
    means = [float(np.mean(each)) for each in labels if each is not None]
    pairs = zip(folds, means, strict=True)
    scores = [compute(claim.metric, Scored(fold.truth, np.full(len(fold.truth), mean))) for fold, mean in pairs]
    return None if None in scores else statistics.fmean(each for each in scores if each is not None)


RULE = Rule(
    "no_skill",
    check,
    category="shortfall",
    rank=160,
    doubt_in_an_audit="the model is hardly better than a constant prediction, if at all",
)
