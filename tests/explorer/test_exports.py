"""Tables as people save them: every cause in one message, and advice that works as it is printed."""

import re
import shlex

import pandas as pd
import pytest
from helpers import grd, make_table

from grd_jupyter import GrdError, Study


def issues(folder, name="data.csv"):
    return {each["code"]: each for each in Study(folder).explore(name, target="label").issues}


def test_a_german_export_takes_one_refusal(tmp_path):
    days = pd.date_range("2024-01-01", periods=90)
    rows = [f"{day:%d.%m.%Y};{1 + at % 8}.{at * 37 % 1000:03d},{at:02d};{at % 2}" for at, day in enumerate(days)]
    (tmp_path / "data.csv").write_text("\n".join(["Umsätze", "", "Datum;Größe;label", *rows]), encoding="cp1252")
    refusal = grd(tmp_path, "explore", "data.csv").stderr
    options = shlex.split(re.search("Add `([^`]+)`", refusal)[1])
    assert grd(tmp_path, "objective", "It is", "--data", "data.csv", "--target", "label", *options).returncode == 0
    kinds = {each["name"]: each["kind"] for each in Study(tmp_path).explore("data.csv").columns}
    assert (kinds["Datum"], kinds["Größe"]) == ("time", "number")


@pytest.mark.parametrize(
    ("cells", "cause"),
    [(["982", *(f"1.0{at}6" for at in range(9))], "thousands"), (['"big', *["nut"] * 4, '"big', "nut"], "not closed")],
)
def test_a_silent_misreading_is_refused(tmp_path, cells, cause):
    (tmp_path / "data.csv").write_text("\n".join(["a;label", *(f"{cell};{at % 2}" for at, cell in enumerate(cells))]))
    with pytest.raises(GrdError, match=cause):
        Study(tmp_path).explore("data.csv", read={"sep": ";"})


def test_what_may_be_misread_is_mentioned(tmp_path):
    table = make_table(90).assign(label=["None", "Mild", "Severe"] * 30, red=["red", "blue"] * 45)
    table.loc[:5, "x0"] = -999
    with pd.ExcelWriter(tmp_path / "data.xlsx") as workbook:
        table.to_excel(workbook, sheet_name="2023", index=False)
        table.to_excel(workbook, sheet_name="Later", index=False)
    found = issues(tmp_path, "data.xlsx")
    assert found["label_read_as_missing"]["level"] == "must" and "Later" in found["other_sheets"]["message"]
    assert "-999 in x0" in found["placeholder"]["message"] and "'red'" in found["missing_header"]["message"]
    make_table(90).to_csv(tmp_path / "data.csv", index=False)
    assert not issues(tmp_path).keys() & {"label_read_as_missing", "placeholder", "missing_header"}
