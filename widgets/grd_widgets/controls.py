"""The buttons under a card. Each does what a `Study` method does, and nothing else."""

from __future__ import annotations

import html
from typing import Any

import ipywidgets

from grd_jupyter.commands.api import Study
from grd_jupyter.commands.results import Result, RunResult
from grd_jupyter.errors import GrdError
from grd_jupyter.study.state import NEEDS_REASON
from grd_widgets.display import NOTHING, Slot

_BUTTON = {"width": "110px"}
_TOOLTIPS = {
    "approve": "Accept this",
    "revise": "Mark this run as superseded, and try again",
    "override": "Accept the run in spite of its blockers (needs a reason)",
    "archive": "Move to experiments/archive (needs a reason)",
    "investigate": "Look closer; the gate stays open",
    "continue": "Allow five more iterations",
    "reset": "Archive this hypothesis's runs and start its count afresh",
    "reformulate": "Archive this hypothesis's runs, to state another",
    "cancel": "Do not run it",
}


class Controls:
    def __init__(self, shell: Any, study: Study, card: Slot) -> None:
        self._shell, self._study, self._card, self._slot = shell, study, card, Slot()

    def _put(self, widget: Any, instead: str) -> None:
        self._slot.put({**widget._repr_mimebundle_(), "text/plain": instead})

    def offer(self, result: Result) -> None:
        """Show the buttons of the result's open gate, or take away those that were there."""
        if isinstance(result, RunResult) and result.gate:
            self._put(self._buttons(result), f"To decide: %grd_decide CHOICE --run {result.run}")
        elif self._slot.used:
            self._slot.put(NOTHING)

    def while_running(self, result: RunResult) -> None:
        control = self._study._control
        stop = ipywidgets.Button(description="Stop", tooltip="Stop this run; it is kept as interrupted", layout=_BUTTON)
        stop.on_click(lambda _: control.cancelled.set())
        self._put(stop, f"{result.run} is running in the background.")

        def finish(_: object) -> None:
            try:
                self._card.put_card(result.wait())
            except Exception as error:
                self._card.put_error(error)
            self.offer(result)

        assert result._work
        result._work.add_done_callback(finish)

    def _buttons(self, result: RunResult) -> Any:
        needing = [choice for choice in result.choices if choice in NEEDS_REASON]
        why = ipywidgets.Text(placeholder=f"Why? (needed to {' or '.join(needing)})" if needing else "Why? (optional)")
        message = ipywidgets.HTML()
        answered = False

        def click(button: Any) -> None:
            nonlocal answered
            if answered:  # the second click of a double click must not answer whatever gate opens next
                return
            try:
                decided = self._study.decide(button.description.lower(), run=result.run, why=why.value)
                answered = True
                self._card.put_card(decided)
                self.offer(decided)
            except Exception as error:  # otherwise it would show in the log console only
                text = str(error) if isinstance(error, GrdError) else f"{type(error).__name__}: {error}"
                text = text.replace('Give one: --why "..."', "Type it in the box.")
                message.value = f'<span role="alert" class="tex2jax_ignore mathjax_ignore">⚠ {html.escape(text)}</span>'

        buttons = [
            ipywidgets.Button(
                description=choice.capitalize(),
                tooltip=_TOOLTIPS[choice],
                button_style="primary" if choice == result.choices[0] else "",
                layout=_BUTTON,
            )
            for choice in result.choices
        ]
        for button in buttons:
            button.on_click(click)
        return ipywidgets.VBox([ipywidgets.HBox([*buttons, why], layout={"flex_flow": "row wrap"}), message])
