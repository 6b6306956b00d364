"""The record stays true through merges, changed files and repeats."""

import hashlib
import json
import sqlite3
import subprocess
import sys

import pytest
import scrapbook
from helpers import LOAD, SOUND, eventually, logs, make_table, write_notebook

from grd_jupyter import GrdError, Study


def git(folder, *words):
    identity = ["-c", "user.name=study", "-c", "user.email=study@example.com"]
    subprocess.run(["git", *identity, *map(str, words)], cwd=folder, check=True, capture_output=True)


def test_two_clones_add_a_run_of_the_same_name_and_merge(study, tmp_path):
    def commit(clone, score):
        name = Study(clone).research("try", code=logs(score)).run
        git(clone, "add", "-A")
        git(clone, "commit", "-m", name)
        return name

    git(study.root, "init", "-b", "main")
    commit(study.root, 0.8)
    git(tmp_path, "clone", study.root, "clone")
    ours, theirs = commit(study.root, 0.85), commit(tmp_path / "clone", 0.9)
    git(study.root, "pull", "--no-rebase", "--no-edit", tmp_path / "clone", "main")
    assert len(study.status().runs) == 3 and "share numbers" in study.status().problems[0]
    with pytest.raises(GrdError, match=f"{ours} and {theirs}"):
        study.decide("approve", run=2)
    assert study.decide("approve", run=theirs).metrics == {"accuracy": 0.9}


def test_a_database_is_data_and_a_blocker_is_not_reproduced_away(study):
    with sqlite3.connect(study.root / "crm.db") as database:
        database.execute("create table t (a)")
    code = LOAD + "import sqlite3\nsqlite3.connect('crm.db').execute('select * from t')\n"
    study.research(code=code + 'log_metric("accuracy", LogisticRegression().fit(X, y).score(X_test, y_test))')
    database.executescript("insert into t values (1)")
    database.close()
    again = study.reproduce()
    assert not again.reproduced and again.differences["data"][0]["name"] == "crm.db"
    assert "is blocked by train_test_overlap" in again.message


def test_scrapbook_finds_the_parameters_and_compare_their_defaults(study):
    code = SOUND + "from sklearn.metrics import f1_score\nlog_metric('rows', depth)\n"
    code += "log_metric('f1', f1_score(y_test, LogisticRegression(C=depth).fit(X_train, y_train).predict(X_test)))\n"
    write_notebook(study.root / "a.ipynb", code.replace('data.csv")', 'data.csv")[:500]'), parameters="depth = 3")
    study.research(notebook="a.ipynb")
    run = study.research(notebook="a.ipynb", parameters={"depth": 5})
    output = scrapbook.read_notebook(str(study.root / run.path / "output.ipynb"))
    assert output.parameters["depth"] == 5 and repr(output.scraps["rows"].data) == "5"
    assert (
        repr(json.loads((study.root / run.path / "metrics.json").read_text())["rows"])
        == repr(run.metrics["rows"])
        == "5"
    )
    compared = study.compare(1, 2)
    assert compared.differences["parameters"] == [{"name": "depth", "first": "3", "second": "5"}]
    assert [each["paired"] for each in compared.metrics] == [True, True]
    assert "leaves out 100 of the data's 600 rows" in compared.notes[0]


def test_a_run_that_rewrites_its_input_is_not_called_unseeded(study):
    run = study.research(code=SOUND + "table[10:].to_csv('data.csv', index=False)", probes="auto")
    assert (run.verdict, run.confidence) == ("PROCEED", "LOW") and "writes over its own input" in repr(run)


def test_the_hash_is_of_the_data_as_it_was_read(study, tmp_path):
    flag, read = tmp_path / "replaced", hashlib.sha256((study.root / "data.csv").read_bytes()).hexdigest()
    waiting = f"import os, time\nprint('loaded', flush=True)\nwhile not os.path.exists({str(flag)!r}): time.sleep(0.1)"
    (study.root / "a.py").write_text(SOUND + waiting)
    with subprocess.Popen([sys.executable, "-m", "grd_jupyter", "critic", "a.py"], cwd=study.root):
        try:
            eventually(lambda: any("loaded" in log.read_text() for log in study.root.glob("experiments/*/logs/*.log")))
            make_table(seed=1).to_csv(study.root / "data.csv", index=False)
        finally:
            flag.touch()
    assert read in next(study.root.glob("experiments/*/data/data.csv.ref")).read_text()
