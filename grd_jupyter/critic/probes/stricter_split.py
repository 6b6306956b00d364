"""Train the user's model under folds that keep suspected relatives together, against a control that does not."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.evidence import Relatives, StricterSplitResult
from grd_jupyter.critic.probes import refit
from grd_jupyter.critic.probes.probe import Probe
from grd_jupyter.critic.probes.runner import Inconclusive, Rerun, Variant
from grd_jupyter.critic.screens.pool import Folds, Pool

_MOST_CONFIRMED = 3


class StricterSplit(Probe):
    name = "stricter_splits"

    def plan(self, context: Context) -> Sequence[Variant]:
        if self.reads:
            return []
        suspected = [each for each in context.relatives() if each.is_suspected]
        self._trials: list[tuple[Relatives, Pool, Folds]] = []
        for relatives in suspected[:_MOST_CONFIRMED]:
            pool = Pool.of(context, context.fold_of(relatives.prediction))
            assert pool
            folds = pool.grouped_folds(relatives.groups, in_turn=relatives.kind == "time")
            later = [pool.later_fold(relatives.groups)] if relatives.is_tried_on_later_rows else []
            self._trials.append((relatives, pool, folds + pool.control_folds(folds) + later))
        return [refit.variant(context, self.reruns, pool, folds) for _, pool, folds in self._trials]

    def read(self, context: Context, done: Sequence[Rerun]) -> tuple[StricterSplitResult, ...]:
        results = []
        for (relatives, pool, folds), rerun in zip(self._trials, done, strict=True):
            with contextlib.suppress(Inconclusive):
                refitted = refit.predictions(context, pool, folds, rerun)
                predicted = [each.outputs["predict"] for each in refitted]
                half = len(folds) // 2
                strict, control, both = slice(half), slice(half, 2 * half), slice(2 * half)
                later = None
                if relatives.is_tried_on_later_rows:
                    later = pool.drop_on(folds[-1][1], predicted[-1], folds[control], predicted[control])
                result = StricterSplitResult(
                    kind=relatives.kind,
                    column=relatives.column,
                    prediction=relatives.prediction,
                    drop=pool.drop(relatives.groups, folds[both], predicted[both]),
                    strict_scores=refit.scores(context, pool, refitted[strict]),
                    control_scores=refit.scores(context, pool, refitted[control]),
                    on_later_rows=later,
                )
                results.append(result)
        if not results:
            raise Inconclusive("the model could not be trained again on other rows")
        return tuple(results)
