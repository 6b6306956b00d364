"""The native interfaces of XGBoost and LightGBM."""

import pytest
from audits import audit, is_unchanged_by_the_trace
from helpers import LOAD

SET_UP = """\
import lightgbm as lgb, xgboost as xgb
for_xgb, for_lgb = {"objective": "binary:logistic"}, {"objective": "binary", "metric": "auc", "verbose": -1}
"""
XGB_CV = 'xgb.cv(for_xgb, xgb.DMatrix(X, y), 5, metrics="auc", stratified=True)["test-auc-mean"].iloc[-1]'
LGB_CV = 'lgb.cv(for_lgb, lgb.Dataset(X, y), 5, nfold=3)["valid auc-mean"][-1]'


@pytest.mark.parametrize("score", [XGB_CV, LGB_CV], ids=["xgboost", "lightgbm"])
def test_their_own_cross_validation_is_followed(study, score):
    assert audit(study, SET_UP + f'log_metric("roc_auc", {score})') == "HIGH"


@pytest.mark.parametrize(
    ("fit", "scored"),
    [
        ("model = xgb.train(for_xgb, xgb.DMatrix(X, y), 5)", "xgb.DMatrix(X_test)"),
        ("model = lgb.train(for_lgb, lgb.Dataset(X, y), 5)", "X_test"),
    ],
    ids=["xgboost", "lightgbm"],
)
def test_a_fit_on_all_rows_is_corrected(study, fit, scored):
    code = f"{SET_UP}{fit}\nprint(roc_auc_score(y_test, model.predict({scored})))"
    assert audit(study, code) == [("train_test_overlap", fit, True)]


def test_oversampling_before_their_cross_validation_is_corrected(study):
    sampling = "X, y = RandomOverSampler(random_state=0).fit_resample(X[:300], y[:300] * (X.x3[:300] > 0))"
    code = f'from imblearn.over_sampling import RandomOverSampler\n{sampling}\nlog_metric("roc_auc", {LGB_CV})'
    assert audit(study, SET_UP + code) == [("train_test_overlap", sampling, True)]


def test_the_trace_changes_no_number(study):
    code = f'log_metric("accuracy", {XGB_CV})\nlog_metric("other", {LGB_CV} + np.random.random())'
    assert is_unchanged_by_the_trace(study, LOAD + SET_UP + code)
