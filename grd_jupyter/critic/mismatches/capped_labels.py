"""The finding about test rows whose target the code has replaced, as by capping its outliers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.mismatches.values import regression_rows
from grd_jupyter.critic.scores.claims import Claim
from grd_jupyter.evaluator.predictions import compute
from grd_jupyter.instrument.hashing import Array
from grd_jupyter.study.records import Finding

_LEAST_SHARE = 0.02
"""Of the test rows. Fewer may be typing errors that were put right."""
_MOST_SHARE = 0.5
"""All of them differ once they are put on another scale."""


def findings(context: Context) -> Iterator[Finding]:
    """The first score that this flatters. No blocker, since the capped quantity may be the one that is wanted."""
    for claim in context.claims:
        recorded = _recorded_targets(context, claim)
        if recorded is None or claim.metric is None:
            continue
        rows = regression_rows(context, claim)
        if rows is None or recorded.shape != rows.truth.shape:
            continue
        is_replaced = ~(np.isclose(recorded, rows.truth) | np.isnan(recorded))
        if not _LEAST_SHARE <= is_replaced.mean() < _MOST_SHARE:
            continue
        real = compute(claim.metric, replace(rows, truth=np.where(is_replaced, recorded, rows.truth)))
        if real is not None and claim.overstates(real):
            screen = context.screen_of(context.folds(claim)[-1])
            made = [each.site for each in context.trace.assignments if screen and each.column == screen.target]
            yield Finding(
                code="metric_mismatch",
                severity="warning",
                message=f"The code replaces the target of {is_replaced.sum():,} of {len(recorded):,} test rows, as in "
                f"capping outliers. Against the values in the data, the {claim.name} is {real:.4g}, and not "
                f"{claim.value:.4g}.",
                fix="Cap the target of the training rows only, or say that the score is for the capped target.",
                site=made[0] if made else claim.site,
                reported={claim.name: claim.value},
            )
            return


def _recorded_targets(context: Context, claim: Claim) -> Array | None:
    """NaN for a row that has none, or that may be another one."""
    parts = []
    for fold in context.folds(claim):
        screen = context.screen_of(fold)
        if screen is None or screen.uncapped_target is None:
            return None
        parts.append(np.where(fold.scored.certain, screen.uncapped_target[fold.scored.ids], np.nan))
    return np.concatenate(parts) if parts else None
