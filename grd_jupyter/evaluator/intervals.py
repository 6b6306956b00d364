"""95% intervals for what the fitted models would score, on average, on the population that the rows came from."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from grd_jupyter.evaluator.metrics import Known
from grd_jupyter.evaluator.predictions import Scored, compute, measure
from grd_jupyter.evaluator.sampling import Spread, Units, critical, mean_of, units
from grd_jupyter.study.scorecard import Interval

Ends = tuple[float, float]

SHARED_TRAINING = 1.4
"""Folds train on each other's rows, which raises the variance: hardly at all for a stable model, up to twofold for an
unstable one. The predictions cannot show which, so this allowance is set by benchmarks/calibration.py."""

_BIASED_ON_FEW_ROWS = ("average_precision", "r2")
_ROWS_WITHOUT_BIAS = 100_000
_ENOUGH_IN_A_CLASS = 50
_GRID_STEP = 0.0005
_NORMAL_CRITICAL = statistics.NormalDist().inv_cdf(0.975)


def interval(metric: Known, folds: Sequence[Scored]) -> Interval | None:
    """The interval of the mean over folds. None if a fold cannot be scored, or there is only one row or group.

    Rows, groups and stretches of time are each tried as the independent unit, and the widest answer stands.
    """
    measures = [measured for fold in folds if (measured := measure(metric, fold))]
    if not measures or len(measures) < len(folds):
        return None
    mean = mean_of(measures)
    bias = _bias(metric, folds, mean.value)
    candidates = []
    for each in units(mean.influence * math.sqrt(SHARED_TRAINING if len(folds) > 1 else 1), folds):
        ends = [
            mean.value,
            *(end for value in {mean.value, mean.value - bias} for end in _ends(metric, value, each, folds)),
        ]
        if metric.name == "roc_auc":
            ends += _of_few_positives(mean.value, folds)
        if not all(map(math.isfinite, ends)):
            return None
        candidates.append(Interval(lower=min(ends), upper=max(ends), method=f"from {each.spread().basis}"))
    return max(candidates, key=lambda candidate: candidate.upper - candidate.lower, default=None)


def _bias(metric: Known, folds: Sequence[Scored], value: float) -> float:
    """Small folds raise average precision and lower r2. Halving them about doubles that, which shows its size."""
    if metric.name not in _BIASED_ON_FEW_ROWS or sum(len(fold.truth) for fold in folds) > _ROWS_WITHOUT_BIAS:
        return 0.0
    rng, halves = np.random.default_rng(0), []
    for fold in list(folds) * max(1, 8 // len(folds)):
        order = rng.permutation(len(fold.truth))
        if not metric.is_regression:  # so that each half has its share of every class
            order = order[fold.truth.ravel()[order].argsort(kind="stable")]
        for half in (order[::2], order[1::2]):
            predicted, scores = (None if part is None else part[half] for part in (fold.predicted, fold.scores))
            if (score := compute(metric, Scored(fold.truth[half], predicted, scores))) is None:
                return 0.0
            halves.append(score)
    bias = statistics.fmean(halves) - value
    return min(bias, 0.0) if metric.is_regression else max(bias, 0.0)


def _ends(metric: Known, value: float, sampled: Units, folds: Sequence[Scored]) -> Ends:
    if metric.name == "r2":
        lower, upper = _of_loss(1 - value, sampled)
        return 1 - upper, 1 - lower
    if not metric.higher_is_better:
        return _of_loss(value, sampled)
    trials = min(sampled.effective, informative_rows(metric, folds))
    if metric.name == "mcc":
        spread = sampled.spread()
        lower, upper = _of_share((value + 1) / 2, Spread(spread.error / 2, spread.freedom, spread.basis), trials)
        return 2 * lower - 1, 2 * upper - 1
    spread = sampled.spread()
    if metric.needs == "ranking":  # nearly all of the variance is that of the rare class
        spread = replace(spread, freedom=max(min(spread.freedom, trials - 1), 1))
    return _of_share(value, spread, trials)


def _of_few_positives(auc: float, folds: Sequence[Scored]) -> list[float]:
    """Newcombe's score interval, which needs only the classes' sizes. Five positives cannot show their own spread."""
    counts = np.bincount(np.concatenate([fold.truth.ravel() for fold in folds]).astype(np.intp))
    few, many = int(counts[counts > 0].min()), int(counts.max())
    if few >= _ENOUGH_IN_A_CLASS:
        return []
    truths = np.linspace(0, 1, round(1 / _GRID_STEP) + 1)
    pairs = ((few + many) / 2 - 1) * ((1 - truths) / (2 - truths) + truths / (1 + truths))
    variance = truths * (1 - truths) * (1 + pairs) / (few * many)
    possible = truths[np.abs(truths - auc) <= _NORMAL_CRITICAL * np.sqrt(variance) + _GRID_STEP]
    return [float(possible[0]), float(possible[-1])]


def informative_rows(metric: Known, folds: Sequence[Scored]) -> int:
    """Finding all of 5 positives among 1,000 rows is 5 successes, not 1,000."""
    counts = np.bincount(np.concatenate([fold.truth.ravel() for fold in folds]).astype(np.intp))
    every_row_counts = metric.name == "accuracy" or metric.name.endswith(("_micro", "_weighted"))
    return int(counts.sum() if every_row_counts else counts[counts > 0].min())


def _of_share(share: float, spread: Spread, trials: float) -> Ends:
    """Clopper and Pearson's interval, for as many trials as would give this standard error (Korn and Graubard).

    `trials` stands in when the rows show no variation at all, as with a perfect score.
    """
    from scipy.special import betaincinv

    share = min(max(share, 0.0), 1.0)
    if min(share, 1 - share, spread.error) > 1e-12:
        trials = share * (1 - share) * (_NORMAL_CRITICAL / spread.margin) ** 2
    wins, losses = share * trials, (1 - share) * trials
    return (
        float(betaincinv(wins, losses + 1, 0.025)) if wins else 0.0,
        float(betaincinv(wins + 1, losses, 0.975)) if losses else 1.0,
    )


def _of_loss(loss: float, sampled: Units) -> Ends:
    """On the log scale, because a sample that misses the rare large errors looks both better and steadier."""
    if loss <= 0:
        return 0.0, 0.0
    with np.errstate(all="ignore"):
        factor = float(np.exp(sampled.spread(heavy_tailed=True).margin / loss))
    return loss / factor, loss * factor


def fold_interval(metric: Known | None, scores: Sequence[float], distinct: int | None = None) -> Interval | None:
    """Student's interval over per-fold scores, for a run whose predictions were not recorded.

    `distinct` is the number of folds in one pass over the rows, where the passes were repeated.
    """
    if len(scores) < 2 or min(scores) == max(scores):
        return None
    mean = statistics.fmean(scores)
    margin = critical(len(scores) - 1) * statistics.stdev(scores) / math.sqrt(distinct or len(scores))
    lower, upper = mean - margin, mean + margin
    if metric:
        floor = {"r2": -math.inf, "mcc": -1.0}.get(metric.name, 0.0)
        ceiling = 1.0 if metric.higher_is_better else math.inf
        if floor <= min(scores) and max(scores) <= ceiling:  # not so for percentages, or for a negated loss
            lower, upper = max(lower, floor), min(upper, ceiling)
    return Interval(lower=lower, upper=upper, method=f"from {len(scores)} per-fold scores, without the predictions")
