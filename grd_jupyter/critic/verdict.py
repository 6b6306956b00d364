"""Running every check, and weighing the findings into a verdict."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from grd_jupyter.critic import faults
from grd_jupyter.critic.context import Context, NotApplicable, ProbesOff, Unchecked
from grd_jupyter.critic.overrides import override_of
from grd_jupyter.critic.rules import Rule, rules
from grd_jupyter.critic.trace.datasets import PRESENCE
from grd_jupyter.study.records import Confidence, Critique, Finding, NotChecked, Verdict
from grd_jupyter.wording import listed

_SEVERITIES = ("blocker", "warning", "note")
_MAX_PER_CODE = 4
_CAST_DOUBT_ON_THE_SCORE = ("data", "score", "sanity")


@dataclass
class Outcomes:
    """Each check ends in findings, or in one of the other three. A check with only warnings can be unchecked too."""

    findings: list[Finding] = field(default_factory=list)
    passed: list[str] = field(default_factory=list)
    not_applicable: dict[str, str] = field(default_factory=dict)
    unchecked: dict[str, Unchecked] = field(default_factory=dict)
    crashed: list[str] = field(default_factory=list)

    def set_aside(self, code: str, reason: str) -> None:
        self.findings = [finding for finding in self.findings if finding.code != code]
        self.passed = [each for each in self.passed if each != code]
        self.unchecked.pop(code, None)
        self.not_applicable[code] = reason


def run_checks(context: Context) -> Outcomes:
    outcomes = Outcomes()
    for rule in rules().values():
        _run_check(context, rule, outcomes)
    return outcomes


def _run_check(context: Context, rule: Rule, outcomes: Outcomes) -> None:
    code = rule.code

    def on_fault(fault: str) -> None:
        outcomes.unchecked[code] = Unchecked(f"the check failed ({fault}); the run's log has the traceback")
        outcomes.crashed.append(code)

    found: list[Finding] = []
    with faults.contained(on_fault):
        try:
            for finding in rule.check(context):
                found.append(finding.model_copy(update={"stated_category": rule.category}))
            if rule.needs_every_model and (claim := context.claim_without_a_model):
                raise Unchecked(f"the model behind the {claim.name} on {claim.site} was not observed")
            if not found:
                outcomes.passed.append(code)
        except NotApplicable as reason:
            outcomes.not_applicable[code] = str(reason)
        except Unchecked as reason:
            outcomes.unchecked[code] = reason
    # An audit may judge many scores that share one mistake.
    found.sort(key=lambda finding: _SEVERITIES.index(finding.severity))
    distinct: dict[object, Finding] = {}
    for finding in found:
        distinct.setdefault((finding.site or finding.message, finding.columns), finding)
    outcomes.findings += distinct.values()


def judge(context: Context, overrides: Mapping[str, str]) -> Critique:
    """`overrides` says, for each key that a person has set aside, who did and why."""
    outcomes = run_checks(context)
    corrections, findings = dict(context.probes.corrections), list[Finding]()
    for finding in outcomes.findings:
        if (
            finding.severity == "blocker"
            and finding.reported
            and not finding.corrected
            and (correction := corrections.pop(finding.code, None))
            and correction.changed  # if the re-run gave the same predictions, it has not closed the leak
        ):
            corrected = {name: value for name, value in correction.values.items() if name in finding.reported}
            finding = finding.model_copy(update={"corrected": corrected or None, "corrected_by": correction.how})
        if finding.severity == "blocker" and _failed_to_handle(context, finding):
            finding = finding.model_copy(update={"severity": "warning"})
        if finding.severity == "blocker" and (answer := override_of(context.run, finding, overrides)):
            finding = finding.model_copy(update={"severity": "note", "overridden": answer})
        if sum(other.code == finding.code and not other.overridden for other in findings) < _MAX_PER_CODE:
            findings.append(finding)
    outcomes.findings = sorted(findings, key=lambda finding: _SEVERITIES.index(finding.severity))
    if _score_is_blocked(findings):  # the interval of a number that cannot be believed says nothing
        outcomes.set_aside("within_noise", "the score itself is in doubt")
    for finding in findings:
        if finding.severity == "blocker":  # that settles it, however little else the check covered
            outcomes.unchecked.pop(finding.code, None)
    unexplained = "" if context.run.name in overrides else _unexplained(context, findings)
    verdict, confidence, summary = _weigh(context, outcomes, unexplained)
    reasons = {**outcomes.not_applicable, **outcomes.unchecked}
    return Critique(
        verdict=verdict,
        confidence=confidence,
        summary=summary,
        findings=tuple(outcomes.findings),
        passed=tuple(outcomes.passed),
        not_checked=tuple(NotChecked(code=code, reason=str(reasons[code])) for code in rules() if code in reasons),
        not_applicable=tuple(outcomes.not_applicable),
        observed=_observed(context, findings),
        columns=_columns(context),
        left_out=context.left_out,
        notes=tuple(_notes(context)),
    )


def _failed_to_handle(context: Context, finding: Finding) -> bool:
    """Whether a line that failed names the finding's column, and so may have been meant to drop it."""
    lines = [error.site.code for error in context.run.passed_over if error.site and error.cost == "changed_score"]
    quoted = [f"{quote}{column}{quote}" for column in finding.columns for quote in "'\""]
    return finding.category == "data" and any(name in line for name in quoted for line in lines)


def _score_is_blocked(findings: list[Finding]) -> bool:
    return any(f.severity == "blocker" and f.category in _CAST_DOUBT_ON_THE_SCORE for f in findings)


def _unexplained(context: Context, findings: list[Finding]) -> str:
    probe = context.probes.shuffle
    # A column that predicts the target cannot predict a shuffled one, so accepting it explains nothing.
    accepted = [each for each in findings if each.overridden and not (each.category == "data" and each.columns)]
    explained = _score_is_blocked(findings) or any(each.category in _CAST_DOUBT_ON_THE_SCORE for each in accepted)
    if probe is None or not probe.inflated or explained:
        return ""
    return (
        f"With the target shuffled, {probe.metric} is still {probe.score:.3g} where chance gives {probe.chance:.3g}, "
        "and no check can say why."
    )


def _gaps(outcomes: Outcomes, *, by_choice: bool) -> list[str]:
    """What the checks that HIGH needs left open: by the user's choice to turn the probes off, or otherwise."""
    open_rules = [rules()[code] for code, why in outcomes.unchecked.items() if isinstance(why, ProbesOff) == by_choice]
    return [
        f"we could not check {rule.needed_for_high}: {outcomes.unchecked[rule.code]}"
        for rule in open_rules
        if rule.needed_for_high
    ]


def _doubts(context: Context, outcomes: Outcomes) -> list[str]:
    """The reasons for LOW, the most telling first."""
    if context.evidence and context.evidence.mirror_limits:
        return _gaps(outcomes, by_choice=False)
    doubts = [f"the {code} check failed; the run's log has the traceback" for code in outcomes.crashed]
    doubts += context.run.unseen
    if any(error.cost != "nothing" for error in context.run.passed_over):
        doubts.append(str(outcomes.unchecked.get("execution_failed", "a part of the code failed")))
    if context.evidence and not context.claims:
        doubts.append("no score was seen, so there was nothing to judge")
    if context.probes.interrupted:
        doubts.append("the checks that re-run the code were interrupted; run it again to have it checked in full")
    if context.run.watched and context.claims and (reason := _not_replayed(context)):
        doubts.append(f"the cells behind the score could not be replayed: {reason}")
    if context.unobserved:
        doubts.append(f"we could not see how the score was computed: {context.unobserved}")
    for claim in context.claims:
        if claim.logged and claim.found in ("assumed", "nowhere") and (claim.metric or claim is context.claims[0]):
            doubts.append(f"{claim.name} matches none of the model's predictions")
        elif claim.is_our_own:  # such as an F1 by hand, at a cut-off that may have been chosen on the test rows
            doubts.append(
                f"no printed score matches the model's predictions, so we computed their {claim.name} ourselves; "
                "compute your score with sklearn.metrics to have it checked"
            )
    return [*doubts, *context.trace.faults, *_gaps(outcomes, by_choice=False)]


def _warnings_that_cast_doubt(context: Context, findings: list[Finding]) -> list[str]:
    if context.run.objective:
        return []
    codes = {finding.code for finding in findings if finding.severity == "warning"}
    return [rule.doubt_in_an_audit for code, rule in rules().items() if code in codes and rule.doubt_in_an_audit]


def _not_replayed(context: Context) -> str:
    """Only a replay with the same result shows that the watch has found all that is behind a score."""
    if context.probes.turned_off or context.probes.is_repeatable:
        return ""
    if context.probes.repeat:
        return "they gave another result. Give every generator a seed, and run them again in order"
    return str(context.needs_probe("repeat"))


def _weigh(context: Context, outcomes: Outcomes, unexplained: str) -> tuple[Verdict, Confidence, str]:
    findings = outcomes.findings
    blockers = {finding.category for finding in findings if finding.severity == "blocker"}
    changed = [error for error in context.run.passed_over if error.cost == "changed_score"]
    if changed and blockers and context.run.status == "complete":
        summary = f"This score cannot be believed as it ran here, but it may depend on {changed[0].site}, which failed."
        return "REVISE_DATA" if "data" in blockers else "REVISE_METHOD", "LOW", summary
    if "data" in blockers:
        return "REVISE_DATA", "HIGH", "The data gives the answer away, so this score will not hold on new data."
    if unexplained:
        return "ESCALATE", "LOW", unexplained
    if context.run.failure and context.run.failure.mirror_limit:
        return (
            "REVISE_METHOD",
            "LOW",
            "The code failed in the scratch copy of your files that we ran it in, so it was not judged.",
        )
    if context.run.could_not_be_audited:
        return (
            "REVISE_METHOD",
            "LOW",
            "The file could not be audited: it did not run through. Its method was not checked.",
        )
    if context.run.status != "complete":
        return "REVISE_METHOD", "HIGH", "The run did not finish, so it has no result."
    if blockers == {"no_result"}:
        return "REVISE_METHOD", "HIGH", "The run did not report what the objective asks for."
    if blockers == {"shortfall"}:
        return "REVISE_METHOD", "HIGH", "The result falls short of the objective."
    if blockers:
        return "REVISE_METHOD", "HIGH", "This score cannot be believed as it stands."
    if doubts := _doubts(context, outcomes):
        has_a_suspicion = any(each.severity == "warning" and each.code in outcomes.unchecked for each in findings)
        opening = "No mistake was confirmed" if has_a_suspicion else "No problem found"
        return "PROCEED", "LOW", f"{opening}, but {doubts[0]}."
    gaps = _gaps(outcomes, by_choice=True)
    if doubts := _warnings_that_cast_doubt(context, findings):
        return "PROCEED", "LOW", f"No serious problem found, but {', and '.join([doubts[0], *gaps[:1]])}."
    if gaps:
        return "PROCEED", "MEDIUM", f"No serious problem found, but {gaps[0]}."
    if any(finding.severity == "warning" or finding.overridden for finding in findings):
        return "PROCEED", "MEDIUM", "No serious problem found. Read the warnings before you rely on the score."
    return "PROCEED", "HIGH", f"No problem found in {len(outcomes.passed)} checks."


def _observed(context: Context, findings: list[Finding]) -> dict[str, float]:
    """The scores of code that logs none. Of several with one name, the last or the faulted one keeps that name."""
    claims = [claim for claim in context.claims if not claim.logged]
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


def _columns(context: Context) -> dict[str, float | None]:
    screens = context.evidence.screens if context.evidence and context.run.kind != "baseline" else ()
    named = [screen for screen in screens[:1] if screen.named]
    return {name: screen.skills.get(name) for screen in named for name in (*screen.features, *screen.engineered)}


def _notes(context: Context) -> list[str]:
    notes, shuffle = [], context.probes.shuffle
    if context.run.kind == "audit" and context.evidence:
        for screen in (screen for screen in context.evidence.screens[:1] if screen.named):
            origin = context.trace.origins[screen.origin]
            if not origin.in_memory:
                target = (
                    f", target {'presence' if screen.target == PRESENCE else screen.target}" if screen.target else ""
                )
                target += f" in {screen.target_table}" if screen.target_table else ""
                computed = f", and {len(screen.engineered)} that the code made" if screen.engineered else ""
                notes.append(
                    f"Observed: {listed(origin.paths) or origin.name}, {origin.rows:,} rows{target}, "
                    f"{len(screen.features)} of its columns used{computed}."
                )
    if shuffle and not shuffle.inflated and context.unobserved:
        notes.append(
            f"With the target shuffled, {shuffle.metric} fell to {shuffle.score:.3g} (chance is "
            f"{shuffle.chance:.3g}), as it should."
        )
    return notes
