import pytest
from audits import audit, is_unchanged_by_the_trace

START = """\
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from grd_jupyter import log_metric
"""
SCORE = """
X_train, X_test, y_train, y_test = train_test_split(table.drop("label"), table["label"], random_state=0)
log_metric("accuracy", LogisticRegression().fit(X_train, y_train).score(X_test, y_test))
"""
LEAK = 'table = table.with_columns(rate=pl.col("label").mean().over(pl.col("x3").round(2)))'


@pytest.fixture(autouse=True)
def _installed(needs):
    needs("polars")


@pytest.mark.parametrize(("reader", "end"), [("read_csv", ""), ("scan_csv", "table = table.collect()")])
def test_the_line_that_encodes_the_target_is_named(study, reader, end):
    code = f'table = pl.{reader}("data.csv")\n{LEAK}\n{end}' + SCORE
    assert ("preprocessing_leak", LEAK, True) in audit(study, code, START)


def test_the_trace_changes_no_number(study):
    code = 'pl.set_random_seed(0)\ntable = pl.scan_csv("data.csv").collect().sample(500)'
    assert is_unchanged_by_the_trace(study, START + code + SCORE)
