"""The metric over runs, laid out for an inline SVG. Its size is bounded however many runs there are."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass

from grd_jupyter.study.objective import Metric, Objective
from grd_jupyter.study.state import Entry

LEFT, RIGHT, TOP, BOTTOM = 64, 700, 10, 160
FEW = 60
"""Up to this many runs, each has a mark of its own; beyond it, runs on the same spot share a dot."""
_SPOT = 4


@dataclass(frozen=True)
class ChartPoint:
    x: float
    y: float
    entry: Entry


@dataclass(frozen=True)
class Chart:
    metric: str
    points: list[ChartPoint]
    crowded: bool
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    goal: tuple[float, str] | None


def leading_metric(runs: list[Entry], objective: Objective | None) -> str | None:
    """The objective's primary metric, or if no run has that, the one that most runs report."""
    reported = Counter(name for entry in runs for name in entry.metrics)
    if objective and objective.primary.name in reported:
        return objective.primary.name
    return reported.most_common(1)[0][0] if reported else None


def chart(runs: list[Entry], objective: Objective | None) -> Chart | None:
    """Of the present hypothesis's runs, since another's scores need not be on the same scale."""
    metric = leading_metric(runs, objective)
    scored = [entry for entry in runs if metric in entry.metrics and not entry.repeats]
    own = [entry for entry in scored if objective and entry.hypothesis == objective.hypothesis]
    asked = next((each for each in objective.metrics if each.name == metric), None) if objective and own else None
    return lay_out(own or scored, metric, asked)


def lay_out(runs: list[Entry], metric: str | None, asked: Metric | None) -> Chart | None:
    runs = [entry for entry in runs if metric in entry.metrics]
    if metric is None or len(runs) < 2:
        return None
    values = [entry.metrics[metric] for entry in runs] + ([asked.threshold] if asked else [])
    marks = ticks(min(values), max(values))
    first, last = min(entry.number for entry in runs), max(entry.number for entry in runs)

    def x(run: float) -> float:
        return round(LEFT + 16 + (RIGHT - LEFT - 32) * (run - first) / max(last - first, 1), 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (value - marks[0]) / (marks[-1] - marks[0]), 1)

    points = [ChartPoint(x(entry.number), y(entry.metrics[metric]), entry) for entry in runs]
    crowded = len(points) > FEW
    if crowded:
        points = list({(point.x // _SPOT, point.y // _SPOT): point for point in points}.values())
    numbers = [int(run) for run in ticks(first, last, 10) if first <= run <= last and run == int(run)]
    return Chart(
        metric,
        points,
        crowded,
        x_ticks=[(x(run), f"{run:,}") for run in numbers],
        y_ticks=[(y(mark), f"{mark:.6g}") for mark in marks],
        goal=(y(asked.threshold), asked.goal) if asked else None,
    )


def ticks(low: float, high: float, about: int = 5) -> list[float]:
    """Round numbers that span the range.

    >>> ticks(0.5, 0.83)
    [0.5, 0.6, 0.7, 0.8, 0.9]
    """
    if math.isclose(low, high, rel_tol=1e-5, abs_tol=1e-12):
        margin = max(abs(low) / 10, 0.01)
        low, high = low - margin, high + margin
    rough = high / about - low / about
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough * 0.999)
    return [
        float(f"{at * step:.12g}") for at in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)
    ]
