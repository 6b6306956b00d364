"""How well columns predict a target on rows that they have not seen.

Error is squared error as a share of a constant's, so 1 is chance and 0 is perfect; skill is 1 - error. Classes count
equally however rare they are. One column's model is the mean of each of its bins, whose leave-one-out error has a
closed form: that is what makes it cheap to try every column.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grd_jupyter.explorer.columns import Column, Floats, Integers

COARSE = 10
"""Bins in the first look at a column."""
_FINER = (30, 100, 300)
_VALUES_IN_A_BIN, _ROWS_OF_A_VALUE, _ROWS_OF_A_CODE = 10, 2, 20
_MOST_SWINGS = 4
"""How often a relation may go through the target's whole range. A cut does so once, and a band twice."""
_PRIOR = 0.25
"""Imaginary average rows in every bin, so that a bin of one predicts the mean."""
_MODEL_ROWS = 2000


@dataclass(frozen=True)
class EncodedTarget:
    """A target: class numbers from 0, or values with mean 0 and variance 1."""

    values: Floats
    classes: int = 0

    @classmethod
    def of_numbers(cls, values: Floats) -> EncodedTarget:
        centred = values / (np.abs(values).max() or 1)
        centred = centred - centred.mean()
        return cls(centred / (centred.std() or 1))

    @classmethod
    def of_classes(cls, values: Floats) -> EncodedTarget:
        levels, codes = np.unique(values, return_inverse=True)
        return cls(codes.astype(float), len(levels))

    def error(self, levels: Integers) -> float:
        """The leave-one-out error of predicting each row from the others at its level."""
        if not self.classes:
            sums, sizes = np.bincount(levels, self.values)[levels], np.bincount(levels)[levels]
            return float(np.mean((self.values - (sums - self.values) / (sizes - 1 + _PRIOR)) ** 2))
        k = self.classes
        cells = levels * k + self.values.astype(np.intp)
        table = np.bincount(cells, minlength=(levels.max() + 1) * k).reshape(-1, k)
        weight = len(levels) / k / table.sum(axis=0)
        mass = table * weight + _PRIOR / k
        # Each cell stands for its rows, any one of which is left out.
        own = mass - weight
        total = np.maximum(mass.sum(axis=1, keepdims=True) - weight, _PRIOR)
        squares = (mass**2).sum(axis=1, keepdims=True) - mass**2 + own**2
        loss = 1 - 2 * own / total + squares / total**2
        return float((loss * table * weight).sum() / len(levels) / (1 - 1 / k))

    def best_error(self, column: Column) -> float:
        """A column's error at the resolution that suits it, as a single cut, or as a straight line."""
        counts = [count for count in _FINER if not self._would_memorise(column, count)]
        errors = [self.error(column.bins(count)) for count in (COARSE, *counts)]
        if self.classes == 2 and not column.categorical:
            # The cut is chosen on all the rows. One parameter flatters little, and no bin's edge falls just there.
            cut = np.abs(np.cumsum(np.bincount(column.codes, self.values - self.values.mean()))).argmax()
            errors.append(self.error(np.where(column.missing, 2, column.codes > cut)))
        if not self.classes and not column.categorical and not column.missing.any():
            x = EncodedTarget.of_numbers(column.values).values
            leverage = (1 + x**2) / len(x)
            residual = self.values - x * np.mean(x * self.values)
            errors.append(float(np.mean((residual / np.maximum(1 - leverage, 1e-9)) ** 2)))
        return min(*errors, 1.0)

    def _would_memorise(self, column: Column, bins: int) -> bool:
        """A patient's height is the same in all her visits, so a narrow bin of heights holds her own label."""
        values = len(column.counts)
        if column.categorical or values >= _VALUES_IN_A_BIN * bins or len(self.values) < _ROWS_OF_A_VALUE * values:
            return False
        if column.whole and len(self.values) > _ROWS_OF_A_CODE * values:  # a closing code may well give the label
            return False
        outcomes = [self.values == each for each in range(self.classes)] if self.classes else [self.values]
        means = [np.bincount(column.codes, outcome) / column.counts for outcome in outcomes]
        return any(np.abs(np.diff(each)).sum() > _MOST_SWINGS * np.ptp(each) for each in means)

    def joint_losses(self, columns: Sequence[Column]) -> tuple[Integers, Floats]:
        """Some rows, and each one's cross-validated loss under the better of a forest and a linear model."""
        from sklearn.ensemble import ExtraTreesRegressor
        from sklearn.linear_model import Ridge
        from sklearn.model_selection import PredefinedSplit, cross_val_predict

        rows = np.random.default_rng(0).permutation(len(self.values))
        if self.classes:
            labels = self.values.astype(np.intp)
            rows = np.concatenate([rows[labels[rows] == k][: _MODEL_ROWS // self.classes] for k in range(self.classes)])
            weight = len(rows) / self.classes / np.bincount(labels[rows])[labels[rows]]
            y = np.eye(self.classes)[labels[rows]] / np.sqrt(1 - 1 / self.classes)
        else:
            rows = rows[:_MODEL_ROWS]
            weight, y = np.ones(len(rows)), self.values[rows]
        x = np.column_stack([part for column in columns for part in _inputs(column)])[rows]
        folds = PredefinedSplit(np.arange(len(rows)) % 4)
        forest = ExtraTreesRegressor(20, min_samples_leaf=2, max_features=0.5, random_state=0)
        losses = []
        for model in (forest, Ridge()):
            predicted = cross_val_predict(model, x, y, cv=folds, params={"sample_weight": weight})
            losses.append(((y - predicted) ** 2).reshape(len(rows), -1).sum(axis=1) * weight)
        return rows, min(losses, key=np.mean)


def _inputs(column: Column) -> list[Floats]:
    if column.categorical:
        return [(column.codes == level).astype(float) for level in np.argsort(-column.counts, kind="stable")[:12]]
    if not column.missing.any():
        return [EncodedTarget.of_numbers(column.values).values]
    filled = np.where(column.missing, np.median(column.distinct), column.values)
    return [EncodedTarget.of_numbers(filled).values, column.missing.astype(float)]
