"""The one-line audit: of a file, in a scratch mirror, or of a cell, in the live kernel."""

from __future__ import annotations

import contextlib
import io
import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from grd_jupyter import experiment
from grd_jupyter.claude.client import Claude
from grd_jupyter.errors import GrdError
from grd_jupyter.execution import scraps
from grd_jupyter.execution.kernel import pool
from grd_jupyter.execution.runner import Control, Execution
from grd_jupyter.execution.sandbox.scratch import scratch_folder
from grd_jupyter.execution.source import Cell, Source, has_cells, load_notebook, load_script
from grd_jupyter.instrument import call_sites, recording
from grd_jupyter.runs import claude_review, execute, finalize
from grd_jupyter.runs.create import Request, create_run
from grd_jupyter.study.objective import Data
from grd_jupyter.study.records import Failure, Run, Status
from grd_jupyter.study.secrets import Redactor
from grd_jupyter.study.settings import Probes
from grd_jupyter.study.store import Store


def _open(store: Store, source: Source, name: str, columns: Data, claude: Claude | None, **more: Any) -> Run:
    store.settings()
    objective = store.objective() if store.objective_path.exists() else None
    if claude:
        claude_review.preview(store, claude, objective, source)
    return create_run(store, Request(source, f"audit {name}", "audit", objective, columns, claude=bool(claude), **more))


def audit_file(
    store: Store, path: Path, columns: Data, control: Control, probes: Probes | None, claude: Claude | None
) -> str:
    pool.prepare_for(path)
    source = load_notebook(path) if has_cells(path) else load_script(path)
    run = _open(store, source, path.stem, columns, claude, probes=probes)
    execute.execute_run(store, run, source, control, claude)
    return run.name


def audit_cell(store: Store, code: str, folder: Path, columns: Data, shell: Any, claude: Claude | None) -> str:
    """Run a cell in `shell`, which keeps its variables and shows its output as usual."""
    if shell is None:
        raise GrdError("Code can be audited in place only in IPython. Save it to a file, and audit that.")
    from grd_jupyter.critic.gathering import Probing

    source = Source((Cell(code),), folder)
    note = "Only this cell was watched: what earlier cells did to the data, and models that they fitted, were not seen."
    run = _open(store, source, "cell", columns, claude, notes=(note,))
    with store.never_left_running(run.name), scratch_folder() as channel:
        began = time.monotonic()
        with recording.live(str(channel), shell, code), _reporting_to(channel), _copied_output() as printed:
            result = shell.run_cell(code)
            error, failure = result.error_before_exec or result.error_in_exec, None
            if error:
                message = Redactor()(f"{type(error).__name__}: {error}")
                failure = Failure(message=message, site=source.site(0, call_sites.line_of(error)))
        status: Status = "interrupted" if isinstance(error, KeyboardInterrupt) else "failed" if error else "complete"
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


@contextlib.contextmanager
def _reporting_to(channel: Path) -> Iterator[None]:
    (channel / "settings.json").write_text(json.dumps({}))
    os.environ[experiment.CHANNEL] = str(channel)
    try:
        yield
    finally:
        del os.environ[experiment.CHANNEL]


@contextlib.contextmanager
def _copied_output() -> Iterator[io.StringIO]:
    copy, stream = io.StringIO(), sys.stdout

    class Both:
        def __getattr__(self, name: str) -> Any:
            return getattr(stream, name)

        def write(self, text: str) -> int:
            if copy.tell() < 2_000_000:
                copy.write(text)
            return stream.write(text)

    with contextlib.redirect_stdout(Both()):
        yield copy
