"""Exploring a study's data, and keeping the report."""

from __future__ import annotations

import contextlib
import json
import re
import uuid
from pathlib import Path
from typing import Any

from grd_jupyter.authoring import claude_advice
from grd_jupyter.claude.client import Claude
from grd_jupyter.errors import DamagedRecord, GrdError
from grd_jupyter.explorer.report import DataReport, ReportRevision
from grd_jupyter.reports.render import render
from grd_jupyter.study import exchanges
from grd_jupyter.study.files import read_record, relative, write_record, write_section
from grd_jupyter.study.objective import Data
from grd_jupyter.study.store import Store

RECORD, DOCUMENT = "data_report.json", "DATA_REPORT.md"


def load_report(store: Store) -> DataReport | None:
    """The latest report. It may be of another file than the objective's: see its `path`."""
    path = store.planning / RECORD
    try:
        return read_record(path, DataReport) if path.exists() else None
    except DamagedRecord as error:
        raise DamagedRecord(f"{path} is damaged. Run `grd explore` again.") from error


def report_of(store: Store, path: str | None) -> DataReport | None:
    """The latest report, if it is whole and of this file."""
    with contextlib.suppress(DamagedRecord):
        if path and (report := load_report(store)) and report.path == relative(store.root / path, store.root):
            return report
    return None


def report_for(store: Store, data: Data) -> DataReport | None:
    """A report on the objective's data, made now if there is none."""
    if data.path is None:
        return None
    return report_of(store, data.path) or explore_data(store, store.root / data.path)


def explore_data(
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
) -> DataReport:
    """Explore `data`, a path or a DataFrame like `test`, and write the report.

    What is not given is taken from the objective if that names the same file, and with `concerns` from the last report.
    An empty name says that there is no such column.
    """
    from grd_jupyter.explorer.remarks import remarks
    from grd_jupyter.explorer.survey import survey

    path = relative(data, store.root) if isinstance(data, Path) else None
    known = _known(store, path, revising=bool(concerns))
    options = known.read if read is None else _plain(read)
    if read and not any(isinstance(table, Path) for table in (data, test)):
        raise GrdError("--read gives options for reading a file, and a DataFrame is already read. Leave it out.")
    target, group, time = (
        usual if given is None else str(given) or None
        for given, usual in ((target, known.target), (group, known.group), (time, known.time))
    )
    table = _table(store, data, options, "the DataFrame")
    report = survey(
        table,
        root=store.root,
        path=path,
        read=options,
        target=target,
        test=None if test is None else _table(store, test, options, "the test DataFrame"),
        group=group,
        time=time,
        remarks=list(remarks(data, options, table.frame, target)) if isinstance(data, Path) else (),
    )
    if claude:
        opinion = claude_advice.interpret(claude, report, concerns or "", store.planning / exchanges.FOLDER)
        report = report.model_copy(update={"opinion": opinion})
    with store.locked():
        report = report.model_copy(update={"revisions": _revisions(_earlier(store), report, (concerns or "").strip())})
        write_record(store.planning / RECORD, report)
        write_section(store.planning / DOCUMENT, "data", render("DATA_REPORT.md.j2", report=report))
    return report


def remembered_options(store: Store, data: Path) -> dict[str, Any]:
    """The reader's options with which this file was last explored or declared."""
    return _known(store, relative(data, store.root), revising=True).read


def _known(store: Store, path: str | None, *, revising: bool) -> Data:
    try:
        last = load_report(store) if revising else None
    except DamagedRecord:
        last = None
    try:
        declared = store.objective().data
    except GrdError:  # exploring comes first, and must not wait for a valid objective
        declared = Data()
    if path and declared.path and relative(store.root / declared.path, store.root) == path:
        return declared
    if last and last.path == path:
        return Data(target=last.target.name if last.target else None, group=last.group, time=last.time, read=last.read)
    return Data()


def _plain(read: dict[str, Any]) -> dict[str, Any]:
    try:
        options: dict[str, Any] = json.loads(json.dumps(read, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise GrdError(
            f"The reader's options are stored, so they must be text, numbers, lists or dicts: {error}. "
            "Write a type as text, like 'str', or read the file yourself and pass the DataFrame."
        ) from error
    return options | ({"sep": "\t"} if options.get("sep") == r"\t" else {})


def _table(store: Store, given: Any, options: dict[str, Any], label: str) -> Any:
    import pandas as pd

    from grd_jupyter.explorer.misreads import read_checked
    from grd_jupyter.explorer.table import Table

    if isinstance(given, Path):
        if not given.exists():
            variable = f" For a DataFrame in a notebook, write {{{given.name}}}." if given.name.isidentifier() else ""
            raise GrdError(f"{given} does not exist. Check the path.{variable}")
        return Table.of(read_checked(given, options), relative(given, store.root))
    if not isinstance(given, pd.DataFrame):
        raise GrdError(f"A {type(given).__name__} cannot be explored. Pass a file's path or a pandas DataFrame.")
    return Table.of(given, label)


def _earlier(store: Store) -> tuple[ReportRevision, ...]:
    try:
        last = load_report(store)
    except DamagedRecord:
        (store.planning / RECORD).rename(store.planning / f"{RECORD}.damaged-{uuid.uuid4().hex[:8]}")
        return ()
    return last.revisions if last else ()


def _revisions(earlier: tuple[ReportRevision, ...], report: DataReport, concerns: str) -> tuple[ReportRevision, ...]:
    """The same concerns with the same answer are no new revision, so that a cell can be run again."""
    details = tuple(
        f"{column.name}: {column.kind}, {column.distinct:,} distinct values, {column.missing:,} missing"
        + ("" if column.skill is None else f", skill {column.skill:.2f} alone")
        + (", leaking." if column.name in report.leaking_columns else ".")
        for column in report.columns
        if re.search(rf"(?<!\w){re.escape(column.name)}(?!\w)", concerns)
    )
    answer = {"source": report.source, "concerns": concerns, "result": report.summary, "details": details}
    if not concerns or any(old.model_dump(include=set(answer)) == answer for old in earlier):
        return earlier
    return (*earlier, ReportRevision.model_validate({"number": len(earlier) + 1, "at": report.at} | answer))
