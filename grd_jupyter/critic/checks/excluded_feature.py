"""A column that the objective excludes reached the model.

## What it detects

A model input that is a copy, an encoding or a monotone function of a column in `data.exclude_features`. If a step of
your own may have dropped the column, we shuffle it and run again to find out.

## Why it matters

The column was excluded for a reason: it is unavailable, unlawful or unfair to use.

## Bad

With this in the objective:

```yaml
data: {path: data.csv, target: label, exclude_features: [x4]}
```

```python
X.drop(columns="x4")  # the result is thrown away
model = LogisticRegression().fit(X_train, y_train)
log_metric("accuracy", model.score(X_test, y_test))
```

## Fixed

```python
X_train, X_test = X_train.drop(columns="x4"), X_test.drop(columns="x4")
model = LogisticRegression().fit(X_train, y_train)
log_metric("accuracy", model.score(X_test, y_test))
```

## Blind spots

A feature that mixes the excluded column with others, such as a ratio, is found only by
[re-running the code](../critic.md#the-probes).
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from grd_jupyter.critic import leaks
from grd_jupyter.critic.context import Context, NotApplicable, Unchecked
from grd_jupyter.critic.probes import corrections
from grd_jupyter.critic.probes.source_columns import SourceColumns
from grd_jupyter.critic.rules import Rule
from grd_jupyter.study.records import Finding
from grd_jupyter.wording import listed

if TYPE_CHECKING:
    from grd_jupyter.critic.repairs.editing import Edit
    from grd_jupyter.critic.repairs.mistake import Mistake


def check(context: Context) -> Iterator[Finding]:
    barred = context.run.columns.exclude_features
    if not barred:
        raise NotApplicable("no column is excluded")
    for screen in context.all_screens():
        feeding = [each.column for each in context.probes.sources if each.feeds]
        used = tuple(name for name in barred if name in (*screen.features, *screen.engineered, *feeding))
        if used:
            finding = Finding(
                code="excluded_feature",
                severity="blocker",
                message=(
                    f"The objective excludes {listed(used)}, but {'they are' if used[1:] else 'it is'} "
                    "among the model's inputs."
                ),
                fix="Drop the excluded columns before anything is made from them, and keep what `drop` returns.",
                snippet=f"X = X.drop(columns={list(used)!r})",
                site=screen.mentions.get(used[0]),
                columns=used,
                reported=context.reported_from(screen, used),
            )
            yield from leaks.about_columns(context, screen, finding)
    if not any(screen.named for screen in context.all_screens()):
        raise Unchecked("the data's columns have no names")
    context.require_all_inputs_known()
    probed = {each.column for each in context.probes.sources}
    for screen in context.all_screens():
        if screen.engineered and set(barred) & set(screen.columns) - probed - set(screen.features):
            raise context.needs_probe(SourceColumns.name, f"{screen.engineered[0]} may be made from it")


def repair(mistake: Mistake) -> Iterator[Edit]:
    from grd_jupyter.critic.repairs import columns

    yield from columns.drop(mistake, mistake.finding.columns)


RULE = Rule(
    "excluded_feature",
    check,
    category="score",
    rank=110,
    needed_for_high="whether an excluded column was used",
    probes=(SourceColumns,),
    correct=corrections.without_columns,
    repair=repair,
)
