"""Having a process ready for the replay before a verdict is asked for."""

from __future__ import annotations

from pathlib import Path

from grd_jupyter.execution.imports import preload
from grd_jupyter.execution.kernel import pool
from grd_jupyter.watch.history import Selection


def prepare(selection: Selection, folder: Path) -> None:
    pool.prepare(preload("\n".join(cell.code for cell in selection.cells), folder))
