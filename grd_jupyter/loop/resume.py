"""Going on from an earlier run: its code as it is now, its parameters and its latest checkpoint."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from grd_jupyter.authoring.authors import Author, Draft
from grd_jupyter.errors import GrdError
from grd_jupyter.execution import snapshot
from grd_jupyter.reports import documents
from grd_jupyter.reports.views import RunView
from grd_jupyter.runs.create import Request
from grd_jupyter.study.files import relative
from grd_jupyter.study.objective import Objective
from grd_jupyter.study.records import Category, Run
from grd_jupyter.study.store import Store

_HARMLESS: tuple[Category, ...] = ("no_result", "shortfall", "sanity")
"""After such blockers, what was learned so far is still sound."""


def latest(store: Store, objective: Objective) -> Run:
    runs = [entry for entry in store.state().loop(objective.hypothesis) if entry.status != "pending"]
    if not runs:
        raise GrdError("This hypothesis has no run to continue from. Leave out --continue, or give --from-archive RUN.")
    if runs[-1].status == "running":
        raise GrdError(f"{runs[-1].name} is still running. Wait for it, or leave out --continue.")
    return store.run(runs[-1].name)


def named(store: Store, name: str) -> Run:
    entry = store.state().runs[name]
    if entry.kind != "experiment":
        raise GrdError(f"{name} is not an experiment, so nothing can go on from it. Audit its file again.")
    return store.run(name)


def restore(store: Store, name: str) -> None:
    with store.locked():
        if store.state().runs[name].archived:
            store.record({"type": "restored", "runs": {name: {"archived": False, "superseded": True}}})
        store.move(name, archived=False)
        documents.refresh(store, name)


def next_draft(store: Store, run: Run, author: Author) -> Draft:
    """The user's file if they have changed it; else the author's revision; else the same code again."""
    original = snapshot.load_original(store, run)
    if original and snapshot.digest(original) != run.code_sha256 and "generated_code" not in run.gates:
        return Draft(original, run.description)
    entry = store.state().runs[run.name]
    if entry.blockers and entry.status in ("complete", "failed") and (revised := author.revise(run)):
        return revised
    unapproved = "generated_code" in run.gates and not any(
        (decision.run, decision.gate, decision.choice) == (run.name, "generated_code", "approve")
        for decision in store.state().decisions
    )
    same = original if original and "generated_code" not in run.gates else snapshot.load(store, run)
    if unapproved:
        diff = (store.folder(run.name) / "code/changes.diff").read_text(encoding="utf-8").removesuffix("\n")
        return Draft(same, run.description, gates=("generated_code",), diff=diff)
    offer = RunView.load(store, run.name).repair_offer
    notes = (f"The code is the same as in {run.name}. {offer}",) if offer else ()
    return Draft(same, run.description, run.recipe, notes=notes)


def continuation_of(store: Store, run: Run, request: Request) -> Request:
    """`request` as the continuation of `run`."""
    source, parameters = request.source, dict(request.parameters)
    mentioned = set(re.findall(r"\w+", source.code))
    inherited = {name: run.parameters[name] for name in run.given if name in mentioned}
    if "random_seed" in run.given:
        parameters.setdefault("random_seed", run.seed)
    if "data_path" in run.given and run.data:
        parameters.setdefault("data_path", relative(store.root / run.data[0].path, source.folder))
    request = replace(request, parameters=parameters, inherited=inherited, continues=run.name)
    request = replace(request, needs=run.parameters.get("needs", "") if "needs" not in run.given else "")
    if "resume_from" in parameters or not (checkpoint := latest_checkpoint(store, run)):
        return request
    if unsound := store.state().runs[run.name].blockers_besides(*_HARMLESS):
        note = f"{run.name} had {', '.join(sorted(unsound))}, so its checkpoint was not used."
    elif "resume_from" not in mentioned:
        note = f"{run.name} left a checkpoint, but the code has no `resume_from` parameter, so it started afresh."
    else:
        request, note = replace(request, resume_from=checkpoint), f"Resumed from {checkpoint.name}."
    return replace(request, notes=(*request.notes, note))


def latest_checkpoint(store: Store, run: Run) -> Path | None:
    """A run that resumed and stopped before its own first checkpoint passes on the one that it had."""
    whole = [path for path in store.folder(run.name).glob("checkpoints/[!.]*") if path.is_file()]
    if whole:
        return max(whole, key=lambda path: (path.stat().st_mtime_ns, len(path.name), path.name))
    resumed = run.continues and "resume_from" in run.parameters
    return latest_checkpoint(store, store.run(run.continues)) if resumed and run.continues else None
