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
from numpy.typing import NDArray

from grd_jupyter.explorer.columns import Column, Floats, Integers, columns_of

_DETAIL_BITS = 7
"""Rows that differ by less information than this are a near miss."""
_MATERIAL = 0.04
"""Sound public tables often have a few per cent of unexplained repeats."""
_EXAMINED = 100
_FEWEST_PATTERNS = 30
_MOST_ROWS = 100_000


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
        return excess >= max(_MATERIAL, 5 / max(len(self.first), 1)) and excess > self.chance


def repeats(frame: Any, categorical: Collection[str] = ()) -> Repeats:
    """`categorical` names the columns whose numbers stand for text, so that a text identifier is recognised."""
    return repeats_among([column for column in columns_of(frame, categorical) if not column.key], len(frame))


def repeats_among(columns: Sequence[Column], rows: int, boundary: int = 0) -> Repeats:
    """With a `boundary`, the shares are of the rows from there on that repeat a row before it."""
    if not columns or not rows:
        return Repeats(np.arange(rows), 0.0, 0.0)
    first = _first_equal([column.values for column in columns])
    share = float(_repeated(first, boundary).sum() / (rows - boundary))
    if not share:
        return Repeats(first, 0.0, 0.0)
    # A large table is thinned by whole sets of equal rows, which keeps the repeats among those that remain.
    kept = (np.random.default_rng(0).random(rows) < _MOST_ROWS / rows)[first]
    kept[first[_repeated(first, boundary)][:_EXAMINED]] = True
    kept = kept[first]
    if not kept.all():
        columns, boundary = [column.take(kept) for column in columns], int(kept[:boundary].sum())
    return Repeats(first, share, share * _explained(columns, (np.cumsum(kept) - 1)[first[kept]], boundary))


def _repeated(first: Integers, boundary: int) -> NDArray[np.bool_]:
    position = np.arange(len(first))
    repeated: NDArray[np.bool_] = (position >= boundary) & (first < boundary) if boundary else first != position
    return repeated


def _first_equal(columns: Sequence[Floats]) -> Integers:
    digest = np.zeros(len(columns[0]), dtype=np.uint64)
    for values in columns:
        # Equal values must have equal bits: adding zero turns -0.0 into 0.0, and NaN comes in many forms.
        digest ^= np.fmin(values + 0.0, np.inf).view(np.uint64)
        digest ^= digest >> np.uint64(32)
        digest *= np.uint64(0x9E3779B97F4A7C15)
        digest ^= digest >> np.uint64(29)
        digest *= np.uint64(0xBF58476D1CE4E5B9)
    pattern = pd.factorize(digest)[0]
    first: Integers = np.flatnonzero(np.diff(np.maximum.accumulate(pattern), prepend=-1))[pattern]
    return first


def _explained(columns: Sequence[Column], first: Integers, boundary: int) -> float:
    """The share of the repeats that are coincidences: those of shuffled columns, or those with a near miss."""
    patterns, repeated = np.unique(first), np.flatnonzero(_repeated(first, boundary))
    if len(patterns) < _FEWEST_PATTERNS and len(first) > 2 * len(patterns):
        return 1.0
    random = np.random.default_rng(0)
    shuffled = _repeated(_first_equal([random.permutation(column.values) for column in columns]), boundary)
    examined = random.permutation(repeated)[:_EXAMINED]
    apart = np.zeros((len(examined), len(patterns)), dtype=np.float32)
    for column in columns:
        own = column.codes[examined]
        bits = -np.log2(column.counts[own] / len(first)).astype(np.float32)
        apart += (own[:, None] != column.codes[patterns]) * bits[:, None]
    apart[first[examined][:, None] == patterns] = np.inf
    return min(1.0, max(float(shuffled.sum() / len(repeated)), float(np.mean(apart.min(axis=1) <= _DETAIL_BITS))))
