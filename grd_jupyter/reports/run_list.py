"""The list of a study's runs: filtering it, telling its runs apart, and folding each sweep under its winner."""

from __future__ import annotations

import contextlib
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from grd_jupyter.errors import GrdError, UnreadableRecord, choices
from grd_jupyter.study.state import Entry, State
from grd_jupyter.study.store import Store

VERDICTS = ("PROCEED", "REVISE_METHOD", "REVISE_DATA", "ESCALATE", "REFUTED")
STATES = (
    *("waiting", "approved", "superseded", "archived", "refuted", "cancelled", "reproduced"),
    *("complete", "running", "pending", "failed", "timed_out", "interrupted"),
)


@dataclass(frozen=True)
class RunFilter:
    """An empty field lets every run pass."""

    text: str = ""
    verdict: str = ""
    state: str = ""
    hypothesis: str = ""

    @classmethod
    def typed(cls, text: object, verdict: object, state: object, hypothesis: object) -> RunFilter:
        wanted = cls(str(text or ""), str(verdict or "").upper(), str(state or "").lower(), str(hypothesis or ""))
        for flag, given, known in (("verdict", wanted.verdict, VERDICTS), ("state", wanted.state, STATES)):
            if given and given not in known:
                raise GrdError(f"There is no {flag} {given!r}. {choices(given, known)}")
        return wanted


class RunList:
    def __init__(self, store: Store, state: State) -> None:
        self.runs = list(state.runs.values())
        self.parameters = {entry.name: _parameters(store, entry) for entry in self.runs}
        self._differing = self._differing_by_file()

    def _differing_by_file(self) -> dict[str | None, set[str]]:
        values: dict[tuple[str | None, str], set[str]] = defaultdict(set)
        names: dict[str | None, set[frozenset[str]]] = defaultdict(set)
        for entry in self.runs:
            names[entry.source].add(frozenset(self.parameters[entry.name]))
            for name, value in self.parameters[entry.name].items():
                values[entry.source, name].add(value)
        differing: dict[str | None, set[str]] = defaultdict(set)
        for (source, name), its in values.items():
            if len(its) > 1 or any(name not in each for each in names[source]):
                differing[source].add(name)
        return differing

    def differences(self, entry: Entry) -> str:
        """Those of its parameters that are not the same in all runs of its file."""
        own = self.parameters[entry.name]
        return ", ".join(f"{name}={value}" for name, value in own.items() if name in self._differing[entry.source])

    def matching(self, wanted: RunFilter) -> list[Entry]:
        return [entry for entry in self.runs if self._matches(entry, wanted)]

    def _matches(self, entry: Entry, wanted: RunFilter) -> bool:
        if wanted.verdict and wanted.verdict != entry.shown_verdict:
            return False
        if wanted.state and wanted.state not in (entry.standing.partition(":")[0], entry.status):
            return False
        if wanted.hypothesis.casefold() not in entry.hypothesis.casefold():
            return False
        if not wanted.text:
            return True
        settings = (f"{name}={value}" for name, value in self.parameters[entry.name].items())
        words = " ".join([entry.name, entry.kind, entry.source or "", *settings, *entry.blockers]).casefold()
        return all(word in words for word in wanted.text.casefold().split())


def _parameters(store: Store, entry: Entry) -> dict[str, str]:
    if entry.parameters is not None:
        return entry.parameters
    with contextlib.suppress(UnreadableRecord):  # that is said when the run is opened
        run = store.run(entry.name)
        return {name: run.parameters[name] for name in run.given}
    return {}


def fold_sweeps(runs: Sequence[Entry]) -> dict[str, list[Entry]]:
    """For the winner of each sweep among `runs`, or its best point so far, the sweep's other points."""
    sweeps: dict[str, list[Entry]] = {entry.task: [] for entry in runs if entry.swept}
    for entry in runs:
        if entry.task in sweeps:
            sweeps[entry.task].append(entry)
    folded = {}
    for points in sweeps.values():
        head = _leader(points)
        folded[head.name] = [point for point in points if point is not head]
    return folded


def _leader(points: Iterable[Entry]) -> Entry:
    def standing(point: Entry) -> tuple[bool, bool, float]:
        return not point.swept, point.believable, -math.inf if point.score is None else point.score

    return max(points, key=standing)
