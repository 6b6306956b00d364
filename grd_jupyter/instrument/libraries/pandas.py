"""pandas: its readers, and the calls that aggregate, renumber or repeat rows, use their order, or write columns."""

from __future__ import annotations

import functools
from collections.abc import Container
from numbers import Integral
from typing import Any

from grd_jupyter.instrument import call_sites, interventions, patching
from grd_jupyter.instrument.adapter import Adapter, Handles, Reads
from grd_jupyter.instrument.events import (
    Aggregated,
    Call,
    ColumnAssigned,
    FrameSaved,
    MadeArray,
    OrderUsed,
    Reindexed,
    RowsDrawn,
    RowsRepeated,
)
from grd_jupyter.instrument.recorder import Arguments, Recorder, dispatch, within
from grd_jupyter.instrument.wrapping import outermost

_FORMATS = ("csv", "table", "fwf", "parquet", "feather", "excel", "json", "pickle", "stata", "sql_table")
_SAVED_FORMATS = ("csv", "parquet", "feather", "excel", "json", "pickle")
_PATH = (0, "filepath_or_buffer", "path", "io", "path_or_buf")
_ALWAYS_RENUMBER = ("DataFrame.reset_index", "DataFrame.set_index", "DataFrame.merge", "merge")
_ENDS_THE_FEATURES = "DataFrame.dropna"
"""After lags and windows. Its frame has those beside the data's columns, which the model may not be given."""
_MAY_RENUMBER: tuple[str, ...] = (
    "DataFrame.sort_values",
    "DataFrame.sample",
    "DataFrame.dropna",
    "DataFrame.drop_duplicates",
    "concat",
)
_MAY_RENUMBER += ("DataFrame.join", "DataFrame.explode")
_USE_ORDER = ("shift", "rolling", "ewm", "expanding", "diff", "pct_change", "cumsum", "bfill", "ffill", "interpolate")
_HAVE_ORDER = ("Series", "DataFrame", "core.groupby.SeriesGroupBy", "core.groupby.DataFrameGroupBy")
_REDUCTIONS: tuple[str, ...] = (
    "agg",
    "aggregate",
    "sum",
    "mean",
    "median",
    "min",
    "max",
    "std",
    "count",
    "size",
    "nunique",
)
_REDUCTIONS += ("first", "last")
_GROUPINGS = ("core.groupby.SeriesGroupBy", "core.groupby.DataFrameGroupBy", "core.resample.Resampler")
_AGGREGATE = [f"{owner}.{name}" for owner in _GROUPINGS for name in _REDUCTIONS]
_AGGREGATE += [f"{owner}{name}" for owner in ("", "DataFrame.") for name in ("pivot_table", "pivot", "melt")]
_AGGREGATE += ["DataFrame.stack"]
_FILL_IN_ROWS = [f"{owner}.{name}" for owner in ("Series", "DataFrame") for name in ("asfreq", "reindex")]
_BACK_FILLS = ("bfill", "backfill", "nearest")

_ROWS_AXIS = 1
"""pandas stores a frame transposed."""
_FEWEST_ROWS = 20
"""A shorter frame is a summary, such as a table of scores."""
_MOST_CELLS = 5_000_000
_MOST_RENUMBERINGS, _MOST_AGGREGATES, _MOST_ASSIGNMENTS = 3, 50, 200
"""For each line. One that does more is in a loop, and its first calls tell enough."""
_CHECKSUM_ROWS = 20_000
_MISSING = 0.37
"""Stands for NaN in a checksum. Any number that is rare in data would do."""


def is_worth_noting(recorder: Recorder, frame: Any, through: str = "") -> bool:
    """Whether the user's line handles a frame of data, and has not done so many times already."""
    return _is_users_data(frame, through) and recorder.call("anchor").repetition <= _MOST_RENUMBERINGS


def _is_users_data(frame: Any, through: str = "") -> bool:
    shape: tuple[int, ...] = getattr(frame, "shape", ())
    is_data = len(shape) == 2 and shape[0] >= _FEWEST_ROWS and shape[0] * shape[1] <= _MOST_CELLS
    return is_data and call_sites.is_called_by_user(through=through)


def _renumber(name: str, recorder: Recorder, original: Any, given: Arguments) -> Any:
    """Note a frame whose index no longer says where its rows came from, while it still has the columns that do."""
    result = given.pass_to(original)
    frame = given.get(0) if result is None else result  # inplace=True
    if not is_worth_noting(recorder, frame):
        return result
    with recorder.safely(name):
        if name in (*_ALWAYS_RENUMBER, _ENDS_THE_FEATURES) or given.get("ignore_index"):
            recorder.emit(Reindexed(table=recorder.table(frame)))
        if name.endswith(("merge", "join")):
            _note_join(recorder, given.get(0, "left"), frame)
        elif name == "DataFrame.sample" and given.get("replace"):
            recorder.emit(RowsRepeated(call=recorder.call("repeat"), by="sample"))
        elif name == "DataFrame.sample":
            recorder.emit(RowsDrawn(call=recorder.call("draw"), count=len(frame)))
        elif name == "DataFrame.explode" and len(frame) > len(given.get(0)):
            recorder.emit(RowsRepeated(call=recorder.call("repeat"), by="explode"))
        elif name == "concat" and _stacks_copies(given.get(0, "objs"), frame):
            recorder.emit(RowsRepeated(call=recorder.call("repeat"), by="concat"))
    return result


def to_array(recorder: Recorder, original: Any, given: Arguments) -> Any:
    """An array has no index, so that of its frame may be the last thing to say where computed rows came from."""
    frame = given.get(0)
    if is_worth_noting(recorder, frame):
        with recorder.safely("a frame's values"):
            recorder.emit(MadeArray(table=recorder.table(frame)))
        return given.pass_to(original)
    array = given.pass_to(original)
    if _is_users_data(frame):  # a later round of a loop, which may be over rows, or the folds of a walk forward
        recorder.note_array(array, frame)
    return array


def _save(recorder: Recorder, original: Any, given: Arguments) -> Any:
    if is_worth_noting(recorder, given.get(0)):
        with recorder.safely("a saved frame"):
            recorder.emit(FrameSaved(table=recorder.table(given.get(0))))
    return given.pass_to(original)


def _watch_values(pandas: Any) -> None:
    original = pandas.DataFrame.values

    def values(frame: Any) -> Any:
        return dispatch(outermost(to_array), original.fget, (frame,), {})

    patching.replace(pandas.DataFrame, "values", property(values, doc=original.__doc__))


def _assign_index(recorder: Recorder, original: Any, given: Arguments) -> None:
    """As in `table.index = range(len(table))`."""
    given.pass_to(original)
    frame, axis = given.args[0], given.get(1, "axis")
    if axis == _ROWS_AXIS and is_worth_noting(recorder, frame, through="__setattr__"):
        with recorder.safely("a new index"):
            recorder.emit(Reindexed(table=recorder.table(frame)))


def _aggregate(recorder: Recorder, original: Any, given: Arguments) -> Any:
    return _as_a_new_table(recorder, given.pass_to(original))


def _fill_in_rows(recorder: Recorder, original: Any, given: Arguments) -> Any:
    """`asfreq("D")` adds the days that the data lacks."""
    result = given.pass_to(original)
    if len(result) <= len(given.get(0)):
        return result
    methods = [each for each in (*given.args, *given.kwargs.values()) if isinstance(each, str)]
    if any(method in _BACK_FILLS for method in methods) and call_sites.is_called_by_user():
        recorder.emit(RowsRepeated(call=recorder.call("repeat"), by="bfill"))
    return _as_a_new_table(recorder, result)


def _as_a_new_table(recorder: Recorder, result: Any) -> Any:
    """A model may be trained on the result's rows, so a probe changes it as it does a table that was read."""
    is_data = hasattr(result, "iloc") and len(result) >= _FEWEST_ROWS and 0 < result.size <= _MOST_CELLS
    if not (is_data and call_sites.is_called_by_user()):
        return result
    call = recorder.call("aggregate")
    if call.repetition > _MOST_AGGREGATES:
        return result
    result = interventions.changed_data(recorder, call, result)
    with recorder.safely("an aggregate"):
        frame = result.to_frame() if result.ndim == 1 else result.copy(deep=False)
        width = frame.shape[1]
        for level, name in enumerate(frame.index.names):
            if name is not None and name not in frame.columns:  # by year and by month, both levels are named "date"
                frame.insert(frame.shape[1], name, frame.index.get_level_values(level))
        recorder.emit(Aggregated(call=call, table=recorder.table(frame, read=True), keys=frame.shape[1] - width))
    return result


def _note_join(recorder: Recorder, left: Any, result: Any) -> None:
    if len(result) > len(left):
        recorder.emit(RowsRepeated(call=recorder.call("repeat"), by="merge"))
    note_new_columns(recorder, getattr(left, "columns", ()), result)


def note_new_columns(recorder: Recorder, earlier: Container[str], result: Any) -> None:
    added = [name for name in result.columns if isinstance(name, str) and name not in earlier]
    for name in added[:_MOST_ASSIGNMENTS]:
        _note_column(recorder, recorder.call("join"), result, name)


def _stacks_copies(parts: Any, result: Any) -> bool:
    """As in `concat([table, rare_rows])`, where a row has the same label and values in two of the parts."""
    if not isinstance(parts, list | tuple) or not all(
        getattr(part, "shape", ())[1:] == result.shape[1:] for part in parts
    ):
        return False
    from grd_jupyter.instrument.hashing import TableView

    rows = [set(zip(part.index, TableView(part).hash_rows().tolist(), strict=True)) for part in parts if len(part)]
    return len(set().union(*rows)) < sum(map(len, rows))


def _note_order(recorder: Recorder, reads_next_rows: bool) -> None:
    kind = "next rows" if reads_next_rows else "order"  # a loop may make lags and leads on one line
    if call_sites.is_called_by_user() and (call := recorder.call(kind)).repetition == 1:
        recorder.emit(OrderUsed(call=call, reads_next_rows=reads_next_rows))


def use_order(recorder: Recorder, original: Any, given: Arguments) -> Any:
    periods = given.get(1, "periods", "n")
    is_a_lead = isinstance(periods, Integral) and int(periods) < 0
    _note_order(recorder, is_a_lead or given.get("center") is True)
    return given.pass_to(original)


def _join_by_time(recorder: Recorder, original: Any, given: Arguments) -> Any:
    """`merge_asof` takes the match before or after each row, which is a use of their order."""
    _note_order(recorder, given.get("direction") in ("forward", "nearest"))
    return _renumber("merge", recorder, original, given)


def _assign(recorder: Recorder, original: Any, given: Arguments) -> None:
    """Note a checksum of each column that the user's code writes: comparing them finds the line where a leak enters."""
    given.pass_to(original)
    if call_sites.is_called_by_user(through="assign"):
        _note_columns(recorder, *given.args[:2])


def _assign_to_rows(recorder: Recorder, original: Any, given: Arguments) -> None:
    """As in `table.loc[is_ill & table.insulin.isna(), "insulin"] = median`. A loop over single cells is left alone."""
    given.pass_to(original)
    frame, key = given.args[0].obj, given.args[1]
    has_many_rows = isinstance(key, tuple) and len(key) == 2 and hasattr(key[0], "shape") and key[0].shape
    if has_many_rows and frame.ndim == 2 and call_sites.is_called_by_user():
        _note_columns(recorder, frame, key[1])


def _note_columns(recorder: Recorder, frame: Any, key: Any) -> None:
    names = key if isinstance(key, list) else [key]
    for name in (name for name in names if isinstance(name, str)):
        call = recorder.call("assign")
        if call.repetition > _MOST_ASSIGNMENTS:
            return
        with recorder.safely("a column's assignment"):
            recorder.note_written(frame if is_worth_noting(recorder, frame) else None, name)
            _note_column(recorder, call, frame, name)


def _note_column(recorder: Recorder, call: Call, frame: Any, name: str) -> None:
    if interventions.shuffles_column(recorder, call):
        with within(muted=True):
            frame[name] = frame[name].sample(frac=1, random_state=0).set_axis(frame.index)
    recorder.emit(ColumnAssigned(call=call, column=name, checksum=checksum(frame[name])))


def checksum(column: Any) -> float:
    import numpy as np

    from grd_jupyter.instrument import hashing

    values = hashing.numbers(interventions.take(column, hashing.sample_positions(len(column), _CHECKSUM_ROWS))).ravel()
    return float(np.nan_to_num(values, nan=_MISSING, posinf=1, neginf=-1) @ np.sqrt(np.arange(1, len(values) + 1)))


ADAPTERS = [
    Adapter(
        "pandas",
        [
            *(Reads(f"read_{name}", _PATH) for name in _FORMATS),
            *(Handles(name, functools.partial(_renumber, name)) for name in (*_ALWAYS_RENUMBER, *_MAY_RENUMBER)),
            *(Handles(f"{owner}.{name}", use_order) for owner in _HAVE_ORDER for name in _USE_ORDER),
            *(Handles(name, _aggregate) for name in _AGGREGATE),
            *(Handles(name, _fill_in_rows) for name in _FILL_IN_ROWS),
            *(Handles(f"DataFrame.to_{name}", _save) for name in _SAVED_FORMATS),
            Handles("merge_asof", _join_by_time),
            Handles("DataFrame.to_numpy", to_array),
            Handles("DataFrame.__array__", to_array),
            Handles("DataFrame._set_axis", _assign_index),
            Handles("DataFrame.__setitem__", _assign),
            Handles("core.indexing._LocIndexer.__setitem__", _assign_to_rows),
        ],
        set_up=_watch_values,
    )
]
