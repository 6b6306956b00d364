"""In JupyterLab, Fix it writes the copy and shows its diff under the run's card."""

from helpers import TWO_MISTAKES, write_notebook, write_suspect_data
from lab import lab  # noqa: F401
from playwright.sync_api import expect


def test_fix_it(lab):  # noqa: F811
    write_suspect_data(lab.root / "data.csv")
    write_notebook(lab.root / "analysis.ipynb", TWO_MISTAKES)
    notebook = lab.open(lab.root / "audit.ipynb", "%load_ext grd_jupyter", "%grd_critic analysis.ipynb --probes never")
    notebook.run(0)
    outputs = notebook.run(1)
    outputs.get_by_role("button", name="Fix it").click()
    expect(outputs).to_contain_text("analysis.fixed.ipynb is a fixed copy")
    expect(outputs).to_contain_text('+X, y = table.drop(columns=["label", "risk_flag"])')
    expect(outputs).to_contain_text("(in analysis.fixed.ipynb)")
    expect(outputs.get_by_role("button", name="Revise")).to_be_visible()
    expect(outputs.get_by_role("button", name="Fix it")).to_have_count(0)
    assert [path.name for path in lab.root.glob("*.fixed*")] == ["analysis.fixed.ipynb"]
