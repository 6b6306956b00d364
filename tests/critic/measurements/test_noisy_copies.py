"""Rows that are near each other in all their measurements, and people who are named inside a row's id."""

import numpy as np
import pandas as pd
import pytest
from scripts import ALL_COLUMNS, IMPORTS, SPLIT, TREES, blocker, passes, scored

from grd_jupyter import Study
from grd_jupyter.critic.screens.noisy_copies import noisy_copies

ENLARGE = """\
rng = np.random.default_rng(0)
def enlarged(rows):
    noisy = [(rows + rng.normal(0, 0.1, rows.shape)).assign(label=rows.label) for _ in range(3)]
    return pd.concat([rows, *noisy], ignore_index=True)
"""
SAVE = 'train.to_csv("train.csv", index=False)\ntest.to_csv("test.csv", index=False)\n'
TRAIN = """\
X_train, X_test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
y_train, y_test = X_train.pop("label"), X_test.pop("label")
"""


def measured(copies, spread, originals=200):
    rng = np.random.default_rng(0)
    owners, labels = np.repeat(np.arange(originals), copies), rng.integers(2, size=originals)
    values = rng.normal(size=(originals, 8)) + 0.4 * labels[:, None]
    table = pd.DataFrame(values[owners] + rng.normal(0, spread, (len(owners), 8))).add_prefix("x")
    return table.assign(label=labels[owners]).sample(frac=1, random_state=0)


@pytest.mark.parametrize("columns", [4, 8, 40])
@pytest.mark.parametrize("shape", ["normal", "long tails", "blobs", "one direction"])
def test_independent_rows_have_no_copies(columns, shape):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(900, columns))
    if shape == "long tails":
        values = np.exp(2 * values)
    elif shape == "blobs":
        values += 9 * rng.normal(size=(5, columns))[rng.integers(5, size=900)]
    elif shape == "one direction":
        values += 4 * rng.normal(size=(900, 1))
    assert noisy_copies(values, rng.integers(2, size=900)) is None


def test_each_row_is_put_with_its_own_copies():
    table = measured(copies=4, spread=0.1)
    groups = noisy_copies(table.drop(columns="label").to_numpy(), table.label.to_numpy())
    assert pd.Series(groups).groupby(table.index.to_numpy() // 4).nunique().max() == 1
    assert len(np.unique(groups)) >= 195


def test_noisy_copies_in_a_file_block_with_an_honest_score(audit):
    code = ALL_COLUMNS + SPLIT + scored(TREES)
    found = blocker(audit(measured(copies=4, spread=0.1), code), "duplicate_rows")
    assert "nearly equal" in found["message"] and found["corrected"]["accuracy"] < 0.75
    assert passes(audit(measured(copies=1, spread=0.1, originals=800), code))


def test_noisy_copies_pass_if_the_model_gains_nothing_from_them(audit):
    assert passes(audit(measured(copies=4, spread=0.1), ALL_COLUMNS + SPLIT + scored("LogisticRegression()")))


@pytest.mark.parametrize("is_split_first", [True, False])
def test_copies_that_an_earlier_stage_makes(tmp_path, is_split_first):
    measured(copies=1, spread=0).to_csv(tmp_path / "data.csv", index=False)
    sides = "train, test = train_test_split(enlarged(table), random_state=0)\n"
    if is_split_first:
        sides = "train, test = train_test_split(table, random_state=0)\ntrain = enlarged(train)\n"
    (tmp_path / "prepare.py").write_text(IMPORTS + ENLARGE + sides + SAVE)
    (tmp_path / "train.py").write_text(IMPORTS + TRAIN + scored(TREES))
    result = Study(tmp_path).critic(["prepare.py", "train.py"])
    assert (result.verdict == "PROCEED") == is_split_first, result


def test_both_eyes_of_a_patient_are_one_group(audit):
    table = measured(copies=4, spread=0.45).sort_index()
    table["file"] = [f"scan_{row // 4}{'LR'[row % 2]}_v{row % 4 // 2}.png" for row in range(len(table))]
    code = 'X, y = table.drop(columns=["label", "file"]), table.label\n' + SPLIT + scored("KNeighborsClassifier(1)")
    found = blocker(audit(table.sample(frac=1, random_state=0), code), "group_leak")
    groups = found["snippet"].split("groups=")[1].splitlines()[0].removesuffix("))")
    assert eval(groups, {"table": table}).nunique() == 200


def test_a_stage_whose_rows_cannot_be_followed_is_not_assured_although_it_keeps_the_columns(tmp_path):
    measured(copies=1, spread=0, originals=400).to_csv(tmp_path / "data.csv", index=False)
    blurred = "values = np.random.default_rng(0).permutation(table.to_numpy())\n"
    blurred += "values[:, :-1] += np.roll(values[:, :-1], 1, axis=1)\n"
    blurred += "table = pd.DataFrame(values, columns=table.columns)\n"
    sides = "train, test = train_test_split(table, random_state=0)\n"
    (tmp_path / "prepare.py").write_text(IMPORTS + blurred + sides + SAVE)
    (tmp_path / "train.py").write_text(IMPORTS + TRAIN + scored("LogisticRegression()"))
    result = Study(tmp_path).critic(["prepare.py", "train.py"])
    assert result.confidence == "LOW" and "could not be traced" in str(result), result
