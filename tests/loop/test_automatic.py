"""`research` with no code, and `--auto`."""

import json

import pytest
from helpers import OBJECTIVE, SOUND, codes, grd, logs, make_table

from grd_jupyter import GrdError

WITH_BASELINE = OBJECTIVE + "\n## Baselines\n\n- majority_class\n"


def with_leak(study):
    table = make_table()
    table.assign(refund=table.label * (table.x3.abs() + 1)).to_csv(study.root / "data.csv", index=False)


def test_the_loop_runs_the_baseline_drops_the_leak_and_stops_for_review(study):
    with_leak(study)
    study.objective(text=WITH_BASELINE)
    run = study.research(auto=True)
    assert (run.verdict, run.gate, run.iteration) == ("PROCEED", "review", 2)
    assert 0.7 < run.metrics["accuracy"] < 0.95
    runs = study.status().runs
    assert [(each["kind"], each["verdict"]) for each in runs[:2]] == [
        ("baseline", "PROCEED"),
        ("experiment", "REVISE_DATA"),
    ]
    assert [(d.choice, d.automatic) for d in study._workspace.store.state().decisions] == [("revise", True)]
    assert "refund" in (study.root / ".planning/DATA_REPORT.md").read_text().split("## Revision")[1]
    assert "refund" in (study.root / ".planning/STATE.md").read_text().split("Data Revisions")[-1]
    assert study.research(auto=True).iteration == 2  # Run All uses no iteration


def test_a_leaking_baseline_is_mended_too(study):
    with_leak(study)
    study.objective(text=WITH_BASELINE.replace("majority_class", "linear"))
    assert study.research(auto=True).verdict == "PROCEED"
    assert [run["verdict"] for run in study.status().runs if run["kind"] == "baseline"] == ["REVISE_DATA", "PROCEED"]


def test_an_unreachable_threshold_ends_with_a_person_and_is_never_edited(study):
    text = OBJECTIVE.replace("0.7", "0.99")
    study.objective(text=text)
    done = grd(study.root, "research", "--auto", "--yes", "--json")
    assert (done.returncode, json.loads(done.stdout)["gate"]) == (1, "escalation")
    assert len(study.status().runs) > 1
    assert {decision.gate for decision in study._workspace.store.state().decisions} == {"revision"}
    assert (study.root / ".planning/OBJECTIVE.md").read_text() == text


def test_the_users_own_code_is_not_revised(study):
    run = study.research(code=logs(0.5), auto=True)
    assert (run.gate, len(study.status().runs)) == ("revision", 1)


def test_continue_revises_written_code_by_one_step(study):
    with_leak(study)
    assert codes(study.research()) == ["target_leak"]
    assert study.research(resume=True).verdict == "PROCEED"


@pytest.mark.parametrize("name", ["mine.ipynb", "train.py"])
def test_write_makes_a_file_once_and_never_replaces_it(study, name):
    assert study.research(write=name).verdict == "PROCEED"
    path = study.root / name
    path.write_text(edited := path.read_text() + "\n")
    assert study.research(write=name).verdict == "PROCEED" and path.read_text() == edited
    with pytest.raises(GrdError, match="notebook or a script"):
        study.research(write="train.R")


def test_a_critical_data_issue_escalates(study):
    table = make_table()
    table["refund"] = table.label * (table.x3.abs() + 1)
    table.assign(label=table.label.mask(table.index % 3 > 0)).to_csv(study.root / "data.csv", index=False)
    run = study.research(code=SOUND.replace('"data.csv")', '"data.csv").dropna()'))
    assert (run.verdict, run.gate) == ("REVISE_DATA", "escalation") and "critical" in run.gate_reason
