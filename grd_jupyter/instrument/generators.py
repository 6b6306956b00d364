"""The states of the global random generators of Python, NumPy and PyTorch."""

from __future__ import annotations

import pickle
import random
import sys


def capture() -> bytes:
    """Equal as long as nothing has been drawn from them."""
    numpy, torch = sys.modules.get("numpy.random"), sys.modules.get("torch")
    states = random.getstate(), numpy and numpy.get_state(), torch and bytes(torch.get_rng_state().numpy())
    return pickle.dumps(states)


def restore(captured: bytes) -> None:
    python_state, numpy_state, torch_state = pickle.loads(captured)
    random.setstate(python_state)
    if numpy_state:
        import numpy

        numpy.random.set_state(numpy_state)
    if torch_state and (torch := sys.modules.get("torch")):
        torch.set_rng_state(torch.frombuffer(bytearray(torch_state), dtype=torch.uint8))
