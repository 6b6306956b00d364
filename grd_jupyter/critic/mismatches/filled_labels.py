"""The finding about test rows whose target is empty in the data, and was filled in before they were scored."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.mismatches.values import regression_rows
from grd_jupyter.critic.probes.corrections import restricted
from grd_jupyter.critic.scores.claims import Claim
from grd_jupyter.evaluator.predictions import compute
from grd_jupyter.instrument.hashing import Array
from grd_jupyter.study.records import Finding

_LEAST_SHARE = 0.05
_FEWEST_REAL_LABELS = 20


def findings(context: Context) -> Iterator[Finding]:
    """The first score that they flatter. A missing class may be a class of its own, so only regressions are judged."""
    for claim in context.claims:
        is_filled = _filled_rows(context, claim)
        if is_filled is None or claim.metric is None:
            continue
        rows = regression_rows(context, claim)
        if rows is None or len(is_filled) != len(rows.truth):
            continue
        if is_filled.mean() < _LEAST_SHARE or np.count_nonzero(~is_filled) < _FEWEST_REAL_LABELS:
            continue
        filled_in = rows.truth[is_filled]
        # A day with no record of sales is one with none, also after the target has been rescaled.
        if not filled_in.any() or filled_in.max() <= rows.truth[~is_filled].min():
            continue
        real = compute(claim.metric, restricted(rows, ~is_filled))
        if real is not None and claim.overstates(real):
            screen = context.screen_of(context.folds(claim)[-1])
            yield Finding(
                code="metric_mismatch",
                severity="blocker",
                message=f"{is_filled.sum():,} of {len(is_filled):,} test rows have no target in the data. The code "
                "filled one in, and the model is scored against that.",
                fix="Drop the rows that have no target before the split, and fill the inputs only.",
                site=(screen and screen.target_filled_at) or claim.site,
                reported={claim.name: claim.value},
                corrected={claim.name: real},
                corrected_by="scoring only the rows whose target was recorded",
            )
            return


def _filled_rows(context: Context, claim: Claim) -> Array | None:
    parts = []
    for fold in context.folds(claim):
        screen = context.screen_of(fold)
        if screen is None or screen.without_target is None:
            return None
        parts.append(np.isin(fold.scored.ids, screen.without_target) & fold.scored.certain)
    return np.concatenate(parts) if parts else None
