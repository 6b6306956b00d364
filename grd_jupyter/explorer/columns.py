"""A table as numbers, and what a column's values alone say about it. Names are never consulted."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.intp]

_YEARS = (1800, 2100)
_EPOCH_SECONDS = (9.5e8, 2.2e9)
_COMPACT_DATES = (19000101, 21001231)


@dataclass(frozen=True)
class Column:
    """`values` is NaN where missing. A categorical column's values are codes, whose order means nothing."""

    name: str
    values: Floats
    categorical: bool = False
    time: bool = False

    @cached_property
    def _levels(self) -> tuple[Floats, Integers, Integers]:
        return np.unique(self.values, return_inverse=True, return_counts=True)

    @property
    def codes(self) -> Integers:
        """Each row's level, in order of value. Missing is a level too, the last."""
        return self._levels[1]

    @property
    def counts(self) -> Integers:
        return self._levels[2]

    @cached_property
    def distinct(self) -> Floats:
        levels = self._levels[0]
        return levels[~np.isnan(levels)]

    @cached_property
    def missing(self) -> NDArray[np.bool_]:
        return np.isnan(self.values)

    @cached_property
    def whole(self) -> bool:
        return bool((self.distinct == np.floor(self.distinct)).all())

    @property
    def monotonic(self) -> bool:
        present = self.values[~self.missing]
        return not self.categorical and bool((present[1:] >= present[:-1]).all() or (present[1:] <= present[:-1]).all())

    @cached_property
    def ranks(self) -> Floats:
        """Each row's quantile. Equal values share one."""
        return ((np.cumsum(self.counts) - self.counts / 2) / len(self.values))[self.codes]

    def bins(self, count: int) -> Integers:
        """Levels of about equal size, with missing values apart."""
        if self.categorical or len(self.counts) <= count:
            return self.codes
        return np.where(self.missing, count, (self.ranks * count).astype(np.intp))

    @cached_property
    def calendar(self) -> bool:
        """A date, or a number that reads as one: years or Unix times in file order, or 20240131."""
        if self.time:
            return True
        if self.categorical or len(self.distinct) < 3 or not self.whole:
            return False
        low, high = self.distinct[0], self.distinct[-1]
        if _COMPACT_DATES[0] <= low and high <= _COMPACT_DATES[1]:
            month, day = self.distinct // 100 % 100, self.distinct % 100
            return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())
        if _YEARS[0] <= low and high <= _YEARS[1]:
            return self.monotonic
        in_range = any(_EPOCH_SECONDS[0] * unit <= low and high <= _EPOCH_SECONDS[1] * unit for unit in (1, 1000))
        return in_range and self.monotonic and bool(np.median(np.diff(self.distinct)) > 1)

    @cached_property
    def key(self) -> bool:
        """A running number or a near-unique label, as opposed to a measurement that happens not to repeat."""
        rows, distinct = len(self.values), len(self.distinct)
        if rows < 20 or distinct < 0.95 * rows:
            return False
        if self.categorical:
            return True
        if not self.whole or self.calendar:
            return False
        # Measurements this close together would often coincide. Numbers that are handed out never do.
        coincidences = 0.35 * rows / np.median(np.diff(self.distinct))
        if coincidences >= 7 and rows - distinct <= 0.15 * coincidences:
            return True
        spread = (self.distinct - self.distinct[0]) / (self.distinct[-1] - self.distinct[0])
        return self.monotonic and bool(np.abs(spread - np.linspace(0, 1, distinct)).max() < 0.1)

    def take(self, rows: NDArray[Any] | slice) -> Column:
        return Column(self.name, self.values[rows], self.categorical, self.time)


def column_of(series: Any, *, categorical: bool = False, time: bool = False) -> Column:
    name = str(series.name)
    if series.dtype.kind in "mM":
        days = (series - series.min()) / pd.Timedelta(days=1)
        return Column(name, days.to_numpy(dtype=float, na_value=np.nan), time=series.dtype.kind == "M")
    if series.dtype.kind in "biuf":
        values = series.to_numpy(dtype=float, na_value=np.nan)
        infinite = np.isinf(values)
        values = np.where(infinite, np.nan, values) if infinite.any() else values
        return Column(name, values, categorical and not time, time)
    codes = pd.factorize(series, sort=time)[0]
    return Column(name, np.where(codes < 0, np.nan, codes), not time, time)


def columns_of(frame: Any, categorical: Collection[str] = (), times: Collection[str] = ()) -> list[Column]:
    return [column_of(series, categorical=name in categorical, time=name in times) for name, series in frame.items()]
