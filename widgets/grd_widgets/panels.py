"""A card with controls under it, which stays true through a reload of the page and a restart of the kernel.

In a cell the card is static HTML, since that is what a saved notebook keeps, and the controls are a widget in a second
output. A page that has been reloaded ignores updates to the static card, so from then on the widget shows a copy of the
card. After a restart the widget is dead, and panel.css puts one line in its place.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import Any

import ipywidgets
from IPython.display import DisplayHandle

from grd_jupyter.commands.results import Result
from grd_jupyter.execution.runner import Progress
from grd_jupyter.reports.render import as_magics, render
from grd_widgets.interrupts import Interrupted, explain

Bundle = dict[str, Any]

NOTHING = {"text/plain": "", "text/html": "<span></span>"}
_FIRST_PROGRESS_SECONDS = 0.3
"""A verb that ends sooner shows only its card, without a flicker before it."""
_PROGRESS_SECONDS = 0.25
"""Often enough to look alive, and far below the rate at which Jupyter drops messages."""
_ENDED = "The kernel has restarted since this card was made. Run `%load_ext grd_jupyter` and `{}` to use it again."
_ENDED_AT_WORK = (
    "The kernel restarted before this had finished. Run `%load_ext grd_jupyter` and `grd status` to see what was kept."
)


class _CardWidget(ipywidgets.Output):  # type: ignore[misc]
    on_reload: Callable[[], None] | None = None

    def get_state(self, key: object = None, drop_defaults: bool = False) -> Any:
        if key is None and self.on_reload:  # once a widget is open, only a new page asks for all of its state
            self.on_reload()
        return super().get_state(key, drop_defaults)

    def put(self, bundle: Bundle) -> None:
        self.outputs = ({"output_type": "display_data", "data": bundle, "metadata": {}},)


class Panel:
    """One that lives inside another widget. It may be used from any thread."""

    def __init__(self) -> None:
        self._card_widget, self._controls = _CardWidget(), ipywidgets.VBox().add_class("grd-controls")
        self.widget = ipywidgets.VBox([self._card_widget, self._controls])
        self._lock = threading.RLock()
        self._card, self._is_progress = NOTHING, False

    @property
    def is_shown(self) -> bool:
        return True

    @property
    def has_controls(self) -> bool:
        return bool(self._controls.children)

    def show(self, *results: Result, error: BaseException | None = None, more: Bundle | None = None) -> None:
        """One under the other."""
        bundles = [bundle_of(result) for result in results] + ([more] if more else [])
        if error:
            card = render("error.html.j2", message=explain(error), calm=isinstance(error, Interrupted))
            bundles.append({"text/html": card, "text/plain": explain(error)})
        html, text = ([bundle[kind] for bundle in bundles] for kind in ("text/html", "text/plain"))
        self.put({"text/html": "\n".join(html), "text/plain": "\n\n".join(text)} if bundles else NOTHING)

    def put(self, card: Bundle, *, is_progress: bool = False) -> None:
        with self._lock:
            self._card, self._is_progress = card, is_progress
            self._draw()

    def offer(self, controls: Any, command: str = "grd status", instead: str = "") -> None:
        """`command` brings the controls back after a restart. `instead` is shown where widgets cannot be."""
        with self._lock:
            self._controls.children = [controls]

    def offer_nothing(self) -> None:
        with self._lock:
            self._controls.children = []

    def _draw(self) -> None:
        self._card_widget.put(self._card)


class _Slot:
    """An output of the cell, which can be replaced later."""

    def __init__(self) -> None:
        self._handle = DisplayHandle()
        self.shown: Bundle | None = None

    def put(self, bundle: Bundle) -> None:
        if self.shown is None:
            self._handle.display(bundle, raw=True)
        elif bundle != self.shown:
            self._handle.update(bundle, raw=True)
        self.shown = bundle


class CellPanel(Panel):
    """One that is the output of the running cell. Each of its two outputs must first be used from the cell's thread."""

    def __init__(self) -> None:
        super().__init__()
        self.widget.add_class("grd-panel")
        self._static, self._live = _Slot(), _Slot()
        self._command, self._instead, self._was_reloaded = "grd status", "", False
        self._card_widget.on_reload = self._on_reload

    @property
    def is_shown(self) -> bool:
        return self._static.shown is not None

    def offer(self, controls: Any, command: str = "grd status", instead: str = "") -> None:
        with self._lock:
            super().offer(controls)
            self._command, self._instead = command, instead
            self._draw()

    def offer_nothing(self) -> None:
        with self._lock:
            super().offer_nothing()
            self._instead = ""
            if self.is_shown:
                self._draw()

    def _on_reload(self) -> None:
        with self._lock:
            self._was_reloaded = True
            self._card_widget.put(self._framed(is_copy=True))

    def _draw(self) -> None:
        if self._was_reloaded:
            self._card_widget.put(self._framed(is_copy=True))
        if self.has_controls or self._is_progress:
            self._static.put(self._framed(is_copy=False))
            self._live.put({**self.widget._repr_mimebundle_(), "text/plain": self._instead})
        else:
            self._static.put(self._card)
            if self._live.shown:
                self._live.put(NOTHING)

    def _framed(self, *, is_copy: bool) -> Bundle:
        ended = _ENDED_AT_WORK if self._is_progress else _ENDED.format(self._command)
        card = self._card["text/html"]
        html = render("panel.html.j2", card=card, ended=ended, is_copy=is_copy, is_progress=self._is_progress)
        return {**self._card, "text/html": html}


def bundle_of(result: Result) -> Bundle:
    return {"text/html": result._repr_html_(), "text/plain": as_magics(repr(result))}


def progress_in(panel: Panel) -> Callable[[Progress], None]:
    """Shows progress, in the caller's cell only if the caller's thread has already made the output."""
    caller, due = threading.current_thread(), time.monotonic() + _FIRST_PROGRESS_SECONDS

    def show_progress(progress: Progress) -> None:
        nonlocal due
        if time.monotonic() >= due and (panel.has_controls or threading.current_thread() is caller):
            due = time.monotonic() + _PROGRESS_SECONDS
            show_as_progress(panel, progress)

    return show_progress


def show_as_progress(panel: Panel, progress: Progress) -> None:
    card = {"text/html": render("progress.html.j2", progress=progress), "text/plain": f"{progress.stage}..."}
    panel.put(card, is_progress=True)
