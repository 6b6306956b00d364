"""Where the mirror was not as the real files are. A result from such a run is never simply passed."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from grd_jupyter import experiment

_reported: set[str] = set()


def report_limit(what: str) -> None:
    """In the run's process."""
    if what not in _reported:
        _reported.add(what)
        experiment.report("mirror_limit", what=what)


def report_refusals(*codes: int) -> None:
    """In the run's process: the errors with which this kind of mirror refuses a change."""
    experiment.report("refusals", messages=list(map(os.strerror, codes)))


def limits_met(reports: Sequence[Mapping[str, Any]], output: str) -> Iterator[str]:
    """In the runner. A shell line fails without failing its cell, so its refusal shows only in the output."""
    yield from (report["what"] for report in reports if report["kind"] == "mirror_limit")
    refusals = [text for report in reports if report["kind"] == "refusals" for text in report["messages"]]
    refusals.append("attempt to write a readonly database")
    left = [name for report in reports if report["kind"] == "not_copied" for name in report["names"]]
    for line in output.splitlines():
        if any(refusal in line for refusal in refusals):
            yield f"a change to a file was refused ({line.strip()[:160]})"
            return
        if "Error" in line or os.strerror(errno.ENOENT) in line:
            for name in (name for name in left if name in line):
                yield f"{name} is too large to be copied ahead for native code"
                return
