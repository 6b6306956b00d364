"""95% intervals for what the fitted models would score, on average, on the population that the rows came from."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence

import numpy as np

from grd_jupyter.evaluator.metrics import Known
from grd_jupyter.evaluator.predictions import Scored, measure
from grd_jupyter.evaluator.sampling import Spread, Units, critical, mean_of, units
from grd_jupyter.study.scorecard import Interval

Ends = tuple[float, float]

_NORMAL_CRITICAL = statistics.NormalDist().inv_cdf(0.975)


def interval(metric: Known, folds: Sequence[Scored]) -> Interval | None:
    """The interval of the mean over folds. None if a fold cannot be scored, or there is only one row or group.

    Rows, groups and stretches of time are each tried as the independent unit, and the widest answer stands.
    """
    measures = [measured for fold in folds if (measured := measure(metric, fold))]
    if not measures or len(measures) < len(folds):
        return None
    mean = mean_of(measures)
    candidates = []
    for each in units(mean.influence, folds):
        lower, upper = _ends(metric, mean.value, each, folds)
        if not math.isfinite(upper - lower):
            return None
        method = f"from {each.spread().basis}"
        candidates.append(Interval(lower=min(lower, mean.value), upper=max(upper, mean.value), method=method))
    return max(candidates, key=lambda candidate: candidate.upper - candidate.lower, default=None)


def _ends(metric: Known, value: float, sampled: Units, folds: Sequence[Scored]) -> Ends:
    if metric.name == "r2":
        lower, upper = _of_loss(1 - value, sampled)
        return 1 - upper, 1 - lower
    if not metric.higher_is_better:
        return _of_loss(value, sampled)
    trials = min(sampled.effective, _informative_rows(metric, folds))
    if metric.name == "mcc":
        spread = sampled.spread()
        lower, upper = _of_share((value + 1) / 2, Spread(spread.error / 2, spread.freedom, spread.basis), trials)
        return 2 * lower - 1, 2 * upper - 1
    return _of_share(value, sampled.spread(), trials)


def _informative_rows(metric: Known, folds: Sequence[Scored]) -> int:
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


def fold_interval(metric: Known | None, scores: Sequence[float]) -> Interval | None:
    """Student's interval over per-fold scores, for a run whose predictions were not recorded."""
    if len(scores) < 2 or min(scores) == max(scores):
        return None
    mean, margin = statistics.fmean(scores), critical(len(scores) - 1) * statistics.stdev(scores) / len(scores) ** 0.5
    lower, upper = mean - margin, mean + margin
    if metric:
        floor = {"r2": -math.inf, "mcc": -1.0}.get(metric.name, 0.0)
        ceiling = 1.0 if metric.higher_is_better else math.inf
        if floor <= min(scores) and max(scores) <= ceiling:  # not so for percentages, or for a negated loss
            lower, upper = max(lower, floor), min(upper, ceiling)
    return Interval(lower=lower, upper=upper, method=f"from {len(scores)} per-fold scores, without the predictions")
