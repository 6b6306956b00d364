"""Fresh processes without the wait: the runner's side of `template`."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import signal
import site
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

import psutil

from grd_jupyter.execution.imports import Preload, preload
from grd_jupyter.execution.sessions import APART
from grd_jupyter.study.systems import PORTABLE

CAN_FORK = sys.platform == "linux" and not PORTABLE
"""Windows has no fork, and macOS's system libraries do not survive one. There, processes are started ahead."""
IDLE_SECONDS = 600.0
MAX_TEMPLATES = 2

_KERNEL_MODULES = (
    "grd_jupyter.execution.kernel.app",
    "ipykernel.debugger",
    "IPython.core.completerlib",
    "threadpoolctl",
)
_NOT_INHERITED = ("ANTHROPIC_", "JPY_PARENT_PID", "JPY_INTERRUPT_EVENT", "IPY_INTERRUPT_EVENT", "MPLBACKEND")


class Worker:
    """The process of one job."""

    def __init__(self) -> None:
        self.pid: int | None = None
        self.exit_code: int | None = None
        self.ended = threading.Event()
        self._doomed = False
        self._seen: set[psutil.Process] = set()

    def processes(self) -> list[psutil.Process]:
        if self.pid is None or self.ended.is_set():
            return []
        try:
            process = psutil.Process(self.pid)
            family = [process, *process.children(recursive=True)]
        except psutil.Error:
            return []
        # Remembered, because a child in a session of its own cannot be traced once its parent has ended.
        self._seen = {*family, *(known for known in self._seen if known.is_running())}
        return family

    def kill(self) -> None:
        """Stop the job and everything that it started."""
        self._doomed = True
        for process in dict.fromkeys([*self.processes(), *self._seen]):
            with contextlib.suppress(psutil.Error):
                # multiprocessing's tracker frees shared memory and then leaves by itself.
                if "resource_tracker" not in " ".join(process.cmdline()):
                    process.kill()

    def update(self, reply: dict[str, int]) -> None:
        if "pid" in reply:
            self.pid = reply["pid"]
            if self._doomed:
                self.kill()
        else:
            self.exit_code = reply["exit"]
            self.ended.set()


class _Template:
    def __init__(self, environment: dict[str, str]) -> None:
        self.workers: dict[int, Worker] = {}
        self._ids = itertools.count()
        self._process = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                "grd_jupyter.execution.kernel.template",
                "fork" if CAN_FORK else "once",
                str(IDLE_SECONDS),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            cwd=Path(sys.executable).anchor,
            **APART,  # a Ctrl-C at the terminal is the runner's to handle
        )
        self.alive = True
        threading.Thread(target=self._listen, daemon=True, name="grd-template").start()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as replies:
            for reply in map(json.loads, replies):
                (self.workers.pop if "exit" in reply else self.workers.__getitem__)(reply["id"]).update(reply)
        code = self._process.wait()
        with _lock:
            self.alive = False
            self.close()
        for worker in self.workers.values():
            worker.kill()
            if sys.platform != "win32" and worker.pid:
                with contextlib.suppress(OSError):
                    os.killpg(worker.pid, signal.SIGKILL)
            worker.update({"exit": code})

    def send(self, modules: tuple[str, ...], job: dict[str, Any] | None = None) -> Worker:
        assert self._process.stdin
        worker = Worker()
        request: dict[str, Any] = {"preload": [*_KERNEL_MODULES, *modules]}
        if job is not None:
            request |= {"id": next(self._ids), "job": job}
            self.workers[request["id"]] = worker
        with contextlib.suppress(OSError):  # it has just expired: `_listen` ends the worker, and the runner retries
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()
        return worker

    def close(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.close()


_lock = threading.RLock()
_templates: dict[str, _Template] = {}


def _environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
    if "PYTHONPATH" in kept:
        kept["PYTHONPATH"] = os.pathsep.join(str(Path(p).absolute()) for p in kept["PYTHONPATH"].split(os.pathsep))
    # A fixed hash seed makes the order of a set of strings, and so of features listed from one, repeatable.
    # It is ours whatever the environment says, since a Dask worker sets its own.
    # OpenBLAS's idle threads spin for 2**N cycles; at its default, two runs side by side take three times as long.
    # OpenMP's do too: on a busy machine, a small XGBoost fit then takes 30 times as long, which can end a probe.
    return {"OPENBLAS_THREAD_TIMEOUT": "18", "OMP_WAIT_POLICY": "PASSIVE", **kept, "PYTHONHASHSEED": "0"}


def _template(wanted: Preload) -> tuple[str, _Template]:
    """A template that was started in today's environment, with today's packages."""
    environment = _environment()
    folders = [
        *site.getsitepackages(),
        site.getusersitepackages(),
        *environment.get("PYTHONPATH", "").split(os.pathsep),
    ]
    installed = [Path(folder).stat().st_mtime_ns for folder in folders if folder and Path(folder).is_dir()]
    key = json.dumps([sorted(environment.items()), installed, wanted.exact and wanted.modules, CAN_FORK])
    template = _templates.pop(key, None)
    _templates[key] = template if template and template.alive else _Template(environment)
    for old in list(_templates)[:-MAX_TEMPLATES]:
        if not _templates[old].workers:
            _templates.pop(old).close()
    return key, _templates[key]


def prepare(wanted: Preload) -> None:
    """Start loading the libraries now, while the caller gets ready."""
    with _lock:
        _template(wanted)[1].send(wanted.modules)


def prepare_for(path: Path) -> None:
    """Prepare from a file's raw text, because even parsing a notebook needs imports that take seconds."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError, RecursionError):  # its loader says what is wrong
        if path.stat().st_size < 20_000_000:
            text = path.read_text(encoding="utf-8-sig")
            if path.suffix == ".ipynb":
                text = "\n".join("".join(c["source"]) for c in json.loads(text)["cells"] if c["cell_type"] == "code")
            prepare(preload(text, path.parent))


def start(wanted: Preload, job: dict[str, Any]) -> Worker:
    with _lock:
        key, template = _template(wanted)
        worker = template.send(wanted.modules, job)
        if not CAN_FORK:
            del _templates[key]
            prepare(wanted)
    return worker
