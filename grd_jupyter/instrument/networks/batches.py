"""The batches that go through a PyTorch network, and the training rows that they add up to."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from grd_jupyter.instrument.events import ArrayRef
from grd_jupyter.instrument.hashing import Array, hash_rows
from grd_jupyter.instrument.networks import datasets
from grd_jupyter.instrument.networks.outputs import as_labels
from grd_jupyter.instrument.recorder import Recorder


class NotFollowed(Exception):
    """The code uses a network in a way that cannot be told as fits and predictions."""


def to_array(tensor: Any) -> Array:
    """A copy, at the precision at which rows are compared."""
    return np.array(_view(tensor))


def _view(tensor: Any) -> Any:
    return tensor.detach().cpu().float().numpy()


@dataclass(slots=True)
class Drawn:
    """What a `DataLoader` handed out."""

    dataset: datasets.KnownDataset
    positions: list[int] | None
    labels: Any

    def labels_for(self, output: Any) -> Any:
        """None unless there is one for each row of the output."""
        return self.labels if self.labels is not None and self.labels.shape[:1] == output.shape[:1] else None


@dataclass(slots=True)
class Batch:
    inputs: list[Any]
    output: Any
    drawn: Drawn | None
    labels: Any = None
    losses: dict[str, Any] = field(default_factory=dict)
    is_compared: bool = False
    """The code compared its predicted classes with the labels."""
    is_trained_on: bool = False
    is_masked: bool = False
    """The loss took only some of its rows, as it does of a graph's nodes."""
    kept_rows: dict[int, Array] | None = None
    """By their position in the dataset, in the place of `inputs`."""

    def __len__(self) -> int:
        return int(self.output.shape[0])

    def rows(self) -> Array:
        """They may share memory with the code's tensors, so copy what is to be kept."""
        if self.kept_rows is not None and self.drawn and self.drawn.positions:
            return joined_rows([self.kept_rows[position][None] for position in self.drawn.positions])
        parts = [_view(tensor).reshape(len(self), -1) for tensor in self.inputs]
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def items(self) -> datasets.Items | None:
        return self.drawn.dataset.items_at(self.drawn.positions) if self.drawn else None

    def label_array(self) -> Array | None:
        return None if self.labels is None else to_array(self.labels).reshape(len(self), -1)


def joined_rows(parts: list[Array]) -> Array:
    """Texts are padded batch by batch. Further zeros leave a row's hash as it is."""
    width = max(part.shape[1] for part in parts)
    if width * sum(map(len, parts)) > datasets.MAX_CELLS:
        raise NotFollowed("its rows are too many to keep")
    padded = [part if part.shape[1] == width else np.pad(part, [(0, 0), (0, width - part.shape[1])]) for part in parts]
    return np.concatenate(padded)


def joined_labels(parts: list[Array | None]) -> Array | None:
    known = [part for part in parts if part is not None]
    if len(known) < len(parts) or len({part.shape[1] for part in known}) != 1:
        return None
    return as_labels(np.concatenate(known))


@dataclass(frozen=True)
class _Part:
    rows: Array
    labels: Array | None
    dataset: int
    """Negative for a batch that came from no loader."""
    positions: list[int]
    hashes: list[int]
    items: datasets.Items | None


@dataclass(frozen=True)
class StoredRows:
    table: str
    target: ArrayRef | None
    labels: Array | None


class TrainingRows:
    """Each row that a network was trained on, once, however many epochs it came round in."""

    def __init__(self) -> None:
        self.parts: list[_Part] = []
        self.count = self._cells = 0
        self._positions: dict[int, set[int]] = {}
        self._rows_at: dict[int, dict[int, Array]] = {}
        self._dataset_of: dict[int, int] = {}
        self._latest: tuple[Any, int] = (None, 0)
        self.stored: StoredRows | None = None

    def as_of(self, parts: int) -> TrainingRows:
        """The rows that it had when it had that many parts."""
        earlier = TrainingRows()
        for part in self.parts[:parts]:
            earlier._keep(part)
        earlier.stored = self.stored if parts == len(self.parts) else None
        return earlier

    def has_all(self, drawn: Drawn) -> bool:
        return drawn.positions is not None and self._positions.get(drawn.dataset.number, set()).issuperset(
            drawn.positions
        )

    def add(self, batch: Batch) -> None:
        if batch.drawn and batch.drawn.positions:
            # By position, so that a row which is augmented anew in each epoch still counts once.
            dataset, positions = batch.drawn.dataset.number, batch.drawn.positions
            seen, kept = self._positions.setdefault(dataset, set()), self._rows_at.get(dataset, {})
            if self.has_all(batch.drawn):
                if len(kept) == len(seen):  # holding an epoch's inputs would give each batch fresh, slow memory
                    batch.inputs, batch.kept_rows = [], kept
                return
        else:
            dataset, positions = -1 - len(self.parts), list(range(len(batch)))
            first, (latest, version) = batch.inputs[0], self._latest
            if first is latest and first._version == version:  # the whole table in every step
                return
            self._latest = first, first._version
        rows = batch.rows()
        hashes, seen = hash_rows(rows).tolist(), self._positions.setdefault(dataset, set())
        new = []
        for at, position in enumerate(positions):
            # Equal rows of one dataset are all kept, so that the table is the one that the code made.
            if position not in seen and self._dataset_of.get(hashes[at], dataset) == dataset:
                new.append(at)
            if dataset >= 0:
                seen.add(position)
        if new:
            labels = batch.label_array()
            labels = None if labels is None else labels[new]
            positions, hashes, items = [positions[at] for at in new], [hashes[at] for at in new], batch.items()
            self._keep(_Part(rows[new], labels, dataset, positions, hashes, items.take(new) if items else None))

    def _keep(self, part: _Part) -> None:
        self._cells += part.rows.size
        if self._cells > datasets.MAX_CELLS:
            raise NotFollowed("its training rows are too many to keep")
        self.parts.append(part)
        self.count += len(part.rows)
        self._positions.setdefault(part.dataset, set()).update(part.positions)
        if part.dataset >= 0:
            self._rows_at.setdefault(part.dataset, {}).update(zip(part.positions, part.rows, strict=True))
        self._dataset_of.update(dict.fromkeys(part.hashes, part.dataset))
        self.stored = None

    def share_known(self, rows: Array) -> float:
        return float(np.mean([each in self._dataset_of for each in hash_rows(rows).tolist()]))

    def store(self, recorder: Recorder) -> StoredRows:
        """In the order of their dataset and not of the shuffle, which is how they are found in the data."""
        if self.stored is None:
            numbers = np.concatenate([np.full(len(part.rows), abs(part.dataset)) for part in self.parts])
            order = np.lexsort((np.concatenate([part.positions for part in self.parts]), numbers))
            labels = joined_labels([part.labels for part in self.parts])
            labels = None if labels is None else labels[order]
            table = recorder.table(joined_rows([part.rows for part in self.parts])[order])
            items = datasets.joined([part.items for part in self.parts])
            datasets.record_fetched(recorder, table, items.take(order) if items else None)
            self.stored = StoredRows(table, recorder.optional_vector(labels), labels)
        return self.stored
