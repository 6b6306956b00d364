"""An experiment's code, read once so that what runs and what is recorded are the same."""

from __future__ import annotations

import json
import re
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

from grd_jupyter.errors import GrdError
from grd_jupyter.study.files import check_size, read_text, relative
from grd_jupyter.study.records import Site
from grd_jupyter.study.secrets import Redactor

LIMIT_MB = 200
CODE_LIMIT_MB = 5
"""For a .py file, and for a notebook's code cells."""
MAX_CELLS = 5000
MAX_DEPTH = 100
_LONGEST_CELL_START = 40
"""Enough of its first line to know a cell by."""
_CELL_MARK = re.compile(r"^# ?%%", re.MULTILINE)
_JUPYTEXT_HEADER = re.compile(r"(?:#.*\n){0,2}# ?---\n(?:#.*\n)*?# ?jupyter:")
_MARKED_MAGIC = re.compile(r"\s*(?:\w+\s*=\s*)?[%!]")
"""`%magic`, `!command` and `name = !command`; not `rm x` or `what?`, which may be prose."""
_FALSE_BREAKS = "\v\f\x1c\x1d\x1e\x85\u2028\u2029"
"""These end a line for jupytext, but not for Python: the rest of a comment would become code."""
_STAND_INS = "".join(chr(0xFDD0 + at) for at in range(len(_FALSE_BREAKS)))
"""Unicode's noncharacters, which are reserved for a program's own use."""


@dataclass(frozen=True)
class Stage:
    """One of several files that run in order."""

    file: str
    """As seen from the folder of the last."""
    first_cell: int
    """The index of its first cell among those of all."""
    is_script: bool


@dataclass(frozen=True)
class Cell:
    code: str
    kind: str = "code"
    tags: tuple[str, ...] = ()
    first_line: int | None = None
    """Where the cell starts in a .py file."""
    execution_count: int | None = field(default=None, compare=False)
    """As the user sees it beside the cell."""


@dataclass(frozen=True)
class Source:
    cells: tuple[Cell, ...]
    folder: Path
    path: Path | None = None
    is_script: bool = False
    stages: tuple[Stage, ...] = ()
    """If the cells are those of several files. `folder` and `path` are then the last one's."""

    @property
    def folders(self) -> tuple[Path, ...]:
        of_stages = ((self.folder / stage.file).parent.resolve() for stage in self.stages)
        return tuple(dict.fromkeys([self.folder, *of_stages]))

    @property
    def code(self) -> str:
        return "\n".join(cell.code for cell in self.cells if cell.kind == "code")

    def site(self, cell: int, line: int | None) -> Site:
        """The place that users know for `line` of the cell at index `cell`."""
        lines, first = self.cells[cell].code.split("\n"), self.cells[cell].first_line
        whole = Stage("", 0, self.is_script)
        stage = next((each for each in reversed(self.stages) if each.first_cell <= cell), whole)
        redact = Redactor()
        start = redact(self.cells[cell].code.strip().partition("\n")[0].strip()) if first is None else ""
        return Site(
            file=stage.file or None,
            cell=None if stage.is_script else cell - stage.first_cell + 1,
            execution_count=self.cells[cell].execution_count,
            cell_start=start if len(start) <= _LONGEST_CELL_START else f"{start[:_LONGEST_CELL_START]}...",
            line=line + first - 1 if line and first else line,
            code=redact(lines[line - 1].strip()) if line and line <= len(lines) else "",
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
            elif cell.execution_count:
                metadata["grd"] = {"execution_count": cell.execution_count}
            outputs: dict[str, Any] = {"outputs": [], "execution_count": None} if cell.kind == "code" else {}
            cells.append(
                {"id": f"cell-{number}", "cell_type": cell.kind, "source": cell.code, "metadata": metadata, **outputs}
            )
        kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
        metadata = {"kernelspec": kernelspec}
        if self.stages:
            metadata["grd"] = {"stages": [asdict(stage) for stage in self.stages]}
        return from_dict({"nbformat": 4, "nbformat_minor": 5, "metadata": metadata, "cells": cells})


def chain(sources: Sequence[Source]) -> Source:
    """Files that run in this order, as one notebook. A script is one cell of it."""
    last = sources[-1]
    if len(sources) == 1:
        return last
    cells, stages = list[Cell](), []
    for source in sources:
        assert source.path
        stages.append(Stage(relative(source.path, last.folder), len(cells), source.is_script))
        cells += source.cells
    return Source(tuple(cells), last.folder, last.path, stages=tuple(stages))


def has_cells(path: Path) -> bool:
    return path.suffix.lower() == ".ipynb" or bool(_CELL_MARK.search(read_text(path, CODE_LIMIT_MB)))


def load_script(path: Path) -> Source:
    if path.suffix.lower() == ".ipynb":
        raise GrdError(f"{path.name} is a notebook. Pass it with --notebook.")
    return Source((Cell(read_text(path, CODE_LIMIT_MB), first_line=1),), path.parent, path, is_script=True)


def load_notebook(path: Path) -> Source:
    if path.suffix.lower() not in (".ipynb", ".py"):
        raise GrdError(f"{path.name} is not a notebook. Give an .ipynb file, or a .py file with `# %%` cells.")
    if path.suffix.lower() == ".py":
        text = read_text(path, CODE_LIMIT_MB)
        _check_count(len(_CELL_MARK.findall(text)), path.name)
        cells = percent_cells(text)
    else:
        cells = _ipynb_cells(read_text(path, LIMIT_MB), path.name)
    _check_count(len(cells), path.name)
    if not any(cell.kind == "code" and cell.code.strip() for cell in cells):
        raise GrdError(f"{path.name} has no code. If it is open in an editor, save it first.")
    source = Source(cells, path.parent, path)
    check_size(source.code, f"The code in {path.name}", CODE_LIMIT_MB)
    return source


def _check_count(cells: int, name: str) -> None:
    if cells > MAX_CELLS:
        raise GrdError(f"{name} has {cells:,} cells, past the limit of {MAX_CELLS:,}. Split it.")


def _check_shape(text: str, name: str) -> None:
    """Before nbformat, which takes far longer than `json` and recurses through every output."""
    try:
        level = [stored := json.loads(text)]
    except RecursionError:
        too_deep = True
    else:
        _check_count(len(stored.get("cells", ())), name)
        for _ in range(MAX_DEPTH):
            inside = (item for outer in level for item in (outer.values() if isinstance(outer, dict) else outer))
            level = [item for item in inside if isinstance(item, dict | list)]
        too_deep = bool(level)
    if too_deep:
        raise GrdError(f"{name} is nested past the limit of {MAX_DEPTH} levels. Clear its outputs, and save it again.")


def _cell(stored: Any) -> Cell:
    metadata = stored.get("metadata", {})
    code = "".join(stored["source"]).replace("\r\n", "\n")
    if stored["cell_type"] not in ("code", "markdown", "raw"):
        raise ValueError(f"a cell has the unknown type {stored['cell_type']!r}")
    tags = dict.fromkeys(map(str, metadata.get("tags") or ()))
    allowed = tuple(tag for tag in tags if tag and "," not in tag)  # by nbformat
    count = stored.get("execution_count")
    return Cell(code, stored["cell_type"], allowed, execution_count=count if isinstance(count, int) else None)


def _ipynb_cells(text: str, name: str) -> tuple[Cell, ...]:
    import nbformat.reader

    try:
        _check_shape(text, name)
        with warnings.catch_warnings(action="ignore"):  # about cell ids and other things that are written anew
            notebook = nbformat.convert(nbformat.reader.reads(text), 4)
        language = str(notebook.metadata.get("kernelspec", {}).get("language") or "python")
        cells = tuple(_cell(cell) for cell in notebook.cells)
    except GrdError:
        raise
    except Exception as error:  # nbformat raises whatever its code meets in a malformed file
        cause = "it has merge conflict markers" if "\n<<<<<<< " in text else str(error.__cause__ or error)
        cause = cause.split("\n")[0][:100]
        raise GrdError(f"{name} is not a readable notebook ({cause}). Open it in Jupyter and save it again.") from error
    if not language.lower().startswith("python"):
        raise GrdError(f"{name} is written in {language}. Only Python notebooks can be run.")
    return tuple(cell for cell in cells if "injected-parameters" not in cell.tags)


def percent_cells(text: str) -> tuple[Cell, ...]:
    """The cells of a .py file. Its comments stay comments, but for the magics in a file that jupytext wrote."""
    lines = text.split("\n")
    bare_lines = [_bare(line) for line in lines]
    by_jupytext = bool(_JUPYTEXT_HEADER.match(text))
    cells, cursor = [], 0
    for cell, notebook_only in _read_with_jupytext(text):
        own = cell.code.split("\n")
        start = _find(own, bare_lines, cursor)
        # For a cell marked `language="bash"`, jupytext adds the line `%%bash` and uncomments the rest.
        foreign = start is None and cell.kind == "code" and own[0].startswith("%%")
        if foreign:
            own = own[1:]
            start = _find(own, bare_lines, cursor)
        if start is None:
            if cell.kind == "code" and not by_jupytext:
                raise GrdError(f"The cell after line {cursor + 1} cannot be read. Mark it with a plain `# %%`.")
            cells.append(replace(cell, first_line=cursor + 1))
            continue
        first_line = start + 1
        if by_jupytext and foreign:
            first_line = start  # the cell's marker stands for the added line
        elif cell.kind == "code" and not (by_jupytext and notebook_only):
            cell = replace(cell, code=_restore_comments(own, lines[start : start + len(own)], magics=by_jupytext))
        cells.append(replace(cell, first_line=first_line))
        cursor = start + len(own) if any(map(_bare, own)) else cursor
    return tuple(cells)


def _read_with_jupytext(text: str) -> list[tuple[Cell, bool]]:
    """Each cell, and whether it is marked as active in the notebook only, and so is commented out as a whole."""
    import jupytext
    from jupytext.cell_metadata import is_active

    hide, show = str.maketrans(_FALSE_BREAKS, _STAND_INS), str.maketrans(_STAND_INS, _FALSE_BREAKS)
    cells = []
    try:
        for stored in jupytext.reads(text.translate(hide), fmt="py:percent").cells:
            cell = _cell(stored)
            cells.append((replace(cell, code=cell.code.translate(show)), not is_active(".py", stored.metadata)))
    except Exception as error:  # as nbformat does
        raise GrdError(f"The notebook's `# %%` cells or header cannot be read ({error}). Correct them.") from error
    return cells


def _bare(line: str) -> str:
    """A line as it reads whether or not jupytext has uncommented it."""
    return re.sub(r"^[#\s]+", "", line).rstrip()


def _find(own: list[str], bare_lines: list[str], cursor: int) -> int | None:
    """The index at which a cell's lines stand in the file, from `cursor` on."""
    wanted = [_bare(line) for line in own]
    if not any(wanted):  # an empty cell would match any blank line
        return cursor
    for at in range(cursor, len(bare_lines)):
        if bare_lines[at] == wanted[0] and bare_lines[at : at + len(wanted)] == wanted:
            return at
    return None


def _restore_comments(read: list[str], written: list[str], *, magics: bool) -> str:
    """Undo jupytext's uncommenting of whatever looks like a command. With `magics`, a marked magic stays code."""
    lines, continued = [], False
    for line, original in zip_longest(read, written, fillvalue=""):
        uncommented = _is_comment(original) and bool(line.strip()) and not _is_comment(line)
        is_magic = magics and uncommented and (continued or bool(_MARKED_MAGIC.match(line)))
        lines.append(original if uncommented and not is_magic else line)
        continued = is_magic and line.rstrip().endswith("\\")
    return "\n".join(lines)


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")
