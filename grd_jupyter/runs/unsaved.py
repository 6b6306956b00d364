"""A notebook that audits itself: whether what has run in its kernel is what was saved."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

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
    # A saved execution count proves a save after that cell ran. What ran before it and is not saved is gone.
    counts = [(cell.execution_count or 0, cell.code.strip()) for cell in source.cells]
    saved_after = max((count for count, code in counts if ran[count : count + 1] == [code]), default=0)
    for count in reversed(range(saved_after + 1, len(ran))):
        code = ran[count]
        if code not in saved and _has_python(code) and not _was_edited(code, saved.intersection(ran[count:])):
            start = Source((Cell(code),), source.folder).site(0, None).cell_start
            raise GrdError(
                f'{source.path.name} differs from its last save: cell [{count}] ("{start}") has run here and is not in '
                "the file. Save the notebook and audit it again, or use `%grd_watch` to have what runs here judged."
            )
    moment = time.strftime("%H:%M:%S", time.localtime(source.path.stat().st_mtime))
    yield f"This is {source.path.name} as it was last saved, at {moment}. A later edit that has not run is not in it."


def _is_own(path: Path, shell: Any, holds_running_cell: bool) -> bool:
    """Jupyter Server and VS Code tell a kernel its notebook, but not of a renaming."""
    names = [os.environ.get("JPY_SESSION_NAME"), shell.user_ns.get("__vsc_ipynb_file__")]
    return holds_running_cell or any(name and Path(name).resolve() == path.resolve() for name in names)


def _has_python(code: str) -> bool:
    lines = [line.strip() for line in code.splitlines()]
    return any(line and not line.startswith(("#", "!", "%load_ext")) and "%grd_" not in line for line in lines)


def _was_edited(code: str, later_and_saved: set[str]) -> bool:
    return any(
        SequenceMatcher(None, code.split(), each.split()).ratio() >= _EDITED_LIKENESS for each in later_and_saved
    )
