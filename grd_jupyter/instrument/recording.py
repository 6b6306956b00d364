"""Where recording starts and stops."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from grd_jupyter.instrument import call_sites, libraries, patching, recorder
from grd_jupyter.instrument.events import UntracedImport

_ADAPTERS = libraries.adapters()
_UNTRACED = ("tensorflow", "jax", "prophet")
_CALLS_FORWARD = re.compile(r"\w\.forward\(")
"""`model.forward(x)`, and not `super().forward(x)`."""
_SETTINGS = ("channel", "columns", "changes", "save_fits")


def begin(job: dict[str, Any], prepare_worker: Callable[[], None]) -> None:
    """Called just before the user's code, in a process that ends with it. Each new worker calls `prepare_worker`."""
    if job.get("trace"):
        more = {"prepare_worker": prepare_worker, "calls_forward": bool(_CALLS_FORWARD.search(job["code"]))}
        _start({name: job[name] for name in _SETTINGS if name in job} | more)


def join(settings: dict[str, Any]) -> None:
    """Called in a joblib worker, for each task. Workers are reused, so each new recording replaces the last."""
    active = recorder.current
    if active and active.pid == os.getpid() and active.settings["channel"] == settings["channel"]:
        return
    with contextlib.suppress(OSError):
        if active:
            recorder.current = recorder.Recorder(settings)
        else:
            _start(settings)
            if "prepare_worker" in settings:
                settings["prepare_worker"]()
        # Between our tasks a worker may do work that is nobody's business.
        recorder.context.set(recorder.CallContext(muted=True))


def _start(settings: dict[str, Any]) -> None:
    active = recorder.current = recorder.Recorder(settings)

    def listener(name: str, install: Callable[[Any], None]) -> Callable[[Any], None]:
        def safely_install(module: Any) -> None:
            with active.safely(f"calls to {name}"):
                install(module)

        return safely_install

    for adapter in _ADAPTERS:
        patching.when_imported(adapter.module, listener(adapter.module, adapter.install))
    for name in _UNTRACED:
        if name not in sys.modules:
            patching.when_imported(
                name, listener(name, lambda module: active.emit(UntracedImport(library=module.__name__)))
            )


def attach(settings: dict[str, Any], shell: Any) -> recorder.Recorder:
    """Start in the user's own kernel."""
    _start(settings)
    patching.reach_into(shell.user_ns)
    assert recorder.current
    return recorder.current


def detach(shell: Any) -> None:
    """Leave nothing patched."""
    active, recorder.current = recorder.current, None
    modules = [vars(module) for module in list(sys.modules.values()) if hasattr(module, "__dict__")]
    patching.undo([shell.user_ns, *modules])
    if active:
        active.close()


@contextlib.contextmanager
def live(channel: str, shell: Any, code: str) -> Iterator[None]:
    """Watch one cell in the user's own kernel."""
    attach({"channel": channel}, shell)
    try:
        with call_sites.follow_one_cell(shell, code):
            yield
    finally:
        detach(shell)
