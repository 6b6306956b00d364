"""What leaks in an evaluation, as the checks report it and the corrections undo it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from grd_jupyter.critic.context import Context, Fold
from grd_jupyter.critic.probes.results import LabelSwapResult
from grd_jupyter.critic.scores.claims import Claim
from grd_jupyter.critic.scores.folds import Calls
from grd_jupyter.critic.screens.results import DataScreen
from grd_jupyter.critic.trace.datasets import determines
from grd_jupyter.critic.trace.model import ColumnWrite, Copying, Fit
from grd_jupyter.instrument.hashing import Array
from grd_jupyter.study.records import Finding
from grd_jupyter.wording import listed

_CHANCE_COPIES = 0.5
"""The share of snapshots that may equal an earlier one of their own, as an idle customer's do. Copies all do."""
_LEAST_RELABELLED = 0.1
"""Of the rows. Fewer may be training labels that the code has corrected."""
_FEWEST_SNAPSHOTS = 30
"""On fewer rows it cannot be told whether one set of labels is just another spelling of the other."""


def steps_that_saw(context: Context, fold: Fold) -> Iterator[tuple[Fit, int]]:
    """The fitted steps behind a fold that learned from its scored rows, each with how many."""
    for at in dict.fromkeys([*fold.scored.steps, *fold.trained.steps]):
        step = context.trace.fits[at]
        seen = context.evaluations.shared(fold.scored_at, step.rows)
        if step.learns and seen.count >= max(1, 0.05 * len(fold.scored)):
            yield step, seen.count


def sampler_that_saw(context: Context, fold: Fold) -> Fit | None:
    """The sampler that was given this fold's scored rows."""
    return next((step for step, _ in steps_that_saw(context, fold) if step.is_sampler), None)


def synthesiser(context: Context, fold: Fold) -> Fit | None:
    """The sampler that made training rows out of this fold's scored rows."""
    return sampler_that_saw(context, fold) if (fold.trained.ids < 0).any() else None


def repeated(context: Context, fold: Fold) -> Array:
    """The scored rows that are other rows of the data than any in the fit, but equal to one."""
    screen = context.screen_of(fold)
    if screen is None or screen.first_copy is None or fold.trained.origin != fold.scored.origin:
        return np.zeros(len(fold.scored), bool)
    trained = screen.first_copy[fold.trained.ids[fold.trained.ids >= 0]]
    return (
        np.isin(screen.first_copy[fold.scored.ids], trained)
        & (fold.scored.ids >= 0)
        & ~context.evaluations.seen(fold.prediction).mask
    )


def rebuilt_in_code(context: Context, fold: Fold) -> bool:
    """Whether the code made this fold's table from data files, in a way that was not followed."""
    origins = context.trace.origins
    return origins[fold.scored.origin].in_memory and any(origin.paths for origin in origins)


def copied_in_code(context: Context, fold: Fold) -> bool:
    """Whether the code made the repeats in such a table. If it only cleaned each text, they are the file's own."""
    if not rebuilt_in_code(context, fold):
        return False
    origins = context.trace.origins
    has_grown = origins[fold.scored.origin].rows > sum(origin.rows for origin in origins if origin.paths)
    return bool(has_grown or copying_line(context, fold) or sampler_that_saw(context, fold))


def copying_line(context: Context, fold: Fold) -> Copying | None:
    """The last line before the fit that repeated rows. A `concat` after a `resample` only puts the copies together."""
    at = context.trace.predictions[fold.prediction].fit or 0
    earlier = [each for each in context.trace.copyings if each.before_fit <= at]
    return next((each for each in reversed(earlier) if each.by != "concat"), earlier[-1] if earlier else None)


def are_snapshots(context: Context, fold: Fold) -> bool:
    """Such as a customer in each month, with the last month held out. They share only the customer's own columns."""
    labels, seen = fold.fit.target, context.evaluations.seen(fold.prediction).mask
    if labels is None or labels.ndim != 1 or not seen.any() or context.split_of(fold.scored):
        return False
    ids = fold.trained.ids[fold.trained.certain]
    have_own_labels = len(np.unique(np.column_stack([ids, labels[fold.trained.certain]]), axis=0)) > len(np.unique(ids))
    if not (have_own_labels or _are_scored_by_other_labels(context, fold)):
        return False
    # With a few small counts as inputs, many a month equals one of some other customer.
    trained = set(zip(fold.trained.ids.tolist(), fold.trained.row_hashes.tolist(), strict=True))
    scored = zip(fold.scored.ids[seen].tolist(), fold.scored.row_hashes[seen].tolist(), strict=True)
    copies = np.mean([row in trained for row in scored])
    return bool(copies < _CHANCE_COPIES)


def _are_scored_by_other_labels(context: Context, fold: Fold) -> bool:
    """As where the model is trained on each customer in July, and scored on the same ones in October."""
    scores = (score for score in context.trace.scores if score.predictions == (fold.prediction,))
    truth = next((score.truth for score in scores if score.truth.shape == fold.scored.ids.shape), None)
    screen = context.screen_of(fold)
    if truth is None or fold.fit.target is None or not (screen and screen.engineered):
        return False
    _, trained, scored = np.intersect1d(fold.trained.ids, fold.scored.ids, return_indices=True)
    before, after = fold.fit.target[trained], truth[scored]
    if len(trained) < _FEWEST_SNAPSHOTS or np.mean(before != after) < _LEAST_RELABELLED:
        return False
    return not (determines(before[:, None], after)[0] or determines(after[:, None], before)[0])  # recoded, or capped


def cutting_line(context: Context, fold: Fold) -> Copying | None:
    """The line that cut each row of the data into several, if some row has pieces on both sides of the fold."""
    line = copying_line(context, fold)
    if line is None or line.by != "explode" or are_snapshots(context, fold):
        return None
    seen = fold.scored.row_hashes[context.evaluations.seen(fold.prediction).mask]
    are_plain_copies = np.isin(seen, fold.trained.row_hashes).all()
    return None if are_plain_copies else line


def features_depend_on_labels(context: Context) -> LabelSwapResult | None:
    for probe in (each for each in context.label_swaps if not each.column_choice):
        if probe.features_moved or (probe.training_features_moved and probe.predictions_moved):
            return probe
    return None


def statistics_of_computed_labels(context: Context) -> tuple[str, ...]:
    """The inputs that follow every column behind the labels, and not only in their own row: a category's rate."""
    sources = context.probes.label_sources if context.probes.is_repeatable else ()
    has_one_table = sum(not each.in_memory and not each.is_aggregate for each in context.trace.origins) == 1
    if not (sources and has_one_table and all(each.is_of_own_row and each.reaches_other_rows for each in sources)):
        return ()
    return tuple(name for name in sources[0].inputs if all(name in each.inputs for each in sources))


def leaking_assignments(context: Context, probe: LabelSwapResult) -> list[ColumnWrite]:
    """The assignments whose values follow the labels, other than those of the labels themselves."""
    prediction = context.trace.predictions[probe.prediction]
    screen = context.screen_of(context.fold_of(probe.prediction))
    moved = [context.trace.assignments[at] for at in probe.assignments]
    moved = [each for each in moved if not screen or each.column != screen.target]
    names = probe.columns or context.trace.tables[prediction.rows].names
    return [each for each in moved if each.column in names] or moved


def steps_given_the_target(context: Context, probe: LabelSwapResult) -> list[Fit]:
    """Such as an imputer or a PCA on the whole table. It takes no labels, but the target is one of its columns."""
    fold = context.fold_of(probe.prediction)
    screen, steps = context.screen_of(fold), [context.trace.fits[at] for at in fold.scored.steps]
    return [step for step in steps if screen and screen.target in context.trace.tables[step.rows].names]


def windows_over_labels(context: Context, probe: LabelSwapResult) -> list[ColumnWrite]:
    """The same, if the rows are a series and each such assignment is a window over them."""
    screen = context.screen_of(context.fold_of(probe.prediction))
    leaking = [each for each in leaking_assignments(context, probe) if each.column in probe.columns]
    are_windows = all(each.site in context.trace.uses_order for each in leaking)
    return leaking if screen and screen.may_look_ahead and are_windows else []


def lags_in_training_rows(context: Context, probe: LabelSwapResult) -> list[ColumnWrite]:
    """Honest lags of the label, which reach the fit only because it has rows from after the scored ones."""
    screen, leaking = context.screen_of(context.fold_of(probe.prediction)), leaking_assignments(context, probe)
    if probe.features_moved or not (screen and screen.may_look_ahead):
        return []
    return leaking if all(each.site in context.trace.uses_order for each in leaking) else []


def other_folds(context: Context, claim: Claim) -> Calls:
    """All the folds of the cross-validation from which a claim reports just one; empty if it does not."""
    if not claim.logged or len(claim.scores) != 1:
        return ()
    folds = next((each for each in context.evaluations.of_scores if claim.scores[0] in each), ())
    calls = [context.trace.scores[at].predictions for at in folds]
    fits = {context.trace.predictions[at].fit for call in calls for at in call}
    # One helper that scores a validation set and then a test set is no cross-validation.
    same_model = len({context.evaluations.model_of(call) for call in calls}) == 1
    return folds if len(folds) >= 3 and len(fits) == len(folds) and same_model else ()


UNCONFIRMED = " It would take a re-run of the code to tell whether the model really uses it."


def is_used(context: Context, screen: DataScreen, code: str, columns: Sequence[str]) -> bool | None:
    """Whether the model uses these columns; None if that is not known.

    A step of the user's own may drop a column that it is handed. Then only a re-run without the column can tell.
    """
    if not set(columns) <= set(screen.doubtful_features):
        return True
    if screen.target in columns:
        return None if context.label_swap is None else context.label_swap.features_moved > 0
    correction = context.probes.corrections.get(code)
    return None if correction is None else correction.changed


def about_columns(context: Context, screen: DataScreen, finding: Finding) -> Iterator[Finding]:
    """A finding about columns as it stands, given what is known of their use."""
    used = is_used(context, screen, finding.code, finding.columns)
    if used or finding.severity != "blocker":
        yield finding
    elif used is None:
        yield finding.model_copy(update={"severity": "warning", "message": finding.message + UNCONFIRMED})
        raise context.needs_probe("labels", f"it is not known whether the model uses {listed(finding.columns)}")


def target_is_raw(context: Context, claim: Claim) -> bool:
    """Whether the model was fitted on the target as the data has it, and not on its logarithm, say."""
    folds = context.folds(claim)
    screen = context.training_screen_of(folds[0]) if folds else None
    return screen is not None and screen.target_is_raw
