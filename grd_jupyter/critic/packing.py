"""Storing the evidence's arrays in little space, since users commit them. Nothing is rounded.

Most arrays are much like an earlier one: under leave-one-out, each training set differs from the last in one row. Such
an array is stored as the earlier one, plus a constant, except at some positions.
"""

from __future__ import annotations

import io
import json
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import IO, Any

import numpy as np

from grd_jupyter.instrument.hashing import Array

_RECENT = 12
"""How many earlier columns of its length a column is compared with."""
_MOST_EXCEPTIONS = 0.1
_FEWEST_ROWS = 16
"""A shorter column takes no more space than its description would."""
_MOST_COLUMNS = 3
"""`predict_proba(X)[:, 1]` is often stored beside its matrix, so a narrow one is taken apart."""
_GLANCE = 64


def write(file: IO[bytes], arrays: Mapping[str, Array]) -> None:
    columns = _Columns()
    index = {}
    for name, array in arrays.items():
        parts = array.T if array.ndim == 2 and 0 < array.shape[1] <= _MOST_COLUMNS else [array.ravel()]
        index[name] = [array.dtype.str, array.shape, [columns.add(part) for part in parts]]
    described = json.dumps({"arrays": index, "columns": columns.described}).encode()
    stored = np.frombuffer(columns.stored.getbuffer(), np.uint8)
    np.savez_compressed(file, index=np.frombuffer(described, np.uint8), bytes=stored)


def read(stored: Mapping[str, Array]) -> dict[str, Array]:
    """From the members of the .npz file. In format 1, each is one array."""
    if "index" not in stored:
        return dict(stored)
    index, data = json.loads(stored["index"].tobytes()), io.BytesIO(stored["bytes"].tobytes())
    columns: list[Array] = []
    for size, length, *likeness in index["columns"]:
        kind = np.dtype(f"<u{size}")
        if likeness:
            earlier, constant, exceptions = likeness
            column = columns[earlier] + kind.type(constant)
            positions = _take(data, np.dtype("<i8"), exceptions)
            column[positions] = _take(data, kind, exceptions)
        else:
            column = _take(data, kind, length)
        columns.append(column)
    arrays = {}
    for name, (dtype, shape, parts) in index["arrays"].items():
        bits = np.column_stack([columns[at] for at in parts]) if parts[1:] else columns[parts[0]]
        arrays[name] = bits.view(dtype).reshape(shape)
    return arrays


class _Columns:
    def __init__(self) -> None:
        self.described: list[list[int]] = []
        self.stored = io.BytesIO()
        self._recent: dict[tuple[int, int], deque[tuple[int, Array]]] = defaultdict(lambda: deque(maxlen=_RECENT))

    def add(self, values: Array) -> int:
        """Returns the column's number."""
        column = np.ascontiguousarray(values).view(f"<u{values.itemsize}")
        number, form = len(self.described), (column.itemsize, len(column))
        if len(column) >= _FEWEST_ROWS and (likeness := _likest(column, self._recent[form])):
            earlier, constant, positions = likeness
            self._put(positions.astype("<i8"))
            self._put(column[positions])
            self.described.append([*form, earlier, constant, len(positions)])
        else:
            self._put(column)
            self.described.append(list(form))
        self._recent[form].append((number, column))
        return number

    def _put(self, column: Array) -> None:
        """All first bytes, then all second ones, and so on: the high ones hardly vary, and so compress well."""
        self.stored.write(column.view(np.uint8).reshape(-1, column.itemsize).T.tobytes())


def _take(data: IO[bytes], kind: Any, length: int) -> Array:
    planes = np.frombuffer(data.read(kind.itemsize * length), np.uint8).reshape(kind.itemsize, length)
    return np.ravel(planes.T.copy().view(kind))


def _likest(column: Array, recent: Sequence[tuple[int, Array]]) -> tuple[int, int, Array] | None:
    """The number of the likest earlier column, the constant to add to it, and the positions at which that is wrong."""
    best, most = None, _MOST_EXCEPTIONS * len(column)
    step = max(1, len(column) // _GLANCE)
    for number, earlier in reversed(recent):
        glance = np.sort(column[::step] - earlier[::step])
        constant = glance[len(glance) // 2]
        if (glance == constant).mean() > 0.5:
            positions = np.flatnonzero(column - earlier != constant)
            if len(positions) < most:
                best, most = (number, int(constant), positions), len(positions)
    return best
