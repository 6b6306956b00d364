"""Keeping a copy of what code prints in the user's own kernel."""

from __future__ import annotations

import contextlib
import io
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def copied_output(most_characters: int) -> Iterator[io.StringIO]:
    """The stream itself stays, since the code may keep it, as a logging handler does."""
    copy, write, attributes = io.StringIO(), sys.stdout.write, getattr(sys.stdout, "__dict__", {})
    had_its_own = "write" in attributes

    def write_twice(text: str) -> int:
        if isinstance(text, str):
            copy.write(text[: max(0, most_characters - copy.tell())])
        return write(text)

    attributes["write"] = write_twice
    try:
        yield copy
    finally:
        attributes["write"] = write
        if not had_its_own:
            del attributes["write"]
