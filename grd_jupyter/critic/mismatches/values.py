"""A score's right value, and the finding that gives it."""

from __future__ import annotations

import statistics

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.scores.claims import Claim, folds_of, recomputations
from grd_jupyter.critic.scores.recomputing import pooled
from grd_jupyter.evaluator.metrics import Known, known
from grd_jupyter.evaluator.predictions import Scored, compute
from grd_jupyter.study.records import Finding, Severity

REPORTS = ("classification_report", "precision_recall_fscore_support")
UNPACK_IN_ORDER = "Use the function from sklearn.metrics. A confusion matrix unpacks as `tn, fp, fn, tp`."


def mismatch(claim: Claim, message: str, fix: str, value: float | None, severity: Severity = "blocker") -> Finding:
    return Finding(
        code="metric_mismatch",
        severity=severity,
        message=message,
        fix=fix,
        site=claim.site,
        reported={claim.name: claim.value},
        corrected=None if value is None else {claim.name: value},
        corrected_by="" if value is None else "computed from the recorded predictions",
    )


def recomputed(context: Context, claim: Claim, metric: Known | None) -> float | None:
    values = [compute(metric, fold) for fold in folds_of(context.evaluations, claim, metric) if metric]
    return statistics.fmean(value for value in values if value is not None) if values and None not in values else None


def regression_rows(context: Context, claim: Claim) -> Scored | None:
    """All the test rows behind a regression's score, if our formula gives that score from them."""
    if claim.metric and claim.metric.is_regression and context.can_recompute(claim):
        return pooled(folds_of(context.evaluations, claim))
    return None


def held_out_value(context: Context, claim: Claim) -> float | None:
    metric = known(claim.name)
    return (
        next(iter(recomputations(context.evaluations, claim.predictions, metric)), None)
        if metric and claim.predictions
        else None
    )
