"""Which fitted steps made a table."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from grd_jupyter.critic.trace import call_matching
from grd_jupyter.critic.trace.model import Fit
from grd_jupyter.critic.trace.reader import RawTable
from grd_jupyter.critic.trace.row_ids import RowIds

_RECENT_STEPS = 24
"""How far back the maker of a table is looked for. A cross-validation by hand makes a few steps for each fold."""


class StepInput(NamedTuple):
    fit: int | None
    table: RawTable
    is_a_block: bool = False
    """It was put beside other tables. The steps that follow, up to the next block, made it."""
    is_expanded: bool = False
    """The step made more columns of it, as an encoder does, and those are all that the table has."""


class _Output(NamedTuple):
    fit: int | None
    given: RawTable
    output: RawTable
    rows: RowIds


class Lineage:
    def __init__(self, fits: Sequence[tuple[Fit, RawTable]], narrow: Callable[[RawTable, list[int]], RawTable]) -> None:
        """`fits` grows as the trace is read. `narrow` gives some columns of a table, with its rows known."""
        self._fits, self._narrow = fits, narrow
        self._outputs: list[_Output] = []
        self.inputs: dict[str, list[StepInput]] = {}
        """For each table, the steps that made it, from the last one back."""

    def add(self, fit: int | None, given: RawTable, output: RawTable, rows: RowIds) -> None:
        self._outputs.append(_Output(fit, given, output, replace(rows, parent=None)))
        self.inputs.pop(output.key, None)
        self.steps_of(output, replace(rows, parent=None))

    def join(self, blocks: list[RawTable], output: RawTable, rows: RowIds) -> None:
        self.inputs[output.key] = [
            step for block in blocks for step in (StepInput(None, block, is_a_block=True), *self.steps_of(block, rows))
        ]

    def steps_of(self, table: RawTable, rows: RowIds) -> list[StepInput]:
        """The steps whose output is in `table`, wholly or as some of its columns, and those before them."""
        if table.key not in self.inputs:
            found: list[StepInput] = []
            direct = [made for made in self._outputs if made.output.content == table.content][-1:]
            if not direct and rows.parent is not None:  # X_train, cut from X_scaled
                found += self.inputs.get(rows.parent.key, [])
            if not direct and not found:
                direct = list(self._parts_of(table, rows))
            for made in direct:
                is_expanded = made.given.width < made.output.width == table.width
                steps = [StepInput(made.fit, made.given, is_expanded=is_expanded), *self.inputs.get(made.given.key, [])]
                if table.width < made.output.width:
                    taken = call_matching.columns_taken(made.output, made.rows, table, rows)
                    steps = self._narrowed(steps, made.output, taken)
                found += steps
            self.inputs[table.key] = found + list(self._selector_of(table, {step.fit for step in found}))
        return self.inputs[table.key]

    def _narrowed(self, steps: list[StepInput], output: RawTable, columns: list[int]) -> list[StepInput]:
        """A label may be scaled along with the inputs, and then cut off, as in `scaler.fit_transform(Xy)[:, :-1]`."""
        if not (steps and columns) or steps[0].is_a_block:
            return steps
        fit, given = steps[0].fit, steps[0].table
        picks_columns = fit is not None and self._fits[fit][0].used is not None
        if picks_columns or not call_matching.keeps_columns_apart(given, output):
            return steps
        return [StepInput(fit, self._narrow(given, columns)), *self._narrowed(steps[1:], given, columns)]

    def _parts_of(self, table: RawTable, rows: RowIds) -> Iterator[_Output]:
        """As in `X[numeric] = scaler.fit_transform(X[numeric])`."""
        for made in reversed(self._outputs[-_RECENT_STEPS:]):
            if call_matching.feeds(made.given, made.output, made.rows, table, rows):
                yield made
                if made.output.width == table.width:
                    return

    def _selector_of(self, table: RawTable, known: set[int | None]) -> Iterator[StepInput]:
        """A selector whose choice the code applied itself, as in `X[X.columns[selector.get_support()]]`."""
        for at in range(len(self._fits) - 1, max(len(self._fits) - _RECENT_STEPS, 0) - 1, -1):
            fit, given = self._fits[at]
            if not (fit.used and fit.uses_target and given.names) or len(fit.used) >= given.width:
                continue
            if {given.names[column] for column in fit.used} == set(table.names or ()):
                if not any(step is not None and self._fits[step][0].used == fit.used for step in known):
                    yield StepInput(at, given)
                return
