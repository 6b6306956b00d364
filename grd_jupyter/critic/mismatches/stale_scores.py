"""The finding about a model that never gets some score, while an earlier model is scored again in its place."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.trace.model import Fit, Score, Trace
from grd_jupyter.study.records import Finding

_FEWEST_IN_A_ROW = 3
"""Models. Of one or two, a score may well be repeated as the final one."""


def findings(context: Context) -> Iterator[Finding]:
    """As where a cell is copied for the next model, and still says `y_pred` or `knn.predict`."""
    trace = context.trace
    has_score = {(trace.predictions[at].fit, score.name) for score in trace.scores for at in score.predictions}
    settled = {at for rows in trace.tables for at in rows.steps}  # a step needs no score of its own
    first_calls: dict[object, Score] = {}
    for position, score in enumerate(trace.scores):
        scored = _model_of(trace, score)
        if scored is None:
            continue
        first = first_calls.setdefault((score.name, score.value, scored.key, score.truth.tobytes()), score)
        latest = score.before_fit - 1
        if first.before_fit > latest or latest in settled or (latest, score.name) in has_score:
            continue
        unscored = trace.fits[latest]
        if not _are_rivals(trace, unscored, scored):
            continue
        its_scores = [at for at, each in enumerate(trace.scores) if _model_of(trace, each) is unscored]
        is_scored = any(at == latest for at, _ in has_score)
        # After the last score of the new model, it may be a recap of the one that was chosen.
        is_a_recap = is_scored and position > max(its_scores, default=-1)
        if not is_a_recap:
            lacks = f"gets no {score.name}" if is_scored else "is never scored"
            yield Finding(
                code="metric_mismatch",
                severity="warning",
                message=f"The {unscored.name} on {unscored.site} {lacks}. The score after it repeats that of "
                f"the {scored.name} on {scored.site}.",
                fix=f"Predict with the model of {unscored.site}, and score those predictions.",
                site=score.site,
            )
            settled.add(latest)
    yield from _in_a_row_of_scores(context, settled)


def _in_a_row_of_scores(context: Context, settled: set[int]) -> Iterator[Finding]:
    """All the models are trained first, and then scored line by line: as many scores as models, but one twice."""
    trace = context.trace
    rows: dict[object, list[tuple[Score, Fit]]] = {}
    for score in trace.scores:
        if (model := _model_of(trace, score)) and not context.evaluations.in_sample(score.predictions):
            rows.setdefault((score.name, score.before_fit, score.truth.tobytes()), []).append((score, model))
    tested = {model.key for row in rows.values() for _, model in row}
    for row in rows.values():
        models = [model.key for _, model in row]
        if len(set(models)) < _FEWEST_IN_A_ROW or len(set(models)) != len(row) - 1:
            continue
        score, twice = next(pair for at, pair in enumerate(row) if models[at] in models[:at])
        earlier = [fit for at, fit in enumerate(trace.fits[: score.before_fit]) if at not in settled]
        untested = [fit for fit in earlier if fit.key not in tested and _are_rivals(trace, fit, twice)]
        if len(untested) == 1:
            yield Finding(
                code="metric_mismatch",
                severity="warning",
                message=f"The {untested[0].name} on {untested[0].site} gets no test score. Among those of the other "
                f"models, that of the {twice.name} on {twice.site} comes twice.",
                fix=f"Predict with the model of {untested[0].site}, and score those predictions.",
                site=score.site,
            )
            return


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
