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
    code = FIT.format("LinearRegression()") + 'print("R2:", r2_score(y_test, predicted))\n'
    result = audit(prices(), code + f'print("{name}:", mean_squared_error(y_test, predicted) ** 0.5)\n')
    assert (result.verdict, result.confidence) == ("PROCEED", confidence)
    assert ("that is the rmse" in str(result)) == (confidence == "LOW")


def prices():
    table = noise(400)
    return table.assign(label=30 * (table.x0 + table.label))


@pytest.mark.parametrize(("heading", "confidence"), [("MSE", "HIGH"), ("RMSE", "LOW")])
def test_a_column_of_a_table_of_results_is_held_to_its_heading(audit, heading, confidence):
    code = (
        FIT.format("LinearRegression()") + "row = r2_score(y_test, predicted), mean_squared_error(y_test, predicted)\n"
    )
    result = audit(prices(), code + f'print(pd.DataFrame([row], columns=["R2", "{heading}"], index=["linear"]))\n')
    assert (result.verdict, result.confidence) == ("PROCEED", confidence)
    assert ("that is the mse" in str(result)) == (confidence == "LOW")


@pytest.mark.parametrize("error", ["absolute", "squared"])
def test_an_rmse_is_the_root_of_no_other_error(audit, error):
    code = ALL_COLUMNS + f'errors = cross_val_score(LinearRegression(), X, y, scoring="neg_mean_{error}_error")\n'
    result = audit(prices(), code + 'print(f"RMSE: {np.sqrt(-errors).mean():.3f}")\n')
    if error == "squared":
        assert passes(result)
    else:
        found = blocker(result, "metric_mismatch")
        assert "square root of the mae" in found["message"] and found["corrected"]["rmse"] > 14


def test_a_result_that_beats_the_predictions_is_not_assured_although_it_does_not_say_test(audit):
    code = FIT.format("LinearRegression()") + 'print(f"RMSE: {mean_absolute_error(y_test, predicted) / 3:.3f}")\n'
    result = audit(prices(), code)
    assert result.confidence == "LOW" and "at best" in str(result)


@pytest.mark.parametrize(
    ("label", "positive", "is_right"),
    [
        ("Defect recall", 1, False),
        ("Recall of the defect class", 1, False),
        ("Defect recall", 0, True),
        ("Non-defect recall", 1, True),
        ("Recall for ok", 1, True),
        ("Ok vs defect recall", 1, True),
        ("Ok/defect recall", 1, True),
    ],
)
def test_a_score_is_of_the_class_that_its_line_names(audit, label, positive, is_right):
    table = rare_class()
    table["label"] = table.label.map({0: "ok", 1: "defect"})
    code = 'table["label"] = (table.label == "ok") * 1\n' + FIT.format(LINEAR)
    code += 'print("AUC", roc_auc_score(y_test, predicted))\n'
    result = audit(table, code + f'print("{label}:", recall_score(y_test, predicted, pos_label={positive}))\n')
    if is_right:
        assert passes(result)
    else:
        found = blocker(result, "metric_mismatch")
        assert found["corrected"]["recall"] < 0.7 < 0.9 < found["reported"]["recall"]


@pytest.mark.parametrize(
    "shown",
    [
        'print("Class-weighted recall:", recall_score(y_test, predicted))',
        'print("Balanced accuracy:", accuracy_score(y_test, predicted))',
        'print("Logistic regression:", accuracy_score(y_test, predicted))\nprint("Required accuracy: 0.990")',
        'print(pd.DataFrame({"accuracy": (predicted == y_test).groupby(y_test).mean()}), f1_score(y_test, predicted))',
    ],
)
def test_a_models_name_a_goal_and_a_row_for_each_class_misname_nothing(audit, shown):
    result = audit(rare_class(), FIT.format("LogisticRegression(class_weight='balanced')") + shown)
    assert "The output gives" not in str(result)


@pytest.mark.parametrize("row", ["1", "weighted avg"])
def test_an_average_is_not_the_score_of_a_named_class(audit, row):
    table = rare_class()
    table["label"] = table.label.map({0: "pass", 1: "reject"})
    code = 'table["label"] = (table.label == "reject") * 1\n' + FIT.format(LINEAR)
    code += f'print("Reject F1:", classification_report(y_test, predicted, output_dict=True)["{row}"]["f1-score"])\n'
    result = audit(table, code)
    assert passes(result) if row == "1" else blocker(result, "metric_mismatch")["corrected"]["f1"] < 0.8
