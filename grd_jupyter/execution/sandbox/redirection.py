"""Leading Python's file functions, and those of well-known native libraries, into the tree of copies."""

from __future__ import annotations

import builtins
import contextlib
import functools
import glob
import importlib
import os
import shutil
import sys
import threading
import types
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from grd_jupyter.execution.sandbox.copies import Copies, original_of
from grd_jupyter.execution.sandbox.limits import report_limit
from grd_jupyter.instrument.call_sites import is_installed
from grd_jupyter.instrument.patching import when_imported

Translate = Callable[[Path, Mapping[str, Any]], Path]
"""From a path, and the other arguments of its call by name, to the path that the call is to get."""

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND

_NATIVE_READERS = {
    "pyarrow": "memory_map input_stream",
    "pyarrow.csv": "read_csv open_csv",
    "pyarrow.json": "read_json",
    "pyarrow.feather": "read_table read_feather",
    "pyarrow.parquet": "read_table ParquetFile.__init__ ParquetDataset.__init__",
    "pyarrow.dataset": "dataset",
    "polars": "read_csv read_parquet read_ipc read_json read_ndjson scan_csv scan_parquet scan_ipc scan_ndjson",
    "xgboost": "Booster.load_model",
    "catboost": "CatBoost.load_model",
    "cv2": "imread",
}
_NATIVE_WRITERS = {
    "pyarrow": "output_stream create_memory_map",
    "pyarrow.csv": "write_csv",
    "pyarrow.feather": "write_feather",
    "pyarrow.parquet": "write_table write_to_dataset ParquetWriter.__init__",
    "pyarrow.dataset": "write_dataset",
    "polars": "DataFrame.write_csv DataFrame.write_parquet DataFrame.write_ipc DataFrame.write_json "
    "DataFrame.write_ndjson LazyFrame.sink_csv LazyFrame.sink_parquet LazyFrame.sink_ipc LazyFrame.sink_ndjson",
    "duckdb": "connect",
    "h5py": "File.__init__",
    "tables": "open_file",
    "torch": "save",
    "xgboost": "Booster.save_model",
    "lightgbm": "Booster.save_model",
    "catboost": "CatBoost.save_model",
    "cv2": "imwrite",
}
_PATH_KEYWORDS = ("source", "where", "path", "file", "f", "fname", "filename", "name", "database", "dest")
_PATH_KEYWORDS += ("input_file", "output_file", "base_dir", "root_path")  # type: ignore[assignment]

_thread = threading.local()


@contextlib.contextmanager
def paused() -> Iterator[None]:
    """In this thread, paths mean what they say. The mirror's own code needs that."""
    before, _thread.paused = is_paused(), True
    try:
        yield
    finally:
        _thread.paused = before


def is_paused() -> bool:
    return getattr(_thread, "paused", False)


def _is_path(given: Any) -> bool:
    return isinstance(given, str | bytes | os.PathLike) and len(os.fspath(given)) > 0


class Redirection:
    def __init__(self, copies: Copies) -> None:
        self._copies = copies
        self._stand_ins: dict[int, Any] = {}

    def install(self) -> None:
        self._redirect(builtins, "open", "file mode", file=self._opened)
        self._redirect(os, "open", "path flags", path=self._opened)
        for name in ("stat", "access"):
            self._redirect(os, name, "path", path=self._read)
        for name in ("exists", "isfile", "isdir"):  # on Windows these do not go through `os.stat`
            self._redirect(os.path, name, "path", path=self._read)
        for owner, name in ((os, "lstat"), (os.path, "lexists"), (os.path, "islink")):
            self._redirect(owner, name, "path", path=lambda path, _: self._read(path, {"follow_symlinks": False}))
        for name in ("mkdir", "chdir", "chmod", "chown", "utime", "truncate", "setxattr"):
            self._redirect(os, name, "path", path=lambda path, _: self._copies.to_change(path))
        for name in ("listxattr", "getxattr"):
            self._redirect(os, name, "path", path=self._read)
        for name in ("remove", "unlink"):
            self._redirect(os, name, "path", path=lambda path, _: self._copies.to_discard(path, follow=False))
        for name in ("rename", "replace"):
            self._redirect(os, name, "src dst", src=self._moved, dst=self._moved)
        self._redirect(os, "link", "src dst", src=lambda path, _: self.whole(path), dst=self._moved)
        self._redirect(os, "symlink", "src dst", src=self._link_text, dst=self._moved)
        self._redirect(os, "rmdir", "path", path=self._moved)
        self._redirect(shutil, "rmtree", "path", path=lambda path, _: self._copies.to_remove_whole(path))
        self._replace(os, "readlink", self._readlink)
        self._replace(os, "listdir", self._listdir)
        self._replace(os, "scandir", self._scandir)
        self._reach_earlier_imports()
        for table, writes in ((_NATIVE_READERS, False), (_NATIVE_WRITERS, True)):
            for module, names in table.items():
                when_imported(module, functools.partial(self._redirect_native, names.split(), writes))
        sys.addaudithook(self._audit)

    def _replace(self, owner: Any, name: str, handler: Callable[..., Any]) -> None:
        """`handler` is given the original function, and then the call's arguments."""
        original = getattr(owner, name, None)
        if original is None:  # not on this platform, or not in this version of the library
            return

        @functools.wraps(original)
        def stand_in(*args: Any, **kwargs: Any) -> Any:
            return original(*args, **kwargs) if is_paused() else handler(original, *args, **kwargs)

        if not isinstance(owner, type):
            stand_in.__module__ = owner.__name__  # so that it can be pickled
        for supporting in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if original in supporting:
                supporting.add(stand_in)
        self._stand_ins[id(original)] = stand_in
        setattr(owner, name, stand_in)

    def _redirect(self, owner: Any, name: str, positions: str, **translations: Translate) -> None:
        """`positions` names the function's first parameters, and `translations` those of them that are paths."""
        names = positions.split()

        def handler(original: Any, *args: Any, **kwargs: Any) -> Any:
            given = dict(zip(names, args, strict=False)) | kwargs
            paths = {key: given[key] for key in translations if _is_path(given.get(key))}
            if not paths or any(key.endswith("dir_fd") and value is not None for key, value in kwargs.items()):
                return original(*args, **kwargs)  # a descriptor came from a call that was redirected
            with paused():
                new = {key: str(translations[key](Path(os.fsdecode(path)), given)) for key, path in paths.items()}
            new_args = [new.get(key, value) for key, value in zip(names, args, strict=False)]
            new_kwargs = {key: new.get(key, value) for key, value in kwargs.items()}
            try:
                with paused():
                    return original(*new_args, *args[len(names) :], **new_kwargs)
            except OSError as error:
                # The user should read the path that they wrote.
                written = {new[key]: os.fspath(path) for key, path in paths.items()}
                error.filename = written.get(error.filename, error.filename)
                raise

        self._replace(owner, name, handler)

    def _reach_earlier_imports(self) -> None:
        """Modules that are already loaded hold the originals, as after `from builtins import open`."""
        for name, module in list(sys.modules.items()):
            if name not in ("posix", "nt", "_io", "genericpath") and isinstance(module, types.ModuleType):
                names = vars(module)
                names.update({key: self._stand_ins[id(it)] for key, it in names.items() if id(it) in self._stand_ins})
        if globber := getattr(glob, "_StringGlobber", None):  # pathlib's, from Python 3.13
            for name in ("scandir", "lstat"):
                if id(getattr(globber, name, None)) in self._stand_ins:
                    setattr(globber, name, staticmethod(getattr(os, name)))

    def _read(self, path: Path, call: Mapping[str, Any]) -> Path:
        if is_installed(str(path)):  # one traceback looks at thousands of these
            return path
        return self._copies.to_read(path, follow=call.get("follow_symlinks", True))

    def _opened(self, path: Path, call: Mapping[str, Any]) -> Path:
        if "flags" in call:
            writes, empties = call["flags"] & WRITING, call["flags"] & os.O_TRUNC
        else:
            mode = set(call.get("mode", "r"))
            writes, empties = mode & set("wax+"), "w" in mode
        if empties:
            return self._copies.to_discard(path)
        if writes:
            return self._copies.to_change(path)
        found = self._copies.to_read(path)
        return self.whole(path) if "flags" in call and found.is_dir() else found

    def _moved(self, path: Path, _: Mapping[str, Any]) -> Path:
        if not self._copies.to_read(path, follow=False).is_symlink():
            self.whole(path)
        return self._copies.to_remove_whole(path)

    def _link_text(self, target: Path, _: Mapping[str, Any]) -> Path:
        return self.whole(target) if target.is_absolute() else target

    def whole(self, path: Path) -> Path:
        """The place of a file, a folder or a pattern such as `data/*.csv`, with all that it stands for."""
        fixed = next(each for each in (path, *path.parents) if not glob.has_magic(str(each)) or each.exists())
        if not self._copies.copy_whole(fixed):
            report_limit(f"{original_of(fixed.absolute(), self._copies.scratch).name} is too large to be copied")
        return self._copies.locate(fixed).place / path.relative_to(fixed)

    def _readlink(self, original: Any, path: Any, **kwargs: Any) -> Any:
        if kwargs.get("dir_fd") is not None:
            return original(path, **kwargs)
        with paused():
            target = Path(original(self._copies.to_read(Path(os.fsdecode(path)), follow=False)))
        in_mirror = Path(os.fsdecode(path)).absolute().is_relative_to(self._copies.scratch)
        text = str(target if in_mirror else original_of(target, self._copies.scratch))
        return os.fsencode(text) if isinstance(path, bytes) else text

    def _listdir(self, original: Any, path: Any = ".") -> Any:
        if not _is_path(path):
            return original(path)
        with paused():
            names = self._copies.names_in(Path(os.fsdecode(path)))
        return list(map(os.fsencode, names)) if isinstance(path, bytes) else names

    def _scandir(self, original: Any, path: Any = ".") -> Any:
        if not _is_path(path):
            return original(path)
        return _Listing(_Entry(os.fspath(path), name) for name in os.listdir(path))  # noqa: PTH208

    def _redirect_native(self, names: list[str], writes: bool, module: Any) -> None:
        def translate(given: Any) -> Any:
            if isinstance(given, list) and given and all(isinstance(each, str | os.PathLike) for each in given):
                return list(map(translate, given))
            if not isinstance(given, str | os.PathLike) or "://" in str(given) or str(given).startswith(":memory:"):
                return given
            path = Path(given).expanduser()
            with paused():
                found = self._copies.to_read(path)
                return str(found if found.is_file() and not writes else self.whole(path))

        def handler(original: Any, *args: Any, **kwargs: Any) -> Any:
            keyword = next((key for key in _PATH_KEYWORDS if key in kwargs), None)
            if keyword:
                return original(*args, **kwargs | {keyword: translate(kwargs[keyword])})
            # The path comes first, or after the object that is written.
            at = next((at for at, given in enumerate(args[:2]) if isinstance(given, str | os.PathLike)), 0)
            if writes and args and isinstance(args[at], list):
                return original(*args, **kwargs)
            return original(*args[:at], *map(translate, args[at : at + 1]), *args[at + 1 :], **kwargs)

        for dotted in names:
            class_name, _, name = dotted.rpartition(".")
            self._replace(getattr(module, class_name, None) if class_name else module, name, handler)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "import" and not is_paused():
            with paused():
                self._before_import(args[0].partition(".")[0])
        elif event == "open" and not is_paused() and _is_path(args[0]):
            with paused():
                self._before_direct_open(Path(os.fsdecode(args[0])).absolute(), args[2])

    def _before_import(self, name: str) -> None:
        """The import system reads the disk by itself, as after `sys.path.append("../src")`."""
        folders = [Path(entry).absolute() for entry in sys.path if isinstance(entry, str)]
        for folder in (each for each in folders if each.is_relative_to(self._copies.scratch)):
            for path in (folder / f"{name}.py", folder / name):
                if name not in sys.modules and self._copies.locate(path).original:
                    self._copies.copy_ahead([path])
                    importlib.invalidate_caches()

    def _before_direct_open(self, path: Path, flags: int) -> None:
        """An open that went round the functions above, such as `io.FileIO`, cannot be given another path."""
        if path.is_relative_to(self._copies.scratch):
            self._copies.to_change(path)
        elif flags & WRITING and not self._copies.is_in_place(path):
            report_limit(f"a write to {path.name} by its absolute path was refused")
            raise PermissionError(f"{path} is outside the scratch copy of your files in which this code runs.")


class _Entry:
    """An `os.DirEntry`, of which Python makes no instances on request."""

    def __init__(self, folder: Any, name: Any) -> None:
        self.name, self.path = name, os.path.join(folder, name)  # noqa: PTH118

    def __fspath__(self) -> Any:
        return self.path

    def is_symlink(self) -> bool:
        return os.path.islink(self.path)  # noqa: PTH114

    def is_junction(self) -> bool:
        return False

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return os.path.isdir(self.path) and (follow_symlinks or not self.is_symlink())  # noqa: PTH112

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return os.path.isfile(self.path) and (follow_symlinks or not self.is_symlink())  # noqa: PTH113

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return os.stat(self.path, follow_symlinks=follow_symlinks)  # noqa: PTH116

    def inode(self) -> int:
        return self.stat(follow_symlinks=False).st_ino


class _Listing(contextlib.AbstractContextManager["_Listing"]):
    """What `os.scandir` returns."""

    def __init__(self, entries: Iterator[_Entry]) -> None:
        self._entries = entries

    def __iter__(self) -> _Listing:
        return self

    def __next__(self) -> _Entry:
        return next(self._entries)

    def close(self) -> None:
        self._entries = iter(())

    def __exit__(self, *_: object) -> None:
        self.close()
