"""The experiment did not run to its end.

## What it detects

An exception, a time limit, an interrupt, a process that died, or a notebook that called `sys.exit` before its end. A
script that exits with status 0 has finished. If a fit or a score raised an error in some folds and the code caught it,
that is a warning and lowers the confidence.

An audit goes on after an error, and lists it. The error is a warning, and lowers the confidence, only if it prevented
training or scoring, or if a score may depend on the failed statement.

## Why it matters

Whatever a run reported before it stopped may not be what its author meant to report.

## Bad

```python
model = LogisticRegression().fit(X_train, y_test)
log_metric("accuracy", model.score(X_test, y_test))
```

## Fixed

```python
model = LogisticRegression().fit(X_train, y_train)
log_metric("accuracy", model.score(X_test, y_test))
```

## Blind spots

A shell line such as `!false` fails without failing its cell. An exception that the code catches is seen only if a
[recorded library call](../libraries.md) raised it.
"""

from __future__ import annotations

from collections.abc import Iterator

from grd_jupyter.critic.context import Context, Unchecked
from grd_jupyter.critic.rules import Rule
from grd_jupyter.critic.trace.model import Raised
from grd_jupyter.study.records import Finding

_FIXES = {
    "timed_out": "Raise --timeout, or make the experiment smaller.",
    "interrupted": "Run it again; --continue starts from its latest checkpoint, if it wrote one.",
}

_COSTS = {
    "changed_score": "a score may depend on it",
    "lost_score": "a model was not trained or scored because of it",
}
_IN_THE_MIRROR = "in the scratch copy of your files where it ran"
_IN_PLACE = "`grd research --notebook FILE` runs it in place."


def check(context: Context) -> Iterator[Finding]:
    run, failure = context.run, context.run.failure
    if run.status != "complete":
        fix = _FIXES.get(run.status, "Fix the error and run again. The run's log has all that it printed.")
        if failure and failure.missing and run.kind == "audit":
            fix = "Put the file in the project, or name it with --data, and audit again."
        if failure and failure.mirror_limit:
            fix = f"Your code may be sound: {_IN_THE_MIRROR}, {failure.mirror_limit}. {_IN_PLACE}"
        yield Finding(
            code="execution_failed",
            severity="blocker",
            message=failure.message if failure else "The run was interrupted.",
            fix=fix,
            site=failure.site if failure else None,
        )
    elif context.evidence and context.evidence.mirror_limits:
        raise Unchecked(f"{_IN_THE_MIRROR}, {context.evidence.mirror_limits[0]}. {_IN_PLACE.rstrip('.')}")
    elif costly := [error for error in run.passed_over if error.cost != "nothing"]:
        error = next((each for each in costly if each.cost == "changed_score"), costly[0])
        yield Finding(
            code="execution_failed",
            severity="warning",
            message=f"{error.message.splitlines()[0]}\nThe audit went on, but {_COSTS[error.cost]}.",
            fix="Fix the error and audit again.",
            site=error.site,
        )
        raise Unchecked(f"{error.site} failed, and {_COSTS[error.cost]}; fix it")
    elif caught := _caught_errors(context):
        yield Finding(
            code="execution_failed",
            severity="warning",
            message=f"{caught[0].name} raised {caught[0].error} in {len(caught):,} of its calls on this line, and the "
            "code went on. The score comes from the calls that were left.",
            fix="Fix the error, or let it stop the run.",
            site=caught[0].site,
        )
        raise Unchecked(f"errors on {caught[0].site} were caught and passed over; fix them")


def _caught_errors(context: Context) -> list[Raised]:
    """Those from a line that also gave a judged score, as in a `try` inside a loop over folds."""
    trace = context.trace
    sites = {trace.scores[at].site for claim in context.claims for at in claim.scores}
    for fold in (fold for claim in context.claims for fold in context.folds(claim)):
        sites |= {fold.fit.site, trace.predictions[fold.prediction].site}
    caught = [each for each in trace.raised if each.site in sites]
    return [each for each in caught if (each.site, each.name) == (caught[0].site, caught[0].name)]


RULE = Rule(
    "execution_failed",
    check,
    category="no_result",
    rank=10,
    needed_for_high="whether the whole experiment ran as you wrote it",
)
