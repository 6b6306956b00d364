"""The buttons under a card. Each does what a `Study` method does, and nothing else."""

from __future__ import annotations

import html
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import ipywidgets

from grd_jupyter.commands.api import Study, workspace_of
from grd_jupyter.commands.eval_run import EvaluationResult
from grd_jupyter.commands.fix import FixResult
from grd_jupyter.commands.results import Result, RunResult
from grd_jupyter.critic.overrides import open_questions
from grd_jupyter.study.records import Finding
from grd_jupyter.study.state import NEEDS_REASON
from grd_widgets import next_cell
from grd_widgets.evaluation import EvaluationControls
from grd_widgets.slots import NOTHING, Slot, explain, progress_in

_BUTTON = {"width": "110px"}
_REASON = {"flex": "1 1 240px", "max_width": "286px"}
_ROW = {"flex_flow": "row wrap"}
_NO_MATH = "tex2jax_ignore mathjax_ignore"
_TOOLTIPS = {
    "approve": "Accept this",
    "revise": "Mark this run as superseded, and open a cell for the next try",
    "override": "Accept the run in spite of what blocks it (needs a reason)",
    "archive": "Move to experiments/archive (needs a reason)",
    "investigate": "Look closer; the gate stays open",
    "continue": "Allow five more iterations, and open a cell for the next",
    "reset": "Archive this hypothesis's runs and start its count afresh",
    "reformulate": "Archive this hypothesis's runs, to state another",
    "cancel": "Do not run it",
}
_FIX_TOOLTIP = "Write a mended copy of the file, if it runs and passes the audit. This answers each question with no"


class Controls:
    """Looks after two outputs: a result's `card`, and `below` it whatever can be done next."""

    def __init__(self, study: Study, card: Slot, below: Slot, on_change: Callable[[], None] = lambda: None) -> None:
        self._study, self._card, self._below, self._on_change = study, card, below, on_change
        self._reasons: dict[tuple[str, str], Any] = {}
        """The box of each run's blocker, so that what is typed in one outlasts the answer to another."""

    def offer(self, result: Result) -> None:
        """Show the buttons of the result's open gate, or take away those that were there."""
        if isinstance(result, EvaluationResult):
            EvaluationControls(self._study, self._card, self._below).offer(result)
        elif isinstance(result, FixResult) and result.waiting:
            self.offer(self._study.decide(run=result.waiting))
        elif isinstance(result, RunResult) and result.gate:
            self._below.put_widget(self._buttons(result), f"To decide: %grd_decide CHOICE --run {result.run}")
        elif self._below.used:
            self._below.put(NOTHING)

    def while_running(self, result: RunResult) -> None:
        assert result.work
        self._offer_stop(self._study, result.run)
        result.work.add_done_callback(lambda work: self._finish(work, result.run))

    def _offer_stop(self, study: Study, run: str, tooltip: str = "Stop this run; it is kept as interrupted") -> None:
        stop = ipywidgets.Button(description="Stop", tooltip=tooltip, layout=_BUTTON)
        stop.on_click(lambda _: workspace_of(study).control.cancelled.set())
        self._below.put_widget(stop, f"{run} is running in the background.")

    def _finish(self, work: Future[None], run: str) -> None:
        result = self._study.decide(run=run)
        if isinstance(error := work.exception(), Exception):  # not an interrupt, which the run's own card tells of
            self._card.put_error(error)
        else:
            self._card.put_card(result)
        self.offer(result)
        self._on_change()

    def _start(self, run: str, why: str) -> None:
        """Approve a run that waits to start. It goes on in a thread, so that Stop and the notebook still answer."""
        from grd_jupyter.runs import background

        study = Study(
            workspace_of(self._study).folder
        )  # its own, since each call on a study takes over that study's control
        workspace_of(study).control.on_progress = progress_in(self._card)

        def approve() -> None:
            approved = study.decide("approve", run=run, why=why)
            assert isinstance(approved, RunResult)
            approved.wait()

        self._offer_stop(study, run)
        background.in_thread(approve).add_done_callback(lambda work: self._finish(work, run))

    def _fix(self, run: str) -> None:
        """In a thread, as `_start` does. The run's card comes back with its corrected score, over that of the fix."""
        from grd_jupyter.runs import background

        study = Study(workspace_of(self._study).folder)
        workspace_of(study).control.on_progress = progress_in(self._card)
        done: list[FixResult] = []

        def show(work: Future[None]) -> None:
            result, error = self._study.decide(run=run), work.exception()
            self._card.put_card(result, *done, error=error if isinstance(error, Exception) else None)
            self.offer(done[0] if done and done[0].waiting else result)
            self._on_change()

        self._offer_stop(study, run, "Stop trying repairs")
        background.in_thread(lambda: done.append(study.fix(run))).add_done_callback(show)

    def _decide(self, result: RunResult, choice: str, why: str, findings: list[str] | None) -> None:
        if choice == "approve" and result.verdict is None:
            self._start(result.run, why)
            return
        decided = self._study.decide(choice, run=result.run, why=why, findings=findings)
        assert isinstance(decided, RunResult)
        self._card.put_card(decided)
        if choice in ("revise", "continue") and not decided.gate:
            next_cell.offer(self._below, next_cell.draft(workspace_of(self._study).store, decided.view))
        else:
            self.offer(decided)
        self._on_change()

    def _buttons(self, result: RunResult) -> Any:
        questions = open_questions(result.view.findings) if "override" in result.choices else {}
        several = len(questions) > 1
        choices = [choice for choice in result.choices if not (several and choice == "override")]
        needing = [choice for choice in choices if choice in NEEDS_REASON]
        hint = f"Why? (needed to {' or '.join(needing)})" if needing else "Why? (optional)"
        why = ipywidgets.Text(placeholder=hint, layout=_REASON)
        message = ipywidgets.HTML(layout={"display": "none"})
        answered = False

        def answer(choice: str, box: Any, findings: list[str] | None) -> None:
            nonlocal answered
            if answered:  # the second click of a double click must not answer whatever gate opens next
                return
            try:
                self._decide(result, choice, box.value, findings)
                answered = True
            except Exception as error:  # otherwise it would show in the log console only
                text = explain(error).replace('Give one: --why "..."', "Type it in the box.")
                message.value = f'<span role="alert" class="{_NO_MATH}">⚠ {html.escape(text)}</span>'
                message.layout.display = None

        def button(choice: str, tooltip: str, box: Any, findings: list[str] | None = None) -> Any:
            style = "primary" if choice == result.view.suggested else ""
            made = ipywidgets.Button(
                description=choice.capitalize(), tooltip=tooltip, button_style=style, layout=_BUTTON
            )
            made.on_click(lambda _: answer(choice, box, findings))
            return made

        rows = []
        for name, findings in questions.items():
            earlier = self._reasons.pop((result.run, name), None)
            typed = earlier.value if earlier else ""
            if several:
                box = ipywidgets.Text(typed, placeholder=f"Why does {name} not apply?", layout=_REASON)
                self._reasons[result.run, name] = box
                override = button("override", f"Lift only {name} (needs a reason)", box, [name])
                rows.append(ipywidgets.HBox([override, box, _label(name, findings)], layout=_ROW))
            else:
                why.value = typed

        def fix(_: object) -> None:
            nonlocal answered
            if not answered:
                answered = True
                self._fix(result.run)

        buttons = []
        if result.view.can_be_fixed and not result.view.fix:
            buttons.append(ipywidgets.Button(description="Fix it", tooltip=_FIX_TOOLTIP, layout=_BUTTON))
            buttons[0].on_click(fix)
        for choice in choices:
            tooltip = _TOOLTIPS[choice] if result.verdict or choice != "approve" else "Start the run"
            # At an escalation the card gives the reason for it too, and Override answers that as well.
            only_the_blocker = choice == "override" and result.gate == "revision" and bool(questions)
            buttons.append(button(choice, tooltip, why, list(questions) if only_the_blocker else None))
        return ipywidgets.VBox([ipywidgets.HBox([*buttons, why], layout=_ROW), *rows, message])


def _label(name: str, findings: list[Finding]) -> Any:
    """What an Override button answers."""
    asked = " ".join(dict.fromkeys(finding.question for finding in findings if finding.question))
    count = f" ({len(findings)} findings)" if len(findings) > 1 else ""
    return ipywidgets.HTML(f'<span class="{_NO_MATH}"><b>{html.escape(name)}</b>{count} {html.escape(asked)}</span>')
