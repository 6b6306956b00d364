"""Rows that come from many files, or that pass through a file which an earlier stage saved."""

import re

import numpy as np
import pandas as pd
import pytest
from scripts import IMPORTS, SPLIT, TREES, blocker, line_of, noise, passes, scored

from grd_jupyter import Study

READ_ALL = """\
from pathlib import Path
parts = [pd.read_csv(path).assign(file=path.stem) for path in sorted(Path().glob("part*.csv"))]
table = pd.concat(parts, ignore_index=True)
X, y = table.drop(columns=["label", "file"]), table.label
"""
BY_FILE = """\
is_test = table.file > "part29"
X_train, X_test, y_train, y_test = X[~is_test], X[is_test], y[~is_test], y[is_test]
"""


def audit_files(folder, labels, code, spread=0.3):
    """Each file has 20 rows with one label, around a point of its own."""
    rng = np.random.default_rng(0)
    for at, label in enumerate(labels):
        rows = pd.DataFrame(rng.normal(size=5) + rng.normal(0, spread, (20, 5))).add_prefix("x")
        rows.assign(label=label, x0=rows.x0 + label % 2).to_csv(folder / f"part{at:02}.csv", index=False)
    (folder / "analysis.py").write_text(IMPORTS.replace('table = pd.read_csv("data.csv")\n', "") + READ_ALL + code)
    return Study(folder).critic("analysis.py")


def test_a_file_for_each_person_is_a_group(tmp_path):
    result = audit_files(tmp_path, np.arange(40) % 2, SPLIT + scored(TREES))
    found = blocker(result, "group_leak")
    assert "the same source file" in found["message"] and found["corrected"]["accuracy"] < 0.75
    assert "part04.csv and 35 more" in " ".join(result.notes)


def test_a_split_by_file_passes(tmp_path):
    """No shuffle within the files changes a label, and that is no sign of a leak."""
    result = audit_files(tmp_path, np.arange(40) % 2, BY_FILE + scored(TREES))
    assert (result.verdict, result.confidence) == ("PROCEED", "LOW"), result


def test_a_file_for_each_class_is_no_group(tmp_path):
    result = audit_files(tmp_path, np.arange(12), SPLIT + scored(TREES), spread=1)
    assert result.verdict == "PROCEED" and "group_leak" in result.not_applicable, result


def test_a_column_with_the_names_of_the_classes_is_no_group(audit):
    table = noise(600)
    table["label"] = pd.qcut(table.x0 + table.x1, 10, labels=False)
    table["species"] = "kind" + table.label.astype(str)
    result = audit(table, 'X, y = table[["x0", "x1"]], table.label\n' + SPLIT + scored(TREES))
    assert "group_leak" not in [each["code"] for each in result.findings]


@pytest.mark.parametrize("saved", ['csv("clean.csv"', 'parquet("clean.parquet"'])
@pytest.mark.parametrize("by", ["label", "ward"])
def test_filled_rows_are_followed_through_a_file_that_has_no_index(tmp_path, saved, by):
    table, rng = noise(800).round(1), np.random.default_rng(3)
    table["ward"] = rng.integers(3, size=800)
    table["x0"] += 3 * table.label
    table[["x0", "x1", "x2"]] = table[["x0", "x1", "x2"]].mask(rng.random((800, 3)) < 0.4)
    table.drop(columns=["x3", "x4"]).to_csv(tmp_path / "data.csv", index=False)
    prepare = f"""\
table = table[table.index % 50 > 0].copy()
for name in ["x0", "x1", "x2"]:
    table[name] = table[name].fillna(table.groupby("{by}")[name].transform("mean"))
table.to_{saved}, index=False)
"""
    train = IMPORTS.replace('csv("data.csv"', saved) + 'X, y = table.drop(columns="label"), table.label\n'
    (tmp_path / "prepare.py").write_text(IMPORTS + prepare)
    (tmp_path / "train.py").write_text(train + SPLIT + scored("ExtraTreesClassifier(50, max_depth=5, random_state=0)"))
    result = Study(tmp_path).critic(["prepare.py", "train.py"])
    if by == "ward":
        assert passes(result), result
    else:
        found = blocker(result, "preprocessing_leak")
        assert (found["file"], found["line"]) == ("prepare.py", line_of(prepare, "fillna")) and found["corrected"]


def test_a_file_for_each_city_is_no_group_if_the_model_is_told_the_city(tmp_path):
    rng = np.random.default_rng(0)
    for city in range(12):
        rows = noise(30, seed=city)
        rows.assign(label=rows.x0 + rows.label + rng.normal(0, 3)).to_csv(tmp_path / f"part{city}.csv", index=False)
    told = "X = X.join(pd.get_dummies(table.file, dtype=float))\n"
    result = audit_files(tmp_path, [], told + SPLIT + scored("LinearRegression()"))
    assert result.verdict == "PROCEED" and "group_leak" in result.not_applicable, result


def test_the_pages_of_an_export_that_is_sorted_by_the_target_are_no_groups(tmp_path):
    table = noise(600)
    table = table.assign(label=table.x0 + table.x1 + table.label / 2).sort_values("label")
    for page in range(10):
        table[60 * page :][:60].to_csv(tmp_path / f"part{page}.csv", index=False)
    result = audit_files(tmp_path, [], SPLIT + scored("ExtraTreesRegressor(20, random_state=0)"))
    assert passes(result), result


def test_the_start_of_a_files_name_is_a_group_although_the_split_keeps_each_file_whole(tmp_path):
    rng = np.random.default_rng(0)
    for person in range(40):
        centre = rng.normal(size=5)
        for visit in range(3):
            rows = pd.DataFrame(centre + rng.normal(0, 0.3, (5, 5))).add_prefix("x")
            rows.assign(label=person % 2).to_csv(tmp_path / f"part{person:02}_visit{visit}.csv", index=False)
    code = BY_FILE.replace('table.file > "part29"', 'table.file.str.endswith("2")') + scored(TREES)
    found = blocker(audit_files(tmp_path, [], code), "group_leak")
    assert "the same file name prefix" in found["message"]
    names = {"pd": pd, "re": re, "paths": list(tmp_path.glob("part*.csv"))}
    exec(found["snippet"].splitlines()[0], names)
    assert names["table"].group.nunique() == 40


@pytest.mark.parametrize("overlap", [200, 0])
def test_exports_that_overlap_repeat_their_rows_although_each_has_its_own_date(tmp_path, overlap):
    table = noise(1000)
    for month in range(4):
        rows = table[200 * month :][: 200 + overlap].assign(exported=f"2024-0{month + 1}-01")
        rows.to_csv(tmp_path / f"part{month}.csv", index=False)
    inputs = 'X = X.drop(columns="exported").assign(ratio=X.x0 / X.x1)\n'
    result = audit_files(tmp_path, [], inputs + SPLIT + scored(TREES))
    if overlap:
        assert "in all but exported" in blocker(result, "duplicate_rows")["message"]
    else:
        assert result.verdict == "PROCEED"


def test_a_quantity_of_each_device_is_found_in_the_table_of_devices(audit):
    devices = noise(60).assign(
        serial=[f"cell{at}" for at in range(60)], life=np.random.default_rng(4).gamma(9, size=60)
    )
    checks = devices.loc[devices.index.repeat(8), ["serial", "x0", "x1"]]
    checks[["x0", "x1"]] += np.random.default_rng(5).normal(0, 0.02, (480, 2))
    code = 'table = table.merge(pd.read_csv("more.csv"))\nX, y = table[["x0", "x1"]], table.life\n'
    result = audit(
        checks, code + SPLIT + scored("ExtraTreesRegressor(20, random_state=0)"), devices[["serial", "life"]]
    )
    assert [each["columns"] for each in result.findings if each["severity"] == "blocker"] == [["serial"]]
    assert "target life in more.csv" in " ".join(result.notes)
