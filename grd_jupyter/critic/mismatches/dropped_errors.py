"""The finding about a score of only those test rows that the model got nearly right."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.mismatches.values import mismatch
from grd_jupyter.critic.scores.claims import Claim, recomputations
from grd_jupyter.critic.trace.datasets import as_float32
from grd_jupyter.critic.trace.model import Prediction, Score
from grd_jupyter.instrument.hashing import Array, hash_rows
from grd_jupyter.study.records import Finding

_FEWEST_KEPT, _FEWEST_DROPPED = 20, 3
"""Three rows that were dropped for another reason are the worst of so many less than once in 400 times."""
_MOST_PREDICTIONS = 20
"""The latest so many are looked at, which only bounds the time."""


def findings(context: Context) -> Iterator[Finding]:
    """Not where the score of all the rows is there too. A part of them, such as one region's, has large errors too."""
    scored = {at for claim in context.claims for at in claim.predictions}
    unscored = [at for at in range(len(context.trace.predictions)) if at not in scored][-_MOST_PREDICTIONS:]
    for claim in context.claims:
        if claim.metric and claim.metric.is_regression and len(claim.scores) == 1 and not claim.predictions:
            found = (_finding(context, claim, at) for at in reversed(unscored))
            if finding := next(filter(None, found), None):
                yield finding


def _finding(context: Context, claim: Claim, at: int) -> Finding | None:
    assert claim.metric
    prediction = context.trace.predictions[at]
    is_kept = _rows_in(context.trace.scores[claim.scores[0]], prediction)
    if is_kept is None or not _are_the_others_the_worst(prediction, is_kept):
        return None
    if claim.metric.name == "mape" and not np.all(prediction.truth):  # it is not defined where a label is 0
        return None
    of_all_rows = next(iter(recomputations(context.evaluations, (at,), claim.metric)), None)
    if of_all_rows is None or not claim.overstates(of_all_rows):
        return None
    message = (
        f"{claim.name} leaves out {np.count_nonzero(~is_kept):,} of the {len(is_kept):,} test rows, and those are the "
        "ones with the largest errors. New rows cannot be sorted out that way."
    )
    fix = "Score all the test rows. For a score that outliers move less, use `median_absolute_error`."
    return mismatch(claim, message, fix, of_all_rows)


def _rows_in(score: Score, prediction: Prediction) -> Array | None:
    """Which of the predicted rows the metric was given; None if it was given any other."""
    predicted = prediction.outputs.get("predict")
    if predicted is None or prediction.truth is None or score.given is None:
        return None
    if predicted.shape != prediction.truth.shape or score.given.shape != score.truth.shape:
        return None
    every = hash_rows(as_float32(np.column_stack([prediction.truth, predicted])))
    given = hash_rows(as_float32(np.column_stack([score.truth, score.given])))
    return np.isin(every, given) if np.isin(given, every).all() else None


def _are_the_others_the_worst(prediction: Prediction, is_kept: Array) -> bool:
    """Whether each of their errors is beyond all the kept ones, as an amount or as a share of the label."""
    assert prediction.truth is not None
    if np.count_nonzero(is_kept) < _FEWEST_KEPT or np.count_nonzero(~is_kept) < _FEWEST_DROPPED:
        return False
    amounts = prediction.outputs["predict"] - prediction.truth
    with np.errstate(all="ignore"):
        for errors in (amounts, amounts / prediction.truth):
            kept, others = errors[is_kept], errors[~is_kept]
            if np.isfinite(errors).all() and ((others < kept.min()) | (others > kept.max())).all():
                return True
    return False
