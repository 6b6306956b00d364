"""What is tested is the hypothesis, and it is refuted only when that is clear."""

import numpy as np
import pandas as pd
import pytest
from helpers import LOAD, OBJECTIVE, SOUND, codes, grd, make_table

from grd_jupyter import GrdError, Study


def drafted(folder, table, hypothesis, **options):
    table.to_csv(folder / "data.csv", index=False)
    study = Study(folder)
    objective = study.objective(hypothesis, data="data.csv", target="label", **options)
    (folder / ".planning/config.yaml").write_text("probes: never\n")
    return study, objective


def test_a_column_of_noise_is_refuted_whatever_the_others_predict(tmp_path):
    study, objective = drafted(
        tmp_path, make_table().rename(columns={"x4": "Customer_Age"}), "Customer age predicts it"
    )
    assert objective.data["features"] == ["Customer_Age"] and "The hypothesis names Customer_Age" in repr(objective)
    run = study.research(auto=True, skip_baseline=True)
    assert (run.refuted, run.iteration, list(run.columns_used)) == (True, 3, ["Customer_Age"])
    assert run.added["paired"] and run.added["conclusion"] != "better" and "added to x0, x1, x2 and x3" in repr(run)


def test_a_bend_is_not_refuted_by_a_line(tmp_path):
    table = make_table().assign(label=lambda table: (table.x0.abs() > 1).astype(int) ^ (table.x3 > 1.3))
    study, _ = drafted(tmp_path, table, "x0 predicts defects")
    line = study.research(skip_baseline=True)
    assert (line.refuted, line.inconclusive, line.gate) == (False, True, "revision")
    run = study.research(auto=True, resume=True, skip_baseline=True)
    assert run.verdict == "PROCEED" and run.added["conclusion"] == "better" and "most skill is in x0" in repr(run)


def test_features_are_given_or_all_are_used(tmp_path):
    _, objective = drafted(tmp_path, make_table().rename(columns={"x0": "a"}), "A model predicts it")
    assert objective.data["features"] == [] and "so all are used" in repr(objective)
    words = ["objective", "So it is", "--data", "data.csv", "--target", "label", "--features", "x1"]
    assert "Features: x1, x2" in grd(tmp_path, *words, "x2").stdout
    assert "'x9' is not a column" in grd(tmp_path, *words, "x9").stderr


def test_the_users_own_run_is_told_of_other_columns_and_of_a_wide_interval(study):
    criterion = "falsification: [{metric: accuracy, comparison: less_than, threshold: 0.58}]\n---\n#"
    study.objective(text=OBJECTIVE.replace("label}", "label, features: [x3]}").replace("---\n#", criterion))
    assert "also uses x0, x1, x2 and x4" in repr(study.research(code=SOUND))
    noise = 'log_metric("accuracy", LogisticRegression().fit(X_train[["x3"]], y_train).score(X_test[["x3"]], y_test))'
    study.objective(
        text=(study.root / ".planning/OBJECTIVE.md").read_text().replace("0.58", "0.55").replace("0.7", "0.8")
    )
    run = study.research(code=LOAD + noise)
    assert not run.refuted and "part of its 95% interval does not" in repr(run)


def test_a_forecast_is_held_against_the_last_value(tmp_path):
    rng = np.random.default_rng(0)
    days = pd.date_range("2024-01-01", periods=300)
    table = pd.DataFrame({"day": days, "x": rng.normal(size=300), "label": rng.normal(size=300).cumsum().round(2)})
    study, objective = drafted(tmp_path, table, "x predicts it", time="day", metrics=["mae<100"])
    assert [each["name"] for each in objective.baselines] == ["last_value", "seasonal_naive", "linear"]
    last, season = (study.research(baseline=name) for name in ("last_value", "seasonal_naive"))
    for run, lag in ((last, 1), (season, 7)):
        assert run.verdict == "PROCEED" and run.metrics["mae"] == pytest.approx(table.label.diff(lag)[50:].abs().mean())
    run = study.research()
    assert "no_skill" in codes(run, "warning") and "loses to the baseline last_value" in repr(run)
    assert "Other baselines: seasonal_naive" in repr(run) and study.compare(last, run).paired


def test_amounts_are_read_and_two_spellings_of_a_class_are_refused(tmp_path):
    table = make_table().assign(x0=lambda table: (3000 + 700 * table.x0).map("${:,.2f}".format))
    study, _ = drafted(tmp_path, table, "They predict it")
    assert study.research(skip_baseline=True).metrics["roc_auc"] > 0.9
    table["label"] = np.where(table.label, np.where(table.index % 2, "Yes", "yes"), "no")
    study, objective = drafted(tmp_path, table, "They predict it")
    assert "They count as two classes" in repr(objective)
    assert "count as two classes" in repr(study.objective(text=OBJECTIVE))
    with pytest.raises(GrdError, match="would count as two classes"):
        study.research()


def test_copies_of_rows_make_no_group_of_a_measurement(tmp_path):
    table = make_table(300).assign(level=lambda table: (2400 + 500 * table.x0).round()).drop(columns="x0")
    _, objective = drafted(tmp_path, table.sample(1000, replace=True, random_state=0), "Level and x1 predict it")
    assert (objective.data["group"], objective.data["features"]) == (None, ["level", "x1"])
