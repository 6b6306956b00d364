"""Rows that repeat, and whether they are copies or coincidences.

Two passengers of one age, sex and class are different people. What marks a coincidence is its surroundings: where
rows match by chance, others match in all but a detail. A copy has no such near misses.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from grd_jupyter.explorer.columns import Column, Integers, columns_of

_DETAIL_BITS = 7
"""Rows that differ by less information than this are a near miss."""
_EXAMINED = 100
_FEWEST_PATTERNS = 30


@dataclass(frozen=True)
class Repeats:
    first: Integers
    """For each row, the position of the first row equal to it, identifiers aside."""
    share: float
    """Rows that repeat an earlier one."""
    chance: float
    """The part of `share` that the columns' few values explain."""

    @property
    def beyond_chance(self) -> bool:
        excess = self.share - self.chance
        return excess >= max(0.01, 5 / max(len(self.first), 1)) and excess > self.chance


def repeats(frame: Any, categorical: Collection[str] = ()) -> Repeats:
    """`categorical` names the columns whose numbers stand for text, so that a text identifier is recognised."""
    return repeats_among([column for column in columns_of(frame, categorical) if not column.key], len(frame))


def repeats_among(columns: Sequence[Column], rows: int) -> Repeats:
    position = np.arange(rows)
    first = first_equal([column.codes for column in columns]) if columns and rows else position
    repeated = np.flatnonzero(first != position)
    if not len(repeated):
        return Repeats(first, 0.0, 0.0)
    share = len(repeated) / rows
    if rows - len(repeated) < _FEWEST_PATTERNS:
        return Repeats(first, share, share)
    random = np.random.default_rng(0)
    independent = np.mean(first_equal([random.permutation(column.codes) for column in columns]) != position)
    examined = random.permutation(repeated)[:_EXAMINED]
    crowded = share * _near_misses(columns, first, examined)
    return Repeats(first, share, min(share, max(float(independent), crowded)))


def first_equal(codes: Sequence[Integers]) -> Integers:
    """For each row, the first with the same code in every column."""
    rows = len(codes[0])
    pattern = np.zeros(rows, dtype=np.intp)
    for column in codes:
        pattern, seen = pd.factorize(pattern * (column.max() + 1) + column)
        if len(seen) == rows:
            return np.arange(rows)
    first: Integers = np.unique(pattern, return_index=True)[1][pattern]
    return first


def _near_misses(columns: Sequence[Column], first: Integers, examined: Integers) -> float:
    """The share of the examined rows from which some other row differs only in a detail."""
    patterns = np.unique(first)
    apart = np.zeros((len(examined), len(patterns)), dtype=np.float32)
    for column in columns:
        own = column.codes[examined]
        bits = -np.log2(column.counts[own] / len(first)).astype(np.float32)
        apart += (own[:, None] != column.codes[patterns]) * bits[:, None]
    apart[first[examined][:, None] == patterns] = np.inf
    return float(np.mean(apart.min(axis=1) <= _DETAIL_BITS))
