"""Pointing at the line of a column. No finding rests on how the code is spelled."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable

from grd_jupyter.critic.screens.inputs import AS_CHANGED
from grd_jupyter.critic.trace.model import Trace
from grd_jupyter.execution.source import Source
from grd_jupyter.study.records import Site

_PICKS_COLUMNS = r"^[\w, ]+=.*(\.drop\(|select_dtypes|\.columns|\.iloc\[:,(?! *-?\d+ *\])|\[:, *:)"
"""A single column, as in `y = table.iloc[:, -1]`, is the target."""
_USES_TARGET = r"groupby|group_by|\.over\(|\.corr|pivot_table|crosstab|rolling|ewm|shift\(-"
_FILLS = r"\.(fillna|fill_null|interpolate|ffill|bfill)\(|[Ii]mp\w*(\(.*\))?\.(fit_)?transform\("


def where_it_enters(trace: Trace, code: Source, column: str, fit: Site, *, engineered: bool) -> Site:
    """The line that made an engineered column; else the last before the fit that names it, or that picks columns."""
    name = column.removesuffix(AS_CHANGED)
    made = [each.site for each in trace.assignments if each.column == name]
    if engineered and made:
        return made[0]
    quoted = rf"""["']{re.escape(name)}["']"""
    defines_it = [rf"{quoted} *:"] if engineered else []  # pd.DataFrame({"slope": trend.diff()})
    return _last_before(code, fit, [*defines_it, quoted, _PICKS_COLUMNS]) or fit


def behind(trace: Trace, sites: list[Site], skipped: Container[str]) -> list[Site]:
    """These lines, and then the recorded ones that make a column or a variable which they use, nearest first."""
    makers = [(each.column, each.site) for each in trace.assignments if each.column not in skipped]
    makers += [(made[1], site) for site in trace.uses_order if (made := re.match(r"\s*(\w+) *=", site.code))]
    found = list(sites)
    for site in found:  # it grows on the way
        used = site.code.partition("=")[2]
        found += [line for name, line in makers if line not in found and re.search(rf"\b{re.escape(name)}\b", used)]
    return found


def windows_then_assignments(trace: Trace, columns: Container[str], skipped: Container[str] = ()) -> list[Site]:
    """The lines behind these columns that use the order of the rows, and then the lines that assign them."""
    made = [each.site for each in trace.assignments if each.column in columns]
    return [*(site for site in behind(trace, made, skipped) if site in trace.uses_order), *made]


def reading_next_rows(trace: Trace, inputs: Iterable[str]) -> list[Site]:
    """The lines behind these inputs that take the rows after each one."""
    columns = {name.removesuffix(AS_CHANGED) for name in inputs}
    return [site for site in windows_then_assignments(trace, columns) if site in trace.reads_next_rows]


def where_the_target_is_used(code: Source, fit: Site) -> Site | None:
    return _last_before(code, fit, [_USES_TARGET])


def where_it_is_filled(code: Source, column: str, fit: Site) -> Site | None:
    """The last line that fills the gaps of this column by name; else the last that fills those of a whole table."""
    names_it = rf"""["'.]{re.escape(column)}(?!\w)"""
    picks_a_column = r"""\[["']"""
    return _last_before(code, fit, [rf"^(?=.*{names_it}).*({_FILLS})", rf"^(?!.*{picks_a_column}).*({_FILLS})"])


def _last_before(code: Source, fit: Site, patterns: list[str]) -> Site | None:
    lines = []
    for at, cell in enumerate(code.cells):
        for number, text in enumerate(cell.code.split("\n") if cell.kind == "code" else (), 1):
            beyond = (at + 1, number + (cell.first_line or 1) - 1) > (fit.cell or 1, fit.line or 0)
            if not (beyond or text.lstrip().startswith(("#", "print"))):
                lines.append((at, number, text.strip()))
    found = ((at, number) for pattern in patterns for at, number, text in reversed(lines) if re.search(pattern, text))
    return next((code.site(*place) for place in found), None)
