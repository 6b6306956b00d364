"""The watch in JupyterLab, which names the cells that it runs and deletes. Pictures are left in `tmp_path`."""

from helpers import LOAD, make_table
from lab import lab  # noqa: F401
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=window.injected=true>"
*READ, SPLIT = LOAD.splitlines()
CELLS = {
    "read": "\n".join(["%load_ext grd_jupyter", *READ]),
    "watch": "%grd_watch",
    "split": SPLIT,
    "fit": "model = LogisticRegression().fit(X_train, y_train)",
    "score": "model.score(X_test, y_test)",
    "critic": "%grd_critic",
    "leak": f"wide = X.assign(**{{{MARKUP!r}: 20 * y + X.x4}})\n"
    "LogisticRegression().fit(wide[:400], y[:400]).score(wide[400:], y[400:])",
    "own": "%grd_critic watch.ipynb",
}
AT = {name: at for at, name in enumerate(CELLS)}


def edit(notebook, cell, code):
    cells = "jupyterapp.shell.currentWidget.content.model.cells"
    notebook.page.evaluate(f"([cell, code]) => {cells}.get(cell).sharedModel.setSource(code)", [cell, code])


def test_a_session_from_a_late_start_to_a_reload(lab, tmp_path):  # noqa: F811
    make_table().to_csv(lab.root / "data.csv", index=False)
    notebook = lab.open(lab.root / "watch.ipynb", *CELLS.values())
    page = notebook.page

    def run(*names):
        return [notebook.run(AT[name]) for name in names][-1]

    expect(run("read", "watch")).to_contain_text("did not see how X, table and y came about")
    card = run("split", "fit", "score", "critic")
    expect(card).to_contain_text("LOW confidence")
    expect(card.get_by_text("Not checked:").first).to_be_visible()
    expect(page.locator(".grd-hint")).to_have_count(0)
    page.screenshot(path=tmp_path / "low.png")

    run("read", "split", "fit")
    edit(notebook, AT["split"], SPLIT.replace("=0)", "=1)"))
    expect(run("split", "score")).to_contain_text("training, on cell [9], line 1, because the split was redone")
    expect(run("own")).to_contain_text("watch.ipynb differs from its last save: cell [10]")
    expect(run("fit", "score", "leak").locator(".grd-hint")).to_contain_text(MARKUP)
    assert not page.evaluate("window.injected")
    page.screenshot(path=tmp_path / "hint.png")

    notebook.delete(AT["leak"])
    expect(run("critic")).to_contain_text("HIGH confidence")
    expect(card).to_contain_text("PROCEED")
    page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    page.reload()
    expect(card.get_by_role("button", name="Approve", exact=True)).to_be_visible()
    expect(card).to_contain_text("Judged as they ran in this kernel: cells [7], [10], [13], [14]")
    page.screenshot(path=tmp_path / "reloaded.png")
