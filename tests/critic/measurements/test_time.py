"""Series, windows and later events."""

import numpy as np
import pandas as pd
import pytest
from helpers import make_table
from scripts import ALL_COLUMNS, LINEAR, SPLIT, TREES, blocker, line_of, noise, passes, scored, shops_by_week

from grd_jupyter.critic.screens.windows import share_continued


def walk(rows=400):
    prices = 100 + np.random.default_rng(0).normal(size=rows).cumsum()
    return pd.DataFrame({"day": pd.date_range("2020-01-01", periods=rows), "price": prices.round(3)})


@pytest.mark.parametrize("window", ["rolling(5, center=True).mean()", "shift(-1)", "shift(1).expanding().mean()"])
def test_a_window_may_not_look_ahead(audit, window):
    code = (
        f'table["made"] = table.price.{window}\ntable["lag"] = table.price.shift(1)\ntable = table.dropna()\n'
        'X, y = table[["lag", "made"]], table.price\n'
        "X_train, X_test, y_train, y_test = train_test_split(X, y, shuffle=False)\n" + scored("LinearRegression()")
    )
    result = audit(walk(), code)
    if "expanding" in window:
        assert passes(result)
    else:
        assert blocker(result, "temporal_leak")["line"] == line_of(code, window)


@pytest.mark.parametrize(
    "made", ["table.price.rolling(5).mean()", 'table.groupby(table.index // 2).next.transform("mean")']
)
def test_a_forecast_may_try_several_sets_of_inputs(audit, made):
    code = (
        f'table["next"] = table.price.shift(-1)\ntable["made"] = {made}\ntable = table.dropna()\n'
        'for inputs in (["price", "made"], ["price"]):\n'
        "    X_train, X_test, y_train, y_test = train_test_split(table[inputs], table.next, shuffle=False)\n    "
        + scored("LinearRegression()")
    )
    assert passes(audit(walk(), code)) == ("rolling" in made)


def test_a_shuffled_series_is_found_without_its_time_column_being_named(audit):
    rng = np.random.default_rng(1)
    table = walk().assign(**{name: rng.normal(size=400).cumsum().round(3) for name in "abc"})
    code = 'X, y = table[["a", "b", "c"]], table.price\n' + SPLIT + scored("ExtraTreesRegressor(20, random_state=0)")
    finding = blocker(audit(table, code), "temporal_leak")
    assert finding["corrected"]["r2"] < finding["reported"]["r2"] - 0.1


@pytest.mark.parametrize("kept", ["events", 'events[events.day <= "2021-06-01"]'])
def test_aggregates_end_at_the_moment_of_prediction(audit, kept):
    rng = np.random.default_rng(0)
    customers = pd.DataFrame({"customer": range(400), "age": rng.normal(size=400), "label": rng.integers(0, 2, 400)})
    owners = np.repeat(customers.customer, 8).to_numpy()
    days = rng.integers(0, np.where(customers.label[owners], 150, 300))  # those who leave buy nothing after May
    days[::8] = 0
    events = pd.DataFrame({"customer": owners, "day": pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D")})
    code = (
        f'events = pd.read_csv("more.csv", parse_dates=["day"])\nevents = {kept}\n'
        'table["last"] = table.customer.map(events.groupby("customer").day.max().dt.dayofyear)\n'
        'X, y = table[["age", "last"]], table.label\n' + SPLIT + scored(TREES)
    )
    result = audit(customers, code, events, as_of="2021-06-01")
    if kept == "events":
        finding = blocker(result, "temporal_leak")
        assert finding["line"] == line_of(code, "groupby") and finding["corrected"]["accuracy"] < 0.8
    else:
        assert passes(result)


def undated_walk(rows=400):
    return pd.DataFrame({"price": np.random.default_rng(0).normal(size=rows).cumsum().round(3) + 100})


def test_a_window_that_ends_at_the_predicted_row(audit):
    code = (
        'table["mean"] = table.price{}.rolling(5).mean()\ntable = table.dropna()\nX, y = table[["mean"]], table.price\n'
        + SPLIT.replace("random_state=0", "shuffle=False")
        + scored("LinearRegression()")
    )
    result = audit(undated_walk(), code.format(""))
    assert [each["code"] for each in result.findings if each["severity"] == "blocker"] == ["temporal_leak"]
    assert blocker(result, "temporal_leak")["line"] == line_of(code, "rolling")
    assert passes(audit(undated_walk(), code.format(".shift()")))


def test_sliding_windows_in_numpy_are_traced_by_their_labels(audit):
    code = (
        "series = table.price.to_numpy() / 100\n"
        "X, y = np.array([series[at : at + 8] for at in range(len(series) - 8)]), series[8:]\n"
    )
    model = scored("ExtraTreesRegressor(20, random_state=0)")
    assert passes(audit(undated_walk(), code + SPLIT.replace("random_state=0", "shuffle=False") + model))
    assert blocker(audit(undated_walk(), code + SPLIT + model), "temporal_leak")


def test_rows_are_not_taken_for_those_of_their_own_lags(audit):
    table = undated_walk().assign(heat=np.random.default_rng(1).normal(size=400).round(3))
    code = """from sklearn.model_selection import TimeSeriesSplit
X, y = np.column_stack([table.heat.clip(0), table.heat.shift(), table.price.shift()])[1:], table.price.to_numpy()[1:]
folds = TimeSeriesSplit(3).split(X)
print(np.mean([LinearRegression().fit(X[past], y[past]).score(X[ahead], y[ahead]) for past, ahead in folds]))
"""
    assert passes(audit(table, code))


def test_a_shuffled_split_of_too_few_dated_rows_is_not_vouched_for(audit):
    table = make_table(40).assign(day=pd.date_range("2020-01-01", periods=40))
    result = audit(table, 'X, y = table[["x0", "x1", "x2"]], table["label"]\n' + SPLIT + scored(LINEAR))
    assert result.confidence == "LOW" and "too few rows to tell" in repr(result)


def test_lags_under_a_shuffled_split_are_corrected_by_a_split_in_time_and_not_by_dropping_them(audit):
    shops = pd.concat(
        [walk(100).assign(shop=shop, price=walk(800).price[shop::8].to_numpy() + 50 * shop) for shop in range(8)]
    )
    code = (
        'table["lag"] = table.groupby("shop").price.shift()\ntable = table.dropna()\n'
        'X, y = table[["lag"]], table.price\n' + SPLIT + scored("LinearRegression()")
    )
    result = audit(shops, code)
    assert [each["code"] for each in result.findings if each["severity"] == "blocker"] == ["temporal_leak"]
    finding = blocker(result, "temporal_leak")
    assert finding["line"] == line_of(code, SPLIT.strip()) and finding["corrected"]["r2"] > 0.9


def test_classes_in_long_runs_are_not_vouched_for_if_whole_stretches_may_score_worse(audit):
    rng = np.random.default_rng(0)
    run = np.repeat(np.arange(24), 50)
    table = pd.DataFrame({"label": run % 2, "light": run % 2 + rng.normal(scale=0.3, size=24)[run]})
    table["warmth"] = rng.normal(size=24)[run]
    table["light"] += rng.normal(scale=0.3, size=len(run))
    table["warmth"] += rng.normal(scale=0.01, size=len(run))
    result = audit(table, ALL_COLUMNS + SPLIT + scored(TREES))
    assert "temporal_leak" in [each["code"] for each in result.findings] and not passes(result)


def test_shuffled_classes_that_follow_their_dates_are_not_vouched_for(audit):
    table = make_table(600).assign(day=pd.date_range("2020-01-01", periods=600))
    table["x0"] = np.sin(np.arange(600) / 5)
    table["label"] = (table.x0 + 0.4 * table.x1 > 0).astype(int)
    result = audit(table, 'X, y = table[["x0", "x2"]], table.label\n' + SPLIT + scored(LINEAR))
    assert (result.verdict, result.confidence) == ("PROCEED", "LOW")
    assert [each["code"] for each in result.findings] == ["temporal_leak"]


def recordings(memory):
    """One recording of each class. `memory` is how much of a frame stays in the next."""
    rng = np.random.default_rng(0)
    frames = rng.normal(size=(4, 150, 8))
    for at in range(1, 150):
        frames[:, at] = memory * frames[:, at - 1] + np.sqrt(1 - memory**2) * frames[:, at]
    table = pd.DataFrame((frames + 0.5 * rng.normal(size=(4, 1, 8))).reshape(600, 8)).add_prefix("x")
    return table.assign(label=np.repeat(["wave", "fist", "point", "open"], 150))


def test_frames_of_one_recording_for_each_class_are_a_series(audit):
    finding = blocker(audit(recordings(memory=0.97), ALL_COLUMNS + SPLIT + scored(TREES)), "temporal_leak")
    assert finding["corrected"]["accuracy"] < finding["reported"]["accuracy"] - 0.1
    mended = ALL_COLUMNS + f"print(cross_val_score({TREES}, X, y, cv=5).mean())\n"
    assert passes(audit(recordings(memory=0.97), mended))


def test_separate_rows_that_are_sorted_by_class_and_size_are_no_series(audit):
    table = recordings(memory=0)
    assert passes(audit(table, ALL_COLUMNS + SPLIT + scored(TREES)))
    alike_in_size = table.assign(**{f"x{at}": table["x0"] + 0.1 * table[f"x{at}"] for at in range(1, 6)})
    assert passes(audit(alike_in_size.sort_values(["label", "x0"]), ALL_COLUMNS + SPLIT + scored(TREES)))


@pytest.mark.parametrize("columns", ['["label"]', '["label", "other"]'])
def test_overlapping_windows_must_not_be_shuffled(audit, columns):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 2)).cumsum(axis=0), columns=["label", "other"])
    code = f"""\
series = table[{columns}].to_numpy() / 10
X, y = np.array([series[at - 8 : at].ravel() for at in range(8, 400)]), series[8:, 0]
{SPLIT}{scored("ExtraTreesRegressor(20, random_state=0)")}"""
    assert blocker(audit(table, code), "temporal_leak")["line"] == line_of(code, "= train_test_split")
    assert audit(table, code.replace("y, random_state=0", "y, shuffle=False")).verdict == "PROCEED"


@pytest.mark.parametrize("width", [2, 4, 8, 12, 40])
@pytest.mark.parametrize("levels", [2, 3, 10, 1000])
def test_independent_rows_are_no_windows(width, levels):
    values = np.random.default_rng(0).integers(levels, size=(500, width)).astype(float)
    assert share_continued(values[:400], values[400:]) == 0
    assert share_continued(values[:40], values[400:]) == 0


@pytest.mark.parametrize("drifts", [True, False])
def test_a_panel_is_a_series_for_each_shop(audit, drifts):
    rng, weeks, shops = np.random.default_rng(0), 80, 12
    steps = rng.normal(size=(weeks, shops))
    sales = rng.permutation(shops) / 2 + (steps.cumsum(axis=0) if drifts else steps)
    table = pd.DataFrame(
        {
            "week": pd.date_range("2020-01-06", periods=weeks, freq="7D").repeat(shops),
            "shop": np.tile(np.arange(shops), weeks),
            "price_index": (100 + rng.random(weeks).cumsum()).repeat(shops).round(2),
            "label": sales.ravel().round(2),
        }
    )
    code = 'X, y = table[["shop", "price_index"]], table.label\n'
    result = audit(table, code + SPLIT + scored("ExtraTreesRegressor(20, random_state=0)"))
    assert blocker(result, "temporal_leak") if drifts else passes(result)


@pytest.mark.parametrize(("held_out", "leaks"), [("np.arange(len(y)) % 3 == 0", True), ("runs % 3 == 0", False)])
def test_windows_of_one_recording_may_not_be_on_both_sides(audit, held_out, leaks):
    table = noise(4000).assign(run=np.repeat(np.arange(40), 100), label=np.repeat(np.arange(40) % 2, 100))
    code = f"""\
view = np.lib.stride_tricks.sliding_window_view
parts = [part for _, part in table.groupby("run")]
X = np.vstack([view(part.drop(columns=["run", "label"]).to_numpy(), 60, axis=0)[::2].mean(2) for part in parts])
y, runs = (np.repeat([part[name].iloc[0] for part in parts], 21) for name in ("label", "run"))
is_test = {held_out}
print({TREES}.fit(X[~is_test], y[~is_test]).score(X[is_test], y[is_test]))
"""
    result = audit(table, code)
    assert [each["code"] for each in result.findings if each["severity"] == "blocker"] == ["train_test_overlap"] * leaks


def test_a_numbered_shop_stays_as_it_is_when_the_future_is_changed(audit):
    code = """\
table = table[::-1]
table["before"] = table.groupby("shop").offers.shift(1)
table = table.dropna()
X, y, is_late = table[["offers", "before"]], table.sold, table.week > "2021"
print(LinearRegression().fit(X[~is_late], y[~is_late]).score(X[is_late], y[is_late]))
"""
    assert blocker(audit(shops_by_week(), code, time="week"), "temporal_leak")["line"] == line_of(code, "shift(1)")


@pytest.mark.parametrize("is_centred", [True, False])
def test_a_walk_forward_that_ends_with_a_few_rows_is_probed(audit, is_centred):
    code = f"""\
from sklearn.metrics import r2_score
table["smooth"] = table.level.rolling(5, center={is_centred}, min_periods=1).mean()
table["next"] = table.level.shift(-1)
X, y, predicted = table[["level", "smooth"]][:-1], table.next[:-1], []
for start in range(197, len(X), 50):
    predicted.extend(LinearRegression().fit(X[:start], y[:start]).predict(X[start : start + 50]))
print(r2_score(y[197:], predicted))
"""
    result = audit(
        pd.DataFrame({"day": pd.date_range("2020", periods=400), "level": noise(400).iloc[:, 0].cumsum()}), code
    )
    if is_centred:
        assert blocker(result, "temporal_leak")["line"] == line_of(code, "rolling")
    else:
        assert result.verdict == "PROCEED" and {"temporal_leak"} <= set(result.passed)


def test_frames_of_several_recordings_for_each_class_are_a_series(audit):
    takes = [recordings(memory=0.97).groupby("label").nth(slice(start, start + 50)) for start in (0, 50, 100)]
    result = audit(pd.concat(takes), ALL_COLUMNS + SPLIT + scored(TREES))
    assert not passes(result) and "temporal_leak" in [each["code"] for each in result.findings]


def test_dummies_that_end_many_rows_and_begin_one_are_no_windows():
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.integers(1, 48, (600, 3)), np.eye(3)[rng.integers(3, size=600)]])
    values[0, :3] = 1, 0, 0
    assert share_continued(values[:400], values[400:]) == 0


def test_a_split_by_speaker_does_not_shuffle_a_file_that_has_one_speaker_after_another(audit):
    rng, speakers = np.random.default_rng(0), np.repeat(np.arange(150), 8)
    labels = rng.integers(2, size=150)[speakers]
    voices = rng.normal(size=(150, 6))[speakers] + labels[:, None] + rng.normal(scale=0.3, size=(1200, 6))
    table = pd.DataFrame(voices).add_prefix("x").assign(speaker=speakers, label=labels)
    code = f"""\
is_new = table.speaker.isin(train_test_split(table.speaker.unique(), random_state=0)[1])
X, y = table.drop(columns=["speaker", "label"]), table.label
print({TREES}.fit(X[~is_new], y[~is_new]).score(X[is_new], y[is_new]))
"""
    assert passes(audit(table, code))


def applications(days_from_applying):
    """Each with a credit check at about each of those days. A default lowers those that come after applying."""
    rng, table = np.random.default_rng(0), noise(600)[["x0", "x1", "label"]].assign(applicant=range(600))
    table["applied"] = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(300, size=600), "D")
    checks = table.loc[table.index.repeat(len(days_from_applying))].reset_index(drop=True)
    days = np.tile(days_from_applying, 600) + rng.integers(20, size=len(checks))
    checks["checked"] = checks.applied + pd.to_timedelta(days, "D")
    checks["rating"] = rng.normal(size=len(checks)) + checks.label * np.where(days > 0, 2.2, 1)
    return table, checks[["applicant", "checked", "rating"]]


@pytest.mark.parametrize(
    ("days", "kept", "leaks"),
    [
        ((-120, -40, 200), "checks", True),
        ((-120, -40, 200), "checks[checks.checked < checks.applied]", False),
        ((-120, -40, 200), 'checks[checks.checked < "2024-01-01"]', False),  # the code has a moment of its own
        ((10, 100, 200), "checks", False),  # as after signing up
    ],
)
def test_a_date_inside_each_rows_history_is_taken_for_the_moment_of_prediction(audit, days, kept, leaks):
    code = f"""\
checks = pd.read_csv("more.csv").merge(table[["applicant", "applied"]])
table["latest"] = table.applicant.map({kept}.sort_values("checked").groupby("applicant").rating.last())
table = table.sort_values("applied")
X, y = table[["x0", "x1", "latest"]], table.label
X_train, X_test, y_train, y_test = train_test_split(X, y, shuffle=False)
{scored(LINEAR)}"""
    table, checks = applications(days)
    result = audit(table, code, checks)
    if leaks:
        shuffled = code.replace("shuffle=False", "random_state=0")
        assert blocker(audit(table, shuffled, checks), "temporal_leak")
        # Where all histories end in the same month, the date may be any, such as that of a last change of plan.
        ends = pd.Timestamp("2024-09-01") + pd.to_timedelta(checks.index % 30, "D")
        snapshot = audit(table, shuffled, checks.assign(checked=checks.checked.where(checks.index % 3 < 2, ends)))
        assert (snapshot.verdict, snapshot.confidence) == ("PROCEED", "LOW")
        finding = blocker(result, "temporal_leak")
        assert "from the column applied" in finding["message"] and finding["line"] == line_of(code, '"latest"] =')
        assert 0.6 < finding["corrected"]["accuracy"] < 0.75  # the earlier checks keep their worth
    elif min(days) > 0:  # that date is no moment of prediction, and there is no other
        assert result.verdict == "PROCEED" and "strong inputs (latest) may use later events" in str(result)
    else:
        assert passes(result)


@pytest.mark.parametrize(("as_of", "verdict"), [(None, "PROCEED"), ("applied", "REVISE_METHOD")])
def test_events_that_only_follow_a_date_closely_are_not_vouched_for_until_the_moment_is_named(audit, as_of, verdict):
    code = f"""\
table["mean"] = table.applicant.map(pd.read_csv("more.csv").groupby("applicant").rating.mean() / 2 + table.x2)
X, y = table[["x0", "x1", "mean"]], table.label
{SPLIT}{scored(LINEAR)}"""
    table, checks = applications((0, 1, 2))
    result = audit(table.assign(x2=noise(600).x2), code, checks, as_of=as_of)
    assert result.verdict == verdict and (as_of or "name the moment with `--as-of`" in str(result))


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_an_as_of_join_may_not_take_the_next_match(audit, direction):
    rng, days = np.random.default_rng(0), pd.date_range("2023-01-01", periods=60)
    table = make_table(600)[["x0", "x1", "label"]].assign(day=np.repeat(days, 10), pump=np.tile(list("abcdefghij"), 60))
    samples = table[["pump"]].assign(taken=table.day + pd.Timedelta(hours=20), iron=table.label + rng.normal(size=600))
    code = f"""\
table["day"], samples = pd.to_datetime(table.day), pd.read_csv("more.csv", parse_dates=["taken"])
table = pd.merge_asof(table, samples, left_on="day", right_on="taken", by="pump", direction="{direction}").dropna()
X, y = table[["x0", "x1", "iron"]], table.label
print({LINEAR}.fit(X[:400], y[:400]).score(X[400:], y[400:]))
"""
    result = audit(table, code, samples[samples.taken.dt.day % 3 > 0])
    if direction == "forward":
        assert blocker(result, "temporal_leak")["line"] == line_of(code, "merge_asof")
    else:
        assert passes(result)


@pytest.mark.parametrize("gap", [0, 40])
def test_a_walk_forward_may_not_train_on_labels_that_are_not_yet_known(audit, gap):
    rng = np.random.default_rng(1)
    table = walk(700).assign(**{name: rng.normal(size=700).cumsum().round(3) for name in "abc"})
    code = f"""\
from sklearn.metrics import accuracy_score
table["gain"] = table.price.shift(-40) - table.price
table = table.dropna()
X, y, calls = table[["a", "b", "c"]], table.gain > 0, []
for start in range(300, len(X), 15):
    model = KNeighborsClassifier(3).fit(X[: start - {gap}], y[: start - {gap}])
    calls.extend(model.predict(X[start : start + 15]))
print(accuracy_score(y[300:], calls))
"""
    result = audit(table, code)
    if gap:
        assert result.verdict == "PROCEED"
    else:
        finding = blocker(result, "temporal_leak")
        assert finding["line"] == line_of(code, ".fit(") and finding["corrected"]["accuracy"] < 0.62


def test_the_window_behind_an_input_is_named_and_not_the_last_one(audit):
    code = (
        'table["trend"] = table.price.rolling(7, center=True).mean()\ntable["gap"] = table.price - table.trend\n'
        'table["change"] = table.price.diff().shift(-1)\ntable = table.dropna()\n'
        'X, y = table[["price", "gap"]], table.change\n'
        "X_train, X_test, y_train, y_test = train_test_split(X, y, shuffle=False)\n" + scored("LinearRegression()")
    )
    assert blocker(audit(walk(), code), "temporal_leak")["line"] == line_of(code, "center=True")


@pytest.mark.parametrize("as_array", ["values", "to_numpy()"])
def test_a_shuffled_series_is_found_in_arrays_of_computed_inputs_and_labels(audit, as_array):
    code = f"""\
for days in (20, 40, 80):
    table[f"gain{{days}}"] = table.price.pct_change(days)
table["rises"] = table.price.shift(-30) > table.price
table = table[80:-30]
X, y, hits = table[["gain20", "gain40", "gain80"]].{as_array}, table.rises.values, []
for train, test in KFold(5, shuffle=True, random_state=0).split(X):
    hits.append(({TREES}.fit(X[train], y[train]).predict(X[test]) == y[test]).mean())
print(np.mean(hits))
"""
    assert blocker(audit(walk(1000), code), "temporal_leak")["line"] == line_of(code, "KFold(5")


def test_a_walk_forward_may_end_with_a_single_row(audit):
    code = """\
from sklearn.metrics import r2_score
table["next"], table["mean"] = table.price.shift(-1), table.price.expanding().mean()
table, predicted = table.dropna(), []
for start in range(298, 399, 50):
    known, new = table[:start], table[start : start + 50]
    predicted.extend(LinearRegression().fit(known[["price", "mean"]], known.next).predict(new[["price", "mean"]]))
print(r2_score(table.next[298:], predicted))
"""
    assert passes(audit(walk().round({"price": 0}), code, time="day"))


def test_shuffled_minutes_of_a_few_long_episodes_are_not_vouched_for(audit):
    minutes = np.arange(1000)
    table = make_table(1000).assign(at=pd.date_range("2024-01-01", periods=1000, freq="min"))
    table["label"] = (minutes % 400 // 50 == 4).astype(int)
    table["x0"] = (table.x0 + table.label).rolling(10, min_periods=1).mean()
    table["x1"] = table.x1.rolling(10, min_periods=1).mean()
    result = audit(table, 'X, y = table[["x0", "x1"]], table.label\n' + SPLIT + scored(TREES))
    assert not passes(result) and "The rows are a series by at" in str(result)


def test_a_panel_that_a_merge_shortens_by_a_year_keeps_its_rows(audit):
    rng = np.random.default_rng(0)
    keys = pd.DataFrame({"flat": np.tile(np.arange(700), 5), "year": np.repeat(np.arange(2019, 2024), 700)})
    table = keys.assign(
        rent=np.tile(rng.normal(700, 90, 700), 5).round() + keys.year, helped=rng.integers(2, size=3500)
    )
    late = keys.assign(late=(np.tile(rng.normal(size=700), 5) + rng.normal(size=3500) > 0).astype(int))
    code = f"""\
late = pd.read_csv("more.csv")
table = table.merge(late).merge(late.assign(year=late.year + 1), on=["flat", "year"], suffixes=("", "_before"))
past, latest = table[table.year < 2023], table[table.year == 2023]
columns = ["rent", "helped", "late_before"]
print({LINEAR}.fit(past[columns], past.late).score(latest[columns], latest.late))
"""
    result = audit(table, code, late)
    assert result.verdict == "PROCEED" and "as changed by the code" not in str(result)


@pytest.mark.parametrize("direction", ["nearest", "backward"])
def test_an_as_of_join_of_sorted_applications_with_their_checks(audit, direction):
    rng = np.random.default_rng(0)
    table = make_table(900).assign(person=range(900))
    table["applied"] = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(500, size=900), "D")
    checks = table.loc[table.index.repeat(3), ["person", "applied", "label"]]
    days = np.repeat(-rng.integers(5, 175, 900), 3) + np.tile([-180, 0, 180], 900)
    checks["checked"] = checks.pop("applied") + pd.to_timedelta(days, "D")
    risk = checks.pop("label") * (days > 0)
    checks = checks.assign(score=rng.normal(-3 * risk), use=rng.normal(risk), debts=rng.poisson(1 + risk))
    code = f"""\
table = table.assign(applied=pd.to_datetime(table.applied)).sort_values("applied")
checks = pd.read_csv("more.csv", parse_dates=["checked"]).sort_values("checked")
table = pd.merge_asof(table, checks, left_on="applied", right_on="checked", by="person", direction="{direction}")
past, latest = table[table.applied < "2024-01-01"], table[table.applied >= "2024-01-01"]
columns = ["x4", "score", "use", "debts"]
print({LINEAR}.fit(past[columns], past.label).score(latest[columns], latest.label))
"""
    result = audit(table, code, checks)
    if direction == "nearest":
        assert blocker(result, "temporal_leak")["line"] == line_of(code, "merge_asof")
    else:
        assert "temporal_leak" in result.passed


@pytest.mark.parametrize("is_strong", [True, False])
def test_a_strong_count_of_dated_events_is_not_vouched_for_without_a_moment(audit, is_strong):
    rng = np.random.default_rng(0)
    table = make_table(600).assign(person=range(600))
    people = np.repeat(table.person, rng.poisson(2 + 3 * is_strong * table.label))
    events = pd.DataFrame({"person": people})
    events["day"] = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(500, size=len(events)), "D")
    code = 'table["calls"] = table.person.map(pd.read_csv("more.csv").person.value_counts()).fillna(0)\n'
    result = audit(table, code + 'X, y = table[["x4", "calls"]], table.label\n' + SPLIT + scored(LINEAR), events)
    assert ("strong inputs (calls) may use later events" in str(result)) == is_strong


def test_a_file_that_is_sorted_by_a_target_with_ties_is_no_series_on_a_log_scale(audit):
    table = make_table()
    prices = 1000 * np.exp(5 + 0.2 * (table.x0 + np.random.default_rng(5).normal(size=len(table)))).round()
    code = f"""from sklearn.metrics import r2_score
X, y = table.drop(columns="label"), np.log1p(table.label)
{SPLIT}print(r2_score(np.expm1(y_test), np.expm1(LinearRegression().fit(X_train, y_train).predict(X_test))))
"""
    assert passes(audit(table.assign(label=prices).sort_values("label"), code))


@pytest.mark.parametrize("step", [1, 7])
@pytest.mark.parametrize("third", ["shift(3)", "shift(-1)"])
def test_a_walk_forward_of_a_few_rows_of_lags_at_a_time(audit, step, third):
    code = f"""\
prices = pd.read_csv("data.csv", index_col="day", parse_dates=True).price
lags = pd.concat({{"one": prices.shift(1), "two": prices.shift(2), "three": prices.{third}}}, axis=1).dropna()
y, errors = prices.loc[lags.index], []
for start in range(len(y) - 42, len(y), {step}):
    model = LinearRegression().fit(lags.iloc[:start], y.iloc[:start])
    errors.extend(abs(y.iloc[start : start + {step}] - model.predict(lags.iloc[start : start + {step}])))
print("MAE", np.mean(errors))
"""
    result = audit(walk(200), code)
    if third == "shift(3)":
        assert passes(result)
    else:
        assert blocker(result, "temporal_leak")


@pytest.mark.parametrize(("days", "verdict"), [(7, "PROCEED"), (1000, "REVISE_METHOD")])
def test_a_first_day_that_all_rows_share_is_no_moment_of_prediction(audit, days, verdict):
    rng, start = np.random.default_rng(0), pd.Timestamp("2024-02-05")
    learners = make_table(300).assign(learner=range(300), enrolled=start)
    sessions = pd.DataFrame({"learner": rng.integers(300, size=4000), "minutes": rng.gamma(4, size=4000)})
    sessions["day"] = start + pd.to_timedelta(rng.integers(60, size=4000), "D")
    code = f"""\
sessions = pd.read_csv("more.csv", parse_dates=["day"])
early = sessions[sessions.day < pd.Timestamp("2024-02-05") + pd.Timedelta(days={days})]
table["minutes"] = table.learner.map(early.groupby("learner").minutes.sum()).fillna(0)
X, y = table[["x0", "x1", "minutes"]], table.label
"""
    result = audit(learners, code + SPLIT + scored(LINEAR), sessions)
    assert result.verdict == verdict and (days > 60 or "name the moment of prediction" in str(result))


@pytest.mark.parametrize(
    "made",
    [
        "table = table.assign(\n    lag=table.price.shift(1),\n"
        "    made=table.price.rolling(5, center=True).mean(),\n)\n",
        "table = pd.DataFrame({\n    'price': table.price,\n    'lag': table.price.shift(1),\n"
        "    'made': table.price.rolling(5, center=True).mean(),\n})\n",
    ],
    ids=["assign", "constructor"],
)
def test_of_several_columns_in_one_call_the_line_is_that_of_the_window(audit, made):
    code = (
        made + 'table["next"] = table.price.shift(-1)\ntable = table.dropna()\n'
        'X, y = table[["lag", "made"]], table.next\n'
        "X_train, X_test, y_train, y_test = train_test_split(X, y, shuffle=False)\n" + scored("LinearRegression()")
    )
    assert blocker(audit(walk(), code), "temporal_leak")["line"] == line_of(code, "center=True")


@pytest.mark.parametrize(("window", "leaks"), [("shift().expanding().mean()", False), ("rolling(3).mean()", True)])
def test_a_panel_that_is_stacked_from_a_wide_table_and_forecast_month_by_month(audit, window, leaks):
    levels = np.random.default_rng(0).normal(size=(45, 40)).cumsum(axis=1).round(3)
    code = f"""\
panel = table.set_index("shop").rename_axis(columns="month").stack().rename("sold").reset_index()
panel["month"] = panel.month.astype(int)
panel["last"] = panel.groupby("shop").sold.shift()
panel["usual"] = panel.groupby("shop").sold.transform(lambda sold: sold.{window})
panel, inputs, errors = panel.dropna(), ["last", "usual"], []
for month in range(34, 40):
    earlier, now = panel[panel.month < month], panel[panel.month == month]
    errors.extend(abs(now.sold - LinearRegression().fit(earlier[inputs], earlier.sold).predict(now[inputs])))
print("MAE", np.mean(errors))
"""
    result = audit(pd.DataFrame(levels).reset_index(names="shop"), code)
    assert result.verdict != "PROCEED" if leaks else passes(result)
    assert "train_test_overlap" in result.passed


@pytest.mark.parametrize("counted", ["calls", 'calls[calls.day < "2024-04-01"]'])
@pytest.mark.parametrize("is_listed_apart", [False, True])
def test_events_after_the_day_of_the_outcome_are_too_late_for_any_prediction(audit, tmp_path, counted, is_listed_apart):
    rng, table, start = (
        np.random.default_rng(0),
        make_table(600).assign(customer=range(600)),
        pd.Timestamp("2024-01-01"),
    )
    table["left"] = pd.Series(start + pd.to_timedelta(rng.integers(100, 200, 600), "D")).where(table.label == 1)
    calls = pd.DataFrame({"customer": rng.integers(600, size=3000)})
    calls["day"] = start + pd.to_timedelta(rng.integers(300, size=3000), "D")
    leavers = table.dropna()[["customer", "left"]]
    leavers.to_csv(tmp_path / "leavers.csv", index=False)
    calls = pd.concat([calls, leavers.assign(day=leavers.left + pd.Timedelta(days=9)).drop(columns="left")])
    code = 'table["label"] = table.customer.isin(pd.read_csv("leavers.csv").customer)\n' * is_listed_apart
    code += f"""\
calls = pd.read_csv("more.csv", parse_dates=["day"])
table["calls"] = table.customer.map({counted}.groupby("customer").size()).fillna(0)
X, y = table[["x0", "x1", "calls"]], table.label
"""
    result = audit(table.drop(columns=["left", "label"] * is_listed_apart), code + SPLIT + scored(LINEAR), calls)
    if counted == "calls":
        finding = blocker(result, "temporal_leak")
        assert "whose date is left" in finding["message"] and finding["line"] == line_of(code, '"calls"] =')
    else:
        assert passes(result)


def test_a_prediction_some_days_after_each_rows_date_is_not_blocked(audit):
    code = f"""\
checks = pd.read_csv("more.csv", parse_dates=["checked"]).merge(table[["applicant", "applied"]])
early = checks[checks.checked < pd.to_datetime(checks.applied) + pd.Timedelta(days=60)]
table["mean"] = table.applicant.map(early.groupby("applicant").rating.mean())
X, y = table[["x0", "x1", "mean"]], table.label
{SPLIT}{scored(LINEAR)}"""
    table, checks = applications((-120, -40, 30, 100))
    result = audit(table, code, checks)
    assert (result.verdict, result.confidence) == ("PROCEED", "LOW")


def test_days_that_are_filled_in_from_later_ones_are_not_vouched_for(audit):
    code = """\
prices = pd.read_csv("data.csv", index_col="day", parse_dates=True).price.asfreq("D", method="bfill")
table = pd.DataFrame({"y": prices, "one": prices.shift(1), "two": prices.shift(2)}).dropna()
X, y = table[["one", "two"]], table.y
X_train, X_test, y_train, y_test = X[:300], X[300:], y[:300], y[300:]
"""
    assert not passes(audit(walk().sample(frac=0.8, random_state=0).sort_index(), code + scored("LinearRegression()")))


@pytest.mark.parametrize("drifts", [True, False])
def test_dated_rows_that_are_no_series_are_not_vouched_for_if_the_latest_follow_another_rule(audit, drifts):
    table = make_table(1500).assign(day=pd.date_range("2015-01-01", periods=1500), version=np.arange(1500) // 300)
    is_new = drifts & (table.version == 4)
    table["label"] = (np.where(is_new, table.x1, table.x0) + 0.3 * table.x4 > 0).astype(int)
    result = audit(table, 'X, y = table[["x0", "x1", "version"]], table.label\n' + SPLIT + scored(TREES))
    assert result.verdict == "PROCEED" and (result.confidence == "LOW") == drifts
    assert ("The latest rows by day are unlike the earlier ones" in str(result)) == drifts


@pytest.mark.parametrize(("growth", "leaks"), [(3.2, True), (0, False)])
def test_a_dated_series_that_loses_much_skill_on_its_last_stretch(audit, growth, leaks):
    """The noise is so large that the errors do not double."""
    rng, days = np.random.default_rng(0), np.arange(2000)
    table = pd.DataFrame({"day": pd.date_range("2015-01-01", periods=2000), "age": days // 100})
    table["warmth"] = np.sin(days / 20)
    table["hired"] = 2 * table.warmth + growth * (days / 2000) ** 4 + rng.normal(size=2000) * 1.2
    model = "ExtraTreesRegressor(20, min_samples_leaf=10, random_state=0)"
    result = audit(table, 'X, y = table[["warmth", "age"]], table.hired\n' + SPLIT + scored(model))
    if leaks:
        finding = blocker(result, "temporal_leak")
        assert "Trained on the earlier rows alone" in finding["message"]
        assert finding["corrected"]["r2"] < finding["reported"]["r2"] - 0.1
    else:
        assert result.verdict == "PROCEED"


def test_a_panel_may_have_a_series_for_each_product_in_each_shop(audit):
    rng = np.random.default_rng(0)
    weeks = pd.date_range("2020-01-06", periods=100, freq="7D")
    table = pd.MultiIndex.from_product([range(6), range(5), weeks], names=["shop", "product", "week"]).to_frame()
    table["age"], table["sold"] = np.tile(np.arange(100), 30), rng.normal(size=(30, 100)).cumsum(axis=1).ravel()
    code = 'X, y = table[["shop", "product", "age"]], table.sold\n' + SPLIT
    result = audit(table, code + scored("ExtraTreesRegressor(20, random_state=0)"))
    assert "The rows are a series by week" in blocker(result, "temporal_leak")["message"]


@pytest.mark.parametrize(("others", "verdict"), [(0, "REVISE_METHOD"), (0.6, "PROCEED")])
def test_later_events_that_only_one_class_has_show_that_a_date_is_the_moment(audit, others, verdict):
    rng, table = np.random.default_rng(0), make_table(1200)
    table["stay"], table["left"] = table.index, pd.Timestamp("2023-01-01") + pd.to_timedelta(table.index % 365, "D")
    earlier, later = table.loc[table.index.repeat(3)], table[(table.label == 1) | (rng.random(1200) < others)]
    bills = pd.concat([earlier.assign(days=-rng.integers(10, 400, len(earlier))), later.assign(days=20)])
    bills = bills.assign(billed=bills.left + pd.to_timedelta(bills.days, "D"), amount=rng.random(len(bills)))
    if others:  # all histories end in the same month
        ends = pd.Timestamp("2024-06-01") + pd.to_timedelta(rng.integers(30, size=len(bills)), "D")
        bills["billed"] = np.where(bills.days > 0, ends, bills.billed)
    code = 'table["total"] = table.stay.map(pd.read_csv("more.csv").groupby("stay").amount.sum())\n'
    code += 'X, y = table[["x0", "total"]], table.label\n' + SPLIT + scored(LINEAR)
    result = audit(table, code, bills[["stay", "billed", "amount"]])
    assert result.verdict == verdict and "Inputs are made from the future (total)" in str(result)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_walk_forward_on_arrays_does_not_take_a_row_for_the_one_that_its_label_comes_from(audit, library):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"day": np.tile(pd.date_range("2022-01-01", periods=400), 6), "site": np.arange(2400) // 400})
    table["load"] = (rng.normal(size=(6, 400)).cumsum(axis=1).ravel() + 100).round(2)
    sides = {
        "pandas": "table[table.day < start], table[table.day.between(start, end)]",
        "polars": 'rows.filter(pl.col("day") < start), rows.filter(pl.col("day").is_between(start, end))',
    }
    code = f"""\
import polars as pl
own = table.groupby("site").load
table = table.assign(day=pd.to_datetime(table.day), next=own.shift(-1), change=own.diff() / 3).dropna()
rows = pl.DataFrame({{name: table[name].to_numpy() for name in table}})
for start in pd.date_range("2022-08-01", periods=8, freq="20D"):
    end = start + pd.Timedelta(days=19)
    fit, live = {sides[library]}
    model = LinearRegression().fit(fit[["load", "change"]].to_numpy(), fit["next"].to_numpy())
    print(model.score(live[["load", "change"]].to_numpy(), live["next"].to_numpy()))
"""
    result = audit(table, code)
    assert result.verdict == "PROCEED" and "the split shuffles" not in str(result)


@pytest.mark.parametrize("is_shuffled", [True, False])
def test_the_cycles_left_of_one_machine_after_another_are_a_series(audit, is_shuffled):
    rng, left = np.random.default_rng(0), np.tile(np.arange(150)[::-1], 12)
    table = pd.DataFrame(np.repeat(rng.normal(size=(12, 2)), 150, axis=0), columns=["x0", "x1"])
    table += np.outer(left, [0.01, -0.005]) + rng.normal(0, 0.01, (1800, 2))
    code = f"{ALL_COLUMNS}X_train, X_test, y_train, y_test = train_test_split(X, y, shuffle={is_shuffled})\n"
    result = audit(table.assign(label=left), code + scored("ExtraTreesRegressor(20, random_state=0)"))
    assert blocker(result, "temporal_leak") if is_shuffled else result.verdict == "PROCEED"
