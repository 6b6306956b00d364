"""Columns from which a numeric target can be worked out by plain arithmetic."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grd_jupyter.explorer.columns import Column, Floats

_MOST_TERMS = 12
_ROUNDING = 5e-4
"""The share of the target's variance that rounding may leave."""


@dataclass(frozen=True)
class Formula:
    columns: tuple[str, ...]
    text: str
    skill: float


def formula(columns: Sequence[Column], target: Floats) -> Formula | None:
    """A sum, mean, product or ratio of several columns that gives `target`."""
    numeric = [column for column in columns if not column.categorical and not column.time]
    found = _equal_terms({column.name: np.nan_to_num(column.values) for column in numeric}, target, "+-")
    if found or target.min() <= 0:
        return found
    logs = {column.name: np.log(column.values) for column in numeric if (column.values > 0).all()}
    return _equal_terms(logs, np.log(target), "×/")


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
