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
        order = _load(path)
        if len(order) != len(data):
            raise RuntimeError("the data has other rows than it had in the run")
        data = _reordered(data, column, order)
    if rows := recorder.changes.take_rows.get(call.key):
        data = take(data, _load(rows).tolist(), renumber=True)
    return data


def _reordered(data: Any, column: int, order: Any) -> Any:
    if hasattr(data, "with_columns"):  # Polars
        return data.with_columns(data.to_series(column).gather(order))
    if hasattr(data, "set_column"):  # Arrow
        return data.set_column(column, data.field(column), data.column(column).take(order))
    data = data.copy()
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


def take(data: Any, rows: Any, *, renumber: bool = False) -> Any:
    """Some rows of a table, in its own type. `renumber` keeps an index that only counts rows counting."""
    if data is None:
        return None
    if hasattr(data, "iloc"):
        part = data.iloc[rows]
        return part.reset_index(drop=True) if renumber and type(data.index).__name__ == "RangeIndex" else part
    if isinstance(data, list | tuple):
        return [data[at] for at in rows]
    if hasattr(data, "num_row"):  # a booster's container
        return data.slice(rows)
    if type(data).__module__.startswith("pyarrow"):
        return data.take(rows)
    return data.tocsr()[rows] if hasattr(data, "tocsr") else data[rows]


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


def _row_count(value: Any) -> int | None:
    return len(value) if isinstance(value, list) else next(iter(getattr(value, "shape", ())), None)


def cut_to(kept: Any, X: Any, given: Arguments) -> Arguments:
    """A call's arguments, with only the `kept` rows of each that is as long as X: labels, weights and the like."""
    rows = _row_count(X)
    if rows is None:
        raise RuntimeError("this fit cannot be given some of its rows only")

    def part(value: Any) -> Any:
        return take(value, kept) if _row_count(value) == rows else value

    return Arguments(tuple(map(part, given.args)), {name: part(value) for name, value in given.kwargs.items()})


def fit_on(kept: Any, method: str, original: Any, given: Arguments, X: Any) -> Any:
    """Fit on some of the rows only. A transformer still transforms them all."""
    cut = cut_to(kept, X, given)
    if method == "fit_transform":
        return given.args[0].fit(*cut.args[1:], **cut.kwargs).transform(X)
    return cut.pass_to(original)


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
