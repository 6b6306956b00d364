"""A metric that the objective asks for was not reported as a finite number.

## What it detects

A metric of the objective that no `log_metric` or `scrapbook.glue` call reported, or that was NaN, infinite or text.

## Why it matters

A threshold cannot be checked without the number, and a missing number must never count as a pass.

## Bad

```python
model = LogisticRegression().fit(X_train, y_train)
print(model.score(X_test, y_test))
```

## Fixed

```python
model = LogisticRegression().fit(X_train, y_train)
log_metric("accuracy", model.score(X_test, y_test))
```

## Blind spots

Names must match exactly: `auc` does not stand in for `roc_auc`.
"""

from __future__ import annotations

from collections.abc import Iterator

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.rules import Rule
from grd_jupyter.study.records import Finding


def check(context: Context) -> Iterator[Finding]:
    run = context.run
    for metric in context.require_objective().metrics:
        if metric.name in run.unusable_metrics:
            yield Finding(
                code="missing_metric",
                severity="blocker",
                message=f"{metric.name} was reported, but it is {run.unusable_metrics[metric.name]}.",
                fix="Report a finite number. A NaN often comes from a fold that failed or that holds one class only.",
            )
        elif metric.name not in run.metrics:
            others = f"only {', '.join(run.metrics)}" if run.metrics else "no metric"
            yield Finding(
                code="missing_metric",
                severity="blocker",
                message=f"The objective asks for {metric.name}, and the run reported {others}.",
                fix="Report it under exactly that name.",
                snippet=f"from grd_jupyter import log_metric\n\nlog_metric({metric.name!r}, value)",
            )


RULE = Rule("missing_metric", check, category="no_result", rank=150)
