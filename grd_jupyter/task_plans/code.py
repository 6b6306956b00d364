"""The code of each task: read and checked before anything runs, or written by Claude when its turn comes."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from grd_jupyter.authoring import claude_context
from grd_jupyter.authoring.authors import Draft, Templates
from grd_jupyter.authoring.claude_author import Notebook, cells_of, diff
from grd_jupyter.claude.client import Claude
from grd_jupyter.errors import GrdError, choices
from grd_jupyter.execution import parameters, snapshot
from grd_jupyter.execution.source import Source, load_notebook, load_script
from grd_jupyter.runs import baselines
from grd_jupyter.runs.create import Request, check_baselines
from grd_jupyter.study import exchanges
from grd_jupyter.study.objective import Objective
from grd_jupyter.study.store import Store
from grd_jupyter.task_plans.plan import PlanTask, TaskPlan


class TaskCode:
    def __init__(self, store: Store, folder: Path, objective: Objective | None, claude: Claude | None) -> None:
        self._store, self.folder, self.objective, self._claude = store, folder, objective, claude
        self._loaded: dict[tuple[Path, bool], Source] = {}

    def path(self, typed: str) -> Path:
        return (self.folder / Path(typed.replace("\\", "/")).expanduser()).resolve()

    def checked(self, plan: TaskPlan, *, skip_baseline: bool) -> TaskPlan:
        """Refuse now what would otherwise fail hours into the plan. Experiments then need the primary baseline."""
        made = {self.path(output) for task in plan.tasks for output in task.outputs}
        scoring = []
        for task in plan.tasks:
            try:
                self._check_kind(task)
                if (file := task.script or task.notebook) and self.path(file) not in made:
                    source = self.file(task)
                    parameters.check_names(source, task.parameters | task.grid)
                    parameters.expression([task.parameters, task.grid])
                    if self._scores(source) and not task.baseline:
                        scoring.append(task)
            except GrdError as error:
                raise GrdError(f"Task {task.id!r}: {error}") from error
        objective = self.objective
        if not (scoring and objective and objective.baselines) or skip_baseline:
            return plan
        primary = objective.baselines[0].name
        if baseline := next((task for task in plan.tasks if task.baseline == primary), None):
            return plan.after(baseline.id, {task.id for task in scoring})
        try:
            request = Request(self.file(scoring[0]), "", "experiment", objective, objective.data, manual=True)
            check_baselines(self._store, request)
        except GrdError as error:
            raise GrdError(f"{error} Or make it a task: {{id: baseline, baseline: {primary}}}") from error
        return plan

    def _check_kind(self, task: PlanTask) -> None:
        if task.prompt and not self._claude:
            raise GrdError("Only Claude can carry out a prompt. Pass --claude, or give the task a script.")
        if task.baseline and not self.objective:
            raise GrdError("A baseline needs an objective. Draft one with `grd objective`.")
        if task.baseline and not (task.script or task.notebook or task.baseline in baselines.BUILT_IN):
            raise GrdError(
                f"{task.baseline} is not built in, so it needs a notebook. {choices(task.baseline, baselines.BUILT_IN)}"
            )

    def _scores(self, source: Source) -> bool:
        names = [metric.name for metric in self.objective.metrics] if self.objective else []
        return any(re.search(rf"""["']{re.escape(name)}["']""", source.code) for name in names)

    def file(self, task: PlanTask) -> Source:
        key = (self.path(task.script or task.notebook or ""), bool(task.script))
        if task.script and key[0].suffix.lower() == ".ipynb":
            raise GrdError(f"{task.script} is a notebook. Write `notebook:` in place of `script:`.")
        if key not in self._loaded:
            self._loaded[key] = (load_script if task.script else load_notebook)(key[0])
        return self._loaded[key]

    def known(self, task: PlanTask) -> Draft | None:
        """The task's code, unless Claude has to write it."""
        if task.script or task.notebook:
            return Draft(self.file(task), task.id)
        if task.baseline and self.objective:
            return Templates(self._store, self.objective).baseline(task.baseline)
        return None

    def write(self, task: PlanTask, needs: Mapping[str, Any], failed: str | None) -> Draft:
        """`failed` is the run of the try before this one."""
        assert self._claude
        material: dict[str, Any] = {
            "task": task.model_dump(include={"id", "prompt", "inputs", "outputs"}),
            "needs": {need: self._listing(folder) for need, folder in needs.items()},
            "objective": claude_context.objective(self.objective) if self.objective else None,
        }
        if failed and (critique := self._store.critique(failed)):
            run = self._store.run(failed)
            material["failed_try"] = {
                "code": claude_context.code(snapshot.load(self._store, run)),
                "result": claude_context.result(self._store, run, critique, self._claude.settings.share_data),
            }
        keep = self._store.planning / exchanges.FOLDER
        answer = self._claude.ask("task", Notebook, material, keep=keep, difficulty=task.difficulty)
        source = Source(cells_of(answer), self.folder)
        return Draft(
            source,
            task.id,
            gates=("generated_code",),
            notes=(f"Claude wrote this code, and says: {answer.explanation}",),
            diff=diff(None, source),
            exchanges=tuple(self._claude.kept[-1:]),
        )

    def _listing(self, folder: str | list[str]) -> dict[str, Any]:
        first = folder if isinstance(folder, str) else folder[0]
        files = sorted(path.name for path in (self.folder / first).glob("*"))[:50]
        return {"is_a_list_of_folders": not isinstance(folder, str), "files": files}
