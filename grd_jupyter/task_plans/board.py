"""Which task may start, and what a failure holds up. Nothing here reads a file or a clock."""

from __future__ import annotations

import graphlib
import heapq
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

Status = Literal["WAITING", "RUNNING", "DONE", "BLOCKED", "NEEDS_CONTEXT", "SKIPPED"]


def _depths(order: Iterable[str], before: Mapping[str, Iterable[str]]) -> dict[str, int]:
    depths: dict[str, int] = {}
    for task in order:
        depths[task] = 1 + max((depths[other] for other in before[task]), default=-1)
    return depths


class Board:
    def __init__(self, needs: Mapping[str, Sequence[str]]) -> None:
        self.needs = {task: tuple(dict.fromkeys(its)) for task, its in needs.items()}
        self._dependants: dict[str, list[str]] = {task: [] for task in needs}
        for task, its in self.needs.items():
            for need in its:
                self._dependants[need].append(task)
        order = list(graphlib.TopologicalSorter(self.needs).static_order())
        self.depth, ahead = _depths(order, self.needs), _depths(reversed(order), self._dependants)
        self.length = max(self.depth.values()) + 1
        self.critical = {task for task in needs if self.depth[task] + ahead[task] + 1 == self.length}
        """The tasks of the longest chain, or of all that are equally long."""
        self._rank = {task: (-ahead[task], at) for at, task in enumerate(needs)}
        self._unmet = {task: len(its) for task, its in self.needs.items()}
        self._ready = sorted((self._rank[task], task) for task in needs if not self._unmet[task])
        self._withheld: list[str] = []
        self._lost: set[str] = set()
        self.lost_on_path = 0
        self.status: dict[str, Status] = dict.fromkeys(needs, "WAITING")
        self.held_by: dict[str, str] = {}
        """For each task that cannot start, the failed task that it waits on."""

    @property
    def aborted(self) -> bool:
        """Over half of the critical path is blocked, or waits on a blocked task."""
        return 2 * self.lost_on_path > len(self.critical)

    def take(self) -> str | None:
        """The ready task with the longest chain ahead of it."""
        if not self._ready:
            return None
        task = heapq.heappop(self._ready)[1]
        self.status[task] = "RUNNING"
        return task

    def finish(self, task: str, status: Status) -> None:
        self.status[task] = status
        if status != "DONE":
            self._hold_up(task)
            return
        for dependant in self._dependants[task]:
            self._unmet[dependant] -= 1
            if not self._unmet[dependant]:
                self._release(dependant)

    def reopen(self, tasks: Iterable[str]) -> None:
        """Give failed tasks another turn."""
        for task in tasks:
            self.status[task] = "WAITING"
            heapq.heappush(self._ready, (self._rank[task], task))
        self.status |= dict.fromkeys(self.held_by, "WAITING")
        self.held_by, self._lost, self.lost_on_path = {}, set(), 0
        for task, status in list(self.status.items()):
            if status in ("BLOCKED", "NEEDS_CONTEXT", "SKIPPED"):
                self._hold_up(task)
        withheld, self._withheld = self._withheld, []
        for task in withheld:
            self._release(task)

    def _release(self, task: str) -> None:
        if self.aborted:
            self._withheld.append(task)
        else:
            heapq.heappush(self._ready, (self._rank[task], task))

    def _hold_up(self, failed: str) -> None:
        blocked, waiting = self.status[failed] == "BLOCKED", [failed]
        while waiting:
            task = waiting.pop()
            if task in (self._lost if blocked else self.held_by):
                continue
            if blocked:
                self._lost.add(task)
                self.lost_on_path += task in self.critical
            if task != failed:
                self.status[task], self.held_by[task] = "SKIPPED", failed
            waiting += self._dependants[task]
