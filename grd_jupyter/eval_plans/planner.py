"""Designing a phase's plan from its context."""

from __future__ import annotations

import math
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from grd_jupyter.authoring.data_report import load_report
from grd_jupyter.errors import GrdError
from grd_jupyter.eval_plans import notes, proxies, subject
from grd_jupyter.eval_plans.notes import Note, cell
from grd_jupyter.eval_plans.phases import Phase
from grd_jupyter.evaluator.metrics import known
from grd_jupyter.execution import environment, parameters
from grd_jupyter.explorer.report import DataReport
from grd_jupyter.reports.render import number
from grd_jupyter.runs import baselines
from grd_jupyter.study import data_refs, markdown
from grd_jupyter.study.files import MEGABYTE
from grd_jupyter.study.objective import Metric, Objective
from grd_jupyter.study.store import Store

FEWEST_SANITY_CHECKS = 3


@dataclass(frozen=True)
class PhaseContext:
    store: Store
    phase: Phase
    objective: Objective | None
    report: DataReport | None
    notes: list[Note]
    experiment: subject.Experiment | None
    no_experiment: str
    """The reason, if there is none."""

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return self.objective.metrics if self.objective else ()


@dataclass(frozen=True)
class Sanity:
    name: str
    what: str
    command: str
    failure_means: str
    expected: str = "exit 0"


@dataclass(frozen=True)
class DeferredGoal:
    """A figure that counts in the end, and so becomes a deferred validation."""

    metric: str
    target: str
    source: str
    of_the_product: bool = False


@dataclass(frozen=True)
class Ablation:
    condition: str
    parameters: str
    evidence: str


def gather(store: Store, phase: Phase) -> PhaseContext:
    objective = store.objective() if store.objective_path.exists() else None
    experiment, reason = None, "The study has no objective."
    if objective:
        try:
            experiment, reason = subject.experiment(store), ""
        except GrdError as error:
            reason = str(error)
    report = load_report(store)
    report = report if report and report.path == subject.data(store).path else None
    return PhaseContext(store, phase, objective, report, notes.load(store.planning, phase), experiment, reason)


def command(check: str, *names: str) -> str:
    guard = ["--"] if any(name.startswith("-") for name in names) else []
    return shlex.join(["python", "-m", "grd_jupyter.eval_plans.sanity", check, *guard, *names])


def _budget(context: PhaseContext) -> tuple[str, str]:
    """Limits for time and memory, and their source. They are coarse, so that one more run seldom changes the plan."""
    run = context.experiment.run if context.experiment else None
    if run and run.status == "complete" and run.seconds:
        seconds: float = 60 * math.ceil(3 * run.seconds / 60)
        megabytes = 1000 * math.ceil(2 * (run.peak_memory_bytes or 1) / MEGABYTE / 1000)
        basis = "three times the time and twice the memory of the latest run, rounded up"
    else:
        seconds = context.store.settings().long_run_seconds
        megabytes = environment.hardware().memory_bytes // MEGABYTE // 2
        basis = "the long_run_seconds setting and half of this machine's memory"
    return f"seconds ≤ {seconds:.0f} and megabytes ≤ {megabytes}", basis


def sanity(context: PhaseContext) -> Iterator[Sanity]:
    if (path := subject.data(context.store).path) and (context.store.root / path).is_file():
        what = f"{path} can be read, and has the columns that the objective and the data report name."
        yield Sanity("Data shape", what, command("shape"), "The file has changed, or is read with the wrong options.")
        what = "No number in the data is infinite, and the target varies and is never NaN."
        yield Sanity("Data range and NaN", what, command("values"), "Rows would be lost, or a fit would fail.")
    if context.experiment:
        what = "The latest experiment runs to its end, and each metric is reported, finite and within its range."
        yield Sanity("Crash and output range", what, command("crash"), "The code is broken, so no score counts.")
        expected, basis = _budget(context)
        what = f"One run stays within {basis}."
        yield Sanity("Speed and memory", what, command("cost"), "The experiment has outgrown its budget.", expected)
        what = "Two runs with one seed give the same metrics."
        yield Sanity("Determinism", what, command("determinism"), "The seed misses some source of chance.")
    if files := notes.files_modified(context.notes):
        what = "Each file in the phase's plan exists, and its Python files compile."
        yield Sanity("Planned files", what, command("files", *files), "The phase's work is unfinished.")
    for note in (note for note in context.notes if note.kind == "PLAN"):
        for given in dict.fromkeys(re.findall(r"<verify>\s*`([^`\n]+)`\s*</verify>", note.text)):
            yield Sanity("Planned verification", f"A verify step of {note.path}.", given, "Its task is not done.")


def goals(context: PhaseContext) -> list[DeferredGoal]:
    found = [DeferredGoal(metric.name, proxies.goal(metric), "OBJECTIVE.md") for metric in context.metrics]
    for note in (note for note in context.notes if note.kind == "PRODUCT-QUALITY"):
        for line, row in note.rows():
            name, target = cell(row, "metric", "name"), cell(row, "target", "threshold")
            if name and target:
                found.append(DeferredGoal(name, proxies.bound(target, name), note.place(line), of_the_product=True))
    return found


def confirming(proxy: proxies.Proxy, among: list[DeferredGoal]) -> DeferredGoal | None:
    """The goal that the notes tie `proxy` to, or else the same metric. Meeting any other says nothing about it."""
    named = (goal for goal in among if re.search(rf"(?<!\w){re.escape(goal.metric)}(?!\w)", proxy.tracks, re.I))
    return next(named, None) or next((goal for goal in among if proxies.same(goal.metric, proxy.name)), None)


def mapping(context: PhaseContext) -> Iterator[tuple[str, str, str, str]]:
    """The metrics in the papers' tables, each against ours. Only sameness can be told from a name."""
    for note in (note for note in context.notes if note.kind in ("RESEARCH", "deep dive")):
        seen = set()
        for line, row in note.rows():
            for name in [cell(row, "metric")] if cell(row, "metric") else filter(known, row):
                ours = next((metric.name for metric in context.metrics if proxies.same(metric.name, name)), "")
                if name not in seen:
                    seen.add(name)
                    yield name, ours or "none", "same" if ours else "not established", note.place(line)


def ablations(context: PhaseContext) -> tuple[list[Ablation], list[str]]:
    """Those that can be run, and those in the notes that cannot."""
    experiment = context.experiment
    found, left = [], []
    for note in context.notes:
        for line, text in markdown.section(note.lines, r".*ablation"):
            if not (item := re.match(r"\s*[-*]\s+(.*)", text)):
                continue
            changes = re.findall(r"-p (\w+)=([^\s`]+?)(?=`|[.,;]?(?:\s|$))", item[1])
            try:
                if not (changes and experiment and experiment.run):
                    raise GrdError("It needs a finished run, and a change written as -p NAME=VALUE.")
                parameters.check_names(experiment.source, dict(changes))
            except GrdError as error:
                left.append(f"{item[1]} ({note.place(line)}). {error}")
            else:
                flags = " ".join(f"-p {shlex.quote('='.join(change))}" for change in changes)
                found.append(Ablation(item[1].replace("`", ""), flags, note.place(line)))
    if experiment and experiment.run:
        at = parameters.parameters_cell(experiment.source)
        declared = re.findall(r"(?m)^(\w+) *= *(True|False)\b", "" if at is None else experiment.source.cells[at].code)
        for name, value in (dict(declared) | experiment.run.parameters).items():
            if value == "True" and not any(f"-p {name}=" in each.parameters for each in found):
                found.append(Ablation(f"Turn {name} off", f"-p {name}=False", "It is a switch in the experiment."))
    return found, left


def baseline_rows(context: PhaseContext) -> Iterator[tuple[str, str, str, str]]:
    store, objective = context.store, context.objective
    if objective:
        path = objective.data.path
        refs = [data_refs.reference(store, store.root / path)] if path and (store.root / path).exists() else []
        ran = baselines.available(store.state(), objective, baselines.protocol(objective, refs))
        for name, entry in ran.items():
            scores = ", ".join(f"{each.name} {number(entry.metrics[each.name])}" for each in objective.metrics)
            yield name, "Measured on this data and protocol", scores, entry.name
        for baseline in (baseline for baseline in objective.baselines if baseline.name not in ran):
            description = "From the literature" if baseline.literature else "Not yet run on this data and protocol"
            yield baseline.name, description, number(baseline.expected), baseline.citation or "OBJECTIVE.md"
    for note in (note for note in context.notes if note.kind == "BASELINE"):
        for line, row in note.rows():
            (_, name), *rest = row.items()
            yield name, "From the notes", ", ".join(f"{key} {text}" for key, text in rest if text), note.place(line)
