"""A fault inside the Critic costs neither the run nor the other checks, and is never hidden."""

from __future__ import annotations

import contextlib
import os
import traceback
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path

from grd_jupyter.study.secrets import Redactor

RAISE = "GRD_RAISE_FAULTS"
"""The environment variable with which tests and benchmarks have every fault raised."""

_log: ContextVar[Path | None] = ContextVar("grd_fault_log", default=None)


@contextlib.contextmanager
def logged_in(run_folder: Path) -> Iterator[None]:
    token = _log.set(run_folder / "logs/training.log")
    try:
        yield
    finally:
        _log.reset(token)


def log(trace: str) -> None:
    if path := _log.get():
        with contextlib.suppress(OSError), path.open("a", encoding="utf-8") as file:
            file.write(f"\nA fault in grd_jupyter itself, and not in your code:\n{Redactor()(trace)}")


@contextlib.contextmanager
def contained(on_fault: Callable[[str], object]) -> Iterator[None]:
    """Log the traceback of any exception, tell `on_fault` of it in one line, and go on."""
    try:
        yield
    except Exception as error:
        if os.environ.get(RAISE):
            raise
        log(traceback.format_exc())
        on_fault(f"{type(error).__name__}: {error}")
