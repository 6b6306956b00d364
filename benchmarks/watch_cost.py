"""What `%grd_watch` costs in a real kernel: `python benchmarks/watch_cost.py [time] [day]`.

Time is the kernel's processor time, so that a busy machine counts for less. The status is 1 if a target is missed.
"""

import os
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from jupyter_client.manager import start_new_kernel

MOST_OVERHEAD = 0.05
MOST_GROWTH_MB = 25
"""Over the second half of the day, beyond what the same kernel grows by unwatched."""
IMPORTS = """\
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import classification_report, roc_auc_score
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.preprocessing import StandardScaler"""
READ = 'table = pd.read_csv("data.csv")\nX, y = table.drop(columns="label"), table.label'
SPLIT = "X_train, X_test, y_train, y_test = train_test_split(X, y, random_state={})"
FOREST = """\
import time
class Forest(RandomForestClassifier):
    def fit(self, X, y):
        began = time.process_time()
        super().fit(X, y)
        self.seconds_ = time.process_time() - began
        return self"""
NOTEBOOK = [
    IMPORTS,
    FOREST,
    READ,
    "table.describe()",
    'X["ratio"] = X.x0 / (1 + X.x1.abs())',
    SPLIT.format(0),
    "scaler = StandardScaler().fit(X_train)\nX_train, X_test = scaler.transform(X_train), scaler.transform(X_test)",
    "cross_val_score(LogisticRegression(), X_train, y_train).mean()",
    "model = Forest(200, min_samples_leaf=5, random_state=0).fit(X_train, y_train)",
    "print(roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]))",
    "print(classification_report(y_test, model.predict(X_test)))",
]
WATCH = "__import__('grd_jupyter').watch.following.current"


class Kernel:
    def __init__(self, client, process):
        self._client, self.process = client, process

    def run(self, code):
        """Returns what it printed."""
        messages = []
        reply = self._client.execute_interactive(code, output_hook=messages.append)["content"]
        assert reply["status"] == "ok", reply
        return "".join(each["content"].get("text", "") for each in messages)

    def timed(self, cells):
        before, began = sum(self.process.cpu_times()[:2]), time.perf_counter()
        for cell in cells:
            self.run(cell)
        return sum(self.process.cpu_times()[:2]) - before, time.perf_counter() - began


@contextmanager
def kernel_with_data(rows):
    with tempfile.TemporaryDirectory() as folder:
        rng = np.random.default_rng(0)
        table = pd.DataFrame(rng.normal(size=(rows, 20)).round(4)).add_prefix("x")
        table["label"] = (table.x0 * table.x1 + table.x2 + rng.normal(size=rows) > 0).astype(int)
        table.to_csv(Path(folder, "data.csv"), index=False)
        manager, client = start_new_kernel(cwd=folder, env=os.environ | {"OMP_NUM_THREADS": "1"})
        try:
            yield Kernel(client, psutil.Process(manager.provisioner.pid))
        finally:
            client.stop_channels()
            manager.shutdown_kernel()


def cost_in_time(rows=50_000):
    """The forest's own time is taken from the plain run for both: two runs of it differ by more than the target."""
    with kernel_with_data(rows) as kernel:
        plain = [kernel.timed([cell])[0] for cell in NOTEBOOK]
        training = float(kernel.run("print(model.seconds_)"))
    with kernel_with_data(rows) as kernel:
        start = kernel.timed(["%load_ext grd_jupyter\n%grd_watch"])[0]
        watched = [kernel.timed([cell])[0] for cell in NOTEBOOK]
        watched[-3] += training - float(kernel.run("print(model.seconds_)"))
        verdicts = [kernel.timed(["verdict = %grd_critic"])[1] for _ in range(4)]
        verdict = kernel.run("print(verdict.verdict, verdict.confidence)").strip()
    for cell, before, after in zip(NOTEBOOK, plain, watched, strict=True):
        print(f"  {before:6.2f} s {after:6.2f} s  {cell.splitlines()[0][:70]}")
    overhead = sum(watched) / sum(plain) - 1
    print(f"on {rows:,} rows: {sum(plain):.1f} s to {sum(watched):.1f} s ({overhead:+.1%}), and {start:.1f} s to start")
    print(f"%grd_critic, {verdict}: {verdicts[0]:.1f} s at first, then {statistics.median(verdicts[1:]):.1f} s")
    return overhead <= MOST_OVERHEAD


def memory_through_a_day(rounds=500):
    """A cell every 15 seconds for eight hours is about 2,000 cells."""
    growth = {}
    for watching in (False, True):
        with kernel_with_data(2000) as kernel:
            kernel.timed(["%load_ext grd_jupyter\n%grd_watch" * watching, IMPORTS])
            sizes, began = [], sum(kernel.process.cpu_times()[:2])
            for seed in range(rounds):
                fit = f"model = LogisticRegression(C={1 + seed}).fit(X_train, y_train)"
                kernel.timed([READ, SPLIT.format(seed), fit, "print(model.score(X_test, y_test))"])
                sizes.append(kernel.process.memory_info().rss / 1e6)
            growth[watching] = sizes[-1] - sizes[rounds // 2]
            each = (sum(kernel.process.cpu_times()[:2]) - began) / rounds / 4
            kept = kernel.run(f"print(len({WATCH}.history.steps), {WATCH}.stored_bytes // 10**6)" * watching).split()
        print(
            f"{4 * rounds:,} cells, {'watched' if watching else 'plain'}: {each * 1000:.0f} ms each; "
            f"{sizes[rounds // 10]:.0f}, {sizes[rounds // 2]:.0f} and {sizes[-1]:.0f} MB after a tenth, half and all"
            + (f"; {kept[0]} statements and {kept[1]} MB of files kept" if kept else ""),
            flush=True,
        )
    return growth[True] - growth[False] <= MOST_GROWTH_MB


if __name__ == "__main__":
    parts = {"time": cost_in_time, "day": memory_through_a_day}
    sys.exit(not all([parts[name]() for name in sys.argv[1:] or parts]))  # noqa: C419 (each is to run)
