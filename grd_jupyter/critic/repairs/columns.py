"""Columns are left out of the model's inputs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import libcst as cst

from grd_jupyter.critic.repairs import nodes
from grd_jupyter.critic.repairs.editing import Edit
from grd_jupyter.critic.repairs.mistake import Mistake
from grd_jupyter.critic.repairs.program import CodeStatement
from grd_jupyter.wording import listed

_EXCLUDES = "drop|difference"
_NOT_A_CHOICE_OF_FEATURES = (
    rf"{_EXCLUDES}|read_\w+|merge|join|groupby|agg|sort_values|dropna|drop_duplicates|isin|DataFrame"
)
_MOST_PLACES = 3


def drop(mistake: Mistake, names: Sequence[str]) -> Iterator[Edit]:
    program, columns = mistake.program, list(names)
    description = f"Leave {listed(columns)} out of the features."
    fit, split = mistake.fit, mistake.split
    of_the_model = [*program.behind(fit), fit]

    edit = Edit(program, description)
    if _keep_what_drop_returns(edit, fit, columns):
        yield edit
    edit = Edit(program, description)
    if _strike_from_lists(edit, of_the_model, columns):
        yield edit
    places = 0
    for statement in reversed([*program.behind(split.statement, split.arrays[0]), split.statement]):
        edit = Edit(program, description)
        if places < _MOST_PLACES and _drop_at(mistake, edit, statement, columns):
            earlier = program.behind(statement)
            _strike_from_lists(
                edit, [each for each in of_the_model if each not in earlier and each is not statement], columns
            )
            places += 1
            yield edit


def _keep_what_drop_returns(edit: Edit, fit: CodeStatement, columns: list[str]) -> bool:
    for statement in edit.program.statements[: fit.index]:
        call = statement.value
        if isinstance(statement.only, cst.Expr) and isinstance(call, cst.Call) and nodes.called(call) == "drop":
            given = [edit.program.resolved(each.value, statement) for each in call.args]
            named = {nodes.string(part) for each in given for part in nodes.walk(each)}
            table = nodes.receiver(call)
            if isinstance(table, cst.Name) and named >= set(columns) and not statement.alters:
                edit.rewrite(statement, f"{table.value} = {nodes.code(call)}")
                return True
    return False


def _strike_from_lists(edit: Edit, statements: list[CodeStatement], columns: list[str]) -> bool:
    """Returns whether any list of features had one of them."""
    is_changed = False
    for statement in statements:
        others = {
            part
            for call in statement.calls(_NOT_A_CHOICE_OF_FEATURES)
            for each in call.args
            for part in nodes.walk(each)
        }
        for part in statement.parts:
            if part in others or not (isinstance(part, cst.List) or nodes.called(part) == "select"):
                continue
            field = "elements" if isinstance(part, cst.List) else "args"
            items = getattr(part, field)
            kept = [each for each in items if nodes.string(each.value) not in columns]
            if kept and len(kept) < len(items):
                kept[-1] = kept[-1].with_changes(comma=items[-1].comma)
                edit.replace(part, part.with_changes(**{field: kept}))
                is_changed = True
    return is_changed


def _drop_at(mistake: Mistake, edit: Edit, statement: CodeStatement, columns: list[str]) -> bool:
    """Returns whether the statement handles a table that has them."""
    program, split = mistake.program, mistake.split
    features = split.arrays[0] if statement is split.statement else statement.value
    if statement is not split.statement and isinstance(statement.target, cst.Tuple) and isinstance(features, cst.Tuple):
        features = features.elements[0].value  # `X, y = ...`
    given = mistake.table(features, statement) if features else None
    present = [name for name in columns if given and name in given.columns]
    if features and present:
        for call in nodes.calls(features, _EXCLUDES):
            listed = nodes.argument(call, 0, "columns", "labels")
            is_of_columns = nodes.called(call) != "drop" or nodes.keywords(call, "columns", "axis")
            if listed and is_of_columns and not nodes.argument(call, None, "inplace"):
                edit.replace(listed, _extended(edit, listed, present))
                return True
        for part in nodes.walk(features):
            if isinstance(part, cst.Attribute) and part.attr.value in ("values", "to_numpy"):
                edit.replace(part.value, f"{nodes.operand(part.value)}.drop(columns={program.quoted_list(present)})")
                return True
    place = statement.beside(split.statement) if statement.function is split.statement.function else statement
    after = mistake.tables_after(place) if statement is not split.statement else {}
    for name in sorted((statement.binds | statement.alters) & after.keys()):
        if present := [column for column in columns if column in after[name].columns]:
            edit.after(place, f"{name} = {name}.drop(columns={program.quoted_list(present)})")
            return True
    return False


def _extended(edit: Edit, listed: cst.BaseExpression, columns: list[str]) -> cst.BaseExpression | str:
    quoted = [edit.program.quoted(name) for name in columns]
    if isinstance(listed, cst.List | cst.Tuple):
        return f"[{', '.join([*(nodes.code(each.value) for each in listed.elements), *quoted])}]"
    is_one_name = nodes.string(listed) is not None or any(
        nodes.key(each.target) == nodes.key(listed) and nodes.string(each.value) is not None
        for each in edit.program.statements
        if each.target
    )
    return f"[{'' if is_one_name else '*'}{nodes.code(listed)}, {', '.join(quoted)}]"
