"""Whether rows form a series."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from grd_jupyter.instrument.hashing import Array

TIME_BLOCKS = 20
"""Dealt out in turn. Five long blocks would make a model extrapolate, and sound work lose skill too."""
_OUT_OF_ORDER = 0.02
"""A ranking whose figures were updated later has a few steps in the wrong direction."""
_MOSTLY_IN_ORDER = 0.6
"""Of the steps between dates. Unordered ones have half, and patients with two visits each three quarters."""
_STEADY_STEPS = 0.9
"""Of all steps. Some readings were lost, or dropped as outliers."""
_SHORTEST_SERIES = 20
"""In a shorter one, values resemble their neighbours by chance."""
_MOST_SERIES, _MOST_PAIRED = 200, 8
"""They only bound the time."""


def is_sorted(steps: Array) -> bool:
    """Whether the steps from each value to the next go one way, up or down."""
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    return min(rises, falls) <= _OUT_OF_ORDER * (rises + falls)


def is_a_countdown(steps: Array) -> bool:
    """Whether the values fall in equal steps and start again, as a machine's cycles left do. Places in a race rise."""
    usual = np.median(steps)
    return bool(usual < 0 and np.mean(steps == usual) >= _STEADY_STEPS and np.any(steps > 0))


def orders_the_file(times: Array) -> bool:
    """Overall or within each patient, as the dates of events do. Birthdays and first registrations are in no order."""
    steps = np.diff(times)
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    return max(rises, falls) >= _MOSTLY_IN_ORDER * (rises + falls)


def persistence(values: Array, times: Array) -> float:
    """The rank correlation of each value with the one before it in time: near 1 for a price, 0 for unrelated rows."""
    known = ~np.isnan(values)
    ordered = values[known][np.argsort(times[known], kind="stable")]
    return resemblance(ordered[1:], ordered[:-1])


def resemblance(one: Array, other: Array) -> float:
    """The rank correlation; 0 where either is constant."""
    if len(one) < 2 or not np.ptp(one) or not np.ptp(other):
        return 0.0
    ranks, other_ranks = (np.searchsorted(np.sort(each), each) for each in (one, other))
    return float(np.corrcoef(ranks, other_ranks)[0, 1])


def persistence_in_a_panel(values: Array, times: Array, entities: Array) -> float:
    """The same within each entity, where several have a series over the same times, as the sales of each shop."""
    _, codes = np.unique(entities, return_inverse=True)
    rows_of_each = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    series = [rows for rows in rows_of_each if len(rows) >= _SHORTEST_SERIES][:_MOST_SERIES]
    return float(np.median([persistence(values[rows], times[rows]) for rows in series])) if series else 0.0


def is_panel(times: Array, entities: Array) -> bool:
    """Whether each entity has at most one row for each time, and has one for most times."""
    entity_count, time_count = len(np.unique(entities)), len(np.unique(times))
    if entity_count < 2 or not len(times) <= entity_count * time_count <= 2 * len(times):
        return False
    return len(np.unique(np.column_stack([times, entities]), axis=0)) == len(times)


def entities_of_a_panel(times: Array, columns: Sequence[Array]) -> Array | None:
    """Each row's series, by the column or the two that name it, as a shop and a product do. None if it is no panel."""
    most_entities = 2 * len(times) / len(np.unique(times))
    coded = (np.unique(column, return_inverse=True)[1] for column in columns)
    keys = [codes for codes in coded if 0 < codes.max() < most_entities]
    pairs = (one * (other.max() + 1) + other for one, other in itertools.combinations(keys[:_MOST_PAIRED], 2))
    return next((entities for entities in itertools.chain(keys, pairs) if is_panel(times, entities)), None)
