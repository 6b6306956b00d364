"""From a raw trace to a `Trace`: identify the rows, and link fits, predictions and scores."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import assert_never

import numpy as np

from grd_jupyter.critic import faults
from grd_jupyter.critic.trace import datasets
from grd_jupyter.critic.trace.fits import FitBuilder
from grd_jupyter.critic.trace.model import (
    ColumnWrite,
    Copying,
    Draw,
    Fit,
    Origin,
    Raised,
    Split,
    Trace,
)
from grd_jupyter.critic.trace.reader import RawTable, RawTrace
from grd_jupyter.critic.trace.scoring import Scoring
from grd_jupyter.critic.trace.tables import ModelTables
from grd_jupyter.instrument import events
from grd_jupyter.study.records import Site

_LEAST_SHARED_NAMES = 0.25


class TraceBuilder:
    """Holds the raw columns too, so it lives only as long as the scratch folder."""

    def __init__(
        self,
        raw: RawTrace,
        locate: Callable[..., Site],
        users_path: Callable[[str], str],
        effects: tuple[str, ...] = (),
    ) -> None:
        self.raw, self._locate, self._users_path = raw, locate, users_path
        self.datasets: list[datasets.Dataset] = []
        self._splits: dict[str, Split] = {}
        self._assignments: list[ColumnWrite] = []
        self._copyings: dict[Copying, None] = {}
        self._draws: dict[Draw, None] = {}
        self._uses_order: list[Site] = []
        self._reads_next_rows: list[Site] = []
        self._raised: list[Raised] = []
        self._untraced: list[str] = []
        self._faults: list[str] = []
        self._fitted: list[tuple[Fit, RawTable]] = []
        self.tables = ModelTables(raw, self.datasets, self._fitted)
        self._fits = FitBuilder(raw, self._fitted, self.tables, locate, self._faults.append)
        self._scoring = Scoring(raw, self.tables, self._fits, self._splits, locate)
        self._doubts_by_origin: dict[int, str] = {}
        self._raw_names: set[str] = set()
        self._untraced_paths: set[str] = set()
        """The files that the run wrote after it had read data, and whose rows were not found in that."""
        for event in raw.events:
            with faults.contained(self._note_fault):
                self._take_in(event)
        with faults.contained(self._note_fault):
            self._scoring.add_parts_for_scores_by_hand()
        self.trace = self._finish(effects)

    def _note_fault(self, fault: str) -> None:
        self._faults.append(f"a library call could not be understood ({fault})")

    def _take_in(self, event: events.Event) -> None:
        match event:
            case events.TableStored():
                pass  # its rows are identified when something is given it
            case events.DataRead():
                self._on_read(event)
            case events.Aggregated():
                name = f"the table made on {self._locate(event.call.stack)}"
                datasets.add_aggregate(self.datasets, self.raw.tables[event.table], event.call.key, name, event.keys)
            case events.RowsRepeated():
                copying = Copying(by=event.by, site=self._locate(event.call.stack), before_fit=len(self._fits))
                self._copyings[copying] = None
            case events.RowsDrawn():
                self._draws[Draw(count=event.count, site=self._locate(event.call.stack))] = None
            case events.OrderUsed():
                self._uses_order.append(self._locate(event.call.stack))
                if event.reads_next_rows:
                    self._reads_next_rows.append(self._uses_order[-1])
            case events.Refitted():
                pass  # a probe reads it from the raw trace
            case events.Reindexed():
                self.tables.matcher.anchor(self.raw.tables[event.table])
            case events.FrameSaved():
                self.tables.matcher.saved_frames.append(self.raw.tables[event.table])
            case events.MadeArray():
                self.tables.matcher.frames_of_arrays.append(self.raw.tables[event.table])
            case events.ColumnAssigned():
                site = self._locate(event.call.stack, event.column)
                write = ColumnWrite(key=event.call.key, column=event.column, mark=event.checksum, site=site)
                self._assignments.append(write)
            case events.TablesAligned():
                self.tables.align(event.tables, [])
            case events.ColumnsJoined():
                self.tables.on_join(event)
            case events.RowsFetched():
                self.tables.on_fetch(event)
            case events.SplitMade():
                self._on_split(event)
            case events.Fitted():
                self._fits.on_fit(event)
            case events.Transformed() | events.Resampled():
                self._fits.on_step(event)
            case events.Predicted():
                self._scoring.on_prediction(event)
            case events.EpochsScored():
                self._scoring.on_history(event)
            case events.MetricComputed():
                self._scoring.on_score(event)
            case events.CallRaised():
                self._raised.append(Raised(name=event.name, error=event.error, site=self._locate(event.call.stack)))
            case events.UntracedImport():
                self._untraced.append(event.library)
            case events.RecordingFault():
                if event.traceback and event.message not in self._faults:
                    faults.log(event.traceback)
                self._faults.append(event.message)
            case _:
                assert_never(event)

    def _finish(self, effects: tuple[str, ...]) -> Trace:
        fits = tuple(fit for fit, _ in self._fitted)
        # A probe changes the labels where the model's rows come from, so it reaches only the queries of that table.
        trained_on = {self.tables.rows[fit.rows].origin for fit in fits if fit.target is not None}
        doubts = [doubt for origin, doubt in self._doubts_by_origin.items() if trained_on - {origin}]
        for path in self._untraced_files_behind(fits):
            doubts.append(
                f"the rows of {Path(path).name} could not be traced to the data that they were made from, so the "
                "code that wrote it was not checked; keep a column of row ids in it"
            )
        origins = [
            Origin(
                name=dataset.name,
                rows=dataset.rows,
                paths=tuple(part.path for part in dataset.parts if part.path),
                in_memory=dataset.in_memory,
                is_aggregate=dataset.is_aggregate,
            )
            for dataset in self.datasets
        ]
        return Trace(
            origins=tuple(origins),
            tables=tuple(self.tables.rows),
            fits=fits,
            predictions=tuple(
                self._scoring.with_truth(each, fits, self.datasets) for each in self._scoring.predictions
            ),
            scores=tuple(self._scoring.scores),
            histories=tuple(self._scoring.histories),
            splits=tuple(self._splits.values()),
            assignments=tuple(self._assignments),
            copyings=tuple(self._copyings),
            draws=tuple(self._draws),
            uses_order=tuple(self._uses_order),
            reads_next_rows=tuple(self._reads_next_rows),
            raised=tuple(self._raised),
            untraced=tuple(dict.fromkeys(self._untraced)),
            faults=tuple(dict.fromkeys([*self._faults, *doubts])),
            effects=effects,
        )

    def _untraced_files_behind(self, fits: tuple[Fit, ...]) -> Iterator[str]:
        """One with the columns of the raw file is a further part of that file's table."""
        for rows in (self.tables.rows[fit.rows] for fit in fits if fit.target is not None):
            for part in self.datasets[rows.origin].parts:
                if part.path in self._untraced_paths and np.any(
                    (rows.ids >= part.start) & (rows.ids < part.start + part.rows)
                ):
                    yield part.path

    def _on_read(self, event: events.DataRead) -> None:
        table = self.raw.tables[event.table]
        # A file that an earlier stage wrote is not raw data, if its rows are those of data that was read before.
        if event.is_intermediate and (rows := self.tables.matcher.written_from(table, is_a_query=bool(event.doubt))):
            if event.doubt:
                self._doubts_by_origin[rows.origin] = event.doubt
            return
        path = event.path and self._users_path(event.path)
        if path and not event.is_intermediate:
            self._raw_names |= set(table.names or [""])
        elif path and self._may_be_made_from_raw_data(table):
            self._untraced_paths.add(path)
        datasets.add_read(self.datasets, table, event.call.key, event.reader, path, event.names)
        if event.doubt:
            self._faults.append(event.doubt)

    def _may_be_made_from_raw_data(self, table: RawTable) -> bool:
        """A file that the code only unpacks or simulates has hardly a column of the files that it read before."""
        names = [name for at in range(table.width) if (name := table.name(at))]
        shared = self._raw_names.intersection(names)
        return bool(self._raw_names) and len(shared) >= _LEAST_SHARED_NAMES * len(names)

    def _on_split(self, event: events.SplitMade) -> None:
        key, train, test = event.call.key, self.raw.array(event.train), self.raw.array(event.test)
        earlier = self._splits[key].folds if key in self._splits else ()
        self._splits[key] = Split(
            key=key,
            name=event.name,
            site=self._locate(event.call.stack),
            whole=self.tables.align(event.tables, [train, test]),
            folds=(*earlier, (train, test)),
            before_fit=len(self._fits),
        )
