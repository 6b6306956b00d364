"""When each of the model's rows is predicted, and whether an input could have been made from later data."""

from __future__ import annotations

from typing import Any

import numpy as np

from grd_jupyter.critic.context import Context, Fold
from grd_jupyter.critic.screens import lines
from grd_jupyter.critic.screens.histories import date_of_the_outcome, guess_the_moment, holds_events
from grd_jupyter.critic.screens.inputs import Inputs
from grd_jupyter.critic.screens.results import TELLING_SKILL, DataScreen
from grd_jupyter.critic.screens.series import orders_the_file, persistence
from grd_jupyter.critic.trace.datasets import PRESENCE, Dataset
from grd_jupyter.critic.trace.lookups import MOST_KEY_COLUMNS
from grd_jupyter.explorer.columns import Column
from grd_jupyter.instrument.hashing import Array

_SERIES_PERSISTENCE = 0.5
"""With a column whose values resemble the one before them this much, the rows are a series."""
_FEWEST_LATER_ROWS = 10
"""Fewer test rows may be the highest in some column by chance."""
_FAR_AHEAD = 2
"""Times the skill of the best column of the model's own table."""


def time_order(
    context: Context, datasets: list[Dataset], screen: DataScreen, frame: Any, inputs: Inputs, fold: Fold
) -> dict[str, Any]:
    """The fields of `screen` that say so."""
    run, source = context.run, datasets[screen.origin]
    if screen.is_time_unreadable:
        return {}
    # One date for all rows is the moment of a snapshot, such as the day on which churn is predicted.
    snapshots = [name for name in source.of_kind("time") if len(source.distinct(name)) == 1]
    guesses = [] if run.as_of or run.columns.time else [*snapshots, *screen.likely_times]
    column = next((name for name in (run.as_of, run.columns.time, *guesses) if name in source.kinds), None)
    may_be_filled = bool(context.trace.uses_order) and bool(frame[list(screen.features)].isna().any(axis=None))
    is_a_date = column in source.of_kind("time") and not source.in_memory
    is_a_forecast = is_a_date and _is_split_by(source.column(column or ""), fold)
    is_only_dated = is_a_date and orders_the_file(source.column(column or "")) and not _dated_events(source, datasets)
    if source.in_memory or not (screen.engineered or may_be_filled or (is_a_forecast and inputs.summarises_groups)):
        return {"time_column": column, "is_only_dated": is_only_dated and inputs.summarises_groups}
    if run.as_of or run.columns.time or column in snapshots:
        return {"time_column": column, "may_look_ahead": True}
    looks_forward = bool(lines.reading_next_rows(context.trace, screen.engineered))
    if (column and looks_forward) or _is_a_series(context, source, frame, column):
        return {"time_column": column, "may_look_ahead": True}
    if screen.label_period_start is not None:  # the label swap takes the later events of the labels' own table away
        others = [each for each in _dated_events(source, datasets) if each.name != screen.target_table]
        return {"time_column": None if others else column, "may_look_ahead": bool(others)}
    if is_a_forecast and not _dated_events(source, datasets):
        return {"time_column": column, "may_look_ahead": True, "is_only_split_in_time": True}
    moment = guess_the_moment(source, datasets, screen.target)
    undated = () if moment else _leading_inputs_from_events(screen, source, datasets)
    if moment is None and screen.target:
        moment = date_of_the_outcome(source, datasets, screen.target)
    if moment is None:
        return {"time_column": column, "undated_inputs": undated, "is_only_dated": is_only_dated}
    ranks = {**screen.ranks, moment.column: ranks_of(source.column(moment.column))}
    return {
        "time_column": moment.column,
        "guessed_moment": moment,
        "ranks": ranks,
        "may_look_ahead": True,
        "undated_inputs": undated,
    }


def add_snapshot_date(source: Dataset, target: str | None) -> None:
    """A table of labels may give the one day as of which they are all predicted."""
    lookup = source.looked_up.get(target or "")
    if lookup is None or target == PRESENCE:
        return
    for name in lookup.table.of_kind("time"):
        if name not in source.kinds and len(lookup.table.distinct(name)) == 1:
            source.add_looked_up(name, lookup)


def column_of_the_split(source: Dataset, fold: Fold) -> list[str]:
    """A whole number, such as a panel's week, by which the test rows come last and the file is not sorted."""
    for name in source.of_kind("number")[:MOST_KEY_COLUMNS]:
        column = Column(name, source.column(name))
        if _is_split_by(column.values, fold, np.less) and column.whole and not column.monotonic:
            return [name]
    return []


def _is_split_by(times: Array, fold: Fold, precedes: np.ufunc = np.less_equal) -> bool:
    """By default, the rows of the day on which the split falls may be on both sides."""
    if len(fold.scored) < _FEWEST_LATER_ROWS or fold.scored.origin != fold.trained.origin:
        return False
    fitted, scored = (times[rows.ids[rows.certain]] for rows in (fold.trained, fold.scored))
    return bool(len(fitted) and len(scored) and precedes(fitted.max(), scored.min()))


def _dated_events(source: Dataset, datasets: list[Dataset]) -> list[Dataset]:
    others = [each for each in datasets if each is not source and not each.in_memory]
    return [each for each in others if each.of_kind("time") and holds_events(each, source)]


def _leading_inputs_from_events(screen: DataScreen, source: Dataset, datasets: list[Dataset]) -> tuple[str, ...]:
    if not _dated_events(source, datasets):
        return ()
    best_stored = max((screen.skills.get(name, 0) for name in screen.features), default=0)
    least = max(TELLING_SKILL, _FAR_AHEAD * best_stored)
    return tuple(name for name in screen.engineered if screen.skills.get(name, 0) >= least)


def _is_a_series(context: Context, source: Dataset, frame: Any, column: str | None) -> bool:
    """In the order of that column, or else of the file."""
    times = frame[column].to_numpy() if column else np.arange(len(frame), dtype=float)
    measured = [name for name in source.of_kind("number") if not Column(name, frame[name].to_numpy()).monotonic]
    persists = any(persistence(frame[name].to_numpy(), times) >= _SERIES_PERSISTENCE for name in measured[:50])
    is_dated = column is not None and (Column(column, times).monotonic or len(np.unique(times)) < len(times) / 3)
    if context.trace.uses_order:
        return persists or is_dated
    return persists and column is not None


def ranks_of(column: Array) -> Array:
    return np.where(np.isnan(column), -1, np.unique(column, return_inverse=True)[1]).astype(np.int32)


def ranks_in_time(context: Context, dataset: Dataset, screen: DataScreen) -> Array:
    """Each row's rank in time, or else in the file."""
    column = screen.time_column or context.run.columns.time
    if column and column in dataset.of_kind("time", "number") and len(dataset.distinct(column)) > 1:
        return np.unique(dataset.column(column), return_inverse=True)[1]
    return np.arange(dataset.rows)
