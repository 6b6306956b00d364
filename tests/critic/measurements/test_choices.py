"""Models, settings and cut-offs that are chosen on the test rows."""

import numpy as np
import pandas as pd
import pytest
from helpers import make_table
from scripts import ALL_COLUMNS, LINEAR, SPLIT, TREES, blocker, line_of, noise, passes, scored

from grd_jupyter.critic.scores import unobserved
from grd_jupyter.critic.scores.printed import PrintedNumbers
from grd_jupyter.critic.trace.call_matching import is_function_of


def test_a_winner_that_is_announced_by_name_is_corrected_by_choosing_on_other_rows(audit):
    code = (
        f"{ALL_COLUMNS}{SPLIT}"
        "scores = {k: KNeighborsClassifier(k).fit(X_train, y_train).score(X_test, y_test) for k in range(1, 30)}\n"
        'print("best k:", max(scores, key=scores.get))\n'
    )
    finding = blocker(audit(noise(200), code), "selection_on_test")
    assert finding["corrected"]["accuracy"] < finding["reported"]["accuracy"] - 0.02


def test_nested_cross_validation_by_hand_is_sound(audit):
    code = f"""{ALL_COLUMNS}scores = []
for train, test in KFold(3, shuffle=True, random_state=0).split(X):
    X_train, y_train = X.iloc[train], y.iloc[train]
    k = max(range(1, 18, 2), key=lambda k: cross_val_score(KNeighborsClassifier(k), X_train, y_train, cv=3).mean())
    scores.append(KNeighborsClassifier(k).fit(X_train, y_train).score(X.iloc[test], y.iloc[test]))
print(np.mean(scores))
"""
    assert passes(audit(make_table(300), code))


def test_a_setting_that_is_typed_in_after_a_sweep_on_the_test_rows(audit):
    sweep = (
        f"{ALL_COLUMNS}{SPLIT}"
        "scores = {k: KNeighborsClassifier(k).fit(X_train, y_train).score(X_test, y_test) for k in range(1, 40, 4)}\n"
    )
    assert audit(make_table(300), sweep).confidence == "LOW"
    finding = blocker(audit(make_table(300), sweep + scored("KNeighborsClassifier(33)")), "selection_on_test")
    assert "has the settings of one of the better ones" in finding["message"]


def test_a_perfect_class_in_a_report_does_not_announce_the_best_of_a_later_plot(audit):
    code = "from sklearn.datasets import load_iris\nX, y = load_iris(return_X_y=True)\n" + SPLIT
    code += "print(classification_report(y_test, KNeighborsClassifier(60).fit(X_train, y_train).predict(X_test)))\n"
    code += "errors = []\nfor k in range(1, 30):\n    model = KNeighborsClassifier(k).fit(X_train, y_train)\n"
    code += "    errors.append(np.mean(model.predict(X_test) != y_test))\n"
    assert audit(make_table(20), code).verdict == "PROCEED"


def test_the_best_of_many_small_random_holdouts(audit):
    seeds = f"""{SPLIT}{scored(LINEAR)}
def score(seed):
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.07, random_state=seed)
    return {LINEAR}.fit(X_train, y_train).score(X_test, y_test)
scores = [score(seed) for seed in range(40)]
print(max(scores), "with seed", np.argmax(scores))
"""
    finding = blocker(audit(make_table(), ALL_COLUMNS + seeds), "selection_on_test")
    assert "random splits" in finding["message"] and finding["corrected"]["accuracy"] < 0.9


def test_a_number_in_a_printed_array_does_not_announce_a_winner():
    shown = PrintedNumbers("array([[0.07857143, 0.85      , 0.995     ],\naccuracy: 0.995\n[0.9, 0.995]")
    assert shown.count(0.99545) == 2


@pytest.mark.parametrize(
    ("table", "severity"), [(make_table(3000), "warning"), (noise(164), "blocker")], ids=["signal", "noise"]
)
def test_the_best_of_several_kinds_of_model_is_blocked_only_if_picking_it_lifts_the_score(audit, table, severity):
    code = (
        "from sklearn import linear_model, naive_bayes, svm, tree\n"
        f"models = [{TREES}, KNeighborsClassifier(), KNeighborsClassifier(1), naive_bayes.GaussianNB(),\n"
        "    svm.SVC(), tree.DecisionTreeClassifier(random_state=0), linear_model.RidgeClassifier()]\n"
        f"{ALL_COLUMNS}{SPLIT}"
        "print(max([model.fit(X_train, y_train).score(X_test, y_test) for model in models]))\n"
    )
    result = audit(table, code)
    assert [each["severity"] for each in result.findings if each["code"] == "selection_on_test"] == [severity]


def test_a_sweep_is_not_taken_for_a_search_over_splits_because_another_split_follows(audit):
    code = (
        f"{ALL_COLUMNS}{SPLIT}"
        "print(max(KNeighborsClassifier(k).fit(X_train, y_train).score(X_test, y_test) for k in range(1, 12)))\n"
        + SPLIT.replace("=0", "=1")
        + scored(LINEAR)
    )
    assert "scored on the same rows" in blocker(audit(noise(164), code), "selection_on_test")["message"]


def test_a_later_fold_with_an_equal_score_does_not_announce_the_best_of_some_splits(audit):
    code = (
        f"{ALL_COLUMNS}scores = []\nfor seed in range(6):\n"
        "    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=80, random_state=seed)\n"
        f"    scores.append({LINEAR}.fit(X_train, y_train).score(X_test, y_test))\n"
        f"folds = cross_val_score({LINEAR}, X, y, cv=4)\n"
        'assert max(scores) in folds\nprint("accuracy", np.mean(scores), folds)\n'
    )
    assert audit(make_table(320, seed=6), code).verdict == "PROCEED"


@pytest.mark.parametrize(
    ("rival", "severity"), [(LINEAR, "warning"), ("ExtraTreesClassifier(1, random_state=0)", "blocker")]
)
def test_a_harmless_sweep_blocks_only_if_its_winner_is_the_best_model(audit, rival, severity):
    code = f"{ALL_COLUMNS}{SPLIT}"
    code += "print(max(KNeighborsClassifier(k).fit(X_train, y_train).score(X_test, y_test) for k in range(1, 12)))\n"
    result = audit(make_table(3000), code + f"rival = {rival}.fit(X_train, y_train).score(X_test, y_test)\n")
    assert [each["severity"] for each in result.findings if each["code"] == "selection_on_test"] == [severity]


BLEND = """\
from sklearn.metrics import mean_squared_error
X, y = table.drop(columns="x0"), table.x0
X_train, X_rest, y_train, y_rest = train_test_split(X, y, test_size=0.3, random_state=0)
X_valid, X_test, y_valid, y_test = train_test_split(X_rest, y_rest, test_size=0.5, random_state=0)
models = [ExtraTreesRegressor(5, random_state=seed).fit(X_train, y_train) for seed in range(20)]
valid, test = (np.column_stack([model.predict(rows) for model in models]) for rows in (X_valid, X_test))
weights = np.linalg.lstsq({side}, y_{side})[0]
print(mean_squared_error(y_test, test @ weights))
print(mean_squared_error(y_test, test[:, 0]))
"""


@pytest.mark.parametrize("side", ["test", "valid"])
def test_the_weights_of_a_blend_may_not_be_fitted_to_the_test_labels(audit, side):
    code = BLEND.format(side=side)
    result = audit(make_table(), code)
    if side == "test":
        assert blocker(result, "selection_on_test")["line"] == line_of(code, "test @ weights")
    else:
        assert passes(result)


def test_a_searchs_own_best_score_is_corrected_by_choosing_on_the_other_folds(audit):
    code = f"""\
from sklearn.model_selection import GridSearchCV
{ALL_COLUMNS}settings = {{"n_neighbors": range(1, 30), "p": [1, 2]}}
print(GridSearchCV(KNeighborsClassifier(), settings).fit(X[["x3", "x4"]], y).best_score_)
"""
    finding = blocker(audit(make_table(150), code), "selection_on_test")
    assert 0.5 < finding["corrected"]["accuracy"] < finding["reported"]["accuracy"]


def test_labels_that_are_passed_in_the_place_of_cut_probabilities_are_no_choice(audit):
    code = f"""\
from sklearn.metrics import accuracy_score
{ALL_COLUMNS}{SPLIT}risk = {LINEAR}.fit(X_train, y_train).predict_proba(X_test)[:, 1]
print(accuracy_score(risk > 0.4, y_test))
"""
    assert passes(audit(make_table(), code + scored(TREES)))


def test_a_blend_is_not_corrected_by_the_rows_that_one_of_its_models_has_not_seen(audit):
    code = f"""\
from sklearn.metrics import roc_auc_score
{ALL_COLUMNS}risk = 0
for train, _ in KFold(5).split(X):
    risk += {TREES}.fit(X.iloc[train], y.iloc[train]).predict_proba(X)[:, 1]
print(roc_auc_score(y, risk))
"""
    assert not blocker(audit(make_table(), code), "train_test_overlap")["corrected"]


@pytest.mark.parametrize(
    ("shown", "severities"), [("best, nested", ["warning"]), ("best", ["blocker"]), ("nested", [])]
)
def test_a_searchs_own_best_score_may_be_shown_beside_its_nested_cross_validation(audit, shown, severities):
    code = f"""\
from sklearn.model_selection import GridSearchCV
{ALL_COLUMNS}search = GridSearchCV(KNeighborsClassifier(), {{"n_neighbors": [1, 5, 9]}}, cv=3)
nested = cross_val_score(search, X, y, cv=4).mean()
best = search.fit(X, y).best_score_
print({shown})
"""
    result = audit(make_table(), code)
    assert [each["severity"] for each in result.findings if each["code"] == "selection_on_test"] == severities


@pytest.mark.parametrize(("has_signal", "severity"), [(True, "warning"), (False, "blocker")], ids=["signal", "noise"])
def test_columns_that_are_chosen_by_their_correlation_block_only_if_the_score_gains(audit, has_signal, severity):
    rng = np.random.default_rng(0)
    rows, columns = (2000, 30) if has_signal else (240, 600)
    table = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    table["label"] = (has_signal * 2 * (table.x0 + table.x1) + rng.normal(size=rows) > 0).astype(int)
    code = f"""\
from sklearn.preprocessing import StandardScaler
chosen = table.corr()["label"].abs().nlargest(21).index[1:]
X, y = table[chosen].copy(), table["label"]
{SPLIT}scaler = StandardScaler().fit(X_train)
X_train[chosen] = scaler.transform(X_train)
X_test[chosen] = scaler.transform(X_test)
{scored(LINEAR)}"""
    found = [each for each in audit(table, code).findings if each["code"] == "preprocessing_leak"]
    assert [(each["severity"], each["line"]) for each in found] == [(severity, line_of(code, ".corr()"))]


def test_columns_that_are_chosen_from_noise_block_whichever_metrics_are_printed(audit):
    table = (
        pd.DataFrame(np.random.default_rng(0).normal(size=(300, 401))).add_prefix("x").rename(columns={"x0": "label"})
    )
    code = f"""\
from sklearn.metrics import mean_absolute_error, r2_score
X, y = table[table.corr()["label"].abs().nlargest(21).index[1:]], table["label"]
{SPLIT}predicted = LinearRegression().fit(X_train, y_train).predict(X_test)
print(mean_absolute_error(y_test, predicted))
print(r2_score(y_test, predicted))
"""
    assert blocker(audit(table, code), "preprocessing_leak")["line"] == line_of(code, ".corr()")


def test_a_sweep_that_a_later_model_beats_on_the_same_rows_is_a_warning(audit):
    sweep = (
        "for k in range(1, 20, 2):\n    print(k, KNeighborsClassifier(k).fit(X_train, y_train).score(X_test, y_test))\n"
    )
    code = ALL_COLUMNS + SPLIT + sweep + scored("KNeighborsClassifier(17)") + scored(LINEAR)
    result = audit(make_table(3000), code)
    assert [each["severity"] for each in result.findings if each["code"] == "selection_on_test"] == ["warning"]


def test_a_printed_number_that_another_score_explains_is_not_counted():
    printed = PrintedNumbers("Test R2: 0.99\nBest: 0.9886")
    assert (printed.count(0.98861), printed.count(0.98861, unless=[0.9893])) == (2, 1)


def test_the_scores_of_many_blends_are_each_traced_once(audit, monkeypatch):
    traced = []
    monkeypatch.setattr(unobserved, "is_function_of", lambda *given: traced.append(1) or is_function_of(*given))
    code = f"""from sklearn.metrics import roc_auc_score
{ALL_COLUMNS}{SPLIT}one = {LINEAR}.fit(X_train, y_train).predict_proba(X_test)[:, 1]
other = {TREES}.fit(X_train, y_train).predict_proba(X_test)[:, 1]
print(max(roc_auc_score(y_test, weight * one + (1 - weight) * other) for weight in np.linspace(0.1, 0.9, 60)))
"""
    blocker(audit(make_table(), code), "selection_on_test")
    assert 0 < len(traced) < 60 * 10


@pytest.mark.parametrize("chosen_on", ["valid", "test"])
def test_one_helper_may_score_a_stepwise_search_and_then_the_test_rows(audit, chosen_on):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 12))).add_prefix("x")
    table["label"] = np.random.default_rng(1).integers(2, size=300)
    code = f"""\
train, test = train_test_split(table, random_state=0)
inner, valid = train_test_split(train, random_state=0)
def evaluate(names, fitted, held):
    return LogisticRegression().fit(fitted[names], fitted.label).score(held[names], held.label)
chosen = []
for _ in range(3):
    others = [name for name in table.columns[:-1] if name not in chosen]
    chosen.append(max(others, key=lambda name: evaluate([*chosen, name], inner, {chosen_on})))
print("accuracy", evaluate(chosen, inner, test))
"""
    assert (audit(table, code).verdict == "PROCEED") == (chosen_on == "valid")
