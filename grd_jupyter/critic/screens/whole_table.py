"""Leaks that the model's inputs and labels do not show, and the rest of their table does."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from grd_jupyter.explorer import leakage
from grd_jupyter.explorer.columns import Column
from grd_jupyter.explorer.extremes import extremes_of
from grd_jupyter.explorer.formulas import formula
from grd_jupyter.explorer.products import product
from grd_jupyter.explorer.report import Suspect

NEARLY_THE_CLASS = 0.9
_MOSTLY_THE_CLASS = 0.7
"""A reply that only three reviews in four have, say. An honest category may be as strong, so it only casts doubt."""
_FEWEST_AMOUNTS = 50
"""Distinct values of a target that may be a total."""


def in_stored_units(target: Column, inputs: Sequence[Column]) -> list[Suspect]:
    """For labels that the code has recoded, such as a logarithm, a rank or a class.

    The logarithm of a total is no sum of its parts, and a scaled close is not between the day's low and high.
    """
    if target.categorical or target.time or len(target.distinct) < _FEWEST_AMOUNTS:
        return []
    known = np.isfinite(target.values)
    target, inputs = target.take(known), [column.take(known) for column in inputs]
    parts = formula(inputs, target.values) or product(inputs, target.values)
    if parts is None:
        extremes = extremes_of(inputs, target)
        return [extremes] if extremes else []
    description = (
        f"The labels are made from {target.name}, which can be worked out from {parts.text} (R² {parts.skill:.4f})."
    )
    return [Suspect(columns=parts.columns, kind=parts.kind, skill=parts.skill, description=description)]


def dropped_leaks(columns: Sequence[Column], labels: Column, features: Sequence[str]) -> list[str]:
    """The columns that would be leaks, had the model been given them."""
    suspects = leakage.examine(columns, labels, regression=False).suspects
    return [name for each in suspects if each.kind == "leak" for name in each.columns if name not in features]


def telling_columns(columns: Sequence[Column], labels: Column, features: Sequence[str]) -> dict[str, float]:
    """The skills of those that may be in a text and mostly give the class, as a closing note does. The best first."""
    unused = [column for column in columns if column.name not in features and (column.categorical or not column.key)]
    skills = leakage.examine(unused, labels, regression=False).skills
    best_first = sorted(skills, key=skills.__getitem__, reverse=True)
    return {name: skills[name] for name in best_first if skills[name] >= _MOSTLY_THE_CLASS}
