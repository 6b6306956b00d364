"""What the card of `fix` is given."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from grd_jupyter.reports.links import link
from grd_jupyter.reports.views import RunView
from grd_jupyter.study.files import relative
from grd_jupyter.study.fixes import Fix
from grd_jupyter.study.store import Store
from grd_jupyter.study.systems import quoted


@dataclass(frozen=True)
class FixView:
    fix: Fix
    faulty: RunView
    copy: str
    """Its path from the working directory, if it was written."""
    link: str
    note: str
    waiting: RunView | None
    """The audit of Claude's code, before it is approved."""

    @classmethod
    def load(cls, store: Store, fix: Fix, note: str, waiting: str | None) -> FixView:
        copy = relative(store.root / fix.path, Path.cwd()) if fix.path else ""
        linked = link(store.root / fix.path) if fix.path else ""
        return cls(
            fix, RunView.load(store, fix.run), copy, linked, note, RunView.load(store, waiting) if waiting else None
        )

    @property
    def is_blocked(self) -> bool:
        return bool(self.faulty.entry.blockers)

    @property
    def word(self) -> str:
        if self.fix.path:
            return "FIXED"
        return "NOT FIXED" if self.fix.left or self.is_blocked else "NOTHING TO FIX"

    @property
    def lead(self) -> str:
        if self.fix.path:
            return f"{self.copy} is a fixed copy. It was run and audited, and {self.faulty.run.source} is unchanged."
        if self.fix.left:
            return f"No copy passed the audit, so no file was written. {self.note}".strip()
        if self.is_blocked:
            return "No mistake was found in the code. What blocks the run is its result, which no repair may change."
        return "The run has no finding that calls for a repair."

    @property
    def before(self) -> dict[str, float]:
        reported = (each.reported for each in self.faulty.findings if each.reported and each.severity == "blocker")
        return self.fix.scores[0].before if self.fix.scores else next(reported, self.faulty.entry.metrics)

    @property
    def after(self) -> dict[str, float]:
        return self.fix.scores[0].after if self.fix.scores else {}

    @property
    def next_step(self) -> str:
        run, number = self.faulty.run, self.faulty.entry.number
        if self.waiting:
            approve = f"`grd decide approve --run {self.waiting.entry.number}`"
            return f"Read Claude's change. {approve} runs and audits it, and writes the copy if it passes."
        if self.fix.path and run.kind == "experiment":
            flag = "--script" if run.is_script else "--notebook"
            return f"Read the diff, and go on with the copy: `grd research --continue {flag} {quoted(self.copy)}`."
        if self.fix.path:
            return "Read the diff, and go on working in the copy."
        return f"Follow the advice on the run's card: `grd decide --run {number}` shows it." if self.is_blocked else ""
