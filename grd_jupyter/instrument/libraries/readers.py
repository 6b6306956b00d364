"""Watching where data comes from, and which lines write columns into it."""

from __future__ import annotations

import functools
import os
import sys
from typing import Any

from grd_jupyter.instrument import call_sites, interventions
from grd_jupyter.instrument.recorder import Recorder, argument, within
from grd_jupyter.instrument.wrapping import outermost, wrap_function, wrap_method

_PANDAS = ("csv", "table", "fwf", "parquet", "feather", "excel", "json", "pickle", "stata", "sql", "sql_query")
_PATH_NAMES = ("filepath_or_buffer", "path", "io", "path_or_buf", "fname", "file")
_MAX_ANCHOR_CELLS = 5_000_000
_MAX_ASSIGNMENTS = 200
"""For each line; one that writes more columns than this is in a loop, and its first ones tell enough."""


def install_pandas(pandas: Any) -> None:
    for name in _PANDAS:
        wrap_function(pandas, f"read_{name}", outermost(functools.partial(_read, f"read_{name}")))
    wrap_method(pandas.DataFrame, "__setitem__", outermost(_assign))
    for name in ("reset_index", "merge", "sort_values", "sample", "dropna", "drop_duplicates", "set_index"):
        owner = next(cls for cls in pandas.DataFrame.__mro__ if name in vars(cls))
        wrap_method(owner, name, outermost(functools.partial(_reindex, name)))
    for name in ("concat", "merge"):
        wrap_function(pandas, name, outermost(functools.partial(_reindex, name)))


def install_numpy(numpy: Any) -> None:
    for name in ("loadtxt", "genfromtxt", "load"):
        wrap_function(numpy, name, outermost(functools.partial(_read, name)))


def install_datasets(datasets: Any) -> None:
    for name in datasets.__all__:
        if name.startswith(("load_", "fetch_", "make_")):
            wrap_function(datasets, name, outermost(functools.partial(_dataset, name)))


def _source(recorder: Recorder, name: str, data: Any, path: str | None = None, names: Any = None) -> Any:
    if not (hasattr(data, "shape") and 1 <= len(data.shape) <= 2 and all(data.shape)) or hasattr(data, "tocsr"):
        return data
    call = recorder.call("read")
    data = interventions.substituted(recorder, call, data)
    with recorder.safely(name):
        labels = None if names is None else [str(label) for label in names]
        recorder.emit("source", call, name=name, path=path, names=labels, table=recorder.table(data, source=True))
    return data


def _read(name: str, recorder: Recorder, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    with within(muted=True):
        data = original(*args, **kwargs)
    given = argument(args, kwargs, 0, *_PATH_NAMES)
    path = given if isinstance(given, str | os.PathLike) else getattr(given, "name", None)
    path = os.path.abspath(os.path.expanduser(path)) if isinstance(path, str | os.PathLike) else None  # noqa: PTH100, PTH111
    if path and call_sites.is_installed(path):  # a library's own resource
        return data
    return _source(recorder, name, data, path if path and os.path.exists(path) else None)  # noqa: PTH110


def _dataset(name: str, recorder: Recorder, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    with within(muted=True):
        result = original(*args, **kwargs)
    if isinstance(result, tuple) and len(result) >= 2:
        return _source(recorder, name, result[0]), _source(recorder, name, result[1], names=["target"]), *result[2:]
    if isinstance(result, dict) and "data" in result and "target" in result:
        result["data"] = _source(recorder, name, result["data"], names=result.get("feature_names"))
        result["target"] = _source(recorder, name, result["target"], names=["target"])
        if result.get("frame") is not None:
            result["frame"] = _source(recorder, name, result["frame"])
    return result


def _reindex(name: str, recorder: Recorder, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Note a frame whose index no longer says where its rows came from, while it still has the columns that do."""
    result = original(*args, **kwargs)
    renumbers = name in ("reset_index", "merge", "set_index") or kwargs.get("ignore_index")
    if renumbers and call_sites.is_users(sys._getframe(4).f_code.co_filename):
        frame = args[0] if result is None else result
        wanted = len(getattr(frame, "shape", ())) == 2 and len(frame) >= 20 and frame.size <= _MAX_ANCHOR_CELLS
        if wanted and recorder.call("anchor").key.endswith(("#1", "#2", "#3")):
            with recorder.safely(name):
                recorder.emit("anchor", table=recorder.table(frame))
    return result


def _assign(recorder: Recorder, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """Note a mark of each column that the user's code writes: comparing marks finds the line where a leak enters."""
    original(*args, **kwargs)
    caller = sys._getframe(4)
    if caller.f_code.co_name == "assign" and caller.f_back:
        caller = caller.f_back
    if not call_sites.is_users(caller.f_code.co_filename):
        return
    frame, key = args[:2]
    names = (
        [key]
        if isinstance(key, str)
        else [name for name in key if isinstance(name, str)]
        if isinstance(key, list)
        else []
    )
    for name in names:
        call = recorder.call("assign")
        if int(call.key.rpartition("#")[2]) > _MAX_ASSIGNMENTS:
            return
        with recorder.safely("a column's assignment"):
            import numpy as np

            from grd_jupyter.instrument import hashing

            if interventions.scrambles(recorder, call):
                original(frame, name, frame[name].sample(frac=1, random_state=0).set_axis(frame.index))
            values = hashing.numbers(frame[name].iloc[hashing.sample_positions(len(frame), 20_000)]).ravel()
            mark = np.nan_to_num(values, nan=0.37, posinf=1, neginf=-1) @ np.sqrt(np.arange(1, len(values) + 1))
            recorder.emit("assign", call, column=name, mark=float(mark))
