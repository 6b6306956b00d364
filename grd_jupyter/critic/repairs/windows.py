"""Features that look ahead are made from what was known at each row's time."""

from __future__ import annotations

from collections.abc import Iterator

import libcst as cst

from grd_jupyter.critic.repairs import nodes
from grd_jupyter.critic.repairs.editing import Edit
from grd_jupyter.critic.repairs.mistake import Mistake
from grd_jupyter.critic.repairs.program import CodeStatement

_WINDOWS = "rolling|ewm|expanding|cumsum|cummax|cummin"


def look_back(mistake: Mistake) -> Iterator[Edit]:
    program, trace = mistake.program, mistake.context.trace
    sites = [mistake.finding.site, *(each.site for each in trace.assignments if each.column in mistake.finding.columns)]
    makers = {statement for site in sites if (statement := program.at(site))}
    edit = Edit(program, "End each window at its own row, and fill gaps forwards.")
    for statement in makers:
        _end_at_own_row(edit, statement)
    yield edit
    edit = Edit(program, "End each window one row before the one that is predicted.")
    for statement in makers:
        _end_at_own_row(edit, statement)
        for call in statement.calls(_WINDOWS):
            series = nodes.receiver(call)
            # A shift would undo the grouping, so there the window itself leaves the row out.
            if series and nodes.calls(series, "groupby") and nodes.called(call) == "rolling":
                edit.replace(call, nodes.with_keywords(call, center=None, closed=program.quoted("left")))
            elif series and not nodes.calls(series, "groupby"):
                edit.replace(series, f"{nodes.operand(series)}.shift(1)")
    yield edit


def _end_at_own_row(edit: Edit, statement: CodeStatement) -> None:
    for call in statement.calls():
        name, series = nodes.called(call), nodes.receiver(call)
        if name == "rolling" and nodes.argument(call, None, "center"):
            edit.replace(call, nodes.with_keywords(call, center=None))
        elif name in ("bfill", "interpolate") and isinstance(call.func, cst.Attribute) and series:
            kept = [each for each in call.args if each.keyword and each.keyword.value == "inplace"]
            edit.replace(call, call.with_changes(func=call.func.with_changes(attr=cst.Name("ffill")), args=kept))
        elif name == "fillna" and nodes.string(nodes.argument(call, None, "method")) in ("bfill", "backfill"):
            edit.replace(call, nodes.with_keywords(call, method=edit.program.quoted("ffill")))


def earlier_events(mistake: Mistake) -> Iterator[Edit]:
    """Of a table of events, only those up to the moment of prediction are aggregated."""
    program, split = mistake.program, mistake.split
    behind = program.behind(split.statement, split.arrays[0])
    for statement in behind:
        for groupby in statement.calls("groupby"):
            name, tables = nodes.root(groupby), mistake.tables(statement)
            dates = tables[name].dates if name in tables else ()
            key = nodes.string(nodes.argument(groupby, 0, "by"))
            if not dates or not (moment := _moment(mistake, statement, name, key)):
                continue
            edit = Edit(program, "Aggregate only the events up to the moment of prediction.")
            earlier = edit.fresh(f"earlier_{name}")
            edit.before(statement, f"{earlier} = {name}[{name}[{program.quoted(dates[0])}] <= {moment}]")
            for user in behind:
                makes_the_labels = any(nodes.string(part) == mistake.target for part in user.parts if mistake.target)
                if (
                    user.index >= statement.index
                    and user.value
                    and name not in user.alters | user.binds
                    and not makes_the_labels
                ):
                    edit.substitute(user.value, {name: earlier})
            yield edit
            return


def _moment(mistake: Mistake, at: CodeStatement, events: str, key: str | None) -> str | None:
    """Code for the moment up to which an event counts."""
    quoted, screen = mistake.program.quoted, mistake.context.screen_of(mistake.fold)
    column = screen.time_column if screen else None
    if column is None:
        return quoted(as_of) if (as_of := mistake.context.run.as_of) else None
    for name, table in mistake.tables(at).items():
        if name != events and key and {key, column} <= set(table.columns):
            return f"{events}[{quoted(key)}].map({name}.set_index({quoted(key)})[{quoted(column)}])"
    return None
