"""A label that looks 60 days ahead is known 60 days late. Does a walk forward train on it sooner?

Change the data from one fold's first test row on: the training labels that move were not known by then. The code then
runs again with as long a stretch left out at the end of every fold's training rows.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from grd_jupyter.critic.context import Context, Fold
from grd_jupyter.critic.probes.later_data import shuffles
from grd_jupyter.critic.probes.probe import Probe
from grd_jupyter.critic.probes.results import LateLabelsResult
from grd_jupyter.critic.probes.runner import Inconclusive, Rerun, Variant, moved, together
from grd_jupyter.critic.screens.time_order import ranks_in_time
from grd_jupyter.instrument.changes import Changes

_LAST_ROWS = 20
_LONGEST_SHARE = 0.5
"""Of the training rows. Labels that are cut at the median of all times move all over, and have no horizon."""


class LateLabels(Probe):
    """For computed labels. Under a single split, too few test rows lie near the training rows for it to matter."""

    name = "late_labels"
    _left_out = 0
    _horizon = 0
    """In distinct times."""

    def plan(self, context: Context) -> Sequence[Variant]:
        if self.reads == 0:
            return self._changing_the_future(context)
        if self.reads == 1 and self._horizon:
            return [Variant(Changes(fit_only_on=self._known_in_time()))]
        return []

    def _changing_the_future(self, context: Context) -> Sequence[Variant]:
        self._folds = context.folds(context.main_claim)
        screen = context.screen_of(self._folds[-1]) if len(self._folds) > 1 else None
        if screen is None or screen.target or not (screen.may_look_ahead or context.trace.uses_order):
            return []
        dataset = self.reruns.datasets[screen.origin]
        sides = [rows for fold in self._folds for rows in (fold.trained, fold.scored)]
        if dataset.in_memory or not all(rows.origin == screen.origin and rows.certain.all() for rows in sides):
            return []
        self._times = times = ranks_in_time(context, dataset, screen)
        if any(times[fold.trained.ids].max() >= times[fold.scored.ids].min() for fold in self._folds):
            return []
        self._fold = max(self._folds[:-1], key=self._variety_of_last_labels)
        later = np.flatnonzero(times > times[self._fold.scored.ids].min())
        reorder = together(shuffles(context, self.reruns, screen, dataset, times, later))
        return [Variant(Changes(reorder=reorder, pin=self.reruns.pins()), stops_at_the_model=True)] if reorder else []

    def _variety_of_last_labels(self, fold: Fold) -> float:
        """In the midst of a long rise, every label stays "up" however the later prices are shuffled."""
        last = np.argsort(self._times[fold.trained.ids], kind="stable")[-_LAST_ROWS:]
        return 0.0 if fold.fit.target is None else float(np.var(fold.fit.target[last]))

    def _known_in_time(self) -> dict[str, str]:
        kept = {}
        for fold in self._folds:
            is_known = self._times[fold.trained.ids] < self._times[fold.scored.ids].min() - self._horizon
            kept[fold.fit.key] = self.reruns.store(np.flatnonzero(is_known))
        return kept

    def read(self, context: Context, done: Sequence[Rerun]) -> LateLabelsResult | None:
        if self.reads:
            claims = [claim for claim in context.claims if claim.predictions == context.main_claim.predictions]
            scores = {claim.name: done[0].value(context, claim) for claim in claims}
            return LateLabelsResult(left_out=self._left_out, scores=scores)
        fit, times = self._fold.fit, self._times[self._fold.trained.ids]
        again = done[0].labels(fit)
        if fit.target is None or again is None or again.shape != fit.target.shape:
            raise Inconclusive("which rows the code uses changed with the data")
        relabelled = times[moved(fit.target, again)]
        self._left_out = int((times >= relabelled.min()).sum()) if len(relabelled) else 0
        if 0 < self._left_out <= _LONGEST_SHARE * len(times):
            self._horizon = int(self._times[self._fold.scored.ids].min() - relabelled.min())
        return None
