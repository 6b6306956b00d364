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
- Where dates only order the file, and the split ignores them: latest rows that are unlike the rest, and inputs that are
  made from later rows. Those are warnings, at LOW confidence.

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

from grd_jupyter.critic import leaks, relatives, split_order
from grd_jupyter.critic.context import Context, NotApplicable, Unchecked
from grd_jupyter.critic.probes import corrections
from grd_jupyter.critic.probes.label_swap import LabelSwap
from grd_jupyter.critic.probes.late_labels import LateLabels
from grd_jupyter.critic.probes.look_ahead import LookAhead
from grd_jupyter.critic.probes.stricter_split import StricterSplit
from grd_jupyter.critic.rules import Rule
from grd_jupyter.critic.screens import lines
from grd_jupyter.critic.screens.results import GuessedMoment
from grd_jupyter.study.records import Finding
from grd_jupyter.study.systems import quoted
from grd_jupyter.wording import listed

if TYPE_CHECKING:
    from grd_jupyter.critic.repairs.editing import Edit
    from grd_jupyter.critic.repairs.mistake import Mistake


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
        lags = list(split_order.labels_as_lags(context))
        windows = [] if lags else list(split_order.shuffled_windows(context))
        yield from lags + windows
    if windows:
        return
    if declared and not (context.run.as_of and all(declared not in screen.columns for screen in screens)):
        yield from split_order.out_of_order(context, declared)
    elif context.relatives("time"):
        yield from split_order.shuffled_series(context, context.relatives("time")[0])
    elif not context.unobserved and any(screen.likely_times for screen in screens):
        yield from split_order.of_dated_rows(context, next(name for screen in screens for name in screen.likely_times))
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


def _looking_ahead(context: Context) -> Iterator[Finding]:
    probe = context.probes.look_ahead if context.probes.is_repeatable else None
    if probe is None or not (columns := probe.columns or probe.whole_table_columns):
        return
    claim = context.claim_of(probe.prediction)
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
        message=f"Inputs that go with the label are made from later rows ({listed(columns)}): when only rows with a "
        f"later {screen.time_column} were changed, they changed in earlier test rows.",
        question=f"Will {listed(columns)} be known at the time of prediction?",
        fix="If each row is predicted at its date, count and average only the rows before it.",
        site=sites[0] if sites else fold.fit.site,
        reported=context.reported(context.claim_of(probe.prediction)),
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
        reported=context.reported(context.claim_of(probe.prediction)),
        columns=columns,
    )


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
