"""The same group is on both sides of the split.

## What it detects

Values of the objective's `group` column that occur in both the fitted and the scored rows, whatever splitter the
code used. With no group declared, a column that looks like one is suggested in a note.

## Why it matters

A model that has met a patient, a customer or a machine before can recognise them, which it cannot do with new ones.

## Bad

With this in the objective:

```yaml
data: {path: visits.csv, target: label, group: patient}
```

```python
model = LogisticRegression().fit(X_train, y_train)
log_metric("accuracy", model.score(X_test, y_test))
```

## Mended

```python
train, test = next(GroupShuffleSplit(test_size=0.25, random_state=0).split(X, y, table["patient"]))
model = LogisticRegression().fit(X.iloc[train], y.iloc[train])
log_metric("accuracy", model.score(X.iloc[test], y.iloc[test]))
```

## Blind spots

It needs the group column to be in a file that the code reads, and most rows to be recognisable by their values.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from grd_jupyter.critic.context import Context, NotApplicable
from grd_jupyter.critic.probes import corrections
from grd_jupyter.critic.rules import Rule
from grd_jupyter.study.records import Finding


def check(context: Context) -> Iterator[Finding]:
    declared = context.run.columns.group
    for claim, folds in context.observed():
        screen = context.screen_of(folds[0].scored)
        for column in [declared] if declared else screen.likely_groups[:1] if screen else ():
            sides = [context.ranks(fold, column) for fold in folds]
            crossing = [scored[np.isin(scored, trained)] for trained, scored in sides]
            count, total = sum(map(len, crossing)), sum(len(scored) for _, scored in sides)
            if not count or context.evaluations.in_sample(claim.predictions):
                continue
            groups = len(np.unique(np.concatenate(crossing)))
            message = (
                f"{count:,} of {total:,} scored rows share their {column} with rows in the fit; {groups:,} values "
                f"of {column} are on both sides."
            )
            yield Finding(
                code="group_leak",
                severity="note" if not declared else "blocker" if count >= 0.01 * total else "warning",
                message=message if declared else f"{column} looks like a group column. {message}",
                fix=f"Split by {column}, with the groups taken from the same rows, in the same order, as X."
                if declared
                else (
                    f"If the model is meant for new values of {column}, name it as the group: --group, or "
                    "`group:` in the objective."
                ),
                snippet=f"cross_val_score(model, X, y, groups=table[{column!r}], cv=GroupKFold(5))",
                site=context.split_site(folds[0]),
                reported=context.reported(claim),
                columns=(column,),
            )
    if not declared:
        raise NotApplicable("no group column is named")


RULE = Rule(
    "group_leak",
    check,
    category="score",
    rank=70,
    needed_for_high="whether a group is on both sides of the split",
    correct=corrections.by_group,
)
