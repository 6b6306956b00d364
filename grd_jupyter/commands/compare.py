"""The `compare` verb."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from grd_jupyter.commands.declaration import (
    option,
    verb,
)
from grd_jupyter.commands.evaluate import cautions, finished_run
from grd_jupyter.commands.results import Json, Key, Result
from grd_jupyter.errors import GrdError

if TYPE_CHECKING:
    from grd_jupyter.commands.api import Study
    from grd_jupyter.commands.workspace import RunLike
    from grd_jupyter.evaluator.differences import Differences
    from grd_jupyter.study.scorecard import Difference
    from grd_jupyter.study.store import Store


@dataclass(frozen=True)
class CompareOptions:
    """The arguments of `compare`."""

    first: RunLike = option("first", "the name or number of the run to compare against", "RUN", required=True)
    second: RunLike = option("second", "the name or number of the run in question", "RUN", required=True)


@verb(
    CompareOptions,
    summary="Say whether the second run is better than the first, and what differs between them.",
    example="1 2",
)
def compare(self: Study, first: RunLike, second: RunLike) -> ComparisonResult:
    """Say whether `second` is better than `first`, and what differs between them.

    Returns
    -------
    ComparisonResult
        The conclusion on each shared metric, and what differs in code, parameters, data and packages.

    Examples
    --------
    >>> Study().compare(1, 2).conclusion  # doctest: +SKIP
    """
    workspace = self._workspace
    options = workspace.resolve(CompareOptions, locals())
    return _compare(workspace.store, workspace.run_name(options.first), workspace.run_name(options.second))


@dataclass(frozen=True)
class _RunComparison:
    first: str
    second: str
    metrics: Sequence[Difference]
    """The one that decides comes first."""
    changes: Differences
    notes: Sequence[str]


class ComparisonResult(Result):
    first = Key[str]()
    second = Key[str]()
    conclusion = Key[str]()
    explanation = Key[str]()
    metric = Key[str]()
    paired = Key[bool]()
    metrics = Key[list[Json]]()
    differences = Key[Json]()
    notes = Key[list[str]]()

    _template = "comparison"

    def __init__(self, comparison: _RunComparison) -> None:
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


def _compare(store: Store, first: str, second: str) -> ComparisonResult:
    from grd_jupyter.evaluator.comparison import difference, shared_metrics
    from grd_jupyter.evaluator.differences import differences
    from grd_jupyter.evaluator.samples import Sample
    from grd_jupyter.reports.views import RunView
    from grd_jupyter.runs import finalize

    if first == second:
        raise GrdError(f"Both runs are {first}. Name two different runs; `grd status` lists them.")
    before, after = finished_run(store, first), finished_run(store, second)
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
    notes = [caution for name in (first, second) for caution in cautions(RunView.load(store, name))]
    return ComparisonResult(_RunComparison(first, second, compared, differences(store, before, after), notes))
