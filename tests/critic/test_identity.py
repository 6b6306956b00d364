"""Rows are followed through the ways in which people really move them, and lookalikes are not taken for copies."""

import numpy as np
import pandas as pd
import pytest
from audits import audit
from helpers import LOAD, OBJECTIVE, codes, make_table
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from grd_jupyter.critic.trace.key_matching import match
from grd_jupyter.instrument.hashing import TableView

FIT = '\nlog_metric("accuracy", LogisticRegression().fit(a, ya).score(b, yb))'
ROUTES = {
    "values": "Z, t = X.values, y.values",
    "float32": "Z, t = X.to_numpy('float32'), y.to_numpy()",
    "lists": "Z, t = X.values.tolist(), list(y)",
    "new index": "s = table.sample(frac=1, random_state=1).reset_index(drop=True); Z, t = s[X.columns], s.label",
    "scaled by hand": (
        "order = np.random.default_rng(0).permutation(600); Z = ((X - X.mean()) / X.std()).values[order]; t = "
        "y.values[order]"
    ),
    "projected": "from sklearn.decomposition import PCA; Z, t = PCA(4).fit_transform(X), y.values",
    "sparse": "import scipy.sparse; Z, t = scipy.sparse.csr_matrix(X.values), y.values",
}


@pytest.mark.parametrize("route", ROUTES)
def test_an_overlap_is_counted_exactly(study, route):
    run = study.research(code=f"{LOAD}{ROUTES[route]}\na, ya, b, yb = Z[:500], t[:500], Z[450:], t[450:]{FIT}")
    assert run.findings[0]["message"].startswith("50 of 150 test rows were also used for training, on cell 1, line 11")
    assert run.findings[0]["corrected"]["accuracy"] == pytest.approx(0.85, abs=0.08)


@pytest.mark.parametrize("stop, blocked", [(450, []), (600, ["train_test_overlap"])])
def test_rows_that_only_look_alike_are_not_copies(study, stop, blocked):
    (make_table() > 0).astype(int).to_csv(study.root / "data.csv", index=False)
    cut = f"Z, t = X.values[::-1], y.values[::-1]\na, ya, b, yb = Z[:{stop}], t[:{stop}], Z[450:], t[450:]"
    assert codes(study.research(code=LOAD + cut + FIT)) == blocked


def test_a_periodic_column_does_not_line_up_the_wrong_rows(study):
    table = make_table().assign(visit=np.arange(600) % 6, patient=np.arange(600) // 6)
    table.to_csv(study.root / "data.csv", index=False)
    study.objective(text=OBJECTIVE.replace("target: label", "target: label, group: patient"))
    code = """
known, new = (table[mask].reset_index(drop=True) for mask in (table.patient % 4 > 0, table.patient % 4 == 0))
a, b = (part[["visit", "x0", "x1", "x2"]] for part in (known, new))
ya, yb = known.label, new.label"""
    assert "group_leak" in study.research(code=LOAD + code + FIT).passed


def test_lags_of_the_target_are_no_leak_but_its_own_value_is(study):
    rng = np.random.default_rng(0)
    level = pd.Series(rng.normal(size=400)).rolling(3, min_periods=1).sum().round(3)
    pd.DataFrame({"day": pd.date_range("2021-01-01", periods=400), "level": level}).to_csv(study.root / "s.csv")
    study.objective(
        text="metrics: [{name: r2, threshold: 0.1, comparison: '>'}]\nevaluation: {strategy: holdout}\n"
        "data: {path: s.csv, target: level, time: day}\n# Hypothesis: it persists"
    )
    code = """
import pandas as pd
from sklearn.linear_model import Ridge
from grd_jupyter import log_metric
s = pd.read_csv(data_path)
s["lag"] = s.level.shift(1)
s["recent"] = s.level.shift({}).rolling(2).mean()
Z, t = s.dropna()[["lag", "recent"]], s.dropna().level
log_metric("r2", Ridge().fit(Z[:300], t[:300]).score(Z[300:], t[300:]))"""
    sound = study.research(code=code.format(1), probes="auto")
    assert {"preprocessing_leak", "temporal_leak"} <= set(sound.passed)
    (leak,) = (
        each for each in study.research(code=code.format(0), probes="auto").findings if each["severity"] == "blocker"
    )
    assert (leak["code"], leak["line"]) == ("temporal_leak", 7)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.lists(st.integers(-99, 99), min_size=3, max_size=3), min_size=1, max_size=20))
def test_a_fingerprint_depends_on_the_values_alone(rows):
    array = np.array(rows)
    forms = [rows, array.astype("float32"), array.astype(object), pd.DataFrame(array), sparse.csr_matrix(array)]
    expected = TableView(array).hash_rows()
    assert all(np.array_equal(TableView(form).hash_rows(), expected) for form in forms)
    assert len(set(expected)) == len(set(map(tuple, rows)))


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.integers(0, 5), min_size=1), st.lists(st.integers(0, 5), min_size=1))
def test_equal_keys_get_distinct_rows_while_there_are_any(keys, among):
    positions, counts = match(np.array(keys), np.array(among))
    for key in set(keys):
        own = positions[np.array(keys) == key]
        assert set(counts[np.array(keys) == key]) == {among.count(key)}
        assert all(among[at] == key for at in own) if key in among else set(own) == {-1}
        assert len(set(own)) == max(1, min(keys.count(key), among.count(key)))


def test_the_test_rows_of_a_matrix_of_flags_are_found_by_the_columns_of_its_training_rows(study):
    rng = np.random.default_rng(0)
    flags = pd.DataFrame(rng.integers(2, size=(300, 40))).add_prefix("flag")
    flags.assign(weight=flags.flag0 + rng.normal(scale=0.5, size=300)).to_csv(study.root / "flags.csv", index=False)
    code = """\
table = pd.read_csv("flags.csv")
X, y, predicted = table.drop(columns="weight").values, table.weight.values, np.empty(300)
folds = np.random.default_rng(0).integers(3, size=300)
for fold in range(3):
    predicted[folds == fold] = Ridge().fit(X[folds != fold], y[folds != fold]).predict(X[folds == fold])
print(r2_score(y, predicted))"""
    assert audit(study, code, "import numpy as np, pandas as pd\nfrom sklearn.linear_model import Ridge\n") == "HIGH"


BY_A_MASK = {
    "one coarse column through NumPy": """\
train, test = table[is_training], table[is_test]
a, b = np.asarray(train[["coarse"]]), np.asarray(test[["coarse"]])
""",
    "computed columns under an index that repeats": """\
table.index = table.index % 40
table["p"], table["q"] = (table.x0 + table.x1).round(1), (table.x2 * table.x3).round(1)
train, test = table[is_training], table[is_test]
a, b = train[["p", "q"]], test[["p", "q"]]
""",
}


@pytest.mark.parametrize("route", BY_A_MASK)
@pytest.mark.parametrize("overlaps", [False, True], ids=["apart", "overlapping"])
def test_rows_that_a_mask_picked_are_followed_through_their_frame(study, route, overlaps):
    table = make_table()
    table.assign(coarse=table.x0.round(0)).to_csv(study.root / "data.csv", index=False)
    code = "import numpy as np\ndraw = np.random.default_rng(0).random(len(table))\n"
    code += f"is_training, is_test = draw < 0.7, draw >= {0.5 if overlaps else 0.7}\n{BY_A_MASK[route]}"
    found = audit(study, code + "print(LogisticRegression().fit(a, train.label).score(b, test.label))\n")
    if overlaps:
        assert [code for code, *_ in found] == ["train_test_overlap"]
    else:
        assert found == "HIGH"
