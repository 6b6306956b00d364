"""Rows that belong together are kept on one side of every split."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from grd_jupyter.critic.repairs import nodes, splits
from grd_jupyter.critic.repairs.editing import Edit
from grd_jupyter.critic.repairs.mistake import Mistake, NoRepair
from grd_jupyter.critic.repairs.splits import Holdout, SplitCall
from grd_jupyter.instrument.table_storage import code_for_prefixes

_USUAL_TEST_SIZE = "test_size=0.25"
"""That of `train_test_split`. `GroupShuffleSplit` has another."""

Grouping = Callable[[Edit, SplitCall, str], str]
"""Given the code for a column, gives the code for each row's group."""


def by_column(mistake: Mistake, column: str) -> Iterator[Edit]:
    if _names_a_row(mistake, column):
        ending = next((each.id_ending for each in mistake.context.relatives("entities") if each.column == column), 0)
        description = f"Split by the start of {column}."
        yield keep_together(mistake, column, description, lambda _, __, ids: code_for_prefixes(ids, ending))
    else:
        yield keep_together(mistake, column, f"Split by {column}.")


def _names_a_row(mistake: Mistake, column: str) -> bool:
    return any(column in table.mostly_unique for tables in mistake.survey().after.values() for table in tables.values())


def by_join_key(mistake: Mistake) -> Iterator[Edit]:
    for call in mistake.statement.calls("merge|join"):
        keys = nodes.argument(call, None, "on", "left_on")
        for column in [name for part in (nodes.walk(keys) if keys else ()) if (name := nodes.string(part))][:1]:
            yield keep_together(mistake, column, f"Split by {column}, which the join repeats.")


def keep_together(mistake: Mistake, column: str, description: str, grouping: Grouping | None = None) -> Edit:
    edit, is_changed = Edit(mistake.program, description), False
    for split in mistake.splits:
        if not (groups := _column_for(mistake, edit, split, column)):
            continue
        if grouping:
            edit.before(split.statement, f"{edit.fresh('groups')} = {grouping(edit, split, groups)}")
            groups = edit.fresh("groups")
        if isinstance(split, Holdout):
            _hold_out_groups(mistake, edit, split, groups)
        else:
            splits.change_folds(edit, split, "GroupKFold", groups)
        is_changed = True
    if not is_changed:
        raise NoRepair(f"no split was found whose rows can be matched with {column}")
    return edit


def _column_for(mistake: Mistake, edit: Edit, split: SplitCall, column: str) -> str | None:
    """Code for the column's values in the rows that the split divides."""
    at, features, quoted = split.statement, split.arrays[0], edit.program.quoted(column)
    divided = mistake.table(features, at)
    if divided is None:
        return None
    behind = mistake.program.behind(at, *split.arrays)
    for statement in [at, *reversed(behind)]:
        tables = mistake.tables(statement)
        for name in sorted(statement.uses & tables.keys()):
            if column not in tables[name].columns or tables[name].rows != divided.rows:
                continue
            if (now := mistake.tables(at).get(name)) and column in now.columns and now.rows == divided.rows:
                return f"{name}[{quoted}]"
            kept = edit.fresh(f"{column}_of_row" if column.isidentifier() else "group_of_row")  # it is dropped here
            edit.before(statement, f"{kept} = {name}[{quoted}]")
            return kept
    holders = [
        name for name, table in mistake.tables(at).items() if column in table.columns and table.rows > divided.rows
    ]
    if holders and mistake.is_pandas(features, at):
        return f"{holders[0]}.loc[{nodes.root(features)}.index, {quoted}]"
    return None


def _hold_out_groups(mistake: Mistake, edit: Edit, split: Holdout, groups: str) -> None:
    at = split.statement
    options = nodes.keywords(split.call, "test_size", "train_size") or [_USUAL_TEST_SIZE]
    options += nodes.keywords(split.call, "random_state") or [f"random_state={mistake.seed}"]
    splitter = f"{edit.imported('sklearn.model_selection.GroupShuffleSplit', at)}({', '.join(options)})"
    sides = edit.fresh("train_rows"), edit.fresh("test_rows")
    lines = [f"{', '.join(sides)} = next({splitter}.split({nodes.code(split.arrays[0])}, groups={groups}))"]
    for array, train, test in zip(split.arrays, split.train, split.test, strict=True):
        lines.append(f"{train}, {test} = {', '.join(mistake.rows_of(array, at, side) for side in sides)}")
    edit.rewrite(at, *lines)
