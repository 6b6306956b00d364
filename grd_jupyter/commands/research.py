"""The `research` verb."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grd_jupyter.commands.declaration import (
    AGAIN,
    CLAUDE,
    DRY_RUN,
    PROBES,
    cell_body,
    option,
    shared,
    verb,
)
from grd_jupyter.commands.results import RunResult
from grd_jupyter.errors import GrdError

if TYPE_CHECKING:
    from grd_jupyter.commands.api import Study
    from grd_jupyter.commands.workspace import PathLike, RunLike
    from grd_jupyter.study.settings import Probes


@dataclass(frozen=True)
class ResearchOptions:
    """The arguments of `research`."""

    description: str | None = option("description", "a few words that name the run", "DESCRIPTION")
    notebook: Path | None = option(
        "--notebook", "an .ipynb file, or a .py file with # %% cells", "PATH", resolve="path"
    )
    script: Path | None = option("--script", "a Python script", "PATH", resolve="path")
    parameters: Mapping[str, Any] | None = option(
        "-p", "a parameter: a Python literal, or else text", "NAME=VALUE", kind="parameters"
    )
    baseline: str | None = option(
        "--baseline",
        "run as this baseline; built in: majority_class, random_classifier, mean, linear, last_value, seasonal_naive",
        "NAME",
    )
    skip_baseline: bool = option("--skip-baseline", "run although the primary baseline is missing; this is recorded")
    write: Path | None = option(
        "--write", "write the experiment into this new .ipynb or .py file, and run that", "PATH", resolve="path"
    )
    resume: bool = option("--continue", "go on from the latest run: its code, parameters and checkpoint")
    run: str | None = option("--run", "with --continue: go on from this run, and not the latest", "RUN", resolve="run")
    again: bool = shared(AGAIN)
    iteration: int | None = option("--iteration", "count the run as this iteration", "N", kind="count")
    limit: int | None = option("--limit", "escalate after this many iterations without a PROCEED", "N", kind="count")
    from_archive: str | None = option(
        "--from-archive", "bring a run back from the archive, and go on from it", "RUN", resolve="run"
    )
    auto: bool = option("--auto", "run missing baselines, then revise and run again until PROCEED or an escalation")
    yes: bool = option("--yes", "approve a long run, or generated code, without being asked")
    timeout: float | None = option("--timeout", "stop the run after this long", "SECONDS", kind="seconds")
    background: bool = option("--background", "return at once, and go on running")
    manual: bool = option("--manual", "only prepare the run, to be carried out on another machine")
    collect: str | None = option("--collect", "take in the results of a --manual run", "RUN", resolve="run")
    probes: Probes | None = shared(PROBES)
    claude: bool | None = shared(CLAUDE)
    dry_run: bool = shared(DRY_RUN)
    code: str | None = cell_body("the experiment, as text")


@verb(
    ResearchOptions,
    summary="Run an experiment into a new run directory, and judge it. With no code, write one. As a cell magic, "
    "the cell is the experiment.",
    example="forest --notebook train.ipynb -p max_depth=4",
)
def research(
    self: Study,
    description: str | None = None,
    *,
    notebook: PathLike | None = None,
    script: PathLike | None = None,
    code: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    baseline: str | None = None,
    skip_baseline: bool = False,
    write: PathLike | None = None,
    resume: bool = False,
    run: RunLike | None = None,
    again: bool = False,
    iteration: int | None = None,
    limit: int | None = None,
    from_archive: RunLike | None = None,
    timeout: float | None = None,
    auto: bool = False,
    yes: bool = False,
    background: bool = False,
    manual: bool = False,
    collect: RunLike | None = None,
    probes: Probes | None = None,
    claude: bool | None = None,
    dry_run: bool = False,
) -> RunResult:
    """Run a notebook, a script or a string of `code` as an experiment, and judge it. With none, write one.

    Returns
    -------
    RunResult
        The run, with its metrics, verdict and findings. After ``background=True``, ``wait()`` waits for it.

    Examples
    --------
    >>> Study().research("forest", notebook="train.ipynb").verdict  # doctest: +SKIP
    """
    from grd_jupyter.loop.research import run_experiment

    workspace = self._workspace
    options = workspace.resolve(ResearchOptions, locals())
    client = workspace.claude(options.claude, options.dry_run)
    _check_combination(options)
    store, reuse = workspace.store, workspace.reuses_runs and not (options.again or options.manual or options.dry_run)
    earlier = set(store.state().runs)
    name, work = run_experiment(
        store, options, workspace.folder, workspace.control, client, detach=workspace.detach, reuse=reuse
    )
    return RunResult(store, name, work, reused=name in earlier and not options.collect)


def _check_combination(options: ResearchOptions) -> None:
    exclusive = (
        ("notebook", "script", "code", "write", "collect"),
        ("manual", "background", "collect", "auto"),
        ("baseline", "resume", "from_archive", "collect"),
        ("baseline", "auto", "write"),
        ("baseline", "iteration"),
        ("baseline", "limit"),
    )
    spelled = {"code": "a cell of code", "resume": "--continue"}
    for pair in (pair for group in exclusive for pair in itertools.combinations(group, 2)):
        if all(getattr(options, name) for name in pair):
            first, second = (spelled.get(name, "--" + name.replace("_", "-")) for name in pair)
            raise GrdError(f"{first} and {second} cannot be used together. Give one of them.")
    if str(options.description).lower().endswith((".ipynb", ".py")) and not any(
        getattr(options, name) for name in exclusive[0]
    ):
        typed = options.description
        raise GrdError(f"{typed} would only name the run. To run that file, write --notebook {typed} or --script.")
    if options.run and not options.resume:
        raise GrdError("--run names the run to go on from. Add --continue.")
    for name in ("iteration", "limit"):
        if (count := getattr(options, name)) is not None and (not isinstance(count, int) or count < 1):
            raise GrdError(f"--{name} is {count!r}. Give a whole number from 1 up.")
