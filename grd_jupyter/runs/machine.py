"""The loop as pure functions from the state to the next event. Nothing here reads a file or a clock."""

from __future__ import annotations

from typing import Any

from grd_jupyter.errors import GrdError, choices
from grd_jupyter.study.journal import Event
from grd_jupyter.study.objective import Criterion, Objective
from grd_jupyter.study.records import Decision, Gate
from grd_jupyter.study.settings import Settings
from grd_jupyter.study.state import BEFORE_THE_RUN, CHOICES, EXTRA_ITERATIONS, NEEDS_REASON, Entry, Owner, State

PROGRESS = 0.005
"""The least rise in the composite score that counts as progress: about 1% of a threshold."""


def next_iteration(state: State, hypothesis: str, fingerprint: str) -> int:
    """Running the same code on the same data and parameters again uses no iteration, nor does a stopped run."""
    loop = [entry for entry in state.loop(hypothesis) if entry.status != "interrupted"]
    repeated = [entry.iteration for entry in loop if entry.fingerprint == fingerprint and entry.iteration]
    return repeated[-1] if repeated else max((entry.iteration or 0 for entry in loop), default=0) + 1


def limit(state: State, hypothesis: str, settings: Settings) -> int:
    return state.limits.get(hypothesis, settings.iteration_limit)


def route(
    state: State, entry: Entry, objective: Objective | None, settings: Settings, critical: str = ""
) -> tuple[Gate | None, str]:
    """The gate that a judged run opens, with the reason if it is an escalation."""
    if entry.kind == "task" and entry.status == "complete" and not (entry.swept or entry.believable or entry.archived):
        return "escalation" if entry.verdict == "ESCALATE" else "revision", ""
    if entry.kind not in ("experiment", "audit") or entry.archived or entry.status == "interrupted":
        return None, ""
    overridden = any(  # an override of named findings does not answer the escalation itself
        (d.run, d.gate, d.choice) == (entry.name, "escalation", "override") and not d.findings for d in state.decisions
    )
    if entry.verdict == "ESCALATE":
        return "escalation", "the checks could not settle this run, so a person must read its findings"
    if not overridden and entry.kind == "experiment":
        reason = falsified(state, entry, objective) or (
            entry.verdict != "PROCEED" and (critical or _stuck(state, entry, settings))
        )
        if reason and (passed := supporting_run(state, entry)) and falsified(state, entry, objective):
            reason = f"this run met a falsification criterion, although {passed.name} met the same objective"
        if reason:
            return "escalation", reason
    if entry.verdict == "PROCEED":
        return "low_confidence" if entry.confidence == "LOW" else "review", ""
    return "revision", ""


def _criterion_met(entry: Entry, objective: Objective | None) -> Criterion | None:
    criteria = objective.falsification if objective and entry.kind == "experiment" and entry.believable else ()
    return next((each for each in criteria if each.met_by(entry.metrics.get(each.metric))), None)


def falsified(state: State, entry: Entry, objective: Objective | None) -> str:
    if (criterion := _criterion_met(entry, objective)) and not inconclusive(state, entry, objective):
        return f"the hypothesis is refuted: a sound run met the falsification criterion {criterion}"
    return ""


def inconclusive(state: State, entry: Entry, objective: Objective | None) -> str:
    """Why a score that meets a falsification criterion does not refute the hypothesis yet."""
    if not (criterion := _criterion_met(entry, objective)):
        return ""
    # A line cannot see a bend, so for code that we wrote every kind of model has to fail.
    models = {each.untried: each for each in _alike(state, entry) if each.untried is not None and each.believable}
    for run in [entry, *(models.values() if entry.untried is not None else ())]:
        ends = run.intervals.get(criterion.metric) or (run.metrics.get(criterion.metric),)
        if not all(map(criterion.met_by, ends)):
            whose = "its 95% interval" if run is entry else f"the interval of {run.name}"
            return f"the score meets the falsification criterion {criterion}, but part of {whose} does not"
    if entry.untried:
        others = " and ".join(entry.untried)
        return f"the score meets the falsification criterion {criterion}, but {others} may still do better"
    return ""


def _alike(state: State, entry: Entry) -> list[Entry]:
    """The other runs that test the same objective on the same data."""
    others = (other for other in state.loop(entry.hypothesis) if other.name != entry.name)
    return [other for other in others if (other.goals, other.protocol) == (entry.goals, entry.protocol)]


def supporting_run(state: State, entry: Entry) -> Entry | None:
    """A run that has shown the hypothesis to hold, so that one bad setting cannot refute it."""
    return next((other for other in _alike(state, entry) if other.verdict == "PROCEED" and not other.superseded), None)


def overtaken_by(state: State, entry: Entry) -> list[str]:
    """The earlier runs of the same file, or of a cell with the same name, whose results wait at a gate."""

    def what_ran(run: Entry) -> tuple[str, str, str]:
        return run.kind, run.hypothesis, run.source or run.name.split("_", 2)[2]

    earlier = (other for other in state.open_gates if other.verdict and other.number < entry.number and not other.task)
    return [other.name for other in earlier if what_ran(other) == what_ran(entry) and not entry.task]


def _stuck(state: State, entry: Entry, settings: Settings) -> str:
    allowed, iteration = limit(state, entry.hypothesis, settings), entry.iteration or 0
    passed = [each for each in state.loop(entry.hypothesis) if each.verdict == "PROCEED" and each.name != entry.name]
    if passed and iteration - (passed[-1].iteration or 0) >= allowed:
        return f"{allowed} iterations since {passed[-1].name} have ended without a PROCEED"
    if not passed and iteration >= allowed:
        return f"iteration {entry.iteration} of {allowed} ended without a PROCEED"
    # A PROCEED, or a person's choice to go on, starts the counts afresh.
    tries: dict[int | None, Entry] = {}
    for earlier in state.loop(entry.hypothesis):
        if (earlier.iteration or 0) < (entry.iteration or 0) and earlier.verdict and earlier.status != "interrupted":
            tries[earlier.iteration] = earlier
            if earlier.verdict == "PROCEED" or earlier.decision == "continue":
                tries.clear()
    before = list(tries.values())
    revisions = sum(earlier.verdict == "REVISE_DATA" for earlier in before)
    if entry.verdict == "REVISE_DATA" and revisions >= settings.data_revision_limit:
        return f"the data is still at fault after {revisions} data revisions"
    if len(before) >= 2 and all(set(earlier.blockers) == set(entry.blockers) for earlier in before[-2:]):
        first, later = before[-2].score, [each.score for each in (before[-1], entry) if each.score is not None]
        only_short = not entry.blockers_besides("shortfall")  # a leak that scores higher is no progress
        if not (only_short and first is not None and later and max(later) - first >= PROGRESS):
            return f"three runs in a row ended with {', '.join(entry.blockers)}, without progress"
    return ""


def decide(state: State, decision: Decision, settings: Settings, owner: Owner) -> Event:
    """The event that answers a run's open gate. Raises `GrdError` if this answer cannot be given.

    `owner` takes the run on if this answer lets it start.
    """
    entry, choice = state.runs[decision.run], decision.choice
    if entry.gate != decision.gate:
        raise GrdError(f"{entry.name} is not waiting at the {decision.gate} gate. See `grd status`.")
    if choice not in CHOICES[decision.gate]:
        raise GrdError(
            f"{choice!r} does not answer the {entry.gate} gate of {entry.name}. "
            + choices(choice, CHOICES[decision.gate])
        )
    if decision.automatic and (decision.gate, choice) != ("revision", "revise"):
        raise GrdError(f"Only a person can answer the {entry.gate} gate of {entry.name} with {choice}.")
    if choice in NEEDS_REASON and not decision.why.strip():
        raise GrdError(f'{choice} needs a reason, which is kept with the run. Give one: --why "..."')
    if choice == "override" and not entry.has_result:
        raise GrdError(f"{entry.name} has no complete result to accept. Fix it and run it again.")

    changes: dict[str, dict[str, Any]] = {entry.name: {}}
    event: Event = {"type": "decided", "decision": decision.model_dump(), "runs": changes}
    if choice in ("archive", "reset", "reformulate"):
        whole_loop = decision.gate == "escalation" and entry.kind == "experiment"
        for other in state.loop(entry.hypothesis) if whole_loop else [entry]:
            if other.status not in ("running", "pending") and other.decision != "approve":
                changes[other.name] = {"archived": True, "gate": None}
        event["decision"]["archived"] = list(changes)
        if whole_loop:
            event["limits"] = {entry.hypothesis: None}
    if choice == "continue" and entry.kind == "experiment":
        reached = max(limit(state, entry.hypothesis, settings), entry.iteration or 0)
        event["limits"] = {entry.hypothesis: reached + EXTRA_ITERATIONS}
    if choice in ("revise", "continue"):
        changes[entry.name]["superseded"] = True
    if choice == "cancel":
        changes[entry.name] |= {"status": "interrupted", "gates_ahead": ()}
    if choice != "investigate":  # looking closer leaves the question open
        changes[entry.name] |= {"gate": None, "decision": choice}
    if choice == "approve" and decision.gate in BEFORE_THE_RUN:  # leave to run is no approval of the result
        ahead = entry.gates_ahead
        changes[entry.name] = {"gate": ahead[0] if ahead else None, "gates_ahead": ahead[1:]}
        if not ahead:
            changes[entry.name] |= {"status": "running", "owner": owner.model_dump()}
    return event
