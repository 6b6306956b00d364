"""`critic --each`: many files, and one answer that a CI job can require."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from grd_jupyter.commands.results import NEEDS_A_PERSON, Json, Key, Result, RunResult
from grd_jupyter.errors import GrdError

if TYPE_CHECKING:
    from grd_jupyter.commands.critic import CriticOptions
    from grd_jupyter.commands.workspace import Workspace
    from grd_jupyter.execution.runner import Control
    from grd_jupyter.reports.file_outcome import FileOutcome
    from grd_jupyter.study.store import Store

FORMATS = ("sarif", "github")
_BLOCKED, _REFUSED = 1, 2


class AuditsResult(Result):
    files = Key[list[Json]]()
    summary = Key[str]()

    _template = "audits"

    def __init__(self, outcomes: Sequence[FileOutcome], format: str | None) -> None:
        self._outcomes, self._format = outcomes, format
        statuses = {outcome.exit_status for outcome in outcomes}
        self.exit_status = next((each for each in (_BLOCKED, _REFUSED, NEEDS_A_PERSON) if each in statuses), 0)

    def to_json(self) -> dict[str, Any]:
        from grd_jupyter.reports.file_outcome import tally

        files = [
            {"file": each.file, "exit_status": each.exit_status, "accepted": each.accepted, **each.answer}
            for each in self._outcomes
        ]
        return {"files": files, "summary": tally(self._outcomes)}

    def _values(self) -> dict[str, Any]:
        return {"outcomes": self._outcomes, "summary": self.summary}

    @property
    def remarks(self) -> str:
        return super().__repr__() if self._format else ""

    def __repr__(self) -> str:
        from grd_jupyter.reports import annotations

        if self._format is None:
            return super().__repr__()
        return (annotations.sarif if self._format == "sarif" else annotations.github)(self._outcomes)


def outcome_of(workspace: Workspace, store: Store, result: RunResult) -> FileOutcome:
    from grd_jupyter.reports.file_outcome import FileOutcome, is_accepted
    from grd_jupyter.study.files import relative

    run, entry = result.view.run, result.view.entry
    path = store.root / run.source if run.source else result.view.folder / "code" / run.snapshot
    accepted = is_accepted(store.state(), entry)
    status = result.exit_status
    if (entry.verdict, entry.confidence) == ("PROCEED", "LOW"):
        status = 0 if accepted else NEEDS_A_PERSON
    return FileOutcome(relative(path, workspace.folder), path, status, result.to_json(), result.view, accepted)


def audit_each(workspace: Workspace, options: CriticOptions) -> AuditsResult:
    from grd_jupyter.execution.runner import Progress
    from grd_jupyter.reports.file_outcome import FileOutcome
    from grd_jupyter.runs import audit, finding_files
    from grd_jupyter.study.files import relative

    given = [options.subject] if isinstance(options.subject, str | os.PathLike) else options.subject
    if options.code is not None or not isinstance(given, Sequence) or not given:
        raise GrdError("--each audits files and folders. Name some, as in `grd critic --each notebooks`.")
    paths = finding_files.to_audit([workspace.path(each) for each in given], workspace.store)
    workspace.store.settings()  # a mistake in them is said once, and not for each file
    reviewer, outcomes = workspace.claude(options.claude, options.dry_run), []
    reuse = workspace.reuses_runs and not (options.again or options.discard)
    with workspace.store.scratch_copy() if options.discard else contextlib.nullcontext(workspace.store) as store:
        for number, path in enumerate(paths, 1):
            file = relative(path, workspace.folder)
            control = _headed(workspace.control, f"[{number}/{len(paths)}] {file}")
            control.on_progress(Progress("starting"))
            try:
                name = audit.audit_files(store, [path], options, control, reviewer, reuse=reuse)
                outcomes.append(outcome_of(workspace, store, RunResult(store, name)))
            except GrdError as error:
                outcomes.append(FileOutcome(file, path, _REFUSED, {"error": str(error)}))
            if control.cancelled.is_set():
                break
    return AuditsResult(outcomes, options.format)


def _headed(control: Control, heading: str) -> Control:
    return replace(control, on_progress=lambda progress: control.on_progress(replace(progress, heading=heading)))
