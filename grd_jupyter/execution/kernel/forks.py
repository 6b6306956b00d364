"""The template where there is ``fork``: every job is a fork of it."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import sys
import time
import warnings
from typing import Any

import psutil

from grd_jupyter.execution.kernel.serving import load, reply

assert sys.platform != "win32"

GRACE_SECONDS = 0.5
"""Between asking what a job left behind to stop, and killing it: joblib needs a moment to free shared memory."""


def _signal_group(group: int, number: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(group, number)


def _descendants_groups() -> set[int]:
    """Some are not a job's own: launchers of workers often start a session for each."""
    groups = set()
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(OSError):
            groups.add(os.getpgid(process.pid))
    return groups - {os.getpgrp()}


def serve_forks(requests: int, replies: int, idle_seconds: float) -> dict[str, Any] | None:
    """Returns a job in each fork, and None in the template when it is no longer needed."""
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
            reply(replies, id=running.pop(ended[0]), exit=os.waitstatus_to_exitcode(ended[1]))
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
            if running:  # the runner was killed, and could not clear up
                from grd_jupyter.execution.sandbox.scratch import remove_abandoned

                remove_abandoned()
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
            reply(replies, id=request["id"], pid=pid)
