"""A metric misses the objective's threshold.

## What it detects

A reported metric on the wrong side of its threshold. The threshold itself passes, unless the comparison is written as
`>` or `<`. `equal_to` allows a difference of 0.01.

## Why it matters

The threshold was set before the result was known, which is what makes meeting it mean something.

## Bad

```python
model = LogisticRegression().fit(X_train[["x4"]], y_train)
log_metric("accuracy", model.score(X_test[["x4"]], y_test))
```

## Fixed

```python
model = LogisticRegression().fit(X_train, y_train)
log_metric("accuracy", model.score(X_test, y_test))
```

## Blind spots

It compares numbers only. Whether a narrow miss or pass means anything is checked by `within_noise`.
"""

from __future__ import annotations

from collections.abc import Iterator

from grd_jupyter.critic.context import Context, NotApplicable, Unchecked
from grd_jupyter.critic.rules import Rule
from grd_jupyter.study.records import Finding


def check(context: Context) -> Iterator[Finding]:
    metrics = [metric for metric in context.require_objective().metrics if metric.name in context.run.metrics]
    if context.run.kind == "baseline":
        raise NotApplicable("a baseline is not held to the thresholds")
    if not metrics:
        raise Unchecked("none of the objective's metrics was reported")
    for metric in metrics:
        value = context.run.metrics[metric.name]
        if not metric.met_by(value):
            yield Finding(
                code="below_threshold",
                severity="blocker",
                message=f"{metric.name} is {value:.4g}, which misses {metric.goal} by {-metric.margin(value):.2g}.",
                fix="Try other features or another model. If the method is sound, this is a result: archive it as one.",
            )


RULE = Rule("below_threshold", check, category="shortfall", rank=170)
