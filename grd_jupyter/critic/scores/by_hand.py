"""Scores for which no metric function was called, such as `correct / total` or an entry of Keras's `History`.

A number that the code showed is linked to the predictions that give it, and from then on is a score like any other.
"""

from __future__ import annotations

import functools
import itertools
import re
import statistics
from collections.abc import Container, Iterator, Mapping, Sequence

import numpy as np

from grd_jupyter.critic.scores import recomputing
from grd_jupyter.critic.scores.claims import agrees
from grd_jupyter.critic.scores.folds import Calls
from grd_jupyter.critic.scores.printed import PrintedNumbers
from grd_jupyter.critic.scores.target_scale import rescaled, to_recorded_units
from grd_jupyter.critic.trace.datasets import Dataset
from grd_jupyter.critic.trace.model import EpochScores, Prediction, Score, Trace
from grd_jupyter.evaluator.metrics import KNOWN, Known, known
from grd_jupyter.evaluator.predictions import compute
from grd_jupyter.instrument.hashing import Array, sorted_set

_OF_CLASSES = ("accuracy", "balanced_accuracy", "f1", "precision", "recall", "roc_auc")
_OF_VALUES = ("rmse", "mse", "mae", "r2", "mape")
_FEWEST_ROWS = 10
"""Fewer predictions are a demonstration."""
_TABLE_ROW = re.compile(r"^\d+( .*?)?( +-?\d[\d.]*){5}.*$", re.MULTILINE)
"""A wide row of a printed frame. Among the hundreds of numbers in `table.head()`, some equal any score."""
_LISTED_SHARE = 0.25
"""Of a line's scores. One of thirty is in any printed table of predictions by chance."""
_MAGNIFIED_ROUNDING = 5e-5
"""Relative. A network's output is transformed back in single precision."""
_MOST_PREDICTIONS = 2000
"""The latest so many are looked at, which only bounds the time."""


def with_scores_by_hand(trace: Trace, datasets: Sequence[Dataset], printed: str, logged: Mapping[str, float]) -> Trace:
    scored = {at for score in trace.scores for at in score.predictions}
    unscored = [at for at, call in enumerate(trace.predictions) if at not in scored and call.truth is not None]
    if any(map(known, logged)):  # those are the scores on trial, and `claims.trace_back` finds their predictions
        printed, unscored = "", []
    if not (unscored or trace.histories):
        return trace
    printed = _TABLE_ROW.sub("", printed)
    shown, fits = PrintedNumbers(printed), list(trace.fits)
    unscored = unscored[-_MOST_PREDICTIONS:]
    added = list(_of_predictions(trace, unscored, shown))
    if not added and (transformed_back := _in_recorded_units(trace, datasets, unscored)):
        added = list(
            _of_predictions(transformed_back, unscored, PrintedNumbers(printed, tolerance=_MAGNIFIED_ROUNDING))
        )
    for history in trace.histories:
        call = trace.predictions[history.prediction]
        if (value := _reported_epoch(history, shown, logged)) is not None and call.fit is not None:
            added.append(_score(call, history.name, (history.prediction,), history.truth, None, value))
            if value != history.values[-1]:  # to report the best epoch is to stop there
                fits[call.fit] = fits[call.fit].model_copy(update={"watched": (call.rows,)})
    return trace.model_copy(update={"scores": _in_order(trace.scores, added), "fits": tuple(fits)})


def _in_recorded_units(trace: Trace, datasets: Sequence[Dataset], unscored: list[int]) -> Trace | None:
    """With the predictions as they are after `np.exp` or `inverse_transform`. None if no target was transformed."""
    predictions = list(trace.predictions)
    ways_back = functools.cache(lambda at: to_recorded_units(trace, datasets, trace.fits[at]))
    for at in unscored:
        call = predictions[at]
        if call.fit is None or call.truth is None or "predict" not in call.outputs or _are_classes(call):
            continue
        is_of_the_same_table = trace.tables[call.rows].origin == trace.tables[trace.fits[call.fit].rows].origin
        if is_of_the_same_table and (found := ways_back(call.fit)):
            back, target = found
            predictions[at] = rescaled(call, back, target[trace.tables[call.rows].ids])
    is_changed = any(new is not old for new, old in zip(predictions, trace.predictions, strict=True))
    return trace.model_copy(update={"predictions": tuple(predictions)}) if is_changed else None


def _reported_epoch(history: EpochScores, shown: PrintedNumbers, logged: Mapping[str, float]) -> float | None:
    metric, values = known(history.name), history.values
    best = max(values) if metric and metric.higher_is_better else min(values)
    reported = {
        value for value in values if shown.has(value, metric) or any(agrees(each, value) for each in logged.values())
    }
    # A report's 0.77 is the last epoch's 0.766, although the best one's 0.770 rounds to it too.
    last = values[-1]
    is_told_from_the_last = shown.has(best, metric, unless=[last]) or any(
        agrees(each, best) > agrees(each, last) for each in logged.values()
    )
    if is_told_from_the_last and reported != set(values):  # a list of all epochs picks none
        return best
    return last if last in reported else None


def _of_predictions(trace: Trace, unscored: list[int], shown: PrintedNumbers) -> Iterator[Score]:
    """If one score of a line is shown, all of that line's count: the others are the candidates that it beat."""
    lines: dict[str, dict[int | None, list[int]]] = {}
    for at in unscored:
        call = trace.predictions[at]
        lines.setdefault(call.place, {}).setdefault(call.fit, []).append(at)
    explained = {(metric.name, score.value) for score in trace.scores if (metric := known(score.name))}
    for by_model in reversed(lines.values()):  # a final score equals that of the last epoch, and is the one shown
        pooled = [tuple(calls) for calls in by_model.values()]  # batch by batch, or row by row
        singly = [(at,) for calls in pooled for at in calls]
        readings: list[Sequence[Calls]] = [pooled] if pooled == singly else [pooled, singly]
        if len(pooled) > 1 and _are_of_different_rows(trace, pooled):  # errors that are collected over a walk forward
            readings.append([tuple(at for (at,) in singly)])
        for name in _OF_CLASSES if _are_classes(trace.predictions[singly[0][0]]) else _OF_VALUES:
            found = (_if_shown(trace, evaluations, KNOWN[name], shown, explained) for evaluations in readings)
            scores = next(filter(None, found), [])
            explained.update((score.name, score.value) for score in scores)
            yield from scores


def _are_of_different_rows(trace: Trace, evaluations: Sequence[Calls]) -> bool:
    ids = np.concatenate([trace.tables[trace.predictions[at].rows].ids for calls in evaluations for at in calls])
    return len(sorted_set(ids)) == len(ids)


def _if_shown(
    trace: Trace, evaluations: Sequence[Calls], metric: Known, shown: PrintedNumbers, explained: Container[object]
) -> list[Score]:
    scores = [score for calls in evaluations if (score := _computed(trace, calls, metric))]
    values = [score.value for score in scores if score.value is not None]
    if not values:
        return []
    new = [value for value in values if (metric.name, value) not in explained]
    summaries = [value for value in (values[-1], statistics.fmean(values)) if (metric.name, value) not in explained]
    # An earlier line still counts if its best is that number: then it is the sweep that chose the final model.
    if len(values) > 1:
        summaries.append(max(values) if metric.higher_is_better else min(values))
    is_listed = sum(shown.has(value, metric) for value in new) >= _LISTED_SHARE * len(values)
    is_named = any(shown.has_by_name(value, metric) for value in new)
    return scores if is_listed or is_named or any(shown.has(value, metric) for value in summaries) else []


def _are_classes(call: Prediction) -> bool:
    return call.classes is not None or (call.truth is not None and bool(np.isin(call.truth, (0, 1)).all()))


def _given(call: Prediction, metric: Known) -> Array | None:
    """What the code would have handed to the metric."""
    predicted = call.outputs.get("predict")
    if metric.is_regression:
        return predicted
    if call.classes is not None and metric.needs == "labels" and predicted is not None:
        return predicted
    probabilities = call.outputs.get("predict_proba", predicted if call.classes is None else None)
    if probabilities is None or metric.needs != "labels":
        return probabilities
    if probabilities.ndim == 1:  # a booster's `predict`
        return (probabilities > 0.5).astype(float)
    return None if call.classes is None else np.asarray(call.classes[probabilities.argmax(axis=1)])


def _computed(trace: Trace, at: Calls, metric: Known) -> Score | None:
    calls = [trace.predictions[each] for each in at]
    given = [part for call in calls if (part := _given(call, metric)) is not None]
    truth = np.concatenate([call.truth for call in calls if call.truth is not None])
    if len(given) < len(calls) or len(truth) < _FEWEST_ROWS:
        return None
    score = _score(calls[0], metric.name, at, truth, np.concatenate(given), None)
    fold = recomputing.of_score(trace, score, metric)
    return score.model_copy(update={"value": compute(metric, fold)}) if fold else None


def _score(call: Prediction, name: str, at: Calls, truth: Array, given: Array | None, value: float | None) -> Score:
    return Score(
        key=f"{call.key}/{name}",
        name=name,
        value=value,
        site=call.site,
        place=call.place,
        scope=call.scope,
        predictions=at,
        truth=truth,
        given=given,
    )


def _in_order(called: tuple[Score, ...], added: list[Score]) -> tuple[Score, ...]:
    """Each added score comes when its predictions were made, since the last score is taken for the result."""
    times = itertools.accumulate((max(score.predictions, default=0) for score in called), max)
    timed = [*zip(times, called, strict=True), *((max(score.predictions), score) for score in added)]
    return tuple(score for _, score in sorted(timed, key=lambda pair: pair[0]))
