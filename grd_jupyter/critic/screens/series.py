"""Whether rows form a series."""

from __future__ import annotations

import numpy as np

from grd_jupyter.instrument.hashing import Array


def persistence(values: Array, times: Array) -> float:
    """The rank correlation of each value with the one before it in time: near 1 for a price, 0 for unrelated rows."""
    known = ~np.isnan(values)
    ordered = values[known][np.argsort(times[known], kind="stable")]
    ranks = np.searchsorted(np.sort(ordered), ordered).astype(float)
    if len(ranks) < 3 or not np.ptp(ranks[1:]) or not np.ptp(ranks[:-1]):
        return 0.0
    return float(np.corrcoef(ranks[1:], ranks[:-1])[0, 1])
