"""The `evaluate` verb."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from grd_jupyter.commands.declaration import (
    RUN,
    shared,
    verb,
)
from grd_jupyter.commands.results import Json, Key, Result
from grd_jupyter.errors import GrdError

if TYPE_CHECKING:
    from grd_jupyter.commands.api import Study
    from grd_jupyter.commands.workspace import RunLike
    from grd_jupyter.reports.views import RunView
    from grd_jupyter.study.records import Run
    from grd_jupyter.study.scorecard import Scorecard
    from grd_jupyter.study.store import Store


@dataclass(frozen=True)
class EvaluateOptions:
    """The arguments of `evaluate`."""

    run: RunLike | None = shared(RUN)


@verb(
    EvaluateOptions,
    summary="Show a run's scorecard: each metric with its interval, against its threshold and the baselines.",
    example="2",
)
def evaluate(self: Study, run: RunLike | None = None) -> ScorecardResult:
    """Score `run`, by default the latest, against its thresholds and the baselines that exist now.

    Returns
    -------
    ScorecardResult
        Each metric with its interval, against its threshold and the baselines.

    Examples
    --------
    >>> Study().evaluate(2).overall_result  # doctest: +SKIP
    """
    workspace = self._workspace
    options = workspace.resolve(EvaluateOptions, locals())
    return _score(workspace.store, workspace.run_name(options.run))


class ScorecardResult(Result):
    format = Key[int]()
    run = Key[str]()
    evaluated_at = Key[str]()
    overall_result = Key[str]()
    metrics = Key[dict[str, Json]]()
    composite_score = Key[float | None]()
    composite_interval = Key[Json | None]()
    composite_threshold = Key[float]()
    baselines = Key[list[Json]]()
    baseline_validation_skipped = Key[bool]()
    notes = Key[list[str]]()
    data_sha256 = Key[str | None]()

    _template = "scorecard"

    def __init__(self, view: RunView, scorecard: Scorecard) -> None:
        self._view, self._scorecard = view, scorecard
        self.exit_status = int(scorecard.overall_result == "FAIL")

    def to_json(self) -> dict[str, Any]:
        return self._scorecard.model_dump(mode="json") | {"notes": self._notes()}

    def _notes(self) -> list[str]:
        notes, scores = cautions(self._view), self._scorecard.metrics
        if bare := [name for name, score in scores.items() if score.mean is not None and not score.interval]:
            notes.append(f"No interval for {', '.join(bare)}: that needs recorded predictions or per-fold values.")
        if not self._scorecard.baselines and self._view.run.kind != "baseline":
            notes.append("There is no baseline to compare with. `grd research --baseline NAME` runs one.")
        return notes

    def _values(self) -> dict[str, Any]:
        return {"view": self._view, "scorecard": self._scorecard, "notes": self._notes()}


def _score(store: Store, name: str) -> ScorecardResult:
    from grd_jupyter.reports.views import RunView
    from grd_jupyter.runs import finalize

    if not finished_run(store, name).objective:
        raise GrdError(
            f"{name} ran without an objective, so it has no thresholds to be scored against. "
            "Write one with `grd objective`, then run the code with `grd research`."
        )
    finalize.judge_again(store, name)
    view = RunView.load(store, name)
    assert view.scorecard
    return ScorecardResult(view, view.scorecard)


def finished_run(store: Store, name: str) -> Run:
    """The run, with the scores that the Critic observed where it logged none."""
    entry, run = store.state().runs[name], store.run(name)
    if entry.status != "complete":
        raise GrdError(
            f"{name} has no scores, because its status is {entry.status}. `grd status` lists the other runs."
        )
    return run.model_copy(update={"metrics": run.metrics or entry.metrics})


def cautions(view: RunView) -> list[str]:
    """What to keep in mind about a run's score."""
    entry, said = view.entry, []
    if codes := entry.blockers_besides("shortfall", "no_result"):
        said.append(
            f"Do not rely on {entry.name}: the Critic found {', '.join(codes)}. See `grd critic {entry.number}`."
        )
    if view.run.best_of > 1:
        said.append(
            f"The score of {entry.name} is the best of {view.run.best_of} in a sweep, and so partly the luckiest."
        )
    if view.critique and view.critique.left_out:
        said.append(f"The score of {entry.name} leaves out {view.critique.left_out}.")
    return said
