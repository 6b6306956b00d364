"""Change everything after one moment, in every table. The inputs of the scored rows up to that moment may not move."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from grd_jupyter.critic.context import Context, Fold
from grd_jupyter.critic.probes.later_data import Parting, parting, permuted, shuffles
from grd_jupyter.critic.probes.movements import (
    fades_into_the_past,
    gains_from_later_data,
    is_at_the_moment,
    is_near_the_moment,
)
from grd_jupyter.critic.probes.probe import Probe
from grd_jupyter.critic.probes.results import LookAheadResult
from grd_jupyter.critic.probes.runner import Inconclusive, Rerun, Variant, last_full_fold, moved, together
from grd_jupyter.critic.screens.histories import have_tied_events, holds_events, shared_keys, times_of_owners
from grd_jupyter.critic.screens.pool import Pool
from grd_jupyter.critic.trace.datasets import Dataset
from grd_jupyter.critic.trace.lookups import row_for_row
from grd_jupyter.critic.trace.model import Fit
from grd_jupyter.instrument.changes import Changes
from grd_jupyter.instrument.hashing import Array

_FEWEST_LATER_ROWS = 5
_LAST_EVENTS = 0.1
"""The share of a table of events that is changed where the moment of prediction is a guess."""
_MOST_TIED = 0.2
"""Of the compared rows. Where more have events of equal time, a real leak may move only those."""


class _Later(NamedTuple):
    """The rows of a table that are changed."""

    table: Dataset
    times: Array
    rows: Array


class LookAhead(Probe):
    name = "look_ahead"

    def plan(self, context: Context) -> Sequence[Variant]:
        claims = context.distinct_inputs()
        screen = context.screen_of(context.folds(claims[0])[-1]) if claims else None
        if self.reads or screen is None or not (screen.may_look_ahead or screen.is_only_dated):
            return []
        self._screen, self._dataset = screen, self.reruns.datasets[screen.origin]
        folds = [last_full_fold(context, claim) for claim in claims]
        self._folds = [fold for fold in folds if fold.scored.origin == screen.origin]
        self._times = self._own_times(context, folds[0])
        self._moment = self._choose_moment(folds[0])
        guess, self._is_start = screen.guessed_moment, self._is_a_common_start(context)
        if (guess and guess.has_earlier_events) or self._is_start:
            self._moment = max([self._moment, *self._starts_of_the_last_events(context)])
        tables = [(each, self._times_of(context, each)) for each in self.reruns.datasets]
        later = [_Later(each, times, self._later_rows(each, times)) for each, times in tables if times is not None]
        later = [each for each in later if len(each.rows) >= _FEWEST_LATER_ROWS]
        self._events = [each for each in later if self._are_events(each.table)]
        variants = [self._changing(context, later)]
        self._parting = self._parted(later)
        if self._parting:
            changes = Changes(reorder=self._parting.reordering, pin=self.reruns.pins())
            variants.append(Variant(changes, stops_at_the_model=True))
        elif guess and guess.is_followed_up:  # one row's last event would be an early one of another
            variants.append(self._changing(context, list(self._last_follow_ups()), keeps_owners=True))
        if variants[0] is None:
            if screen.time_column and not np.any(self._times > self._moment):  # a snapshot, with nothing after it
                return [Variant(stops_at_the_model=True)]
            raise Inconclusive("no table has values after the test rows that could be changed")
        return list(filter(None, variants))

    def _later_rows(self, table: Dataset, times: Array) -> Array:
        """A day's mean is dated at midnight. If it predicts another day's, all the hours of its own day are known."""
        is_a_source = self._dataset.is_aggregate and table is not self._dataset
        if is_a_source and self._screen.target is None and np.any(self._times > self._moment):
            return np.flatnonzero(times >= self._times[self._times > self._moment].min())
        return np.flatnonzero(times > self._moment)

    def _parted(self, later: list[_Later]) -> Parting | None:
        """Only by a column of times. In the file's order, the later rows may just be those of other patients."""
        own = next((each.rows for each in later if each.table is self._dataset), None)
        if own is None or self._screen.guessed_moment or not self._screen.time_column:
            return None
        compared = np.concatenate([fold.scored.ids[self._earlier(fold)] for fold in self._folds])
        return parting(self.reruns, self._screen, self._times, own, compared)

    def _earlier(self, fold: Fold) -> Array:
        """The positions of the scored rows up to the moment, oldest first."""
        times = self._times[fold.scored.ids]
        earlier = np.flatnonzero((times <= self._moment) & fold.scored.certain)
        return earlier[np.argsort(times[earlier], kind="stable")]

    def _changing(self, context: Context, later: list[_Later], *, keeps_owners: bool = False) -> Variant | None:
        reorderings: list[dict[str, Any]] = []
        repeated: dict[str, str] = {}
        for table, times, rows in later:
            reorderings += shuffles(context, self.reruns, self._screen, table, times, rows)
            if self._are_events(table):
                if not keeps_owners:
                    reorderings.append(self._dealt_to_others(table, rows))
                twice = np.sort(np.concatenate([np.arange(table.rows), rows]))  # so that a count of events moves too
                repeated |= self.reruns.taking(table, twice)
        changes = Changes(reorder=together(reorderings), take_rows=repeated, pin=self.reruns.pins())
        return Variant(changes, stops_at_the_model=True) if changes.reorder or repeated else None

    @property
    def _has_events(self) -> bool:
        return bool(self._events)

    def _are_events(self, table: Dataset) -> bool:
        return table is not self._dataset and holds_events(table, self._dataset)

    def _last_follow_ups(self) -> Iterator[_Later]:
        """The events that are longest after their row's date. Code that predicts on each row's day 7 ignores them."""
        for table, times, _ in self._events:
            if (own := times_of_owners(table, self._dataset, self._times)) is not None:
                delays = times - own
                yield _Later(table, times, np.flatnonzero(delays >= np.nanquantile(delays, 1 - _LAST_EVENTS)))

    def _times_of(self, context: Context, table: Dataset) -> Array | None:
        return self._times if table is self._dataset else self._other_times(context, table)

    def _own_times(self, context: Context, fold: Fold) -> Array:
        dataset, as_of = self._dataset, context.run.as_of
        if self._screen.time_column:
            return dataset.column(self._screen.time_column)
        if as_of:
            try:
                return np.full(dataset.rows, pd.Timestamp(as_of).timestamp())
            except ValueError:
                raise Inconclusive(f"--as-of {as_of} is neither a date nor a column of the model's table") from None
        if self._is_at_the_label_period(context):
            return np.full(dataset.rows, np.nextafter(self._screen.label_period_start or 0, -np.inf))
        if context.run.columns.time:
            raise Inconclusive(
                f"{context.run.columns.time} is not a time of the model's rows; give theirs with --as-of"
            )
        order = np.arange(dataset.rows, dtype=float)
        is_newest_first = fold.scored.ids.max() < fold.trained.ids.min()
        return -order if is_newest_first else order

    def _is_at_the_label_period(self, context: Context) -> bool:
        """Where nothing else says when a row is predicted, that is before the events which make its label."""
        is_named = bool(self._screen.time_column or context.run.as_of or context.run.columns.time)
        return self._screen.label_period_start is not None and not is_named

    def _other_times(self, context: Context, dataset: Dataset) -> Array | None:
        is_at_the_period = self._is_at_the_label_period(context)
        if dataset.in_memory or (is_at_the_period and dataset.name == self._screen.target_table):
            return None
        names = [name for name in (context.run.columns.time, self._screen.time_column) if name in dataset.kinds]
        if context.run.as_of or is_at_the_period or self._dataset.kinds.get(self._screen.time_column or "") == "time":
            names += dataset.of_kind("time")
        if names:
            return dataset.column(names[0] or "")
        described = row_for_row(dataset, self._dataset)  # each shop's sales of a week, beside its prices of that week
        return None if described is None else np.where(described.rows >= 0, self._times[described.rows], np.nan)

    def _choose_moment(self, fold: Fold) -> float:
        """That of a scored row in the middle, and of one with a gap if there is any, since a back-fill shows there."""
        ids = fold.scored.ids[fold.scored.certain]
        ids = ids[~np.isnan(self._times[ids])]
        if not len(ids):
            raise Inconclusive("the test rows could not be told apart in the data")
        ids = ids[np.argsort(self._times[ids], kind="stable")]
        middle = ids[len(ids) // 4 : 3 * len(ids) // 4 + 1]
        with_gap = middle[np.isnan(self._dataset.matrix(middle, list(self._screen.features))).any(axis=1)]
        among = with_gap if len(with_gap) else middle
        return float(self._times[among[len(among) // 2]])

    def _is_a_common_start(self, context: Context) -> bool:
        """A date that all rows share and that no event precedes, as the first day of a course, is no snapshot."""
        if context.run.as_of or context.run.columns.time or not (self._screen.time_column and self._is_snapshot):
            return False
        return not any(np.any(times < self._moment) for times in self._times_of_events(context))

    @property
    def _is_snapshot(self) -> bool:
        return bool(np.nanmax(self._times) == np.nanmin(self._times))

    def _starts_of_the_last_events(self, context: Context) -> list[float]:
        """Code that leaves those out has a moment of its own, such as one cut-off for all rows, which we respect."""
        return [float(np.nanquantile(times, 1 - _LAST_EVENTS)) for times in self._times_of_events(context)]

    def _times_of_events(self, context: Context) -> Iterator[Array]:
        for dataset in self.reruns.datasets:
            times = self._times_of(context, dataset)
            if times is not None and self._are_events(dataset):
                yield times

    def _without_later_events(self) -> Changes | None:
        """Leaves out the events after the time of their own row. None if that is not known for some table."""
        if self._screen.guessed_moment and self._screen.guessed_moment.is_of_the_outcome:
            return None  # to cut short the histories of one class alone would be another leak
        kept: dict[str, str] = {}
        for events, times, _ in self._events:
            own = np.nanmax(self._times) if self._is_snapshot else times_of_owners(events, self._dataset, self._times)
            if own is None:
                return None
            kept |= self.reruns.taking(events, np.flatnonzero(~(times > own)))
        return Changes(take_rows=kept)

    def _dealt_to_others(self, dataset: Dataset, later: Array) -> dict[str, Any]:
        """Later events change owners, so that the time of a customer's last purchase moves too."""
        order = permuted(dataset, later, np.random.default_rng(1))
        return self.reruns.reordering(dataset, shared_keys(dataset, self._dataset), order)

    def read(self, context: Context, done: Sequence[Rerun]) -> LookAheadResult:
        windows: dict[str, int] = {}
        statistics, prediction = [], self._folds[0].prediction
        for fold in self._folds:
            for name, count, is_a_window in self._moved_inputs(context, fold, done):
                if not is_a_window:
                    statistics += [] if fold.scored.steps else [name]  # a fitted step is another check's business
                elif name not in windows:
                    prediction = prediction if windows else fold.prediction
                    windows[name] = count
        if self._screen.is_only_dated:
            return LookAheadResult(prediction=prediction, doubtful_columns=tuple(windows))
        if windows and self._has_events and _has_same_labels(self._folds[0].fit, done[0]):
            self.reruns.without_later_events = self._without_later_events()
        return LookAheadResult(
            prediction=prediction,
            compared=next(filter(None, (len(self._earlier(fold)) for fold in self._folds)), 0),
            moved=max(windows.values(), default=0),
            columns=tuple(windows),
            whole_table_columns=tuple(name for name in dict.fromkeys(statistics) if name not in windows),
            through_events=self._has_events,
            is_from_a_common_start=self._is_start and self._has_events,
            uses_last_follow_ups=len(done) > 1 and not self._parting and self._moves_any(windows, done[1]),
        )

    def _moved_inputs(self, context: Context, fold: Fold, done: Sequence[Rerun]) -> Iterator[tuple[str, int, bool]]:
        """Each with the number of earlier rows in which it moved, and whether it looks ahead as a window does."""
        earlier = self._earlier(fold)
        for name, rows in self.reruns.moved_inputs(fold, done[0], needed=earlier).items():
            if not rows[earlier].any() or self._follows_from_ties(fold.scored.ids[earlier], rows[earlier]):
                continue
            if self._screen.is_only_dated:
                is_a_window = self._gains(context, fold, done[0], name, earlier)
            elif self._screen.is_only_split_in_time and not context.trace.uses_order:
                is_a_window = is_at_the_moment(rows[earlier]) or self._gains(context, fold, done[0], name, earlier)
            else:
                is_a_window = (
                    self._has_events or is_near_the_moment(rows[earlier]) or self._fades(fold, done[0], name, earlier)
                )
            yield name, int(rows[earlier].sum()), is_a_window
        if self._parting is None:
            return
        earlier = earlier[~self._parting.receivers[fold.scored.ids[earlier]]]
        with contextlib.suppress(Inconclusive):  # the code keeps only the patients with several visits, say
            for name, rows in self.reruns.moved_inputs(fold, done[1], needed=earlier).items():
                is_a_shift = bool(context.trace.uses_order) and is_at_the_moment(rows[earlier])
                if is_a_shift or (rows[earlier].any() and self._gains(context, fold, done[1], name, earlier)):
                    yield name, int(rows[earlier].sum()), True

    def _follows_from_ties(self, ids: Array, moved_rows: Array) -> bool:
        """Which of two events of one day is the last depends on the whole table, as pandas' sort is not stable."""
        is_tied = np.zeros(len(ids), bool)
        for events, times, _ in self._events:
            is_tied |= have_tied_events(events, self._dataset, times, self._moment)[ids]
        return bool(is_tied[moved_rows].all() and is_tied.mean() <= _MOST_TIED)

    def _fades(self, fold: Fold, rerun: Rerun, name: str, earlier: Array) -> bool:
        values = self.reruns.input_in_both(fold, rerun, name)
        return values is not None and fades_into_the_past(*(each[earlier] for each in values))

    def _gains(self, context: Context, fold: Fold, rerun: Rerun, name: str, earlier: Array) -> bool:
        pool, values = Pool.of(context, fold), self.reruns.input_in_both(fold, rerun, name)
        if pool is None or values is None:
            return False
        if name in self._dataset.kinds:
            was_empty = np.isnan(self._dataset.column(name)[fold.scored.ids[earlier]])
            if was_empty[moved(*values)[earlier]].all():  # gaps that were filled with their city's median
                return False
        return gains_from_later_data(pool, *values, earlier)

    def _moves_any(self, names: Iterable[str], rerun: Rerun) -> bool:
        with contextlib.suppress(Inconclusive):
            of_folds = [self.reruns.moved_inputs(fold, rerun) for fold in self._folds]
            return any(inputs[name].any() for inputs in of_folds for name in names if name in inputs)
        return False


def _has_same_labels(fit: Fit, rerun: Rerun) -> bool:
    """If not, the labels are made from the later events, which then cannot be left out."""
    again = rerun.labels(fit)
    return again is not None and fit.target is not None and np.array_equal(again, fit.target)
