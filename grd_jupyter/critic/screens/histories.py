"""Tables of dated events that belong to the model's rows, such as each applicant's credit checks."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from grd_jupyter.critic.screens.results import GuessedMoment
from grd_jupyter.critic.screens.series import resemblance
from grd_jupyter.critic.trace.datasets import PRESENCE, Dataset, determines
from grd_jupyter.critic.trace.key_matching import match
from grd_jupyter.instrument.hashing import Array

_LEAST_EARLIER, _LEAST_LATER = 0.2, 0.05
"""Shares of the events. Nothing comes before the day of signing up, and nothing after the last visit."""
_LEAST_TIE = 0.2
"""The rank correlation of the events' dates with their rows' dates. A birthday has none."""
_MOST_UNDATED = 0.2
"""Of the rows. Each of them is predicted at some moment, while only some have a day of leaving."""
_CLOSE_TIE = 0.9
"""Replies follow the opening of their ticket so closely. Years of orders do not follow signing up like that."""
_ONE_CLASS = 0.8
"""The rank correlation of having later events with the label. Customers who stay only order somewhat more often."""


def shared_keys(events: Dataset, main: Dataset) -> list[str]:
    return [name for name in events.names if name in main.stored_names and events.kinds[name] != "time"]


def holds_events(events: Dataset, main: Dataset) -> bool:
    """Several of its rows go with one row of the model's table. Repeating a row of a lookup table would add rows."""
    keys = shared_keys(events, main)
    dates = [name for name in events.of_kind("time") if name in main.kinds]
    shared = events.matrix(np.arange(events.rows), [*keys, *dates])
    return bool(keys) and len(np.unique(shared, axis=0)) < events.rows


def times_of_owners(events: Dataset, main: Dataset, times: Array) -> Array | None:
    """For each event, the time of the one row that it belongs to. None if no key says which that is."""
    key = _owner_key(events, main)
    if not key:
        return None
    owners = match(events.column(key), main.column(key))[0]
    return np.where(owners >= 0, times[owners], np.nan)


def have_tied_events(events: Dataset, main: Dataset, times: Array, until: float) -> Array:
    """For each row, whether two of its events up to that moment have the same time."""
    key = _owner_key(events, main)
    if not key:
        return np.zeros(main.rows, bool)
    earlier = pd.DataFrame({"owner": events.column(key), "time": times})[times <= until]
    return np.isin(main.column(key), earlier["owner"][earlier.duplicated()])


def _owner_key(events: Dataset, main: Dataset) -> str:
    return next((name for name in shared_keys(events, main) if len(np.unique(main.column(name))) == main.rows), "")


def guess_the_moment(main: Dataset, datasets: Sequence[Dataset], target: str | None) -> GuessedMoment | None:
    """A date of each row to which its events are tied. Of several, the latest, which lets the fewest count as later."""
    histories = [each for each in datasets if each is not main and not each.in_memory and each.of_kind("time")]
    dates = [name for name in main.of_kind("time") if np.isnan(main.column(name)).mean() <= _MOST_UNDATED]
    found = [guess for name in dates for each in histories if (guess := _guess(main, name, each, target))]
    return max(found, key=lambda guess: float(np.nanmean(main.column(guess.column))), default=None)


def date_of_the_outcome(main: Dataset, datasets: Sequence[Dataset], target: str) -> GuessedMoment | None:
    """A date that just one class has, as the day of a cancellation, if events follow it. No prediction is that late.

    A date in the table that lists that class is added to `main`.
    """
    listing = main.looked_up.get(target)
    if listing and target == PRESENCE and not listing.since and listing.is_unique:
        for name in listing.table.of_kind("time"):
            if name not in main.kinds:
                main.add_looked_up(name, listing)
    histories = [each for each in datasets if each is not main and each.is_read and each.of_kind("time")]
    for name in main.of_kind("time"):
        if not determines(np.isnan(main.column(name))[:, None].astype(float), main.column(target))[0]:
            continue
        for events in (each for each in histories if holds_events(each, main)):
            own = times_of_owners(events, main, main.column(name))
            if own is not None and np.any(events.column(events.of_kind("time")[0]) > own):
                return GuessedMoment(column=name, has_earlier_events=True, is_of_the_outcome=True)
    return None


def _guess(main: Dataset, column: str, events: Dataset, target: str | None) -> GuessedMoment | None:
    own, times = times_of_owners(events, main, main.column(column)), events.column(events.of_kind("time")[0])
    if own is None or not holds_events(events, main):
        return None
    known = ~np.isnan(own + times)
    own, times = own[known], times[known]
    tie = resemblance(own, times)
    if tie < _LEAST_TIE or np.mean(times > own) < _LEAST_LATER:
        return None
    has_earlier_events = bool(np.mean(times < own) >= _LEAST_EARLIER)
    if not has_earlier_events and tie < _CLOSE_TIE:
        return None
    key = _owner_key(events, main)
    owners = events.column(key)[known]
    last_times = pd.Series(times).groupby(owners).transform("max").to_numpy()
    has_later_events = np.isin(main.column(key), owners[times > own]).astype(int)
    return GuessedMoment(
        column=column,
        has_earlier_events=has_earlier_events,
        is_followed_by_one_class=bool(target and abs(resemblance(has_later_events, main.column(target))) >= _ONE_CLASS),
        is_followed_up=resemblance(own, last_times) >= _CLOSE_TIE,
    )
