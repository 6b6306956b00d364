"""The `eval_plan` verb."""

from __future__ import annotations

import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from grd_jupyter.claude.client import Claude
from grd_jupyter.commands.results import Result
from grd_jupyter.errors import BadReply, GrdError, NoReply
from grd_jupyter.eval_plans import opinion, parser, phases, planner, rules, writer
from grd_jupyter.eval_plans.document import LETTERS, Check
from grd_jupyter.study.files import read_text, relative, write_text
from grd_jupyter.study.store import Store

_LISTED = 6


def _listed(checks: Sequence[Check]) -> str:
    more = [f"and {len(checks) - _LISTED} more"] * (len(checks) > _LISTED)
    return "; ".join([*(f"{check.id} {check.name}".strip() for check in checks[:_LISTED]), *more]) or "none"


class PlanResult(Result):
    """`status` is WRITTEN, UNCHANGED or KEPT after planning, and VALID or INVALID after a check."""

    _template = "eval_plan"

    def __init__(self, store: Store, path: Path, status: str = "", notes: Sequence[str] = ()) -> None:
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
        labels = {"proxy": "Proxy (unvalidated)"}
        verb = "eval_plan --check" if self._violations else "eval_run"
        return {
            "headline": self._status,
            "tone": "bad" if self._violations else "done" if self._status != "VALID" else "good",
            "lead": self._path,
            "path": self._path,
            "facts": [(labels.get(tier, tier.title()), _listed(self._plan.tier(tier))) for tier in LETTERS],
            "violations": self._violations,
            "notes": self._notes,
            "options": (),
            "next_step": f"{'Mend' if self._violations else 'Read'} it, then `grd {verb} {shlex.quote(self._path)}`.",
        }


class BlockedResult(Result):
    _template = "eval_plan"
    exit_status = 1

    def __init__(self, context: planner.Context) -> None:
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


def plan(store: Store, typed: str, *, commit: bool, claude: Claude | None) -> PlanResult | BlockedResult:
    phase = phases.find(store.planning, typed)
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
        elif path.exists() and writer.undated(read_text(path, limit_mb=5)) == writer.undated(text):
            status = "UNCHANGED"
        else:
            status = "WRITTEN"
            write_text(path, text)
    if commit:
        notes.append(_commit(path, f"Add the evaluation plan for phase {phase.number}"))
    return PlanResult(store, path, status, notes)


def _is_edited(path: Path) -> bool:
    return path.exists() and not writer.is_unedited(read_text(path, limit_mb=5))


def _commit(path: Path, message: str) -> str:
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
            raise GrdError(f"{path} is saved, but git could not commit it ({cause}). Mend that, and try again.")
        return done.stdout

    git("add")
    if not git("diff", "--cached", "--name-only"):
        return "It was already committed."
    git("commit", "-m", message)
    return "It was committed, and nothing else was."
