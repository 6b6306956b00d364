"""What the output, the comments and the Markdown say that a number is."""

import numpy as np
import pytest
from audits import audit
from helpers import LOAD, codes, make_table, write_notebook

from grd_jupyter import Study

REGRESSION = """\
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_squared_error, root_mean_squared_error
X_train, X_test, y_train, y_test = train_test_split(table.drop(columns="x0"), table.x0, random_state=0)
predicted = LinearRegression().fit(X_train, y_train).predict(X_test)
error = mean_squared_error(y_test, predicted)
"""
CLASSES = "model = LogisticRegression().fit(X_train, y_train)\npredicted = model.predict(X_test)\n"
AUC = "auc = roc_auc_score(y_test, model.predict_proba(X_test)[:, 1])\n"
SWEEP = """\
from sklearn.neighbors import KNeighborsClassifier
for k in range(1, 12, 2):
    print(k, KNeighborsClassifier(k).fit(X_train, y_train).score(X_test, y_test))
"""


def outcome(study, code):
    found = audit(study, code)
    return found if isinstance(found, str) else [code for code, _, _ in found]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (REGRESSION + "print('Accuracy:', error)", ["metric_mismatch"]),
        (REGRESSION + "print('Mean squared error:', error)", "HIGH"),
        (REGRESSION + "print('The root mean squared error is', round(error**0.5, 3))", "HIGH"),
        (REGRESSION + "print(f'Accuracy = {r2_score(y_test, predicted):.2%}')", "HIGH"),
        (REGRESSION + "print('R squared error :', r2_score(y_test, predicted))", "HIGH"),
        (REGRESSION + "print(f'Accuracy: {100 - error:.2f}%')", "LOW"),
        (REGRESSION + "print('Root MSE:', root_mean_squared_error(y_test, predicted))", "HIGH"),
        (CLASSES + "print('log_reg test score:', round(model.score(X_test, y_test), 4))", "HIGH"),
        (CLASSES + AUC + "print(f'Test accuracy: {auc:.4f}')", ["metric_mismatch"]),
        (CLASSES + AUC + "print(f'AUC: {auc:.4f}, accuracy: {(predicted == y_test).mean():.4f}')", "HIGH"),
    ],
    ids=[
        "an error",
        "its own name",
        "its root",
        "r2",
        "r2 called an error",
        "made up",
        "a modifier",
        "a model's name",
        "a higher metric",
        "two on a line",
    ],
)
def test_a_printed_number_must_be_the_metric_that_it_is_called(study, code, expected):
    assert outcome(study, code) == expected


def test_a_confusion_matrix_that_is_read_along_the_wrong_axis_blocks_unless_another_metric_is_right(study):
    code = """\
from sklearn.metrics import confusion_matrix
predicted = LogisticRegression(class_weight={0: 3, 1: 1}).fit(X_train, y_train).predict(X_test)
tn, fn, fp, tp = confusion_matrix(y_test, predicted).ravel()
print("Sensitivity:", tp / (tp + fn))"""
    assert outcome(study, code) == ["metric_mismatch"]
    assert outcome(study, code + '\nprint(f"Accuracy: {(tp + tn) / len(y_test):.4f}")') == "LOW"
    assert "as the recall, but that is the precision" in " ".join(str(study.critic("analysis.py")).split())


@pytest.mark.parametrize(
    ("comment", "expected"),
    [("# The best k gives {best}%.", ["selection_on_test"]), ("# One of them gives {best}%.", "MEDIUM")],
)
def test_a_comment_may_single_out_the_best_of_a_sweep(study, comment, expected):
    scores = []
    exec(
        LOAD.replace("data.csv", (study.root / "data.csv").as_posix()) + SWEEP,
        {"print": lambda _, it: scores.append(it)},
    )
    assert outcome(study, SWEEP + comment.format(best=f"{100 * max(scores):.6f}"[:5])) == expected


def test_a_search_that_is_tested_apart_may_be_cross_validated_too(study):
    search = """\
from sklearn.model_selection import GridSearchCV, cross_val_score
best = GridSearchCV(LogisticRegression(), {"C": [0.01, 0.1, 1]}).fit(X_train, y_train).best_estimator_
print(cross_val_score(best, X, y).mean())
"""
    assert outcome(study, search) == ["selection_on_test"]
    assert outcome(study, search + "print(best.score(X_test, y_test))") == "MEDIUM"
    untuned = "print(LogisticRegression(C=5).fit(X_train{0}, y_train).score(X_test{0}, y_test))"
    assert outcome(study, search + untuned.format("")) == "MEDIUM"
    assert outcome(study, search + untuned.format('[["x3"]]')) == ["selection_on_test"]
    split_again = """\
print(best.score(X_test, y_test))
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=1)
print(LogisticRegression(C=best.C).fit(X_train, y_train).score(X_test, y_test))"""
    assert outcome(study, search.rpartition("print")[0] + split_again) == ["selection_on_test"]


def test_a_curve_for_each_class_is_no_sweep(tmp_path):
    table = make_table()
    table.assign(label=np.digitize(table.x0 + table.x3.values[::-1], [-2, -1, 0, 1, 2])).to_csv(
        tmp_path / "data.csv", index=False
    )
    code = """\
from sklearn.metrics import auc, roc_auc_score, roc_curve
from sklearn.preprocessing import label_binarize
from sklearn.tree import DecisionTreeClassifier
model = DecisionTreeClassifier(max_depth=2, random_state=0).fit(X_train, y_train)
truth, scores = label_binarize(y_test, classes=model.classes_), model.predict_proba(X_test)
for at in range(6):
    print(auc(*roc_curve(truth[:, at], scores[:, at])[:2]))
print(roc_auc_score(truth, scores, average="weighted"), model.score(X_test, y_test))"""
    result = Study(tmp_path).critic(write_notebook(tmp_path / "a.ipynb", LOAD, code))
    assert (result.verdict, result.confidence, list(codes(result))) == ("PROCEED", "HIGH", [])


@pytest.mark.parametrize(
    ("handling", "is_blocked"),
    [
        ("fillna(table.mean())", True),
        ('fillna({"label": 6})', True),
        ('rename_axis("film").fillna(6)', True),
        ("dropna()", False),
        ("fillna(0)", False),
        ("fillna(0) - 3", False),
    ],
)
def test_an_error_may_not_be_measured_against_filled_in_targets(study, handling, is_blocked):
    table = make_table().drop(columns="label")
    rating = 6 + table.x0 / 4 + np.random.default_rng(1).normal(size=len(table))
    table.assign(label=rating.round(1).where(table.index % 2 == 0)).to_csv(study.root / "data.csv", index=False)
    start = LOAD.replace("X, y =", f"table = table.{handling}\nX, y =")
    code = """\
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error
print(mean_absolute_error(y_test, LinearRegression().fit(X_train, y_train).predict(X_test)))"""
    found = audit(study, code, start)
    assert (found == [("metric_mismatch", f"table = table.{handling}", True)]) if is_blocked else isinstance(found, str)


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("tree.fit(X_train, y_train)\nprint(accuracy_score(y_test, model.predict(X_test)))", "LOW"),
        ("new = tree.fit(X_train, y_train).predict(X_test)\nprint(accuracy_score(y_test, predicted))", "LOW"),
        ("tree.fit(X_train, y_train)\nprint(accuracy_score(y_test, tree.predict(X_test)))", "HIGH"),
        ("tree.fit(X, y)\nprint(accuracy_score(y_test, predicted))", "HIGH"),
        ("print(tree.fit(X_train, y_train).feature_importances_)\n" + AUC, "HIGH"),
    ],
    ids=["the old model", "the old predictions", "its own", "a last fit on all rows", "only its importances"],
)
def test_a_new_model_may_not_be_given_the_score_of_an_earlier_one(study, second, expected):
    first = CLASSES + "print(accuracy_score(y_test, predicted))\n"
    tree = (
        "from sklearn.tree import DecisionTreeClassifier\ntree = DecisionTreeClassifier(max_depth=3, random_state=0)\n"
    )
    assert outcome(study, first + tree + second) == expected


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ("r2_score(y_test, predicted)", "LOW"),
        ("r2_score(y_test, predicted), accuracy_score(y_test, predicted)", "HIGH"),
        ("r2_score(y_test, model.predict_proba(X_test)[:, 1])", "HIGH"),
    ],
)
def test_two_classes_are_not_judged_as_quantities_alone(study, scores, expected):
    assert outcome(study, CLASSES + f"print({scores})") == expected


RARE = """\
from sklearn.metrics import confusion_matrix
X_train, X_test, y_train, y_test = train_test_split(table[["x0", "x1"]], table.label, random_state=0)
matrix = confusion_matrix(y_test, LogisticRegression().fit(X_train, y_train).predict(X_test))
recalls = matrix.diagonal() / matrix.sum(axis=1)
"""


@pytest.mark.parametrize(
    ("shown", "is_blocked"),
    [
        ("print(f'Sensitivity (recall) for the ill: {recalls[0]:.3f}')", True),
        ("print(f'Sensitivity: {recalls[0]:.3f}, specificity: {recalls[1]:.3f}')", True),
        ("print(f'Sensitivity: {recalls[1]:.3f}, specificity: {recalls[0]:.3f}')", False),
        ("print(f'Recall, healthy: {recalls[0]:.3f}; recall for the ill: {recalls[1]:.3f}')", False),
        ("print(f'Recall of class 0: {recalls[0]:.3f}')", False),
    ],
    ids=["alone", "exchanged", "right", "both", "named"],
)
def test_the_recall_of_the_commoner_class_is_not_the_sensitivity(study, shown, is_blocked):
    table = make_table(1200)
    risk = table.x0 + np.random.default_rng(5).normal(size=len(table))
    table.assign(label=(risk > 1).astype(int)).to_csv(study.root / "data.csv", index=False)
    assert outcome(study, RARE + shown) == (["metric_mismatch"] if is_blocked else "HIGH")


@pytest.mark.parametrize(
    ("labels", "back", "shown", "is_blocked"),
    [
        ("np.log(table.minutes)", "", "MAE in minutes: {error:.3f}", True),
        ("(table.minutes - table.minutes.mean()) / table.minutes.std()", "", "Off by ${error:.2f}", True),
        ("np.log(table.minutes)", "", "MAE: {error:.3f}", False),
        ("np.log(table.minutes)", "", "MAE of the log, in minutes: {error:.3f}", False),
        ("np.log(table.minutes)", "np.exp", "MAE: {error:.3f} minutes", False),
        ("table.minutes / 60", "", "MAE: {error:.3f} hours", False),
        ("np.maximum(0.1 * table.minutes, 0.3 * table.minutes - 4)", "", "MAE: ${error:.2f}", False),
    ],
    ids=["logarithm", "standardised", "no unit", "says so", "transformed back", "another unit", "a tariff"],
)
def test_an_error_that_is_printed_with_a_unit_must_have_one(study, labels, back, shown, is_blocked):
    table = make_table().drop(columns="label")
    minutes = np.exp(3 + 0.3 * (table.x0 + table.x1 + np.random.default_rng(5).normal(size=len(table))))
    table.assign(minutes=minutes).to_csv(study.root / "data.csv", index=False)
    code = f"""\
import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import train_test_split
table = pd.read_csv("data.csv")
X_train, X_test, y_train, y_test = train_test_split(table[["x0", "x1"]], {labels}, random_state=0)
predicted = LinearRegression().fit(X_train, y_train).predict(X_test)
error = mean_absolute_error({back}(y_test), {back}(predicted))
print(f"{shown}")"""
    found = audit(study, code, start="")
    if is_blocked:
        assert [code for code, _, _ in found] == ["metric_mismatch"]
        assert 4 < study.critic("1").findings[0]["corrected"]["mae"] < 8
    else:
        assert found == "HIGH"


@pytest.mark.parametrize(("name", "expected"), [("MAPE", ["metric_mismatch"]), ("MAPE of the logarithm", "HIGH")])
def test_a_percentage_error_of_logarithms_is_no_share_of_the_real_values(study, name, expected):
    table = make_table()
    table.assign(price=np.exp(9 + table.x0 + np.sin(np.arange(len(table))))).to_csv(
        study.root / "data.csv", index=False
    )
    code = f"""\
import numpy as np
from sklearn.linear_model import LinearRegression
X_train, X_test, y_train, y_test = train_test_split(table[["x0", "x1"]], np.log(table.price), random_state=0)
predicted = LinearRegression().fit(X_train, y_train).predict(X_test)
print(f"{name}: {{np.mean(abs(predicted - y_test) / y_test):.4f}}")"""
    assert outcome(study, code) == expected


def test_an_f1_of_the_commonest_class_hides_a_weak_model_as_its_accuracy_does(study):
    code = """\
from sklearn.metrics import f1_score
X_train, X_test, y_train, y_test = train_test_split(X[["x0", "x1"]], X.x4 + 0.2 * X.x0 < 1.2, random_state=0)
print("F1", f1_score(y_test, LogisticRegression().fit(X_train, y_train).predict(X_test)))"""
    assert outcome(study, code) == ["metric_mismatch"]
