"""The findings about relatives on both sides of a split. What the user's own model loses sets the severity."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from grd_jupyter.critic.context import Context, Unchecked
from grd_jupyter.critic.probes.results import StricterSplitResult
from grd_jupyter.critic.scores.claims import NOTICEABLE_LOSS
from grd_jupyter.critic.screens.pool import Pool
from grd_jupyter.critic.screens.results import CLEAR_Z, Relatives
from grd_jupyter.evaluator.metrics import known
from grd_jupyter.study.records import Finding

_FEWEST_ON_EACH_SIDE = 20


def require_search(context: Context) -> None:
    """Before a check says that there are no groups or no series: they must have been looked for."""
    next(context.observed())
    if context.evidence and any(screen.has_unmatched_labels for screen in context.evidence.screens):
        if any(fold.trained.origin != fold.scored.origin for fold in context.folds(context.main_claim)):
            raise Unchecked("the test rows were not found in the training rows' table, so no other split was tried")
        raise Unchecked("the test labels could not be matched with the training labels, so no other split was tried")


def confirmation(context: Context, relatives: Relatives) -> StricterSplitResult | None:
    """The first model's that profits from them, or else the best model's."""
    results = [
        each
        for each in context.probes.stricter_splits
        if each.prediction in (None, relatives.prediction)
        and (each.kind, each.column) == (relatives.kind, relatives.column)
    ]
    profiting = [each for each in results if relatives.matters(each.drop)]
    return next(iter(profiting or results), None)


def inflate_the_score(context: Context, relatives: Relatives) -> bool | None:
    """None if trees profit from them and it is not known whether the user's model does."""
    if _is_shown_by_trees(context, relatives):
        return True
    if result := confirmation(context, relatives):
        is_material = relatives.matters(result.drop) and not _are_few_and_cheap(relatives, result)
        return is_material or result.fails_on_later_rows
    if not relatives.matters(relatives.by_trees):
        return False
    return True if _recorded_predictions_show_it(context, relatives) else None


def may_inflate_the_score(context: Context, relatives: Relatives) -> bool:
    """Whether the measurement leaves that open, or shows it."""
    result = confirmation(context, relatives)
    drop = result.drop if result else relatives.by_trees
    return drop.is_possible or inflate_the_score(context, relatives) is not False


def _is_shown_by_trees(context: Context, relatives: Relatives) -> bool:
    """The trees stand for a model that cannot be trained again, such as a network."""
    is_untried = "stricter_splits" in context.probes.inconclusive
    return is_untried and (relatives.are_nearly_all_rows or relatives.kind == "entities") and relatives.carry_the_trees


def _are_few_and_cheap(relatives: Relatives, result: StricterSplitResult) -> bool:
    """Real collections repeat some messages or orders. That is a mistake only if what the user reports moves."""
    if relatives.kind not in ("repeats", "texts") or relatives.are_most_rows:
        return False
    if relatives.kind == "repeats" and result.drop.doubles_errors:
        return False
    bounded = [name for name in result.strict_scores if (metric := known(name)) and metric.higher_is_better]
    losses = [
        result.control_scores[name] - result.strict_scores[name] for name in bounded if name in result.control_scores
    ]
    return bool(losses) and min(losses) < NOTICEABLE_LOSS


def _recorded_predictions_show_it(context: Context, relatives: Relatives) -> bool:
    """The model was clearly right more often where it had a relative. Errors of a regression vary too much for this."""
    pool = Pool.of_any_tables(context, context.fold_of(relatives.prediction))
    predicted = context.trace.predictions[relatives.prediction].outputs.get("predict")
    if pool is None or pool.is_regression or predicted is None or predicted.ndim != 1:
        return False
    fitted, scored = relatives.groups[: pool.fitted_rows], relatives.groups[pool.fitted_rows :]
    right, related = predicted == pool.labels[pool.fitted_rows :], np.isin(scored, fitted)
    sides = right[related & (scored >= 0)], right[~related & (scored >= 0)]
    if min(map(len, sides)) < _FEWEST_ON_EACH_SIDE:
        return False
    error = np.sqrt(sum(right.var() / len(side) for side in sides))
    return bool(sides[0].mean() - sides[1].mean() > CLEAR_Z * error)


def judged(context: Context, relatives: Relatives, finding: Finding, kept_together: str) -> Iterator[Finding]:
    """`finding` with the measurement. `kept_together` names the split, as in "with the repeats on one side"."""
    inflated, result = inflate_the_score(context, relatives), confirmation(context, relatives)
    fold, model = context.fold_of(relatives.prediction), "the model"
    if result and result.other_model is not None:
        fold = context.fold_of(result.other_model)
        model = f"the {fold.fit.name}"
    claim = context.claim_of(fold.prediction)
    changes: dict[str, object] = {"site": finding.site or context.split_site(fold), "reported": context.reported(claim)}
    if result and result.on_later_rows and result.fails_on_later_rows:
        measured = (
            f"Trained on the earlier rows alone, the model's skill on the later ones falls from "
            f"{result.on_later_rows.control:.2f} to {result.on_later_rows.strict:.2f} (0 is chance, 1 is perfect)."
        )
    elif result and claim.name in result.strict_scores.keys() & result.control_scores.keys():
        measured = (
            f"Trained again {kept_together}, {model}'s {claim.name} is {result.strict_scores[claim.name]:.3g}, "
            f"against {result.control_scores[claim.name]:.3g} on random folds."
        )
    elif not (may_inflate_the_score(context, relatives) or relatives.is_tried_on_later_rows):
        measured = "That hardly moves the score."
    else:
        drop = result.drop if result else relatives.by_trees
        measured = (
            f"Trained {kept_together}, {model if result else 'a small forest'} goes from skill "
            f"{drop.control:.2f} to {drop.strict:.2f} (0 is chance, 1 is perfect)."
        )
    # Stretches of a series still have known rows on both sides, so its correction is a split in time order.
    if inflated and result and result.strict_scores and relatives.kind != "time":
        changes |= {"corrected": result.strict_scores, "corrected_by": f"5-fold cross-validation {kept_together}"}
    severity = "blocker" if inflated or finding.severity == "blocker" else "warning"
    yield finding.model_copy(update=changes | {"severity": severity, "message": f"{finding.message} {measured}"})
    if inflated is None and severity != "blocker":
        raise context.needs_probe("stricter_splits")
    if relatives.are_nearly_all_rows and severity != "blocker":
        raise Unchecked("hardly any of the test rows is new to the model; remove the repeats before the split")
    if relatives.are_mostly_copies and severity != "blocker" and may_inflate_the_score(context, relatives):
        raise Unchecked("there are too few new rows to tell what the repeats add; remove them before the split")
