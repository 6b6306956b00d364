"""A logged number that is another quantity than the one whose name it has."""

from __future__ import annotations

import math
import statistics
from dataclasses import replace

import numpy as np

from grd_jupyter.critic import leaks
from grd_jupyter.critic.context import Context
from grd_jupyter.critic.mismatches.values import UNPACK_IN_ORDER, held_out_value, mismatch, recomputed
from grd_jupyter.critic.scores.claims import Claim, agrees, folds_of, mean_of, recomputations
from grd_jupyter.critic.scores.other_class import flattering_scores
from grd_jupyter.evaluator.metrics import KNOWN, Known, known
from grd_jupyter.evaluator.predictions import constant
from grd_jupyter.study.records import Finding


def finding_about(context: Context, claim: Claim) -> Finding | None:
    for test in (_one_fold, _other_metric, _other_class, _other_scale, _averaged, _untraced) if claim.logged else ():
        if finding := test(context, claim, known(claim.name)):
            return finding
    return None


def _one_fold(context: Context, claim: Claim, _: Known | None) -> Finding | None:
    folds = leaks.other_folds(context, claim)
    if not folds:
        return None
    values = [context.trace.scores[at].value or 0.0 for at in folds]
    mean = mean_of(context.evaluations, folds)
    if claim.measures == "rmse" and known(context.trace.scores[folds[0]].name) == KNOWN["mse"]:
        mean = statistics.fmean(map(math.sqrt, values))
    message = (
        f"{claim.value:.4g} is the score of one of {len(folds)} folds, which range from {min(values):.3g} to "
        f"{max(values):.3g}."
    )
    return mismatch(claim, message, "Report the mean over the folds, or the list of them.", mean)


def _other_metric(context: Context, claim: Claim, metric: Known | None) -> Finding | None:
    real = known(claim.measures)
    if not (metric and real) or real.name.split("_")[0] == metric.name.split("_")[0] != "log":
        return None
    right = recomputed(context, claim, metric)
    if right is not None and agrees(claim.value, right):
        return None
    message = f"The value reported as {claim.name} is the {real.name} of the predictions."
    return mismatch(claim, message, f"Compute {metric.name}, or name the metric {real.name} in the objective.", right)


def _other_class(context: Context, claim: Claim, metric: Known | None) -> Finding | None:
    """A hand-made score of the commoner class 0, as from a confusion matrix that is unpacked in the wrong order."""
    if not (metric and claim.found == "recomputed" and metric.needs == "labels"):
        return None
    is_of_class_0 = any(agrees(claim.value, each) for each in flattering_scores(context.evaluations, claim, metric))
    if not (is_of_class_0 and leaks.target_is_raw(context, claim)):
        return None
    message = f"{claim.value:.4g} is the {claim.name} of class 0, the commoner one, and not of class 1."
    return mismatch(claim, message, UNPACK_IN_ORDER, recomputed(context, claim, metric))


def _other_scale(context: Context, claim: Claim, metric: Known | None) -> Finding | None:
    """An error of a transformed target, held against a threshold that was plainly meant for the target itself."""
    goal = (
        next((each for each in context.require_objective().metrics if each.name == claim.name), None)
        if context.run.objective
        else None
    )
    folds = folds_of(context.evaluations, claim)
    if not (goal and metric and folds and metric.name in ("mse", "rmse", "mae")) or leaks.target_is_raw(context, claim):
        return None
    flat = constant(metric, folds[0])
    if flat is None or goal.threshold < 2 * flat:
        return None
    message = (
        f"{claim.name} is measured on a transformed target, on which even a constant gets {flat:.3g}. "
        f"The threshold of {goal.threshold:g} is in the target's own units."
    )
    return mismatch(claim, message, "Transform the predictions back before scoring them.", None)


def _averaged(context: Context, claim: Claim, metric: Known | None) -> Finding | None:
    """The right function, asked another question: of a class average, or of labels in the place of scores."""
    call = context.trace.scores[claim.scores[0]] if claim.scores else None
    if not (call and metric) or call.weighted or call.truth.ndim != 1 or len(np.unique(call.truth)) > 50:
        return None
    folds, binary = folds_of(context.evaluations, claim), len(np.unique(call.truth)) == 2
    if metric.needs == "ranking" and call.given is not None and len(np.unique(call.given)) <= 2 and binary:
        outputs = [context.trace.predictions[at].outputs for at in call.predictions]
        if outputs and np.array_equal(outputs[0].get("predict", np.empty(0)), call.given):
            right = held_out_value(context, claim)
            message = (
                f"{call.name} was given predicted classes, not scores, so it measures one cut-off and not the ranking."
            )
            return mismatch(claim, message, "Pass `model.predict_proba(X_test)[:, 1]`.", right)
    if metric.needs != "labels" or call.average not in ("macro", "weighted", "micro") or not folds:
        return None
    declared = metric.name.partition("_")[2]
    if declared == call.average or (not declared and not binary and call.average != "micro"):
        return None
    right = recomputed(context, claim, metric)
    if right is None or agrees(claim.value, right):
        return None
    goals = context.run.objective.metrics if context.run.objective else ()
    decides = any(goal.name == claim.name and goal.met_by(claim.value) and not goal.met_by(right) for goal in goals)
    meant = f"{declared} average" if declared else "value for the positive class" if binary else "macro average"
    message = f"{claim.name} is the {call.average} average over the classes, and not the {meant}."
    fix = f"Leave out `average=`, or name the metric {metric.name.split('_')[0]}_{call.average} in the objective."
    return mismatch(claim, message, fix, right, "blocker" if decides or declared else "warning")


def _untraced(context: Context, claim: Claim, metric: Known | None) -> Finding | None:
    """A number that no observed evaluation gives, or that was computed on some of a model's predictions only."""
    partial = claim.found == "called" and not claim.predictions and not claim.scores[1:]
    if partial:
        size = len(context.trace.scores[claim.scores[0]].truth)
        larger = [
            at
            for at, each in enumerate(context.trace.predictions)
            if each.truth is not None and len(each.truth) > size and not context.evaluations.in_sample([at])
        ]
        claim = replace(claim, predictions=tuple(larger)) if len(larger) == 1 else claim
    if not (metric and claim.predictions and (partial or claim.found == "assumed")):
        return None
    values = recomputations(context.evaluations, claim.predictions, metric)
    called = [
        each
        for each in context.evaluations.of_scores
        if known(context.trace.scores[each[0]].name) == metric
        and set(claim.predictions) == {at for score in each for at in context.trace.scores[score].predictions}
    ]
    values = [
        value for each in called if not partial and (value := mean_of(context.evaluations, each)) is not None
    ] + values
    if not values:
        return None
    sign = 1 if metric.higher_is_better else -1
    flatters = all(sign * (claim.value - value) > 0.02 * abs(value) for value in values)
    fix = "Compute it from all the held-out predictions, with the function from sklearn.metrics."
    if partial:
        held_out = len(context.trace.tables[context.trace.predictions[claim.predictions[0]].rows])
        message = f"{claim.name} was computed on {size:,} of the {held_out:,} held-out rows."
        return mismatch(claim, message, fix, values[0]) if flatters else None
    # A hand-made cut-off or an ensemble is an innocent reason; one model's plain predictions leave none.
    calls = [context.trace.predictions[at] for at in claim.predictions]
    only_model = len(calls) == sum(
        not context.evaluations.in_sample([at]) for at in range(len(context.trace.predictions))
    )
    plain = only_model and (
        bool(called)
        or metric.needs != "labels"
        or all(set(call.outputs) == {"predict"} and call.classes is not None for call in calls)
    )
    message = (
        f"{claim.name} is reported as {claim.value:.4g}, but the held-out predictions on {claim.site} give "
        f"{values[0]:.4g}."
    )
    if plain and flatters and (called or not metric.is_regression or leaks.target_is_raw(context, claim)):
        return mismatch(claim, message, fix, values[0])
    return mismatch(
        claim, f"{message} It may come from a cut-off, a blend or a scale that was not observed.", fix, None, "warning"
    )
