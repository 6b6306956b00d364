"""Taking a run that has been made through its execution to its verdict."""

from __future__ import annotations

import contextlib
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from grd_jupyter.execution.runner import Control, Execution, Job, execute
from grd_jupyter.execution.source import Source
from grd_jupyter.researcher import judging, snapshot
from grd_jupyter.study.files import write_text
from grd_jupyter.study.records import Run, now
from grd_jupyter.study.settings import Probes
from grd_jupyter.study.store import Store


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    # A short path, since the kernel's sockets live in it and their names are limited to about 100 bytes.
    parent = "/tmp" if len(tempfile.gettempdir()) > 50 and Path("/tmp").is_dir() else None
    with tempfile.TemporaryDirectory(prefix="grd-", dir=parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


@contextlib.contextmanager
def never_left_running(store: Store, name: str) -> Iterator[None]:
    """A kernel outlives a failure in it, so nobody else could tell that this run has stopped."""
    try:
        yield
    except BaseException:
        with contextlib.suppress(OSError):
            if store.state().runs[name].status == "running":
                store.record({"type": "stopped", "runs": {name: {"status": "interrupted"}}})
        raise


def carry_out(store: Store, run: Run, source: Source, control: Control, probes: Probes | None) -> None:
    with never_left_running(store, run.name), scratch_folder() as channel:
        folder = store.folder(run.name)
        job = Job(
            source,
            channel,
            run.parameters,
            run.seed,
            source.folder,
            label=run.name,
            run_folder=folder,
            checkpoints=folder / "checkpoints",
            timeout=run.timeout_seconds,
        )
        execution = execute(job, control)
        judging.judge_run(store, conclude(store, run, source, execution))


def conclude(store: Store, run: Run, source: Source, execution: Execution) -> Run:
    """Store how the run ended."""
    metrics = execution.metrics
    run = run.model_copy(
        update={
            "status": execution.status,
            "finished_at": now(),
            "seconds": round(execution.seconds, 3),
            "peak_memory_bytes": execution.peak_memory,
            "metrics": metrics.values,
            "per_fold": metrics.per_fold,
            "unusable_metrics": metrics.unusable,
            "failure": execution.failure,
            "notes": (*run.notes, *metrics.notes),
            "modules": snapshot.save_modules(store, run.name, source, execution.modules, run.modules),
        }
    )
    flat = {**run.metrics, "execution_time_seconds": run.seconds}
    write_text(store.folder(run.name) / "metrics.json", json.dumps(flat, indent=2) + "\n")
    store.save_run(run)
    return run
