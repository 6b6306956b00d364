"""Claude as Explorer and Architect: what the names of the columns mean, which no statistic can tell."""

from __future__ import annotations

from pathlib import Path

from pydantic import BaseModel, Field

from grd_jupyter.authoring import claude_context
from grd_jupyter.claude.client import Claude
from grd_jupyter.errors import BadReply, NoReply
from grd_jupyter.explorer.report import DataReport
from grd_jupyter.study.objective import Comparison


class Doubt(BaseModel):
    column: str
    why: str


class Interpretation(BaseModel):
    summary: str
    doubtful_columns: list[Doubt]
    answer_to_concerns: str = Field(description="Empty if no concerns were given.")
    next_steps: list[str]


class Goal(BaseModel):
    name: str
    comparison: Comparison
    threshold: float


class Proposal(BaseModel):
    target: str
    group: str = Field(description="A column, or empty.")
    time: str = Field(description="A column, or empty.")
    metrics: list[Goal]
    doubtful_columns: list[Doubt]
    summary: str = Field(description="Why these metrics and thresholds suit the question, for the user.")


def doubts(found: list[Doubt], report: DataReport) -> list[str]:
    return [f"{doubt.column}: {doubt.why}" for doubt in found if doubt.column in report.kinds]


def interpret(claude: Claude, report: DataReport, concerns: str, keep: Path) -> tuple[str, ...]:
    """Claude's reading of the report, or why there is none."""
    material = {"data_report": claude_context.data(report, claude.settings.share_data), "concerns": concerns}
    before = claude.tokens
    try:
        answer = claude.ask("explorer", Interpretation, material, keep=keep)
    except (NoReply, BadReply) as error:
        return (f"There is none. {error}",)
    said = [answer.summary, answer.answer_to_concerns, *doubts(answer.doubtful_columns, report), *answer.next_steps]
    return (*filter(None, said), f"This took {claude.tokens - before:,} tokens.")


def propose(claude: Claude, hypothesis: str, report: DataReport, fixed: dict[str, object], keep: Path) -> Proposal:
    material = {
        "hypothesis": hypothesis,
        "fixed_by_the_user": {name: value for name, value in fixed.items() if value},
        "data_report": claude_context.data(report, claude.settings.share_data),
    }
    proposal = claude.ask("architect", Proposal, material, keep=keep)
    for column in (proposal.target, *filter(None, (proposal.group, proposal.time))):
        if column not in report.kinds:
            raise BadReply(f"Claude's reply is malformed (the data has no column {column!r}). Ask again.")
    return proposal
