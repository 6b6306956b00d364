"""Columns that a split should respect: entities that were measured repeatedly, and time."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from grd_jupyter.explorer.columns import Column, columns_of
from grd_jupyter.explorer.skill import EncodedTarget

_FEWEST_ENTITIES = 15
_COMPARED = 30


def likely_groups(frame: Any, target: str | None, categorical: Collection[str] = ()) -> list[str]:
    """Columns that name an entity with several rows, best first."""
    return groups_among(columns_of(frame, categorical), target)


def likely_times(frame: Any, times: Collection[str] = ()) -> list[str]:
    """Columns that say when a row happened, best first."""
    return times_among(columns_of(frame, times=times))


def groups_among(columns: Sequence[Column], target: str | None) -> list[str]:
    varied = [column for column in columns if len(column.distinct) > 1 and not column.key]
    outcome = next((column for column in varied if column.name == target), None)
    features = [column for column in varied if column is not outcome]
    candidates = [column for column in features if could_name_entities(column)]
    targets = [outcome, _detrended(outcome, features[:_COMPARED])] if outcome and candidates else []
    found: list[tuple[float, Column]] = []
    for column in candidates:
        others = [other for other in features if other is not column][:_COMPARED]
        if evidence := _evidence(column, others, targets):
            found.append((evidence, column))
    found.sort(key=lambda pair: (-pair[0], -len(pair[1].distinct)))
    best: list[Column] = []
    for _, column in found:
        # A measurement that is fixed for each entity, such as its age, looks like an entity itself.
        if column.categorical or not any(_determines(entity, column) for entity in best):
            best.append(column)
    return [column.name for column in best]


def without_copies(columns: Sequence[Column]) -> list[Column]:
    """Each row once. Copies of a row share its cholesterol and all else, and make no entity of that."""
    rows = np.column_stack([column.codes for column in columns])
    first = np.flatnonzero(~pd.DataFrame(rows).duplicated())
    return [replace(column, values=column.values[first]) for column in columns]


def times_among(columns: Sequence[Column]) -> list[str]:
    clocks = [column for column in columns if column.calendar and len(column.distinct) > 2]
    clocks = [column for column in clocks if column.missing.mean() <= 0.05]
    return [column.name for column in sorted(clocks, key=lambda column: (not column.monotonic, -len(column.distinct)))]


def could_name_entities(column: Column) -> bool:
    rows = len(column.values)
    return (
        _FEWEST_ENTITIES <= len(column.distinct) <= rows / 1.5
        and (column.categorical or column.whole)
        and not column.calendar
        and column.counts.max() <= 0.2 * rows
    )


def holds_alike_rows(column: Column, others: Sequence[Column]) -> bool:
    """Whether the rows of each value resemble each other as those of one entity do, whatever their target."""
    varied = [other for other in others if other is not column and len(other.distinct) > 1 and not other.key]
    return could_name_entities(column) and _evidence(column, varied[:_COMPARED], targets=[]) > 0


def _detrended(target: Column, features: Sequence[Column]) -> Column:
    """What the best single column leaves of the target. Growth over the weeks hides how alike one pig's rows are."""
    outcome = EncodedTarget.of_numbers(target.ranks)
    trends = [column.bins(20) for column in features if not column.categorical or len(column.counts) < _FEWEST_ENTITIES]
    if not trends:
        return target
    levels = min(trends, key=outcome.error)
    return Column(
        target.name, outcome.values - np.bincount(levels, outcome.values)[levels] / np.bincount(levels)[levels]
    )


def _evidence(column: Column, others: Sequence[Column], targets: Sequence[Column]) -> float:
    """Above zero when rows that share a value resemble each other as the rows of one entity do."""
    on_target = max((_resemblance(column, target) for target in targets), default=0.0)
    if targets and on_target < 0.1:
        return 0.0
    alike = [_resemblance(column, other) for other in others]
    fixed = sum(score > 0.3 and _determines(column, other) for other, score in zip(others, alike, strict=True))
    size = len(column.values) / len(column.counts)
    in_blocks = np.count_nonzero(np.diff(column.codes)) < 1.2 * len(column.counts)
    equal_sizes = column.counts.var() < 0.1 * size
    signs = (
        (fixed >= 2)
        + (len(alike) >= 2 and float(np.median(alike)) > 0.4)
        + (bool(in_blocks or equal_sizes) and max([on_target, *alike]) >= 0.2)
        + (on_target > 0.3 and size <= 20)
    )
    return signs + on_target + fixed / _COMPARED if signs else 0.0


def _resemblance(column: Column, other: Column) -> float:
    """The share of `other`'s variance between the levels, beyond luck and beyond order: ages have one, names not."""
    outcome = EncodedTarget.of_numbers(other.ranks)
    rows, levels = len(column.values), len(column.counts)
    means = np.bincount(column.codes, outcome.values) / column.counts
    within = ((outcome.values - means[column.codes]) ** 2).sum() / (rows - levels)
    error = float(within + 2.5 * np.sqrt(2 * levels / rows / (rows - levels)))
    if column.categorical:
        return 1 - error
    # Neighbouring values predict each other where the column is a measurement.
    neighbours = np.concatenate([means[1:2], (means[:-2] + means[2:]) / 2, means[-2:-1]])
    smooth = float(np.mean((outcome.values - neighbours[column.codes]) ** 2))
    return min(smooth, outcome.error(column.bins(10)), 1.0) - error


def _determines(column: Column, other: Column) -> bool:
    pairs = np.unique(column.codes * len(other.counts) + other.codes)
    return len(pairs) == len(column.counts)
