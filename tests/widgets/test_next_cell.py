"""The text of the cell that Revise opens."""

import ast
import functools
from dataclasses import replace

import numpy as np
import pytest
from grd_magics import words
from grd_widgets.next_cell import draft
from helpers import logs, write_notebook

from grd_jupyter.commands.parsing import parse
from grd_jupyter.commands.verbs import VERBS
from grd_jupyter.study.records import Recipe


@pytest.fixture(autouse=True)
def in_the_study(study, monkeypatch):
    monkeypatch.chdir(study.root)


def options(line, **namespace):
    magic, *rest = words.split(line)
    return parse(
        VERBS[magic.lstrip("%").removeprefix("grd_")], rest, functools.partial(words.lookup, namespace=namespace)
    )


def test_the_command_gives_the_same_file_and_parameters(study):
    given = {"a": "7", "b": (1, "x y"), "c": 'it\'s "so"\n', "d": -1e-05, "e": np.float32(2), "f": "{a}"}
    given |= {"random_seed": 3}
    write_notebook(study.root / "my dir/it's.ipynb", logs(0.4), parameters="a = b = c = d = e = f = 0")
    run = study.research("first try", notebook="my dir/it's.ipynb", parameters=given)
    *comments, command = draft(study._workspace.store, run.view).splitlines()
    assert all(line.startswith("#") for line in comments) and any("below_threshold" in line for line in comments)
    assert options(command, e=given["e"]) == {
        "description": "first_try",
        "resume": True,
        "run": "1",
        "notebook": "my dir/it's.ipynb",
        "parameters": given,
    }


def test_an_audit_is_repeated_with_its_columns(study):
    (study.root / "a.py").write_text(logs(0.4))
    run = study.critic("a.py", data="data.csv", target="label", group="x0")
    command = draft(study._workspace.store, run.view).splitlines()[-1]
    assert command == "%grd_critic a.py --data data.csv --target label --group x0"


def test_a_cell_keeps_its_line_numbers_and_sheds_earlier_comments(study):
    first = draft(study._workspace.store, study.research(code=logs(0.4)).view)
    second = draft(study._workspace.store, study.research(code=first.partition("\n")[2]).view)
    assert second.startswith("%%grd_research experiment --continue --run 2\n" + logs(0.4))
    assert second.count("# To fix after") == 1 and "run_001" not in second


@pytest.mark.parametrize("end", ["\n", "\r", "\r\n", "\x0c", "\u2028", "\\\n", "\0\n"])
def test_a_findings_text_stays_a_comment(study, end):
    view, text = study.research(code=logs(0.4)).view, f"a{end}print(1){end}    %time 1{end}"
    finding = view.findings[0].model_copy(update={"message": text, "fix": text, "snippet": text})
    view = replace(view, critique=view.critique.model_copy(update={"findings": (finding,)}))
    body = draft(study._workspace.store, view).partition("\n")[2]
    assert body.count("print(1)") == 3 and ast.dump(ast.parse(body)) == ast.dump(ast.parse(logs(0.4)))


def test_code_that_was_written_for_the_user_is_revised_for_them(study):
    view = study.research(code=logs(0.4)).view
    view = replace(view, run=view.run.model_copy(update={"recipe": Recipe(model="linear")}))
    *comments, command = draft(study._workspace.store, view).splitlines()
    assert command == "%grd_research --continue --run 1" and all(line.startswith("#") for line in comments)
