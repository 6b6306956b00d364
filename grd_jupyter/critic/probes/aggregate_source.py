"""Where the labels are an aggregate, find the inputs that are made from their source by another way.

The label swap changes the aggregate, so it cannot see a week's total that was summed from the orders themselves. Such
an input moves when the orders' amounts are shuffled, and stays when the daily totals are.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.probes.probe import Probe
from grd_jupyter.critic.probes.results import AggregateSourceResult
from grd_jupyter.critic.probes.runner import Inconclusive, Rerun, Variant, moved, shuffled
from grd_jupyter.critic.screens.results import DataScreen
from grd_jupyter.critic.trace.datasets import Dataset
from grd_jupyter.explorer.columns import Column
from grd_jupyter.instrument.changes import Changes


def needs_it(context: Context, screen: DataScreen) -> bool:
    return context.trace.origins[screen.origin].is_aggregate and bool(screen.engineered) and not screen.target_table


class AggregateSource(Probe):
    name = "aggregate_source"

    def plan(self, context: Context) -> Sequence[Variant]:
        folds = context.folds(context.main_claim)
        screen = context.screen_of(folds[-1]) if folds else None
        if self.reads or not (screen and screen.target and needs_it(context, screen)):
            return []
        self._screen, aggregate, pins = screen, self.reruns.datasets[screen.origin], self.reruns.pins()
        in_the_sources: dict[str, Any] = {}
        for source in (each for each in self.reruns.datasets if each.is_read):
            if names := _possible_sources(source, aggregate, screen.target):
                in_the_sources |= self.reruns.reordering(source, names, shuffled(source, 7))
        in_the_aggregate = self.reruns.shuffling(aggregate, screen.target, 7)
        changes = [Changes(reorder=each, pin=pins) for each in (in_the_sources, in_the_aggregate)]
        return [Variant(each, stops_at_the_model=True) for each in changes]

    def read(self, context: Context, done: Sequence[Rerun]) -> AggregateSourceResult:
        fit = context.folds(context.main_claim)[-1].fit
        again = done[0].labels(fit)
        if fit.target is None or again is None or not moved(fit.target, again).any():
            raise Inconclusive("we could not tell from which column the labels are aggregated")
        bypassing: list[str] = []
        for fold in (context.folds(claim)[-1] for claim in context.distinct_inputs()):
            if fold.scored.origin == self._screen.origin:
                by_source, by_aggregate = (self.reruns.moved_inputs(fold, rerun) for rerun in done)
                names = (name for name, rows in by_source.items() if rows.any() and name not in self._screen.features)
                bypassing += [name for name in names if name not in by_aggregate or not by_aggregate[name].any()]
        return AggregateSourceResult(origin=self._screen.origin, bypassing=tuple(dict.fromkeys(bypassing)))


def _possible_sources(source: Dataset, aggregate: Dataset, target: str) -> list[str]:
    """The column of the target's name. If there is none, as after `melt`, all numbers that are no keys."""
    if target in source.kinds:
        return [target]
    names = (name for name in source.of_kind("number") if name not in aggregate.kinds)
    return [name for name in names if not Column(name, source.column(name)).key]
