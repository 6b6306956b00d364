"""The column that a model's labels come from, in its own table or in one that its rows have a key to."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from grd_jupyter.critic.context import Context, Fold
from grd_jupyter.critic.screens.pool import Pool
from grd_jupyter.critic.trace.call_matching import target_column
from grd_jupyter.critic.trace.datasets import PRESENCE, Dataset, Lookup, determines, equals
from grd_jupyter.critic.trace.lookups import lookup_by, of_latest_events, possible_lookups
from grd_jupyter.explorer.columns import Column
from grd_jupyter.explorer.structure import could_name_entities
from grd_jupyter.instrument.hashing import Array

_SAMPLED_ROWS = 500
_FEWEST_SHARED_ROWS = 30
_MOST_CLASSES = 20
_FEWEST_RECORDED = 50
"""Test rows. The labels of fewer may follow from some column by chance."""
_ENTITIES_PER_LABEL = 10
"""With fewer values, a column may well be the target, as a dozen species are that the code merges into families."""


@dataclass(frozen=True)
class LabelColumn:
    name: str | None
    """None if no one column gives the labels."""
    entity: str | None = None
    """The column that says whose label a row has, where that is a patient's and the same in all her visits."""


def target_of(fold: Fold, datasets: Sequence[Dataset], declared: str | None) -> LabelColumn:
    """The declared target if the labels follow from it, else the column from which they do.

    A column of another table is added to the model's own.
    """
    source, labels = datasets[fold.trained.origin], fold.fit.target
    if labels is None or labels.ndim != 1:
        return LabelColumn(None)
    sample = fold.trained.sample(_SAMPLED_ROWS)
    ids, sampled = fold.trained.ids[sample], labels[sample]
    follows_declared = declared in source.kinds and determines(source.matrix(ids, [declared]), sampled)[0]
    own = declared if follows_declared else target_column(source, fold.trained, labels)
    if own in source.looked_up:
        return LabelColumn(own, source.looked_up[own].entity)
    related = functools.cache(lambda: list(possible_lookups(source, [each for each in datasets if each.is_read])))
    # Churn follows from the day of each customer's last order, and her other totals may well count that order too.
    is_of_a_total = source.is_aggregate and own and not equals(source.matrix(ids, [own]), sampled)[0]
    if is_of_a_total and not follows_declared and (found := _among_latest_events(source, fold, labels, related())):
        return found
    if own and not follows_declared and (found := _quantity_of_an_entity(source, own, ids, sampled, related)):
        return found
    if own and (follows_declared or not _may_name_entities(source, own, labels)):
        return LabelColumn(own)
    if own and _is_cut(source.column(own)[ids], sampled) and all(lookup.entity != own for lookup in related()):
        # With a file for each class, the rows may be numbered on from one file to the next.
        return LabelColumn(None if _is_set_by_file(source, ids, sampled) else own)
    for lookup in related():
        is_presence = determines(lookup.column(PRESENCE)[ids, None], sampled)[0]
        if name := PRESENCE if is_presence else _target_in(lookup, source, fold, labels):
            source.add_looked_up(name, lookup)
            if name != PRESENCE and _may_name_entities(source, name, labels):
                return _behind_a_second_key(source, fold, labels, name, datasets)
            return LabelColumn(name, lookup.entity)
    emptiness = determines(np.isnan(source.matrix(ids, source.stored_names)).astype(float), sampled)
    if emptiness.any():  # churned = left_on.notna()
        return LabelColumn(source.add_emptiness(source.stored_names[emptiness.argmax()]), own)
    return _among_latest_events(source, fold, labels, related()) or LabelColumn(None, own)


def _quantity_of_an_entity(
    source: Dataset, key: str, ids: Array, labels: Array, related: Callable[[], list[Lookup]]
) -> LabelColumn | None:
    """Each battery has a life of its own, which thus follows from its serial number, and is in the table of those."""
    if len(np.unique(labels)) <= _MOST_CLASSES or equals(source.matrix(ids, [key]), labels)[0]:
        return None
    for lookup in (each for each in related() if each.entity == key and each.is_unique):
        for name in lookup.table.of_kind("number"):
            if name not in source.kinds and equals(lookup.column(name)[ids, None], labels)[0]:
                source.add_looked_up(name, lookup)
                return LabelColumn(name, key)
    return None


def _behind_a_second_key(
    source: Dataset, fold: Fold, labels: Array, key: str, datasets: Sequence[Dataset]
) -> LabelColumn:
    """A measurement's wafer gives its lot, and only the table of lots says which were scrapped."""
    for table in (each for each in datasets if each.is_read and each is not source and key in each.stored_names):
        lookup = lookup_by(source, (key,), table, (key,))
        if name := _target_in(lookup, source, fold, labels):
            source.add_looked_up(name, lookup)
            return LabelColumn(name, key)
    return LabelColumn(key, source.looked_up[key].entity)


def recorded_test_labels(context: Context, fold: Fold, source: Dataset, features: Sequence[str]) -> str | None:
    """Their column, where a model learns from labels that a rule gives, and is tested against those of people."""
    pool = Pool.of(context, fold) if fold.prediction >= 0 and len(fold.scored) >= _FEWEST_RECORDED else None
    if pool is None:
        return None
    fitted, scored = np.split(pool.labels, [pool.fitted_rows])
    truths = (score.truth for score in context.trace.scores if score.predictions == (fold.prediction,))
    if not all(np.array_equal(truth, scored) for truth in truths):  # it is scored against the rule too
        return None
    column = target_column(source, fold.scored, scored)
    return column if column not in features and target_column(source, fold.trained, fitted) is None else None


def have_other_labels(fold: Fold, other: Fold) -> bool:
    """Whether two models predict different things, by the rows that both were fitted on. Other units do not count."""
    sides = []
    for each in (fold, other):
        if each.fit.target is None or each.fit.target.ndim != 1:
            return False
        sides.append((each.trained.ids[each.trained.certain], each.fit.target[each.trained.certain]))
    (ids, labels), (other_ids, other_labels) = sides
    shared, places, other_places = np.intersect1d(ids, other_ids, return_indices=True)
    if len(shared) < _FEWEST_SHARED_ROWS:
        return False
    first, second = labels[places], other_labels[other_places]
    return not (determines(first[:, None], second)[0] and determines(second[:, None], first)[0])


def _among_latest_events(source: Dataset, fold: Fold, labels: Array, related: Sequence[Lookup]) -> LabelColumn | None:
    certain = fold.trained.certain
    for lookup in related:
        if latest := of_latest_events(lookup, source, fold.trained.ids[certain], labels[certain]):
            source.add_looked_up(PRESENCE, latest)
            return LabelColumn(PRESENCE, lookup.entity)
    return None


def _may_name_entities(source: Dataset, name: str, labels: Array) -> bool:
    """A diagnosis follows from the patient's number, which is no target for all that."""
    column = Column(name, source.column(name), categorical=source.kinds[name] == "text")
    has_many_values = len(column.distinct) >= _ENTITIES_PER_LABEL * len(np.unique(labels))
    return has_many_values and (column.key or could_name_entities(column))


def _is_set_by_file(source: Dataset, ids: Array, labels: Array) -> bool:
    files = np.searchsorted([part.start for part in source.parts], ids, "right")
    return bool(determines(files[:, None].astype(float), labels)[0])


def _is_cut(values: Array, labels: Array) -> bool:
    """As a score is at a pass mark."""
    known = ~np.isnan(values)
    return Column("labels", labels[known][np.argsort(values[known], kind="stable")]).monotonic


def _target_in(lookup: Lookup, source: Dataset, fold: Fold, labels: Array) -> str | None:
    sides = [rows for rows in (fold.trained, fold.scored) if rows.origin == fold.trained.origin]
    if not lookup.is_unique or any((lookup.rows[rows.ids[rows.certain]] < 0).any() for rows in sides):
        return None
    ids = np.where(fold.trained.ids >= 0, lookup.rows[fold.trained.ids], -1)
    name = target_column(lookup.table, fold.trained.model_copy(update={"ids": ids}), labels)
    return None if name in source.kinds or name in lookup.table_key else name
