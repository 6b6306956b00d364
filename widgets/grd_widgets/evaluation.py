"""The buttons under an evaluation's card: its gate, and Pass and Fail for each check that needs a person."""

from __future__ import annotations

import html
from collections.abc import Callable
from typing import Any

import ipywidgets

from grd_jupyter.commands.api import Study, workspace_of
from grd_jupyter.commands.eval_run import EvaluationResult
from grd_jupyter.runs import background
from grd_widgets.slots import NOTHING, Slot, explain, progress_in

_TEXT = '<span class="tex2jax_ignore mathjax_ignore"{}>{}</span>'


class EvaluationControls:
    def __init__(self, study: Study, card: Slot, below: Slot) -> None:
        self._study, self._card, self._below = study, card, below
        self._message = ipywidgets.HTML()
        self._started: set[str] = set()

    def offer(self, result: EvaluationResult) -> None:
        name = result.run or ""  # a dry run has no name, and no buttons
        why = ipywidgets.Text(placeholder="Why? (optional)")
        undecided = [check for check in result.checks if check["status"] == "NEEDS_REVIEW"]
        self._message.value = ""
        if result.gate:
            approve = self._button("Approve", lambda: self._start(name, why.value), "primary")
            cancel = self._button("Cancel", lambda: self._show(self._study.decide("cancel", run=name, why=why.value)))
            box = ipywidgets.VBox([ipywidgets.HBox([approve, cancel, why]), self._message])
            self._below.put_widget(box, f"To decide: %grd_decide CHOICE --run {name}")
        elif undecided and result.status == "complete":
            box = ipywidgets.VBox([*(self._row(name, check, why) for check in undecided), why, self._message])
            self._below.put_widget(box, f"To judge: %grd_eval_run {name} --pass ID, or --fail ID")
        elif self._below.used:
            self._below.put(NOTHING)

    def _row(self, name: str, check: dict[str, Any], why: Any) -> Any:
        key = check["id"]
        passes = self._button("Pass", lambda: self._show(self._study.eval_run(name, passed=[key], why=why.value)))
        fails = self._button("Fail", lambda: self._show(self._study.eval_run(name, failed=[key], why=why.value)))
        label = ipywidgets.HTML(_TEXT.format("", f"<b>{html.escape(key)}</b> {html.escape(check['name'])}"))
        return ipywidgets.HBox([passes, fails, label])

    def _button(self, text: str, action: Callable[[], None], style: str = "") -> Any:
        def click(_: object) -> None:
            try:
                action()
            except Exception as error:  # otherwise it would show in the log console only
                self._message.value = _TEXT.format(' role="alert"', f"⚠ {html.escape(explain(error))}")

        button = ipywidgets.Button(description=text, button_style=style, layout={"width": "110px", "flex": "none"})
        button.on_click(click)
        return button

    def _show(self, result: Any) -> None:
        self._card.put_card(result)
        self.offer(result)

    def _start(self, name: str, why: str) -> None:
        """The commands go on in a thread, so that Stop and the notebook still answer."""
        study = Study(
            workspace_of(self._study).folder
        )  # its own, since each call on a study takes over that study's control
        workspace_of(study).control.on_progress = progress_in(self._card)

        def approve() -> None:
            try:
                self._show(study.decide("approve", run=name, why=why))
            except KeyboardInterrupt:
                self._show(study.decide(run=name))
            except Exception as error:
                self._card.put_error(error)
                self._below.put(NOTHING)

        if name not in self._started:  # the second click of a double click
            self._started.add(name)
            self._below.put_widget(
                self._button("Stop", lambda: workspace_of(study).control.cancelled.set()), f"{name} is running."
            )
            background.in_thread(approve)
