"""Makes docs/images/NAME.png from the examples, in a real JupyterLab: `make_screenshot.py [NAME]`. Needs chromium."""

import io
import shutil
import sys
import tempfile
from pathlib import Path

import nbformat
from PIL import Image

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "example_notebooks/02_caught_leak"
AUDIT = "%grd_critic analysis.ipynb"
MARGIN = 8


def code_cells(path):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


def caught_leak(lab):
    start, data, *_ = code_cells(EXAMPLE / "02_caught_leak.ipynb")
    shutil.copy(EXAMPLE / "analysis.ipynb", lab.root)
    notebook = lab.open(lab.root / "audit.ipynb", f"{start}\n{data}", AUDIT, "")
    notebook.run(0)
    notebook.run(1).get_by_role("button", name="Revise").wait_for()
    return notebook, 1, 1


def fix(lab):
    start, data, *_ = code_cells(EXAMPLE / "02_caught_leak.ipynb")
    shutil.copy(EXAMPLE / "analysis.ipynb", lab.root)
    notebook = lab.open(lab.root / "fix.ipynb", f"{start}\n{data}", "%grd_fix analysis.ipynb", "")
    notebook.run(0)
    notebook.run(1).get_by_text("is a fixed copy").wait_for()
    return notebook, 1, 1


def watch(lab):
    cells = [*code_cells(ROOT / "example_notebooks/07_watch/07_watch.ipynb")[:7], "%grd_critic"]
    notebook = lab.open(lab.root / "watch.ipynb", *cells, "")
    for at in range(len(cells)):
        outputs = notebook.run(at)
    outputs.get_by_role("button", name="Revise").wait_for()
    return notebook, 4, 7


PICTURES = {"caught-leak": caught_leak, "fix": fix, "watch": watch}
"""Each returns its notebook, and the first and the last cell to show."""


def main(name: str) -> None:
    sys.path.insert(0, str(ROOT / "tests"))
    from lab import running_lab

    with (
        tempfile.TemporaryDirectory() as root,
        tempfile.TemporaryDirectory() as home,
        running_lab(Path(root), Path(home), width=1310, scale=1.5) as lab,
    ):
        notebook, first, last = PICTURES[name](lab)
        notebook.page.set_viewport_size({"width": 1310, "height": 2000})
        notebook.start(last + 1)  # takes the selection and the toolbar away from the audit's cell
        notebook.page.wait_for_timeout(500)
        top, bottom = notebook.cell(first).bounding_box(), notebook.cell(last).bounding_box()
        height = bottom["y"] + bottom["height"] - top["y"] - 2
        clip = top | {"x": top["x"] + MARGIN, "width": top["width"] - MARGIN, "height": height}
        picture = Image.open(io.BytesIO(notebook.page.screenshot(clip=clip)))
    picture.convert("RGB").quantize(128).save(ROOT / f"docs/images/{name}.png", optimize=True)


if __name__ == "__main__":
    for each in sys.argv[1:] or PICTURES:
        main(each)
