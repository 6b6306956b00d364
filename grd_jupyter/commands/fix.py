"""The `fix` verb."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grd_jupyter.commands.critic import is_file_name
from grd_jupyter.commands.declaration import DRY_RUN, option, shared, verb
from grd_jupyter.commands.results import NEEDS_A_PERSON, Json, Key, Result, site_json

if TYPE_CHECKING:
    from grd_jupyter.claude.client import Claude
    from grd_jupyter.commands.api import Study
    from grd_jupyter.commands.workspace import PathLike, RunLike, Workspace
    from grd_jupyter.study.fixes import Fix
    from grd_jupyter.study.records import Run
    from grd_jupyter.study.store import Store


@dataclass(frozen=True)
class FixOptions:
    """The arguments of `fix`."""

    subject: RunLike | PathLike | None = option(
        "subject", "a run's name or number, or a file; the latest run by default", "RUN|FILE"
    )
    output: Path | None = option(
        "--output", "where to write the copy; beside the file, as NAME.fixed.ipynb, by default", "PATH", resolve="path"
    )
    claude: bool | None = option(
        "--claude", "let Claude try what has no repair, which sends it the code and the findings"
    )
    yes: bool = option("--yes", "run Claude's code without being asked")
    dry_run: bool = shared(DRY_RUN)


@verb(
    FixOptions,
    summary="Write a fixed copy of a notebook or script, if it runs and passes the audit.",
    example="analysis.ipynb",
)
def fix(
    self: Study,
    subject: RunLike | PathLike | None = None,
    *,
    output: PathLike | None = None,
    claude: bool | None = None,
    yes: bool = False,
    dry_run: bool = False,
) -> FixResult:
    """Repair the mistakes of a run or a file in a copy, run and audit that, and write it if they are gone.

    A finding that asks a question is taken as answered with no. Override it first to keep what it is about.

    Returns
    -------
    FixResult
        The copy's path, its diff and the scores before and after; or what is left, and why.

    Examples
    --------
    >>> Study().fix("analysis.ipynb").after  # doctest: +SKIP
    """
    from grd_jupyter.fixing import by_claude, copies
    from grd_jupyter.fixing.fix import fix_run

    workspace = self._workspace
    options = workspace.resolve(FixOptions, locals())
    store, helper = workspace.store, workspace.claude(options.claude, options.dry_run)
    if isinstance(subject, str | os.PathLike) and is_file_name(subject):
        if options.output:
            copies.check_output(workspace.path(subject), options.output)
        run = _audit_of(self, workspace.path(subject))
    else:
        run = store.run(workspace.run_name(os.fspath(subject) if isinstance(subject, os.PathLike) else subject))
        run = store.run(run.mends.run) if run.mends else run
        if options.output and run.source:
            copies.check_output(Path(run.source), options.output)
    if helper and helper.dry_run:
        by_claude.propose(store, run, options.output, helper)
    done = fix_run(store, run, options.output, workspace.control)
    if helper and not done.path and any(each.severity == "blocker" for each in done.left):
        return _with_claude(workspace, run, done, options, helper)
    return FixResult(store, done)


def _audit_of(study: Study, path: Path) -> Run:
    """The file's latest run if nothing has changed since, or else a new audit with the columns that it named."""
    from grd_jupyter.fixing import subject

    store = study._workspace.store
    earlier = subject.latest_run_of(store, path)
    if earlier and earlier.status == "complete" and not subject.change_since(store, earlier):
        return earlier
    named: dict[str, Any] = {}
    if earlier:
        columns = earlier.columns
        data = store.root / columns.path if columns.path else None
        named = {"target": columns.target, "group": columns.group, "time": columns.time, "as_of": earlier.as_of}
        named |= {"data": data if data and data.exists() else None}
    return store.run(study.critic(path, claude=False, **named).run)


def _with_claude(workspace: Workspace, run: Run, done: Fix, options: FixOptions, claude: Claude) -> FixResult:
    from grd_jupyter.fixing import by_claude
    from grd_jupyter.loop import decisions
    from grd_jupyter.runs.execute import execute_run
    from grd_jupyter.study import fixes

    store = workspace.store
    proposed = by_claude.propose(store, run, options.output, claude)
    if proposed is None:
        return FixResult(store, done, "Claude saw no honest change that would help.")
    audit, source = proposed
    if not options.yes:
        return FixResult(store, done, waiting=audit.name)
    decisions.decide(store, audit.name, "approve", "--yes", gate="generated_code", source=source)
    execute_run(store, store.run(audit.name), source, workspace.control)
    if objection := by_claude.conclude(store, audit.name, source):
        return FixResult(store, done, f"Claude tried too, in {audit.name}, but {objection}.")
    return FixResult(store, fixes.load(store, run.name) or done)


class FixResult(Result):
    run = Key[str]()
    fixed = Key[bool]()
    path = Key[str | None]()
    message = Key[str]()
    changes = Key[list[str]]()
    diff = Key[str]()
    before = Key[dict[str, float]]()
    after = Key[dict[str, float]]()
    verdict = Key[str | None]()
    confidence = Key[str | None]()
    left = Key[list[Json]]()
    waiting = Key[str | None]()

    _template = "fix"

    def __init__(self, store: Store, fix: Fix, note: str = "", waiting: str | None = None) -> None:
        from grd_jupyter.reports.fix_view import FixView

        self.view = FixView.load(store, fix, note, waiting)
        self.exit_status = NEEDS_A_PERSON if waiting else int(not fix.path and self.view.is_blocked)

    def to_json(self) -> dict[str, Any]:
        view, fix = self.view, self.view.fix
        return {
            "run": fix.run,
            "fixed": fix.path is not None,
            "path": fix.path,
            "message": view.lead,
            "changes": list(fix.changes),
            "diff": fix.diff,
            "before": view.before,
            "after": view.after,
            "verdict": fix.verdict,
            "confidence": fix.confidence,
            "left": [each.model_dump(exclude={"site"}) | site_json(each.site) for each in fix.left],
            "waiting": view.waiting.run.name if view.waiting else None,
        }

    def _values(self) -> dict[str, Any]:
        return {"view": self.view}
