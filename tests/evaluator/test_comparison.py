from dataclasses import replace

import numpy as np
import pytest

from grd_jupyter.evaluator.comparison import difference
from grd_jupyter.evaluator.metrics import KNOWN
from grd_jupyter.evaluator.predictions import Scored
from grd_jupyter.evaluator.samples import Sample
from grd_jupyter.evaluator.scorecard import build_scorecard
from grd_jupyter.study.objective import Metric, Objective
from grd_jupyter.study.records import Run

MAE = Metric(name="mae", threshold=4, comparison="less_than")
ROWS = np.arange(500)
HARD = np.random.default_rng(0).gamma(2, 2, 500)
GAIN = np.random.default_rng(1).normal(0.1, 0.2, 500)


def folds(errors, *, seed=0, first_row=0, truth=0.0, **columns):
    parts = np.array_split(np.random.default_rng(seed).permutation(500), 5)
    return [
        Scored(
            np.full(100, truth), truth + errors[at], None, first_row + at, 400, **{k: v[at] for k, v in columns.items()}
        )
        for at in parts
    ]


def sample(errors, **options):
    return Sample.of_folds(KNOWN["mae"], folds(errors, **options))


@pytest.mark.parametrize("seed", [0, 1], ids=["same folds", "other folds"])
def test_pairing_finds_a_small_gain_under_large_shared_errors(seed):
    first, second = sample(HARD + GAIN), sample(HARD, seed=seed)
    found, reverse = difference(MAE, first, second), difference(MAE, second, first)
    assert (found.conclusion, reverse.conclusion, found.paired) == ("better", "worse", True)
    assert found.p_value < 0.05
    assert found.interval.lower == pytest.approx(-reverse.interval.upper)


def test_other_rows_or_data_are_unpaired_and_said_to_be():
    first = replace(sample(HARD + GAIN), data=frozenset("a"))
    seconds = {
        "different rows": sample(HARD, first_row=7),
        "different data": replace(sample(HARD), data=frozenset("b")),
    }
    for reason, second in seconds.items():
        found = difference(MAE, first, second)
        assert (found.conclusion, found.paired) == ("inconclusive", False)
        assert "unpaired" in found.explanation and reason in found.explanation


@pytest.mark.parametrize("column", ["groups", "times"])
def test_a_gain_in_one_group_or_one_stretch_of_time_is_no_proof(column):
    worse, together = HARD + (ROWS < 50), {column: ROWS // 50}
    assert difference(MAE, sample(worse), sample(HARD)).conclusion == "better"
    assert difference(MAE, sample(worse, **together), sample(HARD, **together)).conclusion == "inconclusive"


def test_a_run_is_no_better_than_its_twin():
    found = difference(MAE, sample(HARD), sample(HARD, seed=1))
    assert (found.conclusion, found.p_value) == ("inconclusive", 1)


def test_errors_in_different_targets_are_not_compared():
    found = difference(MAE, sample(HARD, truth=100.0), sample(HARD / 100, truth=4.6))
    assert found.conclusion == "inconclusive" and "different targets" in found.explanation


def test_without_predictions_per_fold_scores_give_an_unpaired_test_and_a_bare_number_none():
    first, second = Sample(5, per_fold=(4.9, 5, 5.1)), Sample(3, per_fold=(2.9, 3, 3.1))
    found = difference(MAE, first, second)
    assert (found.conclusion, found.paired) == ("better", False)
    assert found.interval.upper == pytest.approx(2 + 2.776 * 0.1 * (2 * (1 / 3 + 1 / 2)) ** 0.5, abs=1e-3)
    bare = difference(MAE, first, Sample(3))
    assert (bare.conclusion, bare.interval, bare.improvement) == ("inconclusive", None, 2)


def scorecard(reported, recorded):
    run = Run.model_construct(name="run_001_a", metrics={"mae": reported})
    objective = Objective(hypothesis="h", metrics=(MAE,), evaluation={"strategy": "k-fold"})
    return build_scorecard(run, objective, {}, {run.name: {"mae": recorded}})


@pytest.mark.parametrize("reported", [HARD.mean(), round(HARD.mean(), 2), -HARD.mean(), 100 * HARD.mean()])
def test_the_scorecards_intervals_surround_the_score_however_it_was_reported(reported):
    card = scorecard(reported, folds(HARD))
    score = card.metrics["mae"]
    assert score.interval.lower < reported < score.interval.upper
    assert card.composite_interval.lower < card.composite_score < card.composite_interval.upper
    assert np.mean(score.per_fold) == pytest.approx(reported, abs=0.005)


def test_predictions_that_do_not_give_the_reported_score_lend_it_no_interval():
    card = scorecard(1.0, folds(HARD))
    assert card.metrics["mae"].interval is None and card.composite_interval is None


def test_an_end_near_zero_is_written_with_the_decimals_of_the_other():
    found = difference(MAE, sample(HARD + GAIN), sample(HARD))
    barely = difference(MAE, sample(HARD + GAIN - found.interval.lower + 3.8e-05), sample(HARD))
    assert "(95% interval: by 0.000 to 0.0" in barely.explanation
