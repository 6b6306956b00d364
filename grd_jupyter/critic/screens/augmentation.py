"""A table that the code made of several versions of each row of the data, as by flipping or jittering images.

The versions may share no value. They share their label, so the table's labels are the data's, several times over.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from grd_jupyter.critic.trace.datasets import LABELS_COLUMN, Dataset, determines
from grd_jupyter.instrument.hashing import Array

_FEWEST_ROWS = 20
"""Fewer labels can come round again by accident."""


def originals(made: Dataset, datasets: Sequence[Dataset]) -> Array | None:
    """For each row of `made`, the row of the data of which it is a version. None unless every label bears that out."""
    if not made.in_memory or LABELS_COLUMN not in made.kinds:
        return None
    labels = made.column(LABELS_COLUMN)
    for data in (each for each in datasets if not each.in_memory):
        for part in data.parts:
            versions, rest = divmod(made.rows, part.rows)
            if rest or versions < 2 or part.rows < _FEWEST_ROWS:
                continue
            for rows in _layouts(part.rows, versions):
                own = labels[np.unique(rows, return_index=True)[1]]
                if np.array_equal(own[rows], labels) and any(_are_from(own, each) for each in part.columns.values()):
                    return rows
    return None


def _layouts(size: int, versions: int) -> Iterator[Array]:
    rows = np.arange(size)
    yield np.tile(rows, versions)  # np.concatenate([X, flipped])
    yield np.repeat(rows, versions)  # for image in X: made += [image, flip(image)]
    yield np.concatenate([rows, np.repeat(rows, versions - 1)])  # the same loop, appending to a copy of X


def _are_from(labels: Array, column: Array) -> bool:
    """One to one, since sorted labels are a function of any running number."""
    return bool(determines(column[:, None], labels)[0]) and len(np.unique(column)) == len(np.unique(labels))
