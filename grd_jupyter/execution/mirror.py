"""A scratch mirror of a notebook's surroundings, in which it can run without touching them.

Folders near the notebook are real and their small files are copies; all else is a link, which
`tracing.confinement` replaces with a copy before anything is written through it.
"""

from __future__ import annotations

import contextlib
import itertools
import os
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
    return scratch.joinpath("m", *path.parts[1:])


def original_of(path: Path, scratch: Path) -> Path:
    return Path(scratch.anchor, path.relative_to(scratch / "m")) if path.is_relative_to(scratch / "m") else path


def build(folder: Path, scratch: Path) -> Path:
    """Mirror `folder`, with what is beside and above it. Returns the mirrored folder."""
    place_of(folder, scratch).mkdir(parents=True)
    parents = list(folder.parents)
    for parent in parents[
        : _LEVELS_UP + next((at for at, each in enumerate(parents) if (each / ".planning").exists()), 0)
    ]:
        with contextlib.suppress(OSError):
            for entry in itertools.islice(parent.iterdir(), _MAX_LINKS_A_FOLDER):
                if not (folder.is_relative_to(entry) or scratch.is_relative_to(entry)):
                    place_of(entry, scratch).symlink_to(entry)

    entries, room, waiting = 0, _MAX_COPIED_BYTES, [folder] * folder.is_dir()  # git does not clone an empty one
    while waiting:
        for found in os.scandir(waiting.pop(0)):
            entry, entries = Path(found.path), entries + 1
            target = place_of(entry, scratch)
            if scratch.is_relative_to(entry):
                continue
            near = entries < _MAX_ENTRIES and not found.is_symlink() and os.access(entry, os.R_OK)
            if near and found.is_dir() and not found.name.startswith(".") and found.name not in _NOT_ENTERED:
                target.mkdir()
                waiting.append(entry)
            elif near and found.is_file() and entry.suffix.lower() not in _ONLY_READ and found.stat().st_size <= room:
                room -= found.stat().st_size
                shutil.copy2(entry, target)
            else:
                _link(entry, target)
    return place_of(folder, scratch)


def _link(entry: Path, target: Path) -> None:
    try:
        target.symlink_to(entry, target_is_directory=entry.is_dir())
    except OSError:  # Windows lets only some users make links
        if entry.is_file():
            shutil.copy2(entry, target)


def put(file: Path, target: Path, scratch: Path) -> None:
    """Copy `file` into the mirror, without writing through a link."""
    make_own(target, scratch)
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, target)
