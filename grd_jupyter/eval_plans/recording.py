"""Putting results on record: in the journal, in the plans' results tables, and into the verdicts that rest on them."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

from grd_jupyter.errors import DamagedRecord, GrdError, choices
from grd_jupyter.eval_plans import deferred, results
from grd_jupyter.eval_plans.document import Outcome
from grd_jupyter.reports import documents
from grd_jupyter.reports.tiers import Tiers
from grd_jupyter.researcher import judging
from grd_jupyter.researcher.deciding import user
from grd_jupyter.study.files import write_text
from grd_jupyter.study.plans import GOOD, CheckEntry
from grd_jupyter.study.records import Decision
from grd_jupyter.study.store import Store


def conclude(store: Store, name: str, checks: Sequence[CheckEntry], git_commit: str | None) -> None:
    with store.locked():
        _record(store, name, checks, checks, {"status": "complete", "git_commit": git_commit})
    _judge_waiting_runs(store)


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
                raise GrdError(
                    f"{check.id} is {check.status}{f', as {check.by} judged' * bool(check.by)}, so it needs no review. "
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
        _record(store, name, after, [check for check in after if keys & set(check.settles)], {})
    _judge_waiting_runs(store)


def _record(
    store: Store, name: str, checks: Sequence[CheckEntry], settling: Sequence[CheckEntry], changes: dict[str, Any]
) -> None:
    settled = deferred.settled(store.state(), name, settling)
    changes = changes | {"checks": [check.model_dump() for check in checks]}
    store.record({"type": "evaluation", "evaluations": {name: changes}, "deferred": settled})
    state = store.state()
    for plan in {state.evaluations[name].plan, *(state.deferred[key].plan for key in settled)}:
        _fill(store, plan)
    deferred.catch_up(store)
    documents.refresh(store)


def _fill(store: Store, plan: str) -> None:
    """From the file as it is now, which a person may have edited while the commands ran."""
    state, path = store.state(), (store.root / plan).resolve()
    tiers, outcomes = Tiers(state, []), []
    for check in (check for each in state.evaluated() if each.plan == plan for check in each.checks):
        if check.tier != "deferred":
            note = f"{tiers.validation(check).capitalize()}. {check.note}" if check.tier == "proxy" else check.note
            outcomes.append(Outcome(id=check.id, status=check.status, actual=check.actual, note=note.strip()))
    cited = {
        check.defer_id
        for each in state.evaluated()
        if each.plan == plan
        for check in each.checks
        if check.id != check.defer_id
    }
    outcomes += [
        Outcome(id=item.id, status=item.status)
        for item in state.deferred.values()
        if item.plan == plan or item.id in cited
    ]
    if path.is_file():
        mode = path.stat().st_mode
        write_text(path, results.fill(path.read_bytes().decode(), outcomes))
        path.chmod(mode)


def _judge_waiting_runs(store: Store) -> None:
    state = store.state()
    for entry in state.open_gates:
        if entry.kind == "experiment" and (entry.verdict == "PROCEED" or "sanity_failed" in entry.blockers):
            with contextlib.suppress(DamagedRecord):  # said when that run is opened
                run = store.run(entry.name)
                if run.sanity != state.sanity(entry):
                    judging.judge_run(store, run)
