"""Reading and writing files so that a crash never leaves half of one."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, TypeVar

from pydantic import BaseModel, ConfigDict

from grd_jupyter.errors import DamagedRecord, GrdError, NewerFormat

FORMAT = 2
"""Format 2 packs the evidence's arrays, and adds fields that have defaults. Format 1 is read as it is."""
MEGABYTE = 1_000_000


class Value(BaseModel):
    """A frozen, typed value."""

    model_config = ConfigDict(frozen=True, defer_build=True, populate_by_name=True)


class Record(Value):
    """A value that is stored as a file of its own."""

    format: int = FORMAT


R = TypeVar("R", bound=Record)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex[:12]}.tmp")
    try:
        with partial.open("wb") as file:
            yield file
        _replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def _replace(partial: Path, path: Path) -> None:
    for _ in range(40 if sys.platform == "win32" else 0):  # Windows refuses while a reader has the file open
        with contextlib.suppress(PermissionError):
            partial.replace(path)
            return
        time.sleep(0.05)
    partial.replace(path)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode("utf-8", errors="replace"))


def write_record(path: Path, record: Record) -> None:
    write_text(path, record.model_dump_json(indent=2) + "\n")


def check_format(stored: Any, where: object) -> None:
    if stored["format"] > FORMAT:
        raise NewerFormat(
            f"{where} has format {stored['format']}, and this version reads up to {FORMAT}. Upgrade grd_jupyter."
        )


def read_record(path: Path, kind: type[R], context: Any = None) -> R:
    try:
        stored = json.loads(path.read_bytes())
        check_format(stored, path)
        return kind.model_validate(stored, context=context)
    except (OSError, ValueError, TypeError, KeyError, RecursionError) as error:
        cause = "missing" if isinstance(error, FileNotFoundError) else "damaged"
        raise DamagedRecord(
            f"{path} is {cause}. Restore it from version control or run the experiment again; "
            "other runs are not affected."
        ) from error


def check_size(text: str, name: str, limit_mb: float) -> None:
    if len(text) > limit_mb * MEGABYTE:
        raise GrdError(f"{name} is larger than the limit of {limit_mb:g} MB. Make it smaller.")


def read_text(path: Path, limit_mb: float) -> str:
    """A file that a person wrote, with any line ending and with or without a byte-order mark."""
    try:
        if path.stat().st_size > limit_mb * MEGABYTE:
            raise GrdError(f"{path} is larger than the limit of {limit_mb:g} MB. Make it smaller.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise GrdError(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from error
    except OSError as error:
        raise GrdError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def relative(path: Path, start: Path) -> str:
    """`path` as seen from `start`, with forward slashes; absolute only when they are on different drives."""
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:
        return path.as_posix()


def write_section(path: Path, name: str, text: str) -> None:
    """Replace our own section of a Markdown file, and keep everything that others wrote around it."""
    begin, end = f"<!-- grd:{name} -->".encode(), f"<!-- /grd:{name} -->".encode()
    old = path.read_bytes() if path.exists() else b""
    start, stop = old.rfind(begin), old.rfind(end)
    ours = b"\n".join([begin, text.strip().encode("utf-8", errors="replace"), end])
    with replacing(path) as file:
        if 0 <= start < stop:
            file.write(old[:start] + ours + old[stop + len(end) :])
        else:
            file.write(old + (b"\n" if old else b"") + ours + b"\n")
