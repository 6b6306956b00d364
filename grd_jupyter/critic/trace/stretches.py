"""Finding labels as an unbroken stretch of a column, as those of sliding windows over a series are."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from grd_jupyter.critic.trace.datasets import Dataset
from grd_jupyter.instrument.hashing import Array

_FEWEST_VALUES = 20
"""Distinct labels. So many do not follow a wrong stretch to six digits."""
_EXACT = 1 - 1e-6
"""A correlation. The labels may have been rescaled, and kept in single precision."""
_COMPARED = 64
_MOST_CELLS = 1_000_000
"""These two only bound the time."""


def rows_with_labels(source: Dataset, labels: Array) -> Iterator[Array]:
    """The ids of each stretch that has these labels, if it is the only one in its column."""
    head, names = labels[:_COMPARED], source.of_kind("number")
    if len(labels) >= source.rows or source.rows * len(names) > _MOST_CELLS or not np.isfinite(labels).all():
        return
    if len(np.unique(labels)) < _FEWEST_VALUES or not np.ptp(head):
        return
    pattern = (head - head.mean()) / np.linalg.norm(head - head.mean())
    for name in names:
        column = np.asarray(source.column(name), float)
        for ids in (np.arange(source.rows), np.arange(source.rows)[::-1]):  # a file may have the newest row first
            windows = np.lib.stride_tricks.sliding_window_view(column[ids], len(head))[: source.rows - len(labels) + 1]
            with np.errstate(all="ignore"):
                starts = np.flatnonzero(windows @ pattern / (windows.std(axis=1) * np.sqrt(len(head))) >= _EXACT)
                if len(starts) == 1:
                    stretch = ids[starts[0] : starts[0] + len(labels)]
                    if np.corrcoef(column[stretch], labels)[0, 1] >= _EXACT:
                        yield stretch
