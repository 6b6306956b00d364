"""An evaluation's buttons in JupyterLab."""

from helpers import OBJECTIVE
from lab import lab  # noqa: F401
from playwright.sync_api import expect
from written import check, write_plan

from grd_jupyter import Study


def test_approve_runs_the_commands_and_pass_and_fail_judge_prose(lab, tmp_path):  # noqa: F811
    (lab.root / ".planning").mkdir()
    (lab.root / ".planning/OBJECTIVE.md").write_text(OBJECTIVE, encoding="utf-8")
    plan = write_plan(
        Study(lab.root),
        check("S1: Loads", "touch began; until test -e go; do sleep 0.1; done", "exit 0"),
        check("S2: Costs $5 or $9 <i>each</i>", "echo 'mean 0.4, sd 0.2'", "The scores look sensible"),
        check("P1: Error", "echo rmse: 3.1", "rmse < 4"),
        check("P2: Reasons", "echo age, income", "A clinician agrees with them"),
        check("D1: Live error — DEFER-01-01", None, "rmse < 5", validates_at="phase-02"),
    )
    cells = "%load_ext grd_jupyter", f"%grd_eval_run {plan.relative_to(lab.root)}", "%grd_status"
    notebook = lab.open(lab.root / "plan.ipynb", *cells)
    notebook.run(0)
    outputs = notebook.run(1)

    def button(name):
        return outputs.get_by_role("button", name=name, exact=True)

    expect(button("Approve")).to_be_visible()
    expect(outputs).to_contain_text("echo rmse: 3.1")
    outputs.screenshot(path=tmp_path / "waiting.png")
    assert not (lab.root / "began").exists()
    button("Approve").click()
    expect(button("Stop")).to_be_visible()
    (lab.root / "go").touch()

    expect(button("Pass")).to_have_count(2)
    expect(outputs.get_by_text("Costs $5 or $9 <i>each</i>")).to_have_count(3)  # table, commands, buttons
    outputs.screenshot(path=tmp_path / "review.png")
    button("Pass").first.click()
    expect(button("Fail")).to_have_count(1)
    outputs.get_by_role("textbox").fill("Income is no cause")
    button("Fail").click()
    expect(outputs).to_contain_text("P2 fell short")
    expect(outputs.get_by_role("button")).to_have_count(0)
    text = plan.read_text(encoding="utf-8")
    assert "| S2 | PASS |" in text and "| MISSED |" in text and "Income is no cause" in text

    expect(notebook.run(2)).to_contain_text("P1 MET (unvalidated)")
    notebook.page.screenshot(path=tmp_path / "judged.png")
