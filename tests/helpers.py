"""Small studies and notebooks for the tests."""

import json
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

MULTICLASS_BRIER = not version("scikit-learn").startswith(("1.5.", "1.6."))

OBJECTIVE = """\
---
metrics:
  - {name: accuracy, threshold: 0.7, comparison: greater_than}
evaluation: {strategy: holdout, test_size: 0.25}
data: {path: data.csv, target: label}
---
# Hypothesis: The measurements predict the label
"""

LOAD = """\
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from grd_jupyter import log_metric
table = pd.read_csv("data.csv")
X, y = table.drop(columns="label"), table["label"]
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.25, random_state=0)
"""
SOUND = LOAD + 'log_metric("accuracy", LogisticRegression().fit(X_train, y_train).score(X_test, y_test))\n'
TWO_MISTAKES = """\
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from grd_jupyter import log_metric
table = pd.read_csv("data.csv")
table = pd.concat([table, table[table.label == 1].sample(600, replace=True, random_state=0)])
X, y = table.drop(columns="label"), table["label"]
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.25, random_state=0)
log_metric("accuracy", RandomForestClassifier(30, random_state=0).fit(X_train, y_train).score(X_test, y_test))
"""
"""On the data of `write_suspect_data`: it uses risk_flag, and oversamples before the split."""


def make_table(rows=600, seed=0):
    """x0, x1 and x2 carry the label, about 85% accurately; x3 and x4 are noise."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 5)).round(3), columns=[f"x{i}" for i in range(5)])
    table["label"] = (table.x0 + table.x1 + table.x2 + rng.normal(scale=0.9, size=rows) > 0).astype(int)
    return table


def write_data(path):
    make_table().to_csv(path, index=False)


def start_unprobed_study(root):
    (root / ".planning").mkdir()
    (root / ".planning/config.yaml").write_text("probes: never\n")
    write_data(root / "data.csv")


def write_suspect_data(path):
    table = make_table()
    table.assign(risk_flag=table.label).to_csv(path, index=False)


def logs(value):
    """Code that only reports an accuracy."""
    return f"from grd_jupyter import log_metric\nlog_metric('accuracy', {value})\n"


def write_notebook(path, *cells, parameters=None, metadata=None):
    sources = [(parameters, ["parameters"])] * (parameters is not None) + [(cell, []) for cell in cells]
    stored = [
        {"cell_type": "code", "source": code, "metadata": {"tags": tags}, "outputs": [], "execution_count": None}
        for code, tags in sources
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    notebook = {"nbformat": 4, "nbformat_minor": 4, "metadata": metadata or {}, "cells": stored}
    path.write_text(json.dumps(notebook), encoding="utf-8")
    return path


def grd(folder, *words, **options):
    """The real program, in a process of its own."""
    command = [sys.executable, "-m", "grd_jupyter", *map(str, words)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300, **options)


def codes(result, severity="blocker"):
    return [finding["code"] for finding in result.findings if finding["severity"] == severity]


def eventually(condition, seconds=120):
    """Wait until `condition()` holds, and return its value. The limit only keeps a broken test from hanging."""
    import time

    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def thaw(folder):
    """A copy of the frozen study."""
    return shutil.copytree(Path(__file__).parent / "frozen/study", folder)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}
