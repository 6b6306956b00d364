import json
import os
import subprocess
import sys

import claude_server
import pytest
from helpers import LOAD, OBJECTIVE, SOUND, eventually, grd, write_notebook
from planned import SWEPT, calls, held_until, outcomes, plan, task

from grd_jupyter import GrdError, Study

MAKES = 'import grd_jupyter\nopen(grd_jupyter.parameters()["output_dir"] + "/n.txt", "w").write("21")\n'
TAKES = """\
import grd_jupyter
grd_jupyter.log_metric("twice", 2 * int(open(grd_jupyter.parameters()["needs"]["make"] + "/n.txt").read()))
"""
FLAKY = 'assert open("calls.log").read().count("flaky") > 1\n'


def by_id(result):
    return {each["id"]: each for each in result.tasks}


def test_tasks_run_in_order_and_read_the_outputs_of_those_they_need(study):
    result = study.run_plan(plan(study, task("take", TAKES, needs=["make"]), task("make", MAKES, outputs=["n.txt"])))
    assert outcomes(result) == {"take": ("DONE", 1), "make": ("DONE", 1)} and result.exit_status == 0
    assert calls(study) == ["make", "take"] and by_id(result)["take"]["metrics"] == {"twice": 42}
    assert by_id(result)["make"]["verdict"] is None and study.status().iteration == 0
    assert "| take | DONE | 1 |" in (study.root / result.path / "REPORT.md").read_text()
    assert "belongs to a plan" in repr(study.decide(run=1))


def test_each_way_to_fail_has_its_status_and_the_others_carry_on(study):
    chain = [task("c1"), task("c2", needs="c1"), task("c3", needs="c2")]
    failing = [
        task("crash", "raise ValueError('<b>no</b>')"),
        task("after", needs="crash"),
        task("flaky", FLAKY),
        task("declared", inputs="raw.csv"),
        task("undeclared", "open('other.csv')"),
        task("nowhere", "open('no/such/folder.csv', 'w')"),
        task("idle", outputs="model.pkl"),
        task("leaky", LOAD + "log_metric('accuracy', LogisticRegression().fit(X, y).score(X_test, y_test))"),
    ]
    result = study.run_plan(plan(study, *failing, *chain), jobs=2)
    assert outcomes(result) == {
        **dict.fromkeys(["c1", "c2", "c3"], ("DONE", 1)),
        **dict.fromkeys(["crash", "nowhere"], ("BLOCKED", 3)),
        **dict.fromkeys(["idle", "leaky"], ("BLOCKED", 1)),
        "after": ("SKIPPED", 0),
        "flaky": ("DONE", 2),
        "declared": ("NEEDS_CONTEXT", 0),
        "undeclared": ("NEEDS_CONTEXT", 1),
    }
    reasons = {name: each["reason"] for name, each in by_id(result).items()}
    assert "train_test_overlap" in reasons["leaky"] and "other.csv" in reasons["undeclared"]
    assert "model.pkl" in reasons["idle"] and "waits on crash" in reasons["after"]
    assert not result.aborted and result.exit_status == 1 and "<b>no</b>" not in result._repr_html_()


def test_what_a_task_lacked_may_appear_by_the_end(study):
    tasks = [
        task("opens", "open('late.txt')"),
        task("asserts", "import os\nassert os.path.exists('late.txt')"),
        task("declares", inputs="late.txt"),
        task("then", needs="asserts"),
        task("gives", "open('late.txt', 'w')"),
    ]
    result = study.run_plan(plan(study, *tasks), jobs=1)
    tries = {"opens": 2, "asserts": 4, "declares": 1, "then": 1, "gives": 1}
    assert outcomes(result) == {name: ("DONE", count) for name, count in tries.items()} and not result.aborted


def test_the_program_aborts_with_a_report(study):
    plan(study, task("a", "1 / 0"), task("b", needs="a"), task("c", needs="b"), retries=0)
    done = grd(study.root, "run_plan", "plan.yaml", "--json")
    answer = json.loads(done.stdout)
    assert done.returncode == 1 and answer["aborted"] and outcomes(answer)["a"] == ("BLOCKED", 1)
    assert "3 of the 3 tasks on its critical path" in (study.root / answer["path"] / "REPORT.md").read_text()


def test_resume_repeats_only_what_has_changed_and_what_depends_on_it(study):
    (study.root / "in.txt").write_text("1")
    tasks = [task("reads", "open('in.txt').read()"), task("next", needs="reads"), task("waits", inputs="raw.csv")]
    name = plan(study, *tasks, task("make", MAKES, outputs="n.txt"), task("edited"))
    first = study.run_plan(name)
    assert first.exit_status == 3

    def repeated():
        (study.root / "calls.log").unlink(missing_ok=True)
        assert study.run_plan(name, resume=True).exit_status == 0
        return sorted(calls(study))

    (study.root / "raw.csv").write_text("")
    assert repeated() == ["waits"]
    assert repeated() == []
    (study.root / "in.txt").write_text("2")
    (study.root / "experiments" / by_id(first)["make"]["run"] / "outputs/n.txt").unlink()
    (study.root / "edited.py").write_text((study.root / "edited.py").read_text() + "x = 1\n")
    assert repeated() == ["edited", "make", "next", "reads"]


def test_resume_after_kill_9(study):
    plan(study, task("a"), task("b", held_until("go"), needs="a"), task("c", needs="b"))
    process = subprocess.Popen([sys.executable, "-m", "grd_jupyter", "run_plan", "plan.yaml"], cwd=study.root)
    eventually(lambda: "b" in calls(study))
    with pytest.raises(GrdError, match="still running"):
        study.run_plan("plan.yaml", resume=True)
    process.kill()
    process.wait()
    (study.root / "go").touch()
    result = study.run_plan("plan.yaml", resume=True)
    assert calls(study) == ["a", "b", "b", "c"] and [each["reused"] for each in result.tasks] == [True, False, False]
    assert [run["status"] for run in study.status().runs] == ["complete", "interrupted", "complete", "complete"]


def test_a_sweep_is_one_iteration_and_only_its_winner_is_probed(study):
    (study.root / ".planning/config.yaml").write_text("probes: auto\n")
    code = SOUND.replace("LogisticRegression()", "LogisticRegression(C=c)").replace("y = table", "y = table", 1)
    write_notebook(
        study.root / "train.ipynb", code.replace('"label"), t', '["label", *drop]), t'), parameters="c = 1\ndrop = []"
    )
    name = plan(study, {"id": "train", "notebook": "train.ipynb", "grid": {"drop": [["x0"], [], ["x0", "x1", "x2"]]}})
    result = study.run_plan(name)
    (swept,) = result.tasks
    points = swept["sweep"]["points"]
    assert [point["parameters"]["drop"] for point in points] == ["[]", "['x0']", "['x0', 'x1', 'x2']"]
    assert (swept["status"], swept["run"], swept["gate"]) == ("DONE", points[0]["run"], "review")
    winner = study.decide(run=swept["run"])
    assert "best of 3" in winner.findings[0]["message"] and "unseeded" in winner.passed
    assert "unseeded" not in study.decide(run=points[1]["run"]).passed
    assert [run["iteration"] for run in study.status().runs] == [None, 1, None]
    assert "best of 3" in result._repr_html_() and not list((study.root / ".planning/cache/traces").iterdir())
    assert study.run_plan(name, resume=True).tasks[0]["run"] == swept["run"] and len(study.status().runs) == 3
    study.run_plan(name)
    assert study.status().iteration == 1


def test_a_sweep_needs_no_objective_and_survives_a_failed_point(tmp_path):
    study = Study(tmp_path)
    result = study.run_plan(plan(study, task("fit", SWEPT, grid={"depth": [1, 13, 5, 8]}), retries=0))
    sweep = result.tasks[0]["sweep"]
    assert [(point["rank"], point["parameters"]["depth"]) for point in sweep["points"]] == [
        *enumerate([5, 1, 8], 1),
        (None, 13),
    ]
    assert (sweep["best"], sweep["best_of"], result.tasks[0]["status"]) == ("lowest", 3, "DONE")


def test_the_budget_limits_each_run_and_its_retries(study):
    result = study.run_plan(
        plan(study, task("slow", held_until("never")), budget_seconds=60, shares={"tasks": 0.01, "retries": 0.02})
    )
    assert outcomes(result) == {"slow": ("BLOCKED", 2)} and "time limit of 1.2 s" in result.tasks[0]["reason"]
    assert "time limit of 0.6 s" in repr(study.decide(run=1))


def test_an_unattended_run_needs_approval_to_take_long(study):
    (study.root / ".planning/config.yaml").write_text("long_run_seconds: 0.4\n")
    name = plan(study, task("long", "import time\ntime.sleep(1)"))
    study.run_plan(name)
    waiting = study.run_plan(name, resume=True)
    assert waiting.tasks[0]["gate"] == "long_run" and waiting.exit_status == 3
    assert study.run_plan(name, resume=True, yes=True).tasks[0]["status"] == "DONE"


def test_runs_go_side_by_side_without_sharing_out_more_threads_than_cores(study, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    monkeypatch.delenv("OPENBLAS_NUM_THREADS")
    code = (
        "import numpy, sklearn.ensemble, threadpoolctl, grd_jupyter\nopen({0!r}, 'w')\n{1}"
        "grd_jupyter.log_metric('threads', max(pool['num_threads'] for pool in threadpoolctl.threadpool_info()))"
    )
    tasks = [task(me, code.format(me, held_until(other))) for me, other in ("ab", "ba")]
    result = study.run_plan(plan(study, *tasks, budget_seconds=400), jobs=2)
    assert all(each["metrics"]["threads"] <= max(1, os.cpu_count() // 2) for each in result.tasks)


def test_tasks_that_would_not_fit_in_memory_together_take_turns(study):
    code = "import os, time\nos.close(os.open('busy', os.O_CREAT | os.O_EXCL))\ntime.sleep(0.4)\nos.remove('busy')"
    tasks = [task(name, code, memory_gb=100_000) for name in "ab"]
    assert study.run_plan(plan(study, *tasks, retries=0), jobs=2).exit_status == 0


def test_a_stall_is_reported_and_cancel_keeps_what_has_finished(study):
    name = plan(study, task("a"), task("b", held_until("never"), needs="a"), task("c", needs="b"), stall_seconds=0.5)

    def cancel_once_stalled(_):
        if study._workspace.control.so_far.tasks[1]["notices"]:
            study._workspace.control.cancelled.set()

    study._workspace.control.on_progress = cancel_once_stalled
    with pytest.raises(KeyboardInterrupt):
        study.run_plan(name)
    result = study._workspace.control.so_far
    assert result.cancelled and [each["status"] for each in result.tasks] == ["DONE", "SKIPPED", "SKIPPED"]
    assert "stalled" in result.tasks[1]["notices"][0]
    assert [run["status"] for run in study.status().runs] == ["complete", "interrupted"]


def test_the_baseline_gate_holds_for_a_plan(study):
    table = "\n## Baselines\n\n| Name | Type |\n|---|---|\n| majority_class | own_implementation |\n"
    study.objective(text=OBJECTIVE + table)
    with pytest.raises(GrdError, match="primary baseline majority_class has not been run"):
        study.run_plan(plan(study, task("fit", SOUND)))
    result = study.run_plan(plan(study, {"id": "base", "baseline": "majority_class"}, task("fit", SOUND, needs="base")))
    assert result.exit_status == 0 and "baseline majority_class" in repr(study.decide(run=2))


def written(code):
    return {"name": "count", "explanation": "It counts.", "cells": [{"kind": "code", "text": code}]}


def test_claude_writes_a_prompt_with_the_model_for_its_difficulty(study, claude):
    claude.will(written("1 / 0"), written("open(output_dir + '/n.txt', 'w').write('1')"))
    name = plan(study, {"id": "count", "prompt": "Count the rows", "difficulty": "simple", "outputs": "n.txt"})
    waiting = study.run_plan(name, claude=True)
    assert (waiting.exit_status, waiting.tasks[0]["gate"]) == (3, "generated_code")
    assert outcomes(study.run_plan(name, claude=True, resume=True, yes=True)) == {"count": ("DONE", 2)}
    assert [request["model"] for request in claude.requests] == ["claude-haiku-5-5"] * 2
    assert "ZeroDivisionError" in claude.requests[1]["messages"][0]["content"]
    assert study.run_plan(name, claude=True, resume=True).tasks[0]["reused"] and len(claude.requests) == 2
    claude.will(claude_server.failure(402))
    assert outcomes(study.run_plan(name, claude=True)) == {"count": ("BLOCKED", 1)}


def test_the_winner_of_a_sweep_is_what_other_commands_take_and_they_say_that_it_is_one(study):
    code = SOUND.replace("X_train, X_test,", "X = X.iloc[:, first:]\nX_train, X_test,")
    write_notebook(study.root / "train.ipynb", code, parameters="first = 0")
    (swept,) = study.run_plan(plan(study, {"id": "train", "notebook": "train.ipynb", "grid": {"first": [0, 3]}})).tasks
    winner, loser = (point["run"] for point in swept["sweep"]["points"])
    assert "best of 2" in study.evaluate().notes[0] and "best of 2" in " ".join(study.compare(loser, winner).notes)
    assert winner in str(study.report().path)
    assert [(run["run"], run["parameters"]) for run in study.status(text="first=3").runs] == [(loser, {"first": "3"})]
    study.decide("approve", run=winner)
    assert study.graduate().original == study.reproduce().original == winner
