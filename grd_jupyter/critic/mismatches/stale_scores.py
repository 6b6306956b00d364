"""The finding about a model that is trained and never scored, while an earlier model is scored again in its place."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.trace.model import Fit, Score, Trace
from grd_jupyter.study.records import Finding


def findings(context: Context) -> Iterator[Finding]:
    """As where a cell is copied for the next model, and still says `y_pred` or `knn.predict`."""
    trace = context.trace
    in_use = {trace.predictions[at].fit for score in trace.scores for at in score.predictions}
    in_use |= {at for rows in trace.tables for at in rows.steps}
    first_calls: dict[object, Score] = {}
    for score in trace.scores:
        scored = _model_of(trace, score)
        if scored is None:
            continue
        first = first_calls.setdefault((score.name, score.value, scored.key, score.truth.tobytes()), score)
        latest = score.before_fit - 1
        if first.before_fit <= latest and latest not in in_use and _are_rivals(trace, trace.fits[latest], scored):
            unscored = trace.fits[latest]
            yield Finding(
                code="metric_mismatch",
                severity="warning",
                message=f"The {unscored.name} on {unscored.site} is never scored. The score after it repeats that of "
                f"the {scored.name} on {scored.site}.",
                fix=f"Predict with the model of {unscored.site}, and score those predictions.",
                site=score.site,
            )
            in_use.add(latest)


def _model_of(trace: Trace, score: Score) -> Fit | None:
    if len(score.predictions) != 1:
        return None
    at = trace.predictions[score.predictions[0]].fit
    return None if at is None else trace.fits[at]


def _are_rivals(trace: Trace, fit: Fit, other: Fit) -> bool:
    """Different models or targets on the same rows. A last fit on all the rows, to be saved, is no rival."""
    if fit.target is None or other.target is None or fit.search or not fit.uses_target:
        return False
    has_same_rows = np.array_equal(trace.tables[fit.rows].ids, trace.tables[other.rows].ids)
    is_the_same_model = fit.settings_hash in other.settings_hashes and np.array_equal(fit.target, other.target)
    return has_same_rows and not is_the_same_model
