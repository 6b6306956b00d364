"""What a choice that was made on the scored rows is worth: choose on some of those rows, and score on the others."""

from __future__ import annotations

import contextlib
import math
import statistics

import numpy as np

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.probes.corrections import Leak, restricted
from grd_jupyter.critic.probes.results import Correction
from grd_jupyter.critic.probes.runner import Inconclusive
from grd_jupyter.critic.probes.winner_swap import FEWEST_IN_A_SWEEP
from grd_jupyter.critic.scores import recomputing
from grd_jupyter.critic.scores.candidates import Candidates, contests
from grd_jupyter.critic.scores.claims import Claim, folds_of
from grd_jupyter.evaluator.metrics import Known, known
from grd_jupyter.evaluator.predictions import Scored, compute
from grd_jupyter.instrument.hashing import Array

_HALVINGS = 20
_MOST_WORK = 20_000_000
"""Rows times candidates times halvings. With many rows one halving is precise enough."""
_CUT_OFFS = 50


def without_the_choice(leak: Leak) -> Correction:
    cut = {at for swap in leak.context.label_swaps for at in swap.cut_offs_moved}
    for claim in [claim for claim in leak.claims if cut & set(claim.scores)] or leak.claims:
        with contextlib.suppress(Inconclusive):
            value, how = chosen_apart(leak.context, claim, is_cut=bool(cut & set(claim.scores)))
            return Correction(values={claim.name: value}, how=how)
    raise Inconclusive("the candidates' predictions were not recorded")


def chosen_apart(context: Context, claim: Claim, *, is_cut: bool) -> tuple[float, str]:
    metric, scores = claim.metric, context.trace.scores
    if metric is None:
        raise Inconclusive("the metric is not known")
    calls = ((each, scores[each.entries[0][0]]) for each in contests(context.evaluations, claim))
    found = [each for each, call in calls if metric in (known(call.name), recomputing.metric_of(call))]
    if not found or (is_cut and len(found[0].entries) < FEWEST_IN_A_SWEEP):
        value = _by_halves(metric, _cut_offs(context, claim))
        return value, "choosing the cut-off on half of the test rows, and scoring the other half"
    contest = found[0]
    if contest.redrawn:
        return statistics.fmean(contest.values), f"the mean over all {len(contest.values)} splits"
    if len(contest.entries[0]) > 1:
        return _by_folds(context, contest), "scoring each fold with the candidate that is best on the other folds"
    candidates = [recomputing.of_score(context.trace, scores[entry[0]], metric) for entry in contest.entries]
    for candidate, value in zip(candidates, contest.values, strict=True):
        again = compute(metric, candidate) if candidate else None
        if again is None or not math.isclose(again, value, rel_tol=0.01, abs_tol=0.005):
            raise Inconclusive("the candidates' scores cannot be recomputed")
    value = _by_halves(metric, [each for each in candidates if each])
    return value, "choosing on half of the test rows, and scoring the other half"


def _cut_offs(context: Context, claim: Claim) -> list[Scored]:
    """The predictions at other cut-offs, if the scored labels are the model's probabilities at a cut-off."""
    folds = folds_of(context.evaluations, claim)
    if len(folds) != 1 or not claim.metric or claim.metric.needs != "labels" or not context.can_recompute(claim):
        raise Inconclusive("no cut-off was applied")
    (fold,) = folds
    if fold.predicted is None or fold.scores is None or fold.scores.ndim != 1:
        raise Inconclusive("no cut-off was applied")
    if (np.diff(fold.predicted[np.argsort(fold.scores, kind="stable")]) < 0).any():
        raise Inconclusive("no cut-off was applied")
    outputs = context.trace.predictions[claim.predictions[0]].outputs
    given = context.trace.scores[claim.scores[0]].given if claim.scores else None
    if given is None or ("predict" in outputs and np.array_equal(outputs["predict"], given)):
        raise Inconclusive("the labels are the model's own")
    cut_offs = np.unique(np.quantile(fold.scores, np.linspace(0, 1, _CUT_OFFS)))
    return [Scored(fold.truth, (fold.scores >= cut_off).astype(int)) for cut_off in cut_offs]


def _by_folds(context: Context, contest: Candidates) -> float:
    if len({len(entry) for entry in contest.entries}) > 1:
        raise Inconclusive("the candidates had different folds")
    values = np.array([[context.trace.scores[at].value for at in entry] for entry in contest.entries], float)
    return chosen_on_other_folds(values, higher_is_better=contest.higher_is_better)


def chosen_on_other_folds(scores: Array, *, higher_is_better: bool = True) -> float:
    """`scores` has a row for each candidate, and a column for each fold."""
    scores = scores[np.isfinite(scores).all(axis=1)]
    if not len(scores):
        raise Inconclusive("no candidate has a score on every fold")
    on_the_others = scores.sum(axis=1, keepdims=True) - scores
    return _mean_of_winners(on_the_others, scores, higher_is_better=higher_is_better)


def _by_halves(metric: Known, candidates: list[Scored]) -> float:
    truth = candidates[0].truth
    if not all(np.array_equal(each.truth, truth) for each in candidates):
        raise Inconclusive("the candidates were scored on other rows")
    rng = np.random.default_rng(0)
    count = max(1, min(_HALVINGS, _MOST_WORK // (len(truth) * len(candidates))))
    halves = [rng.permutation(len(truth)) % 2 == 0 for _ in range(count)]
    first = np.array([[compute(metric, restricted(each, half)) for half in halves] for each in candidates], float)
    second = np.array([[compute(metric, restricted(each, ~half)) for half in halves] for each in candidates], float)
    chosen_on, scored_on = np.hstack([first, second]), np.hstack([second, first])
    return _mean_of_winners(chosen_on, scored_on, higher_is_better=metric.higher_is_better)


def _mean_of_winners(chosen_on: Array, scored_on: Array, *, higher_is_better: bool) -> float:
    """Each has a row for each candidate, and a column for each trial."""
    is_defined = ~np.isnan(chosen_on + scored_on).any(axis=0)
    if not is_defined.any():
        raise Inconclusive("the metric is not defined on so few rows")
    winners = chosen_on.argmax(axis=0) if higher_is_better else chosen_on.argmin(axis=0)
    return float(scored_on[winners, np.arange(len(winners))][is_defined].mean())
