"""Slips that hurried people make. None may pass in silence."""

import subprocess
import sys

import pytest
from helpers import OBJECTIVE, SOUND, grd, logs, write_notebook

from grd_jupyter import GrdError, Study


def test_a_file_without_its_flag_is_not_taken_for_a_description(study):
    with pytest.raises(GrdError, match=r"--notebook train\.ipynb"):
        study.research("train.ipynb")


def test_false_in_lower_case_is_not_passed_as_text(study):
    notebook = write_notebook(study.root / "a.ipynb", logs("scale"), parameters="scale = True\nmode = 'yes'")
    with pytest.raises(GrdError, match="Write -p scale=False"):
        study.research(notebook=notebook, parameters={"scale": "false"})
    assert study.research(notebook=notebook, parameters={"mode": "no"}).status == "complete"


def test_a_run_number_without_its_flag_and_an_unquoted_goal(study):
    assert "Write --run 7" in grd(study.root, "decide", "approve", "7").stderr
    command = f"'{sys.executable}' -m grd_jupyter objective H --data data.csv --target label --metric accuracy>0.9"
    done = subprocess.run(command, shell=True, cwd=study.root, capture_output=True, text=True)
    assert done.returncode == 2 and "in quotes" in done.stderr and study.objective().metrics[0]["threshold"] == 0.7


def test_drafting_again_keeps_a_persons_edits_until_the_command_changes(study):
    def threshold(goal):
        return study.objective("It holds", data="data.csv", target="label", metrics=[goal]).metrics[0]["threshold"]

    assert threshold("accuracy>0.75") == 0.75
    file = study.root / ".planning/OBJECTIVE.md"
    file.write_text(file.read_text(encoding="utf-8").replace("threshold: 0.75", "threshold: 0.9"), encoding="utf-8")
    assert (threshold("accuracy>0.75"), threshold("accuracy>0.8")) == (0.9, 0.8)


def test_one_bad_setting_neither_refutes_nor_archives_an_approved_result(study):
    criterion = "falsification: [{metric: accuracy, comparison: less_than, threshold: 0.6}]\n---\n#"
    study.objective(text=OBJECTIVE.replace("---\n#", criterion))
    study.decide("approve", run=study.research(code=SOUND))
    bad = study.research(code=SOUND.replace("LogisticRegression()", "LogisticRegression(C=1e-9)"))
    assert (bad.gate, bad.refuted) == ("escalation", False) and "run_001" in bad.gate_reason
    study.decide("archive", why="a bad setting")
    assert [run["archived"] for run in study.status().runs] == [False, True]


def test_a_script_written_into_a_subfolder_runs_there(study):
    Study(study.root).research(write="my code/train.py")
    printed = subprocess.check_output([sys.executable, "train.py"], cwd=study.root / "my code", text=True)
    assert "accuracy" in printed


def test_the_cause_at_the_end_of_a_long_error_is_kept(study):
    run = study.research(code="raise ValueError('x' * 5000 + ' the ' + 'cause')")
    assert run.findings[0]["message"].endswith("the cause")


def test_a_phase_stands_for_its_plan(study):
    study.research(code=SOUND)
    study.eval_plan("01-model")
    assert study.eval_run("1", dry_run=True).checks == study.eval_run("01-model", dry_run=True).checks != []
