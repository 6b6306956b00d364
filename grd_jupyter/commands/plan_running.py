"""The `run_plan` verb."""

from __future__ import annotations

from pathlib import Path
from typing import Any
from urllib.parse import quote

from grd_jupyter.commands.results import Result
from grd_jupyter.execution.runner import Control, Progress
from grd_jupyter.reports import plan_charts
from grd_jupyter.study.files import relative
from grd_jupyter.study.store import Store
from grd_jupyter.task_plans.report import PlanReport
from grd_jupyter.task_plans.runner import Options, PlanRun

_LISTED = 30
_URGENCY = ("RUNNING", "BLOCKED", "NEEDS_CONTEXT", "DONE", "SKIPPED", "WAITING")


class PlanRunResult(Result):
    _template = "plan_run"

    def __init__(self, store: Store, folder: Path, report: PlanReport) -> None:
        self._store, self._folder, self._report = store, folder, report

    @property
    def exit_status(self) -> int:  # type: ignore[override]
        tasks = self._report.tasks
        statuses = {task.status for task in tasks}
        if "BLOCKED" in statuses or any(
            task.status == "DONE" and task.verdict not in (None, "PROCEED") for task in tasks
        ):
            return 1
        return 3 if "NEEDS_CONTEXT" in statuses else int(statuses != {"DONE"})

    def to_json(self) -> dict[str, Any]:
        keys = {"plan", "aborted", "cancelled", "reason", "seconds", "tasks"}
        return {"path": relative(self._folder, self._store.root), **self._report.model_dump(mode="json", include=keys)}

    def _values(self) -> dict[str, Any]:
        tasks = self._report.tasks
        pressing = sorted(tasks, key=lambda task: (not task.notices, _URGENCY.index(task.status), not task.sweep))
        return {
            "report": self._report,
            "listed": tasks if len(tasks) <= _LISTED else pressing[:_LISTED],
            "graph": plan_charts.graph({task.id: task.needs for task in tasks}),
            "scores": plan_charts.scores,
            "link": lambda run: _link(self._store.folder(run) / "README.md"),
            "report_link": _link(self._folder / "REPORT.md"),
            "path": relative(self._folder, self._store.root),
            "next_step": self._next_step(),
        }

    def _next_step(self) -> str:
        tasks = self._report.tasks
        if any(task.status != "DONE" for task in tasks):
            mend = any(task.status in ("BLOCKED", "NEEDS_CONTEXT") for task in tasks)
            return f"{'See to the tasks above, then run' if mend else 'Run'} the plan with --resume to go on."
        waiting = [int(task.run.split("_")[1]) for task in tasks if task.run and task.gate]
        if not waiting:
            return "Nothing is left to do."
        others = f" {len(waiting) - 1} more wait in `grd status`." if len(waiting) > 1 else ""
        return f"Read the verdict and decide: `grd decide --run {waiting[-1]}`.{others}"


def _link(path: Path) -> str:
    return quote(relative(path, Path.cwd()))


def run(store: Store, options: Options, control: Control) -> PlanRunResult:
    plan = PlanRun(store, options)

    def show(report: PlanReport) -> None:
        if control.cancelled.is_set():
            raise KeyboardInterrupt
        control.so_far = PlanRunResult(store, plan.folder, report)
        control.on_progress(Progress(f"{report.plan}: {report.tally}", seconds=report.seconds))

    try:
        plan.execute(show)
    finally:
        result = control.so_far = PlanRunResult(store, plan.folder, plan.report())
    return result
