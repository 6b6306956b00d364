"""Duplicate rows are on both sides of the split.

## What it detects

Test rows that equal a training row in every column of the file except row numbers, or whose text is nearly the same.
Rows with about the same label count too if they differ in a few inputs only, or a little in all of them, as after noise
was added to copies. So do rows with equal inputs that differ in their labels, as replicates do, or in a column that
the model is not given, such as the date of an export.

It is a blocker if the [score drops](../critic.md#stricter-splits) when the duplicates are kept on one side, and
otherwise a warning. If 90% of the test rows are duplicates, a PROCEED has LOW confidence. A short text that is the
model's only input counts once 90% of the test rows repeat one.

## Why it matters

A repeated record is a test question that the model has seen with its answer.

## Bad

With this in the objective:

```yaml
data: {path: repeated.csv, target: label}
```

```python
model = RandomForestClassifier(30, random_state=0).fit(X_train, y_train)
log_metric("accuracy", model.score(X_test, y_test))
```

## Fixed

```python
table = table.drop_duplicates()
train, test = train_test_split(table, test_size=0.25, random_state=0)
model = RandomForestClassifier(30, random_state=0).fit(train[X.columns], train["label"])
log_metric("accuracy", model.score(test[X.columns], test["label"]))
```

## Blind spots

Noisy copies are found only if they are much nearer than other rows, in a table of at most 20,000 rows with four
measurements or more. Name a group column for others.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from grd_jupyter.critic import leaks, relatives
from grd_jupyter.critic.context import Context, Unchecked
from grd_jupyter.critic.probes import corrections
from grd_jupyter.critic.probes.stricter_split import StricterSplit
from grd_jupyter.critic.rules import Rule
from grd_jupyter.study.records import Finding, Severity

if TYPE_CHECKING:
    from grd_jupyter.critic.repairs.editing import Edit
    from grd_jupyter.critic.repairs.mistake import Mistake

_LEAST_SHARE = 0.01
_BLOCKING_SHARE = 0.05
"""For evidence that was stored before the effect of repeats was measured."""
_HOW = {
    "repeats": ("are exact repeats of a training row", "with each row's repeats on one side"),
    "texts": ("have the same or nearly the same text as a training row", "with near-identical texts on one side"),
}


def check(context: Context) -> Iterator[Finding]:
    observed = list(context.observed())
    measured = context.relatives("repeats", "texts")
    for each in measured:
        fold = context.fold_of(each.prediction)
        # Texts that are merely alike, and that do no harm, are not worth a word.
        is_worth_telling = (
            leaks.repeated(context, fold).any() or relatives.inflate_the_score(context, each) is not False
        )
        if is_worth_telling and not leaks.copied_in_code(context, fold):
            are, kept_together = _HOW[each.kind]
            if each.column:
                are = f"equal a training row in all but {each.column}"
            finding = _finding(f"{each.count:,} of {len(fold.scored):,} test rows {are}.", "warning")
            if each.column:
                snippet = f"table = table.drop_duplicates(subset=table.columns.drop({each.differing_columns!r}))"
                finding = finding.model_copy(update={"snippet": snippet})
            elif each.kind == "texts" and 2 * leaks.repeated(context, fold).sum() < each.count:
                fix = "Most are no exact repeats. Cluster the texts by their words, and split by cluster."
                finding = finding.model_copy(update={"fix": fix, "snippet": ""})
            yield from relatives.judged(context, each, finding, kept_together)
    yield from _noisy_copies(context)
    for claim, folds in observed:
        screen = context.screen_of(folds[0])
        if screen is None:
            raise Unchecked("the test rows could not be traced to the data")
        count = sum(int(leaks.repeated(context, fold).sum()) for fold in folds)
        total = sum(len(fold.scored) for fold in folds)
        if not measured and count >= _LEAST_SHARE * total and not leaks.copied_in_code(context, folds[0]):
            is_heavy = count >= _BLOCKING_SHARE * total
            message = f"{count:,} of {total:,} test rows are exact repeats of a training row."
            finding = _finding(message, "blocker" if is_heavy and screen.relatives is None else "warning")
            yield finding.model_copy(update={"site": context.split_site(folds[0]), "reported": context.reported(claim)})
            if is_heavy:
                raise Unchecked("what the repeats add to the score could not be measured; remove them before the split")


def _noisy_copies(context: Context) -> Iterator[Finding]:
    """Unless a patient's number, the time or exact repeats explain them, which have better fixes."""
    others = context.relatives("repeats", "entities", "time")
    if any(relatives.inflate_the_score(context, each) for each in others):
        return
    shuffle = context.probes.shuffle
    if shuffle and shuffle.inflated and shuffle.copies and not shuffle.unmoved:
        return  # the code makes them, which is `train_test_overlap`'s finding
    for each in context.relatives("noisy copies"):
        if relatives.inflate_the_score(context, each) is not False:
            total = len(context.fold_of(each.prediction).scored)
            finding = Finding(
                code="duplicate_rows",
                severity="warning",
                message=f"{each.count:,} of {total:,} test rows are nearly equal to a training row in all their "
                "measurements, and have its label, as copies with added noise or repeated readings are.",
                question="Are such rows separate cases?",
                fix="Split the original rows, and make copies of the training rows only. If the rows are repeated "
                "readings, split by what was measured.",
            )
            yield from relatives.judged(context, each, finding, "with such rows on one side")


def _finding(message: str, severity: Severity) -> Finding:
    return Finding(
        code="duplicate_rows",
        severity=severity,
        message=message,
        question="Are the equal rows separate cases?",
        fix="Remove the repeats before the split.",
        snippet="table = table.drop_duplicates()",
    )


def repair(mistake: Mistake) -> Iterator[Edit]:
    from grd_jupyter.critic.repairs import repeats

    yield from repeats.remove(mistake)
    if mistake.context.relatives("texts"):
        yield from repeats.keep_similar_texts_together(mistake)


RULE = Rule(
    "duplicate_rows",
    check,
    category="data",
    rank=40,
    needed_for_high="whether repeated rows are on both sides of the split",
    needs_every_model=True,
    is_shown_early=True,
    probes=(StricterSplit,),
    correct=corrections.without_repeats,
    repair=repair,
)
