"""Anything that a model can be given, as numbers and as one hash a row.

A row's hash depends on its values alone, at single precision: not on the container, the dtype or the column
names. So it survives ``.values``, a cast and a trip to another process.
"""

from __future__ import annotations

import functools
import hashlib
import re
import sys
import warnings
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_CHUNK_CELLS = 500_000
_SPACES_IN_PROSE = 4
"""On average. A name or a category has fewer."""
_DATE = re.compile(r"\d{4}[-/]\d{1,2}([-/]\d{1,2}\b|$)|\d{1,2}[-/.](\d{1,2}|[A-Za-z]{3})[-/.]\d{2,4}\b")
_PERIOD_OR_NAMED_MONTH = re.compile(
    r"\d{4}-?Q[1-4]$|\d\d/\d{4}$|(\d\d? )?[A-Za-z]{3,9}[ -](\d\d?,? )?(19|20)\d\d( [\d:]+( ?[AP]M)?)?$"
)
"""Such as 2012Q1, 03/2012, Mar 2012 or May 5, 2020. Not 1/2000, which may be a fraction."""
_AMOUNT = re.compile(r"[$€£¥₹]? ?(-?\d++(?:,\d{2,3})*+(?:\.\d++)?) ?%?")
"""Such as $10,300 or 12.5%. Read as numbers, they can be matched with what the code parses from them."""


@functools.lru_cache(maxsize=8)
def _weights(count: int) -> Array:
    return np.random.default_rng(0).integers(0, 2**63, count, dtype=np.uint64) * np.uint64(2) + np.uint64(1)


def _bits(values: Array) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        single = values.astype(np.float32) + np.float32(0)  # adding zero turns -0.0 into 0.0
    single[np.isnan(single)] = np.nan
    return single.view(np.uint32).astype(np.uint64)


def hash_rows(matrix: Array) -> Array:
    return np.asarray(_bits(matrix) @ _weights(matrix.shape[1]))


def sorted_set(values: Array) -> Array:
    """`np.unique(values)`, made to sort: from NumPy 2.3 it hashes, which is ten times slower on a million integers."""
    return np.asarray(np.unique(values, return_counts=True)[0])


def all_among(few: Array, many: Array) -> bool:
    """`np.isin(few, many).all()`, which would sort `many`."""
    wanted = np.unique(few)
    at = np.minimum(np.searchsorted(wanted, many), len(wanted) - 1)
    return len(np.unique(at[wanted[at] == many])) == len(wanted)


def digest(array: Array) -> str:
    return hashlib.sha1(np.ascontiguousarray(array).data, usedforsecurity=False).hexdigest()[:20]


def encode(column: Any) -> tuple[Array, str]:
    """One column as float64, and its kind: ``number``, ``time`` (seconds) or ``text`` or ``prose`` (hashes)."""
    pandas = sys.modules.get("pandas")
    kind = getattr(column.dtype, "kind", "O")
    if kind in "biuf":
        is_series = hasattr(column, "to_numpy")
        return column.to_numpy(np.float64, na_value=np.nan) if is_series else column.astype(np.float64), "number"
    if kind in "mM":
        ticks = np.asarray(column, dtype=f"{kind}8[ms]")
        return np.where(np.isnat(ticks), np.nan, ticks.astype(np.int64) / 1000), "time"
    if len(column) and isinstance(next(iter(column)), dict | list | set | np.ndarray):  # these cannot be hashed
        column = np.array([repr(item) for item in column], dtype=object)
    if pandas:
        codes, distinct = pandas.factorize(column)
    else:
        distinct, codes = np.unique(np.asarray(column).astype(str), return_inverse=True)
    values, name = _encode_distinct(np.asarray(distinct, dtype=object), pandas)
    return np.append(values, np.nan)[codes], name


def _encode_distinct(distinct: Array, pandas: Any) -> tuple[Array, str]:
    try:
        return distinct.astype(np.float64), "number"
    except (ValueError, TypeError):
        pass
    for reading in _readings_as_dates(str(distinct[0])) if pandas else ():
        with warnings.catch_warnings(action="ignore"):
            # A spreadsheet rewrites only the dates that it understands: "12/1/2018", and then "13-01-2018".
            texts = np.char.replace(distinct.astype(str), "/", "-") if "dayfirst" in reading else distinct.astype(str)
            times = pandas.to_datetime(texts, errors="coerce", utc=True, **reading)
        if not times.hasnans:
            return encode(times.tz_localize(None))
    codes = np.array([text_code(str(item)) for item in distinct], np.float64)
    if all(_AMOUNT.fullmatch(str(item)) for item in distinct):
        return codes, "number"
    first = distinct[:50]
    is_prose = sum(str(item).count(" ") for item in first) >= _SPACES_IN_PROSE * len(first)
    return codes, "prose" if is_prose else "text"


def _readings_as_dates(first: str) -> list[dict[str, Any]]:
    """The options of `to_datetime` to try on a column that starts with this text."""
    if _DATE.match(first):
        return [{"dayfirst": False}, {"dayfirst": True}]
    # "May" does not show whether the other months are cut short, so no one format is taken from it.
    return [{"format": "mixed"}] if _PERIOD_OR_NAMED_MONTH.match(first) else []


def text_code(text: str) -> float:
    """The same whatever else is in the column, so that a row has one hash in every table."""
    if amount := _AMOUNT.fullmatch(text):
        return float(amount[1].replace(",", ""))
    return zlib.crc32(text.encode(errors="replace")) >> 8  # 24 bits, which are exact at single precision


class TableView:
    """A read-only view of a frame, an array, a list or a sparse matrix."""

    def __init__(self, data: Any) -> None:
        has_index = hasattr(data, "iloc")  # the one that `to_pandas` makes up says nothing of the rows
        if hasattr(data, "detach"):
            data = data.detach().cpu().numpy()
        elif hasattr(data, "to_pandas"):
            data = data.to_pandas()
        if hasattr(data, "to_frame") and hasattr(data, "iloc"):
            data = data.to_frame()
        self._is_frame, self.is_sparse = hasattr(data, "iloc"), hasattr(data, "tocsr")
        self.names: list[str] | None = [str(name) for name in data.columns.tolist()] if self._is_frame else None
        self.index = data.index if has_index and data.index.nlevels == 1 else None
        if not (self._is_frame or self.is_sparse):
            if not hasattr(data, "__len__"):
                raise TypeError("an iterator cannot be read without using it up")
            first = data[0] if isinstance(data, list | tuple) and data else None
            if isinstance(first, list) and any(len(item) != len(first) for item in data):  # documents as tokens
                data = list(map(repr, data))
            is_text = isinstance(first, str | dict) or (first is not None and isinstance(data[0], str))
            data = np.asarray(data, dtype=object if is_text else None)
            if data.dtype.names:
                self.names = list(data.dtype.names)
                data = np.column_stack([data[name].astype(object) for name in self.names])
            data = data.reshape(len(data), -1)
        self._data = data
        self.rows, self.width = data.shape
        self.kinds = ["number"] * (0 if self.is_sparse else self.width)

    def take(self, rows: Any) -> Array:
        return self._as_numbers(self._data.iloc[rows] if self._is_frame else self._data[rows])

    @functools.cached_property
    def _whole(self) -> Array:
        return self._as_numbers(self._data)

    def _as_numbers(self, part: Any) -> Array:
        if all(getattr(dtype, "kind", "O") in "biuf" for dtype in (part.dtypes if self._is_frame else [part.dtype])):
            return np.asarray(part.to_numpy(np.float64, na_value=np.nan) if self._is_frame else part, dtype=np.float64)
        matrix = np.empty(part.shape)
        for at in range(self.width):
            matrix[:, at], kind = encode(part.iloc[:, at] if self._is_frame else part[:, at])
            self.kinds[at] = self.kinds[at] if kind == "number" else kind
        return matrix

    def column(self, at: int) -> Any:
        """As the code has it."""
        return self._data.iloc[:, at] if self._is_frame else self._data[:, at]

    def chunks(self) -> Iterator[Array]:
        """The whole table, a little at a time, so that watching needs no second copy of it."""
        step = max(1, _CHUNK_CELLS // max(self.width, 1))
        for start in range(0, self.rows, step):
            yield self._whole if self.rows <= step else self.take(slice(start, start + step))

    def hash_rows(self) -> Array:
        if not self.is_sparse:
            return np.concatenate([hash_rows(chunk) for chunk in self.chunks()])
        matrix = self._data.tocsr()
        running = np.cumsum(_bits(matrix.data) * _weights(self.width)[matrix.indices], dtype=np.uint64)
        return np.asarray(np.diff(np.concatenate([np.zeros(1, np.uint64), running])[matrix.indptr]))


def numbers(data: Any) -> Array:
    """Labels or predictions as float64: one value a row, or one column a class."""
    table = TableView(data)
    matrix = table.take(slice(None))
    return matrix[:, 0] if table.width == 1 else matrix


def sample_positions(rows: int, size: int) -> Array:
    """Evenly spread, because files are often sorted."""
    return np.arange(rows) if rows <= size else np.linspace(0, rows - 1, size).astype(np.int64)
