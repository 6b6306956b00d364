"""Making a probe's `Changes` while the experiment runs again."""

from __future__ import annotations

from typing import Any

from grd_jupyter.instrument.events import Call
from grd_jupyter.instrument.recorder import Arguments, Recorder


def _load(path: str) -> Any:
    import numpy as np

    with open(path, "rb") as file:  # noqa: PTH123
        return np.lib.format.read_array(file)  # not np.load, which is watched


def changed_data(recorder: Recorder, call: Call, data: Any) -> Any:
    """What a reader returns, with some columns' values moved between its rows."""
    for column, path in recorder.changes.reorder.get(call.key, ()):
        order, data = _load(path), data.copy()
        if len(order) != len(data):
            raise RuntimeError("the data has other rows than it had in the run")
        if hasattr(data, "columns"):
            data.isetitem(column, data.iloc[order, column].set_axis(data.index))
        elif hasattr(data, "iloc"):
            data = data.iloc[order].set_axis(data.index)
        elif data.dtype.names:
            data[data.dtype.names[column]] = data[data.dtype.names[column]][order]
        else:
            view = data.reshape(len(data), -1)
            view[:, column] = view[order, column]
    if (repeated := recorder.changes.append_rows.get(call.key)) and hasattr(data, "iloc"):
        import pandas as pd

        data = pd.concat([data, data.iloc[_load(repeated)]], ignore_index=isinstance(data.index, pd.RangeIndex))
    return data


def pinned(recorder: Recorder, call: Call, rows: int | None) -> list[tuple[Any, Any]] | None:
    """The folds that a split must give, whatever the labels now are."""
    stored = recorder.changes.pin.get(call.key)
    if stored is None:
        return None
    folds = [(_load(train), _load(test)) for train, test in stored]
    return folds if rows is None or all(len(train) + len(test) == rows for train, test in folds) else None


def rows_to_keep(recorder: Recorder, call: Call) -> Any:
    path = recorder.changes.fit_only_on.get(call.key)
    return None if path is None else _load(path)


def fit_on(kept: Any, method: str, original: Any, given: Arguments) -> Any:
    """Fit on some of the rows only. A transformer still transforms them all."""
    from sklearn.utils import _safe_indexing

    estimator, X = given.args[:2]

    def rows_of(value: Any) -> int | None:
        return len(value) if isinstance(value, list) else next(iter(getattr(value, "shape", ())), None)

    def part(value: Any) -> Any:
        return _safe_indexing(value, kept) if rows_of(value) == rows_of(X) else value

    arguments, options = (
        [part(value) for value in given.args[1:]],
        {name: part(value) for name, value in given.kwargs.items()},
    )
    if method == "fit_transform":
        return estimator.fit(*arguments, **options).transform(X)
    return original(estimator, *arguments, **options)


def shuffles_column(recorder: Recorder, call: Call) -> bool:
    return call.key in recorder.changes.shuffle_assigned


def changed_score(recorder: Recorder, call: Call, value: Any) -> Any:
    """A losing candidate's score made the best of all, to see whether the reported score follows it."""
    better = recorder.changes.set_scores.get(call.key)
    if better is None:
        return value
    if isinstance(value, dict):
        return {name: item * 0 + better if name.startswith("test_") else item for name, item in value.items()}
    return value if isinstance(value, tuple) else value * 0 + better
