"""Rows that may belong together and lie on both sides of a split, and what ten extra trees lose when they do not.

The trees are a cheap and eager stand-in. `probes.stricter_split` confirms with the user's own model.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.screens import augmentation, class_runs, interpolation, texts, twins
from grd_jupyter.critic.screens.groups import (
    OF_A_PATH,
    are_the_classes,
    are_told_by,
    codes,
    id_ending,
    kept_apart,
    largest_within,
    unused_group_columns,
)
from grd_jupyter.critic.screens.inputs import earlier_forms, values_in_form
from grd_jupyter.critic.screens.near_repeats import near_repeats, with_equal_inputs
from grd_jupyter.critic.screens.noisy_copies import noisy_copies
from grd_jupyter.critic.screens.pool import Pool
from grd_jupyter.critic.screens.results import DataScreen, Drop, Interpolated, Relatives, RelativesKind
from grd_jupyter.critic.screens.series import (
    TIME_BLOCKS,
    entities_of_a_panel,
    is_a_countdown,
    is_sorted,
    orders_the_file,
    persistence,
    persistence_in_a_panel,
    resemblance,
)
from grd_jupyter.critic.trace.builder import TraceBuilder
from grd_jupyter.critic.trace.lookups import MOST_KEY_COLUMNS
from grd_jupyter.explorer.columns import Column
from grd_jupyter.instrument.hashing import Array, hash_rows, sorted_set

FEWEST_ROWS = 50
"""In fewer, five folds measure only noise."""
_MOST_ROWS = 6000
"""A larger pool is thinned by whole groups."""
_LEAST_SHARE = 0.02
"""Of the scored rows with a relative in the fit. Fewer cannot move a score."""
_MOST_GROUP_COLUMNS = 4
_LEAST_PERSISTENCE = {"dates": 0.1, "file order": 0.5}
"""How much a label must resemble the one before it. Many a file is loosely sorted by something else than time."""
_SINGLE_PRECISION = 2e-7
_MOSTLY_KNOWN = 0.5
_NEARLY_ALL = 0.9
"""A split by position may cut through the rows of one day."""


class RelativesSearch:
    def __init__(self, context: Context, builder: TraceBuilder, screen: DataScreen, pool: Pool) -> None:
        self._context, self._builder, self._screen, self._pool = context, builder, screen, pool
        self._dataset = builder.datasets[screen.origin]

    def find(self) -> Iterator[Relatives]:
        pool = self._pool
        if len(pool.ids) < FEWEST_ROWS:
            return
        for kind, column, groups in self._candidates():
            fitted, scored = groups[: pool.fitted_rows], groups[pool.fitted_rows :]
            count = int((np.isin(scored, fitted) & (scored >= 0)).sum())
            if count < _LEAST_SHARE * len(scored):
                continue
            kept = _thinned(np.where(self._copies_within_a_side, -1, groups))
            folds = pool.grouped_folds(kept, in_turn=kind == "time")
            if len(folds) < 2 or self._matrix is None:
                continue
            smaller = largest_within(kept, self._kept_apart) if kind == "entities" else None
            folds += pool.control_folds(folds, smaller)
            trees = pool.drop(kept, folds, [self._trees_predict(train, test) for train, test in folds])
            ending = id_ending(self._builder, self._dataset, column) if kind == "entities" else None
            yield Relatives(
                kind=kind,
                column=column,
                differing=self._near_repeats[0] if kind == "repeats" and column and self._near_repeats else (),
                agreeing=tuple(each.name for each in self._shared_measurements[1:]) if kind == "twins" else (),
                prediction=pool.fold.prediction,
                groups=kept.astype(np.int32),
                kept_apart=smaller,
                count=count,
                share=count / len(scored),
                by_trees=trees,
                is_start_of_an_id=ending is not None,
                id_ending=ending or 0,
                are_scored_later=kind in ("entities", "twins") and self._are_scored_later(groups),
                persistence=self._persistence if kind == "time" else 0.0,
                is_within_classes=kind == "time" and bool(self._class_runs),
                can_be_forecast=kind == "time"
                and pool.is_regression
                and bool(column or not self._is_sorted_by_input()),
            )

    @cached_property
    def _kept_apart(self) -> list[Array]:
        return kept_apart(self._builder, self._screen.origin, self._pool.ids, self._pool.fitted_rows)

    @cached_property
    def _copies_within_a_side(self) -> Array:
        """As from oversampling, or cutting a document into passages. Random folds would part them, and so flatter the
        control."""
        sides = []
        for rows in (self._pool.fold.trained, self._pool.fold.scored):
            sides.append(rows.certain.copy())
            sides[-1][np.unique(rows.ids, return_index=True)[1]] = False
        return np.concatenate(sides)

    @cached_property
    def _places_in_file_order(self) -> Array:
        """Each row's first place in the pool: an oversampled row's copies would look like a steady stretch."""
        ids, first = np.unique(self._pool.ids, return_index=True)
        return np.asarray(first[ids >= 0])

    @cached_property
    def _ids_in_file_order(self) -> Array:
        return np.asarray(self._pool.ids[self._places_in_file_order])

    def _is_sorted_by_input(self) -> bool:
        columns = (Column(name, self._dataset.column(name)[self._ids_in_file_order]) for name in self._screen.features)
        return any(column.monotonic for column in columns)

    def interpolated(self) -> Interpolated | None:
        pool = self._pool
        if self.texts or len(pool.ids) < FEWEST_ROWS or (pool.ids < 0).any():
            return None
        rows = interpolation.interpolated_rows(self._dataset.matrix(pool.ids, self._numeric_features()), pool.labels)
        return None if rows is None else Interpolated(prediction=pool.fold.prediction, rows=rows)

    def on_later_rows(self) -> Drop | None:
        """What the trees lose on the last dates without those in the fit. The labels need not be a series for that."""
        pool = self._pool
        is_dated = self._time_column and not (self._context.run.columns.time or self._screen.is_time_from_the_split)
        if not is_dated or len(pool.ids) < FEWEST_ROWS or self._matrix is None or not self._is_interleaved():
            return None
        if not orders_the_file(self._screen.ranks[self._time_column]):
            return None
        blocks = _thinned(np.where(self._copies_within_a_side, -1, self._blocks()))
        (train, test), control = pool.later_fold(blocks), pool.control_folds(pool.grouped_folds(blocks, in_turn=True))
        if len(control) < 2 or not len(train):
            return None
        by_control = [self._trees_predict(*fold) for fold in control]
        return pool.drop_on(test, self._trees_predict(train, test), control, by_control)

    def _candidates(self) -> Iterator[tuple[RelativesKind, str, Array]]:
        pool, screen, declared = self._pool, self._screen, self._context.run.columns
        if self.texts:
            yield "texts", "", texts.near_identical(self.texts)
        if pool.fold.trained.origin != pool.fold.scored.origin:  # all else is looked up in the table
            return
        if not self.texts and screen.first_copy is not None:
            yield "repeats", "", self._per_row(screen.first_copy)
        if self._near_repeats:
            yield "repeats", ", ".join(self._near_repeats[0]), self._near_repeats[1]
        if (originals := augmentation.originals(self._dataset, self._builder.datasets)) is not None:
            yield "augmented", "", self._per_row(originals)
        if min(pool.fold.trained.certain.mean(), pool.fold.scored.certain.mean()) < _MOSTLY_KNOWN:
            return
        if not self._near_repeats and originals is None and (copies := self._noisy_copies()) is not None:
            yield "noisy copies", "", copies
        if not declared.group:
            columns = unused_group_columns(self._builder, screen)
            for name, values in itertools.islice(columns, _MOST_GROUP_COLUMNS):
                groups = self._per_row(values)
                if not self._are_part_of_the_task(name, groups):
                    yield "entities", name, groups
        if not declared.time and not self._dataset.in_memory:
            yield from self._stretches_of_classes() if self._class_runs else self._time_blocks()
        if not declared.group and (
            key := self._short_text or next((each.name for each in self._shared_measurements), "")
        ):
            groups = self._per_row(codes(self._dataset.column(key)))
            if self._short_text and self._is_a_test_of_memory(groups):
                yield "texts", "", groups
            else:
                yield "twins", key, groups

    def _are_part_of_the_task(self, name: str, groups: Array) -> bool:
        """They are the classes, or they are files whose names the code has made into an input."""
        is_real = groups >= 0
        if not self._pool.is_regression and are_the_classes(groups[is_real], self._pool.labels[is_real]):
            return True
        if name not in OF_A_PATH or not (self._screen.engineered or self._screen.untraced_inputs):
            return False
        return isinstance(self._matrix, np.ndarray) and are_told_by(self._matrix[is_real], groups[is_real])

    def _is_a_test_of_memory(self, groups: Array) -> bool:
        """Nearly all test rows are known. If they are the later ones, that is how often they will be in real use."""
        pool, times = self._pool, self._times()
        is_known = np.isin(groups[pool.fitted_rows :], groups[: pool.fitted_rows])
        are_later = times[pool.fitted_rows :].min() >= times[: pool.fitted_rows].max()
        return bool(is_known.mean() >= _NEARLY_ALL and not are_later)

    @cached_property
    def _short_text(self) -> str:
        """The only input, if it is too short to count as prose and is still cut into words, as a merchant's name is."""
        features, trained = self._screen.features, self._pool.fold.trained
        if len(features) != 1 or self._dataset.kinds[features[0]] != "text":
            return ""
        is_given_as_text = self._builder.raw.tables[trained.table].kinds == ["text"]
        steps = [self._context.trace.fits[at].name for at in trained.steps]
        return features[0] if is_given_as_text or any(name.endswith("Vectorizer") for name in steps) else ""

    @cached_property
    def _shared_measurements(self) -> list[Column]:
        ids = self._pool.ids
        columns = [Column(name, self._dataset.column(name)[ids]) for name in self._numeric_features()]
        return twins.shared_measurements(columns, self._screen.likely_groups)

    @cached_property
    def _near_repeats(self) -> tuple[tuple[str, ...], Array] | None:
        pool, names = self._pool, list(self._screen.features)
        if not pool.fold.trained.certain.all():
            return None
        values = self._dataset.matrix(pool.ids, names)
        found = near_repeats(values, pool.labels)
        if found is None:
            return self._with_equal_inputs(values)
        differing = [names[at] for at in found.differing]
        if not found.have_equal_labels and self._screen.target:
            differing.append(self._screen.target)
        return tuple(differing), found.groups

    def _with_equal_inputs(self, values: Array) -> tuple[tuple[str, ...], Array] | None:
        pool, screen, inputs = self._pool, self._screen, hash_rows(values)
        if screen.engineered:  # a customer's own columns are the same in each month, while these tell her months apart
            inputs += np.concatenate([pool.fold.trained.row_hashes, pool.fold.scored.row_hashes])
        rows = pool.ids if screen.first_copy is None else self._per_row(screen.first_copy)
        groups = with_equal_inputs(values, inputs, distinct=len(sorted_set(rows)))
        if groups is None or self._are_scored_later(groups):
            return None
        first = pool.ids[np.unique(groups, return_index=True)[1][groups]]
        columns = {name: self._dataset.column(name) for name in self._dataset.names if name not in screen.features}
        differing = [
            name for name, each in columns.items() if not np.array_equal(each[pool.ids], each[first], equal_nan=True)
        ]
        return (tuple(differing), groups) if differing else None

    def _noisy_copies(self) -> Array | None:
        """Among the data's own rows. Those that a sampler makes from the training rows are near them by design."""
        pool, is_real = self._pool, self._pool.ids >= 0
        found = noisy_copies(self._dataset.matrix(pool.ids[is_real], self._numeric_features()), pool.labels[is_real])
        if found is None:
            return None
        groups = np.full(len(pool.ids), -1)
        groups[is_real] = found
        return groups

    def _per_row(self, values: Array) -> Array:
        return np.where(self._pool.ids >= 0, values[self._pool.ids], -1)

    def _numeric_features(self) -> list[str]:
        return [name for name in self._screen.features if self._dataset.kinds[name] == "number"]

    def _are_scored_later(self, groups: Array) -> bool:
        """Whether each group's test rows come after its training rows."""
        column = self._context.run.columns.time or self._time_column
        if column not in self._screen.ranks:
            return False
        rows = pd.DataFrame({"group": groups, "time": self._per_row(self._screen.ranks[column])})
        fitted, scored = rows[: self._pool.fitted_rows], rows[self._pool.fitted_rows :]
        last_trained = scored.group.map(fitted.groupby("group").time.max())
        return bool((scored.time > last_trained)[last_trained.notna()].mean() >= _NEARLY_ALL)

    @property
    def _time_column(self) -> str:
        """Empty where the order of the file stands for time."""
        return next(iter(self._screen.likely_times), "")

    def _times(self) -> Array:
        return self._per_row(self._screen.ranks[self._time_column]) if self._time_column else self._pool.ids

    def _in_time_order(self) -> Array:
        """The labels, each row's once."""
        first = self._places_in_file_order
        return np.asarray(self._pool.labels[first][np.argsort(self._times()[first], kind="stable")])

    @cached_property
    def _persistence(self) -> float:
        if self._class_runs:
            inputs = self._dataset.matrix(self._ids_in_file_order, self._numeric_features())
            return class_runs.persistence_within(self._class_runs, inputs)
        labels = self._in_time_order()
        overall = persistence(labels, np.arange(len(labels)))
        return max(overall, self._persistence_of_each_entity()) if self._time_column else overall

    def _persistence_of_each_entity(self) -> float:
        """In date order, the rows of many shops follow each other, and hide that each shop's are a series."""
        pool, ids, first = self._pool, self._ids_in_file_order, self._places_in_file_order
        times, is_scored = self._times()[first], first >= pool.fitted_rows
        if len(np.unique(times)) > len(times) / 2:
            return 0.0
        names = [name for name in self._dataset.names[:MOST_KEY_COLUMNS] if name != self._screen.target]
        entities = entities_of_a_panel(times, [self._dataset.column(name)[ids] for name in names])
        if entities is None or not np.isin(entities[is_scored], entities[~is_scored]).any():
            return 0.0
        return persistence_in_a_panel(pool.labels[first], times, entities)

    @cached_property
    def _class_runs(self) -> list[Array]:
        if self._pool.is_regression or self._screen.likely_times or not self._numeric_features():
            return []
        return class_runs.runs_of(self._in_time_order())

    def _stretches_of_classes(self) -> Iterator[tuple[RelativesKind, str, Array]]:
        ids = self._ids_in_file_order
        is_scored = np.isin(ids, self._pool.fold.scored.ids)
        # `StratifiedKFold` without shuffling already holds out one stretch of each class.
        is_shuffled = np.count_nonzero(np.diff(is_scored)) > 2 * len(self._class_runs)
        if is_shuffled and self._persistence >= _LEAST_PERSISTENCE["file order"]:
            stretch_of_row = np.full(self._dataset.rows, -1)
            stretch_of_row[ids] = class_runs.stretches(self._class_runs)
            yield "time", "", self._per_row(stretch_of_row)

    def _time_blocks(self) -> Iterator[tuple[RelativesKind, str, Array]]:
        column = self._time_column
        labels = self._in_time_order()
        # Equal labels differ in their last digits where some were recorded in single precision.
        steps = np.where(np.isclose(labels[1:], labels[:-1], rtol=_SINGLE_PRECISION, atol=0), 0, np.diff(labels))
        # In the order of dates, a few long runs of a label are episodes, such as a machine's faults.
        has_few_steps = not column and np.count_nonzero(steps) < TIME_BLOCKS
        is_sorted_by_label = has_few_steps or (is_sorted(steps) and not is_a_countdown(steps))
        is_series = self._persistence >= _LEAST_PERSISTENCE["dates" if column else "file order"]
        if is_series and self._is_interleaved() and not is_sorted_by_label and (column or self._is_cut_at_random()):
            yield "time", column, self._blocks()

    def _blocks(self) -> Array:
        times = self._times()
        return np.where(times >= 0, np.searchsorted(np.sort(times), times) * TIME_BLOCKS // len(times), -1)

    def _is_interleaved(self) -> bool:
        """A training row that was taken for its lookalike may seem to be the latest of all."""
        times, pool = self._times(), self._pool
        fitted, scored = times[: pool.fitted_rows][pool.fold.trained.certain], times[pool.fitted_rows :]
        if not len(fitted):
            return False
        return bool(np.mean((scored > fitted.min()) & (scored < fitted.max())) > 0.5 and _is_shuffled(pool, times))

    def _is_cut_at_random(self) -> bool:
        """In a file with one shop after another, the last weeks of each are scattered too, and still the later ones."""
        pool, names = self._pool, self._dataset.of_kind("number")[:MOST_KEY_COLUMNS]
        fitted, scored = (
            self._dataset.matrix(rows.ids[rows.certain], names) for rows in (pool.fold.trained, pool.fold.scored)
        )
        is_split_by_a_column = (fitted.max(axis=0) < scored.min(axis=0)).any()
        return not is_split_by_a_column and self._continues_across_the_split()

    def _continues_across_the_split(self) -> bool:
        """A file with one speaker after another has long runs of a label too. A split by speaker cuts between them."""
        places = self._places_in_file_order
        labels, borders = self._pool.labels[places], np.flatnonzero(np.diff(places >= self._pool.fitted_rows))
        return resemblance(labels[borders], labels[borders + 1]) >= _LEAST_PERSISTENCE["file order"] / 2

    @cached_property
    def texts(self) -> list[str] | None:
        return texts.texts_of(self._builder, self._pool.fold)

    @cached_property
    def _matrix(self) -> Any:
        if self.texts:
            return texts.tf_idf(self.texts)
        sides = []
        for rows in (self._pool.fold.trained, self._pool.fold.scored):
            table = next((table for table in earlier_forms(self._builder, rows) if table.values), None)
            if table is None or (values := values_in_form(self._builder, rows, table)) is None:
                return None
            sides.append(dict(zip(table.kept, values.T, strict=True)))
        shared = [at for at in sides[0] if at in sides[1] and at in (self._pool.fold.fit.used or sides[0])]
        columns = [np.concatenate([side[at] for side in sides]) for at in shared]
        return np.nan_to_num(np.column_stack(columns), posinf=0, neginf=0) if columns else None

    def _trees_predict(self, train: Array, test: Array) -> Array:
        from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

        labels = self._pool.labels
        if self._pool.is_regression:
            model = ExtraTreesRegressor(10, max_features=0.5, random_state=0)
            return np.asarray(model.fit(self._matrix[train], labels[train]).predict(self._matrix[test]))
        classes, numbers = np.unique(labels[train], return_inverse=True)
        model = ExtraTreesClassifier(10, random_state=0).fit(self._matrix[train], numbers)
        return np.asarray(classes[model.predict(self._matrix[test])])


def _is_shuffled(pool: Pool, times: Array) -> bool:
    """Not one stretch held out in the middle, as by `KFold` without shuffling."""
    is_scored = np.argsort(times, kind="stable") >= pool.fitted_rows
    return int(np.count_nonzero(np.diff(is_scored))) > TIME_BLOCKS or len(np.unique(times)) < len(times) / 2


def _thinned(groups: Array) -> Array:
    if len(groups) <= _MOST_ROWS:
        return groups
    share, rng = _MOST_ROWS / len(groups), np.random.default_rng(0)
    names, numbers = np.unique(groups, return_inverse=True)
    if len(names) * share < 2 * TIME_BLOCKS:  # few large groups keep some rows each
        return np.where(rng.random(len(groups)) < share, groups, -1)
    return np.where((rng.random(len(names)) < share)[numbers], groups, -1)
