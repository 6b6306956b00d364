"""Going on with a run after the command that started it has returned."""

from __future__ import annotations

import platform
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

import psutil

from grd_jupyter.execution.runner import Control
from grd_jupyter.execution.sessions import APART
from grd_jupyter.study.state import Owner
from grd_jupyter.study.store import Store


def in_thread(work: Callable[[], None]) -> Future[None]:
    future: Future[None] = Future()

    def run() -> None:
        try:
            work()
            future.set_result(None)
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True, name="grd-background").start()
    return future


def detach(store: Store, name: str) -> None:
    """Hand the run to a process of its own, which outlives this one."""
    with store.locked(), (store.folder(name) / "logs/training.log").open("ab") as log:
        process = psutil.Popen(
            [sys.executable, "-P", "-m", __name__, str(store.root), name],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            **APART,
        )
        owner = Owner(host=platform.node(), pid=process.pid, created=process.create_time())
        store.record({"type": "detached", "runs": {name: {"owner": owner.model_dump()}}})


def _main(root: str, name: str) -> None:
    from grd_jupyter.execution import snapshot  # they bring pandas, which the widgets do not need
    from grd_jupyter.runs import execute

    store = Store(Path(root))
    run = store.run(name)
    execute.execute_run(store, run, snapshot.load(store, run), Control())


if __name__ == "__main__":
    _main(*sys.argv[1:])
