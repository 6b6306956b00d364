"""Watching the native interfaces of XGBoost and LightGBM. Their scikit-learn ones are ordinary estimators."""

from __future__ import annotations

import functools
from typing import Any

from grd_jupyter.tracing.estimators import likeness, recall, record_prediction, remember
from grd_jupyter.tracing.recorder import Recorder, argument, within
from grd_jupyter.tracing.wrapping import outermost, wrap_function, wrap_method


def install(library: Any) -> None:
    for name in ("DMatrix", "QuantileDMatrix", "Dataset"):
        if hasattr(library, name):
            wrap_method(getattr(library, name), "__init__", outermost(_container))
    wrap_function(library, "train", outermost(functools.partial(_train, library.__name__)))
    for name in ("predict", "inplace_predict"):
        wrap_method(library.Booster, name, outermost(_predict))


def _container(recorder: Recorder, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    with within(muted=True):
        original(*args, **kwargs)
    data = argument(args, kwargs, 1, "data")
    with recorder.safely(type(args[0]).__name__):
        if hasattr(data, "shape"):
            target = recorder.vector(argument(args, kwargs, 2, "label"))
            remember(recorder, args[0], {"table": recorder.table(data), "target": target})


def _train(library: str, recorder: Recorder, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    call = recorder.call("fit")
    with within(muted=True):
        booster = original(*args, **kwargs)
    with recorder.safely(f"{library}.train"):
        if not (training := recall(recorder, argument(args, kwargs, 1, "dtrain", "train_set"))):
            return booster
        sets = argument(args, kwargs, 3, "evals", "valid_sets") or []
        if library == "xgboost":
            watched = [pair[0] for pair in sets[-1:]] if hasattr(booster, "best_iteration") else []
        else:
            watched = (sets if isinstance(sets, list | tuple) else [sets]) if booster.best_iteration > 0 else []
        tables = [found["table"] for container in watched if (found := recall(recorder, container))]
        remember(recorder, booster, call.key)
        recorder.emit(
            "fit",
            call,
            **training,
            name=f"{library}.train",
            likeness=likeness(booster),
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
        table = recorder.table(data) if hasattr(data, "shape") else (recall(recorder, data) or {}).get("table")
        if table and not any(name.startswith("pred_") and value for name, value in kwargs.items()):
            record_prediction(recorder, recorder.call("predict"), args[0], table, "predict", output)
    return output
