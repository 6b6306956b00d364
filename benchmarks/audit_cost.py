"""What an audit costs beside plain Python: `python benchmarks/audit_cost.py [NAME]...`.

Each side is a fresh process. The audit has its default probes, and must end in PROCEED at HIGH confidence.
"""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

START = """\
import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.model_selection import LeaveOneOut, train_test_split
from sklearn.naive_bayes import GaussianNB
table = pd.read_csv("data.csv")
X, y = table.drop(columns="label"), table["label"]
"""
SPLIT = "X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.25, random_state=0)\n"
SCORE = "print(roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]))"
SLOW = "model = GradientBoostingClassifier(n_estimators=240, random_state=0).fit(X_train, y_train)\n"
LARGE = "model = HistGradientBoostingClassifier(max_iter=30, random_state=0).fit(X_train, y_train)\n"
ONE_BY_ONE = """\
model = LogisticRegression().fit(X_train, y_train)
print(accuracy_score(y_test, [model.predict(X_test.iloc[[row]])[0] for row in range(len(X_test))]))
"""
LEAVE_ONE_OUT = """\
X, y = X.to_numpy(), y.to_numpy()
print(accuracy_score(y, [GaussianNB().fit(X[a], y[a]).predict(X[b])[0] for a, b in LeaveOneOut().split(X)]))
"""


@dataclass
class Cost:
    seconds: float
    megabytes: float
    """The highest sum, over the process and its descendants, of their resident memory."""
    printed: str


def measure(folder, *words):
    began, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen([sys.executable, *words], cwd=folder, stdout=output, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
            time.sleep(0.1)
        output.seek(0)
        return Cost(time.perf_counter() - began, peak / 1e6, output.read())


def side_by_side(rows, code, columns=20):
    """The plain run's cost, the audit's, and the megabytes of its evidence."""
    with tempfile.TemporaryDirectory() as folder:
        rng = np.random.default_rng(0)
        table = pd.DataFrame(rng.normal(size=(rows, columns)).round(4)).add_prefix("x")
        table["label"] = (table.x0 + table.x1 + table.x2 + rng.normal(size=rows) > 0).astype(int)
        table.to_csv(Path(folder, "data.csv"), index=False)
        Path(folder, "analysis.py").write_text(START + code)
        plain = measure(folder, "analysis.py")
        audit = measure(folder, "-m", "grd_jupyter", "critic", "analysis.py", "--json")
        answer = json.loads(audit.printed)
        assert (answer["verdict"], answer["confidence"]) == ("PROCEED", "HIGH"), answer
        return plain, audit, sum(file.stat().st_size for file in Path(folder, answer["path"]).glob("evidence.*")) / 1e6


def slow():
    plain, audit, _ = side_by_side(30_000, SPLIT + SLOW + SCORE)
    yield "seconds, for a slow training", audit.seconds, plain.seconds, 1.5


def one_by_one():
    plain, audit, _ = side_by_side(8000, SPLIT + ONE_BY_ONE)
    yield "seconds, for 2,000 single-row predictions", audit.seconds, plain.seconds, 4


def large():
    plain, audit, evidence = side_by_side(1_000_000, SPLIT + LARGE + SCORE)
    yield "MB of memory, for a million rows", audit.megabytes, plain.megabytes, 2
    yield "MB of evidence, for a million rows, against 8", evidence, 8, 1
    yield "seconds, for a million rows and a quick model", audit.seconds, plain.seconds, None


def leave_one_out():
    few, many = (side_by_side(rows, LEAVE_ONE_OUT, columns=3)[2] for rows in (500, 2000))
    yield "MB of leave-one-out evidence, for 2,000 rows against 500", many, few, 4.5


if __name__ == "__main__":
    print("| Work | Audit | Against | Ratio | Target |\n|---|---|---|---|---|")
    for benchmark in (slow, one_by_one, large, leave_one_out):
        for work, ours, theirs, target in benchmark() if benchmark.__name__ in sys.argv or not sys.argv[1:] else ():
            missed = ", missed" if target and ours / theirs > target else ""
            print(f"| {work} | {ours:.4g} | {theirs:.4g} | {ours / theirs:.2f} | {target or ''}{missed} |", flush=True)
