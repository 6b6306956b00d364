"""A target that is the product or the ratio of two columns, although their logarithms do not add up to its own."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from grd_jupyter.explorer.columns import Column, Floats
from grd_jupyter.explorer.formulas import Formula

_MOST_COLUMNS, _MOST_ROWS = 20, 1000
"""They only bound the time."""
_FEWEST_AMOUNTS, _FEWEST_VALUES = 50, 10
"""Distinct values of the target, and of a column."""
_EXACT = 1e-6
"""The share of the variance that rounding may leave."""
_LEFT_BY_A_SUM = 0.01
"""If a weighted sum of the two leaves less, it is no product."""
_NEAR = 0.1
"""The median error of a rough formula, as a share. A yield that was averaged over districts is that near its ratio."""
_MOST_LEFT_BY_A_ROUGH_ONE = 0.1
"""Of the variance of the target's logarithm."""
_GAIN_OF_A_TERM = 10
"""Times that error, which the best multiple of either column alone must have."""
_MOSTLY_POSITIVE = 0.9


def product(columns: Sequence[Column], target: Floats) -> Formula | None:
    rows = slice(None, None, max(1, len(target) // _MOST_ROWS))
    numbers = [each for each in columns if not (each.categorical or each.time) and len(each.distinct) >= _FEWEST_VALUES]
    pairs = itertools.combinations([each.take(rows) for each in numbers[:_MOST_COLUMNS]], 2)
    found = (each for one, other in pairs for each in _formulas(one, other, target[rows]))
    return max(found, key=lambda each: each.skill, default=None)


def _formulas(one: Column, other: Column, target: Floats) -> Iterator[Formula]:
    known = ~(one.missing | other.missing)
    a, b, y = one.values[known], other.values[known], target[known]
    if len(np.unique(y)) < _FEWEST_AMOUNTS:
        return
    # y = a / b is a = y × b. Each form is a product and its two factors.
    forms = {
        f"{one.name} × {other.name}": (y, a, b),
        f"{one.name} / {other.name}": (a, y, b),
        f"{other.name} / {one.name}": (b, y, a),
    }
    for text, (whole, first, second) in forms.items():
        if (error := _error_in_any_units(whole, first, second)) is not None:
            yield Formula((one.name, other.name), f"{text}, apart from their units", 1 - error)
        elif (error := _rough_error(whole, first, second, y)) is not None and error <= _MOST_LEFT_BY_A_ROUGH_ONE:
            rough = Formula((one.name, other.name), f"{text}, to within {_NEAR:.0%} in most rows", 1 - error)
            # A total over a size is how a rate is defined. A size times last year's rate is an honest forecast.
            yield replace(rough, kind="dominant") if whole is y else rough


def _error_in_any_units(whole: Floats, first: Floats, second: Floats) -> float | None:
    """Standardised or min-max scaled, a product becomes a weighted sum of its two factors and of their product."""
    if not (whole.std() and first.std() and second.std()):
        return None
    whole, first, second = ((each - each.mean()) / each.std() for each in (whole, first, second))
    terms = np.column_stack([np.ones(len(whole)), first, second, first * second])
    error = _left_by(terms, whole)
    return error if error <= _EXACT and _left_by(terms[:, :-1], whole) >= _LEFT_BY_A_SUM else None


def _left_by(terms: Floats, values: Floats) -> float:
    return float(np.var(values - terms @ np.linalg.lstsq(terms, values, rcond=None)[0]))


def _rough_error(whole: Floats, first: Floats, second: Floats, target: Floats) -> float | None:
    """Nothing is fitted here, not even a factor, so the columns must be in the very units that the formula needs."""
    positive = (whole > 0) & (first > 0) & (second > 0)
    if positive.mean() < _MOSTLY_POSITIVE:
        return None
    whole, first, second, target = (np.log(each[positive]) for each in (whole, first, second, target))
    errors = whole - first - second
    typical = float(np.median(np.abs(errors)))
    # With one of the three about constant, the other two are multiples of each other, as a price is of yesterday's.
    if typical > _NEAR or min(map(_typical_deviation, (whole, first, second))) <= _GAIN_OF_A_TERM * typical:
        return None
    return float(np.mean(errors**2) / target.var())


def _typical_deviation(values: Floats) -> float:
    return float(np.median(np.abs(values - np.median(values))))
