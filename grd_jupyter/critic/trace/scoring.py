"""Predictions, and the metric calls that score them."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from grd_jupyter.critic.trace import call_matching, datasets, parts
from grd_jupyter.critic.trace.fits import FitBuilder
from grd_jupyter.critic.trace.model import (
    EpochScores,
    Fit,
    Prediction,
    Score,
    Split,
)
from grd_jupyter.critic.trace.reader import RawTrace
from grd_jupyter.critic.trace.tables import ModelTables
from grd_jupyter.instrument import events
from grd_jupyter.instrument.hashing import Array, digest
from grd_jupyter.study.records import Site

_RECENT_PREDICTIONS = 29
"""How far back `predict_proba` is joined to the `predict` of the same model and rows."""


class Scoring:
    def __init__(
        self,
        raw: RawTrace,
        tables: ModelTables,
        fits: FitBuilder,
        splits: Mapping[str, Split],
        locate: Callable[..., Site],
    ) -> None:
        """`splits` grows as the trace is read."""
        self._raw, self._tables, self._fits, self._splits, self._locate = raw, tables, fits, splits, locate
        self.predictions: list[Prediction] = []
        self.scores: list[Score] = []
        self.histories: list[EpochScores] = []
        self._diagnostics: set[str] = set()
        self._held_out_parts: dict[str, Array | None] = {}
        self._unscored_from = 0

    def on_prediction(self, event: events.Predicted) -> None:
        fit, rows = self._fits.behind(event), self._tables.place_of(event.table)
        output: dict[str, Array] = {event.method: self._raw.array(event.output)}
        for at in reversed(range(len(self.predictions))[-_RECENT_PREDICTIONS:]):
            earlier = self.predictions[at]
            if fit is not None and (earlier.fit, earlier.rows) == (fit, rows):
                known = earlier.outputs.get(event.method)
                # A forest's threads add its trees up in any order.
                if known is None or np.allclose(known, output[event.method], rtol=1e-12, atol=1e-15, equal_nan=True):
                    self.predictions[at] = earlier.model_copy(update={"outputs": earlier.outputs | output})
                    return
        if event.is_diagnostic:
            self._diagnostics.add(event.call.key)
        classes, truth = self._raw.array(event.classes), self._raw.array(event.truth)
        self.predictions.append(
            Prediction(**self._where(event.call), fit=fit, rows=rows, outputs=output, classes=classes, truth=truth)
        )

    def on_history(self, event: events.EpochsScored) -> None:
        at, truth = len(self.predictions) - 1, self._raw.array(event.truth)
        self._diagnostics.add(self.predictions[at].key)  # it is no evaluation unless a number of it is reported
        if np.isfinite(event.values).all():
            self.histories.append(EpochScores(name=event.name, values=tuple(event.values), prediction=at, truth=truth))

    def on_score(self, event: events.MetricComputed) -> None:
        truth, given = self._raw.array(event.truth), self._raw.array(event.given)
        swapped, rows = False, None
        if event.table:
            linked = self._latest_prediction(self._tables.place_of(event.table), event.call.key)
        else:
            side = self._tables.matcher.by_labels(truth)
            linked, swapped = call_matching.link(
                self.predictions, self._tables.rows, truth, given, side, self._unscored_from
            )
            if swapped:
                truth, given = given, truth
            linked = linked or self._part_of_a_prediction(event)
            if not linked and side:
                rows = self._tables.add_rows(digest(side.ids), side, side.ids.astype(np.uint64))
        self._unscored_from = len(self.predictions)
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
        self.scores.append(score)

    def with_truth(self, prediction: Prediction, fits: tuple[Fit, ...], sources: list[datasets.Dataset]) -> Prediction:
        if prediction.key in self._diagnostics or prediction.truth is not None:
            return prediction
        return self._tables.labels.add_to(prediction, fits, self._tables.rows, sources)

    def _where(self, call: events.Call) -> dict[str, Any]:
        place = hashlib.sha256(ascii(call.stack).encode()).hexdigest()[:16]  # a record holds no absolute path
        return {"key": call.key, "site": self._locate(call.stack), "place": place, "scope": call.scope}

    def _part_of_a_prediction(self, score: events.MetricComputed) -> tuple[int, ...]:
        given, splits = self._raw.array(score.given), list(self._splits.values())
        for whole in reversed(self.predictions[-_RECENT_PREDICTIONS:]):
            if (held_out := self._held_out_part(whole)) is None:
                continue
            if (
                positions := parts.scored_part(whole, self._tables.rows[whole.rows], held_out, given, splits)
            ) is not None:
                return self._add_part(whole, positions, self._where(score.call)["place"], score.truth)
        return ()

    def _held_out_part(self, whole: Prediction) -> Array | None:
        """Kept, since a bootstrap asks hundreds of times."""
        if whole.fit is not None and whole.key not in self._held_out_parts:
            fitted = self._fits.rows_of(whole.fit)
            self._held_out_parts[whole.key] = parts.held_out_part(self._tables.rows[whole.rows], fitted)
        return self._held_out_parts.get(whole.key)

    def add_parts_for_scores_by_hand(self) -> None:
        """For each model whose only prediction is of all rows, and was given to no metric."""
        calls = Counter(each.fit for each in self.predictions)
        scored = {at for score in self.scores for at in score.predictions}
        for at, whole in list(enumerate(self.predictions))[-_RECENT_PREDICTIONS:]:
            is_unscored = calls[whole.fit] == 1 and at not in scored and whole.key not in self._diagnostics
            if is_unscored and (positions := self._held_out_part(whole)) is not None:
                self._add_part(whole, positions, f"{whole.place}:part", None)

    def _add_part(
        self, whole: Prediction, positions: Array, place: str, truth: events.ArrayRef | None
    ) -> tuple[int, ...]:
        """As if the code had predicted just those rows."""
        rows = self._tables.rows[whole.rows]
        parent = self._raw.tables[rows.table]
        if whole.fit is None or (table := parent.part(positions)) is None:
            return ()
        if parts.are_numbered_alike(rows, self._fits.rows_of(whole.fit)):
            self._tables.matcher.know(table, replace(self._tables.identify(parent).take(positions), parent=parent))
        elif truth:
            self._tables.suggest_labels(table, truth)
        number = sum(each.call_key == whole.key for each in self.predictions)
        own = {"key": f"{whole.key}:{number}", "place": place, "rows": self._tables.place_of(table.key)}
        self.predictions.append(whole.of_part(positions).model_copy(update=own))
        return (len(self.predictions) - 1,)

    def _latest_prediction(self, rows: int, key: str) -> tuple[int, ...]:
        """For these rows; that of the same task first, since joblib's workers predict side by side."""
        task = key.rpartition("/")[0]
        latest = [at for at, each in enumerate(self.predictions) if each.rows == rows]
        of_task = [at for at in latest if self.predictions[at].key.rpartition("/")[0] == task]
        return tuple((of_task or latest)[-1:])
