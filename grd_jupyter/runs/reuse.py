"""Finding the stored run that a new one would only repeat, so that Run All makes nothing new."""

from __future__ import annotations

import contextlib

from grd_jupyter.errors import UnreadableRecord
from grd_jupyter.execution import environment, snapshot
from grd_jupyter.runs.create import Request, given_parameters
from grd_jupyter.study import data_refs
from grd_jupyter.study.records import Run
from grd_jupyter.study.state import Entry
from grd_jupyter.study.store import Store

_FRESH_STARTS = ("reset", "reformulate")


def stored_run(store: Store, request: Request) -> Run | None:
    """The latest one with the same code, parameters, objective and packages, whose files are as they were."""
    code = snapshot.digest(request.source)
    for entry in reversed(store.state().runs.values()):
        if entry.decision in _FRESH_STARTS:
            return None
        if (entry.code, entry.kind, entry.baseline) == (code[:16], request.kind, request.baseline) and _stands(entry):
            with contextlib.suppress(UnreadableRecord):
                if _is_the_same(store, run := store.run(entry.name), request):
                    return run
    return None


def _stands(entry: Entry) -> bool:
    """A run that failed or was stopped is tried again."""
    is_judged = entry.status == "complete" and entry.verdict is not None
    return is_judged or entry.status == "running" or (entry.status == "pending" and entry.gate is not None)


def _is_the_same(store: Store, run: Run, request: Request) -> bool:
    if (store.root / run.folder).resolve() != request.source.folder or run.environment is None:
        return False
    if (run.probes, run.claude, run.as_of) != (request.probes, request.claude, request.as_of):
        return False
    if run.asked != request.asked:
        return False
    if {name: run.parameters.get(name) for name in run.given} != given_parameters(request):
        return False
    now = environment.describe(request.source.folder)
    if (run.environment.python, run.environment.packages) != (now.python, now.packages):
        return False
    return not (
        len(run.data) >= data_refs.MOST_FILES or data_refs.changed(store, run) or snapshot.edited_modules(store, run)
    )


def last_of_its_chain(store: Store, run: Run) -> Run:
    """Where the automatic loop went on to from this run."""
    for decision in store.state().decisions:
        if decision.run == run.name and decision.automatic:
            later = (store.run(entry.name) for entry in store.state().runs.values() if entry.kind == "experiment")
            following = next((each for each in later if each.continues == run.name), None)
            return last_of_its_chain(store, following) if following else run
    return run
