"""The run browser: the status card, a table of runs, and below it the run or the comparison that was asked for.

Sorting and paging happen in the kernel and refill one page of widgets, so the front end never holds more.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any

import ipywidgets

from grd_jupyter.commands.api import Study
from grd_jupyter.commands.results import Result
from grd_jupyter.commands.status import StatusResult
from grd_jupyter.reports.render import as_magics, render
from grd_jupyter.reports.run_chart import chart, leading_metric
from grd_jupyter.study.state import Entry
from grd_widgets.controls import Controls
from grd_widgets.slots import NOTHING, Slot

PAGE = 10
_WIDTHS = {"Run": 250, "Verdict": 160, "Metric": 120, "Time": 70, "State": 160}
"""In pixels, as in status.css."""


def ordered(runs: Iterable[Entry], column: str, metric: str | None, *, descending: bool) -> list[Entry]:
    """Runs with no value in the column come last, whichever way it is sorted."""
    keys: dict[str, Callable[[Entry], Any]] = {
        "Run": lambda entry: entry.number,
        "Verdict": lambda entry: entry.verdict,
        "Metric": lambda entry: entry.metrics.get(metric or ""),
        "Time": lambda entry: entry.seconds,
        "State": lambda entry: entry.standing,
    }
    key, latest_first = keys[column], list(runs)[::-1]
    valued = sorted((entry for entry in latest_first if key(entry) is not None), key=key, reverse=descending)
    return valued + [entry for entry in latest_first if key(entry) is None]


def _fixed(pixels: int) -> dict[str, str]:
    return {"width": f"{pixels}px", "flex": "none"}


def _button(text: str, pixels: int, action: Callable[[], None]) -> Any:
    button = ipywidgets.Button(description=text, layout=_fixed(pixels))
    button.on_click(lambda _: action())
    return button


class _Row:
    def __init__(self, on_open: Callable[[str], None], on_tick: Callable[[str, bool], None]) -> None:
        self._run, self._filling = "", False
        self._tick = ipywidgets.Checkbox(indent=False, tooltip="Tick two runs to compare them", layout=_fixed(28))
        self._tick.observe(lambda change: None if self._filling else on_tick(self._run, change.new), "value")
        self._name = _button("", _WIDTHS["Run"], lambda: on_open(self._run))
        self._rest = ipywidgets.HTML(layout={"flex": "none"})
        self.widget = ipywidgets.HBox([self._tick, self._name, self._rest], layout={"overflow": "visible"})

    def fill(self, entry: Entry, metric: str | None, *, ticked: bool, opened: bool) -> None:
        self._run, self._filling = entry.name, True
        self._tick.value = ticked
        self._filling = False
        self._name.description = self._name.tooltip = entry.name
        self._rest.value = render("status_row.html.j2", entry=entry, metric=metric)
        self.widget._dom_classes = ("grd-line", "grd-open") if opened else ("grd-line",)  # noqa: SLF001


class Browser:
    def __init__(self, study: Study, card: Slot) -> None:
        self._study, self._card = study, card
        self._detail, self._below = Slot(), Slot()
        self._column, self._descending, self._page = "Run", True, 0
        self._ticked: list[str] = []
        self._opened: str | None = None
        self._rows: list[_Row] = []
        self._titles = {
            column: _button(column, width, functools.partial(self._sort, column)) for column, width in _WIDTHS.items()
        }
        self._body = ipywidgets.VBox(layout={"overflow": "visible"})
        self._previous = _button("Previous", 90, lambda: self._turn(-1))
        self._next = _button("Next", 90, lambda: self._turn(1))
        self._place = ipywidgets.Label()

    def show(self, status: StatusResult) -> None:
        self._load(status)
        titles = ipywidgets.HBox(
            [ipywidgets.Box(layout=_fixed(28)), *self._titles.values()], layout={"overflow": "visible"}
        )
        titles.add_class("grd-line").add_class("grd-titles")
        table = ipywidgets.VBox([titles, self._body, ipywidgets.HBox([self._previous, self._next, self._place])])
        table.layout.width = "860px"
        Slot().put_widget(table.add_class("grd-browser"), "To open a run: %grd_decide --run NUMBER")
        # A click cannot add an output to the cell, so the two that it will fill are made now.
        self._detail.put(NOTHING)
        self._below.put(NOTHING)

    def _load(self, status: StatusResult) -> None:
        view = status.view
        self._runs = list(view.state.runs.values())
        self._metric = leading_metric(self._runs, view.objective)
        self._card.put(
            {
                "text/html": render(
                    "status.html.j2", view=view, chart=chart(self._runs, view.objective), browsing=True
                ),
                "text/plain": as_magics(render("status.txt.j2", view=view, browsing=True).rstrip()),
            }
        )
        self._fill()

    def _fill(self) -> None:
        runs, first = ordered(self._runs, self._column, self._metric, descending=self._descending), self._page * PAGE
        page = runs[first : first + PAGE]
        self._rows += [_Row(self._open, self._tick) for _ in page[len(self._rows) :]]
        for row, entry in zip(self._rows, page, strict=False):
            row.fill(entry, self._metric, ticked=entry.name in self._ticked, opened=entry.name == self._opened)
        self._body.children = [row.widget for row in self._rows[: len(page)]]
        for column, title in self._titles.items():
            text = self._metric if column == "Metric" and self._metric else column
            if column == self._column:
                text += " ▾" if self._descending else " ▴"
            title.description = text
        self._previous.disabled, self._next.disabled = first == 0, first + PAGE >= len(runs)
        paged = len(runs) > PAGE
        self._previous.layout.display = self._next.layout.display = None if paged else "none"
        place = f"{first + 1:,} to {first + len(page):,} of {len(runs):,}. " if paged else ""
        self._place.value = f"{place}Click a run to open it, or tick two to compare them."

    def _sort(self, column: str) -> None:
        self._descending = not self._descending if column == self._column else True
        self._column, self._page = column, 0
        self._fill()

    def _turn(self, pages: int) -> None:
        self._page = min(max(self._page + pages, 0), math.ceil(len(self._runs) / PAGE) - 1)
        self._fill()

    def _open(self, run: str) -> None:
        self._opened, self._ticked = run, []
        self._present(lambda: self._study.decide(run=run))

    def _tick(self, run: str, ticked: bool) -> None:
        self._ticked = [other for other in self._ticked if other != run]
        if ticked:
            self._ticked = [*self._ticked[-1:], run]
        if len(self._ticked) == 2:
            earlier, later = (entry.name for entry in self._runs if entry.name in self._ticked)
            self._opened = None
            self._present(lambda: self._study.compare(earlier, later))

    def _present(self, call: Callable[[], Result]) -> None:
        # New handles on the same outputs, so that a run started from the last card cannot write over this one.
        self._detail, self._below = self._detail.take_over(), self._below.take_over()
        self._fill()
        try:
            result = call()
            self._detail.put_card(result)
            Controls(self._study, self._detail, self._below, lambda: self._load(self._study.status())).offer(result)
        except Exception as error:  # otherwise it would show in the log console only
            self._detail.put_error(error)
            self._below.put(NOTHING)
