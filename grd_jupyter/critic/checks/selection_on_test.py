"""The score is the best of several on the same rows.

## What it detects

Settings, models, cut-offs or split seeds that were compared on the test rows, with the best one reported. A grid
search's own best score, early stopping on the test rows and a blend's weights that are fitted to them count too.

To tell a choice from a comparison that is only shown, we run again and give a losing candidate the best score.
If the result changes, the code is choosing.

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

- its best score is singled out in the output, or is called the best in a comment or in Markdown;
- the code names or uses the winner of eight or more; or
- a later model has the settings of a good candidate.

Picking among different kinds of model, or in a sweep that another model beats, is only a warning if the score stays
about the same when the choice is made on other rows. Any other sweep of eight or more gives LOW confidence.
Cross-validating a search's winner on all rows is only a warning if it, or a model about as good, is also scored on rows
that the search never saw. So is a search's own best score, beside a printed nested cross-validation of that search.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from grd_jupyter.critic import leaks, winners
from grd_jupyter.critic.context import Context, Fold, Unchecked
from grd_jupyter.critic.probes.choosing_apart import chosen_on_other_folds, without_the_choice
from grd_jupyter.critic.probes.label_swap import LabelSwap
from grd_jupyter.critic.probes.results import LabelSwapResult
from grd_jupyter.critic.probes.runner import Inconclusive
from grd_jupyter.critic.probes.winner_swap import WinnerSwap
from grd_jupyter.critic.rules import Rule
from grd_jupyter.critic.scores.candidates import contests
from grd_jupyter.critic.scores.claims import Claim
from grd_jupyter.critic.trace.model import Fit
from grd_jupyter.study.records import Finding

if TYPE_CHECKING:
    from grd_jupyter.critic.repairs.editing import Edit
    from grd_jupyter.critic.repairs.mistake import Mistake

_LOOKS = 3
_STOP = """\
X_fit, X_stop, y_fit, y_stop = train_test_split(X_train, y_train, test_size=0.2, random_state=42)
model.fit(X_fit, y_fit, eval_set=[(X_stop, y_stop)])"""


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
        if _is_of_a_stopped_network(context, claim, found):
            continue
        if finding := winners.picked(context, claim) or winners.picked_by_hand(context, claim):
            found.append(finding)
            yield finding
    if not any(finding.severity == "blocker" for finding in found):
        yield from (finding for probe in context.label_swaps for finding in _by_labels(context, probe))
    if context.earlier_looks >= max(_LOOKS - 1, context.run.best_of):
        yield winners.finding_about(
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
    if sweep := next(
        (each for each in found if each.severity == "warning" and winners.is_open_sweep(context, each)), None
    ):
        raise Unchecked(f"the sweep on {sweep.site} has used the test rows; score the one that you choose on new rows")
    for claim in context.claims:
        if claim.logged and claim.name not in context.probes.follows_winner and contests(context.evaluations, claim):
            raise context.needs_probe(
                WinnerSwap.name,
                f"running the code again did not show whether {claim.name} was picked among the other scores",
            )
    context.require_a_reported_score()


def _own_best(context: Context, claim: Claim) -> Finding | None:
    fit = context.trace.fits[claim.fit or 0]
    if not fit.search or fit.search.candidates < 2:
        return None
    message = (
        f"{claim.value:.4g} is the best of the {fit.search.candidates} settings that the search on {fit.site} "
        "compared on the same folds."
    )
    is_shown, is_nested = context.times_printed(claim.value), _is_also_nested(context, fit)
    if is_nested and not (claim.logged or is_shown):  # the search only finds the settings for the final model
        return None
    is_reported = claim.logged or (is_shown and not is_nested)
    fields: dict[str, object] = {
        "severity": "blocker" if is_reported else "warning",
        "reported": {claim.name: claim.value},
    }
    if is_reported and fit.search.fold_scores is not None and claim.value == fit.search.value:
        with contextlib.suppress(Inconclusive):
            fields["corrected"] = {claim.name: fit.search.as_its_metric(chosen_on_other_folds(fit.search.fold_scores))}
            fields["corrected_by"] = "scoring each fold with the settings that are best on the other folds"
    return winners.finding_about(context, claim, message, **fields)


def _is_also_nested(context: Context, search: Fit) -> bool:
    """Whether a cross-validation of the whole search is printed too. Its own best score is then for comparison."""
    return any(
        context.times_printed(claim.value)
        and len(folds := context.folds(claim)) > 1
        and all(fold.fit.search and fold.fit.settings_hash == search.settings_hash for fold in folds)
        for claim in context.claims
    )


def _stopped_early(context: Context, claim: Claim, folds: list[Fold]) -> Finding | None:
    for fold in folds:
        count = max((context.evaluations.shared(fold.scored_at, rows).count for rows in fold.fit.watched), default=0)
        if (
            count > 0.1 * len(fold.scored)
            and not context.evaluations.in_sample([fold.prediction])
            and not winners.is_validation(context, claim)
        ):
            message = (
                f"Early stopping on {fold.fit.site} watched {count:,} of the {len(fold.scored):,} test rows, so "
                "the number of rounds is the one that suits them best."
            )
            return winners.finding_about(
                context,
                claim,
                message,
                site=fold.fit.site,
                snippet=_STOP,
                fix=f"Take the test rows out of the fit on {fold.fit.site}, and stop on rows that are cut from the "
                "training side.",
            )
    return None


def _is_of_a_stopped_network(context: Context, claim: Claim, found: list[Finding]) -> bool:
    """Early stopping picks the best epoch, so a finding about the one says all about the other."""
    stopped = {finding.site for finding in found if finding.severity == "blocker"}
    return any(fold.fit.training is not None and fold.fit.site in stopped for fold in context.folds(claim))


def _searched(context: Context, claim: Claim, folds: list[Fold]) -> Finding | None:
    """A model with the settings that a search chose with these rows among its data."""
    fold = folds[-1]
    for fit in context.trace.fits[: context.trace.predictions[fold.prediction].fit]:
        if fit.search and fit.search.candidates > 1 and fit.search.winner == fold.fit.settings_hash:
            count = context.evaluations.shared(fold.scored_at, fit.rows).count
            if (
                count > 0.5 * len(fold.scored)
                and not context.evaluations.in_sample([fold.prediction])
                and not winners.is_validation(context, claim)
            ):
                message = (
                    f"The model has the best of {fit.search.candidates} settings, chosen on {fit.site} with "
                    f"{count:,} of the {len(fold.scored):,} test rows among its data."
                )
                severity = "warning" if _is_also_tested_apart(context, claim, fit) else "blocker"
                return winners.finding_about(context, claim, message, site=fit.site, severity=severity)
    return None


def _is_also_tested_apart(context: Context, claim: Claim, search: Fit) -> bool:
    """In an audit: rows that the search never saw bear the score out, so this cross-validation is a second look."""
    if len(claim.predictions) == 1 or claim.logged:
        return False
    settings = context.folds(claim)[-1].fit.settings_hash
    for other in (other for other in context.claims if len(other.predictions) == 1):
        for fold in context.folds(other):
            is_the_winner = fold.fit is search or fold.fit.settings_hash == settings
            is_as_good = other.name == claim.name and not claim.overstates(other.value)
            is_apart = context.evaluations.shared(fold.scored_at, search.rows).share <= winners.CHANCE_OVERLAP
            if is_apart and (is_the_winner or is_as_good):
                return True
    return False


def _by_labels(context: Context, probe: LabelSwapResult) -> Iterator[Finding]:
    """The same inputs gave other predictions, so something that we did not see consulted the scored labels."""
    if probe.predictions_moved and not (
        probe.features_moved or probe.training_features_moved or probe.training_labels_moved
    ):
        moved = [claim for claim in context.claims if set(claim.scores) & set(probe.scores_moved)]
        claim = next(iter(moved or [claim for claim in context.claims if probe.prediction in claim.predictions]))
        for fold in context.folds(claim):  # a frozen part that learned from those labels is another check's finding
            if context.evaluations.seen(fold.prediction).share > 0.5 or any(
                step.uses_target and not step.is_sampler for step, _ in leaks.steps_that_saw(context, fold)
            ):
                return
        message = (
            f"When {probe.changed:,} test rows' labels were replaced, {probe.predictions_moved:,} "
            "predictions changed although "
            "the model's inputs did not. A setting, a cut-off or a blend is chosen by those labels."
        )
        # Without a log, the best of a few models that are shown side by side moves too, and is no mistake.
        if (
            claim.logged
            or probe.cut_offs_moved
            or all(contest.are_epochs for contest in contests(context.evaluations, claim))
        ):
            yield winners.finding_about(context, claim, message)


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
    needs_every_model=True,
    probes=(LabelSwap, WinnerSwap),
    correct=without_the_choice,
    repair=repair,
    repairs_warnings="without_blockers",
)
