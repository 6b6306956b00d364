"""The record of an exploration, as it is stored in .planning/data_report.json."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import Field

from grd_jupyter.study.files import Record, Value
from grd_jupyter.study.records import Hardware

Kind = Literal["number", "category", "text", "time", "identifier", "constant", "empty"]


class Suspect(Value):
    columns: tuple[str, ...]
    kind: Literal["leak", "identifier", "dominant"]
    skill: float
    """Cross-validated predictive power, from 0 (chance) to 1."""
    description: str


class Statistics(Value):
    mean: float
    std: float
    mean_deviation: float
    """The mean distance from the median."""
    quartiles: tuple[float, float, float, float, float]
    """From the minimum to the maximum."""
    beyond_fences: int
    """More than 1.5 interquartile ranges outside the quartiles."""
    beyond_three_sd: int


class ColumnProfile(Value):
    name: str
    kind: Kind
    dtype: str
    missing: int
    distinct: int
    """For numbers in a large table, among the sampled rows."""
    statistics: Statistics | None = None
    histogram: tuple[int, ...] = ()
    commonest: tuple[tuple[str, int], ...] = ()
    span: tuple[str, str] | None = None
    """The first and last date."""
    date_format: str | None = None
    """For dates that are stored as text."""
    in_order: bool = False
    skill: float | None = None
    missing_with: tuple[str, ...] = ()
    """The columns that predict where this one is missing."""


class Target(Value):
    name: str
    task: Literal["binary", "multiclass", "regression"]
    classes: tuple[tuple[str, int], ...] = ()
    """The commonest first."""

    @property
    def balance(self) -> float:
        """The rarest class's size over the commonest's."""
        return self.classes[-1][1] / self.classes[0][1] if self.classes else 1.0


class DuplicateRows(Value):
    """Rows that equal other rows, identifiers aside."""

    rows: int
    share: float
    chance: float
    """The part of `share` that the columns' few values explain."""
    beyond_chance: bool


class Drift(Value):
    column: str
    distance: float
    """Kolmogorov-Smirnov for numbers, total variation for categories and for being missing."""


class Comparison(Value):
    """The test data against the data."""

    source: str
    rows: int
    overlap: DuplicateRows
    drift: tuple[Drift, ...] = ()
    absent: tuple[str, ...] = ()
    """Columns that the test data lacks."""
    retyped: tuple[str, ...] = ()
    """Columns that hold numbers or dates on one side only."""
    in_known_groups: int | None = None
    before_the_end: int | None = None
    """Test rows that are earlier than the data's last."""


class Issue(Value):
    level: Literal["must", "should", "note"]
    code: str
    message: str
    fix: str = ""
    critical: bool = False
    """No change of method or of columns fixes it."""


class Machine(Value):
    hardware: Hardware
    megahertz: float | None
    available_bytes: int
    disk_bytes: int
    free_bytes: int


class ReportRevision(Value):
    number: int
    at: str
    source: str
    concerns: str
    result: str
    details: tuple[str, ...] = ()


class DataReport(Record):
    at: str
    path: str | None
    """From the study's root; None for a DataFrame."""
    read: dict[str, Any] = Field(default_factory=dict)
    rows: int
    screened_rows: int
    columns: tuple[ColumnProfile, ...]
    target: Target | None = None
    group: str | None = None
    time: str | None = None
    likely_groups: tuple[str, ...] = ()
    likely_times: tuple[str, ...] = ()
    suspects: tuple[Suspect, ...] = ()
    leakage_not_checked: str = ""
    """The reason, if it was not."""
    twins: tuple[tuple[str, str, float], ...] = ()
    """Pairs of features that say the same thing, and their correlation."""
    repeats: DuplicateRows
    test: Comparison | None = None
    issues: tuple[Issue, ...] = ()
    machine: Machine
    revisions: tuple[ReportRevision, ...] = ()
    opinion: tuple[str, ...] = ()
    """Claude's reading of the report."""

    @property
    def source(self) -> str:
        return self.path or "DataFrame"

    @property
    def kinds(self) -> dict[str, Kind]:
        return {column.name: column.kind for column in self.columns}

    @property
    def leaking_columns(self) -> list[str]:
        """The outcome in disguise, and identifiers that give it away, in the table's order."""
        named = {name for suspect in self.suspects if suspect.kind != "dominant" for name in suspect.columns}
        return [column.name for column in self.columns if column.name in named]

    @property
    def critical(self) -> str:
        """What a person must look at before any experiment can be believed, or ""."""
        return " ".join(issue.message for issue in self.issues if issue.critical)

    @property
    def summary(self) -> str:
        """The outcome in a sentence."""
        if must := [issue.message for issue in self.issues if issue.level == "must"]:
            return " ".join(must)
        if self.leakage_not_checked:
            return f"Leakage was not checked: {self.leakage_not_checked}."
        return "No column gives the target away, and nothing else stands in the way of an experiment."

    @property
    def strongest(self) -> list[ColumnProfile]:
        return sorted((column for column in self.columns if column.skill is not None), key=lambda c: -(c.skill or 0))

    def column(self, name: str) -> ColumnProfile:
        return next(column for column in self.columns if column.name == name)
