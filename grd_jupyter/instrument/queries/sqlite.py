"""SQLite. A temporary table hides a stored one of the same name, so the database itself is never changed."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from grd_jupyter.instrument.queries.tables import quoted

_LOOPS_OVER_A_TABLE = re.compile(r"SCAN|SEARCH")
_MAIN_DATABASE = 0


class Query:
    """Known by its plan, which also shows what a view does, and `FROM orders, customers`."""

    def __init__(self, connection: Any, text: str, parameters: Any) -> None:
        self._connection = connection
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
        """Empty if it also reads a temporary table, or one of another database."""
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
        # A stored view sees only stored tables.
        views = self._run("SELECT name, sql FROM sqlite_master WHERE type = 'view'").fetchall()
        for name, table in tables.items():
            self._run(f"CREATE TEMP TABLE {quoted(name)} AS SELECT * FROM main.{quoted(name)} LIMIT 0")
            insert = f"INSERT INTO temp.{quoted(name)} VALUES ({', '.join('?' * table.shape[1])})"
            self._connection.executemany(insert, table.itertuples(index=False, name=None))
        for _, definition in views:
            self._run(definition.replace("CREATE VIEW", "CREATE TEMP VIEW", 1))
        yield
        for name, _ in views:
            self._run(f"DROP VIEW temp.{quoted(name)}")
        for name in tables:
            self._run(f"DROP TABLE temp.{quoted(name)}")
