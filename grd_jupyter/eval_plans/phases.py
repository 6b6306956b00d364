"""From what a person typed to a folder under .planning/phases."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from grd_jupyter.errors import GrdError

_NUMBERED = re.compile(r"(?:phase[-_ ]?)?([0-9]{1,4}(?:\.[0-9]{1,2})?)(?:[-_ :]+(.*))?", re.IGNORECASE)


@dataclass(frozen=True)
class Phase:
    number: str
    name: str
    folder: Path

    @property
    def plan(self) -> Path:
        return self.folder / f"{self.number}-EVAL.md"

    @property
    def order(self) -> tuple[int, ...]:
        return _order(self.number)


def _order(number: str) -> tuple[int, ...]:
    return tuple(map(int, number.split(".")))


def _dashed(name: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", name.lower()))[:50].rstrip("-")


def existing(planning: Path) -> list[Phase]:
    found = [
        Phase(match[1], match[2] or "", folder)
        for folder in sorted(planning.glob("phases/*"))
        if folder.is_dir() and (match := _NUMBERED.fullmatch(folder.name))
    ]
    return sorted(found, key=lambda phase: phase.order)


def find(planning: Path, typed: str) -> Phase:
    """The phase that `typed` means. A new one's folder is named, and not yet made."""
    typed = typed.strip().rstrip("/").removeprefix(".planning/phases/")
    if re.search(r"[/\\]|\.\.|^[.-]", typed) or not _dashed(typed):
        raise GrdError(f"{typed!r} is not a phase. Give a number, a name or both, as in 03-features.")
    match = _NUMBERED.fullmatch(typed)
    number, name = (match[1], _dashed(match[2] or "")) if match else ("", _dashed(typed))
    phases = existing(planning)
    same = [phase for phase in phases if phase.order == _order(number)] if number else phases
    fitting = [phase for phase in same if not name or _dashed(phase.name) == name]
    if len(fitting) > 1:
        raise GrdError(f"{typed} could be {' or '.join(each.folder.name for each in fitting)}. Give the whole name.")
    if number and same and not fitting:
        raise GrdError(f"Phase {number} is already {same[0].folder.name}. Give that name, or another number.")
    if fitting:
        phase = fitting[0]
    else:
        whole, dot, part = (number or str(phases[-1].order[0] + 1 if phases else 1)).partition(".")
        number, name = f"{int(whole):02d}{dot}{part}", name or "evaluation"
        phase = Phase(number, name, planning / "phases" / f"{number}-{name}")
    if not phase.plan.resolve().is_relative_to(planning.resolve() / "phases"):
        raise GrdError(f"{phase.plan} leads out of .planning/phases through a link. Replace the link with a copy.")
    return phase


def validating(planning: Path, phase: Phase) -> str:
    """Where this phase's deferred items fall due: a later phase named for it, or else the next."""
    later = [each for each in existing(planning) if each.order > phase.order]
    named = [each for each in later if re.search("integrat|production|deploy|validat", each.name, re.IGNORECASE)]
    if not later:
        return f"phase-{phase.order[0] + 1:02d}"
    chosen = (named or later)[0]
    return f"phase-{chosen.number}-{_dashed(chosen.name)}".rstrip("-")
