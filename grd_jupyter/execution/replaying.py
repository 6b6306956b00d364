"""Running some statements of a watched kernel's cells again, each as it found things there."""

from __future__ import annotations

import os
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from types import CodeType
from typing import Any

from grd_jupyter.instrument import call_sites, generators, recorder

Position = tuple[int, int]
"""A line and a column."""


@dataclass(frozen=True)
class Replayed:
    """One top-level statement."""

    cell: int
    start: Position
    end: Position
    folder: str
    """Its working directory, as seen from the job's."""
    import_path: tuple[str, ...]
    generators: str | None
    """The file of the global generators' states, if it drew from them."""


@dataclass(frozen=True)
class Replay:
    numbers: tuple[int, ...]
    """The number that the watch gave each of the source's cells. Calls get the same keys from it as they had then."""
    statements: tuple[Replayed, ...]
    seed: int
    """A job with another seed is meant to draw other numbers."""

    @property
    def cells(self) -> dict[int, int]:
        return {number: at for at, number in enumerate(self.numbers)}

    def request(self, seed: int) -> dict[str, Any]:
        statements = [asdict(each) for each in self.statements]
        return {"numbers": self.numbers, "statements": statements, "restores_generators": seed == self.seed}


def position_of(code: CodeType) -> Position:
    """A place inside the statement that was compiled to `code`."""
    return max(((line or 0, column or 0) for line, _, column, _ in code.co_positions()), default=(0, 0))


def name_cell(code: CodeType, number: int, outer: str, inner: str | None = None) -> None:
    """`inner` is the body that a magic such as %%capture runs as a cell of its own, below the magic's line."""
    above = call_sites.blank_lines_above(outer) + (0 if inner is None else 1 + call_sites.blank_lines_above(inner))
    call_sites.watched_cells[code.co_filename] = number, above


class Replayer:
    """Inside the replay's kernel. It leaves out the cells' other statements."""

    def __init__(
        self, shell: Any, numbers: list[int], statements: list[dict[str, Any]], restores_generators: bool
    ) -> None:
        self._numbers, self._restores_generators, self._folder = numbers, restores_generators, Path.cwd()
        self._statements: dict[int, list[Replayed]] = {number: [] for number in numbers}
        for fields in statements:
            self._statements[fields["cell"]].append(Replayed(**fields))
        self._running: tuple[int, str] | None = None
        self._run_code = shell.run_code
        shell.run_code = self._run_statement

    async def _run_statement(self, code: CodeType, result: Any = None, **options: Any) -> Any:
        if result is None or result.info.silent:
            return await self._run_code(code, result, **options)
        if self._running:
            name_cell(code, *self._running, result.info.raw_cell)
            return await self._run_code(code, result, **options)
        number, at = self._numbers[result.execution_count - 1], position_of(code)
        statement = next((it for it in self._statements[number] if tuple(it.start) <= at <= tuple(it.end)), None)
        if statement is None:
            return False
        self._running = number, result.info.raw_cell
        name_cell(code, *self._running)
        self._set_the_scene(statement)
        try:
            return await self._run_code(code, result, **options)
        finally:
            self._running = None
            if recorder.current:
                recorder.current.catch_up()

    def _set_the_scene(self, statement: Replayed) -> None:
        os.chdir(self._folder / statement.folder)
        sys.path[:0] = [entry for entry in statement.import_path if entry not in sys.path]
        if statement.generators and self._restores_generators:
            generators.restore(Path(statement.generators).read_bytes())
