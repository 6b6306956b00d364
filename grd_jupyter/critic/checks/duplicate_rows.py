"""Repeats in the data straddle the split.

## What it detects

Scored rows that equal a fitted row in every column of the file, apart from running numbers, where the file has more
repeats than its columns' few values explain. Under 5% of the scored rows is a warning.

## Why it matters

A repeated record is a test question that the model has seen with its answer.

## Bad

With this in the objective:

```yaml
data: {path: repeated.csv, target: label}
```

```python
model = RandomForestClassifier(30, random_state=0).fit(X_train, y_train)
log_metric("accuracy", model.score(X_test, y_test))
```

## Mended

```python
table = table.drop_duplicates()
train, test = train_test_split(table, test_size=0.25, random_state=0)
model = RandomForestClassifier(30, random_state=0).fit(train[X.columns], train["label"])
log_metric("accuracy", model.score(test[X.columns], test["label"]))
```

## Blind spots

Near repeats, which differ in a time stamp or a last digit, are not found. Name a group column for those.
"""

from __future__ import annotations

from collections.abc import Iterator

from grd_jupyter.critic import leaks
from grd_jupyter.critic.context import Context, Unchecked
from grd_jupyter.critic.probes import corrections
from grd_jupyter.critic.rules import Rule
from grd_jupyter.study.records import Finding


def check(context: Context) -> Iterator[Finding]:
    for claim, folds in context.observed():
        screen = context.screen_of(folds[0].scored)
        if screen is None:
            raise Unchecked("the scored rows could not be traced to the data")
        count, total = (
            sum(int(leaks.repeated(context, fold).sum()) for fold in folds),
            sum(len(fold.scored) for fold in folds),
        )
        if count >= 0.01 * total and not leaks.copied_in_code(context, folds[0]):
            yield Finding(
                code="duplicate_rows",
                severity="blocker" if count >= 0.05 * total else "warning",
                message=f"{count:,} of {total:,} scored rows are exact repeats of a row in the fit. "
                f"{screen.repeat_share:.0%} of the "
                f"data's rows repeat an earlier one, where chance explains {screen.repeat_chance:.0%}.",
                question="Are the equal rows separate cases?",
                fix="Remove the repeats before the split.",
                snippet="table = table.drop_duplicates()",
                site=context.split_site(folds[0]),
                reported=context.reported(claim),
            )


RULE = Rule(
    "duplicate_rows",
    check,
    category="data",
    rank=40,
    needed_for_high="whether repeated rows are on both sides of the split",
    correct=corrections.without_repeats,
)
