"""Each kind of mistake is fixed in the user's own names, and the copy gives its score without this package."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import make_table

from grd_jupyter import Study

IMPORTS = """\
import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import accuracy_score, f1_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.utils import resample
df = pd.read_csv("data.csv")
"""
COLUMNS = 'X, y = df.drop(columns="label"), df["label"]\n'
SPLIT = "Xa, Xb, ya, yb = train_test_split(X, y, random_state=3)\n"
TREES = "model = ExtraTreesClassifier(10, random_state=0)\n"
SCORE = TREES + "print(model.fit(Xa, ya).score(Xb, yb))\n"
FOLDS = TREES + "print(cross_val_score(model, X, y, cv=3).mean())\n"
SMOTE = "from imblearn.over_sampling import SMOTE\nX, y = SMOTE(random_state=0).fit_resample(X, y)\n"
RATE = 'df["rate"] = df.groupby("zip")["label"].transform("mean")\n'
LINE = "print(LinearRegression().fit(X[:300], y[:300]).score(X[300:], y[300:]))\n"


def plain():
    return make_table(400)


def rare():
    table = plain()
    return table[(table.label == 0) | (table.index % 4 == 0)]


def with_zip():
    return plain().assign(zip=np.random.default_rng(1).integers(0, 150, 400))


def with_refund():
    return plain().assign(refund=lambda table: table.label * 5.0)


def repeated():
    table = plain()[:150].assign(label=np.random.default_rng(1).integers(0, 2, 150))
    return pd.concat([table] * 3).sample(frac=1, random_state=0)


def half_rated():
    table = plain()
    rating = 6 + table.x0 / 2 + np.random.default_rng(1).normal(size=400)
    return table.assign(label=rating.round(1).where(table.index % 2 == 0))


def visits():
    return plain().assign(patient=np.arange(400) // 8)


def newest_first():
    return plain().assign(day=pd.date_range("2020-01-01", periods=400).strftime("%m/%d/%Y"))[::-1]


def walk():
    price = np.random.default_rng(0).normal(size=400).cumsum()
    return pd.DataFrame({"day": pd.date_range("2020-01-01", periods=400), "label": price.round(3)})


CASES = {
    "SMOTE, holdout": (rare, COLUMNS + SMOTE + SPLIT + SCORE, "Xa, ya = SMOTE(random_state=0).fit_resample(Xa, ya)"),
    "SMOTE, folds": (rare, COLUMNS + SMOTE + FOLDS, "make_pipeline(SMOTE(random_state=0), model)"),
    "upsampling a table": (
        rare,
        "df = pd.concat([df[df.label == 0], resample(df[df.label == 1], n_samples=200, random_state=0)])\n"
        "a, b = train_test_split(df, random_state=3)\n"
        + TREES
        + 'print(model.fit(a[["x0", "x1"]], a["label"]).score(b[["x0", "x1"]], b["label"]))\n',
        'a = a.groupby("label").sample(',
    ),
    "fit on all rows": (plain, COLUMNS + SPLIT + SCORE.replace("fit(Xa, ya)", "fit(X, y)"), "model.fit(Xa, ya)"),
    "scored on the training rows": (
        plain,
        COLUMNS + SPLIT + TREES + "guess = model.fit(Xa, ya).predict(Xa)\nprint(accuracy_score(ya, guess))\n",
        "accuracy_score(yb, guess)",
    ),
    "no split, in a function": (
        plain,
        "def main():\n    "
        + "    ".join([COLUMNS, TREES, "model.fit(X, y)\n", "print(model.score(X, y))\n"])
        + "main()\n",
        "    print(model.score(X_test, y_test))",
    ),
    "a scaler and a selector": (
        plain,
        COLUMNS + "scaler = StandardScaler()\nX = scaler.fit_transform(X)\n"
        "X = SelectKBest(k=2).fit_transform(X, y)\n" + SPLIT + SCORE,
        "Xb = scaler.transform(Xb)\nXa = select_k_best.fit_transform(Xa, ya)",
    ),
    "a selector before a loop over folds": (
        plain,
        COLUMNS + "X = X.values\nbest = SelectKBest(k=2).fit_transform(X, y)\nscores = []\n"
        "for a, b in KFold(3).split(best):\n    model = LogisticRegression()\n    model.fit(best[a], y[a])\n"
        "    scores.append(model.score(best[b], y[b]))\nprint(np.mean(scores))\n",
        "model = make_pipeline(select_k_best, LogisticRegression())",
    ),
    "scaling some columns in place": (
        plain,
        'df[["x0", "x1"]] = StandardScaler().fit_transform(df[["x0", "x1"]])\n' + COLUMNS + SPLIT + SCORE,
        '.fit(df[["x0", "x1"]].iloc[train_rows])',
    ),
    "encoding by groupby, holdout": (with_zip, RATE + COLUMNS + SPLIT + SCORE, 'df.iloc[train_rows].groupby("zip")'),
    "encoding by map": (
        with_zip,
        'rates = df.groupby("zip")["label"].mean()\ndf["rate"] = df["zip"].map(rates)\n' + COLUMNS + SPLIT + SCORE,
        'df["zip"].map(rates).fillna(df.iloc[train_rows]["label"].mean())',
    ),
    "encoding by groupby, folds": (with_zip, RATE + COLUMNS + FOLDS, "TargetEncoder("),
    "a leaking column among values": (
        with_refund,
        'X, y = df[df.columns[df.columns != "label"]].values, df["label"]\n' + SPLIT + SCORE,
        '.drop(columns=["refund"]).values',
    ),
    "repeats": (repeated, COLUMNS + SPLIT + SCORE, "df = df.drop_duplicates(ignore_index=True)"),
    "groups whose column is dropped": (
        visits,
        'df.drop(columns="patient", inplace=True)\n' + COLUMNS + FOLDS,
        "cv=GroupKFold(3), groups=patient_of_row",
        {"group": "patient"},
    ),
    "time, with dates as text": (
        newest_first,
        'X, y = df[["x0", "x1"]], df["label"]\n' + SPLIT + SCORE,
        'df = df.sort_values("day", kind="stable", key=pd.to_datetime, ignore_index=True)',
        {"time": "day"},
    ),
    "a centred window over the target": (
        walk,
        'df["trend"] = df["label"].rolling(5, center=True).mean()\ndf = df.dropna()\n'
        'X, y = df[["trend"]], df["label"]\n' + LINE,
        'df["label"].shift(1).rolling(5).mean()',
        {"time": "day"},
    ),
    "the best of a sweep": (
        plain,
        COLUMNS + SPLIT + "scores = []\nfor k in range(1, 20, 2):\n    knn = KNeighborsClassifier(k).fit(Xa, ya)\n"
        "    scores.append(knn.score(Xb, yb))\nprint(max(scores))\n",
        "test_score = best_model.score(Xb, yb)",
    ),
    "a search's own best score": (
        plain,
        COLUMNS + 'search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 5, 9]}, cv=3).fit(X, y)\n'
        "print(search.best_score_)\n",
        "cross_val_score(search, X, y).mean()",
    ),
    "a cut-off": (
        rare,
        COLUMNS + SPLIT + "model = LogisticRegression().fit(Xa, ya)\nrisk = model.predict_proba(Xb)[:, 1]\n"
        "cuts = np.linspace(0.1, 0.9, 17)\ncut = cuts[np.argmax([f1_score(yb, risk > each) for each in cuts])]\n"
        "print(f1_score(yb, risk > cut))\n",
        "f1_score(ya, risk_train > each)",
    ),
    "early stopping": (
        plain,
        COLUMNS
        + SPLIT
        + "from xgboost import XGBClassifier\nmodel = XGBClassifier(early_stopping_rounds=3, n_jobs=1)\n"
        "model.fit(Xa, ya, eval_set=[(Xb, yb)], verbose=False)\nprint(model.score(Xb, yb))\n",
        "model.fit(X_fit, y_fit, eval_set=[(X_val, y_val)], verbose=False)",
    ),
    "accuracy alone on a rare class": (
        rare,
        COLUMNS + SPLIT + TREES + "predicted = model.fit(Xa, ya).predict(Xb)\nprint(accuracy_score(yb, predicted))\n",
        'print("Balanced accuracy:", balanced_accuracy_score(yb, predicted))\nprint(accuracy_score(yb, predicted))',
    ),
    "a filled-in target": (
        half_rated,
        'df["label"] = df["label"].fillna(df["label"].mean())\ndf["x1"] = df["x1"].fillna(0)\n'
        + COLUMNS
        + SPLIT
        + "from sklearn.metrics import mean_absolute_error\n"
        + "print(mean_absolute_error(yb, LinearRegression().fit(Xa, ya).predict(Xb)))\n",
        'df = df.dropna(subset=["label"], ignore_index=True)\ndf["label"] =',
    ),
    "three at once": (
        lambda: with_refund().loc[rare().index],
        COLUMNS + SMOTE + "X = StandardScaler().fit_transform(X)\n" + SPLIT + SCORE,
        'df.drop(columns=["label", "refund"])',
    ),
}
RUN_AS_PLAIN_PYTHON = ("SMOTE, folds", "the best of a sweep", "three at once")


@pytest.mark.parametrize("name", CASES)
def test_the_mistake_is_mended(name, tmp_path):
    table, code, expected, *options = CASES[name]
    table().to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "analysis.py").write_text(IMPORTS + code)
    study = Study(tmp_path)
    print(study.critic("analysis.py", **dict(*options)))
    fix = study.fix()
    print(fix)
    assert fix.fixed and fix.verdict == "PROCEED" and not fix.left
    copy = (tmp_path / "analysis.fixed.py").read_text()
    assert expected in copy and "grd_jupyter" not in copy
    if name in RUN_AS_PLAIN_PYTHON:
        printed = subprocess.check_output([sys.executable, "analysis.fixed.py"], cwd=tmp_path, text=True)
        assert fix.after["accuracy"] in [pytest.approx(float(line.split()[-1])) for line in printed.splitlines()]
