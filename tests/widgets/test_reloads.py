"""In JupyterLab, through reloads of the page and restarts of the kernel. Each step builds on the one before."""

import pytest
from helpers import OBJECTIVE, logs, start_unprobed_study
from lab import button, card, lab  # noqa: F401
from playwright.sync_api import expect
from written import check, write_plan

from grd_jupyter import Study

HELD = "import os, time\nprint('epoch 1', flush=True)\nwhile not os.path.exists('{}'): time.sleep(0.05)\n"
CELLS = {
    "load": "%load_ext grd_jupyter",
    "approved": "%%grd_research approved\n" + logs(0.91),
    "open": "%%grd_research open\n" + logs(0.92),
    "finishes": "%%grd_research finishes --background\n" + HELD.format("finish") + logs(0.93),
    "killed": "%%grd_research killed --background\n" + HELD.format("never"),
    "evaluation": "%grd_eval_run {plan} --yes",
    "status": "%grd_status",
    "again": "%load_ext grd_jupyter\n%grd_decide --run run_002_open",
}
AT = {name: at for at, name in enumerate(CELLS)}


@pytest.fixture(scope="module")
def notebook(lab):  # noqa: F811
    start_unprobed_study(lab.root)
    study = Study(lab.root)
    study.objective(text=OBJECTIVE)
    plan = write_plan(study, check("S1: Looks right", "echo 'mean 0.4'", "The scores look sensible"))
    cells = [cell.replace("{plan}", plan.relative_to(lab.root).as_posix()) for cell in CELLS.values()]
    opened = lab.open(lab.root / "reloads.ipynb", *cells)
    opened.page.set_viewport_size({"width": 1024, "height": 3600})
    for cell in range(AT["again"]):
        opened.run(cell)
    expect(button(opened.outputs(AT["status"]), "run_001_approved")).to_be_visible()
    opened.reload()
    return opened


def test_after_a_reload_approve_changes_the_card(notebook):
    outputs = notebook.outputs(AT["approved"])
    button(outputs, "Approve").click()
    expect(card(outputs)).to_contain_text("Decided: approve")
    expect(outputs.locator(".grd:visible")).to_have_count(1)
    expect(button(outputs, "Reproduce")).to_be_visible()


def test_after_a_reload_pass_changes_the_card(notebook):
    outputs = notebook.outputs(AT["evaluation"])
    expect(card(outputs)).to_contain_text("NEEDS_REVIEW")
    button(outputs, "Pass").click()
    expect(button(outputs, "Pass")).to_have_count(0)
    expect(card(outputs)).not_to_contain_text("NEEDS_REVIEW")


def test_after_a_reload_a_run_opens_and_a_background_run_ends(notebook, lab, tmp_path):  # noqa: F811
    outputs = notebook.outputs(AT["status"])
    button(outputs, "run_002_open").click()
    expect(outputs.locator(".grd:visible").last).to_contain_text("0.920")
    (lab.root / "finish").touch()
    expect(card(notebook.outputs(AT["finishes"]))).to_contain_text("0.930")
    notebook.page.screenshot(path=tmp_path / "reloaded.png")


@pytest.mark.parametrize("event", ["restart", "reload"])
def test_after_a_restart_one_line_takes_the_place_of_dead_controls(notebook, event, tmp_path):
    getattr(notebook, event)()
    line = notebook.outputs(AT["open"]).get_by_role("status")
    expect(line).to_contain_text("%grd_decide --run run_002_open")
    expect(notebook.outputs(AT["killed"]).get_by_role("status")).to_contain_text("restarted before this had finished")
    expect(card(notebook.outputs(AT["open"]))).to_contain_text("0.920")
    cells = notebook.page.locator(".jp-NotebookPanel")
    for dead in (".jupyter-button:visible", "progress:visible"):
        expect(cells.locator(dead)).to_have_count(0)
    assert "Error displaying widget" not in cells.inner_text()
    notebook.page.screenshot(path=tmp_path / f"{event}.png")


def test_the_line_s_command_brings_the_buttons_back(notebook):
    outputs = notebook.run(AT["again"])
    button(outputs, "Approve").click()
    expect(card(outputs)).to_contain_text("Decided: approve")
