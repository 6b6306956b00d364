"""Numbers that the output gives a metric's name to, as in "Accuracy: 0.93", and what they really are."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence

import numpy as np

from grd_jupyter.critic.evidence import MisnamedNumber
from grd_jupyter.critic.scores.claims import Claim, mean_of, recomputations
from grd_jupyter.critic.scores.folds import Evaluations
from grd_jupyter.critic.scores.other_class import flattering_scores
from grd_jupyter.critic.scores.printed import (
    PrintedNumbers,
    has_a_report,
    is_precise,
    labelled_numbers,
    lines_about_held_out_rows,
    lines_without_training,
    numbers_under_headings,
)
from grd_jupyter.critic.scores.recomputing import metric_of
from grd_jupyter.evaluator.metrics import KNOWN, Known, known

_LONGEST_NAME = 4
"""In words, as "root mean squared error" has."""
_WHICH_ROWS = {"of", "on", "for", "the", "our", "model", "test", "testing", "set", "data", "dataset", "value", "is"}
_MODIFIERS = {"root", "sqrt", "percent", "percentage", "relative", "normalised", "normalized", "adjusted", "negative"}
_MOST_NUMBERS, _MOST_CLAIMS = 100, 50
"""The latest so many are looked at, which only bounds the time."""
_LEAST_PERCENTAGE = 2
"""An accuracy of 1.09 is a miscounted share, and no percentage."""
_PARTNERS = {"precision": KNOWN["recall"], "recall": KNOWN["precision"]}
"""A confusion matrix that is read along the wrong axis gives one for the other."""
_NAMES_CLASS_0 = re.compile(r"\b(0|no|not|non|neg|negatives?|majority|specificity|weighted)\b", re.IGNORECASE)


def misnamed_numbers(evaluations: Evaluations, claims: Sequence[Claim], printed: str) -> Iterator[MisnamedNumber]:
    """Those that are not the named metric of any predictions, and are either another metric or cannot be that one."""
    claims = [claim for claim in claims if claim.metric and claim.predictions][-_MOST_CLAIMS:]
    if not claims:
        return
    yield from _of_the_commoner_class(evaluations, claims, printed)
    are_all_regressions = all(claim.metric and claim.metric.is_regression for claim in claims)
    values_of: dict[Known, list[float]] = {}
    last_held_out = dict(_named_numbers(lines_about_held_out_rows(printed)))
    numbers, wrong = _named_numbers(printed)[-_MOST_NUMBERS:], []
    for named, text in numbers:
        # Many call a regression's `score` its accuracy.
        meant = KNOWN["r2"] if are_all_regressions and named == KNOWN["accuracy"] else named
        if meant not in values_of:
            values_of[meant] = list(_values(evaluations, claims, meant))
        number = PrintedNumbers(text)
        if not any(number.has(value, meant) for value in values_of[meant]):
            wrong.append((named, meant, text))
    # Where no score that we saw is shown, the last named number is the result, although it does not say "test".
    shown = PrintedNumbers(printed)
    is_any_shown = any(shown.count(claim.value) for claim in claims)
    result = None if is_any_shown else next(reversed(_named_numbers(lines_without_training(printed))), None)
    are_all_wrong = len(wrong) == len(numbers) and not has_a_report(printed)
    for named, meant, text in wrong:
        others = [(*each, False) for each in _other_metrics(evaluations, claims, meant)]
        others += [(*each, True) for each in _roots_of_errors(evaluations, claims) if meant == KNOWN["rmse"]]
        number = PrintedNumbers(text)
        for claim, metric, value, is_a_root in others:
            if number.has(value, metric):
                yield MisnamedNumber(
                    text=text,
                    named=named.name,
                    metric=metric.name,
                    value=value,
                    of=claim.predictions,
                    site=claim.site,
                    are_all_wrong=are_all_wrong,
                    is_a_root=is_a_root,
                )
                break
        else:
            if meant != named:
                yield MisnamedNumber(text=text, named=named.name)
            elif last_held_out.get(named) == text or (are_all_wrong and (named, text) == result):
                yield from _better_than_any(evaluations, claims, named, text, shown)


def _better_than_any(
    evaluations: Evaluations, claims: Sequence[Claim], metric: Known, text: str, shown: PrintedNumbers
) -> Iterator[MisnamedNumber]:
    """As where the right answers are divided by a stale count of rows, or a sum of batch means by the rows."""
    value = float(text)
    if metric.higher_is_better and value > _LEAST_PERCENTAGE:
        value /= 100
    held_out = [claim for claim in claims if not evaluations.in_sample(claim.predictions)]
    real = [(each, claim) for claim in held_out for each in recomputations(evaluations, claim.predictions, metric)]
    real += [(claim.value, claim) for claim in held_out if _may_mean(metric, claim.metric)]
    if any(shown.has_by_name(each, metric) for each, _ in real):  # then this is a goal, or a baseline's score
        return
    if real and all(Claim(metric.name, value, "called").overstates(each) for each, _ in real):
        best, claim = (max if metric.higher_is_better else min)(real, key=lambda pair: pair[0])
        yield MisnamedNumber(text=text, named=metric.name, value=best, site=claim.site, is_too_good=True)


def _of_the_commoner_class(evaluations: Evaluations, claims: Sequence[Claim], printed: str) -> Iterator[MisnamedNumber]:
    """As from `tp, fn, fp, tn = confusion_matrix(...).ravel()`. Not if the right value has that name too."""
    by_hand = [claim for claim in claims if claim.scores]
    by_hand = [claim for claim in by_hand if evaluations.trace.scores[claim.scores[0]].name == "confusion_matrix"]
    if not by_hand:
        return
    labelled = labelled_numbers(printed)
    for metric, claim in itertools.product(_PARTNERS.values(), by_hand):
        named = [(label, text) for label, text in labelled if metric in map(known, re.findall(r"[^\W_]+", label))]
        is_of_0_and_1 = set(np.unique(evaluations.trace.scores[claim.scores[0]].truth)) == {0, 1}
        flattering = flattering_scores(evaluations, claim, metric) if named and is_of_0_and_1 else []
        if not flattering:
            continue
        right, other = recomputations(evaluations, claim.predictions, metric)[:1], flattering[0]
        if not right or any(PrintedNumbers(f"{metric.name} {text}").has(right[0], metric) for _, text in named):
            continue
        for label, text in named:
            if not _NAMES_CLASS_0.search(label) and PrintedNumbers(text).has(other, metric):
                yield MisnamedNumber(
                    text=text, named=metric.name, value=other, of=claim.predictions, site=claim.site, is_of_class_0=True
                )
                break


def _named_numbers(printed: str) -> list[tuple[Known, str]]:
    """
    >>> [(metric.name, text) for metric, text in _named_numbers("Test mean squared error: 3.25, n = 1.50")]
    [('mse', '3.25')]
    """
    found: dict[tuple[Known, str], None] = {}
    for heading, text in numbers_under_headings(printed):
        metric = _metric_in(heading)
        if metric and metric.is_regression:  # a classifier's table may have a row for each class
            found[metric, text] = None
    for label, text in labelled_numbers(printed):
        metric = _metric_in(label)
        if metric and is_precise(text):
            found[metric, text] = None
    return list(found)


def _metric_in(label: str) -> Known | None:
    """The metric, if the label has one and says no more than which rows and model it is of.

    "Root MSE" and "MAE as a percentage" are other metrics, so a word that we do not know may only come first, where
    a model's name does.

    >>> [_metric_in(label) and _metric_in(label).name for label in ("KNN accuracy on test data", "root MSE", "log_reg")]
    ['accuracy', None, None]
    """
    words = re.findall(r"[^\W_]+", label.lower())
    while words and words[-1] in _WHICH_ROWS:
        words.pop()
    for length in range(min(_LONGEST_NAME, len(words)), 0, -1):  # "balanced accuracy" is not the accuracy
        name, before = words[-length:], words[:-length]
        if metric := known(" ".join(name)):
            return None if _MODIFIERS.intersection(before) or any(map(known, before)) else metric
    return None


def _family(metric: Known | None) -> str:
    return re.sub(r"^balanced_|_(macro|weighted|micro)$", "", metric.name) if metric else ""


def _may_mean(named: Known, metric: Known | None) -> bool:
    """A line that says "precision" may well mean a macro average. One that says "macro" means no other.

    "Weighted" and "balanced" may describe the model, whose plain score follows.
    """
    may_name_the_model = named.name.startswith("balanced_") or named.name.endswith("_weighted")
    is_plain = metric is not None and metric.name == _family(named)
    return metric == named or _family(metric) == named.name or (may_name_the_model and is_plain)


def _values(evaluations: Evaluations, claims: Sequence[Claim], metric: Known) -> Iterator[float]:
    """All that could rightly stand under this name."""
    trace = evaluations.trace
    for scores in [*((at,) for at in range(len(trace.scores))), *evaluations.averaged]:
        if (
            _may_mean(metric, metric_of(trace.scores[scores[0]]))
            and (value := mean_of(evaluations, scores)) is not None
        ):
            yield value
    for fit in trace.fits:
        if fit.search:
            yield fit.search.value
        if fit.out_of_bag is not None:
            yield fit.out_of_bag
    for predictions in dict.fromkeys(claim.predictions for claim in claims):
        for relative in (each for each in KNOWN.values() if _may_mean(metric, each)):
            yield from recomputations(evaluations, predictions, relative)


def _other_metrics(
    evaluations: Evaluations, claims: Sequence[Claim], meant: Known
) -> Iterator[tuple[Claim, Known, float]]:
    for claim in claims:
        if claim.metric:
            yield claim, claim.metric, claim.value
    for metric in (each for each in KNOWN.values() if _are_easily_confused(meant, each)):
        for value in recomputations(evaluations, claims[-1].predictions, metric):
            yield claims[-1], metric, value


def _roots_of_errors(evaluations: Evaluations, claims: Sequence[Claim]) -> Iterator[tuple[Claim, Known, float]]:
    """The root of the absolute error, or of one that is a root already. It is taken of each fold's, or of the mean."""
    for claim in claims:
        if claim.metric and claim.metric.name in ("mae", "rmse"):
            yield claim, claim.metric, float(np.sqrt(abs(claim.value)))
            of_folds = [value for at in claim.scores if (value := evaluations.trace.scores[at].value) is not None]
            if of_folds:
                yield claim, claim.metric, float(np.sqrt(np.abs(of_folds)).mean())


def _are_easily_confused(named: Known, other: Known) -> bool:
    """Any two measures of a regression, two averages of one metric, or precision and recall."""
    are_alike = (named.is_regression and other.is_regression) or _family(named) == _family(other)
    return (are_alike and not _may_mean(named, other)) or _PARTNERS.get(named.name) == other
