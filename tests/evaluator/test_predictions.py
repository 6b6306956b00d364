import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from helpers import MULTICLASS_BRIER
from sklearn import metrics as sk

from grd_jupyter.evaluator.metrics import KNOWN
from grd_jupyter.evaluator.predictions import Scored, compute, constant, measure

REGRESSION = [name for name, metric in KNOWN.items() if metric.is_regression]
CASES = [(name, classes) for name in KNOWN for classes in ([0] if name in REGRESSION else [2, 4])]


def sample(classes, rows=121):
    rng = np.random.default_rng(classes)
    if not classes:
        truth = rng.gamma(2, 3, rows)
        return Scored(truth, truth * rng.lognormal(0, 0.3, rows))
    truth = rng.choice(classes, rows, p=np.arange(classes, 0, -1) / sum(range(classes + 1)))
    odds = rng.integers(1, 6, (rows, classes)) + 2 * np.eye(classes)[truth]  # whole numbers, so that scores tie
    scores = odds / odds.sum(axis=1, keepdims=True)
    return Scored(truth, scores.argmax(axis=1), scores[:, 1] if classes == 2 else scores)


def reference(name, fold, weights=None):
    many = fold.scores is not None and fold.scores.ndim == 2
    if name == "brier" and many and not MULTICLASS_BRIER:
        pytest.skip("This scikit-learn has no value to compare with.")
    kind, _, average = name.partition("_")
    if kind in ("f1", "precision", "recall"):
        function = partial(getattr(sk, f"{kind}_score"), average=average or ("macro" if many else "binary"))
    elif name == "roc_auc":
        function = partial(sk.roc_auc_score, multi_class="ovr")
    else:
        stem = KNOWN[name].scorer.removeprefix("neg_")
        function = next(getattr(sk, stem + end) for end in ("", "_score", "_loss") if hasattr(sk, stem + end))
    output = fold.predicted if KNOWN[name].needs in ("labels", "values") else fold.scores
    return function(fold.truth, output, sample_weight=weights)


@pytest.mark.parametrize(("name", "classes"), CASES)
def test_values_are_scikit_learns(name, classes):
    fold = sample(classes)
    assert compute(KNOWN[name], fold) == pytest.approx(reference(name, fold), abs=1e-12)


@pytest.mark.parametrize(("name", "classes"), [case for case in CASES if case[0] != "median_absolute_error"])
def test_influence_is_the_slope_of_scikit_learns_value_in_the_row_weights(name, classes):
    fold = sample(classes)
    direction = np.random.default_rng(0).normal(size=len(fold.truth))
    slope = (reference(name, fold, 1 + 1e-5 * direction) - reference(name, fold, 1 - 1e-5 * direction)) / 2e-5
    assert measure(KNOWN[name], fold).influence @ direction == pytest.approx(slope, abs=1e-7)


@pytest.mark.parametrize(("name", "classes"), CASES)
def test_no_constant_beats_the_best_constant(name, classes):
    metric, fold = KNOWN[name], sample(classes)
    rows = len(fold.truth)
    if not classes:
        tries = [Scored(fold.truth, np.full(rows, value)) for value in np.linspace(0, 10, 500)]
    else:
        shares = [
            *np.eye(classes),
            np.bincount(fold.truth) / rows,
            *np.random.default_rng(0).dirichlet([5] * classes, 9),
        ]
        tries = [Scored(fold.truth, None, np.tile(each, (rows, 1))) for each in shares]
    sign = 1 if metric.higher_is_better else -1
    best = max(sign * compute(metric, each) for each in tries)
    assert best - 1e-12 <= sign * constant(metric, fold) <= best + 0.01


@pytest.mark.parametrize("classes", [2, 4])
def test_labels_come_from_probabilities_when_none_were_recorded(classes):
    fold = sample(classes)
    assert compute(KNOWN["f1"], replace(fold, predicted=None)) == compute(KNOWN["f1"], fold)


def test_two_columns_of_probabilities_mean_the_same_as_one():
    fold = sample(2)
    both = replace(fold, scores=np.column_stack([1 - fold.scores, fold.scores]))
    for name in ("roc_auc", "average_precision", "log_loss", "brier", "f1"):
        assert compute(KNOWN[name], both) == compute(KNOWN[name], fold)


@pytest.mark.parametrize(
    ("name", "truth", "predicted", "scores"),
    [
        ("roc_auc", [0, 1], [0, 1], None),
        ("roc_auc", [1, 1], None, [0.2, 0.7]),
        ("roc_auc", [0, 1, 2], None, [0.2, 0.7, 0.1]),
        ("roc_auc", [0, 1], None, [0.2, np.nan]),
        ("log_loss", [0, 1], None, [-2.0, 3.0]),
        ("accuracy", [0, 1], None, [-2.0, 3.0]),
        ("accuracy", [0.5, 1.5], [0, 1], None),
        ("accuracy", [0, 1], [0, 1, 1], None),
        ("accuracy", [], [], None),
        ("rmse", [1.0, 2.0], None, None),
        ("rmse", [1.0, 2.0], [1.0, np.inf], None),
        ("mse", [1.0, 2.0], [1.0, 1e200], None),
        ("rmsle", [1.0, 2.0], [1.0, -3.0], None),
        ("r2", [2.0, 2.0], [1.0, 3.0], None),
    ],
)
def test_what_cannot_be_computed_is_none(name, truth, predicted, scores):
    arrays = [None if each is None else np.array(each) for each in (truth, predicted, scores)]
    assert compute(KNOWN[name], Scored(*arrays)) is None


def test_importing_the_evaluator_loads_neither_scipy_nor_scikit_learn():
    code = "import sys, grd_jupyter.evaluator.intervals; sys.exit('scipy' in sys.modules or 'sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
