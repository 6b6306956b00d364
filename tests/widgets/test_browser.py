"""The card and its buttons in JupyterLab. The tests share one notebook, each with cells of its own."""

import pytest
from helpers import OBJECTIVE, logs, start_unprobed_study, write_notebook
from lab import button, lab  # noqa: F401
from playwright.sync_api import expect

from grd_jupyter import Study

HYPOTHESIS = "It saves $5 a row and $9 a day <script>window.injected = true</script>"
HELD = "import os, time\nprint('epoch 1', flush=True)\nwhile not os.path.exists('{}'): time.sleep(0.05)\n"
CELLS = {
    "load": "%load_ext grd_jupyter",
    "objective": "%%grd_objective\n" + OBJECTIVE.replace("The measurements predict the label", HYPOTHESIS),
    "approve": "%%grd_research approved\n" + HELD.format("go") + logs(0.91),
    "revise": "%%grd_research revised\n" + logs(0.92),
    "elsewhere": "%%grd_research elsewhere\n" + logs(0.41),
    "status": "%grd_status",
    "twice": "%%grd_research twice\n" + logs(0.93),
    "busy": HELD.format("free"),
    "error": "%%grd_research short\n" + logs(0.4),
    "background": "%%grd_research behind --background\n" + HELD.format("finish") + logs(0.94),
    "meanwhile": "print(6 * 7)",
    "stop": "%%grd_research stopped --background\n" + HELD.format("never"),
    "interrupt": "%%grd_research interrupted\n" + HELD.format("never"),
    "long": "%grd_research --notebook long.ipynb",
    "restart": "%%grd_research kept\n" + logs(0.95),
    "again": "%load_ext grd_jupyter\n%grd_decide",
}
AT = {name: at for at, name in enumerate(CELLS)}


@pytest.fixture(scope="module")
def notebook(lab):  # noqa: F811
    start_unprobed_study(lab.root)
    opened = lab.open(lab.root / "loop.ipynb", *CELLS.values())
    opened.run(AT["load"])
    opened.run(AT["objective"])
    return opened


@pytest.fixture
def root(lab):  # noqa: F811
    return lab.root


def decisions(root, description):
    return [(d.choice, d.why) for d in Study(root)._workspace.store.state().decisions if d.run.endswith(description)]


def test_progress_becomes_a_card_and_approve_records_the_decision(notebook, root):
    outputs = notebook.start(AT["approve"])
    expect(outputs).to_contain_text("cell 1 of 1")
    expect(outputs).to_contain_text("epoch 1")
    (root / "go").touch()
    outputs.get_by_role("textbox").fill("clear win")
    expect(outputs.locator(".grd")).to_have_count(1)
    expect(outputs.locator(".grd")).to_contain_text("PROCEED")
    button(outputs, "Approve").click()
    expect(outputs).to_contain_text("Decided: approve")
    expect(button(outputs, "Approve")).to_have_count(0)
    assert decisions(root, "approved") == [("approve", "clear win")]
    assert "clear win" in next(root.glob("experiments/*_approved/HUMAN_DECISION.md")).read_text()


def opened_cell(notebook, below):
    expect(notebook.cell(AT[below] + 1).locator(".jp-InputArea")).to_contain_text("--continue")
    sources = notebook.sources()
    text = sources.pop(AT[below] + 1)
    assert sources == list(CELLS.values())
    return text


def test_revise_opens_a_cell_that_runs_as_it_is(notebook, root):
    outputs = notebook.run(AT["revise"])
    outputs.get_by_role("textbox").fill(HYPOTHESIS)
    button(outputs, "Revise").click()
    expect(outputs).to_contain_text("superseded")
    assert decisions(root, "revised") == [("revise", HYPOTHESIS)]
    text = opened_cell(notebook, "revise")
    assert text.startswith("%%grd_research revised --continue --run 2\n" + logs(0.92)) and HYPOTHESIS in text
    expect(notebook.run(AT["revise"] + 1)).to_contain_text("PROCEED")
    notebook.delete(AT["revise"] + 1)


def test_revise_leaves_the_opening_to_a_user_who_has_moved_on(notebook, root):
    outputs = notebook.run(AT["elsewhere"])
    expect(notebook.start(AT["busy"])).to_contain_text("epoch 1")
    button(outputs, "Revise").click()
    notebook.cell(AT["meanwhile"]).locator(".cm-content").click()
    (root / "free").touch()
    expect(outputs.locator("pre").last).to_contain_text("# below_threshold")
    (root / "free").unlink()
    assert notebook.sources() == list(CELLS.values())
    button(outputs, "Open in a new cell").click()
    assert "# below_threshold" in opened_cell(notebook, "elsewhere")
    notebook.delete(AT["elsewhere"] + 1)


def test_the_run_browser_sorts_compares_and_decides(notebook, root):
    study = Study(root)
    worst, best = (study.research(name, code=logs(score)).run for name, score in (("worst", 0.1), ("best", 0.99)))
    outputs = notebook.run(AT["status"])
    expect(outputs.get_by_role("img", name="accuracy over the runs")).to_be_visible()
    first = outputs.locator(".grd-line").nth(1)
    button(outputs, "accuracy").click()
    expect(button(outputs, "accuracy ▾")).to_be_visible()
    expect(first).to_contain_text(best)
    first.get_by_role("checkbox").check()
    button(outputs, "accuracy ▾").click()
    expect(first).to_contain_text(worst)
    first.get_by_role("checkbox").check()
    expect(outputs).to_contain_text(f"{best} against {worst}")
    button(outputs, best).click()
    button(outputs, "Approve").click()
    expect(outputs.locator(".grd-open")).to_contain_text("approved")
    assert decisions(root, "best") == [("approve", "")]


def test_a_double_click_on_a_busy_kernel_decides_once(notebook, root):
    outputs = notebook.run(AT["twice"])
    expect(notebook.start(AT["busy"])).to_contain_text("epoch 1")
    button(outputs, "Approve").dblclick()
    (root / "free").touch()
    expect(outputs).to_contain_text("Decided: approve")
    notebook.run(AT["meanwhile"])  # both clicks come before it
    assert decisions(root, "twice") == [("approve", "")]


def test_a_handlers_error_shows_in_the_cell_and_the_gate_stays_open(notebook, root):
    outputs = notebook.run(AT["error"])
    button(outputs, "Archive").click()
    expect(outputs.get_by_role("alert")).to_contain_text("needs a reason")
    assert decisions(root, "short") == []
    outputs.get_by_role("textbox").fill("dead end")
    button(outputs, "Archive").click()
    expect(outputs).to_contain_text("Decided: archive")
    assert list(root.glob("experiments/archive/*_short"))


def test_a_background_run_leaves_the_notebook_usable(notebook, root):
    outputs = notebook.run(AT["background"])
    expect(outputs).to_contain_text("epoch 1")
    expect(notebook.run(AT["meanwhile"])).to_have_text("42")
    (root / "finish").touch()
    button(outputs, "Approve").click()
    expect(outputs).to_contain_text("Decided: approve")
    expect(notebook.outputs(AT["meanwhile"])).to_have_text("42")


def test_stop_ends_a_background_run(notebook, root):
    outputs = notebook.run(AT["stop"])
    button(outputs, "Stop").click()
    expect(outputs).to_contain_text("The run was interrupted.")
    assert Study(root).status().runs[-1]["status"] == "interrupted"


def test_interrupting_the_kernel_stops_the_run(notebook, root):
    outputs = notebook.start(AT["interrupt"])
    expect(outputs).to_contain_text("epoch 1")
    notebook.interrupt()
    expect(outputs.locator(".grd")).to_contain_text("was interrupted")
    notebook.wait_for(AT["interrupt"])
    expect(outputs).not_to_contain_text("KeyboardInterrupt")
    assert Study(root).status().runs[-1]["status"] == "interrupted"


def test_approve_starts_a_long_run_and_then_offers_its_result(notebook, root):
    size = "model_parameters = 1e12\nsamples = 1e6"
    write_notebook(root / "long.ipynb", HELD.format("enough") + logs(0.96), parameters=size)
    outputs = notebook.run(AT["long"])
    expect(outputs).to_contain_text("It would take about")
    button(outputs, "Approve").click()
    expect(outputs).to_contain_text("epoch 1")
    expect(button(outputs, "Stop")).to_be_visible()
    (root / "enough").touch()
    expect(button(outputs, "Investigate")).to_be_visible()
    expect(outputs).to_contain_text("It took")


def test_the_card_outlives_a_restart_and_users_text_stays_text(notebook, root):
    outputs = notebook.run(AT["restart"])
    expect(button(outputs, "Approve")).to_be_visible()
    notebook.restart_and_reload()
    assert notebook.sources() == list(CELLS.values())  # no earlier Revise opens its cell again
    expect(outputs.locator(".grd")).to_contain_text("0.950")
    button(notebook.run(AT["again"]), "Approve").click()
    expect(notebook.outputs(AT["again"])).to_contain_text("Decided: approve")
    assert decisions(root, "kept") == [("approve", "")]
    for cell in ("objective", "restart", "again"):
        expect(notebook.outputs(AT[cell])).to_contain_text(HYPOTHESIS)
    expect(notebook.page.locator("mjx-container")).to_have_count(0)
    assert notebook.page.evaluate("window.injected") is None


def test_a_link_on_the_card_opens_the_file(notebook):
    notebook.run(AT["revise"]).get_by_role("link", name="README.md").click()
    document = notebook.page.get_by_role("tabpanel", name="README.md")
    expect(document).to_contain_text("_revised")
    expect(document).to_contain_text("saves $5 a row and $9 a day")
    expect(document.locator("mjx-container")).to_have_count(0)
