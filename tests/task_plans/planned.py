"""Small tasks for the tests of plans."""

import json

from helpers import LOAD, SOUND

NOTE = 'open("calls.log", "a").write({!r} + "\\n")\n'
SWEPT = """\
import grd_jupyter
depth = grd_jupyter.parameters(depth=1)["depth"]
assert depth != 13, "unlucky"
grd_jupyter.log_metric("val_loss", (depth - 4) ** 2)
"""


LEAKY = LOAD.replace(
    "X_train, X_test,",
    """\
if __import__("grd_jupyter").parameters(depth=0)["depth"] < 2:
    X = X.assign(mean=y.groupby(X.x3.round(2)).transform("mean") + np.random.default_rng(0).normal(0, 0.1, len(y)))
X_train, X_test,""",
) + SOUND.removeprefix(LOAD)
"""Below depth 2 it has a leak that only a probe finds."""


def plan(study, *tasks, **settings):
    """Write plan.yaml. A task's `code` becomes its script, which first notes its call in calls.log."""
    for task in tasks:
        if "code" in task:
            task["script"] = f"{task['id']}.py"
            (study.root / task["script"]).write_text(NOTE.format(task["id"]) + task.pop("code"), encoding="utf-8")
    (study.root / "plan.yaml").write_text(json.dumps({**settings, "tasks": tasks}))
    return "plan.yaml"


def task(id, code="", **more):
    return {"id": id, "code": code, **more}


def calls(study):
    log = study.root / "calls.log"
    return log.read_text().split() if log.exists() else []


def outcomes(result):
    tasks = result["tasks"] if isinstance(result, dict) else result.tasks
    return {each["id"]: (each["status"], each["attempts"]) for each in tasks}


def held_until(name):
    """Code that waits for a file to appear."""
    return f"import os, time\nwhile not os.path.exists({name!r}): time.sleep(0.02)\n"
