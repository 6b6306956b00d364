"""Polars: its readers, and the calls that aggregate or repeat rows, rely on their order, or write columns."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from grd_jupyter.instrument import call_sites, interventions
from grd_jupyter.instrument.adapter import Adapter, Handles, Hook, Reads, path_of, record_read
from grd_jupyter.instrument.events import Aggregated, Call, ColumnAssigned, Reindexed, RowsRepeated
from grd_jupyter.instrument.libraries.pandas import checksum, is_worth_noting, to_array, use_order
from grd_jupyter.instrument.recorder import Arguments, Recorder, within

_SCANNED_FORMATS = ("csv", "parquet", "ipc", "ndjson")
_USE_ORDER = (
    "shift",
    "rolling",
    "ewm_",
    "cum_",
    "diff",
    "pct_change",
    "forward_fill",
    "backward_fill",
    "interpolate",
    "join_asof",
)
_LARGEST_SCAN = 200_000_000
"""In bytes. A larger file may be scanned because it does not fit in memory, so it is not loaded for the trace."""
_MOST_ASSIGNMENTS = 200
"""For each line. One that does more is in a loop, and its first calls tell enough."""

_uncollected: dict[str, Call] = {}
"""The columns that lazy queries write. Their values exist only once the code collects them."""


def _scan(recorder: Recorder, original: Any, given: Arguments) -> Any:
    with within(muted=True):
        query = given.pass_to(original)
    path, table = path_of(given.get(0, "source")), None
    if path is None or not Path(path).is_file() or Path(path).stat().st_size > _LARGEST_SCAN:
        return query
    with recorder.safely(original.__name__):
        table = query.collect()
    if table is None:
        return query
    changed = record_read(recorder, original.__name__, table, path=path)
    return query if changed is table else changed.lazy()


def _write_columns(recorder: Recorder, original: Any, given: Arguments) -> Any:
    result, names = given.pass_to(original), []
    if not call_sites.is_called_by_user():
        return result
    with recorder.safely("a column's assignment"):
        before = given.get(0).collect_schema().names()
        overwritten = given.kwargs if original.__name__ == "with_columns" else ()
        names = [name for name in result.collect_schema().names() if name not in before or name in overwritten]
        if original.__name__ == "join" and len(getattr(result, "shape", ())) and len(result) > len(given.get(0)):
            recorder.emit(RowsRepeated(call=recorder.call("repeat"), by="merge"))
    for name in names:
        call = recorder.call("assign")
        if call.repetition > _MOST_ASSIGNMENTS:
            break
        with recorder.safely("a column's assignment"):
            if interventions.shuffles_column(recorder, call):
                result = result.with_columns(sys.modules["polars"].col(name).shuffle(seed=0))
            if hasattr(result, "collect"):
                _uncollected[name] = call
            elif len(result):
                recorder.emit(ColumnAssigned(call=call, column=name, checksum=checksum(result[name])))
    return result


def _pick_columns(recorder: Recorder, original: Any, given: Arguments) -> Any:
    """A frame has no index, so it is noted while it still has the columns that say where its rows came from."""
    frame = given.get(0)
    result = _write_columns(recorder, original, given) if original.__name__ == "select" else given.pass_to(original)
    has_fewer_columns = hasattr(result, "shape") and getattr(result, "width", 1) < frame.width
    if has_fewer_columns and is_worth_noting(recorder, frame):
        with recorder.safely(original.__name__):
            recorder.emit(Reindexed(table=recorder.table(frame)))
    return result


def _collect(recorder: Recorder, original: Any, given: Arguments) -> Any:
    table = given.pass_to(original)
    if _uncollected and call_sites.is_called_by_user():
        with recorder.safely("a column's assignment"):
            for name in getattr(table, "columns", ()):
                if name in _uncollected and len(table):
                    recorder.emit(
                        ColumnAssigned(call=_uncollected.pop(name), column=name, checksum=checksum(table[name]))
                    )
    return table


def _aggregate(recorder: Recorder, original: Any, given: Arguments) -> Any:
    """A model may be trained on the result's rows, so a probe changes it as it does a table that was read."""
    result = given.pass_to(original)
    if not is_worth_noting(recorder, result):
        return result
    with recorder.safely("an aggregate"):
        grouping = given.get(0)
        if not grouping.maintain_order:  # the order is random, and a probe needs the same random order each time
            keys = grouping.df.head(0).select(*grouping.by, **grouping.named_by).columns
            result = result[result.select(keys).hash_rows(seed=0).arg_sort()]
        call = recorder.call("aggregate")
        result = interventions.changed_data(recorder, call, result)
        recorder.emit(Aggregated(call=call, table=recorder.table(result, read=True), keys=0))
    return result


def _sample(recorder: Recorder, original: Any, given: Arguments) -> Any:
    if given.get("with_replacement") and call_sites.is_called_by_user():
        recorder.emit(RowsRepeated(call=recorder.call("repeat"), by="sample"))
    return given.pass_to(original)


def _concat(recorder: Recorder, original: Any, given: Arguments) -> Any:
    result, parts = given.pass_to(original), given.get(0, "items")
    if isinstance(parts, list | tuple) and hasattr(result, "hash_rows") and call_sites.is_called_by_user():
        with recorder.safely("concat"):
            is_stacked = all(getattr(part, "columns", None) == result.columns for part in parts)
            if is_stacked and result.n_unique() < sum(part.n_unique() for part in parts):
                recorder.emit(RowsRepeated(call=recorder.call("repeat"), by="concat"))
    return result


def _hooks(polars: Any) -> Iterator[Hook]:
    for name in (*_SCANNED_FORMATS, "json", "excel", "avro"):
        yield Reads(f"read_{name}", (0, "source"))
    for name in _SCANNED_FORMATS:
        yield Handles(f"scan_{name}", _scan)
    for owner in ("DataFrame", "LazyFrame"):
        for name in ("with_columns", "join"):
            yield Handles(f"{owner}.{name}", _write_columns)
    yield Handles("LazyFrame.select", _write_columns)
    for name in ("select", "drop", "__getitem__"):
        yield Handles(f"DataFrame.{name}", _pick_columns)
    for owner in ("Expr", "Series", "DataFrame", "LazyFrame"):
        for name in vars(getattr(polars, owner)):
            if name.startswith(_USE_ORDER):
                yield Handles(f"{owner}.{name}", use_order)
    yield Handles("dataframe.group_by.GroupBy.agg", _aggregate)
    yield Handles("DataFrame.to_numpy", to_array)
    yield Handles("LazyFrame.collect", _collect)
    yield Handles("DataFrame.sample", _sample)
    yield Handles("concat", _concat)


ADAPTERS = [Adapter("polars", _hooks)]
