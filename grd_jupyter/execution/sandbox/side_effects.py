"""Noticing what a run does beyond the file system. A mirror cannot contain that, so a probe must not repeat it."""

from __future__ import annotations

import os
import sys
from pathlib import PurePath
from typing import Any

from grd_jupyter import experiment
from grd_jupyter.execution.sandbox import shell_lines
from grd_jupyter.instrument.patching import when_imported

_PROGRAMS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.forkpty", "os.startfile")
_CONNECTIONS = ("socket.connect", "socket.sendto")
_NATIVE_CLIENTS = ("psycopg2", "psycopg", "pyodbc", "MySQLdb", "oracledb", "grpc", "confluent_kafka", "pycurl")
_HOUSEKEEPING = (
    *("joblib.externals", "joblib._memmapping_reducer", "joblib.disk", "multiprocessing", "threadpoolctl"),
    *("platform", "ctypes.util", "uuid", "matplotlib.font_manager", "cpuinfo", "numpy.testing"),
    *("asyncio.selector_events", "asyncio.proactor_events"),
)
"""Modules whose programs and sockets are part of computing, and touch nothing of the user's."""
_DIVERTED = ("mlflow",)
"""Trackers that a probe has log into its own scratch folder."""


def is_housekeeping() -> bool:
    return _is_called_by(_HOUSEKEEPING)


def _is_called_by(modules: tuple[str, ...]) -> bool:
    frame = sys._getframe(1)
    while frame := frame.f_back:  # type: ignore[assignment]
        name = frame.f_globals.get("__name__") or ""
        if any(name == module or name.startswith(f"{module}.") for module in modules):
            return True
        if frame.f_code.co_name == "<module>" or name == "__main__":  # what lies beyond only started this code
            return False
    return False


def install(*, refuse: bool) -> None:
    told = set()

    def notice(what: str) -> None:
        if what not in told:
            told.add(what)
            experiment.report("effect", what=what)
        if refuse:
            raise PermissionError(f"This code {what}, which must not happen again when it is re-run for a check.")

    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event in _PROGRAMS and not is_housekeeping() and not _is_repeatable(event, args):
            notice("starts an outside program")
        elif event in _CONNECTIONS and not is_housekeeping() and (refuse or not _is_called_by(_DIVERTED)):
            notice("makes a connection")

    sys.addaudithook(audit)
    for name in _NATIVE_CLIENTS:
        when_imported(name, lambda module: notice(f"uses {module.__name__}, which makes connections"))


def _is_repeatable(event: str, args: tuple[Any, ...]) -> bool:
    command = shell_lines.current()
    if event == "os.system":
        command = os.fsdecode(args[0])
    elif event in ("subprocess.Popen", "os.posix_spawn"):
        words = [args[1]] if isinstance(args[1], str) else list(map(os.fsdecode, args[1]))
        is_shell = len(words) == 3 and words[1] == "-c" and words[0].endswith("sh")
        command = words[2] if is_shell else " ".join([PurePath(words[0]).name if words[1:] else words[0], *words[1:]])
    return command is not None and (shell_lines.only_shows(command) or shell_lines.only_handles_files(command))
