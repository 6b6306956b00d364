"""Slips in a single call: a metric's arguments, a missing metric, a filled-in target and a missing seed."""

from __future__ import annotations

from collections.abc import Iterator

import libcst as cst

from grd_jupyter.critic.repairs import nodes
from grd_jupyter.critic.repairs.editing import Edit
from grd_jupyter.critic.repairs.mistake import Mistake

_METRICS = r"\w+_score|\w+_error|log_loss|classification_report|precision_recall_fscore_support"


def pass_the_truth_first(mistake: Mistake) -> Iterator[Edit]:
    for call in mistake.statement.calls(_METRICS):
        given = nodes.positional(call)[:2]
        if len(given) < 2:
            continue
        edit = Edit(mistake.program, "Give the metric the true labels first, and then the predictions.")
        if any(score.swapped and score.site == mistake.finding.site for score in mistake.context.trace.scores):
            edit.replace(given[0], nodes.code(given[1]))
            edit.replace(given[1], nodes.code(given[0]))
        elif nodes.key(given[0]) == nodes.key(given[1]) and mistake.holdouts:
            edit.replace(given[0], mistake.holdouts[-1].test[-1])
        else:
            continue
        yield edit


def print_balanced_accuracy(mistake: Mistake) -> Iterator[Edit]:
    """Before the accuracy's statement, which may be a `return`, or the last line of a cell, whose value is shown."""
    statement, quoted = mistake.statement, mistake.program.quoted
    for call in statement.calls("accuracy_score|score|cross_val_score"):
        edit = Edit(mistake.program, "Print the balanced accuracy too, which counts the classes equally.")
        if nodes.called(call) == "cross_val_score":
            score = f"{nodes.code(nodes.with_keywords(call, scoring=quoted('balanced_accuracy')))}.mean()"
        elif arguments := _truth_and_predictions(call):
            score = f"{edit.imported('sklearn.metrics.balanced_accuracy_score', statement)}({arguments})"
        else:
            continue
        edit.before(statement, f"print({quoted('Balanced accuracy:')}, {score})")
        yield edit


def _truth_and_predictions(call: cst.Call) -> str | None:
    """As arguments for another metric, from `accuracy_score(y, predicted)` or `model.score(X, y)`."""
    if nodes.called(call) == "accuracy_score":
        truth, predicted = nodes.argument(call, 0, "y_true"), nodes.argument(call, 1, "y_pred")
        return nodes.listed(truth, predicted) if truth and predicted else None
    model, given = nodes.receiver(call), nodes.features_and_labels(call)
    if model is None or len(given) != 2:
        return None
    features, labels = given
    return f"{nodes.code(labels)}, {nodes.operand(model)}.predict({nodes.code(features)})"


def drop_rows_without_target(mistake: Mistake) -> Iterator[Edit]:
    """Before the statement that fills the target in."""
    statement, target = mistake.statement, mistake.target
    for name, table in mistake.tables(statement).items():
        if target and table.kind == "frame" and target in table.columns and name in statement.uses:
            options = ", ignore_index=True" if table.counts_rows else ""
            edit = Edit(mistake.program, f"Drop the rows that have no {target}.")
            edit.before(statement, f"{name} = {name}.dropna(subset={mistake.program.quoted_list([target])}{options})")
            yield edit


def seed_generators(mistake: Mistake) -> Iterator[Edit]:
    edit = Edit(mistake.program, "Give each generator a seed.")
    for statement in mistake.program.statements:
        for call in statement.calls("default_rng|RandomState|Random"):
            if not call.args:
                edit.replace(call, f"{nodes.code(call.func)}({mistake.seed})")
    yield edit
