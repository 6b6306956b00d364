"""The `evaluate` and `compare` verbs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from grd_jupyter.commands.results import Result
from grd_jupyter.errors import GrdError
from grd_jupyter.evaluator.comparison import difference, shared_metrics
from grd_jupyter.evaluator.differences import Differences, differences
from grd_jupyter.evaluator.samples import Sample
from grd_jupyter.reports.views import RunView
from grd_jupyter.runs import finalize
from grd_jupyter.study.records import Run
from grd_jupyter.study.scorecard import Difference, Scorecard
from grd_jupyter.study.state import Entry
from grd_jupyter.study.store import Store

_ABOUT_THE_SCORE_ONLY = ("below_threshold", "missing_metric", "no_skill")


class ScorecardResult(Result):
    _template = "scorecard"

    def __init__(self, view: RunView, scorecard: Scorecard) -> None:
        self._view, self._scorecard = view, scorecard
        self.exit_status = int(scorecard.overall_result == "FAIL")

    def to_json(self) -> dict[str, Any]:
        return self._scorecard.model_dump(mode="json") | {"notes": self._notes()}

    def _notes(self) -> list[str]:
        notes, scores = _doubts([self._view.entry]), self._scorecard.metrics
        if bare := [name for name, score in scores.items() if score.mean is not None and not score.interval]:
            notes.append(f"No interval for {', '.join(bare)}: that needs recorded predictions or per-fold values.")
        if not self._scorecard.baselines and self._view.run.kind != "baseline":
            notes.append("There is no baseline to compare with. `grd research --baseline NAME` runs one.")
        return notes

    def _values(self) -> dict[str, Any]:
        return {"view": self._view, "scorecard": self._scorecard, "notes": self._notes()}


@dataclass(frozen=True)
class _Comparison:
    first: str
    second: str
    metrics: Sequence[Difference]
    """The one that decides comes first."""
    changes: Differences
    notes: Sequence[str]


class ComparisonResult(Result):
    _template = "comparison"

    def __init__(self, comparison: _Comparison) -> None:
        self._comparison = comparison

    def to_json(self) -> dict[str, Any]:
        comparison = self._comparison
        deciding = comparison.metrics[0]
        return {
            "first": comparison.first,
            "second": comparison.second,
            **deciding.model_dump(mode="json", include={"conclusion", "explanation", "metric", "paired"}),
            "metrics": [each.model_dump(mode="json") for each in comparison.metrics],
            "differences": comparison.changes.model_dump(mode="json"),
            "notes": list(comparison.notes),
        }

    def _values(self) -> dict[str, Any]:
        return vars(self._comparison)


def evaluate(store: Store, name: str) -> ScorecardResult:
    if not _finished(store, name).objective:
        raise GrdError(
            f"{name} ran without an objective, so it has no thresholds to be scored against. "
            "Write one with `grd objective`, then run the code with `grd research`."
        )
    finalize.judge_again(store, name)
    view = RunView.load(store, name)
    assert view.scorecard
    return ScorecardResult(view, view.scorecard)


def compare(store: Store, first: str, second: str) -> ComparisonResult:
    if first == second:
        raise GrdError(f"Both runs are {first}. Name two different runs; `grd status` lists them.")
    before, after = _finished(store, first), _finished(store, second)
    if not (metrics := shared_metrics(before, after)):
        reported = "; ".join(f"{run.name} has {', '.join(run.metrics) or 'none'}" for run in (before, after))
        raise GrdError(
            f"The runs share no metric of which it is known whether higher is better: {reported}. "
            "Log the same metric in both, and name it in the objective."
        )
    folds = {run.name: finalize.recorded_folds(store, run) for run in (before, after)}
    compared = [
        difference(metric, Sample.of_run(before, metric.name, folds), Sample.of_run(after, metric.name, folds))
        for metric in metrics
    ]
    notes = _doubts([store.state().runs[name] for name in (first, second)])
    return ComparisonResult(_Comparison(first, second, compared, differences(store, before, after), notes))


def _finished(store: Store, name: str) -> Run:
    """The run, with the scores that the Critic observed where it logged none."""
    entry, run = store.state().runs[name], store.run(name)
    if entry.status != "complete":
        raise GrdError(
            f"{name} has no scores, because its status is {entry.status}. `grd status` lists the other runs."
        )
    return run.model_copy(update={"metrics": run.metrics or entry.metrics})


def _doubts(entries: Sequence[Entry]) -> list[str]:
    return [
        f"Do not rely on {entry.name}: the Critic found {', '.join(codes)}. See `grd critic {entry.number}`."
        for entry in entries
        if (codes := [code for code in entry.blockers if code not in _ABOUT_THE_SCORE_ONLY])
    ]
