"""The training and the test rows differ.

## What it detects

Numeric features, or a target, whose distributions on the two sides are more than 0.25 apart by the
Kolmogorov-Smirnov distance, and further than chance allows. It is a warning, or a note if the test rows
are the latest by a date column or by `--time`.

## Why it matters

The score then describes that shift as much as the model. With a split in time, that is what you want to know.

## Bad

```python
order = X["x3"].argsort()
train, test = order[:450], order[450:]
model = LogisticRegression().fit(X.iloc[train], y.iloc[train])
log_metric("accuracy", model.score(X.iloc[test], y.iloc[test]))
```

## Fixed

```python
model = LogisticRegression().fit(X_train, y_train)
log_metric("accuracy", model.score(X_test, y_test))
```

## Blind spots

It looks at the last fold, at the first 100 features, and at one column at a time. Text columns are left out.
"""

from __future__ import annotations

from collections.abc import Iterator

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.rules import Rule
from grd_jupyter.critic.screens.results import DataScreen
from grd_jupyter.study.records import Finding
from grd_jupyter.wording import listed


def check(context: Context) -> Iterator[Finding]:
    for screen in context.all_screens():
        shifts = sorted(screen.shifts, key=lambda shift: -shift.distance)
        if not shifts:
            continue
        columns = listed((f"{shift.column} ({shift.distance:.2f})" for shift in shifts), most=3)
        finding = Finding(
            code="distribution_shift",
            severity="warning",
            message=f"The training and the test rows differ in {columns}, on a scale from 0, alike, to 1, disjoint.",
            fix=(
                "If the rows are sorted by accident, shuffle them before the split. If new data will differ "
                "like this, keep it."
            ),
        )
        if time := _time_of_the_split(context, screen):
            fix = f"Keep the split. The test rows are the latest by {time}, so the score shows what such drift costs."
            finding = finding.model_copy(update={"severity": "note", "fix": fix})
        yield finding


def _time_of_the_split(context: Context, screen: DataScreen) -> str | None:
    folds = [fold for claim in context.claims for fold in context.folds(claim) if screen.covers(fold.scored, fold.fit)]
    return context.time_that_divides(folds[-1]) if folds else None


RULE = Rule("distribution_shift", check, category="caution", rank=200)
