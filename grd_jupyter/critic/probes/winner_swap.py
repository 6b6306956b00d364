"""Make a losing candidate look the best, in every metric. A score that was picked as the best then changes."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.probes.probe import Probe
from grd_jupyter.critic.probes.repeat import Repeat
from grd_jupyter.critic.probes.runner import Rerun, Variant
from grd_jupyter.critic.scores.candidates import Candidates, contests
from grd_jupyter.critic.scores.claims import Claim
from grd_jupyter.critic.scores.folds import Calls
from grd_jupyter.instrument.changes import Changes

FEWEST_IN_A_SWEEP = 5
"""Fewer scores are models shown side by side."""
_DECIMAL = re.compile(r"\d*\.\d+(e-?\d+)?|\d+ ?%")
_NOISE = re.compile(r"Warning|warn|0x[0-9a-f]+|\d:\d\d|it/s|\d ?[mµ]?s\b|ipykernel|[/\\]grd-")
_LEAD_SHARE, _LEAST_LEAD = 0.05, 1e-3
"""How far the loser is put ahead: enough to survive rounding."""


class WinnerSwap(Probe):
    name = "follows_winner"
    after = (Repeat,)

    def plan(self, context: Context) -> Sequence[Variant]:
        if self.reads or not context.probes.is_repeatable:
            return []
        claims = context.claims if context.main_claim.logged else _largest_sweep(context)
        scores = {key: value for claim in claims for key, value in _winning_scores(context, claim)}
        return [Variant(Changes(set_scores=scores))] if scores else []

    def read(self, context: Context, done: Sequence[Rerun]) -> dict[str, bool]:
        if not context.main_claim.logged:
            again = done[0].require().trace
            other_fits = [fit.settings_hash for fit in again.fits] != [fit.settings_hash for fit in context.trace.fits]
            return {"": other_fits or _words(done[0].printed) != _words(self.reruns.printed)}
        return {
            claim.name: not math.isclose(claim.value, done[0].value(context, claim), rel_tol=1e-6)
            for claim in context.claims
            if contests(context.evaluations, claim)
        }


def _largest_sweep(context: Context) -> list[Claim]:
    """In code that logs nothing, the best of the most scores that one line computed."""
    by_line: dict[object, list[Claim]] = {}
    for claim in context.claims:
        if claim.metric and claim.scores:
            by_line.setdefault((claim.site, claim.name), []).append(claim)
    sweep = max(by_line.values(), key=len, default=[])
    if len(sweep) < FEWEST_IN_A_SWEEP or not sweep[0].metric:
        return []
    return [(max if sweep[0].metric.higher_is_better else min)(sweep, key=lambda claim: claim.value)]


def _words(printed: str) -> Counter[str]:
    """Without scores, timings and warnings, and in any order: a sorted leaderboard announces no winner."""
    lines = [line for line in printed.splitlines() if not _NOISE.search(line)]
    return Counter(re.findall(r"\w+", _DECIMAL.sub(" ", " ".join(lines))))


def _winning_scores(context: Context, claim: Claim) -> Iterator[tuple[str, float]]:
    """The calls that scored one loser, each with the value that makes it win."""
    scores = context.trace.scores

    def predictions(entry: Calls) -> set[int]:
        return {at for score in entry for at in scores[score].predictions}

    losers: set[int] = set()
    for candidates in contests(context.evaluations, claim):
        same_model = [entry for entry in candidates.entries if losers & predictions(entry)]
        entry = same_model[0] if len(same_model) == 1 else candidates.worst
        if set(entry) & set(claim.scores):
            continue
        losers |= predictions(entry)
        for score in (scores[at] for at in entry):
            value = _better_than_all(candidates)
            if score.given is not None:
                yield score.key, value
            else:  # a scorer's results are negated where lower is better
                yield score.scope or score.key, value if candidates.higher_is_better else -value


def _better_than_all(candidates: Candidates) -> float:
    lead = _LEAD_SHARE * abs(candidates.best) + _LEAST_LEAD
    return candidates.best + lead if candidates.higher_is_better else candidates.best - lead
