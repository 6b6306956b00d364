"""Putting a finished run before the Critic and the Evaluator, and opening its gate."""

from __future__ import annotations

import contextlib

from grd_jupyter.critic.case import Case
from grd_jupyter.critic.verdict import judge
from grd_jupyter.errors import DamagedRecord, GrdError
from grd_jupyter.evaluator.scorecard import build_scorecard
from grd_jupyter.reports import documents
from grd_jupyter.researcher import baselines, machine
from grd_jupyter.study.files import write_record
from grd_jupyter.study.records import Run
from grd_jupyter.study.store import Store


def judge_run(store: Store, run: Run) -> None:
    """Judge from what is stored. A gate that a person has answered opens again only if the verdict changes."""
    state = store.state()
    overrides = {key: f"{decision.by}: {decision.why}" for decision in state.decisions for key in decision.overrides}
    critique = judge(Case(run), overrides)
    scorecard = None
    if run.objective and run.status == "complete":
        others = {}
        if run.kind != "baseline":
            for name, entry in baselines.available(state, run.objective, state.runs[run.name].protocol).items():
                with contextlib.suppress(DamagedRecord):
                    others[name] = store.run(entry.name)
        scorecard = build_scorecard(run, run.objective, others)

    with store.locked():
        state, folder = store.state(), store.folder(run.name)
        write_record(folder / "critique.json", critique)
        if scorecard:
            write_record(folder / "metrics/SCORECARD.json", scorecard)
        before = state.runs[run.name]
        changes: dict[str, object] = {
            "status": run.status,
            "seconds": run.seconds,
            "metrics": run.metrics or critique.observed,
            "score": scorecard.composite_score if scorecard else None,
            "verdict": critique.verdict,
            "confidence": critique.confidence,
            "blockers": tuple(dict.fromkeys(finding.code for finding in critique.blockers)),
        }
        after = before.model_copy(update=changes)
        changed = (before.verdict, before.confidence, before.blockers) != (
            after.verdict,
            after.confidence,
            after.blockers,
        )
        if changed or before.decision == "override":
            gate, reason = machine.route(state, after, run.objective, store.settings())
            changes |= {"gate": gate, "gate_reason": reason, "decision": None}
        store.record({"type": "judged", "runs": {run.name: changes}})
        documents.refresh(store, run.name)


def judge_again(store: Store, name: str) -> None:
    status, run = store.state().runs[name].status, store.run(name)
    if status in ("running", "pending"):
        raise GrdError(f"{name} is still {status}, so there is nothing to judge yet. See `grd status`.")
    if run.status in ("running", "pending"):  # its process died before it could say so
        run = run.model_copy(update={"status": status})
        store.save_run(run)
    judge_run(store, run)
