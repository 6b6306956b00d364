"""What is known of one run's score on one metric: the number, its folds, and the predictions behind them."""

from __future__ import annotations

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from grd_jupyter.evaluator.formulas import Measure
from grd_jupyter.evaluator.intervals import fold_interval, interval
from grd_jupyter.evaluator.metrics import Known, known
from grd_jupyter.evaluator.predictions import Scored, measure
from grd_jupyter.evaluator.sampling import pooled
from grd_jupyter.study.records import Run
from grd_jupyter.study.scorecard import Interval

Folds = Mapping[str, Mapping[str, Sequence[Scored]]]
"""Recorded predictions, by the run's name and then the metric's."""

_SCALES = (1, -1, 100)
"""As defined, negated as scikit-learn's scorers do, and in percent."""


@dataclass(frozen=True)
class Sample:
    value: float
    metric: Known | None = None
    per_fold: tuple[float, ...] = ()
    folds: tuple[Scored, ...] = ()
    """Empty unless they reproduce `value`."""
    measures: tuple[Measure, ...] = ()
    """One for each of `folds`, in the units of `value`."""
    scale: float = 1
    data: frozenset[str] = frozenset()
    """The digests of the data files."""
    declared_folds: int | None = None

    @classmethod
    def of_run(cls, run: Run, name: str, folds: Folds) -> Sample:
        metric, value = known(name), run.metrics[name]
        recorded = tuple(folds.get(run.name, {}).get(name, ()))
        used, measures, scale = _reproduce(metric, value, recorded) if metric and recorded else ((), (), 1)
        return cls(
            value=value,
            metric=metric,
            per_fold=run.per_fold.get(name) or tuple(each.value for each in measures if len(measures) > 1),
            folds=used,
            measures=measures,
            scale=scale,
            data=frozenset(ref.sha256 for ref in run.data),
            declared_folds=run.objective.evaluation.k_folds if run.objective else None,
        )

    @classmethod
    def of_folds(cls, metric: Known, folds: Sequence[Scored]) -> Sample:
        """Raises ValueError if the metric cannot be computed on every fold."""
        measures = tuple(measured for fold in folds if (measured := measure(metric, fold)))
        if len(measures) < len(folds):
            raise ValueError(f"{metric.name} is undefined on {len(folds) - len(measures)} of the folds")
        scores = tuple(each.value for each in measures)
        return cls(statistics.fmean(scores), metric, scores if len(scores) > 1 else (), tuple(folds), measures)

    @property
    def distinct_folds(self) -> int:
        """Ten repeats of five folds are fifty scores, but only five folds' worth of rows."""
        return min(len(self.per_fold), self.declared_folds or len(self.per_fold))

    def interval(self) -> Interval | None:
        if not (self.metric and self.folds):
            return fold_interval(self.metric, self.per_fold, self.distinct_folds)
        found = interval(self.metric, self.folds)
        if found is None:
            return None
        lower, upper = sorted([self.scale * found.lower, self.scale * found.upper])
        return Interval(lower=lower, upper=upper, method=found.method)


def _reproduce(
    metric: Known, reported: float, recorded: tuple[Scored, ...]
) -> tuple[tuple[Scored, ...], tuple[Measure, ...], float]:
    """The predictions, arranged and scaled so that they give the reported value. Others say nothing about it."""
    found = []
    for folds in (recorded, (pooled(recorded),))[: len(recorded)]:
        measures = [measured for fold in folds if (measured := measure(metric, fold))]
        if len(measures) < len(folds):
            continue
        for scale in _SCALES:
            value = scale * statistics.fmean(each.value for each in measures)
            if math.isclose(value, reported, rel_tol=0.005) or any(round(value, n) == reported for n in (2, 3, 4)):
                scaled = tuple(Measure(scale * each.value, scale * each.influence) for each in measures)
                found.append((abs(value - reported), (folds, scaled, scale)))
        if found and math.isclose(found[0][0], 0, abs_tol=1e-12):
            break
    return min(found, key=lambda match: match[0])[1] if found else ((), (), 1)
