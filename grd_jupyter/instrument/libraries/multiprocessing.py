"""Following work into the standard library's pools of processes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from grd_jupyter.instrument import call_sites
from grd_jupyter.instrument.adapter import Adapter, Handles
from grd_jupyter.instrument.libraries.joblib import TracedTask
from grd_jupyter.instrument.recorder import Arguments, Recorder, context

_MAPS = ("map", "map_async", "imap", "imap_unordered")
_STARMAPS = ("starmap", "starmap_async")


def _traced(recorder: Recorder, function: Callable[..., Any], task: str) -> TracedTask:
    return TracedTask(function, replace(context.get(), task=task), recorder.settings)


def _submit(recorder: Recorder, original: Any, given: Arguments) -> Any:
    if len(given.args) < 2 or not call_sites.stack():
        return given.pass_to(original)
    pool, function, *rest = given.args
    return original(pool, _traced(recorder, function, recorder.call("parallel").key), *rest, **given.kwargs)


def _start(recorder: Recorder, original: Any, given: Arguments) -> Any:
    """A bare `Process`. Those that a library starts, such as a loader's workers, are left alone."""
    process = given.args[0]
    if process._target is not None and call_sites.is_called_by_user():
        task = _traced(recorder, process._target, recorder.call("parallel").key)
        process._target = functools.partial(_join_and_run, task)
    return given.pass_to(original)


def _join_and_run(task: TracedTask, /, *args: Any, **kwargs: Any) -> Any:
    """A fork is handed its task without pickling, which is where a pool's worker joins the recording."""
    from grd_jupyter.instrument import recording

    recording.join(task.settings)
    return task(*args, **kwargs)


def _run(task: TracedTask, *arguments: Any) -> Any:
    return task(*arguments)


def _run_packed(packed: tuple[TracedTask, Any]) -> Any:
    return packed[0](packed[1])


def _map(recorder: Recorder, original: Any, given: Arguments, *, star: bool) -> Any:
    """Each item is a task of its own, so that its calls have the same keys whichever worker takes it."""
    if len(given.args) < 3 or not call_sites.is_called_by_user():
        return given.pass_to(original)
    pool, function, items, *rest = given.args
    key = recorder.call("parallel").key
    tasks = ((_traced(recorder, function, f"{key}.{at}"), *(item if star else [item])) for at, item in enumerate(items))
    return original(pool, _run if star else _run_packed, tasks, *rest, **given.kwargs)


ADAPTERS = [
    Adapter("multiprocessing.process", [Handles("BaseProcess.start", _start)]),
    Adapter("concurrent.futures.process", [Handles("ProcessPoolExecutor.submit", _submit)]),
    Adapter(
        "multiprocessing.pool",
        [
            Handles("Pool.apply_async", _submit),
            *(Handles(f"Pool.{name}", functools.partial(_map, star=name in _STARMAPS)) for name in _MAPS + _STARMAPS),
        ],
    ),
]
