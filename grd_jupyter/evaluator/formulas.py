"""Each metric's arithmetic, with how much every row moves it.

A row's influence is the derivative of the metric with respect to that row's weight. Influences sum to zero and their
squares sum to the metric's variance, so one pass gives what a bootstrap would need a thousand for.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

EPSILON = float(np.finfo(np.float64).eps)
_SHARE_OF_ACTUAL = {"precision": 0.0, "f1": 0.5, "recall": 1.0}


@dataclass(frozen=True)
class Measure:
    value: float
    influence: Array


def _mean(per_row: Array) -> Measure:
    value = float(per_row.mean())
    return Measure(value, (per_row - value) / len(per_row))


def _root(squared: Measure) -> Measure:
    value = math.sqrt(squared.value)
    return Measure(value, squared.influence / (2 * value or 1))


def _median(per_row: Array) -> Measure:
    # The density at the median is read from the ranks that bound its 95% interval (Woodruff's method).
    reach = min(0.5, 1 / math.sqrt(len(per_row)))
    below, value, above = np.quantile(per_row, [0.5 - reach, 0.5, 0.5 + reach])
    return Measure(float(value), _mean(np.sign(per_row - value)).influence * (above - below) / (4 * reach))


def of_values(name: str, truth: Array, predicted: Array) -> Measure | None:
    error = np.abs(truth - predicted)
    match name:
        case "mse":
            return _mean(error**2)
        case "rmse":
            return _root(_mean(error**2))
        case "mae":
            return _mean(error)
        case "median_absolute_error":
            return _median(error)
        case "mape":
            return _mean(error / np.maximum(np.abs(truth), EPSILON))
        case "rmsle" if min(truth.min(), predicted.min()) > -1:
            return _root(_mean((np.log1p(truth) - np.log1p(predicted)) ** 2))
        case "r2" if np.ptp(truth) > 0:
            residual, total = _mean(error**2), _mean((truth - truth.mean()) ** 2)
            unexplained = residual.value / total.value
            return Measure(1 - unexplained, (unexplained * total.influence - residual.influence) / total.value)
    return None


def of_labels(name: str, truth: Array, predicted: Array, classes: int) -> Measure:
    """As in scikit-learn, a ratio with nothing to divide by counts as 0."""
    right = truth == predicted
    if name == "accuracy" or name.endswith("_micro"):
        return _mean(right)
    hits, actual, called = (
        np.bincount(labels, minlength=classes).astype(float) for labels in (truth[right], truth, predicted)
    )
    if name == "mcc":
        return _matthews(truth, predicted, actual, called)

    kind, _, average = ("recall", "", "balanced") if name == "balanced_accuracy" else name.partition("_")
    if average == "weighted":
        weights = actual
    elif average == "balanced":
        weights = np.sign(actual)
    elif average == "macro" or classes > 2:
        weights = np.sign(actual + called)
    else:
        weights = np.array([0.0, 1.0])
    weights = weights / weights.sum()

    share = _SHARE_OF_ACTUAL[kind]
    size = share * actual + (1 - share) * called
    size[size == 0] = np.inf
    ratio, slope = hits / size, weights / size
    value = float(weights @ ratio)
    influence = slope[truth] * (right - share * ratio[truth]) - (1 - share) * (slope * ratio)[predicted]
    if average == "weighted":
        influence += (ratio[truth] - value) / len(truth)
    return Measure(value, influence)


def _matthews(truth: Array, predicted: Array, actual: Array, called: Array) -> Measure:
    rows, right = float(len(truth)), truth == predicted
    actual_spread, called_spread = rows**2 - actual @ actual, rows**2 - called @ called
    scale = math.sqrt(actual_spread * called_spread)
    if not scale:
        return Measure(0.0, np.zeros(len(truth)))
    value = float((right.sum() * rows - actual @ called) / scale)
    agreement = (right * rows + right.sum() - called[truth] - actual[predicted]) / scale
    spread = (rows - actual[truth]) / actual_spread + (rows - called[predicted]) / called_spread
    return Measure(value, agreement - value * spread)


def of_ranking(name: str, truth: Array, scores: Array) -> Measure | None:
    """With more than two classes, the mean of each class against the rest."""
    classes = range(scores.shape[1]) if scores.shape[1] > 2 else [1]
    value, influence = 0.0, np.zeros(len(truth))
    for index in classes:
        positive = truth == index
        if not positive.any() or (name == "roc_auc" and positive.all()):
            return None
        level = np.unique(-scores[:, index], return_inverse=True)[1]  # 0 is the highest score, and ties share a level
        one = (_roc_auc if name == "roc_auc" else _average_precision)(positive, level)
        value += one.value
        influence += one.influence
    return Measure(value / len(classes), influence / len(classes))


def _roc_auc(positive: Array, level: Array) -> Measure:
    positives = np.bincount(level, positive)
    negatives = np.bincount(level) - positives
    negatives_beaten = 1 - (negatives.cumsum() - negatives / 2) / negatives.sum()
    positives_above = (positives.cumsum() - positives / 2) / positives.sum()
    value = float(positives @ negatives_beaten / positives.sum())
    if_positive, if_negative = (negatives_beaten - value) / positives.sum(), (positives_above - value) / negatives.sum()
    return Measure(value, np.where(positive, if_positive[level], if_negative[level]))


def _average_precision(positive: Array, level: Array) -> Measure:
    positives, called = np.bincount(level, positive), np.bincount(level).cumsum()
    precision, recall_step = positives.cumsum() / called, positives / positives.sum()
    value = float(recall_step @ precision)
    # A row enters the precision at its own level and at every lower one.
    if_negative = -(recall_step * precision / called)[::-1].cumsum()[::-1]
    extra = (recall_step / called)[::-1].cumsum()[::-1] + (precision - value) / positives.sum()
    return Measure(value, if_negative[level] + positive * extra[level])


def of_probabilities(name: str, truth: Array, probabilities: Array) -> Measure:
    given = probabilities[np.arange(len(truth)), truth].astype(float)
    if name == "log_loss":
        floor = float(np.finfo(probabilities.dtype).eps)
        return _mean(-np.log(given.clip(floor, 1 - floor)))
    squared = np.square(probabilities, dtype=float).sum(axis=1) - given**2 + (1 - given) ** 2
    return _mean(squared / 2 if probabilities.shape[1] == 2 else squared)
