"""A result's card, and what its buttons do. Each does what a `Study` method does, and nothing else."""

from __future__ import annotations

import contextlib
import functools
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future

from grd_jupyter.commands.api import Study, workspace_of
from grd_jupyter.commands.eval_run import EvaluationResult
from grd_jupyter.commands.fix import FixResult
from grd_jupyter.commands.results import Result, RunResult
from grd_jupyter.commands.run_plan import PlanRunResult
from grd_jupyter.errors import GrdError
from grd_jupyter.execution.runner import Progress
from grd_jupyter.reports.views import SHARING
from grd_jupyter.study.state import Entry, State
from grd_widgets import next_cell
from grd_widgets.buttons import ButtonGroup, offer_stop, row, work_in_background
from grd_widgets.evaluation import EvaluationControls
from grd_widgets.gate_buttons import GateButtons
from grd_widgets.panels import Panel, show_as_progress

_MOST_KEPT_CURRENT = 200
_cards: deque[Controls] = deque(maxlen=_MOST_KEPT_CURRENT)


def update_other_cards(study: Study) -> None:
    """A decision changes other cards too: it closes their gate, or moves the files that they link to."""
    with contextlib.suppress(GrdError, OSError):  # whatever is wrong with the study is said by the next command
        if same_study := [card for card in _cards.copy() if card.root == study.root]:
            state = workspace_of(study).store.state()
            for card in same_study:
                card.catch_up(state)


def _standing(entry: Entry | None) -> object:
    return entry and (entry.gate, entry.decision, entry.verdict, entry.archived)


class Controls:
    def __init__(self, study: Study, panel: Panel, on_change: Callable[[], None] = lambda: None) -> None:
        self._study, self._panel, self._on_change, self.root = study, panel, on_change, study.root
        self._gate = GateButtons(self._decide, self._fix)
        self._shown: Result | None = None
        """None while work is going on."""
        self._archived = 0
        _cards.append(self)

    def present(self, result: Result, *more: Result, error: Exception | None = None) -> None:
        """Show the result's card over the others, and the buttons for whatever can be done next."""
        if isinstance(result, EvaluationResult):
            EvaluationControls(self._study, self._panel).present(result)
        elif isinstance(result, RunResult) and result.work:
            show_as_progress(self._panel, Progress(result.run))
            offer_stop(self._panel, self._study, result.run)
            result.work.add_done_callback(functools.partial(self._finish, result.run))
        else:
            self._shown = result
            self._panel.show(result, *more, error=error)
            self._offer(more[-1] if more and isinstance(more[-1], FixResult) and more[-1].waiting else result)

    def catch_up(self, state: State) -> None:
        shown = self._shown
        if isinstance(shown, RunResult):
            name = shown.view.entry.name
            if name in state.runs and _standing(state.runs[name]) != _standing(shown.view.entry):
                self.present(self._load(name))
        elif isinstance(shown, PlanRunResult):
            archived = sum(entry.archived for entry in state.runs.values())
            if archived != self._archived:
                self._archived = archived
                self.present(shown)

    def _load(self, run: str) -> RunResult:
        return RunResult(workspace_of(self._study).store, run)

    def _offer(self, result: Result) -> None:
        if isinstance(result, FixResult) and result.waiting:
            result = self._load(result.waiting)
        if not isinstance(result, RunResult):
            return self._panel.offer_nothing()
        command = f"grd decide --run {result.run}"
        if result.gate:
            self._panel.offer(self._gate.widget(result), command, f"To decide: %grd_decide CHOICE --run {result.run}")
        elif verbs := result.view.ways_to_share:
            group = ButtonGroup()
            buttons = [
                group.button(verb.title(), functools.partial(self._share, verb, result.run), f"It {SHARING[verb]}")
                for verb in verbs
            ]
            self._panel.offer(group.box(row(*buttons)), command)
        else:
            self._panel.offer_nothing()

    def _changed(self) -> None:
        self._on_change()
        update_other_cards(self._study)

    def _finish(self, run: str, work: Future[None]) -> None:
        error = work.exception()  # an interrupt is no Exception: the run's own card tells of that
        self.present(self._load(run), error=error if isinstance(error, Exception) else None)
        self._changed()

    def _work_on(self, run: str, work: Callable[[Study], Result]) -> None:
        """Afterwards the run's card comes back, over that of what was done with it."""

        def show(done: Result | None, error: Exception | None) -> None:
            more = [done] if done and not isinstance(done, RunResult) else []
            self.present(self._load(run), *more, error=error)
            self._changed()

        self._shown = None
        work_in_background(self._panel, self._study, run, work, show)

    def _fix(self, result: RunResult) -> None:
        self._work_on(result.run, lambda study: study.fix(result.run))

    def _share(self, verb: str, run: str) -> None:
        self._work_on(run, lambda study: getattr(study, verb)(run))

    def _decide(self, result: RunResult, choice: str, why: str, findings: list[str] | None) -> None:
        def decide(study: Study) -> RunResult:
            decided = study.decide(choice, run=result.run, why=why, findings=findings)
            assert isinstance(decided, RunResult)
            return decided

        if choice == "approve" and result.verdict is None:  # that starts the run
            return self._work_on(result.run, lambda study: decide(study).wait())
        decided = decide(self._study)
        self.present(decided)
        if choice in ("revise", "continue") and not decided.gate:
            next_cell.offer(self._panel, decided, next_cell.draft(workspace_of(self._study).store, decided.view))
        self._changed()
