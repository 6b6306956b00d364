"""Columns from which a numeric target can be worked out by plain arithmetic."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grd_jupyter.explorer.columns import Column, Floats, Integers

_MOST_TERMS = 12
_ROUNDING = 5e-4
"""The share of the target's variance that rounding may leave."""
_MOST_KINDS = 500
"""It only bounds the time."""
_FEWEST_AMOUNTS, _AMOUNTS_PER_RATE = 50, 5
"""Distinct values of the target. Divided by an unrelated column, it has more of them, and not a fifth as many."""


@dataclass(frozen=True)
class Formula:
    columns: tuple[str, ...]
    text: str
    skill: float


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
    """Forward selection up to an exact fit. Unequal weights are a law that was modelled, not bookkeeping."""
    if len(terms) < 2:
        return None
    names, x = list(terms), np.array(list(terms.values()))
    scale = np.abs(x).max(axis=1) + 1e-300
    x /= scale[:, None]
    x -= x.mean(axis=1, keepdims=True)
    y = (target - target.mean()) / np.abs(target).max()
    rest, residual, total = x.copy(), y.copy(), y @ y
    chosen: list[int] = []
    while residual @ residual > 1e-12 * total and len(chosen) < min(_MOST_TERMS, len(names), len(y) // 10):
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
    if error > _ROUNDING or not chosen:
        return None
    weights = np.linalg.lstsq(x[chosen].T, y, rcond=None)[0]
    # A column that was chosen early may have been made needless by later ones.
    needed = np.abs(weights) * x[chosen].std(axis=1) > 3 * np.sqrt(error + 1e-12) * y.std()
    weights = weights / scale[chosen] * np.abs(target).max()
    kept = sorted((weights[at] < 0, chosen[at]) for at in np.flatnonzero(needed))
    sizes = np.abs(weights[needed])
    if len(kept) < 2 or sizes.max() > 1.03 * sizes.min():
        return None
    text = " ".join(f"{signs[int(negative)]} {names[at]}" for negative, at in kept).removeprefix(f"{signs[0]} ")
    return Formula(tuple(names[at] for _, at in kept), text, 1 - error)
