"""The experiment did not run to its end.

## What it detects

An exception, a time limit, an interrupt, a process that died, or a notebook that called `sys.exit` before its end.
A script that exits with status 0 has finished.

## Why it matters

Whatever a run reported before it stopped may not be what its author meant to report.

## Bad

```python
model = LogisticRegression().fit(X_train, y_test)
log_metric("accuracy", model.score(X_test, y_test))
```

## Mended

```python
model = LogisticRegression().fit(X_train, y_train)
log_metric("accuracy", model.score(X_test, y_test))
```

## Blind spots

A shell line such as `!false` fails without failing its cell. So does an exception that the code catches.
"""

from __future__ import annotations

from collections.abc import Iterator

from grd_jupyter.critic.case import Case
from grd_jupyter.study.records import Finding

_FIXES = {
    "timed_out": "Raise --timeout, or make the experiment smaller.",
    "interrupted": "Run it again; --continue starts from its latest checkpoint, if it wrote one.",
}


def check(case: Case) -> Iterator[Finding]:
    run = case.run
    if run.status != "complete":
        yield Finding(
            code="execution_failed",
            severity="blocker",
            message=run.failure.message if run.failure else "The run was interrupted.",
            fix=_FIXES.get(run.status, "Mend the error and run again. The run's log has all that it printed."),
            site=run.failure.site if run.failure else None,
        )
