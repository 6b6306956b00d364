"""The statements that have run in a watched kernel: which scores stand, what is behind them, and what can go."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from grd_jupyter.watch.steps import RanCell, Step
from grd_jupyter.watch.variables import Variables

MOST_STEPS = 5000
MOST_BYTES = 4_000_000_000
"""Of traces and slow models, on disk. Past either limit the oldest steps are forgotten, and a card says so."""
_MOST_SCORING_CELLS = 30
"""More than a notebook has. Without the cells' ids, a day's edits of one cell all look like cells of their own."""
_RECENT_STEPS = 200
"""These are kept although nothing needs them, since they may announce the best of some scores."""
_TIDY_EVERY_STEPS, _TIDY_EVERY_BYTES = 100, 50_000_000
_CLOCK_SLACK_SECONDS = 0.02
"""A file's time comes from a coarser clock than ours."""


@dataclass(frozen=True)
class Selection:
    """What one verdict is about."""

    steps: list[Step]
    """The scores and all that is behind them, in the order in which they ran."""
    left_out: list[RanCell]
    """The cells that were not run again, and whose scores later ones have superseded."""

    @property
    def cells(self) -> list[RanCell]:
        return list(dict.fromkeys(step.cell for step in self.steps))


def behind(steps: Iterable[Step]) -> set[Step]:
    found = set(steps)
    waiting = list(found)
    while waiting:
        more = set(waiting.pop().needs) - found
        found |= more
        waiting += more
    return found


class History:
    def __init__(self, variables: Variables) -> None:
        self._variables = variables
        self.steps: list[Step] = []
        self._fitted_by: dict[str, Step] = {}
        self._new_steps = self._new_bytes = 0

    def replace(self, identities: Collection[str]) -> None:
        for step in self.steps:
            step.cell.is_replaced |= step.cell.identity in identities

    def add(self, step: Step, text: str) -> None:
        fits = [self._fitted_by[key] for key in step.calls.earlier_fits if key in self._fitted_by]
        self._variables.take_in(step, text, [*fits, *self._writers(step)])
        self._fitted_by |= dict.fromkeys(step.calls.fits, step)
        self.steps.append(step)
        self._new_steps += 1
        self._new_bytes += step.calls.bytes

    def _writers(self, step: Step) -> Iterator[Step]:
        """The steps that wrote the files that this one read: by the file's time, or else by its name in the code."""
        for path in step.calls.paths:
            with contextlib.suppress(OSError):
                written = Path(path).stat().st_mtime + _CLOCK_SLACK_SECONDS
                earlier = [each for each in self.steps if each.began <= written and each.effects.writes_files]
                yield from (it for it in earlier[-1:] if written <= it.began + it.seconds + 2 * _CLOCK_SLACK_SECONDS)
        if step.effects.reads_files and not step.calls.paths:
            names = {text for text in step.effects.texts if "." in text}
            yield from [each for each in self.steps if each.effects.writes_files and names & each.effects.texts][-1:]

    def _scores(self) -> list[Step]:
        scores = [step for step in self.steps if step.is_score and not step.cell.is_replaced]
        recent = list(dict.fromkeys(step.cell for step in scores))[-_MOST_SCORING_CELLS:]
        return [step for step in scores if step.cell in recent]

    def select(self) -> Selection:
        scores = self._scores()
        results = [step for step in scores if not (step.is_training_score or step.is_baseline)]
        standing = [step for step in scores if not any(_supersedes(later, step) for later in results)]
        chosen = behind(standing)
        about_scores = set(standing)
        for step in self.steps:  # such as `print(max(scores))`
            acts = step.folder or step.effects.writes_files
            is_free = not (acts or step.failed or step.unseen or step.cell.is_replaced)
            if is_free and chosen.issuperset(step.needs) and about_scores.intersection(step.needs):
                chosen.add(step)
                about_scores.add(step)
        left_out = dict.fromkeys(step.cell for step in scores if step not in chosen)
        return Selection(sorted(chosen, key=lambda step: (step.cell.number, step.number)), list(left_out))

    @property
    def is_untidy(self) -> bool:
        return self._new_steps >= _TIDY_EVERY_STEPS or self._new_bytes >= _TIDY_EVERY_BYTES

    def tidy(self, living_fits: Collection[str]) -> None:
        """Drop what no variable, model or score goes back to."""
        models = [step for key, step in self._fitted_by.items() if key in living_fits]
        writers = {frozenset(step.effects.texts): step for step in self.steps if step.effects.writes_files}
        needed = behind([*self._variables.steps, *models, *self._scores(), *writers.values()])
        for step in self.steps[-_RECENT_STEPS:]:
            if not step.folder and needed.issuperset(step.needs):
                needed.add(step)
        kept, size = list[Step](), 0
        for step in reversed(self.steps):
            size += step.calls.bytes if step in needed else 0
            if step in needed and len(kept) < MOST_STEPS and (size <= MOST_BYTES or not step.folder):
                kept.append(step)
                continue
            if step.folder:
                shutil.rmtree(step.folder, ignore_errors=True)
            step.is_forgotten, step.folder, step.needs = True, None, []
        self.steps = kept[::-1]
        self._variables.forget()
        self._fitted_by = {key: step for key, step in self._fitted_by.items() if not step.is_forgotten}
        self._new_steps = self._new_bytes = 0


def _supersedes(later: Step, step: Step) -> bool:
    """Whether a later cell has scored with a newer model, or newer data, under the same name."""
    shared = later.inputs.keys() & step.inputs.keys()
    return later.cell.number > step.cell.number and any(later.inputs[name] != step.inputs[name] for name in shared)
