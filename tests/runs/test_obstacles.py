"""Audits of code that does not run as it is."""

import pytest
from helpers import LOAD, SOUND, codes, write_data, write_notebook

from grd_jupyter import GrdError, Study
from grd_jupyter.execution.sandbox import mirror


def audit(folder, kind, *cells, **options):
    if kind == "script":
        (folder / "a.py").write_text("\n".join(cells))
        return Study(folder).critic("a.py", **options)
    return Study(folder).critic(write_notebook(folder / "a.ipynb", *cells), **options)


@pytest.mark.parametrize("kind", ["script", "notebook"])
def test_errors_that_touch_no_score_do_not_cost_the_verdict(tmp_path, kind):
    write_data(tmp_path / "data.csv")
    mount = "from google.colab import drive\ndrive.mount('/content/drive')"
    code = SOUND.replace('"data.csv"', '"/content/drive/data.csv"').replace("X, y =", "table.plot(kind='no')\nX, y =")
    run = audit(tmp_path, kind, mount, code, "age = input()")
    assert (run.verdict, run.confidence) == ("PROCEED", "HIGH")
    assert [error["cost"] for error in run.passed_over] == ["nothing"] * 4
    assert "/content/drive/data.csv is not there, so data.csv was read" in repr(run) and "pip" not in repr(run)
    assert "Passed over: " in repr(run) and "4 errors passed over" in run._repr_html_()
    assert Study(tmp_path).reproduce(1).reproduced


@pytest.mark.parametrize(
    "cell", ["X_train.drop('x0', 1, inplace=True)", "%%capture\nX_train = gone(X_train)", "X_train = (", "gone.fit(X)"]
)
def test_an_error_that_may_touch_a_score_gives_low(tmp_path, cell):
    write_data(tmp_path / "data.csv")
    run = audit(tmp_path, "notebook", LOAD, cell, SOUND.removeprefix(LOAD), probes="never")
    assert (run.verdict, run.confidence, codes(run, "warning")) == ("PROCEED", "LOW", ["execution_failed"])
    assert run.findings[0]["cell"] == 2


def test_a_column_that_a_failed_line_was_to_drop_is_no_blocker(tmp_path):
    write_data(tmp_path / "data.csv")
    code = SOUND.replace('table.drop(columns="label")', "table").replace(
        "X_train, X_t", "X = X.drop('label', 1)\nX_train, X_t"
    )
    run = audit(tmp_path, "script", code, probes="never")
    assert run.confidence == "LOW" and "target_leak" not in codes(run)


@pytest.mark.parametrize("overlay", [True, False])
def test_a_doubt_about_the_file_is_settled_by_the_flag(tmp_path, monkeypatch, overlay):
    monkeypatch.setattr(mirror, "USE_OVERLAY", overlay)
    for folder in ("new", "old"):
        (tmp_path / folder).mkdir()
        write_data(tmp_path / folder / "data.csv")
    code = SOUND.replace('"data.csv"', r'open(r"C:\Users\me\Data.csv")')
    run = audit(tmp_path, "notebook", code)
    assert repr(run).startswith("NOT AUDITED") and "new/data.csv, old/data.csv. Choose with --data" in repr(run)
    assert audit(tmp_path, "notebook", code, data="old/data.csv", probes="never").verdict == "PROCEED"


@pytest.mark.parametrize(("written", "read"), [("E:/course/Week 2/data.csv", "week 2"), ("E:/data.csv", "src")])
def test_of_several_files_the_one_in_the_written_folder_or_beside_the_code_is_read(tmp_path, written, read):
    for folder in ("week 1", "week 2", "src"):
        (tmp_path / folder).mkdir()
        write_data(tmp_path / folder / "data.csv")
    (tmp_path / "src/a.py").write_text(SOUND.replace("data.csv", written))
    assert f"{read}/data.csv was read in its place" in Study(tmp_path).critic("src/a.py", probes="never").notes[0]


@pytest.mark.parametrize(
    ("opening", "confidence"),
    [('open("banner.png", "rb")', "MEDIUM"), ('open("gone/data.csv", "w")', "LOW"), ('Path("a/b").open("a")', "LOW")],
)
def test_a_file_that_could_not_be_read_has_changed_no_other(tmp_path, opening, confidence):
    write_data(tmp_path / "data.csv")
    run = audit(tmp_path, "script", f"from pathlib import Path\nfile = {opening}", SOUND, probes="never")
    assert run.confidence == confidence


def test_a_path_may_count_from_the_root(tmp_path):
    for folder in ("data", "old", "src"):
        (tmp_path / folder).mkdir()
        write_data(tmp_path / folder / "data.csv")
    (tmp_path / "src/a.py").write_text(SOUND.replace("data.csv", "data/data.csv"))
    assert Study(tmp_path).critic("src/a.py", probes="never").verdict == "PROCEED"


def test_missing_packages_are_named_at_once(tmp_path):
    run = audit(tmp_path, "script", "import no_such_one", "from no_such_two.models import Net", "Net().fit()")
    assert (run.status, run.exit_status, codes(run)) == ("failed", 1, ["execution_failed"])
    assert "could not be audited" in repr(run) and "`pip install no_such_one no_such_two`" in repr(run)


@pytest.mark.parametrize("kind", ["script", "notebook"])
def test_a_removed_name_does_not_cost_the_rest_of_its_import(tmp_path, kind):
    write_data(tmp_path / "data.csv")
    code = SOUND.replace("import train_test_split", "import removed, train_test_split")
    run = audit(tmp_path, kind, code, probes="never")
    assert (run.verdict, [error["cost"] for error in run.passed_over]) == ("PROCEED", ["nothing"])


def test_a_failed_assertion_stops_the_audit(tmp_path):
    write_data(tmp_path / "data.csv")
    assert audit(tmp_path, "notebook", "assert False", SOUND).status == "failed"


def test_a_table_is_not_run_as_python(study):
    with pytest.raises(GrdError, match=r"grd explore data\.csv"):
        study.critic("data.csv")


@pytest.mark.parametrize(("data", "read"), [(None, "Car Prices.csv"), ("other.csv", "other.csv")])
def test_a_file_is_found_under_the_name_that_an_upload_gave_it_unless_another_is_named(tmp_path, data, read):
    for name in ("Car Prices.csv", "other.csv"):
        write_data(tmp_path / name)
    run = audit(tmp_path, "script", SOUND.replace("data.csv", "/content/car_prices (1).csv"), data=data, probes="never")
    assert run.verdict == "PROCEED" and f"so {read} was read in its place" in run.notes[0]
