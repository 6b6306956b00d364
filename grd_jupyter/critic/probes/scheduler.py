"""Deciding which probes a run gets, and running them."""

from __future__ import annotations

import contextlib
import math
from typing import Any

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.evidence import LabelProbe, Probes, RepeatProbe
from grd_jupyter.critic.probes import label_swap, target_shuffle
from grd_jupyter.critic.probes.runner import Change, Inconclusive, Rerun, Reruns
from grd_jupyter.critic.scores.candidates import contests
from grd_jupyter.critic.trace.datasets import Dataset
from grd_jupyter.study import settings as study_settings


def reason_to_skip(context: Context, mode: study_settings.Probes, seconds: float) -> str:
    if mode == "never":
        return "probes are turned off; `--probes auto` turns them on"
    if not context.claims:
        return "there is no score to probe"
    if context.evidence and context.evidence.mirror_limits:
        return "the code did not run on the real files"
    if context.trace.effects:
        return (
            f"the code {context.trace.effects[0]}, which a probe must not repeat; take that step out to have it checked"
        )
    if mode == "auto" and (context.run.seconds or 0) > seconds:
        return f"the run took over {seconds:g} s; `--probes always` probes it anyway"
    return ""


def run_probes(context: Context, sources: list[Dataset], reruns: Reruns, mode: study_settings.Probes) -> Probes:
    """Two re-runs, and more only while a suspicion remains."""
    claim, plan, found = context.main_claim, None, dict[str, Any]()
    try:
        plan = label_swap.plan(context, claim, sources, reruns)
    except Inconclusive as reason:
        found["labels_skipped"] = str(reason)
    try:
        first = reruns.run([Change({}, other_globals=True), *([plan.change] if plan else [])], "probing")
        repeat = found["repeat"] = _repeat(context, first[0], reruns)
    except Inconclusive as reason:
        return Probes(skipped=str(reason))

    if plan and not repeat.same_with_same_globals:
        found["labels_skipped"] = "the result differs from run to run"
    elif plan:
        try:
            found["labels"] = _labels(context, plan, first[1], sources, reruns)
        except Inconclusive as reason:
            found["labels_skipped"] = str(reason)
    labels: LabelProbe | None = found.get("labels")
    unexplained = labels is not None and labels.training_labels_moved > 0
    if mode == "always" or labels is None or unexplained or claim.found in ("assumed", "nowhere"):
        try:
            found["shuffle"] = target_shuffle.run(context, claim, sources, reruns)
        except Inconclusive as reason:
            found["labels_skipped"] = str(reason) if context.unobserved else found.get("labels_skipped", "")
    if repeat.same_with_same_globals and claim.logged:
        with contextlib.suppress(Inconclusive):
            found["follows_rival"] = _follows_rival(context, reruns)
    return Probes(**found)


def _same(context: Context, rerun: Rerun) -> bool:
    for claim in context.claims:
        if not math.isclose(claim.value, rerun.value(context, claim), rel_tol=1e-6, abs_tol=1e-9):
            return False
    # A count of correct answers can be equal by accident.
    for before in (context.trace.predictions[at] for at in context.main_claim.predictions):
        after = rerun.prediction(before)
        if any(
            label_swap.moved(output, after.outputs.get(method, output)).mean() > 0.01
            for method, output in before.outputs.items()
        ):
            return False
    return True


def _repeat(context: Context, other_globals: Rerun, reruns: Reruns) -> RepeatProbe:
    if _same(context, other_globals):
        return RepeatProbe(same_with_other_globals=True, same_with_same_globals=True, again={})
    (exact,) = reruns.run([Change({})], "probing the seed")
    same = _same(context, exact)
    again = {
        claim.name: (other_globals if same else exact).value(context, claim)
        for claim in [*context.claims, context.main_claim]
    }
    return RepeatProbe(same_with_other_globals=False, same_with_same_globals=same, again=again)


def _labels(
    context: Context, plan: label_swap.Plan, rerun: Rerun, sources: list[Dataset], reruns: Reruns
) -> LabelProbe:
    result, start = label_swap.read(context, plan, rerun, reruns)
    if start is not None:  # is that a lag, or the row's own label?
        with contextlib.suppress(Inconclusive):
            plan = label_swap.plan(context, plan.claim, sources, reruns, start)
            return label_swap.read(context, plan, reruns.run([plan.change], "probing")[0], reruns)[0]
    return result


def _follows_rival(context: Context, reruns: Reruns) -> dict[str, bool]:
    """Make a losing candidate look the best, in every metric. A score that was picked as the best then changes."""
    trace, flattery = context.trace, {}
    contested = {
        claim.name: (claim, found) for claim in context.claims if (found := contests(context.evaluations, claim))
    }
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
        name: not math.isclose(claim.value, rerun.value(context, claim), rel_tol=1e-6)
        for name, (claim, _) in contested.items()
    }
