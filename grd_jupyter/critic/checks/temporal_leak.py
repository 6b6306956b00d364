"""The model was fitted on rows later than those it was scored on.

## What it detects

Scored rows that are earlier, by the objective's `time` column, than a row in their model's fit. With no time column
declared, one that looks like it is suggested in a note.

## Why it matters

Filling in between known days is easier than forecasting, and only forecasting will be asked of the model.

## Bad

With this in the objective:

```yaml
data: {path: daily.csv, target: label, time: date}
```

```python
model = LogisticRegression().fit(X_train, y_train)
log_metric("accuracy", model.score(X_test, y_test))
```

## Mended

```python
cut = int(0.75 * len(X))  # the file is in date order
model = LogisticRegression().fit(X[:cut], y[:cut])
log_metric("accuracy", model.score(X[cut:], y[cut:]))
```

## Blind spots

Rows of the same time may be on both sides. A feature that looks ahead, such as a centred rolling mean, is found
only if it is made from the target: that is a `preprocessing_leak`.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from grd_jupyter.critic.context import Context, NotApplicable
from grd_jupyter.critic.probes import corrections
from grd_jupyter.critic.rules import Rule
from grd_jupyter.critic.trace.overlap import picture
from grd_jupyter.study.records import Finding


def check(context: Context) -> Iterator[Finding]:
    declared = context.run.columns.time
    for claim, folds in context.observed():
        screen = context.screen_of(folds[0].scored)
        for column in [declared] if declared else screen.likely_times[:1] if screen else ():
            sides = [context.ranks(fold, column) for fold in folds]
            counts = [int((scored < trained.max(initial=-1)).sum()) for trained, scored in sides]
            count, total = sum(counts), sum(len(scored) for _, scored in sides)
            if not count or context.evaluations.in_sample(claim.predictions):
                continue
            fold = folds[int(np.argmax(counts))]
            message = (
                f"{count:,} of {total:,} scored rows are earlier, by {column}, than rows in the fit on {fold.fit.site}."
            )
            yield Finding(
                code="temporal_leak",
                severity="note" if not declared else "blocker" if count >= 0.01 * total else "warning",
                message=message if declared else f"{column} looks like a time column. {message}",
                fix=f"Sort by {column}, oldest first, and score only on rows after those in the fit."
                if declared
                else "If the model is meant to forecast, name it as the time: --time, or `time:` in the objective.",
                snippet=(
                    f"table = table.sort_values({column!r})\ncross_val_score(model, X, y, cv=TimeSeriesSplit(5))  "
                    "# X and y in that order"
                ),
                site=context.split_site(fold),
                reported=context.reported(claim),
                columns=(column,),
                picture=picture(context.trace, (f"fitted, {fold.fit.site}", fold.trained), ("scored", fold.scored))
                if declared
                else (),
            )
    if not declared:
        raise NotApplicable("no time column is named")


RULE = Rule(
    "temporal_leak",
    check,
    category="score",
    rank=80,
    needed_for_high="whether the model saw the future",
    correct=corrections.by_time,
)
