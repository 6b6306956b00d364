"""The raw trace: a file of events and a file of arrays for each process.

Rows are only hashed here. Working out which row is which happens later, in the Critic's process, so that the
experiment pays little and a joblib worker needs to know nothing.
"""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import threading
import time
import traceback
import weakref
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grd_jupyter.instrument import call_sites
from grd_jupyter.instrument.array_file import ArrayFile
from grd_jupyter.instrument.changes import Changes
from grd_jupyter.instrument.events import (
    ArrayRef,
    Call,
    CallRaised,
    Event,
    Fitted,
    MadeArray,
    Place,
    PredictMethod,
    RecordingFault,
    Reindexed,
)

if TYPE_CHECKING:
    from grd_jupyter.instrument.hashing import Array
    from grd_jupyter.instrument.networks.torch_loop import Loop

MAX_EVENTS = 50_000
MAX_BYTES = 2_000_000_000
_PROCESS_IDS = 2**32
_MOST_PENDING_ARRAYS = 4
"""A fold makes its training and test arrays before it uses the first."""

_CONSTANTS = {"Intercept", "const"}
"""The columns of ones that statsmodels adds."""


@dataclass(slots=True)
class Arguments:
    """What a watched function was called with."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def get(self, *places: int | str) -> Any:
        """The argument at the first of these positions or keywords that has one, or None."""
        for place in places:
            if isinstance(place, int) and place < len(self.args):
                return self.args[place]
            if isinstance(place, str) and place in self.kwargs:
                return self.kwargs[place]
        return None

    def pass_to(self, function: Callable[..., Any]) -> Any:
        return function(*self.args, **self.kwargs)


@dataclass
class InnerCalls:
    """What happens inside a `fit` or a `score` that is recorded as one call."""

    fit: str = ""
    labels: Any = None
    parts: set[tuple[type, bool]] = field(default_factory=set)
    """Each class that was fitted, with whether it was given the labels. Not the objects: a search has thousands."""
    prediction: tuple[PredictMethod, Any] | None = None


@dataclass(frozen=True)
class CallContext:
    """Where the code that is running was called from. It follows work into joblib's threads and processes."""

    muted: bool = False
    """Inside a call that is recorded as a whole, such as a pipeline's or a grid search's fit."""
    stack: tuple[Place, ...] = ()
    scope: str = ""
    """The key of the cross-validation that is going on."""
    task: str = ""
    in_scorer: bool = False
    mutes_workers: bool = False
    inner: InnerCalls | None = field(default=None, compare=False)


context: ContextVar[CallContext] = ContextVar("grd_context", default=CallContext())  # noqa: B039 (it is frozen)


@contextlib.contextmanager
def within(**changes: Any) -> Iterator[None]:
    token = context.set(replace(context.get(), **changes))
    try:
        yield
    finally:
        context.reset(token)


_OUTERMOST, _MUTED = context.get(), CallContext(muted=True)


class _Safely:
    """A class and no generator, since a training loop enters several for every batch."""

    def __init__(self, recorder: Recorder, what: str) -> None:
        self._recorder, self._what = recorder, what

    def __enter__(self) -> None:
        now = context.get()
        self._token = context.set(_MUTED if now is _OUTERMOST else replace(now, muted=True, inner=None))

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        context.reset(self._token)
        if not isinstance(error, Exception):
            return False
        with contextlib.suppress(Exception):
            message = f"{self._what} could not be recorded ({type(error).__name__}: {error})"[:300]
            self._recorder.emit(RecordingFault(message=message, traceback="".join(traceback.format_exception(error))))
        return True


class Recorder:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.changes = Changes(**settings.get("changes") or {})
        self._known: dict[int, tuple[weakref.ref[Any], Any]] = {}
        self._written_columns: set[str] = set()
        self._written_frame: Any = None
        """The latest. Nothing else may hold it by the time that it is needed, as after `table = table[20:]`."""
        self._frames_of_arrays: deque[tuple[weakref.ref[Any], Any]] = deque(maxlen=_MOST_PENDING_ARRAYS)
        self.pid = os.getpid()
        self._lock = threading.RLock()
        self._counts: Counter[str] = Counter()
        self.held_back: Callable[[str], None] | None = None
        """Emits what an adapter is still gathering, such as a pass over a loader. It gets the next call's kind."""
        self._catches_up_at_exit = False
        self.torch_loop: Loop | None = None
        self.open(settings)

    def open(self, settings: dict[str, Any]) -> None:
        """A watched kernel gives each statement a `part` of its own. Any of the parts can be read as one trace."""
        folder, number = Path(settings["channel"]) / "trace", settings.get("part", 0) * _PROCESS_IDS + self.pid
        folder.mkdir(exist_ok=True)
        with self._lock:
            self.settings = settings
            self._events = (folder / f"{number}.jsonl").open("ab", buffering=0)
            self._arrays = ArrayFile(folder / f"{number}.bin")
            self._tables: dict[str, ArrayRef] = {}
            self._fitted: dict[str, ArrayRef] = {}
            """The row hashes of each stored table, and of the table that each fit was given."""
            self.emitted, self.full = 0, False

    def begin_cell(self) -> None:
        """The lines of earlier cells are not the outermost again, so their counts can go."""
        self._counts.clear()

    @property
    def is_probe(self) -> bool:
        return self.settings.get("changes") is not None

    @property
    def is_recording(self) -> bool:
        # A plain fork shares our files' positions with its parent, so it is not watched.
        if self.full or self.pid != os.getpid():
            return False
        if "part" not in self.settings or threading.current_thread() is threading.main_thread():
            return True
        return bool(context.get().task or call_sites.stack())  # in a live kernel, other threads may be our own

    def hold_back(self, emit: Callable[[str], None]) -> None:
        """Have `emit` called before the next call is noted, or else when the process ends."""
        if self.held_back != emit:
            self.catch_up()
            self.held_back = emit
        if not self._catches_up_at_exit:
            self._catches_up_at_exit = True
            atexit.register(self.catch_up)

    def catch_up(self, kind: str = "") -> None:
        """Called before each call is noted, and by whoever reads the trace while the process goes on."""
        emit, self.held_back = self.held_back, None
        if emit and self.pid == os.getpid():
            emit(kind)

    def close(self) -> None:
        self.catch_up()
        self._events.close()
        self._arrays.close()

    def call(self, kind: str) -> Call:
        self.catch_up(kind)
        now = context.get()
        stack = now.stack or tuple(call_sites.stack())
        lines = ",".join(f"{place if isinstance(place, int) else ''}:{line}" for place, line in stack)
        name = f"{now.scope or lines}/{now.task}/{kind}"
        with self._lock:
            self._counts[name] += 1
            return Call(f"{name}#{self._counts[name]}", stack, now.scope)

    def emit(self, event: Event) -> None:
        line = json.dumps([time.monotonic_ns(), type(event).__name__, event], default=vars)
        with self._lock:
            self._events.write(line.encode() + b"\n")
            self.emitted += 1
            if isinstance(event, Fitted) and event.table in self._tables:
                self._fitted[event.call.key] = self._tables[event.table]
            if not self.full and (self.emitted >= MAX_EVENTS or self._arrays.size > MAX_BYTES):
                self.full = True
                self.emit(RecordingFault(message="the trace reached its size limit, and later calls were not observed"))

    def safely(self, what: str) -> _Safely:
        """A fault in watching is recorded, and never reaches the experiment."""
        return _Safely(self, what)

    def remember(self, thing: Any, value: Any) -> None:
        """Kept here, and not on the user's object, so that it pickles as it would have."""
        known, identity = self._known, id(thing)  # not by equality: CatBoost's models and Polars' frames have no hash
        with contextlib.suppress(TypeError):  # it has no weak references
            known[identity] = weakref.ref(thing, lambda _: known.pop(identity, None)), value

    def recall(self, thing: Any) -> Any:
        found = self._known.get(id(thing))
        return found[1] if found and found[0]() is thing else None

    def remembered_fits(self) -> set[str]:
        """The keys of the fits whose models still exist."""
        return {value for _, value in list(self._known.values()) if isinstance(value, str)}

    def array(self, values: Array) -> ArrayRef:
        with self._lock:
            return self._arrays.add(values)

    def digest_of(self, reference: ArrayRef) -> str:
        return self._arrays.digests[reference]

    def vector(self, data: Any) -> ArrayRef:
        """Store labels or predictions."""
        from grd_jupyter.instrument.hashing import numbers

        return self.array(numbers(data))

    def optional_vector(self, data: Any) -> ArrayRef | None:
        return None if data is None else self.vector(data)

    def table(self, data: Any, *, read: bool = False) -> str:
        """Store a table once, and return its key. More is kept of one that was `read`, which rows are matched to."""
        from grd_jupyter.instrument.table_storage import TableToStore

        self._note_the_frame_behind(data)
        for array, frame in list(self._frames_of_arrays):
            if array() is data:
                self.emit(MadeArray(table=self.table(frame)))
        table = TableToStore(data, read=read)
        with self._lock:
            if table.key not in self._tables:
                stored = table.store(self._arrays, self.settings.get("columns", ()))
                self.emit(stored)
                self._tables[table.key] = stored.row_hashes
        return table.key

    def note_written(self, frame: Any, column: str) -> None:
        """`frame` is None if it is not worth storing."""
        self._written_columns.add(column)
        if frame is not None:
            self._written_frame = frame

    def note_array(self, array: Any, frame: Any) -> None:
        """The frame is stored only if a watched call is given this array of its values."""
        self._frames_of_arrays.append((weakref.ref(array), frame))

    def _note_the_frame_behind(self, data: Any) -> None:
        """`table[["range", "gap"]]`, of columns that the code wrote, has none that says where its rows came from."""
        frame = self._written_frame
        if frame is None or frame is data or not hasattr(data, "iloc"):
            return
        names = set(data.columns) - _CONSTANTS if data.ndim == 2 else {data.name}
        if names and names <= self._written_columns:
            self._written_frame = None
            self.emit(Reindexed(table=self.table(frame)))

    def hashes_fitted_on(self, fit: str | None) -> Array | None:
        """None for a fit in another process, or in an earlier statement of a watched kernel."""
        return self._arrays.read(self._fitted[fit]) if fit in self._fitted else None


current: Recorder | None = None
Handler = Callable[[Recorder, Any, Arguments], Any]
"""Given the recorder, the library's own function and the call's arguments, it returns the call's result."""


def dispatch(handler: Handler, original: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    recorder = current
    if recorder is None or not recorder.is_recording:
        return original(*args, **kwargs)
    try:
        return handler(recorder, original, Arguments(args, kwargs))
    except Exception as error:
        if not context.get().muted:  # the code may catch it, and report a score from the calls that are left
            recorder.emit(CallRaised(call=recorder.call("raised"), name=original.__name__, error=type(error).__name__))
        raise
