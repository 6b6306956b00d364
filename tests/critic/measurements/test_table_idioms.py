"""Everyday ways to put a model's table together: from blocks, from events, and in stages."""

import numpy as np
import pandas as pd
import pytest
from scripts import IMPORTS, LINEAR, SPLIT, TREES, blocker, line_of, noise, notes, passes, scored

from grd_jupyter import Study

BLOCKS = """\
from scipy.sparse import csr_matrix, hstack
train, test = train_test_split(table, random_state=0)
words = TfidfVectorizer().fit(train.text)
X_train, X_test = (hstack([words.transform(side.text), {numbers}]).tocsr() for side in (train, test))
y_train, y_test = train.label, test.label
"""
CHUNKS = """\
def chunk(documents):
    texts = [(text.split(), label) for text, label in zip(documents.text, documents.label)]
    rows = [(" ".join(words[at : at + 20]), label) for words, label in texts for at in range(0, 100, 20)]
    return pd.DataFrame(rows, columns=["piece", "label"])
train, test = {sides}
train.to_csv("train.csv", index=False)
test.to_csv("test.csv", index=False)
"""
TRAIN = """\
train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=30)).fit(train.piece, train.label)
print(model.score(test.piece, test.label))
"""


def reviews():
    table, rng = notes(), np.random.default_rng(1)
    table["text"] += np.where(rng.random(400) < 0.4, np.where(table.label, " fine", " poor"), "")
    return table.assign(votes=rng.poisson(20, 400), stars=3 * table.label + rng.integers(1, 3, 400))


def customers_and_orders():
    rng = np.random.default_rng(0)
    rates = rng.gamma(3, 3, 500)
    owners = np.repeat(np.arange(500), rng.poisson(rates) + 1)
    days = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(365, size=len(owners)), "D")
    orders = pd.DataFrame({"customer": owners, "day": days, "amount": rng.gamma(3, 20, len(owners)).round(2)})
    return pd.DataFrame({"customer": np.arange(500), "age": rng.integers(18, 80, 500)}), orders.sort_values("day")


@pytest.mark.parametrize("numbers", ["side[{}].values", "csr_matrix(side[{}].values)", "side[{}]"])
def test_a_column_beside_word_counts_is_screened(audit, numbers):
    honest, leaky = (BLOCKS.format(numbers=numbers.format(each)) for each in (["votes"], ["votes", "stars"]))
    assert passes(audit(reviews(), honest + scored(LINEAR)))
    assert blocker(audit(reviews(), leaky + scored(LINEAR)), "target_leak")["columns"] == ["stars"]


def test_no_honest_score_is_taken_from_a_shuffle_that_moves_the_labels_too(audit):
    table = noise(400).assign(stars=np.random.default_rng(2).integers(1, 6, 400))
    table["label"] = (table.stars > 3).astype(int)
    code = 'X, y = table[["x0", "x1", "stars"]], (table.stars > 3).astype(int)\n' + SPLIT + scored(TREES)
    assert blocker(audit(table, code), "target_leak")["corrected"]["accuracy"] < 0.7


@pytest.mark.parametrize(
    ("sides", "is_sound"),
    [
        ("map(chunk, train_test_split(table, random_state=0))", True),
        ("train_test_split(chunk(table), random_state=0)", False),
        ("chunk(table).iloc[::2], chunk(table).iloc[1::2]", None),
    ],
    ids=["split first", "cut first", "cut first and split by hand"],
)
def test_files_of_chunks_are_neither_an_overlap_nor_beyond_doubt(tmp_path, sides, is_sound):
    rng = np.random.default_rng(0)
    topics = [rng.integers(3000, size=15) for _ in range(120)]
    texts = [" ".join(f"word{at}" for at in rng.choice(topic, 100)) for topic in topics]
    pd.DataFrame({"text": texts, "label": rng.integers(2, size=120)}).to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "prepare.py").write_text(IMPORTS + CHUNKS.format(sides=sides))
    (tmp_path / "train.py").write_text(IMPORTS.replace('table = pd.read_csv("data.csv")\n', "") + TRAIN)
    result = Study(tmp_path).critic(["prepare.py", "train.py"])
    assert not passes(result)
    if is_sound is not None:
        assert (result.verdict == "PROCEED") == is_sound


def test_the_same_customers_at_two_dates_are_no_overlap(audit):
    customers, orders = customers_and_orders()
    code = """\
orders = pd.read_csv("more.csv", parse_dates=["day"])
def snapshot(day, end):
    before = orders[orders.day < day].groupby("customer").amount.agg(["count", "sum"])
    inputs = table.set_index("customer").join(before).fillna(0)
    return inputs, inputs.index.isin(orders.customer[orders.day.between(day, end)]).astype(int)
(X_train, y_train), (X_test, y_test) = snapshot("2023-07-01", "2023-08-01"), snapshot("2023-10-01", "2023-11-01")
"""
    result = audit(customers, code + scored(TREES), more=orders)
    assert (result.verdict, result.confidence) == ("PROCEED", "LOW")


@pytest.mark.parametrize("is_cut_off", [True, False])
def test_a_date_beside_the_labels_is_the_moment_of_prediction(audit, tmp_path, is_cut_off):
    customers, orders = customers_and_orders()
    is_late = orders.day >= "2023-09-01"
    stays = customers.customer.isin(orders.customer[is_late].sample(frac=0.4, random_state=0))
    labels = pd.DataFrame({"customer": customers.customer, "as_of": "2023-09-01", "stays": stays.astype(int)})
    labels.sample(frac=1, random_state=0).to_csv(tmp_path / "labels.csv", index=False)
    code = 'orders = pd.read_csv("more.csv", parse_dates=["day"])\n'
    code += 'orders = orders[orders.day < "2023-09-01"]\n' * is_cut_off
    code += 'totals = orders.groupby("customer").amount.agg(["count", "sum"]).reset_index()\n'
    code += 'table = table.merge(totals, how="left").merge(pd.read_csv("labels.csv")).fillna(0)\n'
    code += 'X, y = table[["age", "count", "sum"]], table.stays\n' + SPLIT + scored(LINEAR)
    result = audit(customers, code, more=orders)
    assert result.verdict == "PROCEED" if is_cut_off else blocker(result, "temporal_leak")


def test_the_order_of_two_events_of_one_day_is_no_look_ahead(audit):
    rng = np.random.default_rng(0)
    applied = pd.Timestamp("2023-01-01") + pd.to_timedelta(np.sort(rng.integers(365, size=1000)), "D")
    loans = pd.DataFrame({"loan": np.arange(1000), "applied": applied, "debt": rng.normal(30, 8, 1000).round(2)})
    loans["label"] = (loans.debt + rng.normal(0, 8, 1000) > 30).astype(int)
    days_before = np.column_stack([rng.integers(1, 12, (1000, 2)), -rng.integers(1, 90, 1000)]).ravel()
    pulled = np.repeat(applied, 3) - pd.to_timedelta(days_before, "D")
    checks = pd.DataFrame({"loan": np.repeat(loans.loan, 3), "pulled": pulled, "score": rng.integers(500, 800, 3000)})
    code = """\
checks = pd.read_csv("more.csv", parse_dates=["pulled"]).sort_values("pulled")
table["applied"] = pd.to_datetime(table.applied)
table = pd.merge_asof(table, checks, left_on="applied", right_on="pulled", by="loan")
X, y = table[["debt", "score"]], table.label
"""
    assert passes(audit(loans, code + SPLIT + scored(TREES), more=checks, as_of="applied"))


def test_labels_from_a_rule_may_be_learned_from_if_recorded_ones_are_scored(audit):
    table = noise(600)
    table["label"] = (table.x0 + table.x1 + np.random.default_rng(3).normal(0, 1, 600) > 0).astype(int)
    code = """\
train, test = train_test_split(table, random_state=0)
X_train, X_test = train[["x0", "x1"]], test[["x0", "x1"]]
y_train, y_test = (train.x0 + train.x1 > 0).astype(int), test.label
"""
    assert audit(table, code + scored(LINEAR)).verdict == "PROCEED"


def test_a_model_that_is_passed_over_in_a_row_of_scores_is_named(audit):
    table = noise(400)
    table["label"] = (table.x0 + np.random.default_rng(3).normal(0, 1, 400) > 0).astype(int)
    code = 'X, y = table.drop(columns="label"), table.label\n' + SPLIT
    code += f"trees = {TREES}.fit(X_train, y_train)\nlinear = {LINEAR}.fit(X_train, y_train)\n"
    code += "wide = KNeighborsClassifier(30).fit(X_train, y_train)\n"
    code += "near = KNeighborsClassifier().fit(X_train, y_train)\n"
    code += "".join(f"print({model}.score(X_test, y_test))\n" for model in ("wide", "trees", "linear"))
    result = audit(table, code + "print(linear.score(X_test, y_test))\n")
    assert any("KNeighborsClassifier" in each["message"] for each in result.findings) and not passes(result)


def test_a_reply_that_mostly_gives_the_class_casts_doubt_only_inside_the_text(audit):
    table = reviews().drop(columns="stars")
    has_reply = np.random.default_rng(4).random(400) < 0.8
    table["reply"] = np.where(has_reply, np.where(table.label, "many thanks", "so sorry"), None)
    rest = SPLIT + scored(f"make_pipeline(TfidfVectorizer(), {LINEAR})")
    assert passes(audit(table, "X, y = table.text, table.label\n" + rest))
    result = audit(table, 'X, y = table.text + " " + table.reply.fillna(""), table.label\n' + rest)
    assert not passes(result) and any("reply" in each["message"] for each in result.findings)


def test_the_description_of_a_class_is_not_taken_for_the_target(audit):
    rng = np.random.default_rng(0)
    kinds = rng.integers(12, size=900)
    signs = [" ".join(f"sign{at}" for at in (kind, *rng.integers(12, 40, 3)) if rng.random() < 0.7) for kind in kinds]
    about = [f"this is all about illness {kind}" if kind > 1 else None for kind in kinds]
    table = pd.DataFrame({"about": about, "signs": signs, "illness": [f"illness{kind}" for kind in kinds]})
    code = "from sklearn.preprocessing import LabelEncoder, MultiLabelBinarizer\n"
    code += 'X = MultiLabelBinarizer().fit_transform(table.signs.fillna("").str.split())\n'
    code += "y = LabelEncoder().fit_transform(table.illness)\n"
    result = audit(table, code + SPLIT + scored(LINEAR))
    assert result.verdict == "PROCEED" and "target illness" in " ".join(result.notes)


@pytest.mark.parametrize("group", ["wafer", "lot"])
def test_labels_are_followed_through_two_keys(audit, tmp_path, group):
    rng = np.random.default_rng(0)
    lots = pd.DataFrame({"lot": [f"L{at}" for at in range(80)], "etch": rng.normal(60, 3, 80).round(2)})
    lots["fate"] = np.where(lots.etch + rng.normal(0, 5, 80) > 60, "scrap", "ship")
    lots.to_csv(tmp_path / "lots.csv", index=False)
    wafers = pd.DataFrame({"wafer": np.arange(400), "lot": np.repeat(lots.lot.values, 5)})
    sites = pd.DataFrame({"wafer": np.repeat(np.arange(400), 3), "oxide": rng.normal(100, 2, 1200).round(3)})
    code = "from sklearn.model_selection import GroupKFold\n"
    code += 'table = table.merge(pd.read_csv("more.csv")).merge(pd.read_csv("lots.csv"))\n'
    code += 'X, y = table[["oxide", "etch"]], table.fate == "scrap"\n'
    code += f"print(cross_val_score({TREES}, X, y, groups=table.{group}, cv=GroupKFold(4)).mean())\n"
    result = audit(sites, code, more=wafers)
    assert result.verdict == "PROCEED" if group == "lot" else blocker(result, "group_leak")["columns"] == ["lot"]


def test_the_rows_that_polars_aggregates_are_no_copies_of_their_owners(audit):
    rng = np.random.default_rng(0)
    cows = np.repeat(np.arange(40), 200)
    moves = rng.normal(0, 1, (40, 2))[cows] + rng.normal(0, 0.3, (8000, 2))
    table = pd.DataFrame({"cow": cows, "bout": np.tile(np.arange(200) // 20, 40), "x": moves[:, 0], "y": moves[:, 1]})
    scores = pd.DataFrame({"cow": np.arange(40), "lame": rng.integers(2, size=40)})
    code = "import polars as pl\n"
    code += 'bouts = pl.read_csv("data.csv").group_by("cow", "bout").agg(pl.col("x", "y").mean())\n'
    code += 'bouts = bouts.join(pl.read_csv("more.csv"), on="cow", maintain_order="left")\n'
    code += 'X, y = bouts.select("x", "y").to_numpy(), bouts["lame"].to_numpy()\n'
    result = audit(table, code + SPLIT + scored("KNeighborsClassifier()"), more=scores)
    assert [each["code"] for each in result.findings if each["severity"] == "blocker"] == ["group_leak"]


@pytest.mark.parametrize(
    "block",
    ["TfidfVectorizer().fit(table.title).transform(side.title)", "(side.stars / 5 + side.votes / 999).values[:, None]"],
)
def test_a_leak_in_a_later_block_is_found(audit, block):
    table = reviews()
    table["title"] = np.where(table.label, "praise", "complaint") + " about order number " + table.case.astype(str)
    assert blocker(audit(table, BLOCKS.format(numbers=block) + scored(LINEAR)), "target_leak")


def test_capped_training_labels_do_not_hide_an_overlap(audit):
    table = noise(600).assign(label=lambda table: table.x0 + np.random.default_rng(1).normal(size=600))
    code = """\
def inputs(rows):
    numbers = rows[["x0", "x1"]].assign(both=rows.x1 * rows.x2)
    return (numbers - numbers.mean()) / numbers.std()
X_train, X_test, y_train, y_test = inputs(table), inputs(table[400:]), table.label.clip(-1, 1), table.label[400:]
"""
    assert blocker(audit(table, code + scored("ExtraTreesRegressor(20, random_state=0)")), "train_test_overlap")


@pytest.mark.parametrize("columns", ["table.columns", "table.columns.drop('label')"])
def test_an_imputer_that_is_given_the_target_is_named(audit, columns):
    table = noise(600)
    table["x0"] = (table.x0 + table.label).mask(table.x1 > 0)
    code = f"""\
from sklearn.impute import KNNImputer
table["label"] *= 9
filled = pd.DataFrame(KNNImputer().fit_transform(table[{columns}]), columns={columns})
X, y = filled.drop(columns="label", errors="ignore"), table.label
"""
    result = audit(table, code + SPLIT + scored(TREES))
    if "drop" in columns:
        assert passes(result)
    else:
        assert {(each["severity"], each["line"]) for each in result.findings if "leak" in each["code"]} == {
            ("blocker", line_of(code, "fit_transform"))
        }


@pytest.mark.parametrize("versions", [1, 3])
def test_texts_that_are_read_and_split_by_hand_are_compared(audit, versions):
    table = pd.concat([notes(600 // versions)] * versions, ignore_index=True)
    table["text"] += [f" word{at}" for at in np.random.default_rng(3).integers(300, size=600)]
    code = """\
import csv, random
with open("data.csv") as file:
    rows = list(csv.DictReader(file))
random.Random(0).shuffle(rows)
X_train, X_test = ([row["text"] for row in side] for side in (rows[:450], rows[450:]))
y_train, y_test = ([row["label"] for row in side] for side in (rows[:450], rows[450:]))
"""
    result = audit(table, code + scored("make_pipeline(TfidfVectorizer(), LogisticRegression(C=30))"))
    if versions == 1:
        assert result.verdict == "PROCEED"
    else:
        assert blocker(result, "duplicate_rows")["corrected"]["accuracy"] < 0.65
