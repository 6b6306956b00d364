"""One output that shows progress and becomes the card, and a second one for the buttons.

The card is static HTML, because an output that holds a widget shows only an error after a restart and a reload.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import Any

from IPython.display import DisplayHandle

from grd_jupyter.commands.results import Result
from grd_jupyter.errors import GrdError
from grd_jupyter.execution.runner import Progress
from grd_jupyter.reports.render import as_magics, render

NOTHING = {"text/plain": "", "text/html": "<span></span>"}
_FIRST_PROGRESS_SECONDS = 0.3
"""A verb that ends sooner shows only its card, without a flicker before it."""
_PROGRESS_SECONDS = 0.25
"""Often enough to look alive, and far below the rate at which Jupyter drops messages."""


class Interrupted(KeyboardInterrupt):
    """Stops Run All as any interrupt does, without a traceback through our own code."""

    def _render_traceback_(self) -> list[str]:
        return ["KeyboardInterrupt"]


def explain(error: BaseException) -> str:
    expected = isinstance(error, GrdError | Interrupted)
    return as_magics(str(error)) if expected else f"{type(error).__name__}: {error}"


class Slot:
    """An output that can be replaced later, from any thread."""

    def __init__(self) -> None:
        self._handle: DisplayHandle | None = DisplayHandle()
        self._lock = threading.Lock()
        self.used = False

    def put(self, bundle: dict[str, Any]) -> None:
        with self._lock:
            if self._handle is None:
                return
            if self.used:
                self._handle.update(bundle, raw=True)
            else:
                self._handle.display(bundle, raw=True)
            self.used = True

    def take_over(self) -> Slot:
        """A new slot for the same output. Whatever is put into this one from now on is dropped."""
        heir = Slot()
        with self._lock:
            heir._handle, heir.used, self._handle = self._handle, self.used, None
        return heir

    def put_card(self, *results: Result, error: BaseException | None = None) -> None:
        """One under the other."""
        html = [result._repr_html_() for result in results]
        text = [as_magics(repr(result)) for result in results]
        if error:
            html.append(render("error.html.j2", message=explain(error)))
            text.append(explain(error))
        self.put({"text/html": "\n".join(html), "text/plain": "\n\n".join(text)})

    def put_widget(self, widget: Any, instead: str) -> None:
        self.put({**widget._repr_mimebundle_(), "text/plain": instead})

    def put_error(self, error: BaseException) -> None:
        self.put_card(error=error)


def progress_in(slot: Slot) -> Callable[[Progress], None]:
    """Shows progress, in the caller's cell only if the caller's thread has already made the output."""
    caller, due = threading.current_thread(), time.monotonic() + _FIRST_PROGRESS_SECONDS

    def show_progress(progress: Progress) -> None:
        nonlocal due
        if time.monotonic() >= due and (slot.used or threading.current_thread() is caller):
            due = time.monotonic() + _PROGRESS_SECONDS
            slot.put({"text/html": render("progress.html.j2", progress=progress), "text/plain": f"{progress.stage}..."})

    return show_progress
