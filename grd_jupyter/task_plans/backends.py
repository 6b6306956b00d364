"""Where a plan's runs are carried out: what the conductor asks of any such place, and this machine as one."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

import psutil

from grd_jupyter.task_plans.work import Order, perform

Landing = Callable[[BaseException | None], None]
"""Called from any thread when an order has ended, with what went wrong around the run, if anything did."""


class Backend(Protocol):
    slots: int
    threads: int
    """For the numerical libraries of each run."""

    def describe(self) -> str: ...

    def has_memory(self, wanted: float) -> bool: ...

    def submit(self, order: Order, landed: Landing) -> None: ...

    def trouble(self) -> str: ...

    def close(self) -> None: ...


def free_cores() -> int:
    """Those that this process may use, less what other programs are using now."""
    import joblib

    idle = sum(100 - load for load in psutil.cpu_percent(0.1, percpu=True)) / 100
    return max(1, min(int(joblib.cpu_count()), int(idle + 0.5)))


def free_memory() -> int:
    """In a container, psutil sees the host's."""
    free = psutil.virtual_memory().available
    with contextlib.suppress(OSError, ValueError, KeyError):
        group = Path("/sys/fs/cgroup")
        used = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
        free = min(free, int((group / "memory.max").read_text()) - int(used["anon"]) - int(used["shmem"]))
    return free


class Local:
    def __init__(self, jobs: int | None, at_once: int) -> None:
        """`at_once` is the most runs that the plan's shape lets go side by side."""
        cores = free_cores()
        self.slots = min(jobs or cores, at_once)
        self.threads = max(1, cores // self.slots)
        self._pool = ThreadPoolExecutor(self.slots, "grd-task")

    def describe(self) -> str:
        return f"this machine, {self.slots} at a time"

    def has_memory(self, wanted: float) -> bool:
        return wanted <= 0.9 * free_memory()

    def submit(self, order: Order, landed: Landing) -> None:
        self._pool.submit(perform, order).add_done_callback(lambda work: landed(work.exception()))

    def trouble(self) -> str:
        return ""

    def close(self) -> None:
        self._pool.shutdown()
