"""What an EVAL.md says, as frozen values. Lines count from 1 and end at LF, CRLF or CR."""

from __future__ import annotations

from typing import Literal

from grd_jupyter.study.files import Value

Tier = Literal["sanity", "proxy", "deferred", "ablation"]
Status = Literal["PASS", "FAIL", "ERROR", "MET", "MISSED", "NEEDS_REVIEW", "PENDING", "SKIPPED"]
DeferredStatus = Literal["VALIDATED", "FAILED"]
SectionKind = Literal[
    "sanity", "proxy", "deferred", "ablation", "overview", "baselines", "webmcp", "scripts", "results", "confidence",
    "other",
]  # fmt: skip

LETTERS: dict[Tier, str] = {"sanity": "S", "proxy": "P", "deferred": "D", "ablation": "A"}


class Check(Value):
    """One `### S1: name` heading with its `- **Label:** value` lines, or one row of a tier's table.

    A text field that the plan leaves out is "". The labels are:

    - any tier: `What`, `Command` (one code span or a fenced block; anything else is prose, so `command` is None and
      `command_text` has the words), and `Expected`, `Target` or `Expected impact`, all read into `expected`.
      Only the first command is run: a check with `further_commands` cannot pass without review
    - sanity: `Failure means`
    - proxy: `How`, `Evidence`, `Correlation with full metric`, `Blind spots`, `Validated`
    - deferred, headed `### D1: name — DEFER-03-01`: `How`, `Why deferred`, `Validates at`, `Depends on`,
      `Risk if unmet`, `Fallback`, and `Confirms: P1, P2` for the proxies of this plan that it validates
    - any tier: `Resolves: DEFER-01-02, DEFER-02-01` for deferred items of earlier phases that this check settles
    - ablation: `Condition`, `Evidence`, and either `Command` or ``Parameters: `-p NAME=VALUE -p NAME=VALUE` ``
      (shell quoting; the values stay text) with ``Run: `RUN_OR_NOTEBOOK` `` for what they change
    """

    id: str
    tier: Tier
    name: str
    line: int
    command: str | None = None
    command_text: str = ""
    further_commands: tuple[str, ...] = ()
    expected: str = ""
    what: str = ""
    how: str = ""
    failure_means: str = ""
    evidence: str = ""
    correlation: str = ""
    blind_spots: str = ""
    validated: str = ""
    defer_id: str | None = None
    why_deferred: str = ""
    validates_at: str = ""
    depends_on: str = ""
    risk: str = ""
    fallback: str = ""
    resolves: tuple[str, ...] = ()
    confirms: tuple[str, ...] = ()
    condition: str = ""
    run: str | None = None
    parameters: tuple[tuple[str, str], ...] = ()
    field_lines: tuple[tuple[str, int], ...] = ()

    def line_of(self, field: str) -> int:
        """The line that sets `field`, or the check's own where none does."""
        return dict(self.field_lines).get(field, self.line)


class Section(Value):
    """A top-level part of the plan, from its heading at `start` to `end` inclusive. `text` is its body."""

    title: str
    kind: SectionKind
    start: int
    end: int
    text: str = ""


class EvalPlan(Value):
    """`phase` is as written in `# Evaluation Plan: Phase 03 — Name`, else in leading YAML, else in the file's name."""

    name: str
    phase: str | None = None
    title: str = ""
    checks: tuple[Check, ...] = ()
    sections: tuple[Section, ...] = ()

    def tier(self, tier: Tier) -> tuple[Check, ...]:
        return tuple(check for check in self.checks if check.tier == tier)

    def section(self, kind: SectionKind) -> Section | None:
        return next((section for section in self.sections if section.kind == kind), None)


class CheckOutcome(Value):
    """What became of one check: `actual` fills the Output or Actual cell, `note` the Notes or Conclusion cell."""

    id: str
    status: Status | DeferredStatus
    actual: str = ""
    note: str = ""


class Violation(Value):
    """A rule that a plan breaks."""

    rule: str
    line: int
    message: str
    fix: str
