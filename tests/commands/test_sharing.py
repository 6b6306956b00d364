"""reproduce, report and graduate."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from helpers import SOUND, grd, logs, make_table, write_notebook

from grd_jupyter import GrdError, Study
from grd_jupyter.runs.plain_python import NeedsIPython, convert

TRAIN = (
    SOUND.replace('"data.csv"', "data_path").replace("LogisticRegression()", "LogisticRegression(C=c * beside.SCALE)")
    + "log_metric('draw', np.random.rand())\nlog_metric('fit_seconds', __import__('time').time())\n"
    "open('model.txt', 'w').write(str(output_dir))\nopen(output_dir + '/kept.txt', 'w').close()"
)


@pytest.fixture
def trained(study):
    """The study after one approved run of a notebook in a folder of its own, with a module beside it."""
    notebook = write_notebook(
        study.root / "my work/train.ipynb", "%matplotlib inline\nimport beside", TRAIN, parameters="c = 1"
    )
    (notebook.parent / "beside.py").write_text("SCALE = 1\n")
    study.research("fit", notebook=notebook, parameters={"c": 0.002})
    study.decide("approve", why='<i>fine</i> """\nprint(1)')
    return study


def test_a_clone_reproduces_after_its_notebook_and_module_have_changed(trained, tmp_path):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "-A"], ["commit", "-m", "study"], ["clone", ".", str(tmp_path / "clone")]):
        subprocess.run([*git, *words], cwd=trained.root, check=True, capture_output=True)
    shutil.rmtree(trained.root)
    clone = tmp_path / "clone"
    (clone / "my work/train.ipynb").unlink()
    (clone / "my work/beside.py").write_text("SCALE = 1000\n")
    model = (clone / "my work/model.txt").read_text()
    done = grd(clone, "reproduce", "--json")
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["reproduced"], answer["differences"]) == (0, True, {})
    assert {name: pair["same"] for name, pair in answer["metrics"].items()} == {
        "accuracy": True,
        "draw": True,
        "fit_seconds": None,
    }
    assert (clone / "my work/model.txt").read_text() == model and (clone / answer["path"] / "outputs/kept.txt").exists()
    status = Study(clone).status()
    assert (status.iteration, status.status, status.runs[1]["gate"]) == (1, "validated", None)
    shutil.rmtree(clone / "my work")
    assert Study(clone).reproduce().reproduced


def test_what_differs_is_named(trained):
    folder = trained.root / "experiments/run_001_fit"
    record = json.loads((folder / "run.json").read_text())
    record["environment"]["packages"]["numpy"] = "0.1"
    record["environment"]["hardware"]["cpu"] = "another"
    (folder / "run.json").write_text(json.dumps(record))
    result = trained.reproduce(1)
    assert result.reproduced and "with other packages and hardware" in result.message
    (folder / "code/beside.py").write_text("SCALE = 1000\n")
    make_table(seed=1).to_csv(trained.root / "data.csv", index=False)
    result = trained.reproduce(1)
    assert (result.reproduced, result.exit_status, result.metrics["accuracy"]["same"]) == (False, 1, False)
    assert list(result.differences) == ["data", "code", "packages", "hardware"]
    assert "numpy: 0.1 ->" in repr(result) and "NOT REPRODUCED" in result._repr_html_()
    (trained.root / "data.csv").unlink()
    with pytest.raises(GrdError, match=r"read data\.csv, which is not here"):
        trained.reproduce(1)
    assert len(trained.status().runs) == 3


def test_unseeded_code_does_not_reproduce(study):
    study.research(code="import numpy\n" + logs("numpy.random.default_rng().random()"))
    result = study.reproduce()
    assert not result.reproduced and "unseeded" in result.message


def test_a_file_that_the_code_opened_is_part_of_its_data(study):
    (study.root / "settings.json").write_text("0.8")
    study.research(code=logs("float(open('settings.json').read())"))
    (study.root / "settings.json").write_text("0.80")
    result = study.reproduce()
    assert not result.reproduced and [change["name"] for change in result.differences["data"]] == ["settings.json"]


def test_an_audit_reproduces_by_the_scores_that_were_observed(study):
    (study.root / "plain.py").write_text(SOUND.replace('log_metric("accuracy", ', "print("))
    audit = study.critic("plain.py")
    result = study.reproduce(audit)
    assert result.reproduced and result.metrics["accuracy"]["again"] == audit.metrics["accuracy"]


def test_a_failed_run_has_nothing_to_reproduce(study):
    study.research(code="raise ValueError('Ada,' + str(1815))")
    with pytest.raises(GrdError, match="its status is failed"):
        study.reproduce()
    assert "Ada,1815" not in (study.root / study.report().path).read_text(encoding="utf-8")


def test_a_report_is_small_and_whole_and_holds_no_data(trained):
    trained.research("again", notebook="my work/train.ipynb")
    trained.decide("approve", why="<b>sure</b>")
    trained.reproduce()
    text = (trained.root / trained.report().path).read_text(encoding="utf-8")
    for said in (
        "The measurements predict the label",
        "95%: ",
        "run_001_fit",
        "&lt;b&gt;sure",
        "yes (run_003",
        "SHA-256",
    ):
        assert said in text
    assert len(text) < 30_000 and not re.search(r"<script|<link|<img|src=|href=|url\(|<i>", text)
    assert str(trained.root) not in text and (trained.root / "data.csv").read_text().split("\n")[1][:12] not in text
    assert trained.report(2, output="r.html").path == trained.report(output="r.html").path == "r.html"
    (trained.root / "mine.html").write_text("mine")
    for output, message in (("mine.html", "is not a report"), ("result.pdf", "is one HTML file")):
        with pytest.raises(GrdError, match=message):
            trained.report(output=output)


def test_a_graduated_script_gives_the_same_metrics_from_anywhere(trained, tmp_path):
    model = (trained.root / "my work/model.txt").read_text()
    result = trained.graduate()
    assert (result.reproduced, result.script) == (True, "src/experiments/run_001_fit.py")
    assert (trained.root / "my work/model.txt").read_text() == model
    script = trained.root / result.script
    printed = subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True, env=os.environ).splitlines()
    assert printed[:2] == [f"{name}: {result.metrics[name]['original']}" for name in ("accuracy", "draw")]
    assert "# Data:       data.csv, SHA-256" in script.read_text() and "is this run as a script" in repr(
        trained.decide(run=1)
    )
    assert trained.graduate(1).reproduced
    script.write_text("mine")
    with pytest.raises(GrdError, match="never replaced"):
        trained.graduate(1)


def test_a_script_that_gives_other_metrics_is_not_written(trained):
    (trained.root / "my work/beside.py").write_text("SCALE = 1000\n")
    result = trained.graduate(output="fit.py")
    assert (result.reproduced, result.script, result.exit_status) == (False, None, 1)
    assert result.differences["code"][0]["name"] == "my work/beside.py" and not (trained.root / "fit.py").exists()


def test_only_an_approved_run_graduates_and_its_scraps_become_metrics(study):
    study.research(code="import scrapbook as sb\n" + SOUND.replace("log_metric(", "sb.glue("))
    with pytest.raises(GrdError, match="grd decide approve --run 1"):
        study.graduate()
    study.decide("approve")
    assert "scrapbook" not in (study.root / study.graduate().script).read_text()


@pytest.mark.parametrize(
    ("cell", "plain"),
    [
        ("%%time\nx = 1\n%time y = 2", "x = 1\ny = 2"),
        ("if x:\n    %matplotlib inline", "if x:\n    pass  # left out: %matplotlib inline"),
        ("!pip install -q seaborn", "# left out: !pip install -q seaborn"),
        ("!mkdir -p 'a b'", "subprocess.run(\"mkdir -p 'a b'\", shell=True)"),
        ("%env RATE=3", "os.environ['RATE'] = '3'"),
        ("x = (7\n% 2)\ntext = '''\n!not a command\n'''", "x = (7\n% 2)\ntext = '''\n!not a command\n'''"),
    ],
)
def test_a_magic_becomes_plain_python(cell, plain):
    assert convert(cell) == plain


@pytest.mark.parametrize("cell", ["%run other.py", "files = !ls", "!cat {path}", "%%bash\nls"])
def test_a_magic_with_no_plain_form_is_refused(cell):
    with pytest.raises(NeedsIPython):
        convert(cell)
