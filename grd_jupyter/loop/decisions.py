"""Answering a gate, once, whoever asks and however often."""

from __future__ import annotations

import getpass
from collections.abc import Iterable, Sequence

from grd_jupyter.critic.overrides import named_blockers, open_questions, override_keys
from grd_jupyter.errors import GrdError
from grd_jupyter.execution.source import Source
from grd_jupyter.reports import documents
from grd_jupyter.runs import finalize, machine, start_gates
from grd_jupyter.study.records import Decision, Finding, now
from grd_jupyter.study.secrets import Redactor
from grd_jupyter.study.state import BEFORE_THE_RUN, CHOICES, State
from grd_jupyter.study.store import Store, this_process


def decide(
    store: Store,
    name: str,
    choice: str,
    why: str = "",
    *,
    findings: Sequence[str] | None = None,
    automatic: bool = False,
    gate: str | None = None,
    source: Source | None = None,
) -> Source | None:
    """Record a decision, unless it has been made already, as after a double click or Run All.

    With `gate`, it is an answer to that gate and never to a later one. If it lets a waiting run start, the run's code
    is returned (`source`, if the caller still holds it), and the caller must carry the run out.

    An override lifts the blockers that `findings` names and nothing else; without `findings` it accepts the whole run.
    """
    why = Redactor()(why.strip())
    with store.locked():
        state = store.state()
        entry = state.runs[name]
        earlier = [decision for decision in state.decisions if decision.run == name]
        _finish_archiving(store, state, earlier[-1].archived if earlier else ())
        named: list[Finding] = []
        if findings is not None:
            named = _named(store, name, choice, findings)
            if not named:
                return None
        elif gate and gate != entry.gate:
            if any((decision.gate, decision.choice) == (gate, choice) for decision in earlier):
                return None
            if entry.gate:
                raise GrdError(f"{name} is waiting at the {entry.gate} gate, not at {gate}. See `grd decide`.")
        elif entry.gate is None or choice not in CHOICES[entry.gate]:
            if any(decision.choice == choice for decision in earlier):
                return None
        elif choice == "investigate" and earlier and (earlier[-1].choice, earlier[-1].why) == (choice, why):
            return None
        if entry.gate is None:
            made = f": {earlier[-1].by} chose {earlier[-1].choice} at {earlier[-1].at}" if earlier else ""
            raise GrdError(f"{name} has no open gate{made}. A gate is answered once; start another run to go on.")

        run, critique = store.run(name), store.critique(name)  # a damaged run refuses before anything is recorded
        store.refuse_newer(name)
        overrides: list[str] = []
        if named:
            overrides = [key for finding in named for key in override_keys(run, finding)]
        elif choice == "override" and critique:  # the run's name lifts an ESCALATE, which has no finding
            overrides = [name, *(key for finding in critique.blockers for key in override_keys(run, finding))]
        decision = Decision(
            run=name,
            gate=entry.gate,
            choice=choice,
            why=why,
            by="automatic" if automatic else user(),
            automatic=automatic,
            overrides=tuple(overrides),
            findings=tuple(dict.fromkeys(findings or ())),
        )
        event = machine.decide(state, decision, store.settings(), this_process())
        starts = event["runs"][name].get("status") == "running"
        if choice == "approve" and entry.gate in BEFORE_THE_RUN:
            source = source or start_gates.waiting_source(store, run)
        if starts:
            store.save_run(run.model_copy(update={"status": "running", "started_at": now()}))
        store.record(event)
        if (entry.gate, choice) == ("long_run", "approve"):
            start_gates.LONG_RUNS_APPROVED.add(store.root)
        _finish_archiving(store, store.state(), event["runs"])
        if choice == "override":
            finalize.judge_run(store, run)
        with store.never_left_running(name):
            documents.refresh(store, *event["runs"])
    return source if starts else None


def _named(store: Store, name: str, choice: str, findings: Sequence[str]) -> list[Finding]:
    """The blockers that `--finding` names and that still stand."""
    critique = store.critique(name)
    found = critique.findings if critique else ()
    blockers = f"The blockers of {name}: {', '.join(open_questions(found)) or 'none'}."
    if choice != "override":
        raise GrdError(f"--finding goes only with the choice override. {blockers}")
    if not findings:
        raise GrdError(f"`findings` is empty. Name a blocker, or leave it out to override all. {blockers}")
    return named_blockers(name, found, findings)


def _finish_archiving(store: Store, state: State, names: Iterable[str]) -> None:
    """The journal comes first and the folders follow, so a move that a crash cut short can be made up for."""
    for name in names:
        if state.runs[name].archived:
            store.move(name, archived=True)


def user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"
