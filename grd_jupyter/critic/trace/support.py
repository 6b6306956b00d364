"""Whether a table's values bear out a guess at which rows of the data it holds."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from grd_jupyter.critic.trace.datasets import (
    Dataset,
    determines,
    equals,
    is_informative,
)
from grd_jupyter.critic.trace.reader import RawTable
from grd_jupyter.instrument.hashing import Array, sorted_set

_MIN_ROWS_FOR_FUNCTION = 12
"""On fewer rows than this, one column can be a function of another by accident."""
_MIN_CHANGES = 8
"""Values that change less often than this from row to row, like a sorted file's labels, fit many a wrong guess."""
_MIN_IDENTIFIER_SHARE = 1 / 3
"""A column with more distinct values than this share of the rows bears out a guess even on a single row."""
_MIN_DISTINCT_SHARE = 0.7
"""To outweigh a contradiction, the columns that agree must tell more than this share of the rows apart."""
_MAX_OVERWRITTEN_COLUMNS = 2
"""When more named columns than this all contradict a guess, only labels that equal the data's can bear it out."""
_MIN_CHANGES_OF_LABELS_ALONE = 24
"""So many changes from row to row line up with a wrong guess less than once in a million times."""

# These only bound the time that matching takes.
SAMPLED_ROWS = 300
CHECKED_NAMED_COLUMNS = 12
_CHECKED_UNNAMED_COLUMNS = 6


@dataclass
class Support:
    """What a sample of a table's rows says about a guess."""

    agrees: bool = False
    """Some column, or the labels, follow from the guessed rows."""
    contradicted: bool = False
    """Some that should follow from them do not."""
    identifying: list[Array] = field(default_factory=list)
    """The values that agree, and would not if the guess had only kept the rows in their order."""

    def add_equal(self, values: Array) -> None:
        self.agrees = True
        self.identifying.append(values)

    def add_if_explained(self, values: Array, columns: Array, ids: Array) -> bool:
        """Whether `values` are a function of any of `columns`, which are the data's at `ids`."""
        explaining = columns[:, determines(columns, values)]
        if not explaining.size:
            return False
        self.agrees = True
        # df.iloc[24:].reset_index(): the dates of a sorted file rise with those of any other rows in that order.
        if not _is_sorted(explaining[np.argsort(ids)]).any():
            self.identifying.append(values)
        return True

    @property
    def tells_rows_apart(self) -> bool:
        if not self.identifying:
            return False
        rows = np.column_stack(self.identifying)
        return len(np.unique(rows, axis=0)) > _MIN_DISTINCT_SHARE * len(rows)


def support_for(source: Dataset, guessed: Array, table: RawTable, labels: Array | None) -> Support:
    """Compare the table's named columns, then its labels, then any columns, with the guessed rows of the data."""
    support = Support()
    positions, sample = table.sample(SAMPLED_ROWS)
    in_data = guessed[positions] >= 0
    positions, sample = positions[in_data], sample[in_data]
    ids = guessed[positions]
    if not len(ids):
        return support
    has_enough_rows = len(ids) >= _MIN_ROWS_FOR_FUNCTION

    named = [(at, name) for at in range(sample.shape[1]) if (name := table.name(at)) in source.kinds]
    checked = named[:CHECKED_NAMED_COLUMNS]
    originals = source.matrix(ids, [name for _, name in checked])
    are_equal = equals(originals, sample[:, [at for at, _ in checked]])
    lines_up = any(are_equal[number] and are_irregular(sample[:, at]) for number, (at, _) in enumerate(checked))
    for number, (at, name) in enumerate(checked):
        values, column = sample[:, at], originals[:, number : number + 1]
        if are_equal[number]:
            if is_informative(values) or len(source.distinct(name)) > _MIN_IDENTIFIER_SHARE * source.rows:
                support.add_equal(values)
        elif lines_up and source.kinds[name] == "prose":
            continue  # df["text"] = df.text.str.lower()
        elif source.kinds[name] == table.kinds[at] == "time" and _runs_backwards(values, column[:, 0]):
            support.contradicted = True  # a file with the newest row first, after df.sort_values("date")
        # df["fare"] = np.log(df.fare)
        elif not (has_enough_rows and is_informative(values) and support.add_if_explained(values, column, ids)):
            support.contradicted = True
    is_refuted = support.contradicted and not support.agrees and len(named) > _MAX_OVERWRITTEN_COLUMNS
    if not has_enough_rows:
        return support

    columns = source.matrix(ids)
    # df["next_week"] = df.sales.shift(-7).rolling(7).sum(): such labels follow from no column, and say nothing.
    is_settled = not support.contradicted and any(
        are_equal[number] and are_irregular(sample[:, at]) and not _is_periodic(source.column(name)[:SAMPLED_ROWS])
        for number, (at, name) in enumerate(checked)
    )
    if is_settled:
        return support
    if is_refuted:
        # X.div(X.sum(axis=1), axis=0) keeps every name and changes every value.
        if labels is not None and are_irregular(labels[positions]) and equals(columns, labels[positions]).any():
            return Support(agrees=True)
        return support
    if labels is not None and _changes_often(labels[positions]):
        if support.add_if_explained(labels[positions], columns, ids):
            # Irregular labels that all line up outweigh an overwritten column.
            support.contradicted = support.contradicted and _is_periodic(labels[positions])
            return support
        # A file holds the labels, or what they are made from. A table that was made in memory need not.
        support.contradicted = support.contradicted or source.is_data
    if not support.agrees:
        # model.predict(np.log(X.values))
        for values in sample.T[:_CHECKED_UNNAMED_COLUMNS]:
            if _changes_often(values) and not support.add_if_explained(values, columns, ids):
                support.contradicted = True
    return support


def _runs_backwards(values: Array, column: Array) -> bool:
    steps = np.diff(values[np.argsort(column, kind="stable")])
    return bool((steps < 0).sum() > (steps > 0).sum())


def has_other_values(source: Dataset, guessed: Array, table: RawTable) -> bool:
    """Whether some column of the table differs from the data's of the same name."""
    positions, sample = table.sample(SAMPLED_ROWS)
    named = {name: at for at in range(sample.shape[1]) if (name := table.name(at)) and name in source.kinds}
    return not equals(source.matrix(guessed[positions], list(named)), sample[:, list(named.values())]).all()


def bears_out(values: Array, column: Array, positions: Array) -> bool:
    """Whether `values` come from these `positions` of `column`. A walk forward may end with a single row."""
    if are_irregular(values):
        return bool(determines(column[positions, None], values)[0])
    tells_rows_apart = len(sorted_set(column)) > _MIN_DISTINCT_SHARE * len(column)
    return tells_rows_apart and bool(equals(column[positions, None], values)[0])


def _is_sorted(columns: Array) -> Array:
    """For each of `columns`, whether it never rises or never falls."""
    with np.errstate(invalid="ignore"):
        steps = np.diff(columns, axis=0)
    return np.asarray(~(steps > 0).any(axis=0) | ~(steps < 0).any(axis=0))


def _changes_often(values: Array) -> bool:
    return is_informative(values) and int(np.count_nonzero(np.diff(values))) >= _MIN_CHANGES


def are_irregular(labels: Array) -> bool:
    changes = int(np.count_nonzero(np.diff(labels)))
    return changes >= _MIN_CHANGES_OF_LABELS_ALONE and not _is_periodic(labels)


def _is_periodic(values: Array) -> bool:
    return any(np.array_equal(values[lag:], values[:-lag]) for lag in range(1, len(values) // 2))
