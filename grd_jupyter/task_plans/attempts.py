"""One try at one point of a task: finding a run that has done it, opening a new one, and reading how it went."""

from __future__ import annotations

import math
import os
import re
from pathlib import Path

from grd_jupyter.errors import DamagedRecord
from grd_jupyter.execution import parameters, snapshot
from grd_jupyter.execution.scraps import NOT_FINITE
from grd_jupyter.loop import decisions
from grd_jupyter.runs.create import Request, TaskAssignment, create_run
from grd_jupyter.study.files import relative
from grd_jupyter.study.objective import Data
from grd_jupyter.study.records import Run
from grd_jupyter.study.state import BEFORE_THE_RUN
from grd_jupyter.study.store import Store
from grd_jupyter.task_plans.code import TaskCode
from grd_jupyter.task_plans.earlier import EarlierRuns
from grd_jupyter.task_plans.point import Point, PointOutcome

_FILE_NAME = re.compile(r"""["']([\w./\\ -]{1,200})["']""")


class Attempts:
    def __init__(self, store: Store, library: TaskCode, earlier: EarlierRuns, *, yes: bool) -> None:
        self._store, self._library, self._earlier, self._yes = store, library, earlier, yes

    def begin(self, point: Point, plan: str, allowance: float) -> PointOutcome | None:
        """None if the point now has a run that is ready to be executed."""
        task, objective = point.task, self._library.objective
        data = objective.data.path if objective and task.baseline else None
        named = [*task.inputs, *filter(None, [task.script, task.notebook])]
        named += [relative(self._store.root / Path(data).expanduser(), self._library.folder)] if data else []
        if absent := [name for name in named if not self._library.path(name).exists()]:
            reason = f"{', '.join(absent)} {'is' if len(absent) == 1 else 'are'} missing. Supply that, then --resume."
            return PointOutcome("NEEDS_CONTEXT", reason, lacked=tuple(map(self._library.path, absent)))
        draft = self._library.known(task)
        key = self._earlier.key(point, draft.source if draft else None)
        if earlier := self._earlier.take(key):
            point.entry, point.source = earlier, draft.source if draft else None
            if earlier.gate in BEFORE_THE_RUN:
                point.attempts += 1
                return self._pass_gates(point)
            if outcome := self._still_holds(point):
                point.reused, point.attempts = True, self._earlier.tries(earlier)
                return outcome
        failed = point.entry.name if point.entry and point.entry.status == "failed" else None
        point.attempts, point.entry = point.attempts + 1, None
        needs = self._folders(point, draft.source.folder if draft else self._library.folder)
        draft = draft or self._library.write(task, needs, failed)
        limited = math.isfinite(allowance)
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
            task=TaskAssignment(f"{plan}:{task.id}", key, bool(task.grid), allowance if limited else None),
        )
        run = create_run(self._store, request.of(draft, description=f"{task.id} {point.label}".strip()))
        point.entry, point.source = self._store.state().runs[run.name], draft.source
        return self._pass_gates(point)

    def _folders(self, point: Point, start: Path) -> dict[str, str | list[str]]:
        folders = {
            need: [relative(self._store.folder(run) / "outputs", start) for run in runs]
            for need, runs in point.needs.items()
        }
        return {need: its[0] if len(its) == 1 else its for need, its in folders.items()}

    def _pass_gates(self, point: Point) -> PointOutcome | None:
        assert point.entry
        while (entry := point.entry).gate in BEFORE_THE_RUN:
            if not self._yes:
                what = "Claude's code" if entry.gate == "generated_code" else "a long run"
                return PointOutcome(
                    "NEEDS_CONTEXT",
                    f"{what[0].upper()}{what[1:]} waits for your approval: see `grd decide --run {entry.number}`, "
                    "then --resume. Or pass --yes.",
                )
            source = decisions.decide(self._store, entry.name, "approve", "--yes", gate=entry.gate, source=point.source)
            point.entry, point.source = self._store.state().runs[entry.name], source or point.source
        return None

    def _still_holds(self, point: Point) -> PointOutcome | None:
        """How an earlier run went, if it finished, what it read is unchanged and what it made is still there."""
        assert point.entry
        try:
            run = self._store.run(point.entry.name)
            point.source = point.source or snapshot.load(self._store, run)
            unchanged = self._earlier.is_current(run)
        except (DamagedRecord, OSError):
            return None
        whole = point.entry.status == "complete" and unchanged and not self._absent_outputs(point, run)
        return self.read(point) if whole else None

    def _absent_outputs(self, point: Point, run: Run) -> list[str]:
        places = [self._store.folder(run.name) / "outputs", self._library.folder, self._store.root / run.folder]
        places = places[: 1 if point.task.grid else None]  # anywhere else, a sweep's points overwrite each other
        names = (name.replace("\\", "/") for name in point.task.outputs)
        return [name for name in names if not any((place / name).exists() for place in places)]

    def read(self, point: Point) -> PointOutcome:
        """The three stages: did it run, does the review believe its score, and did it make what it promised?"""
        assert point.entry and point.source
        entry = point.entry = self._store.state().runs[point.entry.name]
        run, folder = self._store.run(entry.name), point.source.folder
        point.peak_memory = run.peak_memory_bytes or 0
        if entry.status in ("running", "interrupted"):
            return PointOutcome("SKIPPED", "It was stopped before its end.")
        if run.failure and run.failure.missing:
            reason = f"It needs {run.failure.missing}, which is missing. Supply that, then --resume."
            return PointOutcome("NEEDS_CONTEXT", reason, lacked=(folder / run.failure.missing,))
        if run.failure:
            where = f" ({run.failure.site})" if run.failure.site else ""
            named = (folder / name for name in _FILE_NAME.findall(point.source.code)[:500])
            lacked = tuple(path for path in named if not os.path.lexists(path))
            return PointOutcome("BLOCKED", f"{run.failure.message}{where}", retry=True, lacked=lacked)
        if entry.verdict and not entry.believable:
            critique = self._store.critique(entry.name)
            assert critique
            first = next((f"{each.code}: {each.message}" for each in critique.blockers), critique.summary)
            return PointOutcome("BLOCKED", f"The review says {entry.verdict}. {first}")
        lost = [name for name, fault in run.unusable_metrics.items() if fault == NOT_FINITE]
        if lost and (not run.metrics or point.task.rank_by in lost):
            return PointOutcome("BLOCKED", f"{lost[0]} is {NOT_FINITE}.")
        if absent := self._absent_outputs(point, run):
            where = " in its `output_dir`, as each point of a sweep must" if point.task.grid else ""
            return PointOutcome("BLOCKED", f"It ran, but did not make its output {', '.join(absent)}{where}.")
        return PointOutcome("DONE")
