"""`research`: the run directory, the baseline gate, and runs elsewhere or in the background."""

import hashlib
import json
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import yaml
from helpers import OBJECTIVE, SOUND, codes, logs, make_table, write_notebook

from grd_jupyter import GrdError, Study

BASELINES = "\n## Baselines\n\n| Name | Type | Expected |\n|---|---|---|\n"


def stored(study, result, name):
    text = (study.root / result.path / name).read_text(encoding="utf-8")
    return json.loads(text) if name.endswith(".json") else text


def with_baselines(study, *rows):
    study.objective(text=OBJECTIVE + BASELINES + "".join(f"| {row} |\n" for row in rows))


def git(folder, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True, text=True).stdout


def test_the_run_directory_holds_all_that_is_needed_to_repeat_the_run(study):
    (study.root / "lib").mkdir()
    for name, code in {"lib/__init__": "", "lib/a": "from . import b", "lib/b": "", "late": "", "unused": ""}.items():
        (study.root / f"{name}.py").write_text(code)
    imports = "from lib import a\n__import__('la' + 'te')\nprint('depth', depth)"
    original = write_notebook(study.root / "train.ipynb", imports, SOUND, parameters="depth = 1").read_bytes()
    for words in (["init"], ["add", "train.ipynb"], ["commit", "-m", "first"]):
        git(study.root, *words)

    result = study.research("Forest, tuned", notebook="train.ipynb", parameters={"depth": 4})

    folder = study.root / "experiments/run_001_forest_tuned"
    assert (result.status, result.verdict, study.root / result.path) == ("complete", "PROCEED", folder)
    files = {path.relative_to(folder).as_posix() for path in folder.rglob("*")}
    assert files >= {"README.md", "output.ipynb", "critique.json", "CRITIC_LOG.md", "outputs", "checkpoints"}
    assert {name for name in files if name.startswith("code/") and "." in name} == {
        f"code/{name}" for name in ("input.ipynb", "lib/__init__.py", "lib/a.py", "lib/b.py", "late.py")
    }
    assert (study.root / "train.ipynb").read_bytes() == original
    assert "depth 4" in stored(study, result, "logs/training.log")
    assert yaml.safe_load(stored(study, result, "config.yaml"))["parameters"]["depth"] == 4
    metrics = stored(study, result, "metrics.json")
    assert list(metrics) == ["accuracy", "execution_time_seconds"] and 0.75 < metrics["accuracy"] < 0.95
    assert stored(study, result, "metrics/SCORECARD.json")["overall_result"] == "PASS"
    reference = json.loads(stored(study, result, "data/data.csv.ref"))
    assert reference["sha256"] == hashlib.sha256((study.root / "data.csv").read_bytes()).hexdigest()
    assert (folder / "data/data.csv").is_symlink() and (folder / "data/data.csv").samefile(study.root / "data.csv")
    run = stored(study, result, "run.json")
    machine = run["environment"]
    assert (machine["git_commit"], machine["git_dirty"]) == (git(study.root, "rev-parse", "HEAD").strip(), False)
    assert machine["packages"]["numpy"] == np.__version__
    assert machine["hardware"]["cores"] >= 1 and run["peak_memory_bytes"] > 10_000_000
    assert result.run in (study.root / ".planning/STATE.md").read_text()


def test_a_study_can_be_moved(study, tmp_path):
    (study.root / "a.py").write_text(logs(0.9))
    result = study.research(script="a.py")
    assert stored(study, result, "code/train.py") == logs(0.9)
    moved = study.root.rename(tmp_path / "moved")
    assert not [path for path in moved.rglob("*") if path.is_file() and str(tmp_path).encode() in path.read_bytes()]
    assert (moved / result.path / "data/data.csv").exists()
    assert Study(moved / "experiments").decide("approve").decision == "approve"


@pytest.mark.parametrize(
    ("description", "name"),
    [("../x", "x"), ("/etc/x", "etc_x"), ("C:\\a b", "c_a_b"), ("森", "experiment"), ("é" * 300, "e" * 40)],
)
def test_a_description_stays_inside_experiments(study, description, name):
    study.research(description, code="pass", manual=True)
    assert [path.name for path in (study.root / "experiments").iterdir()] == [f"run_001_{name}"]


def test_a_number_is_never_used_twice(study):
    with ThreadPoolExecutor(4) as pool:
        runs = sorted(pool.map(lambda _: Study(study.root).research("a", code="pass", manual=True).run, range(4)))
    assert runs == [f"run_00{number}_a" for number in (1, 2, 3, 4)]
    shutil.rmtree(study.root / "experiments")
    assert study.research("a", code="pass", manual=True).run == "run_005_a"


def test_only_a_change_uses_an_iteration(study):
    def iteration(code="x", x=1):
        return study.research(code=code, parameters={"x": x}, manual=True).iteration

    assert [iteration(), iteration(), iteration(x=2), iteration(code="x + 1")] == [1, 1, 2, 3]
    make_table(seed=1).to_csv(study.root / "data.csv", index=False)
    assert iteration() == 4


@pytest.mark.parametrize(
    ("code", "status", "finding", "said"),
    [
        ("x = 1\n{}['gone']", "failed", "execution_failed", "KeyError: 'gone'"),
        (logs(0.9) + "import sys; sys.exit(0)", "failed", "execution_failed", "before its end"),
        (logs("float('nan')"), "complete", "missing_metric", "NaN"),
        (logs(0.9).replace("accuracy", "acuracy"), "complete", "missing_metric", "acuracy"),
        (logs(0.69), "complete", "below_threshold", "0.69"),
    ],
)
def test_a_bad_run_is_still_a_run_with_a_verdict(study, code, status, finding, said):
    result = study.research(code=code)
    assert (result.status, result.verdict, result.gate, codes(result)) == (
        status,
        "REVISE_METHOD",
        "revision",
        [finding],
    )
    assert said in repr(result) and finding in stored(study, result, "CRITIC_LOG.md")
    json.loads((study.root / result.path / "metrics.json").read_text(), parse_constant=pytest.fail)


def test_a_moved_threshold_is_on_every_later_card(study):
    study.research(code=logs(0.6))
    study.objective(text=OBJECTIVE.replace("0.7", "0.5"))
    for score in (0.6, 0.65):
        assert "was ≥ 0.7 when run_001_experiment scored 0.6" in study.research(code=logs(score))._repr_html_()


def test_secrets_stay_out_of_the_record(study, monkeypatch):
    secret = "made-up-for-this-test"
    monkeypatch.setenv("SERVICE_TOKEN", secret)
    (study.root / "access.py").write_text(f"token = {secret!r}")
    result = study.research(code=f"import access, os\nprint(os.environ['SERVICE_TOKEN'])\nraise ValueError({secret!r})")
    assert "[$SERVICE_TOKEN]" in stored(study, result, "logs/training.log")
    record = [*(study.root / "experiments").rglob("*"), *(study.root / ".planning").rglob("*")]
    assert not [path for path in record if path.is_file() and secret.encode() in path.read_bytes()]
    with pytest.raises(GrdError, match="holds a secret"):
        study.research(code="token", parameters={"token": secret})


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"notebook": "gone.ipynb"}, "Cannot read"),
        ({"script": "."}, "Cannot read"),
        ({"notebook": "a.ipynb", "script": "a.py"}, "cannot be used together"),
        ({"code": "1", "manual": True, "background": True}, "cannot be used together"),
        ({"code": "1", "parameters": {"data_path": "gone.csv"}}, "does not exist"),
        ({"baseline": "majority"}, "Did you mean majority_class"),
        ({"baseline": "mean"}, "does not suit accuracy"),
    ],
)
def test_a_refusal_makes_no_run(study, options, said):
    with pytest.raises(GrdError, match=said):
        study.research(**options)
    assert study.status().runs == [] and not (study.root / "experiments").exists()


def test_a_missing_primary_baseline_refuses_and_a_secondary_one_warns(study):
    with_baselines(study, "majority_class | own | ", "linear | own | ")
    with pytest.raises(GrdError, match="`grd research --baseline majority_class`"):
        study.research(code=logs(0.9))
    baseline = study.research(baseline="majority_class")
    assert (baseline.verdict, baseline.gate, baseline.iteration) == ("PROCEED", None, None)
    assert baseline.exit_status == 0
    assert baseline.metrics["accuracy"] == pytest.approx(
        make_table().label.value_counts(normalize=True).max(), abs=0.01
    )
    result = study.research(code=logs(0.9))
    assert result.iteration == 1 and "secondary baseline linear" in " ".join(result.notes)
    (compared,) = stored(study, result, "metrics/SCORECARD.json")["baselines"]
    assert compared["differences"][0]["improvement"] == pytest.approx(0.9 - baseline.metrics["accuracy"])
    make_table(seed=1).to_csv(study.root / "data.csv", index=False)
    with pytest.raises(GrdError, match="no sound run with this data"):
        study.research(code=logs(0.9))


def test_a_baseline_of_ones_own_counts_only_once_it_has_worked(study):
    with_baselines(study, "old rules | own | ")
    study.research(baseline="old rules", code="1 / 0")
    with pytest.raises(GrdError, match="--baseline 'old rules' --notebook PATH"):
        study.research(code=logs(0.9))
    study.research(baseline="old rules", code=logs(0.6))
    assert "baseline old rules 0.600" in repr(study.research(code=logs(0.9)))


def test_skipping_the_baseline_is_recorded_everywhere(study):
    with_baselines(study, "majority_class | own | ")
    result = study.research(code=logs(0.9), skip_baseline=True)
    assert f"baseline validation skipped for {result.run}" in (study.root / ".planning/STATE.md").read_text()
    assert "baseline_validation_skipped: true" in stored(study, result, "README.md")
    assert stored(study, result, "metrics/SCORECARD.json")["baseline_validation_skipped"] is True
    assert "--skip-baseline" in result._repr_html_()


def test_a_literature_baseline_needs_no_run(study):
    with_baselines(study, "published | literature_citation | 0.82")
    assert "baseline published 0.820" in repr(study.research(code=logs(0.9)))


@pytest.mark.parametrize(
    ("baseline", "metric", "target", "strategy", "extra", "low", "high"),
    [
        ("random_classifier", "accuracy", "label", "k-fold", "", 0.4, 0.6),
        ("majority_class", "roc_auc", "grade", "stratified-k-fold", "", 0.5, 0.5),
        ("linear", "f1", "answer", "holdout", ", group: site", 0.7, 0.95),
        ("linear", "roc_auc", "label", "group-k-fold", ", group: site", 0.85, 0.97),
        ("mean", "rmse", "amount", "holdout", ", time: day", 1.2, 1.7),
        ("linear", "r2", "amount", "time-series-split", ", time: day", 0.35, 0.6),
    ],
)
def test_the_built_in_baselines_follow_the_objective(study, baseline, metric, target, strategy, extra, low, high):
    table, rng = make_table(), np.random.default_rng(1)
    label = table.pop("label")
    targets = {
        "label": label,
        "answer": label.map({0: "no", 1: "yes"}),
        "grade": rng.choice(["a", "b", "c"], 600),
        "amount": table.x0 + rng.normal(size=600),
    }
    table = table.assign(
        site=rng.choice(list("abcdefghij"), 600), x3=table.x3.mask(table.x3 > 1), **{target: targets[target]}
    )
    if "time" in extra:
        table["day"] = (np.datetime64("2020-01-01") + rng.permutation(600)).astype(str)
    table.to_csv(study.root / "data.csv", index=False)
    text = OBJECTIVE.replace("accuracy", metric).replace("holdout", strategy)
    study.objective(text=text.replace("target: label", f"target: {target}{extra}"))
    result = study.research(baseline=baseline)
    assert result.verdict == "PROCEED", repr(result)
    assert low <= result.metrics[metric] <= high


def test_a_column_name_stays_text_in_a_built_in_baseline(study):
    name = "<script>\"); open('hit', 'w') #\n# %% {{ x }}"
    make_table().rename(columns={"label": name}).to_csv(study.root / "data.csv", index=False)
    study.objective(text=OBJECTIVE.replace("target: label", f"target: {json.dumps(name)}"))
    result = study.research(baseline="linear")
    assert result.status == "complete" and not (study.root / "hit").exists()
    assert "<script>" not in result._repr_html_()


def execute_elsewhere(study, result, elsewhere):
    """Do what the run's README says, in a copy of the study, and bring the run's folder back."""
    shutil.copytree(study.root, elsewhere, symlinks=True)
    program, *words = shlex.split(stored(study, result, "README.md").split("```sh\n")[1].split("\n")[0])
    launcher = [sys.executable] if program == "python" else [sys.executable, "-m", program]
    done = subprocess.run([*launcher, *words], cwd=elsewhere, capture_output=True, text=True, timeout=300)
    shutil.rmtree(study.root / result.path)
    shutil.copytree(elsewhere / result.path, study.root / result.path, symlinks=True)
    return done


@pytest.mark.parametrize(
    ("kind", "ending", "status"),
    [
        ("notebook", "", "complete"),
        ("notebook", "import os; os._exit(0)", "failed"),
        ("script", "", "complete"),
        ("script", "import os; os._exit(0)", "failed"),
    ],
)
def test_a_manual_run_is_carried_out_elsewhere_and_collected(study, tmp_path, kind, ending, status):
    code = "import helper\nopen(data_path).close()\n" + logs("size[1] / helper.ten") + ending
    write_notebook(study.root / "src/a.ipynb", code, parameters="size = (0, 0)")
    (study.root / "src/a.py").write_text("import grd_jupyter\nglobals().update(grd_jupyter.parameters())\n" + code)
    (study.root / "src/helper.py").write_text("ten = 10")
    path = "src/a.py" if kind == "script" else "src/a.ipynb"
    pending = study.research(**{kind: path}, parameters={"size": (1, 8)}, manual=True)
    assert (pending.status, pending.verdict) == ("pending", None)
    with pytest.raises(GrdError, match="no results yet"):
        study.research(collect=1)
    done = execute_elsewhere(study, pending, tmp_path / "elsewhere")
    result = study.research(collect=1)
    assert result.status == status, done.stderr
    if status == "complete":
        assert (result.metrics, result.verdict, result.confidence) == ({"accuracy": 0.8}, "PROCEED", "LOW")
    with pytest.raises(GrdError, match="not waiting to be collected"):
        study.research(collect=1)


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("output.ipynb", "{", "cannot be read"),
        ("output.ipynb", '{"metadata": {}, "cells": []}', "other code"),
        ("logs/reports.jsonl", "torn\n", "cannot be read"),
        ("metrics.json", '{"accuracy": 0.9, "execution_time_seconds": "long"}', "cannot be read"),
    ],
)
def test_results_that_cannot_be_collected_leave_the_run_waiting(study, name, content, said):
    result = study.research(code=logs(0.9), manual=True)
    (study.root / result.path / name).write_text(content)
    with pytest.raises(GrdError, match=said):
        study.research(collect=result.run)
    assert study.status().runs[0]["status"] == "pending"


def test_a_background_run_returns_at_once_and_others_can_go_on(study):
    result = study.research(
        code="import os, time\nwhile not os.path.exists('go'): time.sleep(0.02)\n" + logs(0.9), background=True
    )
    try:
        assert (result.status, result.verdict) == ("running", None)
        assert study.research(code=logs(0.8)).metrics == {"accuracy": 0.8}
        assert [run["status"] for run in study.status().runs] == ["running", "complete"]
    finally:
        (study.root / "go").touch()
    assert (result.wait().status, result.metrics) == ("complete", {"accuracy": 0.9})


def test_a_checkpoint_is_committed_whole_or_not_at_all(study):
    write = "with grd_jupyter.checkpoint({!r}) as path:\n    path.write_text('weights')\n"
    result = study.research(code="import grd_jupyter\n" + write.format("a.txt") + write.format("b.txt") + "    1 / 0")
    kept = {path.name: path.read_text() for path in (study.root / result.path / "checkpoints").iterdir()}
    assert kept == {"a.txt": "weights"}
