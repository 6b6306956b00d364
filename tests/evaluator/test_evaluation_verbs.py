import json

import pytest
from helpers import LOAD, SOUND, logs

from grd_jupyter.errors import GrdError


def test_evaluate_shows_the_scorecard_and_fails_with_a_missed_threshold(study):
    study.research(code=logs([0.50, 0.52, 0.51]), baseline="<i>coin</i>")
    study.research(code=logs([0.60, 0.62, 0.61]))
    result = study.evaluate()
    assert (result.overall_result, result.exit_status) == ("FAIL", 1)
    assert result.baselines[0]["differences"][0]["conclusion"] == "better"
    assert "<svg" in result._repr_html_() and "<i>" not in result._repr_html_()
    assert "misses ≥ 0.7" in repr(result)
    stored = json.loads((study.root / "experiments" / result.run / "metrics/SCORECARD.json").read_text())
    assert stored["composite_interval"] == result.composite_interval
    assert stored["composite_interval"]["upper"] < 0.5


def test_compare_answers_for_the_second_run_and_says_what_differs(study):
    study.research(code=logs([0.80, 0.82, 0.81]))
    (study.root / "data.csv").write_text("x0,label\n1,0\n2,1\n")
    study.research(code=logs([0.70, 0.72, 0.71]) + "# <script>\n", parameters={"random_seed": 7})
    result = study.compare(1, 2)
    assert (result.conclusion, result.paired, study.compare(2, 1).conclusion) == ("worse", False, "better")
    assert result.differences["parameters"] == [{"name": "random_seed", "first": "42", "second": "7"}]
    assert [change["name"] for change in result.differences["data"]] == ["data.csv"]
    assert "+# <script>" in repr(result) and "<script>" not in result._repr_html_()
    assert "The same in both: packages" in repr(result)


def test_what_has_no_score_is_refused(study):
    study.research(code="raise ValueError")
    study.research(code=logs(0.8))
    for refused in (lambda: study.evaluate(1), lambda: study.compare(1, 2)):
        with pytest.raises(GrdError, match="status is failed"):
            refused()
    with pytest.raises(GrdError, match="two different runs"):
        study.compare(2, 2)
    assert study.evaluate(2).exit_status == 0
    assert "No interval for accuracy" in study.evaluate(2)._repr_html_()


def test_traced_runs_on_the_same_rows_are_paired(study):
    fit = 'model = LogisticRegression().fit(X_train[["x3"]], y_train)\n'
    study.research(code=LOAD + fit + 'log_metric("accuracy", model.score(X_test[["x3"]], y_test))', baseline="noise")
    study.research(code=SOUND)
    compared, evaluated = study.compare(1, 2), study.evaluate(2)
    assert (compared.conclusion, compared.paired) == ("better", True)
    assert evaluated.metrics["accuracy"]["interval"]["method"] == "from 150 rows"
    assert evaluated.baselines[0]["differences"] == compared.metrics
