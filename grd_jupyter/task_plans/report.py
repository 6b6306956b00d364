"""How a plan stands, or how it ended: result.json, and what the card shows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import Field

from grd_jupyter.execution.parameters import expression, plain_value
from grd_jupyter.study.files import Record, Value
from grd_jupyter.study.objective import Objective
from grd_jupyter.study.records import Confidence, Gate, Verdict
from grd_jupyter.task_plans.board import Status
from grd_jupyter.task_plans.point import Point
from grd_jupyter.task_plans.sweeps import Ranking, rank, score


class PointReport(Value):
    rank: int | None
    parameters: dict[str, bool | int | float | str | None]
    score: float | None
    status: Status
    run: str | None
    reason: str


class SweepReport(Value):
    metric: str | None
    best: str
    best_of: int
    points: tuple[PointReport, ...]


class TaskReport(Value):
    id: str
    status: Status
    attempts: int = 0
    reason: str = ""
    needs: tuple[str, ...] = ()
    critical: bool = False
    reused: bool = False
    run: str | None = None
    seconds: float = 0.0
    metrics: dict[str, float] = Field(default_factory=dict)
    verdict: Verdict | None = None
    confidence: Confidence | None = None
    gate: Gate | None = None
    notices: tuple[str, ...] = ()
    sweep: SweepReport | None = None


class PlanReport(Record):
    plan: str
    source: str | None
    description: str
    ran_on: str
    finished: bool
    aborted: bool
    cancelled: bool
    reason: str
    seconds: float
    budget_seconds: float | None
    runs_ended: int
    runs: int
    tasks: tuple[TaskReport, ...]

    @property
    def tally(self) -> str:
        counts = Counter(task.status for task in self.tasks)
        return ", ".join(f"{count:,} {status}" for status, count in counts.most_common())


@dataclass
class ActiveTask:
    """A task whose turn has come."""

    points: list[Point]
    unfinished: int = 0
    reason: str = ""
    ranking: Ranking | None = None
    winner: Point | None = None
    notices: dict[tuple[str, str], str] = field(default_factory=dict)

    @property
    def runs(self) -> tuple[str, ...]:
        """Those whose outputs are the task's."""
        return tuple(point.entry.name for point in ([self.winner] if self.winner else self.points) if point.entry)

    def report(self, known: TaskReport, objective: Objective | None) -> TaskReport:
        points, swept = self.points, bool(self.points[0].task.grid)
        main = self.winner if swept else points[0]
        changes: dict[str, object] = {
            "attempts": max(point.attempts for point in points),
            "reason": self.reason or known.reason,
            "reused": all(point.reused for point in points),
            "seconds": round(sum(point.entry.seconds or 0 for point in points if point.entry), 3),
            "notices": tuple(self.notices.values()),
            "sweep": _sweep(points, self.ranking or rank(points, objective), known.status) if swept else None,
        }
        if main and (entry := main.entry):
            changes["run"] = entry.name
            changes |= {name: getattr(entry, name) for name in ("metrics", "verdict", "confidence", "gate")}
        if swept and known.status == "RUNNING" and not self.reason:
            changes["reason"] = f"{len(points) - self.unfinished:,} of {len(points):,} points"
        return known.model_copy(update=changes)


def _status(point: Point, task: Status) -> Status:
    if point.outcome:
        return point.outcome.status
    if task != "RUNNING":
        return "SKIPPED"
    return "RUNNING" if point.entry else "WAITING"


def _sweep(points: Sequence[Point], ranking: Ranking | None, task: Status) -> SweepReport:
    ranks = {point: at for at, point in enumerate(ranking.points if ranking else (), 1)}
    rows = (
        PointReport(
            rank=ranks.get(point),
            parameters={name: plain_value(expression(value)) for name, value in point.values.items()},
            score=score(point, ranking.metric) if ranking else None,
            status=_status(point, task),
            run=point.entry.name if point.entry else None,
            reason=(point.outcome.reason if point.outcome else "")
            or (f"It has no usable {ranking.metric}." if ranking and point.outcome and point not in ranks else ""),
        )
        for point in (*ranks, *(point for point in points if point not in ranks))
    )
    return SweepReport(
        metric=ranking.metric if ranking else None,
        best=ranking.best if ranking else "",
        best_of=len(ranks),
        points=tuple(rows),
    )
