"""Whether one run is better than another, or only luckier."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from grd_jupyter.evaluator.formulas import Array
from grd_jupyter.evaluator.intervals import informative_rows
from grd_jupyter.evaluator.metrics import known
from grd_jupyter.evaluator.predictions import Scored
from grd_jupyter.evaluator.samples import Sample
from grd_jupyter.evaluator.sampling import Spread, mean_of, row_numbers, units
from grd_jupyter.study.objective import Metric
from grd_jupyter.study.records import Run
from grd_jupyter.study.scorecard import Conclusion, Difference, Interval


class _Untestable(Exception):
    """With the reason, as a clause."""


@dataclass(frozen=True)
class _Rows:
    """The distinct rows that a run was scored on, in the file's order."""

    numbers: Array
    truth: Array


def shared_metrics(first: Run, second: Run) -> list[Metric]:
    """The metrics of both runs whose direction is known, with the second objective's weightiest first."""
    metrics: dict[str, Metric] = {}
    for objective in filter(None, [second.objective, first.objective]):
        for metric in (objective.primary, *objective.metrics):
            metrics.setdefault(metric.name, metric)
    for name, value in second.metrics.items():
        if meant := known(name):
            rising = meant.higher_is_better or value < 0  # scikit-learn's scorers negate a loss
            metrics.setdefault(
                name, Metric(name=name, threshold=0, comparison="greater_than" if rising else "less_than")
            )
    return [metric for name, metric in metrics.items() if name in first.metrics and name in second.metrics]


def difference(metric: Metric, first: Sample, second: Sample) -> Difference:
    """How much `second` improves on `first`. It is better, or worse, only if the 95% interval leaves out zero."""
    try:
        obstacle = _obstacle_to_pairing(first, second)
        spread = _unpaired(first, second) if obstacle else _paired(metric, first, second)
    except _Untestable as reason:
        return untested(metric, first.value, second.value, str(reason))

    # From the predictions where there are any: the rounding of a reported score is no evidence.
    before, after = (mean_of(side.measures).value if side.measures else side.value for side in (first, second))
    gain = metric.margin(after) - metric.margin(before)
    if math.isclose(before, after, rel_tol=1e-9):
        gain = 0.0
    if spread.error <= 1e-9 * abs(gain):  # every row agrees, which among a few can be chance
        spread = replace(spread, error=abs(gain) / math.sqrt(spread.freedom + 1))
    for side in (first, second):
        if side.folds and side.metric and side.metric.needs == "ranking":  # nearly all variance is the rare class's
            spread = replace(spread, freedom=min(spread.freedom, max(informative_rows(side.metric, side.folds) - 1, 1)))
    method = f"unpaired, because {obstacle}" if obstacle else f"paired on {spread.basis}"
    ends = Interval(lower=gain - spread.margin, upper=gain + spread.margin, method=method)
    conclusion: Conclusion = "inconclusive"
    if ends.lower > 0:
        conclusion = "better"
    elif ends.upper < 0:
        conclusion = "worse"
    tested = {
        "interval": ends,
        "p_value": spread.p_value(gain),
        "paired": not obstacle,
        "conclusion": conclusion,
        "explanation": f"{_in_words(metric.name, conclusion, gain, ends)} The test is {method}.",
    }
    return untested(metric, first.value, second.value, "").model_copy(update=tested)


def untested(metric: Metric, reference: float, value: float, reason: str) -> Difference:
    gain = metric.margin(value) - metric.margin(reference)
    standing = f"{_amounts(gain)[0]} {'ahead' if gain > 0 else 'behind'}" if gain else "level"
    return Difference(
        metric=metric.name,
        reference=reference,
        value=value,
        improvement=gain,
        improvement_percent=100 * gain / abs(reference) if reference else None,
        explanation=f"Inconclusive: {metric.name} is {standing}, but that cannot be tested, because {reason}.",
    )


def _amounts(*values: float) -> list[str]:
    """All with the decimals that the largest needs, so that one near zero reads 0.000 and not 3.8e-05."""
    largest = max(map(abs, values))
    if largest >= 100:
        return [f"{abs(value):,.0f}" for value in values]
    decimals = 2 if largest >= 1 else max(3, 1 - math.floor(math.log10(largest or 1)))
    return [f"{abs(value):.{decimals}f}" for value in values]


def _in_words(name: str, conclusion: Conclusion, gain: float, ends: Interval) -> str:
    if conclusion != "inconclusive":
        amount, least, most = _amounts(gain, *sorted([abs(ends.lower), abs(ends.upper)]))
        return f"{conclusion.title()} by {amount} in {name} (95% interval: by {least} to {most})."
    if math.isclose(ends.lower, ends.upper, abs_tol=1e-15):
        return f"Inconclusive: the two score alike in {name}, row for row."
    worse, better = _amounts(ends.lower, ends.upper)
    return f"Inconclusive: {name} could be anywhere from {worse} worse to {better} better."


def _obstacle_to_pairing(first: Sample, second: Sample) -> str:
    if first.data and second.data and first.data != second.data:
        return "the runs read different data"
    if not (first.folds and second.folds):
        return "per-fold scores do not show which rows were scored"
    ours, theirs = _rows(first.folds), _rows(second.folds)
    if ours is None or theirs is None:
        return "the test rows could not be traced to the data file"
    if not np.array_equal(ours.numbers, theirs.numbers):
        return "the runs were scored on different rows"
    if not _same_target(ours.truth, theirs.truth, regression=bool(first.metric and first.metric.is_regression)):
        raise _Untestable("the runs were scored against different targets")
    return ""


def _rows(folds: Sequence[Scored]) -> _Rows | None:
    if (rows := row_numbers(folds)) is None:
        return None
    numbers, places = np.unique(rows, return_index=True)
    return _Rows(numbers, np.concatenate([fold.truth.ravel() for fold in folds])[places].astype(float))


def _same_target(ours: Array, theirs: Array, *, regression: bool) -> bool:
    if regression:
        return bool(np.allclose(ours, theirs, rtol=1e-5, atol=1e-6 * np.abs(ours).max()))
    pairs = ours * (theirs.max() + 1) + theirs  # the classes may be numbered in another order
    return len(np.unique(pairs)) == len(np.unique(ours)) == len(np.unique(theirs))


def _paired(metric: Metric, first: Sample, second: Sample) -> Spread:
    """A row that is hard for both runs cancels, whichever fold each of them put it in."""
    before, after = (-_slope(metric, first.value), _slope(metric, second.value))
    influence = np.concatenate([before * mean_of(first.measures).influence, after * mean_of(second.measures).influence])
    spreads = _over_units(influence, [*first.folds, *second.folds])
    if _same_folds(first.folds, second.folds):
        pairs = zip(first.measures, second.measures, strict=True)
        spreads += _over_folds([before * ours.value + after * theirs.value for ours, theirs in pairs], spreads[0].basis)
    return _widest(spreads)


def _slope(metric: Metric, value: float) -> int:
    """1 where a higher value would be an improvement."""
    rising = value < metric.threshold if metric.comparison == "equal_to" else metric.comparison == "greater_than"
    return 1 if rising else -1


def _same_folds(ours: Sequence[Scored], theirs: Sequence[Scored]) -> bool:
    return len(ours) == len(theirs) and all(
        one.rows is not None and other.rows is not None and np.array_equal(np.sort(one.rows), np.sort(other.rows))
        for one, other in zip(ours, theirs, strict=True)
    )


def _unpaired(first: Sample, second: Sample) -> Spread:
    """Welch's test."""
    ours, theirs = _alone(first), _alone(second)
    error = math.hypot(ours.error, theirs.error)
    if not error:
        if not (first.folds and second.folds):
            raise _Untestable("the per-fold scores do not vary, and no predictions stand behind them")
        return Spread(0, min(ours.freedom, theirs.freedom), "")
    return Spread(error, 1 / sum((side.error / error) ** 4 / side.freedom for side in (ours, theirs)), "")


def _alone(sample: Sample) -> Spread:
    if sample.folds:
        spreads = _over_units(mean_of(sample.measures).influence, sample.folds)
        return _widest(spreads + _over_folds([each.value for each in sample.measures], ""))
    if len(sample.per_fold) < 2:
        raise _Untestable("one of the scores has neither recorded predictions that reproduce it nor per-fold values")
    count = len(sample.per_fold)
    share = 1 / count + 1 / (sample.distinct_folds - 1)  # Nadeau and Bengio's correction
    return Spread(statistics.stdev(sample.per_fold) * math.sqrt(share), count - 1, "")


def _over_units(influence: Array, folds: Sequence[Scored]) -> list[Spread]:
    found = units(influence, folds)
    if not found:
        raise _Untestable("a single row or group was scored")
    # Another sample would change the fitted models too, and all folds at once, since they train on each other's rows.
    # Nadeau and Bengio allow for that with the ratio of scored rows to training rows.
    trained_on = statistics.fmean(fold.trained_on for fold in folds)
    ratio = found[0].effective / trained_on if all(fold.trained_on for fold in folds) else 1
    spreads = [each.spread() for each in found]
    return [replace(spread, error=spread.error * math.sqrt(1 + ratio)) for spread in spreads]


def _over_folds(scores: Sequence[float], basis: str) -> list[Spread]:
    """A fit that is unstable moves a whole fold, which its rows cannot show."""
    count = len(scores)
    return [Spread(statistics.stdev(scores) / math.sqrt(count), count - 1, basis)] if count > 1 else []


def _widest(spreads: Sequence[Spread]) -> Spread:
    return max(spreads, key=lambda spread: spread.margin)
