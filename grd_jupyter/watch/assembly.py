"""Putting some steps together as if they had been one run: its source, its trace and its replay."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from grd_jupyter.execution.replaying import Replay, Replayed
from grd_jupyter.execution.runner import Execution
from grd_jupyter.execution.scraps import Metrics
from grd_jupyter.execution.source import Source
from grd_jupyter.study.files import relative
from grd_jupyter.watch.following import GENERATORS_FILE
from grd_jupyter.watch.history import Selection


def source_of(selection: Selection, folder: Path) -> Source:
    return Source(tuple(cell.as_cell for cell in selection.cells), folder)


def execution_of(selection: Selection, channel: Path) -> Execution:
    """It also fills `channel` with the steps' traces and slow models."""
    for step in selection.steps:
        for file in step.folder.glob("*/*") if step.folder else ():
            target = channel / file.parent.name / file.name
            target.parent.mkdir(exist_ok=True)
            if file.suffix == ".jsonl" and step.is_score and step.cell.is_replaced:
                lines = file.read_bytes().splitlines(keepends=True)
                target.write_bytes(b"".join(line for line in lines if b', "MetricComputed", ' not in line))
            else:
                _link(file, target)
    return Execution(
        "complete",
        sum(step.seconds for step in selection.steps),
        Metrics(),
        cells={cell.number: at for at, cell in enumerate(selection.cells)},
        printed="".join(step.printed for step in selection.steps),
        cpu_seconds=sum(step.cpu_seconds for step in selection.steps),
    )


def _link(file: Path, target: Path) -> None:
    try:
        os.link(file, target)
    except OSError:  # not every file system has links
        shutil.copyfile(file, target)


def replay_of(selection: Selection, folder: Path, seed: int) -> Replay:
    statements = []
    for step in selection.steps:
        states = step.folder / GENERATORS_FILE if step.folder else None
        where = relative(Path(step.working_folder), folder)
        drew = str(states) if states and states.exists() else None
        statements.append(Replayed(step.cell.number, step.start, step.end, where, step.import_path, drew))
    return Replay(tuple(cell.number for cell in selection.cells), tuple(statements), seed)
