"""Shuffle the whole target. An honest experiment then scores at chance, whatever library it uses."""

from __future__ import annotations

import contextlib
import statistics
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.probes.label_swap import LabelSwap
from grd_jupyter.critic.probes.probe import Probe
from grd_jupyter.critic.probes.repeat import Repeat
from grd_jupyter.critic.probes.results import ShuffleResult
from grd_jupyter.critic.probes.runner import Inconclusive, Rerun, Reruns, Variant, shuffled
from grd_jupyter.critic.scores.claims import Claim, folds_of
from grd_jupyter.critic.screens.series import resemblance
from grd_jupyter.critic.trace import call_matching
from grd_jupyter.critic.trace.datasets import Dataset, as_float32
from grd_jupyter.evaluator.metrics import Known
from grd_jupyter.evaluator.predictions import Scored, compute, constant
from grd_jupyter.instrument.changes import Changes
from grd_jupyter.instrument.hashing import Array, encode, sample_positions

_PERMUTATIONS = 60
_LEAST_WAY = 0.1
_STANDARD_ERRORS = 3.5
_FEW_VALUES = 10
"""So few, such as 0 and 1, are among those of many a column that has others too."""


def find_target(context: Context, claim: Claim, sources: list[Dataset]) -> tuple[Dataset, str]:
    read = [source for source in sources if not source.in_memory]
    named = [screen.target for screen in context.evidence.screens] if context.evidence else []
    for name in (*named, context.run.columns.target):
        for source in sorted(read, key=lambda each: name not in each.looked_up):  # the model's own table first
            if name in source.kinds:
                return source, name
    for score in (context.trace.scores[at] for at in claim.scores):
        rows = None if score.rows is None else context.trace.tables[score.rows]
        if (
            rows
            and sources[rows.origin] in read
            and (name := call_matching.target_column(sources[rows.origin], rows, score.truth))
        ):
            return sources[rows.origin], name
        if holder := _column_that_holds(score.truth, read):
            return holder
    for fold in context.folds(claim)[-1:]:  # a short test period may have too few values to tell
        if fold.fit.target is not None and (holder := _column_that_holds(fold.fit.target, read)):
            return holder
    raise Inconclusive("the target column is not known (name it with --target), or is not read by pandas or NumPy")


def _column_that_holds(labels: Array, sources: list[Dataset]) -> tuple[Dataset, str] | None:
    """The only one with all their values, in whichever rows, as the sales have for tomorrow's sales."""
    distinct = np.unique(as_float32(labels))
    holders = [
        (source, name)
        for source in sources
        for name in source.names
        if np.isin(distinct, source.distinct(name)).all()
        and (len(distinct) > _FEW_VALUES or len(source.distinct(name)) == len(distinct))
    ]
    return holders[0] if len(holders) == 1 else None


class TargetShuffle(Probe):
    """Run where the label swap cannot tell."""

    name = "shuffle"
    after = (Repeat, LabelSwap)

    def plan(self, context: Context) -> Sequence[Variant]:
        claim, swap = context.main_claim, context.label_swap
        is_explained = swap is not None and not swap.training_labels_moved and claim.found not in ("assumed", "nowhere")
        if self.reads or context.probes.repeat is None or (is_explained and self.reruns.mode != "always"):
            return []
        if not _has_a_chance_level(claim):
            raise Inconclusive(f"{claim.name} has no known chance level")
        self._labels, self._target, variants = _changes(context, claim, self.reruns.datasets, self.reruns)
        return variants

    def read(self, context: Context, done: Sequence[Rerun]) -> ShuffleResult:
        result, others = self._read(context, context.main_claim, done), {}
        for claim in filter(_has_a_chance_level, context.distinct_inputs()[1:]):
            with contextlib.suppress(Inconclusive):
                others[context.folds(claim)[-1].prediction] = self._read(context, claim, done)
        return result.model_copy(update={"others": others})

    def _read(self, context: Context, claim: Claim, done: Sequence[Rerun]) -> ShuffleResult:
        result = _read(context, claim, self._labels, self._target, done)
        kept = _told_by_the_file(self.reruns.datasets, self._target)
        if kept and (result.unmoved or result.cut_off < result.way <= result.cut_off + kept):
            raise Inconclusive(f"a shuffle keeps each {self._target} in its file, and the files differ in it")
        return result


def _told_by_the_file(sources: list[Dataset], target: str) -> float:
    """The skill that is left after a shuffle, as where each class has a file of its own. 0 if it may be chance."""
    source = next((each for each in sources if target in each.stored_names and len(each.parts) > 1), None)
    if source is None:
        return 0.0
    labels = source.column(target)
    again = labels[shuffled(source, seed=1)]
    is_known = ~np.isnan(labels + again)
    share = resemblance(labels[is_known], again[is_known])
    return float(np.sqrt(share)) if share * np.sqrt(is_known.sum()) > _STANDARD_ERRORS else 0.0


def _has_a_chance_level(claim: Claim) -> bool:
    return claim.metric is not None and not claim.metric.name.startswith(("recall", "precision"))


def _read(context: Context, claim: Claim, labels: Array, target: str, done: Sequence[Rerun]) -> ShuffleResult:
    metric = claim.metric
    assert metric
    values = [rerun.value(context, claim) for rerun in done]
    if _labels_stayed(context, claim, done[0]):
        raise Inconclusive(f"the labels are not {target} itself, and shuffling that did not make them random")
    levels = [_chance(metric, _recorded(context, claim, rerun) or _imagined(context, metric, labels)) for rerun in done]
    score, chance = statistics.fmean(values), statistics.fmean(level for level, _ in levels)
    if metric.higher_is_better and score > 1.5:
        score /= 100
    span = (1.0 if metric.higher_is_better else 0.0) - chance
    if abs(span) < 1e-9:
        raise Inconclusive(f"a constant already gets a perfect {claim.name}")
    noise = statistics.fmean(spread for _, spread in levels) / np.sqrt(len(done)) / abs(span)
    # An error computed by hand may be on another scale than the column, such as its logarithm.
    if (
        metric.is_regression
        and not metric.higher_is_better
        and not _recorded(context, claim, done[0])
        and score < 0.05 * chance
    ):
        raise Inconclusive(f"{claim.name} is not on the scale of {target}")
    return ShuffleResult(
        metric=claim.name,
        score=score,
        chance=chance,
        way=(score - chance) / span,
        cut_off=max(_LEAST_WAY, _STANDARD_ERRORS * noise),
        # A perfect score stays perfect under a total leak, too.
        unmoved=all(value == claim.value for value in values) and claim.value not in (0, 1),
        copies=any(len(fold.trained) + len(fold.scored) > 1.05 * len(labels) for fold in context.folds(claim)),
        same_features=_same_features(context, claim, done[0]),
    )


def _labels_stayed(context: Context, claim: Claim, rerun: Rerun) -> bool:
    """For computed labels, whose column is a guess. A long session has "any error" however the errors are shuffled."""
    fold = next(reversed(context.folds(claim)), None)
    screen = context.training_screen_of(fold) if fold else None
    if fold is None or screen is None or screen.target:
        return False
    trace, again = rerun.context.trace, rerun.fit(fold.fit)
    if again is None or again.target is None or fold.fit.target is None or again.target.ndim != 1:
        return False
    ids, own, its = np.intersect1d(fold.trained.ids, trace.tables[again.rows].ids, return_indices=True)
    return bool(resemblance(fold.fit.target[own], again.target[its]) * np.sqrt(len(ids)) > _STANDARD_ERRORS)


def _changes(
    context: Context, claim: Claim, sources: list[Dataset], reruns: Reruns
) -> tuple[Array, str, list[Variant]]:
    try:
        source, target = find_target(context, claim, sources)
    except Inconclusive:
        columns = context.run.columns
        if not (columns.target and (path := reruns.data_file) and path.suffix.lower() == ".csv"):
            raise
        return _rewritten(path, columns.target, reruns)
    variants = [Variant(Changes(reorder=reruns.shuffling(source, target, seed))) for seed in (1, 2)]
    return source.column(target), target, variants


def _rewritten(path: Path, target: str, reruns: Reruns) -> tuple[Array, str, list[Variant]]:
    """For a reader that we do not watch, such as the csv module: the mirror gets another file."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    if target not in table:
        raise Inconclusive(f"{path.name} has no column {target}")
    changes = []
    for seed in (1, 2):
        file = reruns.new_file(".csv")
        table.assign(**{target: np.random.default_rng([seed, 0x5EED]).permutation(table[target])}).to_csv(
            file, index=False
        )
        changes.append(Variant(files={path: file}))
    return encode(table[target])[0], target, changes


def _same_features(context: Context, claim: Claim, rerun: Rerun) -> bool:
    folds = context.folds(claim)
    if not folds:
        return False
    before = np.concatenate([folds[-1].trained.row_hashes, folds[-1].scored.row_hashes])
    after = rerun.context.trace.tables[rerun.prediction(context.trace.predictions[folds[-1].prediction]).rows]
    return bool(np.isin(after.row_hashes, before).mean() > 0.9)


def _recorded(context: Context, claim: Claim, rerun: Rerun) -> list[Scored]:
    value = rerun.value(context, claim)
    same = [other for other in rerun.context.claims if other.name == claim.name and other.value == value]
    return folds_of(rerun.context.evaluations, same[0]) if same else []


def _imagined(context: Context, metric: Known, labels: Array) -> list[Scored]:
    """Where no predictions were seen: a test set of the declared size, and guesses that are spread like the labels."""
    evaluation = context.run.objective.evaluation if context.run.objective else None
    share = 1.0 if evaluation and "k-fold" in evaluation.strategy else (evaluation and evaluation.test_size) or 0.2
    labels = labels[~np.isnan(labels)]
    truth = np.sort(labels)[sample_positions(len(labels), max(10, int(share * len(labels))))]
    if metric.is_regression:
        return [Scored(truth, truth)]
    classes, truth = np.unique(truth, return_inverse=True)
    if len(classes) > 50:
        raise Inconclusive("the labels are not the target column's own values")
    if len(classes) == 2 and not np.array_equal(classes, [0, 1]) and truth.mean() < 0.5:
        truth = 1 - truth  # which class is positive is unknown, so take the one that chance serves best
    guesses = np.eye(len(classes))[truth] * 0.5 + 0.5 / len(classes)
    return [Scored(truth, truth, guesses[:, 1] if len(classes) == 2 else guesses)]


def _chance(metric: Known, folds: list[Scored]) -> tuple[float, float]:
    """The best that can be had without knowing the labels, and the spread of the score when they are permuted."""
    rng, means = np.random.default_rng(0), []
    for _ in range(_PERMUTATIONS if sum(len(fold.truth) for fold in folds) < 50_000 else 5):
        values = [compute(metric, replace(fold, truth=rng.permutation(fold.truth))) for fold in folds]
        means += [statistics.fmean(known)] if (known := [value for value in values if value is not None]) else []
    if len(means) < 2:
        raise Inconclusive(f"{metric.name} is undefined on the shuffled labels")
    constants = [value for fold in folds if (value := constant(metric, fold)) is not None]
    levels = [statistics.fmean(means), *([statistics.fmean(constants)] if constants else [])]
    return (max if metric.higher_is_better else min)(levels), statistics.stdev(means)
