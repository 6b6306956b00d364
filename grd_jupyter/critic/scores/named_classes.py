"""A score that the output gives to one class by name, as in "Defect recall: 0.93", and that is not that class's."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator

import numpy as np

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.evidence import MisnamedNumber
from grd_jupyter.critic.scores import recomputing
from grd_jupyter.critic.scores.claims import Claim
from grd_jupyter.critic.scores.other_class import OF_ONE_CLASS
from grd_jupyter.critic.scores.printed import PrintedNumbers, has_a_report, labelled_numbers
from grd_jupyter.critic.trace.datasets import Dataset
from grd_jupyter.evaluator.metrics import KNOWN, Known, known
from grd_jupyter.evaluator.predictions import compute
from grd_jupyter.instrument.hashing import text_code

_WORD = re.compile(r"[^\W_]+")
_AVERAGES = ("weighted", "macro")
_LINKS = {"of", "for", "on", "the", "class", "score"}
_CONTRASTS = {"no", "non", "not", "without", "vs", "versus", "against", *_AVERAGES, "avg", "average"}
"""Beside one of these, a class's name may stand for the other class, or for the whole task."""
_MOST_NUMBERS, _MOST_CLAIMS = 100, 50
"""The latest so many are looked at, which only bounds the time."""


def scores_of_another_class(context: Context, datasets: list[Dataset], printed: str) -> Iterator[MisnamedNumber]:
    """`LabelEncoder` numbers "defect" 0 and "ok" 1, and `recall_score` is that of class 1."""
    labelled = labelled_numbers(printed)[-_MOST_NUMBERS:]
    numbers = [(label, text, KNOWN[name]) for label, text in labelled for name in OF_ONE_CLASS]
    numbers = [(label, text, metric) for label, text, metric in numbers if words_beside(metric, label)]
    claims = {each.predictions: each for each in context.claims[-_MOST_CLAIMS:] if numbers and each.predictions}
    classes = {calls: _classes_by_name(context, datasets, claim) for calls, claim in claims.items()}
    for label, text, metric in numbers:
        shown = PrintedNumbers(f"{metric.name} {text}")
        readings = []
        for calls, claim in claims.items():
            if named := _named_class(metric, label, classes[calls]):
                scores = {each: _score_of(context, claim, metric, each) for each in classes[calls].values()}
                right = scores.pop(classes[calls][named[1]])
                averages = [_score_of(context, claim, KNOWN[f"{metric.name}_{kind}"], None) for kind in _AVERAGES]
                readings.append((claim, named[0], right, [*scores.values(), *averages]))
        if any(right is None or shown.has(right, metric) for _, _, right, _ in readings):
            continue
        for claim, word, right, others in readings:
            if value := next((each for each in others if each is not None and shown.has(each, metric)), None):
                yield MisnamedNumber(
                    text=text,
                    named=metric.name,
                    value=value,
                    of=claim.predictions,
                    site=claim.site,
                    of_named_class=(word, right or 0.0),
                    are_all_wrong=not has_a_report(printed),
                )
                break


def _named_class(metric: Known, label: str, classes: Container[float]) -> tuple[str, float] | None:
    """The word, and its code. "Spam/ham F1" names the task."""
    if len({code for word in _WORD.findall(label) for code in _codes_of(word) if code in classes}) != 1:
        return None
    beside = ((word, code) for word in words_beside(metric, label) for code in _codes_of(word) if code in classes)
    return next(beside, None)


def words_beside(metric: Known, label: str) -> list[str]:
    """Those that could say which class the metric is of.

    >>> [words_beside(known("recall"), label) for label in ("Test spam recall", "Recall for ham", "Non-spam recall")]
    [['spam'], ['ham'], []]
    """
    words = [word for word in _WORD.findall(label) if word.lower() not in _LINKS]
    if _CONTRASTS.intersection(word.lower() for word in words):
        return []
    places = [at for at, word in enumerate(words) if known(word) == metric]
    return [words[near] for at in places for near in (at - 1, at + 1) if 0 <= near < len(words)]


def _codes_of(word: str) -> list[float]:
    return [text_code(spelling) for spelling in (word, word.lower(), word.capitalize(), word.upper())]


def _classes_by_name(context: Context, datasets: list[Dataset], claim: Claim) -> dict[float, float]:
    """For the code of each of the two texts in the target's column, the label that the model knows it by."""
    folds = context.folds(claim)
    screen = context.screen_of(folds[-1]) if folds else None
    if screen is None or screen.target is None or folds[-1].fit.target is None:
        return {}
    dataset, trained = datasets[screen.origin], folds[-1].trained
    if dataset.kinds[screen.target] != "text":
        return {}
    recorded = dataset.column(screen.target)[trained.ids[trained.certain]]
    pairs = np.unique(np.column_stack([recorded, folds[-1].fit.target[trained.certain]]), axis=0)
    return dict(pairs.tolist()) if pairs.shape == (2, 2) else {}


def _score_of(context: Context, claim: Claim, metric: Known, positive: float | None) -> float | None:
    """The mean over the claim's folds."""
    calls = [context.trace.predictions[at] for at in claim.predictions]
    folds = [recomputing.of_prediction(context.trace, call, metric, positive) for call in calls]
    values = [compute(metric, fold) if fold else None for fold in folds]
    return None if None in values else float(np.mean(np.array(values)))
