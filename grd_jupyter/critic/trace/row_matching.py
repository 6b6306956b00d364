"""Which row of the data is each row of a table that the code passed to something?

Rows reach a model through ``.values``, encoders, ``concat`` and slices, none of which we see. So identity is
recovered from content, by the first of these that holds:

1. The same values in the same order were seen before, or one side of a split that was seen has them.
2. A guess (the frame's index, file order, a table of the same length) is borne out by the labels or by columns.
3. Its rows are among those of an earlier table, and chance does not explain that.
4. Its columns and labels, joined against the data's, pick rows out.

A row that looks like several of the data's gets one of their ids, and is marked as not sure.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from grd_jupyter.critic.trace.datasets import Dataset, Part, Y, equals, explains, is_informative, single
from grd_jupyter.critic.trace.key_matching import beyond_coincidence, join, match
from grd_jupyter.critic.trace.reader import RawTable
from grd_jupyter.instrument.hashing import Array, digest, hash_rows, sorted_set

_SAMPLE = 300
_RECENT = 12


@dataclass(frozen=True)
class RowIds:
    origin: int
    ids: Array
    sure: Array | None = None
    basis: int = 0
    parent: RawTable | None = None
    """The table whose rows these are, with the same columns."""

    def take(self, positions: Array) -> RowIds:
        """A position of -1 gives a row of no origin."""
        sure = None if self.sure is None else self.sure[positions]
        return replace(self, ids=np.where(positions >= 0, self.ids[positions], -1), sure=sure)


class RowMatcher:
    def __init__(self, sources: list[Dataset]) -> None:
        self.sources = sources
        self._known: dict[str, RowIds] = {}
        self._seen: dict[str, tuple[RawTable, RowIds]] = {}
        self._wholes: dict[str, tuple[RawTable, RowIds]] = {}
        self._anchors: list[tuple[RawTable, RowIds]] = []
        self._sides: dict[int, list[RowIds]] = {}
        self._bases = itertools.count(1)

    def know(self, table: RawTable, identity: RowIds) -> None:
        self._known.setdefault(table.content, identity)
        self._seen.setdefault(table.key, (table, identity))

    def know_split(self, tables: list[RawTable], identity: RowIds, sides: list[Array]) -> None:
        for table in tables:
            self.know(table, identity)
            self._wholes[table.key] = (table, identity)
        for side in sides:
            part = identity.take(side)
            self._sides.setdefault(len(side), []).append(replace(part, parent=None))
            for table in tables:
                # Labels are often equal by accident when they are few, and then say nothing.
                if table.width > 1 or is_informative(table.row_hashes[side][:5000]):
                    self._known[digest(table.row_hashes[side])] = replace(part, parent=table)

    def by_labels(self, labels: Array) -> RowIds | None:
        """The side of a split that has exactly these labels."""
        return self._known.get(digest(hash_rows(labels.reshape(len(labels), -1)))) if len(labels) >= 16 else None

    def anchor(self, table: RawTable) -> None:
        """A frame with a new index, by which the rows of what is cut from it can be looked up."""
        identity = self._known.get(table.content) or self._by_guess(table, None) or self._by_join(table, None)
        if identity is not None and not self.sources[identity.origin].in_memory:
            self._anchors.append((table, identity))

    def resolve(self, table: RawTable, labels: Array | None) -> RowIds:
        if labels is not None and (labels.ndim != 1 or len(labels) != len(table)):
            labels = None
        identity = self._known.get(table.content) or self._by_guess(table, labels)
        identity = identity or self._by_containment(table) or self._by_join(table, labels)
        if identity is None:
            identity = self._new_source(table, labels)
        elif identity.parent is None and self.sources[identity.origin].in_memory:
            self._add_labels(identity, labels)
        self.know(table, identity)
        return identity

    def _by_guess(self, table: RawTable, labels: Array | None) -> RowIds | None:
        partly = None
        for guess in self._guesses(table):
            agreeing, contradicted = self._test(guess, table, labels)
            if agreeing and not contradicted:
                return guess
            # A column may have been overwritten, or the guess is wrong and a periodic column agrees by accident.
            # So against a contradiction, what agrees must tell the rows apart by itself.
            if agreeing and not partly and len(np.unique(np.column_stack(agreeing), axis=0)) > 0.7 * len(agreeing[0]):
                partly = guess
        if partly:
            return partly
        found = None if labels is None else self.by_labels(labels)
        return replace(found, parent=None) if found else None

    def _guesses(self, table: RawTable) -> Iterator[RowIds]:
        for origin, source in reversed(list(enumerate(self.sources))):
            for part in [] if source.in_memory else source.parts:
                if (positions := _look_up(table.index, part.index)) is not None:
                    yield RowIds(origin, part.start + positions)
                if part.rows == len(table):
                    yield RowIds(origin, part.start + np.arange(part.rows))
            if len(source.parts) > 1 and source.rows == len(table):
                yield RowIds(origin, np.arange(source.rows))
        anchored = (identity for other, identity in reversed(self._anchors) if len(other) == len(table))
        earlier = [*list(self._seen.values())[-_RECENT:], *list(self._wholes.values())[-_RECENT:]]
        for other, identity in reversed([*earlier, *self._anchors[-_RECENT:]]):
            if (positions := _look_up(table.index, other.index)) is not None:
                yield replace(identity.take(positions), parent=None)
        yield from (replace(identity, parent=None) for identity in anchored)
        yield from reversed(self._sides.get(len(table), [])[-_RECENT:])
        yield from (replace(identity, parent=None) for other, identity in reversed(earlier) if len(other) == len(table))

    def _test(self, guess: RowIds, table: RawTable, labels: Array | None) -> tuple[list[Array], bool]:
        """The table's columns and labels that follow from the guessed rows, and whether any that should do not."""
        positions, sample = table.sample(_SAMPLE)
        real = guess.ids[positions] >= 0
        source, ids, sample = self.sources[guess.origin], guess.ids[positions][real], sample[real]
        named = [(name, sample[:, at]) for at in range(sample.shape[1]) if (name := table.name(at)) in source.kinds]
        agreeing, contradicted = [], False
        for name, values in named[:12] if len(ids) else ():
            column = source.matrix(ids, [name or ""])
            if equals(column, values)[0]:
                agreeing += [values] * (is_informative(values) or len(source.distinct(name or "")) > source.rows / 3)
            elif len(ids) >= 12 and is_informative(values) and explains(column, values)[0]:
                agreeing.append(values)
            else:
                contradicted = True
        if len(ids) < 12 or (contradicted and not agreeing and len(named) > 2):
            return agreeing, contradicted
        # Values that seldom change from row to row, as in a sorted file, would fit many a wrong guess.
        columns = source.matrix(ids)
        if labels is not None and _is_lively(values := labels[positions][real]):
            if explains(columns, values).any():
                # Irregular labels that all line up outweigh an overwritten column.
                return [*agreeing, values], contradicted and _is_periodic(values)
            contradicted = contradicted or not source.in_memory
        if not agreeing:
            varied = [values for values in sample.T[:6] if _is_lively(values)]
            agreeing = [values for values in varied if explains(columns, values).any()]
            contradicted = contradicted or len(agreeing) < len(varied)
        return agreeing, contradicted

    def _by_containment(self, table: RawTable) -> RowIds | None:
        earlier = [*list(self._seen.values())[-3 * _RECENT :], *list(self._wholes.values())[-_RECENT:]]
        alike = sorted(
            (pair for pair in reversed(earlier) if pair[0].width == table.width), key=lambda pair: -len(pair[0])
        )
        for other, identity in alike[:_RECENT]:
            if not np.isin(table.row_hashes[[0, -1, len(table) // 2]], other.row_hashes).all():
                continue
            positions, counts = match(table.row_hashes, other.row_hashes)
            if counts.min() > 0 and (other.key in self._wholes or beyond_coincidence(other.row_hashes, len(table))):
                found = identity.take(positions)
                first = match(sorted_set(other.row_hashes), other.row_hashes)[0]
                # Rows that look alike are no doubt if they are all copies of one.
                rank = np.searchsorted(other.row_hashes[first], other.row_hashes)
                mixed = np.bincount(rank, identity.ids != identity.ids[first][rank]) > 0
                sure = ~mixed[rank[positions]] & (True if found.sure is None else found.sure)
                basis = next(self._bases) if mixed.any() else found.basis
                return RowIds(found.origin, found.ids, None if sure.all() else sure, basis, other)
        return None

    def _by_join(self, table: RawTable, labels: Array | None) -> RowIds | None:
        offered = [(table.name(at), table.column(at)) for at in table.kept[:200]]
        offered += [(table.index_name, table.index)] * bool(table.index_name)
        columns = [(name, single(values)) for name, values in offered if values is not None]
        found = []
        for origin, source in enumerate(self.sources):
            spans = [(part.start, part.rows) for part in source.parts] + [(0, source.rows)] * (len(source.parts) > 1)
            for start, rows in [] if source.in_memory else spans:
                if joined := join(
                    columns, None if labels is None else single(labels), source, slice(start, start + rows)
                ):
                    sure = None if joined.counts.max() == 1 else joined.counts == 1
                    found.append((joined.strength, RowIds(origin, start + joined.positions, sure, next(self._bases))))
        return max(found, key=lambda pair: pair[0])[1] if found else None

    def _new_source(self, table: RawTable, labels: Array | None) -> RowIds:
        source = Dataset("a table made in memory", in_memory=True, parts=[Part(None, 0, len(table), None)])
        source.add_columns(source.parts[0], table, [table.name(at) or "" for at in range(table.width)], "")
        self.sources.append(source)
        identity = RowIds(len(self.sources) - 1, np.arange(len(table)))
        self._add_labels(identity, labels)
        return identity

    def _add_labels(self, identity: RowIds, labels: Array | None) -> None:
        source = self.sources[identity.origin]
        if labels is not None and Y not in source.kinds and np.array_equal(identity.ids, np.arange(source.rows)):
            source.parts[0].columns[Y], source.kinds[Y] = labels, "number"


def _look_up(labels: Array | None, index: Array | None) -> Array | None:
    if labels is None or index is None:
        return None
    if index[0] == 0 and index[-1] == len(index) - 1 and (np.diff(index) == 1).all():
        return labels.astype(np.int64) if ((labels >= 0) & (labels < len(index))).all() else None
    if not np.isin(labels[[0, -1]], index).all():
        return None
    positions, counts = match(labels, index)
    return positions if (counts == 1).all() else None


def _is_lively(values: Array) -> bool:
    return is_informative(values) and int(np.count_nonzero(np.diff(values))) >= 8


def _is_periodic(values: Array) -> bool:
    return any(np.array_equal(values[lag:], values[:-lag]) for lag in range(1, len(values) // 2))
