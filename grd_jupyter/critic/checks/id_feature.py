"""An identifier predicts the target.

## What it detects

A running number or a near-unique key among the features that predicts the target by itself, as it does when a file
is sorted by its outcome.

## Why it matters

The model learns how the file was put together. New rows get new numbers.

## Bad

With this in the objective:

```yaml
data: {path: export.csv, target: label}
```

```python
columns = ["x0", "x1", "x2", "case_no"]
train, test = table.loc[X_train.index, columns], table.loc[X_test.index, columns]
log_metric("accuracy", RandomForestClassifier(30, random_state=0).fit(train, y_train).score(test, y_test))
```

## Fixed

```python
columns = ["x0", "x1", "x2"]
train, test = table.loc[X_train.index, columns], table.loc[X_test.index, columns]
log_metric("accuracy", RandomForestClassifier(30, random_state=0).fit(train, y_train).score(test, y_test))
```

## Blind spots

An identifier that carries no signal is not reported, nor is a time index in a model that is scored on later rows.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from grd_jupyter.critic import leaks
from grd_jupyter.critic.context import Context
from grd_jupyter.critic.probes import corrections
from grd_jupyter.critic.rules import Rule
from grd_jupyter.study.records import Finding
from grd_jupyter.wording import listed

if TYPE_CHECKING:
    from grd_jupyter.critic.repairs.editing import Edit
    from grd_jupyter.critic.repairs.mistake import Mistake


def check(context: Context) -> Iterator[Finding]:
    for screen in context.all_screens():
        for suspect in (each for each in screen.suspects if each.kind == "identifier"):
            if _extrapolates(context):
                continue
            finding = Finding(
                code="id_feature",
                severity="blocker",
                message=suspect.description,
                question=(f"Does {listed(suspect.columns)} measure something that is known at the time of prediction?"),
                fix="Drop it from the features, and list it under `exclude_features` in the objective.",
                snippet=f"X = X.drop(columns={list(suspect.columns)!r})" if screen.named else "",
                site=screen.mentions.get(suspect.columns[0]),
                columns=suspect.columns,
                reported=context.reported_from(screen, suspect.columns),
            )
            yield from leaks.about_columns(context, screen, finding)
    context.require_all_inputs_known()


def _extrapolates(context: Context) -> bool:
    """Every scored row comes after every fitted one, so a running number serves as a trend and is tested as one."""
    folds = [fold for claim in context.claims for fold in context.folds(claim)]
    return bool(folds) and all(np.min(fold.scored.ids) > np.max(fold.trained.ids) for fold in folds)


def repair(mistake: Mistake) -> Iterator[Edit]:
    from grd_jupyter.critic.repairs import columns

    yield from columns.drop(mistake, mistake.finding.columns)


RULE = Rule(
    "id_feature",
    check,
    category="data",
    rank=30,
    needed_for_high="whether an identifier carries the signal",
    is_shown_early=True,
    correct=corrections.without_columns,
    repair=repair,
)
