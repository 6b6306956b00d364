"""Scratch folders, which do not outlive their owner for long even if it is killed."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

_PREFIX = "grd-"
_LOCK = "owner.lock"
_LOCKED = "owner.locked"
"""Made once the lock is held, so that a folder that is still being set up is not taken for an abandoned one."""
_LONGEST_PARENT = 50
"""The kernel's sockets live in a scratch folder, and their paths are limited to about 100 bytes."""


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    remove_abandoned()
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=_parent())).resolve()
    try:
        with FileLock(folder / _LOCK):
            (folder / _LOCKED).touch()
            yield folder
    finally:
        _remove(folder)


def remove_abandoned() -> None:
    """Remove the scratch folders whose owner has died: the system has then released its lock."""
    for marker in _parent().glob(f"{_PREFIX}*/{_LOCKED}"):
        with contextlib.suppress(Timeout, OSError):  # it is in use, or another user's
            with FileLock(marker.with_name(_LOCK), timeout=0):
                marker.unlink()
            _remove(marker.parent)


def _parent() -> Path:
    usual = tempfile.gettempdir()
    if len(usual) > _LONGEST_PARENT and Path("/tmp").is_dir():
        return Path("/tmp")
    return Path(usual)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    # What is left is read-only: copies of read-only files, and the working folders of an overlay.
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in (*folders, *files)):
            with contextlib.suppress(OSError):
                if path.is_symlink() or (path.stat().st_nlink > 1 and path.is_file()):
                    continue  # its mode may be that of a file elsewhere
                path.chmod(stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)
