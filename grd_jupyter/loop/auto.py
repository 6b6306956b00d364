"""The automatic loop: run, criticise and revise until a PROCEED, or until a person is needed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from grd_jupyter.authoring import revisions, starter
from grd_jupyter.authoring.authors import Author
from grd_jupyter.errors import GrdError, UnreadableRecord
from grd_jupyter.execution import snapshot
from grd_jupyter.execution.runner import Control
from grd_jupyter.loop import decisions, resume
from grd_jupyter.reports import documents
from grd_jupyter.runs import baselines, create
from grd_jupyter.runs.create import Request
from grd_jupyter.study.records import Run
from grd_jupyter.study.store import Store

_ABOUT_ROWS = ("without_repeats", "group", "time")


def run_until_done(
    store: Store, request: Request, author: Author, launch: Callable[[Request], Run], control: Control
) -> str:
    """Returns the last run. `launch` makes a run and executes it, unless a gate stands before it."""
    seen = set()
    while True:
        for run in _run_baselines(store, request, launch):
            if control.cancelled.is_set() or store.state().runs[run.name].gate:
                return run.name
        run = launch(request)
        if control.cancelled.is_set() or store.state().runs[run.name].gate != "revision":
            return run.name
        seen.add(run.code_sha256)
        try:
            draft = author.revise(run)
        except GrdError as error:
            return _hand_over(store, run, f"the next revision could not be written. {error}".rstrip("."))
        if draft is None and not (run.recipe or "generated_code" in run.gates):
            return run.name  # the user's own code waits for the user
        if draft is None or snapshot.digest(draft.source) in seen:
            return _hand_over(store, run, "the automatic loop has no revision left to try")
        decisions.decide(store, run.name, "revise", draft.description, automatic=True, gate="revision")
        request = resume.continuation_of(store, run, replace(request.of(draft), parameters={}, iteration=None))


def _run_baselines(store: Store, request: Request, launch: Callable[[Request], Run]) -> Iterator[Run]:
    """Run, and fix if need be, each built-in baseline that is missing or was scored on other rows."""
    objective = request.objective
    assert objective
    state, protocol = store.state(), create.protocol_of(store, request)
    lacking = baselines.missing(state, objective, protocol)
    for name, entry in baselines.available(state, objective, protocol).items():
        try:
            theirs, ours = store.run(entry.name).recipe, request.recipe
        except UnreadableRecord:
            lacking.append(name)
            continue
        if theirs and ours and any(getattr(ours, field) and not getattr(theirs, field) for field in _ABOUT_ROWS):
            lacking.append(name)
    data = {name: request.source.folder / path for name, path in request.parameters.items() if name == "data_path"}
    for name in (name for name in lacking if name in baselines.BUILT_IN and not request.skip_baseline):
        recipe = starter.baseline_recipe(name, request.recipe or starter.first_recipe(store, objective))
        while True:
            run = launch(
                Request(
                    starter.write_experiment(store.root, objective, recipe),
                    description=name,
                    kind="baseline",
                    objective=objective,
                    columns=objective.data,
                    parameters=data,
                    baseline=name,
                    recipe=recipe,
                    unattended=True,
                    probes=request.probes,
                )
            )
            yield run
            critique = store.critique(run.name)
            if not (critique and critique.blockers and (revised := revisions.revise(objective, recipe, critique))):
                break
            recipe = revised[0]


def _hand_over(store: Store, run: Run, reason: str) -> str:
    with store.locked():
        if store.state().runs[run.name].gate == "revision":
            store.record({"type": "escalated", "runs": {run.name: {"gate": "escalation", "gate_reason": reason}}})
            documents.refresh(store, run.name)
    return run.name
