"""Deciding which probes a run gets, and running them."""

from __future__ import annotations

import contextlib
import math
from typing import Any

from grd_jupyter.critic import label_probe, shuffle_probe
from grd_jupyter.critic.case import Case
from grd_jupyter.critic.evidence import LabelProbe, Probes, RepeatProbe
from grd_jupyter.critic.origins import Source
from grd_jupyter.critic.reruns import Change, Inconclusive, Rerun, Reruns
from grd_jupyter.critic.rivals import contests
from grd_jupyter.study import settings as study_settings


def reason_to_skip(case: Case, mode: study_settings.Probes, seconds: float) -> str:
    if mode == "never":
        return "probes are turned off; `--probes auto` turns them on"
    if not case.claims:
        return "there is no score to probe"
    if case.evidence and case.evidence.mirror_limits:
        return "the code did not run on the real files"
    if case.trace.effects:
        return f"the code {case.trace.effects[0]}, which a probe must not repeat; take that step out to have it checked"
    if mode == "auto" and (case.run.seconds or 0) > seconds:
        return f"the run took over {seconds:g} s; `--probes always` probes it anyway"
    return ""


def run_probes(case: Case, sources: list[Source], reruns: Reruns, mode: study_settings.Probes) -> Probes:
    """Two re-runs, and more only while a suspicion remains."""
    claim, plan, found = case.main_claim, None, dict[str, Any]()
    try:
        plan = label_probe.plan(case, claim, sources, reruns)
    except Inconclusive as reason:
        found["labels_skipped"] = str(reason)
    try:
        first = reruns.run([Change({}, other_globals=True), *([plan.change] if plan else [])], "probing")
        repeat = found["repeat"] = _repeat(case, first[0], reruns)
    except Inconclusive as reason:
        return Probes(skipped=str(reason))

    if plan and not repeat.same_with_same_globals:
        found["labels_skipped"] = "the result differs from run to run"
    elif plan:
        try:
            found["labels"] = _labels(case, plan, first[1], sources, reruns)
        except Inconclusive as reason:
            found["labels_skipped"] = str(reason)
    labels: LabelProbe | None = found.get("labels")
    unexplained = labels is not None and labels.training_labels_moved > 0
    if mode == "always" or labels is None or unexplained or claim.found in ("assumed", "nowhere"):
        try:
            found["shuffle"] = shuffle_probe.run(case, claim, sources, reruns)
        except Inconclusive as reason:
            found["labels_skipped"] = str(reason) if case.unobserved else found.get("labels_skipped", "")
    if repeat.same_with_same_globals and claim.logged:
        with contextlib.suppress(Inconclusive):
            found["follows_rival"] = _follows_rival(case, reruns)
    return Probes(**found)


def _same(case: Case, rerun: Rerun) -> bool:
    for claim in case.claims:
        if not math.isclose(claim.value, rerun.value(case, claim), rel_tol=1e-6, abs_tol=1e-9):
            return False
    # A count of correct answers can be equal by accident.
    for before in (case.trace.predictions[at] for at in case.main_claim.predictions):
        after = rerun.prediction(before)
        if any(
            label_probe.moved(output, after.outputs.get(method, output)).mean() > 0.01
            for method, output in before.outputs.items()
        ):
            return False
    return True


def _repeat(case: Case, other_globals: Rerun, reruns: Reruns) -> RepeatProbe:
    if _same(case, other_globals):
        return RepeatProbe(same_with_other_globals=True, same_with_same_globals=True, again={})
    (exact,) = reruns.run([Change({})], "probing the seed")
    same = _same(case, exact)
    again = {
        claim.name: (other_globals if same else exact).value(case, claim) for claim in [*case.claims, case.main_claim]
    }
    return RepeatProbe(same_with_other_globals=False, same_with_same_globals=same, again=again)


def _labels(case: Case, plan: label_probe.Plan, rerun: Rerun, sources: list[Source], reruns: Reruns) -> LabelProbe:
    result, start = label_probe.read(case, plan, rerun, reruns)
    if start is not None:  # is that a lag, or the row's own label?
        with contextlib.suppress(Inconclusive):
            plan = label_probe.plan(case, plan.claim, sources, reruns, start)
            return label_probe.read(case, plan, reruns.run([plan.change], "probing")[0], reruns)[0]
    return result


def _follows_rival(case: Case, reruns: Reruns) -> dict[str, bool]:
    """Make a losing candidate look the best, in every metric. A score that was picked as the best then changes."""
    trace, flattery = case.trace, {}
    contested = {claim.name: (claim, found) for claim in case.claims if (found := contests(case.rounds, claim))}
    for claim, found in contested.values():
        losers: set[int] = set()
        for contest in found:
            same_model = [
                entry
                for entry in contest.entries
                if losers & {at for score in entry for at in trace.scores[score].predictions}
            ]
            entry = same_model[0] if len(same_model) == 1 else contest.worst
            if set(entry) & set(claim.scores):
                continue
            losers |= {at for score in entry for at in trace.scores[score].predictions}
            better = contest.best + (0.05 * abs(contest.best) + 1e-3) * (1 if contest.higher_is_better else -1)
            for score in (trace.scores[at] for at in entry):
                # A scorer's results are negated where lower is better; a metric function's are not.
                negated = not contest.higher_is_better and score.given is None
                flattery[score.scope if score.scope and score.given is None else score.key] = (
                    -better if negated else better
                )
    if not flattery:
        return {}
    (rerun,) = reruns.run([Change({"flatter": flattery})], "probing the choice of model")
    return {
        name: not math.isclose(claim.value, rerun.value(case, claim), rel_tol=1e-6)
        for name, (claim, _) in contested.items()
    }
