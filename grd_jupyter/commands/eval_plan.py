"""The `eval_plan` verb."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grd_jupyter.commands.declaration import (
    DRY_RUN,
    option,
    shared,
    verb,
)
from grd_jupyter.commands.results import Json, Key, Result
from grd_jupyter.errors import BadReply, GrdError, NoReply
from grd_jupyter.study.systems import quoted

if TYPE_CHECKING:
    from grd_jupyter.claude.client import Claude
    from grd_jupyter.commands.api import Study
    from grd_jupyter.commands.workspace import PathLike
    from grd_jupyter.eval_plans import planner
    from grd_jupyter.eval_plans.document import Check
    from grd_jupyter.study.store import Store


_LISTED = 6
"""The checks of a tier that fit on one line of the card."""
_LIMIT_MB = 5
"""Far more than any plan, so a larger file is something else."""


@dataclass(frozen=True)
class EvalPlanOptions:
    """The arguments of `eval_plan`."""

    phase: str | int | None = option("phase", "a number, a name, or NN-name", "PHASE")
    check: Path | None = option(
        "--check", "name each rule that this plan breaks, and write nothing", "FILE", resolve="path"
    )
    commit: bool = option("--commit", "commit the plan, and nothing else, to git")
    claude: bool | None = option("--claude", "also ask Claude, which sends it the notes and a description of the data")
    dry_run: bool = shared(DRY_RUN)


@verb(
    EvalPlanOptions,
    summary="Write a phase's evaluation plan, or check one. Writes .planning/phases/NN-name/NN-EVAL.md.",
    example="03-features",
)
def eval_plan(
    self: Study,
    phase: str | int | None = None,
    *,
    check: PathLike | None = None,
    commit: bool = False,
    claude: bool | None = None,
    dry_run: bool = False,
) -> PlanResult | BlockedResult:
    """Write the evaluation plan of `phase`, or name each rule that the plan at `check` breaks.

    Returns
    -------
    PlanResult | BlockedResult
        The plan's checks and the rules that it breaks, or what is missing before one can be written.

    Examples
    --------
    >>> Study().eval_plan("03-features").path  # doctest: +SKIP
    """
    workspace = self._workspace
    options = workspace.resolve(EvalPlanOptions, locals())
    if options.check is not None:
        if options.phase is not None or options.commit or options.claude or options.dry_run:
            raise GrdError("--check only reads a plan. Give it a FILE and nothing else.")
        return PlanResult(workspace.store, options.check)
    if options.phase is None:
        raise GrdError("Name a phase, as in `grd eval_plan 03-features`, or a plan to test with --check FILE.")
    return _write_plan(workspace.store, options, workspace.claude(options.claude, options.dry_run))


def _listed(checks: Sequence[Check]) -> str:
    more = [f"and {len(checks) - _LISTED} more"] if len(checks) > _LISTED else []
    return "; ".join([*(f"{check.id} {check.name}".strip() for check in checks[:_LISTED]), *more]) or "none"


class PlanResult(Result):
    """`status` is WRITTEN, UNCHANGED or KEPT after planning, and VALID or INVALID after a check."""

    status = Key[str]()
    path = Key[str]()
    phase = Key[str | None]()
    checks = Key[list[Json]]()
    violations = Key[list[Json]]()
    notes = Key[list[str]]()

    _template = "eval_plan"

    def __init__(self, store: Store, path: Path, status: str = "", notes: Sequence[str] = ()) -> None:
        from grd_jupyter.eval_plans import parser, rules
        from grd_jupyter.study.files import relative

        self._plan, self._path, self._notes = parser.load(path), relative(path, store.root), list(notes)
        self._violations = rules.check(self._plan)
        self._status = status or ("INVALID" if self._violations else "VALID")
        self.exit_status = int(self._status == "INVALID")

    def to_json(self) -> dict[str, Any]:
        return {
            "status": self._status,
            "path": self._path,
            "phase": self._plan.phase,
            "checks": [check.model_dump(include={"id", "tier", "name", "command"}) for check in self._plan.checks],
            "violations": [violation.model_dump() for violation in self._violations],
            "notes": self._notes,
        }

    def _values(self) -> dict[str, Any]:
        from grd_jupyter.eval_plans.document import LETTERS

        labels = {"proxy": "Proxy (unvalidated)"}
        tone = "good" if self._status == "VALID" else "done"
        action = "Fix" if self._violations else "Read"
        command = "eval_plan --check" if self._violations else "eval_run"
        return {
            "headline": self._status,
            "tone": "bad" if self._violations else tone,
            "lead": self._path,
            "path": self._path,
            "facts": [(labels.get(tier, tier.title()), _listed(self._plan.tier(tier))) for tier in LETTERS],
            "violations": self._violations,
            "notes": self._notes,
            "options": (),
            "next_step": f"{action} it, then `grd {command} {quoted(self._path)}`.",
        }


class BlockedResult(Result):
    status = Key[str]()
    phase = Key[str]()
    path = Key[None]()
    notes = Key[list[str]]()
    available = Key[list[str]]()
    missing = Key[list[str]]()
    options = Key[list[str]]()

    _template = "eval_plan"
    exit_status = 1

    def __init__(self, context: planner.PhaseContext) -> None:
        from grd_jupyter.study.files import relative

        phase = context.phase
        folder = relative(phase.folder, context.store.root)
        has = {"an objective": context.objective, "a data report": context.report, "notes": context.notes}
        self._phase = phase.number
        self._available = [name for name, given in has.items() if given]
        self._missing = [name for name, given in has.items() if not given] + ["an experiment that can be run"]
        self._reason = context.no_experiment
        self._options = [
            "Run your own code once, with `grd research --notebook PATH`, or name the data in the objective."
            if context.objective
            else 'State the goal: `grd objective "HYPOTHESIS" --data PATH --target COL`.',
            f"List `files_modified` and <verify> commands in {folder}/{phase.number}-PLAN.md, for a sanity-only plan.",
            f"Write {folder}/{phase.plan.name} yourself, and test it with `grd eval_plan --check FILE`.",
        ]

    def to_json(self) -> dict[str, Any]:
        fields = {"available": self._available, "missing": self._missing, "options": self._options}
        return {"status": "BLOCKED", "path": None, "phase": self._phase, "notes": [self._reason], **fields}

    def _values(self) -> dict[str, Any]:
        return self.to_json() | {
            "headline": "BLOCKED",
            "tone": "care",
            "lead": f"Phase {self._phase} has too little context for three sanity checks, so nothing was written.",
            "facts": [("Available", ", ".join(self._available) or "nothing"), ("Missing", ", ".join(self._missing))],
            "violations": (),
            "next_step": f"Take one of the options, then `grd eval_plan {self._phase}` again.",
        }


def _write_plan(store: Store, options: EvalPlanOptions, claude: Claude | None) -> PlanResult | BlockedResult:
    from grd_jupyter.eval_plans import opinion, phases, planner, writer
    from grd_jupyter.study.files import read_text, write_text

    phase = phases.find(store.planning, str(options.phase))
    path, dry_run = phase.plan, claude is not None and claude.dry_run
    text, notes = "", []
    if dry_run or not _is_edited(path):
        context = planner.gather(store, phase)
        if len(list(planner.sanity(context))) < planner.FEWEST_SANITY_CHECKS:
            return BlockedResult(context)
        try:
            text = writer.write(context, opinion.ask(claude, context) if claude else None)
        except (NoReply, BadReply) as error:
            text = writer.write(context, no_opinion=str(error))
            notes.append(f"The plan was written without Claude. {error}")
    with store.locked():
        if not text or _is_edited(path):  # asked again, since Claude may have taken minutes
            status = "KEPT"
            notes.append("The plan has been edited or holds results, so it was left alone. Rename it to plan afresh.")
        elif path.exists() and writer.undated(read_text(path, limit_mb=_LIMIT_MB)) == writer.undated(text):
            status = "UNCHANGED"
        else:
            status = "WRITTEN"
            write_text(path, text)
    if options.commit:
        notes.append(_commit(path, f"Add the evaluation plan for phase {phase.number}"))
    return PlanResult(store, path, status, notes)


def _is_edited(path: Path) -> bool:
    from grd_jupyter.eval_plans import writer
    from grd_jupyter.study.files import read_text

    return path.exists() and not writer.is_unedited(read_text(path, limit_mb=_LIMIT_MB))


def _commit(path: Path, message: str) -> str:
    import subprocess

    def git(*words: str) -> str:
        done = subprocess.run(
            ["git", *words, "--", path.name],
            cwd=path.parent,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if done.returncode:
            cause = " ".join((done.stderr or done.stdout).split())[:300]
            raise GrdError(f"{path} is saved, but git could not commit it ({cause}). Fix that, and try again.")
        return done.stdout

    git("add")
    if not git("diff", "--cached", "--name-only"):
        return "It was already committed."
    git("commit", "-m", message)
    return "It was committed, and nothing else was."
