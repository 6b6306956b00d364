"""Running a plan of experiments."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from grd_jupyter.commands.methods.base import Base, PathLike, verb
from grd_jupyter.errors import GrdError
from grd_jupyter.study.files import read_text

if TYPE_CHECKING:
    from grd_jupyter.commands.plan_running import PlanRunResult


class RunPlan(Base):
    @verb
    def run_plan(
        self,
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
        """Run the tasks of the YAML file `plan`, or of `text`. `scheduler` is a Dask address or a `Client`."""
        from grd_jupyter.commands import plan_running
        from grd_jupyter.task_plans.plan import LIMIT_MB
        from grd_jupyter.task_plans.runner import Options

        if (plan is None) == (text is None):
            raise GrdError("Give one plan: a YAML file, or the body of a `%%grd_run_plan` cell.")
        if jobs is not None and (not isinstance(jobs, int) or jobs < 1):
            raise GrdError(f"--jobs is {jobs!r}. Give a whole number from 1 up.")
        path = None if plan is None else self._path(plan)
        options = Options(
            text=read_text(path, LIMIT_MB) if path else str(text),
            path=path,
            folder=path.parent if path else self._base,
            jobs=jobs,
            scheduler=scheduler,
            resume=resume,
            yes=yes,
            skip_baseline=skip_baseline,
            claude=self._claude(claude, dry_run),
        )
        return plan_running.run(self._store, options, self._control)
