"""The price of a leak: the score that the experiment really gets once the leak is closed. Never an estimate."""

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
from grd_jupyter.critic.probes.label_swap import moved
from grd_jupyter.critic.probes.runner import Change, Inconclusive, Rerun, Reruns, shuffled
from grd_jupyter.critic.scores import recomputing
from grd_jupyter.critic.scores.claims import Claim, folds_of
from grd_jupyter.critic.trace.datasets import Dataset
from grd_jupyter.critic.trace.overlap import shared
from grd_jupyter.evaluator.predictions import Scored, compute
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

    def rerun(self, how: str, **change: object) -> Correction:
        (done,) = self.again.run([Change(change)], _LABEL)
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


def _unseen_only(work: Leak, seen: list[Array]) -> Correction:
    values = {}
    for claim in work.claims:
        folds = _trusted_folds(work.context, claim)
        kept = [_restricted(fold, ~mask) for fold, mask in zip(folds, seen, strict=True)]
        whole, rest = recomputing.pooled(folds).truth, recomputing.pooled(kept).truth
        balanced = claim.metric and (
            claim.metric.is_regression or all((rest == c).sum() >= 0.2 * (whole == c).sum() for c in np.unique(whole))
        )
        if not 30 <= len(rest) < len(whole) or not balanced:
            raise Inconclusive("too few unseen rows are left")
        values[claim.name] = _mean(claim, kept)
    return Correction(values=values, how=f"scoring only the {len(rest):,} rows that the fit had not seen")


def _per_fold(work: Leak, done: list[Rerun], how: str, keep: Callable[[Fold], Array] | None = None) -> Correction:
    """The mean over folds, each taken from the re-run that goes with it."""
    values = {}
    for claim in work.claims:
        _trusted_folds(work.context, claim)
        folds = []
        for fold, rerun in zip(work.folds, done, strict=True):
            before = work.context.trace.predictions[fold.prediction]
            truth = next(
                (
                    work.context.trace.scores[at].truth
                    for at in claim.scores
                    if work.context.trace.scores[at].predictions == (fold.prediction,)
                ),
                before.truth,
            )
            after = rerun.prediction(before).model_copy(update={"truth": truth})
            if not (claim.metric and (again := recomputing.of_prediction(rerun.context.trace, after, claim.metric))):
                raise Inconclusive("the predictions were not recorded")
            folds.append(_restricted(again, keep(fold)) if keep else again)
        values[claim.name] = _mean(claim, folds)
    return Correction(values=values, how=how)


def _overlap(work: Leak) -> Correction:
    context, folds = work.context, work.folds
    if leaks.synthesiser(context, folds[0]):
        kept = {
            fold.fit.key: work.again.store(
                np.flatnonzero((fold.trained.ids >= 0) & ~np.isin(fold.trained.ids, fold.scored.ids))
            )
            for fold in folds
        }
        done = work.again.run([Change({"withhold": kept})], _LABEL)
        return _per_fold(
            work, done * len(folds), "fitting and scoring on the real rows only", lambda fold: fold.scored.ids >= 0
        )
    try:
        return _unseen_only(
            work, [context.evaluations.seen(fold.prediction).mask | leaks.repeated(context, fold) for fold in folds]
        )
    except Inconclusive:
        left = {fold.fit.key: np.flatnonzero(~shared(context.trace, fold.trained, fold.scored).mask) for fold in folds}
        if any(not 0.2 < len(left[fold.fit.key]) / len(fold.trained) < 1 for fold in folds):
            raise
        return work.rerun(
            "fitting without the scored rows", withhold={key: work.again.store(rows) for key, rows in left.items()}
        )


def _duplicates(work: Leak) -> Correction:
    return _unseen_only(work, [leaks.repeated(work.context, fold) for fold in work.folds])


def _columns(work: Leak) -> Correction:
    source = work.sources[work.folds[-1].trained.origin]
    screen = work.context.screen_of(work.folds[-1].trained)
    if screen and screen.target in work.finding.columns:
        raise Inconclusive("the target cannot be taken from the features alone")
    reorder = work.again.reordering(source, work.finding.columns, shuffled(source, 3))
    return work.rerun(f"a re-run with {' and '.join(work.finding.columns)} shuffled into noise", reorder=reorder)


def _preprocessing(work: Leak) -> Correction:
    context, folds = work.context, work.folds
    steps = [[step for step, _ in leaks.steps_that_saw(context, fold) if step.uses_target] for fold in folds]
    if all(steps) and len(folds) <= _MAX_FOLD_RERUNS:
        changes = [
            Change(
                {
                    "withhold": {
                        step.key: work.again.store(
                            np.flatnonzero(~shared(context.trace, context.trace.tables[step.rows], fold.scored).mask)
                        )
                        for step in own
                    }
                }
            )
            for fold, own in zip(folds, steps, strict=True)
        ]
        how = f"refitting {steps[0][0].name} without each split's scored rows"
        return (
            work.rerun(how, **changes[0].what)
            if len(folds) == 1
            else _per_fold(work, work.again.run(changes, _LABEL), how)
        )
    probe = leaks.features_depend_on_labels(context)
    assignments = leaks.leaking_assignments(context, probe) if probe else []
    if not assignments:
        raise Inconclusive("the leaking columns are not known")
    names = " and ".join(dict.fromkeys(each.column for each in assignments))
    return work.rerun(f"a re-run with {names} shuffled into noise", scramble=[each.key for each in assignments])


def _resplit(work: Leak, column: str | None, *, by_time: bool) -> Correction:
    split, screen = work.context.split_of(work.folds[0].scored), work.context.screen_of(work.folds[0].scored)
    if split is None or screen is None or column not in screen.ranks:
        raise Inconclusive("the split was not observed")
    ranks, count = screen.ranks[column][work.context.trace.tables[split.whole].ids], len(split.folds)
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
    return work.rerun(how, pin={split.key: [[work.again.store(side) for side in fold] for fold in folds]})


CORRECTIONS: dict[str, Callable[[Leak], Correction]] = {
    "train_test_overlap": _overlap,
    "duplicate_rows": _duplicates,
    "target_leak": _columns,
    "id_feature": _columns,
    "excluded_feature": _columns,
    "preprocessing_leak": _preprocessing,
    "group_leak": lambda work: _resplit(work, work.context.run.columns.group, by_time=False),
    "temporal_leak": lambda work: _resplit(work, work.context.run.columns.time, by_time=True),
}
