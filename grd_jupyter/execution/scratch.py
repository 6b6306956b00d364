"""Scratch folders."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    # A short path, since the kernel's sockets live in it and their names are limited to about 100 bytes.
    parent = "/tmp" if len(tempfile.gettempdir()) > 50 and Path("/tmp").is_dir() else None
    with tempfile.TemporaryDirectory(prefix="grd-", dir=parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()
