"""What watching costs: `python benchmarks/trace_cost.py`. Probes are off, so this is the trace and its reading."""

import resource
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from grd_jupyter import Study

OBJECTIVE = """\
metrics: [{name: roc_auc, threshold: 0.5, comparison: greater_than}]
evaluation: {strategy: holdout}
data: {path: data.csv, target: label}
# Hypothesis: The features predict the label
"""
START = """\
import resource
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.preprocessing import StandardScaler
from grd_jupyter import log_metric
table = pd.read_csv(data_path)
a, b, ya, yb = train_test_split(table.drop(columns="label"), table.label, random_state=0)
"""
END = """
log_metric("roc_auc", roc_auc_score(yb, model.predict_proba(b)[:, 1]))
log_metric("peak_mb", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""
LARGE = """scaler = StandardScaler().fit(a)
a, b = scaler.transform(a), scaler.transform(b)
model = HistGradientBoostingClassifier(max_iter=900, early_stopping=False, random_state=0).fit(a, ya)"""
WARM_UP = "model = LogisticRegression().fit(a, ya)"
GRID = "model = GridSearchCV(LogisticRegression(), {'C': [1.05**n for n in range(-100, 100)]}, cv=5).fit(a, ya)"
LOOP = """from sklearn.model_selection import cross_val_score
scores = {1.05**n: cross_val_score(LogisticRegression(C=1.05**n), a, ya).mean() for n in range(-100, 100)}
model = LogisticRegression(C=max(scores, key=scores.get)).fit(a, ya)"""


def measure(title, rows, code, repeats=2):
    with tempfile.TemporaryDirectory() as folder:
        rng = np.random.default_rng(0)
        table = pd.DataFrame(rng.normal(size=(rows, 20)).round(4)).add_prefix("x")
        table["label"] = (table.x0 * table.x1 + table.x2 + rng.normal(size=rows) > 0).astype(int)
        table.to_csv(Path(folder, "data.csv"), index=False)
        study = Study(folder)
        study.objective(text=OBJECTIVE)
        study.research(code=START + WARM_UP + END, probes="never")  # loads the libraries, and hashes the file
        seconds, peak = {True: [], False: []}, {}
        for trace in [False, True] * repeats:
            Path(folder, ".planning/config.yaml").write_text(f"trace: {trace}\nprobes: never\n")
            began = time.perf_counter()
            run = study.research(code=START + code + END)
            seconds[trace].append(time.perf_counter() - began)
            peak[trace] = run.metrics["peak_mb"]
        assert "train_test_overlap" in run.passed, run
        stored = sum(file.stat().st_size for file in Path(folder, run.path).glob("evidence.*")) / 1e6
    plain, watched = statistics.fmean(seconds[False]), statistics.fmean(seconds[True])
    print(
        f"{title}: {plain:.1f} s to {watched:.1f} s ({watched / plain - 1:+.0%}), "
        f"{peak[False]:.0f} MB to {peak[True]:.0f} MB ({peak[True] / peak[False] - 1:+.0%}), evidence {stored:.1f} MB",
        flush=True,
    )


if __name__ == "__main__":
    measure("1,000 fits in GridSearchCV", 5000, GRID)
    measure("1,000 fits in a loop", 5000, LOOP)
    measure("a million rows", 1_000_000, LARGE)
    print(f"peak memory of this process, which reads the traces: {resource.getrusage(0).ru_maxrss / 1024:.0f} MB")
