"""The form of the `objective` verb that drafts one from a sentence and a data file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from grd_jupyter.authoring import architect, claude_advice
from grd_jupyter.authoring.data_report import explore_data, remembered_options
from grd_jupyter.claude.client import Claude
from grd_jupyter.commands import objectives
from grd_jupyter.commands.results import ObjectiveResult
from grd_jupyter.errors import GrdError
from grd_jupyter.study import exchanges
from grd_jupyter.study.files import write_text
from grd_jupyter.study.objective_file import parse_objective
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
    claude: Claude | None = None,
) -> ObjectiveResult:
    hypothesis = " ".join(str(hypothesis or "").split())
    if not hypothesis or data is None or (target is None and not claude):
        lacking = "a hypothesis" if not hypothesis else "--data" if data is None else "--target"
        raise GrdError(f'A draft needs {lacking}. Write `grd objective "HYPOTHESIS" --data PATH --target COL`.')
    if not isinstance(data, Path):
        raise GrdError("An objective names its data by path, so that runs can be repeated. Save the table to a file.")
    wishes = [architect.parse_metric(str(metric)) for metric in ([metrics] if isinstance(metrics, str) else metrics)]
    # "" rather than None: a draft must not inherit its columns from the objective that it replaces.
    options = remembered_options(store, data) if read is None else read
    report = explore_data(store, data, target=target or "", group=group or "", time=time or "", read=options)
    drafted, said = None, []
    if claude:
        fixed: dict[str, object] = {"target": target, "group": group, "time": time, "metrics": metrics}
        try:
            proposal = claude_advice.propose(claude, hypothesis, report, fixed, store.planning / exchanges.FOLDER)
            roles = {
                "target": target or proposal.target,
                "group": group or proposal.group,
                "time": time or proposal.time,
            }
            said = [proposal.reasoning, *claude_advice.doubts(proposal.doubtful_columns, report)]
            said = [f"In Claude's opinion: {text}" for text in said] + [f"Claude used {claude.tokens:,} tokens."]
            goals = wishes or [architect.Wish(goal.name, goal.comparison, goal.threshold) for goal in proposal.metrics]
            drafted = architect.draft(
                hypothesis,
                explore_data(
                    store, data, read=options, target=roles["target"], group=roles["group"], time=roles["time"]
                ),
                goals,
                said,
            )
        except GrdError as error:
            if target is None:
                raise
            said = [f"This draft was made without Claude. {error}"]
    drafted = drafted or architect.draft(hypothesis, report, wishes, said)
    last = store.planning / "last_draft.md"
    if last.exists() and last.read_bytes() == drafted.text.encode() and store.objective_path.exists():
        shown = objectives.show(store, None)
        if shown._objective != parse_objective(drafted.text):  # Run All must not undo what a person has edited
            note = "You have edited this objective since it was drafted, so it is kept. Delete the file to draft anew."
            return ObjectiveResult(shown._objective, [note, *shown.notes], shown._next_step)
    else:
        shown = objectives.show(store, drafted.text)
        write_text(last, drafted.text)
    step = "Edit the file if the draft is not what you mean, then `grd research --auto`."
    return ObjectiveResult(store.objective(), [*drafted.cautions, *drafted.reasons, *shown.notes], step)
