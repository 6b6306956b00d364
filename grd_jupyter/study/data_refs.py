"""References to data by SHA-256. Data is never copied."""

from __future__ import annotations

import contextlib
import hashlib
import json
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from grd_jupyter.study.files import relative, write_record, write_text
from grd_jupyter.study.records import DataRef, Run
from grd_jupyter.study.store import Store
from grd_jupyter.study.systems import PORTABLE

MOST_FILES = 50
"""A run refers to no more."""
SETTINGS_SUFFIXES = (".yaml", ".yml", ".toml", ".ini", ".cfg")
_CLOCK_TICK_NS = 2_000_000_000
"""The coarsest file time in use (FAT). A file younger than this could change again without its times moving."""
_CHUNK_BYTES = 1 << 20
_SNIFFED_BYTES = 8000
"""As for git, a file is text unless it has a NUL byte this near its start."""


class _Hashes(NamedTuple):
    exact: str
    lf: str
    """With each CRLF of a text file read as LF."""


def reference(store: Store, path: Path) -> DataRef:
    """Hash a file, or every file of a folder."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
        listed = {relative(file, path): _hashes(store, file) for file in files}
        exact = _hash_listing({name: hashes.exact for name, hashes in listed.items()})
        lf = _hash_listing({name: hashes.lf for name, hashes in listed.items()})
    else:
        files = [path]
        exact, lf = _hashes(store, path)
    return DataRef(
        path=relative(path, store.root),
        sha256=exact,
        size_bytes=sum(file.stat().st_size for file in files),
        lf_sha256=None if lf == exact else lf,
    )


def changed(store: Store, run: Run) -> list[str]:
    """The files of data and of settings that are no longer as the run read them."""
    paths = {ref: store.root / ref.path for ref in (*run.data, *run.settings)}
    return [ref.path for ref, path in paths.items() if not path.exists() or reference(store, path).sha256 != ref.sha256]


def _hash_listing(digests: dict[str, str]) -> str:
    return hashlib.sha256("".join(f"{digest} {name}\n" for name, digest in digests.items()).encode()).hexdigest()


def _hashes(store: Store, path: Path) -> _Hashes:
    """Remembered while the file's identity, size and both its times stay the same."""
    status = path.stat()
    stamp = [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    name = hashlib.sha256(bytes(path)).hexdigest()[:32]
    with contextlib.suppress(OSError, ValueError):
        remembered, exact, lf = json.loads((store.planning / "cache/hashes" / name).read_bytes())
        if remembered == stamp:
            return _Hashes(str(exact), str(lf))
    settled = time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns) > _CLOCK_TICK_NS
    hashes = _read_hashes(path)
    if settled and status.st_size > 1_000_000:
        write_text(store.cache("hashes") / name, json.dumps([stamp, *hashes]))
    return hashes


def _read_hashes(path: Path) -> _Hashes:
    """In one pass. The second hash costs nothing until a carriage return is met."""
    exact, lf = hashlib.sha256(), None
    with path.open("rb") as file:
        chunk = file.read(_CHUNK_BYTES)
        is_text = b"\0" not in chunk[:_SNIFFED_BYTES]
        while chunk:
            if chunk.endswith(b"\r") and file.peek(1).startswith(b"\n"):
                chunk += file.read(1)
            if is_text and lf is None and b"\r" in chunk:
                lf = exact.copy()
            if lf is not None:
                lf.update(chunk.replace(b"\r\n", b"\n"))
            exact.update(chunk)
            chunk = file.read(_CHUNK_BYTES)
    return _Hashes(exact.hexdigest(), (lf or exact).hexdigest())


def write_refs(store: Store, run: str, refs: Iterable[DataRef]) -> None:
    """Write data/NAME.ref for each, beside a link to the data where the system allows one."""
    folder = store.folder(run) / "data"
    used: set[str] = set()
    for ref in refs:
        name = Path(ref.path).name
        name = f"{ref.sha256[:8]}_{name}" if name in used else name
        used.add(name)
        write_record(folder / f"{name}.ref", ref)
        if PORTABLE:
            continue
        with contextlib.suppress(OSError):
            if (folder / name).is_symlink():
                (folder / name).unlink()
            (folder / name).symlink_to(relative(store.root / ref.path, folder))
