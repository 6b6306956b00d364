"""The `status` verb."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from grd_jupyter.commands.declaration import (
    verb,
)
from grd_jupyter.commands.results import Json, Key, Result

if TYPE_CHECKING:
    from grd_jupyter.commands.api import Study
    from grd_jupyter.study.state import Entry
    from grd_jupyter.study.store import Store


@dataclass(frozen=True)
class StatusOptions:
    """The arguments of `status`."""


@verb(StatusOptions, summary="Show the state of the study, and every run.", example="")
def status(self: Study) -> StatusResult:
    """The state of the study, and every run.

    Returns
    -------
    StatusResult
        The hypothesis, the iteration, every run, and what waits for a person.

    Examples
    --------
    >>> Study().status().runs[-1]["verdict"]  # doctest: +SKIP
    """
    from grd_jupyter.eval_plans import deferred
    from grd_jupyter.reports import documents

    workspace = self._workspace
    with contextlib.suppress(OSError):  # a study that cannot be written to is shown as it was last recorded
        deferred.sync(workspace.store)
        state = workspace.store.state()
        if any(state.runs[name].status == "interrupted" for name in state.running):
            documents.refresh(workspace.store)
    return StatusResult(workspace.store)


class StatusResult(Result):
    hypothesis = Key[str | None]()
    status = Key[str]()
    iteration = Key[int]()
    limit = Key[int]()
    runs = Key[list[Json]]()
    plans = Key[list[Json]]()
    waiting = Key[list[Json]]()
    deferred = Key[list[Json]]()
    problems = Key[list[str]]()

    _template = "status"

    def __init__(self, store: Store) -> None:
        from grd_jupyter.reports.study_view import StudyView

        self._store, self.view = store, StudyView.load(store)

    def to_json(self) -> dict[str, Any]:
        view = self.view
        keys = (
            "kind",
            "status",
            "iteration",
            "metrics",
            "verdict",
            "confidence",
            "gate",
            "decision",
            "superseded",
            "archived",
        )
        return {
            "hypothesis": view.objective.hypothesis if view.objective else None,
            "status": view.status,
            "iteration": view.iteration,
            "limit": view.limit,
            "runs": [
                {"run": name, "path": self._path(entry)} | {key: getattr(entry, key) for key in keys}
                for name, entry in view.state.runs.items()
            ],
            "plans": view.tiers.plans_json(),
            "waiting": [{"run": each.name, "plan": each.plan, "gate": each.gate} for each in view.tiers.waiting],
            "deferred": view.tiers.deferred_json(),
            "problems": view.problems,
        }

    def _path(self, entry: Entry) -> str:
        moved = entry.archived and self._store.folder(entry.name).parent == self._store.archive
        return f"experiments/archive/{entry.name}" if moved else f"experiments/{entry.name}"

    def _values(self) -> dict[str, Any]:
        return {"view": self.view}
