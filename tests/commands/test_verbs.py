"""What every verb keeps to: options that match its keywords, numpydoc, typed results and a light import."""

import inspect
import json
import subprocess
import sys
from dataclasses import fields
from typing import get_args

import pytest
from helpers import logs
from pydantic import TypeAdapter

from grd_jupyter import Study
from grd_jupyter.commands.results import Key
from grd_jupyter.commands.verbs import VERBS


@pytest.mark.parametrize("name", VERBS)
def test_each_field_of_the_options_is_a_documented_keyword(name):
    method = getattr(Study, name)
    keywords = list(inspect.signature(method).parameters)[1:]
    assert sorted(keywords) == sorted(field.name for field in fields(VERBS[name].options))
    assert all(f"\n{keyword} : " in method.__doc__ for keyword in keywords)
    assert "\nReturns\n-------\n" in method.__doc__ and "\nExamples\n--------\n" in method.__doc__


def test_the_help_loads_no_heavy_library():
    code = "import sys; from grd_jupyter.commands.cli import main; main(['--help']); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert not {"pandas", "numpy", "pydantic", "jinja2", "yaml", "psutil", "filelock"} & set(done.stdout.split())


def test_every_json_key_is_a_declared_attribute_with_the_same_value(study):
    (study.root / "a.py").write_text(logs(0.8))
    results = [
        study.eval_plan("01-model"),
        study.explore("data.csv"),
        study.objective(),
        study.research(code=logs(0.9)),
        study.research(script="a.py"),
        study.critic(1),
        study.critic(1, dry_run=True),
        study.evaluate(1),
        study.compare(1, 2),
        study.reproduce(1),
        study.report(1),
        study.decide("approve", run=1),
        study.graduate(1),
        study.status(),
        study.eval_plan("01-model"),
        study.eval_run("01-model", dry_run=True),
        study.benchmark("add", "paper-2020"),
        study.benchmark("list"),
        study.benchmark("report"),
        study.run_plan(text="tasks:\n  - id: one\n    script: a.py\n"),
    ]
    for result in results:
        for key, value in result.to_json().items():
            declared = getattr(type(result), key)
            assert isinstance(declared, Key)
            TypeAdapter(*get_args(declared.__orig_class__)).validate_json(json.dumps(value), strict=True)
            assert getattr(result, key) == value
        assert not hasattr(result, "no_such_key")
