"""The `objective` verb."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grd_jupyter.commands.declaration import (
    CLAUDE,
    DRY_RUN,
    GROUP,
    READ,
    TARGET,
    TIME,
    cell_body,
    option,
    shared,
    verb,
)
from grd_jupyter.commands.results import Json, Key, Result
from grd_jupyter.errors import GrdError

if TYPE_CHECKING:
    from grd_jupyter.claude.client import Claude
    from grd_jupyter.commands.api import Study
    from grd_jupyter.commands.workspace import PathLike
    from grd_jupyter.study.objective import Objective
    from grd_jupyter.study.store import Store


_LARGEST_CHECKED_BYTES = 50_000_000
"""Saving an objective should not take as long as reading a large table."""


@dataclass(frozen=True)
class ObjectiveOptions:
    """The arguments of `objective`."""

    hypothesis: str | None = option("hypothesis", "what you expect to show, to draft an objective for", "HYPOTHESIS")
    data: Any = option("--data", "the data file", "PATH", resolve="table")
    target: str | None = shared(TARGET)
    group: str | None = shared(GROUP)
    time: str | None = shared(TIME)
    features: Sequence[str] | None = option(
        "--features", "the columns that the hypothesis is about; by default, those that it names", "COL", kind="several"
    )
    metrics: Sequence[str] = option("--metric", 'what counts as success, such as "rmse<5"', "GOAL", kind="repeated")
    read: Mapping[str, Any] | None = shared(READ)
    claude: bool | None = shared(CLAUDE)
    dry_run: bool = shared(DRY_RUN)
    text: str | None = cell_body("the whole text of OBJECTIVE.md, to replace it with")


@verb(
    ObjectiveOptions,
    summary="Show the objective, or draft one from a hypothesis and data. As a cell magic, the cell is the file.",
    example='"Usage predicts churn" --data data.csv --target churn --metric "roc_auc>0.8"',
)
def objective(
    self: Study,
    hypothesis: str | None = None,
    *,
    text: str | None = None,
    data: PathLike | None = None,
    target: str | None = None,
    metrics: Sequence[str] = (),
    group: str | None = None,
    time: str | None = None,
    features: Sequence[str] | None = None,
    read: Mapping[str, Any] | None = None,
    claude: bool | None = None,
    dry_run: bool = False,
) -> ObjectiveResult:
    """Show the objective, after replacing it with `text`, or with a draft for `hypothesis`, if one is given.

    Returns
    -------
    ObjectiveResult
        The objective as it now stands, with notes on what it lacks.

    Examples
    --------
    >>> Study().objective("Usage predicts churn", data="data.csv", target="churn")  # doctest: +SKIP
    """
    workspace = self._workspace
    options = workspace.resolve(ObjectiveOptions, locals())
    for_a_draft = (options.hypothesis, options.data, options.target, options.group, options.time, options.read)
    if not (options.metrics or options.features) and all(given is None for given in for_a_draft):
        if options.dry_run:
            raise GrdError("Only a draft asks Claude, so a dry run has nothing to show. Give a hypothesis.")
        return _show(workspace.store, options.text)
    if options.text is not None:
        raise GrdError("An objective is either written out or drafted from a hypothesis. Give one of the two.")
    return _draft(workspace.store, options, workspace.claude(options.claude, options.dry_run))


class ObjectiveResult(Result):
    hypothesis = Key[str]()
    metrics = Key[list[Json]]()
    baselines = Key[list[Json]]()
    falsification = Key[list[Json]]()
    evaluation = Key[Json]()
    data = Key[Json]()
    criteria_in_prose = Key[list[str]]()
    notes = Key[list[str]]()

    _template = "objective"

    def __init__(self, objective: Objective, notes: Sequence[str], next_step: str) -> None:
        self._objective, self._notes, self._next_step = objective, list(notes), next_step

    def to_json(self) -> dict[str, Any]:
        return self._objective.model_dump(mode="json") | {"notes": self._notes}

    def _values(self) -> dict[str, Any]:
        objective, data = self._objective, self._objective.data
        goals = []
        for metric in objective.metrics:
            weight = f" (weight {objective.weights[metric.name]:.2g})" if len(objective.metrics) > 1 else ""
            goals.append(f"{metric.name} {metric.goal}{weight}")
        roles = [f"{role} {getattr(data, role)}" for role in ("target", "group", "time") if getattr(data, role)]
        facts = {
            "Succeeds if": " and ".join(goals),
            "Refuted if": "; ".join(
                [
                    *map(str, objective.falsification),
                    *(f"{text} (not evaluated)" for text in objective.criteria_in_prose),
                ]
            ),
            "Evaluation": f"{objective.evaluation}, seed {objective.evaluation.random_state}",
            "Data": ", ".join(filter(None, [data.path, *roles])),
            "Features": ", ".join(data.features),
            "Excluded": ", ".join(data.exclude_features),
            "Baselines": ", ".join(
                baseline.name
                + (" (primary)" if at == 0 else "")
                + (f" {baseline.expected:g}" if baseline.literature else "")
                for at, baseline in enumerate(objective.baselines)
            ),
        }
        shown = [(label, text) for label, text in facts.items() if text]
        return {"objective": objective, "facts": shown, "notes": self._notes, "next_step": self._next_step}


def _show(store: Store, text: str | None) -> ObjectiveResult:
    from grd_jupyter.reports import documents
    from grd_jupyter.runs import baselines
    from grd_jupyter.study.files import relative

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
    elif text is not None:
        notes += _trouble_with_the_target(store, objective)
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


def _trouble_with_the_target(store: Store, objective: Objective) -> list[str]:
    """Labels such as Yes and yes. Any other trouble with the file is for `explore` and the run to report."""
    from grd_jupyter.explorer.spellings import labels_alike
    from grd_jupyter.study.tables import read_table

    data = objective.data
    if (
        not (data.path and data.target)
        or (store.root / Path(data.path).expanduser()).stat().st_size > _LARGEST_CHECKED_BYTES
    ):
        return []
    try:
        labels = read_table(store.root / data.path, data.read).get(data.target)
    except GrdError:
        return []
    if labels is None or labels.dtype.kind != "O" or not (alike := labels_alike(labels)):
        return []
    return [
        f"The target {data.target} has the labels {alike[0]!r} and {alike[1]!r}, which count as two classes. "
        "Spell them alike."
    ]


def _draft(store: Store, options: ObjectiveOptions, claude: Claude | None) -> ObjectiveResult:
    from grd_jupyter.authoring import architect, claude_advice
    from grd_jupyter.authoring.data_report import explore_data, remembered_options
    from grd_jupyter.study import exchanges
    from grd_jupyter.study.files import write_text
    from grd_jupyter.study.objective_file import parse_objective

    hypothesis = " ".join(str(options.hypothesis or "").split())
    data, metrics, target, group, time = options.data, options.metrics, options.target, options.group, options.time
    needed = {
        "a hypothesis": bool(hypothesis),
        "--data": data is not None,
        "--target": target is not None or bool(claude),
    }
    if lacking := [name for name, given in needed.items() if not given]:
        raise GrdError(f'A draft needs {lacking[0]}. Write `grd objective "HYPOTHESIS" --data PATH --target COL`.')
    if not isinstance(data, Path):
        raise GrdError("An objective names its data by path, so that runs can be repeated. Save the table to a file.")
    wishes = [architect.parse_metric(str(metric)) for metric in ([metrics] if isinstance(metrics, str) else metrics)]
    # "" rather than None: a draft must not inherit its columns from the objective that it replaces.
    read = remembered_options(store, data) if options.read is None else dict(options.read)
    report = explore_data(store, data, target=target or "", group=group or "", time=time or "", read=read)
    drafted, said = None, []
    features = [options.features] if isinstance(options.features, str) else list(map(str, options.features or ()))
    if claude:
        fixed: dict[str, object] = {"target": target, "group": group, "time": time, "metrics": metrics}
        try:
            proposal = claude_advice.propose(claude, hypothesis, report, fixed, store.planning / exchanges.FOLDER)
            roles = {
                "target": target or proposal.target,
                "group": group or proposal.group,
                "time": time or proposal.time,
            }
            said = [proposal.summary, *claude_advice.doubts(proposal.doubtful_columns, report)]
            said = [f"In Claude's opinion: {text}" for text in said] + [f"Claude used {claude.tokens:,} tokens."]
            goals = wishes or [
                architect.RequestedMetric(goal.name, goal.comparison, goal.threshold) for goal in proposal.metrics
            ]
            drafted = architect.draft(
                hypothesis,
                explore_data(store, data, read=read, target=roles["target"], group=roles["group"], time=roles["time"]),
                goals,
                said,
                features,
            )
        except GrdError as error:
            if target is None:
                raise
            said = [f"This draft was made without Claude. {error}"]
    drafted = drafted or architect.draft(hypothesis, report, wishes, said, features)
    last = store.planning / "last_draft.md"
    if last.exists() and last.read_bytes() == drafted.text.encode() and store.objective_path.exists():
        shown = _show(store, None)
        if shown._objective != parse_objective(drafted.text):  # Run All must not undo what a person has edited
            note = "You have edited this objective since it was drafted, so it is kept. Delete the file to draft anew."
            return ObjectiveResult(shown._objective, [note, *shown.notes], shown._next_step)
    else:
        shown = _show(store, drafted.text)
        write_text(last, drafted.text)
    step = "Edit the file if the draft is not what you mean, then `grd research --auto`."
    return ObjectiveResult(store.objective(), [*drafted.cautions, *drafted.reasons, *shown.notes], step)
