"""The IPython kernel of a run. Imported by the template, so that a fork has only to start it."""

from __future__ import annotations

import atexit
import json
import os
import site
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ipykernel.iostream import OutStream
from ipykernel.kernelapp import IPKernelApp
from traitlets.config import Config

from grd_jupyter.execution import opened_files, passing_over, replaying
from grd_jupyter.execution.kernel.stages import Stages, forget_variables, set_parameters
from grd_jupyter.execution.sandbox import shell_lines
from grd_jupyter.instrument import call_sites

MAX_PRINTED = 5_000_000

_stages: Stages | None = None
_lenient_cells: passing_over.Cells | None = None


class CappedStream(OutStream):
    """Drops output at its origin, so that a runaway print costs neither the runner's memory nor the disk."""

    _written = 0

    def write(self, string: str) -> int:
        room = MAX_PRINTED - self._written
        self._written += len(string)
        if len(string) <= room:
            super().write(string)
        elif room >= 0:
            super().write(f"{string[:room]}\n[output is cut off after {MAX_PRINTED:,} characters]\n")
        return len(string)


class _App(IPKernelApp):
    def log_connection_info(self) -> None:
        """Say nothing: the advice on connecting a client would open every run's log."""


def serve(job: dict[str, Any], before_first_cell: Callable[[], None]) -> None:
    global _stages, _lenient_cells
    channel = Path(job["channel"])
    config = Config()
    config.HistoryManager.enabled = False
    config.InteractiveShell.colors = "nocolor"
    config.IPKernelApp.log_level = "ERROR"
    # An empty profile: a person's start-up files would make the run differ from a colleague's.
    os.environ["IPYTHONDIR"] = str(channel / "ipython")
    _App.instance(
        config=config,
        connection_file=str(channel / "connection.json"),
        outstream_class=f"{__name__}.CappedStream",
        capture_fd_output=False,
        **({"transport": "ipc", "ip": str(channel / "k")} if os.name == "posix" else {}),
    )
    app = IPKernelApp.instance()
    sys.argv = sys.argv[:1]
    app.initialize([])
    assert app.shell
    # IPython's `exit()` only schedules the kernel's end, and the cells after it would race against that.
    vars(app.shell)["ask_exit"] = lambda: sys.exit(0)
    if "" not in sys.path:  # the template's -P keeps IPython from adding the notebook's folder, before site-packages
        sys.path.insert(next((at for at, path in enumerate(sys.path) if path in site.getsitepackages()), 0), "")
    call_sites.follow_cells(app.shell)
    if job.get("changes") is not None:  # a probe
        shell_lines.leave_out(app.shell)
    if job["leniency"]:
        _lenient_cells = passing_over.Cells(app.shell)
    if job["replay"]:
        replaying.Replayer(app.shell, **job["replay"])
    app.shell.events.register("post_run_cell", _report_error)
    atexit._clear()  # so that `finish` runs the experiment's handlers, and not those that stop the kernel
    before_first_cell()
    _stages = Stages(app.shell, job["seed"])
    (channel / "ready.tmp").write_text(json.dumps(app.get_connection_info(), default=bytes.decode))
    (channel / "ready.tmp").replace(channel / "ready.json")
    app.start()


def _report_error(result: Any) -> None:
    error = result and (result.error_before_exec or result.error_in_exec)
    if error:
        frames = traceback.walk_tb(error.__traceback__)
        places = [place for frame, line in frames if (place := call_sites.cell_line(frame.f_code.co_filename, line))]
        cell, line = places[-1] if places else (None, getattr(error, "lineno", None))
        opened_files.report_error(error, cell=cell, line=line)


def begin_stage(file: str, is_script: bool, parameters: dict[str, str]) -> None:
    """The driver calls this before the first cell of each of several files."""
    assert _stages
    _stages.begin(Path(file), is_script=is_script)
    if parameters:
        set_parameters(parameters)
    if _lenient_cells:
        _lenient_cells.in_script = is_script


def finish() -> None:
    """Do what the end of a process does, sooner than a kernel shuts down: exit handlers, and closing open files."""
    atexit._run_exitfuncs()
    forget_variables(IPKernelApp.instance().shell)
