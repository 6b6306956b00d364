"""From a raw trace to a `Trace`: identify the rows, and link fits, predictions and scores."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any, assert_never

import numpy as np

from grd_jupyter.critic import faults
from grd_jupyter.critic.trace import call_matching, datasets, labels, parts
from grd_jupyter.critic.trace.key_matching import match
from grd_jupyter.critic.trace.lineage import Lineage
from grd_jupyter.critic.trace.model import (
    ColumnWrite,
    Copying,
    Draw,
    EpochScores,
    Fit,
    Origin,
    Prediction,
    Raised,
    Rows,
    Score,
    Search,
    Split,
    Trace,
)
from grd_jupyter.critic.trace.reader import RawTable, RawTrace
from grd_jupyter.critic.trace.row_ids import RowIds
from grd_jupyter.critic.trace.row_matching import RowMatcher
from grd_jupyter.instrument import events
from grd_jupyter.instrument.hashing import Array, digest
from grd_jupyter.study.records import Site

_MOST_NAMES = 500
_LEAST_SHARED_NAMES = 0.25
_RECENT_PREDICTIONS = 29
"""How far back `predict_proba` is joined to the `predict` of the same model and rows."""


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
        self._fits: list[tuple[Fit, RawTable]] = []
        self.lineage = Lineage(self._fits, self._narrow)
        self._matcher = RowMatcher(self.datasets)
        self._hints, self._labels_of_folds = labels.hints(raw), labels.put_together(raw)
        self._labels = labels.KnownLabels()
        self._rows: list[Rows] = []
        self._rows_at: dict[str, int] = {}
        self._fit_at: dict[str | None, int] = {}
        self._predictions: list[Prediction] = []
        self._diagnostics: set[str] = set()
        self._held_out_parts: dict[str, Array | None] = {}
        self._unscored_from = 0
        self._scores: list[Score] = []
        self._histories: list[EpochScores] = []
        self._loaded: set[str] = set()
        self._splits: dict[str, Split] = {}
        self._assignments: list[ColumnWrite] = []
        self._copyings: dict[Copying, None] = {}
        self._draws: dict[Draw, None] = {}
        self._uses_order: list[Site] = []
        self._reads_next_rows: list[Site] = []
        self._raised: list[Raised] = []
        self._untraced: list[str] = []
        self._faults: list[str] = []
        self._doubts_by_origin: dict[int, str] = {}
        self._raw_names: set[str] = set()
        self._untraced_paths: set[str] = set()
        """The files that the run wrote after it had read data, and whose rows were not found in that."""
        for event in raw.events:
            with faults.contained(self._note_fault):
                self._take_in(event)
        with faults.contained(self._note_fault):
            self._add_parts_for_scores_by_hand()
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
                self._matcher.anchor(self.raw.tables[event.table])
            case events.MadeArray():
                self._matcher.frames_of_arrays.append(self.raw.tables[event.table])
            case events.ColumnAssigned():
                site = self._locate(event.call.stack, event.column)
                write = ColumnWrite(key=event.call.key, column=event.column, mark=event.checksum, site=site)
                self._assignments.append(write)
            case events.TablesAligned():
                self._align(event.tables, [])
            case events.ColumnsJoined():
                self._on_join(event)
            case events.RowsFetched():
                self._on_fetch(event)
            case events.SplitMade():
                self._on_split(event)
            case events.Fitted():
                self._on_fit(event)
            case events.Transformed() | events.Resampled():
                self._on_step(event)
            case events.Predicted():
                self._on_prediction(event)
            case events.EpochsScored():
                self._on_history(event)
            case events.MetricComputed():
                self._on_score(event)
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
        fits = tuple(fit for fit, _ in self._fits)
        # A probe changes the labels where the model's rows come from, so it reaches only the queries of that table.
        trained_on = {self._rows[fit.rows].origin for fit in fits if fit.target is not None}
        doubts = [doubt for origin, doubt in self._doubts_by_origin.items() if trained_on - {origin}]
        for dataset in (self.datasets[origin] for origin in sorted(trained_on)):
            if all(part.path in self._untraced_paths for part in dataset.parts):
                doubts.append(
                    f"the rows of {dataset.name} could not be traced to the data that they were made from, so the "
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
            tables=tuple(self._rows),
            fits=fits,
            predictions=tuple(self._with_truth(each, fits) for each in self._predictions),
            scores=tuple(self._scores),
            histories=tuple(self._histories),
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

    def _with_truth(self, prediction: Prediction, fits: tuple[Fit, ...]) -> Prediction:
        if prediction.key in self._diagnostics or prediction.truth is not None:
            return prediction
        return self._labels.add_to(prediction, fits, self._rows, self.datasets)

    def identify(self, table: RawTable) -> RowIds:
        hint = self.raw.array(self._hints.get(table.key))
        return self._matcher.resolve(table, self._labels_of_folds.get(table.key) if hint is None else hint)

    def _narrow(self, table: RawTable, columns: list[int]) -> RawTable:
        narrowed = table.of_columns(columns)
        self._matcher.know(narrowed, replace(self.identify(table), parent=None))
        return narrowed

    def _table(self, key: str) -> int:
        """The place of a stored table among the trace's."""
        if key not in self._rows_at:
            table = self.raw.tables[key]
            ids = self.identify(table)
            steps = [step.fit for step in self.lineage.steps_of(table, ids) if step.fit is not None]
            names = tuple(table.users_names or ())[:_MOST_NAMES]
            details = {"steps": tuple(dict.fromkeys(steps)), "table": key, "names": names, "width": table.width}
            self._add_rows(key, ids, table.row_hashes, is_loaded=key in self._loaded, **details)
        return self._rows_at[key]

    def _add_rows(self, key: str, ids: RowIds, row_hashes: Array, **details: Any) -> int:
        if key not in self._rows_at:
            self._rows_at[key] = len(self._rows)
            self._rows.append(
                Rows(origin=ids.origin, ids=ids.ids, sure=ids.sure, basis=ids.basis, row_hashes=row_hashes, **details)
            )
        return self._rows_at[key]

    def _align(self, keys: list[str], sides: list[Array]) -> int:
        """Take in tables whose rows correspond, and return the place of the one that says most about them."""
        tables = [self.raw.tables[key] for key in keys]
        widest = max(tables, key=lambda table: table.width)
        if widest.width == 1:  # in `split(np.zeros(len(y)), y)`, the placeholder says less than the labels
            widest = max(tables, key=lambda table: (table.index is not None, bool(np.ptp(table.row_hashes))))
        ids = self.identify(widest)
        for table in tables:
            self.lineage.steps_of(table, ids if table is widest else replace(ids, parent=None))
            if table.width == 1 and table.kept:
                self._labels.add(ids, np.asarray(table.column(0)), again=bool(sides))
        self._matcher.know_split(tables, ids, sides)
        return self._table(widest.key)

    def _on_read(self, event: events.DataRead) -> None:
        table = self.raw.tables[event.table]
        # A file that an earlier stage wrote is not raw data, if its rows are those of data that was read before.
        if event.is_intermediate and (rows := self._matcher.written_from(table, is_a_query=bool(event.doubt))):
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

    def _on_join(self, event: events.ColumnsJoined) -> None:
        blocks, output = [self.raw.tables[key] for key in event.blocks], self.raw.tables[event.output]
        # A constant block says nothing, and equals that of any other rows.
        blocks = [block for block in blocks if np.ptp(block.row_hashes)]
        if output.key in event.blocks or not blocks:
            return
        known = [self._matcher.known(block) for block in blocks if datasets.is_informative(block.row_hashes)]
        traced = [rows for rows in known if rows and self.datasets[rows.origin].is_data]
        rows = replace(max(traced, key=lambda each: each.sure_share) if traced else self.identify(output), parent=None)
        for table in (*blocks, output):
            self._matcher.know(table, rows)
        self.lineage.join(blocks, output, rows)

    def _on_fetch(self, event: events.RowsFetched) -> None:
        table, sources = self.raw.tables[event.table], [self.raw.tables[key] for key in event.sources]
        identities = [self.identify(source) for source in sources]
        if len({(each.origin, each.basis) for each in identities}) > 1:
            return
        source_of_row, rows = self.raw.array(event.places).T
        starts = np.cumsum([0, *map(len, sources)])
        ids = np.concatenate([each.ids for each in identities])
        sure = np.concatenate([np.ones(len(each.ids), bool) if each.sure is None else each.sure for each in identities])
        parent = sources[0] if sources[0].width == table.width else None
        whole = replace(identities[0], ids=ids, sure=None if sure.all() else sure, parent=parent)
        self._matcher.know(table, whole.take(starts[source_of_row] + rows))
        if table.width > sources[0].width:
            self._loaded.add(table.key)

    def _on_history(self, event: events.EpochsScored) -> None:
        at, truth = len(self._predictions) - 1, self.raw.array(event.truth)
        self._diagnostics.add(self._predictions[at].key)  # it is no evaluation unless a number of it is reported
        if np.isfinite(event.values).all():
            self._histories.append(EpochScores(name=event.name, values=tuple(event.values), prediction=at, truth=truth))

    def _on_split(self, event: events.SplitMade) -> None:
        key, train, test = event.call.key, self.raw.array(event.train), self.raw.array(event.test)
        earlier = self._splits[key].folds if key in self._splits else ()
        self._splits[key] = Split(
            key=key,
            name=event.name,
            site=self._locate(event.call.stack),
            whole=self._align(event.tables, [train, test]),
            folds=(*earlier, (train, test)),
            before_fit=len(self._fits),
        )

    def _on_fit(self, event: events.Fitted) -> None:
        continues = self._earlier_fits(event.continues)
        continued = [self._fits[at][0] for at in continues]
        rows = self._table(event.table)
        if steps := self._earlier_fits(event.frozen_steps):
            self._rows.append(self._rows[rows].model_copy(update={"steps": (*self._rows[rows].steps, *steps)}))
            rows = len(self._rows) - 1
        fit = Fit(
            key=event.call.key,
            name=event.name,
            site=self._locate(event.call.stack),
            rows=rows,
            continues=continues,
            target=self.raw.array(event.target),
            settings_hash=event.settings_hash,
            learns=event.learns,
            uses_target=event.uses_target,
            runs_own_code=event.runs_own_code,
            used=event.used,
            watched=tuple(map(self._table, event.watched)),
            earlier=tuple(dict.fromkeys(rows for each in continued for rows in (*each.earlier, each.rows))),
            search=self._search(event.search) if event.search else None,
            out_of_bag=event.out_of_bag,
            training=event.training,
        )
        self._fit_at[fit.key] = len(self._fits)
        self._fits.append((fit, self.raw.tables[event.table]))

    def _search(self, result: events.SearchResult) -> Search:
        return Search(**{**vars(result), "fold_scores": self.raw.array(result.fold_scores)})

    def _earlier_fits(self, names: tuple[str, ...]) -> tuple[int, ...]:
        """By their keys or, for copies of fitted models, by their settings hashes."""
        found = []
        for name in names:
            at = self._fit_at[name] if name in self._fit_at else self._original_of(name)
            if at is None:
                self._faults.append("a model builds on another whose training was not observed")
            else:
                found.append(at)
        return tuple(found)

    def _original_of(self, settings_hash: str | None) -> int | None:
        fits = [each for each, _ in self._fits]
        alike = [at for at, each in enumerate(fits) if settings_hash in each.settings_hashes]
        return call_matching.original_of(alike, fits)

    def _on_step(self, event: events.Transformed | events.Resampled) -> None:
        given, output = self.raw.tables[event.table], self.raw.tables[event.output]
        if isinstance(event, events.Transformed) and len(given) != len(output):
            return
        ids = self.identify(given)
        self.lineage.steps_of(given, ids)
        if isinstance(event, events.Resampled):
            at = self._fit_at[event.fit]
            self._fits[at] = self._fits[at][0].model_copy(update={"is_sampler": True, "uses_target": False}), given
            ids = ids.take(match(output.row_hashes, given.row_hashes)[0])
        if given.content != output.content:
            self._matcher.know(output, replace(ids, parent=None))
            self._rows_at.pop(output.key, None)
            self.lineage.add(self._fit_at.get(event.fit), given, output, ids)

    def _on_prediction(self, event: events.Predicted) -> None:
        fit, rows = self._fit_at.get(event.fit), self._table(event.table)
        if fit is None:  # a copy of a fitted model, such as a reloaded pickle
            fit = self._original_of(event.settings_hash)
        output: dict[str, Array] = {event.method: self.raw.array(event.output)}
        for at in reversed(range(len(self._predictions))[-_RECENT_PREDICTIONS:]):
            earlier = self._predictions[at]
            if fit is not None and (earlier.fit, earlier.rows) == (fit, rows):
                known = earlier.outputs.get(event.method)
                # A forest's threads add its trees up in any order.
                if known is None or np.allclose(known, output[event.method], rtol=1e-12, atol=1e-15, equal_nan=True):
                    self._predictions[at] = earlier.model_copy(update={"outputs": earlier.outputs | output})
                    return
        if event.is_diagnostic:
            self._diagnostics.add(event.call.key)
        classes, truth = self.raw.array(event.classes), self.raw.array(event.truth)
        self._predictions.append(
            Prediction(**self._where(event.call), fit=fit, rows=rows, outputs=output, classes=classes, truth=truth)
        )

    def _where(self, call: events.Call) -> dict[str, Any]:
        place = hashlib.sha256(ascii(call.stack).encode()).hexdigest()[:16]  # a record holds no absolute path
        return {"key": call.key, "site": self._locate(call.stack), "place": place, "scope": call.scope}

    def _on_score(self, event: events.MetricComputed) -> None:
        truth, given = self.raw.array(event.truth), self.raw.array(event.given)
        swapped, rows = False, None
        if event.table:
            linked = self._latest_prediction(self._table(event.table), event.call.key)
        else:
            side = self._matcher.by_labels(truth)
            linked, swapped = call_matching.link(self._predictions, self._rows, truth, given, side, self._unscored_from)
            if swapped:
                truth, given = given, truth
            linked = linked or self._part_of_a_prediction(event)
            if not linked and side:
                rows = self._add_rows(digest(side.ids), side, side.ids.astype(np.uint64))
        self._unscored_from = len(self._predictions)
        score = Score(
            **self._where(event.call),
            name=event.name,
            value=event.value if event.value is not None and np.isfinite(event.value) else None,
            predictions=linked,
            truth=truth,
            given=given,
            rows=rows,
            swapped=swapped,
            average=event.average,
            positive=event.positive,
            weighted=event.weighted,
            before_fit=len(self._fits),
        )
        self._scores.append(score)

    def _part_of_a_prediction(self, score: events.MetricComputed) -> tuple[int, ...]:
        given, splits = self.raw.array(score.given), list(self._splits.values())
        for whole in reversed(self._predictions[-_RECENT_PREDICTIONS:]):
            if (held_out := self._held_out_part(whole)) is None:
                continue
            if (positions := parts.scored_part(whole, self._rows[whole.rows], held_out, given, splits)) is not None:
                return self._add_part(whole, positions, self._where(score.call)["place"], score.truth)
        return ()

    def _held_out_part(self, whole: Prediction) -> Array | None:
        """Kept, since a bootstrap asks hundreds of times."""
        if whole.fit is not None and whole.key not in self._held_out_parts:
            fitted = self._rows[self._fits[whole.fit][0].rows]
            self._held_out_parts[whole.key] = parts.held_out_part(self._rows[whole.rows], fitted)
        return self._held_out_parts.get(whole.key)

    def _add_parts_for_scores_by_hand(self) -> None:
        """For each model whose only prediction is of all rows, and was given to no metric."""
        calls = Counter(each.fit for each in self._predictions)
        scored = {at for score in self._scores for at in score.predictions}
        for at, whole in list(enumerate(self._predictions))[-_RECENT_PREDICTIONS:]:
            is_unscored = calls[whole.fit] == 1 and at not in scored and whole.key not in self._diagnostics
            if is_unscored and (positions := self._held_out_part(whole)) is not None:
                self._add_part(whole, positions, f"{whole.place}:part", None)

    def _add_part(
        self, whole: Prediction, positions: Array, place: str, truth: events.ArrayRef | None
    ) -> tuple[int, ...]:
        """As if the code had predicted just those rows."""
        rows = self._rows[whole.rows]
        parent = self.raw.tables[rows.table]
        if whole.fit is None or (table := parent.part(positions)) is None:
            return ()
        if parts.are_numbered_alike(rows, self._rows[self._fits[whole.fit][0].rows]):
            self._matcher.know(table, replace(self.identify(parent).take(positions), parent=parent))
        elif truth:
            self._hints.setdefault(table.key, truth)
        number = sum(each.call_key == whole.key for each in self._predictions)
        own = {"key": f"{whole.key}:{number}", "place": place, "rows": self._table(table.key)}
        self._predictions.append(whole.of_part(positions).model_copy(update=own))
        return (len(self._predictions) - 1,)

    def _latest_prediction(self, rows: int, key: str) -> tuple[int, ...]:
        """For these rows; that of the same task first, since joblib's workers predict side by side."""
        task = key.rpartition("/")[0]
        latest = [at for at, each in enumerate(self._predictions) if each.rows == rows]
        of_task = [at for at in latest if self._predictions[at].key.rpartition("/")[0] == task]
        return tuple((of_task or latest)[-1:])
