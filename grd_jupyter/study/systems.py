"""What differs between Linux, macOS and Windows, outside the mirror."""

from __future__ import annotations

import os
import shlex
import sys

PORTABLE = bool(os.environ.get("GRD_PORTABLE"))
"""Do without fork, links and the kernel's confinement even where they exist, as on the system that has least."""


def quoted(*words: str) -> str:
    """Words for a command that a person will paste. Windows' command prompt knows only double quotes."""
    if sys.platform != "win32":
        return shlex.join(words)
    return " ".join(word if shlex.quote(word) == word else '"{}"'.format(word.replace('"', r"\"")) for word in words)
