"""Recorded predictions, and the scores that follow from them. NumPy only: scikit-learn takes seconds to import."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from grd_jupyter.evaluator import formulas
from grd_jupyter.evaluator.formulas import Array, Measure
from grd_jupyter.evaluator.metrics import Known

MOST_CLASSES = 100_000


@dataclass(frozen=True)
class Scored:
    """One fold's recorded predictions. Row numbers, group codes and time ranks mean the same in every fold."""

    truth: Array
    """Class indices from 0, where 1 is the positive class; or values."""
    predicted: Array | None
    """Class indices, or values."""
    scores: Array | None = None
    """The score or probability of class 1, or a column for each class."""
    rows: Array | None = None
    """Each row's number in the data file, for pairing two runs."""
    trained_on: int = 0
    """How many rows were in the fit; 0 if that is unknown."""
    groups: Array | None = None
    times: Array | None = None


def compute(metric: Known, fold: Scored) -> float | None:
    """The metric as scikit-learn defines it. None if what it needs was not recorded, or if it is undefined.

    With more than two classes, plain f1, precision, recall and the ranking metrics are the mean over the classes.
    """
    measured = measure(metric, fold)
    return measured.value if measured else None


def measure(metric: Known, fold: Scored) -> Measure | None:
    """The metric, with each row's influence on it."""
    with np.errstate(all="ignore"):  # an overflow shows as a value that is not finite
        measured = _regression(metric, fold) if metric.is_regression else _classification(metric, fold)
    return measured if measured and math.isfinite(measured.value) else None


def constant(metric: Known, fold: Scored) -> float | None:
    """What the best prediction that is the same for every row would score on these rows."""
    rows = len(fold.truth)
    if metric.is_regression:
        values = _values(fold.truth, rows)
        if values is None:
            return None
        return compute(metric, Scored(values, np.full(rows, _best_value(metric.name, values))))

    truth = _labels(fold.truth, rows)
    if truth is None:
        return None
    classes = _classes(truth, _labels(fold.predicted, rows), _columns(fold.scores, rows))
    shares = np.bincount(truth, minlength=classes) / rows
    if metric.needs != "labels":
        return compute(metric, Scored(truth, None, np.broadcast_to(shares, (rows, classes))))
    candidates = {int(shares.argmax()), 1}
    return max(formulas.of_labels(metric.name, truth, np.full(rows, label), classes).value for label in candidates)


def _best_value(name: str, truth: Array) -> float:
    if name == "mae":
        return float(np.median(truth))
    if name == "rmsle" and truth.min() > -1:
        return math.expm1(np.log1p(truth).mean())
    if name == "mape":  # the median, with each value weighted as the metric weights its error
        ordered = np.sort(truth)
        weight = (1 / np.maximum(np.abs(ordered), formulas.EPSILON)).cumsum()
        return float(ordered[weight.searchsorted(weight[-1] / 2)])
    if name == "median_absolute_error":  # the middle of the shortest stretch that holds more than half of the values
        ordered, half = np.sort(truth), len(truth) // 2
        start = (ordered[half:] - ordered[: len(truth) - half]).argmin()
        return float(ordered[start] + ordered[start + half]) / 2
    return float(truth.mean())


def _regression(metric: Known, fold: Scored) -> Measure | None:
    truth, predicted = (_values(recorded, len(fold.truth)) for recorded in (fold.truth, fold.predicted))
    return None if truth is None or predicted is None else formulas.of_values(metric.name, truth, predicted)


def _classification(metric: Known, fold: Scored) -> Measure | None:
    rows = len(fold.truth)
    truth, scores = _labels(fold.truth, rows), _columns(fold.scores, rows)
    if truth is None:
        return None
    if metric.needs == "labels":
        predicted = _labels(fold.predicted, rows)
        if fold.predicted is None and scores is not None and (scores.shape[1] > 2 or _are_probabilities(scores)):
            predicted = scores.argmax(axis=1)
        if predicted is None:
            return None
        return formulas.of_labels(metric.name, truth, predicted, _classes(truth, predicted, scores))
    if scores is None or truth.max() >= scores.shape[1]:
        return None
    if metric.needs == "ranking":
        return formulas.of_ranking(metric.name, truth, scores)
    return formulas.of_probabilities(metric.name, truth, scores) if _are_probabilities(scores) else None


def _values(recorded: Array | None, rows: int) -> Array | None:
    if recorded is None or not rows or recorded.size != rows or recorded.dtype.kind not in "biuf":
        return None
    return recorded.ravel().astype(float) if np.isfinite(recorded).all() else None


def _labels(recorded: Array | None, rows: int) -> Array | None:
    values = _values(recorded, rows)
    if values is None or values.min() < 0 or values.max() >= MOST_CLASSES:
        return None
    labels = values.astype(np.intp)
    return labels if (labels == values).all() else None


def _columns(scores: Array | None, rows: int) -> Array | None:
    """The scores with a column for each class."""
    if scores is None or not scores.size or len(scores) != rows or not np.isfinite(scores).all():
        return None
    columns = (scores if scores.dtype.kind == "f" else scores.astype(float)).reshape(rows, -1)
    return np.hstack([1 - columns, columns]) if columns.shape[1] == 1 else columns


def _are_probabilities(scores: Array) -> bool:
    return bool(scores.min() >= 0 and scores.max() <= 1)


def _classes(truth: Array, predicted: Array | None, scores: Array | None) -> int:
    highest = max(1, truth.max(), 0 if predicted is None else predicted.max())
    return max(int(highest) + 1, 0 if scores is None else scores.shape[1])
