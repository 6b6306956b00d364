"""A plan's time, and how it is shared out."""

from __future__ import annotations

import math
import time

from grd_jupyter.task_plans.plan import PlanTask, TaskPlan


class TimeBudget:
    """Without `budget_seconds` every amount is infinite."""

    def __init__(self, plan: TaskPlan) -> None:
        self._total, self._began = plan.budget_seconds or math.inf, time.monotonic()
        self._each = self._total * plan.shares.tasks / plan.size
        self._monitoring = plan.shares.monitoring
        self.for_retries = self._total * plan.shares.retries if plan.shares.retries else 0.0

    @property
    def spent(self) -> float:
        return time.monotonic() - self._began

    @property
    def left(self) -> float:
        return self._total - self.spent

    def allowance(self, task: PlanTask, *, retry: bool) -> float:
        """How long the next run of `task` may take."""
        own = task.timeout_seconds or math.inf
        return min(self.left, min(own, self.for_retries) if retry else task.timeout_seconds or self._each)

    def pause_after(self, monitoring_seconds: float) -> float:
        """How long to leave the runs unwatched, so that watching them stays within its share."""
        return max(0.2, monitoring_seconds * (1 / self._monitoring - 1))
