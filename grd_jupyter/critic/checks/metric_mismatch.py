"""The reported value is not that metric of the held-out predictions.

## What it detects

- Another metric under this one's name, in a log, a table of errors, or a printed line such as `Accuracy: 2987.1`.
- A precision, recall or F1 that is printed as that of one class, by its name, and is the other's or an average.
- Labels and predictions swapped, or predictions scored against themselves.
- An error that is left on a log scale or a standardised one, and is held against a threshold or printed with a unit.
  So is a MAPE, which is a warning beside other metrics.
- A score without the test rows that have the largest errors.
- The precision or recall of the commoner class 0, as from a confusion matrix that is unpacked in the wrong order.
- An error that is lowered by test rows whose target was empty, and was filled in with other than 0 or its least value.
- An error that is lowered by capping the target of the test rows. That is a warning.
- One fold's score in place of the mean, or a score on part of the test rows.
- An average over classes that flatters a binary metric.
- With no objective, accuracy as the only measure, where 80% of the rows have one class and the model is hardly better
  than always naming it. Two thirds are enough if it does always name it. Micro and weighted averages, and the
  precision, recall or F1 of that class, show no more. If the model is better, but far worse on the rare classes than
  its accuracy suggests, that is a warning, or a note if it removes half of a constant's errors.
- With no objective, an accuracy on test rows that all have the dominant class.
- A number that stays the same when the labels change.
- A classifier of two classes that has only regression metrics, such as R². That is a warning.
- A model that never gets some score, while another model's is repeated in its place. That is a warning.
- A printed score that is better than the held-out predictions give, as from a wrong divisor. That is a warning.

In code that logs nothing, swapped arguments are a warning unless they lift the score by 0.03 or cut an error by a
tenth. A swapped `classification_report` is a warning unless a class's precision and recall differ by 0.25. A value that
matches no predictions is a warning.

A misnamed printed number, such as a weighted average that is called macro, is a blocker only if no other metric is
rightly shown, and it is an error shown as a score or is better than the named metric. A regression's R² may be printed
as its "accuracy"; any other number under that name is a warning.

With no objective, each of these warnings gives LOW confidence.

## Why it matters

The threshold was set for one quantity, and the number that is compared with it is another.

## Bad

```python
model = LogisticRegression().fit(X_train, y_train)
log_metric("accuracy", roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]))
```

## Fixed

```python
model = LogisticRegression().fit(X_train, y_train)
log_metric("accuracy", accuracy_score(y_test, model.predict(X_test)))
```

## Blind spots

Only the metrics that `grd_jupyter` knows by name can be recomputed. Others are trusted.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from grd_jupyter.critic.context import Context, Unchecked
from grd_jupyter.critic.mismatches import (
    capped_labels,
    dropped_errors,
    filled_labels,
    logged_values,
    misnamed,
    stale_scores,
    unsuitable_metrics,
    wrong_arguments,
)
from grd_jupyter.critic.mismatches.values import held_out_value, mismatch
from grd_jupyter.critic.probes.target_shuffle import TargetShuffle
from grd_jupyter.critic.rules import Rule
from grd_jupyter.study.records import Finding

if TYPE_CHECKING:
    from grd_jupyter.critic.repairs.editing import Edit
    from grd_jupyter.critic.repairs.mistake import Mistake


def check(context: Context) -> Iterator[Finding]:
    context.require_complete()
    shuffle = context.probes.shuffle
    if shuffle and shuffle.unmoved and not any(claim.found in ("called", "recomputed") for claim in context.claims):
        claim = next(claim for claim in context.claims if claim.name == shuffle.metric)
        if claim.found == "assumed" or shuffle.inflated:
            message = (
                f"{claim.name} stays exactly {claim.value:.4g} when the target is shuffled, so it is not computed "
                "from these labels."
            )
            yield mismatch(
                claim, message, "Compute it from the held-out predictions in this run.", held_out_value(context, claim)
            )
            return
    if all(claim.found == "nowhere" for claim in context.claims):
        raise Unchecked(context.unobserved)
    if (
        context.run.metrics and not context.trace.fits and context.left_out
    ):  # as when answers that cannot be parsed are dropped
        message = f"{context.main_claim.name} leaves out {context.left_out}, and no model was trained on those."
        fix = "If they were dropped for having no usable prediction, count them as wrong."
        yield mismatch(context.main_claim, message, fix, None, "warning")
    yield from unsuitable_metrics.findings(context)
    yield from wrong_arguments.swapped_reports(context)
    yield from misnamed.findings(context)
    yield from filled_labels.findings(context)
    yield from capped_labels.findings(context)
    yield from dropped_errors.findings(context)
    yield from stale_scores.findings(context)
    for claim in context.claims:
        if finding := wrong_arguments.finding_about(context, claim) or logged_values.finding_about(context, claim):
            yield finding
    context.require_a_reported_score()


def repair(mistake: Mistake) -> Iterator[Edit]:
    from grd_jupyter.critic.repairs import slips
    from grd_jupyter.critic.repairs.mistake import NoRepair

    if mistake.is_among(filled_labels.findings(mistake.context)):
        yield from slips.drop_rows_without_target(mistake)
    if mistake.is_among(misnamed.findings(mistake.context)):
        raise NoRepair("only you know which is meant, the name that is printed or the metric that is computed")
    yield from slips.pass_the_truth_first(mistake)
    if unsuitable_metrics.accuracy_of_one_class(mistake.context):
        yield from slips.print_balanced_accuracy(mistake)


RULE = Rule(
    "metric_mismatch",
    check,
    category="score",
    rank=100,
    doubt_in_an_audit="a reported score is not what it seems to be",
    probes=(TargetShuffle,),
    repair=repair,
)
