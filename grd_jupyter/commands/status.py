"""The `status` verb."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from grd_jupyter.commands.declaration import (
    option,
    verb,
)
from grd_jupyter.commands.results import Json, Key, Result

if TYPE_CHECKING:
    from grd_jupyter.commands.api import Study
    from grd_jupyter.reports.run_list import RunFilter
    from grd_jupyter.study.state import Entry
    from grd_jupyter.study.store import Store


@dataclass(frozen=True)
class StatusOptions:
    """The arguments of `status`."""

    text: str = option("--text", "only runs with all these words in their name, file, parameters or blockers", "TEXT")
    verdict: str = option("--verdict", "only runs with this verdict", "VERDICT")
    state: str = option("--state", "only runs in this state, such as waiting or approved", "STATE")
    hypothesis: str = option("--hypothesis", "only runs whose hypothesis contains this", "TEXT")


@verb(StatusOptions, summary="Show the state of the study, and every run.", example="--verdict PROCEED --text forest")
def status(self: Study, *, text: str = "", verdict: str = "", state: str = "", hypothesis: str = "") -> StatusResult:
    """The state of the study, and every run that passes the filters.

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
    from grd_jupyter.reports.run_list import RunFilter

    workspace = self._workspace
    wanted = RunFilter.typed(**vars(workspace.resolve(StatusOptions, locals())))
    with contextlib.suppress(OSError):  # a study that cannot be written to is shown as it was last recorded
        deferred.sync(workspace.store)
        now = workspace.store.state()
        if any(now.runs[name].status == "interrupted" for name in now.running):
            documents.refresh(workspace.store)
    return StatusResult(workspace.store, wanted)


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

    def __init__(self, store: Store, wanted: RunFilter) -> None:
        from grd_jupyter.reports.run_list import RunList
        from grd_jupyter.reports.study_view import StudyView

        self._store, self.view = store, StudyView.load(store)
        self.wanted, self.listing = wanted, RunList(store, self.view.state)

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
                {"run": entry.name, "path": self._path(entry), "parameters": self.listing.parameters[entry.name]}
                | {key: getattr(entry, key) for key in keys}
                for entry in self.listing.matching(self.wanted)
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
        return {"view": self.view, "listing": self.listing, "listed": self.listing.matching(self.wanted)}
