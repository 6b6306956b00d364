"""A series is split in the order of time."""

from __future__ import annotations

from collections.abc import Iterator

from grd_jupyter.critic.repairs import nodes, splits
from grd_jupyter.critic.repairs.editing import Edit
from grd_jupyter.critic.repairs.mistake import Mistake
from grd_jupyter.critic.repairs.splits import Holdout


def split_in_order(mistake: Mistake) -> Iterator[Edit]:
    program, column = mistake.program, next(iter(mistake.finding.columns), "")
    edit = Edit(program, "Train on the earlier rows, and score on the later ones.")
    for split in mistake.splits:
        if isinstance(split, Holdout):
            edit.replace(split.call, nodes.with_keywords(split.call, shuffle="False", stratify=None, random_state=None))
        elif nodes.called(split.call) != "cross_val_predict":  # it must predict every row, the earliest too
            splits.change_folds(edit, split, "TimeSeriesSplit")
    sorted_at = -1
    for place, name, table in mistake.whole_tables(mistake.split) if column else ():
        if column in table.columns:
            sorted_at = place.index
            if column not in table.ascending:
                options = [program.quoted(column), f"kind={program.quoted('stable')}"]
                if column not in (*table.dates, *table.numbers):
                    options.append(f"key={edit.imported('pandas', place)}.to_datetime")
                if table.counts_rows:
                    options.append("ignore_index=True")
                edit.after(place, f"{name} = {name}.sort_values({', '.join(options)})")
            break
    for statement in program.behind(mistake.split.statement):
        for call in statement.calls("sample|shuffle") if statement.index > sorted_at else ():
            if nodes.keywords(call, "frac") in (["frac=1"], ["frac=1.0"]):
                edit.replace(call, nodes.receiver(call) or call)
            elif nodes.called(call) == "shuffle" and statement.target:
                edit.replace(call, nodes.listed(*nodes.positional(call)))
    yield edit
