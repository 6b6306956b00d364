"""The one-line audit: of a file, in a scratch copy, or of a cell, in the live kernel."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grd_jupyter import experiment
from grd_jupyter.claude.client import Claude
from grd_jupyter.errors import GrdError
from grd_jupyter.execution import scraps
from grd_jupyter.execution.kernel import pool
from grd_jupyter.execution.live_output import copied_output
from grd_jupyter.execution.runner import Control, Execution
from grd_jupyter.execution.sandbox.scratch import scratch_folder
from grd_jupyter.execution.source import Cell, Source, chain, has_cells, load_notebook, load_script
from grd_jupyter.instrument import call_sites, recording
from grd_jupyter.runs import claude_review, execute, finalize, unsaved
from grd_jupyter.runs.create import Request, create_run
from grd_jupyter.runs.reuse import stored_run
from grd_jupyter.study.files import relative
from grd_jupyter.study.objective import Data
from grd_jupyter.study.records import Failure, Run, Status
from grd_jupyter.study.secrets import Redactor
from grd_jupyter.study.store import Store

if TYPE_CHECKING:
    from grd_jupyter.commands.critic import CriticOptions

_DATA_SUFFIXES = {".csv", ".tsv", ".parquet", ".feather", ".xlsx", ".xls", ".json", ".jsonl", ".gz", ".zip", ".pkl"}
_MOST_COPIED_CHARACTERS = 2_000_000
"""Printed scores are looked for in this much of a cell's output, so that a noisy loop cannot fill the memory."""


def _columns(store: Store, options: CriticOptions) -> Data:
    path = None if options.data is None else relative(options.data, store.root)
    return Data(path=path, target=options.target, group=options.group, time=options.time)


def _request(
    store: Store, source: Source, name: str, options: CriticOptions, claude: Claude | None, **more: Any
) -> Request:
    store.settings()  # a mistake in them must refuse the audit before it runs
    objective = store.objective() if store.objective_path.exists() else None
    if claude:
        claude_review.preview(store, claude, objective, source)
    return Request(source, f"audit {name}", "audit", objective, _columns(store, options), claude=bool(claude), **more)


def create_audit(
    store: Store, source: Source, name: str, options: CriticOptions, claude: Claude | None, **more: Any
) -> Run:
    return create_run(store, _request(store, source, name, options, claude, **more))


def audit_run(store: Store, name: str, options: CriticOptions, claude: Claude | None) -> None:
    """Judge a stored run again, without executing it."""
    finalize.judge_again(store, name, _columns(store, options), claude)


def _load(path: Path) -> Source:
    if path.suffix.lower() in _DATA_SUFFIXES:
        raise GrdError(f"{path.name} is data, and `critic` audits code. For a table, use `grd explore {path.name}`.")
    pool.prepare_for(path)
    return load_notebook(path) if has_cells(path) else load_script(path)


def audit_files(
    store: Store,
    paths: Sequence[Path],
    options: CriticOptions,
    control: Control,
    claude: Claude | None,
    *,
    reuse: bool = False,
) -> str:
    """Run notebooks and scripts in this order in one mirror, and judge them. Returns the run's name."""
    sources = [_load(path) for path in paths]
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    source, notes = chain(sources), [note for each in sources for note in unsaved.check(each, shell)]
    if source.stages:
        notes.append(f"Stages, in their order: {', '.join(relative(path, store.root) for path in paths)}.")
    more = {"probes": options.probes, "as_of": options.as_of, "notes": tuple(notes)}
    request = _request(store, source, paths[-1].stem, options, claude, **more)
    if reuse and (stored := stored_run(store, request)):
        return stored.name
    run = create_run(store, request)
    execute.execute_run(store, run, source, control, claude, may_stop_early=True)
    return run.name


def audit_cell(store: Store, code: str, folder: Path, options: CriticOptions, shell: Any, claude: Claude | None) -> str:
    """Run a cell in `shell`, which keeps its variables and shows its output as usual."""
    if shell is None:
        raise GrdError("Code can be audited in place only in IPython. Save it to a file, and audit that.")
    from grd_jupyter.critic.gathering import Probing

    source = Source((Cell(code, execution_count=_running_count(shell)),), folder)
    note = "Only this cell was watched: what earlier cells did to the data, and models that they fitted, were not seen."
    run = create_audit(store, source, "cell", options, claude, notes=(note,))
    with store.never_left_running(run.name), scratch_folder() as channel:
        began = time.monotonic()
        with (
            recording.live(str(channel), shell, code),
            _reporting_to(channel),
            copied_output(_MOST_COPIED_CHARACTERS) as printed,
        ):
            result = shell.run_cell(code)
            error, failure = result.error_before_exec or result.error_in_exec, None
            if error:
                message = Redactor()(f"{type(error).__name__}: {error}")
                failure = Failure(message=message, site=source.site(0, call_sites.line_of(error)))
        status: Status = "failed" if error else "complete"
        if isinstance(error, KeyboardInterrupt):
            status = "interrupted"
        metrics = scraps.collect(None, scraps.read_reports(channel))
        shown = f"{printed.getvalue()}\n{result.result if isinstance(result.result, float) else ''}"
        execution = Execution(
            status, time.monotonic() - began, metrics, failure, cells={call_sites.LIVE_CELL: 0}, printed=shown
        )
        run = execute.conclude(store, run, source, execution)
        if not error:
            run = execute.gather_evidence(store, run, source, channel, execution, Probing(None, Control()))
        finalize.judge_run(store, run, claude)
    return run.name


def _running_count(shell: Any) -> int | None:
    """The number beside the cell that is running."""
    result = shell.displayhook.exec_result
    return result.execution_count if result else None


@contextlib.contextmanager
def _reporting_to(channel: Path) -> Iterator[None]:
    (channel / "settings.json").write_text(json.dumps({}))
    os.environ[experiment.CHANNEL] = str(channel)
    try:
        yield
    finally:
        del os.environ[experiment.CHANNEL]
