"""The table behind each item of a PyTorch dataset. No item is fetched to learn that.

An item is then known by its position, whatever `__getitem__` makes of it, such as a random crop of an image file.
"""

from __future__ import annotations

import itertools
import math
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from grd_jupyter.instrument.events import RowsFetched, TablesAligned
from grd_jupyter.instrument.hashing import Array, numbers
from grd_jupyter.instrument.recorder import Recorder

MAX_CELLS = 200_000_000
"""The most input values that are kept of one training or one pass: 800 MB, which holds CIFAR-10."""
_GLANCE = 100
"""Enough rows to tell measurements from one-hot labels."""
_serials = itertools.count()


@dataclass(frozen=True)
class Items:
    """For each item, the key of a stored table and a row of it."""

    tables: Array
    rows: Array

    def take(self, positions: Any) -> Items:
        positions = np.asarray(positions, np.int64)
        return Items(self.tables[positions], self.rows[positions])


@dataclass(frozen=True)
class KnownDataset:
    number: int
    items: Items | None

    def items_at(self, positions: list[int] | None) -> Items | None:
        return self.items.take(positions) if self.items and positions else None


def joined(parts: Sequence[Items | None]) -> Items | None:
    known = [part for part in parts if part]
    if not known or len(known) < len(parts):
        return None
    return Items(np.concatenate([part.tables for part in known]), np.concatenate([part.rows for part in known]))


def record_fetched(recorder: Recorder, table: str, items: Items | None) -> None:
    if items:
        sources, source_of_row = np.unique(items.tables, return_inverse=True)
        places = recorder.array(np.column_stack([source_of_row, items.rows]))
        recorder.emit(RowsFetched(table=table, sources=sources.tolist(), places=places))


def look_into(recorder: Recorder, dataset: Any) -> KnownDataset:
    known: KnownDataset | None = recorder.recall(dataset)
    if known is None:
        known = KnownDataset(next(_serials), _items(recorder, dataset))
        recorder.remember(dataset, known)
    return known


def _items(recorder: Recorder, dataset: Any) -> Items | None:
    data = sys.modules["torch"].utils.data
    if isinstance(dataset, data.IterableDataset) or not hasattr(dataset, "__len__"):
        return None
    if isinstance(dataset, data.ConcatDataset):
        return joined([look_into(recorder, part).items for part in dataset.datasets])
    if hasattr(dataset, "indices") and hasattr(dataset, "dataset"):  # a Subset
        whole = look_into(recorder, dataset.dataset).items
        return whole.take(dataset.indices) if whole else None

    size = len(dataset)
    held = list(getattr(dataset, "tensors", None) or getattr(dataset, "__dict__", {}).values())
    arrays = [each for each in held if _is_array(each, size)]
    tables = sorted((each for each in arrays if math.prod(each.shape) > size), key=lambda each: -math.prod(each.shape))
    vectors = [each for each in arrays if math.prod(each.shape) == size]
    names = [each for each in held if _are_names(each, size)]
    if names:  # beside those, a table of zeros and ones holds the labels
        tables = [each for each in tables if not np.isin(numbers(each[:_GLANCE]), (0, 1)).all()]
    if tables or names:
        features = (tables or names)[0]
        labels = [each for each in vectors if each is not features]
        keys = [recorder.table(table) for table in (features, *labels[:1])]
        recorder.emit(TablesAligned(tables=keys))
        return Items(np.full(size, keys[0], dtype=object), np.arange(size))
    # A wrapper that gives a subset a transform of its own.
    wrapped = [each for each in held if isinstance(each, data.Dataset) and hasattr(each, "__len__")]
    return look_into(recorder, wrapped[0]).items if [len(each) for each in wrapped] == [size] else None


def _is_array(value: Any, rows: int) -> bool:
    shape = getattr(value, "shape", ())
    return isinstance(shape, tuple) and shape[:1] == (rows,) and 0 < math.prod(shape) <= MAX_CELLS


def _are_names(value: Any, rows: int) -> bool:
    """Paths or texts, perhaps each with its label as `ImageFolder` has them. Names of classes repeat, and are none."""
    if not (isinstance(value, list | tuple) or _is_array(value, rows)) or not 0 < len(value) == rows:
        return False
    if hasattr(value, "detach") or getattr(value, "ndim", 1) != 1:
        return False
    firsts = [each[0] if isinstance(each, tuple) and each else each for each in value]
    return all(isinstance(each, str | os.PathLike) for each in firsts) and 2 * len(set(firsts)) > rows
