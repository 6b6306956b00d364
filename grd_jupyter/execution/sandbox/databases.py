"""Reading a large SQLite database without copying it.

SQLite opens every file for writing, which makes a mirror copy it. So a large one is opened as it lies, immutable, and
opened again as a copy at the first statement that is not a query.
"""

from __future__ import annotations

import functools
import os
import re
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

_LARGE = 10_000_000
"""A smaller database is copied in a few milliseconds."""
_JOURNALS = ("-wal", "-journal")
_QUERY = re.compile(r"(\s|--[^\n]*\n|/\*.*?\*/|\()*(select\b|with\b|values\b|explain\b|pragma\b[^=]*$)", re.I | re.S)


@dataclass(frozen=True)
class Files:
    """Where a path leads in the mirror."""

    to_read: Callable[[Path], Path]
    to_change: Callable[[Path], Path]

    def copy(self, database: Path) -> Path:
        for suffix in _JOURNALS:
            self.to_change(Path(f"{database}{suffix}"))
        return self.to_change(database)

    def version(self, database: Path) -> tuple[Path, int, int] | None:
        """What changes when it is written to. None if it is not worth reading in place, or is being written."""
        file = self.to_read(database)
        if not file.is_file() or any(Path(f"{database}{suffix}").exists() for suffix in _JOURNALS):
            return None
        status = file.stat()
        return (file, status.st_size, status.st_mtime_ns) if status.st_size >= _LARGE else None


def install(files: Files) -> None:
    original = sqlite3.connect

    @functools.wraps(original)
    def connect(database: Any, *args: Any, **kwargs: Any) -> Any:
        name, query = os.fsdecode(database), ""
        if kwargs.get("uri") and name.startswith("file:"):
            name, query = url2pathname(urlsplit(name).path), urlsplit(name).query
        if name in ("", ":memory:") or "mode=memory" in query:
            return original(database, *args, **kwargs)
        path = Path(name).absolute()
        kwargs["uri"] = True
        if args or "factory" in kwargs or files.version(path) is None:
            return original(_uri(files.copy(path), query), *args, **kwargs)
        return _Connection(files, path, query, kwargs)

    sqlite3.connect = sqlite3.dbapi2.connect = connect


def _uri(path: Path, query: str) -> str:
    return f"file:{quote(path.as_posix())}?{query}"


class _Cursor(sqlite3.Cursor):
    connection: _Connection

    def execute(self, sql: str, parameters: Any = (), /) -> Any:
        if not _QUERY.match(sql) or self.connection.is_outdated():
            self.connection.open_copy()
        return super().execute(sql, parameters)

    def executemany(self, sql: str, parameters: Any, /) -> Any:
        self.connection.open_copy()
        return super().executemany(sql, parameters)

    def executescript(self, sql: str, /) -> Any:
        self.connection.open_copy()
        return super().executescript(sql)


class _Connection(sqlite3.Connection):
    def __init__(self, files: Files, path: Path, query: str, options: dict[str, Any]) -> None:
        self._files, self._path, self._query, self._options = files, path, query, options
        self._version = files.version(path)
        self._set_up: list[Callable[[], object]] = []
        super().__init__(_uri(files.to_read(path), "mode=ro&immutable=1"), **options)

    def is_outdated(self) -> bool:
        """Another connection has written to it."""
        return self._version is not None and self._version != self._files.version(self._path)

    def open_copy(self) -> None:
        if self._version is None:
            return
        self._version = None
        settings = self.row_factory, self.text_factory, self.isolation_level
        attributes = dict(vars(self))  # opening a connection again clears them
        super().__init__(_uri(self._files.copy(self._path), self._query), **self._options)
        vars(self).update(attributes)
        self.row_factory, self.text_factory, self.isolation_level = settings
        for step in self._set_up:
            step()

    def _now_and_on_the_copy(self, method: Callable[..., object], *args: Any, **kwargs: Any) -> None:
        method(*args, **kwargs)
        self._set_up.append(functools.partial(method, *args, **kwargs))

    def create_function(self, *args: Any, **kwargs: Any) -> None:
        self._now_and_on_the_copy(super().create_function, *args, **kwargs)

    def create_aggregate(self, *args: Any, **kwargs: Any) -> None:
        self._now_and_on_the_copy(super().create_aggregate, *args, **kwargs)

    def create_collation(self, *args: Any) -> None:
        self._now_and_on_the_copy(super().create_collation, *args)

    def cursor(self, factory: Any = _Cursor) -> Any:
        if factory is not _Cursor:
            self.open_copy()
        return super().cursor(factory)

    def execute(self, *args: Any) -> Any:
        return self.cursor().execute(*args)

    def executemany(self, *args: Any) -> Any:
        return self.cursor().executemany(*args)

    def executescript(self, *args: Any) -> Any:
        return self.cursor().executescript(*args)
