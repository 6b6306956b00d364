"""Showing a slow audit's leaks while it still runs, so that nobody waits an hour to learn of one in the first cells."""

from __future__ import annotations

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


def execute_and_look(store: Store, run: Run, job: Job, control: Control) -> tuple[Execution, tuple[str, ...]]:
    """Also gives the blockers that were shown on the way, a sentence or two for each."""
    due: float = FIRST_LOOK_SECONDS
    look: Future[tuple[str, ...]] | None = None
    found: tuple[str, ...] = ()

    def on_progress(progress: Progress) -> None:
        nonlocal due, look, found
        if look and look.done():
            found, look = look.result(), None
        if not (found or look) and progress.seconds >= due:
            due = _NEXT_LOOK * progress.seconds
            look = pool.submit(_blockers_so_far, store, run, job, progress.cells_by_count)
        control.on_progress(replace(progress, found=found))

    with ThreadPoolExecutor(1) as pool:
        execution = execute(job, replace(control, on_progress=on_progress))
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
        if all(context.evaluations.in_sample(claim.predictions) for claim in context.claims):
            return ()  # a training score is no mistake if a held-out one follows
        blockers = judge(context, finalize.overrides_in(store.state())).blockers
        return tuple(
            f"{each.code}{f' at {each.site}' if each.site else ''}: {each.message}"
            for each in blockers
            if rules()[each.code].is_shown_early
        )[:_MOST_SHOWN]
    return ()
