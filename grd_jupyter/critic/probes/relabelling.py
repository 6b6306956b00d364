"""Giving some scored rows other labels, in the table where those are stored."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from grd_jupyter.critic.context import Fold
from grd_jupyter.critic.probes.runner import Inconclusive, Reruns, exchanged
from grd_jupyter.critic.screens.results import DataScreen
from grd_jupyter.critic.trace.datasets import PRESENCE, Dataset, Lookup, determines, equals
from grd_jupyter.instrument.changes import Changes
from grd_jupyter.instrument.hashing import Array, sample_positions, sorted_set

_COMPARED_ROWS = 2000
_MOST_CLASSES = 50


@dataclass(frozen=True)
class Relabelling:
    changed: Array
    """A mask over the scored rows."""
    changes: Changes
    keeps_counts: bool = True


def relabel(
    fold: Fold, screen: DataScreen, target: str, sequence: Array, start: int | None, reruns: Reruns
) -> Relabelling:
    """From `start` in the `sequence` of the scored rows, or else after its first quarter.

    Where a label is a patient's, all her visits change together, and none does if one of them is a training row.
    """
    source, rows = reruns.datasets[fold.scored.origin], fold.scored
    lookup = source.looked_up.get(target)
    owners = source.keys(lookup.key) if lookup else np.arange(source.rows)
    is_trained = np.isin(owners[rows.ids], owners[fold.trained.ids[fold.trained.ids >= 0]])
    usable = rows.certain & ~is_trained & ~np.isnan(source.column(target)[rows.ids])
    firsts = np.sort(np.unique(owners[rows.ids][sequence], return_index=True)[1])
    later = sequence[firsts[len(firsts) // 4 :] if start is None else firsts[firsts >= start]]
    table, places = source.stored_in(target)
    chosen = sorted_set(places[rows.ids[later[usable[later]]]])

    if lookup and target == PRESENCE:
        is_removed = _entries_to_remove(lookup, chosen[chosen >= 0])
        changed = _enough(np.isin(owners[rows.ids], table.keys(lookup.table_key)[is_removed]) & usable)
        changes = Changes(take_rows=reruns.taking(table, np.flatnonzero(~is_removed)))
        return Relabelling(changed, changes, keeps_counts=False)
    labels, order = table.column(target), exchanged(table, target, chosen)
    changed = _enough((labels[order] != labels)[places[rows.ids]] & usable)
    columns = [target, *_copies_of(target, table, screen, reruns)]
    return Relabelling(changed, Changes(reorder=reruns.reordering(table, columns, order)))


def _entries_to_remove(lookup: Lookup, listed: Array) -> Array:
    """A probe invents no rows, so it can only take some off the list. Half stay, as a score needs both classes."""
    keys = lookup.table.keys(lookup.table_key)
    is_removed = np.isin(keys, keys[listed[::2]])
    if lookup.since:
        column, first = lookup.since
        times = lookup.table.column(column)
        # The code may count its days back from the very last event, so that one stays.
        is_removed &= (times >= first) & (keys != keys[np.nanargmax(times)])
    return is_removed


def _enough(changed: Array) -> Array:
    if changed.sum() < 2:
        raise Inconclusive("too few of the test rows could be told apart and relabelled")
    return changed


def _copies_of(target: str, source: Dataset, screen: DataScreen, reruns: Reruns) -> list[str]:
    """Columns that say the same, as a winner's name and number do. The code may take its labels from either."""
    ids = sample_positions(source.rows, _COMPARED_ROWS)
    others = [other for other in reruns.datasets if other is not source and not other.in_memory]
    kept = {target, *screen.features, *screen.engineered, *screen.ranks}
    kept |= {name for other in others for name in other.stored_names}
    names = [name for name in source.names if name not in kept]
    labels, columns = source.column(target)[ids], source.matrix(ids, names)
    if len(np.unique(labels)) > _MOST_CLASSES:  # in a file that is sorted by price, each id goes with one price too
        return [names[at] for at in np.flatnonzero(equals(columns, labels))]
    return [
        names[at] for at in np.flatnonzero(determines(columns, labels)) if _has_as_many_values(columns[:, at], labels)
    ]


def _has_as_many_values(one: Array, other: Array) -> bool:
    return len(np.unique(one)) == len(np.unique(other))
