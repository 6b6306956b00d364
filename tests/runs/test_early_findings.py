"""A slow audit shows its leaks while it still runs."""

import json
import signal
import subprocess
import sys

import pytest
from helpers import LOAD, TWO_MISTAKES, write_notebook, write_suspect_data

from grd_jupyter.commands.api import workspace_of
from grd_jupyter.critic.probes import runner
from grd_jupyter.execution.runner import execute
from grd_jupyter.runs import early_findings

WAIT = "import time\ntime.sleep(600)\n"
LEAK = LOAD + "print(LogisticRegression().fit(X_train, y_train).score(X_test, y_test))\n"
IMPATIENT = (
    "import sys; from grd_jupyter.commands import cli; from grd_jupyter.runs import early_findings; "
    "early_findings.FIRST_LOOK_SECONDS = 1; sys.exit(cli.main())"
)


@pytest.fixture(autouse=True)
def _look_at_once(monkeypatch):
    monkeypatch.setattr(early_findings, "FIRST_LOOK_SECONDS", 1)


def test_a_leak_is_shown_with_its_line_and_kept_when_the_audit_is_interrupted(study):
    write_notebook(study.root / "slow.ipynb", TWO_MISTAKES.replace("log_metric(", "print("), WAIT)
    workspace, shown = workspace_of(study), []

    def stop_when_found(progress):
        if progress.found:
            shown.extend(progress.found)
            workspace.control.cancelled.set()

    workspace.control.on_progress = stop_when_found
    with pytest.raises(KeyboardInterrupt):
        study.critic("slow.ipynb")
    result = workspace.control.so_far
    assert shown[0].startswith("train_test_overlap at cell 1, line 6: ")
    assert (result.status, result.verdict) == ("interrupted", None)
    assert f"Found before it stopped: {shown[0]}" in result.notes


def test_the_program_prints_it_once(study):
    write_suspect_data(study.root / "data.csv")
    (study.root / "slow.py").write_text(LEAK + WAIT)
    command = [sys.executable, "-c", IMPATIENT, "critic", "slow.py", "--json"]
    with subprocess.Popen(command, cwd=study.root, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as grd:
        first = grd.stderr.readline()
        grd.send_signal(signal.SIGTERM)
        answer, rest = grd.communicate()
    assert first.startswith("Found so far: target_leak at line 7: risk_flag alone predicts")
    assert "Found so far" not in rest and json.loads(answer)["status"] == "interrupted"


@pytest.mark.parametrize("rows", ["X_train, y_train", "X, y"])
def test_a_training_score_is_not_faulted_while_the_held_out_one_may_still_come(study, tmp_path, monkeypatch, rows):
    looked, look, scored = tmp_path / "looked", early_findings._blockers_so_far, []
    (study.root / "slow.py").write_text(
        LOAD + "import os, time\n"
        "model = LogisticRegression().fit(X_train, y_train)\n"
        f"print('scored', model.score({rows}), flush=True)\n"
        f"while not os.path.exists({str(looked)!r}): time.sleep(0.1)\n"
        "print(model.score(X_test, y_test))\n"
    )
    found = []

    def look_and_go_on(*arguments):
        is_scored = any(scored)
        found.extend(look(*arguments))
        if is_scored:
            looked.touch()
        return ()

    monkeypatch.setattr(early_findings, "_blockers_so_far", look_and_go_on)
    workspace_of(study).control.on_progress = lambda progress: scored.append("scored" in progress.last_line)
    assert study.critic("slow.py").verdict == "PROCEED" and not found


def test_an_interrupted_probe_is_not_taken_for_code_that_failed(study, monkeypatch):
    (study.root / "sound.py").write_text(LEAK)

    def interrupt_at_once(job, control):
        control.cancelled.set()
        return execute(job, control)

    monkeypatch.setattr(runner, "execute", interrupt_at_once)
    with pytest.raises(KeyboardInterrupt):
        study.critic("sound.py", probes="auto")
    result = workspace_of(study).control.so_far
    assert (result.verdict, result.confidence) == ("PROCEED", "LOW")
    assert "were interrupted" in str(result) and "the code failed" not in str(result)


@pytest.mark.parametrize("name", ["slow.py", "slow.ipynb"])
def test_a_long_audit_that_has_a_blocker_ends_with_its_verdict(study, monkeypatch, name):
    monkeypatch.setattr(early_findings, "PATIENCE", 0)
    write_suspect_data(study.root / "data.csv")
    (study.root / "slow.py").write_text(LEAK + WAIT)
    write_notebook(study.root / "slow.ipynb", LEAK, WAIT)
    result = study.critic(name, probes="auto")
    assert result.verdict == "REVISE_DATA" and result.findings[0]["code"] == "target_leak"
    assert any("since it had found a blocker" in note for note in result.notes)
    assert any("not run to its end" in each["reason"] for each in result.not_checked)


@pytest.mark.parametrize(("is_sound", "probes"), [(True, "auto"), (False, "always")])
def test_an_audit_runs_to_its_end_without_a_blocker_or_when_asked(study, monkeypatch, is_sound, probes):
    monkeypatch.setattr(early_findings, "PATIENCE", 0)
    if not is_sound:
        write_suspect_data(study.root / "data.csv")
    looked, look = study.root.parent / f"looked_{probes}", early_findings._blockers_so_far
    wait = f"import os, time\nprint('scored', flush=True)\nwhile not os.path.exists({str(looked)!r}): time.sleep(0.1)\n"
    (study.root / "slow.py").write_text(LEAK + wait)
    looks = []

    def count_looks(*arguments):
        looks.append(look(*arguments))
        return looks[-1]

    def go_on_after_a_look(progress):
        if progress.found or (is_sound and "scored" in progress.last_line and len(looks) > 1):
            looked.touch()

    monkeypatch.setattr(early_findings, "_blockers_so_far", count_looks)
    workspace_of(study).control.on_progress = go_on_after_a_look
    result = study.critic("slow.py", probes=probes)
    assert (result.verdict == "PROCEED") == is_sound
    assert not any("was stopped" in note for note in result.notes)
