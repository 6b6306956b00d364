"""Leading shell lines and other programs into the tree of copies.

A program reads the disk by itself. So before it starts, the project and whatever the command names are copied whole,
and each absolute path in the command is replaced by its place in the mirror.
"""

from __future__ import annotations

import contextlib
import functools
import os
import re
import shlex
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from grd_jupyter.execution.sandbox import shell_lines, side_effects
from grd_jupyter.execution.sandbox.copies import Copies, place_of
from grd_jupyter.execution.sandbox.redirection import Redirection, paused
from grd_jupyter.instrument.call_sites import is_installed
from grd_jupyter.instrument.patching import when_imported

_START_OF_PATH = re.compile(
    r"""(?:^|(?<=[\s=<>]))(?P<quote>["']?)"""
    r"""(?P<path>(?:~|\$HOME|\$\{HOME\}|[A-Za-z]:)?[/\\][^\s"';|&<>()]*)"""
)
_SYSTEM = ("bin", "sbin", "usr", "lib", "lib64", "etc", "System", "Library", "Applications", "Windows", "Program Files")


class Programs:
    def __init__(self, copies: Copies, redirection: Redirection, project: Path) -> None:
        self._copies, self._redirection, self._project = copies, redirection, project

    def install(self) -> None:
        self._wrap(os, "system", 0, "command")
        self._wrap(subprocess.Popen, "__init__", 1, "args")
        when_imported("pexpect", lambda pexpect: self._wrap(pexpect.spawn, "__init__", 2, "args"))  # `!` lines
        when_imported("IPython.core.magics.script", lambda it: self._wrap(it.ScriptMagics, "shebang", 2, "cell"))
        when_imported("duckdb", lambda _: self._copy_project())  # its queries name files in their text

    def _wrap(self, owner: Any, name: str, position: int, keyword: str) -> None:
        original: Callable[..., Any] = getattr(owner, name)

        @functools.wraps(original)
        def start(*args: Any, **kwargs: Any) -> Any:
            if side_effects.is_housekeeping() or shell_lines.current_only_shows():
                return original(*args, **kwargs)
            self._copy_project()
            with paused():
                if kwargs.get("cwd"):
                    kwargs["cwd"] = self._redirection.whole(Path(os.fsdecode(kwargs["cwd"])))
                if keyword in kwargs:
                    kwargs[keyword] = self._translate(kwargs[keyword])
                elif len(args) > position:
                    args = (*args[:position], self._translate(args[position]), *args[position + 1 :])
            return original(*args, **kwargs)

        setattr(owner, name, start)

    def _copy_project(self) -> None:
        with paused():
            self._redirection.whole(self._project)

    def _translate(self, command: Any) -> Any:
        if isinstance(command, list | tuple):
            return [self._translate(word) for word in command]
        if not isinstance(command, str | os.PathLike):
            return command
        text = _START_OF_PATH.sub(self._replacement, os.fspath(command))
        words = [text]  # one argument of a list, which may be a path with spaces
        with contextlib.suppress(ValueError):
            words += shlex.shlex(text, posix=os.name == "posix", punctuation_chars=True)
        for word in words:
            path = Path(word.rpartition("=")[2])
            if path.parts and (not path.is_absolute() or path.is_relative_to(self._copies.scratch)):
                with contextlib.suppress(OSError):  # it is too long to be a path
                    self._redirection.whole(path)
        return text

    def _replacement(self, match: re.Match[str]) -> str:
        path = Path(os.path.expandvars(match["path"])).expanduser()
        if len(path.parts) < 2 or not path.is_absolute() or not self._is_users(path):
            return match[0]
        ending = match["path"][-1] if match["path"].endswith(("/", "\\")) else ""  # `cp a b/` needs its slash
        return f"{match['quote']}{place_of(path, self._copies.scratch)}{ending}"

    def _is_users(self, path: Path) -> bool:
        """Not a pattern such as `/error/`, a file of the system, or an installed program."""
        top = Path(*path.parts[:2])
        if not top.is_dir() or top.name in _SYSTEM or self._copies.is_in_place(path):
            return False
        return not is_installed(str(path)) and path.parent.name not in ("bin", "Scripts")
