"""What a model's input is made of: columns of the data, and engineered columns such as joined ones and ratios."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from grd_jupyter.critic.context import Fold
from grd_jupyter.critic.screens.target import LabelColumn
from grd_jupyter.critic.trace.builder import TraceBuilder
from grd_jupyter.critic.trace.datasets import LABELS_COLUMN, Dataset, as_float32, determines, equals, is_informative
from grd_jupyter.critic.trace.model import Rows
from grd_jupyter.critic.trace.reader import RawTable
from grd_jupyter.explorer.columns import Column
from grd_jupyter.explorer.structure import could_name_entities
from grd_jupyter.instrument.hashing import Array, digest

AS_CHANGED = " (as changed by the code)"
"""After the name of an input that a column of the data has too."""
_SAMPLE_ROWS = 500
_MOST_STACKED = 50
"""Earlier predictions, and columns of each, that are looked for among the inputs. It only bounds the time."""
_MOST_SEARCHED = 80
"""Inputs for which every column of the data is tried as their source. Further ones count as engineered."""
_MOST_LEVELS_OF_A_DUMMY = 100
"""A rare 0/1 input is a function of any column with many values, by accident."""


@dataclass
class Inputs:
    features: dict[str, bool] = field(default_factory=dict)
    """The data's columns behind it, each with whether that is certain."""
    engineered: dict[str, Array] = field(default_factory=dict)
    """The inputs that no single column gives, with their value for each row of the data that reached the model."""
    summarises_groups: bool = False
    """Some input follows from a column of names and is called otherwise, as each patient's number of visits is."""
    categorical: set[str] = field(default_factory=set)
    prose: set[str] = field(default_factory=set)
    """Of the categorical ones."""
    unseen: list[str] = field(default_factory=list)
    """Inputs whose values were not recorded."""

    def add_features(self, other: Inputs) -> None:
        for name, certain in other.features.items():
            self.features[name] = certain or self.features.get(name, False)

    def add(self, other: Inputs) -> None:
        self.add_features(other)
        self.engineered |= other.engineered
        self.summarises_groups |= other.summarises_groups
        self.categorical |= other.categorical
        self.prose |= other.prose
        self.unseen += other.unseen


def rows_of(builder: TraceBuilder, table: RawTable) -> Rows:
    found = builder.tables.identify(table)
    return Rows(origin=found.origin, ids=found.ids, sure=found.sure, row_hashes=table.row_hashes)


def earlier_forms(builder: TraceBuilder, rows: Rows) -> list[RawTable]:
    """A model's input, and what each step before it was given, from the last step back."""
    return [builder.raw.tables[rows.table], *(step.table for step in builder.tables.lineage.inputs.get(rows.table, []))]


def places_in_form(builder: TraceBuilder, rows: Rows, form: RawTable) -> Array | None:
    """Where these rows are in one of their earlier forms, or -1. A step may have come before the split."""
    if len(form) == len(rows):
        return np.arange(len(rows))
    earlier = rows_of(builder, form)
    if earlier.origin != rows.origin:
        return None
    place = np.full(builder.datasets[rows.origin].rows + 1, -1)
    place[earlier.ids] = np.arange(len(form))
    return np.asarray(place[rows.ids])


def values_in_form(builder: TraceBuilder, rows: Rows, form: RawTable) -> Array | None:
    """The kept columns of one of their earlier forms, for just these rows."""
    if form.values is None:
        return None
    values = builder.raw.view(form.values)
    if len(form) == len(rows):  # no copy
        return values
    places = places_in_form(builder, rows, form)
    return None if places is None else np.asarray(values[places])


def inputs_of(builder: TraceBuilder, fold: Fold, target: LabelColumn) -> Inputs:
    table = builder.raw.tables[fold.trained.table]
    scored_forms = earlier_forms(builder, fold.scored)
    # In the training rows of a stack, such an input may equal the labels. The inputs of its model stand for it.
    stacked, own = _stacked_on(builder, fold), fold.fit.used
    if stacked:
        own = tuple(at for at in own or range(table.width) if at not in stacked)
    found = _explain(builder, table, fold.trained, own, target, scored_forms[:1])
    # The columns that the model picks are the table's own. Those of a sparse one say nothing, so it is followed back.
    is_followed_back = fold.fit.used is None or bool(found.unseen)
    if is_followed_back and table.names is None:
        found = _followed_back(builder, fold, table, found, target)
    for base in {base.prediction: base for base in stacked.values()}.values():
        found.add(inputs_of(builder, base, target))
    if fold.fit.runs_own_code:
        found.features = dict.fromkeys(found.features, False)
    return found


def _followed_back(builder: TraceBuilder, fold: Fold, table: RawTable, found: Inputs, target: LabelColumn) -> Inputs:
    """What was `found` of a table without names, as the steps that made it explain it."""
    steps, scored_forms = builder.tables.lineage.inputs.get(table.key, []), earlier_forms(builder, fold.scored)[1:]
    for at, step in enumerate(steps):
        if step.is_a_block:
            blocks = [each.table for each in steps[at:] if each.is_a_block]
            return _of_blocks(builder, fold, blocks, target)
        used = None if step.fit is None else builder.trace.fits[step.fit].used
        rows = rows_of(builder, step.table)
        if rows.origin == fold.trained.origin:
            # After X = scaler.fit_transform(frame), the frame has the names, and what the step made adds nothing.
            earlier = _explain(builder, step.table, rows, used, target, scored_forms)
            if at == 0 and step.is_expanded and not earlier.unseen:
                found.features = {}  # a rare symptom's flag also follows from the disease's description
            if len(found.features) < min(table.width, step.table.width):
                found.add_features(earlier)
            found = replace(earlier, features=found.features)
        if used is not None:
            break
    return found


def _of_blocks(builder: TraceBuilder, fold: Fold, blocks: list[RawTable], target: LabelColumn) -> Inputs:
    """As in `hstack([word_counts, numbers])`."""
    found, scored_forms = Inputs(), earlier_forms(builder, fold.scored)[1:]
    for block in blocks:
        rows = rows_of(builder, block)
        if rows.origin != fold.trained.origin:
            found.unseen.append("a block of a sparse matrix")
            continue
        own = _explain(builder, block, rows, None, target, scored_forms)
        if block.names is None:
            own = _followed_back(builder, fold, block, own, target)
        found.add(own)
    return found


def _stacked_on(builder: TraceBuilder, fold: Fold) -> dict[int, Fold]:
    """The inputs that are an earlier model's predictions, by position, each with that model's fold."""
    trace, scored = builder.trace, builder.raw.tables[fold.scored.table]
    earlier: dict[str, Fold] = {}
    for at in range(fold.prediction)[-_MOST_STACKED:]:
        call = trace.predictions[at]
        if call.fit is None or trace.fits[call.fit] is fold.fit or len(trace.tables[call.rows]) != len(scored):
            continue
        base = Fold(
            at, trace.fits[call.fit], trace.tables[trace.fits[call.fit].rows], trace.tables[call.rows], call.rows
        )
        for output in call.outputs.values() if base.trained.origin == fold.trained.origin else ():
            columns = as_float32(output.reshape(len(output), -1).T[:_MOST_STACKED])
            earlier |= dict.fromkeys(map(digest, columns), base)
    stacked, rows = {}, np.flatnonzero(fold.scored.ids >= 0)[:_SAMPLE_ROWS]
    for at in scored.kept if earlier else ():
        values = np.asarray(scored.column(at))
        if (key := digest(as_float32(values))) in earlier:
            # A model that is given the answer repeats it, so its predictions equal a column of the data.
            data = builder.datasets[fold.scored.origin].matrix(fold.scored.ids[rows])
            if not determines(data, values[rows]).any():
                stacked[at] = earlier[key]
    return stacked


def _explain(
    builder: TraceBuilder,
    table: RawTable,
    rows: Rows,
    used: tuple[int, ...] | None,
    target: LabelColumn,
    scored_forms: list[RawTable],
) -> Inputs:
    dataset, found = builder.datasets[rows.origin], Inputs()
    positions, sample = table.sample(_SAMPLE_ROWS)
    if not sample.shape[1]:
        return Inputs(unseen=["a sparse or very wide matrix"])
    real = rows.ids[positions] >= 0
    search = _SourceSearch(dataset, rows.ids[positions][real], target, has_lookalikes=rows.sure is not None)
    twins = [other for other in scored_forms if (other.width, other.names) == (table.width, table.names)]
    for at in range(table.width) if used is None else used:
        values = sample[real, at]
        if source := search.source_of(table.name(at) or "", values):
            found.add_features(Inputs(source))
            (column,) = source
            if not table.input_name(at).startswith(column) and _has_names(dataset, column):
                found.summarises_groups = True
        elif source is None and is_informative(values):
            name = table.input_name(at)
            name = name + AS_CHANGED if name in dataset.kinds else name
            # Of a customer's monthly snapshots, the last one in the fit counts, since her label is taken from that.
            found.engineered[name] = _by_row(builder, rows.origin, [*twins[:1], table], at)
            if table.kinds[at] in ("text", "prose"):
                found.categorical.add(name)
            if table.kinds[at] == "prose":
                found.prose.add(name)
    return found


def _has_names(dataset: Dataset, name: str) -> bool:
    return could_name_entities(Column(name, dataset.column(name), categorical=dataset.kinds[name] == "text"))


def _by_row(builder: TraceBuilder, origin: int, tables: list[RawTable], at: int) -> Array:
    column = np.full(builder.datasets[origin].rows + 1, np.nan)  # the last place takes the rows of no origin
    for table in tables:
        rows, whole = rows_of(builder, table), table.column(at)
        if rows.origin == origin and whole is not None:
            column[rows.ids] = whole
        elif rows.origin == origin:
            positions, sample = table.sample(_SAMPLE_ROWS)
            column[rows.ids[positions]] = sample[:, at]
    return column[:-1]


class _SourceSearch:
    def __init__(self, dataset: Dataset, ids: Array, target: LabelColumn, *, has_lookalikes: bool) -> None:
        self._names, self._columns = dataset.names, dataset.matrix(ids)
        self._target, self._has_lookalikes = target.name, has_lookalikes
        self._searched = 0
        # Whatever is known of a patient follows from her number, and is to be screened on its own.
        self._no_causes = {target.name, target.entity, LABELS_COLUMN}

    def source_of(self, name: str, values: Array) -> dict[str, bool] | None:
        """The column of which these values are a function, with whether that is certain; None if there is none."""
        names, columns = self._names, self._columns
        # "colour", or its dummy "colour_red". A name is not enough: the column may have been shifted or overwritten.
        stem = max((each for each in names if name == each or name.startswith(f"{each}_")), key=len, default=None)
        if stem is not None:
            own = columns[:, [names.index(stem)]]
            if equals(own, values)[0] or determines(own, values)[0] or (name == stem and self._has_lookalikes):
                return {stem: True} if name == stem or stem != self._target else None
        if not is_informative(values):
            return None
        if same := [names[at] for at in np.flatnonzero(equals(columns, values))]:
            return {min(same, key=lambda each: each == self._target): True}
        self._searched += 1
        if self._searched > _MOST_SEARCHED:
            return None
        causes = [at for at in np.flatnonzero(determines(columns, values)) if names[at] not in self._no_causes]
        levels = {at: len(np.unique(columns[:, at])) for at in causes}
        simplest = min(levels, key=levels.__getitem__, default=None)
        if simplest is None:
            return None
        may_be_an_accident = len(np.unique(values)) <= 2 and levels[simplest] > _MOST_LEVELS_OF_A_DUMMY
        # The dummy of a renamed column marks the rows of just one of its values.
        if may_be_an_accident and len(np.unique(columns[values == values.max(), simplest])) > 1:
            return None
        return {names[simplest]: len(causes) == 1}
