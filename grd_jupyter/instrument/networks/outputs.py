"""A network's last layer, read as the classes, probabilities or values that it stands for."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from grd_jupyter.instrument.events import Call, Predicted, PredictMethod
from grd_jupyter.instrument.hashing import Array
from grd_jupyter.instrument.recorder import Recorder

_ROUNDING = 1e-2
"""Probabilities at half precision add up to 1 within this."""
_LEAST_PROBABILITY = 1e-12
"""Keeps a logarithm finite."""


@dataclass(frozen=True)
class Reading:
    predicted: Array
    probabilities: Array | None = None
    """A column for each class. None for a regression."""

    def loss(self, labels: Array) -> float:
        """The cross-entropy, or the mean squared error of a regression."""
        if self.probabilities is None:
            return float(np.mean((self.predicted - labels) ** 2))
        is_label = np.arange(self.probabilities.shape[1]) == labels[:, None]
        return float(-np.log((self.probabilities * is_label).sum(axis=1) + _LEAST_PROBABILITY).mean())

    def accuracy(self, labels: Array) -> float:
        return float(np.mean(self.predicted == labels))


def as_labels(values: Array) -> Array:
    """One value a row, where they come as a column or one-hot."""
    values = np.asarray(values, np.float64).reshape(len(values), -1)
    if values.shape[1] == 1:
        return values[:, 0]
    is_one_hot = np.isin(values, (0, 1)).all() and (values.sum(axis=1) == 1).all()
    return values.argmax(axis=1).astype(np.float64) if is_one_hot else values


def read(output: Array, trained_on: Array | None) -> Reading:
    """The labels that the network was `trained_on` tell a classifier from a regression."""
    output = np.asarray(output, np.float64).reshape(len(output), -1)
    width = output.shape[1]
    are_classes = trained_on is not None and trained_on.ndim == 1 and np.isin(trained_on, range(max(width, 2))).all()
    if not are_classes:
        return Reading(output[:, 0] if width == 1 else output)
    are_shares = output.min() >= 0 and output.max() <= 1
    if width == 1:
        positive = output[:, 0] if are_shares else (1 + np.tanh(output[:, 0] / 2)) / 2  # the logistic function
        probabilities = np.column_stack([1 - positive, positive])
    elif are_shares and np.allclose(output.sum(axis=1), 1, atol=_ROUNDING):
        probabilities = output
    else:
        odds = np.exp(output - output.max(axis=1, keepdims=True))
        probabilities = odds / odds.sum(axis=1, keepdims=True)
    return Reading(probabilities.argmax(axis=1).astype(np.float64), probabilities)


def record(recorder: Recorder, call: Call, fit: str, table: str, reading: Reading, labels: Array | None = None) -> None:
    outputs: dict[PredictMethod, Array] = {"predict": reading.predicted}
    classes = None
    if reading.probabilities is not None:
        outputs["predict_proba"] = reading.probabilities
        classes = recorder.vector(np.arange(reading.probabilities.shape[1]))
    for method, values in outputs.items():
        output = recorder.vector(values)
        recorder.emit(
            Predicted(
                call=call,
                fit=fit,
                settings_hash=None,
                table=table,
                method=method,
                output=output,
                classes=classes,
                truth=recorder.optional_vector(labels),
            )
        )
