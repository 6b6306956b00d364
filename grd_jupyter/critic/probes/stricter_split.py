"""Train the user's model under folds that keep suspected relatives together, against a control that does not."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.probes import refit
from grd_jupyter.critic.probes.probe import Probe
from grd_jupyter.critic.probes.results import StricterSplitResult
from grd_jupyter.critic.probes.runner import Inconclusive, Rerun, Variant
from grd_jupyter.critic.relatives import confirmation
from grd_jupyter.critic.screens.pool import Folds, Pool
from grd_jupyter.critic.screens.results import Relatives

_MOST_CONFIRMED = 3
_MOST_OTHER_MODELS = 4


@dataclass(frozen=True)
class _Trial:
    relatives: Relatives
    pool: Pool
    folds: Folds
    """The grouped ones, then their control, and for a series perhaps one of the later rows."""

    @classmethod
    def of(cls, relatives: Relatives, pool: Pool) -> _Trial:
        folds = pool.grouped_folds(relatives.groups, in_turn=relatives.kind == "time")
        later = [pool.later_fold(relatives.groups)] if relatives.is_tried_on_later_rows else []
        return cls(relatives, pool, folds + pool.control_folds(folds, relatives.kept_apart) + later)


class StricterSplit(Probe):
    """First with the best model, and then, where that gains nothing from a test set of copies, with the others."""

    name = "stricter_splits"

    def plan(self, context: Context) -> Sequence[Variant]:
        if self.reads == 0:
            self._trials = list(_of_the_best_model(context))
            return [refit.variant(context, self.reruns, trial.pool, trial.folds) for trial in self._trials]
        self._trials, variants = [], []
        for trial in _of_the_other_models(context) if self.reads == 1 else ():
            with contextlib.suppress(Inconclusive):
                variants.append(refit.variant(context, self.reruns, trial.pool, trial.folds))
                self._trials.append(trial)
        return variants

    def read(self, context: Context, done: Sequence[Rerun]) -> tuple[StricterSplitResult, ...]:
        results = list(context.probes.stricter_splits)
        for trial, rerun in zip(self._trials, done, strict=True):
            with contextlib.suppress(Inconclusive):
                results.append(_result(context, trial, rerun))
        if not results:
            raise Inconclusive("the model could not be trained again on other rows")
        return tuple(results)


def _of_the_best_model(context: Context) -> Iterator[_Trial]:
    suspected = [each for each in context.relatives() if each.is_suspected]
    for relatives in suspected[:_MOST_CONFIRMED]:
        pool = Pool.of_any_tables(context, context.fold_of(relatives.prediction))
        assert pool
        yield _Trial.of(relatives, pool)


def _of_the_other_models(context: Context) -> Iterator[_Trial]:
    """One of each kind. The best may be a linear one, beside a forest that owes its score to the copies."""
    for relatives in context.relatives():
        result = confirmation(context, relatives)
        if not (relatives.are_mostly_copies and result) or relatives.matters(result.drop):
            continue
        best = context.fold_of(relatives.prediction)
        last_folds = [fold for claim in context.claims for fold in context.folds(claim)[-1:]]
        others = {fold.fit.name: fold for fold in last_folds if fold.has_the_rows_of(best)}
        others.pop(best.fit.name, None)
        for fold in list(others.values())[:_MOST_OTHER_MODELS]:
            if pool := Pool.of_any_tables(context, fold):
                yield _Trial.of(relatives, pool)
        return


def _result(context: Context, trial: _Trial, rerun: Rerun) -> StricterSplitResult:
    relatives, pool, folds = trial.relatives, trial.pool, trial.folds
    refitted = refit.predictions(context, pool, folds, rerun)
    predicted = [each.outputs["predict"] for each in refitted]
    half = len(folds) // 2
    strict, control, both = slice(half), slice(half, 2 * half), slice(2 * half)
    later = None
    if relatives.is_tried_on_later_rows:
        later = pool.drop_on(folds[-1][1], predicted[-1], folds[control], predicted[control])
    return StricterSplitResult(
        kind=relatives.kind,
        column=relatives.column,
        prediction=relatives.prediction,
        other_model=None if pool.fold.prediction == relatives.prediction else pool.fold.prediction,
        drop=pool.drop(relatives.groups, folds[both], predicted[both]),
        strict_scores=refit.scores(context, pool, refitted[strict]),
        control_scores=refit.scores(context, pool, refitted[control]),
        on_later_rows=later,
    )
