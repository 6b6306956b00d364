"""What a worker does with one run, in a thread here or on a cluster.

A worker and the plan's coordinator talk through the study's folder alone. A cluster hands an order to a second worker
when it loses the first, so an order may arrive twice: it is still one run, and it is recorded once.
"""

from __future__ import annotations

import contextlib
import functools
import json
import time
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from grd_jupyter.execution import environment
from grd_jupyter.execution.runner import Control, Progress
from grd_jupyter.execution.source import Source
from grd_jupyter.runs import execute
from grd_jupyter.study.files import write_text
from grd_jupyter.study.store import Store

HEARTBEAT_SECONDS = 0.5


@dataclass(frozen=True)
class WorkOrder:
    root: Path
    run: str
    source: Source
    stop: Path
    """The file whose appearance cancels the plan."""
    threads: int
    best_of: int = 0
    """If set, the run has finished and has won a sweep of this many: it is to be probed, and judged as the winner."""


@functools.lru_cache(maxsize=4)
def _store(root: Path) -> Store:
    return Store(root)


def _lock(store: Store, run: str) -> FileLock:
    return FileLock(store.cache("live") / f"{run}.lock")


def is_being_worked_on(store: Store, run: str) -> bool:
    """A cluster's worker goes on with its run after the coordinator has been killed."""
    try:
        with _lock(store, run).acquire(timeout=0):
            return False
    except Timeout:
        return True


def read_heartbeat(store: Store, run: str) -> Progress | None:
    try:
        return Progress(**json.loads((store.cache("live") / f"{run}.json").read_bytes()))
    except (OSError, ValueError):
        return None


def remove_heartbeat(store: Store, run: str) -> None:
    for suffix in (".json", ".lock"):
        with contextlib.suppress(OSError):
            (store.cache("live") / f"{run}{suffix}").unlink()


def _set_aside(outputs: Path) -> None:
    if any(outputs.glob("*")):
        outputs.rename(outputs.with_name(f"outputs_lost_{1 + len(list(outputs.parent.glob('outputs_lost_*')))}"))
        outputs.mkdir()


def execute_order(order: WorkOrder, *, remote: bool = False) -> None:
    store, control, due = _store(order.root), Control(), time.monotonic() + HEARTBEAT_SECONDS

    def heartbeat(progress: Progress) -> None:
        nonlocal due
        if order.stop.exists():
            control.cancelled.set()
        if time.monotonic() >= due:
            due = time.monotonic() + HEARTBEAT_SECONDS
            write_text(store.cache("live") / f"{order.run}.json", json.dumps(vars(progress)))

    control.on_progress = heartbeat
    with _lock(store, order.run):
        entry, run = store.state().runs[order.run], store.run(order.run)
        if order.stop.exists():
            return
        if order.best_of:
            if entry.swept or run.best_of != order.best_of:
                execute.judge_sweep_winner(store, run, order.source, control, order.best_of, order.threads)
        elif entry.seconds is None:
            if (store.folder(run.name) / "logs/training.log").exists():
                _set_aside(store.folder(run.name) / "outputs")
                note = "Its worker was lost, so it was started again on another."
                run = run.model_copy(update={"notes": (*run.notes, note)})
            if remote:
                run = run.model_copy(update={"environment": environment.describe(order.source.folder)})
            execute.execute_run(store, run, order.source, control, threads=order.threads)
