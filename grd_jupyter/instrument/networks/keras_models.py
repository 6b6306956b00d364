"""Keras models, on any back end. A model is known by its weights, so a saved and loaded one keeps its fit."""

from __future__ import annotations

import contextlib
import hashlib
import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from grd_jupyter.instrument import replay
from grd_jupyter.instrument.events import Call, EpochsScored, Fitted, MetricComputed, RecordingFault, TablesAligned
from grd_jupyter.instrument.hashing import Array, numbers
from grd_jupyter.instrument.networks import outputs
from grd_jupyter.instrument.networks.keras_inputs import as_table, callbacks_of, is_array, part_of, to_numpy, unpacked
from grd_jupyter.instrument.networks.keras_replay import KerasFit, can_be_replayed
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
_OTHER_METRICS = ("auc", "precision", "recall")
"""These keep Keras's names, since it computes them in its own way, as the AUC from 200 cut-offs."""
_LOSSES = ("binary_crossentropy", "categorical_crossentropy", "sparse_categorical_crossentropy")


@dataclass(frozen=True)
class Training:
    fitted: Fitted
    labels: Array | None
    validation: tuple[Any, Any] | None = None
    """The rows that are scored after each epoch, and their labels."""
    replayable: KerasFit | None = None


@dataclass
class Models:
    recorder: Recorder
    _by_weights: dict[str, Training] = field(default_factory=dict)
    _checkpointed: Training | None = None
    """While a fit goes on: what the weights that it saves have learned."""

    def before_fit(self, call: Call, given: Arguments) -> Training | None:
        model, (inputs, y) = given.args[0], unpacked(given.get(1, "x"), given.get(2, "y"))
        X = as_table(inputs)
        if X is None or not is_array(y):
            self.recorder.emit(RecordingFault(message="the rows that Keras's fit was given could not be read"))
            return None
        labels, validation = outputs.as_labels(numbers(y)), given.get(8, "validation_data")
        X_valid, y_valid = validation[:2] if isinstance(validation, tuple | list) else unpacked(validation, None)
        held_out = as_table(X_valid)
        if validation is None and (share := given.get(7, "validation_split")):
            self.recorder.emit(TablesAligned(tables=[self.recorder.table(X), self.recorder.table(labels)]))
            cut = math.floor(len(X) * (1 - share))  # the last rows, before any shuffling
            X_valid, y_valid = part_of(inputs, slice(cut, None)), labels[cut:]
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
        choosers = [each for each in callbacks_of(given) if _goes_by_validation(each)]
        if choosers and held_out is None and validation is not None:
            self.recorder.emit(RecordingFault(message="the validation data of a Keras callback could not be read"))
        chosen = (*watched, self.recorder.table(held_out)) if choosers and held_out is not None else watched
        # A checkpoint chooses nothing unless it is loaded, so its weights have a fit of their own.
        steers = any(not hasattr(each, "save_best_only") for each in choosers)
        checkpoint = replace(fitted, call=self.recorder.call("checkpoint"), watched=chosen)
        self._checkpointed = Training(checkpoint, labels)
        scored = (X_valid, y_valid) if held_out is not None and is_array(y_valid) else None
        replayable = None
        if replay.is_on(self.recorder) and can_be_replayed(given) and (scored or validation is None):
            with contextlib.suppress(Exception):  # a layer of the user's own may have no config, and is trained again
                sides = [(X, labels), *([(held_out, y_valid)] if scored else [])]
                replayable = KerasFit(given, [(self.recorder.table(rows), numbers(y)) for rows, y in sides])
        return Training(replace(fitted, watched=chosen if steers else watched), labels, scored, replayable)

    def after_fit(
        self,
        model: Any,
        training: Training | None,
        history: dict[str, Any],
        *,
        seconds: float,
        cpu_seconds: float,
        is_saved: bool,
    ) -> None:
        checkpointed, self._checkpointed = self._checkpointed, None
        if training:
            if checkpointed and any(each is checkpointed for each in self._by_weights.values()):
                self.recorder.emit(checkpointed.fitted)
            self.recorder.emit(replace(training.fitted, seconds=seconds, cpu_seconds=cpu_seconds, is_saved=is_saved))
            self._by_weights[_weights_key(model)] = replace(training, validation=None, replayable=None)
            self._record_history(model, training, history)

    def _record_history(self, model: Any, training: Training, history: dict[str, Any]) -> None:
        """Under a fit of its own, since a number that is picked from the history does not change the model."""
        names = {key: _name_of(model, key.removeprefix("val_")) for key in history if key.startswith("val_")}
        names = {key: name for key, name in names.items() if name in (*_METRICS.values(), *_OTHER_METRICS)}
        if training.validation is None or not names:
            return
        X, y = training.validation
        fitted = replace(training.fitted, call=self.recorder.call("history"))
        self.recorder.emit(fitted)
        reading, table = outputs.read(_predicted(model, X), training.labels), self.recorder.table(as_table(X))
        outputs.record(self.recorder, self.recorder.call("validation"), fitted.call.key, table, reading)
        truth = self.recorder.vector(outputs.as_labels(numbers(y)))
        for key, name in names.items():
            self.recorder.emit(EpochsScored(name=name, values=list(map(float, history[key])), truth=truth))

    def is_trained(self, model: Any) -> bool:
        return bool(self._by_weights) and _weights_key(model) in self._by_weights

    def on_save(self, model: Any) -> None:
        if self._checkpointed:
            self._by_weights[_weights_key(model)] = self._checkpointed

    def on_predict(self, call: Call, model: Any, X: Any, output: Any) -> str | None:
        """Returns the key of the predicted table."""
        training, rows = self._by_weights.get(_weights_key(model)), as_table(unpacked(X, None, in_order=True)[0])
        if training is None or rows is None or not is_array(output):
            message = "a Keras model was used whose training, rows or outputs could not be followed"
            self.recorder.emit(RecordingFault(message=message))
            return None
        table = self.recorder.table(rows)
        outputs.record(self.recorder, call, training.fitted.call.key, table, outputs.read(output, training.labels))
        return table

    def on_evaluate(self, call: Call, given: Arguments) -> None:
        """`evaluate` shows no predictions, so they are made again."""
        model, (X, y) = given.args[0], unpacked(given.get(1, "x"), given.get(2, "y"))
        output = _predicted(model, X) if as_table(X) is not None and is_array(y) else None
        if table := self.on_predict(call, model, X, output):
            truth = self.recorder.vector(outputs.as_labels(numbers(y)))
            for name, value in _scores(model).items():
                score = self.recorder.call("score")
                self.recorder.emit(MetricComputed(call=score, name=name, value=value, truth=truth, table=table))


def _predicted(model: Any, X: Any) -> Array:
    """Not by `predict`, which would draw a random number."""
    starts = range(0, len(as_table(X)), _PREDICTED_AT_ONCE)
    return np.concatenate([model.predict_on_batch(part_of(X, slice(at, at + _PREDICTED_AT_ONCE))) for at in starts])


def _name_of(model: Any, key: str) -> str:
    name = str(getattr(model.loss, "name", model.loss)) if key == "loss" else key
    return _METRICS.get(name, name)


def _scores(model: Any) -> dict[str, float]:
    """Under scikit-learn's names. The loss counts only where it is all that there is."""
    results = {name: float(to_numpy(value)) for name, value in model.get_metrics_result().items() if not value.shape}
    scores = {_METRICS.get(name, name): value for name, value in results.items() if name != "loss"}
    loss = str(getattr(model.loss, "name", model.loss))
    if "loss" in results and (loss in _METRICS or not scores):
        scores.setdefault("log_loss" if loss in _LOSSES else _METRICS.get(loss, "loss"), results["loss"])
    return scores


def _goes_by_validation(callback: Any) -> bool:
    return str(getattr(callback, "monitor", "")).startswith("val_") and getattr(callback, "save_best_only", True)


def _weights_key(model: Any) -> str:
    matrices = [to_numpy(each).ravel() for each in model.weights if len(each.shape) > 1]
    return Weights([each[:: stride(each.size)] for each in matrices]).key
