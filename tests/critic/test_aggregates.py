"""A model whose rows the code aggregates from other rows is checked as one that reads them from a file."""

import numpy as np
import pandas as pd
import pytest

from grd_jupyter import Study

IMPORTS = """\
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import train_test_split
orders = pd.read_csv("orders.csv", parse_dates=["date"])
"""
DAILY = [
    'table = orders.groupby("date", as_index=False)["sales"].sum()\n',
    'table = orders.groupby("date")["sales"].sum().reset_index()\n',
    'table = orders.set_index("date").resample("D").agg({"sales": "sum"})\n',
    'table = orders.pivot_table(index="date", values="sales", aggfunc="sum")\n',
    'table = orders[orders.date.dt.day != 13].groupby("date")[["sales"]].sum().asfreq("D", fill_value=0)\n',
]
LAGS = 'for days in (1, 2, 7):\n    table[f"lag{days}"] = table["sales"].shift(days)\n'
WINDOW = 'table["recent"] = table["sales"].rolling(5).mean()\n'
CUSTOMERS = (
    'table = orders.groupby("customer").agg(n=("order", "count"), last=("date", "max"), sales=("sales", "sum"))\n'
)
RECENCY = 'table["last"] = (orders.date.max() - table["last"]).dt.days\ntable = table.reset_index(drop=True)\n'


@pytest.fixture
def audit(tmp_path):
    rng = np.random.default_rng(0)
    per_day = rng.poisson(8, 700) + 1
    level = np.repeat((40 + np.cumsum(rng.normal(0, 0.6, 700))) / per_day, per_day)
    orders = pd.DataFrame({"date": np.repeat(pd.date_range("2020-01-01", periods=700), per_day)})
    orders["order"], orders["customer"] = orders.index, rng.integers(0, 500, len(orders))
    orders["sales"] = (8 * level * rng.gamma(30, 1 / 30, len(orders))).round(2)
    orders.sample(frac=1, random_state=0).to_csv(tmp_path / "orders.csv", index=False)

    def run(code, shuffle=False):
        (tmp_path / "analysis.py").write_text(
            f"{IMPORTS}{code}table = table.dropna()\n"
            'X, y = table.drop(columns=["date", "sales"], errors="ignore"), table["sales"]\n'
            f"X_train, X_test, y_train, y_test = train_test_split(X, y, shuffle={shuffle}, random_state=0)\n"
            "print(ExtraTreesRegressor(20, random_state=0).fit(X_train, y_train).score(X_test, y_test))\n"
        )
        result = Study(tmp_path).critic("analysis.py")
        print(result)
        return result

    return run


def blockers(result):
    return [(each["code"], each["columns"]) for each in result.findings if each["severity"] == "blocker"]


@pytest.mark.parametrize("daily", DAILY)
def test_a_window_over_daily_totals_includes_the_predicted_day(audit, daily):
    assert blockers(audit(daily + LAGS + WINDOW)) == [("temporal_leak", ["recent"])]


def test_a_window_over_totals_that_are_computed_again_is_found_too(audit):
    again = 'table["recent"] = orders.groupby("date")["sales"].sum().rolling(5).mean()\n'
    code = 'table = orders.groupby("date")[["sales"]].sum()\n' + LAGS + again
    assert blockers(audit(code)) == [("temporal_leak", ["recent"])]


def test_honest_lags_of_daily_totals_pass(audit):
    result = audit(DAILY[1] + LAGS + 'table["weekday"] = table.date.dt.weekday\n')
    assert result.verdict == "PROCEED" and result.confidence != "LOW"


def test_shuffled_daily_totals_are_blocked(audit):
    assert blockers(audit(DAILY[0] + LAGS, shuffle=True)) == [("temporal_leak", ["date"])]


def test_a_row_for_each_customer_passes(audit):
    result = audit(CUSTOMERS + RECENCY, shuffle=True)
    assert (result.verdict, result.confidence) == ("PROCEED", "HIGH")


def test_a_customers_average_gives_the_total_away(audit):
    result = audit(CUSTOMERS + RECENCY + 'table["average"] = table.sales / table.n\n', shuffle=True)
    assert blockers(result) == [("target_leak", ["average"])]


def test_counts_are_not_taken_for_the_row_numbers_of_the_data(audit):
    by_hand = (
        'groups = [own for _, own in orders.groupby("customer")]\n'
        "table = pd.DataFrame([dict(n=len(g), last=g.date.max(), sales=g.sales.sum()) for g in groups])\n"
    )
    result = audit(by_hand + RECENCY, shuffle=True)
    assert (result.verdict, result.confidence) == ("PROCEED", "LOW")


def test_an_input_that_is_summed_from_the_orders_themselves_is_not_vouched_for(audit):
    week = 'weeks = orders.groupby(orders.date.dt.to_period("W"))["sales"].sum()\n'
    week += 'table["week"] = table.date.dt.to_period("W").map(weeks)\n'
    result = audit(DAILY[0] + LAGS + week)
    assert (result.verdict, result.confidence) == ("PROCEED", "LOW") and "(week) bypass" in str(result)


def test_a_summary_by_year_and_month_does_no_harm(audit):
    summary = 'print(orders.groupby([orders.date.dt.year, orders.date.dt.month])["sales"].mean())\n'
    assert audit(summary + CUSTOMERS + RECENCY, shuffle=True).confidence == "HIGH"
