"""A sanity check of an evaluation plan did not pass.

## What it detects

A Level 1 check that ended in FAIL or ERROR the last time that its plan was run with `eval_run`, under this hypothesis.
Runs that wait for your decision are judged again whenever that changes, so the blocker goes once the check passes. A
FAIL stands while a later result of the same check waits for review.

## Why it matters

The plan's author said that nothing can be believed unless these checks pass.

## Bad

```python
from pathlib import Path

from grd_jupyter import Study

Path("EVAL.md").write_text(
    "## Level 1: Sanity Checks\\n### S1: Rows\\n- **Command:** `wc -l < data.csv`\\n- **Expected:** >= 1000\\n"
)
Study().eval_run("EVAL.md", yes=True)  # the data has 600 rows
log_metric("accuracy", LogisticRegression().fit(X_train, y_train).score(X_test, y_test))
```

## Fixed

```python
from pathlib import Path

from grd_jupyter import Study

pd.concat([table, table]).to_csv("both_years.csv", index=False)
Path("EVAL.md").write_text(
    "## Level 1: Sanity Checks\\n### S1: Rows\\n- **Command:** `wc -l < both_years.csv`\\n- **Expected:** >= 1000\\n"
)
Study().eval_run("EVAL.md", yes=True)
log_metric("accuracy", LogisticRegression().fit(X_train, y_train).score(X_test, y_test))
```

## Blind spots

A plan is not run again by itself when the code changes. A run that was approved before a check failed stays approved.
Baselines and audits are exempt.
"""

from __future__ import annotations

from collections.abc import Iterator

from grd_jupyter.critic.context import Context, NotApplicable, Unchecked
from grd_jupyter.critic.rules import Rule
from grd_jupyter.study.records import Finding


def check(context: Context) -> Iterator[Finding]:
    results = context.run.sanity
    if not results:
        raise NotApplicable("no evaluation plan has been run for it")
    for result in results:
        if result.status in ("FAIL", "ERROR"):
            yield Finding(
                code="sanity_failed",
                severity="blocker",
                message=f"Sanity check {result.id} ({result.name}) of {result.plan} ended in {result.status}.",
                fix="Fix what it found, then run the plan again with `grd eval_run`.",
            )
    if undecided := [result.id for result in results if result.status == "NEEDS_REVIEW"]:
        raise Unchecked(f"a person has yet to judge {', '.join(undecided)}")


RULE = Rule("sanity_failed", check, category="sanity", rank=140)
