"""The card and its buttons in Notebook 7."""

import pytest
from helpers import SOUND
from lab import running_lab
from playwright.sync_api import expect

HELD_PLAN = "%%grd_run_plan\ntasks:\n  - {id: slow, script: slow.py}\n"


@pytest.fixture
def notebook(study, tmp_path):
    (tmp_path / "jupyter").mkdir()
    with running_lab(study.root, tmp_path / "jupyter", program="notebook") as running:
        yield running.open(study.root / "loop.ipynb", "%load_ext grd_jupyter", "%%grd_research\n" + SOUND, HELD_PLAN)


def test_approve_records_the_decision_and_cancel_stops_a_plan(study, notebook, tmp_path):
    expect(notebook.page.locator("body")).to_have_attribute("data-notebook", "notebooks")
    notebook.run(0)
    outputs = notebook.run(1)
    expect(outputs.locator(".grd")).to_contain_text("PROCEED")
    outputs.get_by_role("textbox").fill("clear win")
    notebook.page.screenshot(path=tmp_path / "card.png")
    outputs.get_by_role("button", name="Approve", exact=True).click()
    expect(outputs).to_contain_text("Decided: approve")
    assert [(each.choice, each.why) for each in study._workspace.store.state().decisions] == [("approve", "clear win")]

    (study.root / "slow.py").write_text("import time\ntime.sleep(600)\n")
    outputs = notebook.start(2)
    expect(outputs.get_by_role("row", name="slow")).to_contain_text("RUNNING")
    notebook.page.screenshot(path=tmp_path / "plan.png")
    outputs.get_by_role("button", name="Cancel").click()
    expect(outputs).to_contain_text("The plan was cancelled.")
    assert "running" not in [run["status"] for run in study.status().runs]
