"""The raw trace of a sweep's point, kept in case that point wins and has to be probed."""

from __future__ import annotations

import json
import shutil
from dataclasses import replace
from pathlib import Path

from grd_jupyter.execution.runner import Execution
from grd_jupyter.execution.scraps import Metrics
from grd_jupyter.study.files import write_text
from grd_jupyter.study.secrets import Redactor
from grd_jupyter.study.store import Store

_EXECUTION = "execution.2.json"
"""Numbered with the layout of the events, so that a trace that another version kept counts as not kept."""


def save(store: Store, name: str, channel: Path, execution: Execution) -> None:
    folder = store.cache("traces") / name
    discard(store, name)
    folder.mkdir()
    redact = Redactor()
    if (channel / "trace").exists():
        shutil.move(channel / "trace", folder / "trace")
    if (channel / "reports.jsonl").exists():
        write_text(folder / "reports.jsonl", redact((channel / "reports.jsonl").read_text(encoding="utf-8")))
    write_text(folder / _EXECUTION, json.dumps([list(execution.cells.items()), redact(execution.printed)]))


def is_kept(store: Store, name: str) -> bool:
    return (store.cache("traces") / name / _EXECUTION).exists()


def restore(store: Store, name: str, channel: Path) -> Execution | None:
    folder = store.cache("traces") / name
    if not is_kept(store, name):
        return None
    shutil.copytree(folder, channel, dirs_exist_ok=True)
    cells, printed = json.loads((folder / _EXECUTION).read_bytes())
    return replace(Execution("complete", 0, Metrics()), cells=dict(cells), printed=printed)


def discard(store: Store, name: str) -> None:
    shutil.rmtree(store.cache("traces") / name, ignore_errors=True)
