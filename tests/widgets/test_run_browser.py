"""The run browser's order, pages and chart. test_browser.py clicks on it in JupyterLab."""

import pytest
from grd_widgets.browser import PAGE, Browser, ordered
from grd_widgets.panels import CellPanel
from helpers import grd
from hypothesis import given, settings
from hypothesis import strategies as st

from grd_jupyter.reports import run_chart
from grd_jupyter.study.state import Entry


def record(study, scores, **fields):
    first, hypothesis = len(study._workspace.store.state().runs) + 1, study._workspace.store.objective().hypothesis
    common = {"kind": "experiment", "status": "complete", "verdict": "PROCEED", "hypothesis": hypothesis} | fields
    runs = {f"run_{at:03d}_x": common | {"metrics": {"accuracy": score}} for at, score in enumerate(scores, first)}
    study._workspace.store.record({"type": "started", "runs": runs})


@pytest.fixture
def shown(monkeypatch):
    bundles = []
    monkeypatch.setattr("grd_widgets.panels._Slot.put", lambda _, bundle: bundles.append(bundle))
    return bundles


@pytest.mark.parametrize(("descending", "numbers"), [(True, [1000, 9, 999]), (False, [9, 1000, 999])])
def test_a_run_without_the_metric_comes_last_either_way(descending, numbers):
    runs = [
        Entry(name=f"run_{number:03d}_x", kind="experiment", status="complete", metrics=metrics)
        for number, metrics in ((9, {"r2": -1.0}), (999, {}), (1000, {"r2": 0.0}))
    ]
    assert [entry.number for entry in ordered(runs, "Metric", "r2", descending=descending)] == numbers
    assert [entry.number for entry in ordered(runs, "Run", "r2", descending=True)] == [1000, 999, 9]


def test_ten_thousand_runs_make_one_page_and_a_small_card(study, shown):
    record(study, [at * 7919 % 1000 / 1000 for at in range(10_000)])
    browser = Browser(study, CellPanel())
    browser.show(study.status())
    assert len(shown[0]["text/html"]) < 100_000 and len(shown[0]["text/plain"]) < 10_000
    browser._next.click()
    assert [row.entry.name for row in browser._rows] == [f"run_{9990 - at}_x" for at in range(PAGE)]
    for _ in range(2):  # a second click can arrive before the button is disabled
        browser._previous.click()
    assert browser._place.value.startswith("1 to 10 of 10,000")


def test_the_last_page_shows_only_what_is_left(study, shown):
    record(study, [0.5] * (PAGE + 1))
    browser = Browser(study, CellPanel())
    browser.show(study.status())
    browser._next.click()
    assert len(browser._body.children) == 1 and browser._next.disabled


def test_the_chart_holds_this_hypothesis_and_its_threshold(study):
    record(study, [250.0], hypothesis="another")
    record(study, [0.5, 0.9])
    chart = run_chart.chart(list(study._workspace.store.state().runs.values()), study._workspace.store.objective())
    assert [(point.entry.number, point.y) for point in chart.points] == [(2, run_chart.BOTTOM), (3, run_chart.TOP)]
    assert chart.goal[0] == (run_chart.TOP + run_chart.BOTTOM) / 2


@settings(derandomize=True, database=None)
@given(st.floats(-1e30, 1e30), st.floats(-1e30, 1e30))
def test_ticks_are_few_and_span_any_range(one, other):
    low, high = sorted((one, other))
    marks = run_chart.ticks(low, high)
    slack = (marks[-1] - marks[0]) * 1e-6
    assert 2 <= len(set(marks)) == len(marks) <= 8 and marks[0] - slack <= low and high <= marks[-1] + slack


def test_status_filters_by_verdict_state_hypothesis_and_text(study):
    record(study, [0.9], parameters={"depth": "3"}, decision="approve")
    record(study, [0.5], parameters={"depth": "5"}, verdict="REVISE_METHOD", hypothesis="Age matters")

    def numbers(**wanted):
        return [run["run"][4:7] for run in study.status(**wanted).runs]

    assert numbers(verdict="proceed") == numbers(state="approved") == numbers(text="DEPTH=3") == ["001"]
    assert numbers(hypothesis="age") == ["002"] and numbers(hypothesis="age", verdict="PROCEED") == []
    assert "depth=5" in grd(study.root, "status", "--verdict", "REVISE_METHOD").stdout
    assert "There is no state 'aproved'" in grd(study.root, "status", "--state", "aproved").stderr
