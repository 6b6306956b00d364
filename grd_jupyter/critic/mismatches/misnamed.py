"""The findings about a printed number that stands under a name or a unit which is not its own."""

from __future__ import annotations

from collections.abc import Iterator

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.evidence import ErrorInOtherUnits, MisnamedNumber
from grd_jupyter.critic.mismatches.values import REPORTS, UNPACK_IN_ORDER, mismatch
from grd_jupyter.critic.scores.claims import Claim, recomputations
from grd_jupyter.evaluator.metrics import KNOWN, known
from grd_jupyter.study.records import Finding


def findings(context: Context) -> Iterator[Finding]:
    if context.evidence is None:
        return
    for number in context.evidence.misnamed:
        if number.is_of_class_0:
            yield _of_the_other_class(context, number)
        elif number.of_named_class:
            yield _not_of_the_named_class(number, *number.of_named_class)
        elif number.is_too_good:
            yield _too_good(number)
        else:
            yield _finding(context, number) if number.metric else _made_up(number)
    for error in context.evidence.errors_in_other_units:
        yield from _in_other_units(context, error)


def _in_other_units(context: Context, error: ErrorInOtherUnits) -> Iterator[Finding]:
    same_metric = (claim for claim in context.claims if claim.metric == KNOWN[error.metric])
    if error.metric == "mape" and any(claim.are_alike(claim.value, error.value) for claim in same_metric):
        return  # that of the real values is given too
    for claim in context.claims:
        if (claim.predictions, claim.metric) == (error.of, KNOWN[error.metric]) and claim.overstates(error.value):
            is_a_percentage = error.metric == "mape"
            transformed = f"the target ({error.target}) was transformed, as by a logarithm or a scaler"
            message = (
                f"The output gives {claim.value:.3g} with a unit. But {transformed}, so this {claim.name} has none."
            )
            if is_a_percentage:
                message = f"{claim.value:.3g} is no share of the real values: {transformed}."
            # One more entry in a table of metrics leaves the reader the others.
            is_a_side_metric = is_a_percentage and any(other.metric != claim.metric for other in context.claims)
            fix = "Transform the predictions back before scoring them."
            yield mismatch(claim, message, fix, error.value, "warning" if is_a_side_metric else "blocker")


def _of_the_other_class(context: Context, number: MisnamedNumber) -> Finding:
    right = recomputations(context.evaluations, number.of, KNOWN[number.named])[0]
    # A metric function's result is right, and tells the reader something else than this line.
    is_also_computed = any(
        call.name in REPORTS or known(call.name) == KNOWN[number.named] for call in context.trace.scores
    )
    message = (
        f"The output gives {number.text} as the {number.named}, but that is of class 0, the commoner one. "
        f"Class 1 has {right:.3g}."
    )
    shown = Claim(number.named, number.value, "recomputed", site=number.site)
    return mismatch(shown, message, UNPACK_IN_ORDER, right, "warning" if is_also_computed else "blocker")


def _not_of_the_named_class(number: MisnamedNumber, name: str, right: float) -> Finding:
    shown = Claim(number.named, number.value, "called", site=number.site)
    misleads = shown.overstates(right) and number.are_all_wrong
    message = (
        f"The output gives {number.text} as the {number.named} of {name!r}, but that is the other class's, or an "
        f"average over both. {name!r} has {right:.3g}."
    )
    fix = "Give the metric that class's label as `pos_label`. An encoder numbers the classes in alphabetical order."
    return mismatch(shown, message, fix, right, "blocker" if misleads else "warning")


def _too_good(number: MisnamedNumber) -> Finding:
    """No blocker: it may be that of some of the rows, of another cut-off, or of a model that we did not see."""
    return Finding(
        code="metric_mismatch",
        severity="warning",
        message=f"The output gives {number.text} as the {number.named}, but the held-out predictions that we saw give "
        f"{number.value:.3g} at best.",
        fix="Check what the sum is divided by, or compute the score from all the predictions with sklearn.metrics.",
        site=number.site,
    )


def _made_up(number: MisnamedNumber) -> Finding:
    """A regression's "accuracy" that is none of its metrics, such as 100 minus its error."""
    return Finding(
        code="metric_mismatch",
        severity="warning",
        message=f"The output gives {number.text} as the {number.named}, but the model predicts quantities, and that "
        "number is not its R².",
        fix="Report the R² or the error itself.",
    )


def _finding(context: Context, number: MisnamedNumber) -> Finding:
    named, real = KNOWN[number.named], KNOWN[number.metric]
    right = None
    if named.is_regression == real.is_regression:
        right = next(iter(recomputations(context.evaluations, number.of, named)), None)
    if named.higher_is_better != real.higher_is_better:
        misleads = True
    else:
        misleads = right is not None and Claim(named.name, number.value, "called").overstates(right)
    # A slip in one line of a table of metrics leaves the reader the others.
    is_all_there_is = number.are_all_wrong or all(claim.metric == real for claim in context.claims)
    what = f"square root of the {real.name}" if number.is_a_root else real.name
    message = f"The output gives {number.text} as the {named.name}, but that is the {what}."
    if right is not None:
        message += f" The {named.name} is {right:.3g}."
    shown = Claim(named.name, number.value, "called", site=number.site)
    fix = f"Print it as the {what}, or compute the metric that you mean."
    return mismatch(shown, message, fix, right, "blocker" if misleads and is_all_there_is else "warning")
