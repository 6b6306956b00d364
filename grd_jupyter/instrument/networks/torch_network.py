"""What one PyTorch module has learned, and from which rows, as its weights are trained, saved and put back."""

from __future__ import annotations

import hashlib
import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from grd_jupyter.instrument.events import Fitted, Place
from grd_jupyter.instrument.hashing import Array
from grd_jupyter.instrument.networks import choices
from grd_jupyter.instrument.networks.batches import Batch, NotFollowed, TrainingRows, to_array
from grd_jupyter.instrument.networks.weights import Weights, stride
from grd_jupyter.instrument.recorder import Recorder, within

_trainings = itertools.count()


@dataclass(frozen=True)
class Checkpoint:
    """What a network had learned when it had certain weights."""

    rows: TrainingRows
    parts: int
    stack: tuple[Place, ...]
    training: int
    step: int
    watched: tuple[str, ...]
    looks: list[choices.Look]
    """Shared with the network, so it also has those that came later."""


@dataclass(frozen=True)
class ScoredRows:
    rows: Array
    table: str
    share_trained_on: float
    as_of: tuple[object, ...]
    """The training rows, and the part of the trace, for which that holds."""


class Network:
    def __init__(self, module: Any) -> None:
        self.name = type(module).__name__
        shapes = [tuple(each.shape) for each in module.parameters()]
        self._settings_hash = hashlib.sha256(repr([self.name, shapes]).encode()).hexdigest()[:12]
        self.is_followed = True
        self._weights: Weights | None = None
        self._weighed_at = 0
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.rows, self._training, self.step = TrainingRows(), next(_trainings), 0
        self.stack: tuple[Place, ...] = ()
        self.watched: tuple[str, ...] = ()
        self.looks: list[choices.Look] = []
        self._fit: str | None = None
        self._predicted: set[str] = set()
        self._scored: dict[tuple[Place, ...], ScoredRows] = {}

    def scored_rows(self, recorder: Recorder, stack: tuple[Place, ...], rows: Array) -> ScoredRows:
        """Most loops score the same rows after every epoch, and comparing them is far cheaper than hashing them."""
        last, as_of = self._scored.get(stack), (self.rows.count, recorder.settings.get("part"))
        if last is None or last.as_of != as_of or not np.array_equal(last.rows, rows):
            last = self._scored[stack] = ScoredRows(rows, recorder.table(rows), self.rows.share_known(rows), as_of)
        return last

    def learn(self, batch: Batch, stack: tuple[Place, ...]) -> None:
        if batch.is_masked:
            raise NotFollowed("its loss takes only some rows of a batch")
        self.rows.add(batch)
        self.take_step(stack)

    def take_step(self, stack: tuple[Place, ...]) -> None:
        self.step, self.stack, self._fit = self.step + 1, stack, None

    def watch(self, tables: tuple[str, ...]) -> None:
        if tables and not self.watched:
            self.watched, self._fit = tables, None

    def weigh(self, module: Any, checkpoints: dict[str, Checkpoint]) -> None:
        """Note its weights. If they have changed and it was not trained, the code has put others in their place."""
        matrices = [each for each in module.parameters() if each.dim() > 1] or list(module.parameters())
        weights = Weights([to_array(each.detach().reshape(-1)[:: stride(each.numel())]) for each in matrices])
        before, self._weights = self._weights, weights
        if before is None or (self.step == self._weighed_at and weights.key != before.key):
            if weights.key in checkpoints:
                self._restore(checkpoints[weights.key])
            elif before and not weights.descend_from(before):
                self._start_afresh()
        self._weighed_at = self.step
        checkpoints[weights.key] = Checkpoint(
            self.rows, len(self.rows.parts), self.stack, self._training, self.step, self.watched, self.looks
        )

    def _restore(self, checkpoint: Checkpoint) -> None:
        self._start_afresh()
        if checkpoint.parts:
            self.rows, self.stack = checkpoint.rows.as_of(checkpoint.parts), checkpoint.stack
            self._training, self.step = checkpoint.training, checkpoint.step
            self.watched = checkpoint.watched or choices.best_at(checkpoint.looks, checkpoint.step)

    def fit_for(self, recorder: Recorder, table: str) -> str:
        """The key of a fit that stands for all its training so far."""
        # A second pass over the same rows gets a fit of its own. Else it would be merged with the last epoch's
        # pass, which a probe cannot find again once the training stops in another epoch.
        if self._fit is None or table in self._predicted:
            with within(stack=self.stack):
                call = recorder.call("fit")
            stored = self.rows.store(recorder)
            fitted = Fitted(
                call=call,
                name=self.name,
                table=stored.table,
                target=stored.target,
                settings_hash=self._settings_hash,
                watched=self.watched,
                training=self._training,
            )
            recorder.emit(fitted)
            self._fit, self._predicted = call.key, set()
        self._predicted.add(table)
        return self._fit
