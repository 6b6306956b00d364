"""The program behind the commands in a written plan: `python -m grd_jupyter.eval_plans.sanity CHECK [NAME]...`.

It prints what it measured, then what is wrong, and exits with 1 if anything is.
"""

from __future__ import annotations

import argparse
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from grd_jupyter.authoring.data_report import load_report
from grd_jupyter.errors import GrdError, choices
from grd_jupyter.eval_plans import subject
from grd_jupyter.eval_plans.proxies import same
from grd_jupyter.evaluator.metrics import known
from grd_jupyter.execution.source import load_notebook
from grd_jupyter.study.files import MEGABYTE
from grd_jupyter.study.objective import Data
from grd_jupyter.study.store import Store, find_root
from grd_jupyter.study.tables import read_table

Problems = Iterator[str]


def _table(store: Store) -> tuple[Data, Any]:
    from grd_jupyter.explorer.table import Table

    data = subject.data(store)
    if not data.path:
        raise GrdError("The study names no data. Add `data: {path: ..., target: ...}` to the objective.")
    return data, Table.of(read_table(store.root / data.path, data.read), data.path).frame


def shape(store: Store, _: Sequence[str]) -> Problems:
    data, frame = _table(store)
    print(f"rows: {len(frame)}, columns: {len(frame.columns)}")
    roles = [name for name in (data.target, data.group, data.time) if name]
    report = load_report(store)
    explored = report.kinds if report and report.path == data.path else {}
    needed = [*roles, *(name for name in explored if name not in data.exclude_features)]
    yield from (f"{data.path} has no column {name}." for name in dict.fromkeys(needed) if name not in frame)
    if len(frame) < 2 or not set(frame) - {*roles, *data.exclude_features}:
        yield f"{data.path} has too few rows, or no column to learn from."


def values(store: Store, _: Sequence[str]) -> Problems:
    data, frame = _table(store)
    frame = frame.drop(columns=list(data.exclude_features), errors="ignore")
    print(f"cells: {frame.size}, missing: {int(frame.isna().sum().sum())}")
    for name in frame.select_dtypes("number"):
        if count := frame[name].isin([math.inf, -math.inf]).sum():
            yield f"{name} is infinite in {count} of {len(frame)} rows."
    if data.target in frame:
        if count := frame[data.target].isna().sum():
            yield f"The target {data.target} is missing in {count} of {len(frame)} rows."
        if frame[data.target].nunique() < 2:
            yield f"The target {data.target} does not vary."
    elif data.target:
        yield f"{data.path} has no column {data.target}."


def _limits(name: str) -> tuple[float, float]:
    if not (meaning := known(name)) or name.lower().startswith("neg"):
        return -math.inf, math.inf
    usual = (0, 1) if meaning.higher_is_better else (0, math.inf)
    return {"r2": (-math.inf, 1), "mcc": (-1, 1)}.get(meaning.name, usual)


def crash(store: Store, _: Sequence[str]) -> Problems:
    experiment = subject.experiment(store)
    metrics = subject.trial_run(store, experiment).metrics
    for metric in experiment.objective.metrics:
        name, (low, high) = metric.name, _limits(metric.name)
        if name not in metrics.values:
            yield f"{name} is {metrics.unusable.get(name, 'not reported')}."
            continue
        print(f"{name}: {metrics.values[name]:.6g}")
        scale = 100 if high == 1 and metric.threshold > 1 else 1  # the objective is in percent
        if not all(
            low * scale <= value <= high * scale for value in metrics.per_fold.get(name, [metrics.values[name]])
        ):
            yield f"{name} is outside its range, {low * scale:g} to {high * scale:g}."


def cost(store: Store, _: Sequence[str]) -> Problems:
    execution = subject.trial_run(store, subject.experiment(store))
    print(f"seconds: {execution.seconds:.2f}")
    if execution.peak_memory:
        print(f"megabytes: {execution.peak_memory / MEGABYTE:.0f}")
    else:
        print("The run ended before its memory could be sampled.")
    yield from ()


def determinism(store: Store, _: Sequence[str]) -> Problems:
    experiment = subject.experiment(store)
    first, second = (subject.trial_run(store, experiment).metrics for _ in range(2))
    for name in (metric.name for metric in experiment.objective.metrics):
        if name not in first.values or name not in second.values:
            yield f"{name} is not reported, so there is nothing to compare."
            continue
        print(f"{name}: {first.values[name]:.9g} then {second.values[name]:.9g}")
        if not math.isclose(first.values[name], second.values[name], rel_tol=1e-9, abs_tol=1e-12):
            yield f"{name} differs between two runs with one seed."


def metric(store: Store, names: Sequence[str]) -> Problems:
    reported = subject.trial_run(store, subject.experiment(store)).metrics.values
    for name in names:
        if matching := [name] if name in reported else [each for each in reported if same(each, name)]:
            print(repr(reported[matching[0]]))
        else:
            yield f"The experiment does not report {name}. Log it with `log_metric`. {choices(name, reported)}"


def files(store: Store, names: Sequence[str]) -> Problems:
    print(f"files: {len(names)}")
    for name in names:
        path = store.root / name
        if not path.exists():
            yield f"{name} does not exist."
        elif path.suffix == ".ipynb":
            load_notebook(path)
        elif path.suffix == ".py":
            try:
                compile(path.read_bytes(), name, "exec")
            except (SyntaxError, ValueError) as error:
                yield f"{name} is not valid Python: {error}"


CHECKS: dict[str, Callable[[Store, Sequence[str]], Problems]] = {
    check.__name__: check for check in (shape, values, crash, cost, determinism, metric, files)
}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m grd_jupyter.eval_plans.sanity")
    parser.add_argument("check", choices=CHECKS)
    parser.add_argument("names", nargs="*", help="the metric, or the files")
    given = parser.parse_args(arguments)
    if bool(given.names) != (given.check in ("metric", "files")):
        parser.error("metric and files need names, and the other checks take none")
    try:
        problems = list(CHECKS[given.check](Store(find_root(Path.cwd())), given.names))
    except (GrdError, OSError) as error:
        problems = [str(error)]
    for problem in problems:
        print(problem)
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
