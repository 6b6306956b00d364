"""Noticing a run's side effects, and keeping a probe or an audit from having any outside its scratch mirror.

Python's audit hook sees what Python code does. On Linux, Landlock also binds native code and child processes.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import shutil
import struct
import sys
from pathlib import Path
from typing import Any

from grd_jupyter import experiment
from grd_jupyter.tracing import redirection, shell_lines
from grd_jupyter.tracing.patching import when_imported
from grd_jupyter.tracing.recorder import Recorder, argument
from grd_jupyter.tracing.wrapping import wrap_function, wrap_method

_PROGRAMS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.forkpty", "os.startfile")
_CONNECTIONS = ("socket.connect", "socket.sendto")
_NATIVE_CLIENTS = ("psycopg2", "psycopg", "pyodbc", "MySQLdb", "oracledb", "grpc", "confluent_kafka", "pycurl")
_CHANGES_ENTRY = {
    "os.mkdir": (0,),
    "os.remove": (0,),
    "os.rmdir": (0,),
    "os.rename": (0, 1),
    "os.link": (1,),
    "os.symlink": (1,),
}
_CHANGES_FILE = ("os.truncate", "os.chmod", "os.chown", "os.utime", "sqlite3.connect", "shutil.rmtree")
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_DEVICES = ("/dev", "/proc", os.path.abspath(os.devnull))  # noqa: PTH100
_HOUSEKEEPING = frozenset(
    {
        "joblib.externals",
        "joblib._memmapping_reducer",
        "joblib.disk",
        "multiprocessing",
        "platform",
        "ctypes.util",
        "uuid",
    }
    | {"threadpoolctl", "matplotlib.font_manager", "cpuinfo", "numpy.testing"}
    | {"asyncio.selector_events", "asyncio.proactor_events"}
)
"""Modules whose programs and sockets are part of computing, and touch nothing of the user's."""


def _called_by(modules: frozenset[str]) -> bool:
    frame = sys._getframe(1)
    while frame := frame.f_back:  # type: ignore[assignment]
        name = frame.f_globals.get("__name__") or ""
        if any(name == module or name.startswith(f"{module}.") for module in modules):
            return True
        if frame.f_code.co_name == "<module>" or name == "__main__":  # what lies beyond only started this code
            return False
    return False


class Guard:
    def __init__(self, settings: dict[str, Any]) -> None:
        self._scratch = Path(settings["scratch"]) if settings.get("scratch") else None
        self._allowed = [Path(folder) for folder in (*_DEVICES, settings["channel"], *settings.get("writable", ()))]
        self._is_probe = settings.get("changes") is not None
        self._redirects = bool(settings.get("redirect"))
        self._told: set[str] = set()

    def install(self) -> None:
        sys.addaudithook(self._audit)
        for name in _NATIVE_CLIENTS:
            when_imported(name, lambda module: self._effect(f"uses {module.__name__}, which makes connections"))
        if self._scratch:
            if self._redirects:
                redirection.install(self._scratch, self._allowed)
            for name in ("xgboost", "lightgbm"):
                when_imported(
                    name, lambda module: wrap_method(module.Booster, "save_model", functools.partial(self._native, 1))
                )
            when_imported("torch", lambda module: wrap_function(module, "save", functools.partial(self._native, 1)))
            when_imported(
                "pyarrow.parquet",
                lambda module: wrap_function(module, "write_table", functools.partial(self._native, 1)),
            )

    def _native(self, position: int, _: Recorder, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        self._write(argument(args, kwargs, position, "fname", "filename", "f", "where"), follow=True)
        return original(*args, **kwargs)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open":
            if self._scratch and args[2] & _WRITING:
                self._write(args[0], follow=True)
        elif event in _PROGRAMS or event in _CONNECTIONS:
            if not _called_by(_HOUSEKEEPING) and (self._is_probe or not shell_lines.inside_a_harmless_one()):
                self._effect("starts an outside program" if event in _PROGRAMS else "makes a connection")
        elif self._scratch and event in _CHANGES_FILE:
            if not (event == "sqlite3.connect" and args[0] in (":memory:", "")):
                self._write(args[0], follow=True)
        elif self._scratch and event in _CHANGES_ENTRY and args[-1] in (None, -1):  # else it is inside an rmtree
            for at in _CHANGES_ENTRY[event]:
                if not (event == "os.mkdir" and os.path.isdir(args[at])):  # noqa: PTH112
                    self._write(args[at], follow=False)

    def _effect(self, what: str, *, refuse: bool = False) -> None:
        if what not in self._told:
            self._told.add(what)
            experiment.report("effect", what=what)
        if refuse or self._is_probe:
            raise PermissionError(f"This code {what}, which is not allowed here. `grd research` runs it in place.")

    def _write(self, given: Any, *, follow: bool) -> None:
        if not isinstance(given, str | bytes | os.PathLike):
            return
        assert self._scratch
        path = Path(os.path.abspath(os.fsdecode(given)))  # noqa: PTH100
        if path.is_relative_to(self._scratch):
            if not _busy:
                make_own(path if follow else path.parent, self._scratch)
        elif not any(path.is_relative_to(folder) for folder in self._allowed) and not _called_by(_HOUSEKEEPING):
            self._effect(f"writes to {path}, outside the scratch copy of its folder", refuse=True)


_busy: list[None] = []


def make_own(path: Path, scratch: Path) -> None:
    """Copy on write: replace each link on the way to `path` with a copy, so that the original is not touched."""
    _busy.append(None)
    try:
        for part in reversed([path, *path.parents]):
            if part.is_relative_to(scratch) and part.is_symlink():
                original = part.resolve()
                part.unlink()
                if original.is_dir():
                    part.mkdir()
                    for child in original.iterdir():
                        (part / child.name).symlink_to(child)
                elif original.exists():
                    shutil.copyfile(original, part)
    finally:
        _busy.pop()


_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF, _NO_NEW_PRIVILEGES = 444, 445, 446, 38


@functools.cache
def landlock_version() -> int:
    """0 where the kernel cannot confine a process."""
    return max(0, ctypes.CDLL(None).syscall(_CREATE_RULESET, None, 0, 1)) if sys.platform == "linux" else 0


def lock_down(writable: list[str]) -> None:
    """Have the kernel refuse writes elsewhere, for this thread and all that it starts."""
    if landlock_version() < 3:  # earlier ones cannot stop truncation
        return
    libc = ctypes.CDLL(None)
    rights = 0x7FF2  # write, remove, make, move and truncate; reading and executing stay free
    ruleset = libc.syscall(_CREATE_RULESET, struct.pack("Q", rights), 8, 0)
    for folder in ("/dev", *writable):
        with contextlib.suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            libc.syscall(_ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, descriptor), 0)
            os.close(descriptor)
    libc.prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    if libc.syscall(_RESTRICT_SELF, ruleset, 0):
        raise OSError("the process could not be confined to its scratch folder")
    os.close(ruleset)
