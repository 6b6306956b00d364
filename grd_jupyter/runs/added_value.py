"""What the hypothesis's columns add to all the others: the same model on the same folds, without and with them."""

from __future__ import annotations

from dataclasses import replace

from grd_jupyter.authoring import data_report, starter
from grd_jupyter.critic import gathering
from grd_jupyter.critic.context import Context
from grd_jupyter.critic.trace import loading
from grd_jupyter.errors import GrdError
from grd_jupyter.evaluator.comparison import difference
from grd_jupyter.evaluator.samples import Sample
from grd_jupyter.execution.runner import Control, execute
from grd_jupyter.execution.sandbox.scratch import scratch_folder
from grd_jupyter.reports import documents
from grd_jupyter.runs.execute import as_ended, job_for
from grd_jupyter.study.files import write_record
from grd_jupyter.study.records import Run
from grd_jupyter.study.scorecard import ADDED_VALUE, AddedValue
from grd_jupyter.study.store import Store


def measure(store: Store, run: Run, control: Control) -> None:
    """For code that we wrote, once its result answers the question. A column that leaks is no rival."""
    entry, objective, recipe = store.state().runs[run.name], run.objective, run.recipe
    is_last = entry.verdict == "PROCEED" or entry.gate == "escalation"
    if not (objective and recipe and objective.data.features and run.kind == "experiment"):
        return
    if not (entry.believable and is_last and (report := data_report.report_for(store, objective.data))):
        return
    data = objective.data
    useless = [name for name, kind in report.kinds.items() if kind in starter.USELESS_KINDS]
    barred = {data.target, data.group, data.time, recipe.group, recipe.time, *data.exclude_features, *recipe.dropped}
    own = tuple(name for name in data.features if name not in barred)
    others = tuple(name for name in report.kinds if name not in {*barred, *own, *useless, *report.leaking_columns})
    if not others:
        return
    without = _score(store, run, others, control)
    if without and (together := _score(store, run, (*others, *own), control)):
        added = AddedValue(features=own, others=others, difference=difference(objective.primary, without, together))
        write_record(store.folder(run.name) / ADDED_VALUE, added)
        documents.refresh(store, run.name)


def _score(store: Store, run: Run, features: tuple[str, ...], control: Control) -> Sample | None:
    """None if the model cannot be trained on them."""
    assert run.objective and run.recipe
    objective = run.objective.model_copy(update={"data": run.objective.data.model_copy(update={"features": features})})
    try:
        source = starter.write_experiment(store.root, objective, run.recipe)
    except GrdError:
        return None
    with scratch_folder() as channel:
        job = job_for(store, run, source, channel)
        job = replace(job, label="Comparing with the other columns", run_folder=None, checkpoints=None)
        execution = execute(job.mirrored(), control)
        run, name = as_ended(run, execution), objective.primary.name
        builder = loading.load_trace(channel, source, execution.cells) if name in run.metrics else None
        if builder is None:
            return None
        evidence = gathering.gather(store.root, run, source, builder, execution, gathering.Probing(None, control))
    context = Context(run, evidence)
    return Sample.of_run(run, name, {run.name: {claim.name: context.recorded(claim) for claim in context.claims}})
