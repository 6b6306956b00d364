"""Sending the concerns of a REVISE_DATA verdict to the Explorer."""

from __future__ import annotations

from grd_jupyter.authoring import data_report
from grd_jupyter.claude.client import Claude
from grd_jupyter.errors import GrdError
from grd_jupyter.study.records import Critique, Run
from grd_jupyter.study.state import DataRevision
from grd_jupyter.study.store import Store


def ask_explorer(store: Store, run: Run, critique: Critique, claude: Claude | None) -> str:
    """Have the data explored again, once for each run. Returns the critical issue that this found, or ""."""
    columns = run.columns
    if run.kind != "experiment" or critique.verdict != "REVISE_DATA" or not columns.path:
        return ""
    for earlier in store.state().data_revisions:
        if earlier.run == run.name:
            return earlier.critical
    concerns = " ".join(
        finding.message for finding in critique.blockers if finding.category == "data" or finding.opinion
    )
    try:
        report = data_report.explore_data(
            store,
            store.root / (run.data[0].path if run.data else columns.path),
            target=columns.target,
            group=columns.group,
            time=columns.time,
            concerns=concerns or critique.summary,
            read=columns.read,
            claude=claude,
        )
        result, critical = report.summary, report.critical and f"the data has a critical issue: {report.critical}"
    except GrdError as error:
        result, critical = f"The data could not be explored. {error}", ""
    revision = DataRevision(run=run.name, concerns=concerns, result=result, critical=critical.rstrip("."))
    store.record({"type": "explored", "data_revision": revision.model_dump()})
    return revision.critical
