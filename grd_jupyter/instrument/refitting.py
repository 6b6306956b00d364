"""In a probe: training the user's own model again on other splits of its fitted and scored rows together.

The process then ends, since the rest of the code has nothing to add.
"""

from __future__ import annotations

import os
from typing import Any

from grd_jupyter.instrument.events import Call, Refitted
from grd_jupyter.instrument.models import classes_of
from grd_jupyter.instrument.recorder import Recorder, within

_seen: dict[str, tuple[Any, Any, Any]] = {}


def note_fit(recorder: Recorder, call: Call, model: Any, X: Any, y: Any) -> None:
    if call.key in recorder.changes.refit_calls.values():
        _seen[call.key] = model, X, y


def at_prediction(recorder: Recorder, call: Call, X_scored: Any) -> None:
    calls = recorder.changes.refit_calls
    if calls.get("predict") != call.key or calls["fit"] not in _seen:
        return
    import numpy as np
    from sklearn.utils import _safe_indexing

    model, X_fitted, y_fitted = _seen[calls["fit"]]
    sampler = _seen[calls["sampler"]][0] if "sampler" in calls else None
    with within(muted=True, inner=None), np.load(recorder.changes.refit_plan) as plan:
        if "scored" in plan:
            X_scored = _safe_indexing(X_scored, plan["scored"])
        X, y = _stacked(X_fitted, X_scored), _as_spelled_in(plan["labels"], y_fitted)
        if "on the sampler's rows" in plan:
            X = _seen[calls["sampler"]][1]
        if len(plan["noise"]):
            X = _with_noise(X, plan["noise"])
        for number in range(plan["folds"]):
            _refit(recorder, model, sampler, X, y, plan[f"train {number}"], plan[f"test {number}"])
    os._exit(0)


def _stacked(first: Any, second: Any) -> Any:
    import numpy as np

    if hasattr(first, "to_pandas"):
        first, second = first.to_pandas(), second.to_pandas()
    if hasattr(first, "iloc") and hasattr(second, "iloc"):
        import pandas as pd

        return pd.concat([first, second], ignore_index=True)
    if hasattr(first, "tocsr"):
        import scipy.sparse

        return scipy.sparse.vstack([first, second]).tocsr()
    return np.concatenate([np.asarray(first), np.asarray(second)])


def _as_spelled_in(labels: Any, examples: Any) -> Any:
    """The trace holds labels as numbers, and the model may expect text."""
    import numpy as np

    from grd_jupyter.instrument.hashing import numbers

    spelled = np.asarray(examples).ravel()
    if spelled.dtype.kind in "biuf":
        return np.nan_to_num(labels).astype(spelled.dtype)
    known, first = np.unique(numbers(examples), return_index=True)
    return spelled[first][np.minimum(np.searchsorted(known, labels), len(known) - 1)]


def _with_noise(X: Any, columns: Any) -> Any:
    import numpy as np

    X, order = X.copy(), np.random.default_rng(0).permutation(len(X))
    for at in map(int, columns):
        if hasattr(X, "iloc"):
            X.isetitem(at, X.iloc[order, at].set_axis(X.index))
        else:
            X[:, at] = X[order, at]
    return X


def _refit(recorder: Recorder, model: Any, sampler: Any, X: Any, y: Any, train: Any, test: Any) -> None:
    from sklearn.base import clone
    from sklearn.utils import _safe_indexing

    X_train, y_train, X_test = _safe_indexing(X, train), y[train], _safe_indexing(X, test)
    if sampler is not None:
        X_train, y_train = clone(sampler).fit_resample(X_train, y_train)
    fitted = clone(getattr(model, "best_estimator_", model)).fit(X_train, y_train)
    methods = [name for name in ("predict", "predict_proba", "decision_function") if hasattr(fitted, name)]
    outputs = {name: recorder.vector(getattr(fitted, name)(X_test)) for name in methods[:2]}
    recorder.emit(Refitted(outputs=outputs, classes=classes_of(recorder, fitted)))
