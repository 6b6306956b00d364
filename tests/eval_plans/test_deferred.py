import pytest
from written import check, statuses, write_plan

RUNS = check("S1: Runs", "true", "exit 0")
PROXY = check("P1: Offline score", "echo 0.9", ">= 0.8")


def live(command="cat live", heading="D1: Live score — DEFER-01-01"):
    return check(heading, command, ">= 0.8", validates_at="phase-02-launch", fallback="Keep the rules")


def items(study):
    return {item["id"]: "DUE" if item["due"] else item["status"] for item in study.status().deferred}


def state_md(study):
    return (study.root / ".planning/STATE.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("score", "ending", "proxy"),
    [("0.85", "VALIDATED", "(validated)"), ("0.6", "FAILED", "(unvalidated: its deferred check failed)")],
)
def test_an_item_comes_due_in_a_later_phase_and_decides_its_proxy(study, score, ending, proxy):
    first = write_plan(study, RUNS, PROXY, live())
    assert statuses(study.eval_run(first, yes=True))["D1"] == "PENDING"
    assert items(study) == {"DEFER-01-01": "PENDING"}
    assert "P1 MET (unvalidated)" in str(study.status()) and "P1 MET (unvalidated)" in state_md(study)
    assert "| MET | Unvalidated" in first.read_text(encoding="utf-8")

    second = write_plan(study, RUNS, phase="02")
    assert "cat live" in str(study.eval_run(second, dry_run=True))
    assert items(study) == {"DEFER-01-01": "DUE"} and "| phase-02-launch | PENDING (due) |" in state_md(study)
    assert statuses(study.eval_run(second, yes=True))["DEFER-01-01"] == "ERROR"
    assert items(study) == {"DEFER-01-01": "DUE"}

    (study.root / "live").write_text(score)
    study.eval_run(second)
    assert items(study) == {"DEFER-01-01": ending} and f"| phase-02-launch | {ending} |" in state_md(study)
    assert f"P1 MET {proxy}" in str(study.status())
    assert ("Keep the rules" in str(study.status())) == (ending == "FAILED")
    assert f"| DEFER-01-01 | Live score | {ending} |" in first.read_text(encoding="utf-8")


def test_a_dry_run_lists_what_is_due_from_a_plan_that_was_never_run(study):
    write_plan(study, RUNS, live())
    result = study.eval_run(write_plan(study, RUNS, phase="02"), dry_run=True)
    assert [each["command"] for each in result.commands] == ["true", "cat live"]
    assert not (study.root / ".planning/journal.jsonl").exists()


def test_a_later_check_settles_the_item_that_it_cites(study):
    write_plan(study, RUNS, live(None))
    second = write_plan(study, RUNS, check("P1: Live", "echo 0.9", ">= 0.8", resolves="DEFER-01-01"), phase="02")
    assert statuses(study.eval_run(second, yes=True)) == {"S1": "PASS", "P1": "MET"}
    assert items(study) == {"DEFER-01-01": "VALIDATED"}


def test_an_item_with_no_command_is_a_persons_to_judge_and_to_judge_again(study):
    plan = write_plan(study, RUNS, live(None))
    write_plan(study, RUNS, phase="02")
    assert statuses(study.eval_run(plan, yes=True))["D1"] == "NEEDS_REVIEW"
    study.eval_run(plan, failed=["DEFER-01-01"])
    assert statuses(study.eval_run(plan))["D1"] == "NEEDS_REVIEW" and items(study) == {"DEFER-01-01": "FAILED"}
    study.eval_run(plan, passed=["D1"])
    assert statuses(study.eval_run(plan))["D1"] == "PASS" and items(study) == {"DEFER-01-01": "VALIDATED"}
    assert statuses(study.eval_run(plan, deferred=True))["D1"] == "NEEDS_REVIEW"


def test_an_item_without_an_id_can_be_made_early(study):
    plan = write_plan(study, RUNS, live("echo 0.9", "D1: Live score"))
    assert statuses(study.eval_run(plan, yes=True, deferred=True))["D1"] == "PASS"
    assert items(study) == {"DEFER-01-D1": "VALIDATED"} and "| VALIDATED |" in plan.read_text(encoding="utf-8")
    assert "VALIDATED by D1 of eval_001" in str(study.eval_run(plan))


def test_dropping_an_item_from_its_plan_forgets_it_only_while_it_is_pending(study):
    plan = write_plan(study, RUNS, live("echo 0.1"), live(None, "D2: Trust — DEFER-01-02"))
    study.eval_run(plan, yes=True, deferred=True)
    assert statuses(study.eval_run(write_plan(study, RUNS))) == {"S1": "PASS"}
    assert items(study) == {"DEFER-01-01": "FAILED"}


def test_a_proxy_is_validated_only_by_the_item_that_confirms_it(study):
    confirming = check("D2: Trust — DEFER-01-02", None, "Users trust it", confirms="P1")
    plan = write_plan(study, RUNS, PROXY, live("echo 0.9"), confirming)
    assert study.eval_run(plan, yes=True, deferred=True).checks[1]["validated"] is False
    assert study.eval_run(plan, passed=["D2"]).checks[1]["validated"] is True


def test_a_plan_that_cannot_be_read_is_named_and_keeps_its_items(study):
    plan = write_plan(study, RUNS, live())
    study.status()
    plan.write_text("notes")
    assert items(study) == {"DEFER-01-01": "PENDING"} and "01-EVAL.md is not" in study.status().problems[0]
