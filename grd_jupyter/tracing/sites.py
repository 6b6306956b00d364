"""Which lines of the user's code a call came from."""

from __future__ import annotations

import functools
import sys
from pathlib import Path
from types import FrameType
from typing import Any

Place = tuple[int | str, int]
"""A cell's execution count or a file's path, and a line in it."""

_PACKAGE = str(Path(__file__).parent.parent)
_STANDARD_LIBRARY = str(Path(functools.__file__).parent)
_TIMED = ("<timed exec>", "<timed eval>")

_shell: Any = None
_blank_lines: dict[int, int] = {}


def follow_cells(shell: Any, *, numbered: bool = True) -> None:
    global _shell
    _shell = shell

    def note(cell: Any) -> None:
        # IPython drops the blank lines at the top of a cell before it compiles it.
        blank = cell.raw_cell[: len(cell.raw_cell) - len(cell.raw_cell.lstrip())]
        _blank_lines[len(_blank_lines) + 1] = blank.count("\n")

    if numbered:
        shell.events.register("pre_run_cell", note)


def cell_line(filename: str, line: int) -> tuple[int, int] | None:
    count = _shell.compile._filename_map.get(filename) if _shell else None
    return None if count is None else (count, line + _blank_lines.get(count, 0))


@functools.cache
def _is_users(filename: str) -> bool:
    return "-packages" not in filename and not filename.startswith(("<", _PACKAGE, _STANDARD_LIBRARY))


def stack() -> list[Place]:
    """The user's frames, innermost first."""
    places: list[Place] = []
    timed = 0
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        filename, line = frame.f_code.co_filename, frame.f_lineno or 0
        if filename in _TIMED:  # the body of a %%time cell, which starts on the cell's second line
            timed = timed or line * (filename == _TIMED[0])
        elif place := cell_line(filename, line + timed):
            places.append(place)
            timed = 0
        elif _is_users(filename):
            places.append((filename, line))
        frame = frame.f_back
    return places
