"""Which tables the code's variables hold at each statement. A run of a copy of the code tells."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import libcst as cst

from grd_jupyter.critic.repairs.editing import Edit
from grd_jupyter.critic.repairs.program import Program
from grd_jupyter.execution import table_notes
from grd_jupyter.execution.source import Source
from grd_jupyter.execution.table_notes import TableShape


@dataclass(frozen=True)
class Survey:
    """By the index of the statement, and then by the variable."""

    before: dict[int, dict[str, TableShape]]
    after: dict[int, dict[str, TableShape]]

    @classmethod
    def of(cls, reports: Iterable[dict[str, Any]]) -> Survey:
        survey = cls({}, {})
        for report in reports:
            if report["kind"] == table_notes.REPORT:
                side = survey.after if report["is_after"] else survey.before
                side[report["statement"]] = {name: TableShape(*fields) for name, fields in report["tables"].items()}
        return survey


def noting_tables(program: Program, columns: list[str]) -> Source:
    """The code, reporting its tables as it goes, and whether they are sorted by these columns."""
    edit = Edit(program, "")
    note = f"__import__({table_notes.__name__!r}, fromlist=['note']).note"
    for statement in program.statements:
        is_elif = statement.parent is not None and getattr(statement.parent.node, "orelse", None) is statement.node
        is_definition = isinstance(statement.node, cst.FunctionDef | cst.ClassDef)
        if statement.uses and not (is_elif or is_definition):
            edit.before(statement, f"{note}({statement.index}, False, globals(), locals(), {columns!r})")
            edit.after(statement, f"{note}({statement.index}, True, globals(), locals(), {columns!r})")
    return edit.source()
