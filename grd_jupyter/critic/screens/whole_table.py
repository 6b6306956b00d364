"""Leaks that the model's inputs and labels do not show, and the rest of their table does."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from grd_jupyter.explorer import leakage
from grd_jupyter.explorer.columns import Column
from grd_jupyter.explorer.formulas import formula
from grd_jupyter.explorer.report import Suspect

_FEWEST_TO_COMPARE = 3
"""Inputs. A leak shows by being far ahead of the others, and that takes two others."""
_STRONG_ALONE = 0.85
"""A weaker input is suspect only together with unused columns, as a price is with the quantity for their total."""
_FEWEST_AMOUNTS = 50
"""Distinct values of a target that may be a total."""


def with_further_leaks(
    suspects: list[Suspect],
    inputs: Sequence[Column],
    labels: Column,
    unused: Sequence[Column],
    stored_target: Column | None,
    *,
    regression: bool,
) -> list[Suspect]:
    """`stored_target` is the column from which the labels were made, if they are not its own values."""
    if any(each.kind == "leak" for each in suspects):
        return suspects
    found = _leaks_among_few_inputs(inputs, unused, labels, regression=regression)
    if stored_target and not found:
        found = _parts_of(stored_target, inputs)
    leaking = {name for each in found for name in each.columns}
    return [*found, *(each for each in suspects if leaking.isdisjoint(each.columns))]


def _leaks_among_few_inputs(
    inputs: Sequence[Column], unused: Sequence[Column], labels: Column, *, regression: bool
) -> list[Suspect]:
    """One or two inputs are compared with the columns that the model is not given."""
    if len(inputs) >= _FEWEST_TO_COMPARE or not unused:
        return []
    screening = leakage.examine([*inputs, *unused], labels, regression=regression)
    strong = {each.name for each in inputs if screening.skills.get(each.name, 0) >= _STRONG_ALONE}
    found = []
    for suspect in screening.suspects:
        if suspect.kind == "leak" and (own := tuple(name for name in suspect.columns if name in strong)):
            found.append(suspect.model_copy(update={"columns": own}))
    return found


def _parts_of(target: Column, inputs: Sequence[Column]) -> list[Suspect]:
    """The logarithm of a total, its rank or its class is no sum of the total's parts, but they give it all the same."""
    if target.categorical or target.time or len(target.distinct) < _FEWEST_AMOUNTS:
        return []
    known = np.isfinite(target.values)
    parts = formula([column.take(known) for column in inputs], target.values[known])
    if parts is None:
        return []
    description = (
        f"The labels are made from {target.name}, which can be worked out from {parts.text} (R² {parts.skill:.4f})."
    )
    return [Suspect(columns=parts.columns, kind="leak", skill=parts.skill, description=description)]


def dropped_leaks(columns: Sequence[Column], labels: Column, features: Sequence[str]) -> list[str]:
    """The columns that would be leaks, had the model been given them."""
    suspects = leakage.examine(columns, labels, regression=False).suspects
    return [name for each in suspects if each.kind == "leak" for name in each.columns if name not in features]
