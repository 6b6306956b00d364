"""In JupyterLab, each blocker has a reason box and a button of its own."""

from helpers import TWO_MISTAKES, write_suspect_data
from lab import lab  # noqa: F401
from playwright.sync_api import expect

from grd_jupyter import Study


def test_each_blocker_is_answered_by_itself(lab):  # noqa: F811
    write_suspect_data(lab.root / "data.csv")
    (lab.root / "analysis.py").write_text(TWO_MISTAKES)
    notebook = lab.open(lab.root / "audit.ipynb", "%load_ext grd_jupyter", "%grd_critic analysis.py --probes never")
    notebook.run(0)
    outputs = notebook.run(1)
    override = outputs.get_by_role("button", name="Override", exact=True)
    expect(override).to_have_count(2)
    suspect = outputs.locator(".widget-hbox", has_text="Is risk_flag known at the time of prediction?")
    overlap = outputs.locator(".widget-hbox", has_text="train_test_overlap")

    overlap.get_by_role("textbox").fill("a demonstration")
    suspect.get_by_role("button").click()
    expect(outputs.get_by_role("alert")).to_contain_text("needs a reason")
    suspect.get_by_role("textbox").fill("known at signup")
    suspect.get_by_role("button").dblclick()
    expect(override).to_have_count(1)
    expect(outputs.locator(".grd-pill").first).to_contain_text("REVISE_METHOD")
    expect(outputs.get_by_role("textbox")).to_have_value("a demonstration")

    override.click()
    expect(outputs.locator(".grd-pill").first).to_contain_text("PROCEED")
    assert [(decision.findings, decision.why) for decision in Study(lab.root)._workspace.store.state().decisions] == [
        (("target_leak",), "known at signup"),
        (("train_test_overlap",), "a demonstration"),
    ]
