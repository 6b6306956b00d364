"""Sound forecasts in the forms in which people write them, none of which may be taken for a leak."""

import numpy as np
import pandas as pd
import pytest
from scripts import SPLIT, blocker, passes, scored

SCALER = "from sklearn.preprocessing import MinMaxScaler, StandardScaler\n"
NAMED = 'for lag in (3, 2, 1):\n    table[f"lag{lag}"] = table.sold.shift(lag)\n'
NAMED += 'rows = table[["lag3", "lag2", "lag1", "sold"]].dropna().values\n'
UNNAMED = "rows = pd.concat([table.sold.shift(lag) for lag in (3, 2, 1, 0)], axis=1).dropna().values\n"
EACH_SIDE = "scaler = MinMaxScaler()\ntrain, test = scaler.fit_transform(rows[:400]), scaler.transform(rows[400:])\n"
AT_ONCE = "rows = MinMaxScaler().fit(rows[:400]).transform(rows)\ntrain, test = rows[:400], rows[400:]\n"
ON_ALL_ROWS = "rows = StandardScaler().fit_transform(rows)\ntrain, test = rows[:400], rows[400:]\n"


def series(rows, step):
    rng = np.random.default_rng(0)
    level = 80 + np.cumsum(rng.normal(size=rows)) + rng.normal(size=rows)
    return pd.DataFrame({"time": pd.date_range("2021-01-01", periods=rows, freq=step), "sold": level})


def scored_on(columns):
    return f"print(LinearRegression().fit(train[:, {columns}], train[:, 3]).score(test[:, {columns}], test[:, 3]))\n"


@pytest.mark.parametrize("lags", [NAMED, UNNAMED], ids=["named", "unnamed"])
@pytest.mark.parametrize("scaling", [EACH_SIDE, AT_ONCE, ON_ALL_ROWS], ids=["each side", "at once", "on all rows"])
def test_a_label_that_is_scaled_with_its_lags_and_then_cut_off_is_no_input(audit, lags, scaling):
    assert passes(audit(series(540, "D"), SCALER + lags + scaling + scored_on(":3")))


def test_a_label_that_is_scaled_with_its_lags_and_left_among_them_is_one(audit):
    assert blocker(audit(series(540, "D"), SCALER + NAMED + EACH_SIDE + scored_on("1:")), "target_leak")


@pytest.mark.parametrize("label", ["days.today.shift(-1)", "(days.today.shift(-1) > days.today) * 1.0"])
def test_the_hours_of_a_day_are_known_when_the_next_day_is_predicted(audit, label):
    def predicted_from(change):
        return (
            'days = table.set_index(pd.to_datetime(table.time)).sold.resample("D").mean().to_frame("today")\n'
            f'days["change"], days["label"] = {change}, {label}\ndays = days.dropna()\nX = days[["today", "change"]]\n'
            "print(LinearRegression().fit(X[:300], days.label[:300]).score(X[300:], days.label[300:]))\n"
        )

    assert audit(series(1600, "6h"), predicted_from("days.today.diff()")).verdict == "PROCEED"
    assert audit(series(1600, "6h"), predicted_from("days.today.diff(-2)")).verdict != "PROCEED"


@pytest.mark.parametrize("window", ["shift().rolling(3)", "shift(-3).rolling(3)"])
def test_totals_of_a_count_are_probed_although_their_source_has_the_same_column(audit, window):
    code = (
        'days = table.set_index(pd.to_datetime(table.time))[["sold"]].resample("D").sum()\n'
        f'days["usual"] = days.sold.{window}.mean()\ndays = days.dropna()\nX = days[["usual"]]\n'
        "print(LinearRegression().fit(X[:300], days.sold[:300]).score(X[300:], days.sold[300:]))\n"
    )
    result = audit(series(1600, "6h").round({"sold": 0}), code)
    assert blocker(result, "temporal_leak") if "-3" in window else passes(result)


def test_a_days_mean_from_its_lowest_and_highest_value_is_not_assured(audit):
    code = 'days = table.set_index(pd.to_datetime(table.time)).sold.resample("D").agg(["mean", "min", "max"])\n'
    code += 'X, y = days[["min", "max"]], days["mean"]\n'
    code += "print(LinearRegression().fit(X[:220], y[:220]).score(X[220:], y[220:]))\n"
    table = series(2400, "3h")
    table["sold"] += np.random.default_rng(1).normal(0, 4, len(table))
    result = audit(table, code)
    assert not passes(result) and "lies in the narrow range between min and max" in str(result)


@pytest.mark.parametrize("is_two_sided", [True, False])
def test_a_smooth_filter_that_reaches_every_row_looks_ahead_if_it_runs_backwards_too(audit, is_two_sided):
    code = f"""\
from scipy.signal import butter, filtfilt, lfilter
level = table.sold - table.sold[0]
table["gap"] = level - {"filtfilt" if is_two_sided else "lfilter"}(*butter(1, 0.03), level)
table["change"] = table.sold.shift(-3) - table.sold
train, test = table[:400], table[400:-3]
print(LinearRegression().fit(train[["gap"]], train.change).score(test[["gap"]], test.change))
"""
    result = audit(series(540, "D"), code, time="time")
    ahead = [each["severity"] for each in result.findings if each["code"] == "temporal_leak"]
    assert ahead == ["blocker"] * is_two_sided


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("is_split_in_time", [True, False])
def test_windows_that_are_scaled_and_shuffled_by_hand_are_found_in_their_series(audit, count, is_split_in_time):
    table = series(600, "D").assign(rain=np.random.default_rng(1).gamma(2, size=600))
    code = f"""\
values = (table[["sold", "rain"]].values[:, :{count}] - 80) / 9
rng = np.random.default_rng(0)
starts = np.arange(590) if {is_split_in_time} else rng.permutation(590)
train, test = rng.permutation(starts[:450]), starts[450:]
def windows(starts):
    return np.array([values[at : at + 10].ravel() for at in starts]), values[starts + 10, 0]
print(KNeighborsRegressor(2).fit(*windows(train)).score(*windows(test)))
"""
    result = audit(table, "from sklearn.neighbors import KNeighborsRegressor\n" + code)
    assert "Observed: data.csv, 600 rows, target sold" in " ".join(result.notes)
    if is_split_in_time:
        assert result.verdict == "PROCEED" and "train_test_overlap" in result.passed
    else:
        assert blocker(result, "temporal_leak")


def test_dates_that_a_spreadsheet_has_half_rewritten_are_still_dates(audit):
    table = series(400, "D")
    table["yesterday"] = table.sold.shift().bfill() + np.random.default_rng(1).normal(0, 3, 400)
    table["time"] = [f"{day.day}/{day.month}/{day.year}" if day.day < 13 else f"{day:%d-%m-%Y}" for day in table.time]
    code = 'X, y = table[["yesterday"]], table.sold\n' + SPLIT + scored("LinearRegression()")
    assert blocker(audit(table, code, time="time"), "temporal_leak")["columns"] == ["time"]


@pytest.mark.parametrize("is_sorted_first", [True, False])
def test_a_file_with_the_newest_row_first_is_followed_through_its_sorting(audit, is_sorted_first):
    sort = 'table = table.sort_values("time")\n'
    inputs = 'table = pd.DataFrame({"time": pd.to_datetime(table.time), "level": table.sold}).reset_index(drop=True)\n'
    inputs += 'table["change"] = table.level.diff(2)\n'
    code = (
        (sort + inputs if is_sorted_first else inputs + sort)
        + """\
table["ahead"] = table.level.diff(-2)
table = table.dropna()
train, test = table[:400], table[410:]
print(LogisticRegression().fit(train[["change"]], train.ahead > 0).score(test[["change"]], test.ahead > 0))
"""
    )
    result = audit(series(540, "D")[::-1], code, time="time")
    assert "are earlier" not in str(result)
    assert blocker(result, "temporal_leak") if not is_sorted_first else result.verdict == "PROCEED"
