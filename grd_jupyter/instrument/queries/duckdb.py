"""DuckDB. A table in memory hides a file of the same name, so the file itself is never changed."""

from __future__ import annotations

import functools
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from grd_jupyter.instrument.queries.tables import quoted

_COMBINES_ROWS = re.compile(r"window|join|group.by|aggregate", re.IGNORECASE)
_READS_FRAME = re.compile(r"(pandas|arrow).scan", re.IGNORECASE)


class DuckdbQuery:
    def __init__(self, relation: Any) -> None:
        self._relation = relation
        plan = str(relation.explain())
        self.combines_rows = bool(_COMBINES_ROWS.search(plan))
        self.reads_a_frame = bool(_READS_FRAME.search(plan))

    @functools.cached_property
    def _connection(self) -> Any:
        """Our own. A relation does not give its connection away, and running another query on it may store a view."""
        return sys.modules["duckdb"].connect()

    def table_names(self) -> set[str]:
        """The files that it names. Empty if some rows come in another way, as from a table or `read_csv(...)`."""
        parsed = self._connection.execute("SELECT json_serialize_sql(?::VARCHAR)", [self._relation.sql_query()])
        nodes = list(_nodes(json.loads(parsed.fetchall()[0][0])))
        if any(node.get("type") in ("TABLE_FUNCTION", "VALUE_PARAMETER") for node in nodes):
            return set()
        defined = {entry["key"] for node in nodes for entry in node.get("cte_map", {}).get("map", ())}
        names = {node["table_name"] for node in nodes if node.get("type") == "BASE_TABLE"} - defined
        if not all(Path(name).is_file() for name in names):
            return set()
        self._connection.sql(self._relation.sql_query()).explain()  # it raises if the query needs the user's macros
        return names

    def fetch(self, statement: str) -> Any:
        return self._connection.sql(statement).df()

    def reading(self, tables: dict[str, Any]) -> Any:
        """The relation in which these frames stand for the files of their names."""
        for name, table in tables.items():
            self._connection.execute(f"CREATE TABLE {quoted(name)} AS SELECT * FROM {quoted(name)} LIMIT 0")
            self._connection.register("changed", table)
            self._connection.execute(f"INSERT INTO {quoted(name)} SELECT * FROM changed")
        return self._connection.sql(self._relation.sql_query())


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from _nodes(branch)
