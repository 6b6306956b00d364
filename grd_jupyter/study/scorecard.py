"""SCORECARD.json: each metric against its threshold and against the baselines."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from grd_jupyter.study.files import Record, Value
from grd_jupyter.study.objective import Comparison
from grd_jupyter.study.records import now

Conclusion = Literal["better", "worse", "inconclusive"]


class Interval(Value):
    """A 95% interval."""

    lower: float
    upper: float
    method: str


class MetricScore(Value):
    mean: int | float | None
    std: float | None
    per_fold: tuple[float, ...]
    threshold: float
    comparison: Comparison
    weight: float
    result: Literal["PASS", "FAIL"]
    interval: Interval | None = None


class Difference(Value):
    """One metric of a run against the same metric of a reference."""

    metric: str
    reference: float
    value: float
    improvement: float
    """Positive when the run is better, whichever way the metric points."""
    improvement_percent: float | None
    interval: Interval | None = None
    """Of the improvement."""
    p_value: float | None = None
    """Two-sided."""
    paired: bool = False
    conclusion: Conclusion = "inconclusive"
    explanation: str = ""
    """The conclusion in plain words, with what it rests on."""


ADDED_VALUE = "metrics/added_value.json"


class AddedValue(Record):
    """A model of all usable columns, against one without the hypothesis's own."""

    features: tuple[str, ...]
    others: tuple[str, ...]
    difference: Difference


class BaselineScore(Value):
    name: str
    run: str | None
    """None for a figure from the literature."""
    differences: tuple[Difference, ...]


class Scorecard(Record):
    run: str
    evaluated_at: str = Field(default_factory=now)
    data_sha256: str | None
    metrics: dict[str, MetricScore]
    composite_score: float | None
    composite_interval: Interval | None = None
    composite_threshold: float = 0.5
    overall_result: Literal["PASS", "FAIL"]
    baselines: tuple[BaselineScore, ...]
    baseline_validation_skipped: bool
