"""Finding the rows of a table of lags that comes without its labels, as when the code computes its errors by hand.

Yesterday's sales are in the data too, one row off. The training rows, whose labels are known, show how far off.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from grd_jupyter.critic.trace.datasets import Dataset, equals
from grd_jupyter.critic.trace.reader import RawTable
from grd_jupyter.instrument.hashing import Array, all_among, sample_positions

_LONGEST_LAG = 400
"""In rows: a year of days, and some more."""
_COMPARED_ROWS = 64
_FEWEST_VALUES = 8
"""Among the compared rows. A flag or a weekday also fits at other distances."""
_EXACT = 1 - 1e-6
"""A correlation. The inputs may have been rescaled, and kept in single precision."""
_TOLERANCE = 1e-3
"""In standard deviations of an input."""
_INPUTS_AT_EACH_END, _MOST_DATA_COLUMNS = 6, 50
"""These only bound the time."""


class _Input(NamedTuple):
    place: int
    distance: int
    expected: Array
    """Its value for each row of the data."""
    tolerance: float


@dataclass(frozen=True)
class Layout:
    """What a table whose rows are known says about others with the same columns."""

    table: RawTable
    origin: int
    ids: Array
    source: Dataset

    def shares_rows_with(self, other: RawTable) -> bool:
        return not len(other) or all_among(other.row_hashes[:1], self.table.row_hashes)

    @cached_property
    def lags(self) -> set[int]:
        """The places of the inputs whose values are in the data, but in other rows."""
        positions, sample = self.table.sample(_COMPARED_ROWS)
        is_real = self.ids[positions] >= 0
        sample, own_rows = sample[is_real], self.source.matrix(self.ids[positions[is_real]])
        columns = [self.source.distinct(name) for name in self._numbers]
        found = set()
        for at, values in enumerate(sample.T):
            may_be_a_lag = self.table.name(at) not in self.source.kinds and len(np.unique(values)) >= _FEWEST_VALUES
            is_in_the_data = may_be_a_lag and any(np.isin(values, column).all() for column in columns)
            if is_in_the_data and not equals(own_rows, values).any():
                found.add(at)
        return found

    def stretch_of(self, table: RawTable) -> Array | None:
        """The one unbroken run of the data's rows that has this table's inputs, if some are a fixed distance away."""
        inputs = [each for each in self._inputs if each.place in table.kept]
        if not any(each.distance for each in inputs):
            return None

        def have_the_inputs(ids: Array, positions: Array | int) -> Array:
            gaps = [each.expected[ids] - np.asarray(table.column(each.place))[positions] for each in inputs]
            return np.asarray((np.abs(gaps) <= [[each.tolerance] for each in inputs]).all(axis=0))

        stretches, positions = [], np.arange(len(table))
        for step in (1, -1) if len(table) > 1 else (1,):  # a file may have the newest row first
            starts = np.arange(self.source.rows - len(table) + 1)
            starts = starts if step == 1 else starts + len(table) - 1
            # A quiet spell of zeros fits at thousands of starts, so rows from all over the table rule those out first.
            for position in sample_positions(len(table), _COMPARED_ROWS):
                starts = starts[have_the_inputs(starts + step * position, position)]
            stretches += [start + step * positions for start in starts[:2]]
        return stretches[0] if len(stretches) == 1 and have_the_inputs(stretches[0], positions).all() else None

    def own_rows(self) -> Array:
        """For a table that was joined by any one of its lags: the rows of the input with the data's name for it.

        In `concat([df.shift(2), df.shift(1), df], axis=1)` all have that name, and the latest is the row's own.
        """
        steps = np.unique(np.diff(self.ids)).tolist()
        if steps not in ([1], [-1]):
            return self.ids
        named = [each for each in self._inputs if self.table.input_name(each.place) in self.source.kinds]
        ahead = max((-each.distance * steps[0] for each in named or self._inputs), default=0)
        return np.asarray(self.ids + max(ahead, 0) * steps[0])

    @property
    def _numbers(self) -> list[str]:
        return self.source.of_kind("number")[:_MOST_DATA_COLUMNS]

    @cached_property
    def _inputs(self) -> list[_Input]:
        """Those that are a column of the data at some distance, perhaps rescaled."""
        ids, found = self.ids[-_COMPARED_ROWS:], []
        if len(ids) < _COMPARED_ROWS or (ids < 0).any():
            return []
        for place in sorted({*self.table.kept[:_INPUTS_AT_EACH_END], *self.table.kept[-_INPUTS_AT_EACH_END:]}):
            values = np.asarray(self.table.column(place))[-_COMPARED_ROWS:].astype(float)
            if len(np.unique(values)) >= _FEWEST_VALUES:
                lags = (_lag_of(values, ids, self.source.column(name)) for name in self._numbers)
                if lag := next(filter(None, lags), None):
                    found.append(_Input(place, *lag, _TOLERANCE * values.std()))
        return found


def _lag_of(values: Array, ids: Array, column: Array) -> tuple[int, Array] | None:
    """How many rows away in the column these values are, and what they would be for each of its rows."""
    distances = np.arange(-_LONGEST_LAG, _LONGEST_LAG + 1)
    shifted = _at(column, ids[None, :] - distances[:, None])
    with np.errstate(all="ignore"):
        correlations = shifted @ (values - values.mean()) / (len(values) * values.std() * shifted.std(axis=1))
    exact = np.flatnonzero(correlations >= _EXACT)
    if len(exact) != 1:  # a counter fits at any distance
        return None
    slope, intercept = np.polyfit(shifted[exact[0]], values, 1)
    distance = int(distances[exact[0]])
    return distance, intercept + slope * _at(column, np.arange(len(column)) - distance)


def _at(column: Array, rows: Array) -> Array:
    """NaN beyond the ends."""
    return np.where((rows >= 0) & (rows < len(column)), column[np.clip(rows, 0, len(column) - 1)].astype(float), np.nan)
