"""Running every check, and weighing the findings into a verdict."""

from __future__ import annotations

import importlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from grd_jupyter.critic.case import Case, Unchecked
from grd_jupyter.critic.checks import CODES, DATA_CODES
from grd_jupyter.critic.overrides import override_of
from grd_jupyter.study.records import Confidence, Critique, Finding, NotChecked, Verdict

_SEVERITIES = ("blocker", "warning", "note")
_MAX_PER_CODE = 4
_NOT_ABOUT_THE_SCORE = ("below_threshold", "missing_metric", "unseeded", "no_skill", "protocol_mismatch")


@dataclass
class Outcomes:
    findings: list[Finding] = field(default_factory=list)
    passed: list[str] = field(default_factory=list)
    not_checked: list[NotChecked] = field(default_factory=list)
    crashed: list[str] = field(default_factory=list)


def run_checks(case: Case) -> Outcomes:
    outcomes = Outcomes()
    for code in CODES:
        found: list[Finding] = []
        try:
            for finding in importlib.import_module(f"grd_jupyter.critic.checks.{code}").check(case):
                found.append(finding)
        except Unchecked as reason:
            if all(finding.severity != "blocker" for finding in found):
                outcomes.not_checked.append(NotChecked(code=code, reason=str(reason)))
        except Exception as error:  # one broken check must cost neither the run nor the other checks
            outcomes.not_checked.append(
                NotChecked(code=code, reason=f"the check failed ({type(error).__name__}: {error})")
            )
            outcomes.crashed.append(code)
        else:
            if not found:
                outcomes.passed.append(code)
        # An audit may judge many scores that share one mistake.
        found.sort(key=lambda finding: _SEVERITIES.index(finding.severity))
        distinct: dict[object, Finding] = {}
        for finding in found:
            distinct.setdefault((finding.site or finding.message, finding.columns), finding)
        outcomes.findings += list(distinct.values())[:_MAX_PER_CODE]
    return outcomes


def judge(case: Case, overrides: Mapping[str, str]) -> Critique:
    """`overrides` says, for each key that a person has set aside, who did and why."""
    outcomes = run_checks(case)
    repairs, findings = dict(case.probes.repairs), []
    for finding in outcomes.findings:
        if finding.severity == "blocker" and finding.reported and (repair := repairs.pop(finding.code, None)):
            corrected = {name: value for name, value in repair.values.items() if name in finding.reported}
            finding = finding.model_copy(update={"corrected": corrected or None, "corrected_by": repair.how})
        if finding.severity == "blocker" and (answer := override_of(case.run, finding, overrides)):
            finding = finding.model_copy(update={"severity": "note", "overridden": answer})
        findings.append(finding)
    findings.sort(key=lambda finding: _SEVERITIES.index(finding.severity))
    if _score_is_blocked(findings):  # the interval of a number that cannot be believed says nothing
        findings = [finding for finding in findings if finding.code != "within_noise"]
        outcomes.passed = [code for code in outcomes.passed if code != "within_noise"]
        outcomes.not_checked = [each for each in outcomes.not_checked if each.code != "within_noise"]
        outcomes.not_checked.append(NotChecked(code="within_noise", reason="a blocker casts doubt on the score itself"))
    unexplained = "" if case.run.name in overrides else _unexplained(case, findings)
    verdict, confidence, summary = _weigh(findings, unexplained, _doubts(case, outcomes))
    return Critique(
        verdict=verdict,
        confidence=confidence,
        summary=summary,
        findings=tuple(findings),
        passed=tuple(outcomes.passed),
        not_checked=tuple(outcomes.not_checked),
        observed=_observed(case, findings),
        notes=tuple(_notes(case)),
    )


def _score_is_blocked(findings: list[Finding]) -> bool:
    return any(f.severity == "blocker" and f.code not in (*_NOT_ABOUT_THE_SCORE, "execution_failed") for f in findings)


def _unexplained(case: Case, findings: list[Finding]) -> str:
    probe = case.probes.shuffle
    explained = _score_is_blocked(findings) or any(finding.overridden for finding in findings)
    if probe is None or not probe.inflated or explained:
        return ""
    return (
        f"With the target shuffled, {probe.metric} is still {probe.score:.3g} where chance gives {probe.chance:.3g}, "
        "and no check can say why."
    )


def _doubts(case: Case, outcomes: Outcomes) -> list[str]:
    doubts = [f"the {code} check failed" for code in outcomes.crashed]
    if case.evidence and not case.claims:
        doubts.append("no score was seen, so there was nothing to judge")
    if case.probes.interrupted:
        doubts.append("the probes were interrupted")
    if case.unobserved:
        doubts.append(f"the evaluation was not observed: {case.unobserved}")
    for claim in case.claims:
        if claim.logged and claim.found in ("assumed", "nowhere") and (claim.metric or claim is case.claims[0]):
            doubts.append(f"{claim.name} could not be traced to the predictions that were observed")
    declared = {"group_leak": case.run.columns.group, "temporal_leak": case.run.columns.time}
    doubts += [
        f"{each.code} could not be checked: {each.reason}" for each in outcomes.not_checked if declared.get(each.code)
    ]
    return [*doubts, *case.trace.faults]


def _weigh(findings: list[Finding], unexplained: str, doubts: list[str]) -> tuple[Verdict, Confidence, str]:
    blockers = {finding.code for finding in findings if finding.severity == "blocker"}
    if blockers & set(DATA_CODES):
        return "REVISE_DATA", "HIGH", "The data gives the answer away, so this score will not hold on new rows."
    if unexplained:
        return "ESCALATE", "LOW", unexplained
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


def _observed(case: Case, findings: list[Finding]) -> dict[str, float]:
    """The scores of code that logs none. Of several with one name, the last or the faulted one keeps that name."""
    claims = [claim for claim in case.claims if not claim.logged]
    faulted = [
        item for finding in findings if finding.severity == "blocker" for item in (finding.reported or {}).items()
    ]
    claims.sort(
        key=lambda claim: -faulted.index(pair) if (pair := (claim.name, claim.value)) in faulted else -len(faulted)
    )
    observed: dict[str, float] = {}
    sites = Counter(claim.site for claim in claims)
    for claim in reversed(claims):
        if claim.name not in observed:
            observed[claim.name] = claim.value
        elif sites[claim.site] <= 4 and claim.value not in observed.values() and len(observed) < 8:
            observed.setdefault(f"{claim.name} ({claim.site})", claim.value)
    return observed


def _notes(case: Case) -> list[str]:
    notes, shuffle = [], case.probes.shuffle
    if case.run.kind == "audit" and case.evidence:
        for facts in (facts for facts in case.evidence.facts[:1] if facts.named):
            origin = case.trace.origins[facts.origin]
            if not origin.in_memory:
                target = f", target {facts.target}" if facts.target else ""
                notes.append(
                    f"Observed: {', '.join(origin.paths) or origin.name}, {origin.rows:,} rows{target}, "
                    f"{len(facts.features)} of its columns used."
                )
    if case.trace.effects and case.claims and case.probes.skipped:
        notes.append(
            f"It was not probed, because the code {case.trace.effects[0]}. A leak that is written by hand, such as a "
            "target encoding, could be missed: take that step out to have it checked."
        )
    if shuffle and not shuffle.inflated and case.unobserved:
        notes.append(
            f"With the target shuffled, {shuffle.metric} fell to {shuffle.score:.3g} (chance is "
            f"{shuffle.chance:.3g}), as it should."
        )
    return notes
