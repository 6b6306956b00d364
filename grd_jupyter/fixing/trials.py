"""Running and auditing other code in a run's place. It runs in a mirror, and nothing of it is stored."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from grd_jupyter.critic import gathering
from grd_jupyter.critic.context import Context
from grd_jupyter.critic.repairs.program import Program
from grd_jupyter.critic.repairs.survey import Survey, noting_tables
from grd_jupyter.critic.trace import loading
from grd_jupyter.execution import scraps
from grd_jupyter.execution.runner import Control, Execution, Job, execute
from grd_jupyter.execution.sandbox.scratch import scratch_folder
from grd_jupyter.execution.source import Source
from grd_jupyter.runs import finalize, obstacles
from grd_jupyter.runs.early_findings import STOPPED_EARLY
from grd_jupyter.runs.execute import as_ended, job_for
from grd_jupyter.study.records import Critique, Finding, Run
from grd_jupyter.study.store import Store

_SLOWDOWN, _SPARE_SECONDS = 10, 120
"""A search inside a cross-validation takes five times as long, and the machine may be busy."""
_NO_MISTAKE_IN_THE_CODE = ("shortfall", "sanity")
"""An honest score may miss its threshold. Sanity checks belong to a plan, and are not run on the copy."""


class Rejected(Exception):
    """Why a copy is no fix."""


@dataclass(frozen=True)
class Audited:
    source: Source
    context: Context
    critique: Critique

    @property
    def blockers(self) -> list[Finding]:
        """Those that another version of the code could be without."""
        return [each for each in self.critique.blockers if each.category not in _NO_MISTAKE_IN_THE_CODE]


def stored(store: Store, run: Run, source: Source) -> Audited:
    critique = store.critique(run.name)
    assert critique
    return Audited(source, finalize.load_context(store, run), critique)


class Trials:
    def __init__(self, store: Store, run: Run, control: Control) -> None:
        self._store, self._run, self._control = store, run, control

    def audit(self, source: Source) -> Audited:
        store, settings = self._store, self._store.settings()
        mode = self._run.probes or settings.probes
        with scratch_folder() as channel:
            job = self._job(source, channel, "Trying a repair")
            job = replace(job, watch={**job.watch, "save_fits": mode != "never"})
            execution = self._execute(job)
            unseen = tuple(each for each in self._run.unseen if each != STOPPED_EARLY)
            run = as_ended(self._run, execution).model_copy(update={"unseen": unseen})
            require_no_new_error(self._run, run)
            builder = loading.load_trace(channel, source, execution.cells)
            if builder is None:
                raise Rejected("the copy was not observed")
            probing = gathering.Probing(
                obstacles.as_it_ran(job, execution), self._control, mode, settings.probe_seconds
            )
            context = Context(run, gathering.gather(store.root, run, source, builder, execution, probing))
        self._stop_if_cancelled()
        return Audited(source, context, finalize.critique_of(store, store.state(), context)[0])

    def survey(self, program: Program, columns: list[str]) -> Survey:
        with scratch_folder() as channel:
            self._execute(self._job(noting_tables(program, columns), channel, "Looking at the tables"))
            return Survey.of(scraps.read_reports(channel))

    def _job(self, source: Source, channel: Path, label: str) -> Job:
        job = job_for(self._store, self._run, source, channel)
        timeout: float | None = _SLOWDOWN * (self._run.seconds or 0) + _SPARE_SECONDS
        if STOPPED_EARLY in self._run.unseen:  # how long all the code takes is not known
            timeout = None
        job = replace(job, label=label, run_folder=None, checkpoints=None, timeout=timeout)
        return obstacles.lenient(job, self._store, self._run) if self._run.kind == "audit" else job

    def _execute(self, job: Job) -> Execution:
        execution = execute(job.mirrored(), self._control)
        self._stop_if_cancelled()
        return execution

    def _stop_if_cancelled(self) -> None:
        if self._control.cancelled.is_set():
            raise KeyboardInterrupt


def require_no_new_error(original: Run, copy: Run) -> None:
    """An audit passes over errors, and the copy may keep those that the original has."""
    lines = {error.site.code for error in original.passed_over if error.site}
    new = [error for error in copy.passed_over if not (error.site and error.site.code in lines)]
    if failure := copy.failure or next(iter(new), None):
        where = f" at `{failure.site.code}`" if failure.site and failure.site.code else ""
        raise Rejected(f"the copy fails{where} ({failure.message.splitlines()[0]})")
    if copy.status != "complete":
        raise Rejected("the copy did not finish")
