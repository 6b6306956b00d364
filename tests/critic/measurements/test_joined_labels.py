"""Labels that are not stored beside their rows: those of a patient, of a list, or of later orders."""

import numpy as np
import pandas as pd
import pytest
from helpers import make_table
from scripts import LINEAR, SPLIT, TREES, blocker, line_of, passes, scored

JOIN = 'table = table.merge(pd.read_csv("more.csv"), on="patient")\n'
BY_PATIENT = """from sklearn.model_selection import GroupShuffleSplit
train, test = next(GroupShuffleSplit(1, test_size=0.3, random_state=0).split(table, groups=table.patient))
X_train, X_test, y_train, y_test = X.iloc[train], X.iloc[test], y.iloc[train], y.iloc[test]
"""


def visits_and_patients():
    rng, count = np.random.default_rng(0), 120
    patients = pd.DataFrame({"patient": [f"P{at}" for at in range(count)], "height": rng.normal(size=count)})
    patients["clinic"] = [f"C{at}" for at in rng.integers(26, size=count)]
    patients["label"] = (patients.height + rng.normal(size=count) > 0).astype(int)
    visits = patients.loc[patients.index.repeat(8), ["patient", "label"]].sample(frac=1, random_state=0)
    for name in ("a", "b", "c"):
        visits[name] = 0.9 * visits.label + rng.normal(size=len(visits))
    return visits.drop(columns="label"), patients


def with_inputs(*names):
    return f"X, y = table[{list(names)}], table.label\n"


def test_what_is_joined_in_beside_the_label_is_not_made_from_it(audit):
    visits, patients = visits_and_patients()
    result = audit(visits, JOIN + with_inputs("a", "b", "height") + BY_PATIENT + scored(LINEAR), patients)
    assert passes(result) and "target label in more.csv" in str(result)


def test_a_rate_of_joined_labels_is_found_on_its_line(audit):
    visits, patients = visits_and_patients()
    rate = 'table["rate"] = table.groupby("clinic").label.transform("mean")\n'
    code = JOIN + rate + with_inputs("a", "rate") + BY_PATIENT + scored(LINEAR)
    assert blocker(audit(visits, code, patients), "preprocessing_leak")["line"] == line_of(code, '"rate"] =')


def test_a_joined_input_does_not_hide_that_patients_are_on_both_sides(audit):
    visits, patients = visits_and_patients()
    result = audit(visits, JOIN + with_inputs("a", "b", "height") + SPLIT + scored(TREES), patients)
    assert "the same patient" in blocker(result, "group_leak")["message"]


@pytest.mark.parametrize(
    "label",
    [
        'table["label"] = table.groupby("patient").c.transform("mean") > 0.4\n',
        'table["label"] = table.patient.isin(pd.read_csv("more.csv").query("label == 1").patient)\n',
    ],
    ids=["computed", "from a list"],
)
def test_a_patients_mean_does_not_give_her_label_away_by_repeating(audit, label):
    visits, patients = visits_and_patients()
    mean = 'table["usual"] = table.groupby("patient").a.transform("mean")\n'
    result = audit(visits, label + mean + with_inputs("a", "b", "usual") + BY_PATIENT + scored(LINEAR), patients)
    assert result.verdict == "PROCEED" and not result.findings


LABELS_OF_CUSTOMERS = {
    "under another key": 'table = table.merge(more, left_on="customer", right_on="number")\n',
    "a list": 'table["label"] = table.customer.isin(more.number).astype(int)\n',
    "a left join": 'table["label"] = table.merge(more, "left", left_on="customer", right_on="number").label.notna()\n',
}


@pytest.mark.parametrize("labels", LABELS_OF_CUSTOMERS)
@pytest.mark.parametrize("made", ['table.groupby("town").label.transform("mean")', "table.x0 * table.x1"])
def test_labels_are_changed_in_the_table_that_holds_them(audit, labels, made):
    customers = make_table(600).assign(customer=np.random.default_rng(0).permutation(600), town=np.arange(600) % 150)
    more = customers[["customer", "label"]].rename(columns={"customer": "number"})
    more = more if labels == "under another key" else more[more.label == 1]
    # The weight is counted over all rows, and so moves when some are taken off the list.
    model = "LogisticRegression(class_weight={0: 1, 1: (y == 0).sum() / y.sum()})"
    code = f'more = pd.read_csv("more.csv")\n{LABELS_OF_CUSTOMERS[labels]}table["made"] = {made}\n'
    code += with_inputs("x0", "made") + SPLIT + scored(model)
    result = audit(customers.drop(columns="label"), code, more.iloc[::-1][3:])
    if "label" in made:
        assert blocker(result, "preprocessing_leak")["line"] == line_of(code, '"made"] =')
    else:
        assert passes(result) and not result.findings


RATE = 'table["made"] = table.groupby("town").label.transform("mean")\n'
PRODUCT = 'table["made"] = table.x0 * table.x1\n'


@pytest.mark.parametrize("label", ["table.left.notna()", "table.used > table.allowed"])
@pytest.mark.parametrize("made", [RATE, PRODUCT], ids=["rate", "product"])
def test_a_rate_of_computed_labels_is_found_too(audit, label, made):
    rng, table = np.random.default_rng(0), make_table(600).assign(town=np.arange(600) % 150)
    table["left"] = np.where(table.label, rng.random(600), np.nan)
    table["allowed"] = rng.normal(scale=3, size=600)
    table["used"] = table.allowed + (table.label - 0.5) * rng.uniform(1, 4, 600)
    code = f'table["label"] = {label}\n{made}' + with_inputs("x0", "made") + SPLIT + scored(LINEAR)
    result = audit(table.drop(columns="label"), code)
    if made == RATE:
        assert [each["code"] for each in result.findings] == ["preprocessing_leak"]
        assert blocker(result, "preprocessing_leak")["line"] == line_of(code, '"made"] =')
    else:
        assert passes(result)


def customers_and_orders():
    """Those with the label 1 order nothing in the last 88 days."""
    rng, customers = np.random.default_rng(0), make_table(600).assign(customer=range(600))
    earlier = customers.customer.repeat(1 + rng.poisson(5, 600))
    later = customers.customer.repeat((1 - customers.label) * (1 + rng.poisson(2, 600)))
    days = np.concatenate([rng.integers(180, size=len(earlier)), rng.integers(182, 270, len(later))])
    orders = pd.DataFrame({"customer": pd.concat([earlier, later]), "amount": rng.gamma(3, size=len(days))})
    return customers, orders.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"))


@pytest.mark.parametrize("counted", ["orders[orders.day <= cut]", "orders"])
@pytest.mark.parametrize("rows", ["customers", "totals"])
def test_churn_is_not_predicted_from_the_orders_that_define_it(audit, counted, rows):
    customers, orders = customers_and_orders()
    code = f"""\
orders = pd.read_csv("more.csv", parse_dates=["day"])
cut = orders.day.max() - pd.Timedelta(days=89)
totals = {counted}.groupby("customer").agg(n=("day", "size"), spent=("amount", "mean"), last=("day", "max"))
table = {"table.join(totals, on='customer')" if rows == "customers" else "totals.reset_index()"}
table["label"] = ~table.customer.isin(orders[orders.day > cut].customer)
"""
    code += with_inputs("n", "spent", *["x0"] * (rows == "customers")) + SPLIT + scored(LINEAR)
    result = audit(customers.drop(columns="label"), code, orders)
    if counted == "orders":
        finding = blocker(result, "target_leak")
        assert "the rows of more.csv from about 2024-07-0" in finding["message"]
        assert finding["line"] == line_of(code, "table = table.join" if rows == "customers" else "totals = ")
    else:
        assert result.verdict == "PROCEED" and {"target_leak", "preprocessing_leak"} <= {*result.passed}


LATER_ORDERS = """\
orders = pd.read_csv("more.csv", parse_dates=["day"])
later = orders[orders.day > "2024-06-30"]
"""


@pytest.mark.parametrize("counted", ["orders.drop(later.index)", "orders"])
def test_a_quarters_spend_is_not_predicted_from_that_quarters_orders(audit, counted):
    customers, orders = customers_and_orders()
    code = f"""{LATER_ORDERS}\
table["label"] = table.customer.map(later.groupby("customer").amount.sum()).fillna(0)
table["n"] = table.customer.map({counted}.customer.value_counts())
"""
    code += with_inputs("n", "x0") + SPLIT + scored("LinearRegression()")
    result = audit(customers.drop(columns="label"), code, orders)
    if counted == "orders":
        assert blocker(result, "target_leak")["line"] == line_of(code, '"n"] =')
    else:
        assert result.verdict == "PROCEED" and "target_leak" in result.passed


@pytest.mark.parametrize("counted", ['visits[visits.day <= "2024-06-30"]', "visits"])
def test_other_events_end_where_the_labels_period_begins(audit, tmp_path, counted):
    customers, orders = customers_and_orders()
    orders[["customer", "day"]].sample(frac=0.7, random_state=0).to_csv(tmp_path / "visits.csv", index=False)
    code = f"""{LATER_ORDERS}\
visits = pd.read_csv("visits.csv")
table["label"] = ~table.customer.isin(later.customer)
table["n"] = table.customer.map({counted}.customer.value_counts()).fillna(0)
"""
    result = audit(customers.drop(columns="label"), code + with_inputs("n", "x0") + SPLIT + scored(LINEAR), orders)
    if counted == "visits":
        assert blocker(result, "temporal_leak")["line"] == line_of(code, '"n"] =')
    else:
        assert passes(result)


def test_a_joined_leak_in_an_array_is_called_by_its_name(audit):
    table = make_table(600).assign(case=range(600))
    more = table[["case"]].assign(refund=table.label * np.random.default_rng(0).uniform(1, 2, 600))
    code = 'table = table.merge(pd.read_csv("more.csv"))\nX, y = table[["x0", "x1", "refund"]].values, table.label\n'
    result = audit(table, code + SPLIT + scored(LINEAR), more.sample(frac=1, random_state=0))
    assert blocker(result, "target_leak")["message"].startswith("refund alone")
