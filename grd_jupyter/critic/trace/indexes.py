"""Comparing the indexes of frames."""

from __future__ import annotations

import numpy as np

from grd_jupyter.critic.trace.key_matching import match
from grd_jupyter.critic.trace.reader import RawTable
from grd_jupyter.instrument.hashing import Array, hash_rows


def have_other_labels(one: Array | None, other: Array | None) -> bool:
    """Whether two indexes name different rows. One that only counts its rows names none."""
    if one is None or other is None or _counts_rows(one) or _counts_rows(other):
        return False
    return not np.array_equal(one, other)


def _counts_rows(index: Array) -> bool:
    return bool(index[0] == 0 and index[-1] == len(index) - 1 and (np.diff(index) == 1).all())


def look_up(wanted: Array | None, index: Array | None) -> Array | None:
    """The positions in `index` of the index labels `wanted`, if each is there exactly once."""
    if wanted is None or index is None:
        return None
    if _counts_rows(index):
        return wanted.astype(np.int64) if ((wanted >= 0) & (wanted < len(index))).all() else None
    if not np.isin(wanted[[0, -1]], index).all():
        return None
    positions, counts = match(wanted, index)
    return positions if (counts == 1).all() else None


def with_values(table: RawTable, names: list[str]) -> Array | None:
    """A hash for each row, if all of that was recorded."""
    columns = [table.index, *(table.column((table.names or []).index(name)) for name in names)]
    recorded = [column for column in columns if column is not None]
    return hash_rows(np.column_stack(recorded)) if len(recorded) == len(columns) else None
