"""Following work into joblib's threads and processes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from grd_jupyter.instrument import call_sites, recorder
from grd_jupyter.instrument.adapter import Adapter
from grd_jupyter.instrument.recorder import Arguments, CallContext, Recorder
from grd_jupyter.instrument.wrapping import wrap_method


@dataclass(frozen=True)
class TracedTask:
    function: Callable[..., Any]
    context: CallContext
    settings: dict[str, Any]

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "context": replace(self.context, inner=None)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def __reduce__(self) -> tuple[Any, ...]:
        # The settings come first, so that a worker is patched before it unpickles the functions that the task uses.
        return _arrive, (self.settings,), self.__getstate__()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        token = recorder.context.set(self.context)
        try:
            return self.function(*args, **kwargs)
        finally:
            recorder.context.reset(token)


def _arrive(settings: dict[str, Any]) -> TracedTask:
    from grd_jupyter.instrument import recording

    recording.join(settings)
    return TracedTask.__new__(TracedTask)


def _set_up(joblib: Any) -> None:
    wrap_method(joblib.Parallel, "__call__", _parallel)
    if recorder.current and recorder.current.changes.serial:
        joblib.parallel_config(backend="sequential")  # never left: it holds for the rest of the probe


def _parallel(active: Recorder, original: Any, given: Arguments) -> Any:
    if len(given.args) != 2:
        return given.pass_to(original)
    now = recorder.context.get()
    if not now.muted:
        now = replace(
            now, muted=now.mutes_workers, stack=now.stack or tuple(call_sites.stack()), task=active.call("parallel").key
        )

    def tasks() -> Iterator[Any]:
        for number, (function, arguments, options) in enumerate(given.args[1]):
            yield TracedTask(function, replace(now, task=f"{now.task}.{number}"), active.settings), arguments, options

    return original(given.args[0], tasks(), **given.kwargs)


ADAPTERS = [Adapter("joblib", set_up=_set_up)]
