"""Driving a kernel through papermill's client.

`papermill.execute_notebook` is not used: it changes the working directory of the whole process, reads paths as format
strings, rewrites the output twice for each cell, and marks a notebook whose kernel died as completed.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from queue import Empty
from typing import Any

import nbformat
import zmq.asyncio
from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.channels import AsyncZMQSocketChannel
from jupyter_core.utils import ensure_event_loop, run_sync
from nbclient.exceptions import CellExecutionError, DeadKernelError
from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import NotebookExecutionManager

from grd_jupyter.execution.kernel.pool import Worker
from grd_jupyter.execution.log import Log
from grd_jupyter.execution.parameters import parameters_cell, plain_value
from grd_jupyter.execution.source import Source
from grd_jupyter.study.files import write_text

MAX_OUTPUT = 50_000_000
_APP = "__import__('sys').modules['grd_jupyter.execution.kernel.app']"
_FINISH = f"{_APP}.finish()"
_LOOK_AGAIN_SECONDS = 0.1


def with_parameters(source: Source, parameters: Mapping[str, str], prelude: str = "") -> Any:
    """The notebook, with a cell of `parameters` after its parameters cell, or else at its top."""
    notebook = source.notebook()
    notebook.metadata["papermill"] = {"parameters": {name: plain_value(code) for name, code in parameters.items()}}
    if parameters:
        code = "\n".join(["# Parameters", *(f"{name} = {value}" for name, value in parameters.items())]) + prelude
        cell = {"id": "injected-parameters", "cell_type": "code", "source": code, "execution_count": None}
        at = parameters_cell(source)
        notebook.cells.insert(
            0 if at is None else at + 1,
            nbformat.from_dict({**cell, "outputs": [], "metadata": {"tags": ["injected-parameters"]}}),
        )
    return notebook


def stage_openings(source: Source, parameters: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """By a cell's id, the code to run before it: that which gives a stage a fresh start, or its `parameters`."""
    openings = {}
    ends = [*(stage.first_cell for stage in source.stages[1:]), len(source.cells)]
    for at, stage in enumerate(source.stages):
        own, file = dict(parameters[at]) if parameters else {}, str(source.folder / stage.file)
        openings[f"cell-{stage.first_cell + 1}"] = f"{_APP}.begin_stage({file!r}, {stage.is_script}, {own!r})"
        marked = parameters_cell(Source(source.cells[stage.first_cell : ends[at]], source.folder))
        after = stage.first_cell + (0 if marked is None else marked + 1)
        if own and not stage.is_script and after < ends[at]:
            lines = [openings.get(f"cell-{after + 1}", ""), *(f"{name} = {value}" for name, value in own.items())]
            openings[f"cell-{after + 1}"] = "\n".join(lines)
    return openings


def notebook_text(notebook: Any) -> str:
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


class _Saver(NotebookExecutionManager):  # type: ignore[misc]
    """Notes that the notebook has changed; `Driver.save` writes it, from the runner's thread."""

    changed = True

    def save(self, **_: Any) -> None:
        self.changed = True


class _ShellChannel(AsyncZMQSocketChannel):
    """Never waits long for one signal. ZeroMQ signals a reply only once, and a send can swallow that signal.

    nbclient sends while it waits for a cell's reply if the cell prints into an `ipywidgets.Output`.
    """

    async def get_msg(self, timeout: float | None = None) -> dict[str, Any]:  # type: ignore[override]
        while timeout is None:
            with contextlib.suppress(Empty):
                return await super().get_msg(_LOOK_AGAIN_SECONDS)
        return await super().get_msg(timeout)


class _Client(PapermillNotebookClient):  # type: ignore[misc]
    def __init__(self, saver: _Saver, worker: Worker, log: Log, lock: threading.Lock) -> None:
        super().__init__(saver, timeout=None, iopub_timeout=60, record_timing=False)
        self._worker, self._log, self._lock, self._room = worker, log, lock, MAX_OUTPUT
        self.openings: Mapping[str, str] = {}

    def execute_cell(self, cell: Any, *args: Any, **kwargs: Any) -> Any:
        if cell.id in self.openings:
            reply = run_sync(_answer)(self.kc, self._worker, self.kc.execute(self.openings[cell.id], silent=True))
            if reply["status"] != "ok":
                raise CellExecutionError.from_cell_and_msg(cell, reply)
        return super().execute_cell(cell, *args, **kwargs)

    async def _async_check_alive(self) -> None:
        if self._worker.ended.is_set():
            raise DeadKernelError("Kernel died")

    async def _async_poll_kernel_alive(self) -> None:
        while not self._worker.ended.is_set():  # nbclient would notice only after a second
            await asyncio.sleep(0.02)
        self.task_poll_for_reply.cancel()

    def process_message(self, message: Any, cell: Any, index: int) -> Any:
        content, kind = message["content"], message["msg_type"]
        if kind == "stream":
            self._log.write(content["text"])
        elif kind == "error":
            self._log.write("\n".join(content["traceback"]) + "\n", always=True)
        elif kind in ("display_data", "execute_result"):
            self._room -= sum(len(str(part)) for part in content["data"].values())
            if self._room < 0:
                content["data"] = {"text/plain": f"[not kept: outputs are past {MAX_OUTPUT:,} characters]"}
        with self._lock:
            self.nb_man.changed = True
            return super().process_message(message, cell, index)


class Driver:
    """Runs one notebook on one worker. `drive` blocks, so it gets a thread of its own."""

    def __init__(self, notebook: Any, output: Path | None, log: Log, openings: Mapping[str, str]) -> None:
        self.notebook, self._openings = notebook, openings
        self.started = self.finished = False
        self.error: Exception | None = None
        self._output, self._log, self._lock, self._next_save = output, log, threading.Lock(), 0.0
        self._saver = _Saver(notebook, progress_bar=False, autosave_cell_every=0)
        self._saver.notebook_start()

    @property
    def cell(self) -> int | None:
        """The source's index of the last cell that was started."""
        own = [cell for cell in self.notebook.cells if cell.id != "injected-parameters"]
        return max((at for at, cell in enumerate(own) if cell.metadata.papermill["start_time"]), default=None)

    def drive(self, worker: Worker, channel: Path) -> None:
        while not (channel / "ready.json").exists():
            if worker.ended.wait(0.003):
                return
        # The one that `run_sync` uses in this thread, so that it can be closed. Windows' default cannot serve ZeroMQ.
        loop = ensure_event_loop(prefer_selector_loop=True)
        context = zmq.asyncio.Context()
        kernel = AsyncKernelClient(context=context, shell_channel_class=_ShellChannel)
        try:
            kernel.load_connection_info(json.loads((channel / "ready.json").read_text()))
            kernel.start_channels(stdin=False, hb=False, control=False)
            kernel.allow_stdin = False
            client = _Client(self._saver, worker, self._log, self._lock)
            client.kc, client.openings = kernel, self._openings
            client.reset_execution_trackers()
            language = run_sync(_greet)(kernel, worker)
            with self._lock:  # `save` fails if a key is added while it goes through the notebook
                self.notebook.metadata["language_info"] = language
            self.started = True
            client.papermill_execute_cells()
            with self._lock:
                client.set_widgets_metadata()
            self.finished = not self.notebook.metadata.papermill["exception"]
            run_sync(_answer)(kernel, worker, kernel.execute(_FINISH, silent=True, stop_on_error=False))
        except DeadKernelError:
            pass
        except Exception as error:  # raised again by the runner, in the caller's thread
            self.error = error
        finally:
            kernel.stop_channels()
            context.destroy(linger=0)
            for task in asyncio.all_tasks(loop):
                task.cancel()
            loop.run_until_complete(asyncio.sleep(0))
            loop.close()

    def save(self) -> None:
        """Write the notebook if it has changed, spending at most a tenth of the time on that."""
        began = time.monotonic()
        if self._output and self._saver.changed and began >= self._next_save:
            with self._lock:
                self._saver.changed = False
                text = notebook_text(self.notebook)
            write_text(self._output, self._log.redact(text))
            self._next_save = time.monotonic() + max(0.5, 9 * (time.monotonic() - began))

    def close(self, failure: str | None) -> None:
        """Write the notebook a last time, with what really became of it."""
        started = [cell for cell in self.notebook.cells if cell.metadata.papermill["start_time"]]
        if failure and started:
            self._saver.cell_exception(started[-1])
            if started[-1].cell_type == "code" and all(out.output_type != "error" for out in started[-1].outputs):
                error = {"output_type": "error", "ename": "RunStopped", "evalue": failure, "traceback": [failure]}
                started[-1].outputs.append(nbformat.from_dict(error))
        if started:
            self._saver.notebook_complete()
        self.notebook.metadata.papermill["exception"] = bool(failure)
        self._saver.changed, self._next_save = True, 0.0
        self.save()


async def _answer(kernel: Any, worker: Worker, request: str) -> Any:
    while not worker.ended.is_set():
        try:
            reply = await kernel.get_shell_msg(timeout=0.05)
        except Empty:
            continue
        if reply["parent_header"].get("msg_id") == request:
            return reply["content"]
    raise DeadKernelError("Kernel died")


async def _greet(kernel: Any, worker: Worker) -> Any:
    """Wait until output is getting through. `wait_for_ready` does the same, and then idles for 0.2 s."""
    while True:
        info = await _answer(kernel, worker, kernel.kernel_info())
        try:
            await kernel.get_iopub_msg(timeout=0.05)
        except Empty:
            continue
        return info["language_info"]
