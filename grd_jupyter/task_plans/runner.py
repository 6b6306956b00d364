"""One execution of a plan: its refusals, its folder under .planning/plans/, and its report."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from grd_jupyter.claude.client import Claude
from grd_jupyter.errors import GrdError
from grd_jupyter.reports import documents
from grd_jupyter.reports.render import duration, render
from grd_jupyter.study.files import read_text, relative, write_record, write_text
from grd_jupyter.study.store import Store
from grd_jupyter.task_plans.attempts import Attempts
from grd_jupyter.task_plans.backends import Backend, Local
from grd_jupyter.task_plans.board import Board
from grd_jupyter.task_plans.code import TaskCode
from grd_jupyter.task_plans.coordinator import Coordinator
from grd_jupyter.task_plans.earlier import EarlierRuns
from grd_jupyter.task_plans.plan import LIMIT_MB, parse_plan
from grd_jupyter.task_plans.report import PlanReport, TaskReport

if TYPE_CHECKING:
    from grd_jupyter.commands.run_plan import RunPlanOptions

_SAVE_SECONDS = 5


class PlanRun:
    """Making one refuses whatever can be refused, and has run nothing."""

    def __init__(self, store: Store, options: RunPlanOptions, folder: Path, claude: Claude | None) -> None:
        self._store, self._options = store, options
        text = read_text(options.plan, LIMIT_MB) if options.plan else str(options.text)
        plan = parse_plan(text, options.plan.name if options.plan else "The plan")
        store.settings()
        objective = self._objective = store.objective() if store.objective_path.exists() else None
        library = TaskCode(store, folder, objective, claude)
        plan = self._plan = library.checked(plan, skip_baseline=options.skip_baseline)
        if claude and claude.dry_run:
            for task in (task for task in plan.tasks if task.prompt):
                library.write(task, {}, None)
            raise GrdError("No task is a prompt, so nothing would be sent to Claude. Leave out --dry-run.")
        earlier = EarlierRuns(store, library, relative(options.plan or folder, store.root), resume=options.resume)
        attempts = Attempts(store, library, earlier, yes=options.yes)
        self._backend = self._open_backend()
        self.folder = store.claim_plan()
        write_text(self.folder / "plan.yaml", text)
        self._coordinator = Coordinator(store, self.folder.name, plan, library, attempts, self._backend)
        self._finished = self._cancelled = False

    def _open_backend(self) -> Backend:
        if self._options.scheduler is not None:
            from grd_jupyter.task_plans.cluster import Cluster

            return Cluster(self._store, self._options.scheduler, self._options.jobs)
        sizes = {task.id: task.size for task in self._plan.tasks}
        board = Board({task.id: task.needs for task in self._plan.tasks})
        if len(sizes) == board.length:  # a chain, in which only a sweep's points go side by side
            return Local(self._options.jobs, max(sizes.values()))
        return Local(self._options.jobs, self._plan.size - board.length + 1)

    def execute(self, show: Callable[[PlanReport], None]) -> None:
        """An interrupt, also one that `show` raises, cancels the plan. It is passed on once all is recorded."""
        due = 0.0

        def watch() -> None:
            nonlocal due
            report = self.report()
            if time.monotonic() >= due:
                due = time.monotonic() + _SAVE_SECONDS
                write_record(self.folder / "result.json", report)
            show(report)

        try:
            self._coordinator.run_all(watch)
        except BaseException:
            self._cancelled = True
            raise
        finally:
            self._finished = True
            report = self.report()
            write_record(self.folder / "result.json", report)
            write_text(self.folder / "REPORT.md", render("PLAN_REPORT.md.j2", report=report))
            documents.refresh(self._store)

    def report(self) -> PlanReport:
        coordinator, board, path = self._coordinator, self._coordinator.board, self._options.plan
        reason, tasks = self._reason(), []
        for task in self._plan.tasks:
            status, why = board.status[task.id], ""
            if failed := board.held_by.get(task.id):
                why = f"It waits on {failed}, which is {board.status[failed]}."
            elif self._finished and status in ("WAITING", "RUNNING"):
                status, why = "SKIPPED", reason.split(". ")[0].rstrip(".") + "."
            known = TaskReport(
                id=task.id, status=status, reason=why, needs=task.needs, critical=task.id in board.critical
            )
            begun = coordinator.begun.get(task.id)
            tasks.append(begun.report(known, self._objective) if begun else known)
        return PlanReport(
            plan=self.folder.name,
            source=relative(path, self._store.root) if path else None,
            description=self._plan.description,
            ran_on=self._backend.describe(),
            finished=self._finished,
            aborted=board.aborted,
            cancelled=self._cancelled,
            reason=reason,
            seconds=round(coordinator.budget.spent, 3),
            budget_seconds=self._plan.budget_seconds,
            runs_ended=sum(len(begun.points) - begun.unfinished for begun in coordinator.begun.values()),
            runs=self._plan.size,
            tasks=tuple(tasks),
        )

    def _reason(self) -> str:
        """Why the plan stops short, if it does."""
        coordinator, board = self._coordinator, self._coordinator.board
        if self._cancelled:
            return "The plan was cancelled."
        if board.aborted:
            return (
                f"The plan was aborted. {board.lost_on_path} of the {len(board.critical)} tasks on its critical path "
                "are blocked, or wait on one that is."
            )
        if coordinator.budget.left <= 0 and set(board.status.values()) != {"DONE"}:
            return f"The budget of {duration(self._plan.budget_seconds)} is spent."
        return coordinator.trouble
