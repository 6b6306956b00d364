"""Refusals: each carries one message with the cause and the next step."""

from __future__ import annotations

import difflib
from collections.abc import Iterable


class GrdError(Exception):
    """A request that was refused. The message names the cause and the next step."""


class DamagedRecord(GrdError):
    """A stored file cannot be read."""


class NewerFormat(GrdError):
    """A stored file was written by a later version, and is left untouched."""


def choices(given: str, valid: Iterable[object]) -> str:
    """The sentence that follows a mistyped name: the nearest match, then what is valid."""
    names = [str(name) for name in valid]
    near = difflib.get_close_matches(given, names, n=1)
    listed = ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
    return (f"Did you mean {near[0]}? " if near else "") + f"Choose from: {listed}."
