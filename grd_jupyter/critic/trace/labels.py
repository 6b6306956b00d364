"""Which labels go with a table, although most calls are given the table alone."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from grd_jupyter.critic.trace import call_matching
from grd_jupyter.critic.trace.datasets import Dataset
from grd_jupyter.critic.trace.model import Fit, Prediction, Rows
from grd_jupyter.critic.trace.reader import RawTrace
from grd_jupyter.critic.trace.row_ids import RowIds
from grd_jupyter.instrument import events
from grd_jupyter.instrument.hashing import Array
from grd_jupyter.study.records import Site

_FIRST, _LATEST = 2, 4
"""The label vectors that are tried: those of the first splits, which have all rows, and those of the latest."""


def hints(raw: RawTrace) -> dict[str, events.ArrayRef]:
    """The labels that seem to go with each table. They are only ever used to test a match."""
    found: dict[str, events.ArrayRef] = {}
    predicted_by_length: dict[int, str] = {}
    for event in raw.events:
        if isinstance(event, events.SplitMade | events.TablesAligned):
            tables = [raw.tables[key] for key in event.tables]
            vector = next((table.values for table in tables[1:] if table.width == 1 and table.values), None)
            for table in tables:
                if vector:
                    found.setdefault(table.key, vector._replace(shape=(len(table),)))
        elif isinstance(event, events.Fitted) and event.target:
            found.setdefault(event.table, event.target)
        elif isinstance(event, events.Predicted):
            predicted_by_length[len(raw.tables[event.table])] = event.table
        elif isinstance(event, events.MetricComputed):
            key = event.table or predicted_by_length.get(event.truth.shape[0])
            if key:
                found.setdefault(key, event.truth)
    for event in reversed(raw.events):
        if isinstance(event, events.Transformed) and event.output in found:
            found.setdefault(event.table, found[event.output])
    return found


def put_together(raw: RawTrace) -> dict[str, Array]:
    """The labels of each table that was split without them, as in `folds.split(X)`, from its folds' fits and scores."""
    found: dict[str, Array] = {}
    waiting: dict[type, tuple[str, Array]] = {}
    for event in raw.events:
        if isinstance(event, events.SplitMade) and len(event.tables) == 1:
            (key,) = event.tables
            found.setdefault(key, np.full(len(raw.tables[key]), np.nan))
            waiting = {
                events.Fitted: (key, raw.array(event.train)),
                events.MetricComputed: (key, raw.array(event.test)),
            }
        elif isinstance(event, events.Fitted | events.MetricComputed) and type(event) in waiting:
            key, positions = waiting[type(event)]
            labels = event.target if isinstance(event, events.Fitted) else event.truth
            if labels and tuple(labels.shape) == positions.shape:
                found[key][positions] = raw.array(labels)
                del waiting[type(event)]
    return {key: labels for key, labels in found.items() if not np.isnan(labels).any()}


class KnownLabels:
    """The label vectors that splits were given."""

    def __init__(self) -> None:
        self._vectors: list[tuple[RowIds, Array]] = []
        self._latest: tuple[object, list[Array]] = None, []
        self._of_folds: dict[tuple[Site, int], Array] = {}

    def add(self, rows: RowIds, values: Array, *, again: bool) -> None:
        if again or not any(known is rows for known, _ in self._vectors[-_LATEST:]):
            self._vectors.append((rows, values))

    def add_to(
        self, prediction: Prediction, fits: Sequence[Fit], tables: Sequence[Rows], datasets: Sequence[Dataset]
    ) -> Prediction:
        """The prediction with its rows' labels, as the model's own fit spells them, for scores computed by hand."""
        fit = None if prediction.fit is None else fits[prediction.fit]
        if fit is None or fit.target is None or fit.target.ndim != 1:
            return prediction
        trained, scored = tables[fit.rows], tables[prediction.rows]
        if trained.origin != scored.origin or (scored.ids < 0).any():
            return prediction
        # A loop that predicts one row at a time asks the same of the same model thousands of times.
        question = prediction.fit, None if scored.sure is None else scored.basis
        if self._latest[0] != question:
            self._latest = question, self._candidates(datasets[scored.origin], trained, fit.target, scored)
            if scored.sure is None:
                self._latest[1].append(self._of_other_folds(fit, fits, tables, datasets[scored.origin]))
        real = trained.ids >= 0
        for column in self._latest[1]:
            truth = call_matching.translate(column[scored.ids], column[trained.ids[real]], fit.target[real])
            if truth is not None:
                return prediction.model_copy(update={"truth": truth})
        return prediction

    def _of_other_folds(self, fit: Fit, fits: Sequence[Fit], tables: Sequence[Rows], dataset: Dataset) -> Array:
        """In a loop over folds, the test rows of one fit are training rows of the others, which give their labels."""
        origin = tables[fit.rows].origin
        if (fit.site, origin) not in self._of_folds:
            column = self._of_folds[fit.site, origin] = np.full(dataset.rows, np.nan)
            for other in (other for other in fits if other.site == fit.site):
                rows = tables[other.rows]
                if rows.origin == origin and other.target is not None and other.target.shape == rows.ids.shape:
                    column[rows.ids[rows.certain]] = other.target[rows.certain]
        return self._of_folds[fit.site, origin]

    def _candidates(self, dataset: Dataset, trained: Rows, target: Array, scored: Rows) -> list[Array]:
        """The columns that may hold the label of each row of the data."""
        candidates = []
        for rows, values in self._vectors[:_FIRST] + self._vectors[-_LATEST:]:
            if rows.origin == scored.origin and (scored.sure is None or rows.basis == scored.basis):
                candidates.append(np.full(dataset.rows + 1, np.nan))  # the last place takes the rows of no origin
                candidates[-1][rows.ids] = values
        if scored.sure is None and (name := call_matching.target_column(dataset, trained, target)):
            candidates.append(dataset.column(name))
        return candidates
