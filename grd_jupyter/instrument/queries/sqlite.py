"""SQLite. A temporary table hides a stored one of the same name, so the database itself is never changed."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from grd_jupyter.instrument.queries.tables import quoted

_LOOPS_OVER_A_TABLE = re.compile(r"SCAN|SEARCH")
_NAMES_THE_DATABASE = re.compile(r"\bmain\W?\s*\.", re.IGNORECASE)
_MAIN_DATABASE = 0


class SqliteQuery:
    """Known by its plan, which also shows what a view does, and `FROM orders, customers`."""

    def __init__(self, connection: Any, text: str, parameters: Any) -> None:
        self._connection, self._text = connection, text
        self._plan = self._run(f"EXPLAIN QUERY PLAN {text}", parameters).fetchall()
        self._program = self._run(f"EXPLAIN {text}", parameters).fetchall()

    def _run(self, statement: str, parameters: Any = ()) -> Any:
        cursor = self._connection.cursor()
        cursor.row_factory = None
        return cursor.execute(statement, parameters)

    @property
    def combines_rows(self) -> bool:
        # The loops of a join are steps of one parent. Those of a UNION have a parent each.
        loops = [parent for _, parent, _, step in self._plan if _LOOPS_OVER_A_TABLE.match(str(step))]
        looks_up_rows = any(str(step).startswith("CORRELATED") for *_, step in self._plan)
        aggregates = any(str(opcode).startswith("Agg") for _, opcode, *_ in self._program)
        return len(set(loops)) < len(loops) or looks_up_rows or aggregates

    def table_names(self) -> set[str]:
        """Empty if one cannot be hidden: a temporary table, one of another database, or `main.orders`."""
        if any(_NAMES_THE_DATABASE.search(text) for text in (self._text, *self._views().values())):
            return set()
        opened = [(page, database) for _, opcode, _, page, database, *_ in self._program if opcode == "OpenRead"]
        if any(database != _MAIN_DATABASE for _, database in opened):
            return set()
        owners = dict(self._run("SELECT rootpage, tbl_name FROM sqlite_master").fetchall())
        return {owners.get(page, "sqlite_master") for page, _ in opened}

    def fetch(self, statement: str) -> Any:
        import pandas as pd

        cursor = self._run(statement)
        return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description], dtype=object)

    @contextlib.contextmanager
    def reading(self, tables: dict[str, Any]) -> Iterator[None]:
        """Meanwhile, these frames stand for the tables of their names."""
        views, was_in_transaction = self._views(), self._connection.in_transaction
        try:
            for name, table in tables.items():
                self._hide(name, table)
            for definition in views.values():  # a stored view sees only stored tables
                self._run(definition.replace("CREATE VIEW", "CREATE TEMP VIEW", 1))
            yield
        finally:
            for name in views:
                self._run(f"DROP VIEW IF EXISTS temp.{quoted(name)}")
            for name in tables:
                self._run(f"DROP TABLE IF EXISTS temp.{quoted(name)}")
            if not was_in_transaction:
                self._connection.commit()

    def _views(self) -> dict[str, str]:
        return dict(self._run("SELECT name, sql FROM sqlite_master WHERE type = 'view'").fetchall())

    def _hide(self, name: str, table: Any) -> None:
        """With the same types and indexes, but no constraints, since a probe may repeat rows."""
        columns = self._run("SELECT name, type, pk FROM pragma_table_xinfo(?, 'main')", [name]).fetchall()
        declared = ", ".join(f"{quoted(column)} {kind}" for column, kind, _ in columns)
        self._run(f"CREATE TEMP TABLE {quoted(name)} ({declared})")
        insert = f"INSERT INTO temp.{quoted(name)} VALUES ({', '.join('?' * len(columns))})"
        self._connection.executemany(insert, table.itertuples(index=False, name=None))
        keys = [[column for column, _, is_key in columns if is_key]]
        for (index,) in self._run("SELECT name FROM pragma_index_list(?, 'main')", [name]).fetchall():
            indexed = self._run("SELECT name FROM pragma_index_info(?, 'main')", [index]).fetchall()
            keys.append([column for (column,) in indexed if column])
        for number, key in enumerate(filter(None, keys)):
            index = quoted(f"grd_{name}_{number}")
            self._run(f"CREATE INDEX temp.{index} ON {quoted(name)} ({', '.join(map(quoted, key))})")
