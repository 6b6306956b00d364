"""What a plan's checks are about: the study's data, and its latest or a written experiment."""

from __future__ import annotations

from dataclasses import dataclass

from grd_jupyter.authoring import starter
from grd_jupyter.authoring.data_report import load_report
from grd_jupyter.errors import GrdError
from grd_jupyter.execution import snapshot
from grd_jupyter.execution.runner import Control, Execution, Job, execute
from grd_jupyter.execution.sandbox.scratch import scratch_folder
from grd_jupyter.execution.source import Source
from grd_jupyter.study.files import relative
from grd_jupyter.study.objective import Data, Objective
from grd_jupyter.study.records import Run
from grd_jupyter.study.store import Store


@dataclass(frozen=True)
class Experiment:
    objective: Objective
    source: Source
    run: Run | None

    @property
    def label(self) -> str:
        if not self.run:
            return "the experiment that `grd research` would write"
        return self.run.source or f"the code of {self.run.name}"


def data(store: Store) -> Data:
    """The objective's, or else the one that was explored."""
    if store.objective_path.exists() and (stated := store.objective().data).path:
        return stated
    if not (report := load_report(store)):
        return Data()
    target = report.target.name if report.target else None
    return Data(path=report.path, target=target, group=report.group, time=report.time, read=report.read)


def experiment(store: Store) -> Experiment:
    """A run without a verdict is passed over, since its code may still be waiting for approval."""
    objective = store.objective()
    judged = [entry for entry in store.state().loop(objective.hypothesis) if entry.verdict]
    if not judged:
        source = starter.write_experiment(store.root, objective, starter.first_recipe(store, objective), script=True)
        return Experiment(objective, source, None)
    run = store.run(judged[-1].name)
    return Experiment(objective, snapshot.load_original(store, run) or snapshot.load(store, run), run)


def trial_run(store: Store, subject: Experiment) -> Execution:
    """Run it in a scratch copy. Nothing is recorded, and no iteration is used."""
    source, run = subject.source, subject.run
    seed = run.seed if run else subject.objective.evaluation.random_state
    with scratch_folder() as channel:
        (channel / "outputs").mkdir()
        given = {name: code for name, code in (run.parameters if run else {}).items() if name != "resume_from"}
        given |= {"random_seed": repr(seed), "output_dir": repr(str(channel / "outputs"))}
        if (path := subject.objective.data.path) and not (run and "data_path" in run.given):
            given["data_path"] = repr(relative(store.root / path, source.folder))
        job = Job(source, channel, given, seed, source.folder, timeout=run.timeout_seconds if run else None)
        execution = execute(job.mirrored(), Control())
    if failure := execution.failure:
        raise GrdError(f"{subject.label} failed{f' at {failure.site}' if failure.site else ''}: {failure.message}")
    return execution
