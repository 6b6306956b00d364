"""What a file holds beyond the table that was read from it. These do not stop the reading."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from grd_jupyter.explorer.report import Issue
from grd_jupyter.study.tables import advice, read_table, reader
from grd_jupyter.wording import listed

_SAMPLED_ROWS = 2000
_LABELS_READ_AS_MISSING = ("None", "NA")
"""As in None, Mild and Severe; or NA for North America."""
_FEWEST_ECHOES = 2


def remarks(path: Path, options: dict[str, Any], frame: Any, target: str | None) -> Iterator[Issue]:
    function = reader(path, options)[0]
    if function == "read_excel" and "sheet_name" not in options:
        yield from _other_sheets(path)
    if function in ("read_csv", "read_excel"):
        yield from _heading_among_values(options, frame)
        yield from _labels_read_as_missing(path, options, frame, target)


def _other_sheets(path: Path) -> Iterator[Issue]:
    with pd.ExcelFile(path) as workbook:
        first, *others = map(str, workbook.sheet_names)
    if others:
        message = f"Only the first sheet, {first}, was read. The workbook also has {listed(others)}."
        yield Issue(
            level="should",
            code="other_sheets",
            message=message,
            fix=f"For another, add {advice(sheet_name=others[0])}.",
        )


def _heading_among_values(options: dict[str, Any], frame: Any) -> Iterator[Issue]:
    head = frame.head(_SAMPLED_ROWS)
    echoed = [
        str(name)
        for name, series in head.items()
        if series.dtype.kind == "O" and (series == name).sum() >= _FEWEST_ECHOES
    ]
    if echoed and not options.keys() & {"header", "names"}:
        yield Issue(
            level="should",
            code="missing_header",
            message=f"The file may have no header: the heading {echoed[0]!r} is also a value of its column.",
            fix=f"If so, add a line of names, or give them as in {advice(names=['a', 'b'])}.",
        )


def _labels_read_as_missing(path: Path, options: dict[str, Any], frame: Any, target: str | None) -> Iterator[Issue]:
    gappy = [name for name, series in frame.items() if series.dtype.kind == "O" and series.hasnans]
    if not gappy or options.keys() & {"keep_default_na", "na_filter"}:
        return
    as_written = read_table(path, options | {"na_filter": False})
    for label in _LABELS_READ_AS_MISSING:
        if names := [str(name) for name in gappy if name in as_written and (as_written[name] == label).any()]:
            is_likely = label == "None"  # R writes NA for every gap
            yield Issue(
                level="must" if is_likely and target in names else "should" if is_likely else "note",
                code="label_read_as_missing",
                message=f"The word {label} in {listed(names)} was read as a missing value.",
                fix=f"If it is a label, add {advice(keep_default_na=False, na_values=[''])}.",
            )
