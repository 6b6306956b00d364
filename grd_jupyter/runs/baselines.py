"""Baselines: which have been run, and whether an experiment may start without the others."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

from grd_jupyter.errors import GrdError
from grd_jupyter.study.objective import Objective
from grd_jupyter.study.records import DataRef
from grd_jupyter.study.state import Entry, State
from grd_jupyter.study.systems import quoted

BUILT_IN = ("majority_class", "random_classifier", "mean", "linear", "last_value", "seasonal_naive")


def protocol(objective: Objective, data: Sequence[DataRef]) -> str:
    """A digest of all that must be the same for two scores to be compared."""
    columns = objective.data
    parts: list[object] = [columns.target, columns.group, columns.time, columns.read, [ref.sha256 for ref in data]]
    parts += [columns.features] if columns.features else []
    evaluation = objective.evaluation.model_dump(exclude={"justification"})
    return hashlib.sha256(repr([parts, evaluation]).encode()).hexdigest()[:16]


def available(state: State, objective: Objective, digest: str) -> dict[str, Entry]:
    """The latest sound run of each baseline on this data and protocol."""
    return {
        entry.baseline: entry
        for entry in state.runs.values()
        if entry.baseline
        and entry.protocol == digest
        and entry.verdict == "PROCEED"
        and all(metric.name in entry.metrics for metric in objective.metrics)
    }


def missing(state: State, objective: Objective, digest: str) -> list[str]:
    have = available(state, objective, digest)
    return [baseline.name for baseline in objective.baselines if not baseline.literature and baseline.name not in have]


def command(name: str) -> str:
    return f"`grd research --baseline {quoted(name)}{'' if name in BUILT_IN else ' --notebook PATH'}`"


def check_gate(state: State, objective: Objective, digest: str, *, skip: bool) -> list[str]:
    """Refuse an experiment whose primary baseline is missing. Returns what to warn of."""
    if not objective.baselines:
        return ["The objective lists no baseline, so a score has nothing to be compared with."]
    if skip:
        return ["Baseline validation was skipped (--skip-baseline)."]
    lacking = missing(state, objective, digest)
    if (primary := objective.baselines[0].name) in lacking:
        tried = any(entry.baseline == primary for entry in state.runs.values())
        cause = "has no sound run with this data, protocol and metrics" if tried else "has not been run"
        raise GrdError(
            f"The primary baseline {primary} {cause}. Run {command(primary)} first, "
            "or pass --skip-baseline, which is recorded."
        )
    return [f"The secondary baseline {name} has not been run: {command(name)}." for name in lacking]
