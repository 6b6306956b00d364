"""The `explore` verb."""

from __future__ import annotations

import shlex
from typing import Any

from grd_jupyter.authoring.data_report import DOCUMENT, explore_data
from grd_jupyter.claude.client import Claude
from grd_jupyter.commands.results import Result
from grd_jupyter.explorer.report import DataReport
from grd_jupyter.study.store import Store


class ExploreResult(Result):
    _template = "explore"

    def __init__(self, report: DataReport, next_step: str) -> None:
        self._report, self._next_step = report, next_step

    def to_json(self) -> dict[str, Any]:
        report = self._report
        return report.model_dump(mode="json", exclude={"format"}) | {
            "leaking_columns": report.leaking_columns,
            "critical": report.critical,
            "report": f".planning/{DOCUMENT}",
        }

    def _values(self) -> dict[str, Any]:
        return {"report": self._report, "next_step": self._next_step}


def explore(
    store: Store,
    data: Any,
    *,
    target: str | None = None,
    test: Any = None,
    group: str | None = None,
    time: str | None = None,
    concerns: str | None = None,
    read: dict[str, Any] | None = None,
    claude: Claude | None = None,
) -> ExploreResult:
    """`data` and `test` are each a path or a DataFrame."""
    report = explore_data(
        store, data, target=target, test=test, group=group, time=time, concerns=concerns, read=read, claude=claude
    )
    return ExploreResult(report, _next_step(store, report))


def _next_step(store: Store, report: DataReport) -> str:
    if not report.target:
        return "Name the column to predict with `--target COL`, to look for leaks."
    if report.critical:
        return "Mend the data, then explore it again."
    if store.objective_path.exists():
        return "Check the objective against this report with `grd objective`, then `grd research`."
    roles = {"data": report.path or "PATH", "target": report.target.name, "group": report.group, "time": report.time}
    flags = " ".join(f"--{role} {shlex.quote(name)}" for role, name in roles.items() if name)
    return (
        f'{"Draft" if report.path else "Save the table, and draft"} an objective: `grd objective "HYPOTHESIS" {flags}`'
    )
