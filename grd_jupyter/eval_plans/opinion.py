"""Claude's part in a plan: the papers' metrics, and evidence. It is shown as an opinion, and is never run."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, Field

from grd_jupyter.authoring import claude_context
from grd_jupyter.claude.client import Claude
from grd_jupyter.eval_plans.planner import PhaseContext

_NOTE_CHARACTERS = 30_000


class PaperMetric(BaseModel):
    name: str
    our_metric: str = Field(description="One of the objective's metrics, or empty.")
    relationship: Literal["same", "proxy", "unrelated"]
    source: str = Field(description="The paper, and the table or section.")


class ProxyEvidence(BaseModel):
    metric: str
    quote: str = Field(description="Word for word from the notes; empty if this is from your own knowledge.")
    connection: str = Field(description="How this metric bears on the real goal, in a sentence.")
    blind_spots: str


class PlanOpinion(BaseModel):
    paper_metrics: list[PaperMetric]
    evidence: list[ProxyEvidence]


def ask(claude: Claude, context: PhaseContext) -> PlanOpinion:
    """A quotation that is not in the notes is removed."""
    material = {
        "phase": context.phase.folder.name,
        "objective": claude_context.objective(context.objective),
        "data_report": claude_context.data(context.report, claude.settings.share_data),
        "notes": {note.path: note.text[:_NOTE_CHARACTERS] for note in context.notes},
    }
    answer = claude.ask("eval_planner", PlanOpinion, material, keep=context.store.planning / "claude")
    written = " ".join(word for note in context.notes for word in note.text.split())
    for evidence in answer.evidence:
        if " ".join(evidence.quote.split()) not in written:
            evidence.quote = ""
    return answer
