"""The tables that the code passed to libraries, each with its rows identified."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from grd_jupyter.critic.trace import datasets, labels
from grd_jupyter.critic.trace.lineage import Lineage
from grd_jupyter.critic.trace.model import (
    Fit,
    Rows,
)
from grd_jupyter.critic.trace.reader import RawTable, RawTrace
from grd_jupyter.critic.trace.row_ids import RowIds
from grd_jupyter.critic.trace.row_matching import RowMatcher
from grd_jupyter.instrument import events
from grd_jupyter.instrument.hashing import Array

_MOST_NAMES = 500


class ModelTables:
    def __init__(self, raw: RawTrace, sources: list[datasets.Dataset], fits: Sequence[tuple[Fit, RawTable]]) -> None:
        """`sources` and `fits` grow as the trace is read."""
        self._raw, self._datasets = raw, sources
        self.rows: list[Rows] = []
        self.matcher = RowMatcher(sources)
        self.lineage = Lineage(fits, self._narrow)
        self.labels = labels.KnownLabels()
        self._hints, self._labels_of_folds = labels.hints(raw), labels.put_together(raw)
        self._rows_at: dict[str, int] = {}
        self._loaded: set[str] = set()

    def identify(self, table: RawTable) -> RowIds:
        hint = self._raw.array(self._hints.get(table.key))
        return self.matcher.resolve(table, self._labels_of_folds.get(table.key) if hint is None else hint)

    def _narrow(self, table: RawTable, columns: list[int]) -> RawTable:
        narrowed = table.of_columns(columns)
        self.matcher.know(narrowed, replace(self.identify(table), parent=None))
        return narrowed

    def place_of(self, key: str) -> int:
        """The place of a stored table among the trace's."""
        if key not in self._rows_at:
            table = self._raw.tables[key]
            ids = self.identify(table)
            steps = [step.fit for step in self.lineage.steps_of(table, ids) if step.fit is not None]
            names = tuple(table.users_names or ())[:_MOST_NAMES]
            details = {"steps": tuple(dict.fromkeys(steps)), "table": key, "names": names, "width": table.width}
            self.add_rows(key, ids, table.row_hashes, is_loaded=key in self._loaded, **details)
        return self._rows_at[key]

    def add_rows(self, key: str, ids: RowIds, row_hashes: Array, **details: Any) -> int:
        if key not in self._rows_at:
            self._rows_at[key] = len(self.rows)
            self.rows.append(
                Rows(origin=ids.origin, ids=ids.ids, sure=ids.sure, basis=ids.basis, row_hashes=row_hashes, **details)
            )
        return self._rows_at[key]

    def align(self, keys: list[str], sides: list[Array]) -> int:
        """Take in tables whose rows correspond, and return the place of the one that says most about them."""
        tables = [self._raw.tables[key] for key in keys]
        widest = max(tables, key=lambda table: table.width)
        if widest.width == 1:  # in `split(np.zeros(len(y)), y)`, the placeholder says less than the labels
            widest = max(tables, key=lambda table: (table.index is not None, bool(np.ptp(table.row_hashes))))
        ids = self.identify(widest)
        for table in tables:
            self.lineage.steps_of(table, ids if table is widest else replace(ids, parent=None))
            if table.width == 1 and table.kept:
                self.labels.add(ids, np.asarray(table.column(0)), again=bool(sides))
        self.matcher.know_split(tables, ids, sides)
        return self.place_of(widest.key)

    def on_join(self, event: events.ColumnsJoined) -> None:
        blocks, output = [self._raw.tables[key] for key in event.blocks], self._raw.tables[event.output]
        # A constant block says nothing, and equals that of any other rows.
        blocks = [block for block in blocks if np.ptp(block.row_hashes)]
        if output.key in event.blocks or not blocks:
            return
        known = [self.matcher.known(block) for block in blocks if datasets.is_informative(block.row_hashes)]
        traced = [rows for rows in known if rows and self._datasets[rows.origin].is_data]
        rows = replace(max(traced, key=lambda each: each.sure_share) if traced else self.identify(output), parent=None)
        for table in (*blocks, output):
            self.matcher.know(table, rows)
        self.lineage.join(blocks, output, rows)

    def on_fetch(self, event: events.RowsFetched) -> None:
        table, sources = self._raw.tables[event.table], [self._raw.tables[key] for key in event.sources]
        identities = [self.identify(source) for source in sources]
        if len({(each.origin, each.basis) for each in identities}) > 1:
            return
        source_of_row, rows = self._raw.array(event.places).T
        starts = np.cumsum([0, *map(len, sources)])
        ids = np.concatenate([each.ids for each in identities])
        sure = np.concatenate([np.ones(len(each.ids), bool) if each.sure is None else each.sure for each in identities])
        parent = sources[0] if sources[0].width == table.width else None
        whole = replace(identities[0], ids=ids, sure=None if sure.all() else sure, parent=parent)
        self.matcher.know(table, whole.take(starts[source_of_row] + rows))
        if table.width > sources[0].width:
            self._loaded.add(table.key)

    def suggest_labels(self, table: RawTable, truth: events.ArrayRef) -> None:
        self._hints.setdefault(table.key, truth)

    def add_output(self, fit: int | None, given: RawTable, output: RawTable, ids: RowIds) -> None:
        """Of a transformer or a sampler."""
        self.matcher.know(output, replace(ids, parent=None))
        self._rows_at.pop(output.key, None)
        self.lineage.add(fit, given, output, ids)

    def with_more_steps(self, place: int, steps: tuple[int, ...]) -> int:
        """The place of the same rows after further steps, such as the frozen ones of a pipeline."""
        rows = self.rows[place]
        self.rows.append(rows.model_copy(update={"steps": (*rows.steps, *steps)}))
        return len(self.rows) - 1
