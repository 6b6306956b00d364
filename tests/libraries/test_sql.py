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
RATE = "avg(label) over (partition by round(x3, 2)) as rate"
READERS = {"sqlite": 'pd.read_sql(query, sqlite3.connect("data.db"))', "duckdb": "duckdb.sql(query).df()"}


@pytest.fixture(params=READERS)
def audit_query(request, study, needs):
    """The same two tables, in a SQLite database or as files for DuckDB."""
    needs("duckdb")
    table = make_table().reset_index(names="id")
    tables = {"orders.csv": table.drop(columns="x2"), "customers.csv": table[["id", "x2"]]}
    with closing(sqlite3.connect(study.root / "data.db")) as connection:
        for name, rows in tables.items():
            rows.to_sql(name, connection, index=False)
            rows.to_csv(study.root / name, index=False)

    def run(query):
        return audit(study, f"import duckdb\nquery = {query!r}\ntable = {READERS[request.param]}" + SCORE, START)

    return run


@pytest.mark.parametrize("source", ['"orders.csv"', '"orders.csv" join "customers.csv" using (id)'])
def test_a_sound_query_is_covered(audit_query, source):
    assert audit_query(f"select x0, x1, x3, label from {source} order by id") == "HIGH"


def test_a_leak_inside_a_query_is_found_and_corrected(study, audit_query):
    ((code, line, _),) = audit_query(f'select x0, x1, x3, {RATE}, label from "orders.csv" order by id')
    assert code == "preprocessing_leak" and line.startswith("table = ")
    finding = study.critic("1").findings[0]
    assert finding["corrected"]["accuracy"] < finding["reported"]["accuracy"]


def test_rows_that_a_query_has_aggregated_are_not_covered(study, audit_query):
    query = 'select avg(x0) as x0, avg(x1) as x1, max(label) as label from "orders.csv" group by id % 300 order by 1'
    assert audit_query(query) == "LOW"
    assert "a query joins or combines rows" in str(study.critic("1"))


@pytest.mark.parametrize(
    ("view", "expected"),
    [
        ("select x0, label from data where id < 300 union all select x0, label from data where id >= 300", "HIGH"),
        (f"select x0, x1, x3, {RATE}, label from data order by id", "preprocessing_leak"),
        (
            "select x0, x1, label, (select avg(label) from data other where other.id / 3 = data.id / 3) rate from data",
            "preprocessing_leak",
        ),
    ],
    ids=["union", "window", "lookup"],
)
def test_a_view_is_part_of_the_query_and_the_database_stays_as_it_is(study, view, expected):
    with closing(sqlite3.connect(study.root / "data.db")) as connection:
        make_table().to_sql("data", connection, index_label="id")
        connection.execute(f"create view inputs as {view}")
    stored = (study.root / "data.db").read_bytes()
    code = 'table = pd.read_sql("select * from inputs where x0 > ?", sqlite3.connect("data.db"), params=[-9])'
    found = audit(study, code + SCORE, START)
    assert (found if expected == "HIGH" else found[0][0]) == expected
    assert (study.root / "data.db").read_bytes() == stored


@pytest.mark.parametrize(
    "reading",
    [
        f"""table = pd.read_sql("select id, x0, x1, x3, {RATE} from data order by id", database)
table = table.merge(pd.read_sql("select id, label from data", database)).drop(columns="id")""",
        """rates = "select id / 3 as shop, avg(label) as rate from main.data group by 1"
table = pd.read_sql(f"select x0, x1, rate, label from data join ({rates}) on id / 3 = shop order by id", database)""",
    ],
    ids=["labels from another read", "a name with its database"],
)
def test_a_leak_that_a_probe_cannot_reach_is_not_vouched_for(study, reading):
    with closing(sqlite3.connect(study.root / "data.db")) as connection:
        make_table().to_sql("data", connection, index_label="id")
    assert audit(study, f'database = sqlite3.connect("data.db")\n{reading}{SCORE}', START) == "LOW"
    assert "a query joins or combines rows" in str(study.critic("1"))


def test_a_probe_leaves_the_connection_and_the_types_as_the_code_expects_them(study):
    with closing(sqlite3.connect(study.root / "data.db")) as connection:
        make_table().assign(born="2020-01-01").to_sql("data", connection, index_label="id", dtype={"born": "DATE"})
    code = """import numpy as np
database = sqlite3.connect("data.db", detect_types=sqlite3.PARSE_DECLTYPES)
database.row_factory = sqlite3.Row
query = "select one.x0, other.x1, one.born, one.label from data one join data other using (id) "
table = pd.read_sql(query + "where one.x0 between ? and ? order by id", database, params=np.array([-9.0, 9.0]))
assert table.pop("born")[0].year == 2020 and not database.in_transaction"""
    assert audit(study, code + SCORE, START) == "HIGH"


def test_a_window_over_a_table_function_is_not_covered(study, needs):
    needs("duckdb")
    code = f"import duckdb\ntable = duckdb.sql(\"select *, {RATE} from read_csv('data.csv')\").df()"
    assert audit(study, code + SCORE, START) == "LOW"
    assert "a query joins or combines rows" in str(study.critic("1"))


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


def test_no_table_is_read_for_a_summary(study):
    with closing(sqlite3.connect(study.root / "data.db")) as connection:
        make_table().to_sql("data", connection, index=False)
    code = """connection, statements = sqlite3.connect("data.db"), []
connection.set_trace_callback(statements.append)
pd.read_sql("select label, count(*) from data group by label", connection)
assert not any("LIMIT" in each for each in statements), statements
table = pd.read_sql("select x0, x1, label from data", connection)"""
    assert audit(study, code + SCORE, START) == "HIGH"
