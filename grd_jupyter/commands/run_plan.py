"""The `run_plan` verb."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grd_jupyter.commands.declaration import (
    DRY_RUN,
    cell_body,
    option,
    shared,
    verb,
)
from grd_jupyter.commands.results import Json, Key, Result
from grd_jupyter.errors import GrdError

if TYPE_CHECKING:
    from grd_jupyter.commands.api import Study
    from grd_jupyter.commands.workspace import PathLike
    from grd_jupyter.execution.runner import Control
    from grd_jupyter.study.store import Store
    from grd_jupyter.task_plans.report import PlanReport
    from grd_jupyter.task_plans.runner import PlanRun


_LISTED = 30
"""A card with more tasks than this no longer fits a screen, so it lists the most urgent."""
_URGENCY = ("RUNNING", "BLOCKED", "NEEDS_CONTEXT", "DONE", "SKIPPED", "WAITING")


@dataclass(frozen=True)
class RunPlanOptions:
    """The arguments of `run_plan`."""

    plan: Path | None = option("plan", "a YAML file with a list of tasks", "FILE", resolve="path")
    jobs: int | None = option(
        "--jobs", "how many runs may go at once; by default, one for each free core", "N", kind="count"
    )
    scheduler: Any = option("--scheduler", "a Dask scheduler's address, or {client}", "ADDRESS")
    resume: bool = option("--resume", "repeat nothing that has finished and whose inputs are unchanged")
    yes: bool = option("--yes", "approve long runs, and generated code, without being asked")
    skip_baseline: bool = option("--skip-baseline", "run although the primary baseline is missing; this is recorded")
    claude: bool | None = option("--claude", "let Claude write the tasks that are prompts")
    dry_run: bool = shared(DRY_RUN)
    text: str | None = cell_body("the plan, as YAML text")


@verb(
    RunPlanOptions,
    summary="Run a plan of tasks and sweeps, here or on a Dask cluster. As a cell magic, the cell is the plan.",
    example="plan.yaml --jobs 4 --resume",
)
def run_plan(
    self: Study,
    plan: PathLike | None = None,
    *,
    text: str | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    resume: bool = False,
    yes: bool = False,
    skip_baseline: bool = False,
    claude: bool | None = None,
    dry_run: bool = False,
) -> PlanRunResult:
    """Run the tasks of the YAML file `plan`, or of `text`. `scheduler` is a Dask address or a `Client`.

    Returns
    -------
    PlanRunResult
        The status, run and verdict of each task.

    Examples
    --------
    >>> Study().run_plan("plan.yaml", jobs=4).tasks  # doctest: +SKIP
    """
    from grd_jupyter.task_plans.runner import PlanRun

    workspace = self._workspace
    options = workspace.resolve(RunPlanOptions, locals())
    if (options.plan is None) == (options.text is None):
        raise GrdError("Give one plan: a YAML file, or the body of a `%%grd_run_plan` cell.")
    if jobs is not None and (not isinstance(jobs, int) or jobs < 1):
        raise GrdError(f"--jobs is {jobs!r}. Give a whole number from 1 up.")
    folder = options.plan.parent if options.plan else workspace.folder
    client = workspace.claude(options.claude, options.dry_run)
    return _execute(workspace.store, PlanRun(workspace.store, options, folder, client), workspace.control)


class PlanRunResult(Result):
    path = Key[str]()
    plan = Key[str]()
    reason = Key[str]()
    aborted = Key[bool]()
    cancelled = Key[bool]()
    seconds = Key[float]()
    tasks = Key[list[Json]]()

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
        from grd_jupyter.study.files import relative

        keys = {"plan", "aborted", "cancelled", "reason", "seconds", "tasks"}
        return {"path": relative(self._folder, self._store.root), **self._report.model_dump(mode="json", include=keys)}

    def _values(self) -> dict[str, Any]:
        from grd_jupyter.reports import plan_charts
        from grd_jupyter.reports.links import link
        from grd_jupyter.study.files import relative

        tasks = self._report.tasks
        pressing = sorted(tasks, key=lambda task: (not task.notices, _URGENCY.index(task.status), not task.sweep))
        return {
            "report": self._report,
            "listed": tasks if len(tasks) <= _LISTED else pressing[:_LISTED],
            "graph": plan_charts.graph({task.id: task.needs for task in tasks}),
            "plots": plan_charts.sweep_plots,
            "link": lambda run: link(self._store.folder(run) / "README.md"),
            "report_link": link(self._folder / "REPORT.md"),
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
            return "Every task is done. `grd status` lists their runs."
        others = f" {len(waiting) - 1} more wait in `grd status`." if len(waiting) > 1 else ""
        return f"Read the verdict and decide: `grd decide --run {waiting[-1]}`.{others}"


def _execute(store: Store, plan: PlanRun, control: Control) -> PlanRunResult:
    from grd_jupyter.execution.runner import Progress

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
