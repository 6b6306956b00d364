"""Files that pandas reads without complaint, but not as they were meant.

Nothing is fixed by guesswork: the experiment will read the file with the same options, so a misread is refused with
the option that fixes it.
"""

from __future__ import annotations

import csv
import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from grd_jupyter.errors import GrdError
from grd_jupyter.explorer.spellings import spelled_numbers
from grd_jupyter.study.tables import advice, read_table, reader

_HEAD = 50
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_LONGEST_FOOTER = 6
_MOST_CAUSES = 8
_SAMPLED_ROWS = 2000
_FEWEST_SWALLOWED = 2
_FEWEST_GROUPED = 5
"""One or two fractions may well have three decimals."""


class _Cause(NamedTuple):
    what: str
    """It follows the file's name."""
    options: dict[str, Any]
    """Those that fix it; none if only a change of the file does."""
    otherwise: str = ""
    """A sentence for the case that we are wrong, or with the way on where no option fixes it."""


def read_checked(path: Path, options: dict[str, Any]) -> Any:
    """`read_table`, refusing a table that came out wrong. It tries its own advice, so as to give all causes at once."""
    causes: list[_Cause] = []
    more: dict[str, Any] = {}
    while len(causes) < _MOST_CAUSES:
        try:
            frame, cause = _read_once(path, options | more)
        except GrdError:
            if not causes:
                raise
            break
        if cause is None and not causes:
            return frame
        if cause is None or cause in causes:
            break
        causes.append(cause)
        more |= cause.options
    said = f"{path.name} {'. It '.join(cause.what for cause in causes)}." + (f" Add {advice(**more)}." if more else "")
    raise GrdError(" ".join([said, *(cause.otherwise for cause in causes if cause.otherwise)]))


def _read_once(path: Path, options: dict[str, Any]) -> tuple[Any, _Cause | None]:
    function, arguments = reader(path, options)
    try:
        frame = read_table(path, options)
    except GrdError as error:
        if isinstance(error.__cause__, UnicodeDecodeError) and "encoding" not in options:
            return None, _Cause(
                "is not UTF-8 text",
                {"encoding": "cp1252"},
                "If that is not its encoding, name another, or save it as UTF-8.",
            )
        if isinstance(error.__cause__, pd.errors.ParserError) and (cause := _layout(path, arguments)):
            return None, cause
        raise
    if function not in ("read_csv", "read_excel"):
        return frame, None
    cause = _layout(path, arguments) if function == "read_csv" else _sheet_layout(path, arguments, frame)
    cause = cause or _header(frame, arguments) or _footer(path, options, frame) or _numbers(frame, arguments)
    if function == "read_csv":
        cause = cause or _stray_quote(frame, arguments) or _points(path, options, frame)
    return frame, cause


def _stray_quote(frame: Any, arguments: dict[str, Any]) -> _Cause | None:
    """A cell that holds whole rows, from one quote that was never closed up to the next."""
    separator, width = arguments.get("sep", ","), frame.shape[1]
    if separator not in _SEPARATORS or "quoting" in arguments or width < 2:
        return None
    for name in (name for name in frame if frame[name].dtype.kind == "O"):
        for cell in frame[name][frame[name].astype(str).str.contains("\n", regex=False)]:
            inner = str(cell).split("\n")[1:-1]
            if len(inner) >= _FEWEST_SWALLOWED and all(line.count(separator) == width - 1 for line in inner):
                what = (
                    f"has a quote in the column {name} that is not closed, and swallows the next {len(inner) + 1} rows"
                )
                return _Cause(what, {"quoting": csv.QUOTE_NONE}, f"If that is one cell, add {advice(quoting=0)}.")
    return None


def _points(path: Path, options: dict[str, Any], frame: Any) -> _Cause | None:
    """Columns of numbers whose text shows that a point, or a comma, was taken for something that it is not."""
    mark, declared = options.get("thousands"), options.get("dtype", {})
    may_be_european = options.get("sep") == ";" and not options.keys() & {"thousands", "decimal"}
    if not (mark or may_be_european) or not isinstance(declared, dict):
        return None
    sample = {
        name: value for name, value in options.items() if name not in ("skipfooter", "parse_dates", "date_format")
    }
    written = read_table(path, sample | {"dtype": str, "nrows": min(len(frame), _SAMPLED_ROWS)})
    numeric = [name for name in frame.select_dtypes("number") if name in written and name not in declared]
    texts = {name: written[name].dropna().str.strip() for name in numeric}
    if mark:
        grouped = rf"[-+]?\d{{1,3}}({re.escape(mark)}\d{{3}})+(\D\d*)?"
        marked = {name: each[each.str.contains(mark, regex=False)] for name, each in texts.items()}
        if damaged := {name: each for name, each in marked.items() if not each.str.fullmatch(grouped).all()}:
            name = next(iter(damaged))
            what = f"has {damaged[name].iloc[0]!r} in the column {name}, which `thousands` would turn into a number"
            return _Cause(what, {"dtype": declared | dict.fromkeys(damaged, "str")})
        return None
    for name, each in texts.items():
        is_grouped, is_small = each.str.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}"), each.str.fullmatch(r"-?\d{1,3}")
        if (is_grouped | is_small).all() and is_grouped.sum() >= _FEWEST_GROUPED and is_small.any():
            large, small = each[is_grouped].iloc[0], each[is_small].iloc[0]
            what = f"seems to mark thousands with a point: {name} has {large} beside {small}"
            return _Cause(
                what, {"thousands": ".", "decimal": ","}, f"If that is a decimal point, add {advice(decimal='.')}."
            )
    return None


def _layout(path: Path, arguments: dict[str, Any]) -> _Cause | None:
    """What the first lines of a text file say of its separator and of where its header is."""
    separator = arguments.get("sep", arguments.get("delimiter", ","))
    if separator not in _SEPARATORS or arguments.keys() & {"header", "names", "comment"}:
        return None
    shared = {name: arguments[name] for name in ("encoding", "compression", "skiprows") if name in arguments}
    try:
        whole_lines = {"sep": "\x1f", "names": ["line"], "quoting": csv.QUOTE_NONE, "skip_blank_lines": False}
        lines = list(pd.read_csv(path, nrows=_HEAD, dtype=str, na_filter=False, **whole_lines, **shared)["line"])
        grids = {mark: list(csv.reader(lines, delimiter=mark)) for mark in _SEPARATORS}
    except (ValueError, csv.Error):
        return None
    # Decimal commas also split the rows, but only the true separator splits the header just as often.
    fit = {mark: _regularity(grid) for mark, grid in grids.items()}
    best = max(fit, key=lambda mark: (fit[mark], mark == separator))
    if best != separator and fit[best] > fit[separator] and len(next(filter(None, grids[separator]))) <= fit[best][1]:
        return _Cause(f"is separated by {_SEPARATORS[best]}, not {_SEPARATORS[separator]}", {"sep": best})
    return _title(grids[separator], arguments)


def _regularity(grid: list[list[str]]) -> tuple[int, int]:
    """How many rows have the commonest width above one, and that width."""
    widths = Counter(len(row) for row in grid if len(row) > 1)
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    return (count, width) if 2 * count >= sum(map(bool, grid)) else (0, 0)


def _sheet_layout(path: Path, arguments: dict[str, Any], frame: Any) -> _Cause | None:
    if "header" in arguments or not any(str(name).startswith("Unnamed: ") for name in frame.columns[1:]):
        return None
    cells = read_table(path, arguments | {"header": None, "nrows": _HEAD, "dtype": str})
    return _title(cells.fillna("").to_numpy().tolist(), arguments)


def _title(grid: list[list[str]], arguments: dict[str, Any]) -> _Cause | None:
    filled = [sum(bool(cell.strip()) for cell in row) for row in grid]
    usual = np.median([count for count in filled if count] or [0])
    header = next((at for at, count in enumerate(filled) if count >= 0.75 * usual and count > 1), 0)
    above = [row for row in grid[:header] if row]
    index_only = len(above) == 1 and len(above[0]) == 2 and not above[0][0] and above[0][1]
    skipped = arguments.get("skiprows", 0)
    if not above or index_only or not isinstance(skipped, int):
        return None
    title = next((cell for row in above for cell in row if cell.strip()), "")
    found = f"a title ({title[:60]!r})" if title else "empty rows"
    skipped += header
    return _Cause(f"has {found} above its header, which is on line {skipped + 1}", {"skiprows": skipped})


def _header(frame: Any, arguments: dict[str, Any]) -> _Cause | None:
    if not frame.index.equals(pd.RangeIndex(len(frame))) and "index_col" not in arguments:
        ways = (
            f"If the rows end in a separator, add {advice(index_col=False)}; if they begin with a row name, add "
            f"{advice(index_col=0)}."
        )
        return _Cause("has more fields in its rows than in its header", {}, ways)
    names = [str(name) for name in frame.columns]
    if len(names) > 1 and all(name.startswith(" ") for name in names[1:]) and "skipinitialspace" not in arguments:
        return _Cause("has a space after each separator", {"skipinitialspace": True})
    if arguments.keys() & {"header", "names"}:
        return None
    # pandas makes a repeated heading unique by adding .1, so a first row of 5.1,5.1 becomes 5.1 and 5.1.1.
    numeric = [re.match(r"-?\d*\.?\d+(?=(\.\d+)?$)", str(name)) for name in frame.select_dtypes("number").columns]
    values = [float(match[0]) for match in numeric if match]
    steps = np.diff(values)
    years = all(1800 <= value <= 2100 and value.is_integer() for value in values)
    axis = (len(values) > 2 or years) and ((steps > 0).all() or (steps < 0).all())  # years or wavelengths are names
    if len(values) == len(numeric) > 1 and not axis:
        ways = (
            f"Add a line of names, or give them as in {advice(names=['a', 'b'])}. If those are the names, add "
            f"{advice(header=0)}."
        )
        return _Cause(f"seems to have no header: its first line holds {', '.join(names[:4])}", {}, ways)
    return None


def _footer(path: Path, options: dict[str, Any], frame: Any) -> _Cause | None:
    """A row of totals, or a note, under the last row of data."""
    rows, found = len(frame), ""
    tail = frame.tail(_LONGEST_FOOTER).notna().to_numpy()
    for at, filled in zip(range(len(frame) - 1, 2, -1), tail[::-1], strict=False):
        if filled.any():
            first = frame.iloc[at, 0]
            is_note = len(filled) > 2 and not filled[1:].any() and isinstance(first, str)
            if is_note and (" " in first or not frame.head(_HEAD).iloc[:-_LONGEST_FOOTER, 1:].isna().all(axis=1).any()):
                found = found or f"a note ({first[:60]!r})"
            elif _is_summary(frame, at):
                found = "a row of totals"
            else:
                break
        rows = at
    if not found or "skipfooter" in options or "nrows" in options:
        return None
    mend = {"nrows": rows}
    if path.stat().st_size < 5_000_000:  # skipfooter survives new rows, but is slow, and counts blank lines too
        counts = range(len(frame) - rows, len(frame) - rows + _LONGEST_FOOTER)
        fitting = (count for count in counts if len(read_table(path, options | {"skipfooter": count})) == rows)
        mend = next(({"skipfooter": count} for count in fitting), mend)
    return _Cause(f"ends with {found} after {rows:,} rows", mend, f"If that end is data, add {advice(skipfooter=0)}.")


def _is_summary(frame: Any, at: int) -> bool:
    row = frame.iloc[at]
    labelled = any(isinstance(cell, str) and re.fullmatch(r"(?i)\s*(grand )?totals?:?\s*", cell) for cell in row)
    sums = []
    for position, dtype in enumerate(frame.dtypes):
        column = frame.iloc[:at, position]
        if dtype.kind in "iuf" and pd.notna(cell := row.iloc[position]) and cell != 0:
            with np.errstate(all="ignore"):
                total = column.sum()
            sums.append(bool(np.isclose(total, cell, rtol=1e-3) and np.count_nonzero(column.fillna(0)) > 2))
        elif labelled and isinstance(row.iloc[position], str) and (column == row.iloc[position]).any():
            labelled = "total" not in row.iloc[position].lower()  # a category like any other
    return labelled or (any(sums) and 2 * sum(sums) >= len(sums) and (sum(sums) > 1 or bool(row.isna().any())))


def _numbers(frame: Any, arguments: dict[str, Any]) -> _Cause | None:
    declared = arguments.get("dtype", {})
    if not isinstance(declared, dict):
        return None
    spelled = {
        name: found
        for name, series in frame.items()
        if series.dtype.kind == "O" and name not in declared and (found := spelled_numbers(series))
    }
    if not spelled:
        return None
    if any(str(name) in found.markers for name, found in spelled.items()):
        return _Cause("repeats its header among the rows, as files that were joined do", {}, "Remove the repeats.")
    if len(spelled) > 1 and all((frame[name] == frame[name].iloc[0]).sum() == 1 for name in spelled):
        below_header = all(frame[name].iloc[0] in found.markers for name, found in spelled.items())
        if below_header and "skiprows" not in arguments:
            return _Cause("has a second header row, such as units", {"skiprows": [1]})
    for name, found in spelled.items():
        mend: dict[str, Any] = {key: mark for key, mark in found.marks.items() if arguments.get(key) != mark}
        known = arguments.get("na_values", [])
        known = known if isinstance(known, list) else [known]
        if any(marker not in known for marker in found.markers):
            markers = (marker for other in spelled.values() for marker in other.markers)
            mend["na_values"] = list(dict.fromkeys([*known, *markers]))
        if mend and found.mendable:
            other = f"If that comma is a decimal mark, add {advice(decimal=',')}. " if found.ambiguous else ""
            other += f"If {name} is text, add {advice(dtype=declared | {name: 'str'})}."
            return _Cause(f"has numbers stored as text in the column {name}, such as {found.example!r}", mend, other)
    return None
