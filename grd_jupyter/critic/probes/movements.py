"""Tells an input that looks ahead from a statistic of all times, by how it moved when later data was changed."""

from __future__ import annotations

import numpy as np

from grd_jupyter.critic.probes.runner import moved
from grd_jupyter.critic.screens.pool import Pool
from grd_jupyter.critic.screens.results import CLEAR_Z
from grd_jupyter.critic.screens.series import resemblance
from grd_jupyter.instrument.hashing import Array

_WHOLE_TABLE_SHARE = 0.5
"""An input that moves in this share of the oldest rows is a statistic of the whole table, and no window."""
_LAST_ROWS = 0.1
"""The share of the earlier rows, next to the moment, that a look at the next row may reach."""
_LEAST_FADING = 10
"""How many times further an input must move near the moment than in any of the oldest rows."""
_LEAST_TIE, _SAME_ORDER = 0.2, 0.9
"""Rank correlations: of an input with the labels, and with itself once the later data is changed."""


def is_near_the_moment(has_moved: Array) -> bool:
    """For a mask of the earlier rows, oldest first."""
    oldest = has_moved[: len(has_moved) // 2]
    is_everywhere = len(oldest) > 0 and oldest.mean() >= _WHOLE_TABLE_SHARE
    # lags.fillna(lags.mean()) fills the first rows, and a window would move those near the moment.
    return not is_everywhere and has_moved.sum() > oldest.sum()


def fades_into_the_past(before: Array, after: Array) -> bool:
    """For the earlier rows' values, oldest first. A two-sided filter, such as a spline, moves all of them a little."""
    oldest, latest = np.array_split(np.nan_to_num(np.abs(after - before)), 2)
    return len(latest) > 0 and bool(latest.max() > _LEAST_FADING * oldest.max())


def is_at_the_moment(has_moved: Array) -> bool:
    return bool(has_moved.any() and not has_moved[: int(len(has_moved) * (1 - _LAST_ROWS))].any())


def gains_from_later_data(pool: Pool, before: Array, after: Array, earlier: Array) -> bool:
    """Whether an input goes with the labels, and the later data decides which rows are high in it.

    A patient's number of visits does. A common ward stays common, and a filled gap changes few rows.
    """
    labels = pool.labels[pool.fitted_rows :]
    outcomes = [labels] if pool.is_regression else [(labels == each).astype(int) for each in np.unique(labels)]
    for rows in (earlier, earlier[moved(before, after)[earlier]]):
        tie = max(abs(resemblance(before[rows], outcome[rows])) for outcome in outcomes)
        is_clear = tie >= _LEAST_TIE and tie * np.sqrt(len(rows)) >= CLEAR_Z
        if is_clear and resemblance(before[rows], after[rows]) < _SAME_ORDER:
            return True
    return False
