"""The raw trace: a file of events and a file of arrays for each process.

Rows are only hashed here. Working out which row is which happens later, in the Critic's process, so that the
experiment pays little and a joblib worker needs to know nothing.
"""

from __future__ import annotations

import contextlib
import json
import os
import threading
import time
import traceback
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grd_jupyter.instrument import call_sites

if TYPE_CHECKING:
    from grd_jupyter.instrument.hashing import Array

MAX_EVENTS = 50_000
MAX_BYTES = 2_000_000_000
SAMPLE_ROWS = 500
SOURCE_SAMPLE_ROWS = 20_000
_TABLE_CELLS, _SOURCE_CELLS, _MIN_COLUMNS, _MAX_SAMPLE_WIDTH = 1_000_000, 40_000_000, 3, 5000


@dataclass(frozen=True)
class CallContext:
    """Where the code that is running was called from. It follows work into joblib's threads and processes."""

    muted: bool = False
    """Inside a call that is recorded as a whole, such as a pipeline's or a grid search's fit."""
    stack: tuple[call_sites.Place, ...] = ()
    scope: str = ""
    """The key of the cross-validation that is going on."""
    task: str = ""
    in_scorer: bool = False
    mutes_workers: bool = False
    inner: list[Any] | None = field(default=None, compare=False)
    """Collects what happens inside a muted call."""


context: ContextVar[CallContext] = ContextVar("grd_context", default=CallContext())  # noqa: B039 (it is frozen)


@contextlib.contextmanager
def within(**changes: Any) -> Iterator[None]:
    token = context.set(replace(context.get(), **changes))
    try:
        yield
    finally:
        context.reset(token)


@dataclass(frozen=True)
class Call:
    """One observed call. Its key is the same when the experiment is run again, which is how a probe finds it."""

    key: str
    stack: tuple[call_sites.Place, ...]
    scope: str


class Recorder:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.changes: dict[str, Any] = settings.get("changes") or {}
        self.known: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()
        """What we know about the user's objects. Kept here, not on them, so that they pickle as they would have."""
        self.pid = os.getpid()
        folder = Path(settings["channel"]) / "trace"
        folder.mkdir(exist_ok=True)
        self._events = (folder / f"{self.pid}.jsonl").open("ab", buffering=0)
        self._arrays = (folder / f"{self.pid}.bin").open("ab", buffering=0)
        self._lock = threading.RLock()
        self._counts: Counter[str] = Counter()
        self._stored: dict[str, Any] = {}
        self._emitted = 0
        self.full = False

    def close(self) -> None:
        self._events.close()
        self._arrays.close()

    def call(self, kind: str) -> Call:
        now = context.get()
        stack = now.stack or tuple(call_sites.stack())
        lines = ",".join(f"{place if isinstance(place, int) else ''}:{line}" for place, line in stack)
        name = f"{now.scope or lines}/{now.task}/{kind}"
        with self._lock:
            self._counts[name] += 1
            return Call(f"{name}#{self._counts[name]}", stack, now.scope)

    def emit(self, kind: str, call: Call | None = None, **fields: Any) -> None:
        event = {"kind": kind, "time": time.monotonic_ns(), **(vars(call) if call else {}), **fields}
        with self._lock:
            self._events.write(json.dumps(event).encode() + b"\n")
            self._emitted += 1
            if not self.full and (self._emitted >= MAX_EVENTS or self._arrays.tell() > MAX_BYTES):
                self.full = True
                self.emit("fault", message="the trace reached its size limit, and later calls were not observed")

    @contextlib.contextmanager
    def safely(self, what: str) -> Iterator[None]:
        """A fault in watching is recorded, and never reaches the experiment."""
        try:
            with within(muted=True, inner=None):
                yield
        except Exception as error:
            with contextlib.suppress(Exception):
                message = f"{what} could not be recorded ({type(error).__name__}: {error})"[:300]
                self.emit("fault", message=message, traceback=traceback.format_exc())

    def array(self, values: Array) -> list[Any]:
        import numpy as np

        from grd_jupyter.instrument.hashing import digest

        values = np.ascontiguousarray(values)
        key = f"{digest(values)}{values.shape}"
        with self._lock:
            if key not in self._stored:
                self._stored[key] = [self.pid, self._arrays.tell(), values.dtype.str, values.shape]
                values.tofile(self._arrays)
            return list(self._stored[key])

    def vector(self, data: Any) -> list[Any] | None:
        from grd_jupyter.instrument.hashing import numbers

        return None if data is None else self.array(numbers(data))

    def table(self, data: Any, *, source: bool = False) -> str:
        """Store a table's hashes, a sample of its rows, and as many whole columns as the budget allows."""
        import numpy as np

        from grd_jupyter.instrument import hashing

        table = hashing.TableView(data)
        row_hashes = table.hash_rows()
        index = None if table.index is None else hashing.encode(table.index)[0]
        labels = hashing.digest(np.frombuffer(repr([source, table.names]).encode(), np.uint8))
        key = hashing.digest(row_hashes) + labels[:8] + ("" if index is None else hashing.digest(index))
        with self._lock:
            if key in self._stored:
                return key
            self._stored[key] = True
            fields: dict[str, Any] = {}
            if not table.is_sparse and table.width <= _MAX_SAMPLE_WIDTH:
                precision = np.float64 if source else np.float32
                kept = list(range(table.width))
                room = max(_MIN_COLUMNS, (_SOURCE_CELLS if source else _TABLE_CELLS) // table.rows)
                with np.errstate(over="ignore"):
                    if room < table.width:  # keep those that tell rows apart best
                        sample = table.take(
                            hashing.sample_positions(table.rows, SOURCE_SAMPLE_ROWS if source else SAMPLE_ROWS)
                        )
                        named = [name in self.settings.get("columns", ()) for name in table.names or kept]
                        kept = sorted(
                            sorted(kept, key=lambda at: (not named[at], -len(np.unique(sample[:, at]))))[:room]
                        )
                        fields["sample"] = self.array(sample.astype(precision))
                    fields |= {
                        "kept": kept,
                        "values": [self.pid, self._arrays.tell(), np.dtype(precision).str, (table.rows, len(kept))],
                    }
                    for chunk in table.chunks():
                        np.ascontiguousarray(chunk if room >= table.width else chunk[:, kept], dtype=precision).tofile(
                            self._arrays
                        )
            self.emit(
                "table",
                table=key,
                width=table.width,
                names=table.names,
                kinds=table.kinds if "values" in fields else [],
                row_hashes=self.array(row_hashes),
                index=None if index is None else self.array(index),
                index_name=None if table.index is None or table.index.name is None else str(table.index.name),
                index_kind=None if table.index is None else hashing.encode(table.index[:1])[1],
                **fields,
            )
        return key


current: Recorder | None = None
Handler = Callable[[Recorder, Callable[..., Any], tuple[Any, ...], dict[str, Any]], Any]


def dispatch(handler: Handler, original: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    recorder = current
    # A plain fork shares our files' positions with its parent, so it is not watched.
    if recorder is None or recorder.full or recorder.pid != os.getpid():
        return original(*args, **kwargs)
    try:
        return handler(recorder, original, args, kwargs)
    except Exception as error:
        if not context.get().muted:  # the code may catch it, and report a score from the calls that are left
            recorder.emit("raised", recorder.call("raised"), name=original.__name__, error=type(error).__name__)
        raise


def argument(args: tuple[Any, ...], kwargs: dict[str, Any], position: int, *names: str) -> Any:
    return args[position] if len(args) > position else next((kwargs[name] for name in names if name in kwargs), None)
