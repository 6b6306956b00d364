"""The `temporal_leak` findings about a split that ignores the order in time."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import numpy as np

from grd_jupyter.critic import leaks, relatives
from grd_jupyter.critic.context import Context, Unchecked
from grd_jupyter.critic.screens.pool import Pool
from grd_jupyter.critic.screens.relatives import FEWEST_ROWS
from grd_jupyter.critic.screens.results import Relatives
from grd_jupyter.study.records import Finding
from grd_jupyter.study.systems import quoted
from grd_jupyter.wording import listed

_BLOCKING_SHARE = 0.01
_IN_ORDER = "Sort by {order}, oldest first, and replace the split on {split} with one that scores only later rows."


def out_of_order(context: Context, column: str) -> Iterator[Finding]:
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


def of_dated_rows(context: Context, column: str) -> Iterator[Finding]:
    """Rows with dates in which no series was found. In a small table, none was looked for."""
    yield from _drifting(context)
    notes: list[Finding] = []
    with contextlib.suppress(Unchecked):
        notes += out_of_order(context, column)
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


def shuffled_series(context: Context, series: Relatives) -> Iterator[Finding]:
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
    are_runs_of_groups = pool is not None and any(_has_one_label_each(each, pool) for each in groups)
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


def _has_one_label_each(groups: Relatives, pool: Pool) -> bool:
    """Then a label lasts from row to row only because each group's rows stand together."""
    if groups.kind != "entities" or len(groups.groups) != len(pool.labels):
        return False
    pairs = np.unique(np.column_stack([groups.groups, pool.labels])[groups.groups >= 0], axis=0)
    return len(pairs) == len(np.unique(pairs[:, 0]))


def shuffled_windows(context: Context) -> Iterator[Finding]:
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


def labels_as_lags(context: Context) -> Iterator[Finding]:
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
        reported=context.reported(context.claim_of(probe.prediction)),
        columns=(time,) if time else (),
    )
