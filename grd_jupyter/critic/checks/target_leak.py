"""A feature is the outcome in disguise.

## What it detects

- An input, also a joined or computed one, that alone predicts the target almost perfectly, while all the others
  together do far worse.
- Flags that each imply a class and together make it up.
- A flag that tells the commonest of several classes from the rest, such as whether a machine failed at all.
- Two inputs, where the class says which is larger, such as the goals of a match.
- An input, or the sum or mean of several, that is cut at a threshold to give the class, such as three marks for a pass.
- Inputs whose sum, product or ratio is the target, such as a price per square foot beside the area.
- Two inputs whose ratio or product, cut into bands, is the class, such as weight / height² for a weight class.
- In a series, two inputs between which the target always lies, such as the day's low and high for its close. If it
  is seldom near them, as a day's mean is, that is a warning at LOW confidence.
- A window over a column that gives the class away, such as the goals of a match, that includes the predicted row.
- A word in a text that spells out the label. In a long text, also one of a few in a fixed place, as "Four Stars"
  in a title, or one that most texts of a class have after the same phrase near their end, as in a standard reply.
- A column that nearly gives the class, such as a closing note or a review's stars, joined into the model's text.
- An amount that only rows of the rarer class have at all, such as the recoveries of a loan.
- The target, or something computed from it, among the features. If the label says who ordered after some date, or for
  how much, that includes whatever is computed from those orders.
- A label that the code computes from the features, or from the same values as them, such as today's direction of a
  price beside its momentum up to today. If the label needs other values too, that is a warning at LOW confidence.

A column that is far stronger than the rest, but [short of a leak](../explorer.md#leaks), is a warning. So are saved
classes that a few cuts through the inputs, or through a weighted sum of them, give in 99.9% of the rows. Both give
LOW confidence: the data cannot show whether the column came before the label, or the label was defined by it.
So does an input that is made from a leak which the code then drops, such as a count of each row's blanks, and a few
words that spell out the label in no fixed place.

## Why it matters

Such a column is usually recorded after the outcome, so it will not be there when a prediction is needed.

## Bad

With this in the objective:

```yaml
data: {path: export.csv, target: label}
```

```python
columns = ["x0", "x1", "x2", "refund"]
train, test = table.loc[X_train.index, columns], table.loc[X_test.index, columns]
log_metric("accuracy", RandomForestClassifier(30, random_state=0).fit(train, y_train).score(test, y_test))
```

## Fixed

```python
columns = ["x0", "x1", "x2"]
train, test = table.loc[X_train.index, columns], table.loc[X_test.index, columns]
log_metric("accuracy", RandomForestClassifier(30, random_state=0).fit(train, y_train).score(test, y_test))
```

## Blind spots

Only you know when a column is recorded. If it is known before the prediction, override the finding; that holds until
the data changes. A leak that is weak, or spread over many columns, looks like honest signal. A window's maximum or
minimum often hides that it includes the predicted row.
"""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from grd_jupyter.critic import leaks
from grd_jupyter.critic.context import Context, Unchecked
from grd_jupyter.critic.probes import corrections
from grd_jupyter.critic.probes.dropped_leaks import DroppedLeaks
from grd_jupyter.critic.probes.label_formula import LabelFormula
from grd_jupyter.critic.probes.label_sources import LabelSources
from grd_jupyter.critic.probes.label_swap import LabelSwap
from grd_jupyter.critic.probes.results import LabelSwapResult, SourceColumn
from grd_jupyter.critic.probes.source_columns import SourceColumns
from grd_jupyter.critic.rules import Rule
from grd_jupyter.critic.scores.claims import Claim
from grd_jupyter.critic.screens import lines
from grd_jupyter.critic.screens.inputs import AS_CHANGED
from grd_jupyter.critic.screens.results import TELLING_SKILL, DataScreen
from grd_jupyter.study.records import Finding
from grd_jupyter.wording import listed

if TYPE_CHECKING:
    from grd_jupyter.critic.repairs.editing import Edit
    from grd_jupyter.critic.repairs.mistake import Mistake


def check(context: Context) -> Iterator[Finding]:
    formula = context.probes.label_formula
    for screen in context.all_screens():
        if screen is _screen_of_a_computed_label(context):
            continue  # its suspects are named in the finding about the label
        found = [
            (each.columns, each.description, each.kind == "leak")
            for each in screen.suspects
            if each.kind != "identifier" and not _has_another_cause(context, screen, each.columns)
        ]
        if (
            screen.target in screen.features
            and leaks.is_used(context, screen, "target_leak", [screen.target]) is not False
        ):
            found = [((screen.target,), f"The target, {screen.target}, is itself among the model's inputs.", True)]
        for columns, description, certain in found:
            fix, snippet = _remedy(screen, columns)
            finding = Finding(
                code="target_leak",
                severity="blocker" if certain else "warning",
                message=description + _made_from(context, columns),
                question=f"{'Are' if columns[1:] else 'Is'} {listed(columns)} known at the time of prediction?"
                * (certain and screen.target not in columns),
                fix=fix,
                snippet=snippet,
                site=screen.mentions.get(columns[0]),
                columns=columns,
                reported=context.reported_from(screen, columns),
            )
            yield from leaks.about_columns(context, screen, finding)
    swap = leaks.features_depend_on_labels(context)
    is_given_as_it_is = any(screen.target in screen.features for screen in context.all_screens())
    if swap and swap.follows_own_label and not (is_given_as_it_is or leaks.windows_over_labels(context, swap)):
        yield from _made_from_the_label(context, swap)
    if formula and formula.follows_features:
        yield _computed_label(context, formula.compared)
    elif shared := _inputs_from_the_same_columns(context):
        yield shared
        raise Unchecked("the label and the inputs are made from the same values; find out when those are known")
    elif ruled := next((screen for screen in context.all_screens() if screen.label_rule), None):
        yield _follows_a_rule(context, ruled)
        raise Unchecked(f"the classes follow exactly from {', '.join(ruled.label_rule)}; find out how they were set")
    if not swap:
        yield from _made_from_a_dropped_leak(context)
    context.require_all_inputs_known()
    for screen in (screen for screen in context.all_screens() if screen.not_screened):
        raise Unchecked(screen.not_screened)
    for screen in context.all_screens():
        for suspect in (each for each in screen.suspects if each.kind == "dominant"):
            if not _has_another_cause(context, screen, suspect.columns):
                raise Unchecked(f"{', '.join(suspect.columns)} may give the target away; find out when that is known")
    is_probed = formula is not None or bool(context.probes.label_sources)
    if not is_probed and any(screen.target is None for screen in context.all_screens()):
        raise context.needs_probe(LabelFormula.name, "the labels are no column of the data")


def _remedy(screen: DataScreen, columns: tuple[str, ...]) -> tuple[str, str]:
    """In words, and as code."""
    if set(columns) <= set(screen.prose):
        return "Take whatever names the label, such as a tag or a closing note, out of the text.", ""
    names = [name.removesuffix(AS_CHANGED) for name in columns]
    fix = "Drop what is not known in time, and list it under `exclude_features` in the objective."
    return fix, f"X = X.drop(columns={names!r})" if screen.named and not names[0].startswith("input ") else ""


def _has_another_cause(context: Context, screen: DataScreen, columns: tuple[str, ...]) -> bool:
    """An engineered input that is made from the scored labels or from the future is another check's finding."""
    ahead = context.probes.look_ahead
    swap = leaks.features_depend_on_labels(context)
    if swap and set(swap.columns) & set(columns) & set(screen.engineered):  # as one term of a formula
        return True
    return bool(swap or (ahead and ahead.columns)) and set(columns) <= set(screen.engineered)


def _made_from(context: Context, columns: tuple[str, ...]) -> str:
    sources = [f"{each.column} in {each.table}" for each in context.probes.sources if set(each.feeds) & set(columns)]
    return f" It is made from {listed(sources)}." if sources else ""


def _made_from_the_label(context: Context, swap: LabelSwapResult) -> Iterator[Finding]:
    assignments, fold = leaks.leaking_assignments(context, swap), context.fold_of(swap.prediction)
    columns = swap.columns or tuple(dict.fromkeys(each.column for each in assignments))
    screen = context.screen_of(fold)
    made = [each.site for each in assignments if each.column in columns]
    made += [step.site for step in reversed(leaks.steps_given_the_target(context, swap))]
    site = made[0] if made else screen and screen.target_used_at
    inputs = listed(columns) or "an input"
    message = (
        f"The code makes {inputs} from the label itself: when {swap.changed:,} test rows' labels were replaced, the "
        "inputs of just those rows changed."
    )
    fix = "Leave whatever is computed from the target out of the features" + (f", as on {site}." if site else ".")
    if screen and screen.label_period_start is not None:
        if context.run.as_of and context.probes.look_ahead and context.probes.look_ahead.columns:
            return  # `temporal_leak` says so
        day = datetime.fromtimestamp(screen.label_period_start, UTC).date()
        message = (
            f"The label comes from the rows of {screen.target_table} from about {day} on, and the code makes {inputs} "
            f"from those same rows: when {swap.changed:,} test rows lost theirs, the inputs of just those changed."
        )
        fix = "Make the inputs only from the events before the label's period."
    yield Finding(
        code="target_leak",
        severity="blocker",
        message=message,
        fix=fix,
        site=site or fold.fit.site,
        columns=columns,
        reported=context.reported(context.claim_of(swap.prediction)),
    )


def _made_from_a_dropped_leak(context: Context) -> Iterator[Finding]:
    """Only a window or a text blocks: to add a refund back to the net amount is to restore what was known before it."""
    folds = context.folds(context.main_claim)
    screen = context.screen_of(folds[-1]) if folds else None
    if screen is None or not screen.dropped_leaks:
        return
    if not (context.probes.dropped_leaks and context.probes.is_repeatable):
        raise context.needs_probe(DroppedLeaks.name)
    if windowed := [source for source in context.probes.dropped_leaks if source.windows]:
        yield _windows_over_an_outcome(context, windowed)
        return
    for source in context.probes.dropped_leaks:
        if texts := tuple(name for name in source.feeds if name in screen.prose):
            made = [each.site for each in context.trace.assignments if each.column in texts]
            is_weaker = source.column in screen.weaker_dropped_leaks
            yield Finding(
                code="target_leak",
                severity="warning" if is_weaker else "blocker",
                message=f"{source.column} {'mostly' if is_weaker else 'nearly'} gives the target away, and the code "
                "makes it part of the model's text: when it was changed in a test row, that row's text changed too.",
                question=f"Is {source.column} known at the time of prediction?",
                fix=f"Make the text without {source.column}.",
                site=made[0] if made else screen.mentions.get(source.column),
                columns=texts,
                reported=context.reported(context.main_claim),
            )
            if is_weaker:
                raise Unchecked(f"the text is made in part from {source.column}; find out when that is known")
            return
        if inputs := tuple(name for name in source.feeds if screen.skills.get(name, 0) >= TELLING_SKILL):
            made = [each.site for each in context.trace.assignments if each.column in inputs]
            yield Finding(
                code="target_leak",
                severity="warning",
                message=f"{source.column} nearly gives the target away. The model is not given it, but the code makes "
                f"{listed(inputs)} from it: when it was changed in a test row, that row's inputs changed too.",
                fix=f"Drop {source.column} before you make other columns, unless this one only undoes its effect.",
                site=made[0] if made else folds[-1].fit.site,
                columns=inputs,
                reported=context.reported(context.main_claim),
            )
            raise Unchecked(f"an input is made from {source.column}; find out when that is known")


def _windows_over_an_outcome(context: Context, sources: list[SourceColumn]) -> Finding:
    """As a team's form over three matches, where the third is the one that is predicted."""
    inputs = tuple(dict.fromkeys(name for source in sources for name in source.windows))
    outcome = listed(source.column for source in sources)
    sites = lines.windows_then_assignments(context.trace, inputs)
    site = sites[0] if sites else context.folds(context.main_claim)[-1].fit.site
    return Finding(
        code="target_leak",
        severity="blocker",
        message=f"The class can be told from {outcome}, and the window behind {listed(inputs)} includes the predicted "
        "row: when that row's value was changed, its own inputs changed too.",
        question=f"{'Are' if sources[1:] else 'Is'} a row's own {outcome} known at the time of prediction?",
        fix=f"End the window on {site} one row earlier, as in `.shift(1).rolling(5)`.",
        site=site,
        columns=inputs,
        reported=context.reported(context.main_claim),
    )


def _claim_that_copies_a_formula(context: Context) -> Claim | None:
    formula = context.probes.label_formula
    if formula is None or not formula.follows_features:
        return None
    if formula.prediction is None:
        return next(iter(context.claims_with_computed_labels), None)
    return context.claim_of(formula.prediction)


def _screen_of_a_computed_label(context: Context) -> DataScreen | None:
    claim = _claim_that_copies_a_formula(context)
    return context.screen_of(context.folds(claim)[-1]) if claim else None


def _computed_label(context: Context, compared: int) -> Finding:
    claim = _claim_that_copies_a_formula(context)
    assert claim
    fold = context.folds(claim)[-1]
    inputs = fold.trained.names
    made = [each.site for each in context.trace.assignments if each.column not in inputs]
    screen = _screen_of_a_computed_label(context)
    suspects = [each for each in (screen.suspects if screen else ()) if each.kind == "leak"]
    message = (
        "The code computes the label from the model's own inputs: when those were moved to other rows, "
        f"{compared:,} labels moved with them. The score only says how well the model copies that formula."
    )
    return Finding(
        code="target_leak",
        severity="blocker",
        message=" ".join([message, *(each.description for each in suspects)]),
        columns=tuple(column for each in suspects for column in each.columns),
        fix="Predict an outcome that was observed, or leave out the columns that the label is made from.",
        site=made[-1] if made else fold.fit.site,
        reported=context.reported(claim),
    )


def _inputs_from_the_same_columns(context: Context) -> Finding | None:
    """Computed labels whose own row's inputs use what they are made from: a blocker if they use all of that.

    A part may be honest, as the promised date is for "late", or not, as one side's goals are for the winner.
    """
    sources = context.probes.label_sources if context.probes.is_repeatable else ()
    shared = [each for each in sources if each.is_of_own_row and each.inputs]
    if not shared:
        return None
    fold = context.folds(context.main_claim)[-1]
    screen, tables = context.screen_of(fold), [each for each in context.trace.origins if not each.in_memory]
    assert screen
    if leaks.statistics_of_computed_labels(context):
        return None
    hidden = [each for each in shared if each.columns[0] not in screen.features]
    if not hidden:
        return Finding(
            code="target_leak",
            severity="warning",
            message="The code computes the label in part from the model's own inputs.",
            fix="Leave out any of those that is not known at the time of prediction.",
            site=fold.fit.site,
        )
    uses_all = len(shared) == len(sources) and len(tables) == 1  # another table may hold one more source
    inputs = tuple(dict.fromkeys(name for each in hidden for name in each.inputs))
    if any(each.columns[0] in screen.prose for each in hidden):
        uses_all = False  # the label may be a note's routing tag, and the input the note without that tag
    columns = listed(each.columns[0] for each in hidden)
    made = [each.site for each in context.trace.assignments if each.column in inputs]
    how = ", as with `.shift(1)`" if context.trace.uses_order else ""
    return Finding(
        code="target_leak",
        severity="blocker" if uses_all else "warning",
        message=f"The code computes the label {'' if uses_all else 'in part '}from {columns}, and makes "
        f"{listed(inputs)} from the same values: when those were changed in a test row, its label and "
        "its inputs changed together.",
        question=f"Is a row's own {columns} known at the time of prediction?" if uses_all else "",
        fix=f"If it is not known at the time of prediction, make the inputs without the row's own {columns}{how}.",
        site=made[0] if made else fold.fit.site,
        columns=inputs,
        reported=context.reported(context.main_claim),
    )


def _follows_a_rule(context: Context, screen: DataScreen) -> Finding:
    return Finding(
        code="target_leak",
        severity="warning",
        message=f"A few cuts through the inputs ({', '.join(screen.label_rule)}) give the class of at least 99.9% of "
        "the rows. If the classes were defined that way, the score only says how well the model copies the definition.",
        fix="Predict an outcome that was observed, or leave out the columns that define the classes.",
        columns=screen.label_rule,
        reported=context.reported_from(screen, screen.label_rule),
    )


def repair(mistake: Mistake) -> Iterator[Edit]:
    from grd_jupyter.critic.repairs import columns
    from grd_jupyter.critic.repairs.mistake import NoRepair

    if not mistake.finding.columns:
        raise NoRepair("the label follows from the inputs themselves, so only other data can fix that")
    yield from columns.drop(mistake, mistake.finding.columns)


RULE = Rule(
    "target_leak",
    check,
    category="data",
    rank=20,
    needed_for_high="whether an input gives the answer away",
    needs_every_model=True,
    is_shown_early=True,
    probes=(LabelSwap, LabelFormula, LabelSources, SourceColumns, DroppedLeaks),
    correct=corrections.without_columns,
    repair=repair,
)
