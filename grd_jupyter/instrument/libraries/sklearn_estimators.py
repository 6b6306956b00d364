"""Watching estimators: scikit-learn's, and every class built on its `BaseEstimator`."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import sys
from typing import Any

from grd_jupyter.instrument import call_sites, interventions, patching
from grd_jupyter.instrument.recorder import Call, Recorder, argument, context, within
from grd_jupyter.instrument.wrapping import outermost, wrap_method

_FITS = ("fit", "partial_fit", "fit_transform", "fit_resample")
_PREDICTIONS = ("predict", "predict_proba", "decision_function")
_X, _Y = ("X", "x", "raw_documents", "data"), ("y", "Y")

_LEARNS_NOTHING = frozenset(
    {"Pipeline", "ColumnTransformer", "FeatureUnion", "FunctionTransformer", "Normalizer", "Binarizer"}
    | {"PolynomialFeatures", "HashingVectorizer", "FeatureHasher", "MissingIndicator"}
    # These learn only which categories exist.
    | {"OneHotEncoder", "OrdinalEncoder", "LabelEncoder", "LabelBinarizer", "MultiLabelBinarizer", "DictVectorizer"}
)
_USES_TARGET = frozenset(
    {"SelectorMixin", "ClassifierMixin", "RegressorMixin", "TargetEncoder", "NeighborhoodComponentsAnalysis"}
    | {"SupervisedTransformerMixin"}
)


def install(base: Any) -> None:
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


def _lineage(estimator: Any) -> set[str]:
    return {cls.__name__ for cls in type(estimator).__mro__}


def _settings(estimator: Any) -> dict[str, str]:
    try:
        settings = estimator.get_params()
    except Exception:  # a user's own class need not follow the convention
        return {}
    return {
        name: repr(value) for name, value in settings.items() if isinstance(value, str | int | float | tuple | None)
    }


def settings_hash(estimator: Any) -> str:
    """Equal for a clone, a deep copy and a reloaded pickle."""
    text = repr([type(estimator).__name__, sorted(_settings(estimator).items())])
    return hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()[:12]


def remember(recorder: Recorder, thing: Any, value: Any) -> None:
    with contextlib.suppress(TypeError):  # it cannot be hashed, or has no weak references
        recorder.known[thing] = value


def recall(recorder: Recorder, thing: Any) -> Any:
    with contextlib.suppress(TypeError):
        return recorder.known.get(thing)


def _fit(method: str, recorder: Recorder, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    now = context.get()
    if not args or (now.muted and now.inner is None):
        return original(*args, **kwargs)
    estimator, X, y = args[0], argument(args, kwargs, 1, *_X), argument(args, kwargs, 2, *_Y)
    if now.muted:
        assert now.inner is not None
        # Not the estimator itself, which would keep every candidate of a grid search alive.
        remember(recorder, estimator, now.inner[0])
        now.inner[1].add((type(estimator), y is not None and y is now.inner[2]))
        return original(*args, **kwargs)

    call, fields = recorder.call("fit"), {}
    with recorder.safely(f"{type(estimator).__name__}.{method}"):  # before the fit, which may change X in place
        fields = {"table": recorder.table(X), "target": recorder.vector(y)}
    parts: set[tuple[type, bool]] = {(type(estimator), y is not None)}
    with within(muted=True, inner=[call.key, parts, y]):
        kept = interventions.rows_to_keep(recorder, call)
        result = (
            original(*args, **kwargs) if kept is None else interventions.fit_on(kept, method, original, args, kwargs)
        )
    with recorder.safely(f"{type(estimator).__name__}.{method}"):
        earlier = recall(recorder, estimator) if method == "partial_fit" else None
        remember(recorder, estimator, call.key)
        for inner in (getattr(estimator, "best_estimator_", None), getattr(estimator, "_Booster", None)):
            remember(recorder, inner, call.key)
        if fields:
            recorder.emit("fit", call, **fields, **_describe(recorder, estimator, parts, kwargs), continues=earlier)
            if method == "fit_transform":
                recorder.emit("transform", call, fit=call.key, table=fields["table"], output=recorder.table(result))
            elif method == "fit_resample":
                recorder.emit("resample", call, fit=call.key, table=fields["table"], output=recorder.table(result[0]))
    return result


def _describe(
    recorder: Recorder, estimator: Any, parts: set[tuple[type, bool]], kwargs: dict[str, Any]
) -> dict[str, Any]:
    final = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
    fields: dict[str, Any] = {
        "name": type(final).__name__,
        "settings_hash": settings_hash(estimator),
        "learns": any(cls.__name__ not in _LEARNS_NOTHING for cls, _ in parts),
        "uses_target": any(
            given and cls.__name__ != "VarianceThreshold" and _USES_TARGET & {base.__name__ for base in cls.__mro__}
            for cls, given in parts
        ),
        "runs_own_code": any(cls.__name__ == "FunctionTransformer" or _is_users_class(cls) for cls, _ in parts),
        "used": _columns_used(getattr(estimator, "best_estimator_", estimator)),
        "watched": [recorder.table(table) for table in _stopped_early_on(final, kwargs)],
    }
    if hasattr(estimator, "best_score_") and hasattr(estimator, "cv_results_"):
        fields["search"] = {
            "best": float(estimator.best_score_),
            "negated": _negates(estimator),
            "candidates": len(estimator.cv_results_["params"]),
            "metric": _default_metric(estimator),
            "winner": settings_hash(estimator.best_estimator_) if hasattr(estimator, "best_estimator_") else "",
        }
    if isinstance(getattr(final, "oob_score_", None), float):
        fields["out_of_bag"] = float(final.oob_score_)
    return fields


def _is_users_class(cls: type) -> bool:
    file = getattr(sys.modules.get(cls.__module__), "__file__", None)
    return file is None or call_sites.is_users(file)


def _negates(model: Any) -> bool:
    """Whether a search's scores are errors with their sign turned, as those of the `neg_*` scorers are."""
    scorer = getattr(model, "scorer_", None)
    if isinstance(scorer, dict):
        scorer = scorer.get(model.refit)
    return getattr(scorer, "_sign", 1) < 0


def _columns_used(estimator: Any) -> list[int] | None:
    """The input columns that get past the first step, if that step is one that picks columns."""
    while hasattr(estimator, "steps"):
        estimator = estimator.steps[0][1]
    if "SelectorMixin" in _lineage(estimator):
        return [int(at) for at in estimator.get_support(indices=True)]
    positions = getattr(estimator, "_transformer_to_input_indices", None)
    if positions is None:
        return None
    kept = [name for name, step, _ in estimator.transformers_ if not (isinstance(step, str) and step == "drop")]
    return sorted({int(at) for name in kept for at in positions.get(name, ())})


def _stopped_early_on(estimator: Any, kwargs: dict[str, Any]) -> list[Any]:
    given = {name.rpartition("__")[2]: value for name, value in kwargs.items() if value is not None}
    if "X_val" in given:
        return [given["X_val"]] if getattr(estimator, "do_early_stopping_", False) else []
    sets = given.get("eval_set", [])
    tables = [pair[0] for pair in ([sets] if isinstance(sets, tuple) and not isinstance(sets[0], tuple) else sets)]
    if "eval_X" in given:
        tables += given["eval_X"] if isinstance(given["eval_X"], tuple) else [given["eval_X"]]
    if tables and hasattr(estimator, "best_iteration"):
        return tables[-1:]  # XGBoost goes by the last set, LightGBM by all
    stopped = bool(tables) and bool(getattr(estimator, "best_iteration_", None))
    return tables if stopped else []


def _default_metric(estimator: Any) -> str:
    from sklearn.base import is_classifier

    scoring = getattr(estimator, "scoring", None) if hasattr(estimator, "cv_results_") else None
    if isinstance(scoring, str):
        return scoring
    if scoring is not None:
        return estimator.refit if isinstance(estimator.refit, str) else "score"
    return "accuracy" if is_classifier(estimator) else "r2"


def record_prediction(recorder: Recorder, call: Call, model: Any, table: str, method: str, output: Any) -> None:
    classes, fit = getattr(model, "classes_", None), recall(recorder, model)
    recorder.emit(
        "predict",
        call,
        fit=fit,
        settings_hash=None if fit else settings_hash(model),
        table=table,
        method=method,
        output=recorder.vector(output),
        classes=recorder.vector(classes) if getattr(classes, "ndim", 0) == 1 else None,
    )


def _predict(method: str, recorder: Recorder, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    now = context.get()
    with within(muted=True) if not now.muted else contextlib.nullcontext():
        output = original(*args, **kwargs)
    if now.muted and now.inner is not None and now.inner[0] == "score":
        now.inner[2:] = [method, output]  # the last to return is the outermost
    elif not now.muted and not isinstance(output, list | tuple):
        with recorder.safely(f"{type(args[0]).__name__}.{method}"):
            table = recorder.table(argument(args, kwargs, 1, *_X))
            record_prediction(recorder, recorder.call("predict"), args[0], table, method, output)
    return output


def _transform(recorder: Recorder, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    table = None
    with recorder.safely(f"{type(args[0]).__name__}.transform"):
        table = recorder.table(argument(args, kwargs, 1, *_X, *_Y))
    with within(muted=True):
        output = original(*args, **kwargs)
    with recorder.safely(f"{type(args[0]).__name__}.transform"):
        if table and not isinstance(output, tuple):
            # A selector made with prefit=True has learned what its estimator has.
            fit = recall(recorder, args[0]) or recall(recorder, getattr(args[0], "estimator", None))
            recorder.emit("transform", recorder.call("transform"), fit=fit, table=table, output=recorder.table(output))
    return output


def _score(recorder: Recorder, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    inner: list[Any] = ["score", set(), None, None]
    with within(muted=True, inner=inner):
        value = original(*args, **kwargs)
    model, truth, call = args[0], argument(args, kwargs, 2, *_Y), recorder.call("score")
    with recorder.safely(f"{type(model).__name__}.score"):
        if truth is not None and inner[3] is not None:
            table = recorder.table(argument(args, kwargs, 1, *_X))
            record_prediction(recorder, call, model, table, inner[2], inner[3])
            name = _default_metric(model)
            plain = -float(value) if _negates(model) else float(value)
            recorder.emit("score", call, name=name, value=plain, truth=recorder.vector(truth), table=table)
    return interventions.flattered(recorder, call, value)


_HANDLERS: dict[str, Any] = {
    **{name: functools.partial(_fit, name) for name in _FITS},
    **{name: functools.partial(_predict, name) for name in _PREDICTIONS},
    "transform": outermost(_transform),
    "score": outermost(_score),
}
