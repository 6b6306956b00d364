"""The margin over the threshold or the baseline is within the score's own noise.

## What it detects

A metric that meets its threshold although the threshold lies inside its 95% interval, and a lead over the primary
baseline that the Evaluator finds inconclusive. Always a warning.

## Why it matters

Other rows of the same kind could easily have given the opposite answer.

## Bad

With this in the objective:

```yaml
metrics: [{name: accuracy, threshold: 0.81, comparison: greater_than}]
```

```python
model = LogisticRegression().fit(X_train, y_train)
log_metric("accuracy", model.score(X_test, y_test))
```

## Fixed

```python
log_metric("accuracy", cross_val_score(LogisticRegression(), X, y, cv=5))  # with `strategy: k-fold`
```

## Blind spots

The interval covers which rows happened to be scored. It does not cover other seeds or other training rows.
"""

from __future__ import annotations

from collections.abc import Iterator

from grd_jupyter.critic.context import Context, NotApplicable, Unchecked
from grd_jupyter.critic.rules import Rule
from grd_jupyter.study.records import Finding


def check(context: Context) -> Iterator[Finding]:
    objective = context.require_objective()
    if context.run.kind == "baseline":
        raise NotApplicable("a baseline is not held to the thresholds")
    scores = context.scorecard.metrics if context.scorecard else {}
    if not context.scorecard or not any(score.interval for score in scores.values()):
        raise Unchecked("no interval can be computed without recorded predictions")
    doubts = []
    for metric in objective.metrics:
        score = scores[metric.name]
        if (
            score.interval
            and metric.met_by(score.mean)
            and score.interval.lower < metric.threshold < score.interval.upper
        ):
            doubts.append(
                f"{metric.name} meets {metric.goal}, but its 95% interval runs from "
                f"{score.interval.lower:.3g} to {score.interval.upper:.3g}."
            )
    for baseline in context.scorecard.baselines[:1]:
        for lead in baseline.differences:
            if lead.interval and lead.improvement > 0 and lead.conclusion == "inconclusive":
                doubts.append(
                    f"The lead of {lead.improvement:.2g} in {lead.metric} over {baseline.name} could be chance."
                )
    if doubts:
        yield Finding(
            code="within_noise",
            severity="warning",
            message=" ".join(doubts),
            fix="Score more rows, as cross-validation does, or claim less.",
        )


RULE = Rule("within_noise", check, category="caution", rank=180)
