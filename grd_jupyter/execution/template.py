"""The template process: it loads libraries once, then gives each job a process that nothing else has used.

Requests and replies are JSON lines on standard input and output. With ``fork`` every job is a fork of the template;
with ``once`` the template itself becomes the one job. Either way, the end of standard input means that the parent
has gone, however it died, and everything stops. No user code ever runs before the fork.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import os
import select
import signal
import sys
import threading
import time
import warnings
from typing import Any

import psutil

from grd_jupyter.execution import job

GRACE_SECONDS = 0.5
"""Between asking what a job left behind to stop, and killing it: joblib needs a moment to free shared memory."""


def load(modules: list[str]) -> None:
    before = len(sys.modules)
    for name in modules:
        # A name may be a class, not a module. An import that is really broken fails again in the run, at its line.
        if name not in sys.modules:
            with contextlib.suppress(Exception):
                importlib.import_module(name)
    if len(sys.modules) > before:
        gc.freeze()  # keeps the collector from touching, and so copying, these pages in every fork


def _signal_group(group: int, number: int) -> None:
    assert sys.platform != "win32"
    with contextlib.suppress(OSError):
        os.killpg(group, number)


def _descendants_groups() -> set[int]:
    """Some are not a job's own: launchers of workers often start a session for each."""
    assert sys.platform != "win32"
    groups = set()
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(OSError):
            groups.add(os.getpgid(process.pid))
    return groups - {os.getpgrp()}


def _reply(descriptor: int, **fields: int) -> None:
    with contextlib.suppress(OSError):
        os.write(descriptor, json.dumps(fields).encode() + b"\n")


def serve_forks(requests: int, replies: int, idle_seconds: float) -> dict[str, Any] | None:
    """Returns a job in each fork, and None in the template when it is no longer needed."""
    assert sys.platform != "win32"
    wake, waker = os.pipe()
    os.set_blocking(waker, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(waker)
    running: dict[int, int] = {}
    ending: dict[int, float] = {}
    unread = b""
    while True:
        ready = select.select([requests, wake], [], [], GRACE_SECONDS if ending else idle_seconds)[0]
        if not (ready or running or ending):
            return None
        if wake in ready:
            os.read(wake, 4096)
        while running and (ended := os.waitpid(-1, os.WNOHANG))[0]:
            _reply(replies, id=running.pop(ended[0]), exit=os.waitstatus_to_exitcode(ended[1]))
            _signal_group(ended[0], signal.SIGTERM)
            ending[ended[0]] = time.monotonic() + GRACE_SECONDS
        for group in [group for group, deadline in ending.items() if deadline <= time.monotonic()]:
            _signal_group(group, signal.SIGKILL)
            del ending[group]
        if requests not in ready:
            continue
        received = os.read(requests, 1 << 16)
        if not received:
            groups = {*running, *ending, *_descendants_groups()}
            for number in (signal.SIGTERM, signal.SIGKILL):
                for group in groups:
                    _signal_group(group, number)
                time.sleep(GRACE_SECONDS if running and number == signal.SIGTERM else 0)
            return None
        *lines, unread = (unread + received).split(b"\n")
        for request in map(json.loads, lines):
            load(request["preload"])
            if "job" not in request:
                continue
            with warnings.catch_warnings(action="ignore"):  # about BLAS's idle threads, which it restarts itself
                pid = os.fork()
            if pid == 0:
                os.setsid()
                signal.set_wakeup_fd(-1)
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                for descriptor in (requests, replies, wake, waker):
                    os.close(descriptor)
                return dict(request["job"])
            running[pid] = request["id"]
            _reply(replies, id=request["id"], pid=pid)


def serve_once(requests: int, replies: int, idle_seconds: float) -> dict[str, Any] | None:
    lines = os.fdopen(requests, "rb", buffering=0)

    def die_with_parent() -> None:
        lines.read()
        for process in (*psutil.Process().children(recursive=True), psutil.Process()):
            with contextlib.suppress(psutil.Error):
                process.kill()

    while True:
        expiry = threading.Timer(idle_seconds, os._exit, [0])
        expiry.start()
        line = lines.readline()
        expiry.cancel()
        if not line:
            return None
        request = json.loads(line)
        load(request["preload"])
        if "job" in request:
            _reply(replies, id=request["id"], pid=os.getpid())
            threading.Thread(target=die_with_parent, daemon=True).start()
            return dict(request["job"])


def main() -> None:
    requests, replies = os.dup(0), os.dup(1)
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    serve = serve_forks if sys.argv[1] == "fork" else serve_once
    request = serve(requests, replies, float(sys.argv[2]))
    if request is None:
        os._exit(0)
    job.run(request)


if __name__ == "__main__":
    main()
