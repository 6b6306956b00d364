"""Made-up studies whose truth is known, with models cheap enough to fit thousands of times.

In each, two halves of the features carry the target equally, so a model of the one half is as good as a model of the
other. Fresh rows from the same population give each fitted model's true score.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from grd_jupyter.evaluator.predictions import Scored

FEATURES = 8
LEFT, RIGHT = np.arange(FEATURES // 2), np.arange(FEATURES // 2, FEATURES)


@dataclass(frozen=True)
class Table:
    features: np.ndarray
    target: np.ndarray
    groups: np.ndarray | None = None
    times: np.ndarray | None = None


@dataclass(frozen=True)
class Population:
    """A linear signal under noise; `cuts` turn it into classes."""

    cuts: tuple[float, ...] = ()
    noise: float = 0.7
    overlap: float = 0.5
    """The correlation between a feature and its twin in the other half."""
    tails: float | None = None
    """Degrees of freedom of Student's t, for noise that is not normal."""
    groups: int | None = None
    """Of uneven size. Half of the variance of features and noise is shared within a group."""
    persistence: float = 0.0
    """The correlation of features and noise from one row to the next."""

    def draw(self, rng, rows, *, independent=False):
        groups = times = None
        causes = rng.normal(size=(rows, FEATURES + 1))
        if self.groups and not independent:
            shares = rng.dirichlet(np.full(self.groups, 3.0))
            groups = np.append(np.arange(self.groups), rng.choice(self.groups, rows - self.groups, p=shares))
            causes = (causes + rng.normal(size=(self.groups, FEATURES + 1))[groups]) / np.sqrt(2)
        if self.persistence and not independent:
            times, fresh = np.arange(rows), np.sqrt(1 - self.persistence**2)
            for row in times[1:]:
                causes[row] = self.persistence * causes[row - 1] + fresh * causes[row]
        features, noise = causes[:, :-1], rng.standard_t(self.tails, rows) if self.tails else causes[:, -1]
        features[:, RIGHT] = self.overlap * features[:, LEFT] + np.sqrt(1 - self.overlap**2) * features[:, RIGHT]
        signal = features.sum(axis=1) / np.sqrt(FEATURES * (1 + self.overlap))
        outcome = (signal + self.noise * noise) / np.hypot(1, self.noise)
        return Table(features, np.searchsorted(self.cuts, outcome) if self.cuts else outcome, groups, times)


def linear(features, target, classes):
    """Least squares, or for classes linear discriminant analysis. Returns the function that predicts."""
    if not classes:
        weights = np.linalg.lstsq(np.column_stack([features, np.ones(len(target))]), target, rcond=None)[0]
        return lambda new: new @ weights[:-1] + weights[-1]
    member = np.eye(classes)[target]
    counts = member.sum(axis=0) + 0.5
    centres = member.T @ features / counts[:, None]
    weights = np.linalg.solve(np.cov(features - centres[target], rowvar=False), centres.T)
    offsets = np.log(counts) - (centres * weights.T).sum(axis=1) / 2

    def predict(new):
        odds = np.exp(weights.T @ new.T + offsets[:, None])
        return (odds / odds.sum(axis=0)).T

    return predict


def nearest_neighbour(features, target, classes):
    """About as unstable as a model gets."""
    lengths = (features**2).sum(axis=1) / 2
    return lambda new: np.eye(classes)[target[(new @ features.T - lengths).argmax(axis=1)]]


def _dealt(order, folds):
    fold_of = np.empty(len(order), int)
    fold_of[order] = np.arange(len(order)) % folds
    return [(fold_of != fold, fold_of == fold) for fold in range(folds)]


def k_fold(rng, table):
    """Five folds, stratified where there are classes."""
    order = rng.permutation(len(table.target))
    return _dealt(order[table.target[order].argsort(kind="stable")] if table.target.dtype.kind == "i" else order, 5)


def repeated(rng, table):
    return [split for _ in range(3) for split in k_fold(rng, table)]


def holdout(rng, table):
    return k_fold(rng, table)[:1]


def by_group(rng, table):
    return [(table.groups % 5 != fold, table.groups % 5 == fold) for fold in range(5)]


def one_group_out(rng, table):
    return [(table.groups != group, table.groups == group) for group in np.unique(table.groups)]


def forward(rng, table):
    stretch = table.times * 6 // len(table.times)
    return [(stretch < fold, stretch == fold) for fold in range(1, 6)]


@dataclass(frozen=True)
class Simulation:
    name: str
    metric: str
    rows: int
    population: Population
    split: Callable = k_fold
    model: Callable = linear
    fresh_rows: int = 2000
    """For each fit's true score. Their own noise can only lower the coverage."""

    def fit(self, table, train, columns):
        classes = len(self.population.cuts) + 1 if self.population.cuts else 0
        predict = self.model(table.features[train][:, columns], table.target[train], classes)

        def score(rows, chosen):
            output = predict(rows.features[chosen][:, columns])
            return Scored(
                truth=rows.target[chosen],
                predicted=None if classes else output,
                scores=output if classes else None,
                rows=np.arange(len(rows.target))[chosen],
                trained_on=int(train.sum()),
                groups=None if rows.groups is None else rows.groups[chosen],
                times=None if rows.times is None else rows.times[chosen],
            )

        return score


BALANCED, RARE = Population(cuts=(0.0,)), Population(cuts=(1.5,))
SIMULATIONS = (
    Simulation("balanced", "accuracy", 500, BALANCED),
    Simulation("small", "roc_auc", 100, BALANCED),
    Simulation("holdout", "f1", 600, BALANCED, holdout, fresh_rows=10_000),
    Simulation("near perfect", "accuracy", 300, Population(cuts=(0.0,), noise=0.02, overlap=0.999)),
    Simulation("rare class", "roc_auc", 600, RARE, fresh_rows=4000),
    Simulation("a few positives", "roc_auc", 2000, Population(cuts=(2.17,)), holdout, fresh_rows=40_000),
    Simulation("rare class, precision", "average_precision", 600, RARE, fresh_rows=4000),
    Simulation("three classes", "f1_macro", 400, Population(cuts=(-0.3, 0.8))),
    Simulation("probabilities", "log_loss", 400, BALANCED),
    Simulation("unstable model", "accuracy", 200, BALANCED, model=nearest_neighbour, fresh_rows=1000),
    Simulation("repeated folds", "mcc", 200, BALANCED, repeated, fresh_rows=1000),
    Simulation("regression", "r2", 300, Population()),
    Simulation("heavy tails", "rmse", 500, Population(tails=5), fresh_rows=10_000),
    Simulation("near twins", "mse", 200, Population(overlap=0.99)),
    Simulation("groups", "roc_auc", 600, Population(cuts=(0.0,), groups=30), by_group),
    Simulation("one group out", "mae", 240, Population(groups=12), one_group_out, fresh_rows=1000),
    Simulation("time", "rmse", 600, Population(persistence=0.8), forward),
)
