"""Naming the rows that a later split will train on, so that earlier code can learn from those alone."""

from __future__ import annotations

from grd_jupyter.critic.repairs import nodes
from grd_jupyter.critic.repairs.editing import Edit
from grd_jupyter.critic.repairs.mistake import Mistake, NoRepair
from grd_jupyter.critic.repairs.program import CodeStatement
from grd_jupyter.critic.repairs.splits import TRAIN_TEST_SPLIT, Holdout


def define(mistake: Mistake, edit: Edit, split: Holdout, at: CodeStatement) -> str:
    """Returns the variable that holds their positions, from `at` on.

    A split depends only on the number of rows, its options and its seed, so the same call gives the same rows.
    """
    place = at.loops[-1] if at.loops else at
    divided, tables = mistake.table(split.arrays[0], split.statement), mistake.tables(place)
    alike = [name for name, table in tables.items() if divided and table.rows == divided.rows]
    if not alike:
        raise NoRepair("rows are added or dropped between that step and the split")
    alike.sort(key=lambda name: name not in at.uses)
    options = nodes.keywords(split.call, "test_size", "train_size", "shuffle")
    if "shuffle=False" not in options:
        options += nodes.keywords(split.call, "random_state") or [f"random_state={mistake.seed}"]
        if not nodes.argument(split.call, None, "random_state"):
            edit.replace(split.call, nodes.with_keywords(split.call, random_state=mistake.seed))
    if classes := nodes.argument(split.call, None, "stratify"):
        with_target = [name for name in alike if mistake.target in tables[name].columns]
        if nodes.root(classes) in alike or not (with_target and mistake.target):
            options.append(f"stratify={nodes.code(classes)}")
        else:
            options.append(f"stratify={with_target[0]}[{edit.program.quoted(mistake.target)}]")
    rows = edit.fresh("train_rows")
    count = f"len({alike[0]})" if tables[alike[0]].kind != "array" else f"{alike[0]}.shape[0]"
    call = f"{edit.imported(TRAIN_TEST_SPLIT, place)}({', '.join([f'range({count})', *options])})"
    edit.before(place, f"{rows}, _ = {call}  # keep this the same as the split below")
    return rows
