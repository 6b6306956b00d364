"""Scores that are not what they seem."""

import numpy as np
import pandas as pd
import pytest
from helpers import make_table
from scripts import ALL_COLUMNS, LINEAR, SPLIT, TREES, blocker, line_of, noise, passes, scored


def test_predictions_that_are_scored_against_themselves(audit):
    code = (
        f"{ALL_COLUMNS}{SPLIT}model = {LINEAR}.fit(X_train, y_train)\nprint(model.score(X_test, model.predict(X_test)))"
    )
    finding = blocker(audit(noise(300), code), "metric_mismatch")
    assert finding["corrected"]["accuracy"] < 0.65 and finding["reported"]["accuracy"] == 1


def test_an_out_of_bag_score_is_judged(audit):
    forest = "ExtraTreesClassifier(20, bootstrap=True, oob_score=True, random_state=0)"
    code = f'X, y = table, table["label"]\nprint({forest}.fit(X, y).oob_score_)\n'
    assert blocker(audit(make_table(200), code), "target_leak")["columns"] == ["label"]


@pytest.mark.parametrize(("weight", "severity"), [(1.05, "warning"), (8, "blocker")])
def test_swapped_arguments_block_an_audit_only_if_they_flatter_noticeably(audit, weight, severity):
    code = (
        f"from sklearn.metrics import precision_score\n{ALL_COLUMNS}{SPLIT}"
        f"model = LogisticRegression(class_weight={{0: 1, 1: {weight}}}).fit(X_train, y_train)\n"
        "print(precision_score(model.predict(X_test), y_test))\n"
    )
    (finding,) = [each for each in audit(make_table(4000), code).findings if each["code"] == "metric_mismatch"]
    assert finding["reported"]["precision"] > finding["corrected"]["precision"] and finding["severity"] == severity


@pytest.mark.parametrize(
    ("cut", "shown", "is_blocked"),
    [
        ("x0 + 2 * x4 > 3.7", "", True),
        ("x0 + 2 * x4 > 2.3", "", True),
        ("x0 + 2 * x4 > 1.5", "", False),
        ("x0 + 2 * x4 > 3.7", "print(classification_report(y_test, model.predict(X_test)))", False),
        ("x0 + x1 + x4 / 4 > 2.3", "", False),
    ],
    ids=["95% alone", "85% alone", "75% alone", "with a report", "skilful"],
)
def test_an_accuracy_that_is_the_share_of_one_class(audit, cut, shown, is_blocked):
    table = make_table(2000).eval(f"label = {cut}").drop(columns="x4")
    code = f"{ALL_COLUMNS}{SPLIT}model = {LINEAR}\n{scored('model')}{shown}\n"
    result = audit(table, code)
    assert [each["code"] for each in result.findings if each["severity"] == "blocker"] == [
        "metric_mismatch"
    ] * is_blocked


def test_an_accuracy_that_hides_the_misses_on_a_rare_class_is_a_warning(audit):
    table = make_table(3000)
    table["label"] = (table.x0 + 0.4 * table.x4 > 1.8).astype(int)
    result = audit(table, 'X, y = table[["x0", "x1"]], table.label\n' + SPLIT + scored(LINEAR))
    assert ("metric_mismatch", "warning") in [(each["code"], each["severity"]) for each in result.findings]


def test_an_accuracy_that_removes_most_of_a_constants_errors_is_believed(audit):
    table = make_table(3000)
    table["label"] = ((table.x0 + table.x1 > 1.9) | (table.x4 > 1.75)).astype(int)
    result = audit(table, 'X, y = table[["x0", "x1"]], table.label\n' + SPLIT + scored(TREES))
    assert [each["severity"] for each in result.findings if each["code"] == "metric_mismatch"] == ["note"]


def test_a_score_for_each_of_several_targets_is_seen_but_not_vouched_for(audit):
    code = f'from sklearn.metrics import r2_score\nX, y = table[["x0", "x1"]], table[["x2", "x3"]]\n{SPLIT}'
    code += "predicted = LinearRegression().fit(X_train, y_train).predict(X_test)\n"
    code += 'print(r2_score(y_test, predicted, multioutput="raw_values"))\n'
    result = audit(make_table(), code)
    assert (result.verdict, result.confidence) == ("PROCEED", "LOW") and "r2 = " in str(result)


@pytest.mark.parametrize(("shows", "is_believed"), [("len", False), ("print", True)], ids=["unprinted", "printed"])
def test_a_training_score_is_not_vouched_for_by_a_test_score_that_nobody_sees(audit, shows, is_believed):
    code = f"{ALL_COLUMNS}{SPLIT}model = {TREES}.fit(X_train, y_train)\n"
    code += f"{shows}([model.score(X_test, y_test)])\nprint('accuracy', model.score(X_train, y_train))\n"
    result = audit(make_table(412), code)
    assert passes(result) == is_believed
    lines = [each["line"] for each in result.findings if each["code"] == "train_test_overlap"]
    assert lines == ([] if is_believed else [line_of(code, "score(X_train")])


@pytest.mark.parametrize(("weight", "severities"), [(30, ["blocker"]), (1.3, ["warning"])])
def test_a_report_with_swapped_arguments(audit, weight, severities):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=2000)})
    table["label"] = (table["x"] + rng.normal(size=2000) > 0).astype(int)
    fit = f"predicted = LogisticRegression(class_weight={{0: 1, 1: {weight}}}).fit(X_train, y_train).predict(X_test)\n"
    for arguments, expected in (("predicted, y_test", severities), ("y_test, predicted", [])):
        result = audit(table, ALL_COLUMNS + SPLIT + fit + f"print(classification_report({arguments}))\n")
        assert [each["severity"] for each in result.findings if each["code"] == "metric_mismatch"] == expected


def test_a_model_that_only_names_the_commonest_class_is_not_vouched_for(audit):
    table = make_table(600).assign(label=(np.random.default_rng(1).random(600) < 0.42).astype(int))
    result = audit(table, ALL_COLUMNS + SPLIT + scored("LogisticRegression(C=1e-6)"))
    assert (result.verdict, result.confidence) == ("PROCEED", "LOW")
    assert [each["code"] for each in result.findings] == ["no_skill"]
    assert "hardly better than a constant" in str(result)


def test_a_model_without_skill_does_not_hide_what_went_unchecked(audit):
    result = audit(noise(600), ALL_COLUMNS + SPLIT + scored("LogisticRegression(C=1e-6)"), probes="never")
    assert result.confidence == "LOW"
    assert "if at all, and we could not check" in " ".join(str(result).split())


@pytest.mark.parametrize(("share_told", "confidence"), [(0.06, "LOW"), (0.4, "HIGH")])
def test_an_accuracy_must_remove_a_fair_part_of_the_errors_of_a_constant(audit, share_told, confidence):
    rng = np.random.default_rng(0)
    label = rng.random(3000) < 0.3
    table = make_table(3000).assign(label=label.astype(int), sign=(label & (rng.random(3000) < share_told)).astype(int))
    assert audit(table, ALL_COLUMNS + SPLIT + scored(LINEAR)).confidence == confidence


def test_a_score_on_classes_that_were_never_trained_on_is_not_vouched_for(audit):
    table = make_table(60).assign(label=[f"disease {number}" for number in range(60)])
    result = audit(table, ALL_COLUMNS + SPLIT + scored(TREES))
    assert result.confidence == "LOW"
    assert "no_skill" in [each["code"] for each in result.findings]


def test_a_score_of_pooled_predictions_is_not_blamed_on_the_library(audit):
    code = f"""\
{ALL_COLUMNS}{SPLIT}predicted = {LINEAR}.fit(X_train, y_train).predict(X_test)
print(f1_score(y_test.to_numpy().reshape(-1, 3).min(1), predicted.reshape(-1, 3).min(1)))
"""
    result = audit(make_table(), code)
    assert result.confidence == "LOW" and "no score could be matched" in str(result)


@pytest.mark.parametrize(("tested_on", "is_blocked"), [(0, True), (1, False)], ids=["common", "rare"])
def test_an_accuracy_on_test_rows_of_one_class(audit, tested_on, is_blocked):
    table = make_table(1500)
    table["label"] = (table.x0 + table.x1 + table.x2 + noise(1500, 1).iloc[:, 0] > 2.2).astype(int)
    code = f"{ALL_COLUMNS}{SPLIT}X_test, y_test = X_test[y_test == {tested_on}], y_test[y_test == {tested_on}]\n"
    result = audit(table, code + scored(LINEAR))
    assert any("all of the commonest class" in each["message"] for each in result.findings) == is_blocked


def test_the_line_that_predicts_the_training_side_of_a_split_is_named(audit):
    code = f"{ALL_COLUMNS}{SPLIT}model = {TREES}.fit(X_train, y_train)\nprint(model.score(X_train, y_train))\n"
    finding = blocker(audit(make_table(), code), "train_test_overlap")
    assert finding["line"] == line_of(code, "model.score") and "predict the split's test rows" in finding["fix"]


@pytest.mark.parametrize(
    ("average", "is_blocked"),
    [
        ("'weighted'", True),
        ("'binary', pos_label=0", True),
        ("'binary'", False),
        ("'macro'", False),
        ("'micro', labels=[1]", False),
    ],
)
def test_an_f1_may_hide_a_rare_class_as_accuracy_does(audit, average, is_blocked):
    table = make_table(2000).eval("label = x4 > 1.7").drop(columns="x4")
    f1 = f"print(f1_score(y_test, model.predict(X_test), average={average}))\n"
    result = audit(table, f"{ALL_COLUMNS}{SPLIT}model = {LINEAR}\n{scored('model')}{f1}")
    assert ("metric_mismatch" in [each["code"] for each in result.findings]) == is_blocked


@pytest.mark.parametrize(("predicted", "is_believed"), [("guessed", True), ("truth", False)])
def test_the_scores_of_a_bootstrap_need_no_other_model_unless_they_are_better(audit, predicted, is_believed):
    code = (
        f"from sklearn.metrics import accuracy_score\n{ALL_COLUMNS}{SPLIT}"
        f"truth, guessed = y_test.to_numpy(), {LINEAR}.fit(X_train, y_train).predict(X_test)\n"
        "print(accuracy_score(truth, guessed))\n"
        "samples = np.random.default_rng(0).integers(len(truth), size=(30, len(truth)))\n"
        f"print(np.percentile([accuracy_score(truth[rows], {predicted}[rows]) for rows in samples], [5, 95]))\n"
    )
    assert passes(audit(make_table(), code)) == is_believed


@pytest.mark.parametrize(("other", "is_believed"), [("X_test.x2", False), ("0.1 * X_test.x3", True)])
def test_a_score_far_above_the_observed_models_is_not_taken_for_their_blend(audit, other, is_believed):
    code = (
        f"from sklearn.metrics import roc_auc_score\n{ALL_COLUMNS}{SPLIT}"
        f"margin = {LINEAR}.fit(X_train[['x0', 'x1']], y_train).decision_function(X_test[['x0', 'x1']])\n"
        f"print(roc_auc_score(y_test, margin))\nprint(roc_auc_score(y_test, margin + {other}))\n"
    )
    assert passes(audit(make_table(), code)) == is_believed


def test_a_model_that_was_not_observed_hides_no_finding_about_the_others(audit):
    table = make_table(300).sample(900, replace=True, random_state=0)
    by_hand = "from sklearn.metrics import accuracy_score\nprint(accuracy_score(y[:400], y[:400].to_numpy()))\n"
    result = audit(table, ALL_COLUMNS + SPLIT + scored(TREES) + by_hand)
    assert blocker(result, "duplicate_rows") and "was not observed" in str(result)


def test_predictions_that_are_put_right_from_the_test_labels_are_blocked(audit):
    code = f"from sklearn.metrics import accuracy_score\n{ALL_COLUMNS}{SPLIT}{scored(LINEAR)}"
    code += "print(accuracy_score(y_test, y_test.where(X_test.x4 < 1.8, 0)))\n"
    assert blocker(audit(make_table(), code), "selection_on_test")


def test_a_baseline_in_the_same_loop_does_not_hide_a_model_that_was_not_observed(audit):
    code = (
        f"from sklearn.metrics import accuracy_score\n{ALL_COLUMNS}{SPLIT}"
        f"print({LINEAR}.fit(X_train[['x0', 'x1']], y_train).score(X_test[['x0', 'x1']], y_test))\n"
        "for truth, guessed in [(y, y * 0), (y[:400], X[:400].eval('x0 + x1 + x2 > 0'))]:\n"
        "    print(accuracy_score(truth, guessed))\n"
    )
    result = audit(make_table(), code)
    assert result.confidence == "LOW" and "was not observed" in str(result)


def test_the_line_that_predicts_all_rows_after_a_sound_fit_is_named(audit):
    code = f"{ALL_COLUMNS}{SPLIT}model = {TREES}.fit(X_train, y_train)\nprint(model.score(X, y))\n"
    assert blocker(audit(make_table(), code), "train_test_overlap")["line"] == line_of(code, "model.score")


def test_the_line_that_draws_the_test_rows_from_the_same_table_is_named(audit):
    code = (
        "train = table.sample(frac=0.8, random_state=1)\ntest = table.sample(frac=0.2, random_state=2)\n"
        "preview = table.sample(30, random_state=0)\n"
        "X_train, y_train, X_test, y_test = train[['x0', 'x1']], train.label, test[['x0', 'x1']], test.label\n"
    ) + scored(TREES)
    assert blocker(audit(make_table(), code), "train_test_overlap")["line"] == line_of(code, "frac=0.2")


def test_labels_are_not_taken_for_the_predictions_of_an_earlier_perfect_model(audit):
    code = """\
X, y = table[["sign", "x1"]], table.label
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
print(f1_score(y_test, LogisticRegression().fit(X_train, y_train).predict(X_test)))
print(classification_report(y_test, X_test.x1 > -1))
"""
    table = make_table()
    table.insert(0, "sign", table.label)
    result = audit(table, code)
    assert "metric_mismatch" not in [each["code"] for each in result.findings]
    assert blocker(result, "target_leak")["message"].startswith("sign alone predicts")


@pytest.mark.parametrize(("share", "is_blocked"), [(0.25, True), (0.45, False)], ids=["reads as skill", "as chance"])
def test_the_accuracy_of_predictions_that_all_name_one_class(audit, share, is_blocked):
    table = make_table(1000)
    table["label"] = (table.x0 + table.x1 > (table.x0 + table.x1).quantile(1 - share)).astype(int)
    code = (
        f"from sklearn.metrics import accuracy_score\n{ALL_COLUMNS}{SPLIT}X_train, X_test = X_train * 0, X_test * 0\n"
    )
    code += f"print(accuracy_score(y_test, {LINEAR}.fit(X_train, y_train).predict(X_test)))\n"
    result = audit(table, code)
    assert not passes(result) and (result.verdict != "PROCEED") == is_blocked


@pytest.mark.parametrize(
    ("change", "is_doubted"),
    [
        ('table["label"] = table.label.clip(upper=table.label.quantile(0.85))', True),
        ('table["label"] = np.log1p(table.label)', False),
        ("pass", False),
    ],
    ids=["capped", "on a log scale", "as it is"],
)
def test_a_score_against_a_capped_target_is_given_against_the_recorded_one_too(audit, change, is_doubted):
    table = make_table(1000)
    table["label"] = np.exp(table.x0 + 0.5 * np.random.default_rng(1).normal(size=1000))
    code = f"{change}\n{ALL_COLUMNS}{SPLIT}{scored('LinearRegression()')}"
    result = audit(table, code)
    lines = [each["line"] for each in result.findings if "Against the values in the data" in each["message"]]
    assert lines == [line_of(code, change)] * is_doubted and passes(result) != is_doubted


@pytest.mark.parametrize("has_its_own", [False, True])
def test_probabilities_that_are_left_over_from_an_earlier_model(audit, has_its_own):
    code = f"""\
from sklearn.metrics import roc_auc_score
{ALL_COLUMNS}{SPLIT}risk = {LINEAR}.fit(X_train, y_train).predict_proba(X_test)[:, 1]
print(roc_auc_score(y_test, risk))
trees = {TREES}.fit(X_train, y_train)
print(roc_auc_score(y_test, risk), trees.score(X_test, y_test))
"""
    result = audit(make_table(), code + "print(roc_auc_score(y_test, trees.predict_proba(X_test)[:, 1]))" * has_its_own)
    assert passes(result) if has_its_own else result.confidence == "LOW" and "gets no roc_auc" in str(result)


def test_a_score_that_is_left_over_from_the_model_of_another_target(audit):
    code = """\
from sklearn.metrics import r2_score
train, test = train_test_split(table, random_state=0)
X_train, X_test = train[["x0", "label"]], test[["x0", "label"]]
predicted = LinearRegression().fit(X_train, train.x1).predict(X_test)
print(r2_score(test.x1, predicted))
last = LinearRegression().fit(X_train, train.x2)
other = last.predict(X_test)
print("the last model:", r2_score(test.x1, predicted))
"""
    found = [each for each in audit(make_table(), code).findings if each["code"] == "metric_mismatch"]
    assert [(each["severity"], each["line"]) for each in found] == [("warning", line_of(code, "the last model"))]


@pytest.mark.parametrize(
    ("kept", "also", "is_blocked"),
    [
        ("errors.abs() < errors.abs().quantile(0.8)", "", True),
        ("errors.between(*errors.quantile([0.05, 0.8]))", "", True),
        ("errors.abs() < errors.abs().quantile(0.8)", "print(r2_score(y_test, predicted))", False),
        ("X_test.x3 > -1", "", False),
    ],
    ids=["largest", "both tails", "beside all rows", "a region"],
)
def test_a_score_without_the_rows_that_have_the_largest_errors(audit, kept, also, is_blocked):
    table = make_table()
    table["label"] = table.x0 + table.x1 + np.random.default_rng(5).normal(size=len(table))
    code = f"""from sklearn.metrics import r2_score
{ALL_COLUMNS}{SPLIT}predicted = LinearRegression().fit(X_train, y_train).predict(X_test)
errors = y_test - predicted
kept = {kept}
print(r2_score(y_test[kept], predicted[kept]))
{also}"""
    result = audit(table, code)
    if is_blocked:
        finding = blocker(result, "metric_mismatch")
        assert finding["corrected"]["r2"] < finding["reported"]["r2"] - 0.05
    else:
        assert result.verdict == "PROCEED"


@pytest.mark.parametrize(("tested", "is_believed"), [(LINEAR, False), (TREES, True)])
def test_the_best_printed_score_may_not_be_that_of_a_model_that_was_never_tested(audit, tested, is_believed):
    on_all_rows = f"print('accuracy', round({TREES}.fit(X, y).score(X, y), 3))\n"
    result = audit(make_table(), ALL_COLUMNS + on_all_rows + SPLIT + scored(tested))
    assert (result.verdict, passes(result)) == ("PROCEED", is_believed)


def test_a_percentage_error_may_leave_out_the_labels_that_are_zero(audit):
    table = make_table()
    table["label"] = (10 + 3 * table.x0 + np.random.default_rng(5).normal(size=len(table))).where(table.x1 < 1, 0)
    code = f"""from sklearn.metrics import mean_absolute_percentage_error
{ALL_COLUMNS}{SPLIT}predicted = LinearRegression().fit(X_train, y_train).predict(X_test)
print(mean_absolute_percentage_error(y_test[y_test != 0], predicted[y_test != 0]))
"""
    assert audit(table, code).verdict == "PROCEED"


def test_a_micro_averaged_f1_alone_is_judged_as_the_accuracy(audit):
    table = noise(600).assign(label=(np.random.default_rng(5).random(600) < 0.08).astype(int))
    result = audit(table, f"{ALL_COLUMNS}print(cross_val_score({LINEAR}, X, y, scoring='f1_micro').mean())")
    assert "micro-averaged f1 is the accuracy" in blocker(result, "metric_mismatch")["message"]


def test_predictions_for_all_rows_of_which_the_code_scores_the_last_are_no_overlap(audit):
    code = ALL_COLUMNS + "predicted = LogisticRegression().fit(X[:300], y[:300]).predict(X)\n"
    result = audit(make_table(400), code + 'print("right:", (predicted == y)[300:].sum())\n')
    assert (result.verdict, result.confidence) == ("PROCEED", "LOW")


@pytest.mark.parametrize(
    ("shown", "is_blocked"),
    [
        ('f"Test accuracy: {fitted:.2%}\\nTest accuracy: {tested:.2%}"', True),
        ('f"test_accuracy = {fitted:.4f}"', True),
        ('f"Training accuracy: {fitted:.4f}\\nTest accuracy: {tested:.4f}"', False),
        ('f"Accuracy, fit and test: {fitted:.4f} {tested:.4f}"', False),
        ('f"Latest accuracy: {fitted:.4f}\\nTest accuracy: {tested:.4f}"', False),
        ('f"Test coverage: {1:.4f}\\nTest accuracy: {tested:.4f}"', False),
    ],
)
def test_a_training_score_may_not_be_printed_as_the_tests(audit, shown, is_blocked):
    code = f"{ALL_COLUMNS}{SPLIT}model = {TREES}.fit(X_train, y_train)\nfitted = model.score(X_train, y_train)\n"
    code += f"tested = model.score(X_test, y_test)\nprint({shown})\n"
    result = audit(make_table(402), code)
    if is_blocked:
        finding = blocker(result, "train_test_overlap")
        assert finding["line"] == line_of(code, "fitted =")
        assert finding["reported"]["accuracy"] == 1 > finding["corrected"]["accuracy"]
        assert "accuracy = 1" in str(result)
    else:
        assert result.verdict == "PROCEED"


@pytest.mark.parametrize("is_printed", [False, True])
def test_a_training_score_that_is_printed_while_the_test_score_is_not(audit, is_printed):
    code = f"{ALL_COLUMNS}{SPLIT}model = {TREES}.fit(X_train, y_train)\nheld_out = model.score(X_test, y_test)\n"
    code += 'print("accuracy", model.score(X_train, y_train))\n' + "print(held_out)\n" * is_printed
    result = audit(make_table(604), code)
    assert passes(result) if is_printed else "the only printed scores are those on the training rows" in str(result)
