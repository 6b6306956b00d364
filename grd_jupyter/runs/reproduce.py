"""Running a finished run's work again, as a record of its own, and saying whether the numbers held.

It runs in a scratch copy, so that the user's files are safe, and it gets no verdict: the original has that.
"""

from __future__ import annotations

import ast
import contextlib
import math
import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from grd_jupyter.critic.gathering import Probing
from grd_jupyter.errors import DamagedRecord, GrdError
from grd_jupyter.execution import environment, snapshot
from grd_jupyter.execution.runner import Control, execute
from grd_jupyter.execution.sandbox.scratch import scratch_folder
from grd_jupyter.execution.source import Source
from grd_jupyter.reports import documents
from grd_jupyter.runs import finalize, obstacles
from grd_jupyter.runs.execute import conclude, gather_evidence, job_for
from grd_jupyter.study import data_refs
from grd_jupyter.study.files import relative, write_text
from grd_jupyter.study.records import DataRef, Run, now
from grd_jupyter.study.state import Entry
from grd_jupyter.study.store import Store, this_process

_TIMINGS = {"seconds", "sec", "secs", "ms", "time", "runtime", "duration", "elapsed", "latency"}


@dataclass(frozen=True)
class Pair:
    name: str
    original: float
    again: float | None
    same: bool | None
    """None for a timing, which is never the same twice."""


@dataclass(frozen=True)
class Reproduction:
    original: Run
    run: Run
    metrics: list[Pair]
    code_intact: bool

    @property
    def same_data(self) -> bool:
        return [ref.sha256 for ref in self.original.data] == [ref.sha256 for ref in self.run.data]

    @property
    def same_metrics(self) -> bool:
        return self.run.status == "complete" and all(pair.same is not False for pair in self.metrics)

    @property
    def reproduced(self) -> bool:
        return self.same_metrics and self.same_data and self.code_intact


@dataclass(frozen=True)
class Script:
    """Code to run in the snapshot's place, as if it were the file at `path`."""

    path: Path
    text: str


def repeat(store: Store, name: str, control: Control, script: Script | None = None) -> Reproduction:
    entry, original = store.state().runs[name], store.run(name)
    if entry.status != "complete" or not any(_counts(original, metric) for metric in entry.metrics):
        has = "it has no metrics" if entry.status == "complete" else f"its status is {entry.status}"
        raise GrdError(f"{name} has no result to reproduce: {has}. `grd status` lists the other runs.")
    if original.kind == "audit" and not original.source:
        raise GrdError(f"{name} is a cell that relied on its kernel's variables. Audit the whole notebook instead.")
    source = snapshot.load(store, original)
    overlay = {store.root / path: store.folder(name) / "code" / copy for copy, path in original.modules.items()}
    if lost := [copy for copy in overlay.values() if not copy.is_file()]:
        raise DamagedRecord(f"{lost[0]} is missing. Restore it from version control.")
    run = _open(store, original, source, script)
    with store.never_left_running(run.name), scratch_folder() as channel:
        job = job_for(store, run, source, channel)
        if original.kind == "audit" and not script:
            job = obstacles.lenient(job, store, original)
        if script:  # it must seed itself, and do with the modules that are there now
            source = snapshot.load(store, run)
            overlay = {script.path: store.folder(run.name) / "code" / run.snapshot}
            job = replace(job, source=source, seed=(run.seed + 1) % 2**32, script=relative(script.path, source.folder))
        intact = bool(script) or snapshot.is_intact(source, overlay, original.code_sha256)
        execution = execute(job.mirrored(overlay), control)
        run = conclude(store, run, source, replace(execution, modules=()))
        found = {metric: [value] for metric, value in run.metrics.items()}
        if run.status == "complete" and not original.metrics:  # its scores were observed, not logged
            gather_evidence(store, run, source, channel, execution, Probing(None, control))
            claims = finalize.load_context(store, run).claims
            found = {metric: [c.value for c in claims if c.name == metric.split(" (")[0]] for metric in entry.metrics}
        pairs = [_pair(original, metric, value, found.get(metric, [])) for metric, value in entry.metrics.items()]
        repetition = Reproduction(original, run, pairs, intact)
        metrics = {pair.name: pair.again for pair in pairs if pair.again is not None}
        ending = {"status": run.status, "seconds": run.seconds, "metrics": metrics, "reproduced": repetition.reproduced}
        store.record({"type": "ended", "runs": {run.name: ending}})
    documents.refresh(store, run.name, name)
    return repetition


def _counts(run: Run, metric: str) -> bool:
    asked = run.objective is not None and metric in run.objective.weights
    return asked or not _TIMINGS & set(re.findall("[a-z]+", metric.lower()))


def _pair(original: Run, metric: str, value: float, candidates: list[float]) -> Pair:
    again = min(candidates, key=lambda candidate: abs(candidate - value), default=None)
    same = again is not None and math.isclose(again, value, rel_tol=1e-6, abs_tol=1e-12)
    return Pair(metric, value, again, same if _counts(original, metric) else None)


def data_now(store: Store, original: Run, folder: Path) -> list[Path]:
    """Where each of the run's data files is. Data outside the study does not move with it."""
    paths = [store.root / ref.path for ref in original.data]
    if paths and not paths[0].exists():
        named = [store.root / Path(original.columns.path).expanduser()] if original.columns.path else []
        with contextlib.suppress(KeyError, ValueError, SyntaxError, TypeError):
            named.insert(0, folder / ast.literal_eval(original.parameters["data_path"]))
        paths[0] = next((path for path in named if path.exists() and path.name == paths[0].name), paths[0])
    for ref, path in zip(original.data, paths, strict=True):
        if not path.exists():
            raise GrdError(
                f"{original.name} read {ref.path}, which is not here: a study refers to its data and never copies it. "
                f"Put the file there; its SHA-256 was {ref.sha256}."
            )
    return paths


def parameters_now(store: Store, original: Run, folder: Path) -> dict[str, str]:
    """The run's parameters, with the paths in them as they are today."""
    parameters = dict(original.parameters)
    if "data_path" in parameters and original.data:
        path = repr(relative(data_now(store, original, folder)[0], folder))
        as_text = parameters["data_path"].startswith(("'", '"'))
        parameters["data_path"] = path if as_text else f"__import__('pathlib').Path({path})"
    for name in {"needs", "resume_from"} & (parameters.keys() - original.given):  # those runs may be archived now
        parameters[name] = re.sub(
            r"experiments/(?:archive/)?(run_\d+_[\w-]+)",
            lambda match: relative(store.folder(match[1]), store.root),
            parameters[name],
        )
    return parameters


def _open(store: Store, original: Run, source: Source, script: Script | None) -> Run:
    data: tuple[DataRef, ...] = tuple(
        data_refs.reference(store, path) for path in data_now(store, original, source.folder)
    )
    parameters = {} if script else parameters_now(store, original, source.folder)
    described = environment.describe(source.folder)
    kept = {
        "folder",
        "source",
        "snapshot",
        "is_script",
        "modules",
        "code_sha256",
        "given",
        "seed",
        "objective",
        "columns",
    }
    fields = {name: getattr(original, name) for name in kept}
    if script:
        fields |= {"source": None, "snapshot": "train.py", "is_script": True, "modules": {}, "given": ()}
    with store.locked():
        description = f"{'script of' if script else 'reproduce'} {store.state().runs[original.name].number}"
        name = store.claim(description)
        if "output_dir" in parameters:
            parameters["output_dir"] = repr(relative(store.folder(name) / "outputs", source.folder))
        if script:
            write_text(store.folder(name) / "code/train.py", script.text)
        else:
            shutil.copytree(store.folder(original.name) / "code", store.folder(name) / "code", dirs_exist_ok=True)
            (store.folder(name) / "code/changes.diff").unlink(missing_ok=True)
        new: dict[str, Any] = {"name": name, "kind": "reproduction", "status": "running", "started_at": now()}
        run = Run(
            **fields,
            **new,
            description=description,
            iteration=None,
            parameters=parameters,
            data=data,
            environment=described,
        )
        entry = Entry.model_validate({**new, "repeats": original.name, "owner": this_process()})
        store.save_run(run)
        data_refs.write_refs(store, name, data)
        documents.write_config(store, run)
        store.record({"type": "started", "runs": {name: entry.model_dump(exclude_defaults=True)}})
    return run
