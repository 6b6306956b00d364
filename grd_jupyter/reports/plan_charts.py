"""A plan's graph and a sweep's scores, laid out for inline SVG."""

from __future__ import annotations

import graphlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from grd_jupyter.reports.run_chart import ticks

MAX_NODES, MAX_COLUMNS, MAX_ROWS = 60, 12, 16
WIDTH, HEIGHT, _ACROSS, _DOWN = 128, 38, 164, 50
LEFT, RIGHT, TOP, BOTTOM = 64, 700, 10, 140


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
class Scores:
    dots: list[tuple[float, float]]
    y_ticks: list[tuple[float, str]]


def scores(ranked: Sequence[float]) -> Scores | None:
    """The scores from the best to the worst. Dots that would overlap are drawn once."""
    if len(ranked) < 2:
        return None
    marks = ticks(min(ranked), max(ranked), 4)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (value - marks[0]) / (marks[-1] - marks[0]))

    step = (RIGHT - LEFT - 32) / (len(ranked) - 1)
    dots = dict.fromkeys((float(round(LEFT + 16 + step * at)), y(value)) for at, value in enumerate(ranked))
    return Scores(list(dots), [(y(mark), f"{mark:.6g}") for mark in marks])
