"""What one evaluation of a plan consists of: its own checks, and the items of earlier phases that have come due."""

from __future__ import annotations

import contextlib
import hashlib
import shlex
from dataclasses import dataclass
from pathlib import Path

from grd_jupyter.errors import GrdError
from grd_jupyter.eval_plans import deferred, parser
from grd_jupyter.eval_plans.document import Check, EvalPlan
from grd_jupyter.study.plans import CheckEntry, Command, is_due, phase_number
from grd_jupyter.study.secrets import Redactor
from grd_jupyter.study.store import Store


@dataclass(frozen=True)
class PlannedCheck:
    check: Check
    entry: CheckEntry
    """What is known of it before it runs."""
    due: bool = True

    @property
    def action(self) -> str | None:
        """What will be run, in the words that a person approves."""
        check = self.check
        if not self.due:
            return None
        if check.command is None and check.parameters:
            flags = shlex.join(word for name, value in check.parameters for word in ("-p", f"{name}={value}"))
            return f"run {check.run or 'the latest experiment'} again with {flags}"
        return check.command


def steps_of(store: Store, path: Path, *, all_deferred: bool) -> list[PlannedCheck]:
    plan, state = parser.load(path), deferred.preview_sync(store, path)
    reached = max(state.phase, phase_number(plan.phase))
    steps = [_step(plan, check, check.id) for tier in ("sanity", "proxy", "ablation") for check in plan.tier(tier)]
    for check in plan.tier("deferred"):
        item = state.deferred.get(deferred.key_of(plan, check))
        due = all_deferred or is_due(check.validates_at or (item.validates_at if item else ""), reached)
        steps.append(_step(plan, check, check.id, due=due))
    cited = {key for step in steps for key in step.entry.settles}
    for key, item in state.deferred.items():
        if key not in cited and item.status != "VALIDATED" and is_due(item.validates_at, phase_number(plan.phase)):
            with contextlib.suppress(GrdError):  # `status` says what is wrong with that plan
                earlier = parser.load(store.root / item.plan)
                own = [check for check in earlier.tier("deferred") if deferred.key_of(earlier, check) == key]
                steps += [_step(earlier, check, key) for check in own[:1]]
    return steps


def _step(plan: EvalPlan, check: Check, name: str, *, due: bool = True) -> PlannedCheck:
    key = deferred.key_of(plan, check) if check.tier == "deferred" else None
    redact = Redactor()
    entry = CheckEntry(
        id=name,
        tier=check.tier,
        name=redact(check.name),
        status="PENDING",
        expected=redact(check.expected),
        note="" if due else f"Validates at: {redact(check.validates_at) or 'not said'}.",
        defer_id=key,
        settles=(*check.resolves, *([key] if key else [])),
        confirmed_by=deferred.confirming(plan, check) if check.tier == "proxy" else (),
    )
    return PlannedCheck(check, entry, due)


def commands_of(store: Store, steps: list[PlannedCheck]) -> tuple[Command, ...]:
    redact = Redactor()
    return tuple(
        Command(
            id=step.entry.id,
            text="".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in redact(step.action)),
            digest=hashlib.sha256(ascii([str(store.root), step.action]).encode()).hexdigest()[:32],
        )
        for step in steps
        if step.action
    )
