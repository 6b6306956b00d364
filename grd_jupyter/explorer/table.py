"""A DataFrame made ready for the checks: plain names, real dates, every column as numbers, and a sample."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from grd_jupyter.errors import GrdError, choices
from grd_jupyter.explorer.columns import Column, Integers, column_of
from grd_jupyter.explorer.spellings import spelled_dates

SAMPLE = 20_000
_BLOCK = 100


@dataclass(frozen=True)
class Table:
    source: str
    frame: Any
    empty_rows: int = 0
    """Left out."""
    date_formats: dict[str, list[str]] = field(default_factory=dict)
    """For each column of dates stored as text, the formats that fit. The first was used."""

    @classmethod
    def of(cls, frame: Any, source: str) -> Table:
        """The caller's frame is left as it is."""
        if any(name is not None and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        names = [str(name) for name in frame.columns]
        if twice := next((name for name in pd.Index(names)[pd.Index(names).duplicated()]), None):
            raise GrdError(f"{source} has two columns named {twice!r}. Rename one.")
        empty = np.ones(len(frame), dtype=bool)
        for _, series in frame.items():
            if empty.any():
                empty &= series.isna().to_numpy()
        if empty.all():
            raise GrdError(f"{source} has no rows of data. Check that it is the right one.")
        frame = frame[~empty] if empty.any() else frame
        columns, formats = {}, {}
        for name, (_, series) in zip(names, frame.items(), strict=True):
            columns[name] = _plain(series).reset_index(drop=True)
            if columns[name].dtype.kind == "O" and (readings := spelled_dates(columns[name])):
                formats[name] = list(readings)
                columns[name] = readings[formats[name][0]]
        return cls(source, pd.DataFrame(columns, copy=False), int(empty.sum()), formats)

    def __len__(self) -> int:
        return len(self.frame)

    def require(self, name: str) -> None:
        if name not in self.frame.columns:
            raise GrdError(f"{self.source} has no column {name!r}. {choices(name, self.frame.columns)}")

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {name: column_of(series) for name, series in self.frame.items()}

    @cached_property
    def sampled_rows(self) -> Integers:
        """Runs of neighbouring rows from all over the table, so that series and entities stay recognisable."""
        if len(self) <= SAMPLE:
            return np.arange(len(self))
        starts = np.linspace(0, len(self) - _BLOCK, SAMPLE // _BLOCK).astype(np.intp)
        return (starts[:, None] + np.arange(_BLOCK)).ravel()

    @cached_property
    def sample(self) -> dict[str, Column]:
        if len(self) <= SAMPLE:
            return self.columns
        return {name: column.take(self.sampled_rows) for name, column in self.columns.items()}


def _plain(series: Any) -> Any:
    """Python objects as the numbers, dates or text that they stand for."""
    if isinstance(series.dtype, pd.PeriodDtype):
        return series.dt.to_timestamp()
    if series.dtype.kind == "M":
        return pd.to_datetime(series, utc=True).dt.tz_localize(None)
    if series.dtype != object:
        return series
    held = pd.api.types.infer_dtype(series)
    if held in ("integer", "floating", "mixed-integer-float", "decimal"):
        return pd.to_numeric(series, errors="coerce")
    if held in ("date", "datetime"):
        return pd.to_datetime(series, errors="coerce", utc=True).dt.tz_localize(None)
    return series if held == "string" else series.map(str, na_action="ignore")
