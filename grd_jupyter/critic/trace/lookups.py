"""Columns of another table that a key picks for each row, as a visit's patient picks her diagnosis."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from grd_jupyter.critic.trace.datasets import Dataset, Lookup
from grd_jupyter.critic.trace.key_matching import match


def lookups(source: Dataset, tables: Sequence[Dataset]) -> Iterator[Lookup]:
    """One for each column of `source` that is a key of one of the tables."""
    for table in (each for each in tables if each is not source):
        for key in (name for name in table.stored_names if name in source.kinds):
            if len(table.distinct(key)) == table.rows:
                yield Lookup(table, key, match(source.column(key), table.column(key))[0])


def lookup_of(name: str, source: Dataset, tables: Sequence[Dataset]) -> Lookup | None:
    """The one that gives a column of this name."""
    return next(lookups(source, [table for table in tables if name in table.stored_names]), None)
