"""Imports are found in code that holds magics or mistakes, and not in comments or strings."""

import pytest

from grd_jupyter.execution.imports import local_modules, preload


@pytest.mark.parametrize("before", ["", "%matplotlib inline\n", "def broken(:\n"])
@pytest.mark.parametrize(
    "code",
    [
        "import os, helper as h",
        "\ufeffimport helper",
        "from helper import (\n    a,  # one (of two)\n    b,\n)",
        "import os, \\\n    helper",
        "try: import helper\nexcept ImportError: pass",
        "def load():\r\n    from helper import *\r\n",
        "%time import helper",
        "import helper; helper.f(\n1)",
    ],
)
def test_a_local_module_is_found(tmp_path, before, code):
    (tmp_path / "helper.py").write_text("")
    assert list(local_modules(before + code, tmp_path)) == [tmp_path / "helper.py"]


@pytest.mark.parametrize("before", ["", "!ls\n"])
def test_prose_is_no_import(tmp_path, before):
    assert preload(before + "# import pandas\nprint('we import scipy')\nimport numpy", tmp_path).modules == ("numpy",)


def test_nothing_after_a_change_to_the_process_is_loaded_ahead(tmp_path):
    found = preload("import numpy, os\nos.environ['A'] = '1'\nimport pandas", tmp_path)
    assert (found.modules, found.exact) == (("numpy",), True)
