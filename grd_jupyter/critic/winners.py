"""Candidates that the code compared on the test rows, and whether it reports the winner."""

from __future__ import annotations

from collections import Counter

import numpy as np

from grd_jupyter.critic.context import Context, Fold
from grd_jupyter.critic.probes.choosing_apart import chosen_apart
from grd_jupyter.critic.probes.runner import Inconclusive
from grd_jupyter.critic.probes.winner_swap import FEWEST_IN_A_SWEEP
from grd_jupyter.critic.scores.candidates import SAME_ROWS, Candidates, are_a_walk_forward, contests
from grd_jupyter.critic.scores.claims import Claim, agrees, folds_of, mean_of, recomputations
from grd_jupyter.critic.scores.recomputing import pooled
from grd_jupyter.evaluator.predictions import compute
from grd_jupyter.study.records import Finding, Site

_MANY = 8
"""With this many candidates, reporting the best is no coincidence."""
CHANCE_OVERLAP = 0.1
"""Two sets of rows that share no more than this are different ones, with a few rows that look alike."""
_TIE = 1e-6
"""The winner, trained and scored again, differs from itself by no more."""
_SEARCH = """\
search = GridSearchCV(model, candidates, cv=5).fit(X_train, y_train)  # choose on the training rows
score = search.score(X_test, y_test)  # then look at the test rows once"""


def finding_about(context: Context, claim: Claim, message: str, **fields: object) -> Finding:
    site = fields.get("site", claim.site)
    usual = {
        "code": "selection_on_test",
        "severity": "blocker",
        "fix": (
            f"Take the test rows out of the comparison{f' on {site}' if site else ''}. Choose on a validation set or "
            "by cross-validation within the training rows, and score the test rows once."
        ),
        "snippet": _SEARCH,
        "site": claim.site,
        "reported": context.reported(claim),
    }
    return Finding.model_validate({**usual, "message": message, **fields})


def is_validation(context: Context, claim: Claim, rivals: Candidates | None = None) -> bool:
    """In an audit: whether other rows, which this score did not touch, are scored as well."""
    own, shared = context.folds(claim), context.evaluations.shared

    def was_drawn(fold: Fold) -> bool:
        """Of many random splits, one shares few rows with any test set, and all together leave it none."""
        entries = rivals.entries if rivals and rivals.redrawn else ()
        drawn = (rows for entry in entries for rows in context.evaluations.tables_of(context.trace.scores[entry[0]]))
        return any(shared(fold.scored_at, rows).share > CHANCE_OVERLAP for rows in drawn)

    def is_untouched(fold: Fold) -> bool:
        was_watched = any(shared(fold.scored_at, rows).count for rows in fold.fit.watched)
        was_scored = any(shared(fold.scored_at, mine.scored_at).share > CHANCE_OVERLAP for mine in own)
        return not (was_watched or was_scored or context.evaluations.seen(fold.prediction).count)

    def is_outer_fold(fold: Fold) -> bool:
        """Of a nested cross-validation: its model comes later, and is trained on all the rows of the inner one."""
        rows = [mine.scored_at for mine in own]
        is_apart = not any(shared(fold.scored_at, each).count for each in rows)
        is_later = all(fold.prediction > mine.prediction for mine in own)
        return is_apart and is_later and all(shared(each, fold.fit.rows).share > 1 - CHANCE_OVERLAP for each in rows)

    return not claim.logged and any(
        is_untouched(fold) and (not was_drawn(fold) if len(other.predictions) == 1 else is_outer_fold(fold))
        for other in context.claims
        if _place(context, other) != _place(context, claim)
        for fold in context.folds(other)
    )


def _place(context: Context, claim: Claim) -> object:
    """With the lines that called it, since one helper may score the validation rows and then the test rows."""
    return context.trace.scores[claim.scores[0]].place if claim.scores else claim.site


def picked(context: Context, claim: Claim) -> Finding | None:
    for contest in contests(context.evaluations, claim)[:1]:
        scores, count = context.trace.scores, len(contest.entries)
        what = "random splits" if contest.redrawn else "candidates that were scored on the same rows"
        in_loop = max(
            sum(scores[other[0]].place == scores[entry[0]].place for other in contest.entries)
            for entry in contest.entries[:: max(1, count // 5)]
        )
        site = max(
            (scores[entry[0]].site for entry in contest.entries[:50]),
            key=[scores[entry[0]].site for entry in contest.entries].count,
        )
        spread = f"they range from {min(contest.values):.3g} to {max(contest.values):.3g}"
        if claim.logged:
            follows, is_best = context.probes.follows_winner.get(claim.name), agrees(claim.value, contest.best)
            after_all = bool(claim.scores) and min(claim.scores) > max(max(entry) for entry in contest.entries[:-1])
            blocks = follows or (is_best and in_loop >= _MANY and after_all)
            if blocks or (is_best and follows is None):
                message = f"{claim.name} was picked among {count} {what}; {spread}."
                return finding_about(context, claim, message, site=site, severity="blocker" if blocks else "warning")
        elif in_loop >= FEWEST_IN_A_SWEEP and site == claim.site and not is_validation(context, claim, contest):
            return _sweep(context, claim, contest, in_loop, f"{count} {what} were compared, and {spread}.")
    return None


def _sweep(context: Context, claim: Claim, contest: Candidates, in_loop: int, compared: str) -> Finding | None:
    """In code that logs nothing, where we have to tell from the output which score is the result."""
    assert claim.site
    best = contest.entries[contest.values.index(contest.best)]
    reported = next((each for each in context.claims if each.scores == best), claim)
    message = f"{compared} The best of them overstates what new rows will give."
    is_chosen = _singled_out(context, contest, claim.site)
    if not is_chosen and (final := _typed_in(context, contest, claim.site)):
        reported, is_chosen = final, True
        message = (
            f"{compared} The model on {context.folds(final)[0].fit.site} has the settings of one of the better ones, "
            "and is scored on those rows again."
        )
    if not (is_chosen or _announced(context, in_loop)):
        mean = mean_of(context.evaluations, tuple(at for entry in contest.entries for at in entry))
        is_averaged = mean is not None and context.times_printed(mean)
        if contest.redrawn and (is_averaged or are_a_walk_forward(context.evaluations, contest.entries)):
            return None  # they are the repeats or the steps of one evaluation
        if contest.are_epochs and context.times_printed(contest.values[-1]) and not context.times_printed(contest.best):
            return None  # a learning curve, of which the last point is reported
        return finding_about(context, reported, message, site=claim.site, severity="warning")
    may_be_harmless = _compares_kinds(context, contest) or _is_outdone(context, contest, claim.site, reported)
    if may_be_harmless and (measured := _harmless_choice(context, reported)):
        message = f"{compared} Picking the best hardly lifts the score: {measured}."
        return finding_about(context, reported, message, site=claim.site, severity="warning")
    return finding_about(context, reported, message, site=claim.site)


def _compares_kinds(context: Context, contest: Candidates) -> bool:
    """A forest against an SVM and a few more, with no kind of model swept over its settings."""
    trace = context.trace
    firsts = [at for entry in contest.entries for at in trace.scores[entry[0]].predictions[:1]]
    kinds = Counter(trace.fits[fit].name for at in firsts if (fit := trace.predictions[at].fit) is not None)
    return not contest.redrawn and bool(kinds) and max(kinds.values()) < FEWEST_IN_A_SWEEP


def _is_outdone(context: Context, contest: Candidates, loop: Site, winner: Claim) -> bool:
    """Whether a model from outside the sweep does better, so that the winner is hardly the result of the whole code."""
    scores = (context.trace.scores[at] for entry in contest.entries for at in entry)
    entered = {at for score in scores if score.site == loop for at in score.predictions}
    metric = winner.metric
    if metric is None or contest.redrawn:
        return False
    sign = 1 if metric.higher_is_better else -1
    for claim in (claim for claim in context.claims if entered.isdisjoint(claim.predictions)):
        folds = folds_of(context.evaluations, claim, metric)
        value = compute(metric, pooled(folds)) if folds else None
        if value is not None and sign * winner.value < sign * value - _TIE:
            return True
    return False


def _harmless_choice(context: Context, claim: Claim) -> str:
    """The measurement, if the score is about the same when the choice is made on other rows."""
    try:
        value, how = chosen_apart(context, claim, is_cut=False)
    except Inconclusive:
        return ""
    return "" if claim.overstates(value) else f"{claim.name} is {value:.3g} when {how}"


def _typed_in(context: Context, contest: Candidates, loop: Site) -> Claim | None:
    """The score of a later model that has a good candidate's settings, as when k is read off a plot."""
    trace, model_of = context.trace, context.evaluations.model_of
    entries = dict(zip(contest.entries, contest.values, strict=True))
    swept = {entry: value for entry, value in entries.items() if trace.scores[entry[0]].site == loop}
    models = {model_of(trace.scores[entry[0]].predictions): value for entry, value in swept.items()}
    fits = [trace.predictions[at].fit for entry in swept for at in trace.scores[entry[0]].predictions]
    kinds = {trace.fits[at].name for at in fits if at is not None}
    if len(models) < (FEWEST_IN_A_SWEEP if len(kinds) == 1 else _MANY):  # a few kinds of model are a comparison
        return None
    sign, middle = 1 if contest.higher_is_better else -1, np.median(list(models.values()))
    good = {model for model, value in models.items() if sign * value >= sign * middle}
    swept_calls = [at for entry in swept for score in entry for at in trace.scores[score].predictions]
    # Settings that were used before the sweep, or that a search or other rows also favour, did not come from it.
    good -= {model_of([at]) for at in range(min(swept_calls)) if trace.predictions[at].site != loop}
    good -= {fit.search.winner for fit in trace.fits if fit.search}
    rows = trace.predictions[swept_calls[0]].rows
    later = [claim for claim in context.claims if context.folds(claim) and min(claim.predictions) > max(swept_calls)]
    on_the_same_rows = [
        claim
        for claim in later
        if context.evaluations.shared(context.folds(claim)[0].scored_at, rows).share > 1 - CHANCE_OVERLAP
    ]
    good -= {
        model_of(claim.predictions) for claim in context.claims if claim.site != loop and claim not in on_the_same_rows
    }
    return next((claim for claim in on_the_same_rows if model_of(claim.predictions) in good), None)


def picked_by_hand(context: Context, claim: Claim) -> Finding | None:
    """The same contest where no metric function was called: its scores are recomputed from the predictions."""
    metric, calls, tables = claim.metric, context.trace.predictions, context.trace.tables
    if not (metric and claim.logged and claim.found == "recomputed"):
        return None
    size = sum(len(tables[calls[at].rows]) for at in claim.predictions)
    loops: dict[str, list[float]] = {}
    for entry in context.evaluations.of_predictions[-200:]:
        if sum(len(tables[calls[at].rows]) for at in entry) == size and not context.evaluations.in_sample(entry):
            loops.setdefault(calls[entry[0]].place, []).extend(recomputations(context.evaluations, entry, metric)[:1])
    for place, values in loops.items():
        best = (max if metric.higher_is_better else min)(values, default=None)
        tried = [call.rows for call in calls if call.place == place]
        own = calls[claim.predictions[0]].rows
        among = any(context.evaluations.shared(own, rows).share > SAME_ROWS for rows in dict.fromkeys(tried))
        if len(values) >= _MANY and agrees(claim.value, best) and values.count(best or 0) <= len(values) / 3 and among:
            spread = f"they range from {min(values):.3g} to {max(values):.3g}"
            return finding_about(context, claim, f"{claim.name} is the best of {len(values)} tries; {spread}.")
    return None


def _announced(context: Context, candidates: int) -> bool:
    """The code names the winner or goes on with it: that changed when a loser was made to look best."""
    return candidates >= _MANY and context.probes.follows_winner.get("", False)


def _singled_out(context: Context, contest: Candidates, loop: Site) -> bool:
    """Whether the best score is printed more often than the others, and not as an equal score of something else."""
    scores, evaluations = context.trace.scores, context.evaluations
    first = next(at for at, score in enumerate(scores) if score.site == loop)
    if contest.best in [score.value for score in scores[:first]]:
        return False
    # 110 right of 114 is also 55 of 57, in one fold of a later cross-validation.
    entered = {at for entry in contest.entries for at in entry}
    winner = contest.entries[contest.values.index(contest.best)]
    rows = evaluations.first_table(winner)
    equals = (score for at, score in enumerate(scores) if at not in entered and score.value == contest.best)
    tables = (table for score in equals for table in evaluations.tables_of(score))
    if any(evaluations.shared(rows, table).share < 1 - CHANCE_OVERLAP for table in tables):
        return False
    usual = np.median([context.times_printed(value) / contest.values.count(value) for value in contest.values])
    return bool(context.times_printed(contest.best) > usual * contest.values.count(contest.best))


def is_open_sweep(context: Context, finding: Finding) -> bool:
    """Many settings were scored and nothing is logged, so we cannot see which score a person will take from them."""
    own = [claim for claim in context.claims if claim.site == finding.site and not claim.logged]
    return len({context.evaluations.model_of(claim.predictions) for claim in own}) >= _MANY
