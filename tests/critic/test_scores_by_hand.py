"""Scores for which no metric function is called, and tables of several versions of each row."""

import numpy as np
import pytest
from audits import audit
from sklearn.datasets import load_digits

HONEST = """\
from sklearn.neighbors import KNeighborsClassifier
print(accuracy_score(y_test, LogisticRegression().fit(X_train, y_train).predict(X_test)))
"""
FIT = "model = KNeighborsClassifier(3).fit(X, y)"
COUNTED = "\ncorrect = sum(model.predict(X_test.iloc[[at]])[0] == y_test.iloc[at] for at in range(len(y_test)))\n"


def test_a_printed_share_is_judged_beside_a_called_metric(study):
    code = HONEST + FIT + COUNTED + 'print(f"{100 * correct / len(y_test):.1f}%")'
    assert audit(study, code, probes="never") == [("train_test_overlap", FIT, False)]


def test_predictions_whose_score_is_never_shown_are_not(study):
    assert audit(study, HONEST + FIT + "\nmodel.predict(X_test)\nprint(0.123)", probes="never") == "MEDIUM"


@pytest.mark.parametrize("labels", ["y", "y & (X.x3 > 1)"], ids=["even", "rare"])
def test_a_score_that_matches_no_predictions_is_neither_vouched_for_nor_taken_for_an_accuracy(study, labels):
    code = f"""\
X_train, X_test, y_train, y_test = train_test_split(X, {labels}, random_state=0)
chance = LogisticRegression().fit(X_train, y_train).predict_proba(X_test)[:, 1]
flags = [chance > percent / 100 for percent in range(1, 100)]
print(max(2 * (each & y_test).sum() / (each.sum() + y_test.sum()) for each in flags))"""
    assert audit(study, code) == "LOW"
    result = study.critic("1")
    assert "no printed score matches" in str(result) and not {"selection_on_test", "metric_mismatch"} & {*result.passed}


def test_the_best_of_a_sweep_by_hand_was_picked(study):
    code = """\
from sklearn.neighbors import KNeighborsClassifier
models = [KNeighborsClassifier(k).fit(X_train, y_train) for k in range(1, 20, 2)]
print(max((model.predict(X_test) == y_test).mean() for model in models))"""
    assert [found[0] for found in audit(study, code, probes="never")] == ["selection_on_test"]


@pytest.mark.parametrize(
    "versions",
    ["np.concatenate([X, X[:, :, ::-1]]), np.tile(y, 2)", "np.stack([X, X + 0.1], 1), np.repeat(y, 2)"],
    ids=["appended", "interleaved"],
)
def test_images_that_are_augmented_before_the_split(study, versions):
    digits = load_digits()
    np.savez(study.root / "digits.npz", X=digits.images[:300], y=digits.target[:300])
    start = """\
import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
"""
    split = "X_train, X_test, y_train, y_test = train_test_split(X.reshape(len(y), -1), y, random_state=0)"
    code = f"""\
archive = np.load("digits.npz")
X, y = archive["X"], archive["y"]
X, y = {versions}
{split}
print(KNeighborsClassifier().fit(X_train, y_train).score(X_test, y_test))"""
    assert audit(study, code, start, probes="never") == [("train_test_overlap", split, False)]


def test_one_of_many_scores_that_is_in_the_output_by_chance_is_not_taken_for_the_result(study):
    code = """\
models = [LogisticRegression().fit(X_train[:rows], y_train[:rows]) for rows in range(10, 300, 10)]
accuracies = [(model.predict(X_test) == y_test).mean() for model in models]
print(f"{min(accuracies):.4f}")"""
    assert audit(study, code, probes="never") == "LOW"
    assert "no printed score matches" in str(study.critic("1"))


def test_a_number_in_a_printed_table_of_data_is_not_taken_for_the_result(study):
    code = """\
accuracy = (LogisticRegression().fit(X_train, y_train).predict(X_test) == y_test).mean()
print(X.head().assign(x2=accuracy))"""
    assert audit(study, code, probes="never") == "LOW"
