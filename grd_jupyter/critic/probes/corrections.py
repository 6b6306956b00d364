"""The score that the experiment really gets once the leak is closed. Never an estimate."""

from __future__ import annotations

import contextlib
import itertools
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from grd_jupyter.critic import leaks
from grd_jupyter.critic.context import Context, Fold
from grd_jupyter.critic.probes import refit
from grd_jupyter.critic.probes.later_data import permuted
from grd_jupyter.critic.probes.results import Correction
from grd_jupyter.critic.probes.runner import Inconclusive, Rerun, Reruns, Variant, moved, same_rows, shuffled
from grd_jupyter.critic.scores import recomputing
from grd_jupyter.critic.scores.claims import Claim, folds_of
from grd_jupyter.critic.scores.postprocessing import postprocessing
from grd_jupyter.critic.screens.inputs import AS_CHANGED
from grd_jupyter.critic.screens.pool import Folds, Pool
from grd_jupyter.critic.screens.results import Relatives
from grd_jupyter.critic.trace.call_matching import is_function_of
from grd_jupyter.critic.trace.datasets import Dataset
from grd_jupyter.critic.trace.model import ColumnWrite, Fit
from grd_jupyter.critic.trace.overlap import fit_that_saw, shared
from grd_jupyter.evaluator.predictions import Scored, compute
from grd_jupyter.instrument.changes import Changes
from grd_jupyter.instrument.hashing import Array
from grd_jupyter.study.records import Finding
from grd_jupyter.wording import listed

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
        return self.read(how, changes, done)

    def read(self, how: str, changes: Changes, done: Rerun) -> Correction:
        values = {claim.name: done.value(self.context, claim) for claim in self.claims}
        before = self.context.trace.predictions[self.folds[-1].prediction]
        after = done.prediction(before).outputs
        changed = any(moved(output, after.get(method, output)).any() for method, output in before.outputs.items())
        if changes.fit_only_on and not changed:  # a library whose fits we cannot restrict gives the same model again
            raise Inconclusive("the fit could not be restricted to some rows")
        return Correction(
            values=values, how=how, changed=changed or any(values[claim.name] != claim.value for claim in self.claims)
        )


def restricted(fold: Scored, keep: Array) -> Scored:
    return Scored(*(None if part is None else part[keep] for part in (fold.truth, fold.predicted, fold.scores)))  # type: ignore[arg-type]


def _mean(claim: Claim, folds: list[Scored]) -> float:
    values = [compute(claim.metric, fold) for fold in folds if claim.metric]
    if not values or None in values:
        raise Inconclusive("the metric cannot be computed from the recorded predictions")
    return statistics.fmean(value for value in values if value is not None)


def _trusted_folds(context: Context, claim: Claim) -> list[Scored]:
    """The recorded predictions, provided that our formula gives the reported number from them."""
    folds = folds_of(context.evaluations, claim)
    if len(folds) != len(claim.predictions) or not context.can_recompute(claim):
        raise Inconclusive("the reported value cannot be recomputed")
    return folds


def _unseen_only(leak: Leak, seen: list[Array]) -> Correction:
    values = {}
    for claim in leak.claims:
        folds, trace = _trusted_folds(leak.context, claim), leak.context.trace
        for score in (trace.scores[at] for at in claim.scores):
            calls = [trace.predictions[at] for at in score.predictions]
            if len(calls) == 1 and score.given is not None and not is_function_of(calls[0], score.given):
                raise Inconclusive("other models in the blend may have seen those rows")
        kept = [restricted(fold, ~mask) for fold, mask in zip(folds, seen, strict=True) if not mask.all()]
        if not kept:
            raise Inconclusive("no unseen rows are left")
        whole, rest = recomputing.pooled(folds).truth, recomputing.pooled(kept).truth
        least = 0.2 * len(kept) / len(folds)  # where a model is carried from fold to fold, only the first is left
        balanced = claim.metric and (
            claim.metric.is_regression or all((rest == c).sum() >= least * (whole == c).sum() for c in np.unique(whole))
        )
        if not 30 <= len(rest) < len(whole) or not balanced:
            raise Inconclusive("too few unseen rows are left")
        values[claim.name] = _mean(claim, kept)
    return Correction(values=values, how=f"scoring only the {len(rest):,} rows that the model was not trained on")


def _per_fold(leak: Leak, done: list[Rerun], how: str) -> Correction:
    """The score over the folds, each taken from the re-run that goes with it."""
    trace, values = leak.context.trace, {}
    for claim in leak.claims:
        if not leak.context.can_recompute(claim):
            raise Inconclusive("the reported value cannot be recomputed")
        truths = {trace.scores[at].predictions: trace.scores[at].truth for at in claim.scores}
        folds = []
        for fold, rerun in zip(leak.folds, done, strict=True):
            before = trace.predictions[fold.prediction]
            if (step := postprocessing(trace, claim, fold.prediction)) is None:
                raise Inconclusive("the predictions were changed before they were scored")
            truth = truths.get((fold.prediction,), before.truth)
            after = step(rerun.prediction(before)).model_copy(update={"truth": truth})
            again = recomputing.of_prediction(rerun.context.trace, after, claim.metric) if claim.metric else None
            if again is None:
                raise Inconclusive("the predictions were not recorded")
            folds.append(again)
        is_pooled = len(folds_of(leak.context.evaluations, claim)) == 1  # as after `cross_val_predict`
        values[claim.name] = _mean(claim, [recomputing.pooled(folds)] if is_pooled else folds)
    return Correction(values=values, how=how)


def _pool(leak: Leak) -> Pool:
    pool = Pool.of(leak.context, leak.folds[-1])
    if pool is None:
        raise Inconclusive("the labels of the test rows are not known")
    return pool


def _refitted(leak: Leak, pool: Pool, folds: Folds, how: str, **options: Any) -> Correction:
    (done,) = leak.again.run([refit.variant(leak.context, leak.again, pool, folds, **options)], _LABEL)
    values = refit.scores(leak.context, pool, refit.predictions(leak.context, pool, folds, done))
    if not values:
        raise Inconclusive("the reported value cannot be recomputed")
    return Correction(values=values, how=how)


def _resampling_inside(leak: Leak) -> Correction:
    """Each real row is scored once, since new rows will not come resampled."""
    pool, sampler = _pool(leak), leaks.synthesiser(leak.context, leak.folds[-1])
    how = "5-fold cross-validation on the real rows, with only the training rows resampled"
    if sampler and (whole := _with_removed_rows(leak.context, pool, sampler)):
        return _refitted(leak, whole, whole.grouped_folds(whole.ids), how, sampler=sampler, on_the_samplers_rows=True)
    if (copying := leaks.copying_line(leak.context, leak.folds[-1])) and copying.by == "merge" and not sampler:
        how = "5-fold cross-validation with each row's copies on one side"
    is_first = np.zeros(len(pool.ids), bool)
    is_first[np.unique(pool.ids, return_index=True)[1]] = True
    folds = [(train, test[is_first[test]]) for train, test in pool.grouped_folds(pool.ids)]
    return _refitted(leak, pool, folds, how, sampler=sampler)


def _with_removed_rows(context: Context, pool: Pool, sampler: Fit) -> Pool | None:
    """SMOTEENN removes the hard rows, which must be scored too. None if a later step changed the values."""
    given, trained = context.trace.tables[sampler.rows], pool.fold.trained
    if sampler.target is None or np.isin(given.ids, pool.ids).all():
        return None
    if not np.isin(trained.row_hashes[trained.ids >= 0], given.row_hashes).all():
        return None
    return replace(pool, ids=given.ids, labels=sampler.target)


def _inputs_as_noise(leak: Leak, names: Sequence[str]) -> Correction:
    """For inputs that cannot be changed alone where the data is read."""
    pool, inputs = _pool(leak), leak.folds[-1].trained.names
    screen = leak.context.training_screen_of(leak.folds[-1])
    if screen and set(names) & set(screen.prose):
        raise Inconclusive("a text cannot be left out without its honest words")
    noise = [at for at, name in enumerate(inputs) if name in names or name + AS_CHANGED in names]
    noise = noise or [
        int(name.split()[1]) - 1
        for name in names
        if re.fullmatch(r"input \d+", name) and not leak.folds[-1].trained.steps
    ]
    if not noise or not refit.stands_for_all_folds(leak.context, pool, leak.claims[0]):  # a scaler leaves no names
        return _assignments_as_noise(leak, _last_assignments(leak, names))
    rows = np.arange(len(pool.ids))
    folds = [(rows[: pool.fitted_rows], rows[pool.fitted_rows :])] if len(leak.folds) == 1 else pool.grouped_folds(rows)
    return _refitted(
        leak, pool, folds, f"the model trained again with {listed(names)} shuffled into noise", noise=noise
    )


def _last_assignments(leak: Leak, names: Sequence[str]) -> list[ColumnWrite]:
    last = {each.column: each for each in leak.context.trace.assignments}
    screen = leak.context.training_screen_of(leak.folds[-1])
    if not names or not set(names) <= last.keys() or (screen and screen.target in names):
        raise Inconclusive("the model's inputs have other names")
    sites = {(name, last[name].site) for name in names}  # a loop over the shops makes the column for each
    return [each for each in leak.context.trace.assignments if (each.column, each.site) in sites]


def _assignments_as_noise(leak: Leak, assignments: Sequence[ColumnWrite]) -> Correction:
    names = listed(dict.fromkeys(each.column for each in assignments))
    return leak.rerun(
        f"a re-run with {names} shuffled into noise", Changes(shuffle_assigned=[each.key for each in assignments])
    )


def without_overlap(leak: Leak) -> Correction:
    context, folds = leak.context, leak.folds
    screen, fitted = context.screen_of(folds[-1]), folds[-1].trained.ids
    if screen and screen.interpolated and screen.interpolated.prediction == folds[-1].prediction:
        pool = _pool(leak)
        real = pool.grouped_folds(np.where(screen.interpolated.rows, -1, pool.ids))
        return _refitted(leak, pool, real, "5-fold cross-validation without the rows that lie between two others")
    if (fitted < 0).any() or len(np.unique(fitted)) < len(fitted) or (folds[-1].scored.ids < 0).any():
        return _resampling_inside(leak)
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
        if fits[0].training is not None:
            return _withholding(leak)
        return leak.rerun(
            "fitting without the test rows",
            Changes(fit_only_on={key: leak.again.store(rows) for key, rows in left.items()}),
        )


def _withholding(leak: Leak) -> Correction:
    """A loop that was written by hand has no `fit` to give fewer rows to, so the scored rows get no gradient."""
    fold = leak.folds[-1]
    seen = fold.scored.row_hashes[leak.context.evaluations.seen(fold.prediction).mask]
    if len(leak.folds) > 1 or not np.isin(seen, fold.trained.row_hashes).all():
        raise Inconclusive("the test rows cannot be kept from the training")
    return leak.rerun("training with no gradient from the test rows", Changes(withheld=leak.again.store(seen)))


def without_repeats(leak: Leak) -> Correction:
    return _unseen_only(leak, [leaks.repeated(leak.context, fold) for fold in leak.folds])


def without_columns(leak: Leak) -> Correction:
    source = leak.sources[leak.folds[-1].trained.origin]
    screen = leak.context.training_screen_of(leak.folds[-1])
    are_made_by_the_code = bool(leak.finding.columns) and set(leak.finding.columns).isdisjoint(source.names)
    formula = leak.context.probes.label_formula
    if leak.finding.columns and formula and formula.follows_features:  # shuffled as read, they move the labels too
        return _inputs_as_noise(leak, leak.finding.columns)
    made = {screen.target, *(name.removesuffix(AS_CHANGED) for name in screen.engineered)} if screen else set()
    if are_made_by_the_code or made & {name.removesuffix(AS_CHANGED) for name in leak.finding.columns}:
        return _inputs_as_noise(leak, leak.finding.columns)
    if not set(leak.finding.columns) & set(source.names) - set(source.of_kind("prose")):
        raise Inconclusive("no column can be left out without the honest signal")
    if screen and screen.target is None and len(source.parts) > 1:  # a shuffle stays within each class's file
        return _inputs_as_noise(leak, leak.finding.columns)
    changes = Changes(reorder=leak.again.reordering(source, leak.finding.columns, shuffled(source, 3)))
    (done,) = leak.again.run([Variant(changes)], _LABEL)
    fit = leak.folds[-1].fit
    if _were_moved(fit.target, done.labels(fit)):  # they are made from the stars, and only equal the sentiment
        return _inputs_as_noise(leak, leak.finding.columns)
    return leak.read(f"a re-run with {listed(leak.finding.columns)} shuffled into noise", changes, done)


def _were_moved(labels: Array | None, again: Array | None) -> bool:
    if labels is None or again is None or labels.shape != again.shape:
        return False
    return bool(moved(labels, again).any())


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
        how = f"refitting {steps[0][0].name} without each split's test rows"
        return (
            leak.rerun(how, changes[0].changes)
            if len(folds) == 1
            else _per_fold(leak, leak.again.run(changes, _LABEL), how)
        )
    probe = leaks.features_depend_on_labels(context)
    assignments = leaks.leaking_assignments(context, probe) if probe else []
    inputs = probe.columns if probe else leak.finding.columns
    # Where a function makes the input, the only assignment that moves may be that of the labels, under another name.
    unassigned = set(folds[-1].trained.names) - {each.column for each in assignments}
    if assignments and not (inputs and unassigned.issuperset(inputs)):
        without = _assignments_as_noise(leak, assignments)
    else:
        without = _inputs_as_noise(leak, inputs)
    # Neither has the leak. Noise also takes away what is honest in a user's mean rating: the training rows' part.
    claim, swapped = leak.claims[0], probe.scores_on_true_labels if probe else {}
    if probe and not swapped:
        with contextlib.suppress(Inconclusive):
            swapped = _with_test_labels_shuffled(leak)
    has_both = probe and probe.prediction in claim.predictions and claim.name in swapped.keys() & without.values.keys()
    if has_both and replace(claim, value=swapped[claim.name]).overstates(without.values[claim.name]):
        return Correction(values=swapped, how="a re-run that makes the inputs with the test rows' labels exchanged")
    return without


def _with_test_labels_shuffled(leak: Leak) -> dict[str, float]:
    """The true labels' scores of a re-run that could not know them. The swap's own changes are no fair sample."""
    pool, fold, screen = _pool(leak), leak.folds[-1], leak.context.screen_of(leak.folds[-1])
    source = leak.sources[fold.scored.origin]
    if len(leak.folds) > 1 or screen is None or screen.target not in source.stored_names or leak.again.is_slow:
        return {}
    order = permuted(source, np.unique(fold.scored.ids[fold.scored.certain]), np.random.default_rng(0))
    changes = Changes(reorder=leak.again.reordering(source, [screen.target], order), pin=leak.again.pins())
    (done,) = leak.again.run([Variant(changes)], _LABEL)
    after = done.prediction(leak.context.trace.predictions[fold.prediction])
    if not (fold.scored.certain.all() and same_rows(fold.scored, done.context.trace.tables[after.rows])):
        return {}
    return refit.scores(leak.context, pool, [after.model_copy(update={"truth": pool.labels[pool.fitted_rows :]})])


def _resplit(leak: Leak, column: str | None, *, by_time: bool) -> Correction:
    split, screen = leak.context.split_of(leak.folds[0].scored), leak.context.screen_of(leak.folds[0])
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
    if leaks.cutting_line(leak.context, leak.folds[-1]):
        pool = _pool(leak)
        how = "5-fold cross-validation with each row's pieces on one side"
        return _refitted(leak, pool, pool.grouped_folds(pool.ids), how)
    return _resplit(leak, leak.context.run.columns.group, by_time=False)


def by_time(leak: Leak) -> Correction:
    ahead = leak.context.probes.look_ahead
    if ahead and ahead.columns == leak.finding.columns:
        if changes := leak.again.without_later_events:
            with contextlib.suppress(Inconclusive):
                return leak.rerun("a re-run without the events after the moment of prediction", changes)
        return _inputs_as_noise(leak, ahead.columns)
    swap = leaks.features_depend_on_labels(leak.context)
    if swap and leak.finding.site in [each.site for each in leaks.windows_over_labels(leak.context, swap)]:
        return _inputs_as_noise(leak, leak.finding.columns)
    if not leak.context.run.columns.time and (series := leak.context.relatives("time")):
        return _on_later_rows(leak, series[0])
    return _resplit(leak, leak.context.run.columns.time or next(iter(leak.finding.columns), None), by_time=True)


def _on_later_rows(leak: Leak, series: Relatives) -> Correction:
    pool = Pool.of(leak.context, leak.context.fold_of(series.prediction))
    assert pool
    how = "training on the earlier rows, and scoring the later ones"
    return _refitted(leak, pool, [pool.later_fold(series.groups)], how)
