"""What the journal knows of evaluation plans: their evaluations, and the validations that they defer."""

from __future__ import annotations

import re
from typing import Literal

from grd_jupyter.study.files import Record, Value
from grd_jupyter.study.records import Environment

CHECK_VARIABLE = "GRD_EVAL_CHECK"
"""Set for a plan's command, to `eval_NNN:ID`, so that a run which it starts is known as that check's."""
GOOD, BAD = ("PASS", "MET"), ("FAIL", "ERROR", "MISSED")


def phase_number(phase: str | None) -> tuple[int, ...]:
    """In the order of the phases; empty if there is no number.

    >>> phase_number("02.1") > phase_number("2")
    True
    """
    found = re.match(r"\d{1,6}(\.\d{1,6})*", phase or "")
    return tuple(map(int, found[0].split("."))) if found else ()


class PlanEntry(Value):
    digest: str
    phase: str | None = None
    problem: str = ""


class Command(Value):
    id: str
    text: str
    """As it is shown: without secrets, and with invisible characters spelled out."""
    digest: str
    """Of the exact text and of where it runs, so that an approval does not travel with a copy of the study."""


class CheckEntry(Value):
    id: str
    tier: Literal["sanity", "proxy", "deferred", "ablation"]
    name: str
    status: Literal["PASS", "FAIL", "ERROR", "MET", "MISSED", "NEEDS_REVIEW", "PENDING", "SKIPPED"]
    expected: str = ""
    actual: str = ""
    measured: float | None = None
    note: str = ""
    by: str = ""
    """The person who judged it, if one did."""
    run: str | None = None
    defer_id: str | None = None
    settles: tuple[str, ...] = ()
    """The deferred items that its result validates or fails."""
    confirmed_by: tuple[str, ...] = ()
    """For a proxy, the deferred items that must all be validated before it is."""


class PlanEvaluation(Value):
    """One `eval_run` of a plan."""

    name: str
    plan: str
    status: Literal["waiting", "cancelled", "superseded", "approved", "interrupted", "complete"]
    hypothesis: str = ""
    commands: tuple[Command, ...] = ()
    timeout: float
    all_deferred: bool = False
    after_run: int = 0
    """The number of the study's latest run when it was asked for."""
    checks: tuple[CheckEntry, ...] = ()
    git_commit: str | None = None

    @property
    def gate(self) -> Literal["run_commands"] | None:
        return "run_commands" if self.status == "waiting" else None


class EvaluationRecord(Record):
    """evaluation.json: where and when the commands ran."""

    started_at: str
    environment: Environment


class Deferred(Value):
    id: str
    description: str
    plan: str
    phase: str | None = None
    validates_at: str = ""
    fallback: str = ""
    status: Literal["PENDING", "VALIDATED", "FAILED"] = "PENDING"
    settled_by: str = ""


def is_due(validates_at: str, reached: tuple[int, ...]) -> bool:
    """Whether the phase that `validates_at` names has been reached. Other words never come due by themselves.

    >>> is_due("phase-02-integration", (2,)), is_due("Phase 10", (2,)), is_due("2 weeks after launch", (2,))
    (True, False, False)
    """
    named = re.search(r"\bphase[\s_-]*(\d[\d.]*)|^(\d[\d.]*)(?:-[a-z]|$)", validates_at.strip("`* "), re.I)
    return named is not None and phase_number(named[1] or named[2]) <= reached
