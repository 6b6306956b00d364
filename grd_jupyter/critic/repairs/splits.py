"""The places where the code divides its rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import libcst as cst

from grd_jupyter.critic.repairs import nodes
from grd_jupyter.critic.repairs.editing import Edit
from grd_jupyter.critic.repairs.program import CodeStatement, Program

TRAIN_TEST_SPLIT = "sklearn.model_selection.train_test_split"
_USUAL_FOLDS = "5"


@dataclass(frozen=True)
class SplitCall:
    statement: CodeStatement
    call: cst.Call
    arrays: list[cst.BaseExpression]
    """What is divided: the features and the labels, or a table with both."""


@dataclass(frozen=True)
class Holdout(SplitCall):
    """`train, test = train_test_split(table)`. Each array has a variable on each side."""

    train: list[str]
    test: list[str]

    def to_train(self) -> dict[str, str]:
        return dict(zip(map(nodes.code, self.arrays), self.train, strict=True))

    def to_test(self) -> dict[str, str]:
        return dict(zip(map(nodes.code, self.arrays), self.test, strict=True))


@dataclass(frozen=True)
class CrossValidation(SplitCall):
    """`cross_val_score(model, X, y)`, and its like."""

    model: cst.BaseExpression


@dataclass(frozen=True)
class FoldLoop(SplitCall):
    """`for train, test in folds.split(X, y):`"""


def find(program: Program) -> Iterator[SplitCall]:
    for statement in program.statements:
        target, value = statement.target, statement.value
        if isinstance(value, cst.Call) and nodes.called(value) == "train_test_split":
            arrays = nodes.positional(value)
            parts = (
                [nodes.code(each.value) for each in target.elements] if isinstance(target, cst.Tuple | cst.List) else []
            )
            if arrays and len(parts) == 2 * len(arrays):
                yield Holdout(statement, value, arrays, parts[::2], parts[1::2])
        for call in statement.calls("cross_val_score|cross_validate|cross_val_predict"):
            if (model := nodes.argument(call, 0, "estimator")) and (arrays := nodes.features_and_labels(call, 1)):
                yield CrossValidation(statement, call, arrays, model)
        if isinstance(statement.node, cst.For) and isinstance(statement.node.target, cst.Tuple):
            for call in statement.calls("split")[:1]:
                if (arrays := nodes.features_and_labels(call)) and nodes.string(arrays[0]) is None:
                    yield FoldLoop(statement, call, arrays)


def _splitter(program: Program, split: SplitCall) -> tuple[cst.BaseExpression | None, cst.BaseExpression | None]:
    """As the split is given it, and as it was made."""
    given = nodes.receiver(split.call) if isinstance(split, FoldLoop) else nodes.argument(split.call, None, "cv")
    return given, program.resolved(given, split.statement) if given else None


def _number_of_folds(splitter: cst.BaseExpression | None) -> str:
    number = nodes.argument(splitter, 0, "n_splits") if isinstance(splitter, cst.Call) else splitter
    return nodes.code(number) if number else _USUAL_FOLDS


def change_folds(edit: Edit, split: SplitCall, splitter: str, groups: str | None = None) -> None:
    """Has a cross-validation use the class `splitter` of scikit-learn."""
    name = edit.imported(f"sklearn.model_selection.{splitter}", split.statement)
    own, made = _splitter(edit.program, split)
    folds = nodes.code(own) if own and nodes.called(made) == splitter else f"{name}({_number_of_folds(made)})"
    if isinstance(split, FoldLoop):
        edit.replace(
            split.call, f"{folds}.split({nodes.listed(*split.arrays)}{f', groups={groups}' if groups else ''})"
        )
    else:
        edit.replace(split.call, nodes.with_keywords(split.call, cv=folds, groups=groups))


def put_before_model(edit: Edit, split: SplitCall, steps: list[str], library: str = "sklearn") -> None:
    """Has each fold of a cross-validation fit these steps, in a pipeline with its model."""
    models = [(split.statement, split.model)] if isinstance(split, CrossValidation) else []
    for statement in edit.program.inside(split.statement):
        for fit in statement.calls("fit"):
            if model := nodes.receiver(fit):
                models.append(
                    (edit.program.definition(model, statement) or statement, edit.program.resolved(model, statement))
                )
    for statement, model in models[-1:]:
        pipeline = edit.imported(f"{library}.pipeline.make_pipeline", statement)
        edit.replace(model, f"{pipeline}({', '.join(steps)}, {nodes.code(model)})")
