"""References to data by SHA-256. Data is never copied."""

from __future__ import annotations

import contextlib
import hashlib
import json
import time
from collections.abc import Iterable
from pathlib import Path

from grd_jupyter.study.files import relative, write_record, write_text
from grd_jupyter.study.records import DataRef
from grd_jupyter.study.store import Store

_CLOCK_TICK_NS = 2_000_000_000
"""The coarsest file time in use (FAT). A file younger than this could change again without its times moving."""


def reference(store: Store, path: Path) -> DataRef:
    """Hash a file, or every file of a folder."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
        listing = "".join(f"{_sha256(store, file)} {relative(file, path)}\n" for file in files)
        digest = hashlib.sha256(listing.encode()).hexdigest()
    else:
        files, digest = [path], _sha256(store, path)
    return DataRef(path=relative(path, store.root), sha256=digest, size_bytes=sum(f.stat().st_size for f in files))


def _sha256(store: Store, path: Path) -> str:
    """Remembered while the file's identity, size and both its times stay the same."""
    status = path.stat()
    stamp = [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    name = hashlib.sha256(bytes(path)).hexdigest()[:32]
    with contextlib.suppress(OSError, ValueError):
        remembered, digest = json.loads((store.planning / "cache/hashes" / name).read_bytes())
        if remembered == stamp:
            return str(digest)
    settled = time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns) > _CLOCK_TICK_NS
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if settled and status.st_size > 1_000_000:
        write_text(store.cache("hashes") / name, json.dumps([stamp, digest]))
    return digest


def write_refs(store: Store, run: str, refs: Iterable[DataRef]) -> None:
    """Write data/NAME.ref for each, beside a link to the data where the system allows one."""
    folder = store.folder(run) / "data"
    used: set[str] = set()
    for ref in refs:
        name = Path(ref.path).name
        name = f"{ref.sha256[:8]}_{name}" if name in used else name
        used.add(name)
        write_record(folder / f"{name}.ref", ref)
        with contextlib.suppress(OSError):
            if (folder / name).is_symlink():
                (folder / name).unlink()
            (folder / name).symlink_to(relative(store.root / ref.path, folder))
