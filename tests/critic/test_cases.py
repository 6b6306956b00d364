"""The benchmark's script, and a few of its cases. The script itself runs them all."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from helpers import OBJECTIVE, logs

BENCHMARK = Path(__file__).parents[2] / "benchmarks/critic/score.py"
SCRIPT = runpy.run_path(str(BENCHMARK))
FLAWED = {"blockers": ["group_leak"], "verdicts": ["REVISE_METHOD"]}
SOUND = {"blockers": [], "verdicts": ["PROCEED"]}


def score(*words):
    return subprocess.run([sys.executable, BENCHMARK, *words], capture_output=True, text=True)


def test_scores_computed_by_hand_and_rows_that_only_look_alike():
    done = score("lucky_partition", "matrix_unpacked", "survey_rate_table", "shifted_digits")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "all: flawed 2, sound 2, misses 0, false assurances 0, false alarms 0," in done.stdout


@pytest.mark.parametrize(
    ("case", "answer", "counted"),
    [
        (FLAWED, ("REVISE_METHOD", "HIGH", ["group_leak"]), []),
        (FLAWED, ("REVISE_METHOD", "HIGH", ["unseeded"]), ["misses"]),
        (FLAWED, ("PROCEED", "LOW", []), ["misses"]),
        (FLAWED, ("PROCEED", "MEDIUM", []), ["misses", "false assurances"]),
        (FLAWED, ("PROCEED", "HIGH", []), ["misses", "false assurances"]),
        (SOUND, ("PROCEED", "MEDIUM", []), []),
        (SOUND, ("PROCEED", "LOW", []), ["sound at LOW"]),
        (SOUND, ("ESCALATE", "LOW", []), ["false alarms"]),
    ],
)
def test_what_an_answer_counts_as(case, answer, counted):
    assert SCRIPT["mistakes"](case, *answer) == counted


def test_a_count_past_its_floor_fails_and_names_the_cases(tmp_path):
    objective = OBJECTIVE.replace("data: {path: data.csv, target: label}\n", "")
    allowed = SCRIPT["FLOORS"]["false alarms"]
    cases = [SOUND | {"name": f"x/short_{n}", "objective": objective, "code": logs(0.1)} for n in range(allowed + 1)]
    (tmp_path / "cases.yaml").write_text(yaml.safe_dump(cases))
    done = score("--cases", tmp_path / "cases.yaml")
    assert done.returncode == 1
    assert "x/short_0 (false alarms): got REVISE_METHOD HIGH with below_threshold" in done.stdout, done.stderr
    assert f"FAILED: {allowed + 1} false alarms, and the floor allows {allowed}" in done.stdout


def test_a_name_that_matches_no_case_is_not_a_pass():
    done = score("no_such_case")
    assert done.returncode == 2 and "no case has 'no_such_case'" in done.stderr
