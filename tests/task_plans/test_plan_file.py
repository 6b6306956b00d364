import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planned import calls, plan, task

from grd_jupyter import GrdError
from grd_jupyter.task_plans.plan import parse_plan

TYPED = """\
budget_seconds: 3600
tasks:
  - {id: 1, script: prepare.py}
  - id: train
    notebook: train.ipynb
    needs: 1
    grid: {depth: [2, None], rate: [1e-3, "1e-3"]}
"""


@pytest.mark.parametrize("text", [TYPED, "\ufeff" + TYPED.replace("\n", "\r\n"), "---\n" + TYPED])
def test_a_plan_is_read_as_people_type_it(text):
    train = parse_plan(text, "plan.yaml").tasks[1]
    assert train.needs == ("1",)
    assert train.points() == [{"depth": depth, "rate": rate} for depth in (2, None) for rate in (0.001, "1e-3")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no list of tasks"),
        ("- {id: a, script: a.py}", "has no list of tasks"),
        ("tasks:\n  a: {script: a.py}", "has no list of tasks"),
        ("tasks: []", "line 1: tasks"),
        ("tasks:\n- {id: a, script: a.py}\n- {id: a, script: b.py}", "line 3: two tasks have the id 'a'"),
        ("tasks:\n- {id: train, script: a.py}\n- {id: b, script: a.py, needs: [trian]}", "line 3.*Did you mean train"),
        ("tasks:\n- {id: a, script: a.py, needs: b}\n- {id: b, script: a.py, needs: a}", "cycle.*a needs b needs a"),
        ("tasks:\n- {id: a, script: a.py, needs: a}", "cycle"),
        ("tasks:\n- {id: a, script: a.py, need: b}", "line 2: unknown key 'need'. Did you mean needs"),
        ("tasks:\n- {id: a}", "line 2: task 'a' has nothing to run"),
        ("tasks:\n- {id: a, script: a.py, notebook: b.ipynb}", "has script and notebook"),
        ("tasks:\n- {id: a, script: a.py, grid: {x: []}}", "no values for x"),
        ("tasks:\n- {id: a, script: a.py, grid: {x: 3}}", "x is '3'. It should be a valid list"),
        ("retries: 3\ntasks:\n- {id: a, script: a.py}", "line 1: retries is '3'"),
        ("shares: {tasks: 95%}\ntasks:\n- {id: a, script: a.py}", "add up to 110%"),
        (f"tasks:\n- {{id: a, script: a.py, grid: {{x: {list(range(101))}, y: {list(range(100))}}}}}", "10,100 points"),
        ("tasks:\n\t- {id: a}", "line 2: not valid YAML"),
        ("tasks: !!python/object/apply:os.getpid []", "not valid YAML"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, message):
    with pytest.raises(GrdError, match=message):
        parse_plan(text, "plan.yaml")


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"id": "b", "script": "gone.py"}, "Task 'b': Cannot read .*gone.py"),
        (task("b", "import grd_jupyter\ngrd_jupyter.parameters()['depth']", grid={"dept": [1]}), "Did you mean depth"),
        ({"id": "b", "prompt": "Count the rows"}, "Pass --claude"),
        ({"id": "b", "baseline": "forest"}, "not built in"),
    ],
)
def test_a_fault_in_any_task_is_refused_before_anything_runs(study, bad, message):
    with pytest.raises(GrdError, match=message):
        study.run_plan(plan(study, task("a"), dict(bad)))
    assert calls(study) == [] and not (study.root / ".planning/plans").exists()


_WORDS = st.sampled_from(["id", "script", "needs", "grid", "tasks", "shares", "prompt", "a", "b", "", "1e9", "None"])
_VALUES = st.recursive(
    _WORDS | st.integers() | st.floats(), lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_WORDS, inner)
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.dictionaries(_WORDS, _VALUES), max_size=3).map(lambda tasks: f"tasks: {tasks}") | st.text())
def test_any_text_is_a_plan_or_a_refusal(text):
    with contextlib.suppress(GrdError):
        assert parse_plan(text, "plan.yaml").size >= 1
