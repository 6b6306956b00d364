"""Classes that are bands of a ratio or a product of two columns, as weight classes are of weight / height².

Two honest measurements can name a class as well, as a petal's length and width do. But only a definition has whole
powers, and sharp edges in the midst of the rows.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from grd_jupyter.explorer.bands import MOST_BANDS, edges_of_bands
from grd_jupyter.explorer.columns import Column, Floats, Integers

_FORMS = {1: "{} × {}", -1: "{} / {}", 2: "{} × {}²", -2: "{} / {}²"}
"""By the power of the second column."""
_MOST_COLUMNS, _FIRST_LOOK_ROWS = 20, 1000
"""They only bound the time."""
_FEWEST_VALUES = 10
_MOSTLY_POSITIVE = 0.9
"""The other rows are left out, such as the advertisements that had no click."""
_GAIN_OF_A_PAIR = 3
"""Sorted by either column alone, the class must change this many times as often from one row to the next."""


@dataclass(frozen=True)
class BandedRatio:
    columns: tuple[str, str]
    text: str
    values: Floats
    edges: list[float]


def banded_ratio(columns: Sequence[Column], target: Column) -> BandedRatio | None:
    if len(target.counts) > MOST_BANDS:
        return None
    numbers = [each for each in columns if _is_a_size(each)][:_MOST_COLUMNS]
    first_look = slice(None, None, max(1, len(target.values) // _FIRST_LOOK_ROWS))
    candidates = _far_better_than_their_columns([each.take(first_look) for each in numbers], target.codes[first_look])
    if (best := min(candidates, default=None)) is None:
        return None
    _, first, second, power = best
    one, other = numbers[first], numbers[second]
    # Ratios have long tails, so what is near an edge is measured on their logarithm.
    logs = _logs(one) + power * _logs(other)
    known = np.isfinite(logs)
    edges = edges_of_bands(target.take(known), Column("ratio", logs[known]))
    if not edges:
        return None
    text = _FORMS[power].format(one.name, other.name)
    return BandedRatio((one.name, other.name), text, np.exp(logs), np.exp(edges).tolist())


def _is_a_size(column: Column) -> bool:
    is_number = not (column.categorical or column.calendar) and len(column.distinct) >= _FEWEST_VALUES
    return is_number and bool(np.mean(column.values > 0) >= _MOSTLY_POSITIVE)


def _logs(column: Column) -> Floats:
    return np.log(np.where(column.values > 0, column.values, np.nan))


def _far_better_than_their_columns(
    columns: Sequence[Column], classes: Integers
) -> Iterator[tuple[float, int, int, int]]:
    """How often the class changes along each such ratio, with the places of its columns and the second one's power."""
    order = np.random.default_rng(0).permutation(len(classes))  # or ties would keep the order of a file sorted by class
    logs, classes = [_logs(each)[order] for each in columns], classes[order]
    alone = [_share_of_changes(each, classes) for each in logs]
    for (first, second), power in itertools.product(itertools.permutations(range(len(logs)), 2), _FORMS):
        if first > second and abs(power) == 1:
            continue  # b / a has the bands of a / b
        changes = _share_of_changes(logs[first] + power * logs[second], classes)
        if _GAIN_OF_A_PAIR * changes < min(alone[first], alone[second]):
            yield changes, first, second, power


def _share_of_changes(values: Floats, classes: Integers) -> float:
    known = np.isfinite(values)
    in_order = classes[known][np.argsort(values[known], kind="stable")]
    return np.count_nonzero(np.diff(in_order)) / max(len(in_order), 1)
