"""Shuffle one column where it is read, and see which of the model's engineered inputs move: those are made from it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.probes.probe import Probe
from grd_jupyter.critic.probes.results import SourceColumn
from grd_jupyter.critic.probes.runner import Inconclusive, Rerun, Variant, is_named_in
from grd_jupyter.critic.screens.results import DataScreen
from grd_jupyter.critic.trace.datasets import Dataset
from grd_jupyter.instrument.changes import Changes

_MOST_FOR_SUSPECTS = 4


class SourceColumns(Probe):
    """It tries each excluded column, and those that a suspect input's line or name suggests."""

    name = "sources"

    def plan(self, context: Context) -> Sequence[Variant]:
        if self.reads or not context.evidence:
            return []
        self._tried = [pair for screen in context.evidence.screens for pair in self._candidates(context, screen)]
        pins = self.reruns.pins() if self._tried else {}
        orders = [self.reruns.shuffling(dataset, name, 4) for dataset, name in self._tried]
        return [Variant(Changes(reorder=order, pin=pins), stops_at_the_model=True) for order in orders]

    def _candidates(self, context: Context, screen: DataScreen) -> Iterator[tuple[Dataset, str]]:
        datasets = [each for each in self.reruns.datasets if not each.in_memory]
        columns = (
            [(dataset, name) for dataset in datasets for name in dataset.stored_names] if screen.engineered else []
        )
        barred = set(context.run.columns.exclude_features) - set(screen.features)
        yield from (pair for pair in columns if pair[1] in barred)
        suspects = [name for suspect in screen.suspects for name in suspect.columns if name in screen.engineered]
        text = " ".join([*suspects, *(screen.mentions[name].code for name in suspects)])
        keys = {name for _, name in columns if sum(name in dataset.stored_names for dataset in datasets) > 1}
        named = [pair for pair in columns if is_named_in(text, pair[1])]
        yield from [pair for pair in named if pair[1] not in keys | barred][:_MOST_FOR_SUSPECTS]

    def read(self, context: Context, done: Sequence[Rerun]) -> tuple[SourceColumn, ...]:
        found = []
        for (dataset, name), rerun in zip(self._tried, done, strict=True):
            with contextlib.suppress(Inconclusive):
                moved = [
                    self.reruns.moved_inputs(context.folds(claim)[-1], rerun) for claim in context.distinct_inputs()
                ]
                inputs = dict.fromkeys(column for each in moved for column, rows in each.items() if rows.any())
                found.append(SourceColumn(table=dataset.name, column=name, feeds=tuple(inputs)))
        return tuple(found)
