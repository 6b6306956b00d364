"""Answering a gate, once, whoever asks and however often."""

from __future__ import annotations

import getpass
from collections.abc import Iterable

from grd_jupyter.critic.overrides import override_keys
from grd_jupyter.errors import GrdError
from grd_jupyter.execution.source import Source
from grd_jupyter.reports import documents
from grd_jupyter.researcher import judging, launching, machine
from grd_jupyter.study.records import Decision, now
from grd_jupyter.study.secrets import Redactor
from grd_jupyter.study.state import BEFORE_THE_RUN, CHOICES, State
from grd_jupyter.study.store import Store, this_process


def decide(
    store: Store,
    name: str,
    choice: str,
    why: str = "",
    *,
    automatic: bool = False,
    gate: str | None = None,
    source: Source | None = None,
) -> Source | None:
    """Record a decision, unless it has been made already, as after a double click or Run All.

    With `gate`, it is an answer to that gate and never to a later one. If it lets a waiting run start, the run's code
    is returned (`source`, if the caller still holds it), and the caller must carry the run out.
    """
    why = Redactor()(why.strip())
    with store.locked():
        state = store.state()
        entry = state.runs[name]
        earlier = [decision for decision in state.decisions if decision.run == name]
        _finish_archiving(store, state, earlier[-1].archived if earlier else ())
        if gate and gate != entry.gate:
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
        if choice == "override" and critique:
            overrides = [name, *(key for finding in critique.blockers for key in override_keys(run, finding))]
        decision = Decision(
            run=name,
            gate=entry.gate,
            choice=choice,
            why=why,
            by="automatic" if automatic else user(),
            automatic=automatic,
            overrides=tuple(overrides),
        )
        event = machine.decide(state, decision, store.settings(), this_process())
        starts = event["runs"][name].get("status") == "running"
        if choice == "approve" and entry.gate in BEFORE_THE_RUN:
            source = source or launching.waiting_source(store, run)
        if starts:
            store.save_run(run.model_copy(update={"status": "running", "started_at": now()}))
        store.record(event)
        if (entry.gate, choice) == ("long_run", "approve"):
            launching.LONG_RUNS_APPROVED.add(store.root)
        _finish_archiving(store, store.state(), event["runs"])
        if choice == "override":
            judging.judge_run(store, run)
        with store.never_left_running(name):
            documents.refresh(store, *event["runs"])
    return source if starts else None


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
