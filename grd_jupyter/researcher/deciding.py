"""Answering a gate, once, whoever asks and however often."""

from __future__ import annotations

import getpass

from grd_jupyter.critic.verdict import override_keys
from grd_jupyter.errors import GrdError
from grd_jupyter.reports import documents
from grd_jupyter.researcher import judging, machine
from grd_jupyter.study.records import Decision
from grd_jupyter.study.state import CHOICES
from grd_jupyter.study.store import Store


def decide(store: Store, name: str, choice: str, why: str = "", *, automatic: bool = False) -> bool:
    """Record a decision. Returns False if it had been made already, as after a double click or Run All."""
    with store.locked():
        state = store.state()
        entry = state.runs[name]
        earlier = [decision for decision in state.decisions if decision.run == name]
        if entry.gate is None or choice not in CHOICES[entry.gate]:
            if any(decision.choice == choice for decision in earlier):
                return False
        elif choice == "investigate" and earlier and (earlier[-1].choice, earlier[-1].why) == (choice, why):
            return False
        if entry.gate is None:
            made = f": {earlier[-1].by} chose {earlier[-1].choice} at {earlier[-1].at}" if earlier else ""
            raise GrdError(f"{name} has no open gate{made}. A gate is answered once; start another run to go on.")

        run, critique = store.run(name), store.critique(name)  # a damaged run refuses before anything is recorded
        overrides: list[str] = []
        if choice == "override" and critique:
            overrides = [name, *(key for finding in critique.blockers for key in override_keys(run, finding))]
        decision = Decision(
            run=name,
            gate=entry.gate,
            choice=choice,
            why=why.strip(),
            by="automatic" if automatic else _user(),
            automatic=automatic,
            overrides=tuple(overrides),
        )
        event = machine.decide(state, decision, store.settings())
        store.record(event)
        for moved, changes in event["runs"].items():
            if changes.get("archived"):
                store.move(moved, archived=True)
        if choice == "override":
            judging.judge_run(store, run)
        documents.refresh(store, *event["runs"])
    return True


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"
