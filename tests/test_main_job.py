"""From a leaky notebook to a fixed one and an approved result, through the real program."""

import json

from helpers import LOAD, contents, grd, write_notebook

LEAKY = 'log_metric("accuracy", LogisticRegression().fit(X, y).score(X_test, y_test))'
WRITES = 'table.head(3).to_csv("data.csv"); open("model.txt", "w").write("new")'


def test_main_job(study):
    def ask(*words):
        return json.loads(grd(study.root, *words, "--json").stdout)

    write_notebook(study.root / "my work/a.ipynb", LOAD.replace("data.csv", "../data.csv"), LEAKY)
    write_notebook(study.root / "writes.ipynb", LOAD, LEAKY, WRITES)
    (study.root / "model.txt").write_text("old")
    before = {path: data for path, data in contents(study.root).items() if ".planning" not in path.parts}
    assert ask("critic", "writes.ipynb")["findings"][0]["code"] == "train_test_overlap"
    assert ask("fix", "my work/a.ipynb")["fixed"]
    assert {path: path.read_bytes() for path in before} == before
    run = ask("research", "--notebook", "my work/a.fixed.ipynb", "--probes", "auto")
    assert run["verdict"] == "PROCEED" and {"preprocessing_leak", "unseeded"} <= set(run["passed"])
    assert ask("decide", "approve")["decision"] == "approve"
