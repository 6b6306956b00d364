"""Taking a run that has been made through its execution to its verdict."""

from __future__ import annotations

import json
import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from grd_jupyter.claude.client import Claude
from grd_jupyter.execution import snapshot
from grd_jupyter.execution.runner import Control, Execution, Job, Progress, execute
from grd_jupyter.execution.sandbox.scratch import scratch_folder
from grd_jupyter.execution.source import Source
from grd_jupyter.reports import documents
from grd_jupyter.runs import claude_review, early_findings, finalize, obstacles, promotion, trace_cache
from grd_jupyter.study import data_refs
from grd_jupyter.study.files import relative, write_text
from grd_jupyter.study.objective import Data
from grd_jupyter.study.records import DataRef, Failure, Run, now
from grd_jupyter.study.store import Store

if TYPE_CHECKING:
    from grd_jupyter.critic.gathering import Probing


def execute_run(
    store: Store,
    run: Run,
    source: Source,
    control: Control,
    claude: Claude | None = None,
    overlay: dict[Path, Path] | None = None,
    threads: int | None = None,
    *,
    may_stop_early: bool = False,
) -> None:
    """`overlay` names files to take the place of others; with one, as in an audit, the run is confined to a mirror."""
    from grd_jupyter.critic.gathering import Probing

    with store.never_left_running(run.name), scratch_folder() as channel:
        settings, job = store.settings(), job_for(store, run, source, channel, threads)
        swept = bool(run.task) and store.state().runs[run.name].swept
        mode = "never" if swept else run.probes or settings.probes  # of a sweep, only the winner is probed
        job = replace(job, watch={**job.watch, "save_fits": mode != "never"})
        stopped_early = False
        if run.kind == "audit":
            job = obstacles.lenient(job, store, run)
            may_stop_early = may_stop_early and mode == "auto" and job.timeout is None
            patience = early_findings.PATIENCE * settings.probe_seconds if may_stop_early else math.inf
            execution, found = early_findings.execute_and_look(store, run, job.mirrored(overlay), control, patience)
            if may_stop_early and execution.status == "timed_out":
                run, execution = _as_far_as_it_ran(store, run, execution)
                stopped_early = True
            elif found and execution.status != "complete":
                run = _amended(store, run, notes=(*run.notes, *(f"Found before it stopped: {each}" for each in found)))
        else:
            execution = execute(job if overlay is None else job.mirrored(overlay), control)
        run = conclude(store, run, source, execution)
        if run.status == "complete":
            probing = Probing(obstacles.as_it_ran(job, execution), control, mode, settings.probe_seconds, overlay)
            if stopped_early:
                probing = replace(probing, job=None, obstacle=early_findings.STOPPED_EARLY)
            run = gather_evidence(store, run, source, channel, execution, probing, traced=settings.trace)
            if run.passed_over and not run.metrics and not finalize.load_context(store, run).claims:
                cause = next((error for error in run.passed_over if error.cost != "nothing"), run.passed_over[0])
                run = _amended(store, run, status="failed", failure=cause.as_failure())
            if _has_no_score(run):
                _end_without_verdict(store, run)
                return
            if swept:
                trace_cache.save(store, run.name, channel, execution)
            elif run.task and control.cancelled.is_set():  # or a resumed plan would go on from an unprobed score
                failure = Failure(message="The run was interrupted while it was being checked.")
                run = _amended(store, run, status="interrupted", failure=failure)
            else:
                run = promotion.promote(store, run)
        if run.status == "interrupted":
            _end_without_verdict(store, run)
            return
        if run.claude and not control.cancelled.is_set():
            control.on_progress(Progress(f"{run.name}: Claude is reviewing", seconds=run.seconds or 0))
            claude = claude or claude_review.reviewer(store, run)
        finalize.judge_run(store, run, claude if run.claude and not control.cancelled.is_set() else None)
    if run.recipe and not control.cancelled.is_set():
        from grd_jupyter.runs import added_value

        added_value.measure(store, run, control)


def _as_far_as_it_ran(store: Store, run: Run, execution: Execution) -> tuple[Run, Execution]:
    """An audit that we stopped is judged on what came before."""
    site = execution.failure.site if execution.failure else None
    note = (
        f"The audit was stopped after {execution.seconds:.0f} s{f' in {site}' if site else ''}, since it had found a "
        "blocker. `--probes always` runs the code to its end."
    )
    run = _amended(store, run, notes=(*run.notes, note), unseen=(*run.unseen, early_findings.STOPPED_EARLY))
    return run, replace(execution, status="complete", failure=None)


def _end_without_verdict(store: Store, run: Run) -> None:
    store.record({"type": "ended", "runs": {run.name: {"status": run.status, "seconds": run.seconds}}})
    documents.refresh(store, run.name)


def judge_sweep_winner(store: Store, run: Run, source: Source, control: Control, best_of: int, threads: int) -> None:
    """Probe the winner of a sweep, and judge it as the sweep's one iteration."""
    from grd_jupyter.critic.gathering import Probing

    with scratch_folder() as channel:
        settings = store.settings()
        if settings.trace and (execution := trace_cache.restore(store, run.name, channel)):
            probing = Probing(
                job_for(store, run, source, channel, threads), control, settings.probes, settings.probe_seconds
            )
            run = gather_evidence(
                store, run.model_copy(update={"best_of": best_of}), source, channel, execution, probing
            )
    if not control.cancelled.is_set():
        finalize.judge_run(store, promotion.promote(store, _amended(store, run, best_of=best_of)))
        trace_cache.discard(store, run.name)


def _has_no_score(run: Run) -> bool:
    return run.kind == "task" and not run.metrics and not run.unusable_metrics


def job_for(store: Store, run: Run, source: Source, channel: Path, threads: int | None = None) -> Job:
    folder, columns = store.folder(run.name), run.columns
    named = [name for name in (columns.target, columns.group, columns.time, *columns.exclude_features) if name]
    return Job(
        source,
        channel,
        run.parameters,
        run.seed,
        source.folder,
        label=run.name,
        run_folder=folder,
        checkpoints=folder / "checkpoints",
        timeout=run.timeout_seconds,
        watch={"trace": store.settings().trace, "columns": named},
        threads=threads,
        roots=(store.root, *source.folders),
    )


def gather_evidence(
    store: Store,
    run: Run,
    source: Source,
    channel: Path,
    execution: Execution,
    probing: Probing,
    *,
    traced: bool = True,
) -> Run:
    """Store what the trace and the probes show, and refer to every data file that the run was seen to read."""
    from grd_jupyter.critic import evidence, faults, gathering
    from grd_jupyter.critic.probes.runner import Inconclusive
    from grd_jupyter.critic.trace import loading
    from grd_jupyter.runs import earlier_tasks

    builder, met = None, list[str]()
    with faults.logged_in(store.folder(run.name)), faults.contained(met.append):
        builder = loading.load_trace(channel, source, execution.cells) if traced else None
    if met:  # without evidence the checks decline, which is the truth
        run = _amended(store, run, notes=(*run.notes, f"The trace could not be read ({met[0]})."))
    tables = [Path(path) for origin in (builder.trace.origins if builder else ()) for path in origin.paths]
    read = [path for path in dict.fromkeys([*tables, *execution.read]) if path not in execution.written]
    run = _with_files(store, run, read, execution)
    if run.kind == "task" and not run.best_of:
        run = promotion.reclassify(store, run, read)
    run = _amended(store, run, **_applicable(store, run, read) if run.kind == "audit" and run.objective else {})
    data_refs.write_refs(store, run.name, run.data)
    if builder and not _has_no_score(run):
        with faults.logged_in(store.folder(run.name)):
            found = None
            if run.task and probing.job and probing.mode != "never" and (earlier := earlier_tasks.behind(store, run)):
                tasks = ", ".join(dict.fromkeys(each.task.partition(":")[2] for each in earlier))
                try:
                    found = earlier_tasks.gather(store, [*earlier, run], source, execution, probing)
                    run = _amended(store, run, notes=(*run.notes, f"It was checked together with {tasks}."))
                except Inconclusive as reason:
                    doubt = f"its data comes from {tasks}, and they could not be run again together: {reason}"
                    run = _amended(store, run, unseen=(doubt,))
            found = found or gathering.gather(store.root, run, source, builder, execution, probing)
        evidence.save(store.folder(run.name), found)
    return run


def _with_files(store: Store, run: Run, read: list[Path], execution: Execution) -> Run:
    refs, notes = {ref.path: ref for ref in (*run.data, *run.settings)}, list(run.notes)
    own = [path for path in read if path.exists() and not path.is_relative_to(store.experiments)]
    for path in own[: data_refs.MOST_FILES]:
        if relative(path, store.root) not in refs:
            ref = data_refs.reference(store, path)
            sha256, size = execution.as_read.get(path, (ref.sha256, ref.size_bytes))
            if sha256 != ref.sha256:
                ref = DataRef(path=ref.path, sha256=sha256, size_bytes=size)
                notes.append(f"{ref.path} changed during the run. It is recorded as it was read.")
            refs[ref.path] = ref
    settings = tuple(ref for ref in refs.values() if ref.path.lower().endswith(data_refs.SETTINGS_SUFFIXES))
    data = tuple(ref for ref in refs.values() if ref not in settings)
    return run.model_copy(update={"data": data, "settings": settings, "notes": tuple(notes)})


def _applicable(store: Store, run: Run, read: list[Path]) -> dict[str, object]:
    """An audited file need not be about the study's objective. That applies only as far as the file shows it to."""
    assert run.objective
    data = run.objective.data
    same_data = data.path is not None and (store.root / data.path).resolve() in map(Path.resolve, read)
    reports = any(metric.name in run.metrics for metric in run.objective.metrics) and (same_data or data.path is None)
    flags = run.columns.model_dump(exclude_defaults=True)
    return {
        "objective": run.objective if reports else None,
        "columns": (data if same_data else Data()).model_copy(update=flags),
    }


def _amended(store: Store, run: Run, **changes: object) -> Run:
    run = run.model_copy(update=changes)
    store.save_run(run)
    return run


def as_ended(run: Run, execution: Execution) -> Run:
    metrics = execution.metrics
    ending = {
        "status": execution.status,
        "finished_at": now(),
        "seconds": round(execution.seconds, 3),
        "peak_memory_bytes": execution.peak_memory,
        "metrics": metrics.values,
        "per_fold": metrics.per_fold,
        "unusable_metrics": metrics.unusable,
        "failure": execution.failure,
        "passed_over": execution.passed_over,
    }
    return run.model_copy(update=ending)


def conclude(store: Store, run: Run, source: Source, execution: Execution) -> Run:
    """Store how the run ended."""
    run = as_ended(run, execution)
    flat = {**run.metrics, "execution_time_seconds": run.seconds}
    write_text(store.folder(run.name) / "metrics.json", json.dumps(flat, indent=2) + "\n")
    return _amended(
        store,
        run,
        notes=(*run.notes, *execution.metrics.notes, *obstacles.notes(store, execution)),
        modules=snapshot.save_modules(store, run.name, source, execution.modules, run.modules),
    )
