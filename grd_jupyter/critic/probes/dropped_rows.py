"""Were the hard rows dropped by their labels, as outliers within a class or as large residuals?

Shuffle the target: rows that were left out and are now used were left out for their labels. A small forest then tells
whether those are harder than the scored ones, which the rows of a random undersampling are not.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.probes.label_swap import LabelSwap
from grd_jupyter.critic.probes.probe import Probe
from grd_jupyter.critic.probes.repeat import Repeat
from grd_jupyter.critic.probes.results import DroppedRowsResult
from grd_jupyter.critic.probes.runner import Rerun, Variant, same_rows
from grd_jupyter.critic.screens.pool import Pool
from grd_jupyter.critic.screens.results import Drop
from grd_jupyter.critic.trace.call_matching import translate
from grd_jupyter.instrument.changes import Changes
from grd_jupyter.instrument.hashing import Array, sample_positions

_FEWEST_DROPPED = 20
_MOST_ROWS = 6000
"""For the forest. It only bounds the time."""


class DroppedRows(Probe):
    """Run where the label swap could not keep the same rows."""

    name = "dropped_rows"
    after = (Repeat, LabelSwap)

    def plan(self, context: Context) -> Sequence[Variant]:
        folds = context.folds(context.main_claim)
        if self.reads or context.label_swap or not (folds and context.probes.is_repeatable):
            return []
        screen, pool = context.screen_of(folds[-1]), Pool.of(context, folds[-1])
        if not (screen and screen.target and screen.features and pool) or (pool.ids < 0).any():
            return []
        if context.evaluations.seen(folds[-1].prediction).count:  # any rows are harder than those that it has seen
            return []
        dataset = self.reruns.datasets[screen.origin]
        column = dataset.column(screen.target)
        # To leave out a whole class, or the dearest houses, is to choose the task. A reader can see that.
        if pool.is_regression:
            is_in_the_task = (column >= column[pool.ids].min()) & (column <= column[pool.ids].max())
        else:
            is_in_the_task = np.isin(column, column[pool.ids])
        self._left_out = np.setdiff1d(np.flatnonzero(is_in_the_task), _used_rows(context, screen.origin))
        if len(self._left_out) < _FEWEST_DROPPED:
            return []
        self._pool, self._dataset, self._column, self._features = pool, dataset, column, list(screen.features)
        reorder = self.reruns.shuffling(dataset, screen.target, 6)
        return [Variant(Changes(reorder=reorder), stops_at_the_model=True)]

    def read(self, context: Context, done: Sequence[Rerun]) -> DroppedRowsResult | None:
        pool = self._pool
        dropped = np.intersect1d(self._left_out, _used_rows(done[0].require(), pool.fold.trained.origin))
        if len(dropped) < _FEWEST_DROPPED:
            return None
        ids = np.concatenate([pool.ids, dropped])
        labels = self._column[ids]
        spelled = labels if pool.is_regression else translate(labels, self._column[pool.ids], pool.labels)
        if spelled is None:
            return None
        X = np.nan_to_num(self._dataset.matrix(ids, self._features), posinf=0, neginf=0)
        if context.split_of(pool.fold.scored) is None:
            again = done[0].prediction(context.trace.predictions[pool.fold.prediction])
            has_the_same_test_rows = same_rows(pool.fold.scored, done[0].context.trace.tables[again.rows])
            if has_the_same_test_rows or _has_hard_test_rows(pool, X, spelled):
                return None
        return DroppedRowsResult(count=len(dropped), by_trees=_drop(pool, X, spelled))


def _used_rows(context: Context, origin: int) -> Array:
    """Those of the main score and its fits, and any that were split off beside them, as for validation.

    An earlier cross-validation does not count: it may be how the code found the rows to drop.
    """
    trace = context.trace
    tables = [rows for fold in context.folds(context.main_claim) for rows in (fold.trained, fold.scored)]
    tables += [trace.tables[split.whole] for split in trace.splits if len(split.folds) == 1]
    return np.unique(np.concatenate([np.empty(0, int), *(rows.ids for rows in tables if rows.origin == origin)]))


def _losses(pool: Pool, X: Array, y: Array, train: Array, test: Array) -> Array:
    """A small forest's on the test rows, scaled so that chance gives 1."""
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    if pool.is_regression:
        forest = ExtraTreesRegressor(30, max_features=0.5, random_state=0).fit(X[train], y[train])
        return np.asarray((forest.predict(X[test]) - y[test]) ** 2 / y.var())
    classes = np.unique(y, return_inverse=True)[1]
    forest = ExtraTreesClassifier(30, random_state=0).fit(X[train], classes[train])
    return np.asarray((forest.predict(X[test]) != classes[test]) / (1 - 1 / (classes.max() + 1)))


def _has_hard_test_rows(pool: Pool, X: Array, y: Array) -> bool:
    """Code that splits by hand may have dropped rows from the training side alone.

    The test rows are then as hard as the training rows and the dropped ones together, and harder than the former.
    """
    fitted = np.random.default_rng(0).permutation(sample_positions(pool.fitted_rows, _MOST_ROWS))
    train, spared = np.array_split(fitted, 2)
    losses = _losses(pool, X, y, train, np.concatenate([spared, np.arange(pool.fitted_rows, len(y))]))
    kept, scored, dropped = np.split(losses, [len(spared), len(spared) + len(pool.fold.scored)])
    together = np.average([kept.mean(), dropped.mean()], weights=[pool.fitted_rows, len(dropped)])
    return bool(scored.mean() > (kept.mean() + together) / 2)


def _drop(pool: Pool, X: Array, y: Array) -> Drop:
    """The skill with the dropped rows, which follow the pool's in X and y, and without them."""
    test = np.arange(pool.fitted_rows, len(y))
    losses = _losses(pool, X, y, sample_positions(pool.fitted_rows, _MOST_ROWS), test)
    classes = np.zeros(len(y), int) if pool.is_regression else np.unique(y, return_inverse=True)[1]

    # Class by class, so that dropping much of an easy class or of a hard one changes nothing.
    errors, rises, variances = [], [], []
    for each in np.unique(classes[pool.fitted_rows : len(pool.ids)]):
        own, was_dropped = classes[test] == each, test >= len(pool.ids)
        scored, dropped = losses[own & ~was_dropped], losses[own & was_dropped]
        share = len(dropped) / np.count_nonzero(classes == each)
        errors.append(scored.mean())
        if len(dropped):
            rises.append(share * (dropped.mean() - scored.mean()))
            variances.append(share**2 * losses[own].var() * (1 / len(dropped) + 1 / len(scored)))
    control = 1 - float(np.mean(errors))
    z = float(sum(rises) / np.sqrt(sum(variances))) if any(variances) else 0.0
    return Drop(strict=control - float(sum(rises)) / len(errors), control=control, z=z)
