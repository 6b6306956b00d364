"""Putting a finished run before the Critic and the Evaluator, and opening its gate."""

from __future__ import annotations

from grd_jupyter.authoring import revisions
from grd_jupyter.claude.client import Claude
from grd_jupyter.critic import evidence, faults
from grd_jupyter.critic.claude_opinion import with_opinion
from grd_jupyter.critic.context import Context
from grd_jupyter.critic.verdict import judge
from grd_jupyter.errors import GrdError, UnreadableRecord
from grd_jupyter.evaluator.predictions import Scored
from grd_jupyter.evaluator.scorecard import build_scorecard
from grd_jupyter.reports import documents
from grd_jupyter.runs import baselines, claude_review, data_revision, machine
from grd_jupyter.study import fixes
from grd_jupyter.study.files import write_record
from grd_jupyter.study.objective import Data
from grd_jupyter.study.records import Critique, Run
from grd_jupyter.study.scorecard import Scorecard
from grd_jupyter.study.state import Entry, State
from grd_jupyter.study.store import Store


def load_context(store: Store, run: Run) -> Context:
    return Context(run, evidence.load(store.folder(run.name)))


def recorded_folds(store: Store, run: Run) -> dict[str, list[Scored]]:
    """The predictions behind each of a run's metrics, the objective's or not, where they were observed."""
    context = load_context(store, run)
    if run.objective and run.metrics.keys() - run.objective.weights.keys():
        return _folds(Context(run.model_copy(update={"objective": None}), context.evidence)) | _folds(context)
    return _folds(context)


def _folds(context: Context) -> dict[str, list[Scored]]:
    return {claim.name: folds for claim in context.claims if (folds := context.recorded(claim))}


def _scorecard(store: Store, state: State, context: Context) -> tuple[Scorecard | None, list[str]]:
    """With a note for each baseline whose record cannot be read."""
    run = context.run
    if not (run.objective and run.status == "complete"):
        return None, []
    others, folds, notes = {}, {run.name: _folds(context)}, []
    if run.kind != "baseline":
        for name, entry in baselines.available(state, run.objective, state.runs[run.name].protocol).items():
            try:
                others[name] = store.run(entry.name)
                folds[entry.name] = recorded_folds(store, others[name])
            except UnreadableRecord:
                lost = "is not paired" if name in others else "is left out"
                notes.append(
                    f"The comparison with {name} {lost}, because the record of {entry.name} cannot be read. "
                    f"`grd critic {entry.number}` says why."
                )
    return build_scorecard(run, run.objective, others, folds), notes


def _earlier_looks(state: State, entry: Entry, rows: str | None) -> int:
    """Runs of the same code, data and parameters are one look, and a baseline or an ablation is none."""
    exempt = ("baseline", "ablation", "reproduction")
    same = (other for other in state.runs.values() if rows and other.scored_rows == rows and other.kind not in exempt)
    looks = {other.fingerprint for other in same if other.number < entry.number} - {entry.fingerprint}
    return len(looks) if entry.kind not in exempt else 0


def _intervals(scorecard: Scorecard | None) -> dict[str, tuple[float, float]]:
    scores = scorecard.metrics if scorecard else {}
    return {name: (score.interval.lower, score.interval.upper) for name, score in scores.items() if score.interval}


def overrides_in(state: State) -> dict[str, str]:
    return {key: f"{decision.by}: {decision.why}" for decision in state.decisions for key in decision.overrides}


def critique_of(store: Store, state: State, context: Context) -> tuple[Critique, Context]:
    """The verdict on the evidence, and the context with the scorecard behind it. Nothing is stored."""
    name = context.run.name
    scorecard, notes = _scorecard(store, state, context)
    looks = _earlier_looks(state, state.runs[name], context.scored_rows)
    context = context.changed(scorecard=scorecard, earlier_looks=looks)
    with faults.logged_in(store.folder(name)):
        critique = judge(context, overrides_in(state))
    return critique.model_copy(update={"notes": (*critique.notes, *notes)}), context


def judge_run(store: Store, run: Run, claude: Claude | None = None) -> None:
    """Judge from what is stored. A gate that a person has answered opens again only if the verdict changes."""
    state = store.state()
    if (sanity := state.sanity(state.runs[run.name])) != run.sanity:
        run = run.model_copy(update={"sanity": sanity})
        store.save_run(run)
    critique, context = critique_of(store, state, load_context(store, run))
    scorecard, rows = context.scorecard, context.scored_rows
    if fix := fixes.load(store, run.name):
        critique = critique.model_copy(update={"findings": tuple(map(fix.correcting, critique.findings))})
    if claude and run.status == "complete" and run.kind != "baseline":
        claude_review.review(store, claude, context, critique)
    if review := claude_review.stored(store, run.name):
        critique = with_opinion(critique, review, run, overrides_in(state))
    critical = data_revision.ask_explorer(store, run, critique, claude)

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
            "intervals": _intervals(scorecard),
            "untried": revisions.untried(run.recipe) if run.recipe else None,
            "scored_rows": rows,
            "verdict": critique.verdict,
            "confidence": critique.confidence,
            "blockers": tuple(dict.fromkeys(finding.code for finding in critique.blockers)),
            "blocker_categories": {finding.code: finding.category for finding in critique.blockers},
        }
        if won_sweep := before.swept and run.best_of > 0:
            changes["swept"] = False
        after = before.model_copy(update=changes)
        changes["inconclusive"] = machine.inconclusive(state, after, run.objective)
        changed = (before.verdict, before.confidence, before.blockers) != (
            after.verdict,
            after.confidence,
            after.blockers,
        )
        if changed or won_sweep or before.decision == "override":
            gate, reason = machine.route(state, after, run.objective, store.settings(), critical)
            changes |= {"gate": gate, "gate_reason": reason, "decision": None}
            falsified = machine.falsified(state, after, run.objective) and not machine.supporting_run(state, after)
            changes["refuted"] = gate == "escalation" and bool(falsified)
        overtaken = {name: {"overtaken": True} for name in machine.overtaken_by(state, after)}
        store.record({"type": "judged", "runs": {run.name: changes, **overtaken}})
        documents.refresh(store, run.name)


def judge_again(store: Store, name: str, columns: Data | None = None, claude: Claude | None = None) -> None:
    """`columns` names a group or time column for this run from now on."""
    status, run = store.state().runs[name].status, store.run(name)
    store.refuse_newer(name)
    if original := store.state().runs[name].repeats:
        raise GrdError(f"{name} only repeats {original}, and has no verdict of its own. Name that run.")
    if status in ("running", "pending"):
        raise GrdError(f"{name} is still {status}, so there is nothing to judge yet. See `grd status`.")
    if status == "interrupted" and not claude:
        return
    if claude and claude.dry_run and (status != "complete" or run.kind == "baseline"):
        raise GrdError(f"Claude reviews only complete experiments and audits, which {name} is not.")
    if run.status in ("running", "pending"):  # its process died before it could say so
        run = run.model_copy(update={"status": status})
        store.save_run(run)
    if columns and (flags := columns.model_dump(exclude_defaults=True)):
        run = run.model_copy(update={"columns": run.columns.model_copy(update=flags)})
        store.save_run(run)
    judge_run(store, run, claude)
