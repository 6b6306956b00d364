"""What `--resume` may take over from earlier executions of a plan."""

from __future__ import annotations

import hashlib
import json
from collections import Counter

from grd_jupyter.errors import GrdError
from grd_jupyter.execution import parameters, snapshot
from grd_jupyter.execution.source import Source
from grd_jupyter.study import data_refs
from grd_jupyter.study.files import relative
from grd_jupyter.study.records import Run
from grd_jupyter.study.state import Entry
from grd_jupyter.study.store import Store
from grd_jupyter.task_plans import work
from grd_jupyter.task_plans.code import TaskCode
from grd_jupyter.task_plans.point import Point


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]


class EarlierRuns:
    """A key is `PLAN-POINT-WORK`. Only a point's latest run counts: it may have overwritten an older one's files."""

    def __init__(self, store: Store, library: TaskCode, plan: str, *, resume: bool) -> None:
        """`plan` is the path of its file, or of a cell's folder."""
        self._store, self._library, self._plan = store, library, _digest(plan)
        entries = [entry for entry in store.state().runs.values() if resume and entry.task_key.startswith(self._plan)]
        self._latest = {entry.task_key.rpartition("-")[0]: entry for entry in entries}
        self._tries = Counter((entry.task, entry.task_key) for entry in entries)
        for entry in self._latest.values():
            unfinished = entry.seconds is None and entry.status != "pending"
            if unfinished and (entry.status == "running" or work.is_being_worked_on(store, entry.name)):
                raise GrdError(f"{entry.name} of this plan is still running. Wait for it to end, then --resume.")

    def key(self, point: Point, source: Source | None) -> str:
        """Equal for two runs that would do the same work, as far as can be known before they start."""
        task, objective = point.task, self._library.objective
        does = _digest(
            [task.prompt, task.baseline],
            source and [snapshot.digest(source), relative(source.folder, self._store.root)],
            parameters.expression(dict(sorted(task.parameters.items()))),
            [data_refs.reference(self._store, self._library.path(name)).sha256 for name in task.inputs],
            point.needs,
            objective and [objective.evaluation.random_state, objective.data.path],
        )
        return f"{self._plan}-{_digest(task.id, parameters.expression(dict(sorted(point.values.items()))))}-{does}"

    def take(self, key: str) -> Entry | None:
        entry = self._latest.pop(key.rpartition("-")[0], None)
        return entry if entry and entry.task_key == key and not entry.archived else None

    def tries(self, entry: Entry) -> int:
        return self._tries[entry.task, entry.task_key]

    def is_current(self, run: Run) -> bool:
        """Whether all that the run turned out to depend on is unchanged."""
        return (
            run.objective in (None, self._library.objective)
            and not snapshot.edited_modules(self._store, run)
            and all(
                data_refs.reference(self._store, self._store.root / ref.path).sha256 == ref.sha256 for ref in run.data
            )
        )
