"""Inside a run that is made for a repair: reporting which variables hold tables."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from grd_jupyter import experiment

REPORT = "tables"
_MOST_COLUMNS = 2000
_SAMPLED_ROWS = 50
_noted: set[tuple[int, bool]] = set()


class TableShape(NamedTuple):
    kind: Literal["frame", "series", "array", "list"]
    """The first two are those of pandas."""
    rows: int
    columns: Sequence[str] = ()
    dates: Sequence[str] = ()
    """The columns whose type is a date."""
    numbers: Sequence[str] = ()
    texts: Sequence[str] = ()
    """The columns of strings, those with the longest first."""
    ascending: Sequence[str] = ()
    """Those of the columns that were asked about by which it is sorted."""
    mostly_unique: Sequence[str] = ()
    """Those of the columns that were asked about in which most rows have a text of their own."""
    counts_rows: bool = False
    """Its index is 0, 1, 2 and so on."""


def note(statement: int, is_after: bool, outer: Mapping[str, Any], inner: Mapping[str, Any], asked: list[str]) -> None:
    """Only the first time that a statement runs."""
    if (statement, is_after) in _noted:
        return
    _noted.add((statement, is_after))
    tables = {}
    for name, value in {**outer, **inner}.items():
        with contextlib.suppress(Exception):  # most variables are no tables
            if not name.startswith("_"):
                tables[name] = _describe(value, asked)
    experiment.report(REPORT, statement=statement, is_after=is_after, tables=tables)


def _describe(value: Any, asked: list[str]) -> TableShape:
    import pandas as pd

    if isinstance(value, list):
        return TableShape("list", len(value))
    if not isinstance(value, pd.DataFrame):
        return TableShape("series" if isinstance(value, pd.Series) else "array", int(value.shape[0]))
    types = [(name, kind) for name, kind in value.dtypes.iloc[:_MOST_COLUMNS].items() if isinstance(name, str)]
    texts = [name for name, kind in types if kind.kind == "O"]
    return TableShape(
        "frame",
        len(value),
        columns=[name for name, _ in types],
        dates=[name for name, kind in types if kind.kind == "M"],
        numbers=[name for name, kind in types if kind.kind in "iuf"],
        texts=sorted(texts, key=lambda name: -sum(len(str(each)) for each in value[name].iloc[:_SAMPLED_ROWS])),
        mostly_unique=[name for name in asked if name in texts and value[name].nunique() > len(value) / 2],
        ascending=[name for name in asked if name in value and _is_ascending(value[name])],
        counts_rows=value.index.equals(pd.RangeIndex(len(value))),
    )


def _is_ascending(column: Any) -> bool:
    import pandas as pd

    if column.dtype.kind not in "iufM":
        with warnings.catch_warnings(action="ignore"):
            column = pd.to_datetime(column, errors="coerce")
    return bool(column.dropna().is_monotonic_increasing)
