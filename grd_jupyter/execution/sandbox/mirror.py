"""Entering a mirror: an overlay where Linux offers one, and elsewhere a tree of copies."""

from __future__ import annotations

import contextlib
import errno
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from grd_jupyter import experiment
from grd_jupyter.execution.sandbox import landlock, redirection
from grd_jupyter.execution.sandbox.copies import Copies
from grd_jupyter.execution.sandbox.limits import report_refusals
from grd_jupyter.execution.sandbox.programs import Programs
from grd_jupyter.instrument.patching import when_imported
from grd_jupyter.study.systems import PORTABLE

USE_OVERLAY = USE_LANDLOCK = not PORTABLE
"""Tests turn these off, to run as on macOS and Windows."""

_DOWNLOAD_CACHES = (
    *(".cache", "Library/Caches", "scikit_learn_data", "seaborn-data", "nltk_data", ".keras"),
    *("AppData/Local/seaborn", "AppData/Roaming/nltk_data"),
)
"""In the home folder."""
_CACHE_VARIABLES = (
    *("XDG_CACHE_HOME", "SCIKIT_LEARN_DATA", "SEABORN_DATA", "NLTK_DATA"),
    *("KERAS_HOME", "TORCH_HOME", "HF_HOME", "MPLCONFIGDIR"),
)
_DEVICES = (Path("/dev"), Path("/proc"), Path("/sys"), Path(os.devnull).absolute())
_PROJECT_MARKS = (".planning", ".git", "pyproject.toml")
_ABSOLUTE_PATH = re.compile(r"""["'\s](/[\w.]+/|~[/\\]|[A-Za-z]:[/\\])|Path\.home\(""")
_RELATIVE_PATH = re.compile(r"""["'](\.\.[/\\][^"'\n{*?]+)""")
_MOST_NAMES_REPORTED = 200


@dataclass(frozen=True)
class Mirror:
    """What the runner asks for. Paths are text, because it travels as JSON."""

    writable: tuple[str, ...] = ()
    """Folders in which the code really writes, such as its run's own."""
    replacements: dict[str, str | None] = field(default_factory=dict)
    """For some of the user's files, another file to put in its place, or None to remove it."""
    needs_confinement: bool = False
    """Do not run code that names an absolute path where nothing can stop native code from writing to it."""
    use_overlay: bool = field(default_factory=lambda: USE_OVERLAY)
    use_landlock: bool = field(default_factory=lambda: USE_LANDLOCK)


def download_caches(folder: Path) -> tuple[str, ...]:
    """The folders into which libraries download. They stay writable, or each audit would download again."""
    caches = [Path.home() / name for name in _DOWNLOAD_CACHES]
    caches += [Path(moved).expanduser() for name in _CACHE_VARIABLES if (moved := os.environ.get(name))]
    present = [cache.resolve() for cache in caches if cache.is_dir()]
    return tuple(str(cache) for cache in present if not folder.is_relative_to(cache))


def enter(mirror: Mirror, folder: Path, scratch: Path, code: str) -> tuple[Path, Callable[[], None] | None]:
    """Called first in a run's process, while it has only one thread.

    Returns the folder to work in, and what a worker process must call to share this mirror.
    """
    os.environ["TMPDIR"] = tempfile.tempdir = str(scratch)
    sys.dont_write_bytecode = True
    writable = [Path(path) for path in mirror.writable]
    if _enter_overlay(mirror, folder, scratch, writable):
        report_refusals(errno.EROFS, errno.EXDEV, errno.EOVERFLOW)
        _spare_databases(lambda path: path, lambda path: path)
        _replace_files(mirror)
        return folder, None

    confined = mirror.use_landlock and landlock.confine([scratch, *writable])
    if mirror.needs_confinement and not confined and _ABSOLUTE_PATH.search(code):
        reason = "names an absolute path, where this system cannot stop native code from writing"
        experiment.report("effect", what=f"{reason}; `--probes always` checks it anyway")
        sys.exit(1)
    if confined:
        report_refusals(errno.EACCES, errno.EROFS)
    view = _TreeOfCopies(scratch, (*writable, *_DEVICES), _project_of(folder))
    copies = Copies(scratch, view.in_place)
    place = copies.locate(folder).place
    place.mkdir(parents=True, exist_ok=True)  # git does not clone an empty folder
    left = copies.copy_ahead([folder, *_named_paths(code, folder), view.project])
    experiment.report("not_copied", names=[path.name for path in left[:_MOST_NAMES_REPORTED]])
    view.install()
    _replace_files(mirror)
    return place, view.install


def _enter_overlay(mirror: Mirror, folder: Path, scratch: Path, writable: list[Path]) -> bool:
    if sys.platform == "linux" and mirror.use_overlay:
        from grd_jupyter.execution.sandbox import overlay

        return overlay.enter(folder, scratch, writable)
    return False


@dataclass(frozen=True)
class _TreeOfCopies:
    scratch: Path
    in_place: tuple[Path, ...]
    project: Path

    def install(self) -> None:
        copies = Copies(self.scratch, self.in_place)
        files = redirection.Redirection(copies)
        files.install()
        Programs(copies, files, self.project).install()
        _spare_databases(redirection.paused()(copies.to_read), redirection.paused()(copies.to_change))


def _spare_databases(to_read: Callable[[Path], Path], to_change: Callable[[Path], Path]) -> None:
    def install(_: object) -> None:
        from grd_jupyter.execution.sandbox import databases

        databases.install(databases.Files(to_read, to_change))

    when_imported("sqlite3", install)


def _replace_files(mirror: Mirror) -> None:
    for original, replacement in mirror.replacements.items():
        with contextlib.suppress(FileNotFoundError):
            if replacement is None:
                Path(original).unlink()
            else:
                Path(original).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(replacement, original)


def _project_of(folder: Path) -> Path:
    """The nearest folder upward that looks like a project's root. A home folder is none, whatever it holds."""
    below_home = (each for each in (folder, *folder.parents) if not Path.home().is_relative_to(each))
    return next((each for each in below_home if any((each / mark).exists() for mark in _PROJECT_MARKS)), folder)


def _named_paths(code: str, folder: Path) -> Iterator[Path]:
    """Paths such as "../data/scans.h5", which may lie outside the project."""
    return (folder / text for text in _RELATIVE_PATH.findall(code))
