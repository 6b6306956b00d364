import numpy as np
import pandas as pd
import pytest
from helpers import OBJECTIVE, make_table

from grd_jupyter import GrdError


def drafted(study, table=None, hypothesis="It can be predicted", target="label", **options):
    (make_table() if table is None else table).to_csv(study.root / "t.csv", index=False)
    return study.objective(hypothesis, data="t.csv", target=target, **options)


def test_a_draft_says_why_keeps_the_old_objective_and_can_be_run(study):
    result = drafted(study)
    assert [(metric["name"], metric["threshold"]) for metric in result.metrics] == [("roc_auc", 0.7)]
    assert result.falsification == [{"metric": "roc_auc", "comparison": "less_than", "threshold": 0.6, "strict": False}]
    assert (result.evaluation["strategy"], result.criteria_in_prose) == ("stratified-k-fold", [])
    assert [baseline["name"] for baseline in result.baselines] == ["majority_class", "linear"]
    assert "## Why this draft" in (study.root / ".planning/OBJECTIVE.md").read_text(encoding="utf-8")
    drafted(study)
    assert [path.read_text() for path in study.root.glob(".planning/objective_history/*")] == [OBJECTIVE]
    assert study.research(baseline="majority_class").metrics["roc_auc"] == 0.5


def test_errors_are_placed_against_the_targets_spread(study):
    table = make_table().assign(label=lambda table: table.x0 * 1e-5)
    result = drafted(study, table, metrics=["rmse", "r2 >= 50%"])
    rmse, r2 = result.metrics
    assert (rmse["comparison"], r2["threshold"]) == ("less_than", 0.5)
    assert rmse["threshold"] < result.falsification[0]["threshold"] < table.label.std()
    assert (result.evaluation["strategy"], result.baselines[0]["name"]) == ("k-fold", "mean")


def test_a_leak_is_named_and_not_excluded(study):
    result = drafted(study, make_table().assign(paid=lambda table: table.label))
    assert result.data["exclude_features"] == []
    assert "Is paid known at prediction time?" in result.notes[0]


def test_the_protocol_follows_time_with_its_format(study):
    result = drafted(study, make_table().assign(day=pd.date_range("2024-01-01", periods=600).strftime("%d/%m/%Y")))
    assert (result.evaluation["strategy"], result.data["time"]) == ("time-series-split", "day")
    assert result.data["read"] == {"parse_dates": ["day"], "date_format": "%d/%m/%Y"}


def test_the_protocol_follows_groups(study):
    who = np.arange(600) // 10
    result = drafted(study, make_table().assign(who=who, label=np.random.default_rng(1).integers(2, size=60)[who]))
    assert (result.evaluation["strategy"], result.data["group"]) == ("group-k-fold", "who")
    assert drafted(study).data["group"] is None


def test_the_options_of_the_exploration_are_kept(study):
    make_table().to_csv(study.root / "t.csv", index=False, sep=";")
    study.explore("t.csv", read={"sep": ";"})
    assert study.objective("It works", data="t.csv", target="label").data["read"] == {"sep": ";"}


def test_a_threshold_that_a_constant_meets_is_pointed_out(study):
    result = drafted(study, metrics=["accuracy>0.4"])
    assert "met without any skill" in result.notes[0]
    assert result.falsification[0]["threshold"] < 0.4


def test_an_own_metric_gets_no_built_in_baseline(study):
    result = drafted(study, metrics=["profit>100"])
    assert (result.baselines, result.falsification[0]["threshold"]) == ([], 70)


@pytest.mark.parametrize("text", ["no", "1.0", "a: b # c", '<!-- "x" \\ --> comparison: >, $5', "größe 😀", "---"])
def test_the_users_words_survive(study, text):
    result = drafted(study, make_table(60).rename(columns={"label": text}), hypothesis=text, target=text)
    assert (result.hypothesis, result.data["target"]) == (text, text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hypothesis": " "}, "needs a hypothesis"),
        ({"target": None}, "needs --target"),
        ({"metrics": ["roc_auc>>1"]}, "Cannot read the metric"),
        ({"metrics": ["accuracy>85"]}, "write 85%"),
        ({"metrics": ["log_loss>0.3"]}, "A lower log_loss is better"),
        ({"metrics": ["roc_auk"]}, "Did you mean roc_auc"),
        ({"metrics": ["rmse<1", "f1>0.5"]}, "Keep one kind"),
        ({"metrics": ["f1>0.5"], "target": "x0"}, "holds quantities"),
        ({"table": make_table().assign(label=1)}, "one value only"),
    ],
)
def test_a_refused_draft_leaves_the_objective(study, options, message):
    with pytest.raises(GrdError, match=message):
        drafted(study, **options)
    assert (study.root / ".planning/OBJECTIVE.md").read_text() == OBJECTIVE
