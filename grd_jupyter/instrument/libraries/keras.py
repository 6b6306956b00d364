"""Keras 3. `networks.keras_models` makes the events."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING, Any

from grd_jupyter.instrument import call_sites, interventions, replay
from grd_jupyter.instrument.adapter import Adapter, Handles
from grd_jupyter.instrument.recorder import Arguments, Recorder, within
from grd_jupyter.instrument.wrapping import wrap_method

if TYPE_CHECKING:
    from grd_jupyter.instrument.networks.keras_models import Models


def _models(recorder: Recorder) -> Models:
    keras = sys.modules["keras"]
    models: Models | None = recorder.recall(keras)
    if models is None:
        from grd_jupyter.instrument.networks.keras_models import Models

        models = Models(recorder)
        recorder.remember(keras, models)
    return models


def _fit(recorder: Recorder, original: Any, given: Arguments) -> Any:
    call, training = recorder.call("fit"), None
    if (kept := interventions.rows_to_keep(recorder, call)) is not None:
        given = interventions.cut_to(kept, given.get(1, "x"), given)
    with recorder.safely("Model.fit"):
        training = _models(recorder).before_fit(call, given)
    model, replayable = given.args[0], training.replayable if training and kept is None else None
    before, began, cpu_before = replay.generators_before(recorder), time.perf_counter(), time.process_time()
    with within(muted=True):
        history = model.history if replayable and replay.load(recorder, call, replayable) else given.pass_to(original)
    seconds, cpu_seconds = time.perf_counter() - began, time.process_time() - cpu_before
    with recorder.safely("Model.fit"):
        is_saved = (
            replayable is not None
            and seconds >= replay.SLOW_SECONDS
            and replay.save(recorder, call, replayable, before)
        )
        _models(recorder).after_fit(
            model, training, history.history, seconds=seconds, cpu_seconds=cpu_seconds, is_saved=is_saved
        )
    return history


def _predict(recorder: Recorder, original: Any, given: Arguments) -> Any:
    with within(muted=True):
        output = given.pass_to(original)
    with recorder.safely("Model.predict"):
        _models(recorder).on_predict(recorder.call("predict"), given.args[0], given.get(1, "x"), output)
    return output


def _call(recorder: Recorder, original: Any, given: Arguments) -> Any:
    """`model(rows)`, of a model that `fit` has trained. Every layer's call comes here."""
    keras, model, rows = sys.modules["keras"], given.args[0], given.get(1)
    is_on_rows = hasattr(rows, "shape") and not isinstance(rows, keras.KerasTensor) and not given.get("training")
    if not (
        isinstance(model, keras.Model)
        and is_on_rows
        and call_sites.is_called_by_user()
        and _models(recorder).is_trained(model)
    ):
        return given.pass_to(original)
    with within(muted=True):
        output = given.pass_to(original)
    with recorder.safely("a Keras model's call"):
        _models(recorder).on_predict(recorder.call("predict"), model, rows, keras.ops.convert_to_numpy(output))
    return output


def _evaluate(recorder: Recorder, original: Any, given: Arguments) -> Any:
    with within(muted=True):
        result = given.pass_to(original)
    with recorder.safely("Model.evaluate"):
        _models(recorder).on_evaluate(recorder.call("predict"), given)
    return result


def _save(recorder: Recorder, original: Any, given: Arguments) -> Any:
    with recorder.safely("Model.save"):
        _models(recorder).on_save(given.args[0])
    with within(muted=True):
        return given.pass_to(original)


def _watch_saving(keras: Any) -> None:
    """Not by a `Hook`, which would pass over a checkpoint's calls from inside `fit`."""
    for name in ("save", "save_weights"):
        wrap_method(keras.Model, name, _save)


ADAPTERS = [
    Adapter(
        "keras",
        [
            Handles("Model.fit", _fit),
            Handles("Model.predict", _predict),
            Handles("Model.predict_on_batch", _predict),
            Handles("Model.__call__", _call),
            Handles("Model.evaluate", _evaluate),
        ],
        _watch_saving,
    )
]
