"""What was sent to Claude and what came back."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from grd_jupyter.errors import DamagedRecord
from grd_jupyter.study.files import Record, Value, read_record
from grd_jupyter.study.records import Confidence, Site, Verdict, now

FOLDER = "claude"


class Exchange(Record):
    role: str
    at: str = Field(default_factory=now)
    request: dict[str, Any]
    reply: dict[str, Any] | None = None
    error: str = ""
    tokens: int = 0


class Weakness(Value):
    message: str
    fix: str
    blocking: bool
    site: Site | None = None
    columns: tuple[str, ...] = ()


class Review(Record):
    """review.json: Claude's opinion of a run, with the quotations in it verified."""

    outcome: Literal["given", "malformed", "absent"]
    cause: str = ""
    verdict: Verdict = "PROCEED"
    confidence: Confidence = "HIGH"
    reasoning: str = ""
    strengths: tuple[str, ...] = ()
    weaknesses: tuple[Weakness, ...] = ()
    recommendations: tuple[str, ...] = ()
    misquoted: int = 0
    """Weaknesses that were dropped, because the line that they quote is not in the code."""


def tokens_used(run_folder: Path) -> int | None:
    """None if Claude had no part in the run."""
    files, tokens = list((run_folder / FOLDER).glob("*.json")), 0
    for file in files:
        with contextlib.suppress(DamagedRecord):
            tokens += read_record(file, Exchange).tokens
    return tokens if files else None
