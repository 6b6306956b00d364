import numpy as np
import pandas as pd
import pytest
from audits import audit

FORMULA = """\
import statsmodels.formula.api as smf
train, test = train_test_split(table, random_state=0)
{fit}
print(roc_auc_score(test.label, model.predict(test)))
"""
SERIES = """\
import pandas as pd
from statsmodels.tsa.arima.model import ARIMA
sales = pd.read_csv("sales.csv", parse_dates=["day"], index_col="day").asfreq("D")["sales"]
train, test = sales[:160], sales[160:]
"""


@pytest.fixture(autouse=True)
def _installed(needs, study):
    needs("statsmodels")
    # It rises, so a forecast can beat the mean of the earlier days.
    sales = 100 + np.random.default_rng(0).normal(0.3, size=200).cumsum().round(2)
    table = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=200), "sales": sales})
    table.to_csv(study.root / "sales.csv", index=False)


def test_a_formula_fitted_on_the_training_rows_is_sound(study):
    assert audit(study, FORMULA.format(fit='model = smf.logit("label ~ x0 + x1 + x2", train).fit()')) == "HIGH"


def test_a_formula_fitted_on_all_rows_is_corrected(study):
    fit = 'model = smf.logit("label ~ x0 + x1 + x2", table).fit()'
    assert audit(study, FORMULA.format(fit=fit)) == [("train_test_overlap", fit, True)]


def test_in_sample_values_are_no_forecast(study):
    fit = "model = ARIMA(sales, order=(1, 1, 0)).fit()"
    code = fit + "\nprint(r2_score(test, model.predict(start=test.index[0], end=test.index[-1])))"
    assert audit(study, code, SERIES) == [("train_test_overlap", fit, False)]


def test_a_series_is_not_advised_a_shuffled_split(study):
    audit(study, "model = ARIMA(sales, order=(1, 1, 0)).fit()\nprint(r2_score(test, model.predict(160, 199)))", SERIES)
    card = str(study.critic("1"))
    assert "on the earlier rows by day" in card and "train_test_split" not in card


def test_a_real_forecast_is_sound_although_its_series_drifts(study):
    code = "print(r2_score(test, ARIMA(train, order=(1, 1, 0)).fit().forecast(40)))"
    assert audit(study, code, SERIES) == "HIGH"
    (drift,) = study.critic("1").findings
    assert (drift["code"], drift["severity"]) == ("distribution_shift", "note")
    assert drift["fix"].startswith("Keep the split")


@pytest.mark.parametrize("is_given", [False, True])
def test_a_trend_is_no_exog(study, is_given):
    earlier, later = ("train.index.dayofweek.to_numpy()", "test.index.dayofweek") if is_given else (None, None)
    fit = f'model = ARIMA(train, exog={earlier}, order=(1, 1, 0), trend="t").fit()'
    code = f"{fit}\nprint(r2_score(test, model.forecast(40, exog={later})))"
    assert audit(study, code, SERIES) == ("LOW" if is_given else "HIGH")
    assert ("`exog`" in str(study.critic("1"))) == is_given


def test_its_own_errors_are_scores(study):
    fit = "model = ARIMA(sales, order=(1, 1, 0)).fit()"
    code = f"{fit}\nerror = eval_measures.rmse(test, model.predict(start=160, end=199))"
    imports = SERIES + "from statsmodels.tools import eval_measures\n"
    assert audit(study, code, imports) == [("train_test_overlap", fit, False)]
    assert study.critic("1").metrics == {"rmse": pytest.approx(1, abs=0.3)}


def test_fitted_values_are_predictions_for_the_fitted_rows(study):
    fit = "model = ARIMA(sales, order=(1, 0, 0)).fit()"
    code = fit + "\nprint(r2_score(sales, model.fittedvalues))"
    assert audit(study, code, SERIES) == [("train_test_overlap", fit, False)]


def test_a_look_at_the_residuals_is_no_evaluation(study):
    code = "import statsmodels.api as sm\nmodel = sm.OLS(y, X).fit()\nresiduals = y - model.fittedvalues"
    assert audit(study, code) == "LOW"


@pytest.mark.parametrize(
    "fit",
    [
        'model = smf.ols("sales ~ step + I(step**2)", train).fit()\npredicted = model.predict(test)',
        'model = sm.OLS(train.sales, train[["one", "step", "square"]]).fit()\n'
        'predicted = model.predict(test[["one", "step", "square"]])',
    ],
    ids=["formula", "matrices"],
)
def test_a_regression_on_a_shuffled_series_is_tried_on_the_later_days(study, fit):
    days = np.arange(200)
    sales = np.minimum(days, 150) - 2 * np.maximum(days - 170, 0) + np.random.default_rng(0).normal(size=200)
    table = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=200), "sales": sales})
    table.to_csv(study.root / "sales.csv", index=False)
    split = "train, test = train_test_split(table, random_state=0)"
    start = f"""\
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.model_selection import train_test_split
table = pd.read_csv("sales.csv").assign(one=1.0, step=range(200)).eval("square = step ** 2")
{split}
"""
    assert audit(study, fit + "\nprint(r2_score(test.sales, predicted))", start) == [("temporal_leak", split, True)]
