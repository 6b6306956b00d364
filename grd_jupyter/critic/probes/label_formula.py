"""Move the feature columns to other rows, all together. Labels that move with them are computed from them alone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from grd_jupyter.critic.context import Context, Fold
from grd_jupyter.critic.probes.later_data import permuted
from grd_jupyter.critic.probes.probe import Probe
from grd_jupyter.critic.probes.results import LabelFormulaResult
from grd_jupyter.critic.probes.runner import Inconclusive, Rerun, Variant, together
from grd_jupyter.critic.screens.results import DataScreen
from grd_jupyter.critic.screens.target import recorded_test_labels
from grd_jupyter.critic.trace.datasets import Dataset
from grd_jupyter.critic.trace.lookups import lookup_of
from grd_jupyter.instrument.changes import Changes
from grd_jupyter.instrument.hashing import Array

_FEWEST_COMPARED = 10
_MOST_CLUSTERS = 20
_FOLLOWS = 0.98
"""Not all: a label cut at a median can flip for the rows at the cut."""


class LabelFormula(Probe):
    """Run where the labels are no column of the data."""

    name = "label_formula"

    def plan(self, context: Context) -> Sequence[Variant]:
        if self.reads:
            return []
        self._tried: list[tuple[Fold, Array]] = []
        variants = []
        for claim in context.claims_with_computed_labels:
            fold = context.folds(claim)[-1]
            screen = context.training_screen_of(fold)
            if screen is None or not screen.features:
                continue
            dataset = self.reruns.datasets[screen.origin]
            if recorded_test_labels(context, fold, dataset, screen.features):
                continue
            # Only the rows that were used change places, so that a `dropna` keeps the same ones.
            sides = [rows for rows in (fold.trained, fold.scored) if rows.origin == screen.origin]
            used = np.unique(np.concatenate([rows.ids[rows.ids >= 0] for rows in sides]))
            order = permuted(dataset, used, np.random.default_rng([5, 0x5EED]))
            reorderings = [self.reruns.reordering(dataset, screen.features, order)]
            reorderings += self._of_joined_inputs(dataset, screen, used, order)
            changes = Changes(reorder=together(reorderings), pin=self.reruns.pins())
            variants.append(Variant(changes, stops_at_the_model=True))
            self._tried.append((fold, order))
        return variants

    def _of_joined_inputs(
        self, dataset: Dataset, screen: DataScreen, used: Array, moves: Array
    ) -> Iterator[dict[str, Any]]:
        """Those that another table has under the same name, in one row for each of the model's."""
        for name in screen.engineered:
            lookup = lookup_of(name, dataset, [each for each in self.reruns.datasets if each.is_data])
            if lookup is None or len(np.unique(lookup.rows[used][lookup.rows[used] >= 0])) < len(used):
                continue
            order = np.arange(lookup.table.rows)
            order[lookup.rows[used]] = lookup.rows[moves[used]]
            if len(lookup.table.parts) == 1:
                yield self.reruns.reordering(replace(lookup.table, in_memory=False), [name], order)

    def read(self, context: Context, done: Sequence[Rerun]) -> LabelFormulaResult:
        """For the first labels that follow their inputs. If none do, all must have been compared."""
        results, doubts = [], []
        for (fold, order), rerun in zip(self._tried, done, strict=True):
            try:
                results.append(_compare(fold, order, rerun))
            except Inconclusive as doubt:
                doubts.append(doubt)
        if following := [result for result in results if result.follows_features]:
            return following[0]
        if doubts:
            raise doubts[0]
        return results[0]


def _compare(fold: Fold, order: Array, rerun: Rerun) -> LabelFormulaResult:
    before, after = fold.fit.target, rerun.labels(fold.fit)
    if before is None or after is None or before.shape != after.shape or before.ndim != 1:
        raise Inconclusive("which rows the code uses depends on their features")
    by_row = np.full(len(order), np.nan)
    certain = fold.trained.certain
    by_row[fold.trained.ids[certain]] = before[certain]
    expected = by_row[order[fold.trained.ids]]
    known = certain & ~np.isnan(expected)
    would_move = known & ~np.isclose(expected, before)
    if would_move.sum() < _FEWEST_COMPARED:
        raise Inconclusive("too few rows could be compared")
    after, expected, would_move = after[known], expected[known], would_move[known]
    readings = (after, _renumbered(after, expected))
    # The rows that would stay count too: two classes that did not move, with their numbers exchanged, fit the rest.
    agreements = [np.isclose(each, expected) for each in readings]
    follows = any(min(each[would_move].mean(), each.mean()) >= _FOLLOWS for each in agreements)
    return LabelFormulaResult(
        follows_features=bool(follows), compared=int(would_move.sum()), prediction=fold.prediction
    )


def _renumbered(labels: Array, like: Array) -> Array:
    """Each class under the number that most of its rows have in `like`. A clustering numbers them as it meets them."""
    classes, codes = np.unique(labels, return_inverse=True)
    numbers, like_codes = np.unique(like, return_inverse=True)
    if len(classes) != len(numbers) or len(classes) > _MOST_CLUSTERS:
        return labels
    together = np.zeros((len(classes), len(numbers)), int)
    np.add.at(together, (codes, like_codes), 1)
    return np.asarray(numbers[together.argmax(axis=1)][codes])
