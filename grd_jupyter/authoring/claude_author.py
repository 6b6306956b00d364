"""Claude as the Researcher. What it writes goes into a new run, and waits there at the `generated_code` gate."""

from __future__ import annotations

import difflib
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import BaseModel, Field

from grd_jupyter.authoring import claude_context, data_report
from grd_jupyter.authoring.authors import Draft
from grd_jupyter.claude.client import Claude
from grd_jupyter.errors import BadReply
from grd_jupyter.execution import snapshot
from grd_jupyter.execution.source import Cell, Source
from grd_jupyter.study import exchanges
from grd_jupyter.study.objective import Objective
from grd_jupyter.study.records import Run
from grd_jupyter.study.store import Store


class NewCell(BaseModel):
    kind: Literal["markdown", "parameters", "code"]
    text: str


class Notebook(BaseModel):
    name: str = Field(description="Two or three words for the run.")
    explanation: str
    cells: list[NewCell]


class CellEdit(BaseModel):
    cell: int
    text: str = Field(description="The whole cell, as it should be.")


class Revision(BaseModel):
    name: str = Field(description="Two or three words for the change.")
    explanation: str
    edits: list[CellEdit] = Field(description="Empty if no honest change to the code would help.")


@dataclass(frozen=True)
class ClaudeAuthor:
    store: Store
    objective: Objective
    claude: Claude
    wish: str | None = None

    def write(self) -> Draft:
        material = self._material() | {"wish": self.wish}
        answer = self.claude.ask("researcher", Notebook, material, keep=self.store.planning / exchanges.FOLDER)
        return _draft(self.claude, None, Source(cells_of(answer), self.store.root), answer)

    def revise(self, run: Run) -> Draft | None:
        return revision(self.store, run, snapshot.load(self.store, run), self.claude, "reviser", self._material())

    def _material(self) -> dict[str, Any]:
        report = data_report.report_for(self.store, self.objective.data)
        return {
            "objective": claude_context.objective(self.objective),
            "data_report": claude_context.data(report, self.claude.settings.share_data),
        }


def revision(
    store: Store, run: Run, before: Source, claude: Claude, prompt: str, about: dict[str, Any] | None = None
) -> Draft | None:
    """Claude's edit of a judged run's code, if it makes one. `about` is sent too."""
    critique, share = store.critique(run.name), claude.settings.share_data
    if critique is None:
        return None
    material = (about or {}) | {
        "code": claude_context.code(before),
        "imported_modules": claude_context.modules(store, run),
        "result": claude_context.result(store, run, critique, share),
        "earlier_critiques": claude_context.earlier(store, run, share),
    }
    answer = claude.ask(
        "researcher",
        Revision,
        material,
        keep=store.planning / exchanges.FOLDER,
        prompt=prompt,
        difficulty="critical" if (run.iteration or 0) >= 3 else None,
    )
    edits = {edit.cell: edit.text for edit in answer.edits}
    if unknown := edits.keys() - range(1, len(before.cells) + 1):
        raise BadReply(f"Claude's reply is malformed (there is no cell {min(unknown)}). Ask again.")
    cells = tuple(
        replace(cell, code=edits.get(number, cell.code), first_line=1 if before.is_script else None)
        for number, cell in enumerate(before.cells, 1)
    )
    after = replace(before, cells=cells)
    return _draft(claude, before, after, answer) if after.code != before.code else None


def _draft(claude: Claude, before: Source | None, after: Source, answer: Notebook | Revision) -> Draft:
    note = f"Claude {'revised' if before else 'wrote'} this code, and says: {answer.explanation}"
    return Draft(
        after,
        answer.name,
        gates=("generated_code",),
        notes=(note,),
        diff=diff(before, after),
        exchanges=tuple(claude.kept[-1:]),
    )


def cells_of(answer: Notebook) -> tuple[Cell, ...]:
    if not any(cell.kind == "code" and cell.text.strip() for cell in answer.cells):
        raise BadReply("Claude's reply is malformed (it has no code). Ask again.")
    return tuple(
        Cell(cell.text, tags=("parameters",)) if cell.kind == "parameters" else Cell(cell.text, cell.kind)
        for cell in answer.cells
    )


def diff(before: Source | None, after: Source) -> str:
    """Characters that a screen would hide or reorder are spelled out, since this is what a person approves."""

    def lines(source: Source | None) -> list[str]:
        text = (
            "\n".join(f"# %% cell {n}, {cell.kind}\n{cell.code}" for n, cell in enumerate(source.cells, 1))
            if source
            else ""
        )
        visible = "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)
        return visible.splitlines()

    return "\n".join(difflib.unified_diff(lines(before), lines(after), "before", "after", lineterm=""))
