"""Building a run's scorecard."""

from __future__ import annotations

import statistics
from collections.abc import Mapping

from grd_jupyter.study.objective import Metric, Objective
from grd_jupyter.study.records import Run
from grd_jupyter.study.scorecard import BaselineScore, Difference, MetricScore, Scorecard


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


def difference(metric: Metric, reference: float, value: float) -> Difference:
    gain = metric.margin(value) - metric.margin(reference)
    percent = 100 * gain / abs(reference) if reference else None
    return Difference(
        metric=metric.name, reference=reference, value=value, improvement=gain, improvement_percent=percent
    )


def build_scorecard(run: Run, objective: Objective, baseline_runs: Mapping[str, Run]) -> Scorecard:
    scores = {
        metric.name: MetricScore(
            mean=run.metrics.get(metric.name),
            std=statistics.pstdev(run.per_fold[metric.name]) if metric.name in run.per_fold else None,
            per_fold=run.per_fold.get(metric.name, ()),
            threshold=metric.threshold,
            comparison=metric.comparison,
            weight=objective.weights[metric.name],
            result="PASS" if metric.met_by(run.metrics.get(metric.name)) else "FAIL",
        )
        for metric in objective.metrics
    }
    references = {name: other.metrics for name, other in baseline_runs.items()}
    for baseline in objective.baselines:
        if baseline.literature and baseline.expected is not None:
            references.setdefault(baseline.name, {objective.primary.name: baseline.expected})
    order = [baseline.name for baseline in objective.baselines]
    baselines = [
        BaselineScore(
            name=name,
            run=baseline_runs[name].name if name in baseline_runs else None,
            differences=tuple(
                difference(metric, references[name][metric.name], run.metrics[metric.name])
                for metric in objective.metrics
                if metric.name in references[name] and metric.name in run.metrics
            ),
        )
        for name in dict.fromkeys([*order, *references])
        if name in references
    ]
    return Scorecard(
        run=run.name,
        data_sha256=run.data[0].sha256 if run.data else None,
        metrics=scores,
        composite_score=composite(objective, run.metrics),
        overall_result="PASS" if all(score.result == "PASS" for score in scores.values()) else "FAIL",
        baselines=tuple(baselines),
        baseline_validation_skipped=run.baseline_validation_skipped,
    )
