"""Rows that belong together, on both sides of a split."""

import contextlib
import sqlite3

import numpy as np
import pandas as pd
import pytest
from helpers import make_table
from scripts import ALL_COLUMNS, LINEAR, SPLIT, TREES, blocker, line_of, noise, notes, passes, scored

from grd_jupyter.critic.screens.interpolation import interpolated_rows
from grd_jupyter.critic.screens.near_repeats import near_repeats


def test_people_inside_a_row_id(audit):
    people = noise(40)
    table = people.loc[people.index.repeat(8)].reset_index(names="person")
    table[["x0", "x1", "x2", "x3", "x4"]] += np.random.default_rng(2).normal(scale=0.05, size=(320, 5))
    table["name"] = [f"S{person}_take{row % 8}" for row, person in enumerate(table.pop("person"))]
    code = 'X, y = table.drop(columns=["label", "name"]), table.label\n' + SPLIT + scored(TREES)
    finding = blocker(audit(table, code), "group_leak")
    assert finding["reported"]["accuracy"] > 0.95 and finding["corrected"]["accuracy"] < 0.75
    assert "the same name prefix" in finding["message"]
    groups = finding["snippet"].partition("groups=")[2].partition("))\n")[0]
    assert eval(groups, {"table": table}).nunique() == 40


@pytest.mark.parametrize(("model", "severity"), [(TREES, "blocker"), (LINEAR, "warning")])
def test_repeats_block_only_if_they_move_the_score(audit, model, severity):
    result = audit(pd.concat([make_table(300)] * 3), ALL_COLUMNS + SPLIT + scored(model))
    assert [each["severity"] for each in result.findings if each["code"] == "duplicate_rows"] == [severity]


@pytest.mark.parametrize("remembers", [True, False])
def test_repeats_block_a_weaker_model_that_remembers_them_beside_a_better_one_that_cannot(audit, remembers):
    table = make_table(1200)
    model = "KNeighborsClassifier(1)" if remembers else LINEAR
    weaker = f"print({model}.fit(X_train[['x3', 'x4']], y_train).score(X_test[['x3', 'x4']], y_test))\n"
    result = audit(pd.concat([table, table[:800]]), ALL_COLUMNS + SPLIT + weaker + scored(LINEAR))
    if remembers:
        finding = blocker(result, "duplicate_rows")
        assert finding["corrected"]["accuracy"] < 0.6 < finding["reported"]["accuracy"] < 0.8
    else:
        assert result.verdict == "PROCEED"


def test_near_identical_texts(audit):
    rng = np.random.default_rng(0)
    words = [f"word{number}" for number in range(3000)]
    originals = [" ".join(rng.choice(words, 20)) for _ in range(120)]
    table = pd.DataFrame({"text": originals, "label": rng.integers(0, 2, 120)})
    table = pd.concat([table.assign(text=table.text + f" {ending}") for ending in ("thanks", "regards", "bye")])
    code = "X, y = table.text, table.label\n" + SPLIT + scored("make_pipeline(TfidfVectorizer(), LogisticRegression())")
    assert blocker(audit(table, code), "duplicate_rows")["corrected"]["accuracy"] < 0.7


def test_smote_is_corrected_on_real_rows_although_only_a_report_is_printed(audit):
    table = noise(400).assign(label=(np.arange(400) % 8 == 0).astype(int))
    code = (
        f"from imblearn.over_sampling import SMOTE\n{ALL_COLUMNS}X, y = SMOTE(random_state=0).fit_resample(X, y)\n"
        f"{SPLIT}print(classification_report(y_test, {TREES}.fit(X_train, y_train).predict(X_test)))\n"
    )
    finding = blocker(audit(table, code), "train_test_overlap")
    assert finding["line"] == line_of(code, "fit_resample") and finding["corrected"]["accuracy"] < 0.875


def test_a_file_that_was_oversampled_before_it_was_saved(audit):
    from imblearn.over_sampling import SMOTE

    table = noise(300).assign(label=(np.arange(300) % 4 == 0).astype(int))
    X, y = SMOTE(random_state=0).fit_resample(table.drop(columns="label"), table.label)
    finding = blocker(audit(X.assign(label=y), ALL_COLUMNS + SPLIT + scored(TREES)), "train_test_overlap")
    assert "before it was saved" in finding["message"] and finding["corrected"]["accuracy"] < 0.76


def test_rows_that_a_join_repeated_with_one_column_changed(audit):
    rng = np.random.default_rng(0)
    table = noise(150).assign(label=rng.normal(size=150).round(4)).sample(450, replace=True, random_state=0)
    code = ALL_COLUMNS + SPLIT + scored("ExtraTreesRegressor(20, random_state=0)")
    finding = blocker(audit(table.assign(x4=rng.normal(size=450).round(3)), code), "duplicate_rows")
    assert "in all but x4" in finding["message"] and finding["corrected"]["r2"] < 0.1 < finding["reported"]["r2"]


def test_oversampling_the_training_rows_makes_no_group_of_an_unused_column(audit):
    table = make_table(600).assign(state=[f"s{at % 40}" for at in range(600)])
    code = 'X, y = table.drop(columns=["label", "state"]), table["label"]\n' + SPLIT
    code += "X_train = X_train.sample(frac=3, replace=True, random_state=0)\ny_train = y_train[X_train.index]\n"
    assert passes(audit(table, code + scored(TREES)))


@pytest.mark.parametrize(("sizes", "severity"), [([90] * 20, "blocker"), (range(14, 170, 8), "warning")])
def test_large_groups_of_uneven_size_may_be_districts_so_they_only_lower_the_confidence(audit, sizes, severity):
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(20), sizes)
    table = make_table(len(group)).assign(place=[f"place {each}" for each in group])
    table[["x3", "x4"]] = rng.normal(size=(20, 2))[group] + rng.normal(scale=0.02, size=(len(group), 2))
    table["label"] = table.x0 + 0.8 * rng.normal(size=20)[group] + rng.normal(scale=0.3, size=len(group))
    code = 'X, y = table[["x0", "x3", "x4"]], table.label\n' + SPLIT + scored("ExtraTreesRegressor(20, random_state=0)")
    result = audit(table, code)
    assert [each["severity"] for each in result.findings if each["code"] == "group_leak"] == [severity]
    assert not passes(result)


def test_a_group_that_the_model_is_given_under_another_name_is_a_category(audit):
    rng = np.random.default_rng(0)
    kind = rng.integers(0, 40, 800)
    table = make_table(800).assign(kind=[f"k{each}" for each in kind], title=[f"the k{each}" for each in kind])
    table["label"] = table.x0 + 3 * rng.normal(size=40)[kind]
    code = 'X, y = pd.get_dummies(table[["x0", "kind"]]), table.label\n' + SPLIT + scored("LinearRegression()")
    assert "group_leak" not in [each["code"] for each in audit(table, code).findings if each["severity"] != "note"]


def test_tidy_rows_on_a_coarse_grid_are_not_taken_for_smote():
    steps = np.random.default_rng(0).integers(-2, 3, (150, 3)) + np.arange(150)[:, None] // 3
    assert interpolated_rows(steps / 10, np.arange(150) // 50) is None


def test_saved_copies_with_noise_in_a_few_columns_are_repeats(audit):
    rng = np.random.default_rng(0)
    table = make_table(300).assign(x5=rng.normal(size=300).round(1)).sample(1200, replace=True, random_state=0)
    table[["x3", "x4"]] += rng.normal(scale=0.05, size=(1200, 2))
    finding = blocker(audit(table, ALL_COLUMNS + SPLIT + scored(TREES)), "duplicate_rows")
    assert "in all but x3, x4" in finding["message"]
    assert finding["corrected"]["accuracy"] < 0.87 < 0.95 < finding["reported"]["accuracy"]


def test_rows_that_share_a_products_measurements_but_not_its_label_are_no_repeats(audit):
    rng = np.random.default_rng(0)
    table = make_table(100).sample(1200, replace=True, random_state=0).assign(x4=rng.normal(size=1200))
    table["label"] = (table.x0 + table.x4 + rng.normal(scale=0.2, size=1200) > 0).astype(int)
    assert audit(table, ALL_COLUMNS + SPLIT + scored(TREES)).findings == []


def visits_of_patients(effect):
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(60), 10)
    inputs = rng.normal(size=(60, 3))[patients] * effect + rng.normal(scale=0.1, size=(600, 3))
    table = pd.DataFrame(inputs, columns=["a", "b", "c"]).assign(patient=[f"P{each}" for each in patients])
    label = 7 * (table["a"] + table["b"]) + effect * rng.normal(scale=10, size=60)[patients]
    return table.assign(label=label + rng.normal(100, 0.2, size=600)).sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    ("there", "back"), [("(y_train - 90) / 20", "predicted * 20 + 90"), ("np.log(y_train)", "np.exp(predicted)")]
)
def test_groups_are_found_where_only_the_training_labels_are_rescaled(audit, there, back):
    code = f"""\
from sklearn.metrics import r2_score
X, y = table[["a", "b", "c"]], table["label"]
{SPLIT}predicted = ExtraTreesRegressor(20, random_state=0).fit(X_train, {there}).predict(X_test)
print(r2_score(y_test, {back}))
"""
    assert blocker(audit(visits_of_patients(effect=1), code), "group_leak")["columns"] == ["patient"]
    assert passes(audit(visits_of_patients(effect=0), code))


def test_labels_that_cannot_be_matched_leave_groups_unchecked(audit):
    code = f"""\
from sklearn.metrics import r2_score
X, y = table[["a", "b", "c"]], table["label"]
{SPLIT}model = ExtraTreesRegressor(20, random_state=0).fit(X_train, y_train - 10 * X_train["a"])
print(r2_score(y_test, model.predict(X_test) + 10 * X_test["a"]))
"""
    result = audit(visits_of_patients(effect=1), code)
    assert not passes(result)
    assert any(each["code"] == "group_leak" and "no other split" in each["reason"] for each in result.not_checked)


def test_groups_are_found_for_a_native_booster_of_several_classes(audit):
    table = visits_of_patients(effect=1)
    table["label"] = table["patient"].str[1:].astype(int) % 3
    code = f"""\
import lightgbm
from sklearn.metrics import accuracy_score
X, y = table[["a", "b", "c"]], table["label"]
{SPLIT}settings = dict(objective="multiclass", num_class=3, verbose=-1, num_threads=1)
booster = lightgbm.train(settings, lightgbm.Dataset(X_train, y_train), 30)
print(accuracy_score(y_test, booster.predict(X_test).argmax(axis=1)))
"""
    assert blocker(audit(table, code), "group_leak")["columns"] == ["patient"]


def test_groups_are_not_ruled_out_where_no_test_rows_were_seen(audit):
    code = """\
forest = ExtraTreesRegressor(30, bootstrap=True, oob_score=True, random_state=0)
print(forest.fit(table[["a", "b", "c"]], table["label"]).oob_score_)
"""
    assert not {"group_leak", "temporal_leak"} & set(audit(visits_of_patients(effect=1), code).not_applicable)


def test_cleaned_texts_that_are_upsampled_before_the_split(audit):
    rng = np.random.default_rng(0)
    texts = [" ".join(f"Word{number}" for number in rng.integers(0, 300, 8)) for _ in range(600)]
    table = pd.DataFrame({"text": texts, "label": (rng.random(600) < 0.1).astype(int)})
    code = """
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.utils import resample
table["text"] = table["text"].str.lower()
common, rare = table[table.label == 0], table[table.label == 1]
table = pd.concat([resample(rare, n_samples=len(common), random_state=0), common])
X, y = table["text"], table["label"]
"""
    result = audit(table, code + SPLIT + scored(f"make_pipeline(CountVectorizer(), {LINEAR})"))
    assert "as copies that were made before the split" in blocker(result, "train_test_overlap")["message"]


@pytest.mark.parametrize(
    ("in_file", "in_code", "blockers"), [(20, 0, []), (600, 0, ["duplicate_rows"]), (0, 600, ["train_test_overlap"])]
)
def test_repeats_among_rewritten_texts_are_the_files_unless_the_code_added_rows(audit, in_file, in_code, blockers):
    rng = np.random.default_rng(0)
    texts = [" ".join(f"word{number}" for number in rng.integers(0, 3000, 8)) for _ in range(600)]
    lines = [f"{label} {text}" for label, text in zip(rng.integers(0, 2, 600), texts, strict=True)]
    code = f"""
lines = list(table.line) + list(table.line)[:{in_code}]
X, y = [line[2:] for line in lines], [int(line[0]) for line in lines]
"""
    model = f"make_pipeline(TfidfVectorizer(), {LINEAR})"
    result = audit(pd.DataFrame({"line": lines + lines[:in_file]}), code + SPLIT + scored(model))
    assert [each["code"] for each in result.findings if each["severity"] == "blocker"] == blockers
    assert blockers or result.confidence == "LOW"


def test_texts_from_a_few_templates_that_differ_in_a_number_are_repeats(audit):
    rng = np.random.default_rng(0)
    templates = [
        " ".join(f"w{'abcdefghij'[a]}{'klmnopqrst'[b]}" for a, b in rng.integers(0, 10, (6, 2))) for _ in range(30)
    ]
    chosen = rng.integers(0, 30, 1500)
    table = pd.DataFrame({"text": [f"{templates[at]} #{rng.integers(10**6)}" for at in chosen], "label": chosen % 3})
    model = "make_pipeline(TfidfVectorizer(), LogisticRegression())"
    assert blocker(audit(table, "X, y = table.text, table.label\n" + SPLIT + scored(model)), "duplicate_rows")


def test_the_line_that_cuts_each_row_into_several_is_named(audit):
    code = f"""\
table = table.assign(text=table.text.map(lambda text: [text[start : start + 60] for start in range(0, 30, 5)]))
table = table.explode("text", ignore_index=True)
X, y = table.text, table.label
{SPLIT}model = make_pipeline(TfidfVectorizer(), KNeighborsClassifier(3)).fit(X_train, y_train)
print(f1_score(y_test, model.predict(X_test), average="macro"))
"""
    (finding,) = [each for each in audit(notes(), code).findings if each["severity"] == "blocker"]
    assert (finding["code"], finding["line"]) == ("group_leak", line_of(code, "explode"))
    assert finding["reported"]["f1"] > 0.9 and finding["corrected"]["f1"] < 0.6


@pytest.mark.parametrize(("test_rows", "leaks"), [("rowid > 300", True), ("rowid > 450", False)])
def test_the_results_of_two_queries_are_compared_for_repeats(audit, tmp_path, test_rows, leaks):
    with contextlib.closing(sqlite3.connect(tmp_path / "old.db")) as database:
        make_table(seed=1).to_sql("stored", database, index=False)
    code = f"""\
import sqlite3
X_train = pd.read_sql("SELECT * FROM stored WHERE rowid <= 450", sqlite3.connect("old.db"))
X_test = pd.read_sql("SELECT * FROM stored WHERE {test_rows}", sqlite3.connect("old.db"))
y_train, y_test = X_train.pop("label"), X_test.pop("label")
"""
    result = audit(notes(), code + scored(TREES))
    assert blocker(result, "duplicate_rows") if leaks else passes(result)


@pytest.mark.parametrize(("months", "is_blocked"), [((0, 1, 2), False), ((1, 2, 3), True)])
def test_snapshots_of_one_customer_are_no_copies_unless_a_month_is_on_both_sides(audit, months, is_blocked):
    rng = np.random.default_rng(0)
    customers = pd.DataFrame({"customer": range(300), "seats": rng.normal(size=300)})
    visits = pd.DataFrame({"customer": rng.integers(300, size=3000), "month": rng.integers(5, size=3000)})
    code = f"""\
visits = pd.read_csv("more.csv")
def snapshot(month):
    X = visits[visits.month == month].groupby("customer").minutes.agg(["sum", "max"]).join(table.set_index("customer"))
    return X.assign(returns=X.index.isin(visits.customer[visits.month == month + 1]))
train, test = pd.concat(map(snapshot, {months})), snapshot(3)
print({TREES}.fit(train.drop(columns="returns"), train.returns).score(test.drop(columns="returns"), test.returns))
"""
    result = audit(customers, code, visits.assign(minutes=rng.gamma(2, size=3000)))
    codes = [each["code"] for each in result.findings if each["severity"] == "blocker"]
    assert ("train_test_overlap" in codes) == is_blocked
    assert is_blocked or "train_test_overlap" not in result.passed


def test_a_file_with_one_patient_after_another_gets_one_finding(audit):
    people = noise(60)
    table = people.loc[people.index.repeat(12)].reset_index(names="patient")
    table[["x0", "x1", "x2", "x3", "x4"]] += np.random.default_rng(2).normal(scale=0.8, size=(720, 5))
    code = 'X, y = table.drop(columns=["label", "patient"]), table.label\n' + SPLIT + scored(TREES)
    assert [each["code"] for each in audit(table, code).findings if each["code"] != "overfitting"] == ["group_leak"]


@pytest.mark.parametrize(
    ("before", "inside", "cause"),
    [("table = pd.concat([table, table[table.label == 1]])", "model = new()", "as copies"), ("", "", "earlier folds")],
)
def test_epochs_are_told_from_a_model_that_is_carried_over_to_the_next_fold(audit, before, inside, cause):
    code = f"""\
from sklearn.linear_model import SGDClassifier
new = lambda: SGDClassifier(random_state=0)
{before}
{ALL_COLUMNS}model, scores = new(), []
for train, test in KFold(3, shuffle=True, random_state=0).split(X):
    {inside}
    for epoch in range(2):
        model.partial_fit(X.iloc[train], y.iloc[train], classes=[0, 1])
    scores.append(model.score(X.iloc[test], y.iloc[test]))
print(np.mean(scores))
"""
    assert cause in blocker(audit(make_table(), code), "train_test_overlap")["message"]


def test_repeats_among_texts_of_a_word_or_two_give_low(audit):
    rng = np.random.default_rng(0)
    phrases = pd.DataFrame({"text": [f"shop{n} bill" for n in range(400)], "label": rng.integers(0, 2, 400)})
    table = phrases.sample(800, replace=True, random_state=0).assign(amount=rng.random(800))
    code = "X, y = table.text, table.label\n" + SPLIT + scored("make_pipeline(TfidfVectorizer(), LogisticRegression())")
    result = audit(table, code)
    assert (result.verdict, result.confidence) == ("PROCEED", "LOW")
    assert result.findings[0]["corrected"]["accuracy"] < 0.7 < 0.8 < result.findings[0]["reported"]["accuracy"]


@pytest.mark.parametrize("encoded", ["LabelEncoder().fit_transform(table.town)[:, None]", "pd.get_dummies(table.town)"])
def test_a_category_as_the_only_input_is_no_text(audit, encoded):
    rng = np.random.default_rng(0)
    towns = rng.integers(30, size=600)
    table = noise(600).assign(town=[f"Port {n}a" for n in towns], label=(towns % 2 + rng.normal(0, 0.5, 600) > 0.5) * 1)
    code = f"from sklearn.preprocessing import LabelEncoder\nX, y = {encoded}, table.label\n" + SPLIT + scored(TREES)
    assert passes(audit(table, code))


@pytest.mark.parametrize("has_own_label", [True, False])
def test_rows_that_agree_in_several_measurements_give_low_if_the_model_recognises_them(audit, has_own_label):
    people = noise(100) if has_own_label else make_table(100)
    table = people.loc[people.index.repeat(6)].sample(frac=1, random_state=0)
    rng = np.random.default_rng(2)
    table = table.assign(x3=rng.normal(size=600), x4=rng.normal(size=600))
    if not has_own_label:
        table["label"] = (table.x0 + table.x3 + rng.normal(size=600) > 0) * 1
    result = audit(table, ALL_COLUMNS + SPLIT + scored(TREES))
    if has_own_label:
        (finding,) = [each for each in result.findings if each["code"] == "group_leak"]
        assert (result.verdict, result.confidence) == ("PROCEED", "LOW") and "agree in x1 and x2" in finding["message"]
        assert "No mistake was confirmed, but" in repr(result)
    else:
        assert passes(result)


def weekly_rows_of_a_hundred():
    rng, who = np.random.default_rng(0), np.tile(np.arange(100), 8)
    table = pd.DataFrame({"week": pd.date_range("2020-01-06", periods=8, freq="7D").repeat(100)})
    table = table.assign(who=[f"id{each}" for each in who], area=rng.random(100)[who], offers=rng.integers(5, size=800))
    sold = rng.normal(100, 30, 100)[who] + 3 * table.offers + rng.normal(0, 5, 800)
    return table.assign(sold=sold.round(1), is_ill=(rng.random(100)[who] < 0.5) ^ (rng.random(800) < 0.02))


@pytest.mark.parametrize(
    ("target", "shuffle", "time", "expected"),
    [
        ("sold", False, "week", []),
        ("sold", False, None, ["warning"]),
        ("sold", True, None, ["blocker"]),
        ("is_ill", False, "week", ["blocker"]),
    ],
)
def test_known_groups_are_no_leak_in_a_forecast_unless_the_class_is_their_own(audit, target, shuffle, time, expected):
    model = TREES if target == "is_ill" else "ExtraTreesRegressor(20, random_state=0)"
    code = f'X, y = table[["area", "offers"]], table.{target}\n' + SPLIT.replace("y, r", f"y, shuffle={shuffle}, r")
    result = audit(weekly_rows_of_a_hundred(), code + scored(model), time=time)
    assert [each["severity"] for each in result.findings if each["code"] == "group_leak"] == expected
    assert passes(result) == (not expected)


def test_a_table_that_a_formula_made_is_not_taken_for_an_oversampled_one():
    rng, labels = np.random.default_rng(0), np.arange(300) // 100
    starts, directions = rng.normal(size=(2, 3, 5))
    assert interpolated_rows(starts[labels] + rng.random((300, 1)) * directions[labels], labels) is None


@pytest.mark.parametrize(("own_level", "is_blocked"), [(0.16, True), (0.0, False)])
def test_groups_that_double_a_small_error_are_a_leak(audit, own_level, is_blocked):
    rng = np.random.default_rng(0)
    country = np.repeat(np.arange(200), 8)
    wealth, level = rng.normal(size=200)[country], rng.normal(size=200)[country]
    table = pd.DataFrame({"country": [f"c{each}" for each in country], "wealth": wealth, "x": rng.normal(size=1600)})
    table["label"] = wealth + own_level * level + rng.normal(scale=0.1, size=1600)
    code = 'X, y = table[["wealth"]], table.label\n' + SPLIT + scored("ExtraTreesRegressor(20, random_state=0)")
    result = audit(table.sample(frac=1, random_state=0), code)
    assert ("group_leak" in [each["code"] for each in result.findings if each["severity"] == "blocker"]) == is_blocked
    assert not is_blocked or blocker(result, "group_leak")["corrected"]["r2"] > 0.9


@pytest.mark.parametrize("is_shuffled", [True, False])
def test_a_few_short_texts_that_make_up_all_the_test_rows(audit, is_shuffled):
    rng = np.random.default_rng(0)
    phrases = pd.DataFrame({"text": [f"thing{at} paid" for at in range(80)], "label": rng.integers(2, size=80)})
    table = phrases.sample(1500, replace=True, random_state=0).assign(amount=rng.normal(size=1500))
    code = "X, y = table.text, table.label\n" + SPLIT.replace(
        "random_state=0", f"random_state=0, shuffle={is_shuffled}"
    )
    result = audit(table, code + scored("make_pipeline(TfidfVectorizer(), LogisticRegression())"))
    if is_shuffled:
        assert blocker(result, "duplicate_rows")["corrected"]["accuracy"] < 0.7
    else:
        assert (result.verdict, result.confidence) == ("PROCEED", "LOW")


def test_copies_that_stay_in_their_originals_fold_are_no_leak(audit):
    code = f"""\
from imblearn.over_sampling import RandomOverSampler
from sklearn.model_selection import GroupKFold
sampler = RandomOverSampler(random_state=0)
X, y = sampler.fit_resample(table.drop(columns="label").values, table.label.values)
for train, test in GroupKFold(3, shuffle=True, random_state=0).split(X, y, sampler.sample_indices_):
    real = test[test < len(table)]
    print(f1_score(y[real], {LINEAR}.fit(X[train], y[train]).predict(X[real])))
"""
    table = make_table(1500)
    assert audit(table[(table.label == 0) | (table.index % 4 == 0)], code).verdict == "PROCEED"


def test_rows_with_a_stand_in_for_missing_values_are_not_taken_for_smotes(audit):
    table = make_table(600)
    table.loc[table.index % 4 == 0, ["x1", "x2"]] = 999  # as for a driver who did not reach the later rounds
    result = audit(table, 'X, y = table[["x0", "x1", "x2"]], table.label\n' + SPLIT + scored(TREES))
    assert passes(result)


def recordings_of_people():
    """Each of 120 people has 4 recordings of 4 rows. Only the table of recordings says whose each one is."""
    rng, people = np.random.default_rng(0), make_table(120)
    recordings = people.loc[people.index.repeat(4)].reset_index(names="person")
    rows = recordings.loc[recordings.index.repeat(4), ["x0", "x1", "x2", "x3", "x4"]]
    rows = (rows + rng.normal(scale=0.2, size=rows.shape)).reset_index(names="recording")
    names = recordings.person.map("P{}".format)
    return rows, pd.DataFrame({"recording": recordings.index, "person": names, "label": recordings.label})


BY_GROUP = f"""from sklearn.model_selection import GroupKFold
print(cross_val_score({TREES}, table.filter(like="x"), table.label, groups=table.{{}}, cv=GroupKFold(3)).mean())
"""


def test_people_who_are_named_only_in_a_table_that_is_looked_up(audit):
    rows, recordings = recordings_of_people()
    join = 'table = table.merge(pd.read_csv("more.csv"), on="recording")\n'
    result = audit(rows, join + BY_GROUP.format("recording"), recordings)
    assert [each["code"] for each in result.findings if each["severity"] == "blocker"] == ["group_leak"]
    finding = blocker(result, "group_leak")
    assert "the same person" in finding["message"] and finding["corrected"]["accuracy"] < 0.85
    assert passes(audit(rows, join + BY_GROUP.format("person"), recordings))


def test_clinics_are_not_blamed_for_what_parting_their_patients_would_gain(audit):
    rows, recordings = recordings_of_people()
    table = rows.merge(recordings).sample(frac=1, random_state=0)
    table["clinic"] = [f"C{int(name[1:]) % 10}" for name in table.person]
    assert passes(audit(table, BY_GROUP.format("person")))


@pytest.mark.parametrize(("spread", "verdict"), [(0.02, "REVISE_DATA"), (1, "PROCEED")])
def test_an_offer_that_is_listed_again_at_nearly_the_same_price(audit, spread, verdict):
    rng, offers = np.random.default_rng(5), make_table(300)
    offers["label"] = 0.3 * offers.x0 + rng.normal(size=300)
    again = offers.assign(x4=offers.x4 + 0.01, label=offers.label + rng.normal(scale=spread, size=300))
    table = pd.concat([offers, again]).sample(frac=1, random_state=0)
    result = audit(table, ALL_COLUMNS + SPLIT + scored("ExtraTreesRegressor(20, random_state=0)"))
    assert result.verdict == verdict
    if verdict != "PROCEED":
        assert "in all but x4, label" in blocker(result, "duplicate_rows")["message"]


def test_a_renamed_column_whose_dummies_the_model_is_given_is_no_unused_group(audit):
    rng, table = np.random.default_rng(0), make_table(2000)
    jobs = np.where(rng.random(2000) < 0.7, rng.integers(20, size=2000), rng.integers(20, 400, size=2000))
    table = table.assign(title=[f"job{job}" for job in jobs], label=rng.normal(size=400)[jobs] + 0.3 * table.x0)
    table["label"] += rng.normal(scale=0.5, size=2000)
    code = 'table = pd.get_dummies(table.rename(columns={"title": "job"}))\n' + ALL_COLUMNS + SPLIT
    assert passes(audit(table, code + scored("LinearRegression()")))


def test_the_names_of_shops_whose_numbers_the_model_is_given_are_no_unused_group(audit):
    rng, table = np.random.default_rng(0), make_table()
    table["shop"] = rng.integers(30, size=len(table))
    table["label"] = rng.normal(size=30)[table.shop] + table.x0 + rng.normal(scale=0.5, size=len(table))
    names = pd.DataFrame({"shop": range(30), "name": [f"S{shop}" for shop in range(30)]})
    code = 'names = pd.read_csv("more.csv")\n' + ALL_COLUMNS + SPLIT + scored("ExtraTreesRegressor(20, random_state=0)")
    assert passes(audit(table, code, names))


def test_a_few_luxury_cars_do_not_make_the_other_prices_look_alike():
    rng, model = np.random.default_rng(0), np.arange(600) % 90
    inputs = np.column_stack([rng.normal(size=(90, 4))[model], rng.normal(size=(600, 2))])
    prices = np.where(model < 3, 500, rng.uniform(10, 30, 90)[model]) + rng.normal(scale=2, size=600)
    assert near_repeats(inputs, prices) is None


def test_people_whose_labels_are_joined_in_by_their_name(audit):
    rows, recordings = recordings_of_people()
    table = rows.merge(recordings).sample(frac=1, random_state=0).drop(columns=["recording", "label"])
    code = 'table = table.merge(pd.read_csv("more.csv"))\nX, y = table.filter(like="x"), table.label\n'
    result = audit(table, code + SPLIT + scored(TREES), recordings[["person", "label"]].drop_duplicates())
    assert "the same person" in blocker(result, "group_leak")["message"]


def test_a_test_file_with_the_same_categories_is_no_copy_of_the_training_file(audit):
    table = make_table(900).assign(fuel=np.resize(["diesel", "electric", "gas"], 900))
    table[["x0", "x1"]] /= 100  # small beside a text's hash
    code = """\
test, inputs = pd.read_csv("more.csv"), ["x0", "x1"]
X_train, y_train, X_test, y_test = 100 * table[inputs], table.label, 100 * test[inputs], test.label
"""
    columns = ["x0", "x1", "fuel", "label"]
    result = audit(table[columns][:600], code + scored(LINEAR), table[columns][600:])
    assert passes(result) and "data.csv and more.csv, 900 rows" in str(result)


def test_snapshots_with_a_few_small_counts_are_no_copies_either(audit):
    rng = np.random.default_rng(0)
    machines = pd.DataFrame({"machine": range(300), "built": rng.integers(12, size=300)})
    jams = pd.DataFrame({"machine": rng.integers(300, size=30_000), "month": rng.integers(5, size=30_000)})
    code = f"""\
jams = pd.read_csv("more.csv").value_counts().unstack(fill_value=0).sort_index()
def snapshot(month):
    return table.assign(jams=jams[month].values, fails=jams[month + 1].values > 20)
train, test = pd.concat(map(snapshot, (0, 1, 2))), snapshot(3)
print({TREES}.fit(train[["built", "jams"]], train.fails).score(test[["built", "jams"]], test.fails))
"""
    assert audit(machines, code, jams).verdict == "PROCEED"


def test_speakers_who_are_named_in_a_table_beside_an_array(audit, tmp_path):
    rows, recordings = recordings_of_people()
    clips = rows.merge(recordings)
    np.save(tmp_path / "clips.npy", clips.filter(like="x").to_numpy())
    result = audit(
        clips[["person", "label"]], 'X, y = np.load("clips.npy"), table.label.values\n' + SPLIT + scored(TREES)
    )
    assert "the same person" in blocker(result, "group_leak")["message"]


def test_next_years_file_of_the_same_shops_is_no_copy_either(audit):
    shops = [f"shop {at}" for at in range(400)]
    code = 'test = pd.read_csv("more.csv")\nX_train, X_test = table.filter(like="x"), test.filter(like="x")\n'
    code += "y_train, y_test = table.label, test.label\n" + scored(LINEAR)
    result = audit(make_table(400).assign(shop=shops), code, make_table(400, 1).assign(shop=shops))
    assert passes(result) and "800 rows" in str(result)


def test_wearers_who_have_a_number_and_differ_only_in_their_slopes(audit):
    rng, wearer = np.random.default_rng(0), np.repeat(np.arange(30), 30)
    table = pd.DataFrame({"wearer": rng.integers(10**8, 10**9, 30)[wearer], "steps": rng.normal(size=900)})
    for name in ("pulse", "weight"):
        table[name] = rng.normal(size=30)[wearer] + rng.normal(scale=0.05, size=900)
    table["sleep"] = table.steps * rng.choice([-1, 1], 30)[wearer] + rng.normal(scale=0.3, size=900)
    code = 'X, y = table[["steps", "pulse", "weight"]], table.sleep\n' + SPLIT
    result = audit(table.sample(frac=1, random_state=0), code + scored("ExtraTreesRegressor(20, random_state=0)"))
    assert "the same wearer" in blocker(result, "group_leak")["message"]


@pytest.mark.parametrize("model", ["ExtraTreesRegressor(20, random_state=0)", "LinearRegression()"])
def test_three_readings_of_one_sample_block_a_model_that_remembers_them(audit, model):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 4)), columns=list("abcd"))
    hardness = table.a + rng.normal(size=300)
    table = table.assign(**{f"reading_{at}": hardness + rng.normal(scale=0.3, size=300) for at in range(3)})
    code = 'table = table.melt(list("abcd"))\nX, y = table[list("abcd")], table.value\n'
    result = audit(table, code + SPLIT + scored(model))
    if "Trees" in model:
        assert "in all but variable, value" in blocker(result, "duplicate_rows")["message"]
    else:
        assert result.verdict == "PROCEED"


@pytest.mark.parametrize("fill", ["0", "table.mean()"])
def test_rows_are_told_apart_by_columns_whose_gaps_were_filled(audit, fill):
    rng = np.random.default_rng(0)
    table = noise(600)[["x0", "x1", "label"]].assign(visits=rng.integers(12, size=600))
    table[["x0", "x1"]] = table[["x0", "x1"]].mask(rng.random((600, 2)) < 0.1)
    code = (
        f"table = table.fillna({fill})\ntrain = table.sample(frac=0.75, random_state=0).reset_index(drop=True)\n"
        'test = table.drop(train.index)\ny_train, y_test = train.pop("label"), test.pop("label")\n'
        "X_train, X_test = train, test\n"
    )
    overlap = (table.sample(frac=0.75, random_state=0).index >= 450).sum()
    finding = blocker(audit(table, code + scored(TREES)), "train_test_overlap")
    assert int(finding["message"].split()[0]) == pytest.approx(overlap, abs=3)
    assert finding["corrected"]["accuracy"] < 0.7


@pytest.mark.parametrize("classes_with_fractions", [[1], [0, 1]])
def test_fractions_of_flags_in_one_class_show_a_file_that_was_oversampled(audit, classes_with_fractions):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(3, size=(800, 5)), columns=list("abcde")).astype(float)
    labels = np.arange(800) % 2
    is_drawn = np.isin(labels, classes_with_fractions) & (rng.random(800) < 0.6)
    table[is_drawn] = rng.uniform(0, 2, size=(is_drawn.sum(), 5))
    result = audit(table.assign(label=labels), ALL_COLUMNS + SPLIT + scored(TREES))
    assert ("oversampled before it was saved" in str(result)) == (classes_with_fractions == [1])


def test_the_passages_of_documents_that_are_split_whole_do_not_make_their_year_a_group(audit):
    table = notes(240)
    table["case"] = [f"{2000 + row % 12}-{row:04}" for row in range(240)]
    code = """\
from sklearn.model_selection import GroupShuffleSplit
passages = table.text.map(lambda text: [" ".join(text.split()[at : at + 7]) for at in range(5)])
rows = table.assign(passage=passages).explode("passage", ignore_index=True)
train, test = (rows.iloc[side] for side in next(GroupShuffleSplit(random_state=0).split(rows, groups=rows.case)))
model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10)).fit(train.passage, train.label)
print(model.score(test.passage, test.label))
"""
    assert audit(table, code).verdict == "PROCEED"
