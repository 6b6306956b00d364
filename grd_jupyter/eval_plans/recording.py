"""Putting results on record: in the journal, in the plans' results tables, and into the verdicts that rest on them."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

from grd_jupyter.errors import DamagedRecord, GrdError, choices
from grd_jupyter.eval_plans import deferred, parser, results
from grd_jupyter.eval_plans.document import CheckOutcome, EvalPlan
from grd_jupyter.loop.decisions import user
from grd_jupyter.reports import documents
from grd_jupyter.reports.tiers import Tiers
from grd_jupyter.runs import finalize
from grd_jupyter.study.files import write_text
from grd_jupyter.study.plans import GOOD, CheckEntry
from grd_jupyter.study.records import Decision
from grd_jupyter.study.state import State
from grd_jupyter.study.store import Store


def conclude(store: Store, name: str, checks: Sequence[CheckEntry], git_commit: str | None) -> None:
    with store.locked():
        plans = _record(store, name, checks, checks, {"status": "complete", "git_commit": git_commit})
    _pass_on(store, name, plans)


def review(store: Store, name: str, answers: Mapping[str, bool], why: str) -> None:
    """A person's Pass (True) or Fail of checks that no program could judge. Each is answered once."""
    with store.locked():
        state = store.state()
        evaluation = state.evaluations[name]
        if evaluation not in state.evaluated():
            raise GrdError(f"{name} is not the latest complete evaluation of {evaluation.plan}. See `grd status`.")
        checks, judged = {check.id: check for check in evaluation.checks}, {}
        known = {check.defer_id: check.id for check in evaluation.checks if check.defer_id} | {k: k for k in checks}
        for typed, passed in answers.items():
            if typed not in known:
                raise GrdError(f"{name} has no check {typed!r}. {choices(typed, known)}")
            check = checks[known[typed]]
            if check.by and (check.status in GOOD) == passed:
                continue
            if check.status not in ("NEEDS_REVIEW", "PENDING"):
                by = f", as {check.by} judged" if check.by else ""
                raise GrdError(
                    f"{check.id} is {check.status}{by}, so it needs no review. "
                    "Run the plan again with `grd eval_run` for a new result."
                )
            words = ("MET", "MISSED") if check.tier in ("proxy", "ablation") else ("PASS", "FAIL")
            note = " ".join(filter(None, [check.note * bool(check.run), f"Judged by {user()}.", why]))
            judged[check.id] = check.model_copy(update={"status": words[not passed], "by": user(), "note": note})
        if not judged:
            return
        for check in judged.values():
            choice = f"{'pass' if check.status in GOOD else 'fail'} {check.id}"
            decision = Decision(run=name, gate="run_commands", choice=choice, why=why, by=user())
            store.record({"type": "reviewed", "decision": decision.model_dump()})
        after = list((checks | judged).values())
        keys = {key for check in judged.values() for key in check.settles}
        plans = _record(store, name, after, [check for check in after if keys & set(check.settles)], {})
    _pass_on(store, name, plans)


def _record(
    store: Store, name: str, checks: Sequence[CheckEntry], settling: Sequence[CheckEntry], changes: dict[str, Any]
) -> set[str]:
    """Returns the plans whose results have changed."""
    settled = deferred.settled(store.state(), name, settling)
    changes = changes | {"checks": [check.model_dump() for check in checks]}
    store.record({"type": "evaluation", "evaluations": {name: changes}, "deferred": settled})
    state = store.state()
    documents.refresh(store)
    return {state.evaluations[name].plan, *(state.deferred[key].plan for key in settled)}


def _pass_on(store: Store, name: str, plans: set[str]) -> None:
    """The verdicts come first, so that a plan which cannot be written to still blocks PROCEED."""
    _judge_waiting_runs(store)
    with store.locked():
        try:
            for plan in sorted(plans):
                _fill(store, plan)
        except (GrdError, OSError) as error:
            raise GrdError(
                f"The results are recorded, and `grd decide --run {name}` shows them, "
                f"but they could not be written into the plan. {error}"
            ) from error
        deferred.sync(store)


def _fill(store: Store, name: str) -> None:
    """Into the file as it is now, which a person may have edited while the commands ran."""
    path = (store.root / name).resolve()
    if path.is_file():
        mode, outcomes = path.stat().st_mode, _outcomes(store.state(), name, parser.load(path))
        write_text(path, results.fill(path.read_bytes().decode(), outcomes))
        path.chmod(mode)


def _outcomes(state: State, name: str, plan: EvalPlan) -> list[CheckOutcome]:
    """Of the checks that the plan has now."""
    made = {check.id: check for each in state.evaluated() if each.plan == name for check in each.checks}
    tiers, outcomes = Tiers(state, []), []
    for check in plan.checks:
        if check.tier == "deferred":
            if item := state.deferred.get(deferred.key_of(plan, check)):
                outcomes.append(CheckOutcome(id=check.id, status=item.status))
        elif entry := made.get(check.id):
            note = f"{tiers.validation(entry).capitalize()}. {entry.note}" if entry.tier == "proxy" else entry.note
            outcomes.append(CheckOutcome(id=check.id, status=entry.status, actual=entry.actual, note=note.strip()))
    return outcomes


def _judge_waiting_runs(store: Store) -> None:
    state = store.state()
    for entry in state.open_gates:
        if entry.kind == "experiment" and (entry.verdict == "PROCEED" or "sanity_failed" in entry.blockers):
            with contextlib.suppress(DamagedRecord):  # said when that run is opened
                run = store.run(entry.name)
                if run.sanity != state.sanity(entry):
                    finalize.judge_run(store, run)
