"""Rows that differ a little in all their measurements, as copies with added noise or two scans of one object do.

How near is too near depends on the number of dimensions that the rows really fill. So we look at how the distance
grows from a row's 20th neighbour to its 40th, and work back from there to where its first should be.
"""

from __future__ import annotations

import numpy as np

from grd_jupyter.critic.screens.near_repeats import (
    FEWEST_MEASUREMENTS,
    VALUES_OF_A_MEASUREMENT,
    have_alike_labels,
)
from grd_jupyter.instrument.hashing import Array, hash_rows, sample_positions

_REFERENCE_NEIGHBOUR = 20
"""No row has as many copies."""
_NEAR = 0.6
"""Of the distance at which the first neighbour is expected."""
_LEAST_MERGED = 0.2
"""Of the distinct rows. Some pairs are that near by chance."""
_FEWEST_ROWS = 200
_MOST_ROWS, _MOST_COLUMNS, _TRIAL_ROWS = 20_000, 200, 300
"""These only bound the time."""


def noisy_copies(values: Array, labels: Array) -> Array | None:
    """A group for each row. None unless many rows have such a copy, and its label too."""
    if len(values) > _MOST_ROWS:
        return None
    _, first, own = np.unique(hash_rows(values), return_index=True, return_inverse=True)  # exact repeats count once
    columns = [each for each in values[first].T if len(np.unique(each)) >= VALUES_OF_A_MEASUREMENT][:_MOST_COLUMNS]
    if len(columns) <= FEWEST_MEASUREMENTS or len(first) < _FEWEST_ROWS:
        return None
    points = np.column_stack([_ranks(np.nan_to_num(each)) for each in columns])  # a long tail would crowd the others

    # Each row is its own neighbour number 0.
    trial = _distances_to_the_nearest(points, sample_positions(len(points), _TRIAL_ROWS), 2 * _REFERENCE_NEIGHBOUR + 1)
    if not trial[:, _REFERENCE_NEIGHBOUR].all():
        return None
    per_halving = np.median(trial[:, _REFERENCE_NEIGHBOUR] / trial[:, -1])
    near = _NEAR * per_halving ** np.log2(_REFERENCE_NEIGHBOUR)
    if np.mean(trial[:, 1] < near * trial[:, _REFERENCE_NEIGHBOUR]) < _LEAST_MERGED:
        return None

    # Few tables get this far, and these imports take longer than all else in a small audit.
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components
    from sklearn.neighbors import NearestNeighbors

    distances, neighbours = NearestNeighbors(algorithm="brute").fit(points).kneighbors(points, _REFERENCE_NEIGHBOUR + 1)
    rows, places = np.nonzero(distances < near * distances[:, [_REFERENCE_NEIGHBOUR]])
    links = coo_matrix((np.ones(len(rows)), (rows, neighbours[rows, places])), shape=(len(points),) * 2)
    count, groups = connected_components(links, directed=False)
    is_common = len(points) - count >= _LEAST_MERGED * len(points)
    # The readings of a series are near each other too, but form long chains.
    are_small = np.median(np.bincount(groups)[groups]) < _REFERENCE_NEIGHBOUR
    return np.asarray(groups[own]) if is_common and are_small and have_alike_labels(groups, labels[first]) else None


def _ranks(values: Array) -> Array:
    """Equal values share the mean of theirs."""
    _, own, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[own])


def _distances_to_the_nearest(points: Array, rows: Array, count: int) -> Array:
    lengths = (points**2).sum(axis=1)
    squares = lengths[rows, None] + lengths - 2 * points[rows] @ points.T
    return np.asarray(np.sqrt(np.sort(np.partition(squares, count)[:, :count]).clip(min=0)))
