"""A column that is a numeric target cut into bands, such as a grade beside the mark that is to be predicted.

An honest category can go with the target as closely, as a species goes with a petal's length. But where two of its
levels meet, they overlap or leave a gap. Only a cut has a sharp edge in the midst of the values.
"""

from __future__ import annotations

import itertools

import numpy as np

from grd_jupyter.explorer.columns import Column, Floats

MOST_BANDS = 12
_FEWEST_TARGET_VALUES = 2 * MOST_BANDS
"""A rating from 1.0 to 5.0 has enough."""
_AGREEMENT = 0.85
"""Of all rows, and of those on each side of the edges. The rest allows for entries that were changed by hand."""
_BESIDE = 0.1
"""How near an edge a row must be, in standard deviations of the target."""
_STEPS_BESIDE = 1.5
"""The next value of a coarse target is beside the edge too, and the one after it is not."""
_FEWEST_BESIDE = 10


def edges_of_bands(column: Column, target: Column) -> list[float]:
    """The target's values at which the column changes sharply; none if it is no such cut."""
    if not 2 <= len(column.counts) <= MOST_BANDS or len(target.distinct) < _FEWEST_TARGET_VALUES:
        return []
    if column.monotonic or column.calendar:  # the years of a growing series are bands of it too
        return []
    by_level = [target.values[column.codes == level] for level in range(len(column.counts))]
    order = np.argsort([np.median(values) for values in by_level])
    edges = sorted(_best_cut(by_level[lower], by_level[upper]) for lower, upper in itertools.pairwise(order))
    agrees = order[np.searchsorted(edges, target.values)] == column.codes
    if agrees.mean() < _AGREEMENT:
        return []
    step = _STEPS_BESIDE * float(np.median(np.diff(target.distinct)))
    reach = max(_BESIDE * target.values.std(), step)
    sharp, below, above = [], [], []
    for edge in edges:
        is_near = np.abs(target.values - edge) <= reach
        sides = agrees[is_near & (target.values <= edge)], agrees[is_near & (target.values > edge)]
        if min(map(len, sides)) >= _FEWEST_BESIDE:
            if min(side.mean() for side in sides) >= _AGREEMENT:
                sharp.append(edge)
            below.extend(sides[0])
            above.extend(sides[1])
    return sharp if sharp and min(np.mean(below), np.mean(above)) >= _AGREEMENT else []


def _best_cut(lower: Floats, upper: Floats) -> float:
    cuts = np.unique(np.concatenate([lower, upper]))
    right = np.searchsorted(np.sort(lower), cuts, "right") - np.searchsorted(np.sort(upper), cuts, "right")
    return float(cuts[right.argmax()])
