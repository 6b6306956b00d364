"""Where watching starts, in a run's process."""

from __future__ import annotations

from typing import Any


def begin(job: dict[str, Any]) -> None:
    """Nothing is watched yet."""
