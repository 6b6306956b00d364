"""The boxes in which boosters take their data: `DMatrix`, `Dataset` and `Pool`. What went in is noted on the way."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from grd_jupyter.instrument.events import ArrayRef
from grd_jupyter.instrument.interventions import take
from grd_jupyter.instrument.recorder import Arguments, Recorder, within

_MOST_KEPT_CELLS = 5_000_000
"""A container's data is kept alive, so that its subsets can be followed, only up to this size."""


@dataclass(frozen=True)
class Contents:
    table: str
    target: ArrayRef | None
    data: tuple[Any, Any] | None
    """The features and the labels, as the code gave them."""
    rows: list[int] | None = None
    """For a subset, its positions in the whole."""


def on_creation(recorder: Recorder, original: Any, given: Arguments) -> None:
    with within(muted=True):
        given.pass_to(original)
    container, data = given.get(0), given.get(1, "data")
    with recorder.safely(type(container).__name__):
        if hasattr(data, "shape"):
            _note(recorder, container, data, given.get(2, "label"))


def on_subset(order: Callable[[Any], list[int]], recorder: Recorder, original: Any, given: Arguments) -> Any:
    """Also inside a recorded call, since that is how a booster's own cross-validation makes its folds."""
    with within(muted=True):
        part = given.pass_to(original)
    with recorder.safely("a subset"):
        whole = recorder.recall(given.get(0))
        if whole and whole.data:
            rows = order(given.get(1, "rindex", "used_indices"))
            _note(recorder, part, take(whole.data[0], rows), take(whole.data[1], rows), rows)
    return part


def _note(recorder: Recorder, container: Any, data: Any, label: Any, rows: list[int] | None = None) -> None:
    kept = (data, label) if math.prod(data.shape) <= _MOST_KEPT_CELLS else None
    recorder.remember(container, Contents(recorder.table(data), recorder.optional_vector(label), kept, rows))


def table_of(recorder: Recorder, X: Any) -> str:
    contents = recorder.recall(X)
    return contents.table if isinstance(contents, Contents) else recorder.table(X)


def target_of(recorder: Recorder, X: Any, y: Any) -> ArrayRef | None:
    contents = recorder.recall(X)
    return contents.target if isinstance(contents, Contents) else recorder.optional_vector(y)


def data_of(recorder: Recorder, X: Any, y: Any = None) -> tuple[Any, Any]:
    contents = recorder.recall(X)
    return contents.data if isinstance(contents, Contents) and contents.data else (X, y)
