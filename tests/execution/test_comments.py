"""A comment in a .py notebook stays a comment."""

import jupytext
import nbformat
import pytest
from helpers import SOUND

from grd_jupyter.execution.source import percent_cells

HEADER = "# ---\n# jupyter:\n#   jupytext:\n#     formats: ipynb,py:percent\n# ---\n\n"
PROSE = [
    "# rm old.csv",
    "#rm old.csv",
    "# copy the features",
    "# cd",
    "# ls",
    "# mkdir out",
    "# echo the settings \\\n# print(2)",
    "# what?",
    "# ?why",
    "# a page ends\fprint(2)",
    "# a line ends\u2028print(2)",
]
MAGICS = ["!rm old.csv", "%cd ..", "%%time", "files = !ls", "took = %timeit -o f()"]


def read(text):
    return [(cell.code, cell.first_line) for cell in percent_cells(text)]


@pytest.mark.parametrize("comment", [*PROSE, *(f"# {magic}" for magic in MAGICS), "if x:\n    # !ls\n    pass"])
def test_a_comment_is_read_as_python_reads_it(comment):
    after = 6 + comment.count("\n")
    assert read(f"# %%\n{comment}\nx = 1\n\n# %%\ny = 2\n") == [(f"{comment}\nx = 1", 2), ("y = 2", after)]


@pytest.mark.parametrize("options", ['language="bash"', 'active="ipynb"', 'tags=["active-ipynb"]'])
def test_no_option_on_a_cell_s_marker_makes_code_of_its_comments(options):
    assert read(f"# %%\nx = 1\n\n# %% {options}\n# rm old.csv\n\n# %%\ny = 2\n") == [
        ("x = 1", 2),
        ("# rm old.csv", 5),
        ("y = 2", 8),
    ]


def test_an_empty_cell_does_not_shift_the_lines_of_the_next():
    assert read("# %%\n# %%\n# ls\nx = 1\n\n# %%\ny = 2\n")[1:] == [("# ls\nx = 1", 3), ("y = 2", 7)]


@pytest.mark.parametrize("comment", PROSE)
def test_prose_stays_a_comment_under_a_jupytext_header_too(comment):
    assert read(f"{HEADER}# %%\n{comment}\nx = 1\n") == [(f"{comment}\nx = 1", 8)]


def test_a_file_that_jupytext_wrote_keeps_its_notebook_s_magics_and_comments():
    sources = [*MAGICS, "!echo a \\\n  b", "%%bash\necho a", "# !ls\n# rm old.csv\nx = 1", "shown = 1"]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
    notebook.cells[-1].metadata["active"] = "ipynb"
    notebook.metadata["kernelspec"] = {"name": "python3", "display_name": "Python 3", "language": "python"}
    text = jupytext.writes(notebook, fmt="py:percent")
    cells = percent_cells(text)
    assert [cell.code for cell in cells] == sources
    for cell in cells:
        own = cell.code.split("\n")
        assert text.split("\n")[cell.first_line + len(own) - 2].endswith(own[-1])


def test_a_run_leaves_alone_the_file_that_a_comment_names(study):
    (study.root / "old.csv").write_text("precious")
    comments = "# %%\n# rm old.csv\n\n# %%\n# !rm old.csv\n# copy the features\n"
    (study.root / "tidy.py").write_text(comments + SOUND)
    assert study.research(notebook="tidy.py").verdict == "PROCEED"
    assert (study.root / "old.csv").read_text() == "precious"


def test_a_graduated_notebook_s_prose_marks_no_cell(study):
    notebook = nbformat.v4.new_notebook()
    notebook.cells = [nbformat.v4.new_markdown_cell("%% [markdown]\nrm old.csv"), nbformat.v4.new_code_cell(SOUND)]
    nbformat.write(notebook, study.root / "n.ipynb")
    run = study.research(notebook="n.ipynb")
    study.decide("approve")
    study.graduate(run, output="n.py")
    assert "# > %% [markdown]\n# rm old.csv\n" in (study.root / "n.py").read_text()
