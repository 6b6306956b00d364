"""The `eval_run` verb, and `decide` at its gate."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from grd_jupyter.commands.results import Result
from grd_jupyter.errors import GrdError
from grd_jupyter.eval_plans import gate
from grd_jupyter.execution.runner import Control
from grd_jupyter.reports.tiers import Tiers
from grd_jupyter.study.files import relative
from grd_jupyter.study.plans import BAD, CHECK_VARIABLE, Evaluation
from grd_jupyter.study.secrets import Redactor
from grd_jupyter.study.state import CHOICES
from grd_jupyter.study.store import Store

_ENDED = {
    "dry_run": "Nothing was run.",
    "cancelled": "It was cancelled, and nothing was run.",
    "superseded": "The commands have changed since, and nothing was run.",
    "approved": "It was approved and has not finished.",
    "interrupted": "It was interrupted, so its results do not count.",
}


class EvaluationResult(Result):
    _template = "evaluation"

    def __init__(self, store: Store, evaluation: Evaluation, *, dry_run: bool = False) -> None:
        self._evaluation, self._tiers = evaluation, Tiers(store.state(), [])
        self._status = "dry_run" if dry_run else evaluation.status
        self._decisions = [each for each in self._tiers.state.decisions if each.run == evaluation.name]
        folder = store.evaluations / evaluation.name
        self._logs = relative(folder, store.root) if folder.exists() else None
        self._failed = [check for check in evaluation.checks if check.status in BAD]
        self._undecided = [check for check in evaluation.checks if check.status == "NEEDS_REVIEW"]
        if self._failed or self._status == "interrupted":
            self.exit_status = 1
        elif self._undecided or self._status == "waiting":
            self.exit_status = 3

    def to_json(self) -> dict[str, Any]:
        evaluation, waiting = self._evaluation, self._status == "waiting"
        return {
            "run": None if self._status == "dry_run" else evaluation.name,
            "plan": evaluation.plan,
            "path": self._logs,
            "status": self._status,
            "gate": "run_commands" if waiting else None,
            "choices": list(CHOICES["run_commands"]) if waiting else [],
            "commands": [{"id": command.id, "command": command.text} for command in evaluation.commands],
            "checks": [self._tiers.check_json(check) for check in evaluation.checks],
            "deferred": self._tiers.deferred_json(),
            "git_commit": evaluation.git_commit,
        }

    def _headline(self) -> tuple[str, str, str, str]:
        """The tone, the word, the lead and the next step."""
        name, failed = self._evaluation.name, ", ".join(check.id for check in self._failed)
        if self._status == "waiting":
            lead = "These commands would run on this machine, as you. Read them first."
            return "care", "WAITING", lead, f"Decide: `grd decide approve --run {name}`. Other choice: cancel."
        if self._status != "complete":
            return "plain", self._status.replace("_", " ").upper(), _ENDED[self._status], "Run it with `grd eval_run`."
        if any(check.tier == "sanity" for check in self._failed):
            return "bad", "FAILED", f"{failed} did not pass, which blocks PROCEED.", "Mend it, then run the plan again."
        if self._undecided:
            ask = f"Judge each: `grd eval_run {name} --pass {self._undecided[0].id}`, or --fail."
            lead = f"Only a person can judge {', '.join(check.id for check in self._undecided)}."
            return (
                ("bad", "FAILED", f"{failed} fell short. {lead}", ask)
                if failed
                else ("care", "NEEDS REVIEW", lead, ask)
            )
        if failed:
            return "bad", "FAILED", f"{failed} fell short.", "Revise the work, then run the plan again."
        if all(check.status == "PENDING" for check in self._evaluation.checks):
            return "plain", "NOTHING DUE", "The plan has no check to make yet.", "Add sanity checks to the plan."
        return "good", "PASSED", "Every check that is due passed.", "`grd status` shows what is still deferred."

    def _values(self) -> dict[str, Any]:
        return dict(zip(("tone", "word", "lead", "next_step"), self._headline(), strict=True)) | {
            "evaluation": self._evaluation,
            "status": self._status,
            "tiers": self._tiers,
            "decisions": self._decisions,
            "logs": self._logs,
        }


def shown(store: Store, name: str) -> EvaluationResult:
    return EvaluationResult(store, store.state().evaluations[name])


def preview(store: Store, path: Path, timeout: float | None, *, all_deferred: bool) -> EvaluationResult:
    evaluation = gate.draft(store, path, timeout, all_deferred=all_deferred)
    return EvaluationResult(store, evaluation, dry_run=True)


def run(
    store: Store, path: Path, timeout: float | None, control: Control, *, yes: bool, all_deferred: bool
) -> EvaluationResult:
    if check := os.environ.get(CHECK_VARIABLE):  # a plan that names itself would never end
        raise GrdError(f"The command of {check} cannot run a plan. Take `grd eval_run` out of that check.")
    evaluation = gate.open_evaluation(store, path, timeout, all_deferred=all_deferred)
    if evaluation.gate:
        return decide(store, evaluation.name, "approve" if yes else None, "--yes", control)
    from grd_jupyter.eval_plans import runner

    runner.run_checks(store, evaluation.name, gate.approved_steps(store, evaluation), control)
    return shown(store, evaluation.name)


def decide(store: Store, name: str, choice: str | None, why: str, control: Control) -> EvaluationResult:
    if choice and (steps := gate.answer(store, name, choice.lower(), Redactor()(why.strip()))) is not None:
        from grd_jupyter.eval_plans import runner

        runner.run_checks(store, name, steps, control)
    return shown(store, name)


def review(store: Store, subject: str, path: Path, answers: Mapping[str, bool], why: str) -> EvaluationResult:
    """`subject` is an evaluation's name, or else the plan at `path`, which stands for its latest evaluation."""
    from grd_jupyter.eval_plans import recording

    state = store.state()
    latest = {each.plan: each for each in state.evaluated()}
    evaluation = gate.meant(state, subject) or latest.get(relative(path, store.root))
    if evaluation is None:
        raise GrdError(f"{subject} has not been run, so there is nothing to judge. Run it with `grd eval_run` first.")
    recording.review(store, evaluation.name, answers, Redactor()(why.strip()))
    return shown(store, evaluation.name)
