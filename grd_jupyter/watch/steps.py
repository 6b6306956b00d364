"""What the watch keeps of a cell that ran, and of each of its top-level statements."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from grd_jupyter.execution.replaying import Position
from grd_jupyter.execution.source import Cell
from grd_jupyter.watch.effects import Effects

_BASELINES = ("DummyClassifier", "DummyRegressor")


@dataclass(eq=False)
class RanCell:
    number: int
    """The watch's own, since not every cell that runs gets an execution count."""
    code: str
    execution_count: int | None = None
    identity: str = ""
    """The front end's id of the cell, or its code where the front end sends none."""
    is_replaced: bool = False
    """It has been run again since, or deleted."""

    @property
    def as_cell(self) -> Cell:
        return Cell(self.code, execution_count=self.execution_count)


@dataclass
class Calls:
    """The little that is needed of a statement's trace to tell what depends on it."""

    bytes: int = 0
    fits: dict[str, tuple[str, str]] = field(default_factory=dict)
    """By the fit's key, its model's name and its table."""
    predictions: set[tuple[str | None, str]] = field(default_factory=set)
    """Each with its fit and its table."""
    earlier_fits: set[str] = field(default_factory=set)
    paths: set[str] = field(default_factory=set)
    scores: bool = False
    splits: bool = False
    saved_seconds: float = 0.0
    """Of the fits that a replay loads."""
    unsaved_seconds: float = 0.0
    has_untimed_fit: bool = False

    @classmethod
    def read(cls, folder: Path) -> Calls:
        calls = cls(bytes=sum(file.stat().st_size for file in folder.glob("*/*")))
        for file in folder.glob("trace/*.jsonl"):
            for line in file.read_bytes().split(b"\n")[:-1]:
                calls._take_in(*json.loads(line)[1:])
        calls.earlier_fits -= calls.fits.keys()
        return calls

    def _take_in(self, kind: str, event: dict[str, Any]) -> None:
        if kind == "Fitted":
            self.fits[event["call"]["key"]] = event["name"], event["table"]
            self.earlier_fits.update(event["continues"], event["frozen_steps"])
            self.scores |= bool(event["search"])
            self.has_untimed_fit |= not event["seconds"]
            if event["is_saved"]:
                self.saved_seconds += event["seconds"]
            else:
                self.unsaved_seconds += event["seconds"]
        elif kind in ("Predicted", "Transformed") and event["fit"]:
            self.earlier_fits.add(event["fit"])
        elif kind == "DataRead" and event["path"]:
            self.paths.add(event["path"])
        if kind == "Predicted":
            self.predictions.add((event["fit"], event["table"]))
        self.scores |= kind == "MetricComputed"
        self.splits |= kind == "SplitMade"


@dataclass(eq=False)
class Step:
    """One top-level statement, as it ran once."""

    number: int
    cell: RanCell
    start: Position
    end: Position
    effects: Effects
    lineage: int = 0
    """Equal for the same code on the same values."""
    working_folder: str = ""
    import_path: tuple[str, ...] = ()
    folder: Path | None = None
    """With its part of the trace, its slow models and its generators' states; None if it has none of these."""
    calls: Calls = field(default_factory=Calls)
    began: float = 0.0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    printed: str = ""
    failed: bool = False
    needs: list[Step] = field(default_factory=list)
    unseen: set[str] = field(default_factory=set)
    """The variables that it used, and that were made while nothing watched."""
    refitted: set[str] = field(default_factory=set)
    inputs: dict[str, int] = field(default_factory=dict)
    """If it predicts or scores: the lineage of each variable with a model or with data that it does that with."""
    is_score: bool = False
    is_forgotten: bool = False

    @property
    def predictions(self) -> list[tuple[tuple[str, str] | None, str]]:
        """Those that it made or was given, each with its fit's name and table, and its own table."""
        makers = [self] if self.calls.predictions else self.needs
        return [
            (next((each.calls.fits[fit] for each in (maker, *maker.needs) if fit in each.calls.fits), None), table)
            for maker in makers
            for fit, table in maker.calls.predictions
        ]

    @property
    def is_training_score(self) -> bool:
        made = self.predictions
        return bool(made) and all(fit and fit[1] == table for fit, table in made)

    @property
    def is_baseline(self) -> bool:
        made = self.predictions
        return bool(made) and all(fit and fit[0] in _BASELINES for fit, _ in made)
