"""Ranking the points of a sweep."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from grd_jupyter.errors import choices
from grd_jupyter.evaluator.metrics import known
from grd_jupyter.study.objective import Objective
from grd_jupyter.task_plans.point import Point

_LOWER = {"loss", "error", "err", "cost", "seconds", "time", "latency", "perplexity"}


@dataclass(frozen=True)
class Ranking:
    metric: str
    best: str
    """Which value wins, in words."""
    points: list[Point]
    """Those with a believable score, the best first. Of equals the earlier wins."""
    problem: str = ""


def score(point: Point, metric: str) -> float | None:
    return point.entry.metrics.get(metric) if point.entry else None


def rank(points: Sequence[Point], objective: Objective | None) -> Ranking | None:
    """None if no point has reported anything to rank by."""
    task = points[0].task
    # A winner in which the probes found a leak stays the winner: the runner-up is the same code, and unprobed.
    done = [p for p in points if p.outcome and (p.outcome.status == "DONE" or (p.entry and not p.entry.swept))]
    reported = list(dict.fromkeys(name for point in done if point.entry for name in point.entry.metrics))
    if not reported and not (task.rank_by and done):
        return None
    asked = [objective.primary.name, *objective.weights] if objective else []
    metric = task.rank_by or next(name for name in (*asked, *filter(known, reported), *reported) if name in reported)
    if metric not in reported:
        return Ranking(metric, "", [], f"No point reported {metric}, which is its rank_by. {choices(metric, reported)}")
    best, badness = _direction(metric, task.best, objective)
    scored = [(badness(value), at) for at, point in enumerate(done) if (value := score(point, metric)) is not None]
    return Ranking(metric, best, [done[at] for _, at in sorted(scored)])


def _direction(metric: str, best: str | None, objective: Objective | None) -> tuple[str, Callable[[float], float]]:
    goal = next((each for each in objective.metrics if each.name == metric), None) if objective else None
    if best is None and goal:
        if goal.comparison == "equal_to":
            return f"nearest {goal.threshold:g}", lambda value: abs(value - goal.threshold)
        best = "highest" if goal.comparison == "greater_than" else "lowest"
    if best is None:
        words, meant = set(re.findall("[a-z]+", metric.lower())), known(metric)
        lower = not meant.higher_is_better if meant else bool(words & _LOWER)
        best = "lowest" if lower != ("neg" in words) else "highest"
    return best, (lambda value: value) if best == "lowest" else (lambda value: -value)
