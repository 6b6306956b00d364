"""The `graduate` verb."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from grd_jupyter.commands.declaration import (
    RUN,
    option,
    shared,
    verb,
)
from grd_jupyter.commands.reproduce import ReproductionResult

if TYPE_CHECKING:
    from grd_jupyter.commands.api import Study
    from grd_jupyter.commands.workspace import PathLike, RunLike


@dataclass(frozen=True)
class GraduateOptions:
    """The arguments of `graduate`."""

    run: RunLike | None = shared(RUN)
    output: Path | None = option("--output", "the script; src/experiments/RUN.py by default", "PATH", resolve="path")


@verb(
    GraduateOptions,
    summary="Turn an approved notebook into a script, and prove that it gives the same metrics.",
    example="2",
)
def graduate(self: Study, run: RunLike | None = None, *, output: PathLike | None = None) -> ReproductionResult:
    """Turn the approved notebook of `run` into a script, if that gives the same metrics.

    Returns
    -------
    ReproductionResult
        Each metric from the notebook and from the script. ``script`` is None unless they are the same.

    Examples
    --------
    >>> Study().graduate(2).script  # doctest: +SKIP
    """
    from grd_jupyter.runs.graduate import write_script

    workspace = self._workspace
    options = workspace.resolve(GraduateOptions, locals())
    name = workspace.run_name(options.run)
    path = options.output or workspace.root / f"src/experiments/{name}.py"
    return ReproductionResult(workspace.store, write_script(workspace.store, name, path, workspace.control), path)
