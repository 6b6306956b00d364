"""Columns that could name a person or a device, in the model's table or in a table that it has a key to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from grd_jupyter.critic.screens.results import DataScreen
from grd_jupyter.critic.trace.builder import TraceBuilder
from grd_jupyter.critic.trace.datasets import Dataset
from grd_jupyter.critic.trace.lookups import MOST_KEY_COLUMNS, lookup_of
from grd_jupyter.explorer.columns import Column
from grd_jupyter.explorer.structure import holds_alike_rows
from grd_jupyter.instrument.events import DataRead
from grd_jupyter.instrument.hashing import Array, hash_rows, sample_positions, sorted_set
from grd_jupyter.instrument.table_storage import ID_ENDINGS

OF_A_PATH = {
    "source folder": "str(path.parent)",
    "file name prefix": f're.sub(r"{ID_ENDINGS[0].pattern}", "", path.stem)',
    "source file": "str(path)",
}
"""These stand for a column, where each person or device has files of their own. With the code that gives each."""
_FEWEST_JOINED, _MOST_JOINED = 1.5, 4
"""On average. Fewer are ids that begin alike by chance, and more are the patients of a clinic."""
_COMPARED_ROWS = 20_000
_FEWEST_GROUPS = 8
_LARGEST_GROUP_SHARE = 0.2
"""A value that more rows share than one fold holds is a category, such as "normal", and no person or device."""
_MOST_IN_ONE_GROUP = 0.5
"""Of the rows, whose class occurs in no other group."""
_GROUPS_PER_CATEGORY = 1.05
"""Not quite one each: two makers may have a model of the same name."""


def codes(values: Array) -> Array:
    """A number from 0 for each distinct value, and -1 for a missing one."""
    return np.where(np.isnan(values), -1, np.unique(values, return_inverse=True)[1])


def unused_group_columns(builder: TraceBuilder, screen: DataScreen) -> Iterator[tuple[str, Array]]:
    """With a code for each row of the data."""
    dataset = builder.datasets[screen.origin]
    others = [each for each in builder.datasets if each is not dataset and each.is_read]
    numbers = _numbers_of_entities(dataset, screen)
    for name in dict.fromkeys([screen.label_entity, *screen.likely_groups, *dataset.of_kind("text"), *numbers]):
        if name and name != screen.target and name not in screen.features:
            values = _as_groups(builder, dataset, name)
            if values is not None and not _is_given_by_name(dataset, screen, values):
                yield name, codes(values)
    for name, files in _by_path(dataset).items():
        if _could_name_entities(files) and not (_are_pages(dataset) or _is_given_by_name(dataset, screen, files)):
            yield name, codes(files)
    # Each stride has the number of its recording, and only the table of recordings says whose that is.
    others = [each for each in others if set(each.names).isdisjoint(screen.features)]  # the model is told the shop
    for name in dict.fromkeys(name for other in others for name in other.of_kind("text")):
        if name not in dataset.kinds and not _may_be_an_input(name, screen):
            lookup = lookup_of(name, dataset, others)
            values = lookup.column(name) if lookup else None
            if values is not None and _could_name_entities(values) and not _is_given_by_name(dataset, screen, values):
                yield name, codes(values)


def _by_path(dataset: Dataset) -> dict[str, Array]:
    """For each of `OF_A_PATH` that groups the rows in a way of its own, a number for each row."""
    found: dict[str, Array] = {}
    if len(dataset.parts) < _FEWEST_GROUPS:
        return found
    paths = [Path(part.path or str(at)) for at, part in enumerate(dataset.parts)]
    names = {
        "source folder": [str(path.parent) for path in paths],
        "file name prefix": [ID_ENDINGS[0].sub("", path.stem) for path in paths],
        "source file": [str(path) for path in paths],
    }
    for name in OF_A_PATH:
        numbers = pd.factorize(np.array(names[name]))[0].astype(float)
        values = np.repeat(numbers, [part.rows for part in dataset.parts])
        found = {other: each for other, each in found.items() if not np.array_equal(each, values)} | {name: values}
    return found


def _are_pages(dataset: Dataset) -> bool:
    """Files that continue one sorted table, as a month's rows or a page of an export do."""
    columns = (Column(name, dataset.column(name)) for name in dataset.of_kind("number", "time")[:MOST_KEY_COLUMNS])
    return any(column.monotonic and len(column.distinct) > len(dataset.parts) for column in columns)


def are_told_by(inputs: Array, groups: Array) -> bool:
    """Whether the inputs that are the same within each group tell them apart, as the dummies of a city's name do."""
    _, first, own = np.unique(groups, return_index=True, return_inverse=True)
    of_groups = inputs[first][:, (inputs[first][own] == inputs).all(axis=0)]
    return bool(of_groups.size) and len(sorted_set(hash_rows(of_groups))) == len(first)


def _numbers_of_entities(dataset: Dataset, screen: DataScreen) -> list[str]:
    """A model may learn each wearer's own slope, although all wearers sleep about equally long."""
    ids = sample_positions(dataset.rows, _COMPARED_ROWS)
    columns = [Column(name, dataset.column(name)[ids]) for name in dataset.of_kind("number")[:MOST_KEY_COLUMNS]]
    features = [column for column in columns if column.name in screen.features]
    unused = [column for column in columns if column.name not in (screen.target, *screen.features)]
    return [column.name for column in unused if holds_alike_rows(column, features)]


def are_the_classes(groups: Array, labels: Array) -> bool:
    """As where each species has one file. To keep such a group out of the training is to keep its class out."""
    classes, counts = np.unique(np.unique(np.column_stack([labels, groups]), axis=0)[:, 0], return_counts=True)
    return bool(np.isin(labels, classes[counts == 1]).mean() > _MOST_IN_ONE_GROUP)


def kept_apart(builder: TraceBuilder, origin: int, ids: Array, fitted_rows: int) -> list[Array]:
    """The groupings, such as by patient, of which the split has put each group on one side.

    `ids` are those of the fitted rows and then the scored ones.
    """
    dataset, is_real = builder.datasets[origin], ids >= 0
    is_scored = (np.arange(len(ids)) >= fitted_rows)[is_real]
    names = dict.fromkeys([*dataset.names[:MOST_KEY_COLUMNS], *dataset.of_kind("text")])
    columns = (values for name in names for values in (dataset.column(name), *_stems(builder, dataset, name)))
    groupings = (
        codes(values)[ids] for values in chain(columns, _by_path(dataset).values()) if _could_name_entities(values)
    )
    return [each for each in groupings if _lie_within(each[is_real], is_scored)]


def largest_within(groups: Array, groupings: Sequence[Array]) -> Array | None:
    """Of the groupings that divide these groups further, as patients do clinics, the one with the largest groups."""
    is_used = groups >= 0
    within = [each for each in groupings if _lie_within(each[is_used], groups[is_used])]
    return min(within, key=lambda each: len(np.unique(each[is_used])), default=None)


def _lie_within(smaller: Array, larger: Array) -> bool:
    return _count_pairs(smaller, larger) == len(np.unique(smaller))


def _count_pairs(one: Array, other: Array) -> int:
    return len(sorted_set(hash_rows(np.column_stack([one, other]))))


def id_ending(builder: TraceBuilder, dataset: Dataset, name: str) -> int | None:
    """For a column that gives groups only by the start of its values: which of `ID_ENDINGS` to take off.

    The one that leaves the smaller groups, unless the other joins just a few of those, such as a patient's two eyes.
    """
    if name not in dataset.kinds or _could_name_entities(dataset.column(name)):
        return None
    stems = _stems(builder, dataset, name)
    sizes = {at: len(each) / len(np.unique(each)) for at, each in enumerate(stems) if _could_name_entities(each)}
    if not sizes:
        return None
    smaller, larger = min(sizes, key=sizes.__getitem__), max(sizes, key=sizes.__getitem__)
    return larger if _FEWEST_JOINED <= sizes[larger] / sizes[smaller] <= _MOST_JOINED else smaller


def _as_groups(builder: TraceBuilder, dataset: Dataset, name: str) -> Array | None:
    if _could_name_entities(dataset.column(name)):
        return dataset.column(name)
    ending = id_ending(builder, dataset, name)
    return None if ending is None else np.asarray(_stems(builder, dataset, name)[ending])


def _could_name_entities(values: Array) -> bool:
    sizes = np.unique(values, return_counts=True)[1]
    return _FEWEST_GROUPS <= len(sizes) <= len(values) / 2 and sizes.max() <= _LARGEST_GROUP_SHARE * len(values)


def _may_be_an_input(name: str, screen: DataScreen) -> bool:
    """A joined column counts among the computed ones: by its name, as `name_value`, or by its place alone."""
    return any(each.startswith((name, "input ")) for each in (*screen.engineered, *screen.untraced_inputs))


def _is_given_by_name(dataset: Dataset, screen: DataScreen, groups: Array) -> bool:
    """Whether a category that the model uses says which group a row is in, as a car's model gives its name."""
    for name in dataset.of_kind("text"):
        if name in screen.features:
            category = codes(dataset.column(name))
            most_pairs = min(_GROUPS_PER_CATEGORY * len(np.unique(category)), len(groups) / 2)
            if _count_pairs(category, codes(groups)) <= most_pairs:
                return True
    return False


def _stems(builder: TraceBuilder, dataset: Dataset, name: str) -> Array:
    """For each of `ID_ENDINGS`, each row id less that, as "P07" is of "P07_take3"."""
    if dataset.kinds.get(name) != "text":
        return np.empty((0, dataset.rows))
    raw, pieces = builder.raw, []
    tables = {event.call.key: raw.tables[event.table] for event in raw.events if isinstance(event, DataRead)}
    for part in dataset.parts:
        found = (tables[key].id_stems(at) for key, at in part.readers.get(name, ()) if key in tables)
        unknown = np.full((len(ID_ENDINGS), part.rows), np.nan)
        pieces.append(next((stems for stems in found if stems is not None), unknown))
    return np.concatenate(pieces, axis=1)
