"""Telling a score of a model that we did not see from a baseline's, a blend's or a bootstrap's."""

from __future__ import annotations

import statistics

import numpy as np

from grd_jupyter.critic.scores.claims import Claim
from grd_jupyter.critic.scores.folds import Evaluations
from grd_jupyter.critic.trace.call_matching import is_function_of
from grd_jupyter.critic.trace.model import Trace


def first_without_a_model(evaluations: Evaluations, claims: list[Claim], observed: list[Claim]) -> Claim | None:
    """The first score that the `observed` claims' models cannot account for."""
    trace = evaluations.trace
    # Once for each, since a search for a blend's weights computes thousands of scores.
    is_of_one_model = {claim: _is_of_one_model(trace, claim) for claim in observed if _is_one_call(claim)}
    members = [claim for claim, is_member in is_of_one_model.items() if is_member]
    all_observed = set(observed)
    for claim in (each for each in claims if each.found == "called"):
        if claim not in all_observed:
            if _is_no_baseline(evaluations, claim, observed):
                return claim
        elif not is_of_one_model.get(claim, True) and _only_resembles_a_blend(trace, claim, members):
            return claim
    return None


def _is_no_baseline(evaluations: Evaluations, claim: Claim, observed: list[Claim]) -> bool:
    """A score with no model behind it is a baseline's if an observed model does as well."""
    values = [other.value for other in observed if other.name == claim.name]
    if claim.logged or not (claim.metric and values):
        return claim.logged
    is_best = claim.value > max(values) if claim.metric.higher_is_better else claim.value < min(values)
    if not is_best:
        return False
    # Half of a bootstrap's scores beat the one on all rows, with no other model behind them.
    mean = _mean_over_samples(evaluations, claim)
    return mean is None or not any(claim.are_alike(mean, value) for value in values)


def _only_resembles_a_blend(trace: Trace, claim: Claim, members: list[Claim]) -> bool:
    """Any two good models correlate, so a model that is written by hand looks like a blend of the observed ones.

    A blend is about as good as its best member. This is noticeably better than all of them, on the same labels.
    """
    if claim.metric is None:
        return False
    truth = trace.scores[claim.scores[0]].truth
    rivals = [each for each in members if each.name == claim.name]
    rivals = [each for each in rivals if np.array_equal(trace.scores[each.scores[0]].truth, truth)]
    return bool(rivals) and all(claim.overstates(each.value) for each in rivals)


def _is_one_call(claim: Claim) -> bool:
    return len(claim.scores) == len(claim.predictions) == 1


def _is_of_one_model(trace: Trace, claim: Claim) -> bool:
    given = trace.scores[claim.scores[0]].given  # none for `model.score(X, y)`
    return given is None or is_function_of(trace.predictions[claim.predictions[0]], given)


def _mean_over_samples(evaluations: Evaluations, claim: Claim) -> float | None:
    """If its line scores other rows in each pass of a loop, as for a bootstrap or by region: the mean over those."""
    scores = evaluations.trace.scores
    own = scores[claim.scores[0]]
    loop = [each for each in scores if (each.place, each.before_fit) == (own.place, own.before_fit)]
    loop = [each for each in loop if each.name == own.name and each.value is not None]
    if len(loop) < 2 or len({each.truth.tobytes() for each in loop}) < len(loop):
        return None
    return statistics.fmean([each.value or 0.0 for each in loop], weights=[len(each.truth) for each in loop])
