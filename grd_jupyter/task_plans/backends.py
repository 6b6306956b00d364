"""Where a plan's runs are executed: what the coordinator asks of any such place, and this machine as one."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

import psutil

from grd_jupyter.task_plans.work import WorkOrder, execute_order

_USABLE_MEMORY = 0.9
"""The share of free memory that runs may claim; the rest keeps the machine responsive."""
_SAMPLE_SECONDS = 0.15
"""CPU use over a shorter time is too noisy to share out the cores by."""
Landing = Callable[[BaseException | None], None]
"""Called from any thread when an order has ended, with what went wrong around the run, if anything did."""


class Backend(Protocol):
    slots: int
    threads: int
    """For the numerical libraries of each run."""

    def describe(self) -> str: ...

    def has_memory(self, wanted: float) -> bool: ...

    def submit(self, order: WorkOrder, landed: Landing) -> None: ...

    def poll(self) -> str:
        """Bring `slots` up to date. Returns what is wrong, if anything is."""

    def is_lost(self) -> bool: ...

    def close(self) -> None: ...


def _idle() -> tuple[float, float]:
    """The time, and the seconds that all cores together have spent idle."""
    return time.monotonic(), psutil.cpu_times().idle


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
        import joblib

        self._cores = int(joblib.cpu_count())  # within the limits of the container and the affinity
        self._jobs, self._at_once, self._most = jobs, at_once, 1
        self._pool = ThreadPoolExecutor(jobs or self._cores, "grd-task")
        self._claims: dict[str, int] = {}
        self._sample = _idle()
        time.sleep(0.1)
        self._share_out()

    def _share_out(self) -> None:
        """A core is free if it has been idle, or if a run of this plan has it."""
        (then, before), (now, after) = self._sample, _idle()
        ours = sum(self._claims.copy().values())
        free = max(1, min(self._cores, int((after - before) / (now - then) + 0.5) + ours))
        self.slots = min(self._jobs or free, self._at_once)
        self.threads, self._most, self._sample = max(1, free // self.slots), max(self._most, self.slots), (now, after)

    def describe(self) -> str:
        return f"this machine, {self._most} at a time"

    def has_memory(self, wanted: float) -> bool:
        return wanted <= _USABLE_MEMORY * free_memory()

    def submit(self, order: WorkOrder, landed: Landing) -> None:
        def done(work: Future[None]) -> None:
            del self._claims[order.run]
            landed(work.exception())

        self._claims[order.run] = order.threads
        self._pool.submit(execute_order, order).add_done_callback(done)

    def poll(self) -> str:
        if time.monotonic() - self._sample[0] > _SAMPLE_SECONDS:
            self._share_out()
        return ""

    def is_lost(self) -> bool:
        return False

    def close(self) -> None:
        self._pool.shutdown()
