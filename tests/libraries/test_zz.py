import pytest
from audits import audit
from helpers import LOAD
from test_statsmodels import _installed, SERIES

CB = "from catboost import *\n"
C = {
    "cbcv": (
        LOAD,
        CB
        + "from sklearn.model_selection import cross_val_score\nfrom sklearn.pipeline import make_pipeline\nfrom sklearn.preprocessing import StandardScaler\nprint(cross_val_score(CatBoostClassifier(10,verbose=0,thread_count=1),X,y,cv=3).mean())",
    ),
    "ols": (
        LOAD,
        "import statsmodels.api as sm\nm=sm.OLS(y_train,sm.add_constant(X_train)).fit()\nprint(m.summary())\nprint(r2_score(y_train,m.fittedvalues),r2_score(y_test,m.predict(sm.add_constant(X_test))))",
    ),
    "walk": (
        SERIES,
        "h=list(train);p=[]\nfor v in test[:12]:\n    p.append(ARIMA(h,order=(1,0,0)).fit().forecast()[0]);h.append(v)\nprint(r2_score(test[:12],p))",
    ),
    "hw": (
        SERIES,
        'from statsmodels.tsa.holtwinters import ExponentialSmoothing as E\nm=E(train,trend="add").fit()\nprint(r2_score(test,m.forecast(40)))',
    ),
    "slice": (SERIES, "m=ARIMA(sales,order=(1,0,0)).fit()\nprint(r2_score(test,m.fittedvalues[160:]))"),
    "rocauc": (
        LOAD,
        "from sklearn.metrics import roc_curve,auc\nm=LogisticRegression().fit(X_train,y_train)\na,b,_=roc_curve(y_test,m.predict_proba(X_test)[:,1])\nprint(auc(a,b))",
    ),
    "cvtune": (
        LOAD,
        'import xgboost as xgb\np={"objective":"binary:logistic"};d=xgb.DMatrix(X_train,y_train)\nh=xgb.cv(p,d,50,early_stopping_rounds=3)\nm=xgb.train(p,d,len(h))\nprint(roc_auc_score(y_test,m.predict(xgb.DMatrix(X_test))))',
    ),
}


@pytest.mark.parametrize("k", C)
def test_x(study, k):
    print("RESULT", k, audit(study, C[k][1], C[k][0]))
