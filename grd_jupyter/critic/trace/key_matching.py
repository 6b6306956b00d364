"""Picking a table's rows out of the data by the columns that the two have in common."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from grd_jupyter.critic.trace.datasets import Dataset
from grd_jupyter.instrument.hashing import Array, hash_rows

Column = tuple[str | None, Array]
_MAX_KEY_COLUMNS = 8
_MIX = np.uint64(0x9E3779B97F4A7C15)
_TELLING = 0.2
_ENDS = 25
"""How far from the data's extremes a rescaled subset's own extremes are looked for."""


@dataclass(frozen=True)
class Joined:
    positions: Array
    counts: Array
    columns: int

    @property
    def strength(self) -> tuple[int, int]:
        return self.columns, int((self.counts == 1).sum())


def match(keys: Array, among: Array) -> tuple[Array, Array]:
    """A position in `among` for each key, or -1, and how many there were to choose from.

    The k-th occurrence of a key gets the k-th candidate, so that rows that look alike stay distinct.
    """
    order = np.argsort(among, kind="stable")
    own = np.argsort(keys, kind="stable")
    ranked, wanted = among[order], keys[own]
    first = np.searchsorted(ranked, wanted)
    counts = np.searchsorted(ranked, wanted, side="right") - first
    occurrence = np.arange(len(keys)) - np.searchsorted(wanted, wanted)
    chosen = np.where(counts > 0, order[np.minimum(first + occurrence % np.maximum(counts, 1), len(among) - 1)], -1)
    positions, candidates = np.empty_like(chosen), np.empty_like(counts)
    positions[own], candidates[own] = chosen, counts
    return positions, candidates


def all_among(few: Array, many: Array) -> bool:
    """`np.isin(few, many).all()`, which would sort `many`."""
    wanted = np.unique(few)
    at = np.minimum(np.searchsorted(wanted, many), len(wanted) - 1)
    return len(np.unique(at[wanted[at] == many])) == len(wanted)


def beyond_coincidence(among: Array, rows: int) -> bool:
    """Whether `rows` new rows would hardly all look like one of `among`.

    By Good and Turing's estimate, a new row looks like none with a probability near the share of rows seen once.
    """
    counts = np.unique(among, return_counts=True)[1]
    return bool((1 - (counts == 1).sum() / len(among)) ** rows < 1e-5)


def join(columns: list[Column], labels: Array | None, source: Dataset, span: slice) -> Joined | None:
    """The best of a few keys. A lagged column matches the data too, one row off, so no single start is trusted."""
    ranked = sorted(columns, key=lambda each: (each[0] not in source.kinds, -len(np.unique(each[1][:2000]))))[:40]
    target: list[Column] = [] if labels is None else [(None, labels)]
    orders = [[*target, *ranked], [*ranked[:2], *target, *ranked[2:]], *(ranked[skip:] + target for skip in (1, 3))]
    found: list[Joined] = []
    for order in orders:
        found += filter(None, [_by_key(order, source, span)])
        if found and found[-1].columns >= 3 and found[-1].counts.max() == 1:
            break
    if not any(each.columns >= 2 for each in found) and len(source.names) <= 100:
        restored = [each for name, values in ranked[:12] if (each := _unscaled(name, values, source))]
        found += filter(None, [_by_key([*restored, *target], source, span) if len(restored) >= 2 else None])
    return max(found, key=lambda each: each.strength, default=None)


def _holds(known: Array, distinct: Array) -> bool:
    near = known[np.minimum(np.searchsorted(known, distinct), len(known) - 1)]
    return bool(((near == distinct) | (np.isnan(near) & np.isnan(distinct))).all())


def _by_key(columns: list[Column], source: Dataset, span: slice) -> Joined | None:
    own = theirs = np.zeros(1, np.uint64)
    result, trusted, used = None, False, set()
    for name, values in columns:
        distinct = np.unique(values[:5000])
        # Without a name, a column of few values could be any of several.
        unnamed = source.names if len(distinct) >= 5 or (result and not name) or distinct.max() > 1e3 else []
        for candidate in [] if len(distinct) < 2 else [name] if name in source.kinds else unnamed:
            known = source.distinct(candidate)
            too_few = name != candidate and len(distinct) < min(len(known), len(values)) / 4
            if candidate in used or too_few or not _holds(known, distinct):
                continue
            mine = own * _MIX + hash_rows(values[:, None])
            other = theirs * _MIX + hash_rows(source.column(candidate)[span, None])
            positions, counts = match(mine, other)
            if counts.min() > 0:
                own, theirs = mine, other
                used.add(candidate)
                trusted = trusted or name == candidate or beyond_coincidence(theirs, len(own))
                result = Joined(positions, counts, len(used))
                break
        if result and (len(used) >= _MAX_KEY_COLUMNS or (len(used) >= 3 and result.counts.max() == 1)):
            break
    if result and (result.counts == 1).mean() < _TELLING and not any(name in used for name, _ in columns):
        # Unnamed columns of few values also fit the wrong ones, and the rows that this singles out are accidents.
        whole = len(used) >= max(3, len(columns) / 2)
        return Joined(result.positions, np.maximum(result.counts, 2), result.columns) if whole else None
    return result if trusted or len(used) >= 3 else None


def _unscaled(name: str | None, values: Array, source: Dataset) -> Column | None:
    """The data's own values, for a column that the code shifted and stretched by hand."""
    distinct, inverse = np.unique(values, return_inverse=True)
    if len(distinct) < 8 or np.isnan(distinct[-1]):
        return None
    places = (distinct.astype(float) - distinct[0]) / (float(distinct[-1]) - float(distinct[0]))
    tried = places[np.linspace(1, len(places) - 2, 6).astype(int)]
    for candidate in [name] if name in source.kinds else source.names:
        known = source.distinct(candidate)
        known = known[~np.isnan(known)].astype(float)
        spare = min(_ENDS, len(known) - len(distinct) + 1)
        if spare < 1 or source.kinds[candidate] != "number":
            continue
        low, high = (ends.ravel() for ends in np.meshgrid(known[:spare], known[-spare:]))
        fits = _nearest(known, low[:, None] + (high - low)[:, None] * tried)[1].all(axis=1) & (high > low)
        for at in np.flatnonzero(fits)[:5]:
            restored, close = _nearest(known, low[at] + (high[at] - low[at]) * places)
            # Evenly spaced values fit any column like them, so those are left for the key to tell apart.
            if close.all():
                telling = len(np.unique(np.diff(places).round(4))) > 3
                return candidate if telling else None, restored.astype(np.float32)[inverse]
    return None


def _nearest(known: Array, values: Array) -> tuple[Array, Array]:
    right = np.clip(np.searchsorted(known, values), 1, len(known) - 1)
    nearest = np.where(values - known[right - 1] < known[right] - values, known[right - 1], known[right])
    return nearest, np.abs(nearest - values) <= 2e-6 * (known[-1] - known[0]) + 2e-7 * np.abs(values)
