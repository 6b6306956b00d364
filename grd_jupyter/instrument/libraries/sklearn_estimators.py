"""Estimators: scikit-learn's, and every class built on its `BaseEstimator`."""

from __future__ import annotations

import dataclasses
import functools
import time
from typing import Any

from grd_jupyter.instrument import (
    earlier_learning,
    estimator_facts,
    interventions,
    models,
    patching,
    refitting,
    replay,
    single_rows,
)
from grd_jupyter.instrument.adapter import Adapter
from grd_jupyter.instrument.events import MetricComputed, PredictMethod, Resampled, Transformed
from grd_jupyter.instrument.recorder import Arguments, Handler, InnerCalls, Recorder, context, within
from grd_jupyter.instrument.wrapping import outermost, wrap_method

_FITS = ("fit", "partial_fit", "fit_transform", "fit_resample")
_PREDICTIONS: tuple[PredictMethod, ...] = ("predict", "predict_proba", "decision_function")
_X, _Y = ("X", "x", "raw_documents", "data"), ("y", "Y")


def _patch_all(base: Any) -> None:
    """Patch every estimator class that exists, and each one that is defined from now on."""

    def on_subclass(cls: type, /, **kwargs: Any) -> None:
        (own.__get__(None, cls) if own else super(base.BaseEstimator, cls).__init_subclass__)(**kwargs)
        _patch_class(cls, set())

    own = vars(base.BaseEstimator).get("__init_subclass__")
    patching.replace(base.BaseEstimator, "__init_subclass__", classmethod(on_subclass))
    waiting: list[type] = [base.BaseEstimator]
    done: set[type] = set()
    while waiting:
        cls = waiting.pop()
        waiting += cls.__subclasses__()
        _patch_class(cls, done)


def _patch_class(cls: type, done: set[type]) -> None:
    for owner in cls.__mro__:
        if owner not in done:
            done.add(owner)
            for name in _HANDLERS.keys() & vars(owner).keys():
                wrap_method(owner, name, _HANDLERS[name])


def _fit(method: str, recorder: Recorder, original: Any, given: Arguments) -> Any:
    now = context.get()
    estimator, X, y = given.get(0), given.get(1, *_X), given.get(2, *_Y)
    if now.muted or estimator is None:
        if now.inner and now.inner.fit and estimator is not None:  # a step of a pipeline, or a search's candidate
            recorder.remember(estimator, now.inner.fit)
            now.inner.parts.add((type(estimator), y is not None and y is now.inner.labels))
        return given.pass_to(original)

    what = f"{type(estimator).__name__}.{method}"
    if (frozen := earlier_learning.only_wraps(estimator)) is not None:
        recorder.remember(estimator, recorder.recall(frozen))
        with within(muted=True, inner=None):
            return given.pass_to(original)
    call, table, target = recorder.call("fit"), None, None
    earlier = earlier_learning.Kept()
    with recorder.safely(what):  # before the fit, which may change X in place
        target, table = recorder.optional_vector(y), recorder.table(X)
        earlier = earlier_learning.kept_by(recorder, estimator, method, given.kwargs)
    inner = InnerCalls(fit=call.key, labels=y, parts={(type(estimator), y is not None)})
    kept, data = interventions.rows_to_keep(recorder, call), repr([table, target and recorder.digest_of(target)])
    can_replay = method == "fit" and kept is None and not any(earlier)
    replayable = replay.EstimatorFit(estimator, data, given.kwargs)
    before = replay.generators_before(recorder) if can_replay else b""
    began, cpu_before = time.perf_counter(), time.process_time()
    with within(muted=True, inner=inner):
        if kept is not None:
            result = interventions.fit_on(kept, method, original, given, X)
        elif can_replay and (
            replay.load(recorder, call, replayable) or replay.train_winner(recorder, call, replayable, X, y)
        ):
            result = estimator
        else:
            result = given.pass_to(original)
    seconds, cpu_seconds = time.perf_counter() - began, time.process_time() - cpu_before
    refitting.note_fit(recorder, call, estimator, X, y)
    with recorder.safely(what):
        for model in (estimator, getattr(estimator, "best_estimator_", None), getattr(estimator, "_Booster", None)):
            recorder.remember(model, call.key)
        if table:
            fitted = estimator_facts.describe(recorder, call, table, target, estimator, inner.parts, given.kwargs)
            is_slow = can_replay and seconds >= replay.SLOW_SECONDS
            is_saved = is_slow and replay.save(recorder, call, replayable, before)
            fitted = dataclasses.replace(fitted, continues=earlier.models, frozen_steps=earlier.steps)
            recorder.emit(dataclasses.replace(fitted, seconds=seconds, cpu_seconds=cpu_seconds, is_saved=is_saved))
            if method == "fit_transform":
                recorder.emit(Transformed(fit=call.key, table=table, output=recorder.table(result)))
            elif method == "fit_resample":
                recorder.emit(Resampled(fit=call.key, table=table, output=recorder.table(result[0])))
    return result


def _predict(method: PredictMethod, recorder: Recorder, original: Any, given: Arguments) -> Any:
    now, model = context.get(), given.get(0)
    if now.muted:
        output = given.pass_to(original)
        if now.inner and not now.inner.fit:  # inside `score`, where the last to return is the outermost
            now.inner.prediction = method, output
        return output
    with within(muted=True):
        output = given.pass_to(original)
    if isinstance(output, list | tuple):  # as for several outputs, or with return_std=True
        return output
    X, what = given.get(1, *_X), f"{type(model).__name__}.{method}"
    with recorder.safely(what):
        if single_rows.take(recorder, model, method, X, output):
            return output
    call = recorder.call("predict")
    with recorder.safely(what):
        recorded = models.record_prediction(recorder, call, model, recorder.table(X), method, output)
        single_rows.begin(recorder, recorded, X, output)
    refitting.at_prediction(recorder, call, X)
    return output


def _transform(recorder: Recorder, original: Any, given: Arguments) -> Any:
    step, table = given.get(0), None
    with recorder.safely(f"{type(step).__name__}.transform"):
        table = recorder.table(given.get(1, *_X, *_Y))
    with within(muted=True):
        output = given.pass_to(original)
    with recorder.safely(f"{type(step).__name__}.transform"):
        if table and not isinstance(output, tuple):
            # A selector made with prefit=True has learned what its estimator has.
            fit = recorder.recall(step) or recorder.recall(getattr(step, "estimator", None))
            recorder.emit(Transformed(fit=fit, table=table, output=recorder.table(output)))
    return output


def _score(recorder: Recorder, original: Any, given: Arguments) -> Any:
    inner = InnerCalls()
    with within(muted=True, inner=inner):
        value = given.pass_to(original)
    model, truth, call = given.get(0), given.get(2, *_Y), recorder.call("score")
    with recorder.safely(f"{type(model).__name__}.score"):
        if truth is not None and inner.prediction:
            table = recorder.table(given.get(1, *_X))
            models.record_prediction(recorder, call, model, table, *inner.prediction)
            plain = -float(value) if estimator_facts.negates(model) else float(value)
            name = estimator_facts.default_metric(model)
            recorder.emit(MetricComputed(call=call, name=name, value=plain, truth=recorder.vector(truth), table=table))
    refitting.at_prediction(recorder, call, given.get(1, *_X))
    return interventions.changed_score(recorder, call, value)


_HANDLERS: dict[str, Handler] = {
    **{name: functools.partial(_fit, name) for name in _FITS},
    **{name: functools.partial(_predict, name) for name in _PREDICTIONS},
    "transform": outermost(_transform),
    "score": outermost(_score),
}

ADAPTERS = [Adapter("sklearn.base", set_up=_patch_all)]
