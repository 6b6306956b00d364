"""The form of the `objective` verb that drafts one from a sentence and a data file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from grd_jupyter.commands import objectives
from grd_jupyter.commands.results import ObjectiveResult
from grd_jupyter.errors import GrdError
from grd_jupyter.researcher import architect
from grd_jupyter.researcher.exploring import explore_data, remembered_options
from grd_jupyter.study.store import Store


def draft(
    store: Store,
    hypothesis: str | None,
    *,
    data: Path | None,
    target: str | None,
    metrics: Sequence[str] = (),
    group: str | None = None,
    time: str | None = None,
    read: dict[str, Any] | None = None,
) -> ObjectiveResult:
    hypothesis = " ".join(str(hypothesis or "").split())
    if not hypothesis or data is None or target is None:
        lacking = "a hypothesis" if not hypothesis else "--data" if data is None else "--target"
        raise GrdError(f'A draft needs {lacking}. Write `grd objective "HYPOTHESIS" --data PATH --target COL`.')
    if not isinstance(data, Path):
        raise GrdError("An objective names its data by path, so that runs can be repeated. Save the table to a file.")
    wishes = [architect.parse_metric(str(metric)) for metric in ([metrics] if isinstance(metrics, str) else metrics)]
    # "" rather than None: a draft must not inherit its columns from the objective that it replaces.
    options = remembered_options(store, data) if read is None else read
    report = explore_data(store, data, target=target, group=group or "", time=time or "", read=options)
    drafted = architect.draft(hypothesis, report, wishes)
    shown = objectives.show(store, drafted.text)
    step = "Edit the file if the draft is not what you mean, then `grd research --auto`."
    return ObjectiveResult(store.objective(), [*drafted.cautions, *drafted.reasons, *shown.notes], step)
