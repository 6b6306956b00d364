"""Rows that are equal in all but a few columns, as a join on too few keys or noise added to copies makes them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np

from grd_jupyter.critic.trace.datasets import as_float32
from grd_jupyter.instrument.hashing import Array, hash_rows, sample_positions, sorted_set

_FEWEST_COLUMNS, _MOST_COLUMNS = 3, 100
"""With fewer, one column is no detail. The upper limit only bounds the time."""
_MOST_DIFFERING = 1 / 3
"""Of the columns."""
_LEAST_MERGED = 0.1
"""Of the rows, beyond the exact repeats."""
_SAME_LABEL = 0.95
"""Of the rows that are merged. Cars of one model are equal in most columns too, but each has its own price."""
_FINE_LABELS = 0.1
"""With this share of distinct values, two rows hardly have the same label by chance."""
_NEAR_LABEL = 0.12
"""Of the interquartile range, which a few luxury cars do not widen. A second broker asks a little more."""
FEWEST_MEASUREMENTS, VALUES_OF_A_MEASUREMENT = 3, 20
"""Where labels are coarse or only near, these must be equal instead. Many customers are alike in their categories."""
_MOST_REPLICATES = 10
"""On average. With more rows each, the inputs describe a shop or a district, and new rows will be of the same ones."""
_SAMPLED_ROWS, _MOST_COMPARED, _MOST_TRIED = 200, 20_000, 5
"""These only bound the time."""


@dataclass(frozen=True)
class NearRepeats:
    differing: list[int]
    """The columns in which such rows differ."""
    groups: Array
    merged: int
    """How many rows go with an earlier one that they do not equal."""
    have_equal_labels: bool


def near_repeats(values: Array, labels: Array) -> NearRepeats | None:
    """None unless there are many."""
    if not _FEWEST_COLUMNS <= values.shape[1] <= _MOST_COLUMNS:
        return None
    labels = as_float32(labels)  # some were recorded at that precision
    codes = np.column_stack([np.unique(column, return_inverse=True)[1] for column in values.T])
    has_fine_labels = _are_fine(labels)
    distinct, found = len(sorted_set(hash_rows(np.column_stack([codes, labels])))), []
    for slack in (0.0, _slack(labels)) if has_fine_labels else (0.0,):
        for differing in _likely_differences(codes, labels, slack):
            key = np.delete(codes, differing, axis=1)
            if has_fine_labels and not slack:
                key = np.column_stack([key, labels])
            elif np.count_nonzero(key.max(axis=0) >= VALUES_OF_A_MEASUREMENT) < FEWEST_MEASUREMENTS:
                continue
            _, first, groups = np.unique(hash_rows(key), return_index=True, return_inverse=True)
            merged = distinct - len(first)
            if merged >= _LEAST_MERGED * len(groups) and _agree_within(groups, labels, slack):
                found.append(NearRepeats(differing, groups, merged, have_equal_labels=not slack))
    return max(found, key=lambda each: each.merged, default=None)


def have_alike_labels(groups: Array, labels: Array) -> bool:
    labels = as_float32(labels)
    return _agree_within(groups, labels, _slack(labels) if _are_fine(labels) else 0.0)


def _are_fine(labels: Array) -> bool:
    return len(np.unique(labels)) >= _FINE_LABELS * len(labels)


def _slack(labels: Array) -> float:
    return _NEAR_LABEL * float(np.ptp(np.quantile(labels, [0.25, 0.75])))


def _agree_within(groups: Array, labels: Array, slack: float) -> bool:
    """`groups` are numbered from 0."""
    first = np.unique(groups, return_index=True)[1]
    gaps = np.abs(labels[first][groups] - labels)[first[groups] != np.arange(len(groups))]
    return bool(np.mean(gaps <= slack) >= _SAME_LABEL)


def with_equal_inputs(values: Array, inputs: Array, distinct: int) -> Array | None:
    """A group for each row, if many are equal in all that the model is given, and differ in something else.

    Three readings of one sample differ in their labels, and a lead that is exported twice in its date. `inputs` has a
    hash for each row, and `distinct` counts the rows that are no exact repeats.
    """
    if sum(len(np.unique(column)) >= VALUES_OF_A_MEASUREMENT for column in values.T) < FEWEST_MEASUREMENTS:
        return None
    _, first, groups = np.unique(inputs, return_index=True, return_inverse=True)
    if distinct - len(first) < _LEAST_MERGED * len(groups) or len(groups) > _MOST_REPLICATES * len(first):
        return None
    return groups


def _likely_differences(codes: Array, labels: Array, slack: float) -> list[list[int]]:
    """The sets of columns in which a row most often differs from the most similar one with its label."""
    compared = sample_positions(len(codes), _MOST_COMPARED)
    others, other_labels, counts = codes[compared], labels[compared], Counter[tuple[int, ...]]()
    for row in sample_positions(len(codes), _SAMPLED_ROWS):
        differs = others[np.abs(other_labels - labels[row]) <= slack] != codes[row]
        sizes = differs.sum(axis=1)
        near = np.flatnonzero((sizes > 0) & (sizes <= _MOST_DIFFERING * codes.shape[1]))
        if len(near):
            counts[tuple(np.flatnonzero(differs[near[sizes[near].argmin()]]).tolist())] += 1
    return [list(columns) for columns, _ in counts.most_common(_MOST_TRIED)]
