"""Adding Claude's review to what was observed. It can make a verdict stricter, and never milder."""

from __future__ import annotations

from collections.abc import Mapping

from grd_jupyter.critic.overrides import override_of
from grd_jupyter.study.exchanges import Review, Weakness
from grd_jupyter.study.records import Confidence, Critique, Finding, NotChecked, Run

CODE = "claude_review"
_CONFIDENCES: tuple[Confidence, ...] = ("LOW", "MEDIUM", "HIGH")
_SEVERITIES = ("blocker", "warning", "note")


def with_opinion(critique: Critique, review: Review, run: Run, overrides: Mapping[str, str]) -> Critique:
    if review.outcome != "given":
        return _without_opinion(critique, review, overridden=run.name in overrides)
    objects = review.verdict != "PROCEED"
    weaknesses = list(review.weaknesses)
    if objects and not review.misquoted and not any(each.blocking for each in weaknesses):
        weaknesses.insert(0, Weakness(message=review.reasoning, fix=" ".join(review.recommendations), blocking=True))
    opinions = [_finding(each, objects, run, overrides) for each in weaknesses]
    findings = sorted([*critique.findings, *opinions], key=lambda finding: _SEVERITIES.index(finding.severity))
    changes: dict[str, object] = {"findings": tuple(findings)}
    if review.misquoted:
        dropped = f"{review.misquoted} of Claude's remarks quoted a line that is not in the code, and were dropped."
        changes["notes"] = (*critique.notes, dropped)
    if any(finding.severity == "blocker" for finding in opinions):
        if critique.verdict == "PROCEED":
            summary = "The checks found no problem, but in Claude's opinion this result cannot stand yet."
            changes |= {
                "verdict": review.verdict,
                "confidence": _least(review.confidence, "MEDIUM"),
                "summary": summary,
            }
        elif (critique.verdict, review.verdict) == ("REVISE_METHOD", "REVISE_DATA"):
            changes["verdict"] = review.verdict
    elif critique.verdict == "PROCEED":
        unsupported = objects and not any(finding.overridden for finding in opinions)
        most: Confidence = "LOW" if unsupported else "MEDIUM" if opinions else "HIGH"
        confidence = _least(critique.confidence, most, "HIGH" if objects else review.confidence)
        if confidence != critique.confidence:
            changes |= {"confidence": confidence, "summary": "The checks found no problem, but Claude has doubts."}
    return critique.model_copy(update=changes)


def _least(*confidences: Confidence) -> Confidence:
    return min(confidences, key=_CONFIDENCES.index)


def _finding(weakness: Weakness, objects: bool, run: Run, overrides: Mapping[str, str]) -> Finding:
    finding = Finding(
        code=CODE,
        severity="blocker" if objects and weakness.blocking else "warning",
        message=weakness.message,
        fix=weakness.fix,
        site=weakness.site,
        columns=weakness.columns,
        opinion=True,
    )
    if finding.severity == "blocker" and (answer := override_of(run, finding, overrides)):
        return finding.model_copy(update={"severity": "note", "overridden": answer})
    return finding


def _without_opinion(critique: Critique, review: Review, *, overridden: bool) -> Critique:
    changes: dict[str, object] = {
        "not_checked": (*critique.not_checked, NotChecked(code=CODE, reason=review.cause)),
        "notes": (*critique.notes, f"Claude's review is missing. {review.cause}"),
    }
    if review.outcome == "malformed" and critique.verdict == "PROCEED" and not overridden:
        changes |= {"verdict": "ESCALATE", "confidence": "LOW", "summary": review.cause, "notes": critique.notes}
    return critique.model_copy(update=changes)
