"""The `critic` verb."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, cast

from grd_jupyter.commands.audits import FORMATS, AuditsResult, audit_each, outcome_of
from grd_jupyter.commands.declaration import (
    AGAIN,
    CLAUDE,
    DRY_RUN,
    GROUP,
    PROBES,
    TARGET,
    TIME,
    cell_body,
    current_watch,
    option,
    shared,
    verb,
)
from grd_jupyter.commands.results import RunResult
from grd_jupyter.errors import GrdError, choices

if TYPE_CHECKING:
    from grd_jupyter.commands.api import Study
    from grd_jupyter.commands.workspace import PathLike, RunLike, Workspace
    from grd_jupyter.study.settings import Probes


@dataclass(frozen=True)
class CriticOptions:
    """The arguments of `critic`."""

    subject: RunLike | PathLike | Sequence[PathLike] | None = option(
        "subject",
        "a file to audit, several to run in order as stages, or a run's name or number; by default, what has run "
        "in a watched kernel, or else the latest run",
        "RUN|FILE",
        kind="several",
    )
    each: bool = option("--each", "audit the files, and those in the folders, one by one")
    format: str | None = option("--format", "print the findings for a CI system", "FORMAT", choices=FORMATS)
    discard: bool = option("--discard", "with --each: keep no run, so that no file changes")
    data: Path | None = option(
        "--data",
        "the data file: it is recorded by its hash, and read if the code's own path leads nowhere",
        "PATH",
        resolve="path",
    )
    target: str | None = shared(TARGET)
    group: str | None = shared(GROUP)
    time: str | None = shared(TIME)
    as_of: str | None = option("--as-of", "the moment of prediction: a date, or the column that holds it", "DATE|COL")
    probes: Probes | None = shared(PROBES)
    again: bool = shared(AGAIN)
    claude: bool | None = shared(CLAUDE)
    dry_run: bool = shared(DRY_RUN)
    code: str | None = cell_body("code to run and audit in this IPython kernel")


def is_file_name(subject: object) -> bool:
    return isinstance(subject, str | os.PathLike) and bool(Path(subject).suffix)


@verb(
    CriticOptions,
    summary="Audit any notebook or script, or judge a run again. As a cell magic, watch the cell in this kernel.",
    example="analysis.ipynb --group patient_id",
)
def critic(
    self: Study,
    subject: RunLike | PathLike | Sequence[PathLike] | None = None,
    *,
    code: str | None = None,
    each: bool = False,
    format: str | None = None,
    discard: bool = False,
    data: PathLike | None = None,
    target: str | None = None,
    group: str | None = None,
    time: str | None = None,
    as_of: str | None = None,
    probes: Probes | None = None,
    again: bool = False,
    claude: bool | None = None,
    dry_run: bool = False,
) -> RunResult:
    """Audit a file, or several as stages, in a scratch copy, or `code` in this IPython kernel; or judge a run again.

    Returns
    -------
    RunResult
        The audit, or the run that was judged again, with its verdict and findings. With `each` or `format`, a
        result that has `files` and `summary` takes its place.

    Examples
    --------
    >>> Study().critic("analysis.ipynb", group="patient_id").findings  # doctest: +SKIP
    """
    workspace = self._workspace
    options = workspace.resolve(CriticOptions, locals())
    if format not in (None, *FORMATS):
        raise GrdError(f"There is no format {format!r}. {choices(str(format), FORMATS)}")
    if each:
        return cast(RunResult, audit_each(workspace, options))
    if discard:
        raise GrdError("--discard goes with --each. Add that.")
    result = _audit_one(workspace, options)
    if format:
        return cast(RunResult, AuditsResult([outcome_of(workspace, workspace.store, result)], format))
    return result


def _audit_one(workspace: Workspace, options: CriticOptions) -> RunResult:
    from grd_jupyter.runs import audit

    subject = options.subject
    store, reviewer = workspace.store, workspace.claude(options.claude, options.dry_run)
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    earlier, reuse = set(store.state().runs), workspace.reuses_runs and not (options.again or options.dry_run)
    if options.code is not None and subject is not None:
        raise GrdError("A cell and a file cannot be audited together. Give one of them.")
    if subject is None and (watch := current_watch()):
        from grd_jupyter.watch import verdict

        if options.code is not None and not shell.run_cell(options.code).success:  # type: ignore[union-attr]
            raise GrdError("The cell failed, so it was not judged. Fix the error above, and run it again.")
        name = verdict.judge(watch, store, workspace.folder, options, workspace.control, reviewer)
    elif options.code is not None:
        name = audit.audit_cell(store, options.code, workspace.folder, options, shell, reviewer)
    elif isinstance(subject, Sequence) and not isinstance(subject, str):
        if not subject or not all(map(is_file_name, subject)):
            raise GrdError("Stages are notebooks or scripts, in their order. Name files only, or one run alone.")
        name = audit.audit_files(store, list(map(workspace.path, subject)), options, workspace.control, reviewer)
    elif isinstance(subject, str | os.PathLike) and is_file_name(subject):
        name = audit.audit_files(store, [workspace.path(subject)], options, workspace.control, reviewer, reuse=reuse)
        return RunResult(store, name, reused=name in earlier)
    else:
        name = workspace.run_name(os.fspath(subject) if isinstance(subject, os.PathLike) else subject)
        audit.audit_run(store, name, options, reviewer)
    return RunResult(store, name)
