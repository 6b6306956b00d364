"""Claude as Researcher, Architect and Explorer."""

import pytest
from claude_server import failure, message, review
from helpers import LOAD, OBJECTIVE, SOUND, write_notebook

from grd_jupyter import GrdError, Study

SCORE = 'log_metric("accuracy", LogisticRegression().fit({}).score(X_test, y_test))'
MARK = "open('ran', 'w').close()  # \u202e hidden\n"


def notebook(code):
    cells = [{"kind": "parameters", "text": "random_seed = 0"}, {"kind": "code", "text": code}]
    return {"name": "linear model", "explanation": "It is simple.", "cells": cells}


def edit(cell, text):
    return {"name": "fit on train", "explanation": "It saw the test rows.", "edits": [{"cell": cell, "text": text}]}


def test_written_code_waits_at_its_gate_with_the_diff(study, claude):
    claude.will(notebook(MARK + SOUND), review())
    run = study.research(claude=True)
    assert (run.status, run.gate, run.exit_status, run.tokens) == ("pending", "generated_code", 3, 120)
    assert "+open('ran', 'w').close()  # \\u202e hidden" in repr(run) and "\\u202e" in run._repr_html_()
    study.decide("cancel", run=run)
    again = study.research(resume=True)  # cancelled code is not let in by the back door
    assert again.gate == "generated_code" and not (study.root / "ran").exists()
    assert Study(study.root).decide("approve", run=again).verdict == "PROCEED" and (study.root / "ran").exists()


def test_an_approved_run_is_reviewed_too(study, claude):
    claude.will(notebook(SOUND), review())
    done = study.decide("approve", run=study.research(claude=True))
    assert (done.gate, done.tokens) == ("review", 240)
    assert ["sonnet" in request["model"] for request in claude.requests] == [True, False]


def test_the_loop_revises_the_users_notebook_into_a_new_run(study, claude):
    path = write_notebook(study.root / "mine.ipynb", LOAD, SCORE.format("X, y"))
    original = path.read_bytes()
    claude.will(review(), edit(2, SCORE.format("X_train, y_train")), review())
    run = study.research(notebook="mine.ipynb", auto=True, claude=True, yes=True)
    assert (run.run, run.verdict, run.gate) == ("run_002_fit_on_train", "PROCEED", "review")
    assert path.read_bytes() == original and "train_test_overlap" in claude.requests[1]["messages"][0]["content"]
    assert f"-{SCORE.format('X, y')}\n+" in (study.root / run.path / "code/changes.diff").read_text()


def test_without_yes_the_loop_stops_before_the_revision_runs(study, claude):
    claude.will(review(), edit(1, MARK + SOUND))
    assert study.research(code=LOAD + SCORE.format("X, y"), auto=True, claude=True).gate == "generated_code"
    assert not (study.root / "ran").exists()


@pytest.mark.parametrize(("reply", "cause"), [(failure(402), "payment"), (message(edit(9, "")), "no cell 9")])
def test_a_failure_in_the_loop_is_handed_to_a_person(study, claude, reply, cause):
    claude.will(review(), reply)
    run = study.research(code=LOAD + SCORE.format("X, y"), auto=True, claude=True, yes=True)
    assert (run.status, run.gate) == ("complete", "escalation") and cause in run.gate_reason


def test_a_refusal_costs_no_tokens_and_a_failure_no_run(study, claude):
    study.objective(text=OBJECTIVE + "## Baselines\n- majority_class\n")
    with pytest.raises(GrdError, match="primary baseline"):
        study.research(claude=True)
    assert claude.requests == []
    claude.will(message("{", "max_tokens"))
    with pytest.raises(GrdError, match="cut off"):
        study.research(claude=True, skip_baseline=True)
    assert study.status().runs == [] and len(list(study.root.glob(".planning/claude/*.json"))) == 1


def test_the_architect_drafts_from_a_sentence_and_the_users_choices_win(study, claude):
    goal = {"name": "f1", "comparison": "greater_than", "threshold": 0.75}
    doubts = [{"column": "x2", "why": "taken later"}, {"column": "invented", "why": "?"}]
    proposal = {"target": "label", "group": "", "time": "", "metrics": [goal], "doubtful_columns": doubts}
    claude.will(proposal | {"summary": "F1 suits it."})
    drafted = study.objective("The label can be found", data="data.csv", claude=True)
    assert (drafted.data["target"], drafted.metrics[0]["name"]) == ("label", "f1")
    assert "x2: taken later" in repr(drafted) and "invented" not in repr(drafted)
    assert study.objective("So", data="data.csv", metrics=["accuracy>0.8"], claude=True).metrics[0]["threshold"] == 0.8
    claude.will(failure(402))
    assert "without Claude" in repr(study.objective("So", data="data.csv", target="label", claude=True))


def test_the_explorer_interprets_the_report_and_the_concerns(study, claude):
    claude.will({"summary": "Sensors.", "doubtful_columns": [], "answer_to_concerns": "No drift.", "next_steps": []})
    report = study.explore("data.csv", concerns="Does x1 drift?", claude=True)
    assert report.opinion[:2] == ["Sensors.", "No drift."] and "Does x1 drift?" in claude.sent
    assert "haiku" in claude.requests[0]["model"] and "No drift." in (study.root / report.report).read_text()
    claude.will(failure(402))
    assert "payment" in repr(study.explore("data.csv", claude=True))


def test_the_live_check_tries_each_model(study, claude, monkeypatch, capsys):
    from grd_jupyter.claude import live_check

    monkeypatch.chdir(study.root)
    claude.will({"total": 42}, {"total": 42}, failure(404))
    assert live_check.main() == 1
    assert capsys.readouterr().out.count("works") == 2 and len({each["model"] for each in claude.requests}) == 3
