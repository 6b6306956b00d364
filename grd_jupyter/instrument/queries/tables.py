"""What is the same for every database."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from grd_jupyter.instrument.adapter import record_read
from grd_jupyter.instrument.recorder import Recorder, within

_MOST_CELLS = 2_000_000
"""Of one table. A query may well exist because its tables do not fit into memory."""


def quoted(name: str) -> str:
    """
    >>> print(quoted('the "best" rows'))
    "the ""best"" rows"
    """
    return '"' + name.replace('"', '""') + '"'


@dataclass(frozen=True)
class Tables:
    """Those behind one query."""

    columns: set[str]
    changed: dict[str, Any]
    """The frames that a probe has changed, by their tables' names."""


def record_tables(recorder: Recorder, names: Iterable[str], fetch: Callable[[str], Any]) -> Tables | None:
    """None if they cannot all be read. `fetch` runs a query."""
    tables = {}
    with within(muted=True):
        for name in sorted(names):
            most_rows = _MOST_CELLS // fetch(f"SELECT * FROM {quoted(name)} LIMIT 0").shape[1]
            tables[name] = fetch(f"SELECT * FROM {quoted(name)} LIMIT {most_rows + 1}")
            if len(tables[name]) > most_rows:
                return None
    given = {name: record_read(recorder, name, table) for name, table in tables.items()}
    columns = {column for table in tables.values() for column in table.columns}
    return Tables(columns, {name: table for name, table in given.items() if table is not tables[name]})
