"""Resampling that was done before the split is done after it, on the training rows."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable, Iterator

import libcst as cst

from grd_jupyter.critic.repairs import nodes, splits
from grd_jupyter.critic.repairs.editing import Edit
from grd_jupyter.critic.repairs.mistake import Mistake
from grd_jupyter.critic.repairs.program import CodeStatement
from grd_jupyter.critic.repairs.splits import Holdout, SplitCall

_MOVED = "Resample the training rows only, after the split."
_REMOVED = "Leave out the resampling before the split."
_COMMENT = "  # the training rows only"


def move_sampler(mistake: Mistake) -> Iterator[Edit]:
    """For a sampler of imbalanced-learn."""
    statement, program = mistake.statement, mistake.program
    for call in statement.calls("fit_resample|fit_sample")[:1]:
        sampler, arrays = nodes.receiver(call), nodes.features_and_labels(call)
        if sampler is None:
            continue
        if later := mistake.splits_after(statement):
            edit = Edit(program, _MOVED)
            _take_out(edit, statement, call, nodes.listed(*arrays))
            for split in later:
                is_in_reach = statement.function in (None, split.statement.function)
                named = sampler if is_in_reach else program.resolved(sampler, statement)
                _resample_training_rows(edit, split, nodes.code(named))
            yield edit
        edit = Edit(program, _REMOVED)
        _take_out(edit, statement, call, nodes.listed(*arrays))
        yield edit


def move_copying(mistake: Mistake) -> Iterator[Edit]:
    """For `sklearn.utils.resample`, and `sample(replace=True)` of pandas."""
    program, split = mistake.program, mistake.split
    draws = [
        (statement, call, drawn_from)
        for statement in program.behind(split.statement, *split.arrays)
        for call in statement.calls("resample|sample")
        if (drawn_from := _drawn_from(call))
    ]
    if not draws:
        return

    def without_copies(description: str, then: Callable[[Edit, SplitCall], object] | None = None) -> Edit:
        edit = Edit(program, description)
        for statement, call, drawn_from in draws:
            _take_out(edit, statement, call, drawn_from)
        for each in mistake.splits_after(draws[0][0]) if then else ():
            assert then
            then(edit, each)
        return edit

    if importlib.util.find_spec("imblearn") and len(split.arrays) > 1:
        yield without_copies(_MOVED, lambda edit, each: _oversample(mistake, edit, each))
    elif isinstance(split, Holdout):
        yield without_copies(_MOVED, lambda edit, each: _draw_evenly(mistake, edit, each))
    yield without_copies(_REMOVED)


def _drawn_from(call: cst.Call) -> str | None:
    """The code for what a draw with replacement draws from."""
    replace, table = nodes.argument(call, None, "replace"), nodes.receiver(call)
    if nodes.called(call) == "resample":
        arrays = nodes.positional(call)
        is_of_a_series = not arrays or nodes.string(arrays[0]) is not None  # `prices.resample("D")`
        return None if is_of_a_series else nodes.listed(*arrays)
    if table is None or replace is None or nodes.code(replace) == "False":
        return None
    if isinstance(table, cst.Call) and nodes.called(table) == "groupby":
        table = nodes.receiver(table) or table
    return nodes.code(table)


def _take_out(edit: Edit, statement: CodeStatement, call: cst.Call, given: str) -> None:
    """The call gives way to what it was given."""
    if statement.value is not call:
        edit.replace(call, f"({given})" if isinstance(cst.parse_expression(given), cst.Tuple) else given)
    elif statement.target and nodes.key(statement.target).strip("()") == nodes.key(given):
        edit.remove(statement)
    else:
        edit.replace(call, given)


def _resample_training_rows(edit: Edit, split: SplitCall, sampler: str) -> None:
    if isinstance(split, Holdout):
        train = ", ".join(split.train[:2])
        edit.after(split.statement, f"{train} = {sampler}.fit_resample({train}){_COMMENT}")
    else:
        splits.put_before_model(edit, split, [sampler], "imblearn")


def _oversample(mistake: Mistake, edit: Edit, split: SplitCall) -> None:
    name = edit.imported("imblearn.over_sampling.RandomOverSampler", split.statement)
    _resample_training_rows(edit, split, f"{name}(random_state={mistake.seed})")


def _draw_evenly(mistake: Mistake, edit: Edit, split: SplitCall) -> None:
    """With pandas or scikit-learn alone."""
    if not isinstance(split, Holdout):
        return
    train, seed = ", ".join(split.train), f"random_state={mistake.seed}"
    if len(split.train) > 1:
        resample = edit.imported("sklearn.utils.resample", split.statement)
        weights = edit.imported("sklearn.utils.class_weight.compute_sample_weight", split.statement)
        weights += f"({edit.program.quoted('balanced')}, {split.train[1]})"
        edit.after(split.statement, f"{train} = {resample}({train}, sample_weight={weights}, {seed}){_COMMENT}")
    elif mistake.target:
        target = edit.program.quoted(mistake.target)
        draw = f"sample({train}[{target}].value_counts().max(), replace=True, {seed})"
        edit.after(split.statement, f"{train} = {train}.groupby({target}).{draw}{_COMMENT}")
