"""What Claude is told of a study. Values from the data, and a run's output, go in only with `share_data`."""

from __future__ import annotations

import contextlib
from typing import Any

from grd_jupyter.errors import DamagedRecord
from grd_jupyter.execution.source import Source
from grd_jupyter.explorer.report import DataReport
from grd_jupyter.study.objective import Objective
from grd_jupyter.study.records import Critique, Run
from grd_jupyter.study.store import Store

_MOST_FOLDS = 20
"""A longer series is a training curve or data, not the scores of folds."""
_LONGEST_PARAMETER = 80
"""A longer value may hold data, which is sent only with `share_data`."""
_MOST_COLUMNS = 300
_LOG_TAIL = 4000


def objective(stated: Objective | None) -> dict[str, Any] | None:
    return stated.model_dump(mode="json", exclude_defaults=True) if stated else None


def code(source: Source) -> list[dict[str, Any]]:
    return [
        {"cell": number, "kind": cell.kind, "tags": cell.tags, "lines": cell.code.split("\n")}
        for number, cell in enumerate(source.cells, 1)
    ]


def modules(store: Store, run: Run) -> dict[str, list[str]]:
    files = {name: store.folder(run.name) / "code" / name for name in run.modules}
    return {
        name: file.read_text(encoding="utf-8", errors="replace").split("\n")
        for name, file in files.items()
        if file.exists()
    }


def data(report: DataReport | None, share: bool) -> dict[str, Any] | None:
    if report is None:
        return None
    fields = {"name", "kind", "missing", "distinct", "skill", "in_order"}
    fields |= {"statistics", "commonest", "span"} if share else set()
    target = report.target
    return {
        "file": report.source,
        "rows": report.rows,
        "columns": [column.model_dump(include=fields, exclude_none=True) for column in report.columns[:_MOST_COLUMNS]],
        "columns_left_out": max(len(report.columns) - _MOST_COLUMNS, 0),
        "target": target and {"name": target.name, "task": target.task, "balance": round(target.balance, 3)},
        "suspects": [suspect.model_dump(include={"columns", "kind", "skill"}) for suspect in report.suspects],
        "likely_groups": report.likely_groups,
        "likely_times": report.likely_times,
        "repeats": report.repeats.model_dump(),
        "issues": [issue.model_dump(include=None if share else {"level", "code"}) for issue in report.issues],
    }


def critique(judged: Critique, share: bool) -> dict[str, Any]:
    findings = []
    for finding in judged.findings:
        told = finding.model_dump(include={"code", "severity", "message", "fix", "site", "columns", "corrected"})
        if finding.category == "no_result" and not share:  # these can quote a value
            kind = finding.message.split(":")[0]
            told["message"] = (kind if kind.isidentifier() else finding.code) + " (its text is withheld)"
        findings.append(told)
    return {
        "verdict": judged.verdict,
        "confidence": judged.confidence,
        "findings": findings,
        "passed": judged.passed,
        "not_checked": [each.code for each in judged.not_checked],
    }


def result(store: Store, run: Run, judged: Critique, share: bool) -> dict[str, Any]:
    told: dict[str, Any] = {
        "status": run.status,
        "metrics": run.metrics or judged.observed,
        "per_fold": {
            name: values
            for name, values in run.per_fold.items()
            if len(values) <= _MOST_FOLDS and run.objective and name in run.objective.weights
        },
        "parameters": {
            name: run.parameters[name] for name in run.given if share or len(run.parameters[name]) <= _LONGEST_PARAMETER
        },
        "checks": critique(judged, share),
    }
    log = store.folder(run.name) / "logs/training.log"
    if share and log.exists():
        told["end_of_output"] = log.read_text(encoding="utf-8", errors="replace")[-_LOG_TAIL:]
    return told


def earlier(store: Store, run: Run, share: bool) -> list[dict[str, Any]]:
    loop = store.state().loop(run.objective.hypothesis) if run.objective else []
    told = []
    for entry in [entry for entry in loop if entry.verdict and entry.name != run.name][-5:]:
        with contextlib.suppress(DamagedRecord):
            if judged := store.critique(entry.name):
                found = critique(judged, share)["findings"]
                told.append({"run": entry.name, "metrics": entry.metrics, "verdict": entry.verdict, "findings": found})
    return told
