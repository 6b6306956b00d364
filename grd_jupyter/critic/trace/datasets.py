"""The tables that rows come from, with their columns, for as long as the raw trace exists."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from grd_jupyter.critic.trace.reader import RawTable
from grd_jupyter.instrument.hashing import Array, hash_rows, sorted_set

LABELS_COLUMN = "(target)"
"""The name of the labels of a table that was first seen in memory."""
PRESENCE = "(presence)"
"""The name of a looked-up column that says whether the other table lists a row at all."""

_MIN_OFF_MODE = 5
"""Values that must differ from the commonest one. With fewer, a wrong order of the rows could line up too."""
_MIN_OFF_MODE_ONE_IN = 3
"""Of values that are too few for that, more than one in this many must differ."""
_MIN_TIES = 10
_MIN_TIED_SHARE = 0.6
"""With this many repeats in a column, and this share, equal values in it giving equal results is no accident."""
_MIN_KNOWN_STEPS = 10
"""Anything rises or falls with a column that is empty in all but two or three of the rows."""
_COMPARED_ROWS = 2000
"""Two columns of one file that agree in this many first rows are the same column."""
_MIN_SHARED_COLUMNS = 0.7
"""Files with this share of their columns in common hold rows of one table. A test file may lack the target."""
_SAMPLED_ROWS = 500
"""Enough rows of a file to tell, within a few percent, how many of them were read before."""
_MIN_REPEATED_SHARE = 0.98
"""A file with more than this share of known rows is a copy. The rest allows for cells that were cleaned."""
_MIN_DISTINCT_SHARE = 0.5
"""Unless more than this share of the known rows are distinct, new rows would look like them too."""
_FEWEST_DESCRIBED_ROWS = 100
"""An array and a table of this many rows are hardly as long as each other by chance."""
_MAX_HEADER_LENGTH = 1_000_000
"""In characters, so that a file without line breaks is not read whole."""
_UNNAMED = "column "
"""The start of the name that a column gets if it has none."""


def as_float32(values: Array) -> Array:
    """As float32, the precision at which tables are compared."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


def is_informative(values: Array) -> bool:
    """Whether `values` vary enough that lining up with them is no accident."""
    counts = np.unique(values, return_counts=True)[1]
    needed = min(_MIN_OFF_MODE, len(values) // _MIN_OFF_MODE_ONE_IN + 1)
    return bool(len(counts) > 1 and len(values) - counts.max() >= needed)


def determines(columns: Array, values: Array) -> Array:
    """For each of `columns`, whether `values` are a function of it, row by row.

    Any values are a function of a column without repeats, so there the function must also be monotone.
    """
    order = np.argsort(columns, axis=0, kind="stable")
    with np.errstate(invalid="ignore"):
        column_steps = np.diff(np.take_along_axis(columns, order, axis=0), axis=0)
        value_steps = np.diff(values[order], axis=0)
    known = ~(np.isnan(column_steps) | np.isnan(value_steps))
    tied = known & (column_steps == 0)
    rises, falls = known & (value_steps > 0), known & (value_steps < 0)
    changes = rises | falls
    is_function = ~(tied & changes).any(axis=0)
    # np.log(df.price), or df.price > 100
    monotone = ~rises.any(axis=0) | ~falls.any(axis=0)
    # df.colour.map(codes)
    categorical = tied.sum(axis=0) >= np.maximum(_MIN_TIES, _MIN_TIED_SHARE * known.sum(axis=0))
    has_enough_values = known.sum(axis=0) >= min(_MIN_KNOWN_STEPS, len(values) // 2)
    return np.asarray(is_function & (monotone | categorical) & changes.any(axis=0) & has_enough_values)


def equals(columns: Array, values: Array) -> Array:
    """For each of `columns`, whether it holds `values` wherever it is not missing. Each may have values of its own."""
    missing, wanted = np.isnan(columns), values[:, None] if values.ndim == 1 else values
    return np.asarray(((as_float32(columns) == as_float32(wanted)) | missing).all(axis=0) & ~missing.all(axis=0))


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


@dataclass(frozen=True)
class Lookup:
    """The row of another table that a key picks for each row of one."""

    table: Dataset
    key: tuple[str, ...]
    table_key: tuple[str, ...]
    rows: Array
    """-1 where there is none."""
    since: tuple[str, float] | None = None
    """A column of dates in the table and the first that counts, if only its latest events do."""

    @property
    def is_unique(self) -> bool:
        return len(sorted_set(self.table.keys(self.table_key))) == self.table.rows

    @property
    def entity(self) -> str | None:
        """The column that says whose value a row gets, if one does."""
        return self.key[0] if len(self.key) == 1 else None

    def column(self, name: str) -> Array:
        if name == PRESENCE:
            return (self.rows >= 0).astype(float)
        return np.where(self.rows >= 0, self.table.column(name)[self.rows], np.nan)


@dataclass
class Dataset:
    """One table of data, which may be spread over several files, like train.csv and test.csv."""

    name: str
    in_memory: bool = False
    """No probe can change it. That also holds for an aggregate, until a model's rows are found in it."""
    is_aggregate: bool = False
    parts: list[Part] = field(default_factory=list)
    kinds: dict[str, str] = field(default_factory=dict)
    looked_up: dict[str, Lookup] = field(default_factory=dict)
    """The columns that are stored in another table."""
    _distinct: dict[tuple[str, int], Array] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)

    @property
    def is_read(self) -> bool:
        return not (self.in_memory or self.is_aggregate)

    @property
    def is_data(self) -> bool:
        """Whether it was read or aggregated, and is not just what some model was given."""
        return self.is_aggregate or not self.in_memory

    @property
    def is_unused_aggregate(self) -> bool:
        return self.is_aggregate and self.in_memory

    @property
    def names(self) -> list[str]:
        return list(self.kinds)

    @property
    def stored_names(self) -> list[str]:
        return [name for name in self.kinds if name not in self.looked_up]

    def stored_in(self, name: str) -> tuple[Dataset, Array]:
        """The table in which a probe must change this column, and the place there of each row's value."""
        lookup = self.looked_up.get(name)
        return (lookup.table, lookup.rows) if lookup else (self, np.arange(self.rows))

    def add_emptiness(self, name: str) -> str:
        """Add a column that says where this one is empty. To move its values is to move this one's."""
        added = f"whether {name} is empty"
        for part in self.parts:
            part.columns[added] = np.isnan(self.column(name)[part.start : part.start + part.rows]).astype(float)
            part.readers[added] = part.readers.get(name, [])
        self.kinds[added] = "number"
        return added

    def add_looked_up(self, name: str, lookup: Lookup) -> None:
        values = lookup.column(name)
        for part in self.parts:
            part.columns[name] = values[part.start : part.start + part.rows]
        self.kinds[name], self.looked_up[name] = lookup.table.kinds.get(name, "number"), lookup

    def of_kind(self, *kinds: str) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def column(self, name: str) -> Array:
        pieces = [
            part.columns[name] if name in part.columns else np.broadcast_to(np.nan, part.rows) for part in self.parts
        ]
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)

    def keys(self, names: Sequence[str]) -> Array:
        """A value for each row, which is equal where these columns all are."""
        if len(names) == 1:
            return self.column(names[0])
        return hash_rows(np.column_stack([self.column(name) for name in names]))

    def distinct(self, name: str) -> Array:
        key = (name, len(self.parts))
        if key not in self._distinct:
            self._distinct[key] = np.unique(as_float32(self.column(name)))
        return self._distinct[key]

    def matrix(self, ids: Array, names: list[str] | None = None) -> Array:
        columns = [self.column(name)[ids] for name in (self.names if names is None else names)]
        return np.column_stack(columns) if columns else np.empty((len(ids), 0))

    def add_columns(self, part: Part, table: RawTable, names: list[str] | None, reader: str) -> None:
        """Add the columns of `table` that `part` lacks, and note for each that `reader` returned it."""
        offered = [(names[at] if names else None, at, table.kinds[at], table.column(at)) for at in table.kept]
        if table.index_name and table.index_name not in (names or ()):
            # read_csv(path, index_col="date")
            offered.append((table.index_name, -1, table.index_kind or "number", table.index))
        earlier = dict(part.columns)
        for name, at, kind, values in offered:
            assert values is not None
            label = _same_column(earlier, name, values)
            if label is None:
                label = name if name and name not in part.columns else f"{_UNNAMED}{len(part.columns)}"
                part.columns[label] = values
                self.kinds.setdefault(label, kind)
            if at >= 0:
                part.readers.setdefault(label, []).append((reader, at))


def _same_column(columns: dict[str, Array], name: str | None, values: Array) -> str | None:
    """The one of `columns` that has these values, and no other name."""
    for known, column in columns.items():
        names_fit = name in (None, known) or known.startswith(_UNNAMED)
        if names_fit and np.array_equal(column[:_COMPARED_ROWS], values[:_COMPARED_ROWS], equal_nan=True):
            return known
    return None


def add_read(
    sources: list[Dataset], table: RawTable, reader: str, name: str, path: str | None, names: list[str] | None
) -> None:
    """File what a reader returned: as more columns of a known table, as more rows of one, or as a new one."""
    if not names or len(names) != table.width:
        own = [table.name(at) or "" for at in range(table.width)]
        names = own if any(own) else _header(path, table.width)
    read = [source for source in sources if source.is_read]
    for source in reversed(read):
        is_latest = source is read[-1]
        for part in (part for part in source.parts if part.rows == len(table)):
            # X = loadtxt("data.csv", usecols=(0, 1)); y = loadtxt("data.csv", usecols=2)
            same_file = bool(path) and part.path == path
            # X, y = load_iris(return_X_y=True)
            same_call = path is None and is_latest and source.name == name and _read_on_same_line(part, reader)
            # X = read_csv("features.csv"); y = read_csv("labels.csv")
            its_labels = is_latest and table.width == 1
            # load_iris() in two cells
            loaded_again = path is None and source.name == name and _has_columns_of(part, table)
            # X = np.load("clips.npy"); speakers = read_csv("clips.csv")
            is_bare = all(each.startswith(_UNNAMED) for each in source.names)
            described = len(table) >= _FEWEST_DESCRIBED_ROWS and len(source.parts) == 1 and is_bare != (names is None)
            if same_file or same_call or its_labels or loaded_again or described:
                return source.add_columns(part, table, names, reader)
    for source in read:
        # train = read_csv("train.csv"); test = read_csv("test.csv")
        in_common = set(names or ()) & set(source.names)
        same_columns = len(in_common) >= _MIN_SHARED_COLUMNS * max(table.width, len(source.names))
        if same_columns and not _repeats_part(source, table, names or [], path):
            break
    else:
        source = Dataset(Path(path).name if path else name)
        sources.append(source)
    source.parts.append(Part(path, source.rows, len(table), table.index))
    source.add_columns(source.parts[-1], table, names, reader)


def add_aggregate(sources: list[Dataset], table: RawTable, call: str, name: str, keys: int) -> None:
    """File what an aggregation returned: as more columns of one that has the same groups, or as a new table."""
    source = next((each for each in reversed(sources) if keys and _has_same_groups(each, table)), None)
    if source is None:
        source = Dataset(name, in_memory=True, is_aggregate=True, parts=[Part(None, 0, len(table), table.index)])
        sources.append(source)
    part = source.parts[0]
    source.add_columns(part, table, [table.name(at) or "" for at in range(table.width)], call)
    for calls in part.readers.values():  # the keys are in the result's index, where a probe cannot move them
        calls[:] = [(key, at) for key, at in calls if key != call or at < table.width - keys]


def _has_same_groups(source: Dataset, table: RawTable) -> bool:
    """As `by_day.sales.sum()` and `by_day.price.mean()` have, and no column of one name with other values."""
    if not source.is_aggregate or table.index is None or source.parts[0].index is None:
        return False
    namesakes = [(at, name) for at in table.kept if (name := table.name(at)) in source.kinds]
    return np.array_equal(table.index, source.parts[0].index) and all(
        np.array_equal(source.column(name), np.asarray(table.column(at)), equal_nan=True) for at, name in namesakes
    )


def _has_columns_of(part: Part, table: RawTable) -> bool:
    columns = (np.asarray(table.column(at)) for at in table.kept)
    return bool(table.kept) and all(_same_column(part.columns, None, values) for values in columns)


def _read_on_same_line(part: Part, reader: str) -> bool:
    """Whether `part` came from no file, and from the user's lines with which the key `reader` begins."""
    lines = {key.split("/")[0] for calls in part.readers.values() for key, _ in calls}
    return part.path is None and reader.split("/")[0] in lines


def _repeats_part(source: Dataset, table: RawTable, names: list[str], path: str | None) -> bool:
    """Whether the table is the same data again, like a cleaned copy, and not further rows, like a test file."""
    if path and any(part.path == path for part in source.parts):
        return True
    shared = [at for at in table.kept if names[at] in source.kinds]
    sample = table.sample(_SAMPLED_ROWS)[1]
    data = source.matrix(np.arange(source.rows), [names[at] for at in shared])
    is_number = np.array([table.kinds[at] == "number" for at in shared], bool)
    sample = sample[:, shared]
    # A copy whose numbers were rescaled still has the same names and dates. So has next year's file of the same shops.
    for is_compared in (np.ones(len(shared), bool), ~is_number):
        new, old = (hash_rows(np.nan_to_num(values[:, is_compared])) for values in (sample, data))
        distinct, firsts = np.unique(old, return_index=True)
        is_known = np.isin(new, distinct)
        if is_known.mean() > _MIN_REPEATED_SHARE and len(distinct) > _MIN_DISTINCT_SHARE * len(old):
            earlier, again = data[firsts[np.searchsorted(distinct, new[is_known])]], sample[is_known]
            pairs = ((earlier[:, [at]], again[:, at]) for at in np.flatnonzero(~is_compared))
            return all(equals(*pair)[0] or determines(*pair)[0] for pair in pairs)
    return False


def _header(path: str | None, width: int) -> list[str] | None:
    """The names in a text file's first line, for readers that return a bare array."""
    if not path or Path(path).suffix.lower() not in (".csv", ".tsv", ".txt") or not Path(path).is_file():
        return None
    with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
        line = file.readline(_MAX_HEADER_LENGTH)
    names = next(csv.reader([line], delimiter="\t" if path.endswith(".tsv") else ","), [])
    # The first name may be empty, as it is above an index that pandas wrote.
    has_numbers = any(re.fullmatch(r"[-+\d.eE ]*", name) for name in names[1:])
    return names if len(names) == width and not has_numbers else None
