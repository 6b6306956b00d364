"""A feature is the outcome in disguise.

## What it detects

Columns of the data that reached the model and that alone predict the target almost perfectly, while all the others
together do far worse; and the target itself among the features. A column that only dominates is a warning.

## Why it matters

Such a column is usually recorded after the outcome, so it will not be there when a prediction is needed.

## Bad

With this in the objective:

```yaml
data: {path: export.csv, target: label}
```

```python
columns = ["x0", "x1", "x2", "refund"]
train, test = table.loc[X_train.index, columns], table.loc[X_test.index, columns]
log_metric("accuracy", RandomForestClassifier(30, random_state=0).fit(train, y_train).score(test, y_test))
```

## Mended

```python
columns = ["x0", "x1", "x2"]
train, test = table.loc[X_train.index, columns], table.loc[X_test.index, columns]
log_metric("accuracy", RandomForestClassifier(30, random_state=0).fit(train, y_train).score(test, y_test))
```

## Blind spots

Only you know when a column is recorded. If it is there in time, override the finding; that holds until the data
changes. A leak that is weak, or spread over many columns, looks like honest signal.
"""

from __future__ import annotations

from collections.abc import Iterator

from grd_jupyter.critic import leaks
from grd_jupyter.critic.context import Context
from grd_jupyter.critic.probes import corrections
from grd_jupyter.critic.probes.label_swap import LabelSwap
from grd_jupyter.critic.rules import Rule
from grd_jupyter.study.records import Finding


def check(context: Context) -> Iterator[Finding]:
    for screen in context.all_screens():
        found = [
            (each.columns, each.description, each.kind == "leak")
            for each in screen.suspects
            if each.kind != "identifier"
        ]
        if (
            screen.target in screen.features
            and leaks.is_used(context, screen, "target_leak", [screen.target]) is not False
        ):
            found = [((screen.target,), f"The target, {screen.target}, is itself among the model's inputs.", True)]
        for columns, description, certain in found:
            finding = Finding(
                code="target_leak",
                severity="blocker" if certain else "warning",
                message=description,
                question=f"{'Are' if columns[1:] else 'Is'} {' and '.join(columns)} known at the time of prediction?"
                * (certain and screen.target not in columns),
                fix="Drop what is not known in time, and list it under `exclude_features` in the objective.",
                snippet=f"X = X.drop(columns={list(columns)!r})" if screen.named else "",
                site=screen.mentions.get(columns[0]),
                columns=columns,
                reported=context.reported_from(screen),
            )
            yield from leaks.about_columns(context, screen, finding)
    context.require_all_inputs_known()


RULE = Rule(
    "target_leak",
    check,
    category="data",
    rank=20,
    needed_for_high="whether an input gives the answer away",
    probes=(LabelSwap,),
    correct=corrections.without_columns,
)
