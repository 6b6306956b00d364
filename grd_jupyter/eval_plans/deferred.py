"""Keeping track of the validations that plans put off, from the phase that defers one to the phase that settles it."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from grd_jupyter.errors import GrdError
from grd_jupyter.eval_plans import parser
from grd_jupyter.eval_plans.document import Check, EvalPlan
from grd_jupyter.reports import documents
from grd_jupyter.study.files import relative
from grd_jupyter.study.plans import GOOD, CheckEntry, Deferred, PlanEntry, phase_number
from grd_jupyter.study.secrets import Redactor
from grd_jupyter.study.state import State
from grd_jupyter.study.store import Store


def key_of(plan: EvalPlan, check: Check) -> str:
    """A deferred check's id across the study; one is made where the plan gives none."""
    return check.defer_id or f"DEFER-{plan.phase or Path(plan.name).stem}-{check.id}"


def confirming(plan: EvalPlan, proxy: Check) -> tuple[str, ...]:
    """The deferred items that name the proxy or that it names; where the plan links none, all of the plan's own."""
    deferred = plan.tier("deferred")
    named = [key_of(plan, check) for check in deferred if proxy.id in check.confirms]
    named += re.findall(r"DEFER-[\w.]+-\w+", proxy.validated)
    if named or any(check.confirms for check in deferred):
        return tuple(dict.fromkeys(named))
    return tuple(key_of(plan, check) for check in deferred if not _of_another_phase(plan, check))


def _of_another_phase(plan: EvalPlan, check: Check) -> bool:
    named, own = phase_number((check.defer_id or "").removeprefix("DEFER-")), phase_number(plan.phase)
    return bool(named and own and named != own)


def sync(store: Store, *others: Path) -> None:
    """Take in the plans that were written, edited or removed since the journal last saw them. No other is parsed."""
    if changed := _changed(store, others):
        with store.locked():
            for name, digest in changed.items():
                store.record({"type": "planned", **_changes(store, store.state(), name, digest)})
            documents.refresh(store)


def preview_sync(store: Store, *others: Path) -> State:
    """The state that `sync` would leave. Nothing is recorded."""
    state = store.state().copy()
    for name, digest in _changed(store, others).items():
        state.apply(_changes(store, state, name, digest))
    return state


def _changed(store: Store, others: Sequence[Path]) -> dict[str, str | None]:
    known = store.state().plans
    found = [*sorted(store.planning.glob("phases/*/*EVAL.md")), *others]
    digests = {name: _digest(store.root / name) for name in [*known, *(relative(path, store.root) for path in found)]}
    return {name: new for name, new in digests.items() if new != (known[name].digest if name in known else None)}


def _digest(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _changes(store: Store, state: State, name: str, digest: str | None) -> dict[str, Any]:
    """A pending item goes when its plan drops it. One that has been settled stays."""
    items: dict[str, Any] = {
        key: None for key, item in state.deferred.items() if item.plan == name and item.status == "PENDING"
    }
    if digest is None:
        return {"plans": {name: None}, "deferred": items}
    redact = Redactor()
    try:
        plan = parser.load(store.root / name)
    except GrdError as error:
        problem = redact(str(error)).replace(str(store.root / name), name)
        return {"plans": {name: PlanEntry(digest=digest, problem=problem).model_dump()}}
    for check in plan.tier("deferred"):
        key = key_of(plan, check)
        if key not in state.deferred or state.deferred[key].plan == name or not _of_another_phase(plan, check):
            items[key] = Deferred(
                id=key,
                description=redact(check.name),
                plan=name,
                phase=plan.phase,
                validates_at=redact(check.validates_at),
                fallback=redact(check.fallback),
            ).model_dump(exclude={"status", "settled_by"})
    return {"plans": {name: PlanEntry(digest=digest, phase=plan.phase).model_dump()}, "deferred": items}


def settled(state: State, evaluation: str, checks: Sequence[CheckEntry]) -> dict[str, dict[str, str]]:
    """The changes that these results make. One miss fails an item; a check that could not run settles nothing."""
    changes = {}
    for key in state.deferred:
        bearing = [check for check in checks if key in check.settles and check.status != "PENDING"]
        missed = [check for check in bearing if check.status in ("FAIL", "MISSED")]
        if missed or (bearing and all(check.status in GOOD for check in bearing)):
            deciding = (missed or bearing)[0]
            changes[key] = {
                "status": "FAILED" if missed else "VALIDATED",
                "settled_by": f"{deciding.id} of {evaluation}" + (f", judged by {deciding.by}" if deciding.by else ""),
            }
    return changes
