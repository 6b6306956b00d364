"""Ways to score a model other than handing its test predictions straight to a metric."""

import numpy as np
import pandas as pd
import pytest
from scripts import SPLIT, blocker, line_of, noise, passes, scored

MAE = "from sklearn.metrics import mean_absolute_error, recall_score\n"
FOREST = "ExtraTreesRegressor(20, random_state=0)"
LAGS = 'for lag in (1, 2, 3):\n    table[f"lag{lag}"] = table.groupby("shop").sold.shift(lag)\n'
COLUMNS = '["lag1", "lag2", "lag3"]'
WINDOWS = "series = table.sold.to_numpy()\nX = np.array([series[at : at + 7] for at in range(len(series) - 10)])\n"
BY_HAND = 'print("MAE", np.abs(LinearRegression().fit(X[:400], y[:400]).predict(X[400:]) - y[400:]).mean())\n'


def sales(shops=1, days=540):
    rng = np.random.default_rng(0)
    level = 80 + np.cumsum(rng.normal(size=(shops, days)), axis=1) + rng.normal(size=(shops, days))
    dates = np.tile(pd.date_range("2021-01-01", periods=days), shops)
    return pd.DataFrame({"day": dates, "shop": np.repeat(np.arange(shops), days), "sold": level.ravel()})


def prices(copies=1):
    table = noise(300).drop(columns="label")
    table["price"] = np.exp(8 + 0.3 * table.x0 + np.random.default_rng(5).normal(0, 0.2, 300))
    return pd.concat([table] * copies).sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    ("table", "inputs"),
    [
        (sales(), LAGS + f"table = table.dropna()\nX, y = table[{COLUMNS}], table.sold\n"),
        (sales(), LAGS + f"table = table.dropna().reset_index()\nX, y = table[{COLUMNS}], table.sold\n"),
        (sales(), WINDOWS + "y = series[7:-3]\n"),
        (sales().round({"sold": 0}), WINDOWS + "X, y = X / 100, series[7:-3] / 100\n"),
        (
            sales(shops=4, days=140),
            LAGS + 'table = table.dropna().sort_values(["day", "shop"]).reset_index()\n'
            f"X, y = table[{COLUMNS}].values, table.sold.values\n",
        ),
    ],
    ids=["frame", "new index", "windows", "rounded and rescaled", "panel"],
)
def test_a_forecast_from_lags_passes_when_its_errors_are_computed_by_hand(audit, table, inputs):
    result = audit(table, inputs + BY_HAND)
    assert passes(result) and "mae" in result.metrics


def test_the_window_of_a_forecast_of_several_days_is_not_its_future(audit):
    code = MAE + WINDOWS + "y = np.array([series[at + 7 : at + 10] for at in range(len(X))])\n"
    code += "print(mean_absolute_error(y[403:], LinearRegression().fit(X[:400], y[:400]).predict(X[403:])))\n"
    assert audit(sales(), code).verdict == "PROCEED"


@pytest.mark.parametrize(
    "score", ["mean_absolute_error(test.sold, test.fitted)", "(test.sold - test.fitted).abs().mean()"]
)
def test_a_slice_of_the_predictions_for_all_rows_is_judged_like_any_test_set(audit, score):
    def scored_after(split, columns, model):
        return (
            f'{MAE}{LAGS}table = table.dropna()\ntable["t"] = np.arange(len(table))\ntrain = {split}\n'
            f'table["fitted"] = {model}.fit(train[{columns}], train.sold).predict(table[{columns}])\n'
            f'test = table.drop(train.index)\nprint("MAE", {score})\n'
        )

    assert passes(audit(sales(), scored_after("table[:400]", COLUMNS, "LinearRegression()")))
    shuffled = scored_after("table.sample(frac=0.8, random_state=0)", '["t"]', FOREST)
    finding = blocker(audit(sales(), shuffled), "temporal_leak")
    assert finding["corrected"]["mae"] > 2 * finding["reported"]["mae"]


def test_overlapping_test_windows_of_a_walk_forward_are_no_random_splits(audit):
    code = (
        f"{MAE}{WINDOWS}y, errors = series[7:-3], []\nfor cut in range(250, 440, 20):\n"
        "    predicted = LinearRegression().fit(X[:cut], y[:cut]).predict(X[cut : cut + 60])\n"
        "    errors.append(mean_absolute_error(y[cut : cut + 60], predicted))\nprint(np.mean(errors))\n"
    )
    result = audit(sales(), code)
    assert passes(result) and "selection_on_test" not in [finding["code"] for finding in result.findings]
    assert blocker(audit(sales(), code.replace("np.mean(errors)", "min(errors)")), "selection_on_test")


@pytest.mark.parametrize(
    "score", ["mean_absolute_error(np.exp(y_test), dollars)", "(np.exp(y_test) - dollars).abs().mean()"]
)
def test_the_honest_error_of_a_model_of_log_prices_is_in_dollars_too(audit, score):
    code = MAE + 'X, y = table.drop(columns="price"), np.log(table.price)\n' + SPLIT
    code += f'dollars = np.exp({FOREST}.fit(X_train, y_train).predict(X_test))\nprint("MAE", {score})\n'
    honest = audit(prices(), code)
    assert passes(honest)
    finding = blocker(audit(prices(copies=4), code), "duplicate_rows")
    assert finding["corrected"]["mae"] == pytest.approx(honest.metrics["mae"], rel=0.25)


def test_the_honest_recall_is_at_the_cut_off_that_the_code_uses(audit):
    code = MAE + 'X, y = table.drop(columns="price"), (table.price > 3800).astype(int)\n' + SPLIT
    code += "chances = ExtraTreesClassifier(50, random_state=0).fit(X_train, y_train).predict_proba(X_test)[:, 1]\n"
    findings = [
        blocker(audit(prices(copies=2), code + f"print(recall_score(y_test, chances > {cut}))\n"), "duplicate_rows")
        for cut in (0.15, 0.5)
    ]
    assert findings[0]["corrected"]["recall"] > findings[1]["corrected"]["recall"] + 0.2


def test_the_honest_error_is_in_dollars_where_the_folds_are_put_together_first(audit):
    code = (
        f'{MAE}X, y, logs = table.drop(columns="price"), np.log(table.price), np.zeros(len(table))\n'
        "for train, test in KFold(4, shuffle=True, random_state=0).split(X):\n"
        f"    logs[test] = {FOREST}.fit(X.iloc[train], y.iloc[train]).predict(X.iloc[test])\n"
        "print(mean_absolute_error(table.price, np.exp(logs)))\n"
    )
    finding = blocker(audit(prices(copies=3), code), "duplicate_rows")
    assert finding["corrected"]["mae"] == pytest.approx(audit(prices(), code).metrics["mae"], rel=0.25)


def test_a_test_file_with_other_columns_gives_low_with_that_reason(audit):
    table, more = prices(), prices()[["x0", "price"]] * 1.01
    code = 'more = pd.read_csv("more.csv")\n'
    code += 'print(LinearRegression().fit(table[["x0"]], table.price).score(more[["x0"]], more.price))\n'
    result = audit(table, code, more[:200])
    assert result.confidence == "LOW" and "not found in the training rows' table" in str(result)


@pytest.mark.parametrize(("start", "overlap"), [(300, None), (200, "100 of 200 test rows")])
def test_a_slice_overlaps_the_training_rows_by_position_and_not_by_looks(audit, start, overlap):
    code = 'X, y = table[["x0", "x1"]].round(1), table.x0 + table.x2\nfrom sklearn.metrics import r2_score\n'
    code += f"print(r2_score(y[{start}:], LinearRegression().fit(X[:300], y[:300]).predict(X)[{start}:]))\n"
    messages = [each["message"] for each in audit(noise(400), code).findings if each["code"] == "train_test_overlap"]
    assert [message[: len(overlap or "")] for message in messages] == ([overlap] if overlap else [])


def test_the_honest_score_of_a_model_for_each_shop_is_over_all_shops(audit):
    def per_shop(mean):
        return (
            "from sklearn.metrics import r2_score\nscored, columns = [], ['lag', 'mean']\n"
            'for _, shop in table.groupby("shop"):\n'
            f'    shop["lag"] = shop.sold.shift()\n    shop["mean"] = {mean}\n'
            "    train, test = shop[1:110], shop[110:]\n"
            "    model = LinearRegression().fit(train[columns], train.sold)\n"
            "    scored.append(test.assign(fit=model.predict(test[columns])))\n"
            "print(r2_score(pd.concat(scored).sold, pd.concat(scored).fit))\n"
        )

    table = sales(shops=6, days=140)
    honest = audit(table, per_shop("shop.sold.ewm(span=3).mean().shift()")).metrics["r2"]
    finding = blocker(audit(table, per_shop("shop.sold.ewm(span=3).mean()")), "temporal_leak")
    assert finding["corrected"]["r2"] == pytest.approx(honest, abs=0.02)


def test_the_honest_score_keeps_what_the_training_rows_say_of_a_mean_label(audit):
    rng = np.random.default_rng(0)
    users = rng.integers(80, size=1200)
    table = pd.DataFrame({"user": users, "rating": rng.normal(size=80)[users] + rng.normal(size=1200)})
    code = 'table["usual"] = table.groupby("user").rating.transform("mean")\nX, y = table[["usual"]], table.rating\n'
    finding = blocker(audit(table, code + SPLIT + scored("LinearRegression()")), "preprocessing_leak")
    assert 0.3 < finding["corrected"]["r2"] < finding["reported"]["r2"]


def test_the_mean_of_a_repeated_holdout_is_no_pick_of_the_best(audit):
    code = 'X, y, scores = table[["x0", "x1"]], table.price, []\nfor seed in range(20):\n'
    code += "    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=seed)\n"
    code += "    scores.append(LinearRegression().fit(X_train, y_train).score(X_test, y_test))\n"
    assert audit(prices(), code + "print(np.mean(scores))\n").confidence == "HIGH"
    assert blocker(audit(prices(), code + "print(max(scores))\n"), "selection_on_test")


def test_a_prediction_that_is_shrunk_to_the_mean_leaves_its_labels_alone(audit):
    code = MAE + 'X, y = table.drop(columns="price"), table.price\n' + SPLIT
    code += f"shrunk = 0.5 * {FOREST}.fit(X_train, y_train).predict(X_test) + 1500\n"
    code += "print(mean_absolute_error(y_test, shrunk))\n"
    finding = blocker(audit(prices(copies=4), code), "duplicate_rows")
    assert finding["corrected"]["mae"] == pytest.approx(audit(prices(), code).metrics["mae"], rel=0.2)


def test_a_saved_model_is_not_loaded_into_one_of_another_kind():
    from sklearn.linear_model import LinearRegression, Ridge

    from grd_jupyter.instrument.replay import EstimatorFit

    saved, model = Ridge().fit([[0], [1]], [0, 1]), LinearRegression()
    with pytest.raises(TypeError):
        EstimatorFit(model, "", {}).take_over(saved)
    assert not hasattr(model, "coef_")


def weak_classes(rows=800):
    table = noise(rows)
    return table.assign(label=(table.x0 + np.random.default_rng(7).normal(0, 1.2, rows) > 1).astype(int))


@pytest.mark.parametrize(("rows", "is_right"), [("len(y_test)", True), ("170", False)])
def test_a_test_score_that_beats_the_predictions_is_not_assured(audit, rows, is_right):
    code = 'X, y = table.drop(columns="label"), table.label\n' + SPLIT
    code += "predicted = LogisticRegression().fit(X_train, y_train).predict(X_test)\n"
    code += f'f1_score(y_test, predicted)\nprint(f"Test accuracy: {{(predicted == y_test).sum() / {rows}:.4f}}")\n'
    result = audit(weak_classes(), code)
    assert any("at best" in each["message"] for each in result.findings) != is_right
    assert is_right or not passes(result)


@pytest.mark.parametrize(("printed", "epoch"), [("accuracy 0.77", 0.7664), ("accuracy 0.7697", 0.7697)])
def test_a_number_that_two_epochs_round_to_is_the_last_ones(printed, epoch):
    from grd_jupyter.critic.scores.by_hand import _reported_epoch
    from grd_jupyter.critic.scores.printed import PrintedNumbers
    from grd_jupyter.critic.trace.model import EpochScores

    history = EpochScores(name="accuracy", values=(0.6, 0.7697, 0.7664), prediction=0, truth=np.zeros(3))
    assert _reported_epoch(history, PrintedNumbers(printed), {}) == epoch


def test_the_honest_score_has_the_rows_that_a_sampler_removes(audit):
    start = "from imblearn.combine import SMOTEENN\nfrom imblearn.pipeline import make_pipeline\n"
    start += 'X, y = table.drop(columns="label"), table.label\n'
    start += "sampler, model = SMOTEENN(random_state=0), ExtraTreesClassifier(20, random_state=0)\n"
    end = 'print(cross_val_score(model, X, y, cv=KFold(5, shuffle=True, random_state=0), scoring="f1").mean())\n'
    honest = audit(weak_classes(), start + "model = make_pipeline(sampler, model)\n" + end).metrics["f1"]
    finding = blocker(audit(weak_classes(), start + "X, y = sampler.fit_resample(X, y)\n" + end), "train_test_overlap")
    assert finding["corrected"]["f1"] == pytest.approx(honest, abs=0.04)


def test_the_honest_score_keeps_what_the_training_labels_say_of_a_category(audit):
    rng = np.random.default_rng(0)
    towns, codes = rng.integers(8, size=1200), rng.integers(500, size=1200)
    table = pd.DataFrame({"town": towns, "code": codes, "label": (towns + rng.normal(0, 3, 1200) > 3.5).astype(int)})

    def encoded_by(rows):
        return (
            "train, test = train_test_split(table, random_state=0)\n"
            f"rates = {{name: {rows}.groupby(name).label.mean() for name in ('town', 'code')}}\n"
            "def encode(side):\n"
            "    return pd.DataFrame({f'{name}_rate': side[name].map(rates[name]) for name in rates}).fillna(0.5)\n"
            "X_train, X_test, y_train, y_test = encode(train), encode(test), train.label, test.label\n"
        ) + scored("LogisticRegression()")

    honest = audit(table, encoded_by("train")).metrics["accuracy"]
    finding = blocker(audit(table, encoded_by("table")), "preprocessing_leak")
    assert finding["corrected"]["accuracy"] == pytest.approx(honest, abs=0.05)


def test_a_score_of_all_rows_is_blamed_on_its_own_line_where_the_fit_left_some_out(audit):
    code = 'X, y = table.drop(columns="label"), table.label\n'
    code += "model = ExtraTreesClassifier(20, random_state=0).fit(X[:600], y[:600])\nprint(model.score(X, y))\n"
    assert blocker(audit(weak_classes(), code), "train_test_overlap")["line"] == line_of(code, "model.score")
