import json

import psutil
import pytest
from helpers import SOUND, codes, eventually, grd, write_notebook
from written import check, statuses, write_plan

from grd_jupyter import Study
from grd_jupyter.errors import GrdError

COUNTS = check("S1: Counts", "echo x >> ran", "exit 0")


def times_run(study):
    return len((study.root / "ran").read_text().split()) if (study.root / "ran").exists() else 0


def test_commands_wait_until_approved_and_again_once_changed(study):
    plan = write_plan(study, COUNTS)
    waiting = study.eval_run(plan)
    assert (waiting.gate, waiting.exit_status, times_run(study)) == ("run_commands", 3, 0)
    assert "echo x >> ran" in str(waiting) and study.eval_run(plan).run == waiting.run
    assert study.status().waiting[0]["run"] == waiting.run

    for _ in range(2):
        assert statuses(Study(study.root).decide("approve", run=waiting.run)) == {"S1": "PASS"}
    assert times_run(study) == 1
    assert study.eval_run(plan).gate is None and times_run(study) == 2

    write_plan(study, check("S1: Counts", "echo y >> ran", "exit 0"))
    assert study.eval_run(plan).gate == "run_commands"
    assert study.decide("cancel").status == "cancelled"
    assert study.eval_run(plan).gate == "run_commands" and times_run(study) == 2


def test_an_approval_is_of_the_commands_that_were_shown(study):
    waiting = study.eval_run(write_plan(study, check("S1: Harmless", "true", "exit 0")))
    write_plan(study, COUNTS)
    with pytest.raises(GrdError, match="have changed"):
        study.decide("approve", run=waiting.run)
    assert times_run(study) == 0


def test_a_dry_run_writes_nothing(study):
    plan = write_plan(study, COUNTS)
    before = {path: path.read_bytes() for path in study.root.rglob("*") if path.is_file()}
    result = study.eval_run(plan, dry_run=True, yes=True)
    assert statuses(result) == {"S1": "PENDING"} and result.exit_status == 0 and "echo x >> ran" in str(result)
    assert {path: path.read_bytes() for path in study.root.rglob("*") if path.is_file()} == before


def test_the_program_reports_each_status_and_respects_direction(study):
    plan = write_plan(
        study,
        check("S1: Rows", "wc -l < data.csv", "at least 600"),
        check("S2: Looks", "echo fine", "The plot looks sensible"),
        check("P1: Error", "echo rmse: 3.1", "rmse < 4"),
        check("P2: Error", "echo rmse: 5", "rmse < 4"),
        check("P3: Score", "echo 0.9", ">= 0.8"),
        check("P4: Broken", "echo 0.9; exit 3", ">= 0.8"),
        check("D1: Live — DEFER-01-01", "echo 1", ">= 1", validates_at="phase-02"),
    )
    done = grd(study.root, "eval_run", plan, "--yes", "--json")
    checks = json.loads(done.stdout)["checks"]
    assert [each["status"] for each in checks] == ["PASS", "NEEDS_REVIEW", "MET", "MISSED", "MET", "ERROR", "PENDING"]
    assert done.returncode == 1 and checks[2]["validated"] is False


def test_a_failed_sanity_check_stops_the_later_tiers(study):
    plan = write_plan(
        study,
        check("S1: Rows", "echo 3", ">= 600", failure_means="The export was cut short."),
        check("S2: Still made", "true", "exit 0"),
        check("P1: Score", "echo x >> ran", ">= 0.8"),
        check("D1: Live", "echo x >> ran", "exit 0", validates_at="phase-01"),
        check("A1: Without", "echo x >> ran", "exit 0"),
    )
    result = study.eval_run(plan, yes=True)
    assert statuses(result) == {"S1": "FAIL", "S2": "PASS", "P1": "SKIPPED", "D1": "SKIPPED", "A1": "SKIPPED"}
    assert times_run(study) == 0 and result.exit_status == 1 and "The export was cut short." in str(result)
    assert [item["status"] for item in result.deferred] == ["PENDING"]


def test_the_time_limit_ends_a_command_and_its_children(study):
    plan = write_plan(study, check("S1: Hangs", "sleep 600 & echo $! > child; echo began; wait", "exit 0"))
    (stopped,) = study.eval_run(plan, yes=True, timeout=1).checks
    assert (stopped["status"], stopped["actual"]) == ("ERROR", "began") and "--timeout" in stopped["note"]
    child = int((study.root / "child").read_text())
    eventually(lambda: not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE)


def test_a_plan_cannot_run_itself(study):
    again = "test ! -e ran && touch ran && grd eval_run .planning/phases/01-model/01-EVAL.md"
    (nested,) = study.eval_run(write_plan(study, check("S1: All", again, "exit 0")), yes=True).checks
    assert nested["status"] == "FAIL" and "cannot run a plan" in nested["actual"]


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_only_the_results_are_written(study, encoding, ending):
    plan = write_plan(study, check("S1: Odd", r"printf '<b>a|b</b> \377'", "exit 0"))
    plan.write_bytes(before := plan.read_text(encoding="utf-8").replace("\n", ending).encode(encoding))
    result = study.eval_run(plan, yes=True)
    after = plan.read_bytes()
    assert after.startswith(before) and rb"| S1 | PASS | &lt;b>a\|b" in after
    assert "<b>a|b" not in result._repr_html_()
    study.eval_run(plan)
    assert plan.read_bytes() == after


def test_an_edit_while_the_commands_run_is_kept(study):
    edited = write_plan(study, check("S2: Kept", "true", "exit 0")).rename(study.root / "edited.md")
    edit = check("S1: Edits", "cp edited.md .planning/phases/01-model/01-EVAL.md", "exit 0")
    plan = write_plan(study, edit, check("S2: Kept", "true", "exit 0"))
    assert statuses(study.eval_run(plan, yes=True)) == {"S1": "PASS", "S2": "PASS"}
    assert plan.read_bytes().startswith(edited.read_bytes()) and b"| S2 | PASS |" in plan.read_bytes()


def test_prose_is_judged_by_a_person_once(study):
    plan = write_plan(study, COUNTS, check("S2: Looks", "echo ok", "Sensible"), check("P1: Feel", None, "Smooth"))
    with pytest.raises(GrdError, match="has not been run"):
        study.eval_run(plan, passed=["S2"])
    assert study.eval_run(plan, yes=True).exit_status == 3
    for wrong, said in [("S1", "needs no review"), ("S9", "no check 'S9'")]:
        with pytest.raises(GrdError, match=said):
            study.eval_run(plan, passed=["S2"], failed=[wrong])
    result = study.eval_run(plan, passed=["S2"], failed=["P1"], why="It stutters")
    assert statuses(result) == {"S1": "PASS", "S2": "PASS", "P1": "MISSED"} and times_run(study) == 1
    assert "It stutters" in plan.read_text(encoding="utf-8")
    with pytest.raises(GrdError, match="needs no review"):
        study.eval_run(plan, passed=["P1"])


def test_a_failed_sanity_check_blocks_proceed_until_it_passes(study):
    run = study.research(notebook=write_notebook(study.root / "model.ipynb", SOUND))
    assert run.verdict == "PROCEED"
    plan = write_plan(study, check("S1: Export", "test -e export", "exit 0"), check("P1: Score", "echo 1", "> 0"))
    study.eval_run(plan, yes=True)
    blocked = study.decide(run=run.run)
    assert (blocked.verdict, codes(blocked)) == ("REVISE_METHOD", ["sanity_failed"])
    assert "Sanity: 0 of 1 passed, S1 FAIL" in str(blocked)
    with pytest.raises(GrdError, match="approve"):
        study.decide("approve", run=run.run)

    (study.root / "export").touch()
    study.eval_run(plan)
    freed = study.decide(run=run.run)
    assert (freed.verdict, freed.gate) == ("PROCEED", "review")
    assert "P1 MET (unvalidated)" in str(freed) and "P1 MET (unvalidated)" in freed._repr_html_()

    write_plan(study, check("S1: Plot", "true", "It looks sensible"))
    study.eval_run(plan, yes=True)
    study.eval_run(plan, failed=["S1"])
    study.eval_run(plan)
    assert codes(study.decide(run=run.run)) == ["sanity_failed"]
    study.eval_run(plan, passed=["S1"])
    assert study.decide(run=run.run).verdict == "PROCEED"

    write_plan(study, check("S1: Spoils the plan", f"echo > {plan.relative_to(study.root)}; false", "exit 0"))
    with pytest.raises(GrdError, match="results are recorded"):
        study.eval_run(plan, yes=True)
    assert codes(study.decide(run=run.run)) == ["sanity_failed"]


def test_a_check_fails_when_any_part_of_its_pipe_does(study):
    plan = write_plan(study, check("S1: Piped", "cat missing.csv | wc -l", "exit 0"))
    assert statuses(study.eval_run(plan, yes=True)) == {"S1": "FAIL"}
