"""Running one of a plan's commands, so that nothing of it outlives its time limit."""

from __future__ import annotations

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from grd_jupyter.errors import GrdError
from grd_jupyter.execution.log import Log
from grd_jupyter.execution.runner import Control, Progress
from grd_jupyter.execution.sandbox.scratch import scratch_folder
from grd_jupyter.execution.sessions import APART
from grd_jupyter.study.plans import CHECK_VARIABLE

_LAUNCHERS = {"python": (), "python3": (), "grd": ("-m", "grd_jupyter")}


@dataclass(frozen=True)
class Finished:
    exit_code: int | None
    """None if it was stopped at its time limit."""
    output: str


def run(command: str, *, root: Path, log_path: Path, timeout: float, label: str, control: Control) -> Finished:
    """`label` is `eval_NNN:ID`."""
    if not (bash := shutil.which("bash")):
        raise GrdError("A plan's commands run in bash, which is not on PATH. Install it (Git for Windows has one).")
    log_path.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder() as scratch, contextlib.closing(Log(log_path)) as log:
        console, began, exit_code = scratch / "console.log", time.monotonic(), None
        with console.open("ab") as output:
            process = subprocess.Popen(
                [bash, "-o", "pipefail", "-c", command],
                cwd=root,
                env=_environment(scratch / "bin", label),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                **APART,
            )
        try:
            while exit_code is None and (seconds := time.monotonic() - began) < timeout:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    exit_code = process.wait(0.1)
                log.follow(console)
                control.on_progress(Progress(label.replace(":", ": "), seconds=seconds, last_line=log.last_line))
                if control.cancelled.is_set():
                    raise KeyboardInterrupt
        finally:
            _stop(process)
        log.follow(console)
    return Finished(exit_code, log_path.read_text(encoding="utf-8"))


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Asks first, because `grd` keeps its kernel in a group of its own and must end that itself."""
    if sys.platform == "win32":
        _kill_family(process)
    else:
        for sent in (signal.SIGTERM, signal.SIGKILL):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, sent)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5)


def _kill_family(process: subprocess.Popen[bytes]) -> None:
    """Without process groups, only the descendants of a command that is still running can be found."""
    with contextlib.suppress(psutil.Error):
        for child in psutil.Process(process.pid).children(recursive=True) if process.poll() is None else ():
            with contextlib.suppress(psutil.Error):
                child.kill()
    process.kill()
    process.wait()


def _environment(folder: Path, label: str) -> dict[str, str]:
    """Scripts and not links stand for the interpreter, since through a link it would lose its virtual environment."""
    folder.mkdir()
    for name, words in _LAUNCHERS.items():
        script = f'#!/bin/sh\nexec {shlex.join([sys.executable, *words])} "$@"\n'
        (folder / name).write_text(script, encoding="utf-8", newline="\n")
        (folder / name).chmod(0o700)
    kept = {name: value for name, value in os.environ.items() if not name.startswith("ANTHROPIC_")}
    path = os.pathsep.join([str(folder), str(Path(sys.executable).parent), kept.get("PATH", os.defpath)])
    return kept | {"PATH": path, "PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8", CHECK_VARIABLE: label}
