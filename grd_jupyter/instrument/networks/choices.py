"""Which rows an epoch or a learning rate was chosen by. Where that is in doubt, none are named: a probe tells."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

_FEWEST_EPOCHS = 3
"""The best of fewer is too often the chosen one by accident."""
_SUMMING_ERROR = 1e-5
"""How far a sum of single-precision losses moves with the order of adding."""


@dataclass(frozen=True)
class Look:
    """A network's scores on some rows, at one point of its training."""

    rows: int | str
    """A dataset's number, or a table's key."""
    table: str
    step: int
    errors: dict[str, float]
    """Lower is better."""
    values: tuple[float, ...]
    """Each number that the code may have made of its losses and hits."""


def best_at(looks: Sequence[Look], step: int) -> tuple[str, ...]:
    """The table on which the weights that were put back did best, if they did so on only one."""
    series: dict[int | str, list[Look]] = {}
    for look in looks:
        series.setdefault(look.rows, []).append(look)
    found = []
    for own in series.values():
        chosen = next((look for look in own if look.step == step), None)
        # The last epoch is often the best on any rows.
        if chosen is None or len(own) < _FEWEST_EPOCHS or step == own[-1].step:
            continue
        if any(error <= min(look.errors.get(name, math.inf) for look in own) for name, error in chosen.errors.items()):
            found.append(chosen.table)
    is_only_one_watched = sum(len(own) >= _FEWEST_EPOCHS for own in series.values()) == 1
    return tuple(found) if is_only_one_watched else ()


def source_of(looks: Sequence[Look], step: int, value: float) -> tuple[str, ...]:
    """The table whose latest score is the `value` that a scheduler was given."""
    found = {
        look.table
        for look in looks
        if look.step == step and any(math.isclose(abs(value), own, rel_tol=_SUMMING_ERROR) for own in look.values)
    }
    return tuple(found) if len(found) == 1 else ()
