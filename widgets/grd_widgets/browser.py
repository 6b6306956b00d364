"""The run browser: the status card, filters, a table of runs, and below it the run or the comparison asked for.

Filtering, sorting and paging happen in the kernel and refill one page of widgets, so the front end never holds more.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from textwrap import shorten
from typing import Any

import ipywidgets

from grd_jupyter.commands.api import Study
from grd_jupyter.commands.results import Result
from grd_jupyter.commands.status import StatusResult
from grd_jupyter.reports.render import as_magics, render
from grd_jupyter.reports.run_chart import chart, leading_metric
from grd_jupyter.reports.run_list import STATES, VERDICTS, fold_sweeps
from grd_jupyter.study.state import Entry
from grd_widgets import buttons
from grd_widgets.browser_rows import TICK, WIDTHS, RunRow, link_button
from grd_widgets.controls import Controls
from grd_widgets.panels import Panel

PAGE = 10


def ordered(runs: Iterable[Entry], column: str, metric: str | None, *, descending: bool) -> list[Entry]:
    """Runs with no value in the column come last, whichever way it is sorted."""
    keys: dict[str, Callable[[Entry], Any]] = {
        "Run": lambda entry: entry.number,
        "Verdict": lambda entry: entry.shown_verdict,
        "Metric": lambda entry: entry.metrics.get(metric or ""),
        "Time": lambda entry: entry.seconds,
        "State": lambda entry: entry.standing,
    }
    key, latest_first = keys[column], list(runs)[::-1]
    valued = sorted((entry for entry in latest_first if key(entry) is not None), key=key, reverse=descending)
    return valued + [entry for entry in latest_first if key(entry) is None]


class Browser:
    def __init__(self, study: Study, panel: Panel) -> None:
        self._study, self._panel = study, panel
        self._column, self._descending, self._page = "Run", True, 0
        self._ticked: list[str] = []
        self._opened: str | None = None
        self._unfolded: set[str] = set()
        self._rows: list[RunRow] = []
        self._titles = {
            column: link_button(column, layout, functools.partial(self._sort, column))
            for column, layout in WIDTHS.items()
        }
        self._body, self._detail = ipywidgets.VBox(layout={"overflow": "visible"}), ipywidgets.VBox()
        self._previous = link_button("Previous", {"width": "90px"}, lambda: self._turn(-1))
        self._next = link_button("Next", {"width": "90px"}, lambda: self._turn(1))
        self._place = ipywidgets.HTML()

    def show(self, status: StatusResult) -> None:
        self._wanted = status.wanted
        self._load(status)
        titles = ipywidgets.VBox([ipywidgets.HBox([ipywidgets.Box(layout=TICK), *self._titles.values()])])
        table = ipywidgets.VBox([titles.add_class("grd-line").add_class("grd-titles"), self._body])
        footer = buttons.row(self._previous, self._next, self._place)
        browser = ipywidgets.VBox([self._filters(), table.add_class("grd-runs"), footer]).add_class("grd-browser")
        self._panel.offer(ipywidgets.VBox([browser, self._detail]), instead="To open a run: %grd_decide --run NUMBER")

    def _filters(self) -> Any:
        wanted = self._wanted
        hypotheses = dict.fromkeys(filter(None, [wanted.hypothesis, *(each.hypothesis for each in self._listing.runs)]))
        text = ipywidgets.Text(wanted.text, placeholder="Filter by name or parameter", layout={"flex": "2 1 180px"})
        fields = {"text": text}
        for name, values in (("verdict", VERDICTS), ("state", STATES), ("hypothesis", hypotheses)):
            options = [(f"Any {name}", ""), *((shorten(value, 60, placeholder="…"), value) for value in values)]
            layout = {"flex": "1 1 120px", "width": "120px"}
            fields[name] = ipywidgets.Dropdown(options=options, value=getattr(wanted, name), layout=layout)
        for name, field in fields.items():
            field.observe(functools.partial(self._filter, name), "value")
        return buttons.row(*fields.values())

    def _load(self, status: StatusResult) -> None:
        view, self._listing = status.view, status.listing
        self._metric = leading_metric(self._listing.runs, view.objective)
        values = {"view": view, "listing": self._listing, "listed": self._listing.matching(self._wanted)}
        html = render("status.html.j2", **values, chart=chart(self._listing.runs, view.objective), browsing=True)
        text = as_magics(render("status.txt.j2", **values, browsing=True).rstrip())
        self._panel.put({"text/html": html, "text/plain": text})
        self._fill()

    def _lines(self) -> tuple[list[Entry], dict[str, list[Entry]]]:
        """The runs to list, in order, and the other points of each sweep whose winner is among them."""
        runs = ordered(self._listing.matching(self._wanted), self._column, self._metric, descending=self._descending)
        folded = fold_sweeps(runs)
        under_another = {point.name for points in folded.values() for point in points}
        lines: list[Entry] = []
        for entry in (entry for entry in runs if entry.name not in under_another):
            lines += [entry, *folded.get(entry.name, ())] if entry.task in self._unfolded else [entry]
        return lines, folded

    def _fill(self) -> None:
        lines, folded = self._lines()
        self._page = min(max(self._page, 0), max(math.ceil(len(lines) / PAGE) - 1, 0))
        first = self._page * PAGE
        page = lines[first : first + PAGE]
        self._rows += [RunRow(self._open, self._tick, self._fold) for _ in page[len(self._rows) :]]
        for row, entry in zip(self._rows, page, strict=False):
            row.fill(entry, self._metric, self._listing.differences(entry), ticked=entry.name in self._ticked)
            row.mark(is_open=entry.name == self._opened, is_point=entry.swept and entry.name not in folded)
            row.offer_points(len(folded.get(entry.name, ())), are_shown=entry.task in self._unfolded)
        self._body.children = [row.widget for row in self._rows[: len(page)]]
        for column, title in self._titles.items():
            text = self._metric if column == "Metric" and self._metric else column
            title.tooltip = f"Sort by {text}"
            if column == self._column:
                text += " ▾" if self._descending else " ▴"
            title.description = text
        self._previous.disabled, self._next.disabled = first == 0, first + PAGE >= len(lines)
        paged = len(lines) > PAGE
        self._previous.layout.display = self._next.layout.display = None if paged else "none"
        place = f"{first + 1:,} to {first + len(page):,} of {len(lines):,}. " if paged else ""
        advice = "Click a run to open it, or tick two to compare them." if lines else "No run passes these filters."
        self._place.value = place + advice

    def _filter(self, name: str, change: Any) -> None:
        self._wanted, self._page = replace(self._wanted, **{name: change.new}), 0
        self._fill()

    def _sort(self, column: str) -> None:
        self._descending = not self._descending if column == self._column else True
        self._column, self._page = column, 0
        self._fill()

    def _turn(self, pages: int) -> None:
        self._page += pages
        self._fill()

    def _fold(self, entry: Entry) -> None:
        self._unfolded ^= {entry.task}
        self._fill()

    def _open(self, entry: Entry) -> None:
        self._opened, self._ticked = entry.name, []
        self._present(lambda: self._study.decide(run=entry.name))

    def _tick(self, entry: Entry, ticked: bool) -> None:
        others = [other for other in self._ticked if other != entry.name]
        self._ticked = [*others[-1:], entry.name] if ticked else others
        if len(self._ticked) == 2:
            earlier, later = (each.name for each in self._listing.runs if each.name in self._ticked)
            self._opened = None
            self._present(lambda: self._study.compare(earlier, later))
        elif self._opened is None:
            self._detail.children = []

    def _present(self, call: Callable[[], Result]) -> None:
        panel = Panel()  # a new one, so that a run started from the last card cannot write over this one
        self._fill()
        try:
            Controls(self._study, panel, lambda: self._load(self._study.status())).present(call())
        except Exception as error:  # otherwise it would show in the log console only
            panel.show(error=error)
        self._detail.children = [panel.widget]
