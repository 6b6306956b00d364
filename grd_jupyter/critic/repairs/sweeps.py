"""A loop over settings compares them on validation rows, and its winner is scored on the test rows once."""

from __future__ import annotations

from collections.abc import Iterator

import libcst as cst

from grd_jupyter.critic.repairs import nodes
from grd_jupyter.critic.repairs.choosing import hold_out_validation_rows
from grd_jupyter.critic.repairs.editing import Edit
from grd_jupyter.critic.repairs.mistake import Mistake, NoRepair
from grd_jupyter.critic.repairs.program import CodeStatement, Program

_SCORES = r"score|\w+_score|\w+_error|log_loss"
_PREDICTS = "predict|predict_proba|decision_function|score"
_DESCRIPTION = "Compare the settings on validation rows, and score the winner once on the test rows."


def on_validation_rows(mistake: Mistake) -> Iterator[Edit]:
    program, scoring = mistake.program, mistake.statement
    if not scoring.loops:
        return
    loop = scoring.loops[-1]
    body = program.inside(loop)
    changing = {name for each in (loop, *body) for name in each.binds}
    splits = [split for split in mistake.holdouts if split.statement in body]
    if any(nodes.names(split.call) & changing for split in splits):
        raise NoRepair("the loop tries several splits, and none is the right one; report their mean")
    changing -= {name for split in splits for name in split.statement.binds}
    behind = [each for each in [*program.behind(scoring), scoring] if each in body]
    fits = [(each, call) for each in behind for call in each.calls("fit") if not nodes.names(*call.args) & changing]
    if not fits or len(train := nodes.features_and_labels(fits[-1][1])) != 2:
        return
    fitting, fit = fits[-1]
    scores = [(call, _inlined(program, call, scoring, behind, nodes.root(fit))) for call in scoring.calls(_SCORES)]
    for call, whole in scores:
        test = _test_rows(whole)
        if len(test) != 2 or nodes.key(test[0]) == nodes.key(train[0]):
            continue
        for scores_the_winner in (False, True) if _is_scored_later(mistake, loop) else (True,):
            edit = Edit(program, _DESCRIPTION)
            for split in splits:
                edit.remove(split.statement)
                edit.before(loop, nodes.code(split.statement.only or split.call))
            mapping = hold_out_validation_rows(mistake, edit, loop, train).mapping(train, test)
            for statement in body:
                if statement not in [split.statement for split in splits]:
                    edit.substitute(statement.node, mapping)
            if scores_the_winner:
                _score_the_winner(mistake, edit, loop, (fitting, fit), (call, whole), mapping)
            yield edit
        return


def _inlined(
    program: Program, call: cst.Call, at: CodeStatement, statements: list[CodeStatement], model: str
) -> cst.BaseExpression:
    """`accuracy_score(y, model.predict(X))`, where the predictions have a variable of their own."""
    whole: cst.BaseExpression = call
    for each in reversed(statements):
        if (
            isinstance(each.target, cst.Name)
            and each.value
            and each.target.value != model
            and each.calls(_PREDICTS)
            and each is not at
        ):
            whole = nodes.substituted(whole, {each.target.value: nodes.code(each.value)})
    return whole


def _test_rows(score: cst.BaseExpression) -> list[cst.BaseExpression]:
    assert isinstance(score, cst.Call)
    if nodes.called(score) == "score":
        return nodes.features_and_labels(score)
    features = [each for call in nodes.calls(score, _PREDICTS) for each in nodes.features_and_labels(call)]
    return [*features[:1], *[each for each in nodes.positional(score) if not nodes.calls(each, _PREDICTS)][:1]]


def _is_scored_later(mistake: Mistake, loop: CodeStatement) -> bool:
    statements = [mistake.program.at(score.site) for score in mistake.context.trace.scores]
    return any(each and each.index > loop.index and loop not in each.ancestors for each in statements)


def _score_the_winner(
    mistake: Mistake,
    edit: Edit,
    loop: CodeStatement,
    fitted: tuple[CodeStatement, cst.Call],
    scored: tuple[cst.Call, cst.BaseExpression],
    to_validation: dict[str, str],
) -> None:
    program, scoring = mistake.program, mistake.statement
    (_, fit), (call, whole) = fitted, scored
    model = nodes.receiver(fit)
    assert model
    tried, best, final = edit.fresh("tried"), edit.fresh("best_model"), edit.fresh("test_score")
    if scoring.value is call and isinstance(scoring.target, cst.Name):
        score = scoring.target.value
    else:
        score = edit.fresh("validation_score")
        edit.before(scoring, f"{score} = {nodes.code(nodes.substituted(call, to_validation))}")
        edit.replace(call, score)
    edit.before(loop, f"{tried} = []")
    edit.after(scoring, f"{tried}.append(({score}, {edit.imported('sklearn.base.clone', loop)}({nodes.code(model)})))")
    pick = "min" if nodes.called(call).endswith(("_error", "_loss")) else "max"
    fitted_models = {nodes.code(nodes.receiver(each) or model): best for each in nodes.calls(whole, _PREDICTS)}
    label = program.quoted(f"{mistake.claim.name} of the chosen model on the test rows:")
    edit.after(
        loop,
        f"{best} = {pick}({tried}, key=lambda each: each[0])[1].fit({nodes.listed(*nodes.features_and_labels(fit))})",
        f"{final} = {nodes.code(nodes.substituted(whole, fitted_models))}",
        f"print({label}, {final})",
    )
    for statement in program.statements[loop.index :]:
        for log in statement.calls("log_metric|glue") if loop not in statement.ancestors else ():
            name, value = nodes.argument(log, 0, "name", "key"), nodes.argument(log, 1, "value", "data")
            if value and nodes.string(name) == mistake.claim.name:
                edit.replace(value, f"float({final})")
