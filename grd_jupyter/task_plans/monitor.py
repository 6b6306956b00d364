"""Noticing that a run has stalled, or that its memory keeps growing. Neither stops it."""

from __future__ import annotations

from grd_jupyter.execution.runner import Progress
from grd_jupyter.reports.render import duration, size

_RISE_BYTES = 1_000_000
"""A smaller step up is the allocator's own noise."""
_MEMORY_DROP = 0.95
"""Memory below this share of the last reading has been freed; a smaller dip is noise."""
_BUSY = 0.05
"""The share of one core below which a process counts as idle."""
_RISES, _GROWTH_BYTES, _SAMPLE_SECONDS = 6, 200_000_000, 0.4


class Monitor:
    """Follows one run."""

    def __init__(self, stall_seconds: float) -> None:
        self._stall_seconds = stall_seconds
        self._active: Progress | None = None
        self._floor, self._rises = 0, 0
        self.latest: Progress | None = None
        self.notices: dict[str, str] = {}

    def observe(self, now: Progress) -> None:
        before = self.latest
        if before and before.stage != now.stage:  # the probes, which are processes of their own
            return
        if before is None or now.seconds - before.seconds >= _SAMPLE_SECONDS:
            self.latest = now
            self._look_for_a_stall(before, now)
            self._look_for_growth(before, now)

    def _look_for_a_stall(self, before: Progress | None, now: Progress) -> None:
        moved = before is None or (now.cell, now.last_line) != (before.cell, before.last_line)
        if moved or (before and abs(now.cpu_seconds - before.cpu_seconds) > _BUSY * (now.seconds - before.seconds)):
            self._active = now
        elif self._active and (idle := now.seconds - self._active.seconds) >= self._stall_seconds:
            where = f" in cell {now.cell}" if now.cell else ""
            self.notices["stall"] = f"stalled{where}: no work and no output for {duration(idle)}"

    def _look_for_growth(self, before: Progress | None, now: Progress) -> None:
        """Loading a table is one or two steps up. A leak is many, with no way down or import between them."""
        is_starting = before is not None and (not before.memory or now.imports > before.imports)
        if before is None or is_starting or now.memory < _MEMORY_DROP * before.memory:
            self._floor, self._rises = now.memory, 0
        elif now.memory > before.memory + _RISE_BYTES:
            self._rises += 1
            if self._rises >= _RISES and now.memory - self._floor > max(_GROWTH_BYTES, self._floor / 2):
                self.notices["memory"] = f"memory keeps growing: from {size(self._floor)} to {size(now.memory)}"
