"""The `explore` verb."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from grd_jupyter.commands.declaration import (
    CLAUDE,
    DRY_RUN,
    GROUP,
    READ,
    TARGET,
    TIME,
    option,
    shared,
    verb,
)
from grd_jupyter.commands.results import Json, Key, Result
from grd_jupyter.study.systems import quoted

if TYPE_CHECKING:
    from grd_jupyter.commands.api import Study
    from grd_jupyter.explorer.report import DataReport
    from grd_jupyter.study.store import Store


@dataclass(frozen=True)
class ExploreOptions:
    """The arguments of `explore`."""

    data: Any = option(
        "data", "a CSV, TSV, Parquet, Excel or JSON Lines file, or {df}", "PATH", required=True, resolve="table"
    )
    target: str | None = shared(TARGET)
    group: str | None = shared(GROUP)
    time: str | None = shared(TIME)
    test: Any = option("--test", "test data, to compare for overlap and drift", "PATH", resolve="table")
    concerns: str | None = option("--concerns", "what to look at again; the answer is appended as a revision", "TEXT")
    read: Mapping[str, Any] | None = shared(READ)
    claude: bool | None = shared(CLAUDE)
    dry_run: bool = shared(DRY_RUN)


@verb(
    ExploreOptions,
    summary="Profile a table and look for leaks, repeats and drift. Writes .planning/DATA_REPORT.md.",
    example="data.csv --target churn",
)
def explore(
    self: Study,
    data: Any,
    *,
    target: str | None = None,
    test: Any = None,
    group: str | None = None,
    time: str | None = None,
    concerns: str | None = None,
    read: Mapping[str, Any] | None = None,
    claude: bool | None = None,
    dry_run: bool = False,
) -> ExploreResult:
    """Profile `data` and look for leaks, repeats and drift. It and `test` are each a path or a DataFrame.

    Returns
    -------
    ExploreResult
        The data report, which is also written to ``.planning/DATA_REPORT.md``.

    Examples
    --------
    >>> Study().explore("data.csv", target="churn").leaking_columns  # doctest: +SKIP
    """
    from grd_jupyter.authoring.data_report import explore_data

    workspace = self._workspace
    options = workspace.resolve(ExploreOptions, locals())
    report = explore_data(
        workspace.store,
        options.data,
        target=options.target,
        test=options.test,
        group=options.group,
        time=options.time,
        concerns=None if options.concerns is None else str(options.concerns),
        read=None if options.read is None else dict(options.read),
        claude=workspace.claude(options.claude, options.dry_run),
    )
    return ExploreResult(report, _next_step(workspace.store, report))


class ExploreResult(Result):
    at = Key[str]()
    leakage_not_checked = Key[str]()
    report = Key[str]()
    path = Key[str | None]()
    group = Key[str | None]()
    time = Key[str | None]()
    rows = Key[int]()
    screened_rows = Key[int]()
    read = Key[Json]()
    repeats = Key[Json]()
    machine = Key[Json]()
    target = Key[Json | None]()
    test = Key[Json | None]()
    columns = Key[list[Json]]()
    suspects = Key[list[Json]]()
    issues = Key[list[Json]]()
    revisions = Key[list[Json]]()
    likely_groups = Key[list[str]]()
    likely_times = Key[list[str]]()
    opinion = Key[list[str]]()
    leaking_columns = Key[list[str]]()
    twins = Key[list[list[str | float]]]()
    critical = Key[str]()

    _template = "explore"

    def __init__(self, report: DataReport, next_step: str) -> None:
        self._report, self._next_step = report, next_step

    def to_json(self) -> dict[str, Any]:
        from grd_jupyter.authoring.data_report import DOCUMENT

        report = self._report
        return report.model_dump(mode="json", exclude={"format"}) | {
            "leaking_columns": report.leaking_columns,
            "critical": report.critical,
            "report": f".planning/{DOCUMENT}",
        }

    def _values(self) -> dict[str, Any]:
        return {"report": self._report, "next_step": self._next_step}


def _next_step(store: Store, report: DataReport) -> str:
    if not report.target:
        return "Name the column to predict with `--target COL`, to look for leaks."
    if report.critical:
        return "Fix the data, then explore it again."
    if store.objective_path.exists():
        return "Check the objective against this report with `grd objective`, then `grd research`."
    roles = {"data": report.path or "PATH", "target": report.target.name, "group": report.group, "time": report.time}
    flags = " ".join(f"--{role} {quoted(name)}" for role, name in roles.items() if name)
    return (
        f'{"Draft" if report.path else "Save the table, and draft"} an objective: `grd objective "HYPOTHESIS" {flags}`'
    )
