"""One row of the run browser. It is refilled and not replaced, so that it keeps the keyboard's focus."""

from __future__ import annotations

import html
from collections.abc import Callable
from typing import Any

import ipywidgets

from grd_jupyter.reports.render import render
from grd_jupyter.study.state import Entry
from grd_widgets.buttons import NO_MATH

TICK = {"width": "28px", "flex": "none"}
WIDTHS = {
    "Run": {"width": "140px", "flex": "1 1 140px"},
    "Verdict": {"width": "152px", "flex": "none"},
    "Metric": {"width": "80px", "flex": "none"},
    "Time": {"width": "56px", "flex": "none"},
    "State": {"width": "132px", "flex": "none"},
}
"""As in status.css."""


def link_button(text: str, layout: dict[str, str], action: Callable[[], None]) -> Any:
    button = ipywidgets.Button(description=text, layout=layout)
    button.on_click(lambda _: action())
    return button


class RunRow:
    entry: Entry

    def __init__(
        self, on_open: Callable[[Entry], None], on_tick: Callable[[Entry, bool], None], on_fold: Callable[[Entry], None]
    ) -> None:
        self._filling = False
        self._tick = ipywidgets.Checkbox(indent=False, tooltip="Tick two runs to compare them", layout=TICK)
        self._tick.observe(lambda change: None if self._filling else on_tick(self.entry, change.new), "value")
        self._name = link_button("", WIDTHS["Run"], lambda: on_open(self.entry))
        self._cells, self._parameters = ipywidgets.HTML(layout={"flex": "none"}), ipywidgets.HTML()
        self._points = link_button("", {"width": "auto", "flex": "none"}, lambda: on_fold(self.entry))
        more = ipywidgets.HBox([self._parameters, self._points]).add_class("grd-more")
        self.widget = ipywidgets.VBox([ipywidgets.HBox([self._tick, self._name, self._cells]), more])

    def fill(self, entry: Entry, metric: str | None, parameters: str, *, ticked: bool) -> None:
        self.entry, self._filling = entry, True
        self._tick.value = ticked
        self._filling = False
        self._name.description = self._name.tooltip = entry.name
        self._cells.value = render("status_row.html.j2", entry=entry, metric=metric)
        self._parameters.value = f'<span class="{NO_MATH}">{html.escape(parameters)}</span>'
        self._parameters.layout.display = None if parameters else "none"

    def mark(self, *, is_open: bool, is_point: bool) -> None:
        classes = {"grd-line": True, "grd-open": is_open, "grd-point": is_point and not is_open}
        for name, applies in classes.items():
            (self.widget.add_class if applies else self.widget.remove_class)(name)

    def offer_points(self, count: int, *, are_shown: bool) -> None:
        """The other points of the sweep that this run leads."""
        points = f"{count:,} other point{'s' * (count != 1)}"
        self._points.description = f"Hide the sweep's {points}" if are_shown else f"Show the sweep's {points}"
        self._points.layout.display = None if count else "none"
