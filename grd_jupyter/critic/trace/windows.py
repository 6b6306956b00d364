"""Finding sliding windows in the series that they were cut from, in whatever order and on whatever scale they come."""

from __future__ import annotations

import numpy as np

from grd_jupyter.critic.trace.datasets import Dataset
from grd_jupyter.critic.trace.reader import RawTable
from grd_jupyter.instrument.hashing import Array, hash_rows, sample_positions, sorted_set

_FEWEST_STEPS, _COMPARED_STEPS = 6, 12
"""Of a window. Once its level and spread are taken out, a shorter one has the shape of many others."""
_FEWEST_WINDOWS = 30
_SAME_SHAPE = 1e-3
"""A distance between shapes of length 1, which allows for single precision."""
_EXACT = 1 - 1e-6
"""A correlation. The labels may have been rescaled."""
_LEAST_FOUND = 0.9
"""The rest may be quiet spells, which have no shape."""
_LEAST_CONTINUED = 0.05
"""The share of the windows whose next one is in the table too. A twentieth of all windows is a small test set."""
_TRIED_WINDOWS, _MOST_SERIES, _LONGEST_HORIZON, _MOST_CELLS = 8, 12, 64, 1_000_000
"""These only bound the time."""


def rows_of_windows(source: Dataset, table: RawTable, labels: Array) -> tuple[Array, Array] | None:
    """For each window, the row that its label comes from, and whether that is sure."""
    names = source.of_kind("number")
    is_whole = table.values is not None and len(table.kept) == table.width
    if not is_whole or not _FEWEST_WINDOWS <= len(table) < source.rows or source.rows * len(names) > _MOST_CELLS:
        return None
    for count in range(1, _MOST_SERIES + 1):  # a window of several series has their values in turn
        length = table.width // count
        if table.width % count or length < _FEWEST_STEPS:
            continue
        steps = range(min(length, _COMPARED_STEPS))
        heads = np.column_stack([np.asarray(table.column(step * count), float) for step in steps])
        if not _continue_each_other(heads):
            continue
        for name in names:
            found = _starts(source.column(name), heads)
            if found is not None and (ids := _rows_of_labels(source, *found, length, labels)) is not None:
                return ids, found[1]
    return None


def _continue_each_other(heads: Array) -> bool:
    """Each counts once, since rows of a few flags also do so."""
    ends, starts = sorted_set(hash_rows(heads[:, 1:])), sorted_set(hash_rows(heads[:, :-1]))
    return len(np.intersect1d(ends, starts, assume_unique=True)) >= _LEAST_CONTINUED * len(heads)


def _shapes(windows: Array) -> Array:
    """All zeros for a flat window, or one with a gap."""
    centred = windows - windows.mean(axis=1, keepdims=True)
    with np.errstate(all="ignore"):
        shapes = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    return np.where(np.isfinite(shapes), shapes, 0.0)


def _starts(column: Array, heads: Array) -> tuple[Array, Array] | None:
    """Where in the column each of the heads begins, and whether it fits there and nowhere else."""
    from scipy.spatial import KDTree

    if len(column) < heads.shape[1]:
        return None
    known = _shapes(np.lib.stride_tricks.sliding_window_view(np.asarray(column, float), heads.shape[1]))
    wanted = _shapes(heads)
    tried = wanted[sample_positions(len(wanted), _TRIED_WINDOWS)]
    if np.mean((known @ tried.T).max(axis=0) > 1 - _SAME_SHAPE) < 1 / 2:
        return None
    distances, places = KDTree(known).query(wanted, k=2, distance_upper_bound=_SAME_SHAPE)
    is_sure = np.isfinite(distances[:, 0]) & np.isinf(distances[:, 1]) & wanted.any(axis=1)
    return (places[:, 0], is_sure) if is_sure.mean() >= _LEAST_FOUND else None


def _rows_of_labels(source: Dataset, starts: Array, is_sure: Array, length: int, labels: Array) -> Array | None:
    """The labels are some column, the same number of rows after the end of each window."""
    last = min(length + _LONGEST_HORIZON, source.rows - int(starts[is_sure].max()))
    for distance in range(length - 1, last):
        for name in source.of_kind("number"):
            with np.errstate(all="ignore"):
                if np.corrcoef(source.column(name)[starts[is_sure] + distance], labels[is_sure])[0, 1] >= _EXACT:
                    return np.asarray(np.minimum(starts + distance, source.rows - 1))
    return None
