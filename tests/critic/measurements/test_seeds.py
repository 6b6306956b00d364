"""What other seeds do to a result."""

import re

import pytest
from helpers import make_table

NEARLY_EXACT = """
from sklearn.metrics import mean_squared_error, r2_score
X_train, X_test, y_train, y_test = train_test_split(table[["x0", "x1"]], table.total)
predicted = LinearRegression().fit(X_train, y_train).predict(X_test)
print(r2_score(y_test, predicted))
"""


@pytest.mark.parametrize(
    ("more", "expected"),
    [("", "the predictions were different"), ("print(mean_squared_error(y_test, predicted))", r"mse was \S+, not")],
)
def test_a_change_is_shown_in_a_score_whose_digits_differ(audit, more, expected):
    table = make_table(300)
    result = audit(table.assign(total=table.x0 + table.x1 + table.x2 / 1000), NEARLY_EXACT + more)
    (finding,) = (each for each in result.findings if each["code"] == "unseeded")
    assert re.search(expected, finding["message"])
