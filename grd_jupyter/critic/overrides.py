"""Which findings a person has set aside, and for how long that holds."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence

from grd_jupyter.errors import GrdError
from grd_jupyter.study.records import Finding, Run


def override_keys(run: Run, finding: Finding) -> list[str]:
    """What an override of this finding is tied to: the data for a finding about columns, else the code as well.

    Line endings do not count, since git changes them between checkouts.
    """
    return _keys(run, finding, [ref.lf_sha256 or ref.sha256 for ref in run.data])


def override_of(run: Run, finding: Finding, overrides: Mapping[str, str]) -> str:
    """Who set this finding aside and why; empty if nobody did."""
    by_exact_bytes = _keys(run, finding, [ref.sha256 for ref in run.data])  # as older journals have them
    answers = [
        overrides.get(key) or overrides.get(older, "")
        for key, older in zip(override_keys(run, finding), by_exact_bytes, strict=True)
    ]
    return answers[0] if all(answers) else ""


def _keys(run: Run, finding: Finding, data: list[str]) -> list[str]:
    code = None if finding.category == "data" and data else [run.code_sha256, run.parameters.get("data_path")]
    if finding.category == "shortfall":  # these are about one result, not about a method
        code = [run.code_sha256, json.dumps(run.metrics, sort_keys=True)]
    subjects = [json.dumps([finding.code, column, sorted(data), code]) for column in finding.columns or [None]]
    return [hashlib.sha256(subject.encode()).hexdigest()[:16] for subject in subjects]


def open_questions(findings: Sequence[Finding]) -> dict[str, list[Finding]]:
    """The blockers that can be overridden apart from each other, under the names that `--finding` takes.

    The name is the code, or `CODE:COLUMN` where findings of one code are about different columns.
    """
    questions: dict[str, list[Finding]] = {}
    for finding in findings:
        if finding.severity == "blocker":
            alike = {other.columns for other in findings if other.code == finding.code and _can_block(other)}
            name = _full_name(finding) if len(alike) > 1 and all(alike) else finding.code
            questions.setdefault(name, []).append(finding)
    return questions


def named_blockers(run: str, findings: Sequence[Finding], names: Sequence[str]) -> list[Finding]:
    """The blockers that `names` stand for, less those that are overridden already."""
    blockers = []
    for name in names:
        named = [each for each in findings if _can_block(each) and name in (each.code, _full_name(each))]
        if not named:
            valid = ", ".join(open_questions(findings))
            raise GrdError(
                f"{name!r} is not a blocker of {run}. " + (f"Choose from: {valid}." if valid else "It has none.")
            )
        blockers += [each for each in named if not each.overridden]
    return blockers


def _can_block(finding: Finding) -> bool:
    return finding.severity == "blocker" or bool(finding.overridden)


def _full_name(finding: Finding) -> str:
    return f"{finding.code}:{','.join(finding.columns)}" if finding.columns else finding.code
