"""The score is the best of several on the same rows.

## What it detects

Settings, models, cut-offs or split seeds that were compared on the test rows, with the best one reported. A grid
search's own best score and early stopping on the test rows count too. To tell a choice from a comparison that is only
shown, we run again and give a losing candidate the best score. If the result changes, the code is choosing.

Earlier runs on the same test rows give a warning with their count.

## Why it matters

The best of many noisy scores is partly the luckiest. Its luck will not come again on new rows.

## Bad

```python
scores = [KNeighborsClassifier(k).fit(X_train, y_train).score(X_test, y_test) for k in range(1, 30, 2)]
log_metric("accuracy", max(scores))
```

## Fixed

```python
search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": range(1, 30, 2)}).fit(X_train, y_train)
log_metric("accuracy", search.score(X_test, y_test))
```

## Blind spots

A choice that a person made by eye from a few candidates, or in code that is gone, looks like no choice. In an audit of
code that logs nothing, a sweep is a blocker only if:

- its best score is singled out in the output;
- the code names or uses the winner of eight or more; or
- a later model has the settings of a good candidate.

Any other sweep of eight or more gives LOW confidence.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from grd_jupyter.critic import leaks
from grd_jupyter.critic.context import Context, Fold, Unchecked
from grd_jupyter.critic.evidence import LabelSwapResult
from grd_jupyter.critic.probes.choosing_apart import without_the_choice
from grd_jupyter.critic.probes.label_swap import LabelSwap
from grd_jupyter.critic.probes.winner_swap import FEWEST_IN_A_SWEEP, WinnerSwap
from grd_jupyter.critic.rules import Rule
from grd_jupyter.critic.scores.candidates import Candidates, contests
from grd_jupyter.critic.scores.claims import Claim, agrees, recomputations
from grd_jupyter.study.records import Finding, Site

if TYPE_CHECKING:
    from grd_jupyter.critic.repairs.editing import Edit
    from grd_jupyter.critic.repairs.mistake import Mistake

_MANY = 8
"""With this many candidates, reporting the best is no coincidence."""
_LOOKS = 3
_CHANCE_OVERLAP = 0.1
"""Two sets of rows that share no more than this are different ones, with a few rows that look alike."""
_SEARCH = """\
search = GridSearchCV(model, candidates, cv=5).fit(X_train, y_train)  # choose on the training rows
score = search.score(X_test, y_test)  # then look at the test rows once"""
_STOP = """\
X_fit, X_stop, y_fit, y_stop = train_test_split(X_train, y_train, test_size=0.2, random_state=42)
model.fit(X_fit, y_fit, eval_set=[(X_stop, y_stop)])"""


def _finding(context: Context, claim: Claim, message: str, **fields: object) -> Finding:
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


def check(context: Context) -> Iterator[Finding]:
    context.require_complete()
    if context.run.best_of > 1:
        yield Finding(
            code="selection_on_test",
            severity="warning",
            message=f"This run won a sweep: its score is the best of {context.run.best_of}, and so partly the "
            "luckiest.",
            fix="Confirm the winner on rows that the sweep has not seen.",
        )
    found = [finding for claim in context.claims if claim.fit is not None and (finding := _own_best(context, claim))]
    yield from found
    for claim, folds in context.observed():
        if finding := _stopped_early(context, claim, folds) or _searched(context, claim, folds):
            found.append(finding)
            yield finding
    # In an audit every candidate is a claim, so one of each place is enough to find the contests.
    places = {claim.site: claim for claim in context.claims if not claim.logged}
    for claim in [*(claim for claim in context.claims if claim.logged), *list(places.values())[-40:]]:
        if finding := _picked(context, claim) or _picked_by_hand(context, claim):
            found.append(finding)
            yield finding
    if not any(finding.severity == "blocker" for finding in found):
        yield from (finding for probe in context.label_swaps for finding in _by_labels(context, probe))
    if context.earlier_looks >= max(_LOOKS - 1, context.run.best_of):
        yield _finding(
            context,
            context.claims[0],
            (
                f"These rows have now been scored by {context.earlier_looks + 1} different runs. Revising until one "
                f"passes is itself a best of {context.earlier_looks + 1}."
            ),
            severity="warning",
            fix="Confirm the final choice on rows that no run has seen.",
            snippet="",
            site=None,
        )
    if sweep := next((each for each in found if each.severity == "warning" and _is_open_sweep(context, each)), None):
        raise Unchecked(f"the sweep on {sweep.site} has used the test rows; score the one that you choose on new rows")
    for claim in context.claims:
        if claim.logged and claim.name not in context.probes.follows_winner and contests(context.evaluations, claim):
            raise context.needs_probe(
                WinnerSwap.name,
                f"running the code again did not show whether {claim.name} was picked among the other scores",
            )


def _is_open_sweep(context: Context, finding: Finding) -> bool:
    """Many settings were scored and nothing is logged, so we cannot see which score a person will take from them."""
    own = [claim for claim in context.claims if claim.site == finding.site and not claim.logged]
    return len({context.evaluations.model_of(claim.predictions) for claim in own}) >= _MANY


def _own_best(context: Context, claim: Claim) -> Finding | None:
    fit = context.trace.fits[claim.fit or 0]
    if not fit.search or fit.search.candidates < 2:
        return None
    message = (
        f"{claim.value:.4g} is the best of the {fit.search.candidates} settings that the search on {fit.site} "
        "compared on the same folds."
    )
    return _finding(
        context, claim, message, severity="blocker" if claim.logged or context.times_printed(claim.value) else "warning"
    )


def _stopped_early(context: Context, claim: Claim, folds: list[Fold]) -> Finding | None:
    for fold in folds:
        count = max((context.evaluations.shared(fold.scored_at, rows).count for rows in fold.fit.watched), default=0)
        if (
            count > 0.1 * len(fold.scored)
            and not context.evaluations.in_sample([fold.prediction])
            and not _is_validation(context, claim)
        ):
            message = (
                f"Early stopping on {fold.fit.site} watched {count:,} of the {len(fold.scored):,} test rows, so "
                "the number of rounds is the one that suits them best."
            )
            return _finding(
                context,
                claim,
                message,
                site=fold.fit.site,
                snippet=_STOP,
                fix=f"Take the test rows out of the fit on {fold.fit.site}, and stop on rows that are cut from the "
                "training side.",
            )
    return None


def _searched(context: Context, claim: Claim, folds: list[Fold]) -> Finding | None:
    """A model with the settings that a search chose with these rows among its data."""
    fold = folds[-1]
    for fit in context.trace.fits[: context.trace.predictions[fold.prediction].fit]:
        if fit.search and fit.search.candidates > 1 and fit.search.winner == fold.fit.settings_hash:
            count = context.evaluations.shared(fold.scored_at, fit.rows).count
            if (
                count > 0.5 * len(fold.scored)
                and not context.evaluations.in_sample([fold.prediction])
                and not _is_validation(context, claim)
            ):
                message = (
                    f"The model has the best of {fit.search.candidates} settings, chosen on {fit.site} with "
                    f"{count:,} of the {len(fold.scored):,} test rows among its data."
                )
                return _finding(context, claim, message, site=fit.site)
    return None


def _is_validation(context: Context, claim: Claim, rivals: Candidates | None = None) -> bool:
    """In an audit: whether other rows, which this score did not touch, are scored as well."""
    own, shared = context.folds(claim), context.evaluations.shared

    def was_drawn(fold: Fold) -> bool:
        """Of many random splits, one shares few rows with any test set, and all together leave it none."""
        entries = rivals.entries if rivals and rivals.redrawn else ()
        drawn = (rows for entry in entries for rows in context.evaluations.tables_of(context.trace.scores[entry[0]]))
        return any(shared(fold.scored_at, rows).share > _CHANCE_OVERLAP for rows in drawn)

    def is_untouched(fold: Fold) -> bool:
        was_watched = any(shared(fold.scored_at, rows).count for rows in fold.fit.watched)
        was_scored = any(shared(fold.scored_at, mine.scored_at).share > _CHANCE_OVERLAP for mine in own)
        return not (was_watched or was_scored or context.evaluations.seen(fold.prediction).count)

    def is_outer_fold(fold: Fold) -> bool:
        """Of a nested cross-validation: its model comes later, and is trained on all the rows of the inner one."""
        rows = [mine.scored_at for mine in own]
        is_apart = not any(shared(fold.scored_at, each).count for each in rows)
        is_later = all(fold.prediction > mine.prediction for mine in own)
        return is_apart and is_later and all(shared(each, fold.fit.rows).share > 1 - _CHANCE_OVERLAP for each in rows)

    return not claim.logged and any(
        is_untouched(fold) and (not was_drawn(fold) if len(other.predictions) == 1 else is_outer_fold(fold))
        for other in context.claims
        if other.site != claim.site
        for fold in context.folds(other)
    )


def _picked(context: Context, claim: Claim) -> Finding | None:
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
                return _finding(context, claim, message, site=site, severity="blocker" if blocks else "warning")
        elif in_loop >= FEWEST_IN_A_SWEEP and site == claim.site and not _is_validation(context, claim, contest):
            message = (
                f"{count} {what} were compared, and {spread}. The best of them overstates what new rows will give."
            )
            best = contest.entries[contest.values.index(contest.best)]
            winner = next((each for each in context.claims if each.scores == best), claim)
            if not _singled_out(context, contest, site) and (final := _typed_in(context, contest, site)):
                message = (
                    f"{count} {what} were compared, and {spread}. The model on {context.folds(final)[0].fit.site} has "
                    "the settings of one of the better ones, and is scored on those rows again."
                )
                return _finding(context, final, message, site=site)
            blocks = _singled_out(context, contest, site) or _announced(context, in_loop)
            return _finding(context, winner, message, site=site, severity="blocker" if blocks else "warning")
    return None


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
        if context.evaluations.shared(context.folds(claim)[0].scored_at, rows).share > 1 - _CHANCE_OVERLAP
    ]
    good -= {
        model_of(claim.predictions) for claim in context.claims if claim.site != loop and claim not in on_the_same_rows
    }
    return next((claim for claim in on_the_same_rows if model_of(claim.predictions) in good), None)


def _picked_by_hand(context: Context, claim: Claim) -> Finding | None:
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
        among = any(context.evaluations.shared(own, rows).share > 0.95 for rows in dict.fromkeys(tried))
        if len(values) >= _MANY and agrees(claim.value, best) and values.count(best or 0) <= len(values) / 3 and among:
            spread = f"they range from {min(values):.3g} to {max(values):.3g}"
            return _finding(context, claim, f"{claim.name} is the best of {len(values)} tries; {spread}.")
    return None


def _announced(context: Context, candidates: int) -> bool:
    """The code names the winner or goes on with it: that changed when a loser was made to look best."""
    return candidates >= _MANY and context.probes.follows_winner.get("", False)


def _singled_out(context: Context, contest: Candidates, loop: Site) -> bool:
    """Whether the best score is printed more often than the others, and not as that of a model before the loop."""
    first = next(at for at, score in enumerate(context.trace.scores) if score.site == loop)
    if contest.best in [score.value for score in context.trace.scores[:first]]:
        return False
    usual = np.median([context.times_printed(value) / contest.values.count(value) for value in contest.values])
    return bool(context.times_printed(contest.best) > usual * contest.values.count(contest.best))


def _by_labels(context: Context, probe: LabelSwapResult) -> Iterator[Finding]:
    """The same inputs gave other predictions, so something that we did not see consulted the scored labels."""
    if probe.predictions_moved and not (
        probe.features_moved or probe.training_features_moved or probe.training_labels_moved
    ):
        claims = [claim for claim in context.claims if probe.prediction in claim.predictions]
        claim = next((claim for claim in claims if set(claim.scores) & set(probe.scores_moved)), claims[0])
        for fold in context.folds(claim):  # a frozen part that learned from those labels is another check's finding
            if context.evaluations.seen(fold.prediction).share > 0.5 or any(
                step.uses_target and not step.is_sampler for step, _ in leaks.steps_that_saw(context, fold)
            ):
                return
        message = (
            f"When {probe.changed:,} test rows' labels were exchanged, {probe.predictions_moved:,} "
            "predictions changed although "
            "the model's inputs did not. A setting or a cut-off is chosen by those labels."
        )
        # Without a log, the best of a few models that are shown side by side moves too, and is no mistake.
        if (
            claim.logged
            or probe.cut_offs_moved
            or all(contest.are_epochs for contest in contests(context.evaluations, claim))
        ):
            yield _finding(context, claim, message)


def repair(mistake: Mistake) -> Iterator[Edit]:
    from grd_jupyter.critic.repairs import choosing, sweeps

    if mistake.claim.fit is not None:
        yield from choosing.nest_the_search(mistake)
        return
    if mistake.fold.fit.watched:
        yield from choosing.stop_on_validation_rows(mistake)
    if any(fit.search and fit.site == mistake.finding.site for fit in mistake.context.trace.fits):
        yield from choosing.search_on_training_rows(mistake)
    yield from choosing.cut_off_from_cross_validation(mistake)
    yield from sweeps.on_validation_rows(mistake)


RULE = Rule(
    "selection_on_test",
    check,
    category="score",
    rank=90,
    needed_for_high="whether the model was chosen on the test rows",
    probes=(LabelSwap, WinnerSwap),
    correct=without_the_choice,
    repair=repair,
    repairs_warnings="without_blockers",
)
