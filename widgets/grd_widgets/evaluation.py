"""The buttons under an evaluation's card: its gate, and Pass and Fail for each check that needs a person."""

from __future__ import annotations

from typing import Any

from grd_jupyter.commands.api import Study
from grd_jupyter.commands.eval_run import EvaluationResult
from grd_jupyter.commands.results import Result
from grd_widgets.buttons import ButtonGroup, label, reason_box, row, work_in_background
from grd_widgets.panels import Panel


class EvaluationControls:
    def __init__(self, study: Study, panel: Panel) -> None:
        self._study, self._panel = study, panel

    def present(self, result: Result, error: Exception | None = None) -> None:
        assert isinstance(result, EvaluationResult)
        self._panel.show(result, error=error)
        name = result.run or ""  # a dry run has no name, and no buttons
        group, why, command = ButtonGroup(), reason_box("Why? (optional)"), f"grd decide --run {name}"
        undecided = [check for check in result.checks if check["status"] == "NEEDS_REVIEW"]
        if result.gate:
            approve = group.button("Approve", lambda: self._start(name, why.value), primary=True)
            cancel = group.button("Cancel", lambda: self.present(self._study.decide("cancel", run=name, why=why.value)))
            instead = f"To decide: %grd_decide CHOICE --run {name}"
            self._panel.offer(group.box(row(approve, cancel, why)), command, instead)
        elif undecided and result.status == "complete":
            rows = [self._judging(group, name, check, why) for check in undecided]
            instead = f"To judge: %grd_eval_run {name} --pass ID, or --fail ID"
            self._panel.offer(group.box(*rows, row(why)), command, instead)
        else:
            self._panel.offer_nothing()

    def _judging(self, group: ButtonGroup, name: str, check: dict[str, Any], why: Any) -> Any:
        ids = [check["id"]]
        passes = group.button("Pass", lambda: self.present(self._study.eval_run(name, passed=ids, why=why.value)))
        fails = group.button("Fail", lambda: self.present(self._study.eval_run(name, failed=ids, why=why.value)))
        return row(passes, fails, label(check["id"], check["name"]))

    def _start(self, name: str, why: str) -> None:
        def show(done: Result | None, error: Exception | None) -> None:
            self.present(done or self._study.decide(run=name), error)

        work_in_background(
            self._panel, self._study, name, lambda study: study.decide("approve", run=name, why=why), show
        )
