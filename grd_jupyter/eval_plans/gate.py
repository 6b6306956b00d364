"""The `run_commands` gate: a plan's commands run only once a person has seen and approved those very commands."""

from __future__ import annotations

import re
from pathlib import Path

from grd_jupyter.errors import GrdError, choices
from grd_jupyter.eval_plans import deferred, parser
from grd_jupyter.eval_plans.steps import PlannedCheck, commands_of, steps_of
from grd_jupyter.reports import documents
from grd_jupyter.reports.study_view import StudyView
from grd_jupyter.study.files import relative
from grd_jupyter.study.plans import PlanEvaluation
from grd_jupyter.study.records import Decision
from grd_jupyter.study.state import CHOICES, State
from grd_jupyter.study.store import Store

DEFAULT_TIMEOUT = 600.0


def draft(store: Store, path: Path, timeout: float | None, *, all_deferred: bool) -> PlanEvaluation:
    """The evaluation that would be next. Nothing is recorded."""
    view, steps = StudyView.load(store), steps_of(store, path, all_deferred=all_deferred)
    state, name, commands = view.state, relative(path, store.root), commands_of(store, steps)
    approved = {
        command.digest
        for earlier in state.evaluations.values()
        if earlier.plan == name and earlier.status in ("approved", "interrupted", "complete")
        for command in earlier.commands
    }
    used = [*state.evaluations, *(folder.name for folder in store.evaluations.glob("eval_*"))]
    numbers = [int(found[1]) for each in used if (found := re.match(r"eval_(\d+)", each))]
    return PlanEvaluation(
        name=f"eval_{max(numbers, default=0) + 1:03d}",
        plan=name,
        status="approved" if {command.digest for command in commands} <= approved else "waiting",
        hypothesis=view.objective.hypothesis if view.objective else "",
        commands=commands,
        timeout=timeout or DEFAULT_TIMEOUT,
        all_deferred=all_deferred,
        after_run=max((entry.number for entry in state.runs.values()), default=0),
        checks=tuple(step.entry for step in steps),
    )


def open_evaluation(store: Store, path: Path, timeout: float | None, *, all_deferred: bool) -> PlanEvaluation:
    """Asking again while the same commands wait shows the same gate. If they have changed, that gate closes."""
    parser.load(path)  # a file that is no plan leaves no record
    with store.locked():
        deferred.sync(store, path)
        new = draft(store, path, timeout, all_deferred=all_deferred)
        changes: dict[str, object] = {}
        for earlier in store.state().evaluations.values():
            if earlier.gate and earlier.plan == new.plan:
                if new.gate and earlier.commands == new.commands:
                    new = new.model_copy(update={"name": earlier.name})
                else:
                    changes[earlier.name] = {"status": "superseded"}
        store.record({"type": "evaluation", "evaluations": changes | {new.name: new.model_dump(mode="json")}})
        documents.refresh(store)
    return new


def approved_steps(store: Store, evaluation: PlanEvaluation) -> list[PlannedCheck]:
    """Read once, so that an edit while they run changes nothing."""
    steps = steps_of(store, store.root / evaluation.plan, all_deferred=evaluation.all_deferred)
    if [each.digest for each in commands_of(store, steps)] != [each.digest for each in evaluation.commands]:
        raise GrdError(
            f"The commands of {evaluation.plan} have changed since {evaluation.name} listed them, so nothing was run. "
            "List them again with `grd eval_run`."
        )
    return steps


def answer(store: Store, name: str, choice: str, why: str) -> list[PlannedCheck] | None:
    """Record a decision, unless it has been made already. Returns the steps if the caller must now run them."""
    from grd_jupyter.loop.decisions import user  # it brings pandas, which showing a gate does not need

    with store.locked():
        state = store.state()
        evaluation, offered = state.evaluations[name], CHOICES["run_commands"]
        if choice not in offered:
            raise GrdError(f"{choice!r} does not answer the run_commands gate of {name}. {choices(choice, offered)}")
        if not evaluation.gate:
            made = next((decision for decision in state.decisions if decision.run == name), None)
            if made and made.choice == choice:
                return None
            cause = f"{made.by} chose {made.choice} at {made.at}" if made else f"it is {evaluation.status}"
            raise GrdError(f"{name} has no open gate: {cause}. Start another evaluation with `grd eval_run`.")
        steps = approved_steps(store, evaluation) if choice == "approve" else None
        store.record(
            {
                "type": "decided",
                "decision": Decision(run=name, gate="run_commands", choice=choice, why=why, by=user()).model_dump(),
                "evaluations": {name: {"status": "cancelled" if steps is None else "approved"}},
            }
        )
        documents.refresh(store)
    return steps


def addressed_evaluation(state: State, run: object) -> PlanEvaluation | None:
    """The evaluation that `decide` is about: the one named, or with no name one that waits and is the latest gate."""
    if run is None:
        latest = max((entry.number for entry in state.open_gates), default=0)
        waiting = [each for each in state.evaluations.values() if each.gate and each.after_run >= latest]
        return waiting[-1] if waiting else None
    name = str(getattr(run, "run", run))
    if re.fullmatch(r"eval_\d+", name) and name not in state.evaluations:
        raise GrdError(f"There is no evaluation {name!r}. See `grd status`.")
    return state.evaluations.get(name)
