"""How far a mean over folds would move on another sample, given which rows are not independent of each other."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from grd_jupyter.evaluator.formulas import Array, Measure
from grd_jupyter.evaluator.predictions import Scored

TIME_BLOCKS = 10
"""Few and long, so that errors which persist in time mostly stay within one."""


@dataclass(frozen=True)
class Spread:
    """A standard error, and what it rests on."""

    error: float
    freedom: float
    """Degrees of freedom."""
    basis: str

    @property
    def margin(self) -> float:
        """Half the width of a symmetric 95% interval."""
        return self.error * critical(self.freedom)

    def p_value(self, distance: float) -> float:
        """Two-sided."""
        from scipy.special import stdtr

        return float(2 * stdtr(self.freedom, -abs(distance) / self.error)) if self.error else float(distance == 0)


@dataclass(frozen=True)
class Units:
    """The influence on the mean of each thing that was sampled independently: a row, a group or a stretch of time."""

    influence: Array
    effective: float
    """How many units of equal size would say as much."""
    name: str

    def spread(self, *, heavy_tailed: bool = False) -> Spread:
        squares = self.influence**2
        freedom = max(self.effective - 1, 1)
        if heavy_tailed and squares.any():
            # Satterthwaite: a variance that rests on a few large errors is itself uncertain.
            unevenness = float(np.square(squares / squares.sum()).sum()) - 1 / len(squares)
            freedom = min(freedom, 2 / unevenness) if unevenness > 0 else freedom
        variance = float(squares.sum()) * (1 + 1 / max(self.effective - 1, 1))
        return Spread(math.sqrt(variance), freedom, f"{len(squares):,} {self.name}")


def critical(freedom: float) -> float:
    from scipy.special import stdtrit  # a third of a second to import, which `status` should not pay

    return float(stdtrit(freedom, 0.975))


def mean_of(measures: Sequence[Measure]) -> Measure:
    """The mean over folds, with the influence of every scored row, fold after fold."""
    mean = math.fsum(measure.value for measure in measures) / len(measures)
    # Each fold's distance from the mean is shared among its rows: with one group to a fold it is all there is to see.
    parts = [measure.influence + (measure.value - mean) / len(measure.influence) for measure in measures]
    return Measure(mean, np.concatenate(parts) / len(measures))


def joined(parts: Sequence[Array | None]) -> Array | None:
    """One array for all folds, if every fold has it."""
    present = [part for part in parts if part is not None]
    alike = len(present) == len(parts) and len({part.shape[1:] for part in present}) == 1
    return np.concatenate(present) if alike else None


def pooled(folds: Sequence[Scored]) -> Scored:
    """All folds as one, as for a score that was computed once from out-of-fold predictions."""
    return Scored(
        truth=np.concatenate([fold.truth.ravel() for fold in folds]),
        predicted=joined([fold.predicted for fold in folds]),
        scores=joined([fold.scores for fold in folds]),
        rows=joined([fold.rows for fold in folds]),
        trained_on=sum(fold.trained_on for fold in folds) // len(folds),
        groups=joined([fold.groups for fold in folds]),
        times=joined([fold.times for fold in folds]),
    )


def row_numbers(folds: Sequence[Scored]) -> Array | None:
    """Of every scored row, fold after fold, if all of them are known."""
    rows = joined([fold.rows for fold in folds])
    return rows if rows is not None and rows.min() >= 0 else None


def units(influence: Array, folds: Sequence[Scored]) -> list[Units]:
    """Every way in which the rows may hang together. Empty if there is only one row or one group to go by."""
    found = list(_units(influence, folds))
    return found if all(len(each.influence) > 1 for each in found) else []


def _units(influence: Array, folds: Sequence[Scored]) -> Iterator[Units]:
    if (rows := row_numbers(folds)) is not None:
        yield _summed(influence, rows, "rows")  # a row that repeated splits score ten times is still one row
    else:
        known = all(fold.trained_on for fold in folds)
        available = max(fold.trained_on + len(fold.truth) for fold in folds) if known else len(influence)
        repeats = max(1, len(influence) / available)
        yield Units(influence * math.sqrt(repeats), len(influence) / repeats, "predictions")
    if (groups := joined([fold.groups for fold in folds])) is not None:
        yield _summed(influence, groups, "groups")
    if (times := joined([fold.times for fold in folds])) is not None and times.min() < times.max():
        edges = np.quantile(times, np.arange(1, TIME_BLOCKS) / TIME_BLOCKS, method="lower")
        yield _summed(influence, edges[edges < times.max()].searchsorted(times), "stretches of time")


def _summed(influence: Array, codes: Array, name: str) -> Units:
    if codes.dtype.kind != "i" or codes.min() < 0 or codes.max() > 10 * len(codes):
        codes = np.unique(codes, return_inverse=True)[1]
    sizes = np.bincount(codes).astype(float)
    return Units(np.bincount(codes, influence)[sizes > 0], len(codes) ** 2 / float(sizes @ sizes), name)
