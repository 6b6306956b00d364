"""Parameters arrive as they were given, and one that would have no effect is refused."""

import datetime
import pickle
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import logs, write_notebook
from hypothesis import given, settings
from hypothesis import strategies as st

from grd_jupyter import GrdError, parameters
from grd_jupyter.execution.parameters import check_names, expression
from grd_jupyter.execution.source import Cell, Source

VALUES = [
    *(None, float("nan"), -float("inf"), 'it\'s "quoted"\n\\ é {x} $y', r"C:\new\t", b"\x00"),
    *((1,), (64, (32, "a")), {1, 2}, {1: "a", (2, 3): [None]}, range(3)),
    *(np.int64(3), np.float32(0.1), np.float64("nan"), np.False_, np.str_("a"), np.datetime64("2024-02-29")),
    *(np.arange(3), np.eye(2, dtype="float32"), np.empty((0, 3)), np.timedelta64(3, "D"), np.array(5)),
    *(datetime.date(2024, 2, 29), datetime.datetime(2024, 1, 1, 3, tzinfo=datetime.UTC), datetime.timedelta(days=2)),
    *(Path('it\'s a "path"'), PureWindowsPath(r"C:\new\t")),
]


def notebook(*cells, declared=None):
    first = (Cell(declared, tags=("parameters",)),) if declared else ()
    return Source((*first, *map(Cell, cells)), Path())


@pytest.mark.parametrize("kind", ["notebook", "script"])
def test_values_arrive_as_given(study, kind):
    values = {f"p{at}": value for at, value in enumerate(VALUES)}
    save = f"import pickle\nwith open('got', 'wb') as file: pickle.dump([given[n] for n in {list(values)}], file)\n"
    if kind == "script":
        (study.root / "a.py").write_text("import grd_jupyter\ngiven = grd_jupyter.parameters()\n" + save + logs(1))
    else:
        write_notebook(
            study.root / "a.ipynb", "given = globals()", save, logs(1), parameters=" = ".join(values) + " = 0"
        )
    result = study.research(**{kind: "a.py" if kind == "script" else "a.ipynb"}, parameters=values)
    assert result.status == "complete"
    arrived = pickle.loads((study.root / "got").read_bytes())
    assert [(type(value), repr(value)) for value in arrived] == [(type(value), repr(value)) for value in VALUES]
    assert yaml.safe_load((study.root / result.path / "config.yaml").read_text())["parameters"]["p4"] == r"C:\new\t"


_LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary() | st.dates()


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.recursive(_LEAVES, lambda x: st.lists(x) | st.tuples(x) | st.dictionaries(st.integers(), x), max_leaves=8))
def test_an_expression_rebuilds_its_value(value):
    assert repr(eval(expression(value), {})) == repr(value)


@pytest.mark.parametrize("value", [pd.DataFrame(), [object()], len, np.dtype("int8"), np.zeros(1, dtype="i4,f4")])
def test_a_value_that_cannot_be_rebuilt_is_refused(value):
    with pytest.raises(GrdError, match="save anything else to a file"):
        expression(value)


def test_a_huge_value_is_refused_before_it_fills_the_record():
    with pytest.raises(GrdError, match="to a file"):
        expression(np.zeros(1_000_000))


@pytest.mark.parametrize(
    "declared",
    [
        's = "a=b"',
        "s = dict(a=1)",
        's: Literal["a"] = "a"',
        "s: int | None = None",
        "s = 1 # x=2",
        "t, s = 1, 2",
        "%env A=1\ns = 1",
    ],
)
def test_every_way_to_declare_a_parameter_counts(declared):
    source = notebook("print(s)", declared=declared)
    check_names(source, {"s": 1})
    with pytest.raises(GrdError, match="no parameter 'a'"):
        check_names(source, {"a": 1})


def test_a_mistyped_name_gets_the_nearest():
    with pytest.raises(GrdError, match=r"Did you mean max_depth\?"):
        check_names(notebook("print(max_depth)", declared="max_depth = 3"), {"max_dept": 1})


@pytest.mark.parametrize(
    ("source", "place"),
    [
        (notebook("b = 0\na = 1\nprint(a)"), "cell 1, line 2"),
        (notebook("pass", "a = 5", declared="a = 1"), "cell 3, line 1"),
        (notebook("for a in (1, 2): pass", declared="a = 1"), "cell 2, line 1"),
        (notebook("%%time\na = 2", declared="a = 1"), "cell 2, line 2"),
    ],
)
def test_a_parameter_that_would_be_overwritten_is_refused(source, place):
    with pytest.raises(GrdError, match=f"overwritten: {place}"):
        check_names(source, {"a": 2})


@pytest.mark.parametrize(
    "later", ["a = int(a)", "def f():\n    a = 3", "if a is None:\n    a = 3", "a: int", "b = [a for a in 'xy']"]
)
def test_code_that_keeps_the_value_is_not_an_overwrite(study, later):
    write_notebook(study.root / "a.ipynb", later, logs("a"), parameters="a = None")
    assert study.research(notebook="a.ipynb", parameters={"a": 2}).metrics == {"accuracy": 2}


def test_without_a_parameters_cell_a_name_that_is_only_read_is_injected(study):
    assert study.research(code=logs("depth / 10"), parameters={"depth": 8}).metrics == {"accuracy": 0.8}


@pytest.mark.parametrize(
    ("code", "name", "said"),
    [
        ("print(1)", "depth", "would never see"),
        ("grd_jupyter.parameters()['depth']", "dept", "Did you mean depth"),
        ("grd_jupyter.parameters()", "max-depth", "Python name"),
    ],
)
def test_a_script_must_read_its_parameter(code, name, said):
    with pytest.raises(GrdError, match=said):
        check_names(Source((Cell(code),), Path(), is_script=True), {name: 1})


def test_seed_data_path_and_output_dir_are_always_injected(study):
    code = "import pathlib\npathlib.Path(output_dir, 'seen').write_text(f'{random_seed} {open(data_path).read(2)}')"
    write_notebook(study.root / "deep/er/a.ipynb", code, parameters="random_seed = 0")
    result = study.research(notebook="deep/er/a.ipynb")
    assert (study.root / result.path / "outputs/seen").read_text() == "42 x0"


@pytest.mark.parametrize("seed", [-1, 2**32, "seven", 1.5])
def test_a_bad_seed_is_refused_and_makes_no_run(study, seed):
    with pytest.raises(GrdError, match="whole number"):
        study.research(code=logs(1), parameters={"random_seed": seed})
    assert not (study.root / "experiments").exists()


def test_outside_a_run_a_script_gets_its_defaults():
    assert parameters(depth=3) == {"random_seed": 42, "depth": 3}
