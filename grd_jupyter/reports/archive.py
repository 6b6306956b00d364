"""What ARCHIVE_SUMMARY.md tells of each decision that moved runs to the archive."""

from __future__ import annotations

from dataclasses import dataclass

from grd_jupyter.reports.trail import Trail
from grd_jupyter.study.records import Decision
from grd_jupyter.study.state import Entry, State


@dataclass(frozen=True)
class Archived:
    decision: Decision
    subject: Entry
    """The run whose gate was answered."""
    runs: list[Entry]

    @property
    def trail(self) -> Trail:
        return Trail([entry for entry in self.runs if entry.verdict])

    @property
    def whole_loop(self) -> bool:
        return self.decision.gate == "escalation" and self.subject.kind == "experiment"


def archived(state: State) -> list[Archived]:
    """The latest first."""
    return [
        Archived(
            decision,
            state.runs[decision.run],
            sorted((state.runs[name] for name in decision.archived), key=lambda entry: entry.number),
        )
        for decision in reversed(state.decisions)
        if decision.archived
    ]
