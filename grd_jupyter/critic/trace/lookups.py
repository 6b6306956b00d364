"""Columns of another table that a key picks for each row, as a visit's patient picks her diagnosis."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from grd_jupyter.critic.trace.datasets import Dataset, Lookup
from grd_jupyter.critic.trace.key_matching import match
from grd_jupyter.instrument.hashing import Array, sorted_set

MOST_KEY_COLUMNS = 20
"""A table's keys are among its first columns."""
_FEWEST_IDLE = 5
"""Rows that have only earlier events. Without them, an amount is that of all times, and of no period."""
_FEWEST_KEYS = 15
_SHARED_KEYS = 0.8
"""Of the values of the column that has fewer. A list of cancellations may name a few customers who were deleted."""


def lookup_of(name: str, source: Dataset, tables: Sequence[Dataset]) -> Lookup | None:
    """One that gives the column of this name, by a key that both tables call the same."""
    for table in (each for each in tables if each is not source and name in each.stored_names):
        for key in (key for key in table.stored_names if key in source.kinds):
            if len(table.distinct(key)) == table.rows:
                return lookup_by(source, (key,), table, (key,))
    return None


def possible_lookups(source: Dataset, tables: Sequence[Dataset]) -> Iterator[Lookup]:
    """By any two columns with the same values, those of the same name first; then by all of those. Each is a guess."""
    for table in (each for each in tables if each is not source):
        shared = [(name, name) for name in table.stored_names if name in source.stored_names]
        others = itertools.product(_key_columns(source), _key_columns(table))
        for key, table_key in dict.fromkeys([*shared, *others]):
            if _share_values(source.distinct(key), table.distinct(table_key)):
                yield lookup_by(source, (key,), table, (table_key,))
        key_columns = tuple(name for name, _ in shared)  # a shop and a week
        if len(key_columns) > 1 and _share_values(*(sorted_set(each.keys(key_columns)) for each in (source, table))):
            yield lookup_by(source, key_columns, table, key_columns)


def row_for_row(table: Dataset, source: Dataset) -> Lookup | None:
    """For each row of `table`, the one row of `source` that it describes, where no two describe the same."""
    for lookup in possible_lookups(table, [source]):
        if (
            lookup.key == lookup.table_key
            and lookup.is_unique
            and len(sorted_set(table.keys(lookup.key))) == table.rows
        ):
            return lookup
    return None


def of_latest_events(lookup: Lookup, source: Dataset, ids: Array, labels: Array) -> Lookup | None:
    """Among the events from some date on, if the labels of these rows say who has any.

    Those of churn do. So does what each customer spends in a quarter, which is 0 for those who order nothing.
    """
    table, is_lowest = lookup.table, labels == labels.min()
    for name in table.of_kind("time") if not is_lowest.all() else ():
        latest_first = np.argsort(-table.column(name), kind="stable")
        keys, firsts = np.unique(table.keys(lookup.table_key)[latest_first], return_index=True)
        found = match(source.keys(lookup.key), keys)[0]
        rows = np.where(found >= 0, latest_first[firsts][found], -1)
        last_times = np.where(rows >= 0, np.nan_to_num(table.column(name)[rows], nan=-np.inf), -np.inf)
        earlier, later = last_times[ids[is_lowest]], last_times[ids[~is_lowest]]
        if len(np.unique(labels)) == 2:
            earlier, later = sorted((earlier, later), key=np.max)
        elif np.isfinite(earlier).sum() < _FEWEST_IDLE:
            continue
        if earlier.max() < (since := float(later.min())):
            return replace(lookup, rows=np.where(last_times >= since, rows, -1), since=(name, since))
    return None


def _key_columns(table: Dataset) -> list[str]:
    names = (name for name in table.stored_names[:MOST_KEY_COLUMNS] if table.kinds[name] in ("text", "number"))
    return [name for name in names if np.array_equal(table.distinct(name), table.distinct(name).round(), True)]


def _share_values(one: Array, other: Array) -> bool:
    fewer, more = sorted((one, other), key=len)
    return len(fewer) >= _FEWEST_KEYS and bool(np.isin(fewer, more, assume_unique=True).mean() >= _SHARED_KEYS)


def lookup_by(source: Dataset, key: tuple[str, ...], table: Dataset, table_key: tuple[str, ...]) -> Lookup:
    return Lookup(table, key, table_key, match(source.keys(key), table.keys(table_key))[0])
