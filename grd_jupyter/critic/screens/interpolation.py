"""Rows that lie exactly between two others of their class, as those that SMOTE makes do and measurements do not."""

from __future__ import annotations

import numpy as np

from grd_jupyter.instrument.hashing import Array

_FEWEST_COLUMNS = 3
"""In fewer dimensions, and on a coarse grid of values, three points fall on a line by chance."""
_LEAST_DISTINCT_SHARE = 0.25
_MOST_ROWS, _TRIED_FIRST = 20_000, 100
_NEIGHBOURS = 10
_STRAIGHT = 1e-6
"""How far the cosine of the angle at the middle row may be from -1."""
_LEAST_SHARE = 0.05
_MOST_CLASSES = 20


def families(values: Array, labels: Array) -> Array | None:
    """A group for each row, shared with the rows that it lies between. None if few rows lie between any."""
    if len(values) > _MOST_ROWS or len(np.unique(labels)) > _MOST_CLASSES:
        return None
    fine = [column for column in values.T if _is_continuous(column)]
    if len(fine) < _FEWEST_COLUMNS:
        return None
    points = np.column_stack([(column - column.mean()) / column.std() for column in fine])
    if np.linalg.matrix_rank(points, tol=1e-3 * np.sqrt(len(points))) < _FEWEST_COLUMNS:
        return None
    tried = np.random.default_rng(0).permutation(len(points))[:_TRIED_FIRST]
    if len(_between(points, labels, tried)) < _LEAST_SHARE * len(tried):
        return None
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    middle, first, second = _between(points, labels, np.arange(len(points))).T
    ends = np.concatenate([middle, middle]), np.concatenate([first, second])
    links = coo_matrix((np.ones(2 * len(middle)), ends), shape=(len(points),) * 2)
    return np.asarray(connected_components(links, directed=False)[1])


def _is_continuous(column: Array) -> bool:
    is_whole = (column == np.round(column)).all()
    return bool(
        np.isfinite(column).all() and not is_whole and len(np.unique(column)) >= _LEAST_DISTINCT_SHARE * len(column)
    )


def _between(points: Array, labels: Array, rows: Array) -> Array:
    """For each of `rows` that lies between two of its neighbours, the three."""
    found, squares = [], (points**2).sum(axis=1)
    for row in rows:
        distances = squares - 2 * points @ points[row] + squares[row]
        distances[(labels != labels[row]) | (distances < 1e-10)] = np.inf
        near = np.argpartition(distances, _NEIGHBOURS)[:_NEIGHBOURS]
        near = near[np.isfinite(distances[near])]
        directions = points[near] - points[row]
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        opposite = np.argwhere(directions @ directions.T < _STRAIGHT - 1)
        if len(opposite):
            found.append((row, *near[opposite[0]]))
    return np.array(found, int).reshape(-1, 3)
