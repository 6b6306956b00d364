from lab import lab  # noqa: F401
from planned import SWEPT, held_until
from playwright.sync_api import expect

from grd_jupyter import Study

PLAN = """%%grd_run_plan --resume
tasks:
  - {id: prepare, script: prepare.py}
  - {id: fit, script: fit.py, needs: prepare, grid: {depth: [1, 2, 3, 5, 8]}}
  - {id: slow, script: slow.py, needs: fit}
  - {id: figures, script: prepare.py, needs: [prepare, slow]}
"""


def test_the_graph_is_live_and_cancel_works_while_the_cell_runs(lab, tmp_path):  # noqa: F811
    for name, code in {"prepare": "", "fit": SWEPT, "slow": held_until("go")}.items():
        (lab.root / f"{name}.py").write_text(code)
    notebook = lab.open(lab.root / "plan.ipynb", "%load_ext grd_jupyter", PLAN)
    notebook.run(0)
    outputs = notebook.start(1)
    expect(outputs.locator("svg g", has_text="slow")).to_contain_text("RUNNING")
    outputs.screenshot(path=tmp_path / "running.png")
    outputs.get_by_role("button", name="Cancel").click()
    expect(outputs).to_contain_text("The plan was cancelled.")
    expect(outputs.get_by_role("button", name="Cancel")).to_have_count(0)
    assert "running" not in [run["status"] for run in Study(lab.root).status().runs]
    notebook.wait_for(1)
    expect(outputs).not_to_contain_text("KeyboardInterrupt")
    (lab.root / "go").touch()
    expect(notebook.run(1)).to_contain_text("4 DONE")
    expect(outputs).to_contain_text("finished earlier")
    outputs.screenshot(path=tmp_path / "done.png")


def test_a_sweep_shows_its_scores_while_it_runs_and_after_cancel(lab, tmp_path):  # noqa: F811
    (lab.root / "stuck.py").write_text(SWEPT + "\nimport time\ntime.sleep(600 * (depth == 8))\n")
    plan = "%%grd_run_plan --jobs 1\ntasks:\n  - {id: fit, script: stuck.py, grid: {depth: [1, 2, 3, 8]}}"
    notebook = lab.open(lab.root / "sweep.ipynb", "%load_ext grd_jupyter", plan)
    notebook.run(0)
    outputs = notebook.start(1)
    expect(outputs).to_contain_text("3 of 4 points")
    for is_running in (True, False):
        expect(outputs).to_contain_text("Best so far")
        expect(outputs.get_by_role("img", name="against depth")).to_be_visible()
        outputs.screenshot(path=tmp_path / f"sweep_{is_running}.png")
        if is_running:
            outputs.get_by_role("button", name="Cancel").click()
            expect(outputs).to_contain_text("The plan was cancelled.")
