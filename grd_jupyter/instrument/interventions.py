"""The changes that a probe makes while the experiment runs again. An ordinary run has none.

Each kind maps the key of a call to what happens there instead; arrays are named by the path of an .npy file.
"""

from __future__ import annotations

from typing import Any

from grd_jupyter.instrument.recorder import Call, Recorder


def _load(path: str) -> Any:
    import numpy as np

    with open(path, "rb") as file:  # noqa: PTH123
        return np.lib.format.read_array(file)  # not np.load, which is watched


def substituted(recorder: Recorder, call: Call, data: Any) -> Any:
    """What a reader returns, with some columns' values moved between its rows."""
    for column, path in recorder.changes.get("reorder", {}).get(call.key, ()):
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
    return data


def pinned(recorder: Recorder, call: Call, rows: int | None) -> list[tuple[Any, Any]] | None:
    """The folds that a split must give, whatever the labels now are."""
    stored = recorder.changes.get("pin", {}).get(call.key)
    if stored is None:
        return None
    folds = [(_load(train), _load(test)) for train, test in stored]
    return folds if rows is None or all(len(train) + len(test) == rows for train, test in folds) else None


def rows_to_keep(recorder: Recorder, call: Call) -> Any:
    path = recorder.changes.get("withhold", {}).get(call.key)
    return None if path is None else _load(path)


def fit_on(kept: Any, method: str, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Fit on some of the rows only. A transformer still transforms them all."""
    from sklearn.utils import _safe_indexing

    estimator, X = args[:2]

    def part(value: Any) -> Any:
        shape = getattr(value, "shape", (len(value),) if isinstance(value, list) else ())
        return (
            _safe_indexing(value, kept)
            if shape[:1] == getattr(X, "shape", (len(X) if isinstance(X, list) else 0,))[:1]
            else value
        )

    arguments, options = [part(value) for value in args[1:]], {name: part(value) for name, value in kwargs.items()}
    if method == "fit_transform":
        return estimator.fit(*arguments, **options).transform(X)
    return original(estimator, *arguments, **options)


def scrambles(recorder: Recorder, call: Call) -> bool:
    return call.key in recorder.changes.get("scramble", ())


def flattered(recorder: Recorder, call: Call, value: Any) -> Any:
    """A rival's score made the best of all, to see whether the reported score follows it."""
    better = recorder.changes.get("flatter", {}).get(call.key)
    if better is None:
        return value
    if isinstance(value, dict):
        return {name: item * 0 + better if name.startswith("test_") else item for name, item in value.items()}
    return value if isinstance(value, tuple) else value * 0 + better
