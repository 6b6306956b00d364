"""Which run is fixed, and whether its file is still as it ran."""

from __future__ import annotations

import contextlib
from pathlib import Path

from grd_jupyter.errors import GrdError, UnreadableRecord
from grd_jupyter.execution import snapshot
from grd_jupyter.execution.source import Source
from grd_jupyter.study import data_refs
from grd_jupyter.study.files import relative
from grd_jupyter.study.records import Run
from grd_jupyter.study.secrets import Redactor
from grd_jupyter.study.store import Store


def latest_run_of(store: Store, path: Path) -> Run | None:
    source = relative(path, store.root)
    for entry in reversed(store.state().runs.values()):
        if entry.source == source and entry.verdict and entry.kind in ("audit", "experiment"):
            with contextlib.suppress(UnreadableRecord):
                run = store.run(entry.name)
                if not run.mends and not snapshot.load(store, run).stages:
                    return run
    return None


def change_since(store: Store, run: Run) -> str:
    """The file that is no longer as it was in the run; empty if there is none."""
    original, redact = snapshot.load_original(store, run), Redactor()
    then = [(cell.code, cell.first_line) for cell in snapshot.load(store, run).cells]
    if original is None or [(redact(cell.code), cell.first_line) for cell in original.cells] != then:
        return run.source or ""
    return next(iter([*data_refs.changed(store, run), *snapshot.edited_modules(store, run)]), "")


def source_of(store: Store, run: Run) -> Source:
    """Raises `GrdError` unless the run is one that can be fixed."""
    entry = store.state().runs[run.name]
    if entry.verdict is None:
        raise GrdError(f"{run.name} has no verdict, so there is nothing to fix. See `grd status`.")
    if run.source is None and run.recipe:
        raise GrdError(f"The code of {run.name} was written for you. `grd research --continue` revises it.")
    if run.source is None:
        raise GrdError(f"{run.name} ran cells, and not a file. Save the notebook, and give its name: `grd fix FILE`.")
    if snapshot.load(store, run).stages:
        raise GrdError(f"{run.name} ran several files, and `grd fix` fixes one. Give the one that its finding names.")
    if changed := change_since(store, run):
        raise GrdError(
            f"{changed} is no longer as it was in {run.name}. Give `grd fix` the file's name, to audit it anew."
        )
    original = snapshot.load_original(store, run)
    assert original
    return original
