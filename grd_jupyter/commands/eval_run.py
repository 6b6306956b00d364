"""The `eval_run` verb."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grd_jupyter.commands.declaration import (
    option,
    verb,
)
from grd_jupyter.commands.results import Json, Key, Result
from grd_jupyter.errors import GrdError

if TYPE_CHECKING:
    from grd_jupyter.commands.api import Study
    from grd_jupyter.commands.workspace import PathLike, Workspace
    from grd_jupyter.execution.runner import Control
    from grd_jupyter.study.plans import PlanEvaluation
    from grd_jupyter.study.store import Store


_ENDED = {
    "dry_run": "Nothing was run.",
    "cancelled": "It was cancelled, and nothing was run.",
    "superseded": "The commands have changed since, and nothing was run.",
    "approved": "It was approved and has not finished.",
    "interrupted": "It was interrupted, so its results do not count.",
}


@dataclass(frozen=True)
class EvalRunOptions:
    """The arguments of `eval_run`."""

    plan: PathLike = option(
        "plan", "an EVAL.md or its phase; with --pass or --fail, also an evaluation's name", "FILE", required=True
    )
    yes: bool = option("--yes", "approve the commands without being asked")
    dry_run: bool = option("--dry-run", "list the checks and commands, and run nothing")
    timeout: float | None = option(
        "--timeout", "the time limit of each command; 600 by default", "SECONDS", kind="seconds"
    )
    deferred: bool = option("--deferred", "make all of the plan's deferred checks, due or not")
    passed: Sequence[str] = option("--pass", "record that a check which needs review passes", "ID", kind="repeated")
    failed: Sequence[str] = option("--fail", "record that a check which needs review fails", "ID", kind="repeated")
    why: str = option("--why", "your reason for --pass or --fail", "TEXT")


@verb(
    EvalRunOptions,
    summary="Run the checks of an evaluation plan, and fill in its results. New commands wait for your approval.",
    example=".planning/phases/01-model/01-EVAL.md",
)
def eval_run(
    self: Study,
    plan: PathLike,
    *,
    yes: bool = False,
    dry_run: bool = False,
    timeout: float | None = None,
    deferred: bool = False,
    passed: Sequence[str] = (),
    failed: Sequence[str] = (),
    why: str = "",
) -> EvaluationResult:
    """Run the checks of an EVAL.md. With `passed` or `failed`, run nothing and record your judgement of those.

    Returns
    -------
    EvaluationResult
        The outcome of each check, or the commands that wait for approval.

    Examples
    --------
    >>> Study().eval_run("01-model", yes=True).checks  # doctest: +SKIP
    """
    from grd_jupyter.eval_plans import gate

    workspace = self._workspace
    options = workspace.resolve(EvalRunOptions, locals())
    store = workspace.store
    good, bad = ([ids] if isinstance(ids, str) else list(map(str, ids)) for ids in (options.passed, options.failed))
    path = _find_plan(workspace, str(options.plan))
    if good or bad:
        if options.yes or options.dry_run or options.deferred or options.timeout:
            raise GrdError("--pass and --fail judge results that exist, and run nothing. Give only --why with them.")
        if both := [name for name in good if name in bad]:
            raise GrdError(f"{both[0]} is given to both --pass and --fail. Keep one.")
        answers = {name: name in good for name in (*good, *bad)}
        return _review(store, str(options.plan), path, answers, str(options.why))
    if options.why:
        raise GrdError("--why is the reason for a --pass or a --fail. Give one of those with it.")
    if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
        raise GrdError(f"--timeout is {timeout!r}. Give a number above 0.")
    if options.dry_run:
        return EvaluationResult(store, gate.draft(store, path, timeout, all_deferred=options.deferred), dry_run=True)
    return _run(store, path, options, workspace.control)


class EvaluationResult(Result):
    run = Key[str | None]()
    path = Key[str | None]()
    gate = Key[str | None]()
    git_commit = Key[str | None]()
    plan = Key[str]()
    status = Key[str]()
    choices = Key[list[str]]()
    commands = Key[list[Json]]()
    checks = Key[list[Json]]()
    deferred = Key[list[Json]]()

    _template = "evaluation"

    def __init__(self, store: Store, evaluation: PlanEvaluation, *, dry_run: bool = False) -> None:
        from grd_jupyter.reports.tiers import Tiers
        from grd_jupyter.study.files import relative
        from grd_jupyter.study.plans import BAD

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
        from grd_jupyter.study.state import CHOICES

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
            return "bad", "FAILED", f"{failed} did not pass, which blocks PROCEED.", "Fix it, then run the plan again."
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


def _shown(store: Store, name: str) -> EvaluationResult:
    return EvaluationResult(store, store.state().evaluations[name])


def _run(store: Store, path: Path, options: EvalRunOptions, control: Control) -> EvaluationResult:
    from grd_jupyter.eval_plans import gate
    from grd_jupyter.study.plans import CHECK_VARIABLE

    if check := os.environ.get(CHECK_VARIABLE):  # a plan that names itself would never end
        raise GrdError(f"The command of {check} cannot run a plan. Take `grd eval_run` out of that check.")
    evaluation = gate.open_evaluation(store, path, options.timeout, all_deferred=options.deferred)
    if evaluation.gate:
        return answer_gate(store, evaluation.name, "approve" if options.yes else None, "--yes", control)
    from grd_jupyter.eval_plans import runner

    runner.run_checks(store, evaluation.name, gate.approved_steps(store, evaluation), control)
    return _shown(store, evaluation.name)


def answer_gate(store: Store, name: str, choice: str | None, why: str, control: Control) -> EvaluationResult:
    from grd_jupyter.eval_plans import gate
    from grd_jupyter.study.secrets import Redactor

    if choice and (steps := gate.answer(store, name, choice.lower(), Redactor()(why.strip()))) is not None:
        from grd_jupyter.eval_plans import runner

        runner.run_checks(store, name, steps, control)
    return _shown(store, name)


def _review(store: Store, subject: str, path: Path, answers: Mapping[str, bool], why: str) -> EvaluationResult:
    """`subject` is an evaluation's name, or else the plan at `path`, which stands for its latest evaluation."""
    from grd_jupyter.eval_plans import gate, recording
    from grd_jupyter.study.files import relative
    from grd_jupyter.study.secrets import Redactor

    state = store.state()
    latest = {each.plan: each for each in state.evaluated()}
    evaluation = gate.addressed_evaluation(state, subject) or latest.get(relative(path, store.root))
    if evaluation is None:
        raise GrdError(f"{subject} has not been run, so there is nothing to judge. Run it with `grd eval_run` first.")
    recording.review(store, evaluation.name, answers, Redactor()(why.strip()))
    return _shown(store, evaluation.name)


def _find_plan(workspace: Workspace, typed: str) -> Path:
    """The file at `typed`, or else the plan of the one phase that has this number or name."""
    from grd_jupyter.eval_plans import phases

    path = workspace.path(typed)
    if path.is_file():
        return path
    planned = (phase for phase in phases.existing(workspace.store.planning) if phase.plan.is_file())
    matching = [phase.plan for phase in planned if typed.zfill(2) in (phase.number, phase.folder.name)]
    return matching[0] if len(matching) == 1 else path
