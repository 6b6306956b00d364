"""Which lines of the user's code a call came from."""

from __future__ import annotations

import contextlib
import functools
import linecache
import os
import site
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any

from grd_jupyter.instrument.events import Place

_PACKAGE = str(Path(__file__).parent.parent)
_INSTALLED = tuple(
    f"{folder}{os.sep}"
    for folder in (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
)
_NOT_THE_USERS = (*_INSTALLED, f"{_PACKAGE}{os.sep}")
_TIMED = ("<timed exec>", "<timed eval>")

LIVE_CELL = 1

_shell: Any = None
_live: tuple[str, int] | None = None
_blank_lines: dict[int, int] = {}
watched_cells: dict[str, tuple[int, int]] = {}
"""In a watched kernel and its replays: by the name of a cell's code, its number and the lines above that code."""


def blank_lines_above(code: str) -> int:
    """IPython drops them before it compiles a cell."""
    return code[: len(code) - len(code.lstrip())].count("\n")


def follow_cells(shell: Any) -> None:
    """In a run's own kernel, know each cell by its execution count."""
    global _shell
    _shell = shell

    def note(cell: Any) -> None:
        if cell.store_history:  # not the cell that a magic such as %%capture runs inside its own
            _blank_lines[len(_blank_lines) + 1] = blank_lines_above(cell.raw_cell)

    shell.events.register("pre_run_cell", note)


@contextlib.contextmanager
def follow_one_cell(shell: Any, code: str) -> Iterator[None]:
    """In the user's kernel, know only the cell with this code."""
    global _live
    _live = (shell.transform_cell(code).strip(), blank_lines_above(code))
    try:
        yield
    finally:
        _live = None


def cell_line(filename: str, line: int) -> tuple[int, int] | None:
    if watched := watched_cells.get(filename):
        return watched[0], line + watched[1]
    if _live:
        is_cell = is_users(filename) or filename.startswith("<ipython-input")
        is_it = is_cell and "".join(linecache.getlines(filename)).strip() == _live[0]
        return (LIVE_CELL, line + _live[1]) if is_it else None
    count = _shell.compile._filename_map.get(filename) if _shell else None
    return None if count is None else (count, line + _blank_lines.get(count, 0))


def line_of(error: BaseException) -> int | None:
    frames = traceback.walk_tb(error.__traceback__)
    places = [place for frame, line in frames if (place := cell_line(frame.f_code.co_filename, line))]
    return places[-1][1] if places else getattr(error, "lineno", None)


def is_installed(filename: str) -> bool:
    """Whether a file is part of Python or of an installed package, also of one that PYTHONPATH lends."""
    return filename.startswith(_INSTALLED) or f"{os.sep}site-packages{os.sep}" in filename


@functools.cache
def is_users(filename: str) -> bool:
    return not (filename.startswith("<") or Path(filename).is_relative_to(_PACKAGE) or is_installed(filename))


def is_called_by_user(*, through: str = "") -> bool:
    """Whether the user's own code made the watched call, directly or `through` the library function of that name."""
    frame: FrameType | None = sys._getframe(1)
    while frame and (frame.f_code.co_filename.startswith(_PACKAGE + os.sep) or frame.f_code.co_name == through):
        frame = frame.f_back
    return frame is not None and is_users(frame.f_code.co_filename)


def stack() -> list[Place]:
    """The user's frames, innermost first."""
    places: list[Place] = []
    timed = 0
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        code = frame.f_code  # once, as each reading calls the audit hooks
        filename = code.co_filename
        if filename.startswith(_NOT_THE_USERS) and code.co_name != "run_code":  # most are, and this runs often
            frame = frame.f_back
            continue
        line = frame.f_lineno or 0
        if filename in _TIMED:  # the body of a %%time cell, which starts on the cell's second line
            timed = timed or line * (filename == _TIMED[0])
        elif place := cell_line(filename, line + timed):
            places.append(place)
            timed = 0
            if code.co_name == "<module>" and not watched_cells:  # beyond a cell lies only the kernel
                break
        elif is_users(filename):
            places.append((filename, line))
        elif watched_cells and code.co_name == "run_code":  # a replay has no cell around this one
            break
        frame = frame.f_back
    return places
