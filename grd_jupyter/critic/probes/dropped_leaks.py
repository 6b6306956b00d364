"""A column that gives the answer away is rightly left out. Is it still inside an input that the code made?

Its values are exchanged among the test rows. An input that moves in just those rows is made from its own row's value,
unlike a mean over the training rows or a lag. In a series they are exchanged within one stretch of time: a window
that includes its own row moves from the very start of the stretch, and beyond its end.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.probes.probe import Probe
from grd_jupyter.critic.probes.results import SourceColumn
from grd_jupyter.critic.probes.runner import Rerun, Variant, exchanged, moved, moved_in_just
from grd_jupyter.critic.screens.time_order import ranks_in_time
from grd_jupyter.instrument.changes import Changes
from grd_jupyter.instrument.hashing import Array, sorted_set

_MOST_COLUMNS = 3
"""Each costs a re-run."""
_STRETCH = (0.25, 0.75)
"""As shares of the test rows, in time order."""


class DroppedLeaks(Probe):
    name = "dropped_leaks"

    def plan(self, context: Context) -> Sequence[Variant]:
        folds = context.folds(context.main_claim)
        screen = context.screen_of(folds[-1]) if folds else None
        if self.reads or screen is None or not screen.dropped_leaks:
            return []
        self._fold, self._dataset = folds[-1], self.reruns.datasets[screen.origin]
        ids = sorted_set(self._fold.scored.ids[self._fold.scored.certain])
        self._times = ranks_in_time(context, self._dataset, screen) if screen.may_look_ahead else None
        if self._times is None or not len(ids):
            ids = ids[::2]  # a lag would move the others
        else:
            start, end = np.quantile(self._times[ids], _STRETCH)
            ids = ids[(self._times[ids] >= start) & (self._times[ids] <= end)]
        self._orders = {name: exchanged(self._dataset, name, ids) for name in screen.dropped_leaks[:_MOST_COLUMNS]}
        reorderings = (self.reruns.reordering(self._dataset, [name], order) for name, order in self._orders.items())
        pins = self.reruns.pins()
        return [Variant(Changes(reorder=each, pin=pins), stops_at_the_model=True) for each in reorderings]

    def read(self, context: Context, done: Sequence[Rerun]) -> tuple[SourceColumn, ...]:
        found = []
        for (name, order), rerun in zip(self._orders.items(), done, strict=True):
            changed = (order != np.arange(len(order)))[self._fold.scored.ids]
            inputs = self.reruns.moved_inputs(self._fold, rerun)
            feeds = tuple(each for each, rows in inputs.items() if moved_in_just(rows, changed))
            windows = tuple(each for each, rows in inputs.items() if self._is_own_window(rows, name, order))
            found.append(SourceColumn(table=self._dataset.name, column=name, feeds=feeds, windows=windows))
        return tuple(found)

    def _is_own_window(self, moved_rows: Array, name: str, order: Array) -> bool:
        ids, values = self._fold.scored.ids, self._dataset.column(name)
        changed = moved(values, values[order])[ids] & self._fold.scored.certain
        if self._times is None or not changed.any():
            return False
        times = self._times[ids]
        first, last = times[changed].min(), times[changed].max()
        begins_there = moved_rows[changed & (times == first)].all() and not moved_rows[times < first].any()
        return bool(begins_there and moved_rows[times > last].any())
