"""A study that the first release made, which every later version must open. Never make it anew: add another."""

import json
import re
from pathlib import Path

import pytest
from helpers import SOUND, contents, thaw

from grd_jupyter import Study


@pytest.fixture
def old(tmp_path):
    return Study(thaw(tmp_path / "study"))


def test_it_names_no_place_on_a_machine():
    for path, data in contents(Path(__file__).parent / "frozen").items():
        assert not re.search(rb"/(tmp|home|root|Users|usr)/|site-packages", data), path


def test_every_run_stands_as_it_was_left_and_looking_changes_nothing(old):
    before, status = contents(old.root), old.status()
    assert (status.status, status.iteration, status.problems) == ("validated", 2, [])
    assert [(run["run"], run["verdict"], run["decision"], run["gate"], run["metrics"]) for run in status.runs] == [
        ("run_001_two_columns", "REVISE_METHOD", "archive", None, {"accuracy": 0.52}),
        ("run_002_majority_class", "PROCEED", None, None, {"accuracy": 0.54}),
        ("run_003_leaky", "REVISE_METHOD", "revise", None, {"accuracy": 0.78}),
        ("run_004_sound", "PROCEED", "approve", None, {"accuracy": 0.76}),
        ("run_005_audit_leaky", "REVISE_METHOD", None, "revision", {"accuracy": 0.78}),
        ("run_006_reproduce_4", None, None, None, {"accuracy": 0.76}),
        ("run_007_tune_depth_2", "PROCEED", None, None, {"val_loss": 4}),
        ("run_008_tune_depth_3", "PROCEED", None, None, {"val_loss": 1}),
    ]
    assert status.runs[0]["path"] == "experiments/archive/run_001_two_columns" and status.runs[2]["superseded"]
    assert "Sanity: 1 of 1 passed" in repr(status) and "reproduced" in repr(status)
    assert all(old.decide(run=run["run"])._repr_html_() for run in status.runs)
    assert [(check["id"], check["status"]) for check in old.decide(run="eval_001").checks] == [("S1", "PASS")]
    assert contents(old.root) == before


def test_its_evidence_still_gives_the_verdicts(old):
    finding = old.critic(3).findings[0]
    assert (finding["code"], finding["cell"], finding["line"]) == ("train_test_overlap", 2, 1)
    assert "50 of 50" in finding["message"] and old.critic(4).verdict == "PROCEED"
    scorecard = old.evaluate(4).to_json()
    assert scorecard["metrics"]["accuracy"]["interval"]["method"] == "from 50 rows"
    assert scorecard["baselines"][0]["differences"][0]["improvement"] == pytest.approx(0.22)
    assert old.compare(3, 4).paired
    report = (old.root / old.report(4).path).read_text(encoding="utf-8")
    assert "Clear of the baseline" in report and "analyst" in report


def test_work_goes_on_in_it(old):
    again = old.reproduce(4)
    assert (again.run, again.reproduced) == ("run_009_reproduce_4", True)
    assert old.decide("revise", run=5).decision == "revise"
    assert old.research(code=SOUND).iteration == 3
    resumed = old.run_plan("plan.yaml", resume=True)
    assert resumed.exit_status == 0 and "run_008_tune_depth_3" in json.dumps(resumed.tasks)
    assert len(old.status().runs) == 10
