"""Failed runs that wait for another try."""

from __future__ import annotations

import math
from collections import deque

from grd_jupyter.task_plans.budget import TimeBudget
from grd_jupyter.task_plans.point import Point, PointOutcome

_WORTH_RETRYING = 1.25
"""A retry needs this multiple of the last attempt's time, or it would only time out again."""


class Retries:
    """Under a budget they go one at a time, so that together they cannot overspend their share."""

    def __init__(self, budget: TimeBudget, most: int) -> None:
        self._budget, self._most = budget, most
        self._waiting: deque[tuple[Point, PointOutcome]] = deque()
        self._current: Point | None = None

    def offer(self, point: Point, outcome: PointOutcome) -> bool:
        if wanted := outcome.retry and point.attempts <= self._most:
            self._waiting.append((point, outcome))
        return wanted

    def next(self) -> tuple[Point, PointOutcome | None] | None:
        """A point to try again; or one with the outcome that stands, if a retry would only run out of time."""
        if not self._waiting or (self._current and math.isfinite(self._budget.for_retries)):
            return None
        point, outcome = self._waiting.popleft()
        last_seconds = (point.entry.seconds or 0) if point.entry else 0
        if self._budget.allowance(point.task, retry=True) <= _WORTH_RETRYING * last_seconds:
            return point, outcome
        self._current = point
        return point, None

    def ended(self, point: Point) -> None:
        if point is self._current:
            self._current = None

    def give_up(self) -> list[tuple[Point, PointOutcome]]:
        waiting, self._waiting = list(self._waiting), deque()
        return waiting
