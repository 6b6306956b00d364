"""Writing an experiment or a built-in baseline from the objective and a recipe."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from grd_jupyter.authoring.data_report import load_report
from grd_jupyter.authoring.revisions import FAMILIES
from grd_jupyter.errors import GrdError, choices
from grd_jupyter.evaluator.metrics import KNOWN, Known, known
from grd_jupyter.execution.source import Cell, Source, percent_cells
from grd_jupyter.reports.render import python_literal, render
from grd_jupyter.study.files import relative
from grd_jupyter.study.objective import Data, Objective
from grd_jupyter.study.records import Recipe
from grd_jupyter.study.store import Store
from grd_jupyter.study.tables import advice, for_the_objective, reader

_POSITIVE = ("1", "1.0", "true", "yes", "y", "positive")
_WIDTH = 120
USELESS_KINDS = ("identifier", "constant", "empty")
_FORECASTS = ("last_value", "seasonal_naive")


def first_recipe(store: Store, objective: Objective) -> Recipe:
    """The simplest model, on all that could be a feature. Suspected leaks stay, for the Critic to put on record."""
    data, report = objective.data, load_report(store)
    if not (report and data.path and report.path == relative(store.root / data.path, store.root)):
        return Recipe(model=FAMILIES[0])
    useless = [name for name, kind in report.kinds.items() if kind in USELESS_KINDS]
    roles = (data.target, data.group, data.time, *data.features)
    return Recipe(model=FAMILIES[0], dropped=tuple(name for name in useless if name not in roles))


def baseline_recipe(name: str, experiment: Recipe) -> Recipe:
    """A built-in baseline on the experiment's rows, columns and splits, so that the two can be paired."""
    return experiment.model_copy(update={"model": name, "tried": ()})


def write_experiment(root: Path, objective: Objective, recipe: Recipe, *, script: bool = False) -> Source:
    text = write_text(root, objective, recipe, script=script)
    return Source((Cell(text, first_line=1),) if script else percent_cells(text), root, is_script=script)


def write_text(root: Path, objective: Objective, recipe: Recipe, *, script: bool = False) -> str:
    """A notebook in percent format, or a plain script. Either runs in `root`."""
    from grd_jupyter.authoring import preparation
    from grd_jupyter.explorer.table import Table

    data = objective.data
    if not (data.path and data.target):
        raise GrdError(
            "An experiment can be written for you only if the objective names its data. "
            "Add `data: {path: ..., target: ...}` to it, or pass your own code with --notebook."
        )
    metrics = _known_metrics(objective)
    regression = metrics[objective.primary.name].is_regression
    _check_model(recipe.model, objective.primary.name, regression=regression)

    frame, amounts = _read(root / data.path, data)
    table = Table.of(frame, data.path)
    indexed, numbered = len(table.frame.columns) > len(frame.columns), not all(isinstance(n, str) for n in frame)
    frame = (frame.reset_index() if indexed else frame).rename(columns=str)
    group, time = data.group or recipe.group, data.time or recipe.time
    roles = list(dict.fromkeys(filter(None, (data.target, group, time))))
    if recipe.model in _FORECASTS and not time:
        raise GrdError(
            f"The {recipe.model} baseline needs a time column. Name it under `data: {{time: ...}}` in the objective."
        )
    for name in (*roles, *data.features):
        table.require(name)
    rows = table.frame.dropna(subset=roles)
    labels = frame[data.target].dropna()
    logarithm = any(metric.name == "rmsle" for metric in metrics.values())
    _check_target(labels, objective.primary.name, regression=regression, logarithm=logarithm)

    unused = [name for name in dict.fromkeys([*roles, *data.exclude_features, *recipe.dropped]) if name in frame]
    used = [name for name in frame if name not in unused and name in (data.features or frame)]
    if not used and recipe.model in FAMILIES:
        raise GrdError(f"No column of {data.path} is left to learn from. Add features, or exclude fewer.")
    multiclass = not regression and labels.nunique() > 2
    named = {metric.name for metric in metrics.values()}
    if multiclass and "brier" in named:
        _check_multiclass_brier()
    function, options = reader(root / data.path, data.read)
    text = render(
        "starter.py.j2",
        objective=objective,
        hypothesis=" ".join("".join(c if c.isprintable() else " " for c in objective.hypothesis).split()),
        recipe=recipe,
        script=script,
        regression=regression,
        logarithm=logarithm,
        read=(function, ["data_path", *(f"{name}={python_literal(value)}" for name, value in options.items())]),
        indexed=indexed,
        numbered=numbered,
        required=[name for name in roles if frame[name].hasnans],
        keys=[name for name in frame if recipe.without_repeats and name != data.target and table.columns[name].key],
        time_format=preparation.date_format(table, time) if time else None,
        positive=None if regression or multiclass else _positive_label(labels),
        coded=multiclass and "average_precision" in named,
        unused=unused,
        chosen=used if data.features else [],
        amounts=amounts,
        season=preparation.season(rows[time]) if recipe.model == "seasonal_naive" else None,
        features=preparation.features(frame, table, used if recipe.model in FAMILIES else []),
        splits=preparation.splits(objective.evaluation, rows, group, time, regression=regression),
        scoring={name: _scorer(metric, multiclass=multiclass) for name, metric in metrics.items()},
        listed=_listed,
    )
    return text.rstrip() + "\n"


def _read(path: Path, data: Data) -> tuple[Any, list[str]]:
    """The table, unless a model would be given something else than the file means, and its columns like $1,200."""
    from grd_jupyter.explorer.misreads import read_checked
    from grd_jupyter.explorer.spellings import AMOUNT_SIGNS, is_amount, spelled_numbers

    amounts = []
    try:
        frame = read_checked(path, data.read)
        declared = data.read.get("dtype", {})
        if reader(path, data.read)[0] in ("read_csv", "read_excel") and isinstance(declared, dict):
            for name in [name for name in frame if frame[name].dtype.kind == "O" and name not in declared]:
                is_unused = name in (*data.exclude_features, data.group, data.time) or name not in (
                    data.features or frame
                )
                if is_amount(frame[name]):
                    frame[name] = frame[name].replace(AMOUNT_SIGNS, "", regex=True).astype(float)
                    amounts.append(name)
                elif not is_unused and name != data.target and (found := spelled_numbers(frame[name])):
                    raise GrdError(
                        f"{path.name} has numbers stored as text in the column {name}, such as {found.example!r}. Save "
                        f"them as plain numbers; if the column is text, add {advice(dtype=declared | {name: 'str'})}."
                    )
    except GrdError as error:
        raise GrdError(for_the_objective(str(error))) from error
    return frame, amounts


def _listed(opening: str, items: Iterable[str], closing: str) -> str:
    """Code for a list of items: on one line if that fits, else an item to a line."""
    items = list(items)
    line = f"{opening}{', '.join(items)}{closing}"
    if len(line) <= _WIDTH:
        return line
    return f"{opening}\n" + textwrap.indent("".join(f"{item},\n" for item in items), "    ") + closing


def _known_metrics(objective: Objective) -> dict[str, Known]:
    found = {}
    for metric in objective.metrics:
        if not (meaning := known(metric.name)):
            raise GrdError(
                f"No code can be written for the metric {metric.name!r}: pass your own with --notebook, "
                f"or use a standard metric. {choices(metric.name, KNOWN)}"
            )
        found[metric.name] = meaning
    kinds = {meaning.is_regression: name for name, meaning in found.items()}
    if len(kinds) > 1:
        raise GrdError(f"{kinds[True]} is for numbers and {kinds[False]} is for classes. Keep one kind.")
    return found


def _check_model(model: str, metric: str, *, regression: bool) -> None:
    constants = ("mean", *_FORECASTS) if regression else ("majority_class", "random_classifier")
    if model not in (*constants, *FAMILIES):
        raise GrdError(f"The {model} baseline does not suit {metric}. Use {constants[0]} or linear.")


def _check_target(labels: Any, metric: str, *, regression: bool, logarithm: bool) -> None:
    from grd_jupyter.explorer.spellings import labels_alike

    name, kind = labels.name, labels.dtype.kind
    if labels.nunique() < 2:
        raise GrdError(f"The target {name} does not vary, so there is nothing to predict. Name another column.")
    if kind == "O" and (alike := labels_alike(labels)):
        raise GrdError(
            f"The target {name} has the labels {alike[0]!r} and {alike[1]!r}, which would count as two classes. "
            "Spell them alike in the file."
        )
    if regression and kind not in "biuf":
        raise GrdError(f"{metric} needs numbers, and {name} holds other things. Clean it, or use a metric for classes.")
    if logarithm and labels.min() < 0:
        raise GrdError(f"rmsle takes logarithms, and {name} has negative values. Use rmse or mae.")
    if not regression and labels.nunique() > 2 and kind == "f" and (labels % 1).any():
        raise GrdError(f"{metric} needs classes, and {name} holds measurements. Use a metric such as r2 or mae.")


def _check_multiclass_brier() -> None:
    installed = version("scikit-learn")
    if [int(number) for number in re.findall(r"\d+", installed)[:2]] < [1, 7]:
        raise GrdError(
            f"scikit-learn {installed} computes brier for two classes only. Upgrade it to 1.7, or use log_loss."
        )


def _positive_label(labels: Any) -> Any:
    """The label that says yes, or else the rarer one."""
    rarest_first = [label for label, count in labels.value_counts(ascending=True).items() if count]
    return next((label for label in rarest_first if str(label).lower() in _POSITIVE), rarest_first[0])


def _scorer(metric: Known, *, multiclass: bool) -> str:
    suffixes = {"roc_auc": "_ovr", "f1": "_macro", "precision": "_macro", "recall": "_macro"}
    return metric.scorer + (suffixes.get(metric.name, "") if multiclass else "")
