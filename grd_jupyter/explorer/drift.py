"""Test data against the data: shared rows, shared groups, order in time, and columns that have moved."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pandas as pd

from grd_jupyter.errors import GrdError
from grd_jupyter.explorer.columns import Column, Floats, column_of
from grd_jupyter.explorer.repeats import repeats_among
from grd_jupyter.explorer.report import Comparison, Drift, DuplicateRows, Kind
from grd_jupyter.explorer.table import Table

_MATERIAL = 0.1
"""With enough rows any difference is significant, so a drift must also be this large."""
_FALSE_ALARMS = 0.01
"""For all the columns together."""
_ROWS = 50_000


def compare(
    data: Table, test: Table, kinds: dict[str, Kind], *, target: str | None, group: str | None, time: str | None
) -> Comparison:
    shared = [name for name in data.frame.columns if name in test.frame.columns and test.frame[name].notna().any()]
    retyped = [name for name in shared if _family(data.columns[name]) != _family(test.columns[name])]
    joint = {
        name: column_of(pd.concat([data.frame[name], test.frame[name]], ignore_index=True))
        for name in shared
        if name not in retyped
    }
    if not joint:
        raise GrdError(f"{test.source} has none of the columns of {data.source}. Check that it is the right one.")
    size = len(data)
    found = repeats_among([joint[name] for name in joint if kinds[name] != "identifier"], size + len(test), size)
    excess = found.share - found.chance
    overlap = DuplicateRows(
        rows=round(found.share * len(test)),
        share=found.share,
        chance=found.chance,
        beyond_chance=excess > max(found.chance, 0.001, 1.5 / len(test)),
    )
    known = early = None
    if group and group in joint:
        known = int(np.isin(joint[group].values[size:], joint[group].values[:size]).sum())
    if time and time in joint and not joint[time].categorical:
        early = int((joint[time].values[size:] < np.nanmax(joint[time].values[:size])).sum())
    compared = [joint[name] for name in joint if kinds[name] in ("number", "category") and name not in (group, time)]
    return Comparison(
        source=test.source,
        rows=len(test),
        overlap=overlap,
        drift=_drift(compared, size),
        absent=tuple(name for name in kinds if name not in shared and name != target and kinds[name] != "empty"),
        retyped=tuple(retyped),
        in_known_groups=known,
        before_the_end=early,
    )


def _family(column: Column) -> tuple[bool, bool]:
    return column.categorical, column.time


def _drift(columns: Collection[Column], size: int) -> tuple[Drift, ...]:
    found, random = [], np.random.default_rng(0)
    for column in columns:
        sides = [side if len(side) <= _ROWS else random.choice(side, _ROWS) for side in np.split(column.values, [size])]
        tests = [_categories(*(np.isnan(side).astype(float) for side in sides))]
        present = [side[~np.isnan(side)] for side in sides]
        if all(map(len, present)):
            tests.append((_categories if column.categorical else _numbers)(*present))
        distance = max((distance for distance, p in tests if p < _FALSE_ALARMS / len(columns) / 2), default=0)
        if distance >= _MATERIAL:
            found.append(Drift(column=column.name, distance=distance))
    return tuple(sorted(found, key=lambda drift: -drift.distance))


def _numbers(one: Floats, other: Floats) -> tuple[float, float]:
    from scipy.stats import ks_2samp

    result = ks_2samp(one, other, method="asymp" if min(len(one), len(other)) > 1 else "exact")
    return float(result.statistic), float(result.pvalue)


def _categories(one: Floats, other: Floats) -> tuple[float, float]:
    from scipy.stats import chi2_contingency

    levels = int(max(one.max(), other.max())) + 1
    table = np.array([np.bincount(side.astype(np.intp), minlength=levels) for side in (one, other)])
    # Rare categories are pooled, or each would look like a difference.
    common = table.sum(axis=0) * min(len(one), len(other)) / table.sum() >= 5
    table = np.column_stack([table[:, common], table[:, ~common].sum(axis=1)])
    table = table[:, table.any(axis=0)]
    distance = np.abs(table[0] / len(one) - table[1] / len(other)).sum() / 2
    return float(distance), float(chi2_contingency(table).pvalue)
