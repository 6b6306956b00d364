"""A scaler, selector or encoder that was fitted on all rows is fitted on the training rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import libcst as cst

from grd_jupyter.critic import leaks
from grd_jupyter.critic.repairs import nodes, splits, training_rows
from grd_jupyter.critic.repairs.editing import Edit, variable_for
from grd_jupyter.critic.repairs.mistake import Mistake
from grd_jupyter.critic.repairs.program import CodeStatement, Program
from grd_jupyter.critic.repairs.splits import Holdout, SplitCall

_DESCRIPTION = "Fit the preprocessing on the training rows only."


@dataclass(frozen=True)
class _Step:
    """`result = transformer.fit_transform(given)`, on one line or with a `fit` on an earlier one."""

    statement: CodeStatement
    fitted_at: CodeStatement
    transformer: cst.BaseExpression
    given: cst.BaseExpression
    has_labels: bool


def fit_on_training_rows(mistake: Mistake) -> Iterator[Edit]:
    yield from _after_the_split(mistake)
    yield from _thawed(mistake)
    yield from _where_they_stand(mistake)


def _step(program: Program, variable: cst.BaseExpression, at: CodeStatement) -> _Step | None:
    statement = next(program.sources(variable.value, at), None) if isinstance(variable, cst.Name) else None
    call = statement.value if statement and isinstance(statement.target, cst.Name) else None
    if statement is None or not isinstance(call, cst.Call) or not (transformer := nodes.receiver(call)):
        return None
    fitted_at, fit = statement, call if nodes.called(call) == "fit_transform" else None
    if nodes.called(call) == "transform":
        if isinstance(transformer, cst.Name):
            fitted_at = next(program.sources(transformer.value, statement), statement)
        fit = next(iter(fitted_at.calls("fit")), None)
    if fit is None or not (given := nodes.features_and_labels(call)):
        return None
    return _Step(
        statement, fitted_at, nodes.receiver(fit) or transformer, given[0], len(nodes.features_and_labels(fit)) > 1
    )


def _chain(program: Program, split: SplitCall) -> list[_Step]:
    """The steps that lead straight to the split's features, in their order."""
    chain: list[_Step] = []
    variable, at = split.arrays[0], split.statement
    while step := _step(program, variable, at):
        chain.insert(0, step)
        variable, at = step.given, step.statement
    return chain


def _after_the_split(mistake: Mistake) -> Iterator[Edit]:
    program = mistake.program
    later = mistake.splits_after(mistake.statement)
    chain = _chain(program, later[0]) if later else []
    if mistake.statement not in [step.fitted_at for step in chain] or any(
        _chain(program, each) != chain for each in later
    ):
        return
    if _is_used_elsewhere(program, chain, later):
        return
    edit, names = Edit(program, _DESCRIPTION), list[str]()
    for step in chain:
        edit.remove(step.statement)
        edit.remove(step.fitted_at)
        if isinstance(step.transformer, cst.Call):
            is_named = step.fitted_at is not step.statement and step.fitted_at.target
            names.append(
                nodes.root(step.fitted_at.target)
                if is_named
                else edit.fresh(variable_for(nodes.called(step.transformer)))
            )
            edit.rewrite(step.fitted_at, f"{names[-1]} = {nodes.code(step.transformer)}")
        else:
            names.append(nodes.code(step.transformer))
    for split in later:
        edit.replace(split.arrays[0], nodes.code(chain[0].given))
        if not isinstance(split, Holdout):
            splits.put_before_model(edit, split, names)
            for statement in program.inside(split.statement):
                edit.substitute(statement.node, {nodes.code(split.arrays[0]): nodes.code(chain[0].given)})
            continue
        train, test = split.train[0], split.test[0]
        for step, name in zip(chain, names, strict=True):
            given = ", ".join(split.train[: 1 + step.has_labels])
            edit.after(
                split.statement, f"{train} = {name}.fit_transform({given})", f"{test} = {name}.transform({test})"
            )
    yield edit


def _is_used_elsewhere(program: Program, chain: list[_Step], later: list[SplitCall]) -> bool:
    """Whether other code computes something from a step's result. Without the step, it would get other values."""
    made = {step.statement for step in chain}
    own = made | {step.fitted_at for step in chain}
    own |= {each for split in later for each in (split.statement, *program.inside(split.statement))}
    results = {name for statement in made for name in statement.binds}
    return any(
        next(program.sources(name, statement), None) in made
        for statement in program.statements
        if statement not in own and (statement.binds or statement.alters)
        for name in statement.uses & results
    )


def _thawed(mistake: Mistake) -> Iterator[Edit]:
    edit = Edit(mistake.program, "Let the pipeline fit its steps again on each training side.")
    frozen = [call for each in mistake.program.statements for call in each.calls("FrozenEstimator") if call.args]
    for call in frozen:
        edit.replace(call, call.args[0].value)
    if frozen:
        yield edit


def _where_they_stand(mistake: Mistake) -> Iterator[Edit]:
    """Each step still transforms all rows, but learns from those that the split will train on."""
    program, split = mistake.program, mistake.split
    if not isinstance(split, Holdout):
        return
    sites = [step.site for step, _ in leaks.steps_that_saw(mistake.context, mistake.fold) if not step.is_sampler]
    statements = sorted({each for site in sites if (each := program.at(site))}, key=lambda each: each.index)
    edit = Edit(program, _DESCRIPTION)
    early = [each for each in statements if each not in _after(program, split)]
    rows = training_rows.define(mistake, edit, split, early[0]) if early else ""
    for statement in statements:
        for call in statement.calls("fit|fit_transform"):
            given, transformer = nodes.features_and_labels(call), nodes.receiver(call)
            if not (given and transformer):
                continue
            if statement in early:
                own = ", ".join(mistake.rows_of(each, statement, rows) for each in given)
            elif nodes.called(call) == "fit_transform" and nodes.names(given[0]) & set(split.test):
                edit.replace(call, f"{nodes.code(transformer)}.transform({nodes.code(given[0])})")
                continue
            else:
                own = ", ".join(nodes.code(nodes.substituted(each, split.to_train())) for each in given)
            then = f".transform({nodes.code(given[0])})" if nodes.called(call) == "fit_transform" else ""
            edit.replace(call, f"{nodes.code(transformer)}.fit({own}){then}")
    yield edit


def _after(program: Program, split: Holdout) -> list[CodeStatement]:
    behind = program.behind(split.statement, *split.arrays)
    return [each for each in program.statements[split.statement.index :] if each not in behind]
