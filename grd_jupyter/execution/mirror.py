"""A scratch mirror of a notebook's surroundings, in which it can run without touching them.

Folders near the notebook are real and their small files are copies; all else is a link, which
`tracing.confinement` replaces with a copy before anything is written through it. Where links cannot be
made, as for most users of Windows, the nearest files are copied instead.
"""

from __future__ import annotations

import contextlib
import heapq
import itertools
import os
import re
import shutil
from pathlib import Path

from grd_jupyter.tracing.confinement import make_own

_LEVELS_UP = 3
_MAX_ENTRIES, _MAX_COPIED_BYTES, _MAX_LINKS_A_FOLDER = 3000, 200_000_000, 2000
_ONLY_READ = (".csv", ".tsv", ".parquet", ".jsonl", ".gz", ".zip", ".xlsx", ".ipynb", ".jpg", ".png", ".wav")
_NOT_ENTERED = ("experiments", "node_modules", "__pycache__", "site-packages", "venv")


def download_caches() -> list[str]:
    """Folders in the home directory into which libraries download. Confined code may write there."""
    return [str(Path.home() / name) for name in (".cache", "scikit_learn_data", "seaborn-data", "nltk_data", ".keras")]


def place_of(path: Path, scratch: Path) -> Path:
    return scratch.joinpath(f"m{path.drive.encode().hex()}", *path.parts[1:])


def original_of(path: Path, scratch: Path) -> Path:
    top, *rest = (path.is_relative_to(scratch) and path.relative_to(scratch).parts) or ("",)
    drive = re.fullmatch(r"m((?:[0-9a-f]{2})*)", top)
    return type(path)(bytes.fromhex(drive[1]).decode() + scratch.root, *rest) if drive else path


def build(folder: Path, scratch: Path) -> Path:
    """Mirror `folder`, with what is beside and above it. Returns the mirrored folder."""
    place_of(folder, scratch).mkdir(parents=True)
    far = []
    entries, room, waiting = 0, _MAX_COPIED_BYTES, [folder] * folder.is_dir()  # git does not clone an empty one
    while waiting:
        for found in os.scandir(waiting.pop(0)):
            entry, entries = Path(found.path), entries + 1
            target = place_of(entry, scratch)
            if scratch.is_relative_to(entry):
                continue
            near = entries < _MAX_ENTRIES and not found.is_symlink() and os.access(entry, os.R_OK)
            if near and found.is_dir() and _is_entered(entry):
                target.mkdir()
                waiting.append(entry)
            elif near and found.is_file() and entry.suffix.lower() not in _ONLY_READ and found.stat().st_size <= room:
                room -= found.stat().st_size
                shutil.copy2(entry, target)
            else:
                far.append(entry)

    parents = list(folder.parents)
    for parent in parents[
        : _LEVELS_UP + next((at for at, each in enumerate(parents) if (each / ".planning").exists()), 0)
    ]:
        with contextlib.suppress(OSError):
            beside = itertools.islice(parent.iterdir(), _MAX_LINKS_A_FOLDER)
            far += [entry for entry in beside if not (folder.is_relative_to(entry) or scratch.is_relative_to(entry))]
    _copy_nearest([entry for entry in far if not _link(entry, scratch)], folder, scratch)
    return place_of(folder, scratch)


def _is_entered(folder: Path) -> bool:
    return not folder.name.startswith(".") and folder.name not in _NOT_ENTERED


def _link(entry: Path, scratch: Path) -> bool:
    try:
        place_of(entry, scratch).symlink_to(entry, target_is_directory=os.path.isdir(entry))  # noqa: PTH112
    except OSError:
        return False
    return True


def _copy_nearest(entries: list[Path], folder: Path, scratch: Path) -> None:
    """The limit on bytes is for files outside `folder`: one inside it is likely to be the data, however large."""

    def ranked(entry: Path) -> tuple[int, Path]:
        return len(Path(os.path.relpath(entry, folder)).parts), entry

    waiting, room = sorted(map(ranked, entries)), _MAX_COPIED_BYTES
    for _ in range(_MAX_ENTRIES):
        if not waiting:
            return
        _, entry = heapq.heappop(waiting)
        with contextlib.suppress(OSError):
            if entry.is_dir() and _is_entered(entry):
                place_of(entry, scratch).mkdir()
                for child in itertools.islice(entry.iterdir(), _MAX_LINKS_A_FOLDER):
                    heapq.heappush(waiting, ranked(child))
            elif entry.is_file() and (cost := 0 if entry.is_relative_to(folder) else entry.stat().st_size) <= room:
                room -= cost
                shutil.copy2(entry, place_of(entry, scratch))


def put(file: Path, target: Path, scratch: Path) -> None:
    """Copy `file` into the mirror, without writing through a link."""
    make_own(target, scratch)
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, target)
