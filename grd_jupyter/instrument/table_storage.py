"""How much of a table is stored: a hash of each row, and as many whole columns as the budget allows."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from grd_jupyter.instrument import hashing
from grd_jupyter.instrument.array_file import ArrayFile
from grd_jupyter.instrument.events import ArrayRef, TableStored


@dataclass(frozen=True)
class _Allowance:
    cells: int
    sample_rows: int
    dtype: str


_FOR_DATA = _Allowance(cells=40_000_000, sample_rows=20_000, dtype="<f8")
_FOR_INPUTS = _Allowance(cells=1_000_000, sample_rows=500, dtype="<f4")
"""A run has one or two tables of data, and may have thousands of inputs to models."""
_MOST_TEXTS, _LONGEST_TEXT = 100_000, 2000
ID_ENDINGS = (
    re.compile(r"[\W_]+[^\W_]*(\.\w{2,4})?$"),  # the last part: the "_3.wav" of "speaker07_3.wav"
    re.compile(r"(?<=\d)\D\S*$"),  # all after the first number: the "L_v2.png" of "eye_1395L_v2.png"
)
"""What is taken off a row's id, to leave the person or the device."""
_FEWEST_COLUMNS = 3
_WIDEST = 5000
"""Of a wider table, such as images or word counts, only the hashes are stored."""


def code_for_prefixes(ids: str, ending: int) -> str:
    """Given the code for a column of ids, the code for those without that one of `ID_ENDINGS`."""
    return f'{ids}.str.replace(r"{ID_ENDINGS[ending].pattern}", "", regex=True)'


class TableToStore:
    def __init__(self, data: Any, *, read: bool) -> None:
        self._table = table = hashing.TableView(data)
        self._allowance = _FOR_DATA if read else _FOR_INPUTS
        self._row_hashes = table.hash_rows()
        self._index = None if table.index is None else hashing.encode(table.index)[0]
        header = hashing.digest(np.frombuffer(repr([read, table.names]).encode(), np.uint8))
        self.key = hashing.digest(self._row_hashes) + header[:8]
        if self._index is not None:
            self.key += hashing.digest(self._index)

    def store(self, arrays: ArrayFile, wanted: Collection[str]) -> TableStored:
        """The columns that are `wanted` are kept before any other."""
        table, dtype = self._table, self._allowance.dtype
        kept, values, sample = list[int](), None, None
        if not table.is_sparse and table.width <= _WIDEST:
            kept = list(range(table.width))
            room = max(_FEWEST_COLUMNS, self._allowance.cells // table.rows)
            with np.errstate(over="ignore"):
                if room < table.width:
                    rows = table.take(hashing.sample_positions(table.rows, self._allowance.sample_rows))
                    kept = sorted(self._most_useful(rows, wanted)[:room])
                    sample = arrays.add(rows.astype(dtype))
                parts = (chunk if sample is None else chunk[:, kept] for chunk in table.chunks())
                values = arrays.add_in_parts(parts, dtype, (table.rows, len(kept)))
        return TableStored(
            key=self.key,
            width=table.width,
            names=table.names,
            row_hashes=arrays.add(self._row_hashes),
            index=None if self._index is None else arrays.add(self._index),
            index_name=None if table.index is None or table.index.name is None else str(table.index.name),
            index_kind=None if table.index is None else hashing.encode(table.index[:1])[1],
            kinds=table.kinds if values else [],
            kept=kept,
            values=values,
            sample=sample,
            texts=self._store_texts(arrays),
            id_stems=self._store_id_stems(arrays),
        )

    def _store_id_stems(self, arrays: ArrayFile) -> dict[int, ArrayRef]:
        table, stems = self._table, {}
        if self._allowance is _FOR_DATA and table.rows <= _MOST_TEXTS:
            for at in (at for at, kind in enumerate(table.kinds) if kind == "text"):
                ids = list(map(str, table.column(at)))
                if len(set(ids)) > table.rows / 2:
                    shortened = (np.array([ending.sub("", each) for each in ids], object) for ending in ID_ENDINGS)
                    stems[at] = arrays.add(np.stack([hashing.encode(each)[0] for each in shortened]))
        return stems

    def _store_texts(self, arrays: ArrayFile) -> ArrayRef | None:
        table = self._table
        prose = [at for at, kind in enumerate(table.kinds) if kind == "prose"]
        if not prose or table.rows > _MOST_TEXTS or self._allowance is _FOR_DATA:
            return None
        rows = zip(*map(table.column, prose), strict=True)
        texts = (" ".join(map(str, row))[:_LONGEST_TEXT].replace("\0", " ") for row in rows)
        return arrays.add(np.frombuffer("\0".join(texts).encode(errors="replace"), np.uint8))

    def _most_useful(self, rows: hashing.Array, wanted: Collection[str]) -> list[int]:
        """The columns' positions, with those that tell rows apart best first."""
        names = self._table.names or [""] * self._table.width
        return sorted(range(len(names)), key=lambda at: (names[at] not in wanted, -len(np.unique(rows[:, at]))))
