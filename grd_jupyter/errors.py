"""Refusals: each carries one message with the cause and the next step."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from typing import Any


class GrdError(Exception):
    """A request that was refused. The message names the cause and the next step."""


class UnreadableRecord(GrdError):
    """A stored file that costs its own run, and must not stop the others."""


class DamagedRecord(UnreadableRecord):
    """A stored file cannot be read."""


class NewerFormat(UnreadableRecord):
    """A stored file was written by a later version, and is left untouched."""


class NoReply(GrdError):
    """Claude could not be asked, or declined to answer."""


class LostReply(NoReply):
    """The request was sent and its reply never came, or broke off. It may be billed all the same."""

    def __init__(self, message: str, received: int = 0) -> None:
        super().__init__(message)
        self.received = received
        """The characters that came."""


class BadReply(GrdError):
    """Claude answered, but not with a whole reply of the form that was asked for."""


class DryRun(Exception):
    """Stops a command at its first request to Claude, which is shown in place of being sent."""

    def __init__(self, request: dict[str, Any]) -> None:
        self.request = request


def choices(given: str, valid: Iterable[object]) -> str:
    """The sentence that follows a mistyped name: the nearest match, then what is valid."""
    names = [str(name) for name in valid]
    near = difflib.get_close_matches(given, names, n=1, cutoff=0.65)
    listed = ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
    return (f"Did you mean {near[0]}? " if near else "") + f"Choose from: {listed}."
