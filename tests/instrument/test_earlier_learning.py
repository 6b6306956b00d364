"""Fits that do not start afresh, and fits in other processes."""

import pytest
from audits import audit

FOREST = "from sklearn.ensemble import RandomForestClassifier, StackingClassifier\n"
FOLDS = """\
from sklearn.model_selection import KFold
scores = []
for train, test in KFold(3, shuffle=True, random_state=0).split(X):
    model.fit(X.iloc[train], y.iloc[train])
    scores.append(model.score(X.iloc[test], y.iloc[test]))
    model.n_estimators = 10 + 5 * len(scores)
log_metric("accuracy", scores)
"""


def test_a_prefitted_part_is_blamed_for_the_rows_that_it_saw(study):
    fit = "forest = RandomForestClassifier(10, random_state=0).fit(X, y)"
    stack = 'StackingClassifier([("forest", forest)], cv="prefit").fit(X_train, y_train)'
    code = f"{FOREST}{fit}\nprint({stack}.score(X_test, y_test))"
    assert audit(study, code) == [("train_test_overlap", fit, True)]


def test_warm_trees_remember_earlier_folds(study):
    code = FOREST + "model = RandomForestClassifier(10, warm_start=True, random_state=0)\n" + FOLDS
    assert audit(study, code) == [("train_test_overlap", "model.fit(X.iloc[train], y.iloc[train])", True)]


def test_a_convex_solver_forgets_where_it_started(study):
    assert audit(study, "model = LogisticRegression(warm_start=True)\n" + FOLDS) == "HIGH"


def test_work_in_a_bare_process_is_seen(study):
    code = """\
import multiprocessing
def work():
    model = LogisticRegression().fit(X, y)
    print(model.score(X_test, y_test))
if __name__ == "__main__":
    process = multiprocessing.Process(target=work)
    process.start()
    process.join()
"""
    expected = [("train_test_overlap", "model = LogisticRegression().fit(X, y)", False)]
    assert audit(study, code, probes="never") == expected


@pytest.mark.parametrize("pool", ["multiprocessing.Pool", "concurrent.futures.ProcessPoolExecutor"])
def test_work_in_a_pool_of_processes_is_seen(study, pool):
    code = f"""\
import concurrent.futures, multiprocessing
def score(strength):
    model = LogisticRegression(C=strength).fit(X, y)
    return model.score(X_test, y_test)
if __name__ == "__main__":
    with {pool}(2) as pool:
        log_metric("accuracy", list(pool.map(score, [1.0]))[0])
"""
    assert audit(study, code) == [("train_test_overlap", "model = LogisticRegression(C=strength).fit(X, y)", True)]
