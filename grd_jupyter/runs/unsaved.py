"""A notebook that audits itself: whether what has run in its kernel is what was saved."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import psutil

from grd_jupyter.errors import GrdError
from grd_jupyter.execution.source import Cell, Source

_EDITED_LIKENESS = 0.6
"""Two cells that are this alike are taken for versions of one, as difflib takes them for close matches."""


def check(source: Source, shell: Any) -> Iterator[str]:
    """Refuse the kernel's own notebook if it is known to differ from the file. Yields the notes for its card."""
    ran = [code.strip() for code in shell.history_manager.input_hist_raw] if shell else []
    saved = {cell.code.strip() for cell in source.cells if cell.kind == "code"}
    if not ran or not source.path or not _is_own(source.path, shell, ran[-1] in saved):
        return
    if difference := next(_differences(source, ran, _last_count_before_the_save(source, ran)), None):
        raise GrdError(
            f"{source.path.name} differs from its last save: {difference}. Run what you have edited, save the notebook "
            "and audit it again. Or use `%grd_watch`, which judges what runs here."
        )
    moment = time.strftime("%H:%M:%S", time.localtime(source.path.stat().st_mtime))
    yield f"This is {source.path.name} as it was last saved, at {moment}. A later edit that has not run is not in it."


def _last_count_before_the_save(source: Source, ran: list[str]) -> int:
    """As far as the saved execution counts prove it. Those of an earlier kernel may agree in part."""
    if not source.path or source.path.stat().st_mtime < psutil.Process().create_time():
        return 0
    agreeing, saved = 0, {cell.code.strip() for cell in source.cells}
    for count, code in sorted((it.execution_count, it.code.strip()) for it in source.cells if it.execution_count):
        if ran[count : count + 1] == [code]:
            agreeing = count
        elif count < len(ran) and ran[count] not in saved and _has_python(ran[count]):
            break
    return agreeing


def _differences(source: Source, ran: list[str], saved_after: int) -> Iterator[str]:
    saved = [cell.code.strip() for cell in source.cells if cell.kind == "code"]
    for count in reversed(range(saved_after + 1, len(ran))):
        code = ran[count]
        if code not in saved and _has_python(code) and not _was_edited(code, set(saved) & set(ran[count:])):
            yield f'cell [{count}] ("{_start_of(code)}") has run here and is not in the file'
    since = set(ran[saved_after + 1 :]) - set(ran[: saved_after + 1])
    for at, code in enumerate(saved):
        if code not in ran and _has_python(code) and any(map(_has_python, since.intersection(saved[at:]))):
            yield f'the file has a cell ("{_start_of(code)}") that has not run here, although later ones have'


def _start_of(code: str) -> str:
    return Source((Cell(code),), Path()).site(0, None).cell_start


def _is_own(path: Path, shell: Any, holds_running_cell: bool) -> bool:
    """Jupyter Server and VS Code tell a kernel its notebook, but not of a renaming."""
    names = [os.environ.get("JPY_SESSION_NAME"), shell.user_ns.get("__vsc_ipynb_file__")]
    return holds_running_cell or any(name and Path(name).resolve() == path.resolve() for name in names)


def _has_python(code: str) -> bool:
    lines = [line.strip() for line in code.splitlines()]
    return any(line and not line.startswith(("#", "!", "%load_ext")) and "%grd_" not in line for line in lines)


def _was_edited(code: str, others: set[str]) -> bool:
    return any(SequenceMatcher(None, code.split(), each.split()).ratio() >= _EDITED_LIKENESS for each in others)
