"""What was chosen on the test rows is chosen on validation rows: a stopping round, a cut-off, or a search's winner."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import libcst as cst

from grd_jupyter.critic.repairs import nodes
from grd_jupyter.critic.repairs.editing import Edit
from grd_jupyter.critic.repairs.mistake import Mistake
from grd_jupyter.critic.repairs.program import CodeStatement, Program
from grd_jupyter.critic.repairs.splits import TRAIN_TEST_SPLIT

_VALIDATION_SIZE = 0.25
_WATCHED = ("eval_set", "validation_data", "valid_sets", "evals")
_CONTAINERS = "Dataset|DMatrix|QuantileDMatrix|Pool"


@dataclass(frozen=True)
class Validation:
    """The variables for the features and the labels of the two parts of the training rows."""

    fitted: list[str]
    held_out: list[str]

    def mapping(self, train: list[cst.BaseExpression], test: list[cst.BaseExpression]) -> dict[str, str]:
        return dict(zip(map(nodes.code, [*train, *test]), [*self.fitted, *self.held_out], strict=True))


def hold_out_validation_rows(
    mistake: Mistake, edit: Edit, at: CodeStatement, train: list[cst.BaseExpression]
) -> Validation:
    names = [edit.fresh(name) for name in ("X_fit", "X_val", "y_fit", "y_val")]
    is_shuffled = any("shuffle=False" not in nodes.keywords(each.call, "shuffle") for each in mistake.holdouts)
    options = f"test_size={_VALIDATION_SIZE}, " + (f"random_state={mistake.seed}" if is_shuffled else "shuffle=False")
    if any(nodes.argument(each.call, None, "stratify") for each in mistake.holdouts):
        options += f", stratify={nodes.code(train[1])}"
    edit.before(at, f"{', '.join(names)} = {edit.imported(TRAIN_TEST_SPLIT, at)}({nodes.listed(*train)}, {options})")
    return Validation(names[::2], names[1::2])


def stop_on_validation_rows(mistake: Mistake) -> Iterator[Edit]:
    program = mistake.program
    edit = Edit(program, "Stop early on validation rows that are cut from the training rows.")
    for statement in program.statements:
        for call in statement.calls("fit|train"):
            watched = nodes.argument(call, None, *_WATCHED)
            # `model.fit(X, y)`, or a booster's `train(settings, data)`
            data = nodes.argument(call, 1 if nodes.called(call) == "train" else 0, "X", "x", "train_set", "dtrain")
            if watched is None or data is None:
                continue
            train = _features_and_labels(program, data, statement) or nodes.features_and_labels(call)
            pairs = {
                part: pair
                for part in _members(program.resolved(watched, statement))
                if (pair := _features_and_labels(program, part, statement))
            }
            others = [pair for pair in pairs.values() if nodes.key(pair[0]) != nodes.key(train[0])]
            if len(train) != 2 or not others:
                continue
            mapping = hold_out_validation_rows(mistake, edit, statement, train).mapping(train, others[-1])
            for part in [data, *pairs]:  # a container of the test rows may still be needed to predict them
                made = program.resolved(part, statement)
                if nodes.calls(made, _CONTAINERS):
                    inner = nodes.substituted(made, mapping)
                    assert isinstance(inner, cst.Call)
                    mapping[nodes.code(part)] = nodes.code(nodes.with_keywords(inner, reference=None))
            for each in call.args:
                value = program.resolved(watched, statement) if each.value is watched else each.value
                if any(nodes.matches(value, mapping)):
                    edit.replace(each.value, nodes.substituted(value, mapping))
    yield edit


def _members(watched: cst.BaseExpression) -> list[cst.BaseExpression]:
    """Of `(X, y)`, `[(X, y)]`, `[data]` or `[(data, "name")]`."""
    members = [each.value for each in watched.elements] if isinstance(watched, cst.List) else [watched]
    return [
        each.elements[0].value if isinstance(each, cst.Tuple) and nodes.string(each.elements[-1].value) else each
        for each in members
    ]


def _features_and_labels(program: Program, data: cst.BaseExpression, at: CodeStatement) -> list[cst.BaseExpression]:
    """Of a pair, or of a booster's container."""
    made = program.resolved(data, at)
    if isinstance(made, cst.Tuple):
        return [each.value for each in made.elements]
    return next((nodes.features_and_labels(call) for call in nodes.calls(made, _CONTAINERS)), [])


def cut_off_from_cross_validation(mistake: Mistake) -> Iterator[Edit]:
    program, context = mistake.program, mistake.context
    predicting = mistake.statement_at(context.trace.predictions[mistake.fold.prediction].site)
    fitting = mistake.fit
    calls, fits = predicting.calls("predict_proba|decision_function"), fitting.calls("fit")
    if not (calls and fits and isinstance(predicting.target, cst.Name) and predicting.value):
        return
    risk, model, train = predicting.target.value, nodes.receiver(fits[0]), nodes.features_and_labels(fits[0])
    choosing = _choosing_the_cut_off(program, predicting, risk)
    labels = {
        name for each in choosing for call in each.calls() if risk in nodes.names(call) for name in _labels_of(call)
    }
    if not (choosing and labels and model and len(train) == 2):
        return
    edit = Edit(program, "Choose the cut-off on cross-validated predictions for the training rows.")
    predict = edit.imported("sklearn.model_selection.cross_val_predict", choosing[0])
    out_of_fold = f"{predict}({nodes.listed(model, *train)}, method={program.quoted(nodes.called(calls[0]))})"
    name = edit.fresh(f"{risk}_train")
    edit.before(
        choosing[0].beside(predicting),
        f"{name} = {nodes.code(nodes.substituted(predicting.value, {nodes.code(calls[0]): out_of_fold}))}",
    )
    for statement in choosing:
        edit.substitute(statement.node, {risk: name} | dict.fromkeys(labels, nodes.code(train[1])))
    yield edit


def _labels_of(metric: cst.Call) -> list[str]:
    is_metric = nodes.called(metric).endswith(("_score", "_curve", "_matrix"))
    return [nodes.code(labels)] if is_metric and (labels := nodes.argument(metric, 0, "y_true")) else []


def _choosing_the_cut_off(program: Program, predicting: CodeStatement, risk: str) -> list[CodeStatement]:
    """The statements that use the predictions to compute a value which they are later compared with."""
    found: set[CodeStatement] = set()
    for statement in program.statements[predicting.index :]:
        for part in statement.parts:
            if isinstance(part, cst.Comparison) and risk in nodes.names(part.left):
                behind = program.behind(statement, part.comparisons[0].comparator)
                found |= {each for each in behind if each.index > predicting.index and risk in each.uses}
                # In a loop over cut-offs, the line that scores each does not name the predictions itself.
                found |= {
                    each for each in behind if each.index > predicting.index and predicting in program.behind(each)
                }
    return sorted(found, key=lambda each: each.index)


def nest_the_search(mistake: Mistake) -> Iterator[Edit]:
    """A search's own best score gives way to that of a cross-validation around the search."""
    program = mistake.program
    edit = Edit(program, "Score the search by a cross-validation around it.")
    for statement in program.statements:
        for part in statement.parts:
            if isinstance(part, cst.Attribute) and part.attr.value == "best_score_":
                fits = [call for each in program.sources(nodes.root(part), statement) for call in each.calls("fit")]
                if fits:
                    nested = edit.imported("sklearn.model_selection.cross_val_score", statement)
                    edit.replace(
                        part, f"{nested}({nodes.listed(part.value, *nodes.features_and_labels(fits[0]))}).mean()"
                    )
    yield edit


def search_on_training_rows(mistake: Mistake) -> Iterator[Edit]:
    statement = mistake.statement
    for split in mistake.holdouts[-1:]:
        edit = Edit(mistake.program, "Search on the training rows only.")
        if split.statement.index > statement.index and split.statement.only:
            edit.remove(split.statement)
            edit.before(statement, nodes.code(split.statement.only))
        for each in (each for call in statement.calls("fit") for each in call.args):
            edit.substitute(each, split.to_train())
        yield edit
