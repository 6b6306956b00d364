"""Time each speed target beside what it is measured against: `python benchmarks/speed.py [NAME]...`.

Default checks and probes are on. Each figure is the median of its repeats.
"""

import contextlib
import hashlib
import io
import json
import logging
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nbformat
import papermill
from jupyter_client.manager import start_new_kernel
from sklearn.datasets import load_breast_cancer

from grd_jupyter import Study
from grd_jupyter.execution.environment import hardware
from grd_jupyter.study import data_refs

PROGRAMS = Path(sys.executable).parent
OBJECTIVE = """\
---
metrics:
  - {name: roc_auc, threshold: 0.9, comparison: greater_than}
evaluation: {strategy: stratified-k-fold, k_folds: 5}
data: {path: data.csv, target: target}
---
# Hypothesis: The measurements tell a tumour's kind
"""
TRAIN = (
    'C = 1.0\nrandom_seed = 42\ndata_path = "data.csv"',
    """\
import pandas as pd
import scrapbook as sb
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler""",
    """\
table = pd.read_csv(data_path)
model = make_pipeline(StandardScaler(), LogisticRegression(C=C))
folds = StratifiedKFold(5, shuffle=True, random_state=random_seed)
scores = cross_val_score(model, table.drop(columns="target"), table["target"], cv=folds, scoring="roc_auc")""",
    'sb.glue("roc_auc", float(scores.mean()))',
)


def write_notebook(path, cells):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    notebook.cells[0].metadata.tags = ["parameters"]
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(notebook, path)


def timed(work, repeats=1):
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds)


def command(*words, ok=(0,)):
    done = subprocess.run([PROGRAMS / words[0], *words[1:]], capture_output=True, text=True)
    assert done.returncode in ok, done.stdout + done.stderr
    return done.stdout


def bare(name="train.ipynb", **parameters):
    papermill.execute_notebook(name, "out.ipynb", parameters, progress_bar=False, stderr_file=io.StringIO())


@contextlib.contextmanager
def kernel():
    """A real kernel, as a function that runs one cell in it."""
    manager, client = start_new_kernel(stderr=subprocess.DEVNULL)

    def run(code):
        reply = client.execute_interactive(code, output_hook=lambda _: None)["content"]
        assert reply["status"] == "ok", reply

    try:
        yield run
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def warm():
    line = "run = %grd_research --notebook train.ipynb --again\n"
    line += "assert 'unseeded' in run.passed and run.verdict == 'PROCEED'"
    with kernel() as run:
        run("%load_ext grd_jupyter")
        run(line)
        yield "`%grd_research`, second run on", timed(lambda: run(line), 7), timed(bare, 5), 0.2


def cold():
    ours = timed(lambda: command("grd", "research", "--notebook", "train.ipynb"), 5)
    yield "a cold `grd research`", ours, timed(lambda: command("papermill", "train.ipynb", "out.ipynb"), 5), 0.9


def sweep():
    grid = [round(0.1 * step, 1) for step in range(1, 33)]
    Path("plan.yaml").write_text(json.dumps({"tasks": [{"id": "fit", "notebook": "train.ipynb", "grid": {"C": grid}}]}))
    ours = timed(lambda: command("grd", "run_plan", "plan.yaml", "--jobs", "2"))
    yield "a 32-point sweep, from a cold start", ours, timed(lambda: [bare(C=value) for value in grid]), 0.15


def cells():
    write_notebook(
        "long.ipynb", [*["print('x' * 5000)"] * 199, "import grd_jupyter; grd_jupyter.log_metric('roc_auc', 1)"]
    )
    study = Study()
    ours = timed(lambda: study.research(notebook="long.ipynb"), 3)
    yield "200 cells of 5 kB of output", ours, timed(lambda: bare("long.ipynb"), 3), 0.5


def start():
    def load():
        with kernel() as run:
            return timed(lambda: run("%load_ext grd_jupyter"))

    theirs = timed(lambda: command("python", "-c", "import papermill"), 7)
    yield "`%load_ext grd_jupyter`", statistics.median(load() for _ in range(5)), theirs, 0.2
    yield "`grd --help`", timed(lambda: command("grd", "--help"), 7), theirs, 0.2


def status():
    """The journal of one real run, repeated under new numbers."""
    name = Study().research(notebook="train.ipynb").run
    journal = Path(".planning/journal.jsonl")
    one, seconds = journal.read_text(), []
    for count in (1000, 10_000):
        journal.write_text("".join(one.replace(name, f"run_{number:03d}_train") for number in range(1, count + 1)))
        assert len(json.loads(command("grd", "status", "--json"))["runs"]) == count
        seconds.append(timed(lambda: command("grd", "status"), 5))
    yield "`grd status` on 10,000 runs", seconds[1], seconds[0], 12
    yield "`grd status` on 1,000 runs", seconds[0], 1, 1


def hashing():
    with Path("big.bin").open("wb") as file:
        for _ in range(2000):
            file.write(os.urandom(1000) * 1000)
    time.sleep(2.1)  # a file this young could change again unseen, and so is always hashed
    spent, reference = [], data_refs.reference

    def measured(*arguments):
        began = time.perf_counter()
        found = reference(*arguments)
        spent.append(time.perf_counter() - began)
        return found

    data_refs.reference = measured
    for _ in range(2):
        spent.clear()
        Study().research(code="open(data_path, 'rb').read(10)", parameters={"data_path": "big.bin"})
    data_refs.reference = reference
    with Path("big.bin").open("rb") as file:
        yield "hashing in a second run on 2 GB", sum(spent), timed(lambda: hashlib.file_digest(file, "sha256")), 0.2


def main(names):
    logging.disable(logging.WARNING)
    print(f"{hardware().cores} cores of {hardware().cpu}, {platform.system()}, Python {platform.python_version()}\n")
    print("| Work | Ours | Against | Ratio | Target |\n|---|---|---|---|---|")
    for benchmark in (warm, cold, sweep, cells, start, status, hashing):
        if benchmark.__name__ in names or not names:
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                load_breast_cancer(as_frame=True).frame.to_csv("data.csv", index=False)
                write_notebook("train.ipynb", TRAIN)
                Study().objective(text=OBJECTIVE)
                for work, ours, theirs, target in benchmark():
                    missed = ", missed" * (ours / theirs > target)
                    print(
                        f"| {work} | {ours:.3g} s | {theirs:.3g} s | {ours / theirs:.2g} | {target}{missed} |",
                        flush=True,
                    )


if __name__ == "__main__":
    main(sys.argv[1:])
