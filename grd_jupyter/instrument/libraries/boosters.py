"""The native interfaces of XGBoost and LightGBM, which are alike. Their scikit-learn ones are ordinary estimators."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from grd_jupyter.instrument import models
from grd_jupyter.instrument.adapter import Adapter, Handles
from grd_jupyter.instrument.events import ArrayRef, Fitted
from grd_jupyter.instrument.recorder import Arguments, Recorder, within

_MOST_KEPT_CELLS = 5_000_000
"""A container's data is kept alive, so that its subsets can be followed, only up to this size."""


@dataclass(frozen=True)
class _Contents:
    """What a `DMatrix` or a `Dataset` was made from."""

    table: str
    target: ArrayRef | None
    data: tuple[Any, Any] | None


def _container(recorder: Recorder, original: Any, given: Arguments) -> None:
    with within(muted=True):
        given.pass_to(original)
    container, data = given.get(0), given.get(1, "data")
    with recorder.safely(type(container).__name__):
        if hasattr(data, "shape"):
            _note(recorder, container, data, given.get(2, "label"))


def _note(recorder: Recorder, container: Any, data: Any, label: Any) -> None:
    kept = (data, label) if math.prod(data.shape) <= _MOST_KEPT_CELLS else None
    recorder.remember(container, _Contents(recorder.table(data), recorder.optional_vector(label), kept))


def _subset(order: Callable[[Any], list[int]], recorder: Recorder, original: Any, given: Arguments) -> Any:
    with within(muted=True):
        part = given.pass_to(original)
    with recorder.safely("a subset"):
        whole = recorder.recall(given.get(0))
        if whole and whole.data:
            rows = order(given.get(1, "rindex", "used_indices"))
            _note(recorder, part, *(_take(each, rows) for each in whole.data))
    return part


def _take(data: Any, rows: list[int]) -> Any:
    if data is None:
        return None
    return data.iloc[rows] if hasattr(data, "iloc") else data[rows]


def _xgboost_stops_on(booster: Any, given: Arguments) -> list[Any]:
    sets = given.get(3, "evals") or []
    return [container for container, _ in sets[-1:]] if hasattr(booster, "best_iteration") else []


def _lightgbm_stops_on(booster: Any, given: Arguments) -> list[Any]:
    sets = given.get(3, "valid_sets") or []
    if booster.best_iteration <= 0:
        return []
    return list(sets) if isinstance(sets, list | tuple) else [sets]


def _train(
    name: str, stops_on: Callable[[Any, Arguments], list[Any]], recorder: Recorder, original: Any, given: Arguments
) -> Any:
    call = recorder.call("fit")
    with within(muted=True):
        booster = given.pass_to(original)
    with recorder.safely(name):
        if training := recorder.recall(given.get(1, "dtrain", "train_set")):
            watched = [found.table for found in map(recorder.recall, stops_on(booster, given)) if found]
            recorder.remember(booster, call.key)
            fitted = Fitted(
                call=call,
                name=name,
                table=training.table,
                target=training.target,
                settings_hash=models.settings_hash(booster),
                watched=tuple(table for table in watched if table != training.table),
            )
            recorder.emit(fitted)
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
            models.record_prediction(recorder, recorder.call("predict"), given.get(0), table, "predict", output)
    return output


ADAPTERS = [
    Adapter(
        "xgboost",
        [
            Handles("DMatrix.__init__", _container),
            Handles("QuantileDMatrix.__init__", _container),
            Handles("DMatrix.slice", functools.partial(_subset, list)),
            Handles("train", functools.partial(_train, "xgboost.train", _xgboost_stops_on)),
            Handles("Booster.predict", _predict),
            Handles("Booster.inplace_predict", _predict),
        ],
    ),
    Adapter(
        "lightgbm",
        [
            Handles("Dataset.__init__", _container),
            Handles("Dataset.subset", functools.partial(_subset, sorted)),
            Handles("train", functools.partial(_train, "lightgbm.train", _lightgbm_stops_on)),
            Handles("Booster.predict", _predict),
        ],
    ),
]
