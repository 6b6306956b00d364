"""A score of the commoner class 0, as from `tp, fn, fp, tn = confusion_matrix(...).ravel()`."""

from __future__ import annotations

import numpy as np

from grd_jupyter.critic.scores.claims import Claim, folds_of
from grd_jupyter.critic.scores.folds import Evaluations
from grd_jupyter.critic.scores.recomputing import pooled
from grd_jupyter.evaluator.metrics import Known
from grd_jupyter.evaluator.predictions import Scored, compute

OF_ONE_CLASS = ("precision", "recall", "f1")
_RARE_CLASS = 0.4
"""Up to this share of the rows, class 1 is the one that a precision or a recall is meant to be of."""


def flattering_scores(evaluations: Evaluations, claim: Claim, metric: Known) -> list[float]:
    """Class 0's score, pooled and as the mean over folds, if that overstates the score of the rare class 1."""
    folds = folds_of(evaluations, claim, metric)
    if not folds or any(fold.predicted is None for fold in folds):
        return []
    rows = pooled(folds)
    if set(np.unique(rows.truth)) != {0, 1} or rows.truth.mean() > _RARE_CLASS:
        return []
    right, other = compute(metric, rows), _of_class_0(metric, rows)
    if right is None or other is None or not Claim(metric.name, other, "called").overstates(right):
        return []
    return [other, float(np.mean([_of_class_0(metric, fold) or 0.0 for fold in folds]))]


def _of_class_0(metric: Known, rows: Scored) -> float | None:
    assert rows.predicted is not None
    return compute(metric, Scored(1 - rows.truth, 1 - rows.predicted))
