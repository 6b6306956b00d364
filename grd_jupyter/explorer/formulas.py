"""Columns from which a numeric target can be worked out by plain arithmetic."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from grd_jupyter.explorer.columns import Column, Floats, Integers

_MOST_TERMS = 12
_ROUNDING = 5e-4
"""The share of the target's variance that rounding may leave."""
_MOST_ROWS, _EXACT = 0.9, 1e-6
"""A formula that holds in only this share of the rows must leave no more than this of their variance."""
_ERROR_FROM_BROKEN_ROWS = 0.3
"""The other rows leave less than this share. It only bounds the time."""
_TRIMMING_STEPS = 5
_GAIN_OF_A_TERM = 100
"""Times the error of a pair, that each of its terms leaves alone. The mean of two lags is hardly better than one."""
_MOST_KINDS = 500
"""It only bounds the time."""
_FEWEST_AMOUNTS, _AMOUNTS_PER_RATE = 50, 5
"""Distinct values of the target. Divided by an unrelated column, it has more of them, and not a fifth as many."""


@dataclass(frozen=True)
class Formula:
    columns: tuple[str, ...]
    text: str
    skill: float
    kind: Literal["leak", "dominant"] = "leak"


def formula(columns: Sequence[Column], target: Floats) -> Formula | None:
    """A sum, mean, product or ratio of several columns that gives `target`, or one column times a few rates."""
    numeric = [column for column in columns if not column.categorical and not column.time]
    found = _equal_terms({column.name: np.nan_to_num(column.values) for column in numeric}, target, "+-")
    if found:
        return found
    if target.min() <= 0:
        return _at_a_few_rates(columns, target)
    logs = {column.name: np.log(column.values) for column in numeric if (column.values > 0).all()}
    return _equal_terms(logs, np.log(target), "×/") or _at_a_few_rates(columns, target)


def _at_a_few_rates(columns: Sequence[Column], target: Floats) -> Formula | None:
    """Revenue is the units sold times the price of the product, also where the table has no column of prices."""
    amounts = len(np.unique(target))
    if amounts < _FEWEST_AMOUNTS:
        return None
    for column in columns:
        counted = column.values != 0
        if column.categorical or column.time or column.missing.any() or target[~counted].any():
            continue
        rates = target[counted] / column.values[counted]
        count = len(np.unique(rates.astype(np.float32)))
        if not 1 < count <= amounts / _AMOUNTS_PER_RATE:
            continue
        # A premium is the sum insured times a rate too, but there the rate is what a model has to find.
        kinds = [other.codes[counted] for other in columns if other is not column and len(other.counts) <= 2 * count]
        if (error := _error_by_kind(rates, kinds)) <= _ROUNDING:
            return Formula((column.name,), f"{column.name} × one of {count} rates that other columns give", 1 - error)
    return None


def _error_by_kind(rates: Floats, kinds: Sequence[Integers]) -> float:
    """The share of the rates' variance that is left by a term for each value of each of these columns."""
    terms = [codes == code for codes in kinds for code in np.unique(codes)]
    if not terms or len(terms) > min(len(rates) / 2, _MOST_KINDS):
        return 1.0
    x = np.column_stack(terms).astype(float)
    return float(np.var(rates - x @ np.linalg.lstsq(x, rates, rcond=None)[0]) / np.var(rates))


def _equal_terms(terms: dict[str, Floats], target: Floats, signs: str) -> Formula | None:
    """In all rows but for rounding, or exactly in most: a gap that was filled, or a typing error, breaks a total."""
    if len(terms) < 2:
        return None
    names, x = list(terms), np.array(list(terms.values()))
    fit = _fit(x, target)
    if fit.error <= _ROUNDING:
        return _as_formula(fit, names, signs) or _as_formula(_best_pair(x, target), names, signs)
    if fit.error > _ERROR_FROM_BROKEN_ROWS:
        return None
    rows = _best_fitting_rows(x[fit.chosen], target)
    if len(np.unique(target[rows])) < _FEWEST_AMOUNTS:
        return None
    fit = _fit(x[:, rows], target[rows])
    found = _as_formula(fit, names, signs) if fit.error <= _EXACT else None
    return replace(found, text=f"{found.text} in at least {_MOST_ROWS:.0%} of the rows") if found else None


def _best_fitting_rows(x: Floats, target: Floats) -> Integers:
    """By least trimmed squares."""
    design = np.column_stack([*(x / np.abs(x).max(axis=1, keepdims=True)), np.ones(len(target))])
    rows = np.arange(len(target))
    for _ in range(_TRIMMING_STEPS):
        weights = np.linalg.lstsq(design[rows], target[rows], rcond=None)[0]
        rows = np.argsort(np.abs(target - design @ weights))[: math.ceil(_MOST_ROWS * len(target))]
    return rows


@dataclass(frozen=True)
class _LinearFit:
    chosen: list[int]
    error: float
    """The share of the target's variance that is left."""
    weights: dict[int, float]
    """Of the chosen terms that are needed. One that was chosen early may have been made needless by later ones."""


def _fit(terms: Floats, target: Floats) -> _LinearFit:
    """Forward selection, up to an exact fit."""
    scale = np.abs(terms).max(axis=1) + 1e-300
    x = terms / scale[:, None]
    x -= x.mean(axis=1, keepdims=True)
    y = (target - target.mean()) / np.abs(target).max()
    rest, residual, total = x.copy(), y.copy(), y @ y
    chosen: list[int] = []
    while residual @ residual > 1e-12 * total and len(chosen) < min(_MOST_TERMS, len(x), len(y) // 10):
        norms = np.einsum("ij,ij->i", rest, rest)
        gains = np.where(norms > 1e-12, (rest @ residual) ** 2 / np.maximum(norms, 1e-12), 0)
        best = int(gains.argmax())
        if gains[best] < 0.05 * (residual @ residual):
            break
        chosen.append(best)
        direction = rest[best] / np.sqrt(norms[best])
        residual -= direction * (direction @ residual)
        rest -= np.outer(rest @ direction, direction)
    error = float(residual @ residual / total)
    weights = np.linalg.lstsq(x[chosen].T, y, rcond=None)[0]
    is_needed = np.abs(weights) * x[chosen].std(axis=1) > 3 * np.sqrt(error + 1e-12) * y.std()
    return _LinearFit(chosen, error, {chosen[at]: weights[at] / scale[chosen[at]] for at in np.flatnonzero(is_needed)})


def _best_pair(terms: Floats, target: Floats) -> _LinearFit:
    """The sum or difference of two terms, which forward selection loses among columns that are made from each other."""
    covariances = np.cov(np.vstack([terms, target]))
    between, with_target, total = covariances[:-1, :-1], covariances[:-1, -1], covariances[-1, -1]
    variances = np.diag(between)
    best = _LinearFit([], _ROUNDING, {})
    with np.errstate(divide="ignore", invalid="ignore"):
        alone = 1 - with_target**2 / (variances * total)
        for sign in (1, -1):
            explained = with_target[:, None] + sign * with_target
            errors = 1 - explained**2 / ((variances[:, None] + variances + 2 * sign * between) * total)
            are_both_needed = np.minimum.outer(alone, alone) >= _GAIN_OF_A_TERM * np.maximum(errors, _EXACT)
            errors[~(are_both_needed & np.isfinite(errors))] = 1
            one, other = map(int, np.unravel_index(errors.argmin(), errors.shape))
            if errors[one, other] < best.error:
                direction = float(np.sign(explained[one, other]))
                best = _LinearFit([one, other], float(errors[one, other]), {one: direction, other: sign * direction})
    return best


def _as_formula(fit: _LinearFit, names: Sequence[str], signs: str) -> Formula | None:
    """Unequal weights are a law that was modelled, not bookkeeping."""
    sizes = [abs(weight) for weight in fit.weights.values()]
    if len(sizes) < 2 or max(sizes) > 1.03 * min(sizes):
        return None
    kept = sorted((weight < 0, at) for at, weight in fit.weights.items())
    text = " ".join(f"{signs[int(negative)]} {names[at]}" for negative, at in kept).removeprefix(f"{signs[0]} ")
    return Formula(tuple(names[at] for _, at in kept), text, 1 - fit.error)
