"""Sentences that a run's card, its text twin and its README.md all say."""

from __future__ import annotations

from pathlib import Path

from grd_jupyter.reports.render import duration, number
from grd_jupyter.reports.trail import Trail
from grd_jupyter.study.records import Critique, Run
from grd_jupyter.study.scorecard import AddedValue
from grd_jupyter.study.state import Entry
from grd_jupyter.wording import listed

_NOTICEABLE_SECONDS = 60
_NOTICEABLE_SKILL = 0.02
_MOST_COLUMNS, _MOST_CARRIERS = 12, 3


def lead(entry: Entry, critique: Critique | None) -> str:
    if entry.refuted:
        return "The hypothesis does not hold, and that is a finished result."
    if entry.inconclusive:
        return f"Inconclusive: {entry.inconclusive}."
    if critique:
        return critique.summary
    if entry.reproduced is not None:
        return f"It {'reproduces' if entry.reproduced else 'does not reproduce'} {entry.repeats}."
    if entry.gate == "long_run":
        return "This looks like a long run, so it waits for your approval."
    if entry.gate == "generated_code":
        return "Claude wrote this code. Read it before you let it run."
    if entry.decision == "cancel":
        return "It was cancelled before it started."
    return "The run was interrupted. It has no result, and uses no iteration." if entry.status == "interrupted" else ""


def columns(critique: Critique | None, added: AddedValue | None) -> list[tuple[str, str]]:
    """What the model was given, and what of that matters."""
    said = []
    if critique and critique.columns:
        skills = {name: skill for name, skill in critique.columns.items() if skill is not None}
        best = sorted((name for name in skills if skills[name] >= _NOTICEABLE_SKILL), key=lambda name: -skills[name])
        text = f"The model used {listed(critique.columns, _MOST_COLUMNS)}."
        if best:
            each = ", ".join(f"{name} ({skills[name]:.2f})" for name in best[:_MOST_CARRIERS])
            text += f" Alone, the most skill is in {each}, where 0 is chance and 1 is perfect."
        elif len(skills) == len(critique.columns):
            text += " None of them predicts the target alone."
        said.append(("Columns", text))
    if added:
        text = f"{listed(added.features)}, added to {listed(added.others)}. {added.difference.explanation}"
        said.append(("Beside the other columns", text))
    return said


def evidence(entry: Entry, trail: Trail) -> list[tuple[str, str]]:
    """The sentences of an escalation's evidence, each with its label."""
    said = []
    if len(trail.runs) > 1:
        best = "No run has a believable score."
        if trail.best and trail.metric:
            value = number(trail.best.metrics.get(trail.metric))
            best = f"The best believable {trail.metric} is {value}, in {trail.best.name}."
        said.append(("So far", f"{trail.verdicts}. {best}"))
    if entry.gate == "escalation":
        text = "Unknown, since no run has finished."
        if cost := trail.cost:
            text = (
                f"{cost.iterations} more iterations would run for about {duration(cost.seconds)}, "
                f"not counting the checks. {duration(cost.spent)} have been spent."
            )
        said.append(("Cost of going on", text))
    return said


def facts(entry: Entry, run: Run, folder: Path) -> list[tuple[str, str]]:
    """What there is to say of the run's length, checkpoints and code, each with its label."""
    estimate, said = run.estimate, []
    if estimate.seconds is not None:
        about = f"{'at least' if estimate.at_least else 'about'} {duration(estimate.seconds)}"
        grounds = f"{about} ({estimate.confidence} confidence, from {estimate.basis})"
        if "long_run" in run.gates or max(estimate.seconds, run.seconds or 0) >= _NOTICEABLE_SECONDS:
            if run.seconds is None:
                said.append(("Estimate", f"It would take {grounds}."))
            else:
                took = "It took" if entry.status == "complete" else "It stopped after"
                said.append(("Time", f"{took} {duration(run.seconds)}; the estimate was {grounds}."))
    if entry.graduated:
        said.append(("Graduated", f"{entry.graduated} is this run as a script."))
    if entry.kind == "experiment" and not (entry.archived or entry.superseded):
        if entry.status in ("failed", "timed_out", "interrupted") and any(folder.glob("checkpoints/[!.]*")):
            said.append(("Checkpoint", "`grd research --continue` resumes from the latest one, as `resume_from`."))
        if run.recipe and entry.verdict:
            how = "`grd research --continue` revises it, and `grd research --write PATH` saves a copy to edit."
            said.append(("Code", f"{run.snapshot} was written for you. {how}"))
    return said
