"""A plan's graph and a sweep's scores, laid out for inline SVG."""

from __future__ import annotations

import graphlib
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from grd_jupyter.reports.run_chart import ticks

MAX_NODES, MAX_COLUMNS, MAX_ROWS = 60, 12, 16
WIDTH, HEIGHT, _ACROSS, _DOWN = 128, 38, 164, 50
LEFT, RIGHT, TOP, BOTTOM = 56, 350, 10, 130
_MOST_PLOTS, _MOST_LABELS = 4, 6


@dataclass(frozen=True)
class Graph:
    corners: dict[str, tuple[int, int]]
    edges: list[str]
    width: int
    height: int


def graph(needs: Mapping[str, Sequence[str]]) -> Graph | None:
    """Each task stands to the right of all that it needs. None if the picture would be too large to read."""
    if len(needs) > MAX_NODES:
        return None
    columns: dict[str, int] = {}
    for task in graphlib.TopologicalSorter(needs).static_order():
        columns[task] = 1 + max((columns[need] for need in needs[task]), default=-1)
    filled: Counter[int] = Counter()
    corners = {}
    for task in needs:
        corners[task] = (1 + columns[task] * _ACROSS, 1 + filled[columns[task]] * _DOWN)
        filled[columns[task]] += 1
    if len(filled) > MAX_COLUMNS or max(filled.values()) > MAX_ROWS:
        return None
    edges = [_edge(corners[need], corners[task]) for task, its in needs.items() for need in its]
    return Graph(corners, edges, len(filled) * _ACROSS - (_ACROSS - WIDTH) + 2, max(filled.values()) * _DOWN)


def _edge(start: tuple[int, int], end: tuple[int, int]) -> str:
    (x, y), (to_x, to_y) = (start[0] + WIDTH, start[1] + HEIGHT // 2), (end[0], end[1] + HEIGHT // 2)
    gap = _ACROSS - WIDTH
    if to_x - x == gap:
        return f"M{x} {y}c{gap / 2} 0 {gap / 2} {to_y - y} {gap} {to_y - y}"
    lane = y + _DOWN // 2  # between two rows, so that it passes behind no task
    return f"M{x} {y}Q{x + 12} {lane} {x + gap} {lane}H{to_x - gap}Q{to_x - 12} {lane} {to_x} {to_y}"


@dataclass(frozen=True)
class SweepPlot:
    """The score against one swept parameter."""

    parameter: str
    dots: list[tuple[float, float]]
    """The best first. Dots that would overlap are drawn once."""
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def sweep_plots(points: Sequence[Any]) -> list[SweepPlot]:
    """From a sweep's `PointReport`s, which are in the order of their ranks."""
    ranked = [point for point in points if point.rank]
    if len(ranked) < 2:
        return []
    marks = ticks(min(point.score for point in ranked), max(point.score for point in ranked), 4)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (value - marks[0]) / (marks[-1] - marks[0]))

    plots = []
    for name in points[0].parameters:
        places = _places([point.parameters[name] for point in points])
        if len(places) > 1:
            dots = dict.fromkeys((places[str(point.parameters[name])], y(point.score)) for point in ranked)
            labelled = list(places)[:: math.ceil(len(places) / _MOST_LABELS)]
            x_ticks = [(places[label], label) for label in labelled]
            plots.append(SweepPlot(name, list(dots), x_ticks, [(y(mark), f"{mark:.6g}") for mark in marks]))
    return plots[:_MOST_PLOTS]


def _places(values: Sequence[object]) -> dict[str, float]:
    """Numbers in their order, then the rest. Evenly spaced, so that 0.01, 0.1, 1 is as readable as 1, 2, 3."""
    numbers = sorted(value for value in values if isinstance(value, int | float))
    labels = dict.fromkeys(map(str, [*numbers, *values]))
    step = (RIGHT - LEFT) / len(labels)
    return {label: round(LEFT + step * (at + 0.5)) for at, label in enumerate(labels)}
