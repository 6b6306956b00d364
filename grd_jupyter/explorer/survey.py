"""Every check of the Explorer, on one table."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import psutil

from grd_jupyter.errors import GrdError
from grd_jupyter.execution.environment import hardware
from grd_jupyter.explorer import drift, leakage, structure
from grd_jupyter.explorer.issues import issues
from grd_jupyter.explorer.profile import describe_target, missing_with, profile, twins
from grd_jupyter.explorer.repeats import repeats_among
from grd_jupyter.explorer.report import DataReport, DuplicateRows, Issue, Machine
from grd_jupyter.explorer.table import Table
from grd_jupyter.study.tables import advice

_MOST_GAPS = 20
"""Columns whose missingness is related to the others: the most incomplete."""


def survey(
    table: Table,
    *,
    root: Path,
    path: str | None = None,
    read: dict[str, Any] | None = None,
    target: str | None = None,
    test: Table | None = None,
    group: str | None = None,
    time: str | None = None,
    remarks: Sequence[Issue] = (),
) -> DataReport:
    _check_roles(table, target, group, time)
    profiles = {name: profile(table, name) for name in table.columns}
    kinds = {name: found.kind for name, found in profiles.items()}
    features = [column for name, column in table.sample.items() if name != target]

    described, screening = None, leakage.Screening({}, [], "no target was named")
    if target:
        described = describe_target(table, profiles[target])
        screened = [column for column in features if kinds[column.name] != "text" and column.name != group]
        screening = leakage.examine(screened, table.sample[target], regression=described.task == "regression")
    gaps = sorted((name for name in profiles if profiles[name].missing), key=lambda name: -profiles[name].missing)
    related = {name: missing_with(table, name) for name in gaps[:_MOST_GAPS]}
    repeats = repeats_among([table.columns[name] for name in kinds if kinds[name] != "identifier"], len(table))

    report = DataReport(
        at=datetime.now(UTC).isoformat(timespec="seconds"),
        path=path,
        read=read or {},
        rows=len(table),
        screened_rows=len(table.sampled_rows),
        columns=tuple(
            found.model_copy(update={"skill": screening.skills.get(name), "missing_with": related.get(name, ())})
            for name, found in profiles.items()
        ),
        target=described,
        group=group,
        time=time,
        likely_groups=tuple(structure.groups_among(structure.without_copies(list(table.sample.values())), target)),
        likely_times=tuple(structure.times_among(features)),
        suspects=tuple(screening.suspects),
        leakage_not_checked=screening.not_checked,
        twins=tuple(twins([column for column in features if kinds[column.name] == "number"])),
        repeats=DuplicateRows(
            rows=round(repeats.share * len(table)),
            share=repeats.share,
            chance=repeats.chance,
            beyond_chance=repeats.beyond_chance,
        ),
        test=None if test is None else drift.compare(table, test, kinds, target=target, group=group, time=time),
        machine=_machine(root),
    )
    return report.model_copy(update={"issues": issues(report, table, remarks)})


def _check_roles(table: Table, target: str | None, group: str | None, time: str | None) -> None:
    for name in filter(None, (target, group, time)):
        table.require(name)
        if table.columns[name].missing.all():
            raise GrdError(f"The column {name} of {table.source} is empty. Name another.")
    if target and target in (group, time):
        raise GrdError(f"{target} cannot be both the target and the group or time column. Name another.")
    if time and table.columns[time].categorical:
        raise GrdError(
            f"The time column {time} holds text that is not dates of one format, such as "
            f"{table.frame[time].dropna().iloc[0]!r}. Write them all like 2024-01-31, or give their format, as in "
            f"{advice(parse_dates=[time], date_format='%d.%m.%Y')}."
        )
    if time and len(formats := table.date_formats.get(time, [])) > 1:
        options = " or ".join(advice(parse_dates=[time], date_format=form) for form in formats)
        raise GrdError(f"Day and month cannot be told apart in the time column {time}. Add {options}.")


def _machine(root: Path) -> Machine:
    megahertz = None
    with contextlib.suppress(AttributeError, OSError, RuntimeError):  # not every system tells
        megahertz = frequency.current if (frequency := psutil.cpu_freq()) else None
    disk = shutil.disk_usage(next(folder for folder in (root, *root.parents) if folder.exists()))
    return Machine(
        hardware=hardware(),
        megahertz=megahertz,
        available_bytes=psutil.virtual_memory().available,
        disk_bytes=disk.total,
        free_bytes=disk.free,
    )
