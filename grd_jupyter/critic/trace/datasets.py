"""The tables that rows come from, with their columns, for as long as the raw trace exists."""

from __future__ import annotations

import csv
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from grd_jupyter.critic.trace.reader import RawTable
from grd_jupyter.instrument.hashing import Array

Y = "(target)"
"""The name of the labels of a table that was first seen in memory."""


def single(values: Array) -> Array:
    """At the precision at which tables are compared."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


def is_informative(values: Array) -> bool:
    """Whether `values` vary enough that lining up with them is no accident."""
    counts = np.unique(values, return_counts=True)[1]
    return bool(len(counts) > 1 and len(values) - counts.max() >= min(5, len(values) // 3 + 1))


def explains(columns: Array, values: Array) -> Array:
    """For each of `columns`, whether `values` are a function of it, row by row.

    Any values are a function of a column without repeats, so there the function must also be monotone.
    """
    order = np.argsort(columns, axis=0, kind="stable")
    with np.errstate(invalid="ignore"):
        steps, moves = np.diff(np.take_along_axis(columns, order, axis=0), axis=0), np.diff(values[order], axis=0)
    known = ~(np.isnan(steps) | np.isnan(moves))
    tied, rises, falls = known & (steps == 0), known & (moves > 0), known & (moves < 0)
    consistent = ~(tied & (rises | falls)).any(axis=0)
    monotone = ~rises.any(axis=0) | ~falls.any(axis=0)
    repeating = tied.sum(axis=0) >= np.maximum(10, 0.6 * known.sum(axis=0))
    return np.asarray(consistent & (monotone | repeating) & (rises | falls).any(axis=0))


def equals(columns: Array, values: Array) -> Array:
    """For each of `columns`, whether it holds `values` wherever it is not missing."""
    missing = np.isnan(columns)
    return np.asarray(((single(columns) == single(values)[:, None]) | missing).all(axis=0) & ~missing.all(axis=0))


@dataclass
class Part:
    """One file's rows."""

    path: str | None
    start: int
    rows: int
    index: Array | None
    columns: dict[str, Array] = field(default_factory=dict)
    readers: dict[str, list[tuple[str, int]]] = field(default_factory=dict)
    """For each column, the calls that returned it and its position there."""


@dataclass
class Dataset:
    name: str
    in_memory: bool = False
    parts: list[Part] = field(default_factory=list)
    kinds: dict[str, str] = field(default_factory=dict)
    _distinct: dict[tuple[str, int], Array] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)

    @property
    def names(self) -> list[str]:
        return list(self.kinds)

    def of_kind(self, *kinds: str) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def column(self, name: str) -> Array:
        pieces = [part.columns.get(name, np.broadcast_to(np.nan, part.rows)) for part in self.parts]
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)

    def distinct(self, name: str) -> Array:
        key = (name, len(self.parts))
        if key not in self._distinct:
            self._distinct[key] = np.unique(single(self.column(name)))
        return self._distinct[key]

    def matrix(self, ids: Array, names: list[str] | None = None) -> Array:
        columns = [self.column(name)[ids] for name in (self.names if names is None else names)]
        return np.column_stack(columns) if columns else np.empty((len(ids), 0))

    def add_columns(self, part: Part, table: RawTable, names: list[str] | None, reader: str) -> None:
        offered = [(names[at] if names else None, at, table.kinds[at], table.column(at)) for at in table.kept]
        if table.index_name and table.index_name not in (names or ()):
            offered.append((table.index_name, -1, table.index_kind or "number", table.index))
        earlier = dict(part.columns)
        for name, at, kind, values in offered:
            assert values is not None
            same = (old for old, column in earlier.items() if name in (None, old) or old.startswith("column "))
            label = next(
                (old for old in same if np.array_equal(earlier[old][:2000], values[:2000], equal_nan=True)), None
            )
            if label is None:
                label = name if name and name not in part.columns else f"column {len(part.columns)}"
                part.columns[label] = values
                self.kinds.setdefault(label, kind)
            if at >= 0:
                part.readers.setdefault(label, []).append((reader, at))


def add_read(
    sources: list[Dataset], table: RawTable, reader: str, name: str, path: str | None, names: list[str] | None
) -> None:
    """File what a reader returned: as more columns of a known table, as more rows of one, or as a new one."""
    own = [table.name(at) or "" for at in range(table.width)]
    names = names if names and len(names) == table.width else own if any(own) else _header(path, table.width)
    read = [source for source in sources if not source.in_memory]
    for source in reversed(read):
        for part in source.parts:
            # The same file again, or the labels that go with the features that were just read.
            beside = (
                path is None
                and part.path is None
                and source.name == name
                and source is read[-1]
                and reader.split("/")[0] in {key.split("/")[0] for calls in part.readers.values() for key, _ in calls}
            )
            if part.rows == len(table) and (
                (path and part.path == path) or beside or (table.width == 1 and source is read[-1])
            ):
                return source.add_columns(part, table, names, reader)
    for source in read:
        shared = set(names or ()) & set(source.names)
        if len(shared) >= 0.7 * max(table.width, len(source.names)) and not _repeats_part(
            source, table, names or [], path
        ):
            break
    else:
        source = Dataset(Path(path).name if path else name)
        sources.append(source)
    source.parts.append(Part(path, source.rows, len(table), table.index))
    source.add_columns(source.parts[-1], table, names, reader)


def _repeats_part(source: Dataset, table: RawTable, names: list[str], path: str | None) -> bool:
    """Whether the table is the same data again, like a cleaned copy, and not further rows, like a test file."""
    if path is None or any(part.path == path for part in source.parts):
        return True
    shared = [at for at in table.kept if names[at] in source.kinds]
    weights = np.sqrt(np.arange(2, len(shared) + 2))
    new = np.nan_to_num(table.sample(500)[1][:, shared]) @ weights
    old = np.nan_to_num(source.matrix(np.arange(source.rows), [names[at] for at in shared])) @ weights
    return bool(np.isin(single(new), single(old)).mean() > 0.98 and len(np.unique(old)) > 0.5 * len(old))


def _header(path: str | None, width: int) -> list[str] | None:
    """The names in a text file's first line, for readers that return a bare array."""
    if not path or Path(path).suffix.lower() not in (".csv", ".tsv", ".txt") or not Path(path).is_file():
        return None
    with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
        names = next(csv.reader([file.readline(1_000_000)], delimiter="\t" if path.endswith(".tsv") else ","), [])
    return names if len(names) == width and not any(re.fullmatch(r"[-+\d.eE ]*", name) for name in names[1:]) else None
