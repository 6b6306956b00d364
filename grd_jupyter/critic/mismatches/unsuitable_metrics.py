"""A metric that is computed correctly, and says little about this task."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.mismatches.values import mismatch
from grd_jupyter.critic.scores import recomputing
from grd_jupyter.critic.scores.claims import Claim, folds_of
from grd_jupyter.critic.scores.other_class import OF_ONE_CLASS
from grd_jupyter.evaluator.metrics import KNOWN, known
from grd_jupyter.evaluator.predictions import compute, constant
from grd_jupyter.study.records import Finding

_DOMINANT_CLASS = 0.8
"""From here on, the share of one class reads as a good accuracy."""
_READS_AS_SKILL = 2 / 3
"""An accuracy from here on is not taken for chance, so it hides that a model only ever names one class."""
_LEAST_ERRORS_REMOVED = 0.25
"""Of a constant's. An accuracy of 0.984, where one class has 98.1% of the rows, removes a sixth."""
_MOST_ERRORS = 0.5
"""A spam filter at 0.96, where 87% of the messages are wanted, removes two thirds. Its accuracy tells of real skill."""
_CLEARLY_ABOVE_CHANCE = 0.6
"""A balanced accuracy of two classes."""
_HIDDEN_BY_ACCURACY = 0.1
"""Accuracy is this far above balanced accuracy where a model misses over a fifth of a rare class."""


def findings(context: Context) -> Iterator[Finding]:
    if finding := _without_the_rare_class(context) or accuracy_of_one_class(context):
        yield finding
    if finding := _classes_as_quantities(context):
        yield finding


def _without_the_rare_class(context: Context) -> Finding | None:
    """The test rows all have the dominant class. On rows of a rare class alone, an accuracy is an honest recall."""
    accuracies = [claim for claim in context.claims if claim.metric == KNOWN["accuracy"] and context.folds(claim)]
    truths = [context.trace.scores[at].truth for claim in context.claims for at in claim.scores]
    if context.run.objective or not (accuracies and truths):
        return None
    classes = np.unique(np.concatenate([truth.ravel() for truth in truths]))
    trained_on = context.folds(accuracies[-1])[-1].fit.target
    if len(classes) > 1 or trained_on is None or np.mean(trained_on == classes[0]) < _DOMINANT_CLASS:
        return None
    message = (
        "The test rows are all of the commonest class, so always naming that gets an accuracy of 1. The score says "
        "nothing about the other classes."
    )
    return mismatch(accuracies[-1], message, "Split with `stratify=y`, on data with enough rows of each class.", None)


def accuracy_of_one_class(context: Context) -> Finding | None:
    """A high accuracy that is the share of the commonest class, with no report or other metric to show that."""
    accuracy = KNOWN["accuracy"]
    claims = [claim for claim in context.claims if claim.metric == accuracy and not claim.is_our_own]
    alike = [claim for claim in context.claims if _hides_rare_classes(context, claim)]
    names = {context.trace.scores[at].name for claim in alike for at in claim.scores}
    if context.run.objective or len(claims) + len(alike) < len(context.claims):
        return None
    claims = claims or [claim for claim in alike if claim.metric and not claim.metric.name.endswith("_weighted")]
    if not claims:
        return None
    if any(known(call.name) != accuracy and call.name not in names for call in context.trace.scores):
        return None
    best = max(claims, key=lambda claim: claim.value)
    folds = folds_of(context.evaluations, best)
    if not folds or not context.can_recompute(best):
        return None
    rows = recomputing.pooled(folds)
    share, balanced = constant(accuracy, rows), compute(KNOWN["balanced_accuracy"], rows)
    value = best.value if best.metric == accuracy else compute(accuracy, rows) or 0.0
    names_one_class = rows.predicted is not None and len(np.unique(rows.predicted)) == 1
    least_share = _READS_AS_SKILL if names_one_class and value >= _READS_AS_SKILL else _DOMINANT_CLASS
    if share is None or balanced is None or not least_share <= share < 1:
        return None
    is_of_the_common_class = best.metric is not None and best.metric.name in OF_ONE_CLASS
    if is_of_the_common_class and balanced >= _CLEARLY_ABOVE_CHANCE:  # with class weights, a low accuracy is meant
        return None
    errors_removed = (value - share) / (1 - share)
    has_skill = errors_removed >= _LEAST_ERRORS_REMOVED
    if has_skill and value - balanced < _HIDDEN_BY_ACCURACY:
        return None
    says = "little" if has_skill else "next to nothing"
    message = (
        f"An accuracy of {value:.3g} says {says} here: always naming the commonest class gets "
        f"{share:.3g}. With the classes counted equally, it is {balanced:.3g}."
    )
    if is_of_the_common_class:
        message = f"This {best.name} is that of the commonest class, and so tells no more than the accuracy. {message}"
    elif best.metric != accuracy:
        message = f"A micro-averaged {best.name} is the accuracy. {message}"
    fix = "Report `balanced_accuracy_score` or `classification_report`, which show how the rare classes fare."
    if not has_skill:
        return mismatch(best, message, fix, None)
    return mismatch(best, message, fix, None, "note" if errors_removed >= _MOST_ERRORS else "warning")


def _hides_rare_classes(context: Context, claim: Claim) -> bool:
    """A weighted F1 does so just as accuracy does, and so does an F1 whose positive class is the common one."""
    if claim.metric is None or not context.can_recompute(claim):  # one over chosen classes has another value than ours
        return False
    if claim.metric.name in OF_ONE_CLASS:
        truth = recomputing.pooled(folds_of(context.evaluations, claim)).truth
        return bool(np.mean(truth == 1) >= _DOMINANT_CLASS)
    return claim.metric.name.endswith(("_weighted", "_micro"))


def _classes_as_quantities(context: Context) -> Finding | None:
    """A yes-or-no classifier with only regression metrics. Those suit its probabilities, or a scale of grades."""
    for claim in context.claims:
        folds = folds_of(context.evaluations, claim)
        calls = [context.trace.predictions[at] for at in claim.predictions]
        if not (folds and claim.metric and claim.metric.is_regression):
            return None
        if any(call.classes is None or len(call.classes) != 2 for call in calls):
            return None
        if any(fold.predicted is None or len(np.unique(fold.predicted)) > 2 for fold in folds):
            return None
    claim = context.main_claim
    message = f"The model chooses between two classes, and is judged only by {claim.name}, which is for quantities."
    return mismatch(claim, message, "Report `classification_report` or `roc_auc_score`.", None, "warning")
