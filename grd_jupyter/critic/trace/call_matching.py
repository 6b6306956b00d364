"""Telling, from values alone, which output went into which call."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from grd_jupyter.critic.trace.datasets import Dataset, equals, explains, is_informative, single
from grd_jupyter.critic.trace.key_matching import all_among, match
from grd_jupyter.critic.trace.model import Fit, Prediction, Rows
from grd_jupyter.critic.trace.reader import RawTable
from grd_jupyter.critic.trace.row_matching import RowIds
from grd_jupyter.instrument.hashing import Array, sample_positions, sorted_set

_LOOK_BACK = 400


def _vectors(prediction: Prediction) -> Iterator[Array]:
    for output in prediction.outputs.values():
        yield output
        if output.ndim == 2:
            yield output[:, -1]
            yield output.argmax(axis=1)


def _is_output(prediction: Prediction, values: Array) -> bool:
    return any(vector.shape == values.shape and np.array_equal(vector, values) for vector in _vectors(prediction))


def _follows(prediction: Prediction, values: Array) -> float:
    """How nearly `values` are a monotone function of the model's output, from 0 to 1."""
    chosen = sample_positions(len(values), 2000)
    values = values[chosen] if values.ndim == 1 else values[chosen, -1]
    best = 0.0
    for vector in _vectors(prediction):
        if vector.ndim == 1 and np.ptp(vector[chosen]) > 0 and np.ptp(values) > 0:
            exact = explains(vector[chosen, None].astype(float), values)[0]
            best = max(best, 1.0 if exact else abs(float(np.corrcoef(vector[chosen], values)[0, 1])) - 1e-6)
    return best


def link(
    predictions: Sequence[Prediction],
    tables: Sequence[Rows],
    truth: Array,
    given: Array,
    side: RowIds | None,
    unscored_from: int,
) -> tuple[tuple[int, ...], bool]:
    """The predictions that a metric was given, and whether it got them in the place of the truth."""
    recent = range(len(predictions) - 1, max(-1, len(predictions) - _LOOK_BACK), -1)
    alike = [at for at in recent if len(tables[predictions[at].rows]) == len(given)]
    for values, swapped in ((given, False), (truth, True)):
        for at in alike:
            if _is_output(predictions[at], values):
                return (at,), swapped

    # Predictions that were collected fold by fold or step by step, perhaps from several models at a time.
    pools: dict[str, list[int]] = {}
    parts: dict[str, dict[int, int]] = {}
    for at in range(len(predictions) - 1, -1, -1):
        call = predictions[at]
        place = call.scope or call.place
        pools.setdefault(place, []).insert(0, at)
        sizes = parts.setdefault(place, {})
        sizes[call.rows] = len(tables[call.rows])
        same_rows_follow = at > 0 and (predictions[at - 1].place, predictions[at - 1].rows) == (call.place, call.rows)
        if len(sizes) > 1 and not same_rows_follow and sum(sizes.values()) == len(given):
            ids = np.concatenate([tables[rows].ids for rows in sizes])
            if len({tables[rows].origin for rows in sizes}) > 1 or len(sorted_set(ids)) > 0.6 * len(ids):
                return tuple(pools[place]), False
        if len(sizes) > 1 and sum(len(tables[predictions[each].rows]) for each in pools[place]) == len(given) < 2000:
            return tuple(pools[place]), False  # single rows, some of which look alike

    on_side = [at for at in alike if side and np.array_equal(tables[predictions[at].rows].ids, side.ids)]
    with np.errstate(all="ignore"):
        nearness = [(_follows(predictions[at], given), at) for at in (on_side or alike)[:30]]
    best = max((pair for pair in nearness if pair[0] > 0.5), default=None)
    if best is None and alike and alike[0] >= unscored_from:
        return (alike[0],), False  # made just now and not yet scored: a change that was added to a level, say
    if best is None and alike and np.ptp(given) == 0 and "predict" not in predictions[alike[0]].outputs:
        return (alike[0],), False  # a cut-off that no row reaches
    return ((best[1],) if best else ()), False


def feeds(given: RawTable, output: RawTable, made: RowIds, table: RawTable, identity: RowIds) -> bool:
    """Whether `table` holds values that a step made when it turned `given` into `output`."""
    if output.width == table.width and all_among(table.row_hashes[:200], output.row_hashes):
        return len(np.unique(table.row_hashes[:200])) > 1
    if made.origin != identity.origin or not output.kept:
        return False
    positions, sample = table.sample(200)
    rows = match(identity.ids[positions], made.ids)[0]
    sample, rows = sample[rows >= 0], rows[rows >= 0]
    if len(rows) < 0.9 * len(positions):
        return False

    def columns(of: RawTable) -> set[bytes]:
        return {single(np.asarray(of.column(at))[rows]).tobytes() for at in of.kept[:100]}

    new = columns(output) - (columns(given) if len(given) == len(output) else set())
    return any(single(values).tobytes() in new and is_informative(values) for values in sample.T[:500])


def original_of(alike: list[int], fits: Sequence[Fit]) -> int | None:
    """Which of several fits with the same settings a copied model came from: the latest, unless they are folds."""
    if not alike or len({fits[at].rows for at in alike if fits[at].site == fits[alike[-1]].site}) > 1:
        return None
    return alike[-1]


def target_column(source: Dataset, trained: Rows, labels: Array) -> str | None:
    """The column of which the labels are a copy, or else the simplest of which they are a function."""
    positions = np.flatnonzero(trained.ids >= 0)
    positions = positions[sample_positions(len(positions), 500)]
    if labels.ndim != 1 or not is_informative(labels[positions]):
        return None
    columns = source.matrix(trained.ids[positions])
    for found in (equals(columns, labels[positions]), explains(columns, labels[positions])):
        if found.any():
            return source.names[min(np.flatnonzero(found), key=lambda at: len(np.unique(columns[:, at])))]
    return None


def translate(values: Array, examples: Array, meanings: Array) -> Array | None:
    """`values` in the spelling of `meanings`, by the examples of each; None if the examples do not tell."""
    if np.isnan(values).any() or np.isnan(examples).any():
        return None
    if np.array_equal(single(examples), single(meanings)):
        return values
    distinct, first, inverse = np.unique(examples, return_index=True, return_inverse=True)
    if np.array_equal(meanings[first][inverse], meanings) and np.isin(values, distinct).all():
        return np.asarray(meanings[first][np.searchsorted(distinct, values)])
    return None
