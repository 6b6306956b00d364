"""Drafting an objective that fits the data report, with the reason for each choice.

No model is fitted to set a threshold: one that was chosen after seeing a score would test nothing. Thresholds and
falsification criteria are placed against what a constant prediction scores, which the report already gives.
"""

from __future__ import annotations

import difflib
import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grd_jupyter.authoring.named_columns import named_in
from grd_jupyter.errors import GrdError, choices
from grd_jupyter.evaluator.metrics import KNOWN, known
from grd_jupyter.explorer.report import DataReport, Target
from grd_jupyter.reports.render import markdown_text, render
from grd_jupyter.study.objective import Comparison, Criterion, Evaluation, Metric, compare
from grd_jupyter.study.tables import reader

_HOLDOUT_RAREST = 5000
"""With fewer rows of the rarest class, one holdout scores it too noisily, so folds are used."""
_FOLDS = 5
_HOLDOUT_ROWS = 200_000
_USUAL = {"binary": "roc_auc", "multiclass": "balanced_accuracy", "regression": "r2"}
_WHY = {
    "binary": "it needs no cut-off, and uneven classes do not flatter it",
    "multiclass": "every class counts the same, however rare",
    "regression": "it has no unit, and 0 is what the mean scores",
}
_COMPARISONS: dict[str, Comparison] = {">": "greater_than", "≥": "greater_than", "<": "less_than", "≤": "less_than"}


@dataclass(frozen=True)
class RequestedMetric:
    """A metric as it was asked for."""

    name: str
    comparison: Comparison | None = None
    threshold: float | None = None
    strict: bool = False


@dataclass(frozen=True)
class ObjectiveDraft:
    text: str
    reasons: list[str]
    cautions: list[str]


def parse_metric(typed: str) -> RequestedMetric:
    """
    >>> parse_metric("accuracy >= 85%")
    RequestedMetric(name='accuracy', comparison='greater_than', threshold=0.85, strict=False)
    """
    number = r"-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d\d?)?"
    match = re.fullmatch(rf"\s*(\w[\w@. -]*?)\s*(?:([<>]=?|[≥≤]|==?)\s*({number})\s*(%?))?\s*", typed)
    if not match:
        raise GrdError(f'Cannot read the metric {typed!r}. Write it like --metric "roc_auc>0.8", with the quotes.')
    name, sign, value, percent = match.groups()
    if not sign:
        return RequestedMetric(name)
    threshold = float(value) / (100 if percent else 1)
    return RequestedMetric(name, _COMPARISONS.get(sign[0], "equal_to"), threshold, strict=sign in (">", "<"))


def draft(
    hypothesis: str,
    report: DataReport,
    wishes: Sequence[RequestedMetric],
    advice: Sequence[str] = (),
    features: Sequence[str] = (),
) -> ObjectiveDraft:
    target = report.target
    assert target and report.path, "a draft is made from the report of a file with a target"
    if unfit := next((issue for issue in report.issues if issue.code == "unfit_target"), None):
        raise GrdError(f"{unfit.message} {unfit.fix}")
    regression = _is_regression(report, target, wishes)
    reasons, cautions = [], [f"{issue.message} {issue.fix}" for issue in report.issues if issue.level == "must"]
    cautions += advice
    if report.leaking_columns:
        cautions.append("No column has been excluded: only you know what is available at prediction time.")
    if not wishes:
        wishes = [RequestedMetric(_USUAL[target.task])]
        reasons.append(f"The metric is {wishes[0].name}, because {_WHY[target.task]}.")

    metrics = []
    for wish in wishes:
        chance = _chance(wish.name, report, target)
        metrics.append(metric := _metric(wish, chance))
        if wish.threshold is None:
            reasons.append(
                f"Without skill, {metric.name} is about {chance:.3g}. The threshold {metric.threshold:g} is only a "
                "convention for a useful model: put in what your problem needs before the first run."
            )
        elif chance is not None and metric.met_by(chance):
            cautions.append(f"{metric.name} {metric.goal} is met without any skill, which scores {chance:.3g}.")
    if len({metric.name for metric in metrics}) < len(metrics):
        raise GrdError("A metric is given twice. Keep one.")
    criteria, why = _falsification(metrics[0], _chance(metrics[0].name, report, target))
    group, time, adopted = _roles(report)
    evaluation = _evaluation(report, target, group, time, regression=regression)
    features, chosen = _features(hypothesis, report, features, (target.name, group, time))
    reasons += [chosen, *adopted, evaluation.justification, why]

    baselines = {
        "mean" if regression else "majority_class": "what a model without skill scores",
        "linear": "what a simple model scores; anything more complex should beat it",
    }
    if regression and time and (group or report.column(time).distinct == report.rows):
        baselines = {
            "last_value": "what the previous value scores; a forecast should beat it",
            "seasonal_naive": "what the value of one season earlier scores",
            "linear": baselines["linear"],
        }
    if own := [metric.name for metric in metrics if not known(metric.name)]:
        baselines = {}
        near = "".join(f" Did you mean {name}?" for name in difflib.get_close_matches(own[0], KNOWN, 1, 0.8))
        cautions.append(f"{own[0]} is not a standard metric, so your own code must log it, for any baseline too.{near}")
    data: dict[str, Any] = {
        "path": report.path,
        "target": target.name,
        "group": group,
        "time": time,
        "features": features,
    }
    data["read"] = _read(report, time)
    text = render(
        "OBJECTIVE.md.j2",
        yaml=_yaml,
        hypothesis=hypothesis,
        plain_title=markdown_text(hypothesis) == hypothesis,
        metrics=[{"name": metric.name} | metric.model_dump(exclude_defaults=True) for metric in metrics],
        evaluation=evaluation.model_dump(exclude_none=True, exclude={"justification"}),
        data={key: value for key, value in data.items() if value},
        criteria=[{"metric": each.metric} | each.model_dump(exclude_defaults=True) for each in criteria],
        baselines=baselines,
        reasons=reasons,
        cautions=cautions,
    )
    return ObjectiveDraft(text, reasons, cautions)


def _features(
    hypothesis: str, report: DataReport, given: Sequence[str], roles: Sequence[str | None]
) -> tuple[list[str], str]:
    """The columns to test, and how they were chosen."""
    usable = [name for name in report.kinds if name not in roles]
    for name in given:
        if name not in usable:
            raise GrdError(
                f"{name!r} is not a column of {report.source} that can be a feature. {choices(name, usable)}"
            )
    if given:
        return list(dict.fromkeys(given)), f"Only {', '.join(given)} will be tested, as --features says."
    if named := [name for name in named_in(hypothesis, report.kinds) if name in usable]:
        return (
            named,
            f"The hypothesis names {', '.join(named)}, so the model gets no other column. --features sets others.",
        )
    return [], "The hypothesis names no column of the data, so all are used. To test some, give --features."


def _is_regression(report: DataReport, target: Target, wishes: Sequence[RequestedMetric]) -> bool:
    """The metrics decide for a target such as a rating from 1 to 5, which can be either."""
    asked = {meaning.is_regression: wish.name for wish in wishes if (meaning := known(wish.name))}
    if len(asked) > 1:
        raise GrdError(f"{asked[True]} is for numbers and {asked[False]} is for classes. Keep one kind.")
    if True in asked and not report.column(target.name).statistics:
        raise GrdError(f"{asked[True]} is for numbers, and {target.name} holds labels. Use {_USUAL[target.task]}.")
    if False in asked and target.task == "regression":
        raise GrdError(f"{asked[False]} is for classes, and {target.name} holds quantities. Use r2, rmse or mae.")
    return True in asked or target.task == "regression"


def _chance(name: str, report: DataReport, target: Target) -> float | None:
    """What the best constant scores, where the report tells. The rarer of two classes is taken as positive."""
    if not (meaning := known(name)):
        return None
    if meaning.is_regression:
        spread = report.column(target.name).statistics
        assert spread
        scores = {"r2": 0.0, "rmse": spread.std, "mse": spread.std * spread.std, "mae": spread.mean_deviation}
        return scores.get(meaning.name)
    total = sum(count for _, count in target.classes)
    shares = [count / total for _, count in target.classes]
    scores = {
        "roc_auc": 0.5,
        "mcc": 0.0,
        "accuracy": shares[0],
        "log_loss": -sum(share * math.log(share) for share in shares),
    } | dict.fromkeys(("balanced_accuracy", "f1_macro", "recall_macro"), 1 / len(shares))
    if target.task == "binary":
        rare = shares[-1]
        scores |= {
            "average_precision": rare,
            "precision": rare,
            "f1": 2 * rare / (1 + rare),
            "brier": rare * (1 - rare),
        }
    return scores.get(meaning.name)


def _metric(wish: RequestedMetric, chance: float | None) -> Metric:
    meaning = known(wish.name)
    better: Comparison = "less_than" if meaning and not meaning.higher_is_better else "greater_than"
    example = f'--metric "{wish.name}{">" if better == "greater_than" else "<"}VALUE"'
    if wish.threshold is None or wish.comparison is None:
        if chance is None:
            hint = "" if meaning else f" Or use a standard metric. {choices(wish.name, KNOWN)}"
            raise GrdError(f"No threshold can be proposed for {wish.name}. Give one: {example}.{hint}")
        proposed = chance + 0.4 * (1 - chance) if better == "greater_than" else 0.75 * chance
        return Metric(name=wish.name, comparison=better, threshold=_rounded(proposed))
    if meaning and wish.comparison not in (better, "equal_to"):
        raise GrdError(f"A {'higher' if meaning.higher_is_better else 'lower'} {wish.name} is better. Write {example}.")
    if meaning and meaning.higher_is_better and wish.threshold > 1:
        raise GrdError(f"{wish.name} is at most 1. For a percentage, write {wish.threshold:g}%.")
    return Metric(name=wish.name, comparison=wish.comparison, threshold=wish.threshold, strict=wish.strict)


def _falsification(metric: Metric, chance: float | None) -> tuple[list[Criterion], str]:
    if metric.comparison == "equal_to":
        return [], f"No falsification criterion follows from {metric.name} {metric.goal}: add your own."
    worse: Comparison = "less_than" if metric.comparison == "greater_than" else "greater_than"
    if chance is None or metric.met_by(chance):
        miss = 0.3 * abs(metric.threshold) or 0.1
        level = metric.threshold - miss if worse == "less_than" else metric.threshold + miss
        why = "misses the threshold by more than tuning tends to fix"
    else:
        # The whole interval must be on the far side, which a level nearer to chance would hardly ever allow.
        level, why = (chance + metric.threshold) / 2, "is nearer to no skill at all than to the threshold"
    if not compare(metric.threshold, worse, _rounded(level)):
        level = _rounded(level)
    criterion = Criterion(metric=metric.name, comparison=worse, threshold=level)
    return [criterion], f"The hypothesis is refuted by {criterion}, which {why}."


def _roles(report: DataReport) -> tuple[str | None, str | None, list[str]]:
    """The group and time columns: those that were named, or else the one that the data suggests."""
    if report.group or report.time:
        return report.group or None, report.time or None, []
    if time := next((name for name in report.likely_times if report.column(name).in_order), None):
        return None, time, [f"{time} is taken as time, because the rows are in its order. Remove it if that is wrong."]
    if group := next(iter(report.likely_groups), None):
        return group, None, [f"{group} is taken as the group, because its rows are alike. Remove it if that is wrong."]
    return None, None, []


def _evaluation(
    report: DataReport, target: Target, group: str | None, time: str | None, *, regression: bool
) -> Evaluation:
    if report.rows < 2 * _FOLDS:
        raise GrdError(f"{report.source} has {report.rows} rows, too few to hold any out. Gather more.")
    if time:
        why = f"Each fold is scored on rows later in {time} than those it learned from, as it would be in use."
        return Evaluation(strategy="time-series-split", k_folds=_FOLDS, justification=why)
    if group:
        if (groups := report.column(group).distinct) < 2:
            raise GrdError(f"{group} has one value, so no group can be held out. Name another group column.")
        why = f"All the rows of one {group} stay in one fold, so the score is for those that the model has not seen."
        return Evaluation(strategy="group-k-fold", k_folds=min(_FOLDS, groups), justification=why)
    rarest = report.rows if regression else target.classes[-1][1]
    if report.rows >= _HOLDOUT_ROWS and rarest >= _HOLDOUT_RAREST:
        why = f"With {report.rows:,} rows, one held-out fifth gives a precise score for a fifth of the work."
        return Evaluation(strategy="holdout", test_size=0.2, justification=why)
    if regression:
        why = f"Cross-validation scores each of the {report.rows:,} rows once, which is steadier than one split."
        return Evaluation(strategy="k-fold", k_folds=_FOLDS, justification=why)
    if rarest < 2:
        raise GrdError(
            f"The class {target.classes[-1][0]} of {target.name} has one row, so it cannot be both learned and "
            "scored. Merge it with another class or remove it."
        )
    why = f"Folds are stratified, so that each has its share of the rarest class's {rarest:,} rows."
    return Evaluation(strategy="stratified-k-fold", k_folds=min(_FOLDS, rarest), justification=why)


def _read(report: DataReport, time: str | None) -> dict[str, Any]:
    """The reader's options, with the format of the time column where pandas would have to guess it."""
    form = report.column(time).date_format if time else None
    if form in (None, "ISO8601") or reader(Path(report.source), {})[0] not in ("read_csv", "read_excel"):
        return report.read
    return {"parse_dates": [time], "date_format": form} | report.read


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")


def _yaml(value: Any) -> str:
    """One line of YAML. Text is quoted unless it is plainly a word, and can never open an HTML comment."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_yaml(name)}: {_yaml(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    if isinstance(value, float) and "e" in repr(value):
        return f"{value:.15e}"  # YAML takes 1e-05, with no point, for text
    if not isinstance(value, str):
        return json.dumps(value)
    if re.fullmatch(r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[A-Za-z][\w./-]*", value, re.ASCII):
        return value
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(letter if letter.isprintable() and letter not in "<>=" else _escaped(letter) for letter in quoted)


def _escaped(letter: str) -> str:
    return f"\\x{ord(letter):02x}" if ord(letter) < 256 else f"\\U{ord(letter):08x}"
