"""Writing an experiment from the objective: the built-in baselines."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from grd_jupyter.errors import GrdError, choices
from grd_jupyter.evaluator.metrics import KNOWN, Known, known
from grd_jupyter.execution.source import Source, percent_cells
from grd_jupyter.reports.render import render
from grd_jupyter.study.objective import Objective
from grd_jupyter.study.tables import read_table, reader

_POSITIVE = ("1", "1.0", "true", "yes", "y", "positive")


def write_experiment(root: Path, objective: Objective, model: str) -> Source:
    data = objective.data
    if not (data.path and data.target):
        raise GrdError(
            "An experiment can be written for you only if the objective names its data. "
            "Add `data: {path: ..., target: ...}` to it, or pass your own code with --notebook."
        )
    frame = read_table(root / data.path, data.read)
    for column in filter(None, (data.target, data.group, data.time)):
        if column not in frame.columns:
            raise GrdError(f"{data.path} has no column {column!r}. {choices(column, frame.columns)}")
    metrics = _known_metrics(objective)
    regression = metrics[objective.primary.name].is_regression
    if model in (("majority_class", "random_classifier") if regression else ("mean",)):
        raise GrdError(
            f"The {model} baseline does not suit {objective.primary.name}. "
            f"Use {'mean' if regression else 'majority_class'} or linear."
        )
    labels = frame[data.target].dropna()
    binary = not regression and labels.nunique() == 2
    unused = [column for column in (data.target, data.group, data.time, *data.exclude_features) if column in frame]
    function, options = reader(root / data.path, data.read)
    text = render(
        "starter.py.j2",
        objective=objective,
        model=model,
        regression=regression,
        read=(function, options),
        positive=_positive_label(labels) if binary else None,
        has_unlabelled=len(labels) < len(frame),
        unused=list(dict.fromkeys(unused)),
        scoring={name: _scorer(metric, multiclass=not regression and not binary) for name, metric in metrics.items()},
    )
    return Source(percent_cells(text), root)


def _known_metrics(objective: Objective) -> dict[str, Known]:
    found = {}
    for metric in objective.metrics:
        if not (meaning := known(metric.name)):
            raise GrdError(
                f"No code can be written for the metric {metric.name!r}: pass your own with --notebook, "
                f"or use a standard metric. {choices(metric.name, KNOWN)}"
            )
        found[metric.name] = meaning
    return found


def _positive_label(labels: Any) -> Any:
    """The label that says yes, or else the rarer one."""
    rarest_first = labels.value_counts(ascending=True).index.tolist()
    return next((label for label in rarest_first if str(label).lower() in _POSITIVE), rarest_first[0])


def _scorer(metric: Known, *, multiclass: bool) -> str:
    suffixes = {"roc_auc": "_ovr", "f1": "_macro", "precision": "_macro", "recall": "_macro"}
    return metric.scorer + (suffixes.get(metric.name, "") if multiclass else "")
