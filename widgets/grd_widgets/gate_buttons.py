"""The buttons that answer a run's gate."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from grd_jupyter.commands.results import RunResult
from grd_jupyter.critic.overrides import open_questions
from grd_jupyter.study.records import Finding
from grd_jupyter.study.state import NEEDS_REASON
from grd_widgets.buttons import ButtonGroup, label, reason_box, row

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
_FIX_TOOLTIP = "Write a fixed copy of the file, if it runs and passes the audit. It drops any suspect column"


class GateButtons:
    def __init__(
        self, decide: Callable[[RunResult, str, str, list[str] | None], None], fix: Callable[[RunResult], None]
    ) -> None:
        """`decide` is given the run, the choice, the reason, and the blockers that an override lifts."""
        self._decide, self._fix = decide, fix
        self._reasons: dict[tuple[str, str], Any] = {}
        """The box of each run's blocker, so that what is typed in one outlasts the answer to another."""

    def widget(self, result: RunResult) -> Any:
        questions = open_questions(result.view.findings) if "override" in result.choices else {}
        several = len(questions) > 1
        choices = [choice for choice in result.choices if not (several and choice == "override")]
        needing = [choice for choice in choices if choice in NEEDS_REASON]
        why = reason_box(f"Why? (needed to {' or '.join(needing)})" if needing else "Why? (optional)")
        group = ButtonGroup()

        def button(choice: str, tooltip: str, box: Any, findings: list[str] | None = None) -> Any:
            def answer() -> None:
                self._decide(result, choice, box.value, findings)

            return group.button(choice.capitalize(), answer, tooltip, primary=choice == result.view.suggested)

        rows = []
        for name, findings in questions.items():
            earlier = self._reasons.pop((result.run, name), None)
            typed = earlier.value if earlier else ""
            if several:
                box = self._reasons[result.run, name] = reason_box(f"Why does {name} not apply?", typed)
                override = button("override", f"Lift only {name} (needs a reason)", box, [name])
                rows.append(row(override, box, label(name, _asked(findings))))
            else:
                why.value = typed

        buttons = []
        if result.view.can_be_fixed and not result.view.fix:
            buttons.append(group.button("Fix it", functools.partial(self._fix, result), _FIX_TOOLTIP))
        for choice in choices:
            tooltip = _TOOLTIPS[choice] if result.verdict or choice != "approve" else "Start the run"
            # At an escalation the card gives the reason for it too, and Override answers that as well.
            only_the_blocker = choice == "override" and result.gate == "revision" and bool(questions)
            buttons.append(button(choice, tooltip, why, list(questions) if only_the_blocker else None))
        return group.box(row(*buttons, why), *rows)


def _asked(findings: list[Finding]) -> str:
    """What an Override button answers."""
    questions = " ".join(dict.fromkeys(finding.question for finding in findings if finding.question))
    return f"({len(findings)} findings) {questions}" if len(findings) > 1 else questions
