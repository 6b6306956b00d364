from hypothesis import given, settings
from hypothesis import strategies as st

from grd_jupyter.execution.runner import Progress
from grd_jupyter.task_plans.board import Board
from grd_jupyter.task_plans.monitor import Monitor


def play(needs, endings):
    board, order = Board(needs), []
    while task := board.take():
        order.append(task)
        board.finish(task, endings.get(task, "DONE"))
    return board, order


@st.composite
def graphs(draw):
    names = [f"t{at}" for at in range(draw(st.integers(1, 10)))]
    needs = {
        name: draw(st.lists(st.sampled_from(names[:at]), max_size=3)) if at else [] for at, name in enumerate(names)
    }
    return needs, draw(st.dictionaries(st.sampled_from(names), st.sampled_from(["BLOCKED", "NEEDS_CONTEXT"])))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(graphs())
def test_a_task_runs_once_and_only_after_all_that_it_needs_is_done(graph):
    needs, endings = graph
    board, order = play(needs, endings)
    assert len(order) == len(set(order))
    for task, its in needs.items():
        met = all(board.status[need] == "DONE" for need in its)
        if task in order:
            assert met and all(order.index(need) < order.index(task) for need in its)
        else:
            assert board.aborted or (board.status[task] == "SKIPPED" and not met)
    board.reopen([task for task in order if task in endings])
    while task := board.take():
        board.finish(task, "DONE")
    assert set(board.status.values()) == {"DONE"} and not board.aborted


def test_the_plan_aborts_only_when_over_half_of_the_critical_path_is_blocked():
    needs = {"a": [], "b": ["a"], "c": ["b"], "d": ["c"], "x": [], "y": ["x"]}
    assert not play(needs, {"c": "BLOCKED"})[0].aborted
    assert not play(needs, {"x": "BLOCKED"})[0].aborted
    assert not play(needs, {"a": "NEEDS_CONTEXT"})[0].aborted
    board, order = play(needs, {"b": "BLOCKED"})
    assert board.aborted and order == ["a", "b", "x"]


def notices(memory, busy):
    monitor = Monitor(stall_seconds=5)
    for second, megabytes in enumerate(memory):
        monitor.observe(Progress("run", seconds=second, memory=megabytes * 10**6, cpu_seconds=second * busy))
    return set(monitor.notices)


def test_a_leak_and_a_stall_are_told_from_loading_and_working():
    assert notices([200, 900, 1500, 1500, 1500, 1500, 1500, 1500, 1500], busy=1) == set()
    assert notices([200, 300, 400, 500, 200, 300, 400, 500, 200], busy=1) == set()
    assert notices(range(200, 1000, 100), busy=1) == {"memory"}
    assert notices([200] * 7, busy=0.01) == {"stall"}


def test_memory_that_imports_take_is_no_leak():
    monitor = Monitor(stall_seconds=5)
    for second in range(10):
        monitor.observe(Progress("run", seconds=second, memory=second * 10**8, cpu_seconds=second, imports=second * 99))
    assert not monitor.notices
