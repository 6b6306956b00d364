"""One run that a task calls for, and how a try at it went."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from grd_jupyter.execution.source import Source
from grd_jupyter.study.state import Entry
from grd_jupyter.task_plans.board import Status
from grd_jupyter.task_plans.plan import PlanTask


@dataclass(frozen=True)
class PointOutcome:
    status: Status
    reason: str = ""
    retry: bool = False
    """The same code might go otherwise a second time."""
    lacked: tuple[Path, ...] = ()
    """Files that were not there. If one appears, the task deserves another try."""


@dataclass(eq=False)
class Point:
    """One run that a task calls for."""

    task: PlanTask
    values: Mapping[str, Any]
    needs: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The runs whose outputs it may read."""
    attempts: int = 0
    reused: bool = False
    entry: Entry | None = None
    source: Source | None = None
    outcome: PointOutcome | None = None
    peak_memory: int = 0

    @property
    def label(self) -> str:
        return ", ".join(f"{name}={value!r}" for name, value in self.values.items())
