"""Errors that are printed in dollars or minutes, although they are those of a logarithm or of a rescaled target."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.evidence import ErrorInOtherUnits
from grd_jupyter.critic.scores.claims import Claim, folds_of
from grd_jupyter.critic.scores.printed import PrintedNumbers, lines_with_results
from grd_jupyter.critic.trace.call_matching import translate
from grd_jupyter.critic.trace.datasets import Dataset
from grd_jupyter.evaluator.metrics import KNOWN
from grd_jupyter.evaluator.predictions import Scored, compute
from grd_jupyter.instrument.hashing import Array

_ERRORS = ("mae", "rmse", "median_absolute_error")
_UNITS = (
    "dollars euros pounds rupees usd eur gbp inr seconds minutes hours days weeks months years "
    "kg tonnes tons km metres meters miles litres liters degrees mpg kw mw kwh mwh mm cm mpa kpa psi ppm kcal"
)
_UNIT = rf"(?:{_UNITS.replace(' ', '|')})\b"
_NUMBER = r"(\d+\.\d+)"
_WITH_A_UNIT = (
    re.compile(rf"[$€£₹] ?{_NUMBER}"),  # MAE: $0.23
    re.compile(rf"{_NUMBER} ?(?:[$€£₹]|{_UNIT})", re.IGNORECASE),  # MAE: 0.23 minutes
    re.compile(rf"(?:\bin |\()(?:[$€£₹]|{_UNIT})\)?[\s:=]+{_NUMBER}", re.IGNORECASE),  # MAE in minutes: 0.23
)
_NAMES_THE_SCALE = re.compile(r"log|\bln\b|sqrt|scale|normali[sz]|standardi[sz]|transform", re.IGNORECASE)
_SCALES = (np.log, np.log1p, np.log10, np.log2, np.sqrt)
_ROUNDING = 1e-4
_NEAR = 0.1
"""The training rows' mean and spread are this near to 0 and 1 where all the rows were standardised."""
_MOST_CLAIMS = 50
"""The latest so many are looked at, which only bounds the time."""


def errors_in_other_units(context: Context, datasets: list[Dataset], printed: str) -> Iterator[ErrorInOtherUnits]:
    lines = [line for line in lines_with_results(printed) if not _NAMES_THE_SCALE.search(line)]
    texts = [text for line in lines for pattern in _WITH_A_UNIT for text in pattern.findall(line)]
    claims, with_a_unit = context.claims[-_MOST_CLAIMS:], PrintedNumbers(" ".join(texts))
    has_a_percentage = any(claim.metric == KNOWN["mape"] for claim in claims)
    without_the_scale = PrintedNumbers("\n".join(lines) if has_a_percentage else "")
    for claim in claims:
        is_shown = claim.metric and claim.metric.name in _ERRORS and with_a_unit.count(claim.value)
        # A percentage is its own unit: one of log prices is no share of the price.
        is_shown = is_shown or (claim.metric == KNOWN["mape"] and without_the_scale.count(claim.value))
        if is_shown and (found := _in_recorded_units(context, datasets, claim)):
            yield found


def _in_recorded_units(context: Context, datasets: list[Dataset], claim: Claim) -> ErrorInOtherUnits | None:
    assert claim.metric
    folds, scored = context.folds(claim), folds_of(context.evaluations, claim)
    screen = context.screen_of(folds[-1]) if folds else None
    if screen is None or screen.target is None or not scored or folds[-1].fit.target is None:
        return None
    trained = folds[-1].trained
    labels = folds[-1].fit.target[trained.certain]
    recorded = datasets[screen.origin].column(screen.target)[trained.ids[trained.certain]]
    labels, recorded = labels[~np.isnan(recorded)], recorded[~np.isnan(recorded)]
    if not _has_no_unit(labels, recorded):
        return None
    values = []
    for fold in scored:
        if fold.predicted is None or not _is_nearer(fold.truth, labels, recorded):
            return None  # as after `np.exp` of both sides
        truth, predicted = (translate(each, labels, recorded) for each in (fold.truth, fold.predicted))
        if truth is None or predicted is None or (value := compute(claim.metric, Scored(truth, predicted))) is None:
            return None
        values.append(value)
    return ErrorInOtherUnits(
        metric=claim.metric.name, of=claim.predictions, target=screen.target, value=float(np.mean(values))
    )


def _is_nearer(values: Array, one: Array, other: Array) -> bool:
    """Whether the values are on the scale of `one`, and not of `other`."""
    quartiles = [np.quantile(each, [0.25, 0.5, 0.75]) for each in (values, one, other)]
    to_one, to_other = (np.abs(quartiles[0] - each).sum() for each in quartiles[1:])
    return bool(to_one < to_other and to_one < np.ptp(one))


def _has_no_unit(labels: Array, recorded: Array) -> bool:
    """Not just any function of the column: a bill that is worked out from the kWh is in dollars."""
    with np.errstate(all="ignore"):
        if any(np.allclose(labels, scale(recorded), rtol=_ROUNDING, atol=_ROUNDING) for scale in _SCALES):
            return True
    is_standardised = abs(labels.mean()) < _NEAR and abs(labels.std() - 1) < _NEAR
    is_from_0_to_1 = 0 <= labels.min() < _NEAR and 1 - _NEAR < labels.max() <= 1
    return bool(is_standardised or is_from_0_to_1) and not np.allclose(labels, recorded)
