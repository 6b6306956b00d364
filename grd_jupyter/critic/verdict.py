"""Running every check, and weighing the findings into a verdict."""

from __future__ import annotations

import hashlib
import importlib
import json
from collections.abc import Mapping

from grd_jupyter.critic.case import Case, Unchecked
from grd_jupyter.critic.checks import CODES, DATA_CODES
from grd_jupyter.study.records import Confidence, Critique, Finding, NotChecked, Run, Verdict

_SEVERITIES = ("blocker", "warning", "note")


def override_keys(run: Run, finding: Finding) -> list[str]:
    """What an override of this finding is tied to: the data for a finding about columns, else the code as well."""
    data = sorted(ref.sha256 for ref in run.data)
    code = None if finding.code in DATA_CODES and data else [run.code_sha256, run.parameters.get("data_path")]
    if finding.code in ("below_threshold", "no_skill"):  # these are about one result, not about a method
        code = [run.code_sha256, json.dumps(run.metrics, sort_keys=True)]
    subjects = [json.dumps([finding.code, column, data, code]) for column in finding.columns or [None]]
    return [hashlib.sha256(subject.encode()).hexdigest()[:16] for subject in subjects]


def judge(case: Case, overrides: Mapping[str, str]) -> Critique:
    """`overrides` says, for each key that a person has set aside, who did and why."""
    findings: list[Finding] = []
    passed, not_checked, doubts = [], [], []
    for code in CODES:
        found: list[Finding] = []
        try:
            found.extend(importlib.import_module(f"grd_jupyter.critic.checks.{code}").check(case))
        except Unchecked as reason:
            if not found:
                not_checked.append(NotChecked(code=code, reason=str(reason)))
        except Exception as error:  # one broken check must cost neither the run nor the other checks
            not_checked.append(NotChecked(code=code, reason=f"the check failed ({type(error).__name__}: {error})"))
            doubts.append(f"the {code} check failed")
        else:
            if not found:
                passed.append(code)
        for finding in found:
            keys = override_keys(case.run, finding)
            if finding.severity == "blocker" and all(key in overrides for key in keys):
                finding = finding.model_copy(update={"severity": "note", "overridden": overrides[keys[0]]})
            findings.append(finding)
    findings.sort(key=lambda finding: _SEVERITIES.index(finding.severity))
    verdict, confidence, summary = _weigh(findings, [*doubts, "the evaluation was not observed"])
    return Critique(
        verdict=verdict,
        confidence=confidence,
        summary=summary,
        findings=tuple(findings),
        passed=tuple(passed),
        not_checked=tuple(not_checked),
    )


def _weigh(findings: list[Finding], doubts: list[str]) -> tuple[Verdict, Confidence, str]:
    blockers = {finding.code for finding in findings if finding.severity == "blocker"}
    if blockers & set(DATA_CODES):
        return "REVISE_DATA", "HIGH", "The data gives the answer away, so this score will not hold on new rows."
    if "execution_failed" in blockers:
        return "REVISE_METHOD", "HIGH", "The run did not finish, so it has no result."
    if blockers == {"missing_metric"}:
        return "REVISE_METHOD", "HIGH", "The run did not report what the objective asks for."
    if blockers and blockers <= {"below_threshold", "no_skill"}:
        return "REVISE_METHOD", "HIGH", "The result falls short of the objective."
    if blockers:
        return "REVISE_METHOD", "HIGH", "This score cannot be believed as it stands."
    if doubts:
        return "PROCEED", "LOW", f"No mistake was found, but {doubts[0]}."
    if any(finding.severity == "warning" or finding.overridden for finding in findings):
        return "PROCEED", "MEDIUM", "The evaluation was observed and nothing blocks it. Read the findings first."
    return "PROCEED", "HIGH", "The evaluation was observed, and no mistake was found."
