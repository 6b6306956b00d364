"""A number that is printed under the name of another metric."""

import pytest
from scripts import ALL_COLUMNS, LINEAR, SPLIT, blocker, noise, passes

FIT = "from sklearn.metrics import *\n" + ALL_COLUMNS + SPLIT + "predicted = {}.fit(X_train, y_train).predict(X_test)\n"


def rare_class():
    table = noise(1200)
    return table.assign(label=(table.x0 + table.x1 + table.x2 + table.label * 2 > 3.4).astype(int))


def test_a_weighted_average_is_not_the_macro_one(audit):
    code = FIT.format(LINEAR) + "report = classification_report(y_test, predicted, output_dict=True)\n"
    code += 'print("macro F1:", report["{} avg"]["f1-score"])\n'
    assert passes(audit(rare_class(), code.format("macro")))
    assert (
        "that is the f1_weighted" in blocker(audit(rare_class(), code.format("weighted")), "metric_mismatch")["message"]
    )


def test_a_bare_name_may_mean_any_average(audit):
    code = FIT.format(LINEAR) + 'print("F1", f1_score(y_test, predicted, average="macro"))\n'
    assert passes(audit(rare_class(), code))


def test_a_specificity_that_is_called_sensitivity_blocks_beside_a_right_auc(audit):
    code = FIT.format(LINEAR) + 'print("AUC", roc_auc_score(y_test, predicted))\n'
    code += '{} = confusion_matrix(y_test, predicted).ravel()\nprint("Sensitivity", tp / (tp + fn))\n'
    assert passes(audit(rare_class(), code.format("tn, fp, fn, tp")))
    assert "class 0" in blocker(audit(rare_class(), code.format("tp, fn, fp, tn")), "metric_mismatch")["message"]


@pytest.mark.parametrize(("name", "confidence"), [("Root mean squared error", "HIGH"), ("Mean squared error", "LOW")])
def test_the_root_of_an_error_is_not_that_error(audit, name, confidence):
    table = noise(400)
    table["label"] = 30 * (table.x0 + table.label)
    code = FIT.format("LinearRegression()") + 'print("R2:", r2_score(y_test, predicted))\n'
    result = audit(table, code + f'print("{name}:", mean_squared_error(y_test, predicted) ** 0.5)\n')
    assert (result.verdict, result.confidence) == ("PROCEED", confidence)
    assert ("that is the rmse" in str(result)) == (confidence == "LOW")
