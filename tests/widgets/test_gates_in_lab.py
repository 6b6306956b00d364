"""In JupyterLab: the buttons of the rarer gates, an approved run's, links, the browser's filters and narrow pages."""

import claude_server
import pytest
from helpers import OBJECTIVE, SOUND, logs, write_data, write_notebook
from lab import button, card, lab  # noqa: F401
from playwright.sync_api import expect
from written import check, write_plan

from grd_jupyter import Study

SWEPT = (
    "from grd_jupyter import log_metric, parameters\nlog_metric('accuracy', 0.7 + parameters(depth=1)['depth'] / 100)"
)
HELD_IN_A_PROBE = "import os, time\nif os.path.exists('ran'):\n    time.sleep(600)\n"


@pytest.fixture(scope="module")
def notebook(lab):  # noqa: F811
    opened = lab.open(lab.root / "gates.ipynb", "%load_ext grd_jupyter", "pass", "pass", "pass")
    opened.run(0)
    return opened


@pytest.fixture
def here(lab, notebook, request):  # noqa: F811
    """A new study, to which the kernel has changed its directory."""
    root = lab.root / request.node.name[:40]
    (root / ".planning").mkdir(parents=True)
    (root / ".planning/config.yaml").write_text("probes: never\n")
    write_data(root / "data.csv")
    study = Study(root)
    study.objective(text=OBJECTIVE)
    notebook.run(notebook.type(3, f"import os; os.chdir({str(root)!r})"))
    return study


def test_an_escalation_is_continued_or_reformulated(notebook, here):
    outputs = notebook.run(notebook.type(1, "%%grd_research first --limit 1\n" + logs(0.4)))
    expect(card(outputs)).to_contain_text("This needs you")
    button(outputs, "Continue").click()
    expect(card(outputs)).to_contain_text("Decided: continue")
    expect(notebook.cell(2).locator(".jp-InputArea")).to_contain_text("--continue")
    notebook.delete(2)
    second = notebook.run(notebook.type(2, "%%grd_research second --limit 1\n" + logs(0.5)))
    button(second, "Reformulate").click()
    expect(card(second)).to_contain_text("Decided: reformulate")
    assert [run["archived"] for run in here.status().runs] == [True, True]


def test_links_hold_after_chdir_and_after_another_card_has_archived_the_run(notebook, here):
    earlier = notebook.run(notebook.type(1, "%%grd_research earlier\n" + logs(0.4)))
    notebook.run(notebook.type(2, "%grd_decide archive --run 1 --why done"))
    expect(card(earlier)).to_contain_text("Decided: archive")
    expect(button(earlier, "Approve")).to_have_count(0)
    earlier.get_by_role("link", name="README.md").click()
    expect(notebook.page.get_by_role("tabpanel", name="README.md")).to_contain_text("run_001_earlier")
    notebook.page.evaluate("jupyterapp.commands.execute('application:close')")


def test_claude_s_code_waits_for_approve_or_cancel(notebook, here, claude):
    setting = f"os.environ.update(ANTHROPIC_API_KEY={claude_server.KEY!r}, ANTHROPIC_BASE_URL={claude.url!r})"
    notebook.run(notebook.type(3, f"import os; {setting}"))
    for choice, outcome in (("Cancel", "cancelled before it started"), ("Approve", "PROCEED")):
        written = {"name": "linear", "explanation": "It is simple.", "cells": [{"kind": "code", "text": SOUND}]}
        claude.will(written, claude_server.review())
        outputs = notebook.run(notebook.type(1, "%grd_research --claude --again"))
        expect(card(outputs)).to_contain_text("Claude wrote this code")
        expect(card(outputs)).to_contain_text("LogisticRegression")
        button(outputs, choice).click()
        expect(card(outputs)).to_contain_text(outcome)
    assert [run["status"] for run in here.status().runs][-1] == "complete"


def test_an_evaluation_is_cancelled_or_stopped(notebook, here):
    plan = write_plan(here, check("S1: Waits", "echo waiting; sleep 600", "exit 0")).relative_to(here.root)
    outputs = notebook.run(notebook.type(1, f"%grd_eval_run {plan}"))
    button(outputs, "Cancel").click()
    expect(card(outputs)).to_contain_text("cancelled")
    outputs = notebook.run(1)
    button(outputs, "Approve").click()
    expect(card(outputs)).to_contain_text("waiting")
    expect(outputs.locator("pre", has_text="waiting").first).to_have_text("waiting")
    button(outputs, "Stop").click()
    expect(card(outputs)).to_contain_text("interrupted")
    expect(outputs.get_by_role("button")).to_have_count(0)


def test_an_interrupt_during_the_probes_leaves_the_card_and_its_gate(notebook, here):
    code = HELD_IN_A_PROBE + SOUND + "os.mkdir('ran')"
    outputs = notebook.start(notebook.type(1, "%%grd_research --probes auto\n" + code))
    expect(outputs).to_contain_text("re-running")
    notebook.interrupt()
    expect(card(outputs)).to_contain_text("LOW confidence")
    expect(button(outputs, "Investigate")).to_be_visible()
    notebook.wait_for(1)
    expect(outputs).not_to_contain_text("KeyboardInterrupt")


def test_an_approved_run_is_shared_from_the_keyboard(notebook, here):
    write_notebook(here.root / "train.ipynb", logs(0.9))
    outputs = notebook.run(notebook.type(1, "%grd_research --notebook train.ipynb"))
    button(outputs, "Approve").focus()
    for key in ("Tab", "Shift+Tab", "Enter"):
        notebook.page.keyboard.press(key)
    for name, said in (("Report", "report.html"), ("Reproduce", "REPRODUCED"), ("Graduate", "GRADUATED")):
        button(outputs, name).press("Space")
        expect(outputs).to_contain_text(said)
    assert (here.root / "src/experiments/run_001_train.py").exists()


def test_the_browser_filters_folds_and_fits_a_narrow_page(notebook, here, tmp_path):
    (here.root / "fit.py").write_text(SWEPT)
    here.research(baseline="majority_class")
    here.research("forest", script="fit.py", parameters={"depth": -30})
    here.run_plan(text="tasks: [{id: sweep, script: fit.py, grid: {depth: [1, 5, 3]}}]")
    outputs = notebook.run(notebook.type(1, "%grd_status"))
    rows = outputs.locator(".grd-line:not(.grd-titles)")
    expect(rows).to_have_count(3)
    expect(rows.first).to_contain_text("depth=5")
    expect(rows.last).not_to_contain_text("PROCEED")
    button(outputs, "Show the sweep's 2 other points").click()
    expect(rows).to_have_count(5)

    for row in (rows.nth(0), rows.nth(1)):
        row.get_by_role("checkbox").check()
    comparison = outputs.get_by_role("columnheader", name="run_004_sweep_depth_5")
    expect(comparison).to_be_visible()
    for theme, width in (("Dark", 520), ("Light", 1024)):
        notebook.theme(theme)
        notebook.page.set_viewport_size({"width": width, "height": 1400})
        notebook.sidebar(is_open=width > 1000)
        notebook.page.screenshot(path=tmp_path / f"browser_{width}.png")
        spilling = "cards => cards.filter(card => card.scrollWidth > card.clientWidth + 1).length"
        assert outputs.locator(".grd").evaluate_all(spilling) == 0
    rows.first.get_by_role("checkbox").uncheck()
    expect(comparison).to_have_count(0)

    outputs.get_by_role("combobox").first.select_option("REVISE_METHOD")
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("depth=-30")
    outputs.get_by_placeholder("Filter").fill("boosting")
    expect(outputs).to_contain_text("No run passes these filters")
