"""A metric that was given the predictions in the place of the labels."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.mismatches.values import REPORTS, held_out_value, mismatch, recomputed
from grd_jupyter.critic.scores import recomputing
from grd_jupyter.critic.scores.claims import NOTICEABLE_LOSS, Claim, agrees
from grd_jupyter.critic.trace.model import Score
from grd_jupyter.evaluator.metrics import known
from grd_jupyter.study.records import Finding, Severity

_NEARLY_ALL = 0.99
"""A few of the labels that we traced may be those of rows that only look alike."""
_FAR_OFF = 0.25
"""Precision and recall often differ by a tenth, and a reader who takes one for the other is not misled much."""
_FEWEST_OF_A_CLASS = 20
"""In a smaller class, a few rows decide both numbers."""


def finding_about(context: Context, claim: Claim) -> Finding | None:
    return _against_itself(context, claim) or _swapped(context, claim)


def _against_itself(context: Context, claim: Claim) -> Finding | None:
    """A perfect score, where the rows' labels are known and the predictions are not those."""
    for call in (context.trace.scores[at] for at in claim.scores[:1]):
        if len(call.predictions) != 1 or call.value is None:
            continue
        prediction = context.trace.predictions[call.predictions[0]]
        labels, predicted = prediction.truth, prediction.outputs.get("predict")
        if labels is None or predicted is None or labels.shape != predicted.shape:
            continue
        if np.isclose(labels, predicted).mean() > _NEARLY_ALL:
            continue
        if np.array_equal(call.truth, predicted) and (call.given is None or np.array_equal(call.given, predicted)):
            message = f"{claim.name} compares the model's predictions with themselves, and not with the labels."
            return mismatch(claim, message, "Pass the true labels.", held_out_value(context, claim))
    return None


def _swapped(context: Context, claim: Claim) -> Finding | None:
    calls, metric = [context.trace.scores[at] for at in claim.scores], known(claim.name)
    if not (calls and metric and calls[0].swapped and calls[0].value is not None):
        return None
    right = recomputed(context, claim, recomputing.averaged_as_in(calls[0], metric))
    if right is None or agrees(claim.value, right):
        return None
    message = (
        f"{calls[0].name} was given the predictions first and the truth second, so {claim.value:.4g} is not the "
        f"{claim.name}."
    )
    severity: Severity = "blocker" if claim.logged or claim.overstates(right) else "warning"
    return mismatch(claim, message, f"Pass the truth first: `{calls[0].name}(y_true, y_pred)`.", right, severity)


def swapped_reports(context: Context) -> Iterator[Finding]:
    """With its arguments swapped, a report has the right accuracy, and gives each precision as the recall."""
    told = set()
    for claim in context.claims:
        for call in context.trace.scores:
            is_of_claim = bool(call.predictions) and set(call.predictions) <= set(claim.predictions)
            if not (call.swapped and call.name in REPORTS and is_of_claim) or call.place in told:
                continue
            shown, recall = _most_distorted_recall(call)
            if abs(shown - recall) < NOTICEABLE_LOSS:
                continue
            told.add(call.place)
            yield Finding(
                code="metric_mismatch",
                severity="blocker" if abs(shown - recall) >= _FAR_OFF else "warning",
                message=f"{call.name} was given the predictions first and the truth second, so precision and recall "
                f"have changed places. One class is shown with a recall of {shown:.2f}, and has {recall:.2f}.",
                fix=f"Pass the truth first: `{call.name}(y_true, y_pred)`.",
                site=call.site,
            )


def _most_distorted_recall(call: Score) -> tuple[float, float]:
    """A class's precision, which a swapped report shows as its recall, and its recall."""
    if call.given is None or call.truth.ndim != 1 or call.given.shape != call.truth.shape:
        return 0.0, 0.0
    pairs = [(0.0, 0.0)]
    for label in np.unique(call.truth):
        is_true, is_predicted = call.truth == label, call.given == label
        if is_true.sum() >= _FEWEST_OF_A_CLASS and is_predicted.any():
            pairs.append((float(is_true[is_predicted].mean()), float(is_predicted[is_true].mean())))
    return max(pairs, key=lambda pair: abs(pair[0] - pair[1]))
