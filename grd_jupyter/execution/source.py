"""An experiment's code, read once so that what runs and what is recorded are the same."""

from __future__ import annotations

import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grd_jupyter.errors import GrdError
from grd_jupyter.study.files import read_text
from grd_jupyter.study.records import Site
from grd_jupyter.study.secrets import Redactor

LIMIT_MB = 200
MAX_CELLS = 5000


@dataclass(frozen=True)
class Cell:
    code: str
    kind: str = "code"
    tags: tuple[str, ...] = ()
    first_line: int | None = None
    """Where the cell starts in a .py file."""


@dataclass(frozen=True)
class Source:
    cells: tuple[Cell, ...]
    folder: Path
    path: Path | None = None
    is_script: bool = False

    @property
    def code(self) -> str:
        return "\n".join(cell.code for cell in self.cells if cell.kind == "code")

    def site(self, cell: int, line: int | None) -> Site:
        """The place that users know for `line` of the cell at index `cell`."""
        lines, first = self.cells[cell].code.split("\n"), self.cells[cell].first_line
        return Site(
            cell=None if self.is_script else cell + 1,
            line=line + first - 1 if line and first else line,
            code=Redactor()(lines[line - 1].strip()) if line and line <= len(lines) else "",
            within_cell=first is None,
        )

    def notebook(self) -> Any:
        """The cells as a notebook without outputs, for this interpreter whatever kernel they were written on."""
        from nbformat import from_dict

        cells = []
        for number, cell in enumerate(self.cells, 1):
            metadata: dict[str, Any] = {"tags": list(cell.tags)}
            if cell.first_line:
                metadata["grd"] = {"first_line": cell.first_line}
            outputs: dict[str, Any] = {"outputs": [], "execution_count": None} if cell.kind == "code" else {}
            cells.append(
                {"id": f"cell-{number}", "cell_type": cell.kind, "source": cell.code, "metadata": metadata, **outputs}
            )
        kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
        return from_dict({"nbformat": 4, "nbformat_minor": 5, "metadata": {"kernelspec": kernelspec}, "cells": cells})


def has_cells(path: Path) -> bool:
    return path.suffix.lower() == ".ipynb" or bool(re.search(r"^# ?%%", read_text(path, LIMIT_MB), re.MULTILINE))


def load_script(path: Path) -> Source:
    if path.suffix.lower() == ".ipynb":
        raise GrdError(f"{path.name} is a notebook. Pass it with --notebook.")
    return Source((Cell(read_text(path, LIMIT_MB), first_line=1),), path.parent, path, is_script=True)


def load_notebook(path: Path) -> Source:
    if path.suffix.lower() not in (".ipynb", ".py"):
        raise GrdError(f"{path.name} is not a notebook. Give an .ipynb file, or a .py file with `# %%` cells.")
    text = read_text(path, LIMIT_MB)
    cells = percent_cells(text) if path.suffix.lower() == ".py" else _ipynb_cells(text, path.name)
    if len(cells) > MAX_CELLS:
        raise GrdError(f"{path.name} has {len(cells):,} cells, past the limit of {MAX_CELLS:,}. Split it.")
    if not any(cell.kind == "code" and cell.code.strip() for cell in cells):
        raise GrdError(f"{path.name} has no code. If it is open in an editor, save it first.")
    return Source(cells, path.parent, path)


def _cell(stored: Any, first_line: int | None = None) -> Cell:
    metadata = stored.get("metadata", {})
    code = "".join(stored["source"]).replace("\r\n", "\n")
    return Cell(code, stored["cell_type"], tuple(metadata.get("tags", ())), first_line)


def _ipynb_cells(text: str, name: str) -> tuple[Cell, ...]:
    import nbformat.reader

    try:
        with warnings.catch_warnings(action="ignore"):  # about cell ids and other things that are written anew
            notebook = nbformat.convert(nbformat.reader.reads(text), 4)
        language = str(notebook.metadata.get("kernelspec", {}).get("language") or "python")
        cells = tuple(_cell(cell) for cell in notebook.cells)
    except Exception as error:  # nbformat raises whatever its code meets in a malformed file
        cause = "it has merge conflict markers" if "\n<<<<<<< " in text else str(error.__cause__ or error)
        cause = cause.split("\n")[0][:100]
        raise GrdError(f"{name} is not a readable notebook ({cause}). Open it in Jupyter and save it again.") from error
    if not language.lower().startswith("python"):
        raise GrdError(f"{name} is written in {language}. Only Python notebooks can be run.")
    return tuple(cell for cell in cells if "injected-parameters" not in cell.tags)


def percent_cells(text: str) -> tuple[Cell, ...]:
    import jupytext

    def bare(line: str) -> str:
        return line.strip().lstrip("# ")  # jupytext uncomments magics and Markdown

    try:
        stored_cells = jupytext.reads(text, fmt="py:percent").cells
    except Exception as error:  # as nbformat does
        raise GrdError(f"The notebook's `# %%` cells or header cannot be read ({error}). Correct them.") from error
    lines = [bare(line) for line in text.split("\n")]
    cells, cursor = [], 0
    for stored in stored_cells:
        own = [bare(line) for line in stored.source.split("\n")]
        start = next(
            (at for at in range(cursor, len(lines)) if lines[at] == own[0] and lines[at : at + len(own)] == own), None
        )
        cells.append(_cell(stored, (cursor if start is None else start) + 1))
        cursor = cursor if start is None else start + len(own)
    return tuple(cells)
