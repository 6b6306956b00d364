"""The model saw the future of the rows that it was scored on.

## What it detects

- Test rows that are earlier than a training row, by the objective's `time` column.
- With no `time` declared, a shuffled series whose [score drops](../critic.md#stricter-splits) when whole blocks of time
  are held out.
- The same within each class, in a file that was recorded class by class, such as video frames.
- Inputs that change when we change only later data: centred windows, negative shifts, back-fills, smoothing, forward
  as-of joins, and events after the moment of prediction.
- The days to a patient's next visit, or her number of visits of all times, under a split by date.
- A walk forward that trains on labels which are not yet known, if its score falls without them.
- A window over the target that includes the predicted row.
- Lags of the target under a shuffled split, which put test labels into the training rows.
- Overlapping windows of a series under a shuffled split.

## Why it matters

Filling in between known days is easier than forecasting, and only forecasting will be asked of the model.

## Bad

With this in the objective:

```yaml
data: {path: daily.csv, target: label, time: date}
```

```python
model = LogisticRegression().fit(X_train, y_train)
log_metric("accuracy", model.score(X_test, y_test))
```

## Fixed

```python
cut = int(0.75 * len(X))  # the file is in date order
model = LogisticRegression().fit(X[:cut], y[:cut])
log_metric("accuracy", model.score(X[cut:], y[cut:]))
```

## Blind spots

Rows of the same time may be on both sides. We test for look-ahead at one moment only, and in names and categories only
where a column gives the time. A table of events is checked only if the [moment of prediction](../critic.md#the-probes)
is named or can be guessed. Where no column gives the time, an input from a negative shift or a centred window gives LOW
even if the probe finds nothing.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from grd_jupyter.critic import leaks, relatives
from grd_jupyter.critic.context import Context, NotApplicable, Unchecked
from grd_jupyter.critic.probes import corrections
from grd_jupyter.critic.probes.label_swap import LabelSwap
from grd_jupyter.critic.probes.late_labels import LateLabels
from grd_jupyter.critic.probes.look_ahead import LookAhead
from grd_jupyter.critic.probes.stricter_split import StricterSplit
from grd_jupyter.critic.rules import Rule
from grd_jupyter.critic.screens import lines
from grd_jupyter.critic.screens.pool import Pool
from grd_jupyter.critic.screens.relatives import FEWEST_ROWS
from grd_jupyter.critic.screens.results import GuessedMoment, Relatives
from grd_jupyter.study.records import Finding
from grd_jupyter.study.systems import quoted
from grd_jupyter.wording import listed

if TYPE_CHECKING:
    from grd_jupyter.critic.repairs.editing import Edit
    from grd_jupyter.critic.repairs.mistake import Mistake

_BLOCKING_SHARE = 0.01
_IN_ORDER = "Sort by {order}, oldest first, and replace the split on {split} with one that scores only later rows."


def check(context: Context) -> Iterator[Finding]:
    context.require_complete()
    declared, screens = context.run.columns.time, context.evidence.screens if context.evidence else ()
    if any(screen.is_time_unreadable for screen in screens):
        raise Unchecked(f"{declared} holds text that is no date; save it as dates, such as 2024-01-31, or as numbers")
    ahead = list(_looking_ahead(context))
    yield from ahead
    yield from _labels_known_too_late(context)
    windows: list[Finding] = []
    if not any(finding.severity == "blocker" for finding in ahead):
        yield from _own_label_in_window(context)
        lags = list(_test_labels_as_lags(context))
        windows = [] if lags else list(_shuffled_windows(context))
        yield from lags + windows
    if windows:
        return
    if declared and not (context.run.as_of and all(declared not in screen.columns for screen in screens)):
        yield from _out_of_order(context, declared)
    elif context.relatives("time"):
        yield from _shuffled_series(context, context.relatives("time")[0])
    elif not context.unobserved and any(screen.likely_times for screen in screens):
        yield from _dated(context, next(name for screen in screens for name in screen.likely_times))
    yield from _made_from_later_rows(context)
    for guess in (screen.guessed_moment for screen in screens if ahead):
        if guess:
            raise Unchecked(f"inputs use events after each row's {guess.column}; name the moment with `--as-of`")
    for fill in (each for each in context.trace.copyings if each.by == "bfill"):  # a probe changes only its result
        raise Unchecked(f"{fill.site} fills missing rows in from later ones; fill forwards")
    if context.probes.look_ahead and context.probes.look_ahead.is_from_a_common_start:
        raise Unchecked("all events follow the rows' one date; name the moment of prediction with `--as-of`")
    for screen in (screen for screen in screens if screen.undated_inputs):
        inputs = ", ".join(screen.undated_inputs[:3])
        raise Unchecked(f"strong inputs ({inputs}) may use later events; name the moment of prediction with `--as-of`")
    # With no column of times, the code may have sorted the rows into an order that the probe does not know.
    for screen in (screen for screen in screens if not screen.time_column or screen.is_time_from_the_split):
        for site in lines.reading_next_rows(context.trace, screen.engineered):
            raise Unchecked(f"{site} reads the rows after each one and feeds an input; name their time with `--time`")
    if any(screen.may_look_ahead for screen in screens):
        if context.probes.look_ahead is None or not context.probes.is_repeatable:
            raise context.needs_probe(LookAhead.name)
    elif not declared and not context.relatives("time"):
        relatives.require_search(context)
        raise NotApplicable("no time column is named, and the rows are no series")


def _dated(context: Context, column: str) -> Iterator[Finding]:
    """Rows with dates in which no series was found. In a small table, none was looked for."""
    yield from _drifting(context)
    notes: list[Finding] = []
    with contextlib.suppress(Unchecked):
        notes += _out_of_order(context, column)
    yield from notes
    folds = context.folds(context.main_claim)
    if notes and any(len(fold.trained) + len(fold.scored) < FEWEST_ROWS for fold in folds):
        raise Unchecked(f"too few rows to tell if ignoring the order of {column} lifts the score; split by time")


def _drifting(context: Context) -> Iterator[Finding]:
    """No blocker: the date may be a property of the thing, such as a car's registration, and no time of prediction."""
    claim = context.main_claim
    for fold in context.folds(claim)[-1:]:
        screen, split = context.screen_of(fold), context.split_site(fold)
        if screen and (drop := screen.on_later_rows) and drop.is_large_and_clear:
            column = screen.likely_times[0]
            yield Finding(
                code="temporal_leak",
                severity="warning",
                message=f"The latest rows by {column} are unlike the earlier ones, and the split shuffles them. "
                f"Trained on the earlier rows alone, a small forest's skill on the latest falls from "
                f"{drop.control:.2f} to {drop.strict:.2f} (0 is chance, 1 is perfect).",
                fix=_IN_ORDER.format(order=column, split=split),
                snippet="train_test_split(X, y, shuffle=False)",
                site=split,
                reported=context.reported(claim),
                columns=(column,),
            )
            flag = quoted("--time", column)
            raise Unchecked(f"the score may not hold for later rows; if you will predict those, add `{flag}`")


def _looking_ahead(context: Context) -> Iterator[Finding]:
    probe = context.probes.look_ahead if context.probes.is_repeatable else None
    if probe is None or not (columns := probe.columns or probe.whole_table_columns):
        return
    claim = next(claim for claim in context.claims if probe.prediction in claim.predictions)
    unmoved = set(context.fold_of(probe.prediction).scored.names) - set(columns)
    sites = lines.windows_then_assignments(context.trace, columns, skipped=unmoved)
    screen = context.screen_of(context.fold_of(probe.prediction))
    if not probe.through_events:
        naming = [screen.mentions[name] for name in columns if screen and name in screen.mentions]
        sites += [site for site in naming if site in context.trace.uses_order] or context.trace.uses_order[-1:]
    if probe.columns:
        message = (
            f"Inputs are made from the future ({listed(columns)}): when only later data was changed, they changed in "
            f"{probe.moved:,} of {probe.compared:,} earlier test rows."
        )
    else:
        message = f"Inputs use a statistic of all times, later ones included ({listed(columns)})."
    fix = "Use only what was known at each row's time: end windows there, shift backwards, and fill forwards."
    if probe.through_events:
        fix = "Keep only the events before the moment of prediction, and then aggregate them."
    guess = screen.guessed_moment if screen else None
    if guess and guess.is_of_the_outcome:
        message += f" That data is even later than the outcome, whose date is {guess.column}."
    elif guess:
        message += f" The moment of prediction was taken from the column {guess.column}; --as-of names another."
    is_moment_known = guess is None or _is_borne_out(context, probe.prediction, guess)
    yield Finding(
        code="temporal_leak",
        severity="blocker" if probe.columns and is_moment_known else "warning",
        message=message,
        question=f"Will {listed(columns)} be known at the time of prediction?",
        fix=f"Replace {sites[0]}. {fix}" if sites else fix,
        site=sites[0] if sites else context.fold_of(probe.prediction).fit.site,
        reported=context.reported(claim),
        columns=columns,
    )


def _made_from_later_rows(context: Context) -> Iterator[Finding]:
    """No blocker: a host's number of listings is made from later rows too, and is known when a price is asked for."""
    probe = context.probes.look_ahead if context.probes.is_repeatable else None
    if probe is None or not (columns := probe.doubtful_columns):
        return
    fold = context.fold_of(probe.prediction)
    screen = context.screen_of(fold)
    assert screen and screen.time_column
    sites = lines.windows_then_assignments(context.trace, columns)
    yield Finding(
        code="temporal_leak",
        severity="warning",
        message=f"Inputs that go with the label are made from later rows, by {screen.time_column} "
        f"({listed(columns)}): when only those were changed, they changed in earlier test rows.",
        question=f"Will {listed(columns)} be known at the time of prediction?",
        fix="If each row is predicted at its date, count and average only the rows before it.",
        site=sites[0] if sites else fold.fit.site,
        reported=context.reported(next(claim for claim in context.claims if probe.prediction in claim.predictions)),
        columns=columns,
    )
    flag = quoted("--as-of", screen.time_column)
    raise Unchecked(f"inputs use later rows; if each is predicted at its date, add `{flag}`")


def _is_borne_out(context: Context, prediction: int, guess: GuessedMoment) -> bool:
    """The data was collected around that date, what follows it tells the class, or the code splits by it.

    A last change of plan is only some date.
    """
    probe = context.probes.look_ahead
    if guess.is_of_the_outcome:
        return True
    if guess.has_earlier_events and (guess.is_followed_by_one_class or (probe and probe.uses_last_follow_ups)):
        return True
    with contextlib.suppress(Unchecked):
        trained, scored = context.ranks(context.fold_of(prediction), guess.column)
        return guess.has_earlier_events and len(trained) > 0 and len(scored) > 0 and trained.max() <= scored.min()
    return False


def _labels_known_too_late(context: Context) -> Iterator[Finding]:
    probe = context.probes.late_labels if context.probes.is_repeatable else None
    if probe is None:
        return
    claim = context.main_claim
    site, value = context.folds(claim)[-1].fit.site, probe.scores[claim.name]
    if claim.overstates(value):
        yield Finding(
            code="temporal_leak",
            severity="blocker",
            message=f"The labels look ahead, so those of a fold's last {probe.left_out:,} training rows are not yet "
            "known when its test rows begin: they changed when only later data was changed.",
            fix=f"End the training rows on {site} as long before the test rows as a label takes to be known.",
            snippet=f"TimeSeriesSplit(5, gap={probe.left_out})",
            site=site,
            reported=context.reported(claim),
            corrected=probe.scores,
            corrected_by="a re-run without those training rows",
        )


def _own_label_in_window(context: Context) -> Iterator[Finding]:
    probe = leaks.features_depend_on_labels(context)
    if probe is None or not (windows := leaks.windows_over_labels(context, probe)):
        return
    columns = tuple(dict.fromkeys(each.column for each in windows))
    yield Finding(
        code="temporal_leak",
        severity="blocker",
        message=f"Inputs are made from the value that is to be predicted ({listed(columns)}): when a scored "
        "row's label was changed, that row's own inputs changed with it.",
        fix=f"End the window on {windows[0].site} one row earlier, as in `.shift(1).rolling(5)`.",
        site=windows[0].site,
        reported=context.reported(next(claim for claim in context.claims if probe.prediction in claim.predictions)),
        columns=columns,
    )


def _test_labels_as_lags(context: Context) -> Iterator[Finding]:
    probe = leaks.features_depend_on_labels(context)
    if probe is None or not (lags := leaks.lags_in_training_rows(context, probe)):
        return
    fold = context.fold_of(probe.prediction)
    screen, split = context.screen_of(fold), context.split_site(fold)
    time = screen and screen.time_column
    names = listed(dict.fromkeys(each.column for each in lags))
    yield Finding(
        code="temporal_leak",
        severity="blocker",
        message=f"The split is not in time order, so {probe.training_features_moved:,} training rows come after a test "
        f"row and hold its label among their inputs ({names}).",
        fix=_IN_ORDER.format(order=time or "the file's order", split=split),
        snippet="train_test_split(X, y, shuffle=False)",
        site=split,
        reported=context.reported(next(claim for claim in context.claims if probe.prediction in claim.predictions)),
        columns=(time,) if time else (),
    )


def _shuffled_windows(context: Context) -> Iterator[Finding]:
    if context.unobserved:
        return
    for claim in context.distinct_inputs():
        fold = context.folds(claim)[-1]
        screen, split = context.screen_of(fold), context.split_site(fold)
        if screen and screen.windows_continued:
            yield Finding(
                code="temporal_leak",
                severity="blocker",
                message=f"The rows are overlapping windows of a series, and the split shuffles them: for "
                f"{screen.windows_continued:.0%} of the test rows, the next window is a training row.",
                fix=_IN_ORDER.format(order="time", split=split),
                snippet="train_test_split(X, y, shuffle=False)",
                site=split,
                reported=context.reported(claim),
            )
            return


def _shuffled_series(context: Context, series: Relatives) -> Iterator[Finding]:
    order, total = series.column or "the file's order", len(context.fold_of(series.prediction).scored)
    inflated, is_series = relatives.inflate_the_score(context, series), series.is_series
    pool = Pool.of(context, context.fold_of(series.prediction))
    # Without dates, classes also come in long runs where a file was put together class by class.
    is_in_time = bool(series.column or (pool and pool.is_regression))
    is_open = is_series and (is_in_time or relatives.may_inflate_the_score(context, series))
    if inflated is False and not is_open:
        yield from _drifting(context)
        return
    groups = context.relatives("entities", "twins")
    are_groups = any(relatives.inflate_the_score(context, each) is not False for each in groups)
    are_runs_of_groups = pool is not None and any(_has_one_class_each(each, pool) for each in groups)
    if are_groups and not series.column and (are_runs_of_groups or not (inflated and is_series)):
        return  # a file with one patient after another, which is `group_leak`'s finding
    finding = Finding(
        code="temporal_leak",
        severity="warning",
        message=f"The rows are a series by {order}, and the split shuffles it: {series.count:,} of {total:,} scored "
        "rows have their neighbours in the training set.",
        question="Is the model meant to fill in between known rows, and not to predict later ones?",
        fix=_IN_ORDER.format(order=order, split=context.split_site(context.fold_of(series.prediction))),
        snippet="train_test_split(X, y, shuffle=False)",
        columns=(series.column,) if series.column else (),
    )
    if series.is_within_classes:
        message = (
            "The file has one class after another, each row resembles the one before it, and the split shuffles "
            "them: the test rows have their neighbours in the training set."
        )
        fix = "Test on separate recordings. Failing that, hold out an unbroken stretch of each class."
        snippet = "cross_val_score(model, X, y, cv=StratifiedKFold(5, shuffle=False))"
        question = "Was each row recorded separately, and not as one frame or reading of a longer recording?"
        finding = finding.model_copy(update={"message": message, "fix": fix, "snippet": snippet, "question": question})
    for judged in relatives.judged(context, series, finding, "on whole stretches of the series"):
        yield judged if series.column or is_series else judged.model_copy(update={"severity": "warning"})
    if not inflated or not (series.column or is_series):
        remedy = "hold out a stretch of each class" if series.is_within_classes else "split in time order"
        raise Unchecked(f"a shuffled split cannot show how the model does on later rows; {remedy}")


def _has_one_class_each(groups: Relatives, pool: Pool) -> bool:
    """Then a class lasts from row to row only because each group's rows stand together."""
    if groups.kind != "entities" or pool.is_regression or len(groups.groups) != len(pool.labels):
        return False
    pairs = np.unique(np.column_stack([groups.groups, pool.labels])[groups.groups >= 0], axis=0)
    return len(pairs) == len(np.unique(pairs[:, 0]))


def _out_of_order(context: Context, column: str) -> Iterator[Finding]:
    declared = column == context.run.columns.time
    for claim, folds in context.observed():
        sides = [context.ranks(fold, column) for fold in folds]
        counts = [int((scored < trained.max(initial=-1)).sum()) for trained, scored in sides]
        count, total = sum(counts), sum(len(scored) for _, scored in sides)
        if not count or context.evaluations.in_sample(claim.predictions):
            continue
        fold = folds[int(np.argmax(counts))]
        finding = Finding(
            code="temporal_leak",
            severity="blocker" if count >= _BLOCKING_SHARE * total else "warning",
            message=f"{count:,} of {total:,} test rows are earlier, by {column}, "
            f"than training rows of the model on {fold.fit.site}.",
            fix=_IN_ORDER.format(order=column, split=context.split_site(fold)),
            snippet=f"table = table.sort_values({column!r})\n"
            "cross_val_score(model, X, y, cv=TimeSeriesSplit(5))  # X and y in that order",
            site=context.split_site(fold),
            reported=context.reported(claim),
            columns=(column,),
        )
        if not declared:
            fix = "If the model is meant to forecast, name it as the time: --time, or `time:` in the objective."
            message = f"{column} looks like a time column. {finding.message}"
            finding = finding.model_copy(update={"severity": "note", "message": message, "fix": fix})
        yield finding


def repair(mistake: Mistake) -> Iterator[Edit]:
    from grd_jupyter.critic.repairs import columns, time_order, windows

    context, named = mistake.context, set(mistake.finding.columns)
    times = {context.run.columns.time, *(each.column for each in context.relatives("time"))}
    if screen := context.screen_of(mistake.fold):
        times.add(screen.time_column)
    if mistake.is_among(_labels_known_too_late(context)):
        return  # the split is in time order already
    if not named and any(each.is_within_classes for each in context.relatives("time")):
        return  # the end of such a file has only the last class
    if named <= times:
        yield from time_order.split_in_order(mistake)
    elif mistake.finding.severity == "blocker":
        if context.probes.look_ahead and context.probes.look_ahead.through_events:
            yield from windows.earlier_events(mistake)
        yield from windows.look_back(mistake)
        yield from columns.drop(mistake, mistake.finding.columns)


RULE = Rule(
    "temporal_leak",
    check,
    category="score",
    rank=80,
    needed_for_high="whether the model saw the future",
    needs_every_model=True,
    is_shown_early=True,
    probes=(LookAhead, LateLabels, StricterSplit, LabelSwap),
    correct=corrections.by_time,
    repair=repair,
    repairs_warnings="without_blockers",
)
