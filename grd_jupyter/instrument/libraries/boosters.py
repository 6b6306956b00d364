"""The native interfaces of XGBoost and LightGBM, which are alike. Their scikit-learn ones are ordinary estimators."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from grd_jupyter.instrument import booster_folds, containers, estimator_facts, interventions, models, refitting
from grd_jupyter.instrument.adapter import Adapter, Handles
from grd_jupyter.instrument.booster_model import BoosterModel
from grd_jupyter.instrument.events import Fitted
from grd_jupyter.instrument.recorder import Arguments, Recorder, within
from grd_jupyter.instrument.wrapping import wrap_method

_TRAINING_SET = (1, "dtrain", "train_set")


def _xgboost_stops_on(booster: Any, given: Arguments) -> list[Any]:
    if not hasattr(booster, "best_iteration"):
        return []
    sets = {name: container for container, name in given.get(3, "evals") or ()}
    return estimator_facts.xgboost_watches(sets, given.get("callbacks"))


def _on_rows(kept: Any, given: Arguments) -> Arguments:
    whole = given.get(*_TRAINING_SET)
    part = whole.subset(kept.tolist()) if hasattr(whole, "subset") else whole.slice(kept)
    return Arguments(
        tuple(part if value is whole else value for value in given.args),
        {name: part if value is whole else value for name, value in given.kwargs.items()},
    )


def _lightgbm_stops_on(booster: Any, given: Arguments) -> list[Any]:
    sets = given.get(3, "valid_sets") or []
    if booster.best_iteration <= 0:
        return []
    return list(sets) if isinstance(sets, list | tuple) else [sets]


def _train(
    name: str, stops_on: Callable[[Any, Arguments], list[Any]], recorder: Recorder, original: Any, given: Arguments
) -> Any:
    call = recorder.call("fit")
    kept, start = interventions.rows_to_keep(recorder, call), given.get("xgb_model", "init_model")
    with within(muted=True):
        booster = (given if kept is None else _on_rows(kept, given)).pass_to(original)
    with recorder.safely(name):
        if training := recorder.recall(given.get(*_TRAINING_SET)):
            watched = [found.table for found in map(recorder.recall, stops_on(booster, given)) if found]
            recorder.remember(booster, call.key)
            fitted = Fitted(
                call=call,
                name=name,
                table=training.table,
                target=training.target,
                settings_hash=models.settings_hash(booster),
                watched=tuple(table for table in watched if table != training.table),
                continues=() if start is None else (models.name_of_fit(recorder, start),),
            )
            recorder.emit(fitted)
            if training.data and start is None:
                refitting.note_fit(recorder, call, BoosterModel.like(booster, given.get(0, "params")), *training.data)
    return booster


def _predict(recorder: Recorder, original: Any, given: Arguments) -> Any:
    with within(muted=True):
        output = given.pass_to(original)
    # With pred_leaf or pred_contribs, the output is no prediction.
    if any(name.startswith("pred_") and value for name, value in given.kwargs.items()):
        return output
    with recorder.safely("Booster.predict"):
        data = given.get(1, "data")
        table = recorder.table(data) if hasattr(data, "shape") else getattr(recorder.recall(data), "table", None)
        if table:
            call = recorder.call("predict")
            models.record_prediction(recorder, call, given.get(0), table, "predict", output)
            refitting.at_prediction(recorder, call, containers.data_of(recorder, data)[0])
    return output


ADAPTERS = [
    Adapter(
        "xgboost",
        [
            Handles("DMatrix.__init__", containers.on_creation),
            Handles("QuantileDMatrix.__init__", containers.on_creation),
            Handles("cv", booster_folds.xgboost_cv),
            Handles("train", functools.partial(_train, "xgboost.train", _xgboost_stops_on)),
            Handles("Booster.predict", _predict),
            Handles("Booster.inplace_predict", _predict),
        ],
        lambda module: wrap_method(module.DMatrix, "slice", functools.partial(containers.on_subset, list)),
    ),
    Adapter(
        "lightgbm",
        [
            Handles("Dataset.__init__", containers.on_creation),
            Handles("cv", booster_folds.lightgbm_cv),
            Handles("train", functools.partial(_train, "lightgbm.train", _lightgbm_stops_on)),
            Handles("Booster.predict", _predict),
        ],
        lambda module: wrap_method(module.Dataset, "subset", functools.partial(containers.on_subset, sorted)),
    ),
]
