"""Showing a slow audit's leaks while it still runs, so that nobody waits an hour to learn of one in the first cells."""

from __future__ import annotations

import math
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from grd_jupyter.execution.runner import Control, Execution, Job, Progress, execute
from grd_jupyter.execution.scraps import Metrics
from grd_jupyter.runs import finalize
from grd_jupyter.study.records import Run
from grd_jupyter.study.store import Store

FIRST_LOOK_SECONDS = 20
_NEXT_LOOK = 1.5
"""Times the seconds so far. Each look reads the whole trace."""
_MOST_SHOWN = 3
STOPPED_EARLY = "the code was not run to its end; `--probes always` does that"
PATIENCE = 3
"""Times `probe_seconds`. A shorter run is worth its end, since probes can then give the honest score."""


def execute_and_look(
    store: Store, run: Run, job: Job, control: Control, patience: float = math.inf
) -> tuple[Execution, tuple[str, ...]]:
    """Also gives the blockers that were shown on the way, a sentence or two for each.

    With one of those, the run is stopped after `patience` seconds, as nothing that follows can make it a PROCEED.
    """
    due: float = FIRST_LOOK_SECONDS
    look: Future[tuple[str, ...]] | None = None
    found: tuple[str, ...] = ()

    def on_progress(progress: Progress) -> None:
        nonlocal due, look, found
        if look and look.done():
            found, look = look.result(), None
        if not look and len(found) < _MOST_SHOWN and progress.seconds >= due:
            due = _NEXT_LOOK * progress.seconds
            look = pool.submit(_blockers_so_far, store, run, job, progress.cells_by_count)
        control.on_progress(replace(progress, found=found))

    def needs_no_more(progress: Progress) -> bool:
        return bool(found) and progress.seconds > patience

    with ThreadPoolExecutor(1) as pool:
        execution = execute(job, replace(control, on_progress=on_progress, needs_no_more=needs_no_more))
    return execution, look.result() if look else found


def _blockers_so_far(store: Store, run: Run, job: Job, cells: Mapping[int, int]) -> tuple[str, ...]:
    from grd_jupyter.critic import faults, gathering
    from grd_jupyter.critic.context import Context
    from grd_jupyter.critic.rules import rules
    from grd_jupyter.critic.trace.loading import load_trace
    from grd_jupyter.critic.verdict import judge

    run = run.model_copy(update={"status": "complete", "objective": None})
    with faults.contained(lambda _: None):  # the full checks will meet the same fault, and report it
        builder, execution = load_trace(job.channel, job.source, cells), Execution("complete", 0, Metrics())
        evidence = gathering.gather(store.root, run, job.source, builder, execution, gathering.Probing(None, Control()))
        context = Context(run, evidence)
        # A score on rows that the model has seen is no mistake if the held-out one follows, unless they are test rows.
        folds = [fold for claim in context.claims for fold in context.folds(claim)]
        is_open = any(
            context.evaluations.seen(fold.prediction).count and not context.split_of(fold.scored) for fold in folds
        )
        blockers = judge(context, finalize.overrides_in(store.state())).blockers
        return tuple(
            f"{each.code}{f' at {each.site}' if each.site else ''}: {each.message}"
            for each in blockers
            if rules()[each.code].is_shown_early and (each.category == "data" or not is_open)
        )[:_MOST_SHOWN]
    return ()
