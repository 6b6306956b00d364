"""Inputs that are made from later rows with no window over a measurement: from a next visit, a count or a category."""

import numpy as np
import pandas as pd
import pytest
from scripts import blocker, line_of, passes, shops_by_week

FORECAST = """\
train, test = table[table.day < "2022-06-01"], table[table.day >= "2022-06-01"]
print(LogisticRegression().fit(train[inputs], train.label).score(test[inputs], test.label))
"""


def visits():
    """The label says whether the patient is back within a month."""
    rng, rows = np.random.default_rng(0), []
    for patient in range(700):
        age, day = rng.integers(30, 90), int(rng.integers(1100))
        while day < 1240:
            severity = rng.normal()
            is_back = severity + rng.logistic() > 0.2
            rows.append((patient, day, age, severity, rng.choice(list("ABCD")), int(is_back)))
            if not is_back and rng.random() < 0.4:
                break
            day += rng.integers(3, 30) if is_back else rng.integers(25, 300)
    table = pd.DataFrame(rows, columns=["patient", "day", "age", "severity", "ward", "label"])
    return table.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(table.day, "D"))


@pytest.mark.parametrize(
    ("made", "order", "leaks"),
    [
        ("(own.day.shift(-1) - table.day).dt.days.fillna(999)", "day", True),
        ("(own.day.shift(-1) - table.day).dt.days.fillna(999)", "patient", True),
        ('(own.day.transform("max") - table.day).dt.days', "day", True),
        ('own.day.transform("size")', "day", True),
        ("own.day.diff().dt.days.fillna(999)", "day", False),
        ("own.label.transform(lambda labels: labels.shift().expanding().mean()).fillna(0.5)", "patient", False),
        ("table.ward.map(table.ward.value_counts()) / 1000 + own.cumcount()", "day", False),
    ],
)
def test_a_patients_later_visits_may_not_be_among_the_inputs(audit, made, order, leaks):
    table = visits().sort_values(order, kind="stable")
    if order == "day":
        table["patient"] = "P" + table.patient.astype(str)
    code = f"""\
table["day"] = pd.to_datetime(table.day)
own = table.groupby("patient")
table["made"] = {made}
inputs = ["severity", "made"]
{FORECAST}"""
    result = audit(table, code)
    if leaks:
        assert blocker(result, "temporal_leak")["line"] == line_of(code, '"made"] =')
    else:
        assert passes(result)


def test_gaps_that_are_filled_with_each_patients_mean_are_not_taken_for_a_count_of_later_visits(audit):
    table = visits().sort_values("day")
    table.loc[table.index % 3 == 0, "severity"] = np.nan
    table["label"] = (table.groupby("patient").severity.transform("mean") + table.index % 5 / 4 > 0.5).astype(int)
    code = """\
table["severity"] = table.severity.fillna(table.groupby("patient").severity.transform("mean")).fillna(0)
table["made"] = table.age * table.patient % 7
inputs = ["severity", "made"]
"""
    assert "made from later rows" not in str(audit(table, code + BY_PATIENT))


def test_gaps_that_are_filled_with_a_wards_median_of_all_times_are_no_blocker(audit):
    table = visits().sort_values("day")
    table.loc[table.index % 7 == 0, "severity"] = np.nan
    code = """\
table["severity"] = table.severity.fillna(table.groupby("ward").severity.transform("median"))
table["made"] = table.severity * table.age / 50
inputs = ["severity", "made"]
"""
    assert passes(audit(table, code + FORECAST))


@pytest.mark.parametrize("step", [-1, 1])
def test_tomorrows_category_is_from_the_future_too(audit, step):
    rng = np.random.default_rng(0)
    level = pd.Series(rng.normal(size=1200)).ewm(alpha=0.4).mean() * 2
    table = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=1200), "warmth": level + rng.normal(size=1200)})
    table["sky"] = pd.cut(level, [-9, -0.5, 0.5, 9], labels=["rain", "cloud", "sun"])
    table["label"] = (level + level.shift(-1) + rng.normal(size=1200) > 0).astype(int)
    code = f'table["made"] = table.sky.shift({step}).map({{"rain": -1, "cloud": 0, "sun": 1}}).fillna(0)\n'
    result = audit(table, code + 'inputs = ["warmth", "made"]\n' + FORECAST)
    assert "(made)" in blocker(result, "temporal_leak")["message"] if step < 0 else passes(result)


@pytest.mark.parametrize("noted", ["before", "after"])
def test_a_rating_that_a_loop_keeps_may_not_know_the_predicted_match(audit, noted):
    rng = np.random.default_rng(0)
    strength, teams = rng.normal(size=20), np.array([rng.choice(20, 2, replace=False) for _ in range(1500)])
    lead = 0.4 * (strength[teams[:, 0]] - strength[teams[:, 1]])
    table = pd.DataFrame(teams, columns=["home", "away"]).map("T{}".format)
    table["day"] = pd.date_range("2019-06-01", periods=1500)
    table["scored"], table["conceded"] = rng.poisson(np.exp(lead + 0.3)), rng.poisson(np.exp(-lead))
    code = f"""\
table["label"] = (table.scored > table.conceded).astype(int)
rating, leads = dict.fromkeys(table.home, 0.0), []
for match in table.itertuples():
    before = rating[match.home] - rating[match.away]
    step = 0.2 * (match.label - 1 / (1 + np.exp(-before)))
    rating[match.home] += step
    rating[match.away] -= step
    after = before + 2 * step
    leads.append({noted})
table["lead"] = leads
inputs = ["lead"]
{FORECAST}"""
    result = audit(table, code)
    assert passes(result) if noted == "before" else "makes lead from" in blocker(result, "target_leak")["message"]


@pytest.mark.parametrize("step", [-1, 1])
@pytest.mark.parametrize("sales", ["beside the offers", "in another table"])
def test_a_panel_whose_weeks_are_numbers(audit, sales, step):
    table = shops_by_week().assign(week=np.repeat(np.arange(80), 10)).sort_values(["shop", "week"])
    table["sold"] += table.groupby("shop").sold.transform(lambda sold: sold.rolling(9, 1).sum()) + 9 * table.offers
    more = table[["shop", "week", "sold"]]
    code = 'table = table.merge(pd.read_csv("more.csv"), on=["shop", "week"])\n' * (sales == "in another table")
    code += f"""\
table["made"] = table.groupby("shop").sold.shift({step}).fillna(900)
train, test = table[table.week < 60], table[table.week >= 60]
inputs = ["offers", "made"]
print(LinearRegression().fit(train[inputs], train.sold).score(test[inputs], test.sold))
"""
    result = audit(table.drop(columns="sold") if sales == "in another table" else table, code, more)
    if step < 0:
        assert blocker(result, "temporal_leak")["line"] == line_of(code, '"made"] =')
    else:
        assert result.verdict == "PROCEED" and "temporal_leak" in result.passed


BY_PATIENT = """\
train, test = table[table.patient % 4 > 0], table[table.patient % 4 == 0]
print(LogisticRegression().fit(train[inputs], train.label).score(test[inputs], test.label))
"""


@pytest.mark.parametrize("step", [-1, 1])
@pytest.mark.parametrize("is_dated", [True, False])
def test_the_next_visit_is_from_the_future_under_a_split_by_patient_too(audit, is_dated, step):
    table = visits().sample(frac=1, random_state=0)
    if not is_dated:
        table["day"] = table.groupby("patient").day.rank()
    code = 'table = table.sort_values(["patient", "day"])\n'
    code += f'table["made"] = table.groupby("patient").severity.shift({step}).fillna(-9)\n'
    result = audit(table, code + 'inputs = ["severity", "made"]\n' + BY_PATIENT)
    if step > 0:
        assert passes(result)
    elif is_dated:
        assert blocker(result, "temporal_leak")["line"] == line_of(code, '"made"] =')
    else:
        assert result.confidence == "LOW" and "reads the rows after each one" in str(result)


@pytest.mark.parametrize(
    ("made", "leaks"),
    [
        ('own.day.transform("size")', True),
        ("own.cumcount(ascending=False)", True),
        ("own.cumcount()", False),
        ("table.severity * table.age / 50", False),
    ],
)
def test_a_count_of_later_visits_is_in_doubt_under_a_split_by_patient_until_the_moment_is_named(audit, made, leaks):
    code = f'own = table.groupby("patient")\ntable["made"] = {made}\ninputs = ["severity", "made"]\n{BY_PATIENT}'
    table = visits().sort_values("day")
    result, at_each_visit = audit(table, code), audit(table, code, as_of="day")
    if leaks:
        assert (result.verdict, result.confidence) == ("PROCEED", "LOW") and "`--as-of day`" in str(result)
        assert "decide override" not in str(result)  # only a blocker can be overridden
        assert blocker(at_each_visit, "temporal_leak")["line"] == line_of(code, '"made"] =')
    else:
        assert passes(result) and passes(at_each_visit)


def test_a_label_may_come_from_the_next_row(audit):
    code = """\
table["label"] = (table.groupby("patient").severity.shift(-1) > -9).astype(int)
table["made"] = table.severity * table.age / 50
inputs = ["severity", "made"]
"""
    assert "the rows after each one" not in str(audit(visits().drop(columns=["day", "label"]), code + BY_PATIENT))


def months_spelled(spelling):
    table = shops_by_week().assign(week=np.repeat(np.arange(80), 10))
    periods = pd.period_range("2001-05", periods=80, freq="Q" if "%q" in spelling else "M")
    return table.assign(period=periods.strftime(spelling)[table.week])


LAST_WEEKS = """\
train, test = table[table.week < 60], table[table.week >= 60]
print(LinearRegression().fit(train[["offers"]], train.sold).score(test[["offers"]], test.sold))
"""


@pytest.mark.parametrize("spelling", ["%YQ%q", "%m/%Y", "%b %Y", "%B %d, %Y", "%d %b %Y"])
def test_times_are_in_order_however_they_are_spelled(audit, spelling):
    assert "temporal_leak" in audit(months_spelled(spelling), LAST_WEEKS, time="period").passed


def test_a_time_column_that_cannot_be_read_is_named_and_blocks_nothing(audit):
    result = audit(months_spelled("%YM%m"), LAST_WEEKS, time="period")
    assert (result.verdict, result.confidence) == ("PROCEED", "LOW")
    assert "period holds text that is no date" in str(result)


BY_ROW = "model = {}.fit(X[:750], y[:750])\nprint(model.score(X[750:], y[750:]))\n"


def test_a_rare_flag_from_the_labels_own_values_is_no_lag(audit):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=1000), "wind": rng.normal(size=1000)})
    table["delay"], table["allowed"] = rng.normal(15, 12, 1000).round(), rng.integers(10, 20, 1000)
    code = """\
table["severe"] = (table.delay - table.allowed > 20).astype(int)
X, y = table[["wind", "severe"]], (table.delay > table.allowed).astype(int)
"""
    result = audit(table, code + BY_ROW.format("LogisticRegression()"))
    assert "makes severe from the same values" in blocker(result, "target_leak")["message"]


def test_a_running_total_is_no_key_although_it_sorts_the_file(audit):
    rng = np.random.default_rng(0)
    claims = rng.poisson(0.25, 1000)
    table = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=1000), "to_date": claims.cumsum()})
    table["temp"] = np.sin(np.arange(1000) / 58) + rng.normal(0, 0.1, 1000)
    table["cost"] = 40 * sum(np.roll(claims, -days) for days in (1, 2, 3)) + rng.normal(0, 15, 1000)
    code = """\
from sklearn.linear_model import Ridge
table["recent"] = table.to_date.diff().rolling(7, center=True).sum().fillna(0)
X, y = table[["temp", "recent"]], table.cost
"""
    result = audit(table, code + BY_ROW.format("Ridge()"))
    assert "they changed in 3 of" in blocker(result, "temporal_leak")["message"]  # half the window


def test_a_split_at_a_patients_number_does_not_show_the_order_of_her_visits(audit):
    table = visits().sample(frac=1, random_state=0)
    table["day"] = table.groupby("patient").day.rank()
    code = """\
table = table.sort_values(["patient", "turn"])
table["made"] = table.groupby("patient").severity.shift(-1).fillna(-9)
inputs = ["severity", "made"]
train, test = table[table.patient < 500], table[table.patient >= 500]
print(LogisticRegression().fit(train[inputs], train.label).score(test[inputs], test.label))
"""
    result = audit(table.rename(columns={"day": "turn"}), code)
    assert result.confidence == "LOW" and "reads the rows after each one" in str(result)
