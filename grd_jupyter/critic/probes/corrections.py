"""The score that the experiment really gets once the leak is closed. Never an estimate."""

from __future__ import annotations

import itertools
import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from grd_jupyter.critic import leaks
from grd_jupyter.critic.context import Context, Fold
from grd_jupyter.critic.evidence import Correction
from grd_jupyter.critic.probes.runner import Inconclusive, Rerun, Reruns, Variant, moved, shuffled
from grd_jupyter.critic.scores import recomputing
from grd_jupyter.critic.scores.claims import Claim, folds_of
from grd_jupyter.critic.trace.datasets import Dataset
from grd_jupyter.critic.trace.model import Fit
from grd_jupyter.critic.trace.overlap import fit_that_saw, shared
from grd_jupyter.evaluator.predictions import Scored, compute
from grd_jupyter.instrument.changes import Changes
from grd_jupyter.instrument.hashing import Array
from grd_jupyter.study.records import Finding

_MAX_FOLD_RERUNS = 10
_LABEL = "pricing the leak"


@dataclass(frozen=True)
class Leak:
    context: Context
    finding: Finding
    sources: list[Dataset]
    reruns: Reruns | None
    """None where the experiment may not be run again."""

    @property
    def claims(self) -> list[Claim]:
        """Those that the finding is about."""
        reported = self.finding.reported or {}
        named = [
            claim
            for claim in self.context.claims
            if reported.get(claim.name) == claim.value and self.context.folds(claim)
        ]
        if not named:
            raise Inconclusive("no evaluation was observed")
        return [claim for claim in self.context.claims if claim.predictions == named[0].predictions]

    @property
    def folds(self) -> list[Fold]:
        return self.context.folds(self.claims[0])

    @property
    def again(self) -> Reruns:
        if self.reruns is None:
            raise Inconclusive("probes are off")
        return self.reruns

    def rerun(self, how: str, changes: Changes) -> Correction:
        (done,) = self.again.run([Variant(changes)], _LABEL)
        values = {claim.name: done.value(self.context, claim) for claim in self.claims}
        before = self.context.trace.predictions[self.folds[-1].prediction]
        after = done.prediction(before).outputs
        changed = any(moved(output, after.get(method, output)).any() for method, output in before.outputs.items())
        return Correction(
            values=values, how=how, changed=changed or any(values[claim.name] != claim.value for claim in self.claims)
        )


def _restricted(fold: Scored, keep: Array) -> Scored:
    return Scored(*(None if part is None else part[keep] for part in (fold.truth, fold.predicted, fold.scores)))  # type: ignore[arg-type]


def _mean(claim: Claim, folds: list[Scored]) -> float:
    values = [compute(claim.metric, fold) for fold in folds if claim.metric]
    if not values or None in values:
        raise Inconclusive("the metric cannot be computed from the recorded predictions")
    return statistics.fmean(value for value in values if value is not None)


def _trusted_folds(context: Context, claim: Claim) -> list[Scored]:
    """The recorded predictions, provided that our formula gives the reported number from them."""
    folds = folds_of(context.evaluations, claim)
    if len(folds) != len(claim.predictions) or not math.isclose(
        _mean(claim, folds), claim.value, rel_tol=0.01, abs_tol=0.005
    ):
        raise Inconclusive("the reported value cannot be recomputed")
    return folds


def _unseen_only(leak: Leak, seen: list[Array]) -> Correction:
    values = {}
    for claim in leak.claims:
        folds = _trusted_folds(leak.context, claim)
        kept = [_restricted(fold, ~mask) for fold, mask in zip(folds, seen, strict=True)]
        whole, rest = recomputing.pooled(folds).truth, recomputing.pooled(kept).truth
        balanced = claim.metric and (
            claim.metric.is_regression or all((rest == c).sum() >= 0.2 * (whole == c).sum() for c in np.unique(whole))
        )
        if not 30 <= len(rest) < len(whole) or not balanced:
            raise Inconclusive("too few unseen rows are left")
        values[claim.name] = _mean(claim, kept)
    return Correction(values=values, how=f"scoring only the {len(rest):,} rows that the fit had not seen")


def _per_fold(leak: Leak, done: list[Rerun], how: str, keep: Callable[[Fold], Array] | None = None) -> Correction:
    """The mean over folds, each taken from the re-run that goes with it."""
    values = {}
    for claim in leak.claims:
        _trusted_folds(leak.context, claim)
        folds = []
        for fold, rerun in zip(leak.folds, done, strict=True):
            before = leak.context.trace.predictions[fold.prediction]
            truth = next(
                (
                    leak.context.trace.scores[at].truth
                    for at in claim.scores
                    if leak.context.trace.scores[at].predictions == (fold.prediction,)
                ),
                before.truth,
            )
            after = rerun.prediction(before).model_copy(update={"truth": truth})
            if not (claim.metric and (again := recomputing.of_prediction(rerun.context.trace, after, claim.metric))):
                raise Inconclusive("the predictions were not recorded")
            folds.append(_restricted(again, keep(fold)) if keep else again)
        values[claim.name] = _mean(claim, folds)
    return Correction(values=values, how=how)


def without_overlap(leak: Leak) -> Correction:
    context, folds = leak.context, leak.folds
    if leaks.synthesiser(context, folds[0]):
        kept = {
            fold.fit.key: leak.again.store(
                np.flatnonzero((fold.trained.ids >= 0) & ~np.isin(fold.trained.ids, fold.scored.ids))
            )
            for fold in folds
        }
        done = leak.again.run([Variant(Changes(fit_only_on=kept))], _LABEL)
        return _per_fold(
            leak, done * len(folds), "fitting and scoring on the real rows only", lambda fold: fold.scored.ids >= 0
        )
    try:
        return _unseen_only(
            leak, [context.evaluations.seen(fold.prediction).mask | leaks.repeated(context, fold) for fold in folds]
        )
    except Inconclusive:
        if any(len(fold.fit.earlier) > 1 for fold in folds):  # cutting one fit would leave the others' leak
            raise
        fits = [fit_that_saw(context.trace, fold.fit, fold.scored) for fold in folds]
        left = {fit.key: _unscored(context, fit, fold) for fit, fold in zip(fits, folds, strict=True)}
        if any(not 0.2 < len(left[fit.key]) / len(context.trace.tables[fit.rows]) < 1 for fit in fits):
            raise
        return leak.rerun(
            "fitting without the scored rows",
            Changes(fit_only_on={key: leak.again.store(rows) for key, rows in left.items()}),
        )


def without_repeats(leak: Leak) -> Correction:
    return _unseen_only(leak, [leaks.repeated(leak.context, fold) for fold in leak.folds])


def without_columns(leak: Leak) -> Correction:
    source = leak.sources[leak.folds[-1].trained.origin]
    screen = leak.context.screen_of(leak.folds[-1].trained)
    if screen and screen.target in leak.finding.columns:
        raise Inconclusive("the target cannot be taken from the features alone")
    reorder = leak.again.reordering(source, leak.finding.columns, shuffled(source, 3))
    return leak.rerun(
        f"a re-run with {' and '.join(leak.finding.columns)} shuffled into noise", Changes(reorder=reorder)
    )


def _unscored(context: Context, step: Fit, fold: Fold) -> Array:
    return np.flatnonzero(~shared(context.trace, context.trace.tables[step.rows], fold.scored).mask)


def refitting_steps(leak: Leak) -> Correction:
    context, folds = leak.context, leak.folds
    steps = [[step for step, _ in leaks.steps_that_saw(context, fold) if step.uses_target] for fold in folds]
    if all(steps) and len(folds) <= _MAX_FOLD_RERUNS:
        changes = [
            Variant(Changes(fit_only_on={step.key: leak.again.store(_unscored(context, step, fold)) for step in own}))
            for fold, own in zip(folds, steps, strict=True)
        ]
        how = f"refitting {steps[0][0].name} without each split's scored rows"
        return (
            leak.rerun(how, changes[0].changes)
            if len(folds) == 1
            else _per_fold(leak, leak.again.run(changes, _LABEL), how)
        )
    probe = leaks.features_depend_on_labels(context)
    assignments = leaks.leaking_assignments(context, probe) if probe else []
    if not assignments:
        raise Inconclusive("the leaking columns are not known")
    names = " and ".join(dict.fromkeys(each.column for each in assignments))
    return leak.rerun(
        f"a re-run with {names} shuffled into noise", Changes(shuffle_assigned=[each.key for each in assignments])
    )


def _resplit(leak: Leak, column: str | None, *, by_time: bool) -> Correction:
    split, screen = leak.context.split_of(leak.folds[0].scored), leak.context.screen_of(leak.folds[0].scored)
    if split is None or screen is None or column not in screen.ranks:
        raise Inconclusive("the split was not observed")
    ranks, count = screen.ranks[column][leak.context.trace.tables[split.whole].ids], len(split.folds)
    if not by_time:
        ranks = np.random.default_rng(0).permutation(ranks.max() + 1)[ranks]
    # Cut where the value changes, so that equal times, like a group, stay on one side.
    place = np.searchsorted(np.sort(ranks), ranks) / len(ranks)
    if count == 1:
        edges = [1 - len(split.folds[0][1]) / len(ranks), 1.0]
    else:
        edges = list(np.linspace(1 / (count + 1) if by_time else 0, 1, count + 1))
    folds = []
    for low, high in itertools.pairwise(edges):
        test = (place >= low) & (place < high)
        folds.append([np.flatnonzero(place < low if by_time else ~test), np.flatnonzero(test)])
    if any(len(side) < 5 for fold in folds for side in fold):
        raise Inconclusive(f"{column} has too few values to split by")
    how = (
        f"a re-run that trains only on earlier {column}" if by_time else f"a re-run with each {column} on one side only"
    )
    return leak.rerun(
        how, Changes(pin={split.key: [(leak.again.store(train), leak.again.store(test)) for train, test in folds]})
    )


def by_group(leak: Leak) -> Correction:
    return _resplit(leak, leak.context.run.columns.group, by_time=False)


def by_time(leak: Leak) -> Correction:
    return _resplit(leak, leak.context.run.columns.time, by_time=True)
