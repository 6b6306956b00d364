"""The mirror where there is no overlay: a tree of copies, and no link that leads out of it.

A file is copied when it is about to be changed, or ahead of time for the sake of native code. Until then it is
*pending*, and is read from its own place. Once a path is *marked*, the mirror alone says what is at it and below it,
so a file that the code has deleted stays deleted. Marks are files, so that worker processes share them.
"""

from __future__ import annotations

import collections
import contextlib
import errno
import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

_NEVER_AHEAD = (".git", "node_modules", "__pycache__", "experiments", ".planning")
"""Large folders that hold no input. Like environments, they are copied only where the code names them."""
_MOST_LINKS = 40
_MADE = ".made"


@dataclass(frozen=True)
class Budget:
    files: int
    size: int
    largest_file: int


AHEAD = Budget(files=3000, size=100_000_000, largest_file=20_000_000)
"""For every run, in case it uses native code that we do not know. Copying this much takes under a second."""
WHOLE = Budget(files=50_000, size=2_000_000_000, largest_file=2_000_000_000)
"""For what a program or a native library is known to need."""


def place_of(path: Path, scratch: Path) -> Path:
    return scratch.joinpath(f"m{path.drive.encode().hex()}", *path.parts[1:])


def original_of(path: Path, scratch: Path) -> Path:
    """The user's path for a path in the mirror. Any other path is itself."""
    depth = len(scratch.parts)
    if path.parts[:depth] != scratch.parts or len(path.parts) == depth:
        return path
    top, *rest = path.parts[depth:]
    drive = re.fullmatch(r"m((?:[0-9a-f]{2})*)", top)
    return type(path)(bytes.fromhex(drive[1]).decode() + scratch.root, *rest) if drive else path


@dataclass(frozen=True)
class Location:
    place: Path
    """Where the path leads in the mirror."""
    original: Path | None = None
    """Set while the user's own file or folder still shows through."""

    @property
    def is_pending(self) -> bool:
        return self.original is not None and not os.path.lexists(self.place)


class Copies:
    """Every file call goes through `locate`, which therefore works on text: pathlib takes several times as long."""

    def __init__(self, scratch: Path, in_place: Sequence[Path]) -> None:
        """Paths under `in_place` are not mirrored."""
        self.scratch = scratch
        self._in_place = tuple(os.path.join(folder, "") for folder in (scratch, *in_place))
        self._marks = os.path.join(scratch, "marks")
        os.makedirs(self._marks, exist_ok=True)

    def is_in_place(self, path: Path) -> bool:
        return os.path.join(original_of(path, self.scratch), "").startswith(self._in_place)

    def locate(self, path: Path, *, follow: bool = True, links: int = 0) -> Location:
        """Follow a path as the system would, and make the folders and links on its way in the mirror."""
        path = original_of(path.absolute(), self.scratch)
        here, place, marked = path.anchor, str(place_of(Path(path.anchor), self.scratch)), False
        if ".." not in path.parts and self.is_in_place(path):
            return Location(path)
        if not os.path.isdir(place):
            os.makedirs(place, exist_ok=True)
        for at, part in enumerate(path.parts[1:], 2):
            rest = path.parts[at:]
            if part == "..":
                return self.locate(Path(here).parent.joinpath(*rest), follow=follow, links=links)
            here, place = os.path.join(here, part), os.path.join(place, part)
            marked = marked or self._is_marked(here, place)
            if os.path.islink(place):
                target = Path(place).parent / os.readlink(place)
            elif marked or os.path.lexists(place):
                continue
            elif os.path.islink(here):
                target = self._make_link(here, place)
            else:
                self._make_folder(here, place)
                continue
            if links > _MOST_LINKS:
                raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), str(path))
            if follow or rest:
                return self.locate(target.joinpath(*rest), follow=follow, links=links + 1)
        shows_through = not marked and os.path.lexists(here)
        return Location(Path(place), Path(here) if shows_through else None)

    def _make_link(self, original: str, place: str) -> Path:
        """The user's link is made again in the mirror, where it leads to the mirror of its target."""
        target = Path(os.path.realpath(original))
        if not self.is_in_place(target):
            with contextlib.suppress(OSError):  # most users of Windows may not make links
                os.symlink(place_of(target, self.scratch), place, target_is_directory=target.is_dir())
                self._mark(original)
        return target

    def _make_folder(self, original: str, place: str) -> None:
        if os.path.isdir(original):
            os.makedirs(place, exist_ok=True)
            self._mark(original, _MADE)

    def _mark(self, original: str | Path, suffix: str = "") -> None:
        os.close(os.open(self._mark_of(original) + suffix, os.O_CREAT | os.O_WRONLY))

    def _is_marked(self, original: str | Path, place: str | Path) -> bool:
        mark = self._mark_of(original)
        if os.path.exists(mark):
            return True
        # A folder that we made and that is gone was removed by a program.
        return os.path.exists(mark + _MADE) and not os.path.isdir(place)

    def _mark_of(self, original: str | Path) -> str:
        return os.path.join(self._marks, hashlib.sha256(os.fsencode(os.path.normcase(original))).hexdigest()[:32])

    def to_read(self, path: Path, *, follow: bool = True) -> Path:
        found = self.locate(path, follow=follow)
        return found.original if found.original and found.is_pending else found.place

    def to_change(self, path: Path, *, follow: bool = True) -> Path:
        found = self.locate(path, follow=follow)
        if found.original and found.is_pending:
            self._copy(found.original, found.place)
        return found.place

    def to_discard(self, path: Path, *, follow: bool = True) -> Path:
        """For a file that is about to be emptied or removed: an empty one stands in for the copy."""
        found = self.locate(path, follow=follow)
        if found.original and not found.place.is_dir():
            if found.is_pending:
                found.place.touch()
            self._mark(found.original)
        return found.place

    def to_remove_whole(self, path: Path) -> Path:
        found = self.locate(path, follow=False)
        if found.original:
            self._mark(found.original)
        return found.place

    def _copy(self, original: Path, place: Path) -> None:
        # A pipe or a device would be read without end.
        if original.is_file():
            shutil.copy2(original, place)
            self._mark(original)

    def names_in(self, folder: Path) -> list[str]:
        """In the order in which the system lists the user's own folder, on which a result can depend."""
        found = self.locate(folder)
        mirrored = os.listdir(found.place)
        if found.original is None:
            return mirrored
        present, original = set(mirrored), found.original
        names = os.listdir(found.original)
        kept = [name for name in names if name in present or not self._is_marked(original / name, found.place / name)]
        return list(dict.fromkeys([*kept, *mirrored]))

    def copy_ahead(self, tops: Iterable[Path]) -> list[Path]:
        """Copy small files, nearest first. Returns some of those that are left."""
        room, left = AHEAD.size, []
        for count, (found, size) in enumerate(self._walk(tops)):
            if count >= AHEAD.files:
                break
            if found.original and found.is_pending:
                if size > min(room, AHEAD.largest_file):
                    left.append(found.original)
                    continue
                room -= size
                with contextlib.suppress(OSError):  # the code could not read it either
                    self._copy(found.original, found.place)
        return left

    def copy_whole(self, top: Path) -> bool:
        """Whether all of a file or folder is now in the mirror. If it is too large, nothing is copied."""
        pending, total = [], 0
        for count, (found, size) in enumerate(self._walk([top])):
            if found.original and found.is_pending:
                pending.append((found.original, found.place))
                total += size
            if count >= WHOLE.files or total > WHOLE.size:
                return False
        for original, place in pending:
            with contextlib.suppress(PermissionError):
                self._copy(original, place)
        return True

    def _walk(self, tops: Iterable[Path]) -> Iterator[tuple[Location, int]]:
        """What shows through at and below each of `tops`, breadth first, with its size."""
        seen = set()
        for top in tops:
            waiting = collections.deque([top])
            while waiting:
                with contextlib.suppress(OSError):
                    found = self.locate(waiting.popleft())
                    if found.original is None or found.original in seen:
                        continue
                    seen.add(found.original)
                    yield found, found.original.stat().st_size
                    if found.original.is_dir():
                        waiting += (child for child in found.original.iterdir() if _may_hold_input(child))


def _may_hold_input(path: Path) -> bool:
    is_environment = os.path.exists(path / "pyvenv.cfg") or os.path.exists(path / "conda-meta")
    return path.name not in _NEVER_AHEAD and not is_environment
