"""Queries, through pandas, Polars or DuckDB.

A probe changes a query's result, so it cannot see into the query, unless the code itself has filled the database.
"""

from __future__ import annotations

import contextlib
import re
import sys
from pathlib import Path
from typing import Any

from grd_jupyter.instrument import call_sites
from grd_jupyter.instrument.adapter import Adapter, Handles, record_read
from grd_jupyter.instrument.recorder import Arguments, Recorder, within
from grd_jupyter.instrument.wrapping import outermost, wrap_native_method

_COMBINES_ROWS = re.compile(r"\b(over|join)\b|\bgroup\s+by\b|\b(avg|sum|count|min|max)\s*\(", re.IGNORECASE)
_PLAN_COMBINES_ROWS = re.compile(r"window|join|group.by|aggregate", re.IGNORECASE)
_PLAN_READS_FRAME = re.compile(r"(pandas|arrow).scan", re.IGNORECASE)
_LOOPS_OVER_A_TABLE = re.compile(r"SCAN|SEARCH")
_FETCHES = ("df", "fetchdf", "fetch_df", "to_df", "pl", "fetch_arrow_table", "to_arrow_table")
_FEWEST_ROWS = 20
"""A shorter result is a summary, such as a count of each class."""


def _record(recorder: Recorder, reader: str, table: Any, doubt: str) -> Any:
    if next(iter(getattr(table, "shape", ())), 0) < _FEWEST_ROWS:
        return table
    return record_read(recorder, reader, table, is_intermediate=bool(recorder.recall(_store)), doubt=doubt)


def _store(recorder: Recorder, original: Any, given: Arguments) -> Any:
    recorder.remember(_store, True)
    return given.pass_to(original)


def _doubt(*, combines_rows: bool) -> str:
    if combines_rows:
        return "a query joins or combines rows, which a probe cannot see into; read each table, and do that in Python"
    return ""


def _query(recorder: Recorder, original: Any, given: Arguments) -> Any:
    with within(muted=True):
        table = given.pass_to(original)
    query, connection = str(given.get(0, "sql", "query")), given.get(1, "con", "connection")
    combines_rows = bool(_COMBINES_ROWS.search(query))
    sqlite3 = sys.modules.get("sqlite3")
    if sqlite3 and isinstance(connection, sqlite3.Connection) and not combines_rows:
        combines_rows = _sqlite_combines_rows(connection, query, given.kwargs.get("params") or ())
    return _record(recorder, original.__name__, table, _doubt(combines_rows=combines_rows))


def _sqlite_combines_rows(connection: Any, query: str, parameters: Any) -> bool:
    """By its plan, which also shows what a view does, and `FROM orders, customers`."""
    with contextlib.closing(connection.cursor()) as cursor:
        cursor.row_factory = None
        try:
            plan = cursor.execute(f"EXPLAIN QUERY PLAN {query}", parameters).fetchall()
            program = cursor.execute(f"EXPLAIN {query}", parameters).fetchall()
        except connection.Error:  # the parameters were given in another way
            return False
    # The loops of a join are steps of one parent. Those of a UNION have a parent each.
    loops = [parent for _, parent, _, step in plan if _LOOPS_OVER_A_TABLE.match(str(step))]
    looks_up_rows = any(str(step).startswith("CORRELATED") for *_, step in plan)
    aggregates = any(str(opcode).startswith("Agg") for _, opcode, *_ in program)
    return len(set(loops)) < len(loops) or looks_up_rows or aggregates


def _relation(recorder: Recorder, original: Any, given: Arguments) -> Any:
    with within(muted=True):
        table = given.pass_to(original)
    if not call_sites.is_called_by_user():
        return table
    try:
        plan = str(given.get(0).explain())
    except Exception:  # the result of a statement, such as DESCRIBE, has no plan
        return table
    if _PLAN_READS_FRAME.search(plan):  # not a reader, but a step on data that was read before
        return table
    return _record(recorder, "duckdb", table, _doubt(combines_rows=bool(_PLAN_COMBINES_ROWS.search(plan))))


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
