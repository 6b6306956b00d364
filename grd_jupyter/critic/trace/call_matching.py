"""Telling, from values alone, which output went into which call."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from grd_jupyter.critic.trace.datasets import LABELS_COLUMN, Dataset, as_float32, determines, equals, is_informative
from grd_jupyter.critic.trace.key_matching import match
from grd_jupyter.critic.trace.model import Fit, Prediction, Rows
from grd_jupyter.critic.trace.reader import RawTable
from grd_jupyter.critic.trace.row_ids import RowIds
from grd_jupyter.instrument.hashing import Array, all_among, sample_positions, sorted_set

_RECENT_PREDICTIONS = 400
"""How far back a metric's input is looked for, so that a long loop does not take quadratic time."""
_CORRELATED_PREDICTIONS = 30
_CORRELATED_ROWS = 2000
"""How many predictions are correlated with a metric's input, and on how many rows. Both only bound the time."""
_MIN_CORRELATION = 0.5
"""A metric's input that correlates more than this with a prediction was made from it, as a blend is."""
_TIE_BREAK = 1e-6
"""Taken off a correlation, so that an exact function of a prediction always ranks above it."""
_FEWEST_POINTS_OF_A_SCALE = 10
_DISTINCT_ON_A_SCALE = 0.9
"""A scale keeps values apart, except where float32 rounds two together. Bins and cut-offs do not."""
_MIN_DISTINCT_POOLED = 0.6
"""Folds hold different rows. Calls with no more than this share of distinct rows predict the same ones again."""
_MAX_POOLED_LOOKALIKES = 2000
"""Calls with fewer rows than this in all may be pooled by their total length alone, as a row-by-row loop needs."""
_COMPARED_ROWS = 200
_COMPARED_OUTPUT_COLUMNS = 100
_COMPARED_TABLE_COLUMNS = 500
"""How much of a step's output is looked for in how much of a later table. These only bound the time."""
_MIN_ROWS_FROM_STEP = 0.9
"""A step made a table's columns only if it saw this share of its rows. The rest allows for unsure ids."""
_MOSTLY_SURE = 0.5
_TARGET_ROWS = 500
"""Labels that follow from a column on this many rows do so on all."""


def _vectors(prediction: Prediction) -> Iterator[Array]:
    """The model's outputs, in each form in which code passes them on."""
    for output in prediction.outputs.values():
        yield output
        if output.ndim == 2:
            yield output[:, -1]  # predict_proba(X)[:, 1]
            yield output.argmax(axis=1)  # predict_proba(X).argmax(axis=1)


def _is_output(prediction: Prediction, values: Array) -> bool:
    return any(vector.shape == values.shape and np.array_equal(vector, values) for vector in _vectors(prediction))


def _correlation(prediction: Prediction, values: Array) -> float:
    """How nearly `values` are a monotone function of the model's output, from 0 to 1."""
    chosen = sample_positions(len(values), _CORRELATED_ROWS)
    values = values[chosen] if values.ndim == 1 else values[chosen, -1]
    best = 0.0
    for vector in _vectors(prediction):
        if vector.ndim == 1 and np.ptp(vector[chosen]) > 0 and np.ptp(values) > 0:
            if determines(vector[chosen, None].astype(float), values)[0]:
                return 1.0
            best = max(best, abs(float(np.corrcoef(vector[chosen], values)[0, 1])) - _TIE_BREAK)
    return best


def is_function_of(prediction: Prediction, values: Array) -> bool:
    """Whether `values` follow from this model's output alone, as after a cut-off and unlike a blend."""
    with np.errstate(all="ignore"):
        return _is_output(prediction, values) or _correlation(prediction, values) == 1


def link(
    predictions: Sequence[Prediction],
    tables: Sequence[Rows],
    truth: Array,
    given: Array,
    side: RowIds | None,
    unscored_from: int,
) -> tuple[tuple[int, ...], bool]:
    """The predictions that a metric was given, and whether it got them in the place of the truth."""
    recent = range(len(predictions) - 1, max(-1, len(predictions) - _RECENT_PREDICTIONS), -1)
    same_length = [at for at in recent if len(tables[predictions[at].rows]) == len(given)]
    # accuracy_score(y, model.predict(X)), or accuracy_score(model.predict(X), y)
    # A perfect model's output equals the labels, but labels that are in their right place were not swapped.
    for values, swapped in [(given, False)] if side else [(given, False), (truth, True)]:
        for at in same_length:
            if _is_output(predictions[at], values):
                return (at,), swapped
    if pooled := _pooled(predictions, tables, len(given)):
        return pooled, False
    if not same_length:
        return (), False

    # accuracy_score(y, model.predict_proba(X)[:, 1] > 0.3), or r2_score(y, (first + second) / 2)
    same_rows = [at for at in same_length if side and np.array_equal(tables[predictions[at].rows].ids, side.ids)]
    candidates = (same_rows or same_length)[:_CORRELATED_PREDICTIONS]
    with np.errstate(all="ignore"):
        correlation, closest = max((_correlation(predictions[at], given), at) for at in candidates)
    if correlation > _MIN_CORRELATION:
        return (closest,), False
    latest = same_length[0]
    # r2_score(level, previous_level + model.predict(X)): made just now, and not yet scored.
    is_unscored = latest >= unscored_from
    # f1_score(y, model.predict_proba(X)[:, 1] > 0.99): a cut-off that no row reaches.
    is_cut_to_constant = np.ptp(given) == 0 and "predict" not in predictions[latest].outputs
    return ((latest,) if is_unscored or is_cut_to_constant else ()), False


def _pooled(predictions: Sequence[Prediction], tables: Sequence[Rows], length: int) -> tuple[int, ...]:
    """The latest calls from one place that together predict `length` rows, perhaps with several models at a time."""
    calls_at: dict[str, list[int]] = {}
    sizes_at: dict[str, dict[int, int]] = {}
    for at in reversed(range(len(predictions))):
        call = predictions[at]
        place = call.scope or call.place
        calls, sizes = calls_at.setdefault(place, []), sizes_at.setdefault(place, {})
        calls.insert(0, at)
        sizes[call.rows] = len(tables[call.rows])
        if len(sizes) == 1:
            continue
        # for model in models: blend[test] += model.predict(X[test])
        fold_has_more = at > 0 and (predictions[at - 1].place, predictions[at - 1].rows) == (call.place, call.rows)
        if not fold_has_more and sum(sizes.values()) == length:
            # for train, test in folds: out_of_fold[test] = model.predict(X[test])
            ids = np.concatenate([tables[rows].ids for rows in sizes])
            origins = {tables[rows].origin for rows in sizes}
            if len(origins) > 1 or len(sorted_set(ids)) > _MIN_DISTINCT_POOLED * len(ids):
                return tuple(calls)
        # for row in X: predicted.append(model.predict([row])), where some rows look alike
        if length < _MAX_POOLED_LOOKALIKES and sum(len(tables[predictions[each].rows]) for each in calls) == length:
            return tuple(calls)
    return ()


def feeds(given: RawTable, output: RawTable, made: RowIds, table: RawTable, identity: RowIds) -> bool:
    """Whether `table` holds values that a step made when it turned `given` into `output`."""
    first_rows = table.row_hashes[:_COMPARED_ROWS]
    if output.width == table.width and all_among(first_rows, output.row_hashes):
        # scaler.fit_transform(X)[train]
        return len(np.unique(first_rows)) > 1
    if made.origin != identity.origin or not output.kept:
        return False

    # df[["age", "fare"]] = scaler.fit_transform(df[["age", "fare"]])
    positions, sample = table.sample(_COMPARED_ROWS)
    rows = match(identity.ids[positions], made.ids)[0]
    sample, rows = sample[rows >= 0], rows[rows >= 0]
    if len(rows) < _MIN_ROWS_FROM_STEP * len(positions):
        return False

    def columns(of: RawTable) -> set[bytes]:
        return {as_float32(np.asarray(of.column(at))[rows]).tobytes() for at in of.kept[:_COMPARED_OUTPUT_COLUMNS]}

    new = columns(output)
    if len(given) == len(output):
        new -= columns(given)  # ColumnTransformer(..., remainder="passthrough")
    offered = sample.T[:_COMPARED_TABLE_COLUMNS]
    return any(as_float32(values).tobytes() in new and is_informative(values) for values in offered)


def columns_taken(output: RawTable, made: RowIds, table: RawTable, identity: RowIds) -> list[int]:
    """The columns of a step's `output` that `table` has."""
    positions, sample = table.sample(_COMPARED_ROWS)
    rows = match(identity.ids[positions], made.ids)[0]
    offered = {as_float32(values).tobytes() for values in sample[rows >= 0].T}
    columns = ((at, np.asarray(output.column(at))[rows[rows >= 0]]) for at in output.kept)
    return [at for at, values in columns if as_float32(values).tobytes() in offered]


def keeps_columns_apart(given: RawTable, output: RawTable) -> bool:
    """Whether each column of a step's output follows from the same one of its input, as with a scaler."""
    if (len(given), len(given.kept), len(output.kept)) != (len(output), output.width, given.width):
        return False
    pairs = zip(given.sample(_COMPARED_ROWS)[1].T, output.sample(_COMPARED_ROWS)[1].T, strict=True)
    return all(determines(before[:, None], after)[0] or not is_informative(after) for before, after in pairs)


def original_of(alike: list[int], fits: Sequence[Fit]) -> int | None:
    """Which of several fits with the same settings a copied model came from: the latest, unless they are folds."""
    if not alike or len({fits[at].rows for at in alike if fits[at].site == fits[alike[-1]].site}) > 1:
        return None
    return alike[-1]


def target_column(source: Dataset, trained: Rows, labels: Array) -> str | None:
    """The column of which the labels are a copy, or else the simplest of which they are a function."""
    # A row that was taken for its lookalike may have another label.
    positions = np.flatnonzero(trained.certain if trained.certain.mean() > _MOSTLY_SURE else trained.ids >= 0)
    positions = positions[sample_positions(len(positions), _TARGET_ROWS)]
    if labels.ndim != 1 or not is_informative(labels[positions]):
        return None
    columns = source.matrix(trained.ids[positions])

    def unlikelihood(at: int) -> tuple[bool, int, bool, bool, bool]:
        """Of two equal columns, such as a diagnosis and its only sign, the target is the one that is no input.

        Of a disease's name and its description, it is the name, even if two descriptions are missing.
        Where rows repeat, log prices follow from any fine measurement, but they rise only with the price.
        """
        is_unordered = bool((np.diff(labels[positions][np.argsort(columns[:, at])]) < 0).any())
        name = source.names[at]
        lacks_some = len(np.unique(labels[positions][np.isnan(columns[:, at])])) > 1
        return (
            lacks_some,
            len(np.unique(columns[:, at])),
            name in trained.names,
            source.kinds[name] == "prose",
            is_unordered,
        )

    for found in (equals(columns, labels[positions]), determines(columns, labels[positions])):
        # Two models were given the same inputs, made in memory, with labels from two formulas.
        if LABELS_COLUMN in source.kinds and found[source.names.index(LABELS_COLUMN)]:
            return LABELS_COLUMN
        if found.any():
            return source.names[min(np.flatnonzero(found).tolist(), key=unlikelihood)]
    return None


def translate(values: Array, examples: Array, meanings: Array) -> Array | None:
    """`values` in the spelling of `meanings`, by the examples of each; None if the examples do not tell."""
    if np.isnan(values).any() or np.isnan(examples).any():
        return None
    if np.array_equal(as_float32(examples), as_float32(meanings)):
        return values
    # y = LabelEncoder().fit_transform(df.species)
    distinct, first, inverse = np.unique(examples, return_index=True, return_inverse=True)
    if not np.array_equal(meanings[first][inverse], meanings):
        return None
    if np.isin(values, distinct).all():
        return np.asarray(meanings[first][np.searchsorted(distinct, values)])
    # y_train = scaler.fit_transform(y_train), or model.fit(X_train, np.log(y_train))
    steps = np.diff(meanings[first])
    if len(distinct) >= _FEWEST_POINTS_OF_A_SCALE and (steps >= 0).all() and (steps > 0).mean() > _DISTINCT_ON_A_SCALE:
        from scipy.interpolate import make_interp_spline

        return np.asarray(make_interp_spline(distinct, meanings[first], k=1)(values))
    return None
