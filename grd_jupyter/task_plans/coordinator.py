"""Taking a plan from its first task to its last. The study's journal is the only state that it saves."""

from __future__ import annotations

import contextlib
import queue
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from grd_jupyter.errors import GrdError
from grd_jupyter.runs import trace_cache
from grd_jupyter.study.files import write_text
from grd_jupyter.study.store import Store
from grd_jupyter.task_plans import sweeps, work
from grd_jupyter.task_plans.attempts import Attempts
from grd_jupyter.task_plans.backends import Backend
from grd_jupyter.task_plans.board import Board
from grd_jupyter.task_plans.budget import TimeBudget
from grd_jupyter.task_plans.code import TaskCode
from grd_jupyter.task_plans.monitor import Monitor
from grd_jupyter.task_plans.plan import TaskPlan
from grd_jupyter.task_plans.point import Point, PointOutcome
from grd_jupyter.task_plans.report import ActiveTask
from grd_jupyter.task_plans.retries import Retries

_WIND_DOWN_SECONDS = 15


@dataclass
class _ActiveRun:
    monitor: Monitor
    retry: bool = False
    judging_winner: bool = False


class Coordinator:
    def __init__(
        self, store: Store, name: str, plan: TaskPlan, library: TaskCode, attempts: Attempts, backend: Backend
    ) -> None:
        self._store, self._name, self._plan = store, name, plan
        self._objective, self._attempts, self._backend = library.objective, attempts, backend
        self._tasks = {task.id: task for task in plan.tasks}
        self._stop = store.cache("live") / f"{name}.stop"
        self._queue: deque[Point] = deque()
        self._flying: dict[Point, _ActiveRun] = {}
        self._landings: queue.SimpleQueue[tuple[Point, BaseException | None]] = queue.SimpleQueue()
        self._had_last_try: set[Point] = set()
        self._memory: dict[str, float] = {}
        self._leaders: dict[str, Point] = {}
        self.board = Board({task.id: task.needs for task in plan.tasks})
        self.budget = TimeBudget(plan)
        self._retries = Retries(self.budget, plan.retries)
        self._run_for_their_trace: set[Point] = set()
        self.begun: dict[str, ActiveTask] = {}
        self.trouble = ""

    def run_all(self, watch: Callable[[], None]) -> None:
        """`watch` is called now and then. If it or anything else raises, the runs are stopped and recorded first."""
        due = 0.0
        try:
            while self._can_go_on() and (self._start_one() or self._flying or self._reopen()):
                with contextlib.suppress(queue.Empty):
                    idle = self._flying and not self._may_start()
                    self._land(*self._landings.get(timeout=0.1 if idle else 0))
                if (now := time.monotonic()) >= due:
                    self._monitor()
                    watch()
                    due = time.monotonic() + self.budget.pause_after(time.monotonic() - now)
        finally:
            self._wind_down()

    def _can_go_on(self) -> bool:
        if self._backend.is_lost():
            self.trouble = "The cluster's scheduler was lost."
            return False
        return self.budget.left > 0

    def _may_start(self) -> bool:
        if len(self._flying) >= self._backend.slots:
            return False
        if not self._queue and (name := self.board.take()):
            task = self._tasks[name]
            needs = {need: self.begun[need].runs for need in task.needs}
            begun = self.begun.setdefault(name, ActiveTask([Point(task, values, needs) for values in task.points()]))
            self._queue += (point for point in begun.points if point.outcome is None)
            begun.unfinished, begun.reason = len(self._queue), ""
        return bool(self._queue) and (not self._flying or self._backend.has_memory(self._memory_wanted()))

    def _memory_wanted(self) -> float:
        """By the next run, and by those that have not yet reached their peak."""

        def expected(point: Point) -> float:
            return (point.task.memory_gb or 0) * 1e9 or self._memory.get(point.task.id) or 300e6

        held = {point: flight.monitor.latest.memory for point, flight in self._flying.items() if flight.monitor.latest}
        return expected(self._queue[0]) + sum(max(0, expected(point) - held.get(point, 0)) for point in self._flying)

    def _start_one(self) -> bool:
        while turn := self._retries.next():
            point, outcome = turn
            if outcome:
                self._settle(point, outcome)
            else:
                self._queue.appendleft(point)
        if not self._may_start():
            return False
        point = self._queue.popleft()
        retry = point.attempts > 0
        allowance = self.budget.allowance(point.task, retry=retry)
        try:
            outcome = self._attempts.begin(point, self._name, allowance)
        except GrdError as error:
            outcome = PointOutcome("BLOCKED", str(error))
        if outcome:
            self._retries.ended(point)
            self._settle(point, outcome)
        else:
            self._submit(point, _ActiveRun(Monitor(self._plan.stall_seconds), retry=retry))
        return True

    def _submit(self, point: Point, flight: _ActiveRun, best_of: int = 0) -> None:
        assert point.entry and point.source
        order = work.WorkOrder(
            self._store.root, point.entry.name, point.source, self._stop, self._backend.threads, best_of
        )
        self._flying[point] = flight
        self._backend.submit(order, lambda error: self._landings.put((point, error)))

    def _land(self, point: Point, error: BaseException | None) -> None:
        assert point.entry
        if isinstance(error, OSError) and error.errno:  # a full disk is no fault of this task, and will stop the next
            del self._flying[point]
            raise error
        flight = self._flying.pop(point)
        work.remove_heartbeat(self._store, point.entry.name)
        if error:
            self._mark_interrupted([point.entry.name])
        outcome = self._attempts.read(point)
        if flight.judging_winner and point.entry.swept:
            outcome = PointOutcome("SKIPPED", "It was stopped before its winner had been checked.")
        if error and outcome.status == "SKIPPED" and not self._backend.is_lost():
            outcome = PointOutcome("BLOCKED", f"Its worker failed ({type(error).__name__}: {error})", retry=True)
        self._memory[point.task.id] = max(self._memory.get(point.task.id, 0), point.peak_memory)
        self.budget.for_retries -= flight.retry * (point.entry.seconds or 0)
        self._retries.ended(point)
        if flight.judging_winner:
            self._finish(point.task.id, outcome)
        elif not self._retries.offer(point, outcome):
            self._settle(point, outcome)

    def _settle(self, point: Point, outcome: PointOutcome) -> None:
        begun = self.begun[point.task.id]
        point.outcome, begun.unfinished = outcome, begun.unfinished - 1
        if point.task.grid:
            self._keep_only_the_leading_trace(point)
        if not begun.unfinished:
            self._conclude(point.task.id, begun)

    def _keep_only_the_leading_trace(self, point: Point) -> None:
        leader = self._leaders.get(point.task.id)
        rivals = [each for each in (leader, point) if each]
        order = self.begun[point.task.id].points
        if (ranking := sweeps.rank(sorted(rivals, key=order.index), self._objective)) and ranking.points:
            leader = self._leaders[point.task.id] = ranking.points[0]
        for rival in rivals:
            if rival is not leader and rival.entry:
                trace_cache.discard(self._store, rival.entry.name)

    def _conclude(self, task: str, begun: ActiveTask) -> None:
        points = begun.points
        faults = [point.outcome for point in points if point.outcome and point.outcome.status != "DONE"]
        ranking = begun.ranking = sweeps.rank(points, self._objective) if self._tasks[task].grid else None
        if undecided := [fault for fault in faults if fault.status != "BLOCKED"]:  # one of them might have won
            self._finish(task, undecided[0])
        elif ranking and ranking.problem:
            self._finish(task, PointOutcome("BLOCKED", ranking.problem))
        elif ranking and self._lacks_its_trace(ranking.points[0]):
            winner = ranking.points[0]
            self._run_for_their_trace.add(winner)
            winner.outcome, winner.attempts, winner.reused, begun.unfinished = None, 0, False, 1
            self._queue.append(winner)
        elif ranking:
            begun.winner = ranking.points[0]
            begun.reason = f"{len(faults)} of its {len(points)} points are BLOCKED." if faults else ""
            self._submit(
                begun.winner, _ActiveRun(Monitor(self._plan.stall_seconds), judging_winner=True), len(ranking.points)
            )
        else:
            self._finish(task, faults[0] if faults else PointOutcome("DONE"))

    def _lacks_its_trace(self, winner: Point) -> bool:
        """It lost in an earlier execution, so it must run again before it can be probed."""
        settings, entry = self._store.settings(), winner.entry
        if not (entry and entry.swept and settings.trace and settings.probes != "never"):
            return False
        return winner not in self._run_for_their_trace and not trace_cache.is_kept(self._store, entry.name)

    def _finish(self, task: str, outcome: PointOutcome) -> None:
        self.begun[task].reason = outcome.reason or self.begun[task].reason
        self.board.finish(task, outcome.status)

    def _reopen(self) -> bool:
        """At the end, give one more try to whatever lacked a file that has since appeared."""
        tasks = set()
        for task, begun in self.begun.items():
            for point in begun.points if self.board.status[task] != "DONE" else ():
                lacked = point.outcome.lacked if point.outcome and point not in self._had_last_try else ()
                affordable = not point.attempts or self.budget.for_retries > 0
                if affordable and any(path.exists() for path in lacked):
                    self._had_last_try.add(point)
                    point.outcome = None
                    tasks.add(task)
        if tasks:
            self.board.reopen(tasks)
        return bool(tasks)

    def _monitor(self) -> None:
        self.trouble = self._backend.poll()
        for point, flight in self._flying.items():
            if point.entry and (pulse := work.read_heartbeat(self._store, point.entry.name)):
                flight.monitor.observe(pulse)
                for kind, notice in flight.monitor.notices.items():
                    self.begun[point.task.id].notices[point.entry.name, kind] = f"{point.entry.name}: {notice}"

    def _wind_down(self) -> None:
        try:
            if self._flying:
                write_text(self._stop, "")
            deadline = time.monotonic() + _WIND_DOWN_SECONDS
            with contextlib.suppress(queue.Empty, OSError):
                while self._flying:
                    self._land(*self._landings.get(timeout=max(0, deadline - time.monotonic())))
            for point, outcome in self._retries.give_up():
                if not point.task.grid:
                    self._settle(point, outcome)
        finally:
            self._backend.close()
            runs = self._store.state().runs.values()
            self._mark_interrupted([entry.name for entry in runs if entry.task.startswith(f"{self._name}:")])
            if not self._flying:  # otherwise a worker may yet need to see it
                self._stop.unlink(missing_ok=True)

    def _mark_interrupted(self, names: list[str]) -> None:
        with self._store.locked():
            runs = self._store.state().runs
            if stopped := {name: {"status": "interrupted"} for name in names if runs[name].status == "running"}:
                self._store.record({"type": "stopped", "runs": stopped})
