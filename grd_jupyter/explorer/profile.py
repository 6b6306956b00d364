"""What each column holds."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from grd_jupyter.explorer.columns import Column, Floats
from grd_jupyter.explorer.report import ColumnProfile, Kind, Statistics, Target
from grd_jupyter.explorer.skill import COARSE, EncodedTarget
from grd_jupyter.explorer.table import Table

_QUANTILE_ROWS = 100_000
_BARS = 20
_MOST_WHOLE_CLASSES = 20
_TWINS = 0.95
_WIDEST = 500


def profile(table: Table, name: str) -> ColumnProfile:
    series, column, sample = table.frame[name], table.columns[name], table.sample[name]
    present = column.values[~column.missing] if column.missing.any() else column.values
    shown = present
    if len(present) > _QUANTILE_ROWS:
        shown = present[np.random.default_rng(0).integers(len(present), size=_QUANTILE_ROWS)]
    if not len(present):
        return ColumnProfile(name=name, kind="empty", dtype=str(series.dtype), missing=len(table), distinct=0)
    low, high = present.min(), present.max()
    if column.categorical:
        distinct = int(high) + 1
    else:
        distinct = len(pd.unique(present)) if sample.key else max(len(np.unique(shown)), 1 + int(high > low))
    kind = _kind(series, sample, distinct, len(table))
    facts: dict[str, Any] = {}
    if kind in ("category", "constant"):
        facts["commonest"] = _counts(series)[:8]
    if kind in ("number", "time"):
        # Halving keeps the range of the very largest floats finite.
        bars = min(_BARS, int(high - low) + 1) if sample.whole and high / 2 - low / 2 < _BARS else _BARS
        place = (shown / 2 - low / 2) / (high / 2 - low / 2) * bars
        facts["histogram"] = np.bincount(np.minimum(place.astype(np.intp), bars - 1), minlength=bars).tolist()
        facts["in_order"] = sample.monotonic
    if kind == "time":
        facts["span"] = [str(moment).removesuffix(" 00:00:00") for moment in (series.min(), series.max())]
        facts["date_format"] = table.date_formats.get(name, [None])[0]
    elif kind in ("number", "identifier") and not column.categorical:
        facts["statistics"] = _statistics(present, shown, low, high)
    missing = len(table) - len(present)
    return ColumnProfile(name=name, kind=kind, dtype=str(series.dtype), missing=missing, distinct=distinct, **facts)


def _kind(series: Any, sample: Column, distinct: int, rows: int) -> Kind:
    if distinct == 1:
        return "constant"
    if sample.time:
        return "time"
    if sample.categorical and distinct > min(50, rows / 2):
        texts = series.iloc[:: max(1, rows // 500)].dropna().astype(str)
        # Some scripts put no spaces between words.
        if np.mean([len(text.split()) >= 4 or (len(text) >= 15 and not text.isascii()) for text in texts] or 0) >= 0.5:
            return "text"
    if sample.key and distinct >= 0.95 * rows:
        return "identifier"
    return "category" if sample.categorical or series.dtype.kind == "b" else "number"


def _statistics(present: Floats, shown: Floats, low: float, high: float) -> Statistics:
    scale = max(abs(low), abs(high)) if max(abs(low), abs(high)) > 1e100 else 1.0  # squares would overflow
    values, shown = (present / scale, shown / scale) if scale > 1 else (present, shown)
    first, median, third = np.quantile(shown, [0.25, 0.5, 0.75]).tolist()
    mean, std, reach = float(values.mean()), float(values.std()), 1.5 * (third - first)

    def outside(below: float, above: float) -> int:
        return int(np.count_nonzero(values < below) + np.count_nonzero(values > above))

    return Statistics(
        mean=mean * scale,
        std=std * scale,
        mean_deviation=float(np.abs(shown - median).mean()) * scale,
        quartiles=(low, first * scale, median * scale, third * scale, high),
        beyond_fences=outside(first - reach, third + reach) if reach else 0,
        beyond_three_sd=outside(mean - 3 * std, mean + 3 * std),
    )


def _counts(series: Any) -> list[tuple[str, int]]:
    counts = series.value_counts().head(1000)
    return [(_label(value), int(count)) for value, count in counts.items() if count]


def _label(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)[:80]


def describe_target(table: Table, found: ColumnProfile) -> Target:
    """Whole numbers of few values are classes, as they are to scikit-learn."""
    sample = table.sample[found.name]
    few = found.distinct <= min(_MOST_WHOLE_CLASSES, len(table) / 3)
    if not sample.categorical and found.distinct > 2 and not (sample.whole and few):
        return Target(name=found.name, task="regression")
    classes = tuple(_counts(table.frame[found.name]))
    return Target(name=found.name, task="binary" if found.distinct <= 2 else "multiclass", classes=classes)


def missing_with(table: Table, name: str) -> tuple[str, ...]:
    """The columns that predict where `name` is missing. Whether the hidden values do so, no data can show."""
    missing = table.sample[name].missing
    fewer = min(int(missing.sum()), int((~missing).sum()))
    if fewer < 10:
        return ()
    outcome = EncodedTarget.of_classes(missing.astype(float))
    others = [column for column in table.sample.values() if column.name != name][:_WIDEST]
    skills = {column.name: 1 - outcome.error(column.bins(COARSE)) for column in others}
    # Skill by luck shrinks with the rarer side's size, and grows with the number of columns tried.
    floor = max(0.05, (4 + np.log(len(others) + 1)) / fewer)
    return tuple(sorted((other for other in skills if skills[other] > floor), key=lambda other: -skills[other])[:3])


def twins(columns: list[Column]) -> list[tuple[str, str, float]]:
    """Pairs of numeric columns that are almost the same thing."""
    columns = [column for column in columns if len(column.distinct) > 1][:_WIDEST]
    if len(columns) < 2 or len(columns[0].values) < 20:
        return []
    filled = [np.where(column.missing, np.median(column.distinct), column.values) for column in columns]
    scaled = np.array([EncodedTarget.of_numbers(values).values for values in filled])
    correlation = np.triu(scaled @ scaled.T / scaled.shape[1], 1)
    pairs = [
        (columns[a].name, columns[b].name, float(correlation[a, b])) for a, b in np.argwhere(abs(correlation) > _TWINS)
    ]
    return sorted(pairs, key=lambda pair: -abs(pair[2]))[:50]
