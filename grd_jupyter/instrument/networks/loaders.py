"""Which rows of which dataset a PyTorch `DataLoader` hands out. It is all seen in the main process."""

from __future__ import annotations

import itertools
import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from grd_jupyter.instrument.events import TablesAligned
from grd_jupyter.instrument.networks.batches import MAX_CELLS, Drawn
from grd_jupyter.instrument.recorder import Recorder

_LABEL_KEYS = ("label", "labels", "target", "targets", "y")
_numbers = itertools.count()


@dataclass
class Epoch:
    """One iteration over a loader."""

    dataset: int
    ordered: deque[Any] = field(default_factory=deque)
    """The positions of each batch that was asked for. Workers fetch some ahead."""

    def hand_out(self, batch: Any, *, in_order: bool) -> Drawn:
        positions = self.ordered.popleft() if self.ordered else None
        if not (in_order and isinstance(positions, list) and positions and isinstance(positions[0], int)):
            positions = None
        return Drawn(self.dataset, positions, _labels_in(batch))


def _labels_in(batch: Any) -> Any:
    labels = None
    if isinstance(batch, Mapping):
        labels = next((batch[key] for key in _LABEL_KEYS if key in batch), None)
    elif isinstance(batch, list | tuple) and len(batch) == 2:
        labels = batch[1]
    return labels if hasattr(labels, "detach") else None


def begin(recorder: Recorder, dataset: Any) -> Epoch:
    number = recorder.recall(dataset)
    if number is None:
        number = next(_numbers)
        recorder.remember(dataset, number)
        _record_contents(recorder, dataset)
    return Epoch(number)


def _record_contents(recorder: Recorder, dataset: Any) -> None:
    """The table inside a dataset, in which the rows of its subsets are then found. No item is fetched for this."""
    while hasattr(dataset, "indices") and hasattr(dataset, "dataset"):  # a Subset
        dataset = dataset.dataset
    if not hasattr(dataset, "__len__"):
        return
    held = getattr(dataset, "tensors", None) or getattr(dataset, "__dict__", {}).values()
    tables = [each for each in held if _is_table(each, len(dataset))]
    features = max(tables, key=lambda table: math.prod(table.shape), default=None)
    if features is not None and math.prod(features.shape) > len(dataset):
        labels = [table for table in tables if math.prod(table.shape) == len(dataset)]
        recorder.emit(TablesAligned(tables=[recorder.table(table) for table in (features, *labels[:1])]))


def _is_table(value: Any, rows: int) -> bool:
    shape = getattr(value, "shape", ())
    return isinstance(shape, tuple) and shape[:1] == (rows,) and 0 < math.prod(shape) <= MAX_CELLS
