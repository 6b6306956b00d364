"""CatBoost, whose models look like scikit-learn's but are not built on its `BaseEstimator`."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

from grd_jupyter.instrument import containers, interventions, models, refitting
from grd_jupyter.instrument.adapter import Adapter, Fits, Handles, Hook
from grd_jupyter.instrument.events import MetricComputed, PredictMethod
from grd_jupyter.instrument.recorder import Arguments, InnerCalls, Recorder, context, within
from grd_jupyter.instrument.wrapping import wrap_method

_METHODS: dict[str, PredictMethod] = {"Probability": "predict_proba", "LogProbability": "decision_function"}


def _stops_on(model: Any, given: Arguments) -> list[Any]:
    """The last `eval_set` picks the best iteration, unless both that and early stopping are turned off."""
    sets, settings = given.get("eval_set"), model.get_all_params()
    if sets is None or not (settings.get("use_best_model") or "od_type" in settings):
        return []
    last = sets[-1:] if isinstance(sets, list) else [sets]
    return [each[0] if isinstance(each, tuple) else each for each in last]


def _predict(recorder: Recorder, original: Any, given: Arguments) -> Any:
    """`predict`, `predict_proba` and `score` all come through here."""
    now, model, X = context.get(), given.get(0), given.get(1, "data")
    with within(muted=True):
        output = given.pass_to(original)
    kind = given.get(2, "prediction_type")
    method = _METHODS.get(kind, "predict")
    if kind == "RawFormulaVal" and type(model).__name__ == "CatBoostClassifier":
        method = "decision_function"
    if now.muted:
        if now.inner and not now.inner.fit:
            now.inner.prediction = method, output
        return output
    if isinstance(X, list) and X and isinstance(X[0], str | int | float):
        return output  # one made-up row
    call = recorder.call("predict")
    with recorder.safely("CatBoost.predict"):
        models.record_prediction(recorder, call, model, containers.table_of(recorder, X), method, output)
    refitting.at_prediction(recorder, call, containers.data_of(recorder, X)[0])
    return output


def _score(name: str, recorder: Recorder, original: Any, given: Arguments) -> Any:
    inner = InnerCalls()
    with within(muted=True, inner=inner):
        value = given.pass_to(original)
    call, X = recorder.call("score"), given.get(1, "X")
    with recorder.safely("CatBoost.score"):
        table, truth = containers.table_of(recorder, X), containers.target_of(recorder, X, given.get(2, "y"))
        if truth and inner.prediction:
            models.record_prediction(recorder, call, given.get(0), table, *inner.prediction)
            recorder.emit(MetricComputed(call=call, name=name, value=float(value), truth=truth, table=table))
    refitting.at_prediction(recorder, call, containers.data_of(recorder, X)[0])
    return interventions.changed_score(recorder, call, value)


def _hooks(_: Any) -> Iterator[Hook]:
    yield Handles("Pool.__init__", containers.on_creation)
    yield Handles("Pool.slice", functools.partial(containers.on_subset, list))
    for model in ("CatBoost", "CatBoostClassifier", "CatBoostRegressor", "CatBoostRanker"):
        yield Fits(f"{model}.fit", stops_on=_stops_on, starts_from=("init_model",))
    yield Handles("CatBoostClassifier.score", functools.partial(_score, "accuracy"))
    yield Handles("CatBoostRegressor.score", functools.partial(_score, "r2"))


ADAPTERS = [Adapter("catboost", _hooks, lambda module: wrap_method(module.CatBoost, "_predict", _predict))]
