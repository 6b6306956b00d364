"""Everything that the checks may look at, as one stored value. Judging again runs nothing again."""

from __future__ import annotations

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from grd_jupyter.critic import packing
from grd_jupyter.critic.probes.results import ProbeResults
from grd_jupyter.critic.screens.results import DataScreen
from grd_jupyter.critic.trace.model import Trace
from grd_jupyter.errors import DamagedRecord
from grd_jupyter.study.files import Record, Value, read_record, replacing, write_text
from grd_jupyter.study.records import Site


class MisnamedNumber(Value):
    """A printed number that is not the metric which its line names."""

    text: str
    named: str
    metric: str = ""
    """The one that it is, if any."""
    value: float = 0.0
    of: tuple[int, ...] = ()
    """The predictions that give it."""
    site: Site | None = None
    is_too_good: bool = False
    """It is better than the named metric of any held-out predictions. `value` is the best of those."""
    are_all_wrong: bool = False
    """No number in the output stands under its right name."""
    is_of_class_0: bool = False
    """It is the named metric, but of the commoner class."""
    of_named_class: tuple[str, float] | None = None
    """It is the named metric, but not of the class that its line names: that name, and that class's score."""
    is_a_root: bool = False
    """It is the square root of `metric`."""


class ErrorInOtherUnits(Value):
    """An error of a transformed target that is printed with a unit."""

    metric: str
    of: tuple[int, ...]
    """The predictions that give it."""
    target: str
    value: float
    """In the units of the data."""


class Evidence(Record):
    trace: Trace
    screens: tuple[DataScreen, ...] = Field(default=(), validation_alias="facts", serialization_alias="facts")
    probes: ProbeResults = Field(default_factory=ProbeResults)
    times_printed: dict[str, int] = Field(default_factory=dict)
    """For each score's value, how often it stands in the output, the comments and the Markdown."""
    printed_as_test_scores: tuple[float, ...] = ()
    """The training scores that stand alone on a line which names their metric and the test rows."""
    misnamed: tuple[MisnamedNumber, ...] = ()
    errors_in_other_units: tuple[ErrorInOtherUnits, ...] = ()
    mirror_limits: tuple[str, ...] = ()
    """How the mirror in which it ran differed from the real files."""
    seeds_at: Site | None = None
    """A line that makes a random generator without a seed."""


def save(folder: Path, evidence: Evidence) -> None:
    arrays: dict[str, Any] = {}
    evidence = evidence.model_copy(update={"trace": _with_numbers_for_hashes(evidence.trace)})
    text = evidence.model_dump_json(context=arrays, by_alias=True)
    with replacing(folder / "evidence.npz") as file:
        packing.write(file, arrays)
    write_text(folder / "evidence.json", text + "\n")


def _with_numbers_for_hashes(trace: Trace) -> Trace:
    """The checks ask only which hashes are equal. The place where each first occurs says that too, and compresses."""
    if not trace.tables:
        return trace
    hashes = np.concatenate([rows.row_hashes for rows in trace.tables])
    _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    numbers = np.split(first[inverse], np.cumsum([len(rows.row_hashes) for rows in trace.tables])[:-1])
    tables = (rows.model_copy(update={"row_hashes": own}) for rows, own in zip(trace.tables, numbers, strict=True))
    return trace.model_copy(update={"tables": tuple(tables)})


def load(folder: Path) -> Evidence | None:
    if not (folder / "evidence.json").exists():
        return None
    try:
        with np.load(folder / "evidence.npz", allow_pickle=False) as stored:
            arrays = packing.read(stored)
    except (OSError, ValueError, LookupError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise DamagedRecord(
            f"{folder / 'evidence.npz'} is damaged. Restore it, or run the experiment again."
        ) from error
    return read_record(folder / "evidence.json", Evidence, context=arrays)
