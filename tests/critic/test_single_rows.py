"""A model that is given one row at a time is checked like one that is given the whole test set."""

import pytest
from audits import audit
from helpers import LOAD

FIT = "model = LogisticRegression().fit(X_train, y_train)\n"
LOOPS = {
    "frame": "predicted = [model.predict(X_test.iloc[[at]])[0] for at in range(len(X_test))]",
    "list": "predicted = [model.predict([row])[0] for row in X_test.values]",
    "one array, filled again": """row, predicted = np.zeros((1, X.shape[1])), []
for row[0] in X_test.values:
    predicted.append(model.predict(row)[0])""",
}
SCORES = {"by hand": "print('accuracy', np.mean(predicted == y_test))", "metric": "accuracy_score(y_test, predicted)"}
LEAKY = LOAD.replace("X_train, X_test,", "X['rate'] = y.groupby(X.x3.round(2)).transform('mean')\nX_train, X_test,")


@pytest.mark.parametrize(("loop", "score"), list(zip(LOOPS, ["metric", "by hand", "by hand"], strict=True)))
def test_sound_work_passes_with_two_more_runs(study, loop, score):
    assert audit(study, f"{FIT}{LOOPS[loop]}\n{SCORES[score]}") == "HIGH"
    assert '"reruns":2' in next(study.root.glob("experiments/*/evidence.json")).read_text()


def test_a_leak_gets_its_line_and_its_score(study):
    ((code, line, is_corrected),) = audit(study, f"{FIT}{LOOPS['frame']}\n{SCORES['metric']}", LEAKY)
    assert (code, line[:9], is_corrected) == ("preprocessing_leak", "X['rate']", True)


def test_training_rows_in_the_same_loop_are_no_overlap(study):
    both = """for rows, labels in (X_train.values, y_train), (X_test.values, y_test):
    print('accuracy', np.mean([model.predict([row])[0] for row in rows] == labels))"""
    assert audit(study, FIT + both) == "HIGH"
