"""What stands between a run that has been made and its start: the `long_run` gate and the time limit."""

from __future__ import annotations

import contextlib
from pathlib import Path

from grd_jupyter.errors import GrdError
from grd_jupyter.execution import snapshot
from grd_jupyter.execution.source import Source
from grd_jupyter.study.records import Estimate, Gate, Run
from grd_jupyter.study.store import Store

LONG_RUNS_APPROVED: set[Path] = set()
"""The studies for which this process has had its answer: a kernel asks once."""


def gates_and_timeout(
    store: Store, estimate: Estimate, timeout: float | None, allowance: float | None, *, unattended: bool
) -> tuple[tuple[Gate, ...], float | None]:
    """The gates that a run's length calls for, and its time limit. A person gave `timeout`, a budget `allowance`."""
    longest = store.settings().long_run_seconds
    approved, limit = store.root in LONG_RUNS_APPROVED, timeout or allowance
    if approved or (limit is not None and limit <= longest):
        return (), limit
    if (estimate.seconds or 0) >= longest:
        return ("long_run",), limit
    return (), longest if unattended and timeout is None else limit


def waiting_source(store: Store, run: Run) -> Source:
    """The code that was recorded, whatever has become of its file since. Its modules are read from their own place."""
    source = snapshot.load(store, run)
    with contextlib.suppress(GrdError):
        original = snapshot.load_original(store, run)  # unlike the copy, it has had no secret taken out
        source = original if original and snapshot.digest(original) == run.code_sha256 else source
    if run.modules and snapshot.digest(source) != run.code_sha256:
        raise GrdError(f"A module that {run.name} imports has changed since. Cancel it, and start another run.")
    return source
