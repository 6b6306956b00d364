"""The runs that led to a run: the path of a loop, and the evidence for deciding an escalation."""

from __future__ import annotations

import statistics
from collections import Counter
from dataclasses import dataclass

from grd_jupyter.reports import run_chart
from grd_jupyter.study.objective import Metric
from grd_jupyter.study.state import EXTRA_ITERATIONS, Entry, State


@dataclass(frozen=True)
class Trail:
    """Judged runs, oldest first."""

    runs: list[Entry]
    goal: Metric | None = None

    @property
    def metric(self) -> str | None:
        if self.goal:
            return self.goal.name
        return next((name for entry in self.runs for name in entry.metrics), None)

    @property
    def iterations(self) -> int:
        return len({entry.iteration for entry in self.runs if entry.iteration})

    @property
    def verdicts(self) -> str:
        counts = Counter("REFUTED" if entry.refuted else entry.verdict for entry in self.runs)
        return ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())

    @property
    def blockers(self) -> list[tuple[str, int]]:
        """Each code with the number of runs that it blocked."""
        return Counter(code for entry in self.runs for code in entry.blockers).most_common()

    @property
    def best(self) -> Entry | None:
        """A higher score that rests on a leak does not count."""
        sound = [entry for entry in self.runs if entry.believable and entry.score is not None]
        return max(sound, key=lambda entry: entry.score or 0, default=None)

    @property
    def chart(self) -> run_chart.Chart | None:
        return run_chart.lay_out(self.runs, self.metric, self.goal)

    @property
    def cost(self) -> Cost | None:
        """A run that crashed says nothing of how long a whole one takes."""
        whole = [entry.seconds for entry in self.runs if entry.status == "complete" and entry.seconds]
        if not whole:
            return None
        spent = sum(entry.seconds or 0 for entry in self.runs)
        return Cost(EXTRA_ITERATIONS, EXTRA_ITERATIONS * statistics.median(whole), spent)


@dataclass(frozen=True)
class Cost:
    iterations: int
    seconds: float
    spent: float


def history(state: State, entry: Entry) -> list[Entry]:
    """The judged runs of its loop up to `entry`. An archived run's loop is what was archived with it."""
    if entry.kind != "experiment":
        return []
    loop = state.loop(entry.hypothesis)
    if entry.archived:
        moved = next((each.archived for each in reversed(state.decisions) if entry.name in each.archived), ())
        loop = sorted((state.runs[name] for name in moved), key=lambda other: other.number)
    return [other for other in loop if other.number <= entry.number and other.verdict]
