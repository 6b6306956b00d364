"""The append-only journal: one JSON object a line."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from grd_jupyter.study.files import FORMAT, check_format
from grd_jupyter.study.records import now

Event = dict[str, Any]


def append(path: Path, event: Event) -> None:
    """Add an event, durably. The caller holds the study's lock."""
    line = json.dumps({"format": FORMAT, "at": now(), **event}, allow_nan=False).encode() + b"\n"
    with path.open("ab+") as file:
        if file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":  # a crash tore the last line: it must not swallow this one
                line = b"\n" + line
        file.write(line)
        file.flush()
        os.fsync(file.fileno())


def decode(line: bytes, where: str) -> Event:
    """Raises ValueError, TypeError or KeyError for a damaged line."""
    event: Event = json.loads(line)
    check_format(event, where)
    return event
