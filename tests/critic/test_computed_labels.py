"""Labels that the code computes are followed back to their columns, and are then probed like any others."""

import numpy as np
import pandas as pd
import pytest
from audits import audit

START = """\
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
table = pd.read_csv("table.csv")
"""
FORECAST = """\
table["up"] = (table.close.diff() > 0).astype(int).shift({label_shift})
table["momentum"] = table.close.pct_change(3).shift({input_shift})
table["turnover"] = np.log(table.volume) - table.volume.rolling(5).mean().pipe(np.log)
table = table.dropna()
X, y = table[["momentum", "turnover"]] * 100, table.up
print(LogisticRegression().fit(X[:600], y[:600]).score(X[600:], y[600:]))
"""
SCORE = """\
X_train, X_test, y_train, y_test = train_test_split(table[{inputs}], table.won, random_state=0)
print({model}.fit(X_train, y_train).score(X_test, y_test))
"""
WON = 'table["won"] = (table.goals > table.conceded).astype(int)\n'


@pytest.fixture
def prices(study):
    rng, days = np.random.default_rng(0), pd.date_range("2020-01-01", periods=900)
    close = 100 * np.exp(rng.normal(scale=0.01, size=900).cumsum())
    pd.DataFrame({"date": days, "close": close, "volume": rng.lognormal(size=900)}).to_csv(
        study.root / "table.csv", index=False
    )
    return study


@pytest.fixture
def matches(study):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(800, 2)), columns=["form", "rank"]).assign(club=rng.integers(200, size=800))
    table["goals"], table["conceded"] = table.form + rng.normal(size=800), table["rank"] + rng.normal(size=800)
    table.to_csv(study.root / "table.csv", index=False)
    return study


def scored(inputs, model="LogisticRegression()"):
    return SCORE.format(inputs=inputs, model=model)


def test_todays_direction_may_not_be_predicted_from_todays_price(prices):
    ((code, line, is_corrected),) = audit(prices, FORECAST.format(label_shift=0, input_shift=0), START)
    assert (code, is_corrected) == ("target_leak", True) and line.startswith('table["momentum"]')
    assert "0 of its columns used, and 2 that the code made." in str(prices.critic("1"))


@pytest.mark.parametrize(("label_shift", "input_shift"), [(0, 1), (-1, 0), (-5, 0)])
def test_a_later_direction_may(prices, label_shift, input_shift):
    assert audit(prices, FORECAST.format(label_shift=label_shift, input_shift=input_shift), START) == "LOW"  # no skill
    has_been_swapped = "preprocessing_leak" in prices.critic("1").passed
    assert has_been_swapped == (label_shift == 0)


def test_inputs_that_use_none_of_the_labels_columns_pass(matches):
    assert audit(matches, WON + scored(["form", "rank"]), START) == "HIGH"


def test_so_they_do_if_a_pipeline_picks_them_from_the_whole_table(matches):
    model = 'make_pipeline(make_column_transformer(("passthrough", ["form", "rank"])), LogisticRegression())'
    assert audit(matches, WON + scored("table.columns", model), START) == "HIGH"


@pytest.mark.parametrize(
    ("name", "says"), [("goals", "in part from the model's own"), ("margin", "in part from goals")]
)
def test_an_input_that_uses_a_part_of_the_label_gives_low_confidence(matches, name, says):
    margin = 'table["margin"] = table.goals - table.form\n'
    assert audit(matches, WON + margin + scored(["rank", name]), START) == "LOW"
    assert says in str(matches.critic("1"))


def test_a_length_of_stay_may_be_predicted_from_the_weekday_of_admission(matches):
    table = pd.read_csv(matches.root / "table.csv")
    table["left"] = pd.date_range("2020", periods=len(table), freq="9h")
    table["came"] = table.left - pd.to_timedelta((6 + table.goals).round(), unit="D")
    table[["came", "left", "form"]].to_csv(matches.root / "table.csv", index=False)
    code = """\
table[["came", "left"]] = table[["came", "left"]].apply(pd.to_datetime)
table["won"] = (table.left - table.came).dt.days > 6
table["weekday"] = table.came.dt.dayofweek
"""
    assert audit(matches, code + scored(["form", "weekday"]), START) == "LOW"


def test_a_statistic_of_computed_labels_is_found(matches):
    rate = 'table["rate"] = table.groupby("club").won.transform("mean")'
    assert audit(matches, f"{WON}{rate}\n" + scored(["form", "rate"]), START) == [("preprocessing_leak", rate, True)]


def test_a_cut_off_that_is_fitted_to_computed_test_labels_is_found(matches):
    code = """\
X_train, X_test, y_train, y_test = train_test_split(table[["form"]], table.won, random_state=0)
risk = LogisticRegression().fit(X_train, y_train).predict_proba(X_test)[:, 1]
print(accuracy_score(y_test, risk > max(risk, key=lambda cut: np.mean((risk > cut) == y_test))))
"""
    assert [each[0] for each in audit(matches, WON + code, START)] == ["selection_on_test"]


def test_labels_are_followed_in_rows_that_come_from_two_files(matches):
    table = pd.read_csv(matches.root / "table.csv")
    table[:500].to_csv(matches.root / "table.csv", index=False)
    table[500:].to_csv(matches.root / "more.csv", index=False)
    code = 'table = pd.concat([table, pd.read_csv("more.csv")], ignore_index=True)\n' + WON
    code += 'table["edge"] = table.goals - table.conceded + 3 * table.form\n'
    assert audit(matches, code + scored(["edge", "rank"]), START) == [("target_leak", code.splitlines()[-1], True)]


def test_a_label_that_a_shuffle_of_its_source_leaves_in_place_is_no_reason_to_escalate(study):
    rng = np.random.default_rng(0)
    sessions = pd.DataFrame({"session": np.arange(900), "pages": rng.geometric(0.08, 900), "age": rng.normal(size=900)})
    sessions.to_csv(study.root / "table.csv", index=False)
    views = pd.DataFrame({"session": np.repeat(sessions.session, sessions.pages)})
    views.assign(error=rng.binomial(1, 0.08, len(views))).to_csv(study.root / "views.csv", index=False)
    code = 'views = pd.read_csv("views.csv")\n'
    code += 'table["won"] = table.session.isin(views.session[views.error == 1]).astype(int)\n'
    assert audit(study, code + scored(["pages", "age"]), START) == "LOW"
    assert study.critic("1").verdict == "PROCEED"
