"""The `research` verb."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grd_jupyter.commands import background
from grd_jupyter.commands.results import RunResult
from grd_jupyter.errors import GrdError, choices
from grd_jupyter.execution import ready
from grd_jupyter.execution.runner import Control
from grd_jupyter.execution.source import Cell, Source, load_notebook, load_script
from grd_jupyter.researcher import baselines, manual, running, starter
from grd_jupyter.researcher.opening import Request, open_run
from grd_jupyter.study.objective import Objective
from grd_jupyter.study.settings import Probes
from grd_jupyter.study.store import Store


@dataclass(frozen=True)
class Options:
    description: str | None
    notebook: Path | None
    script: Path | None
    code: str | None
    folder: Path
    parameters: dict[str, Any]
    baseline: str | None
    skip_baseline: bool
    timeout: float | None
    background: bool
    detach: bool
    manual: bool
    collect: str | None
    probes: Probes | None


def research(store: Store, options: Options, control: Control) -> RunResult:
    _check_combination(options)
    if options.collect:
        manual.collect(store, options.collect)
        return RunResult(store, options.collect)
    objective = store.objective()
    store.settings()  # a mistake in them must refuse the run now, not after it has been paid for
    path = options.notebook or options.script
    if path and not options.manual:
        ready.prepare_for(path)
    source = _source(store, objective, options)
    request = Request(
        source,
        description=str(options.description or options.baseline or (path.stem if path else "experiment")),
        kind="baseline" if options.baseline else "experiment",
        objective=objective,
        columns=objective.data,
        parameters=options.parameters,
        baseline=options.baseline,
        skip_baseline=options.skip_baseline,
        timeout=options.timeout,
        manual=options.manual,
    )
    run, work = open_run(store, request), None
    if options.manual:
        manual.prepare(store, run, source)
    elif options.background and options.detach:
        background.detach(store, run.name, options.probes)
    elif options.background:
        work = background.in_thread(lambda: running.carry_out(store, run, source, control, options.probes))
    else:
        running.carry_out(store, run, source, control, options.probes)
    return RunResult(store, run.name, work)


def _check_combination(options: Options) -> None:
    code = {
        "--notebook": options.notebook,
        "--script": options.script,
        "a cell of code": options.code,
        "--collect": options.collect,
    }
    modes = {"--manual": options.manual, "--background": options.background, "--collect": options.collect}
    for group in (code, modes):
        given = [name for name, value in group.items() if value]
        if len(given) > 1:
            raise GrdError(f"{given[0]} and {given[1]} cannot be used together. Give one of them.")


def _source(store: Store, objective: Objective, options: Options) -> Source:
    if options.notebook:
        return load_notebook(options.notebook)
    if options.script:
        return load_script(options.script)
    if options.code is not None:
        return Source((Cell(options.code),), options.folder)
    if options.baseline is None:
        raise GrdError("There is no code to run. Pass --notebook PATH or --script PATH.")
    if options.baseline not in baselines.BUILT_IN:
        raise GrdError(
            f"{options.baseline} is not a built-in baseline, so it needs its code: add --notebook PATH. "
            + choices(options.baseline, baselines.BUILT_IN)
        )
    return starter.write_experiment(store.root, objective, options.baseline)
