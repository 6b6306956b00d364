"""Which observed evaluation is each reported number? Only those are on trial."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from grd_jupyter.critic.scores import recomputing
from grd_jupyter.critic.scores.folds import Calls, Evaluations
from grd_jupyter.evaluator.metrics import KNOWN, Known, known
from grd_jupyter.evaluator.predictions import Scored, compute
from grd_jupyter.study.records import Site

CONSTANT_MODELS = ("DummyClassifier", "DummyRegressor")
NOTICEABLE_LOSS = 0.03
"""In a score that is at most 1, such as an accuracy or R²."""
_NOTICEABLE_ERROR_RATIO = 1.1
_NEARLY_ALL = 0.95


@dataclass(frozen=True)
class Claim:
    name: str
    value: float
    found: Literal["called", "recomputed", "search", "out_of_bag", "assumed", "nowhere"]
    """How it was traced: to metric calls, to predictions, to a fit's own score; or only presumed, or not at all."""
    scores: Calls = ()
    predictions: Calls = ()
    fit: int | None = None
    site: Site | None = None
    logged: bool = True
    """False for a score that the code computed but did not log."""
    measures: str = ""
    """The metric that the value really is."""

    @property
    def metric(self) -> Known | None:
        """A logged number is held to its name. Otherwise the name is ours, and leaves out the average."""
        named, measured = known(self.name), known(self.measures)
        return (named or measured) if self.logged else (measured or named)

    @property
    def is_our_own(self) -> bool:
        """We computed it from the predictions, because no number that the code shows could be matched with them."""
        return self.found == "recomputed" and not self.logged

    def overstates(self, corrected: float) -> bool:
        """Whether it is better than the corrected value by enough to matter to a reader."""
        if self.metric is None or self.metric.higher_is_better:
            return self.value - corrected >= NOTICEABLE_LOSS
        return abs(corrected) >= _NOTICEABLE_ERROR_RATIO * abs(self.value)

    def are_alike(self, one: float, other: float) -> bool:
        """Whether neither of two values of its metric overstates the other."""
        return not (replace(self, value=one).overstates(other) or replace(self, value=other).overstates(one))


def best_first(claims: Iterable[Claim], like: Claim) -> list[Claim]:
    """Those that have the name of `like`, as the scores of several models do."""
    is_error = like.metric is not None and not like.metric.higher_is_better
    rivals = [claim for claim in claims if claim.name == like.name]
    return sorted(rivals, key=lambda claim: claim.value, reverse=not is_error)


def agrees(reported: float, observed: float | None) -> int:
    """2 if the numbers are equal, 1 if the reported one is the other rounded or as a percentage, else 0."""
    if observed is None:
        return 0
    if reported < 0 < observed:  # an error may be reported as a `neg_*` scorer gives it
        reported = -reported
    if math.isclose(reported, observed, rel_tol=1e-6, abs_tol=1e-9):
        return 2
    decimals = next((places for places in range(7) if round(reported, places) == reported), 12)
    slack = 0.5 * 10.0**-decimals + 1e-9
    if abs(reported) < 20 * slack:  # a bare 1 or 0.9 is the rounding of too much
        slack = 0.005 + 1e-9
    return int(any(abs(reported - observed * scale) <= max(slack, 1e-6 * abs(reported)) for scale in (1, 100)))


def mean_of(evaluations: Evaluations, scores: Calls) -> float | None:
    values = [evaluations.trace.scores[at].value for at in scores]
    return None if None in values or not values else statistics.fmean(value for value in values if value is not None)


def from_scores(evaluations: Evaluations, name: str, value: float, scores: Calls, measures: str = "") -> Claim:
    calls = [evaluations.trace.scores[at] for at in scores]
    predictions = tuple(dict.fromkeys(at for call in calls for at in call.predictions))
    return Claim(name, value, "called", scores, predictions, site=calls[0].site, measures=measures or calls[0].name)


def _called(evaluations: Evaluations, name: str, value: float) -> Iterator[tuple[int, Claim]]:
    calls = evaluations.trace.scores
    for scores in [*((at,) for at in range(len(calls))), *evaluations.averaged]:
        values = [each for at in scores if (each := calls[at].value) is not None]
        if len(values) < len(scores):
            continue
        called, mean = known(calls[scores[0]].name), statistics.fmean(values)
        readings = [(mean, ""), (statistics.median(values), "")]
        if called == KNOWN["mse"]:
            root = "rmsle" if known(name) == KNOWN["rmsle"] else "rmse"
            readings += [(math.sqrt(mean), root), (statistics.fmean(map(math.sqrt, values)), root)]
        if called == KNOWN["accuracy"] and not known(name):
            readings.append((1 - mean, "error rate"))
        for reading, measures in readings:
            if nearness := agrees(value, reading):
                yield nearness, from_scores(evaluations, name, value, scores, measures)
                break


def recomputations(evaluations: Evaluations, predictions: Calls, metric: Known) -> list[float]:
    """The metric of these predictions: as the mean over folds, pooled, and with the other class as the positive."""
    trace, values = evaluations.trace, []
    first = trace.predictions[predictions[0]]
    other = [float(first.classes[0])] if first.classes is not None and len(first.classes) == 2 else []
    for positive in [None, *other]:
        folds = [
            fold
            for at in predictions
            if (fold := recomputing.of_prediction(trace, trace.predictions[at], metric, positive))
        ]
        if len(folds) < len(predictions):
            return []
        each = [value for fold in folds if (value := compute(metric, fold)) is not None]
        values += [statistics.fmean(each)] if each else []
        if len(folds) > 1 and (together := compute(metric, recomputing.pooled(folds))) is not None:
            values.append(together)
    return values


def _recomputed(
    evaluations: Evaluations, name: str, value: float, metrics: list[Known], least: int
) -> Iterator[tuple[int, Claim]]:
    trace = evaluations.trace
    singles = [(at,) for at in range(len(trace.predictions))]
    for predictions in list(dict.fromkeys([*singles[-300:], *evaluations.of_predictions[-100:]]))[
        -400 // len(metrics) :
    ]:
        for metric in metrics:
            nearness = max(
                (agrees(value, each) for each in recomputations(evaluations, predictions, metric)), default=0
            )
            if nearness >= least:
                site = trace.predictions[predictions[0]].site
                yield nearness, Claim(name, value, "recomputed", (), predictions, site=site, measures=metric.name)


def _own_scores(evaluations: Evaluations, name: str, value: float) -> Iterator[tuple[int, Claim]]:
    for at, fit in enumerate(evaluations.trace.fits):
        if fit.search:
            root = known(fit.search.metric) == KNOWN["mse"] and agrees(value, math.sqrt(abs(fit.search.value)))
            if nearness := root or agrees(value, fit.search.value):
                yield (
                    nearness,
                    Claim(name, value, "search", fit=at, site=fit.site, measures="rmse" if root else fit.search.metric),
                )
        if nearness := agrees(value, fit.out_of_bag):
            yield nearness, Claim(name, value, "out_of_bag", fit=at, site=fit.site)


def trace_back(evaluations: Evaluations, name: str, value: float) -> Claim:
    """The likeliest source of a logged number: exact before rounded, then held-out, averaged and late."""
    metric = known(name)

    def likelihood(pair: tuple[int, Claim]) -> tuple[object, ...]:
        nearness, claim = pair
        held_out = not evaluations.in_sample(claim.predictions)
        return (
            nearness,
            known(claim.measures) == metric,
            held_out,
            len(claim.predictions) > 1,
            max(claim.scores or claim.predictions or (0,)),
        )

    found = [*_called(evaluations, name, value), *_own_scores(evaluations, name, value)]
    if metric and not any(nearness == 2 and known(claim.measures) == metric for nearness, claim in found):
        found += _recomputed(evaluations, name, value, [metric], 1)
    # A rounded number agrees with something sooner or later; it is another metric only if it is exactly that.
    found = [pair for pair in found if pair[0] == 2 or not metric or known(pair[1].measures) in (metric, None)]
    if not found and round(value, 3) != value:
        found += _recomputed(evaluations, name, value, list(KNOWN.values()), 2)
    if found:
        return max(found, key=likelihood)[1]
    last = [each for each in evaluations.of_predictions if _is_evaluation(evaluations, each)]
    sizes = {
        each: sum(len(evaluations.trace.tables[evaluations.trace.predictions[at].rows]) for at in each)
        for each in evaluations.of_predictions
    }
    last = last or [each for each, size in sizes.items() if size >= 10 and not is_context(evaluations, each)]
    if not last:
        return Claim(name, value, "nowhere")
    predictions = max(last, key=lambda each: (not evaluations.in_sample(each), max(each), len(each)))
    return Claim(name, value, "assumed", (), predictions, site=evaluations.trace.predictions[predictions[0]].site)


def _is_evaluation(evaluations: Evaluations, predictions: Calls) -> bool:
    """Not a prediction for a few made-up rows, or for a file without labels."""
    trace = evaluations.trace
    calls = [trace.predictions[at] for at in predictions]
    scored_somehow = any(at in score.predictions for score in trace.scores for at in predictions)
    labelled = scored_somehow or all(call.truth is not None for call in calls)
    return (
        labelled
        and sum(len(trace.tables[call.rows]) for call in calls) >= 10
        and not is_context(evaluations, predictions)
    )


def is_context(evaluations: Evaluations, predictions: Calls) -> bool:
    fits = [evaluations.trace.predictions[at].fit for at in predictions]
    return any(at is not None and evaluations.trace.fits[at].name in CONSTANT_MODELS for at in fits)


def accuracy_of_report(evaluations: Evaluations, scores: Calls) -> float | None:
    """For calls that give no single number, such as `classification_report`."""
    trace, accuracy = evaluations.trace, KNOWN["accuracy"]
    folds = [fold for at in scores if (fold := recomputing.of_score(trace, trace.scores[at], accuracy))]
    if not folds or trace.scores[scores[0]].name.endswith("curve"):
        return None
    return compute(accuracy, recomputing.pooled(folds))


def _computed(evaluations: Evaluations) -> list[Claim]:
    """For code that logs nothing: every score that it computed, except training scores beside held-out ones."""
    trace, claims = evaluations.trace, []
    for scores in evaluations.of_scores:
        call, value = trace.scores[scores[0]], mean_of(evaluations, scores)
        name = meaning.name if (meaning := known(call.name)) else call.name
        measures = metric.name if (metric := recomputing.metric_of(call)) else ""
        claim = from_scores(evaluations, name, value or 0.0, scores, measures)
        if value is None:  # a report or a confusion matrix: its accuracy stands for it
            value = accuracy_of_report(evaluations, scores)
            claim = replace(claim, name="accuracy", measures="accuracy", value=value or 0.0)
        if value is not None and not is_context(evaluations, claim.predictions):
            claims.append(claim)
    if not claims:  # perhaps it computed them by hand
        for predictions in (each for each in evaluations.of_predictions if _is_evaluation(evaluations, each)):
            if _is_of_both_sides(evaluations, predictions):
                continue
            metric = KNOWN["r2" if trace.predictions[predictions[0]].classes is None else "accuracy"]
            for value in recomputations(evaluations, predictions, metric)[:1]:
                site = trace.predictions[predictions[0]].site
                claims.append(Claim(metric.name, value, "recomputed", (), predictions, site=site, measures=metric.name))
    held_out = [claim for claim in claims if not evaluations.in_sample(claim.predictions)]
    for at, fit in enumerate(trace.fits):
        # A search's own best score is the result, unless rows that it never saw are scored too.
        tested = (
            [trace.predictions[each].rows for claim in held_out for each in claim.predictions] if fit.search else []
        )
        if fit.search and all(evaluations.shared(rows, fit.rows).share > 0.5 for rows in tested):
            name = meaning.name if (meaning := known(fit.search.metric)) else fit.search.metric
            claims.append(Claim(name, fit.search.value, "search", fit=at, site=fit.site, measures=name))
        if fit.out_of_bag is not None and not held_out:
            claims.append(Claim("out_of_bag_score", fit.out_of_bag, "out_of_bag", fit=at, site=fit.site))
    if held_out or any(fit.search or fit.out_of_bag for fit in trace.fits):
        claims = [
            claim
            for claim in claims
            if not _shows_training_score(evaluations, claim) or _is_later_fold(evaluations, claim, held_out)
        ]
    return [replace(claim, logged=False) for claim in claims]


def _is_of_both_sides(evaluations: Evaluations, predictions: Calls) -> bool:
    """As in `model.predict(X)[test]`. We cannot tell which of those rows the code has scored."""
    call = evaluations.trace.predictions[predictions[0]]
    if call.fit is None or evaluations.seen(predictions[0]).share > _NEARLY_ALL:
        return False
    return evaluations.shared(evaluations.trace.fits[call.fit].rows, call.rows).share > _NEARLY_ALL


def _shows_training_score(evaluations: Evaluations, claim: Claim) -> bool:
    """Scored on what it was fitted on, and not on the test side of a split."""
    trace = evaluations.trace
    if not evaluations.in_sample(claim.predictions):
        return False
    calls = [trace.predictions[at] for at in claim.predictions]
    rows = trace.tables[calls[0].rows]
    if len({call.fit for call in calls}) == 1:  # predicted batch by batch
        rows = rows.model_copy(update={"ids": np.concatenate([trace.tables[call.rows].ids for call in calls])})
    sides = (trace.tables[split.whole].ids[test] for split in trace.splits for _, test in split.folds)
    return not any(len(side) == len(rows) and np.array_equal(np.sort(side), np.sort(rows.ids)) for side in sides)


def _is_later_fold(evaluations: Evaluations, claim: Claim, held_out: list[Claim]) -> bool:
    """Whether the same line scored this network on held-out rows before, which it has since been trained on."""
    trace = evaluations.trace
    own = trace.predictions[claim.predictions[0]]
    if own.fit is None or (fit := trace.fits[own.fit]).training is None:
        return False
    first_folds = (trace.predictions[at] for other in held_out if other.site == claim.site for at in other.predictions)
    return any(
        each.fit is not None
        and trace.fits[each.fit].training == fit.training
        and evaluations.shared(each.rows, fit.rows).share > 0.5
        for each in first_folds
    )


def find_claims(evaluations: Evaluations, logged: Mapping[str, float], *, required: bool) -> list[Claim]:
    """The logged metrics' claims. Unless they are `required` by an objective, numbers that are no scores drop out."""
    claims = [trace_back(evaluations, name, value) for name, value in logged.items()]
    if required:
        return claims
    claims = [claim for claim in claims if known(claim.name) or claim.found not in ("assumed", "nowhere")]
    held_out = [claim for claim in claims if not evaluations.in_sample(claim.predictions)]
    return held_out or claims or _computed(evaluations)


def folds_of(evaluations: Evaluations, claim: Claim, metric: Known | None = None) -> list[Scored]:
    """The recorded predictions behind a claim; empty unless there are some for every fold."""
    trace, metric = evaluations.trace, metric or claim.metric
    if metric is None or claim.found not in ("called", "recomputed"):
        return []
    folds = [recomputing.of_score(trace, trace.scores[at], metric) for at in claim.scores]
    folds = folds or [recomputing.of_prediction(trace, trace.predictions[at], metric) for at in claim.predictions]
    whole = [fold for fold in folds if fold]
    if len(whole) < len(folds):
        return []
    return [recomputing.pooled(whole)] if len(whole) > 1 and max(len(fold.truth) for fold in whole) < 5 else whole
