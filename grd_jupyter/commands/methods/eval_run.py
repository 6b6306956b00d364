"""Running evaluation plans."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from grd_jupyter.commands.methods.base import Base, PathLike, verb
from grd_jupyter.errors import GrdError

if TYPE_CHECKING:
    from grd_jupyter.commands.eval_running import EvaluationResult


class EvalRun(Base):
    @verb
    def eval_run(
        self,
        plan: PathLike,
        *,
        yes: bool = False,
        dry_run: bool = False,
        timeout: float | None = None,
        deferred: bool = False,
        passed: Sequence[str] = (),
        failed: Sequence[str] = (),
        why: str = "",
    ) -> EvaluationResult:
        """Run the checks of an EVAL.md. With `passed` or `failed`, run nothing and record your judgement of those."""
        from grd_jupyter.commands import eval_running
        from grd_jupyter.eval_plans import phases

        good, bad = ([ids] if isinstance(ids, str) else list(map(str, ids)) for ids in (passed, failed))
        path = self._path(str(plan))
        if not path.is_file():
            named = (each for each in phases.existing(self._store.planning) if each.plan.is_file())
            meant = [each.plan for each in named if str(plan).zfill(2) in (each.number, each.folder.name)]
            path = meant[0] if len(meant) == 1 else path
        if good or bad:
            if yes or dry_run or deferred or timeout:
                raise GrdError(
                    "--pass and --fail judge results that exist, and run nothing. Give only --why with them."
                )
            if both := [name for name in good if name in bad]:
                raise GrdError(f"{both[0]} is given to both --pass and --fail. Keep one.")
            answers = {name: name in good for name in (*good, *bad)}
            return eval_running.review(self._store, str(plan), path, answers, str(why))
        if why:
            raise GrdError("--why is the reason for a --pass or a --fail. Give one of those with it.")
        if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
            raise GrdError(f"--timeout is {timeout!r}. Give a number above 0.")
        if dry_run:
            return eval_running.preview(self._store, path, timeout, all_deferred=deferred)
        return eval_running.run(self._store, path, timeout, self._control, yes=yes, all_deferred=deferred)
