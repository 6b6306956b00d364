"""Building a run's scorecard."""

from __future__ import annotations

import statistics
from collections.abc import Mapping

from grd_jupyter.evaluator.comparison import difference, untested
from grd_jupyter.evaluator.samples import Folds, Sample
from grd_jupyter.study.objective import Metric, Objective
from grd_jupyter.study.records import Run
from grd_jupyter.study.scorecard import BaselineScore, Interval, MetricScore, Scorecard


def composite(objective: Objective, values: Mapping[str, float]) -> float | None:
    """A weighted score between 0 and 1 that is 0.5 when every metric sits on its threshold.

    Each metric counts by its margin relative to its threshold, so neither its direction nor its unit matters.
    None if a metric is missing.
    """
    total = 0.0
    for metric in objective.metrics:
        if metric.name not in values:
            return None
        margin = metric.margin(values[metric.name]) / (abs(metric.threshold) or 1)
        total += objective.weights[metric.name] * (0.5 + 0.5 * margin / (1 + abs(margin)))
    return total


def composite_interval(objective: Objective, scores: Mapping[str, MetricScore]) -> Interval | None:
    """The composite with every metric at the bad end of its interval, and at the good end.

    Exact for one metric. For several it errs wide, by taking them to move together.
    """
    worst, best = {}, {}
    for metric in objective.metrics:
        if not (ends := scores[metric.name].interval):
            return None
        nearest = min(max(metric.threshold, ends.lower), ends.upper)  # the best there is for `equal_to`
        worst[metric.name], _, best[metric.name] = sorted([ends.lower, nearest, ends.upper], key=metric.margin)
    lower, upper = composite(objective, worst), composite(objective, best)
    assert lower is not None and upper is not None
    return Interval(lower=lower, upper=upper, method="from the ends of the metrics' intervals")


def build_scorecard(
    run: Run, objective: Objective, baseline_runs: Mapping[str, Run], folds: Folds | None = None
) -> Scorecard:
    """`folds[run name][metric name]` are the recorded predictions of this run and the baselines, if any."""
    folds = folds or {}
    reported = [metric for metric in objective.metrics if metric.name in run.metrics]
    samples = {metric: Sample.of_run(run, metric.name, folds) for metric in reported}
    scores = {
        metric.name: _score(metric, objective.weights[metric.name], samples.get(metric)) for metric in objective.metrics
    }

    baselines = {}
    for baseline in objective.baselines:
        if baseline.literature and baseline.expected is not None:
            reason = "a published figure comes without predictions, and from rows that we cannot see"
            against = [
                untested(metric, baseline.expected, sample.value, reason)
                for metric, sample in samples.items()
                if metric == objective.primary
            ]
            baselines[baseline.name] = BaselineScore(name=baseline.name, run=None, differences=tuple(against))
    for name, other in baseline_runs.items():
        against = [
            difference(metric, Sample.of_run(other, metric.name, folds), sample)
            for metric, sample in samples.items()
            if metric.name in other.metrics
        ]
        baselines[name] = BaselineScore(name=name, run=other.name, differences=tuple(against))
    order = dict.fromkeys([*(baseline.name for baseline in objective.baselines), *baselines])

    return Scorecard(
        run=run.name,
        data_sha256=run.data[0].sha256 if run.data else None,
        metrics=scores,
        composite_score=composite(objective, run.metrics),
        composite_interval=composite_interval(objective, scores),
        overall_result="PASS" if all(score.result == "PASS" for score in scores.values()) else "FAIL",
        baselines=tuple(baselines[name] for name in order if name in baselines),
        baseline_validation_skipped=run.baseline_validation_skipped,
    )


def _score(metric: Metric, weight: float, sample: Sample | None) -> MetricScore:
    per_fold = sample.per_fold if sample else ()
    return MetricScore(
        mean=sample.value if sample else None,
        std=statistics.pstdev(per_fold) if per_fold else None,
        per_fold=per_fold,
        threshold=metric.threshold,
        comparison=metric.comparison,
        weight=weight,
        result="PASS" if sample and metric.met_by(sample.value) else "FAIL",
        interval=sample.interval() if sample else None,
    )
