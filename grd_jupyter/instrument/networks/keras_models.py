"""Keras models, on any back end. A model is known by its weights, so a saved and loaded one keeps its fit."""

from __future__ import annotations

import hashlib
import math
import sys
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from grd_jupyter.instrument.events import Call, Fitted, MetricComputed, RecordingFault, TablesAligned
from grd_jupyter.instrument.hashing import Array, numbers
from grd_jupyter.instrument.networks import outputs
from grd_jupyter.instrument.networks.weights import Weights, stride
from grd_jupyter.instrument.recorder import Arguments, Recorder

_PREDICTED_AT_ONCE = 128
"""A batch that fits in memory wherever the training's did: it needs no gradients."""
_METRICS = {
    **dict.fromkeys(("accuracy", "acc", "binary_accuracy"), "accuracy_score"),
    **dict.fromkeys(("categorical_accuracy", "sparse_categorical_accuracy"), "accuracy_score"),
    **dict.fromkeys(("mse", "mean_squared_error"), "mean_squared_error"),
    **dict.fromkeys(("mae", "mean_absolute_error"), "mean_absolute_error"),
    "root_mean_squared_error": "root_mean_squared_error",
}
_LOSSES = ("binary_crossentropy", "categorical_crossentropy", "sparse_categorical_crossentropy")


@dataclass(frozen=True)
class Training:
    fitted: Fitted
    labels: Array | None


@dataclass
class Models:
    recorder: Recorder
    _by_weights: dict[str, Training] = field(default_factory=dict)
    _checkpointed: Training | None = None
    """While a fit goes on: what the weights that it saves have learned."""

    def before_fit(self, call: Call, given: Arguments) -> Training | None:
        model, X, y = given.args[0], _as_table(given.get(1, "x")), given.get(2, "y")
        if X is None or not _is_array(y):
            self.recorder.emit(RecordingFault(message="Keras is followed only where fit is given arrays or frames"))
            return None
        labels, validation = outputs.as_labels(numbers(y)), given.get(8, "validation_data")
        held_out = _as_table(validation[0]) if isinstance(validation, tuple | list) else None
        if validation is None and (share := given.get(7, "validation_split")):
            self.recorder.emit(TablesAligned(tables=[self.recorder.table(X), self.recorder.table(labels)]))
            cut = math.floor(len(X) * (1 - share))  # the last rows, before any shuffling
            X, held_out, labels = X[:cut], X[cut:], labels[:cut]

        earlier = self._by_weights.get(_weights_key(model))
        watched = earlier.fitted.watched if earlier else ()
        shapes = [tuple(each.shape) for each in model.weights]
        fitted = Fitted(
            call=call,
            name=type(model).__name__,
            table=self.recorder.table(X),
            target=self.recorder.vector(labels),
            settings_hash=hashlib.sha256(repr(shapes).encode()).hexdigest()[:12],
            continues=(earlier.fitted.call.key,) if earlier else (),
        )
        choosers = [each for each in given.get(6, "callbacks") or () if _goes_by_validation(each)]
        if choosers and held_out is None and validation is not None:
            self.recorder.emit(RecordingFault(message="the validation data of a Keras callback could not be read"))
        chosen = (*watched, self.recorder.table(held_out)) if choosers and held_out is not None else watched
        # A checkpoint chooses nothing unless it is loaded, so its weights have a fit of their own.
        steers = any(not hasattr(each, "save_best_only") for each in choosers)
        checkpoint = replace(fitted, call=self.recorder.call("checkpoint"), watched=chosen)
        self._checkpointed = Training(checkpoint, labels)
        return Training(replace(fitted, watched=chosen if steers else watched), labels)

    def after_fit(self, model: Any, training: Training | None) -> None:
        checkpointed, self._checkpointed = self._checkpointed, None
        if training:
            if checkpointed and any(each is checkpointed for each in self._by_weights.values()):
                self.recorder.emit(checkpointed.fitted)
            self.recorder.emit(training.fitted)
            self._by_weights[_weights_key(model)] = training

    def on_save(self, model: Any) -> None:
        if self._checkpointed:
            self._by_weights[_weights_key(model)] = self._checkpointed

    def on_predict(self, call: Call, model: Any, X: Any, output: Any) -> str | None:
        """Returns the key of the predicted table."""
        training, rows = self._by_weights.get(_weights_key(model)), _as_table(X)
        if training is None or rows is None or not _is_array(output):
            message = "a Keras model was used whose training, rows or outputs could not be followed"
            self.recorder.emit(RecordingFault(message=message))
            return None
        table = self.recorder.table(rows)
        outputs.record(self.recorder, call, training.fitted.call.key, table, outputs.read(output, training.labels))
        return table

    def on_evaluate(self, call: Call, given: Arguments) -> None:
        """`evaluate` shows no predictions, so they are made again. `predict` would draw a random number for that."""
        model, X, y, output = given.args[0], given.get(1, "x"), given.get(2, "y"), None
        if (rows := _as_table(X)) is not None and _is_array(y):
            starts = range(0, len(rows), _PREDICTED_AT_ONCE)
            output = np.concatenate([model.predict_on_batch(_batch_of(X, start)) for start in starts])
        if table := self.on_predict(call, model, X, output):
            truth = self.recorder.vector(outputs.as_labels(numbers(y)))
            for name, value in _scores(model).items():
                score = self.recorder.call("score")
                self.recorder.emit(MetricComputed(call=score, name=name, value=value, truth=truth, table=table))


def _scores(model: Any) -> dict[str, float]:
    """Under scikit-learn's names. The loss counts only where it is all that there is."""
    results = {name: float(_to_numpy(value)) for name, value in model.get_metrics_result().items() if not value.shape}
    scores = {_METRICS.get(name, name): value for name, value in results.items() if name != "loss"}
    loss = str(getattr(model.loss, "name", model.loss))
    if loss in _METRICS or not scores:
        scores.setdefault("log_loss" if loss in _LOSSES else _METRICS.get(loss, "loss"), results["loss"])
    return scores


def _goes_by_validation(callback: Any) -> bool:
    return str(getattr(callback, "monitor", "")).startswith("val_") and getattr(callback, "save_best_only", True)


def _is_array(data: Any) -> bool:
    return hasattr(data, "shape")


def _as_table(X: Any) -> Any:
    """Several inputs side by side. None for a dataset or a generator, which cannot be read without using it."""
    if _is_array(X):
        return X
    inputs = list(X.values()) if isinstance(X, dict) else X
    if isinstance(inputs, list | tuple) and inputs and all(map(_is_array, inputs)):
        return np.column_stack([numbers(each) for each in inputs])
    return None


def _batch_of(X: Any, start: int) -> Any:
    def part(values: Any) -> Array:
        rows = _to_numpy(values[start : start + _PREDICTED_AT_ONCE])
        return rows.astype(np.float32) if rows.dtype in (np.float64, object) else rows

    return sys.modules["keras"].tree.map_structure(part, X)


def _to_numpy(values: Any) -> Array:
    values = getattr(values, "value", values) if hasattr(values, "trainable") else values
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)


def _weights_key(model: Any) -> str:
    matrices = [_to_numpy(each).ravel() for each in model.weights if len(each.shape) > 1]
    return Weights([each[:: stride(each.size)] for each in matrices]).key
