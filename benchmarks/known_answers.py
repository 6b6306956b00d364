"""Boosting against logistic regression, by ROC AUC on five folds, on two public tables where the answer is known.

    python benchmarks/known_answers.py FOLDER

FOLDER holds credit_card.csv (R's AER::CreditCard) and churn.csv (R's modeldata::mlc_churn, or a sample of it).
"""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from grd_jupyter.evaluator.comparison import difference
from grd_jupyter.evaluator.metrics import KNOWN
from grd_jupyter.evaluator.predictions import Scored
from grd_jupyter.evaluator.samples import Sample
from grd_jupyter.study.objective import Metric

SPLITS = 5
QUESTIONS = (
    ("credit_card.csv", "card", ["share", "expenditure"], {"inconclusive", "worse"}),
    ("churn.csv", "churn", [], {"better"}),
)


def cross_validate(model, features, target, seed):
    folds = []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(features, target):
        scores = model.fit(features[train], target[train]).predict_proba(features[test])
        folds.append(Scored(target[test], None, scores, rows=test, trained_on=len(train)))
    return Sample.of_folds(KNOWN["roc_auc"], folds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    goal = Metric(name="roc_auc", threshold=0.5, comparison="greater_than")
    models = make_pipeline(StandardScaler(), LogisticRegression()), HistGradientBoostingClassifier(random_state=0)
    missed = False
    for file, column, leaking, expected in QUESTIONS:
        table = pd.read_csv(folder / file).drop(columns=leaking)
        target = (table.pop(column) == "yes").to_numpy(int)
        features = pd.get_dummies(table).to_numpy(float)
        answers = [
            difference(goal, *(cross_validate(model, features, target, seed) for model in models))
            for seed in range(SPLITS)
        ]
        counts, first = Counter(answer.conclusion for answer in answers), answers[0]
        missed |= not set(counts) <= expected
        print(f"{file}: {first.reference:.3f} to {first.value:.3f}. {first.explanation}")
        print(f"  Over {SPLITS} shuffles of the folds: {dict(counts)}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
