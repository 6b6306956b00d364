"""Reading what a run did, with its lines and files named as the user knows them."""

from __future__ import annotations

import ast
import functools
import linecache
from collections.abc import Mapping
from pathlib import Path

from grd_jupyter.critic.trace.builder import TraceBuilder
from grd_jupyter.critic.trace.reader import RawTrace
from grd_jupyter.execution.sandbox.copies import original_of
from grd_jupyter.execution.scraps import read_reports
from grd_jupyter.execution.source import Source
from grd_jupyter.execution.statements import parse_cell
from grd_jupyter.study.files import relative
from grd_jupyter.study.records import Site
from grd_jupyter.study.secrets import Redactor


def load_trace(channel: Path, source: Source, cells: Mapping[int, int]) -> TraceBuilder:
    """`cells` gives the source's cell index for each execution count."""
    script = source.folder / (source.path.name if source.path else "train.py") if source.is_script else None

    tree_of = functools.cache(lambda cell: parse_cell(source.cells[cell].code))

    def in_cell(cell: int, line: int, column: str) -> Site:
        tree = tree_of(cell) if column else None
        return source.site(cell, _line_of_keyword(tree, line, column) if tree else line)

    @functools.cache
    def locate(stack: tuple[tuple[int | str, int], ...], column: str = "") -> Site:
        for place, line in stack:
            if isinstance(place, int):
                if place in cells:
                    return in_cell(cells[place], line, column)
            elif (file := original_of(Path(place), channel)) == script:
                return in_cell(0, line, column)
            elif file.is_file():
                linecache.checkcache(str(file))
                return Site(
                    file=relative(file, source.folder),
                    line=line,
                    code=Redactor()(linecache.getline(str(file), line).strip()),
                )
        return Site()

    effects = tuple(report["what"] for report in read_reports(channel) if report["kind"] == "effect")
    return TraceBuilder(RawTrace(channel), locate, lambda path: str(original_of(Path(path), channel)), effects)


def _line_of_keyword(tree: ast.Module, line: int, name: str) -> int:
    """One `assign(` or `with_columns(` may make several columns, each on a line of its own."""
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    around = (call for call in calls if call.lineno <= line <= (call.end_lineno or line))
    lines = (each.lineno for call in around for each in call.keywords if each.arg == name and each.lineno >= line)
    return min(lines, default=line)
