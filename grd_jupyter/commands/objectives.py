"""The `objective` verb."""

from __future__ import annotations

from pathlib import Path

from grd_jupyter.commands.results import ObjectiveResult
from grd_jupyter.reports import documents
from grd_jupyter.runs import baselines
from grd_jupyter.study.files import relative
from grd_jupyter.study.store import Store


def show(store: Store, text: str | None) -> ObjectiveResult:
    notes = []
    if text is not None:
        if kept := store.save_objective(text):
            notes.append(f"The version that this replaces is kept as {relative(kept, store.root)}.")
        documents.refresh(store)
    objective = store.objective()
    if objective.data.path and not (store.root / Path(objective.data.path).expanduser()).exists():
        notes.append(
            f"{objective.data.path} does not exist yet. The path counts from the folder that holds .planning/."
        )
    if not objective.baselines:
        notes.append("No baseline is listed. A `## Baselines` table gives a score something to be compared with.")
    if not (objective.falsification or objective.criteria_in_prose):
        notes.append("No falsification criterion is given, so no result can refute this hypothesis.")
    names = [metric.name for metric in objective.metrics]
    notes += [
        f"The falsification criterion {criterion} applies only if a run reports {criterion.metric}, "
        f"which is not among the metrics ({', '.join(names)})."
        for criterion in objective.falsification
        if criterion.metric not in names
    ]
    tried = {entry.baseline for entry in store.state().runs.values()}
    first = [
        baseline.name for baseline in objective.baselines[:1] if not (baseline.literature or baseline.name in tried)
    ]
    step = f"Run the baseline: {baselines.command(first[0])}." if first else "`grd research --notebook PATH`"
    return ObjectiveResult(objective, notes, step)
