"""From the Critic's findings to the next recipe."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from grd_jupyter.study.objective import Objective
from grd_jupyter.study.records import Critique, Finding, Recipe

FAMILIES = ("linear", "boosting", "forest")
"""In the order in which they are tried."""

_ABOUT_COLUMNS = ("target_leak", "id_feature", "excluded_feature")


def untried(recipe: Recipe) -> tuple[str, ...]:
    return tuple(name for name in FAMILIES if name not in (*recipe.tried, recipe.model))


def revise(objective: Objective, recipe: Recipe, critique: Critique) -> tuple[Recipe, str] | None:
    """The next recipe and a few words for the change, or None if nothing is left to try.

    Every fault that can be fixed is fixed at once. The model changes only when the score can be believed.
    """
    findings = [finding for finding in critique.findings if not finding.overridden]
    blockers = [finding for finding in findings if finding.severity == "blocker"]
    if mends := [*_data_mends(objective, recipe, findings), *_split_mends(objective, recipe, findings)]:
        return recipe.model_copy(update={name: value for name, value, _ in mends}), "; ".join(m[2] for m in mends)
    tried, family = (*recipe.tried, recipe.model), next(iter(untried(recipe)), None)
    if family and {finding.category for finding in blockers} == {"shortfall"}:
        return recipe.model_copy(update={"model": family, "tried": tried}), family
    return None


def _data_mends(objective: Objective, recipe: Recipe, findings: list[Finding]) -> Iterator[tuple[str, Any, str]]:
    blockers = [finding for finding in findings if finding.severity == "blocker"]
    named = dict.fromkeys(name for finding in blockers if finding.code in _ABOUT_COLUMNS for name in finding.columns)
    if new := [name for name in named if name not in (*recipe.dropped, objective.data.target)]:
        listed = ", ".join(new) if len(new) <= 3 else f"{new[0]} and {len(new) - 1} other columns"
        yield "dropped", (*recipe.dropped, *new), f"without {listed}"
    # Beside a leaking column repeats add nothing to the score, and are only a warning. Without it they will.
    if not recipe.without_repeats and any(each.code == "duplicate_rows" for each in (findings if new else blockers)):
        yield "without_repeats", True, "without repeats"


def _split_mends(objective: Objective, recipe: Recipe, findings: list[Finding]) -> Iterator[tuple[str, Any, str]]:
    """Follow one suggested column, where the declared strategy has room for it.

    A declared group or time column is respected from the first run, and no guess is added to it.
    """
    if objective.data.group or objective.data.time or recipe.group or recipe.time:
        return
    strategy = objective.evaluation.strategy
    suggested = {finding.code: finding.columns[0] for finding in findings if finding.columns}
    if (time := suggested.get("temporal_leak")) and strategy in ("holdout", "time-series-split"):
        yield "time", time, f"in order of {time}"
    elif (group := suggested.get("group_leak")) and strategy != "time-series-split":
        yield "group", group, f"split by {group}"
