"""Which files in a folder are to be audited."""

from __future__ import annotations

import fnmatch
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from grd_jupyter.errors import GrdError
from grd_jupyter.execution.imports import local_modules
from grd_jupyter.execution.source import has_cells, load_notebook, load_script
from grd_jupyter.study.store import Store

_NO_EXPERIMENTS = (".*", "__init__.py", "setup.py", "conftest.py", "test_*.py", "node_modules", "__pycache__")


def to_audit(given: Sequence[Path], store: Store) -> list[Path]:
    """A file that is named is always taken. Of a folder's, the modules that another one imports are left out."""
    found = {path: sorted(_inside(path, store)) if path.is_dir() else [path] for path in given}
    imported = {module for files in found.values() for file in files for module in _imported_by(file)}
    files = [file for path, its in found.items() for file in its if file == path or file not in imported]
    if not files:
        raise GrdError(f"There is no notebook or script in {', '.join(map(str, given))}. Check the path.")
    return list(dict.fromkeys(files))


def _inside(folder: Path, store: Store) -> Iterator[Path]:
    for entry in os.scandir(folder):
        path = Path(entry.path)
        if any(fnmatch.fnmatch(entry.name, pattern) for pattern in _NO_EXPERIMENTS):
            continue
        if entry.is_dir(follow_symlinks=False):
            is_environment = (path / "pyvenv.cfg").exists() or (path / "conda-meta").exists()
            is_run = path == store.archive or (folder == store.experiments and entry.name.startswith("run_"))
            if not (is_environment or is_run):
                yield from _inside(path, store)
        elif path.suffix.lower() in (".ipynb", ".py"):
            yield path


def _imported_by(file: Path) -> set[Path]:
    try:
        source = load_notebook(file) if has_cells(file) else load_script(file)
    except GrdError:  # its own audit says so
        return set()
    modules = local_modules(source.code, source.folder)
    return set() if file in modules else set(modules)  # of files that import each other, none is the helper
