"""Which rows of one table are also in another: copies, and not rows that only look alike."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from grd_jupyter.critic.trace.model import Rows, Trace
from grd_jupyter.instrument.hashing import Array, sorted_set
from grd_jupyter.study.records import Band

_STRETCHES = 42


@dataclass(frozen=True)
class Shared:
    mask: Array
    """The rows that are known to be in the other table."""
    count: int
    """At least this many are, which can be more than are known individually."""

    @property
    def share(self) -> float:
        return self.count / len(self.mask)


def shared(trace: Trace, rows: Rows, other: Rows) -> Shared:
    """The rows of `rows` that are in `other`."""
    if rows.origin != other.origin:
        mask = _by_content(rows, other)
        return Shared(mask, int(mask.sum()))
    if (
        np.array_equal(rows.ids, other.ids)
        and np.array_equal(rows.row_hashes, other.row_hashes)
        and (rows.ids < 0).any()
    ):
        return Shared(np.ones(len(rows), bool), len(rows))  # the same table, with its synthetic rows
    mask = np.isin(rows.ids, other.ids) & (rows.ids >= 0)
    if rows.basis == other.basis or (rows.sure is None and other.sure is None):
        return Shared(mask, int(mask.sum()))
    mask = np.isin(rows.ids, other.ids[other.certain]) & rows.certain
    count = int(mask.sum())
    if mask.any() and mask[rows.certain].all() and np.isin(rows.row_hashes, other.row_hashes).all():
        return Shared(np.ones(len(rows), bool), len(rows))
    if len(sorted_set(other.ids)) == len(other) and len(sorted_set(rows.ids)) == len(rows):
        # More rows on the two sides than there are in the data: some must be on both.
        count = max(count, len(rows) + len(other) - trace.origins[rows.origin].rows)
    return Shared(mask, count)


def _by_content(rows: Rows, other: Rows) -> Array:
    """Where identity is unknown, equal rows count only if they are far commoner than within `other` itself."""
    mask = np.isin(rows.row_hashes, other.row_hashes)
    counts = np.unique(other.row_hashes, return_counts=True)[1]
    chance = (counts[counts > 1].sum() + 1) / (len(other) + 2)
    noise = np.sqrt(chance * (1 - chance) * (2 / len(rows) + 2 / len(other)))
    same_table = len(rows) == len(other) and np.array_equal(rows.row_hashes, other.row_hashes)
    return mask if same_table or mask.mean() > chance + 4 * noise else np.zeros(len(rows), bool)


def picture(trace: Trace, *labelled: tuple[str, Rows]) -> tuple[Band, ...]:
    """Which stretches of the data each table covers."""
    origin = labelled[0][1].origin
    total = trace.origins[origin].rows
    if total < 2 * _STRETCHES or any(rows.origin != origin or rows.certain.mean() < 0.5 for _, rows in labelled):
        return ()
    sizes = np.bincount(np.arange(total) * _STRETCHES // total)
    return tuple(
        Band(label=label, shares=tuple((np.bincount(ids * _STRETCHES // total, minlength=_STRETCHES) / sizes).round(2)))
        for label, rows in labelled
        for ids in [sorted_set(rows.ids[rows.ids >= 0])]
    )
