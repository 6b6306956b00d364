"""The parts that all controls are made of."""

from __future__ import annotations

import html
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import ipywidgets

from grd_jupyter.commands.api import Study, workspace_of
from grd_jupyter.commands.results import Result
from grd_jupyter.execution.runner import Progress
from grd_jupyter.runs import background
from grd_widgets.interrupts import explain
from grd_widgets.panels import Panel, progress_in, show_as_progress

NO_MATH = "tex2jax_ignore mathjax_ignore"


def row(*widgets: Any) -> Any:
    return ipywidgets.HBox(widgets, layout={"flex_flow": "row wrap"})


def label(name: str, text: str) -> Any:
    return ipywidgets.HTML(f'<span class="{NO_MATH}"><b>{html.escape(name)}</b> {html.escape(text)}</span>')


def reason_box(hint: str, typed: str = "") -> Any:
    return ipywidgets.Text(typed, placeholder=hint, layout={"flex": "1 1 240px", "max_width": "286px"})


class ButtonGroup:
    """Buttons of which one is pressed, once: the second click of a double click must not answer what comes next."""

    def __init__(self) -> None:
        self._message = ipywidgets.HTML(layout={"display": "none"})
        self._is_answered = False

    def button(self, text: str, action: Callable[[], None], tooltip: str = "", *, primary: bool = False) -> Any:
        def click(_: object) -> None:
            if self._is_answered:
                return
            try:
                action()
                self._is_answered = True
            except Exception as error:  # otherwise it would show in the log console only
                said = explain(error).replace('Give one: --why "..."', "Type it in the box.")
                self._message.value = f'<span role="alert" class="{NO_MATH}">{html.escape(said)}</span>'
                self._message.layout.display = None

        style, layout = "primary" if primary else "", {"width": "110px", "flex": "none"}
        made = ipywidgets.Button(description=text, tooltip=tooltip, button_style=style, layout=layout)
        made.on_click(click)
        return made

    def box(self, *rows: Any) -> Any:
        """With room under them for a refusal."""
        return ipywidgets.VBox([*rows, self._message])


def offer_stop(panel: Panel, study: Study, name: str) -> None:
    group = ButtonGroup()

    def stop() -> None:
        button.description, button.disabled = "Stopping", True
        workspace_of(study).control.cancelled.set()

    button = group.button("Stop", stop, "Stop it; what has finished is kept")
    panel.offer(group.box(button), instead=f"{name} is running in the background.")


def work_in_background(
    panel: Panel,
    study: Study,
    name: str,
    work: Callable[[Study], Result],
    then: Callable[[Result | None, Exception | None], None],
) -> None:
    """In a thread, so that Stop and the notebook still answer. `then` gets neither result nor error after Stop."""
    own = Study(workspace_of(study).folder)  # each call on a study takes over that study's control
    workspace_of(own).control.on_progress = progress_in(panel)
    done: list[Result] = []

    def finish(future: Future[None]) -> None:
        error = future.exception()
        then(done[0] if done else None, error if isinstance(error, Exception) else None)

    show_as_progress(panel, Progress(name))
    offer_stop(panel, own, name)
    background.in_thread(lambda: done.append(work(own))).add_done_callback(finish)
