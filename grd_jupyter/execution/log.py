"""A run's log: streamed, capped, and free of secrets."""

from __future__ import annotations

import codecs
import os
import re
import threading
from pathlib import Path

from grd_jupyter.study.files import write_text
from grd_jupyter.study.secrets import Redactor

MAX_CHARACTERS = 10_000_000
_COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class Log:
    def __init__(self, path: Path) -> None:
        self.redact = Redactor()
        self.last_line = ""
        self._path = path
        self._file = path.open("a", encoding="utf-8", errors="replace")
        self._room = MAX_CHARACTERS
        self._followed = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._lock = threading.Lock()

    def write(self, text: str, *, always: bool = False) -> None:
        with self._lock:
            if self._file.closed or (self._room < 0 and not always):
                return
            text = self.redact(_COLOURS.sub("", text))
            if not always:
                self._room -= len(text)
                if self._room < 0:
                    text = f"{text[: self._room]}\n[the log is cut off after {MAX_CHARACTERS:,} characters]\n"
            self._file.write(text)
            self._file.flush()
            self.last_line = (text[-400:].strip().splitlines() or [self.last_line])[-1]

    def follow(self, console: Path) -> None:
        """Take in what the process has written to its own standard output since the last call."""
        if not console.exists():
            return
        if self._room < 0:
            os.truncate(console, 0)  # no more of it is kept, and a runaway print must not fill the disk
        else:
            with console.open("rb") as file:
                file.seek(self._followed)
                new = file.read(4 * MAX_CHARACTERS)
            self._followed += len(new)
            if new:
                self.write(self._decoder.decode(new))

    def close(self) -> None:
        with self._lock:
            self._file.close()
        written = self._path.read_bytes().decode(errors="replace")
        if (clean := self.redact(written)) != written:  # a secret that arrived in two pieces
            write_text(self._path, clean)
