"""Makes docs/images/caught-leak.png: the second example's audit, in a real JupyterLab. Needs chromium on PATH."""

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


def main() -> None:
    sys.path.insert(0, str(ROOT / "tests"))
    from lab import running_lab

    cells = nbformat.read(EXAMPLE / "02_caught_leak.ipynb", 4).cells
    start, data, *_ = (cell.source for cell in cells if cell.cell_type == "code")
    with tempfile.TemporaryDirectory() as root, tempfile.TemporaryDirectory() as home:
        shutil.copy(EXAMPLE / "analysis.ipynb", root)
        with running_lab(Path(root), Path(home), width=1310, scale=1.5) as lab:
            notebook = lab.open(Path(root, "audit.ipynb"), f"{start}\n{data}", AUDIT, "")
            notebook.run(0)
            notebook.run(1).get_by_role("button", name="Revise").wait_for()
            notebook.start(2)  # takes the selection and the toolbar away from the audit's cell
            notebook.page.wait_for_timeout(500)
            box = notebook.cell(1).bounding_box()
            clip = box | {"x": box["x"] + MARGIN, "width": box["width"] - MARGIN, "height": box["height"] - 2}
            picture = Image.open(io.BytesIO(notebook.page.screenshot(clip=clip)))
    picture.convert("RGB").quantize(128).save(ROOT / "docs/images/caught-leak.png", optimize=True)


if __name__ == "__main__":
    main()
