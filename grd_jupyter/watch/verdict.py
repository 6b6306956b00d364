"""A bare `%grd_critic` in a watched kernel: the latest scores and what is behind them, as a recorded audit."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from grd_jupyter.claude.client import Claude
from grd_jupyter.critic.gathering import Probing
from grd_jupyter.errors import GrdError
from grd_jupyter.execution.runner import Control
from grd_jupyter.execution.sandbox.scratch import scratch_folder
from grd_jupyter.execution.source import Source
from grd_jupyter.runs import audit, execute, finalize
from grd_jupyter.study.store import Store
from grd_jupyter.watch import assembly, warm_up
from grd_jupyter.watch.following import Watch
from grd_jupyter.watch.history import Selection
from grd_jupyter.watch.steps import RanCell, Step
from grd_jupyter.wording import listed

if TYPE_CHECKING:
    from grd_jupyter.commands.critic import CriticOptions

_MOST_RETRAINING_SECONDS = 10
"""A replay loads the slow models that could be saved, and trains the rest. Past this, that is no longer quick."""


def judge(
    watch: Watch, store: Store, folder: Path, options: CriticOptions, control: Control, claude: Claude | None
) -> str:
    """Returns the run's name."""
    selection = watch.history.select()
    if not selection.steps:
        raise GrdError(
            "No score has been seen since `%grd_watch` was turned on. Run the cells that lead to one, or name a file "
            "or a run to judge."
        )
    warm_up.prepare(selection, folder)
    source, settings = assembly.source_of(selection, folder), store.settings()
    more = {"probes": options.probes, "as_of": options.as_of, "notes": tuple(_notes(selection))}
    run = audit.create_audit(store, source, "kernel", options, claude, **more)
    run = run.model_copy(update={"watched": True, "unseen": tuple(_unseen(watch, selection))})
    mode = run.probes or settings.probes
    with store.never_left_running(run.name), scratch_folder() as channel:
        execution = assembly.execution_of(selection, channel)
        (store.folder(run.name) / "logs").mkdir(exist_ok=True)
        run = execute.conclude(store, run, source, execution)
        job = execute.job_for(store, run, source, channel)
        job = replace(job, replay=assembly.replay_of(selection, folder, run.seed))
        probing = Probing(job, control, mode, settings.probe_seconds, never_train=mode != "always")
        if obstacle := next(iter(run.unseen), "") or (_retraining(selection) if mode == "auto" else ""):
            probing = replace(probing, job=None, obstacle=obstacle)
        run = execute.gather_evidence(store, run, source, channel, execution, probing)
        finalize.judge_run(store, run, claude)
    return run.name


def _name(cell: RanCell) -> str:
    """With its first line."""
    site = Source((cell.as_cell,), Path()).site(0, None)
    return f'cell [{cell.execution_count}] ("{site.cell_start}")' if cell.execution_count else f'"{site.cell_start}"'


def _notes(selection: Selection) -> Iterator[str]:
    counts = [f"[{cell.execution_count}]" for cell in selection.cells if cell.execution_count]
    if counts:
        yield f"Judged as they ran in this kernel: cells {', '.join(dict.fromkeys(counts))}."
    if selection.left_out:
        names = listed(map(_name, reversed(selection.left_out)))
        yield (
            f"This verdict is not about the earlier scores of {names}, whose model or data has since been replaced. "
            "Auditing the saved notebook judges them all."
        )


def _unseen(watch: Watch, selection: Selection) -> Iterator[str]:
    if names := sorted({name for step in selection.steps for name in step.unseen}):
        yield f"the watch did not see how {listed(names)} came about; run those cells again while it is on"
    for step in selection.steps:
        if step.is_forgotten:
            yield f"{_name(step.cell)} ran too long ago to be remembered; run it and the cells after it again"
            break
    for step in selection.steps:
        if step.failed:
            yield f"the score rests on {_name(step.cell)}, which stopped part of the way; run it to its end"
            break
    for fault in watch.faults:
        yield f"the watch itself failed on a cell ({fault}); turn it off and on, and run the cells again"


def _retraining(selection: Selection) -> str:
    def seconds(step: Step) -> float:
        """A network's or a booster's own loop is not timed, so all of its statement counts."""
        return step.cpu_seconds if step.calls.has_untimed_fit else min(step.calls.unsaved_seconds, step.cpu_seconds)

    if sum(map(seconds, selection.steps)) <= _MOST_RETRAINING_SECONDS:
        return ""
    slowest = max(selection.steps, key=seconds)
    return f"a replay would train the model of {_name(slowest.cell)} again; `--probes always` does that"
