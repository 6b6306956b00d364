"""statsmodels. A model is given its data when it is made, and `fit` returns the results that predict.

The rows of a time-series model are its points in time: a forecast has new ones, and an in-sample prediction has not.
"""

from __future__ import annotations

import functools
from typing import Any

from grd_jupyter.instrument import call_sites, interventions, models, patching, refitting
from grd_jupyter.instrument.adapter import Adapter, Handles
from grd_jupyter.instrument.events import Fitted, RecordingFault
from grd_jupyter.instrument.libraries.sklearn_evaluation import record_metric
from grd_jupyter.instrument.recorder import Arguments, Handler, Recorder, dispatch, within
from grd_jupyter.instrument.wrapping import outermost, wrap_method

_OF_A_FORMULA = ("formula", "design_info", "model_spec", "missing_idx")
"""The settings that `from_formula` makes itself."""
_ERRORS = {"mse": "mean_squared_error", "rmse": "root_mean_squared_error", "meanabs": "mean_absolute_error"}


def _patch_family(base: Any, handlers: dict[str, Handler]) -> None:
    """Patch a class, and each subclass that is there or is defined from now on."""

    def patch(cls: Any) -> None:
        for name, handler in handlers.items():
            wrap_method(cls, name, outermost(handler))
        for subclass in cls.__subclasses__():
            patch(subclass)

    patching.replace(base, "__init_subclass__", classmethod(patch))
    patch(base)


def _set_up(module: Any) -> None:
    _patch_family(module.Model, {"fit": _fit, "fit_regularized": _fit})
    methods = ("predict", "forecast", "get_prediction", "get_forecast")
    _patch_family(module.Results, {name: functools.partial(_predict, name) for name in methods})


def _is_time_series(model: Any) -> bool:
    return hasattr(model, "_get_prediction_index")


def _was_given_exog(model: Any) -> bool:
    """ARIMA adds its trend to `exog`, and keeps the other columns apart. With a trend alone, that table has none."""
    exog = getattr(model, "_input_exog", model.data.orig_exog)
    return exog is not None and exog.size > 0


def _times(model: Any, start: int, count: int) -> Any:
    """Dates where the model has them, and else positions in its series."""
    import numpy as np
    import pandas as pd

    index = model._get_prediction_index(start, start + count - 1, silent=True)[3]
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if not isinstance(index, pd.DatetimeIndex):
        index = np.arange(start, start + count)
    return pd.DataFrame({"time": index}, index=index)


def _without_those_of_a_formula(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in _OF_A_FORMULA}


def _on_rows(model: Any, kept: Any) -> Any:
    if _is_time_series(model):
        raise RuntimeError("a series cannot be fitted on some of its rows only")
    data = model.data
    given = Arguments((data.orig_endog, data.orig_exog), model._get_init_kwds())
    cut = interventions.cut_to(kept, data.orig_exog, given)
    if hasattr(model, "formula"):
        options = _without_those_of_a_formula(cut.kwargs)
        return type(model).from_formula(model.formula, data.frame.loc[data.orig_exog.index[kept]], **options)
    return cut.pass_to(type(model))


class _Refittable:
    """A regression as scikit-learn's interface has it, so that a probe can train it on other rows."""

    def __init__(self, model: Any, fit: Any, given: Arguments) -> None:
        self._model, self._fit, self._given = model, fit, given

    def __sklearn_clone__(self) -> _Refittable:
        return _Refittable(self._model, self._fit, self._given)

    def fit(self, X: Any, y: Any) -> _Refittable:
        import numpy as np

        options = _without_those_of_a_formula(self._model._get_init_kwds())
        model = type(self._model)(y, np.asarray(X, float), **options)
        self._results = self._fit(model, *self._given.args[1:], **self._given.kwargs)
        return self

    def predict(self, X: Any) -> Any:
        import numpy as np

        return self._results.predict(np.asarray(X, float))


def _fit(recorder: Recorder, original: Any, given: Arguments) -> Any:
    if not call_sites.is_called_by_user():  # statistical tests fit many regressions of their own
        return given.pass_to(original)
    call, model = recorder.call("fit"), given.get(0)
    kept = interventions.rows_to_keep(recorder, call)
    with within(muted=True):
        results = original(model if kept is None else _on_rows(model, kept), *given.args[1:], **given.kwargs)
    with recorder.safely(f"{type(model).__name__}.fit"):
        labels = model.data.orig_endog
        X = _times(model, 0, len(labels)) if _is_time_series(model) else model.data.orig_exog
        if _is_time_series(model) and _was_given_exog(model):
            recorder.emit(RecordingFault(message="the `exog` of a time-series model is not checked for leaks"))
        if not _is_time_series(model):
            refitting.note_fit(recorder, call, _Refittable(model, original, given), X, labels)
        if X is not None:
            recorder.remember(getattr(results, "_results", results), call.key)
            fitted = Fitted(
                call=call,
                name=type(model).__name__,
                table=recorder.table(X),
                target=recorder.vector(labels),
                settings_hash=models.settings_hash(model),
            )
            recorder.emit(fitted)
    return results


def _predict(method: str, recorder: Recorder, original: Any, given: Arguments) -> Any:
    with within(muted=True):
        output = given.pass_to(original)
    results = given.get(0)
    if recorder.recall(results) is None:
        return output
    with recorder.safely(f"{type(results).__name__}.{method}"):
        values = output.predicted_mean if method.startswith("get_") else output
        if _is_time_series(results.model):
            X = _times(results.model, _start(results.model, method, given), len(values))
        else:
            X = _design(results, given)
        call, table = recorder.call("predict"), recorder.table(X)
        refitting.at_prediction(recorder, call, X)
        is_diagnostic = given.get(1, "exog", "start") is None and not method.endswith("forecast")
        models.record_prediction(recorder, call, results, table, "predict", values, is_diagnostic=is_diagnostic)
    return output


def _start(model: Any, method: str, given: Arguments) -> int:
    if method.endswith("forecast"):
        return len(model.data.orig_endog)
    start = given.get(1, "start")
    return 0 if start is None else int(model._get_prediction_index(start, given.get(2, "end"), silent=True)[0])


def _design(results: Any, given: Arguments) -> Any:
    """The predicted rows, in the columns that the model was fitted on."""
    import pandas as pd

    X, fitted_on = given.get(1, "exog"), results.model.data.orig_exog
    if X is None:
        return fitted_on
    if not hasattr(results.model, "formula") or given.get(2, "transform") is False:
        return X
    design, index = results._transform_predict_exog(X)
    return pd.DataFrame(design, index=index, columns=fitted_on.columns)


def _fitted_values(wrapper: Any) -> Any:
    results = wrapper._results
    values = results.fittedvalues
    if how := wrapper._wrap_attrs.get("fittedvalues"):
        values = results.model.data.wrap_output(values, *(how if isinstance(how, tuple) else [how]))
    return dispatch(outermost(functools.partial(_predict, "fittedvalues")), lambda _: values, (results,), {})


def _watch_fitted_values(module: Any) -> None:
    """They are predictions for the fitted rows. A wrapper looks among its own attributes before its results'."""
    patching.replace(module.ResultsWrapper, "fittedvalues", property(_fitted_values))


def _error(name: str, recorder: Recorder, original: Any, given: Arguments) -> Any:
    if not call_sites.is_called_by_user():
        return given.pass_to(original)
    return record_metric(_ERRORS[name], recorder, original, given)


ADAPTERS = [
    Adapter("statsmodels.tools.eval_measures", [Handles(name, functools.partial(_error, name)) for name in _ERRORS]),
    Adapter("statsmodels.base.model", set_up=_set_up),
    Adapter("statsmodels.base.wrapper", set_up=_watch_fitted_values),
]
