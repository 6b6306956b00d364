"""Watching the native interfaces of XGBoost and LightGBM. Their scikit-learn ones are ordinary estimators."""

from __future__ import annotations

import functools
import math
from typing import Any

from grd_jupyter.instrument.libraries.sklearn_estimators import recall, record_prediction, remember, settings_hash
from grd_jupyter.instrument.recorder import Recorder, argument, within
from grd_jupyter.instrument.wrapping import outermost, wrap_function, wrap_method

_MAX_KEPT_CELLS = 5_000_000
"""A container's data is kept alive, so that its subsets can be followed, only up to this size."""


def install(library: Any) -> None:
    for name in ("DMatrix", "QuantileDMatrix", "Dataset"):
        if hasattr(library, name):
            wrap_method(getattr(library, name), "__init__", outermost(_container))
    wrap_method(
        getattr(library, "DMatrix", None) or library.Dataset,
        "slice" if hasattr(library, "DMatrix") else "subset",
        outermost(_subset),
    )
    wrap_function(library, "train", outermost(functools.partial(_train, library.__name__)))
    for name in ("predict", "inplace_predict"):
        wrap_method(library.Booster, name, outermost(_predict))


def _container(recorder: Recorder, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    with within(muted=True):
        original(*args, **kwargs)
    data = argument(args, kwargs, 1, "data")
    with recorder.safely(type(args[0]).__name__):
        if hasattr(data, "shape"):
            _note(recorder, args[0], data, argument(args, kwargs, 2, "label"))


def _note(recorder: Recorder, container: Any, data: Any, label: Any) -> None:
    fields = {"table": recorder.table(data), "target": recorder.vector(label)}
    small = math.prod(data.shape) <= _MAX_KEPT_CELLS
    remember(recorder, container, {"fields": fields, "data": (data, label) if small else None})


def _subset(recorder: Recorder, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    with within(muted=True):
        part = original(*args, **kwargs)
    with recorder.safely("a subset"):
        if whole := (recall(recorder, args[0]) or {}).get("data"):
            rows = list(argument(args, kwargs, 1, "rindex", "used_indices"))
            rows = sorted(rows) if original.__name__ == "subset" else rows  # as LightGBM does
            data, label = (
                each.iloc[rows] if hasattr(each, "iloc") else each if each is None else each[rows] for each in whole
            )
            _note(recorder, part, data, label)
    return part


def _fields(recorder: Recorder, container: Any) -> dict[str, Any]:
    return dict((recall(recorder, container) or {}).get("fields", {}))


def _train(library: str, recorder: Recorder, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    call = recorder.call("fit")
    with within(muted=True):
        booster = original(*args, **kwargs)
    with recorder.safely(f"{library}.train"):
        if not (training := _fields(recorder, argument(args, kwargs, 1, "dtrain", "train_set"))):
            return booster
        sets = argument(args, kwargs, 3, "evals", "valid_sets") or []
        if library == "xgboost":
            watched = [pair[0] for pair in sets[-1:]] if hasattr(booster, "best_iteration") else []
        else:
            watched = (list(sets) if isinstance(sets, list | tuple) else [sets]) if booster.best_iteration > 0 else []
        tables = [found["table"] for container in watched if (found := _fields(recorder, container))]
        remember(recorder, booster, call.key)
        recorder.emit(
            "fit",
            call,
            **training,
            name=f"{library}.train",
            settings_hash=settings_hash(booster),
            learns=True,
            uses_target=True,
            watched=[table for table in tables if table != training["table"]],
        )
    return booster


def _predict(recorder: Recorder, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    with within(muted=True):
        output = original(*args, **kwargs)
    with recorder.safely("Booster.predict"):
        data = argument(args, kwargs, 1, "data")
        table = recorder.table(data) if hasattr(data, "shape") else _fields(recorder, data).get("table")
        if table and not any(name.startswith("pred_") and value for name, value in kwargs.items()):
            record_prediction(recorder, recorder.call("predict"), args[0], table, "predict", output)
    return output
