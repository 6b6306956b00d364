"""Queries, through pandas, Polars or DuckDB.

A probe changes a plain query's result. Where a query joins or combines rows, it must change the tables behind it: those
that the code itself has stored, or those that `queries` can reach.
"""

from __future__ import annotations

import contextlib
import re
import sys
from pathlib import Path
from typing import Any

from grd_jupyter.instrument import call_sites
from grd_jupyter.instrument.adapter import Adapter, Handles, record_read
from grd_jupyter.instrument.libraries.pandas import note_new_columns
from grd_jupyter.instrument.queries.duckdb import DuckdbQuery
from grd_jupyter.instrument.queries.sqlite import SqliteQuery
from grd_jupyter.instrument.queries.tables import Tables, record_tables
from grd_jupyter.instrument.recorder import Arguments, Recorder, within
from grd_jupyter.instrument.wrapping import outermost, wrap_native_method

_COMBINES_ROWS = re.compile(r"\b(over|join)\b|\bgroup\s+by\b|\b(avg|sum|count|min|max)\s*\(", re.IGNORECASE)
_FETCHES = ("df", "fetchdf", "fetch_df", "to_df", "pl", "fetch_arrow_table", "to_arrow_table")
_FEWEST_ROWS = 20
"""A shorter result is a summary, such as a count of each class."""
_FEWEST_CALLS_OF_A_LOOP = 4
"""A line that makes so many queries, as one for each customer, would read its tables as often."""


def _record(recorder: Recorder, reader: str, result: Any, doubt: str, tables: Tables | None = None) -> Any:
    """The doubt counts unless the result's rows are found in tables that were recorded before."""
    if next(iter(getattr(result, "shape", ())), 0) < _FEWEST_ROWS:
        return result
    if tables and hasattr(result, "iloc"):
        with recorder.safely(reader):
            note_new_columns(recorder, tables.columns, result)
    return record_read(recorder, reader, result, is_intermediate=bool(tables or recorder.recall(_store)), doubt=doubt)


def _store(recorder: Recorder, original: Any, given: Arguments) -> Any:
    recorder.remember(_store, True)
    return given.pass_to(original)


def _doubt(*, combines_rows: bool) -> str:
    if combines_rows:
        return "a query joins or combines rows, which a probe cannot see into; read each table, and do that in Python"
    return ""


def _tables_behind(recorder: Recorder, query: SqliteQuery | DuckdbQuery) -> Tables | None:
    if recorder.recall(_store) or recorder.call("query").repetition >= _FEWEST_CALLS_OF_A_LOOP:
        return None
    with contextlib.suppress(Exception):  # a table that the user may query only in part, or a type that pandas lacks
        with within(muted=True):
            names = query.table_names()
        return record_tables(recorder, names, query.fetch) if names else None
    return None


def _sqlite_query(given: Arguments) -> SqliteQuery | None:
    sqlite3, connection = sys.modules.get("sqlite3"), given.get(1, "con", "connection")
    if sqlite3 and isinstance(connection, sqlite3.Connection) and not given.get("chunksize", "iter_batches"):
        text, parameters = str(given.get(0, "sql", "query")), given.get("params")
        with contextlib.suppress(Exception):  # the user's own call will say what is wrong with it
            return SqliteQuery(connection, text, () if parameters is None else parameters)
    return None


def _query(recorder: Recorder, original: Any, given: Arguments) -> Any:
    query = _sqlite_query(given)
    combines_rows = bool(_COMBINES_ROWS.search(str(given.get(0, "sql", "query"))) or (query and query.combines_rows))
    with within(muted=True):
        result = given.pass_to(original)
    tables = _tables_behind(recorder, query) if query and combines_rows and len(result) >= _FEWEST_ROWS else None
    if query and tables and tables.changed:
        with within(muted=True), query.reading(tables.changed):
            result = given.pass_to(original)
    return _record(recorder, original.__name__, result, _doubt(combines_rows=combines_rows), tables)


def _duckdb_query(relation: Any) -> DuckdbQuery | None:
    with contextlib.suppress(Exception):  # the result of a statement, such as DESCRIBE, has no plan
        return DuckdbQuery(relation)
    return None


def _relation(recorder: Recorder, original: Any, given: Arguments) -> Any:
    with within(muted=True):
        result = given.pass_to(original)
    query = _duckdb_query(given.get(0)) if call_sites.is_called_by_user() else None
    if query is None or query.reads_a_frame:  # not a reader, but a step on data that was read before
        return result
    tables = _tables_behind(recorder, query) if query.combines_rows and len(result) >= _FEWEST_ROWS else None
    if tables and tables.changed:
        with within(muted=True):
            result = original(query.reading(tables.changed), *given.args[1:], **given.kwargs)
    return _record(recorder, "duckdb", result, _doubt(combines_rows=query.combines_rows), tables)


def _executed(recorder: Recorder, original: Any, given: Arguments) -> Any:
    """`execute` itself is not wrapped: it looks for the frames that a query names among its caller's variables."""
    with within(muted=True):
        table = given.pass_to(original)
    return _record(recorder, "duckdb", table, "the query behind DuckDB's `execute` was not seen; use `sql` instead")


def _connect(recorder: Recorder, original: Any, given: Arguments) -> Any:
    """DuckDB opens its file natively. Opening it here too puts it among the files that the run has read."""
    with contextlib.suppress(OSError, TypeError):
        Path(given.get(0, "database")).open("rb").close()
    return given.pass_to(original)


def _set_up_duckdb(duckdb: Any) -> None:
    for name in _FETCHES:
        wrap_native_method(duckdb.DuckDBPyRelation, name, outermost(_relation))
        wrap_native_method(duckdb.DuckDBPyConnection, name, outermost(_executed))


ADAPTERS = [
    Adapter(
        "pandas", [Handles("read_sql", _query), Handles("read_sql_query", _query), Handles("DataFrame.to_sql", _store)]
    ),
    Adapter("polars", [Handles("read_database", _query), Handles("read_database_uri", _query)]),
    Adapter("duckdb", [Handles("connect", _connect)], set_up=_set_up_duckdb),
]
