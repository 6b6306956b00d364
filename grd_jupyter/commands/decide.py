"""The `decide` verb."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from grd_jupyter.commands.declaration import (
    option,
    verb,
)
from grd_jupyter.commands.eval_run import EvaluationResult, answer_gate
from grd_jupyter.commands.results import RunResult
from grd_jupyter.errors import GrdError

if TYPE_CHECKING:
    from grd_jupyter.commands.api import Study
    from grd_jupyter.commands.workspace import RunLike


@dataclass(frozen=True)
class DecideOptions:
    """The arguments of `decide`."""

    choice: str | None = option("choice", "one of the gate's choices", "CHOICE")
    run: RunLike | None = option("--run", "the run's name or number", "RUN")
    why: str = option("--why", "your reason; archive and override need one", "TEXT")
    findings: Sequence[str] | None = option(
        "--finding",
        "override only this blocker, given as CODE or CODE:COLUMN; without it, all are lifted",
        "CODE",
        kind="repeated",
    )


@verb(
    DecideOptions,
    summary="Answer a run's open gate, or with no choice show the gate again.",
    example='approve --run 2 --why "beats the baseline"',
)
def decide(
    self: Study,
    choice: str | None = None,
    *,
    run: RunLike | None = None,
    why: str = "",
    findings: Sequence[str] | None = None,
) -> RunResult | EvaluationResult:
    """Answer the open gate of a run or an evaluation, by default the latest. With no `choice`, only show it.

    An override lifts the blockers that `findings` names, each as `CODE` or `CODE:COLUMN`; without it, all.

    Returns
    -------
    RunResult | EvaluationResult
        The run or the evaluation after the decision.

    Examples
    --------
    >>> Study().decide("approve", run=2, why="beats the baseline")  # doctest: +SKIP
    """
    from grd_jupyter.eval_plans import gate

    workspace = self._workspace
    options = workspace.resolve(DecideOptions, locals())
    store, state = workspace.store, workspace.store.state()
    if findings is not None:
        findings = [findings] if isinstance(findings, str) else [str(finding) for finding in findings]
    if evaluation := gate.addressed_evaluation(state, options.run):
        if findings is not None:
            raise GrdError(f"{evaluation.name} is an evaluation, and has no findings. Name a run with --run.")
        return answer_gate(store, evaluation.name, options.choice, str(options.why), workspace.control)
    waiting = state.open_gates
    if options.run is None and not waiting:
        raise GrdError("No gate is open, so there is nothing to decide. See `grd status`.")
    name = waiting[-1].name if options.run is None else workspace.run_name(options.run)
    if options.choice is None and findings is None:
        return RunResult(store, name)
    if options.run is None and name != workspace.run_name(None):
        raise GrdError(f"The latest run has no open gate. To decide on {name}, pass --run {waiting[-1].number}.")
    from grd_jupyter.loop import decisions

    source = decisions.decide(store, name, (options.choice or "").lower(), str(options.why), findings=findings)
    if source is None:
        return DecisionResult(store, name)
    from grd_jupyter.loop.research import start

    return RunResult(store, name, start(store, name, source, workspace.control, detach=workspace.detach))


class DecisionResult(RunResult):
    """A run just after a decision on it. Recording a decision succeeds whatever the verdict was."""

    exit_status = 0
