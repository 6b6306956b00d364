import re
import shlex

import pandas as pd
import pytest

from grd_jupyter import GrdError
from grd_jupyter.commands.parsing import parse
from grd_jupyter.commands.verbs import VERBS

TABLE = pd.DataFrame(
    {"city": ["Oslo", "Malmö", "Rome"] * 10, "sales": [1000.5 + 37 * n for n in range(30)], "visits": [3, 9] * 15}
)
CSV = TABLE.to_csv(index=False)
HEADER, BODY = CSV.split("\n", 1)


def mended(study, name):
    """Follow the refusal's advice as it would be typed. Returns the refusal and the result."""
    with pytest.raises(GrdError) as refusal:
        study.explore(name)
    words = shlex.split(re.search("`(--read [^`]*)`", str(refusal.value))[1])
    return str(refusal.value), study.explore(**parse(VERBS["explore"], [name, *words]))


def is_the_table(result):
    sales = next(column for column in result.columns if column["name"] == "sales")
    return (result.rows, sales["statistics"]["quartiles"][4]) == (30, TABLE.sales.max())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TABLE.to_csv(index=False, sep=";"), "semicolons"),
        (TABLE.to_csv(index=False, sep="\t"), "tabs"),
        (CSV.replace(",", ", "), "a space after"),
        ("Sales by city\n\n" + CSV, "a title"),
        ("Sales by city,,\n,,\n" + CSV, "a title"),
        (f"{HEADER}\n,EUR,people\n{BODY}", "second header"),
        (f"{CSV}Total,{TABLE.sales.sum()},180\n", "totals"),
        (f"{CSV}\nAlle,{TABLE.sales.sum()},180\n\nSource: our tills\n", "totals"),
        (HEADER + "\n" + BODY.replace("\n", ",\n"), "more fields"),
        (CSV.replace("1037.5", "?"), "numbers stored as text"),
        (CSV.replace("1037.5", " "), "numbers stored as text"),
        (TABLE.assign(sales=TABLE.sales.map("{:,}".format)).to_csv(index=False), "numbers stored as text"),
        (TABLE.to_csv(index=False, decimal=","), "numbers stored as text"),
    ],
    ids=range(13),
)
def test_a_misread_is_refused_with_the_option_that_mends_it(study, text, cause):
    (study.root / "t.csv").write_text(text, encoding="utf-8")
    message, result = mended(study, "t.csv")
    assert cause in message
    assert is_the_table(result)


def test_another_encoding_is_named_not_guessed(study):
    (study.root / "t.csv").write_text(CSV, encoding="cp1252")
    assert mended(study, "t.csv")[1].columns[0]["commonest"][1] == ["Malmö", 10]


def test_a_title_above_a_sheet(study):
    with pd.ExcelWriter(study.root / "t.xlsx") as book:
        TABLE.to_excel(book, index=False, startrow=2)
        book.sheets["Sheet1"]["A1"] = "Sales by city"
    message, result = mended(study, "t.xlsx")
    assert "line 3" in message
    assert is_the_table(result)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.tsv", lambda path: TABLE.to_csv(path, sep="\t", index=False)),
        ("t.csv.gz", TABLE.to_csv),
        ("t.csv", lambda path: TABLE.assign(note="a; b; c; d; e; f").to_csv(path, index=False)),
        ("t.csv", lambda path: TABLE.assign(doors=["2", "4", "more"] * 10).to_csv(path, index=False)),
        ("t.csv", lambda path: TABLE.assign(city=["Men", "Women", "Total"] * 10).to_csv(path, index=False)),
        ("t.parquet", TABLE.to_parquet),
        ("t.xlsx", TABLE.to_excel),
        ("t.jsonl", lambda path: TABLE.assign(tags=[["a"], {}] * 15).to_json(path, orient="records", lines=True)),
    ],
)
def test_sound_files_are_read(study, name, write):
    write(study.root / name)
    assert is_the_table(study.explore(name))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "No columns"),
        (HEADER, "no rows"),
        (BODY, "no header"),
        (CSV + CSV, "repeats its header"),
        ('a,b\nx,"1,234"\ny,"2,500"\n', "thousands=,.*decimal=,"),
    ],
    ids=range(5),
)
def test_what_cannot_be_read_is_refused(study, text, message):
    (study.root / "t.csv").write_text(text, encoding="utf-8")
    with pytest.raises(GrdError, match=message):
        study.explore("t.csv")


def test_years_can_be_names(study):
    (study.root / "t.csv").write_text("country,1999,2000\nChile,4,5\nPeru,6,7\n")
    assert study.explore("t.csv").rows == 2


def test_what_no_option_mends_is_reported(study):
    table = TABLE.assign(sales=TABLE.sales.map("${}".format), city=["Oslo", "oslo ", "Rome"] * 10)
    table.to_csv(study.root / "t.csv", index=False)
    levels = {issue["code"]: issue["level"] for issue in study.explore("t.csv").issues}
    assert (levels["numbers_as_text"], levels["labels_alike"]) == ("must", "should")


def test_day_and_month_are_not_guessed_for_the_time_column(study):
    TABLE.assign(day=[f"0{1 + n % 9}/0{1 + n // 9}/2024" for n in range(30)]).to_csv(study.root / "t.csv", index=False)
    with pytest.raises(GrdError, match="cannot be told apart"):
        study.explore("t.csv", time="day")
    result = study.explore("t.csv", time="day", read={"parse_dates": ["day"], "date_format": "%d/%m/%Y"})
    assert result.columns[-1]["span"] == ["2024-01-01", "2024-04-03"]
