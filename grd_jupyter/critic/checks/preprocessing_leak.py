"""A step before the model learned from the rows that are scored.

## What it detects

A scaler, imputer, selector or encoder that was fitted on test rows. To catch hand-written steps too, we swap some test
labels and run again with the same split. If the features change, the code is using test labels. Labels that the code
computes are changed through the columns or the table that they come from.

It is a blocker if the features depend on test labels, and otherwise a warning. If the labels only decide which columns
are used, as by their correlation, it is a warning where the columns that were chosen with swapped labels score about as
well. So it is, at LOW confidence, for a stack of out-of-fold predictions that scores about as well. If we cannot
observe the model, we shuffle the target: a score that stays well above chance shows the leak.

It is also a blocker if hard rows were dropped by their labels before the split, such as outliers within each class,
large residuals, or the rows that `EditedNearestNeighbours` removes. Random undersampling is not, nor is leaving out a
whole class or the ends of the target's range.

## Why it matters

Features that were made with the answers in hand carry those answers, and new rows will come without them.

## Bad

```python
X["rate"] = y.groupby(X["x3"].round(2)).transform("mean")
X_train, X_test = X.loc[X_train.index], X.loc[X_test.index]
model = LogisticRegression().fit(X_train, y_train)
log_metric("accuracy", model.score(X_test, y_test))
```

## Fixed

```python
rates = y_train.groupby(X_train["x3"].round(0)).mean()
X["rate"] = X["x3"].round(0).map(rates).fillna(y_train.mean())
X_train, X_test = X.loc[X_train.index], X.loc[X_test.index]
model = LogisticRegression().fit(X_train, y_train)
log_metric("accuracy", model.score(X_test, y_test))
```

## Blind spots

Hand-written steps are seen only by [re-running the code](../critic.md#the-probes), and only if they use the target:
`(X - X.mean()) / X.std()` over all rows goes unnoticed. Encoders that learn only which categories exist are not
reported.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from grd_jupyter.critic import leaks, winners
from grd_jupyter.critic.context import Context, Fold, Unchecked
from grd_jupyter.critic.probes import aggregate_source, corrections
from grd_jupyter.critic.probes.aggregate_source import AggregateSource
from grd_jupyter.critic.probes.dropped_rows import DroppedRows
from grd_jupyter.critic.probes.label_swap import LabelSwap, OtherLabelSwaps
from grd_jupyter.critic.probes.repeat import Repeat
from grd_jupyter.critic.probes.results import DroppedRowsResult, LabelSwapResult
from grd_jupyter.critic.probes.target_shuffle import TargetShuffle
from grd_jupyter.critic.rules import Rule
from grd_jupyter.critic.scores.candidates import contests
from grd_jupyter.critic.scores.claims import Claim
from grd_jupyter.study.records import Finding
from grd_jupyter.wording import listed

if TYPE_CHECKING:
    from grd_jupyter.critic.repairs.editing import Edit
    from grd_jupyter.critic.repairs.mistake import Mistake

_AFTER_THE_SPLIT = (
    "Compute whatever uses the target from the training rows alone, after the split, and then apply it to the rest."
)
_PIPELINE = """\
from sklearn.pipeline import make_pipeline

model = make_pipeline({step}(...), model)  # fit it, or cross-validate it, on the untransformed X"""
_ENCODER = """\
from sklearn.preprocessing import TargetEncoder

model = make_pipeline(TargetEncoder(), model)  # learns each category's rate from the training rows only"""


def check(context: Context) -> Iterator[Finding]:
    context.require_complete()
    probes = context.probes
    if context.unobserved and probes.shuffle:
        if not probes.shuffle.inflated:
            return
        if probes.shuffle.unmoved:
            raise Unchecked("the score does not depend on the labels")
        yield _by_shuffle(context)
    if probes.dropped_rows and probes.dropped_rows.lifts_the_score:
        yield _hard_rows_dropped(context, probes.dropped_rows)
        return
    steps = [finding for claim, folds in context.observed() for finding in _steps(context, claim, folds)]
    # One warning says it for all the scalers and imputers.
    yield from [finding for finding in steps if finding.severity == "blocker"] or steps[:1]
    if any(finding.severity == "blocker" for finding in steps):
        return
    overlaps = any(
        context.evaluations.seen(fold.prediction).count or leaks.synthesiser(context, fold)
        for _, folds in context.observed()
        for fold in folds
    )
    yield from _columns_chosen_by_labels(context)
    shuffle = probes.shuffle
    if swap := leaks.features_depend_on_labels(context):
        screen = context.screen_of(context.fold_of(swap.prediction))
        if screen and screen.is_a_stack and swap.scores_as_well and swap is context.label_swap:
            yield _stacked_before_the_split(context)
            raise Unchecked("the stack's first models were trained on its test rows; hold some out from them too")
        if not _has_another_cause(context, swap):
            yield _by_labels(context)
    elif rates := leaks.statistics_of_computed_labels(context):
        yield _by_computed_labels(context, rates)
    elif context.label_swap is None and shuffle is None:
        raise context.needs_probe(LabelSwap.name)
    elif (
        context.label_swap is None
        and shuffle
        and shuffle.inflated
        and not (shuffle.unmoved or shuffle.copies or shuffle.same_features or overlaps)
    ):
        yield _by_shuffle(context)
    _require_all_probed(context)
    _require_inputs_from_the_aggregate(context)


def _has_another_cause(context: Context, swap: LabelSwapResult) -> bool:
    """A sampler, a window, or an input that is made from its row's own label. Each is another check's finding."""
    fold = context.fold_of(swap.prediction)
    windows = leaks.windows_over_labels(context, swap) or leaks.lags_in_training_rows(context, swap)
    screen = context.screen_of(fold)
    are_shuffled_windows = screen and screen.windows_continued
    return bool(swap.follows_own_label or leaks.synthesiser(context, fold) or windows or are_shuffled_windows)


def _require_all_probed(context: Context) -> None:
    if not all(swap.reached_the_score for swap in context.label_swaps):
        raise Unchecked("the test labels come from a stored copy of the data, such as a cache; have the code make it")
    probed = {swap.prediction for swap in context.label_swaps}
    if shuffle := context.probes.shuffle:  # for labels that cannot be swapped, such as tomorrow's sales
        probed |= {at for at, result in shuffle.others.items() if not (result.inflated or result.unmoved)}
    for claim in context.distinct_inputs()[1:]:
        if context.folds(claim)[-1].prediction not in probed:
            raise context.needs_probe(
                OtherLabelSwaps.name, f"the {claim.name} on {claim.site} could not be checked by running the code again"
            )


def _require_inputs_from_the_aggregate(context: Context) -> None:
    result = context.probes.aggregate_source if context.probes.is_repeatable else None
    for screen in context.evidence.screens if context.evidence else ():
        if not aggregate_source.needs_it(context, screen):
            continue
        if result is None or result.origin != screen.origin:
            raise context.needs_probe(AggregateSource.name, "only the last model's aggregated table was probed")
        if result.bypassing:
            table = context.trace.origins[screen.origin].name
            raise Unchecked(f"some inputs ({', '.join(result.bypassing[:5])}) bypass {table}; compute them from it")


def _steps(context: Context, claim: Claim, folds: list[Fold]) -> Iterator[Finding]:
    fold = folds[-1]
    if context.evaluations.in_sample([fold.prediction]):  # the model itself saw them, which says it all
        return
    swap = leaks.features_depend_on_labels(context)
    may_mix_labels_in = {step.key for step in leaks.steps_given_the_target(context, swap)} if swap else set()
    for step, count in leaks.steps_that_saw(context, fold):
        if step.key in may_mix_labels_in and not (step.uses_target or step.is_sampler):
            continue  # its effect is not small, and the label swap's finding says so
        if step.is_sampler and (leaks.synthesiser(context, fold) or context.evaluations.seen(fold.prediction).count):
            continue
        seen = f"{step.name} on {step.site} was fitted on {count:,} of the {len(fold.scored):,} test rows"
        seen += " of a fold" * (len(folds) > 1)
        if step.uses_target:
            effect = " and on their labels, so the features contain information about the test labels."
        elif step.is_sampler:
            effect = ", so they are a sample that it chose, and not the data as it comes."
        else:
            effect = ". It does not use the labels, so the effect is usually small."
        yield Finding(
            code="preprocessing_leak",
            severity="blocker" if step.uses_target else "warning",
            message=seen + effect,
            fix=f"Remove the fit on {step.site}, and put the step into a pipeline with the model, so that it is "
            "fitted on training rows only.",
            snippet=_PIPELINE.format(step=step.name).replace("sklearn", "imblearn" if step.is_sampler else "sklearn"),
            site=step.site,
            reported=context.reported(claim),
        )


def _by_labels(context: Context) -> Finding:
    probe = leaks.features_depend_on_labels(context)
    assert probe
    claim, folds = next(each for each in context.observed() if probe.prediction in each[0].predictions)
    assignments = leaks.leaking_assignments(context, probe)
    names = list(probe.columns or dict.fromkeys(each.column for each in assignments))
    screen = context.screen_of(folds[-1])
    rows = probe.features_moved + probe.training_features_moved
    maker = assignments[0].site if assignments else screen and screen.target_used_at
    remedy = _AFTER_THE_SPLIT
    if not assignments and (steps := leaks.steps_given_the_target(context, probe)):
        maker = steps[-1].site
        remedy = f"Take the target out of the table that the {steps[-1].name} is given."
    return Finding(
        code="preprocessing_leak",
        severity="blocker",
        message=f"{', '.join(names[:5]) or 'A feature'} depend{'s' * (len(names) < 2)} on the labels of the "
        "test rows: "
        f"when {probe.changed:,} of those labels were replaced, the features of at least {rows:,} "
        f"row{'s' * (rows != 1)} changed.",
        fix=(f"Change {maker}. " if maker else "") + remedy,
        snippet=_ENCODER
        if "groupby" in (assignments[0].site.code if assignments else "") and "fillna" not in assignments[0].site.code
        else "",
        site=maker or folds[-1].fit.site,
        reported=context.reported(claim),
    )


def _stacked_before_the_split(context: Context) -> Finding:
    """No blocker: no row's input was made with its own label, and this is the usual way to score a stack."""
    return Finding(
        code="preprocessing_leak",
        severity="warning",
        message="The inputs are out-of-fold predictions, and the models behind those of the training rows saw the "
        "test labels. The effect is usually small.",
        fix="Split first, and make the out-of-fold predictions within the training rows, as `StackingClassifier` does.",
        site=context.folds(context.main_claim)[-1].fit.site,
        reported=context.reported(context.main_claim),
    )


def _by_computed_labels(context: Context, inputs: tuple[str, ...]) -> Finding:
    sources = listed(each.columns[0] for each in context.probes.label_sources)
    made = [each.site for each in context.trace.assignments if each.column in inputs]
    return Finding(
        code="preprocessing_leak",
        severity="blocker",
        message=f"The labels are computed from {sources}. When those were changed in some test rows, {listed(inputs)} "
        "changed too, also in other rows.",
        fix=_AFTER_THE_SPLIT,
        site=made[0] if made else context.folds(context.main_claim)[-1].fit.site,
        columns=inputs,
        reported=context.reported(context.main_claim),
    )


def _columns_chosen_by_labels(context: Context) -> Iterator[Finding]:
    """As by each column's correlation with the target. Among a few columns that gains little, and among many a lot."""
    for swap in context.label_swaps:
        if swap.column_choice is None:
            continue
        claim, folds = next(each for each in context.observed() if swap.prediction in each[0].predictions)
        is_a_candidate = claim is not context.main_claim and contests(context.evaluations, claim)
        if is_a_candidate and winners.is_validation(context, claim):
            continue  # a stepwise search on validation rows, whose winner is tested on others
        message = (
            f"The model's columns are chosen with the labels of the test rows: when {swap.changed:,} of those were "
            "replaced, it was given other columns or another order of them."
        )
        screen, is_harmless = context.screen_of(folds[-1]), swap.column_choice.is_harmless
        yield Finding(
            code="preprocessing_leak",
            severity="warning" if is_harmless else "blocker",
            message=f"{message} That hardly moves the score." if is_harmless else message,
            fix="Choose the columns on the training rows alone, after the split.",
            snippet=_PIPELINE.format(step="SelectKBest"),
            site=(screen and screen.target_used_at) or folds[-1].fit.site,
            reported=context.reported(claim),
        )


def _hard_rows_dropped(context: Context, dropped: DroppedRowsResult) -> Finding:
    fold = context.folds(context.main_claim)[-1]
    sampler = leaks.sampler_that_saw(context, fold)
    return Finding(
        code="preprocessing_leak",
        severity="blocker",
        message=f"At least {dropped.count:,} rows were dropped before the split because of their labels, and they are "
        f"the hard ones. With them, a small forest falls from skill {dropped.by_trees.control:.2f} to "
        f"{dropped.by_trees.strict:.2f} (0 is chance, 1 is perfect). New rows cannot be sorted out that way.",
        fix="Split first, and drop rows by their labels from the training rows only.",
        site=sampler.site if sampler else context.split_site(fold),
        reported=context.reported(context.main_claim),
    )


def _by_shuffle(context: Context) -> Finding:
    probe = context.probes.shuffle
    assert probe
    measured = (
        f"With the target shuffled, {probe.metric} is still {probe.score:.3g}, where chance gives {probe.chance:.3g}."
    )
    folds = context.folds(context.main_claim)
    if folds and (sampler := leaks.sampler_that_saw(context, folds[-1])):
        return Finding(
            code="preprocessing_leak",
            severity="blocker",
            message=f"{sampler.name} chose the test rows by their labels. {measured}",
            fix="Split first, and resample the training rows only.",
            site=sampler.site,
            reported=context.reported(context.main_claim),
        )
    return Finding(
        code="preprocessing_leak",
        severity="blocker",
        message=f"{measured} So the test rows' labels reach their own predictions.",
        fix=(
            "Look for a step that uses the target before the split, and check that the model is not fitted on "
            "the rows it scores."
        ),
        site=context.main_claim.site,
    )


def repair(mistake: Mistake) -> Iterator[Edit]:
    from grd_jupyter.critic.repairs import columns, label_statistics, resampling, steps
    from grd_jupyter.critic.repairs.mistake import NoRepair

    context = mistake.context
    if any(step.site == mistake.finding.site for step, _ in leaks.steps_that_saw(context, mistake.fold)):
        yield from resampling.move_sampler(mistake)
        yield from steps.fit_on_training_rows(mistake)
    elif context.probes.dropped_rows and context.probes.dropped_rows.lifts_the_score:
        raise NoRepair("your own code drops the rows; move it after the split, and give it the training rows only")
    else:
        yield from label_statistics.from_training_rows(mistake)
        if (swap := leaks.features_depend_on_labels(context)) and (made := set(swap.columns)):
            screen = context.screen_of(mistake.fold)
            if screen and not made & set(screen.columns):  # a column of the data itself is worth keeping
                yield from columns.drop(mistake, swap.columns)


RULE = Rule(
    "preprocessing_leak",
    check,
    category="score",
    rank=60,
    needed_for_high="whether your own feature code uses the test labels",
    needs_every_model=True,
    is_shown_early=True,
    probes=(Repeat, LabelSwap, OtherLabelSwaps, TargetShuffle, DroppedRows, AggregateSource),
    correct=corrections.refitting_steps,
    repair=repair,
    repairs_warnings="always",
)
