"""One process's file of arrays."""

from __future__ import annotations

import math
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from grd_jupyter.instrument.events import ArrayRef

if TYPE_CHECKING:
    from grd_jupyter.instrument.hashing import Array


class ArrayFile:
    def __init__(self, path: Path) -> None:
        self._file, self._number = path.open("ab", buffering=0), int(path.stem)
        self._stored: dict[str, ArrayRef] = {}
        self.digests: dict[ArrayRef, str] = {}

    @property
    def size(self) -> int:
        return self._file.tell()

    def add(self, values: Array) -> ArrayRef:
        """Equal arrays are stored once."""
        from grd_jupyter.instrument.hashing import digest

        key = f"{digest(values)}{values.shape}"
        if key not in self._stored:
            self._stored[key] = self.add_in_parts([values], values.dtype.str, values.shape)
            self.digests[self._stored[key]] = key
        return self._stored[key]

    def add_in_parts(self, parts: Iterable[Array], dtype: str, shape: tuple[int, ...]) -> ArrayRef:
        reference = ArrayRef(self._number, self.size, dtype, shape)
        for part in parts:
            part.astype(dtype, order="C", copy=False).tofile(self._file)
        return reference

    def read(self, reference: ArrayRef) -> Array:
        import numpy as np

        _, offset, dtype, shape = reference
        return np.fromfile(self._file.name, dtype, math.prod(shape), offset=offset).reshape(shape)

    def close(self) -> None:
        self._file.close()
