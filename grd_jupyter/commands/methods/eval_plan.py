"""Writing and checking evaluation plans."""

from __future__ import annotations

from typing import TYPE_CHECKING

from grd_jupyter.commands.methods.base import Base, PathLike, verb
from grd_jupyter.errors import GrdError

if TYPE_CHECKING:
    from grd_jupyter.commands.eval_planning import BlockedResult, PlanResult


class EvalPlan(Base):
    @verb
    def eval_plan(
        self,
        phase: str | int | None = None,
        *,
        check: PathLike | None = None,
        commit: bool = False,
        claude: bool | None = None,
        dry_run: bool = False,
    ) -> PlanResult | BlockedResult:
        """Write the evaluation plan of `phase`, or name each rule that the plan at `check` breaks."""
        from grd_jupyter.commands import eval_planning

        if check is not None:
            if phase is not None or commit or claude or dry_run:
                raise GrdError("--check only reads a plan. Give it a FILE and nothing else.")
            return eval_planning.PlanResult(self._store, self._path(check))
        if phase is None:
            raise GrdError("Name a phase, as in `grd eval_plan 03-features`, or a plan to test with --check FILE.")
        return eval_planning.plan(self._store, str(phase), commit=commit, claude=self._claude(claude, dry_run))
