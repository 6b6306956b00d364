"""Running an approved evaluation, tier by tier."""

from __future__ import annotations

from typing import Any

from grd_jupyter.errors import GrdError
from grd_jupyter.eval_plans import ablations, recording, shell, targets
from grd_jupyter.eval_plans.steps import PlannedCheck
from grd_jupyter.execution import environment
from grd_jupyter.execution.runner import Control
from grd_jupyter.study.files import write_record
from grd_jupyter.study.plans import BAD, CheckEntry, EvaluationRecord, PlanEvaluation
from grd_jupyter.study.records import now
from grd_jupyter.study.store import Store, slug

_SHOWN = 200


def run_checks(store: Store, name: str, steps: list[PlannedCheck], control: Control) -> None:
    evaluation, described = store.state().evaluations[name], environment.describe(store.root)
    write_record(
        store.evaluations / name / "evaluation.json", EvaluationRecord(started_at=now(), environment=described)
    )
    checks: list[CheckEntry] = []
    try:
        for step in steps:
            failed = [check.id for check in checks if check.tier == "sanity" and check.status in BAD]
            if not step.due:
                item = store.state().deferred.get(step.entry.defer_id or "")
                early = item and item.settled_by and f"{item.status} by {item.settled_by}."
                result: dict[str, Any] = {"note": f"{step.entry.note} {early}"} if early else {}
            elif failed and step.check.tier != "sanity":
                result = {"status": "SKIPPED", "note": f"Not run, because {', '.join(failed)} did not pass."}
            else:
                result = _result(store, evaluation, step, control)
            checks.append(step.entry.model_copy(update=result))
    except BaseException:
        checks += [step.entry for step in steps[len(checks) :]]
        changes = {"status": "interrupted", "checks": [check.model_dump() for check in checks]}
        store.record({"type": "evaluation", "evaluations": {name: changes}})
        raise
    recording.conclude(store, name, checks, described.git_commit)


def _result(store: Store, evaluation: PlanEvaluation, step: PlannedCheck, control: Control) -> dict[str, Any]:
    check, label = step.check, f"{evaluation.name}:{step.entry.id}"
    if step.action is None:
        item = store.state().deferred.get(step.entry.defer_id or "")
        if item and item.status == "VALIDATED" and not evaluation.all_deferred:
            return {"status": "PASS", "note": f"Settled by {item.settled_by}.", "settles": ()}
        return {
            "status": "NEEDS_REVIEW",
            "note": f"It has no command to run. {check.command_text or check.how}".strip(),
        }
    try:
        if check.command is None:
            return ablations.run_ablation(store, check, label, evaluation.timeout, control)
        done = shell.run(
            check.command,
            root=store.root,
            log_path=store.evaluations / evaluation.name / f"{slug(step.entry.id)}.log",
            timeout=evaluation.timeout,
            label=label,
            control=control,
        )
        if done.exit_code is None:
            note = f"It was stopped at its time limit of {evaluation.timeout:g} s. Raise --timeout if it needs longer."
            return {"status": "ERROR", "actual": _ending(done.output), "note": note}
        if check.tier == "ablation" and (compared := ablations.started_by(store, check, label)):
            return compared
    except GrdError as error:
        return {"status": "ERROR", "note": str(error)}
    status, measured, reason = targets.judge(check, done.exit_code, done.output)
    if status == "FAIL" and check.failure_means:
        reason = f"{reason.rstrip('.')}. Failure means: {check.failure_means}"
    return {"status": status, "measured": measured, "actual": _ending(done.output), "note": reason}


def _ending(output: str) -> str:
    text = "\n".join(output.strip().splitlines()[-4:])
    text = "".join(each for each in text[-_SHOWN:] if each.isprintable() or each in "\n\t")
    return text if text == output.strip() else f"…{text}"
