"""A score that the output gives to one class by name, as in "Defect recall: 0.93", and that is the other class's."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.evidence import MisnamedNumber
from grd_jupyter.critic.scores import recomputing
from grd_jupyter.critic.scores.claims import Claim
from grd_jupyter.critic.scores.other_class import OF_ONE_CLASS
from grd_jupyter.critic.scores.printed import PrintedNumbers, labelled_numbers
from grd_jupyter.critic.trace.datasets import Dataset
from grd_jupyter.evaluator.metrics import Known, known
from grd_jupyter.evaluator.predictions import compute
from grd_jupyter.instrument.hashing import text_code

_WORD = re.compile(r"[^\W_]+")
_LINKS = {"of", "for", "on", "the", "class", "score"}
_CONTRASTS = {"no", "non", "not", "without", "vs", "versus", "against"}
"""Beside one of these, a class's name may stand for the other class, or for the task."""
_MOST_CLAIMS = 50
"""The latest so many are looked at, which only bounds the time."""


def scores_of_another_class(context: Context, datasets: list[Dataset], printed: str) -> Iterator[MisnamedNumber]:
    """`LabelEncoder` numbers "defect" 0 and "ok" 1, and `recall_score` is that of class 1."""
    claims = [each for each in context.claims[-_MOST_CLAIMS:] if each.metric and each.metric.name in OF_ONE_CLASS]
    labelled = labelled_numbers(printed) if claims else []
    for claim in claims:
        assert claim.metric
        classes = _classes_by_name(context, datasets, claim)
        for label, text in labelled if classes else ():
            shown = PrintedNumbers(f"{claim.metric.name} {text}")
            named_classes = {code for word in _WORD.findall(label) for code in _codes_of(word)} & classes.keys()
            if len(named_classes) != 1 or not shown.has(claim.value, claim.metric):  # "spam/ham F1" names the task
                continue
            for word in words_beside(claim.metric, label):
                named = [classes[code] for code in _codes_of(word) if code in classes]
                right = _score_of(context, claim, named[0]) if named else None
                if right is not None and not shown.has(right, claim.metric):
                    yield MisnamedNumber(
                        text=text,
                        named=claim.metric.name,
                        value=claim.value,
                        of=claim.predictions,
                        site=claim.site,
                        of_named_class=(word, right),
                    )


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


def _score_of(context: Context, claim: Claim, positive: float) -> float | None:
    """None unless the claim is the plain score of one of the classes, as one at a chosen cut-off is not."""
    assert claim.metric
    calls = [context.trace.predictions[at] for at in claim.predictions]
    classes = calls[0].classes
    means = {}
    for label in () if classes is None else classes.tolist():
        folds = [recomputing.of_prediction(context.trace, call, claim.metric, label) for call in calls]
        values = [compute(claim.metric, fold) if fold else None for fold in folds]
        if None not in values:
            means[label] = float(np.mean(np.array(values)))
    return means.get(positive) if any(np.isclose(value, claim.value) for value in means.values()) else None
