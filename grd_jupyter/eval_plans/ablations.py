"""Ablations: a real run with one thing changed, which the Evaluator compares with the run that it departs from."""

from __future__ import annotations

import ast
from dataclasses import replace
from typing import Any

from grd_jupyter.errors import GrdError
from grd_jupyter.eval_plans import targets
from grd_jupyter.eval_plans.document import Check
from grd_jupyter.eval_plans.expectations import Quantity, conditions
from grd_jupyter.evaluator.comparison import difference, shared_metrics
from grd_jupyter.evaluator.samples import Sample
from grd_jupyter.execution import snapshot
from grd_jupyter.execution.runner import Control
from grd_jupyter.execution.source import load_notebook
from grd_jupyter.runs import execute, finalize
from grd_jupyter.runs.create import Request, create_run
from grd_jupyter.study.files import relative
from grd_jupyter.study.records import Run
from grd_jupyter.study.store import Store


def run_ablation(store: Store, check: Check, label: str, timeout: float, control: Control) -> dict[str, Any]:
    """Run the reference's own code and parameters again, with the check's parameters laid over them."""
    objective = store.objective()

    def start(request: Request) -> Run:
        run = create_run(store, replace(request, timeout=timeout, check=label))
        execute.execute_run(store, run, request.source, control)
        if control.cancelled.is_set():
            raise KeyboardInterrupt
        return store.run(run.name)

    reference = _reference(store, check.run)
    if reference is None and check.run:
        source = load_notebook(store.root / check.run)
        reference = start(Request(source, f"{check.id} reference", "ablation", objective, objective.data))
    if reference is None:
        raise GrdError("There is no complete experiment to change. Run one with `grd research` first.")
    request = Request(
        snapshot.load(store, reference),
        f"{check.id} {check.name}",
        "ablation",
        reference.objective or objective,
        reference.columns,
        parameters={name: _value(text) for name, text in check.parameters},
        inherited={name: reference.parameters[name] for name in reference.given},
        recipe=reference.recipe,
    )
    return _compared(store, check, reference, start(request))


def started_by(store: Store, check: Check, label: str) -> dict[str, Any] | None:
    """The result of the last run that the check's own command started, if it started one."""
    started = [entry for entry in store.state().runs.values() if entry.check == label]
    if not started:
        return None
    run = store.run(started[-1].name)
    reference = _reference(store, check.run or run.source) or _reference(store, None)
    if reference is None:
        note = "There is no complete experiment to compare it with. Run one with `grd research` first."
        return {"status": "ERROR", "run": run.name, "note": note}
    return _compared(store, check, reference, run)


def _value(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def _reference(store: Store, named: str | None) -> Run | None:
    """The run of that name, or else the latest complete experiment: of that file, if one is named."""
    state = store.state()
    if named and not named.endswith((".ipynb", ".py")):
        return store.run(state.find(named).name)
    source = relative(store.root / named, store.root) if named else None
    loop = state.loop(store.objective().hypothesis)
    fitting = [entry for entry in loop if entry.status == "complete" and source in (None, entry.source)]
    return store.run(fitting[-1].name) if fitting else None


def _compared(store: Store, check: Check, reference: Run, run: Run) -> dict[str, Any]:
    for each in (reference, run):
        if each.status != "complete":
            cause = each.failure.message if each.failure else f"It is {each.status}."
            return {"status": "ERROR", "run": run.name, "note": f"{each.name} has no result. {cause}"}
    if not (metrics := shared_metrics(reference, run)):
        return {"status": "ERROR", "run": run.name, "note": f"{run.name} shares no metric with {reference.name}."}
    folds = {each.name: finalize.recorded_folds(store, each) for each in (reference, run)}
    name = metrics[0].name
    found = difference(metrics[0], Sample.of_run(reference, name, folds), Sample.of_run(run, name, folds))
    expected = check.expected.strip("`*. ").lower()
    if expected in ("better", "worse", "inconclusive"):
        status = "MET" if expected == found.conclusion else "MISSED"
    else:
        # A target that names no metric is about the one that was compared.
        wanted = conditions(check.expected) or []
        named = any(isinstance(each, Quantity) and each.name for each in wanted)
        values = (run.metrics if named else {}) | {name: found.value}
        judged = targets.judge(check, 0, "\n".join(f"{key}: {value}" for key, value in values.items())).status
        status = {"PASS": "MET", "FAIL": "MISSED"}.get(judged, judged)
    entries = [store.state().runs[each.name] for each in (reference, run)]
    doubts = [
        f" Do not rely on {entry.name}: the Critic found {', '.join(sorted(codes))}."
        for entry in entries
        if (codes := entry.blockers_besides("shortfall", "sanity"))
    ]
    return {
        "status": status,
        "run": run.name,
        "measured": found.value,
        "actual": f"{name} {found.value:.4g}, against {found.reference:.4g} in {reference.name}",
        "note": found.explanation + "".join(doubts),
    }
