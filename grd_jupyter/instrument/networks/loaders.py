"""Which rows of which dataset a PyTorch `DataLoader` hands out. It is all seen in the main process."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from grd_jupyter.instrument.networks.batches import Drawn
from grd_jupyter.instrument.networks.datasets import KnownDataset

_LABEL_KEYS = ("label", "labels", "target", "targets", "y")


@dataclass
class Epoch:
    """One iteration over a loader."""

    dataset: KnownDataset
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
