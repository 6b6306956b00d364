"""Build, stability and convergence, from one real run of an entry's code."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from pathlib import Path

from grd_jupyter.eval_plans.benchmark.records import CorpusEntry, Trainability
from grd_jupyter.execution.runner import Control, Execution, Job, execute
from grd_jupyter.execution.sandbox.scratch import scratch_folder
from grd_jupyter.execution.scraps import read_reports
from grd_jupyter.execution.source import Source

SEED = 42
FEWEST_POINTS = 5
_SETTLED = 0.05
_BUILD_ERRORS = {"SyntaxError", "IndentationError", "TabError", "ImportError", "ModuleNotFoundError"}


def converged(losses: Sequence[float]) -> bool | None:
    """Whether the loss fell and then levelled off near its lowest; None if the series is too short to tell.

    >>> converged([1, 0.3, 0.11, 0.1, 0.1, 0.1]), converged([6, 5, 4, 3, 2, 1]), converged([1, 0.1])
    (True, False, None)
    """
    if not all(map(math.isfinite, losses)):
        return False
    if len(losses) < FEWEST_POINTS:
        return None
    scale = max(map(abs, losses)) or 1.0  # the sums of a loss that explodes would overflow
    losses = [loss / scale for loss in losses]
    width = max(2, len(losses) // 5)
    means = [statistics.fmean(losses[end - width : end]) for end in range(len(losses), width - 1, -width)]
    fall = losses[0] - means[0]
    drift = max(abs(means[1] - means[0]), means[0] - min(means))
    return fall > 0 and drift <= _SETTLED * fall and statistics.pstdev(losses[-width:]) <= 2 * _SETTLED * fall


def measure(
    entry: CorpusEntry, source: Source, folder: Path, timeout: float | None, control: Control
) -> tuple[Trainability, list[str]]:
    """Run in a scratch copy, as an audit does. The log and the output notebook go to `folder`."""
    (folder / "logs").mkdir(parents=True)
    with scratch_folder() as channel:
        job = Job(source, channel, {}, SEED, source.folder, entry.id, folder, timeout=timeout)
        execution = execute(job.mirrored(), control)
        logged: dict[str, list[float]] = {}
        for report in read_reports(channel):
            if report["kind"] == "metric":
                value = report["value"]
                if isinstance(value, list):  # a whole series, so it takes the place of what came before
                    logged[report["name"]] = value
                else:
                    logged.setdefault(report["name"], []).append(value)
    glued = {name: list(series) for name, series in execution.metrics.per_fold.items()}
    glued |= {name: [math.nan] for name, why in execution.metrics.unusable.items() if why.startswith("not finite")}
    return _outcome(execution, glued | logged, entry.loss)


def _outcome(execution: Execution, series: dict[str, list[float]], loss: str) -> tuple[Trainability, list[str]]:
    failure, notes = execution.failure, []
    failed, complete = execution.status == "failed", execution.status == "complete"
    # The runner puts the exception's class before the colon; what follows is the user's prose, and is not read.
    built = not (failed and failure and failure.message.partition(":")[0] in _BUILD_ERRORS)
    if broken := [name for name, values in series.items() if not all(map(math.isfinite, values))]:
        notes.append(f"NaN or infinity was logged for {', '.join(broken)}.")
    losses = series.get(loss, [])
    settled = converged(losses)
    if settled is None and failed:
        settled = False
    elif settled is False and not (complete or failed or loss in broken):
        settled = None  # it might have, given the time
    elif settled is None and complete:
        notes.append(
            f"Convergence is unknown: it takes {FEWEST_POINTS} values of {loss}, and {len(losses)} came. "
            "Call `log_metric` with it at each step, or name another metric with `grd benchmark add ID --loss NAME`."
        )
    elif settled is False and loss not in broken:
        notes.append(f"{loss} did not fall and level off: {losses[0]:.4g} to {losses[-1]:.4g} in {len(losses)} steps.")
    return Trainability(
        build_success=built,
        runtime_stable=False if failed or broken else complete or None,
        convergence_detected=settled,
        execution_time_ms=round(execution.seconds * 1000),
        error_log=failure.message + (f" ({failure.site})" if failure.site else "") if failure else "",
    ), notes
