"""From what was measured to what should be done about it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from grd_jupyter.explorer.report import Comparison, DataReport, Issue
from grd_jupyter.explorer.spellings import labels_alike, spelled_numbers
from grd_jupyter.explorer.table import Table
from grd_jupyter.study.tables import advice
from grd_jupyter.wording import listed

_PLACEHOLDERS = (-99, -999, -9999, 999, 9999)
_CRITICAL_SHARE = 0.01
"""Of targets that are missing, or of test rows that are copies."""


def issues(report: DataReport, table: Table, remarks: Sequence[Issue]) -> tuple[Issue, ...]:
    found = [*_target(report), *_leaks(report), *_rows(report), *_spelling(report, table), *_columns(report)]
    found += [*remarks, *_placeholders(table)]
    found += _test(report.test, report) if report.test else []
    return tuple(sorted(found, key=lambda issue: (not issue.critical, ("must", "should", "note").index(issue.level))))


def _target(report: DataReport) -> Iterator[Issue]:
    if not (target := report.target):
        return
    column = report.column(target.name)
    if column.missing:
        critical = column.missing / report.rows > _CRITICAL_SHARE
        yield Issue(
            level="must" if critical else "should",
            code="missing_target",
            message=f"The target {target.name} is missing in {column.missing:,} of {report.rows:,} rows.",
            fix="Find out why, then label those rows or remove them.",
            critical=critical,
        )
    unfit = {"constant": "has one value only", "time": "holds dates"}.get(column.kind)
    if target.task == "multiclass" and column.distinct > max(report.rows / 3, 3):
        unfit = f"has {column.distinct:,} different labels in {report.rows:,} rows"
    if unfit:
        message, fix = f"The target {target.name} {unfit}.", "Name a column of classes or of numbers."
        yield Issue(level="must", code="unfit_target", message=message, fix=fix, critical=True)
    elif target.balance <= 0.5:
        (rare, few), (common, many) = target.classes[-1], target.classes[0]
        yield Issue(
            level="should" if target.balance <= 0.1 else "note",
            code="imbalance",
            message=f"The classes are uneven: {few:,} rows of {rare} against {many:,} of {common}.",
            fix="Stratify the split, and prefer roc_auc, average_precision or balanced_accuracy to accuracy.",
        )


def _leaks(report: DataReport) -> Iterator[Issue]:
    for suspect in report.suspects:
        if suspect.kind == "identifier":
            fix = "List it under exclude_features in the objective, and shuffle the rows when you split them."
            yield Issue(level="must", code="id_feature", message=suspect.description, fix=fix)
            continue
        it, is_ = ("it", "Is") if len(suspect.columns) == 1 else ("them", "Are")
        yield Issue(
            level="must" if suspect.kind == "leak" else "should",
            code="target_leak" if suspect.kind == "leak" else "dominant_column",
            message=suspect.description,
            fix=f"{is_} {listed(suspect.columns)} known at prediction time? If not, list {it} under exclude_features "
            "in the objective.",
        )


def _rows(report: DataReport) -> Iterator[Issue]:
    repeats = report.repeats
    counted = f"{repeats.rows:,} of {report.rows:,} rows repeat an earlier row"
    if repeats.beyond_chance:
        message = f"{counted} ({repeats.share:.0%}), where the columns' few values explain {repeats.chance:.0%}."
        yield Issue(level="must", code="duplicate_rows", message=message, fix="Remove the repeats before splitting.")
    elif repeats.rows and repeats.chance >= repeats.share / 2:
        yield Issue(level="note", code="coincidences", message=f"{counted}, as columns with so few values will.")
    elif repeats.rows:
        message, fix = f"{counted}, which is few.", "If they are copies, remove them."
        yield Issue(level="should" if repeats.share > 0.01 else "note", code="few_repeats", message=message, fix=fix)
    if report.likely_groups and not report.group:
        column = report.column(report.likely_groups[0])
        yield Issue(
            level="should",
            code="likely_group",
            message=f"{column.name} seems to name {column.distinct:,} entities, each with several similar rows.",
            fix="To score on unseen entities, name it with --group, so that each stays on one side of a split.",
        )
    if report.likely_times and not report.time:
        column = report.column(report.likely_times[0])
        yield Issue(
            level="should" if column.in_order else "note",
            code="likely_time",
            message=f"{column.name} seems to be a time{', and the rows are in its order' if column.in_order else ''}.",
            fix="If the model will predict later rows from earlier ones, name it with --time.",
        )


def _spelling(report: DataReport, table: Table) -> Iterator[Issue]:
    for column in report.columns:
        series = table.frame[column.name]
        declared = isinstance(dtypes := report.read.get("dtype", {}), dict) and column.name not in dtypes
        if declared and series.dtype.kind == "O" and column.dtype != "category" and (found := spelled_numbers(series)):
            yield Issue(
                level="must",
                code="numbers_as_text",
                message=f"{column.name} holds numbers stored as text, such as {found.example!r}, and so as labels.",
                fix="Save it as plain numbers, or convert it with pandas.to_numeric once any symbols are removed.",
            )
        if column.kind == "category" and column.distinct <= 1000 and (alike := labels_alike(series)):
            message = f"{column.name} has labels that differ only in spaces or case: {alike[0]!r} and {alike[1]!r}."
            is_target = report.target is not None and column.name == report.target.name
            fix = "They count as two classes. Spell them alike." if is_target else "If they are one, spell them alike."
            yield Issue(level="must" if is_target else "should", code="labels_alike", message=message, fix=fix)
        if len(formats := table.date_formats.get(column.name, [])) > 1:
            yield Issue(
                level="should",
                code="ambiguous_dates",
                message=f"Day and month cannot be told apart in {column.name}. It was read as {formats[0]}.",
                fix=f"For the other reading, add {advice(parse_dates=[column.name], date_format=formats[1])}.",
            )
        if series.dtype.kind == "f" and (infinite := column.missing and column.missing - int(series.isna().sum())):
            message = f"{column.name} is infinite in {infinite:,} rows, which count as missing here."
            yield Issue(level="should", code="infinite", message=message, fix="Most models refuse them: replace them.")
    if padded := [repr(name) for name in report.kinds if name != name.strip()]:
        message = f"Spaces are part of the column names {listed(padded)}."
        yield Issue(level="note", code="padded_names", message=message, fix="Remove them, or type them in quotes.")
    if table.empty_rows:
        yield Issue(level="note", code="empty_rows", message=f"Wholly empty rows were left out: {table.empty_rows:,}.")


def _placeholders(table: Table) -> Iterator[Issue]:
    """A code such as -999 that lies further from the other values than those from each other."""
    for code in _PLACEHOLDERS:
        names = []
        for name, series in table.frame.items():
            if series.dtype.kind in "iuf" and (series == code).any() and len(rest := series[series != code].dropna()):
                low, high = float(rest.min()), float(rest.max())
                if max(low - code, code - high) > high - low or code < 0 <= low:
                    names.append(str(name))
        if names:
            message = f"{code} in {listed(names)} looks like a code for a missing value, and counts as a number."
            fix = f"If so, add {advice(na_values=[code])}."
            yield Issue(level="should", code="placeholder", message=message, fix=fix)


def _columns(report: DataReport) -> Iterator[Issue]:
    features = [column for column in report.columns if not report.target or column.name != report.target.name]
    if names := [c.name for c in features if c.kind != "empty" and c.missing > 0.2 * report.rows]:
        message, fix = f"Over 20% of the values are missing in {listed(names)}.", "Impute inside the pipeline."
        yield Issue(level="should", code="missing_values", message=message, fix=fix)
    if names := [c.name for c in features if c.kind == "identifier" and c.name not in report.leaking_columns]:
        message = f"Nearly every row has its own value of {listed(names)}."
        yield Issue(level="note", code="identifier", message=message, fix="Leave identifiers out of the features.")
    if names := [c.name for c in features if c.kind in ("constant", "empty")]:
        yield Issue(level="note", code="constant", message=f"There is one value or none in {listed(names)}.")
    if names := [c.name for c in features if c.statistics and c.statistics.beyond_fences > 0.05 * report.rows]:
        message = f"Over 5% of the values lie far outside the quartiles in {listed(names)}."
        yield Issue(level="note", code="outliers", message=message, fix="A linear model may need a transform.")
    if len(features) > report.rows:
        message = f"There are more features ({len(features):,}) than rows ({report.rows:,})."
        yield Issue(level="should", code="wide", message=message, fix="Select features inside the pipeline only.")


def _test(test: Comparison, report: DataReport) -> Iterator[Issue]:
    data = report.path or "the data"

    def of_test(count: int) -> str:
        return f"{count:,} of {test.rows:,} test rows"

    if test.overlap.beyond_chance:
        critical = test.overlap.share - test.overlap.chance > _CRITICAL_SHARE
        yield Issue(
            level="must" if critical else "should",
            code="train_test_overlap",
            message=f"{of_test(test.overlap.rows)} are also in {data}.",
            fix="Remove them from one side.",
            critical=critical,
        )
    if test.in_known_groups:
        message = f"{of_test(test.in_known_groups)} have a {report.group} that is also in {data}."
        yield Issue(level="must", code="group_leak", message=message, fix="Split by group.")
    if test.before_the_end:
        message = f"{of_test(test.before_the_end)} are earlier than the last {report.time} in {data}."
        yield Issue(level="must", code="temporal_leak", message=message, fix="Hold out the latest rows.")
    if test.absent:
        message, fix = (
            f"{test.source} lacks {listed(test.absent)}.",
            "What is unknown at test time cannot be a feature.",
        )
        yield Issue(level="must", code="absent_columns", message=message, fix=fix)
    if test.retyped:
        message = f"The two tables store {listed(test.retyped)} as different types, which were not compared."
        yield Issue(level="must", code="retyped_columns", message=message, fix="Store them alike.")
    if test.drift:
        names = [f"{drift.column} ({drift.distance:.2f})" for drift in test.drift]
        message = f"The test rows are distributed differently in {listed(names)}; 0 is alike and 1 is wholly apart."
        fix = "Expect a cross-validated score to differ from the test score."
        yield Issue(level="should", code="distribution_shift", message=message, fix=fix)
