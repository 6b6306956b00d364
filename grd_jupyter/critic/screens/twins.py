"""Rows that agree exactly in several measurements, as one patient's visits do in a table that names no patient."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from grd_jupyter.explorer.columns import Column
from grd_jupyter.instrument.hashing import Array, hash_rows, sample_positions

_VALUES_OF_A_MEASUREMENT = 20
_FEWEST_GROUPS = 40
"""Fewer values may be those of a category, such as the shops of a chain."""
_MOST_DISTINCT = 0.8
"""Of the rows. Where half of the boats are listed twice, two thirds of the values are distinct."""
_FEWEST_AGREEING = 2
"""Other measurements, in which the rows that share a value agree too."""
_BEYOND_CHANCE = 0.5
"""The share of those rows that agree in one."""
_SAME_QUANTITY = 0.9
"""A rank correlation. A height in inches agrees wherever that in centimetres does."""
_MOST_COLUMNS, _MOST_ROWS, _MOST_PAIRS = 40, 200_000, 20_000
"""They only bound the time."""


def shared_measurements(columns: Sequence[Column], likely_groups: Collection[str]) -> list[Column]:
    """The column whose values best tell such rows, and then those that agree with it; empty if there are none."""
    measurements = [each for each in columns if len(each.distinct) >= _VALUES_OF_A_MEASUREMENT][:_MOST_COLUMNS]
    if len(measurements) <= _FEWEST_AGREEING:
        return []
    # Exact repeats agree in everything, and are measured on their own.
    rows = np.unique(hash_rows(np.column_stack([each.values for each in columns])), return_index=True)[1]
    rows = np.random.default_rng(0).permutation(rows)
    found: list[list[Column]] = []
    for key in (each for each in measurements if _FEWEST_GROUPS <= len(each.distinct) <= _MOST_DISTINCT * len(rows)):
        one, other = _pairs_with_equal_values(key, rows[:_MOST_ROWS])
        agreeing = [each for each in measurements if _agrees(each, one, other) and not _is_the_same(each, key)]
        if len(agreeing) >= _FEWEST_AGREEING:
            found.append([key, *agreeing])
    # A patient's number and her height tell the same rows, and the number is the one to split by.
    return max(found, key=lambda each: (len(each), each[0].name in likely_groups, len(each[0].distinct)), default=[])


def _pairs_with_equal_values(key: Column, rows: Array) -> tuple[Array, Array]:
    ordered = rows[np.argsort(key.values[rows], kind="stable")]
    firsts = np.flatnonzero(np.diff(key.values[ordered]) == 0)
    firsts = firsts[sample_positions(len(firsts), _MOST_PAIRS)]
    return ordered[firsts], ordered[firsts + 1]


def _agrees(column: Column, one: Array, other: Array) -> bool:
    chance = np.sum((column.counts / len(column.values)) ** 2)
    return len(one) > 0 and bool(np.mean(column.values[one] == column.values[other]) - chance >= _BEYOND_CHANCE)


def _is_the_same(one: Column, other: Column) -> bool:
    return bool(abs(np.corrcoef(one.ranks, other.ranks)[0, 1]) >= _SAME_QUANTITY)
