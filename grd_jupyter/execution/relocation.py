"""Inside an audit's process: finding a data file that is not where the code says, as on its author's machine."""

from __future__ import annotations

import builtins
import functools
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from grd_jupyter import experiment
from grd_jupyter.instrument import call_sites
from grd_jupyter.instrument.patching import when_imported

_READERS = {
    "pandas": "read_csv read_table read_fwf read_excel read_json read_parquet read_feather read_pickle read_stata",
    "numpy": "load loadtxt genfromtxt",
    "polars": "read_csv read_parquet read_excel read_json read_ndjson scan_csv scan_parquet",
    "scipy.io": "loadmat",
    "scipy.io.arff": "loadarff",
}
_PATH_KEYWORDS = ("filepath_or_buffer", "io", "path", "path_or_buf", "file", "fname", "source")
_NOT_SEARCHED = ("experiments", "node_modules", "site-packages", "__pycache__")
_MOST_FOLDERS = 5000
"""A project has fewer. Past this, it is something like a home folder, and no match can be called the only one."""
_LONGEST_PATH = 260
"""Windows' limit. A longer text is data, as `read_json` takes."""


class Relocation:
    def __init__(self, projects: Sequence[str], data: str | None, code: str) -> None:
        """`projects` are the folders to search, the nearest first. `data` is the file that the user named."""
        self._projects, self._data, self._code = list(map(Path, projects)), Path(data) if data else None, code
        self._found: dict[str, Path | None] = {}

    def install(self) -> None:
        builtins.open = self._for_open(builtins.open)
        for module, names in _READERS.items():
            when_imported(module, functools.partial(self._wrap_readers, names.split()))

    def _wrap_readers(self, names: list[str], module: Any) -> None:
        for name in names:
            if hasattr(module, name):
                setattr(module, name, self._wrapped(getattr(module, name), module.__name__, lambda *_, **__: True))

    def _for_open(self, original: Callable[..., Any]) -> Any:
        def reads(file: Any = None, mode: str = "r", *_: Any, **__: Any) -> bool:
            return not set(mode) & set("wax+")

        return self._wrapped(original, "builtins", reads)

    def _wrapped(self, original: Callable[..., Any], module: str, reads: Callable[..., bool]) -> Any:
        @functools.wraps(original)
        def reader(*args: Any, **kwargs: Any) -> Any:
            if call_sites.is_called_by_user() and reads(*args, **kwargs):
                if args:
                    args = (self._place_of(args[0]), *args[1:])
                elif keyword := next((key for key in _PATH_KEYWORDS if key in kwargs), None):
                    kwargs[keyword] = self._place_of(kwargs[keyword])
            return original(*args, **kwargs)

        reader.__module__ = module  # so that it can be pickled
        return reader

    def _place_of(self, given: Any) -> Any:
        if not isinstance(given, str | os.PathLike):
            return given
        written = os.fsdecode(given)
        if "://" in written or len(written) > _LONGEST_PATH or os.path.exists(os.path.expanduser(written)):  # noqa: PTH110, PTH111
            return given
        if not self._found.get(written):
            candidates = self._candidates(written)
            self._found[written] = candidates[0] if len(candidates) == 1 else None
            experiment.report("relocated", written=written, candidates=list(map(str, candidates)))
        return str(self._found[written]) if self._found[written] else given

    def _candidates(self, written: str) -> list[Path]:
        parts = re.split(r"[/\\]+", written)
        name = parts[-1].casefold()  # as on Windows and macOS
        if self._data and self._data.name.casefold() == name:
            return [self._data]
        for folder in (Path.cwd(), *self._projects) if parts[0] else ():
            if os.path.isfile(path := folder.joinpath(*parts)):  # noqa: PTH113 (it takes any text)
                return [path]
        similar: list[Path] = []
        for project in self._projects:
            found = _files_named_like(name, project)
            if same := [file for file in found if file.name.casefold() == name]:
                return _closest(same, parts)
            similar = similar or found
        return [self._data] if self._data and self._is_renamed(self._data, name) else similar

    def _is_renamed(self, data: Path, name: str) -> bool:
        """Whether the named data is this file under another name. It can stand in for only one."""
        is_unused = data not in self._found.values() and data.name not in self._code
        return is_unused and data.suffix.casefold() == Path(name).suffix


def _closest(files: list[Path], written: list[str]) -> list[Path]:
    """Those whose last folders are the written ones, as `week2/data.csv` for `C:/course/week2/data.csv`."""
    for depth in range(len(written), 1, -1):
        ending = [part.casefold() for part in written[-depth:]]
        if alike := [file for file in files if [part.casefold() for part in file.parts[-depth:]] == ending]:
            return alike
    return [file for file in files if file.parent == Path.cwd()] or files


def _files_named_like(name: str, project: Path) -> list[Path]:
    found = []
    for count, (parent, folders, files) in enumerate(os.walk(project)):
        if count == _MOST_FOLDERS:
            return []
        folders[:] = [each for each in folders if not each.startswith(".") and each not in _NOT_SEARCHED]
        found += [Path(parent, file) for file in files if _plain(file) == _plain(name)]
    return sorted(found)


def _plain(name: str) -> str:
    """Without what an upload or a second download does to a name.

    >>> _plain("Car Prices (1).csv"), _plain("car_prices.csv")
    ('car_prices.csv', 'car_prices.csv')
    """
    return re.sub(r" ?\(\d+\)(?=\.)", "", name).replace(" ", "_").casefold()
