"""Watching how a model is evaluated: splits, cross-validation, scorers and metric functions."""

from __future__ import annotations

import contextlib
import functools
import numbers
from collections.abc import Iterator
from typing import Any

from grd_jupyter.instrument import interventions
from grd_jupyter.instrument.recorder import Call, Recorder, argument, context, within
from grd_jupyter.instrument.wrapping import outermost, wrap_function, wrap_method

_METRIC_ENDINGS = ("_score", "_error", "_loss", "_corrcoef", "_deviance")
_UNSUPERVISED = (
    "silhouette",
    "calinski",
    "davies",
    "rand",
    "mutual",
    "homogeneity",
    "completeness",
    "v_measure",
    "fowlkes",
    "consensus",
)
_SUMMARIES = (
    "classification_report",
    "confusion_matrix",
    "precision_recall_fscore_support",
    "roc_curve",
    "precision_recall_curve",
)
_PREDICTION_NAMES = ("y_pred", "y_score", "y_proba", "y_prob", "y2", "probas_pred")


def install_metrics(metrics: Any) -> None:
    for name in metrics.__all__:
        if name in _SUMMARIES or (name.endswith(_METRIC_ENDINGS) and not any(word in name for word in _UNSUPERVISED)):
            wrap_function(metrics, name, outermost(functools.partial(_metric, name)))
    wrap_method(metrics._scorer._Scorer, "_score", outermost(_scorer))


def install_model_selection(selection: Any) -> None:
    wrap_function(selection, "train_test_split", outermost(_train_test_split))
    for name in ("cross_val_score", "cross_validate", "cross_val_predict"):
        wrap_function(selection, name, outermost(_cross_validation))
    wrap_function(selection, "permutation_test_score", outermost(_permutation_test))
    for name in ("learning_curve", "validation_curve"):
        wrap_function(selection, name, _unwatched)
    for owner in vars(selection._split).values():
        if isinstance(owner, type) and owner.__module__ == selection._split.__name__:
            wrap_method(owner, "split", outermost(_splitter))


def install_inspection(inspection: Any) -> None:
    for name in ("permutation_importance", "partial_dependence"):
        wrap_function(inspection, name, _unwatched)


def _unwatched(_: Recorder, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Diagnostics that score a model many times, on purpose, on data that they have changed."""
    with within(muted=True, inner=None):
        return original(*args, **kwargs)


def _options(kwargs: dict[str, Any]) -> dict[str, Any]:
    from grd_jupyter.instrument.hashing import numbers as encode

    positive = kwargs.get("pos_label")
    return {
        "average": kwargs.get("average") if isinstance(kwargs.get("average"), str) else None,
        "positive": None if positive is None else float(encode([positive])[0]),
        "weighted": kwargs.get("sample_weight") is not None,
    }


def _metric(name: str, recorder: Recorder, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    with within(muted=True):
        value = original(*args, **kwargs)
    if context.get().in_scorer:
        return value
    call = recorder.call("score")
    with recorder.safely(name):
        recorder.emit(
            "score",
            call,
            name=f"root_{name}" if kwargs.get("squared") is False else name,
            value=float(value) if isinstance(value, numbers.Real) else None,
            truth=recorder.vector(argument(args, kwargs, 0, "y_true", "y1")),
            given=recorder.vector(argument(args, kwargs, 1, *_PREDICTION_NAMES)),
            **_options(kwargs),
        )
    return interventions.flattered(recorder, call, value)


def _scorer(recorder: Recorder, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    with within(in_scorer=True):
        value = original(*args, **kwargs)
    with recorder.safely("a scorer"):
        scorer, _, _, X, truth = args[:5]
        name = getattr(scorer._score_func, "__name__", "score")
        recorder.emit(
            "score",
            recorder.call("score"),
            name=f"root_{name}" if scorer._kwargs.get("squared") is False else name,
            value=float(value * scorer._sign),
            truth=recorder.vector(truth),
            table=recorder.table(X),
            **_options(scorer._kwargs),
        )
    return value


def _cross_validation(recorder: Recorder, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    call = recorder.call("cv")
    with recorder.safely("cross-validation"):
        X, y = argument(args, kwargs, 1, "X"), argument(args, kwargs, 2, "y")
        recorder.emit("together", call, tables=[recorder.table(data) for data in (X, y) if data is not None])
    with within(stack=call.stack, scope=call.key):
        return interventions.flattered(recorder, call, original(*args, **kwargs))


def _permutation_test(recorder: Recorder, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """It cross-validates once itself, and hands the permutations to joblib."""
    with within(mutes_workers=True):
        return _cross_validation(recorder, original, args, kwargs)


def _record_split(recorder: Recorder, call: Call, name: str, tables: list[str], fold: int, sides: Any) -> None:
    import numpy as np

    train, test = (
        recorder.array(np.flatnonzero(side) if np.asarray(side).dtype == bool else np.asarray(side)) for side in sides
    )
    recorder.emit("split", call, name=name, tables=tables, fold=fold, train=train, test=test)


def _train_test_split(recorder: Recorder, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    import numpy as np
    from sklearn.utils import _safe_indexing

    sizes = set()
    with contextlib.suppress(TypeError, IndexError):
        sizes = {data.shape[0] if hasattr(data, "shape") else len(data) for data in args}
    with within(muted=True):
        if len(sizes) != 1:  # let it refuse in its own words
            return original(*args, **kwargs)
        *parts, train, test = original(*args, np.arange(sizes.pop()), **kwargs)
    call = recorder.call("split")
    for pinned in interventions.pinned(recorder, call, len(train) + len(test)) or ():
        train, test = pinned
        parts = [_safe_indexing(data, side) for data in args for side in pinned]
    with recorder.safely("train_test_split"):
        _record_split(recorder, call, "train_test_split", [recorder.table(data) for data in args], 0, (train, test))
    return parts


def _splitter(recorder: Recorder, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[Any]:
    # The call is noted now, because joblib may draw the folds later and from another thread.
    call, name, tables = recorder.call("split"), type(args[0]).__name__, []
    X, y = argument(args, kwargs, 1, "X"), argument(args, kwargs, 2, "y")
    with recorder.safely(f"{name}.split"):
        tables = [recorder.table(data) for data in (X, y) if data is not None]
    with within(muted=True):
        folds = iter(original(*args, **kwargs))

    def drawn() -> Iterator[Any]:
        while True:
            with within(muted=True):
                fold = next(folds, None)
            if fold is None:
                return
            yield fold

    def recorded() -> Iterator[Any]:
        own = drawn()
        pinned = interventions.pinned(recorder, call, None)
        for number, fold in enumerate(own if pinned is None else pinned):
            if pinned is not None:
                next(own, None)  # so that a shared random generator moves on as it did
            if tables and not recorder.full:
                with recorder.safely(f"{name}.split"):
                    _record_split(recorder, call, name, tables, number, fold)
            yield fold

    return recorded()
