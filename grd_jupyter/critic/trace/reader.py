"""Reading the raw trace that a run's processes left in its scratch folder."""

from __future__ import annotations

import json
import math
import sys
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from grd_jupyter.instrument.hashing import Array, digest, sample_positions

Event = dict[str, Any]


def _bytes_of(file: Path) -> Array:
    # Windows does not delete a file that is mapped, so the trace would outlive its scratch folder.
    return np.fromfile(file, np.uint8) if sys.platform == "win32" else np.memmap(file, mode="r")


class RawTrace:
    def __init__(self, channel: Path) -> None:
        folder = channel / "trace"
        lines = [line for file in folder.glob("*.jsonl") for line in file.read_bytes().split(b"\n")[:-1]]
        events = sorted(map(json.loads, lines), key=lambda event: event["time"])
        self._blobs = {int(f.stem): _bytes_of(f) for f in folder.glob("*.bin") if f.stat().st_size}
        self.tables = {event["table"]: RawTable(self, event) for event in events if event["kind"] == "table"}
        self.events: list[Event] = [event for event in events if event["kind"] != "table"]

    def view(self, reference: list[Any]) -> Array:
        """Not read until it is used, and gone with the scratch folder."""
        process, offset, dtype, shape = reference
        return np.frombuffer(self._blobs[process], dtype, math.prod(shape), offset).reshape(shape)

    def array(self, reference: list[Any] | None) -> Any:
        return None if reference is None else self.view(reference).copy()


class RawTable:
    def __init__(self, raw: RawTrace, event: Event) -> None:
        self._raw, self._event = raw, event
        self.key: str = event["table"]
        self.width: int = event["width"]
        self.names: list[str] | None = event["names"]
        self.kinds: list[str] = event["kinds"]
        self.kept: list[int] = event.get("kept", [])
        self.values: list[Any] = event.get("values", [])
        self.index_name: str | None = event["index_name"]
        self.index_kind: str | None = event["index_kind"]

    def __len__(self) -> int:
        return int(self._event["row_hashes"][3][0])

    @cached_property
    def row_hashes(self) -> Array:
        return np.array(self._raw.view(self._event["row_hashes"]))

    @cached_property
    def content(self) -> str:
        """Equal for tables with the same values in the same order."""
        return digest(self.row_hashes)

    @cached_property
    def index(self) -> Array | None:
        return None if self._event["index"] is None else self._raw.view(self._event["index"])

    def name(self, column: int) -> str | None:
        """None where the column is known only by its position."""
        return self.names[column] if self.names and not self.names[column].isdigit() else None

    def column(self, column: int) -> Array | None:
        """A whole column, if it was kept."""
        return self._raw.view(self._event["values"])[:, self.kept.index(column)] if column in self.kept else None

    def sample(self, size: int) -> tuple[Array, Array]:
        """The positions of up to `size` rows, and all their columns."""
        if "values" not in self._event:
            return sample_positions(len(self), size), np.empty((min(len(self), size), 0))
        stored = self._raw.view(self._event.get("sample") or self.values)
        chosen = sample_positions(len(stored), size)
        return sample_positions(len(self), len(stored))[chosen], stored[chosen]
