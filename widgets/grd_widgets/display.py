"""One output that shows progress and becomes the card, and a second one for the buttons.

The card is static HTML, because an output that holds a widget shows only an error after a restart and a reload.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import Any

from IPython.display import DisplayHandle

from grd_jupyter.commands.api import Study
from grd_jupyter.commands.results import Result, RunResult, StatusResult
from grd_jupyter.errors import GrdError
from grd_jupyter.execution.runner import Progress
from grd_jupyter.reports.render import as_magics, render

NOTHING = {"text/plain": "", "text/html": "<span></span>"}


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

    def put_card(self, result: Result) -> None:
        self.put({"text/html": result._repr_html_(), "text/plain": as_magics(repr(result))})

    def put_widget(self, widget: Any, instead: str) -> None:
        self.put({**widget._repr_mimebundle_(), "text/plain": instead})

    def put_error(self, error: BaseException) -> None:
        message = explain(error)
        self.put({"text/html": render("error.html.j2", message=message), "text/plain": message})


def progress_in(slot: Slot) -> Callable[[Progress], None]:
    """Shows progress, in the caller's cell only if the caller's thread has already made the output."""
    caller, due = threading.current_thread(), time.monotonic() + 0.3

    def show_progress(progress: Progress) -> None:
        nonlocal due
        if time.monotonic() >= due and (slot.used or threading.current_thread() is caller):
            due = time.monotonic() + 0.25
            slot.put({"text/html": render("progress.html.j2", progress=progress), "text/plain": f"{progress.stage}..."})

    return show_progress


def _progress_or_card(study: Study, card: Slot, below: Slot) -> Callable[[Progress], None]:
    """Work that has a result to show before its end shows that, over a button that stays put while it changes."""
    show_progress = progress_in(card)

    def show_either(progress: Progress) -> None:
        if study._control.so_far is None:
            return show_progress(progress)
        card.put_card(study._control.so_far)
        if not below.used:
            below.put({"text/html": render("cancel.html.j2"), "text/plain": "Interrupt the kernel to cancel."})

    return show_either


def show(shell: Any, study: Study, call: Callable[[Study], Result]) -> Result:
    """Call a verb and display its result, which is returned without being displayed a second time."""
    if not hasattr(shell, "kernel"):  # terminal IPython has neither updates nor widgets
        result = call(study)
        print(as_magics(repr(result)))
        return _shown_once(shell, result)

    from grd_widgets.browser import Browser
    from grd_widgets.controls import Controls

    card, below = Slot(), Slot()
    study._control.on_progress = _progress_or_card(study, card, below)
    try:
        result = call(study)
    except KeyboardInterrupt:
        interrupted = Interrupted("The work was interrupted. Any run that had started is kept: see `grd status`.")
        if study._control.so_far:
            card.put_card(study._control.so_far)
        else:
            card.put_error(interrupted)
        raise interrupted from None
    except BaseException:
        if card.used:
            card.put(NOTHING)
        raise
    finally:
        if below.used:
            below.put(NOTHING)
    if isinstance(result, StatusResult) and result._view.state.runs:
        Browser(study, card).show(result)
        return _shown_once(shell, result)
    card.put_card(result)
    controls = Controls(study, card, below)
    if isinstance(result, RunResult) and result._work:
        controls.while_running(result)
    else:
        controls.offer(result)
    return _shown_once(shell, result)


def _shown_once(shell: Any, result: Result) -> Result:
    """Silence the result as the value of this cell, and only of this one."""

    def restore(_: object) -> None:
        shell.events.unregister("post_run_cell", restore)
        vars(result).pop("_ipython_display_", None)

    vars(result)["_ipython_display_"] = lambda: None
    shell.events.register("post_run_cell", restore)
    return result
