"""One try at one point of a task: finding a run that has done it, opening a new one, and reading how it went."""

from __future__ import annotations

import hashlib
import json
import math
import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from grd_jupyter.errors import DamagedRecord, GrdError
from grd_jupyter.execution import parameters
from grd_jupyter.execution.source import Source
from grd_jupyter.researcher import deciding, snapshot
from grd_jupyter.researcher.opening import Assignment, Request, open_run
from grd_jupyter.study import data_refs
from grd_jupyter.study.files import relative
from grd_jupyter.study.objective import Data
from grd_jupyter.study.records import Run
from grd_jupyter.study.state import BEFORE_THE_RUN, Entry
from grd_jupyter.study.store import Store
from grd_jupyter.task_plans import work
from grd_jupyter.task_plans.board import Status
from grd_jupyter.task_plans.code import Library
from grd_jupyter.task_plans.plan import Task

_FILE_NAME = re.compile(r"""["']([\w./\\ -]{1,200})["']""")


@dataclass(frozen=True)
class Outcome:
    status: Status
    reason: str = ""
    retry: bool = False
    """The same code might go otherwise a second time."""
    lacked: tuple[Path, ...] = ()
    """Files that were not there. If one appears, the task deserves another try."""


@dataclass(eq=False)
class Point:
    """One run that a task calls for."""

    task: Task
    values: Mapping[str, Any]
    needs: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The runs whose outputs it may read."""
    attempts: int = 0
    reused: bool = False
    entry: Entry | None = None
    source: Source | None = None
    outcome: Outcome | None = None
    peak_memory: int = 0

    @property
    def label(self) -> str:
        return ", ".join(f"{name}={value!r}" for name, value in self.values.items())


class Attempts:
    def __init__(self, store: Store, library: Library, *, resume: bool, yes: bool) -> None:
        self._store, self._library, self._yes = store, library, yes
        entries = [entry for entry in store.state().runs.values() if entry.task_key and not entry.archived]
        self._earlier = {entry.task_key: entry for entry in entries} if resume else {}
        self._tries = Counter((entry.task, entry.task_key) for entry in entries)

    def refuse_if_running(self, ids: set[str]) -> None:
        for entry in self._earlier.values():
            unfinished = entry.task.partition(":")[2] in ids and entry.seconds is None and entry.status != "pending"
            if unfinished and (entry.status == "running" or work.is_being_worked_on(self._store, entry.name)):
                raise GrdError(f"{entry.name} of this plan is still running. Wait for it to end, then --resume.")

    def begin(self, point: Point, plan: str, allowance: float) -> Outcome | None:
        """None if the point now has a run that is ready to be carried out."""
        task = point.task
        named = [*task.inputs, *filter(None, [task.script, task.notebook])]
        if absent := [name for name in named if not self._library.path(name).exists()]:
            reason = f"{', '.join(absent)} {'is' if len(absent) == 1 else 'are'} missing. Supply that, then --resume."
            return Outcome("NEEDS_CONTEXT", reason, lacked=tuple(map(self._library.path, absent)))
        draft = self._library.known(task)
        key = self._key(point, draft.source if draft else None)
        if earlier := self._earlier.pop(key, None):
            point.entry, point.source = earlier, draft.source if draft else None
            if earlier.gate in BEFORE_THE_RUN:
                point.attempts += 1
                return self._pass_gates(point)
            if outcome := self._still_holds(point):
                point.reused, point.attempts = True, self._tries[earlier.task, key]
                return outcome
        failed = point.entry.name if point.entry and point.entry.status == "failed" else None
        point.attempts, point.entry = point.attempts + 1, None
        needs = self._folders(point, draft.source.folder if draft else self._library.folder)
        draft = draft or self._library.write(task, needs, failed)
        objective, limited = self._library.objective, math.isfinite(allowance)
        request = Request(
            draft.source,
            task.id,
            "baseline" if task.baseline else "task",
            objective,
            objective.data if objective else Data(),
            parameters={**task.parameters, **point.values},
            baseline=task.baseline,
            timeout=allowance if task.timeout_seconds else None,
            unattended=not self._yes,
            needs=parameters.expression(needs) if needs else "",
            task=Assignment(f"{plan}:{task.id}", key, bool(task.grid), allowance if limited else None),
        )
        run = open_run(self._store, request.of(draft, description=f"{task.id} {point.label}".strip()))
        point.entry, point.source = self._store.state().runs[run.name], draft.source
        return self._pass_gates(point)

    def _key(self, point: Point, source: Source | None) -> str:
        """Equal for two runs that would do the same work, as far as can be known before they start."""
        task, objective = point.task, self._library.objective
        parts = [
            task.model_dump(include={"id", "prompt", "baseline"}),
            source and [snapshot.digest(source), relative(source.folder, self._store.root)],
            parameters.expression(dict(sorted({**task.parameters, **point.values}.items()))),
            [data_refs.reference(self._store, self._library.path(name)).sha256 for name in task.inputs],
            point.needs,
            objective and [objective.evaluation.random_state, objective.data.path],
        ]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]

    def _folders(self, point: Point, start: Path) -> dict[str, str | list[str]]:
        folders = {
            need: [relative(self._store.folder(run) / "outputs", start) for run in runs]
            for need, runs in point.needs.items()
        }
        return {need: its[0] if len(its) == 1 else its for need, its in folders.items()}

    def _pass_gates(self, point: Point) -> Outcome | None:
        assert point.entry
        while (entry := point.entry).gate in BEFORE_THE_RUN:
            if not self._yes:
                what = "Claude's code" if entry.gate == "generated_code" else "a long run"
                return Outcome(
                    "NEEDS_CONTEXT",
                    f"{what[0].upper()}{what[1:]} waits for your approval: see `grd decide --run {entry.number}`, "
                    "then --resume. Or pass --yes.",
                )
            source = deciding.decide(self._store, entry.name, "approve", "--yes", gate=entry.gate, source=point.source)
            point.entry, point.source = self._store.state().runs[entry.name], source or point.source
        return None

    def _still_holds(self, point: Point) -> Outcome | None:
        """How an earlier run went, if it finished, what it read is unchanged and what it made is still there."""
        assert point.entry
        try:
            run = self._store.run(point.entry.name)
            point.source = point.source or snapshot.load(self._store, run)
            unchanged = all(data_refs.reference(self._store, self._store.root / ref.path) == ref for ref in run.data)
        except (DamagedRecord, OSError):
            return None
        whole = point.entry.status == "complete" and unchanged and not self._absent_outputs(point, run)
        return self.read(point) if whole else None

    def _absent_outputs(self, point: Point, run: Run) -> list[str]:
        places = (self._store.folder(run.name) / "outputs", self._library.folder, self._store.root / run.folder)
        names = (name.replace("\\", "/") for name in point.task.outputs)
        return [name for name in names if not any((place / name).exists() for place in places)]

    def read(self, point: Point) -> Outcome:
        """The three stages: did it run, does the review believe its score, and did it make what it promised?"""
        assert point.entry and point.source
        entry = point.entry = self._store.state().runs[point.entry.name]
        run, folder = self._store.run(entry.name), point.source.folder
        point.peak_memory = run.peak_memory_bytes or 0
        if entry.status in ("running", "interrupted"):
            return Outcome("SKIPPED", "It was stopped before its end.")
        if run.failure and run.failure.missing:
            reason = f"It needs {run.failure.missing}, which is missing. Supply that, then --resume."
            return Outcome("NEEDS_CONTEXT", reason, lacked=(folder / run.failure.missing,))
        if run.failure:
            where = f" ({run.failure.site})" if run.failure.site else ""
            named = (folder / name for name in _FILE_NAME.findall(point.source.code)[:500])
            lacked = tuple(path for path in named if not os.path.lexists(path))
            return Outcome("BLOCKED", f"{run.failure.message}{where}", retry=True, lacked=lacked)
        if entry.verdict and not entry.believable:
            critique = self._store.critique(entry.name)
            assert critique
            first = next((f"{each.code}: {each.message}" for each in critique.blockers), critique.summary)
            return Outcome("BLOCKED", f"The review says {entry.verdict}. {first}")
        if absent := self._absent_outputs(point, run):
            return Outcome("BLOCKED", f"It ran, but did not make {', '.join(absent)}, which is among its outputs.")
        return Outcome("DONE")
