"""Which rows of one table are also in another: copies, and not rows that only look alike."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from grd_jupyter.critic.trace.model import Fit, Rows, Trace
from grd_jupyter.instrument.hashing import Array, sorted_set

_STANDARD_ERRORS = 4
"""How far above chance a number of equal rows must be. A false overlap is a false blocker, so the margin is wide."""


@dataclass(frozen=True)
class Shared:
    mask: Array
    """The rows that are known to be in the other table; or, where identity is unknown, that equal one in it."""
    count: int
    """At least this many are in it, which need not be the number that the mask has."""

    @property
    def share(self) -> float:
        return self.count / len(self.mask)


def shared(trace: Trace, rows: Rows, other: Rows) -> Shared:
    """The rows of `rows` that are in `other`."""
    if rows.origin != other.origin:
        # model.fit(read_csv("train.csv")); model.predict(make_features(other_table))
        return _by_content(rows, other)
    everything = Shared(np.ones(len(rows), bool), len(rows))
    same_table = np.array_equal(rows.ids, other.ids) and np.array_equal(rows.row_hashes, other.row_hashes)
    if same_table and (rows.ids < 0).any():
        # X, y = SMOTE().fit_resample(X, y); model.fit(X, y).score(X, y)
        return everything
    if rows.basis == other.basis or (rows.sure is None and other.sure is None):
        # train_test_split(X): even ids that were chosen among lookalikes were chosen once, for both sides.
        mask = np.isin(rows.ids, other.ids) & (rows.ids >= 0)
        return Shared(mask, int(mask.sum()))

    # X.values[:500], X.values[450:]: each side was matched by itself, so only sure ids can be compared.
    mask = np.isin(rows.ids, other.ids[other.certain]) & rows.certain
    count = int(mask.sum())
    if mask.any() and mask[rows.certain].all() and np.isin(rows.row_hashes, other.row_hashes).all():
        # model.fit(X.values).score(X.values[450:]): every sure row is in the fit, and so may all the others be.
        return everything
    if len(sorted_set(other.ids)) == len(other) and len(sorted_set(rows.ids)) == len(rows):
        # More rows on the two sides than there are in the data: some must be on both.
        count = max(count, len(rows) + len(other) - trace.origins[rows.origin].rows)
    return Shared(mask, count)


def _by_content(rows: Rows, other: Rows) -> Shared:
    """Where identity is unknown, equal rows count only as far as they are commoner than within `other` itself."""
    mask = np.isin(rows.row_hashes, other.row_hashes)
    if np.array_equal(rows.row_hashes, other.row_hashes):
        return Shared(mask, len(rows))
    counts = np.unique(other.row_hashes, return_counts=True)[1]
    # The chance that a new row looks like one of `other`, smoothed by Laplace's rule so that it is never 0 or 1.
    chance = (counts[counts > 1].sum() + 1) / (len(other) + 2)
    # Lookalikes come in pairs, which doubles the binomial variance.
    standard_error = np.sqrt(2 * chance * (1 - chance) * (1 / len(rows) + 1 / len(other)))
    if mask.mean() <= chance + _STANDARD_ERRORS * standard_error:
        return Shared(np.zeros(len(rows), bool), 0)
    # The rows that equal none are new, and tell how many more new rows equal one by chance.
    lookalikes = int((~mask).sum() * chance / (1 - chance))
    return Shared(mask, max(1, int(mask.sum() - lookalikes - _STANDARD_ERRORS * np.sqrt(lookalikes))))


def fit_that_saw(trace: Trace, fit: Fit, scored: Rows) -> Fit:
    """Of a fit and those that it builds on, the one that was given most of the scored rows."""
    fits = [fit, *(trace.fits[at] for at in fit.continues)]
    return max(fits, key=lambda each: shared(trace, scored, trace.tables[each.rows]).count)


def is_held_out(trace: Trace, fit: Fit, scored: Rows) -> bool:
    """Whether a split gave `fit` its training side and these rows as its test side, whatever it had learned before."""
    trained = trace.tables[fit.rows]
    for split in trace.splits:
        whole = trace.tables[split.whole]
        for train, test in split.folds if whole.origin == scored.origin and len(split.folds) > 1 else ():
            if np.array_equal(whole.ids[test], scored.ids) and np.array_equal(whole.ids[train], trained.ids):
                return True
    return False
