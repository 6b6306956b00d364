import sqlite3
from contextlib import closing

import pytest
from audits import audit
from helpers import make_table

SCORE = """
X_train, X_test, y_train, y_test = train_test_split(table.drop(columns="label"), table["label"], random_state=0)
print(LogisticRegression().fit(X_train, y_train).score(X_test, y_test))
"""
START = """\
import sqlite3
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
"""
QUERIES = [("*", "HIGH"), ("*, avg(label) over (partition by round(x3, 1)) as rate", "LOW")]


@pytest.mark.parametrize(("columns", "confidence"), QUERIES)
def test_sqlite_is_covered_unless_the_query_combines_rows(study, columns, confidence):
    with closing(sqlite3.connect(study.root / "data.db")) as connection:
        make_table().to_sql("data", connection, index=False)
    code = f'table = pd.read_sql("select {columns} from data", sqlite3.connect("data.db"))'
    assert audit(study, code + SCORE, START) == confidence


@pytest.mark.parametrize(("columns", "confidence"), QUERIES)
def test_duckdb_is_covered_unless_the_query_combines_rows(study, needs, columns, confidence):
    needs("duckdb")
    code = f"import duckdb\ntable = duckdb.sql(\"select {columns} from 'data.csv'\").df()"
    assert audit(study, code + SCORE, START) == confidence


@pytest.mark.parametrize("reader", ['pd.read_sql(query, sqlite3.connect("data.db"))', "duckdb.sql(query).df()"])
def test_a_join_of_stored_tables_is_not_covered(study, needs, reader):
    needs("duckdb")
    table = make_table().reset_index(names="id")
    tables = {"orders": table.drop(columns="x3"), "customers": table[["id", "x3"]]}
    with closing(sqlite3.connect(study.root / "data.db")) as connection:
        for name, rows in tables.items():
            rows.to_sql(f"{name}.csv", connection, index=False)
            rows.to_csv(study.root / f"{name}.csv", index=False)
    query = 'select x0, x1, x2, x3, label from "orders.csv" join "customers.csv" using (id) order by id'
    assert audit(study, f"import duckdb\nquery = {query!r}\ntable = {reader}" + SCORE, START) == "LOW"
    assert "a query joins or combines rows" in str(study.critic("analysis.py"))


@pytest.mark.parametrize(
    ("view", "confidence"),
    [
        ("select x0, label from data where id < 300 union all select x0, label from data where id >= 300", "HIGH"),
        ("select one.x0, other.x1, one.label from data one, data other where one.id = other.id", "LOW"),
        ("select x0, (select x1 from data other where other.id = data.id) as x1, label from data", "LOW"),
        ("select x0, avg(label) over (partition by round(x3, 1)) as x1, label from data", "LOW"),
    ],
    ids=["union", "join", "lookup", "window"],
)
def test_what_a_sqlite_view_does_counts_as_part_of_the_query(study, view, confidence):
    with closing(sqlite3.connect(study.root / "data.db")) as connection:
        make_table().to_sql("data", connection, index_label="id")
        connection.execute(f"create view inputs as {view}")
    code = 'table = pd.read_sql("select * from inputs where x0 > ?", sqlite3.connect("data.db"), params=[-9])'
    assert audit(study, code + SCORE, START) == confidence


def test_rows_that_come_in_no_fixed_order_are_not_compared_by_position(study):
    with closing(sqlite3.connect(study.root / "data.db")) as connection:
        make_table().to_sql("data", connection, index=False)
    code = 'table = pd.read_sql("select * from data order by random()", sqlite3.connect("data.db"))'
    assert audit(study, code + SCORE, START) == "LOW"
    assert "read_sql gave the rows in another order" in str(study.critic("analysis.py"))


def test_an_order_that_changes_in_one_rerun_only_is_not_blamed_on_a_seed(study):
    with closing(sqlite3.connect(study.root / "data.db")) as connection:
        make_table().to_sql("data", connection, index=False)
    # The global seed stands for whatever makes a database choose another order in the first re-run.
    code = """import random
query = f"select * from data order by abs(x0 - {random.random()})"
table = pd.read_sql(query, sqlite3.connect("data.db"))"""
    assert audit(study, code + SCORE, START) == "LOW"
    result = study.critic("analysis.py")
    assert "another order" in str(result) and not result.findings


def test_a_query_of_a_frame_is_a_step_that_the_probes_reach(study, needs):
    needs("duckdb")
    code = """import duckdb, pyarrow.csv
raw = pyarrow.csv.read_csv("data.csv").to_pandas()
query = "select *, avg(label) over (partition by round(x3, 2)) as rate from raw order by x0, x1"
table = duckdb.sql(query).df()"""
    assert "preprocessing_leak" in [found[0] for found in audit(study, code + SCORE, START)]


def test_a_duckdb_file_is_data(study, needs):
    needs("duckdb")
    import duckdb

    with duckdb.connect(study.root / "data.duckdb") as database:
        database.from_df(make_table()).create("data")
    code = 'import duckdb\ntable = duckdb.connect("data.duckdb", read_only=True).sql("select * from data").df()'
    assert audit(study, code + SCORE, START) == "HIGH"
    with duckdb.connect(study.root / "data.duckdb") as database:
        database.execute("delete from data where x0 > 2")
    assert [each["name"] for each in study.reproduce().differences["data"]] == ["data.duckdb"]
