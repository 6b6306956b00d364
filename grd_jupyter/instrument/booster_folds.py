"""`xgboost.cv` and `lightgbm.cv`, which return only means: each fold's fit, prediction and score is recovered."""

from __future__ import annotations

import functools
import statistics
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from grd_jupyter.instrument import interventions, models, refitting
from grd_jupyter.instrument.booster_model import BoosterModel
from grd_jupyter.instrument.containers import Contents
from grd_jupyter.instrument.events import Call, Fitted, MetricComputed, SplitMade
from grd_jupyter.instrument.recorder import Arguments, Recorder, within

_METRIC_FUNCTIONS = {
    "auc": "roc_auc_score",
    "average_precision": "average_precision_score",
    **dict.fromkeys(("logloss", "mlogloss", "binary_logloss", "multi_logloss"), "log_loss"),
    **dict.fromkeys(("mae", "l1"), "mean_absolute_error"),
    "l2": "mean_squared_error",
    "rmse": "root_mean_squared_error",
}
_BINNING_ERROR = 0.005
"""A booster scores its folds on binned values, so its mean may differ by this share from that of their predictions."""


class _Fold(NamedTuple):
    booster: Any
    train: Contents | None
    test: Contents | None
    predict: Callable[[], Any]


class _Outcome(NamedTuple):
    result: Any
    folds: list[_Fold]
    means: dict[str, float]
    """Of each metric on the test sides, at the last round that is reported."""
    stops_early: bool


def _last_means(result: Any, prefix: str) -> tuple[dict[str, float], int]:
    """With the number of rounds."""
    keys = [key for key in result if key.endswith("-mean") and not key.startswith("train")]
    means = {key.removeprefix(prefix).removesuffix("-mean"): float(list(result[key])[-1]) for key in keys}
    return means, len(result[keys[0]]) if keys else 0


def _run_xgboost(recorder: Recorder, original: Any, given: Arguments) -> _Outcome:
    packs: list[Any] = []
    callback: Any = sys.modules["xgboost"].callback.TrainingCallback()

    def keep_folds(model: Any) -> Any:
        packs.extend(model.cvfolds)
        return model

    callback.after_training = keep_folds
    result = original(*given.args, **given.kwargs | {"callbacks": [*(given.get("callbacks") or ()), callback]})
    means, rounds = _last_means(result, "test-")
    folds = [
        _Fold(
            pack.bst,
            recorder.recall(pack.dtrain),
            recorder.recall(pack.dtest),
            functools.partial(pack.bst.predict, pack.dtest, iteration_range=(0, rounds)),
        )
        for pack in packs
    ]
    return _Outcome(result, folds, means, any(hasattr(pack.bst, "best_iteration") for pack in packs))


def _run_lightgbm(recorder: Recorder, original: Any, given: Arguments) -> _Outcome:
    result = original(*given.args, **given.kwargs | {"return_cvbooster": True})
    boosters = result["cvbooster"] if given.get("return_cvbooster") else result.pop("cvbooster")
    means, rounds = _last_means(result, "valid ")
    folds = []
    for booster in boosters.boosters:
        test = recorder.recall(booster.valid_sets[-1])
        predict = functools.partial(booster.predict, test and test.data[0], num_iteration=rounds)
        folds.append(_Fold(booster, recorder.recall(booster.train_set), test, predict))
    return _Outcome(result, folds, means, boosters.best_iteration > 0)


def _with_folds(given: Arguments, folds: list[tuple[Any, Any]]) -> Arguments:
    return Arguments(given.args, given.kwargs | {"folds": folds})


def _cross_validate(
    name: str, run: Callable[..., _Outcome], recorder: Recorder, original: Any, given: Arguments
) -> Any:
    call = recorder.call("cv")
    with within(stack=call.stack, scope=call.key, muted=True):
        split = recorder.call("split")
        pinned = interventions.pinned(recorder, split, None)
        outcome = run(recorder, original, _with_folds(given, pinned) if pinned else given)
        fits = [recorder.call("fit") for _ in outcome.folds]
        kept = [interventions.rows_to_keep(recorder, fit) for fit in fits]
        if any(rows is not None for rows in kept):
            sides = [_sides(fold, rows) for fold, rows in zip(outcome.folds, kept, strict=True)]
            outcome = run(recorder, original, _with_folds(given, sides))
        with recorder.safely(name):
            whole = recorder.recall(given.get(1, "dtrain", "train_set"))
            if whole is None or given.get("fpreproc"):
                raise ValueError("its folds cannot be followed")
            for fold in outcome.folds:
                train, test = map(recorder.array, _sides(fold))
                recorder.emit(SplitMade(call=split, name=name, tables=[whole.table], train=train, test=test))
            outputs = [fold.predict() for fold in outcome.folds]
            for fit, fold, output, scores in zip(fits, outcome.folds, outputs, _scores(outcome, outputs), strict=True):
                _record_fit(recorder, name, fit, fold, outcome, given.get(0, "params"))
                _record_scores(recorder, fold, output, scores)
    return outcome.result


def _sides(fold: _Fold, kept: Any = None) -> tuple[Any, Any]:
    import numpy as np

    if fold.train is None or fold.test is None:
        raise ValueError("its data is too large for its folds to be followed")
    train = np.asarray(fold.train.rows)
    return train if kept is None else train[kept], np.asarray(fold.test.rows)


def _record_fit(recorder: Recorder, name: str, call: Call, fold: _Fold, outcome: _Outcome, settings: Any) -> None:
    train, test = fold.train, fold.test
    if not (train and train.data and test and test.target):
        raise ValueError("its labels were not seen")
    recorder.remember(fold.booster, call.key)
    fitted = Fitted(
        call=call,
        name=name,
        table=train.table,
        target=train.target,
        settings_hash=models.settings_hash(fold.booster),
        watched=(test.table,) if outcome.stops_early else (),
    )
    recorder.emit(fitted)
    refitting.note_fit(recorder, call, BoosterModel.like(fold.booster, settings), *train.data)


def _record_scores(recorder: Recorder, fold: _Fold, output: Any, scores: dict[str, float]) -> None:
    test = fold.test
    assert test and test.data and test.target
    prediction = recorder.call("predict")
    models.record_prediction(recorder, prediction, fold.booster, test.table, "predict", output)
    refitting.at_prediction(recorder, prediction, test.data[0])
    for metric, value in scores.items():
        score = MetricComputed(
            call=recorder.call("score"), name=metric, value=value, truth=test.target, table=test.table
        )
        recorder.emit(score)


def _scores(outcome: _Outcome, outputs: list[Any]) -> list[dict[str, float]]:
    """Each fold's, under scikit-learn's names. For a metric that only the booster knows, the mean stands for each."""
    from sklearn import metrics

    truths = [fold.test.data[1] for fold in outcome.folds if fold.test and fold.test.data]
    scores: list[dict[str, float]] = [{} for _ in outputs]
    for metric, mean in outcome.means.items():
        function, values = _METRIC_FUNCTIONS.get(metric), [mean] * len(outputs)
        if function:
            values = [float(getattr(metrics, function)(*pair)) for pair in zip(truths, outputs, strict=True)]
        gap = mean - statistics.fmean(values)
        for own, value in zip(scores, values, strict=True):
            own[function or metric] = value + gap if abs(gap) < _BINNING_ERROR * abs(mean) else value
    return scores


xgboost_cv = functools.partial(_cross_validate, "xgboost.cv", _run_xgboost)
lightgbm_cv = functools.partial(_cross_validate, "lightgbm.cv", _run_lightgbm)
