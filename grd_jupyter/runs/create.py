"""Making a run: everything that can refuse it, and then its folder and its first record."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grd_jupyter.authoring import data_report
from grd_jupyter.authoring.authors import Draft
from grd_jupyter.errors import GrdError
from grd_jupyter.execution import environment, estimates, parameters, snapshot
from grd_jupyter.execution.source import Source
from grd_jupyter.reports import documents
from grd_jupyter.runs import baselines, machine, start_gates
from grd_jupyter.study import data_refs, exchanges
from grd_jupyter.study.files import relative, write_text
from grd_jupyter.study.objective import Data, Objective
from grd_jupyter.study.plans import CHECK_VARIABLE
from grd_jupyter.study.records import DataRef, Gate, Kind, Mending, Recipe, Run, now
from grd_jupyter.study.secrets import Redactor
from grd_jupyter.study.settings import Probes
from grd_jupyter.study.state import Entry, State
from grd_jupyter.study.store import Store, this_process

if TYPE_CHECKING:
    from grd_jupyter.commands.research import ResearchOptions

_LONGEST_LISTED = 60
"""Characters of a parameter's value in a list of runs."""


@dataclass(frozen=True)
class TaskAssignment:
    """A run's place in a plan of tasks."""

    task: str = ""
    key: str = ""
    swept: bool = False
    allowance: float | None = None
    """The most time that the plan's budget gives it."""


@dataclass(frozen=True)
class Request:
    source: Source
    description: str
    kind: Kind
    objective: Objective | None
    columns: Data
    options: ResearchOptions | None = None
    """Every flag of `research`, if that asks for the run. The fields below are those that others set too."""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    baseline: str | None = None
    skip_baseline: bool = False
    iteration: int | None = None
    timeout: float | None = None
    manual: bool = False
    notes: tuple[str, ...] = ()
    inherited: Mapping[str, str] = field(default_factory=dict)
    """Parameters of an earlier run, as the expressions that were injected."""
    continues: str | None = None
    mends: Mending | None = None
    resume_from: Path | None = None
    recipe: Recipe | None = None
    gates: tuple[Gate, ...] = ()
    """What a person must approve first, whatever the run's length."""
    unattended: bool = False
    probes: Probes | None = None
    as_of: str | None = None
    claude: bool = False
    check: str = ""
    """The check of an evaluation plan that asks for it."""
    task: TaskAssignment = field(default_factory=TaskAssignment)
    needs: str = ""
    """The expression for the folders of the tasks that it needs."""
    diff: str = ""
    exchanges: tuple[Path, ...] = ()
    """The requests to Claude that gave the code."""

    @property
    def asked(self) -> str:
        return hashlib.sha256(repr([self.objective, self.columns]).encode()).hexdigest()[:16]

    def of(self, draft: Draft, description: str = "") -> Request:
        """The same request for other code."""
        return replace(self, resume_from=None, **vars(replace(draft, description=description or draft.description)))


def protocol_of(store: Store, request: Request) -> str:
    assert request.objective
    return baselines.protocol(request.objective, _data(store, request)[1])


def check_baselines(store: Store, request: Request) -> None:
    assert request.objective
    baselines.check_gate(store.state(), request.objective, protocol_of(store, request), skip=request.skip_baseline)


def given_parameters(request: Request) -> dict[str, str]:
    return {**request.inherited, **{name: parameters.expression(value) for name, value in request.parameters.items()}}


def create_run(store: Store, request: Request) -> Run:
    check = request.check or os.environ.get(CHECK_VARIABLE, "")
    if check and request.kind == "experiment":  # a plan's command must not use up an iteration or open a gate
        request = replace(request, kind="ablation", continues=None)
    source, objective = request.source, request.objective
    given = given_parameters(request)
    parameters.check_names(source, given | ({"resume_from": ""} if request.resume_from else {}))
    parameters.check_truth_values(source, given)
    redact = Redactor()
    if any(redact(code) != code for code in given.values()):
        raise GrdError("A parameter holds a secret, and parameters are recorded. Read it from os.environ instead.")
    seed = request.parameters.get("random_seed", objective.evaluation.random_state if objective else 42)
    if not hasattr(seed, "__index__") or not 0 <= seed < 2**32:
        raise GrdError(f"random_seed is {seed!r}. Give a whole number from 0 to {2**32 - 1}.")
    data_path, data = _data(store, request)
    code_sha256 = snapshot.digest(source)
    identity = [code_sha256, sorted(given.items()), int(seed), [ref.sha256 for ref in data]]
    fingerprint = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]
    protocol = baselines.protocol(objective, data) if objective else ""
    described = environment.describe(source.folder)
    notes = list(request.notes)
    size = estimates.declared_size(source, given)
    listed = {name: redact(code)[:_LONGEST_LISTED] for name, code in (parameters.defaults(source) | given).items()}

    with store.locked():
        state, iteration = store.state(), None
        if objective and request.kind == "experiment":
            notes += baselines.check_gate(state, objective, protocol, skip=request.skip_baseline)
            notes += changed_thresholds(state, objective)
            iteration = request.iteration or machine.next_iteration(state, objective.hypothesis, fingerprint)
            if request.iteration and any(entry.iteration == iteration for entry in state.loop(objective.hypothesis)):
                notes.append(f"An earlier run is also iteration {iteration}.")
        name = store.claim(redact(request.description))
        injected = {
            "random_seed": repr(int(seed)),
            "output_dir": repr(relative(store.folder(name) / "outputs", source.folder)),
        }
        if data_path:
            injected["data_path"] = repr(relative(data_path, source.folder))
        if request.resume_from:
            injected["resume_from"] = repr(relative(request.resume_from, source.folder))
        if request.needs:
            injected["needs"] = request.needs
        entry = Entry(
            name=name,
            kind=request.kind,
            status="running",
            started_at=now(),
            hypothesis=objective.hypothesis if objective else "",
            iteration=iteration,
            fingerprint=fingerprint,
            code=code_sha256[:16],
            size=size,
            parameters=listed,
            resumed=request.resume_from is not None,
            source=relative(source.path, store.root) if source.path else None,
            baseline=request.baseline,
            baseline_skipped=request.skip_baseline and request.kind == "experiment",
            check=check,
            task=request.task.task,
            task_key=request.task.key,
            swept=request.task.swept,
            protocol=protocol,
            goals={metric.name: metric.goal for metric in objective.metrics} if objective else {},
            owner=this_process(),
            checkout=store.checkout,
        )
        estimate = estimates.estimate(
            entry, state.runs.values(), described.hardware, _rows(store, data) if size else None
        )
        gates, timeout = request.gates, request.timeout
        if request.manual:
            gates = ()
        elif not check and request.kind != "audit":
            long_run, timeout = start_gates.gates_and_timeout(
                store, estimate, timeout, request.task.allowance, unattended=request.unattended
            )
            gates += long_run
        if gates or request.manual:
            entry = entry.model_copy(
                update={"status": "pending", "gate": next(iter(gates), None), "gates_ahead": gates[1:]}
            )
        run = Run(
            name=name,
            kind=request.kind,
            description=redact(request.description),
            status=entry.status,
            iteration=iteration,
            source=entry.source,
            folder=relative(source.folder, store.root),
            snapshot=snapshot.main_name(source),
            is_script=source.is_script,
            modules=snapshot.save(store, name, source),
            code_sha256=code_sha256,
            asked=request.asked,
            parameters=given if request.kind == "audit" else injected | given,
            given=tuple(given),
            recipe=request.recipe,
            continues=request.continues,
            mends=request.mends,
            task=request.task.task,
            gates=gates,
            background=bool(request.options and request.options.background),
            probes=request.probes,
            claude=request.claude,
            seed=int(seed),
            objective=objective,
            columns=request.columns,
            as_of=None if request.as_of is None else str(request.as_of),
            data=data,
            baseline=request.baseline,
            baseline_validation_skipped=entry.baseline_skipped,
            notes=tuple(map(redact, notes)),
            environment=described,
            estimate=estimate,
            timeout_seconds=timeout,
            started_at=entry.started_at,
        )
        store.save_run(run)
        data_refs.write_refs(store, name, data)
        if request.diff:
            write_text(store.folder(name) / "code/changes.diff", redact(request.diff) + "\n")
        for exchange in request.exchanges:
            write_text(store.folder(name) / exchanges.FOLDER / exchange.name, exchange.read_text(encoding="utf-8"))
            exchange.unlink()
        limit = request.options.limit if request.options else None
        limits = {"limits": {entry.hypothesis: limit}} if limit else {}
        with store.never_left_running(name):
            store.record({"type": "started", "runs": {name: entry.model_dump(exclude_defaults=True)}, **limits})
            documents.write_config(store, run)
            documents.refresh(store, name)
    return run


def _data(store: Store, request: Request) -> tuple[Path | None, tuple[DataRef, ...]]:
    given = request.parameters.get("data_path")
    if isinstance(given, str | Path):
        path = request.source.folder / given
    elif request.columns.path:
        path = store.root / Path(request.columns.path).expanduser()
    else:
        return None, ()
    if path.exists():
        return path, (data_refs.reference(store, path),)
    if request.manual or request.kind == "task":  # it may be on the other machine only, or be the task's to make
        return path, ()
    where = "-p data_path, which counts from the code's folder" if given else "data.path in the objective"
    raise GrdError(f"The data file {path} does not exist. Correct {where}.")


def _rows(store: Store, data: tuple[DataRef, ...]) -> int | None:
    report = data_report.report_of(store, data[0].path if data else None)
    return report.rows if report else None


def changed_thresholds(state: State, objective: Objective) -> list[str]:
    """Each threshold that differs from the one under which its metric was first seen."""
    now_asked = {metric.name: metric.goal for metric in objective.metrics}
    first: dict[str, Entry] = {}
    for entry in state.runs.values():
        if entry.kind == "experiment":
            for name in entry.goals.keys() & entry.metrics.keys():
                if name in now_asked or entry.hypothesis == objective.hypothesis:
                    first.setdefault(name, entry)
    return [
        f"The threshold for {name} was {entry.goals[name]} when {entry.name} scored {entry.metrics[name]:.4g}; "
        f"it is now {now_asked.get(name, 'gone')}."
        for name, entry in sorted(first.items())
        if entry.goals[name] != now_asked.get(name)
    ]
