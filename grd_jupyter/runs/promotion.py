"""What a task of a plan turns out to be. One that reports a metric of the objective is an experiment like any other."""

from __future__ import annotations

from pathlib import Path

from grd_jupyter.errors import GrdError
from grd_jupyter.runs import baselines, machine
from grd_jupyter.runs.create import changed_thresholds
from grd_jupyter.study.files import relative
from grd_jupyter.study.objective import Data
from grd_jupyter.study.records import Run
from grd_jupyter.study.store import Store


def reclassify(store: Store, run: Run, read: list[Path]) -> Run:
    """The objective and its data apply to a task only as far as the task has shown them to."""
    reported = {*run.metrics, *run.unusable_metrics}
    if run.objective and any(metric.name in reported for metric in run.objective.metrics):
        return run
    paths = {relative(path, store.root) for path in read}
    data = tuple(ref for ref in run.data if ref.path in paths)
    return run.model_copy(update={"objective": None, "data": data, "columns": run.columns if data else Data()})


def promote(store: Store, run: Run) -> Run:
    """Count a task that tests the hypothesis as an iteration."""
    if run.kind != "task" or not run.objective:
        return run
    with store.locked():
        state = store.state()
        entry, skipped = state.runs[run.name], False
        try:
            notes = baselines.check_gate(state, run.objective, entry.protocol, skip=False)
        except GrdError:  # it has run, so the gate can no longer refuse it
            notes, skipped = ["Baseline validation was skipped: the primary baseline had not been run."], True
        changes = {
            "kind": "experiment",
            "iteration": machine.next_iteration(state, entry.hypothesis, entry.fingerprint),
        }
        notes = [*run.notes, *notes, *changed_thresholds(state, run.objective)]
        run = run.model_copy(update={**changes, "notes": tuple(notes), "baseline_validation_skipped": skipped})
        store.record({"type": "promoted", "runs": {run.name: {**changes, "baseline_skipped": skipped}}})
        store.save_run(run)
    return run
