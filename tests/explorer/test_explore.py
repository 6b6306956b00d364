import decimal
import json

import numpy as np
import pandas as pd
import pytest
from helpers import grd, make_table

from grd_jupyter import GrdError
from grd_jupyter.authoring.data_report import load_report
from grd_jupyter.study.store import Store


def issues(result):
    return {issue["code"]: issue for issue in result.issues}


def document(study):
    return (study.root / ".planning/DATA_REPORT.md").read_text(encoding="utf-8")


def test_the_program_names_the_leak_and_stores_the_report(study):
    make_table().assign(paid=lambda table: table.label * 3).to_csv(study.root / "data.csv", index=False)
    done = grd(study.root, "explore", "data.csv", "--json")
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["rows"], answer["leaking_columns"]) == (0, 600, ["paid"])
    assert load_report(Store(study.root)).leaking_columns == ["paid"]
    assert [line[3:] for line in document(study).splitlines() if line.startswith("## ")] == [
        "Data Overview",
        "Hardware Profile",
        "Distributions & Statistics",
        "Missing Data Analysis",
        "Outlier Detection",
        "Class Balance",
        "Data Leakage Analysis",
        "Recommendations",
    ]


def test_every_kind_of_column_in_a_frame_that_stays_as_it_was(study):
    rows = range(120)
    frame = pd.DataFrame(
        {
            "key": [f"K{n}" for n in rows],
            "review": [f"this is review number {n}" for n in rows],
            "day": pd.date_range("2024-01-01", periods=120, tz="Europe/Oslo"),
            "colour": pd.Categorical(["red", "blue", None] * 40),
            "flag": pd.array([True, False, None] * 40),
            "price": [decimal.Decimal(n % 7) / 4 for n in rows],
            "wait": pd.to_timedelta([n % 9 for n in rows], unit="h"),
            "huge": [1e308, -1e308, np.inf] * 40,
            "same": 1,
            7: None,
        }
    )
    before = frame.copy()
    result = study.explore(frame, target="price", test=frame.tail(30))
    kinds = "identifier text time category category number number number constant empty"
    assert [column["kind"] for column in result.columns] == kinds.split()
    assert "40 rows" in issues(result)["infinite"]["message"]
    assert json.loads(json.dumps(result.to_json(), allow_nan=False))["rows"] == 120
    assert "<svg" in result._repr_html_()
    pd.testing.assert_frame_equal(frame, before)


def test_statistics_and_gaps(study):
    table = make_table()
    table.loc[0, "x3"] = 50
    table = table.assign(x4=table.x4.mask(table.x0 > 0.5), x2=table.x2.mask(table.index % 4 == 0))
    columns = {column["name"]: column for column in study.explore(table).columns}
    assert columns["x3"]["statistics"]["quartiles"] == pytest.approx(
        table.x3.quantile([0, 0.25, 0.5, 0.75, 1]).tolist()
    )
    assert (columns["x3"]["statistics"]["beyond_three_sd"], sum(columns["x3"]["histogram"])) == (1, 600)
    assert (columns["x4"]["missing_with"][0], columns["x2"]["missing_with"]) == ("x0", [])


def test_not_checked_is_not_shown_as_clean(study):
    for result in (study.explore(make_table()), study.explore(make_table(20), target="label")):
        assert "Leakage was not checked" in repr(result)
        assert "Leakage was not checked" in result._repr_html_()


def test_many_missing_targets_are_critical(study):
    table = make_table()
    assert study.explore(table.assign(label=table.label.mask(table.index < 2)), target="label").critical == ""
    assert "60 of 600" in study.explore(table.assign(label=table.label.mask(table.index < 60)), target="label").critical


def test_a_fair_test_set_is_quiet(study):
    result = study.explore("data.csv", test=make_table(200, seed=1).drop(columns="label"))
    assert (result.issues, result.test["drift"], result.test["overlap"]["rows"]) == ([], [], 0)


def test_overlap_and_drift(study):
    fresh = make_table(180, seed=1)
    result = study.explore("data.csv", test=pd.concat([make_table().head(20), fresh.assign(x3=fresh.x3 + 1)]))
    assert result.critical == "20 of 200 test rows are also in data.csv."
    assert [drift["column"] for drift in result.test["drift"]] == ["x3"]


def test_few_values_overlap_by_chance(study):
    result = study.explore(make_table().round(), test=make_table(200, seed=1).round())
    assert result.test["overlap"]["share"] > 0.3
    assert result.critical == ""


def test_groups_and_time_across_the_two_tables(study):
    table = make_table().assign(who=np.arange(600) // 10, day=pd.date_range("2024-01-01", periods=600))
    found = issues(study.explore(table.head(505), test=table.tail(100).drop(columns="x0"), group="who", time="day"))
    assert found["group_leak"]["message"].startswith("10 of 100")
    assert found["temporal_leak"]["message"].startswith("4 of 100")
    assert "lacks x0" in found["absent_columns"]["message"]


def test_a_large_table_is_sampled_but_counted_in_full(study):
    table = make_table(30_000).assign(n=range(30_000))
    result = study.explore(table.assign(x4=table.x4.mask(table.index % 10 == 0)), target="label")
    assert (result.rows, result.screened_rows, result.columns[4]["missing"]) == (30_000, 20_000, 3000)
    assert result.columns[-1]["kind"] == "identifier"


def test_revisions_are_appended_once_and_other_text_is_kept(study):
    (study.root / ".planning/DATA_REPORT.md").write_text("My own notes.\n")
    for concerns in ("Is x0 a leak?", "Is x0 a leak?", "And x1?", None):
        study.explore("data.csv", concerns=concerns)
    text = document(study)
    assert text.startswith("My own notes.\n")
    assert text.count("## Revision: Iteration") == 2
    assert "- x0: number" in text


def test_a_damaged_record_is_set_aside(study):
    (study.root / ".planning/data_report.json").write_text("{")
    with pytest.raises(GrdError, match="grd explore"):
        load_report(Store(study.root))
    assert study.explore("data.csv").rows == 600
    assert [path.read_text() for path in study.root.glob(".planning/*.damaged-*")] == ["{"]


def test_names_and_labels_stay_text(study):
    name = "<b>a|b</b><!-- /grd:data -->"
    table = make_table().assign(**{name: lambda table: table.label.map({0: "<img src=x>", 1: "y"})})
    card = study.explore(table, target="label", concerns=name)._repr_html_()
    assert "<b>a" not in card
    assert "<img" not in card + document(study)
    assert document(study).count("<!-- /grd:data -->") == 1


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("data.csv", {"target": "lable"}, "Did you mean label"),
        ("data.csv", {"group": "label"}, "both the target"),
        ("data.csv", {"read": {"skip": 1}}, "unexpected keyword"),
        ("data.csv", {"read": {"dtype": str}}, "must be text"),
        ("data.csv", {"test": pd.DataFrame({"q": [1]})}, "none of the columns"),
        ("df", {}, r"write \{df\}"),
        ([1, 2], {}, "A list cannot"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), {}, "two columns named"),
    ],
)
def test_refusals_write_nothing(study, data, options, message):
    with pytest.raises(GrdError, match=message):
        study.explore(data, **options)
    assert load_report(Store(study.root)) is None
