"""The model was trained on test rows, on copies of them, or on rows that were made from them.

## What it detects

Rows of the data that a model was both fitted and scored on: no split, overlapping slices, upsampling or SMOTE
before the split. Rows that merely look alike do not count. Under 1% of the test rows is a warning.

Where the rows cannot be traced, such as windows of a recording, it shows in a score that survives a shuffled target.

## Why it matters

A model can remember the rows it has seen, so its score on them says little about new ones.

## Bad

```python
model = RandomForestClassifier(30, random_state=0).fit(X, y)
log_metric("accuracy", model.score(X_test, y_test))
```

## Fixed

```python
model = LogisticRegression().fit(X_train, y_train)
log_metric("accuracy", model.score(X_test, y_test))
```

## Blind spots

Augmented copies, such as with noise or a flip, are found if a PyTorch dataset makes them, or if every row has equally
many and they keep the data's order. Others show only when we [re-run with a shuffled target](../critic.md#the-probes).
Snapshots of one customer at two or more times, which the code splits by hand, give LOW.
In an audit, a score on exactly the training rows is ignored if the code also has a held-out score. If only the training
score is printed, and it is the better one, a PROCEED is LOW. So it is if the best printed score is that of a model
that was never tested. A training score is a blocker if its line calls it the test's, in English, and names its metric.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from grd_jupyter.critic import leaks, relatives
from grd_jupyter.critic.context import Context, Fold, Unchecked
from grd_jupyter.critic.probes import corrections
from grd_jupyter.critic.probes.target_shuffle import TargetShuffle
from grd_jupyter.critic.rules import Rule
from grd_jupyter.critic.scores.claims import Claim, from_scores, mean_of
from grd_jupyter.critic.trace.model import Copying, Fit, Split
from grd_jupyter.critic.trace.overlap import fit_that_saw, is_held_out
from grd_jupyter.evaluator.metrics import known
from grd_jupyter.study.records import Finding, Site

if TYPE_CHECKING:
    from grd_jupyter.critic.repairs.editing import Edit
    from grd_jupyter.critic.repairs.mistake import Mistake

_MOSTLY_KNOWN = 0.5
"""With this share of each side told apart, an overlap would show among those rows."""
_SHORT_PLACES = 3
"""A score of 0.8 or 87.5% may be printed bare, and is then not told from the other numbers in the output."""
_SPLIT_FIRST = """\
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=42)
model.fit(X_train, y_train)
score = model.score(X_test, y_test)"""
_SAMPLE_INSIDE = """\
from imblearn.pipeline import make_pipeline

model = make_pipeline({sampler}(random_state=42), model)  # resamples the training rows only"""
_OVERSAMPLE_INSIDE = "from imblearn.over_sampling import RandomOverSampler\n" + _SAMPLE_INSIDE.format(
    sampler="RandomOverSampler"
)


def check(context: Context) -> Iterator[Finding]:
    undecided = ""
    for claim, folds in context.observed():
        if leaks.cutting_line(context, folds[-1]):  # the pieces of a row are a group, and another check's finding
            continue
        if leaks.are_snapshots(context, folds[-1]):
            table = context.trace.origins[folds[-1].trained.origin].name
            undecided = f"several rows with their own labels stand for each row of {table}, and are on both sides"
            continue
        finding = _synthetic(context, claim, folds) or _copies(context, claim, folds)
        if finding is None and claim is context.main_claim:
            finding = _near_copies(context, claim, folds[-1])
        if finding := finding or _saved_oversampled(context, claim, folds[-1]):
            yield finding
    for family in context.relatives("augmented"):
        total = len(context.fold_of(family.prediction).scored)
        finding = Finding(
            code="train_test_overlap",
            severity="blocker",
            message=f"The code makes several versions of each row before the split: {family.count:,} of {total:,} "
            "test rows have another version in the training set.",
            fix="Split first, and augment the training rows only.",
        )
        yield from relatives.judged(context, family, finding, "with each row's versions on one side")
    if finding := _training_score_called_a_test_score(context):
        yield finding
    for _, folds in context.observed():
        if not all(_can_be_compared(context, fold) for fold in folds):
            raise Unchecked("the training and the test rows could not be traced to the data that they came from")
    if undecided:
        raise Unchecked(f"{undecided}; make sure that the training labels end before the test rows begin")
    if finding := _only_training_score_printed(context):
        yield finding
        raise Unchecked("the only printed scores are those on the training rows; print the held-out score")
    if finding := _best_model_never_tested(context):
        yield finding
        raise Unchecked("the model with the best printed score was scored only on its training rows; test it too")


def _training_score_called_a_test_score(context: Context) -> Finding | None:
    """A number that a held-out score equals too, as a perfect one may, is taken for that score."""
    values = set(context.evidence.printed_as_test_scores if context.evidence else ())
    values -= {claim.value for claim in context.claims}
    if not values:
        return None
    for printed, held_out in _flattering_training_scores(context):
        if printed.value in values:
            return Finding(
                code="train_test_overlap",
                severity="blocker",
                message=f"The {printed.name} of {printed.value:.3g} is printed as a test score, but it is computed on "
                "the training rows.",
                fix=f"Score the test rows on {printed.site}, or call this number the training {printed.name}.",
                site=printed.site,
                reported={printed.name: printed.value},
                corrected={printed.name: held_out.value},
                corrected_by=f"the test score on {held_out.site}",
            )
    return None


def _flattering_training_scores(context: Context) -> Iterator[tuple[Claim, Claim]]:
    """Each printed training score that overstates the held-out score of the same fit, with that score."""
    tested = {(claim.name, folds[-1].fit.key): claim for claim, folds in context.observed()}
    for printed in _printed_training_scores(context):
        held_out = tested.get((printed.name, context.folds(printed)[-1].fit.key))
        if held_out and printed.overstates(held_out.value):
            yield printed, held_out


def _only_training_score_printed(context: Context) -> Finding | None:
    """As where `model.score(X_test, y_test)` is not the last line of its cell. It may yet be shown in a plot."""
    evaluations = context.evaluations
    for claim in context.claims:
        is_one_number = claim.found == "called" and mean_of(evaluations, claim.scores) is not None
        is_too_short_to_find = round(claim.value, _SHORT_PLACES) == round(claim.value, 12)
        if claim.logged or not is_one_number or is_too_short_to_find or context.times_printed(claim.value):
            return None
    for printed, unshown in _flattering_training_scores(context):
        return Finding(
            code="train_test_overlap",
            severity="warning",
            message=f"The printed {printed.name} of {printed.value:.3g} is on the training rows. On the test rows "
            f"it is {unshown.value:.3g}, which {unshown.site} computes and does not print.",
            fix="Print the score on the test rows, and report that one.",
            site=printed.site,
        )
    return None


def _best_model_never_tested(context: Context) -> Finding | None:
    """A tested model that is fitted again on all rows is no such case, and neither is one that the test scores beat."""
    tested = [claim for claim, _ in context.observed() if not context.evaluations.in_sample(claim.predictions)]
    fits = [fold.fit for claim in tested for fold in context.folds(claim)]
    settings = {each for fit in fits for each in (fit.settings_hash, fit.search and fit.search.winner)}
    for printed in _printed_training_scores(context):
        fit = context.folds(printed)[-1].fit
        rivals = [claim for claim in context.claims if claim.name == printed.name]
        is_tested = fit.settings_hash in settings or fit.search is not None or fit.training is not None
        if tested and rivals and not is_tested and all(printed.overstates(each.value) for each in rivals):
            return Finding(
                code="train_test_overlap",
                severity="warning",
                message=f"The printed {printed.name} of {printed.value:.3g} is on the rows that the {fit.name} on "
                f"{fit.site} was trained on. It beats every test score, and that model has none.",
                fix="Score that model on held-out rows too, or leave its training score out.",
                site=printed.site,
            )
    return None


def _printed_training_scores(context: Context) -> Iterator[Claim]:
    evaluations = context.evaluations
    for scores in evaluations.of_scores:
        value, name = mean_of(evaluations, scores), context.trace.scores[scores[0]].name
        if value is not None and context.times_printed(value):
            printed = from_scores(evaluations, metric.name if (metric := known(name)) else name, value, scores)
            if context.folds(printed) and evaluations.in_sample(printed.predictions):
                yield printed


def _can_be_compared(context: Context, fold: Fold) -> bool:
    sides = fold.trained, fold.scored
    if fold.trained.origin != fold.scored.origin:
        return not any(context.trace.origins[rows.origin].in_memory for rows in sides)
    if leaks.rebuilt_in_code(context, fold):
        return False
    return fold.trained.basis == fold.scored.basis or min(rows.certain.mean() for rows in sides) >= _MOSTLY_KNOWN


def _saved_oversampled(context: Context, claim: Claim, fold: Fold) -> Finding | None:
    screen = context.screen_of(fold)
    if screen is None or screen.interpolated is None or screen.interpolated.prediction != fold.prediction:
        return None
    count = int(screen.interpolated.rows[len(fold.trained) :].sum())
    if not count:  # only the training rows were oversampled
        return None
    return Finding(
        code="train_test_overlap",
        severity="blocker",
        message=f"The data was oversampled before it was saved: {count:,} of {len(fold.scored):,} test rows lie "
        "between two other rows, as SMOTE makes them.",
        fix="Start from the data as it was collected, split it, and resample the training rows only.",
        snippet=_SAMPLE_INSIDE.format(sampler="SMOTE"),
        site=context.split_site(fold),
        reported=context.reported(claim),
    )


def _near_copies(context: Context, claim: Claim, fold: Fold) -> Finding | None:
    """Rows that cannot be recognised, such as noisy copies or overlapping windows, share a label after a shuffle."""
    probe = context.probes.shuffle
    if not (probe and probe.inflated) or probe.unmoved:
        return None
    if not (probe.copies or (probe.same_features and not _can_be_compared(context, fold))):
        return None
    return Finding(
        code="train_test_overlap",
        severity="blocker",
        message=f"With the target shuffled, {probe.metric} is still {probe.score:.3g}, where chance gives "
        f"{probe.chance:.3g}. So the code makes training and test rows from the same rows of the data, as "
        "near copies or as windows of one recording.",
        fix="Split the data first, and make the copies or the windows on each side apart.",
        site=context.split_site(fold),
        reported=context.reported(claim),
    )


def _synthetic(context: Context, claim: Claim, folds: list[Fold]) -> Finding | None:
    sampler = leaks.synthesiser(context, folds[0])
    if sampler is None:
        return None
    made = sum(int((fold.scored.ids < 0).sum()) for fold in folds)
    total = sum(len(fold.scored) for fold in folds)
    return Finding(
        code="train_test_overlap",
        severity="blocker",
        message=f"{sampler.name} on {sampler.site} ran on rows that were scored later, so the model was trained on "
        f"rows that it made from test rows."
        + (f" {made:,} of the {total:,} test rows are themselves synthetic." if made else ""),
        fix=f"Remove the resampling on {sampler.site}. Split first, and resample the training rows only.",
        snippet=_SAMPLE_INSIDE.format(sampler=sampler.name),
        site=sampler.site,
        reported=context.reported(claim),
    )


def _copies(context: Context, claim: Claim, folds: list[Fold]) -> Finding | None:
    def seen(fold: Fold) -> int:
        copies = int(leaks.repeated(context, fold).sum()) if leaks.copied_in_code(context, fold) else 0
        return context.evaluations.seen(fold.prediction).count + copies

    # Where several models are blended, each set of rows counts once, by the model that saw most of it.
    worst = {fold.scored_at: fold for fold in sorted(folds, key=seen)}.values()
    count, total = sum(map(seen, worst)), sum(len(fold.scored) for fold in worst)
    if not count:
        return None
    fold = max(worst, key=seen)
    real = fold.trained.ids[fold.trained.certain]
    has_copies = len(np.unique(real)) < 0.98 * len(real) or leaks.copied_in_code(context, fold)
    upsampled = has_copies and (count < total or _has_the_sides_of_a_split(context, fold))
    # In an audit, a score on all the rows beside the same model's held-out score is a second look, not the result.
    beside_held_out = not (claim.logged or _is_on_the_test_side(context, fold)) and any(
        other.fit is fold.fit and not seen(other) for each in context.claims for other in context.folds(each)
    )
    fit = fit_that_saw(context.trace, fold.fit, fold.scored)
    if split := _split_after_the_fit(context, fold):
        fix = "Fit the model again on the new training rows."
        cause = _OverlapCause(fit.site, fix, f", because the split was redone after it, on {split.site}")
    else:
        cause = _cause_of_copies(context, fold) if upsampled else _cause_of_shared_rows(context, fold, fit)
    return Finding(
        code="train_test_overlap",
        severity="blocker" if count >= 0.01 * total and not beside_held_out else "warning",
        message=f"{count:,} of {total:,} test rows were also used for training, on {fit.site}{cause.clause}.",
        fix=cause.fix,
        snippet=cause.snippet,
        site=cause.site,
        reported=context.reported(claim),
    )


@dataclass(frozen=True)
class _OverlapCause:
    site: Site
    fix: str
    clause: str = ""
    snippet: str = ""


def _cause_of_copies(context: Context, fold: Fold) -> _OverlapCause:
    copier = leaks.sampler_that_saw(context, fold) or leaks.copying_line(context, fold)
    if isinstance(copier, Copying) and copier.by == "merge":
        fix = (
            f"Aggregate the joined table to one row for each key before the join on {copier.site}, or replace the "
            f"split on {context.split_site(fold)} with one by that key."
        )
        return _OverlapCause(copier.site, fix, ", because a join repeats each row once for each of its matches")
    site = copier.site if copier else context.split_site(fold)
    fix = "Split first, and resample the training rows only."
    if copier:
        fix = f"Remove the resampling on {site}. {fix}"
    return _OverlapCause(site, fix, ", as copies that were made before the split", _OVERSAMPLE_INSIDE)


def _cause_of_shared_rows(context: Context, fold: Fold, fit: Fit) -> _OverlapCause:
    """`fit` is the one that saw the test rows."""
    if _predicts_the_training_side(context, fold):
        site = context.trace.predictions[fold.prediction].site
        fix = f"On {site}, predict the split's test rows instead."
        return _OverlapCause(site, fix, ": they are the training rows of the split")
    if fit is fold.fit and not fit.earlier and _predicts_more_than_it_was_fitted_on(fold):
        site = context.trace.predictions[fold.prediction].site
        return _OverlapCause(site, f"On {site}, predict only the rows that the fit has left out.")
    if fold.fit.earlier and is_held_out(context.trace, fold.fit, fold.scored):
        fix = "Make a new, untrained model at the start of each fold."
        return _OverlapCause(fit.site, fix, ", because the model keeps what it learned in the earlier folds")
    if _are_drawn_apart(context, fold):
        site = context.split_site(fold)
        return _OverlapCause(
            site, "Take the test rows from those that the training rows leave over.", snippet=_SPLIT_FIRST
        )
    if time := context.time_that_divides(fold):
        fix = f"Replace the fit on {fit.site} with one on the earlier rows by {time}, and score on the later ones."
        return _OverlapCause(fit.site, fix)
    fix = f"Replace the fit on {fit.site} with one on the training rows only, and score on the others."
    return _OverlapCause(fit.site, fix, snippet=_SPLIT_FIRST)


def _predicts_the_training_side(context: Context, fold: Fold) -> bool:
    """The fit is right, and the prediction is of its rows, alone or with the rest of the table."""
    splits = (split for split in context.trace.splits if len(split.folds) == 1)
    sides = (context.trace.tables[split.whole].ids[split.folds[0][0]] for split in splits)
    is_split = any(np.array_equal(side, fold.trained.ids) for side in sides)
    return is_split and bool(np.isin(fold.trained.ids, fold.scored.ids).all())


def _predicts_more_than_it_was_fitted_on(fold: Fold) -> bool:
    """The same where we saw no split, as after `fit(X[:800], y[:800])` and then `score(X, y)`."""
    trained, scored = fold.trained.ids, fold.scored.ids
    return bool(np.isin(trained, scored).all() and not np.isin(scored, trained).all())


def _are_drawn_apart(context: Context, fold: Fold) -> bool:
    """Two samples of one table: each has rows that the other lacks."""
    trained, scored = fold.trained.ids, fold.scored.ids
    return not (context.split_of(fold.scored) or np.isin(trained, scored).all() or np.isin(scored, trained).all())


def _has_the_sides_of_a_split(context: Context, fold: Fold) -> bool:
    split = context.split_of(fold.scored)
    return split is not None and len(split.folds[0][0]) == len(fold.trained) != len(fold.scored)


def _is_on_the_test_side(context: Context, fold: Fold) -> bool:
    """Whether the fit has just that side of a split, whose other side is trained on too.

    Code that unpacks the two in the wrong order never does the latter.
    """
    split, tables = context.split_of(fold.scored), context.trace.tables
    if split is None or len(split.folds) > 1 or not np.array_equal(fold.trained.ids, fold.scored.ids):
        return False
    training_side = tables[split.whole].ids[split.folds[0][0]]
    return any(
        np.array_equal(tables[fit.rows].ids, training_side) for fit in context.trace.fits if fit.target is not None
    )


def _split_after_the_fit(context: Context, fold: Fold) -> Split | None:
    """The split that gave the test rows, if the model is still that of an earlier one."""
    split, fit = context.split_of(fold.scored), context.trace.predictions[fold.prediction].fit
    if split is None or fit is None or split.before_fit <= fit or len(split.folds) > 1:
        return None
    return split if any(other.before_fit <= fit for other in context.trace.splits) else None


def repair(mistake: Mistake) -> Iterator[Edit]:
    from grd_jupyter.critic.repairs import groups, repeats, resampling, rows
    from grd_jupyter.critic.repairs.mistake import NoRepair

    if _saved_oversampled(mistake.context, mistake.claim, mistake.fold):
        raise NoRepair("the data file was oversampled before it was saved; start from the data as it was collected")
    yield from resampling.move_sampler(mistake)
    yield from groups.by_join_key(mistake)
    copying = leaks.copying_line(mistake.context, mistake.fold)
    resampler = leaks.sampler_that_saw(mistake.context, mistake.fold)
    is_about_copies = mistake.finding.site in [each.site for each in (copying, resampler) if each]
    if not is_about_copies:  # fitting on other rows would not remove those
        yield from rows.separate(mistake)
    if copying:
        yield from resampling.move_copying(mistake)
        yield from repeats.remove(mistake)


RULE = Rule(
    "train_test_overlap",
    check,
    category="score",
    rank=50,
    needed_for_high="whether test rows were used for training",
    needs_every_model=True,
    is_shown_early=True,
    probes=(TargetShuffle,),
    correct=corrections.without_overlap,
    repair=repair,
)
