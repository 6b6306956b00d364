from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from grd_jupyter.evaluator.intervals import SHARED_TRAINING, fold_interval, interval
from grd_jupyter.evaluator.metrics import KNOWN
from grd_jupyter.evaluator.predictions import Scored, compute

ACCURACY, MAE = KNOWN["accuracy"], KNOWN["mae"]


def right(wins, count, **fields):
    truth = np.arange(count) % 2
    return Scored(truth, np.where(np.arange(count) < wins, truth, 1 - truth), **fields)


def width(found):
    return found.upper - found.lower


@pytest.mark.parametrize("wins", [0, 100, 170, 199, 200])
def test_accuracy_on_independent_rows_is_the_exact_binomial_interval(wins):
    found, exact = interval(ACCURACY, [right(wins, 200)]), stats.binomtest(wins, 200).proportion_ci()
    assert (found.lower, found.upper) == pytest.approx(exact, abs=0.002)


@pytest.mark.parametrize("name", KNOWN)
def test_every_metric_lies_inside_an_interval_that_narrows_with_more_rows(name):
    metric, rng, widths = KNOWN[name], np.random.default_rng(0), []
    for rows in (200, 3200):
        chance = rng.uniform(0.05, 0.95, rows)
        if metric.is_regression:
            fold = Scored(20 + 4 * chance + rng.normal(size=rows), 20 + 4 * chance)
        else:
            fold = Scored((rng.random(rows) < chance).astype(int), None, chance)
        found = interval(metric, [fold])
        assert found.lower < compute(metric, fold) < found.upper
        widths.append(width(found))
    assert 2.5 < widths[0] / widths[1] < 6.5


def test_a_perfect_recall_on_five_positives_says_little():
    truth = (np.arange(1000) < 5).astype(int)
    assert interval(KNOWN["recall"], [Scored(truth, truth)]).lower == pytest.approx(0.025 ** (1 / 5))


@pytest.mark.parametrize("known_by", [{"rows": np.arange(100)}, {"trained_on": 1}])
def test_scoring_the_same_rows_again_adds_no_certainty(known_by):
    fold = right(80, 100, **known_by)
    assert width(interval(ACCURACY, [fold] * 10)) == pytest.approx(width(interval(ACCURACY, [fold] * 2)), rel=0.02)


@pytest.mark.parametrize(("field", "said"), [("groups", "from 20 groups"), ("times", "from 10 stretches of time")])
def test_errors_that_come_together_widen_the_interval(field, said):
    fold = right(300, 400)
    found = interval(ACCURACY, [replace(fold, **{field: np.arange(400) // 20})])
    assert width(found) > 4 * width(interval(ACCURACY, [fold]))
    assert found.method == said


def test_leaving_one_group_out_goes_by_the_spread_between_the_folds():
    errors = np.linspace(9, 11, 12)
    folds = [Scored(np.zeros(30), np.full(30, error), groups=np.full(30, code)) for code, error in enumerate(errors)]
    students = width(fold_interval(MAE, list(errors)))
    assert width(interval(MAE, folds)) == pytest.approx(students * SHARED_TRAINING**0.5, rel=0.01)


def test_no_interval_without_a_sample():
    assert interval(ACCURACY, []) is None
    assert interval(ACCURACY, [right(1, 1)]) is None
    assert interval(ACCURACY, [right(8, 10, groups=np.zeros(10, int))]) is None
    assert interval(ACCURACY, [right(8, 10), Scored(np.arange(2), None)]) is None
    assert fold_interval(ACCURACY, [0.8]) is None


def test_a_per_fold_interval_keeps_to_the_metrics_range_unless_the_scores_do_not():
    assert fold_interval(ACCURACY, [0.9, 1.0, 1.0]).upper == 1
    assert fold_interval(ACCURACY, [90, 100, 100]).upper > 100
