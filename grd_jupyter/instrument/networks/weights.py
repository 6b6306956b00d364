"""Knowing a network's weights again, after they were copied, saved, loaded or drawn afresh."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from grd_jupyter.instrument.hashing import Array, digest

SAMPLED = 256
"""The values taken from each weight matrix, evenly spread. Any step of training moves some of so many."""
_MAX_DRIFT = 0.5
"""A matrix that moved by less than this share of its length was adjusted. Drawn afresh, it moves by 1 or more."""


class Weights:
    def __init__(self, samples: Sequence[Array]) -> None:
        self._samples = samples
        self.key = digest(np.concatenate([np.zeros(1), *samples]))

    def descend_from(self, earlier: Weights) -> bool:
        """Whether some layer still has what it had learned, as after pruning or with only a new last layer."""
        for now, before in zip(self._samples, earlier._samples, strict=False):
            if now.shape == before.shape and np.linalg.norm(now - before) < _MAX_DRIFT * np.linalg.norm(before):
                return True
        return False


def stride(size: int) -> int:
    """Odd, so that the sample does not keep to one column of a matrix whose width is a power of two."""
    return size // SAMPLED | 1
