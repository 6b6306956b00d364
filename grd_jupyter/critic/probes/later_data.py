"""Changing the data after some moment, in a way that lets the same rows reach the model."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.probes.runner import Reruns
from grd_jupyter.critic.screens.results import DataScreen
from grd_jupyter.critic.screens.series import is_panel
from grd_jupyter.critic.trace.datasets import Dataset
from grd_jupyter.explorer.columns import Column
from grd_jupyter.instrument.hashing import Array


def shuffles(
    context: Context, reruns: Reruns, screen: DataScreen, dataset: Dataset, times: Array, later: Array
) -> Iterator[dict[str, Any]]:
    """Within each column of measurements. Keys, times and gaps stay."""
    others = [each for each in reruns.datasets if each is not dataset and not each.in_memory]
    fixed = {context.run.columns.group, context.run.columns.time, screen.time_column}
    fixed |= {*screen.likely_groups, *(name for other in others for name in other.stored_names)}
    rng = np.random.default_rng(0)
    for name in dataset.of_kind("number"):
        column = Column(name, dataset.column(name))
        is_a_key = column.whole and (name in fixed or is_panel(times, column.values))
        if is_a_key or name == screen.time_column or column.key or column.calendar:
            continue
        order = permuted(dataset, later[~column.missing[later]], rng)
        if not np.array_equal(order, np.arange(dataset.rows)) and any(part.readers.get(name) for part in dataset.parts):
            yield reruns.reordering(dataset, [name], order)


def permuted(dataset: Dataset, rows: Array, rng: np.random.Generator) -> Array:
    """An order of all rows in which these have changed places, within each file."""
    order = np.arange(dataset.rows)
    for part in dataset.parts:
        own = rows[(rows >= part.start) & (rows < part.start + part.rows)]
        order[own] = rng.permutation(own)
    return order
