"""What written code must do to a table before a model can take it: which rows, which columns, which splits."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from grd_jupyter.errors import GrdError
from grd_jupyter.explorer.profile import profile
from grd_jupyter.explorer.table import Table
from grd_jupyter.study.objective import Evaluation

_SEASONS = {1: 7, 7: 52, 30: 12, 91: 4, 365: 1}
"""By the days from one row to the next."""


@dataclass(frozen=True)
class Features:
    """The columns by what they need. Plain numbers need nothing."""

    numbers: list[str]
    categories: list[str]
    texts: list[str]
    dates: dict[str, str | None]
    """With the format of those that are stored as text."""
    with_hours: list[str]
    durations: list[str]
    to_float: list[str]
    to_text: list[str]
    gaps: bool
    infinities: bool


@dataclass(frozen=True)
class Splits:
    folds: int
    """1 for a holdout."""
    share: float
    splitter: str | None
    """scikit-learn's class; None where time alone decides."""
    group: str | None
    time: str | None
    in_order: bool
    ties: bool
    """Rows of one time can be kept from straddling a cut, and still leave enough to learn from."""


def features(frame: Any, table: Table, names: list[str]) -> Features:
    """`frame` is as pandas reads it, and `table` as the Explorer understands it."""
    kinds = {name: table.frame[name].dtype.kind for name in names}
    numbers = [name for name in names if kinds[name] in "iuf"]
    others = [name for name in names if kinds[name] not in "iufmM"]
    texts = [name for name in others if profile(table, name).kind == "text"]
    dates = {name: date_format(table, name) for name in names if kinds[name] == "M"}
    durations = [name for name in names if kinds[name] == "m"]
    infinities = any(table.frame[name].isin([math.inf, -math.inf]).any() for name in numbers)
    return Features(
        numbers=numbers,
        categories=[name for name in others if name not in texts],
        texts=texts,
        dates=dates,
        with_hours=[name for name in dates if table.frame[name].dt.hour.nunique() > 1],
        durations=durations,
        to_float=[name for name in numbers if _nullable(frame[name]) or frame[name].dtype == object],
        to_text=[name for name in others if _nullable(frame[name]) or _mixed(frame[name])],
        gaps=infinities or any(table.frame[name].hasnans for name in (*numbers, *dates, *durations)),
        infinities=infinities,
    )


def season(times: Any) -> int:
    """The rows in the usual cycle: a day of hours, a week of days, a year of weeks, months or quarters."""
    if times.dtype.kind != "M":
        return _SEASONS[1]
    days = times.drop_duplicates().sort_values().diff().median() / pd.Timedelta(days=1)
    if days < 1:
        return round(1 / float(days))
    return _SEASONS[min(_SEASONS, key=lambda step: abs(math.log(step / days)))]


def date_format(table: Table, name: str) -> str | None:
    return table.date_formats.get(name, [None])[0]


def _nullable(series: Any) -> bool:
    """scikit-learn cannot compare pandas' own missing value."""
    return getattr(series.dtype, "na_value", None) is pd.NA and bool(series.hasnans)


def _mixed(series: Any) -> bool:
    return bool(series.dtype == object and pd.api.types.infer_dtype(series) != "string")


def splits(evaluation: Evaluation, rows: Any, group: str | None, time: str | None, *, regression: bool) -> Splits:
    """The splits depend on the rows and the protocol alone, so that every model is scored on the same ones."""
    strategy = evaluation.strategy
    folds, share = 1 if strategy == "holdout" else evaluation.k_folds or 5, evaluation.test_size or 0.2
    in_order = bool(time) or strategy == "time-series-split"
    _check(evaluation, rows, group, time, folds, regression=regression)
    if group and in_order and folds == 1:
        # Only rows that are both late and of a held-out group are scored, so each cut must hold out more.
        share = round(1 / (1 + math.sqrt(1 / share - 1)), 2)
    stratified = strategy == "stratified-k-fold" or (folds == 1 and not regression and not group)
    splitter = (
        ("Stratified" if stratified else "") + ("Group" if group else "") + ("ShuffleSplit" if folds == 1 else "KFold")
    )
    first_fit = len(rows) * (1 - share if folds == 1 else 1 / (folds + 1))
    ties = time is not None and 1 < rows[time].value_counts().max() < first_fit / 2
    return Splits(folds, share, None if in_order and not group else splitter, group, time, in_order, bool(ties))


def _check(
    evaluation: Evaluation, rows: Any, group: str | None, time: str | None, folds: int, *, regression: bool
) -> None:
    strategy = evaluation.strategy
    if strategy == "group-k-fold" and not group:
        raise GrdError("group-k-fold needs a group column. Name it under `data: {group: ...}` in the objective.")
    if strategy == "stratified-k-fold" and (time or regression):
        cause = f"would train on rows later in {time} than those it scores" if time else "needs classes, not numbers"
        raise GrdError(
            f"stratified-k-fold {cause}. Change the strategy to {'time-series-split' if time else 'k-fold'}."
        )
    if len(rows) < 2 * (folds + 1):
        raise GrdError(f"{len(rows)} usable rows are too few for {evaluation}. Gather more.")
    if group and (count := rows[group].nunique()) < max(folds, 2):
        raise GrdError(
            f"{group} has {count} values, too few for {evaluation}. Use fewer folds or another group column."
        )
    if time and rows[time].dtype.kind not in "iufmM":
        raise GrdError(
            f"The time column {time} holds neither numbers nor dates of one format, so its order is unknown. "
            "Write it like 2024-01-31, or give `parse_dates` and `date_format` under `data: {read: ...}`."
        )
