"""The numbered example notebooks under nbval, and the demo. The other notebooks are experiments that these run."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "example_notebooks"


def _ours(path):
    """Not something that running an example in place has left."""
    return not {"experiments", ".ipynb_checkpoints"} & set(path.relative_to(EXAMPLES).parts)


TOURS = sorted(path.relative_to(EXAMPLES).as_posix() for path in EXAMPLES.glob("**/[0-9]*.ipynb") if _ours(path))


def python(folder, *words):
    done = subprocess.run([sys.executable, *words], cwd=folder, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def code_cells(name):
    cells = json.loads((EXAMPLES / name).read_text(encoding="utf-8"))["cells"]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]


@pytest.mark.parametrize("name", TOURS)
def test_an_example_runs_under_nbval(tmp_path, name):
    # Lax mode passes a cell whose magic is unknown or refuses, so each example ends by asserting on its results.
    assert "assert " in code_cells(name)[-1]
    copy = shutil.copytree(EXAMPLES, tmp_path / "examples", ignore=shutil.ignore_patterns(".*", "experiments"))
    report = python(copy, "-m", "pytest", "--nbval-lax", "--nbval-current-env", "-p", "no:cacheprovider", name)
    assert f"{len(code_cells(name))} passed" in report


def test_every_other_notebook_is_run_by_an_example():
    code = "\n".join(cell for name in TOURS for cell in code_cells(name))
    assert [path.name for path in EXAMPLES.glob("**/[!0-9]*.ipynb") if _ours(path) and path.name not in code] == []


def test_the_demo_reaches_a_verdict_and_leaves_nothing_behind(tmp_path):
    printed = python(tmp_path, EXAMPLES / "demo.py")
    assert "PROCEED" in printed.split("max_depth=4")[1] and "baseline majority_class 0.500" in printed
    assert not list(tmp_path.iterdir())
