"""What the code computes by hand from all the labels is computed from the training rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import libcst as cst

from grd_jupyter.critic.repairs import nodes, splits, training_rows
from grd_jupyter.critic.repairs.editing import Edit
from grd_jupyter.critic.repairs.mistake import Mistake
from grd_jupyter.critic.repairs.program import CodeStatement
from grd_jupyter.critic.repairs.splits import Holdout

_RANKS_FEATURES = "f_classif|f_regression|chi2|mutual_info_classif|mutual_info_regression|r_regression"


@dataclass(frozen=True)
class _Grouping:
    """`table.groupby(by)[...]`, and the call that is made on that."""

    statement: CodeStatement
    groupby: cst.Call
    table: cst.BaseExpression
    by: cst.BaseExpression
    call: cst.Call

    @property
    def ungrouped(self) -> str:
        """`table["age"]`, for `table.groupby("sex")["age"]`."""
        return nodes.code(
            nodes.substituted(
                nodes.receiver(self.call) or self.table, {nodes.code(self.groupby): nodes.code(self.table)}
            )
        )

    @property
    def keys(self) -> str:
        return (
            f"{nodes.operand(self.table)}[{nodes.code(self.by)}]" if nodes.string(self.by) else nodes.operand(self.by)
        )

    @property
    def statistic(self) -> str | None:
        """`mean`, for `transform("mean")`."""
        return nodes.string(nodes.argument(self.call, 0)) if nodes.called(self.call) == "transform" else None


def from_training_rows(mistake: Mistake) -> Iterator[Edit]:
    split = mistake.split
    behind = mistake.program.behind(split.statement, split.arrays[0])
    behind += [each for each in mistake.program.behind(mistake.fit) if each not in behind]
    groupings = list(_groupings(behind))
    by_class = [each for each in groupings if _is_target(mistake, each.by, each.statement)]
    if by_class:
        yield _without_classes(mistake, by_class)
    encodings = [each for each in groupings if each not in by_class and _is_target(mistake, each.call, each.statement)]
    if isinstance(split, Holdout):
        yield from _on_training_rows(mistake, split, encodings, behind)
    elif encodings:
        yield from _in_a_pipeline(mistake, encodings[0])


def _groupings(statements: list[CodeStatement]) -> Iterator[_Grouping]:
    for statement in statements:
        for groupby in statement.calls("groupby"):
            table, by = nodes.receiver(groupby), nodes.argument(groupby, 0, "by")
            around = [call for call in statement.calls() if call is not groupby and groupby in nodes.walk(call.func)]
            if table and by and around:
                yield _Grouping(statement, groupby, table, by, around[-1])


def _is_target(mistake: Mistake, expression: cst.BaseExpression, at: CodeStatement) -> bool:
    """Whether it names the target's column, or the variable that holds the labels."""
    parts = list(nodes.walk(expression))
    words = {nodes.string(part) for part in parts} | {
        part.attr.value for part in parts if isinstance(part, cst.Attribute)
    }
    words |= {nodes.string(mistake.program.resolved(part, at)) for part in parts if isinstance(part, cst.Name)}
    labels = {each.value for each in mistake.split.arrays[1:] if isinstance(each, cst.Name)}
    return mistake.target in words - {None} or bool(nodes.names(expression) & labels)


def _without_classes(mistake: Mistake, groupings: list[_Grouping]) -> Edit:
    """As where gaps are filled with the mean of each row's own class."""
    edit = Edit(mistake.program, "Compute the statistic without regard to the label.")
    for each in groupings:
        if each.statistic:
            edit.replace(each.call, f"{each.ungrouped}.{each.statistic}()")
        elif nodes.called(each.call) in ("transform", "apply") and each.call.args:
            edit.replace(each.call, f"{each.ungrouped}.pipe({nodes.code(each.call.args[0].value)})")
    return edit


def _on_training_rows(
    mistake: Mistake, split: Holdout, encodings: list[_Grouping], behind: list[CodeStatement]
) -> Iterator[Edit]:
    rankings = [(each, call) for each in behind for call in each.calls(f"corr|corrwith|{_RANKS_FEATURES}")]
    statements = [*(each.statement for each in encodings), *(statement for statement, _ in rankings)]
    if not statements:
        return
    edit = Edit(mistake.program, "Compute what uses the labels from the training rows only.")
    rows = training_rows.define(mistake, edit, split, min(statements, key=lambda each: each.index))
    for each in encodings:
        table = nodes.operand(each.table)
        own = {nodes.code(each.table): f"{table}.iloc[{rows}]"}
        overall = each.ungrouped.replace(table, f"{table}.iloc[{rows}]", 1)
        grouped = nodes.code(nodes.substituted(nodes.receiver(each.call) or each.groupby, own))
        if each.statistic:
            rates = f"{grouped}.{each.statistic}()"
            edit.replace(each.call, f"{each.keys}.map({rates}).fillna({overall}.{each.statistic}())")
            continue
        edit.substitute(each.groupby, own)
        # A category that only the test rows have gets the mean of all.
        for user in behind:
            for call in user.calls("map"):
                if each.call in nodes.walk(call) or any(nodes.names(arg) & each.statement.binds for arg in call.args):
                    filled = cst.Call(
                        cst.Attribute(call, cst.Name("fillna")), [cst.Arg(cst.parse_expression(f"{overall}.mean()"))]
                    )
                    edit.replace(call, filled)
    for statement, call in rankings:
        tables = [nodes.receiver(call)] if nodes.called(call).startswith("corr") else []
        for table_given in filter(
            None, [*tables, *(each for each in nodes.positional(call)[:2] if nodes.string(each) is None)]
        ):
            edit.replace(table_given, mistake.rows_of(table_given, statement, rows))
    yield edit


def _in_a_pipeline(mistake: Mistake, encoding: _Grouping) -> Iterator[Edit]:
    """The column holds the category itself, and each fold learns its rates."""
    program, split = mistake.program, mistake.split
    swap = mistake.context.label_swaps
    columns = [name for each in swap for name in each.columns]
    makers = [
        each
        for each in program.behind(split.statement)
        if isinstance(each.target, cst.Subscript) and nodes.string(nodes.index(each.target)) in columns
    ]
    for maker in makers[:1]:
        assert isinstance(maker.target, cst.Subscript) and maker.value
        edit = Edit(program, "Learn the target encoding inside each fold.")
        edit.replace(maker.value, encoding.keys)
        encoder = edit.imported("sklearn.preprocessing.TargetEncoder", split.statement)
        by_column = edit.imported("sklearn.compose.make_column_transformer", split.statement)
        column = nodes.code(maker.target.slice[0])
        step = f"{by_column}(({encoder}(), [{column}]), remainder={program.quoted('passthrough')})"
        splits.put_before_model(edit, split, [step])
        yield edit
