"""Having Linux refuse every write outside some folders, by native code and child processes too."""

from __future__ import annotations

import contextlib
import ctypes
import os
import struct
import sys
from collections.abc import Iterable
from pathlib import Path

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF, _NO_NEW_PRIVILEGES = 444, 445, 446, 38
_FIRST_TO_STOP_TRUNCATION = 3
"""The version of Landlock in Linux 6.2."""
_CHANGES = 0x7FF2
"""The rights to write, remove, make, move and truncate. Reading and executing stay free."""


def is_available() -> bool:
    if sys.platform != "linux":
        return False
    return bool(ctypes.CDLL(None).syscall(_CREATE_RULESET, None, 0, 1) >= _FIRST_TO_STOP_TRUNCATION)


def confine(writable: Iterable[Path]) -> bool:
    """Whether this thread, and all that it starts, can now write only in these folders."""
    if not is_available():
        return False
    libc = ctypes.CDLL(None)
    ruleset = libc.syscall(_CREATE_RULESET, struct.pack("Q", _CHANGES), 8, 0)
    for folder in (Path("/dev"), *writable):
        with contextlib.suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            libc.syscall(_ADD_RULE, ruleset, 1, struct.pack("=Qi", _CHANGES, descriptor), 0)
            os.close(descriptor)
    libc.prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    failed = libc.syscall(_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
    return not failed
