"""What the templates are given of a whole study."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from grd_jupyter.errors import GrdError
from grd_jupyter.reports.tiers import Tiers
from grd_jupyter.study.objective import Objective
from grd_jupyter.study.state import Entry, State
from grd_jupyter.study.store import Store

_STAGNANT_WITHIN = 0.005
"""A change of the score that would not show at two decimals is no trend."""


@dataclass(frozen=True)
class StudyView:
    state: State
    objective: Objective | None
    limit: int
    data_revision_limit: int
    problems: list[str]

    @classmethod
    def load(cls, store: Store, state: State | None = None) -> StudyView:
        state, settings, objective = state or store.state(), store.settings(), None
        problems = [*state.problems, *(plan.problem for plan in state.plans.values() if plan.problem)]
        if lost := store.unlisted(state):
            problems.append(
                f"{', '.join(lost[:3])}{' and others' if len(lost) > 3 else ''}: on the disk, but not in "
                ".planning/journal.jsonl. Restore the journal from version control."
            )
        numbers = Counter(entry.number for entry in state.runs.values())
        if shared := [name for name, entry in state.runs.items() if numbers[entry.number] > 1]:
            problems.append(f"{', '.join(shared)}: these share numbers, as after a merge. Name them in full.")
        try:
            objective = store.objective() if store.objective_path.exists() else None
        except GrdError as error:
            problems.append(str(error))
        limit = state.limits.get(objective.hypothesis if objective else "", settings.iteration_limit)
        return cls(state, objective, limit, settings.data_revision_limit, problems)

    @property
    def tiers(self) -> Tiers:
        return Tiers(self.state, self.state.evaluated())

    @property
    def loop(self) -> list[Entry]:
        return self.state.loop(self.objective.hypothesis) if self.objective else []

    @property
    def iteration(self) -> int:
        return max((entry.iteration or 0 for entry in self.loop if entry.status != "interrupted"), default=0)

    @property
    def data_revisions(self) -> int:
        return len({entry.iteration for entry in self.loop if entry.verdict == "REVISE_DATA"})

    @property
    def status(self) -> str:
        if not self.loop:
            own = [e for e in self.state.runs.values() if self.objective and e.hypothesis == self.objective.hypothesis]
            return "archived" if any(entry.decision == "archive" for entry in own) else "not_started"
        latest = self.loop[-1]
        if any(each.verdict and each.decision == "approve" and each.goals == latest.goals for each in self.loop):
            return "validated"
        return "pending_review" if any(each.gate and not each.overtaken for each in self.loop) else "in_progress"

    @property
    def phase(self) -> str:
        return "human_review" if self.status in ("pending_review", "validated") else "researcher"

    @property
    def trend(self) -> str:
        scores = [entry.score for entry in self.loop if entry.score is not None][-3:]
        if len(scores) < 2:
            return "too few runs to tell"
        change = scores[-1] - scores[0]
        if abs(change) > _STAGNANT_WITHIN:
            return "improving" if change > 0 else "degrading"
        return "stagnant"
