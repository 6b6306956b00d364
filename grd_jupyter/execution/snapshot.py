"""The copy of a run's code under code/."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from grd_jupyter.errors import DamagedRecord
from grd_jupyter.execution.imports import local_modules
from grd_jupyter.execution.source import Cell, Source, Stage, load_notebook, load_script
from grd_jupyter.study.files import relative, replacing, write_text
from grd_jupyter.study.records import Run
from grd_jupyter.study.secrets import Redactor
from grd_jupyter.study.store import Store


def main_name(source: Source) -> str:
    return "train.py" if source.is_script else "input.ipynb"


def digest(source: Source, replacements: Mapping[Path, Path] | None = None) -> str:
    """Of the code and the local modules that it imports. Prose and outputs do not count."""
    return _hash(source, local_modules(source.code, source.folder, replacements).values())


def is_intact(source: Source, copies: Mapping[Path, Path], recorded: str) -> bool:
    """Whether stored code, with the `copies` of its modules, still has the digest that was `recorded`."""
    if digest(source, copies) == recorded:
        return True
    # The first release also kept, and hashed, a module whose import stood in a comment or a string.
    return _hash(source, (copy.read_text(encoding="utf-8", errors="replace") for copy in copies.values())) == recorded


def _hash(source: Source, modules: Iterable[str]) -> str:
    return hashlib.sha256(json.dumps([source.code, sorted(modules)]).encode()).hexdigest()


def text(source: Source) -> str:
    """The code as the contents of a file."""
    return source.code if source.is_script else json.dumps(source.notebook(), indent=1, ensure_ascii=False) + "\n"


def save(store: Store, name: str, source: Source) -> dict[str, str]:
    write_text(store.folder(name) / "code" / main_name(source), Redactor()(text(source)))
    return save_modules(store, name, source, local_modules(source.code, source.folder), {})


def save_modules(
    store: Store, name: str, source: Source, files: Iterable[Path], kept: dict[str, str]
) -> dict[str, str]:
    """Copy the modules from the code's folder or the study that are not yet `kept`. Returns all that now are."""
    kept = dict(kept)
    for file in map(Path.resolve, files):
        if file.suffix != ".py" or not file.is_file() or file == source.path:
            continue
        if file.is_relative_to(source.folder) and relative(file, source.folder) != main_name(source):
            copy = relative(file, source.folder)
        elif file.is_relative_to(store.root):
            copy = f"_study/{relative(file, store.root)}"
        else:
            continue
        if copy not in kept:
            with replacing(store.folder(name) / "code" / copy) as target:
                target.write(_redacted(file))
            kept[copy] = relative(file, store.root)
    return kept


def _redacted(file: Path) -> bytes:
    return Redactor()(file.read_bytes().decode(errors="surrogateescape")).encode(errors="surrogateescape")


def edited_modules(store: Store, run: Run) -> list[str]:
    """The paths of the run's local modules that are no longer as they ran."""
    copies, files = store.folder(run.name) / "code", {path: store.root / path for path in run.modules.values()}
    return [
        path
        for copy, path in run.modules.items()
        if not files[path].is_file() or _redacted(files[path]) != (copies / copy).read_bytes()
    ]


def load_original(store: Store, run: Run) -> Source | None:
    """The run's file as it is now, if there is one."""
    if not run.source or not (path := store.root / run.source).exists():
        return None
    if run.kind == "audit" and load(store, run).stages:  # it has no one file
        return None
    return (load_script if run.is_script else load_notebook)(path.parent.resolve() / path.name)


def load(store: Store, run: Run) -> Source:
    """The code as it was when the run was made, with its original line numbers and folder."""
    path = store.folder(run.name) / "code" / run.snapshot
    try:
        return _parse(store, run, path.read_text(encoding="utf-8"))
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise DamagedRecord(f"{path} is missing or damaged. Restore it from version control.") from error


def _parse(store: Store, run: Run, text: str) -> Source:
    source = Source((Cell(text, first_line=1),), (store.root / run.folder).resolve(), is_script=run.is_script)
    if not run.is_script:
        stored = json.loads(text)
        stages = tuple(Stage(**stage) for stage in stored.get("metadata", {}).get("grd", {}).get("stages", ()))
        cells = [
            Cell(
                "".join(cell["source"]),
                cell["cell_type"],
                tuple(cell["metadata"].get("tags", ())),
                cell["metadata"].get("grd", {}).get("first_line"),
                cell["metadata"].get("grd", {}).get("execution_count"),
            )
            for cell in stored["cells"]
        ]
        source = replace(source, cells=tuple(cells), stages=stages)
    return replace(source, path=(store.root / run.source).resolve() if run.source else None)
