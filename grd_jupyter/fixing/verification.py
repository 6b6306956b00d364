"""Whether an audited copy is a fix, and what has become of each score in it."""

from __future__ import annotations

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.scores.claims import Claim
from grd_jupyter.fixing.trials import Audited, Rejected
from grd_jupyter.study.records import Finding


def require_the_same_evaluation(original: Audited, copy: Audited) -> None:
    """Deleting the evaluation is no fix, and nor is predicting something else."""
    before, after = original.context, copy.context
    if after.unobserved and not before.unobserved:
        raise Rejected("the copy scores no model")
    reported = {claim.name for claim in after.claims} | after.run.metrics.keys()
    if lost := sorted(({claim.name for claim in before.claims} | before.run.metrics.keys()) - reported):
        raise Rejected(f"the copy no longer reports {lost[0]}")
    if _targets(before) and _targets(after) and not _targets(before) & _targets(after):
        raise Rejected(f"the copy predicts {min(_targets(after))}, and not {min(_targets(before))}")
    if copy.critique.verdict == "ESCALATE":
        raise Rejected(f"the copy's score is in doubt. {copy.critique.summary.rstrip('.')}")


def _targets(context: Context) -> set[str]:
    return {screen.target for screen in (context.evidence.screens if context.evidence else ()) if screen.target}


def require_gone(finding: Finding, before: Audited, after: Audited) -> None:
    """One of the same kind on another of the user's lines is another mistake, to be repaired in its turn."""
    lines = {line.strip() for line in before.source.code.splitlines()} - {finding.site.code if finding.site else ""}
    for other in after.critique.findings:
        is_as_grave = other.severity in ("blocker", finding.severity)
        is_elsewhere = other.site is not None and other.site.code in lines
        has_other_columns = bool(other.columns) and not set(other.columns) & set(finding.columns)
        if (
            other.code == finding.code
            and is_as_grave
            and not has_other_columns
            and (finding.columns or not is_elsewhere)
        ):
            raise Rejected("the finding is still there in the copy")


def require_checked(original: Audited, copy: Audited, codes: set[str]) -> None:
    """A finding is not gone where its check could not be made, unless the original had no probes either."""
    probes = original.context.probes
    for item in copy.critique.not_checked if probes.is_repeatable else ():
        if item.code in codes and item.code not in copy.critique.not_applicable:
            raise Rejected(f"the copy could not be checked for it ({item.reason})")


def scores_after(finding: Finding, original: Audited, copy: Audited) -> dict[str, float]:
    """The copy's counterpart of each score that the finding is about."""
    after = {}
    for name, value in (finding.reported or {}).items():
        before = [claim for claim in original.context.claims if claim.name == name]
        now = [claim for claim in copy.context.claims if claim.name == name]
        own = next((claim for claim in reversed(before) if claim.value == value), None)
        if name in copy.context.run.metrics:
            after[name] = copy.context.run.metrics[name]
        elif own and now:
            after[name] = _counterpart(finding, own, before, now).value
    return after


def _counterpart(finding: Finding, own: Claim, before: list[Claim], now: list[Claim]) -> Claim:
    def on_line(claims: list[Claim], like: Claim) -> list[Claim]:
        return [claim for claim in claims if claim.site and like.site and claim.site.code == like.site.code]

    was_picked = finding.code == "selection_on_test" and sum(claim.site == own.site for claim in before) > 1
    if was_picked:  # its line now gives validation scores, and the winner's test score follows
        return now[-1]
    for then, since in ((on_line(before, own), on_line(now, own)), (before, now)):
        if own in then and len(then) == len(since):
            return since[then.index(own)]
    on_new_lines = [claim for claim in now if not on_line(before, claim)]
    return (on_new_lines or now)[-1]
