"""Which row of the data is each row of a table that the code passed to something?

Rows reach a model through ``.values``, encoders, ``concat`` and slices, none of which we see. So identity is
recovered from content, by the first of these that holds:

1. The same values in the same order were seen before, or one side of a split that was seen has them.
2. A guess (the frame's index, file order, a table of the same length) is borne out by the labels or by columns.
3. Its rows are among those of an earlier table, and chance does not explain that.
4. Its labels are an unbroken stretch of a column.
5. Its columns and labels, joined against the data's, pick rows out.
6. It has the index and a computed column of an earlier frame, or it is the values of a frame that can be identified.
   This also outranks a join that leaves more rows in doubt.
7. Its columns are those that an earlier table took from the data, and together they pick rows out.
8. The last table with these columns had the data's own index, and this one has other labels of it.

The tables that the code aggregated, such as daily totals, are tried only where the data that it read gives no answer,
or an ambiguous one.

A row that looks like several of the data's gets one of their ids, and is marked as not sure.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from grd_jupyter.critic.trace import indexes, stretches, windows
from grd_jupyter.critic.trace.datasets import (
    LABELS_COLUMN,
    Dataset,
    Part,
    as_float32,
    is_informative,
)
from grd_jupyter.critic.trace.key_matching import beyond_coincidence, join, join_like, match
from grd_jupyter.critic.trace.lags import Layout
from grd_jupyter.critic.trace.reader import RawTable
from grd_jupyter.critic.trace.row_ids import RowIds
from grd_jupyter.critic.trace.support import (
    CHECKED_NAMED_COLUMNS,
    SAMPLED_ROWS,
    Support,
    are_irregular,
    bears_out,
    has_other_values,
    support_for,
)
from grd_jupyter.instrument.hashing import Array, all_among, digest, hash_rows, sorted_set

_MIN_LABELS = 16
"""Fewer labels than this can be equal by accident: 16 coin tosses agree once in 65,536 times."""
_MIN_SURE_SHARE = 0.7
"""Of a query's rows. Its totals also join to its table, by their label alone, but then hardly any row is sure."""

# These only bound the time that matching takes.
_SAMPLED_LABELS = 5000
_RECENT_TABLES = 12
_RECENT_CONTAINERS = 36
_JOINED_COLUMNS = 200

_ROUNDING = 1e-5


class RowMatcher:
    """Identifies tables in the order in which the code used them, and remembers each for those that follow."""

    def __init__(self, sources: list[Dataset]) -> None:
        self.sources = sources
        self._by_content: dict[str, RowIds] = {}
        self._seen: dict[str, tuple[RawTable, RowIds]] = {}
        self._split_inputs: dict[str, tuple[RawTable, RowIds]] = {}
        self._anchors: list[tuple[RawTable, RowIds]] = []
        self.frames_of_arrays: list[RawTable] = []
        self.saved_frames: list[RawTable] = []
        self._sides_by_length: dict[int, list[RowIds]] = {}
        self._joined_in_vain: set[object] = set()
        self._layouts: dict[object, Layout] = {}
        self._bases = itertools.count(1)

    def know(self, table: RawTable, identity: RowIds) -> None:
        self._by_content.setdefault(table.content, identity)
        self._seen.setdefault(table.key, (table, identity))

    def know_split(self, tables: list[RawTable], identity: RowIds, sides: list[Array]) -> None:
        """Note that `tables` have the same rows, and were split into the positions `sides`."""
        for table in tables:
            self.know(table, identity)
            self._split_inputs[table.key] = (table, identity)
        for side in sides:
            part = identity.take(side)
            self._sides_by_length.setdefault(len(side), []).append(replace(part, parent=None))
            for table in tables:
                # Labels are often equal by accident when they are few, and then say nothing.
                if table.width > 1 or is_informative(table.row_hashes[side][:_SAMPLED_LABELS]):
                    self._by_content[digest(table.row_hashes[side])] = replace(part, parent=table)

    def by_labels(self, labels: Array) -> RowIds | None:
        """The side of a split that has exactly these labels."""
        if len(labels) < _MIN_LABELS:
            return None
        return self._by_content.get(digest(hash_rows(labels.reshape(len(labels), -1))))

    def known(self, table: RawTable) -> RowIds | None:
        """If the same values in the same order were seen before."""
        return self._by_content.get(table.content)

    def anchor(self, table: RawTable) -> None:
        """Notes the rows of a frame with a new index, if they are known. By it, those of its parts are looked up."""
        identity = self._by_columns(table)
        if identity and self.sources[identity.origin].is_data:
            self._anchors.append((table, identity))

    def written_from(self, table: RawTable, *, is_a_query: bool) -> RowIds | None:
        """The rows of a table that the run has saved and now reads back."""
        identity = self._by_columns(table)
        if identity is None or identity.sure is not None:
            saved = self._as_it_was_saved(table)
            if saved and (identity is None or saved.sure_share > identity.sure_share):
                self._anchors.append((table, saved))
                self.know(table, saved)
                return saved
        if identity is None:
            return None
        if not self.sources[identity.origin].is_data:
            # Chunks of documents lead back to the documents only through the code. Generated rows lead nowhere.
            if is_a_query or not any(source.is_read for source in self.sources):
                return None
        # A file of new texts joins to any other by its labels alone, and then no row is sure.
        elif identity.sure_share == 0 and has_other_values(self.sources[identity.origin], identity.ids, table):
            return None
        if is_a_query and identity.sure_share < _MIN_SURE_SHARE:
            return None
        self._anchors.append((table, identity))
        return identity

    def _as_it_was_saved(self, table: RawTable) -> RowIds | None:
        """The frame still had its index, which says where its rows came from, and the file may have none."""
        for frame in reversed(self.saved_frames[-_RECENT_TABLES:]):
            if _is_read_from(table, frame):
                identity = self._by_guess(frame, None) or self._by_anchor(frame)
                return replace(identity, parent=None) if identity and self.sources[identity.origin].is_data else None
        return None

    def _by_columns(self, table: RawTable) -> RowIds | None:
        return self.known(table) or self._by_guess(table, None) or self._by_key(table, None)

    def resolve(self, table: RawTable, labels: Array | None) -> RowIds:
        """The rows of `table`. If they are found in no dataset, the table becomes one."""
        if labels is not None and labels.ndim == 2 and len(np.unique(labels[:_SAMPLED_LABELS, 0])) > _MIN_LABELS:
            labels = labels[:, 0]  # a forecast of several days belongs to the first of them
        if labels is not None and (labels.ndim != 1 or len(labels) != len(table)):
            labels = None
        identity = self._by_content.get(table.content) or self._in_the_same_aggregate(table, labels)
        identity = identity or self._by_lags(table, labels) or self._by_guess(table, labels)
        identity = identity or self._by_containment(table) or self._by_stretch(labels)
        identity = identity or self._by_windows(table, labels)  # a join would give each the row of its first value
        identity = identity or self._by_key_or_frame(table, labels) or self._by_layout(table) or self._by_sibling(table)
        if identity is None:
            identity = self._new_source(table, labels)
        elif self.sources[identity.origin].is_aggregate:
            self.sources[identity.origin].in_memory = False
        elif identity.parent is None and self.sources[identity.origin].in_memory:
            self._add_labels(identity, labels)
        self.know(table, identity)
        if labels is not None and identity.sure is None and not self.sources[identity.origin].in_memory:
            earlier = self._layouts.get(_columns_of(table))
            if earlier is None or not earlier.shares_rows_with(table):  # a walk forward keeps its first layout
                layout = Layout(table, identity.origin, identity.ids, self.sources[identity.origin])
                self._layouts[_columns_of(table)] = layout
                self._layouts[table.width, tuple(table.users_names or ())] = layout  # for the frames of arrays
        return identity

    def _layout_for(self, table: RawTable, labels: Array | None) -> Layout | None:
        """Only where there are no labels, which would tell a row from its lags."""
        return self._layouts.get(_columns_of(table)) if labels is None else None

    def _by_lags(self, table: RawTable, labels: Array | None) -> RowIds | None:
        layout = self._layout_for(table, labels)
        ids = layout.stretch_of(table) if layout else None
        return RowIds(layout.origin, ids) if layout and ids is not None else None

    def _origins(self, *, unused_aggregates: bool) -> list[tuple[int, Dataset]]:
        if unused_aggregates:
            return [pair for pair in enumerate(self.sources) if pair[1].is_unused_aggregate][-_RECENT_TABLES:]
        return [pair for pair in enumerate(self.sources) if not pair[1].in_memory]

    def _by_key(self, table: RawTable, labels: Array | None) -> RowIds | None:
        """Daily totals also join to the orders by their dates, but there each of them finds many rows."""
        in_data = self._by_join(table, labels)
        aggregates = [each for _, each in self._origins(unused_aggregates=True)]
        if in_data and in_data.is_one_to_one:
            # Daily means join to an hourly table too, each to its midnight.
            rows = self.sources[in_data.origin].rows
            aggregates = [each for each in aggregates if each.of_kind("time") and len(table) <= each.rows <= rows / 2]
        if not aggregates:
            return in_data
        found = (
            self._by_guess(table, labels, unused_aggregates=True)
            or self._by_stretch(labels, unused_aggregates=True)
            or self._by_join(table, labels, unused_aggregates=True)
        )
        is_possible = found and found.is_one_to_one and any(self.sources[found.origin] is each for each in aggregates)
        return found if is_possible else in_data

    def _by_key_or_frame(self, table: RawTable, labels: Array | None) -> RowIds | None:
        """A few coarse columns join to many rows each, while the frame that they came from tells those apart."""
        joined = self._by_key(table, labels)
        if joined and joined.sure is None:
            return joined
        framed = self._by_anchor(table, labels) or self._by_frame(table)
        return framed if joined is None or (framed and framed.sure_share > joined.sure_share) else joined

    def _by_guess(self, table: RawTable, labels: Array | None, *, unused_aggregates: bool = False) -> RowIds | None:
        contested = None
        for guess in self._guesses(table, self._origins(unused_aggregates=unused_aggregates)):
            if self.sources[guess.origin].is_unused_aggregate != unused_aggregates:
                continue
            support = self._verify(guess, table, labels)
            if support.agrees and not support.contradicted:
                return guess
            # df["age"] = df.age.fillna(0) + noise contradicts the right guess, and df.weekday agrees with a wrong one.
            if contested is None and support.tells_rows_apart:
                contested = guess
        if contested:
            return self._by_uncontested_join(table, labels, unused_aggregates=unused_aggregates) or contested
        # model.score(make_features(X_test), y_test)
        found = None if labels is None else self.by_labels(labels)
        return replace(found, parent=None) if found else None

    def _by_uncontested_join(self, table: RawTable, labels: Array | None, *, unused_aggregates: bool) -> RowIds | None:
        """A merge drops the first year of a panel: the ids still line up with the file's, a year off."""
        columns = *_columns_of(table), unused_aggregates
        if columns in self._joined_in_vain:  # a walk forward has hundreds of tables with these columns
            return None
        joined = self._by_join(table, labels, unused_aggregates=unused_aggregates)
        if joined and joined.is_one_to_one and not self._verify(joined, table, labels).contradicted:
            return joined
        self._joined_in_vain.add(columns)
        return None

    def _guesses(self, table: RawTable, origins: list[tuple[int, Dataset]]) -> Iterator[RowIds]:
        """Where the rows may come from, the likeliest first."""
        for origin, source in reversed(origins):
            for part in source.parts:
                if (positions := indexes.look_up(table.index, part.index)) is not None:
                    yield RowIds(origin, part.start + positions)  # df[df.age > 18]
                if part.rows == len(table):
                    yield RowIds(origin, part.start + np.arange(part.rows))  # df.values
            if len(source.parts) > 1 and source.rows == len(table):
                yield RowIds(origin, np.arange(source.rows))  # pd.concat([train, test])
        earlier = self._earlier_tables(_RECENT_TABLES)
        for other, identity in reversed([*earlier, *self._anchors[-_RECENT_TABLES:]]):
            if (positions := indexes.look_up(table.index, other.index)) is not None:
                yield replace(identity.take(positions), parent=None)  # df.dropna().reset_index()[:500]
        yield from _of_length(len(table), self._anchors)  # df.dropna().reset_index().values
        yield from reversed(self._sides_by_length.get(len(table), [])[-_RECENT_TABLES:])  # np.log(X_test.values)
        # Next month's lags equal this month's labels, and would bear out that they are this month's rows.
        earlier = [pair for pair in earlier if not indexes.have_other_labels(pair[0].index, table.index)]
        yield from _of_length(len(table), earlier)  # np.log(Z), after model.fit(Z, y)

    def _earlier_tables(self, count: int) -> list[tuple[RawTable, RowIds]]:
        """The last `count` tables that were seen, and then the last few that were split."""
        return [*list(self._seen.values())[-count:], *list(self._split_inputs.values())[-_RECENT_TABLES:]]

    def _verify(self, guess: RowIds, table: RawTable, labels: Array | None) -> Support:
        return support_for(self.sources[guess.origin], guess.ids, table, labels)

    def _by_containment(self, table: RawTable) -> RowIds | None:
        """For `Z = scaler.fit_transform(X)` and then `model.fit(Z[:500], y[:500])`."""
        earlier = reversed(self._earlier_tables(_RECENT_CONTAINERS))
        same_width = [(other, identity) for other, identity in earlier if other.width == table.width]
        longest_first = sorted(same_width, key=lambda pair: -len(pair[0]))
        spot_check = table.row_hashes[[0, -1, len(table) // 2]]
        for other, identity in longest_first[:_RECENT_TABLES]:
            if not all_among(spot_check, other.row_hashes):
                continue
            positions, counts = match(table.row_hashes, other.row_hashes)
            if counts.min() == 0:
                continue
            if other.key in self._split_inputs or beyond_coincidence(other.row_hashes, len(table)):
                found = identity.take(positions)
                ambiguous = _has_lookalike(other.row_hashes, identity.ids)
                sure = ~ambiguous[positions]
                if found.sure is not None:
                    sure &= found.sure
                basis = next(self._bases) if ambiguous.any() else found.basis
                return RowIds(found.origin, found.ids, None if sure.all() else sure, basis, other)
        return None

    def _by_anchor(self, table: RawTable, labels: Array | None = None) -> RowIds | None:
        """For `df[["momentum", "gap"]]`, which has none of the data's columns, but those of a frame that had."""
        for frame, identity in reversed(self._anchors[-_RECENT_TABLES:]):
            positions, names = indexes.look_up(table.index, frame.index), frame.names or []
            if positions is None:
                if found := self._by_index_and_values(table, frame, identity):
                    return found
                continue
            sampled, sample = table.sample(SAMPLED_ROWS)
            for at, values in enumerate(sample.T[:CHECKED_NAMED_COLUMNS]):
                name = table.name(at)
                column = frame.column(names.index(name)) if name and name in names else None
                if column is not None and bears_out(values, column, positions[sampled]):
                    return replace(identity.take(positions), parent=None)
            # clean(df["text"]) is in no frame, but its labels, which the code has computed, are.
            if labels is not None and are_irregular(labels[sampled]) and _has_column(frame, positions, labels):
                return replace(identity.take(positions), parent=None)
        return None

    def _by_index_and_values(self, table: RawTable, frame: RawTable, identity: RowIds) -> RowIds | None:
        """For an index whose labels repeat, as after `concat`. With the table's columns, it tells most rows apart."""
        names = [name for name in (table.names or [])[:CHECKED_NAMED_COLUMNS] if name in (frame.names or [])]
        if not names or frame.index is None or len(sorted_set(frame.index)) == len(frame):
            return None
        wanted, keys = indexes.with_values(table, names), indexes.with_values(frame, names)
        if wanted is None or keys is None:
            return None
        positions, counts = match(wanted, keys)
        if counts.min() == 0 or np.mean(counts == 1) < _MIN_SURE_SHARE:
            return None
        found = replace(identity.take(positions), parent=None)
        if counts.max() == 1:
            return found
        sure = counts == 1 if found.sure is None else found.sure & (counts == 1)
        return replace(found, sure=sure, basis=next(self._bases))

    def _by_frame(self, table: RawTable) -> RowIds | None:
        """For `df[["momentum", "gap"]].values[:500]`."""
        frames = self.frames_of_arrays[-_RECENT_TABLES:][::-1]
        # The few values of a coarse column are among those of the other side's frame too.
        for frame in sorted(frames, key=lambda frame: frame.content != table.content):
            if frame.width != table.width or not all_among(table.row_hashes[:SAMPLED_ROWS], frame.row_hashes):
                continue
            identity = self._by_guess(frame, None) or self._by_key(frame, None) or self._by_anchor(frame)
            if identity and self.sources[identity.origin].is_data:
                self.know(frame, identity)
                return identity if frame.content == table.content else self._by_containment(table)
        return None

    def _by_layout(self, table: RawTable) -> RowIds | None:
        """For the test rows of a matrix of flags, where only the training rows had labels to join on."""
        for other, identity in reversed(self._earlier_tables(_RECENT_TABLES)):
            source = self.sources[identity.origin]
            if other.width == table.width and identity.is_one_to_one and not source.in_memory:
                ids = join_like(table, other, source, identity.ids)
                return None if ids is None else RowIds(identity.origin, ids, basis=identity.basis)
        return None

    def _by_sibling(self, table: RawTable) -> RowIds | None:
        """For a week of lags, which is too short to bear a guess out, after a longer table with these columns did."""
        sibling = self._sibling_of(table)
        if sibling is None:
            return None
        other, identity = sibling
        if table.index is None or other.index is None:
            return None
        if identity.sure is not None or np.isin(table.index, other.index).any():  # perhaps numbered anew
            return None
        for part in self.sources[identity.origin].parts:
            known, wanted = indexes.look_up(other.index, part.index), indexes.look_up(table.index, part.index)
            if known is not None and wanted is not None and np.array_equal(part.start + known, identity.ids):
                return RowIds(identity.origin, part.start + wanted)
        return None

    def _in_the_same_aggregate(self, table: RawTable, labels: Array | None) -> RowIds | None:
        """One month of a stacked panel also looks like the wide file, with its lags among that file's columns."""
        sibling = self._sibling_of(table)
        if sibling is None or not self.sources[sibling[1].origin].is_aggregate:
            return None
        found = self._by_anchor(table, labels)
        return found if found and found.origin == sibling[1].origin else None

    def _sibling_of(self, table: RawTable) -> tuple[RawTable, RowIds] | None:
        """The last table with the same named columns."""
        earlier = reversed(self._earlier_tables(_RECENT_TABLES))
        return next((pair for pair in earlier if table.names and pair[0].names == table.names), None)

    def _by_stretch(self, labels: Array | None, *, unused_aggregates: bool = False) -> RowIds | None:
        """For `X = [series[i : i + 10] for i in ...]`, whose rows are those that their labels come from."""
        for origin, source in self._origins(unused_aggregates=unused_aggregates):
            if labels is not None:
                for ids in stretches.rows_with_labels(source, labels):
                    return RowIds(origin, ids)
        return None

    def _by_windows(self, table: RawTable, labels: Array | None) -> RowIds | None:
        """For the same windows, after they were shuffled or split at random."""
        for origin, source in self._origins(unused_aggregates=False):
            if labels is not None and (found := windows.rows_of_windows(source, table, labels)):
                ids, is_sure = found
                return RowIds(origin, ids, None if is_sure.all() else is_sure)
        return None

    def _by_join(self, table: RawTable, labels: Array | None, *, unused_aggregates: bool = False) -> RowIds | None:
        """For `df.sample(frac=1).values[:500]`, which has neither an index nor the file's order."""
        frames = self.frames_of_arrays[-_RECENT_TABLES:] if table.names is None else []
        named = next((frame for frame in reversed(frames) if frame.content == table.content), table)
        layout = self._layout_for(table, labels)
        own = [at for at in table.kept[:_JOINED_COLUMNS] if not (layout and at in layout.lags)]
        offered = [(named.name(at), table.column(at)) for at in own]
        if table.index_name:
            offered.append((table.index_name, table.index))  # df.set_index("date")
        columns = [(name, as_float32(values)) for name, values in offered if values is not None]
        target = None if labels is None else as_float32(labels)
        found = []
        for origin, source in self._origins(unused_aggregates=unused_aggregates):
            spans = [slice(part.start, part.start + part.rows) for part in source.parts]
            if len(source.parts) > 1:
                spans.append(slice(0, source.rows))  # pd.concat([train, test])
            for span in spans:
                if joined := join(columns, target, source, span):
                    sure = None if joined.counts.max() == 1 else joined.counts == 1
                    identity = RowIds(origin, span.start + joined.positions, sure, next(self._bases))
                    found.append((joined.strength, identity))
        if not found:
            return None
        # An application that was joined with one of its credit checks is found among those too, if not always once.
        best = max(found, key=lambda pair: (pair[1].is_one_to_one, pair[0]))[1]
        if labels is None and layout is None:
            return replace(best, ids=Layout(table, best.origin, best.ids, self.sources[best.origin]).own_rows())
        return best

    def _new_source(self, table: RawTable, labels: Array | None) -> RowIds:
        source = Dataset("a table made in memory", in_memory=True, parts=[Part(None, 0, len(table), None)])
        source.add_columns(source.parts[0], table, [table.name(at) or "" for at in range(table.width)], "")
        self.sources.append(source)
        identity = RowIds(len(self.sources) - 1, np.arange(len(table)))
        self._add_labels(identity, labels)
        return identity

    def _add_labels(self, identity: RowIds, labels: Array | None) -> None:
        source = self.sources[identity.origin]
        if (
            labels is not None
            and LABELS_COLUMN not in source.kinds
            and np.array_equal(identity.ids, np.arange(source.rows))
        ):
            source.parts[0].columns[LABELS_COLUMN], source.kinds[LABELS_COLUMN] = labels, "number"


def _columns_of(table: RawTable) -> tuple[int, tuple[str, ...]]:
    return table.width, tuple(table.names or ())


def _is_read_from(table: RawTable, frame: RawTable) -> bool:
    """Whether the two have the same rows in the same order. A text file may round the numbers."""
    if len(table) != len(frame) or table.values is None or frame.values is None:
        return False
    saved = {frame.name(at): at for at in frame.kept if frame.name(at)}
    pairs = [(table.column(at), frame.column(saved[table.name(at)])) for at in table.kept if table.name(at) in saved]
    same = [np.allclose(np.asarray(one), np.asarray(other), rtol=_ROUNDING, equal_nan=True) for one, other in pairs]
    return sum(same) > table.width / 2


def _has_column(frame: RawTable, positions: Array, values: Array) -> bool:
    columns = (np.asarray(frame.column(at)) for at in frame.kept[-_JOINED_COLUMNS:] if frame.values)
    return any(np.array_equal(as_float32(column[positions]), as_float32(values)) for column in columns)


def _of_length(length: int, tables: list[tuple[RawTable, RowIds]]) -> Iterator[RowIds]:
    """The rows of those of `tables` that are this long, the latest first."""
    return (replace(identity, parent=None) for table, identity in reversed(tables) if len(table) == length)


def _has_lookalike(row_hashes: Array, ids: Array) -> Array:
    """For each row, whether another row of the data looks the same. Copies of one row leave no doubt."""
    first = match(sorted_set(row_hashes), row_hashes)[0]
    group = np.searchsorted(row_hashes[first], row_hashes)
    has_other_ids = np.bincount(group, ids != ids[first][group]) > 0
    return np.asarray(has_other_ids[group])
