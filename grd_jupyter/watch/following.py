"""Following a live kernel, one top-level statement at a time."""

from __future__ import annotations

import ast
import atexit
import contextlib
import itertools
import linecache
import numbers
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType
from typing import Any

from grd_jupyter.critic import faults
from grd_jupyter.execution import syntax
from grd_jupyter.execution.live_output import copied_output
from grd_jupyter.execution.replaying import Position, name_cell, position_of
from grd_jupyter.execution.sandbox.scratch import scratch_folder
from grd_jupyter.instrument import call_sites, generators, recorder, recording
from grd_jupyter.watch import effects
from grd_jupyter.watch.history import History
from grd_jupyter.watch.steps import Calls, RanCell, Step
from grd_jupyter.watch.variables import Variables, import_of

GENERATORS_FILE = "generators"
EARLIER_IMPORTS = 0
"""The number of the cell that stands for the imports from before the watch."""
_MOST_PRINTED = 20_000
"""Characters of one statement's output, in which its scores are looked for."""
_LONGEST_SHOWN = 50
"""A cell's value with more items than this is data, and no table of scores."""

current: Watch | None = None


class Watch:
    def __init__(self, shell: Any, after_score: Callable[[Watch], None]) -> None:
        """`after_score` is called at the end of each cell that computed one."""
        self.shell, self._after_score = shell, after_score
        self.faults: list[str] = []
        self.seconds = 0.0
        """For how long the watched statements have run."""
        self._cleanup = contextlib.ExitStack()
        self._scratch = self._cleanup.enter_context(scratch_folder())
        (self._scratch / "settings.json").touch()  # its time tells the files that the kernel writes from the data
        self._recorder = recording.attach({"channel": str(self._scratch)}, shell)
        self._recorder.close()
        recorder.current = None
        self.variables = Variables(shell.user_ns, shell.user_ns_hidden, self._recorder.recall)
        self.history = History(self.variables)
        self._numbers = itertools.count(1)
        self._assume_imports()
        self._cell, self._result, self._nodes = RanCell(0, ""), None, list[ast.stmt]()
        self._running: Step | None = None
        self._count: int | None = None
        self._import_path: tuple[str, ...] = ()
        self._has_new_score = self._is_paused = False
        self._run_code, self._was_patched = shell.run_code, "run_code" in vars(shell)
        shell.run_code = self._run_statement
        shell.events.register("post_run_cell", self._after_cell)
        atexit.register(self._cleanup.close)

    def stop(self) -> None:
        self.shell.events.unregister("post_run_cell", self._after_cell)
        self.shell.run_code = self._run_code
        if not self._was_patched:
            del self.shell.run_code
        recording.detach(self.shell)
        self._recorder.close()
        call_sites.watched_cells.clear()
        atexit.unregister(self._cleanup.close)
        self._cleanup.close()

    def _assume_imports(self) -> None:
        """An import from before the watch can be replayed although it was not seen."""
        values = self.shell.user_ns
        lines = {name: line for name in sorted(self.variables.unseen) if (line := import_of(name, values[name]))}
        cell = RanCell(EARLIER_IMPORTS, "\n".join(["# imported before the watch", *lines.values()]))
        for at, (name, line) in enumerate(lines.items(), 2):
            step = Step(next(self._numbers), cell, (at, 0), (at, len(line)), effects.Effects(), hash(line))
            step.working_folder, step.import_path = os.getcwd(), tuple(sys.path)  # noqa: PTH109
            self.variables.assume(name, step)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Our own work is not recorded, and a cell that it runs is watched as a cell of its own."""
        before = recorder.current, self._running, self._is_paused, self._cell, self._result, self._nodes
        recorder.current, self._running, self._is_paused = None, None, True
        self._recorder.close()
        try:
            yield
        finally:
            active, self._running, self._is_paused, self._cell, self._result, self._nodes = before
            if current is self and self._running:
                self._record_into(self._running)
                recorder.current = active

    async def _run_statement(self, code: CodeType, result: Any = None, **options: Any) -> Any:
        if self._running and result:
            name_cell(code, self._cell.number, self._cell.code, result.info.raw_cell)
        if self._running or result is None or current is not self:
            return await self._run_code(code, result, **options)
        failed = True
        with contextlib.ExitStack() as watching:
            with faults.contained(self._note_fault):
                step = watching.enter_context(self._watching(code, result))
                watching.callback(lambda: setattr(step, "failed", bool(failed)))
            failed = await self._run_code(code, result, **options)
        return failed

    def _note_fault(self, fault: str) -> None:
        self.faults[:] = self.faults or [fault]

    @contextlib.contextmanager
    def _watching(self, code: CodeType, result: Any) -> Iterator[Step]:
        if result is not self._result:
            self._begin_cell(code, result)
        at = position_of(code)
        node = next((each for each in self._nodes if at <= _end_of(each)), ast.Pass(lineno=at[0], col_offset=0))
        step = Step(next(self._numbers), self._cell, (node.lineno, node.col_offset), _end_of(node), effects.of(node))
        if self._import_path != tuple(sys.path):
            self._import_path = tuple(sys.path)
        step.working_folder, step.import_path = os.getcwd(), self._import_path  # noqa: PTH109
        step.folder = self._scratch / str(step.number)
        step.folder.mkdir()
        self._record_into(step)
        states, step.began, cpu = generators.capture(), time.time(), time.process_time()
        recorder.current, self._running = self._recorder, step
        try:
            with copied_output(_MOST_PRINTED) as printed:
                yield step
        finally:
            step.seconds, step.cpu_seconds = time.time() - step.began, time.process_time() - cpu
            self._running = None
            if current is self:
                with faults.contained(self._note_fault):
                    step.printed = printed.getvalue() + _shown(result.result)
                    self._end_step(step, node, states)
                recorder.current = None

    def _begin_cell(self, code: CodeType, result: Any) -> None:
        info = result.info
        if info.store_history:  # the body of `%%grd_critic` has the count of the cell around it
            self._count = result.execution_count
        identity = getattr(info, "cell_id", None) or info.raw_cell.strip()
        if not self._is_paused:
            self.history.replace({identity, *self._deleted_cells()})
        count = self._count if info.store_history or self._is_paused else None
        identity = self._cell.identity if self._is_paused else identity
        self._cell, self._result = RanCell(next(self._numbers), info.raw_cell, count, identity), result
        self._nodes = syntax.parse("".join(linecache.getlines(code.co_filename))).body
        name_cell(code, self._cell.number, info.raw_cell)
        self._recorder.begin_cell()
        self.variables.note_unwatched_changes()

    def _deleted_cells(self) -> list[str]:
        """JupyterLab names them with the next cell that it runs."""
        request = self.shell.get_parent() if hasattr(self.shell, "get_parent") else {}
        return list((request.get("metadata") or {}).get("deletedCells") or ())

    def _record_into(self, step: Step) -> None:
        settings = {"channel": str(step.folder), "part": step.number, "began_in": str(self._scratch), "save_fits": True}
        self._recorder.open(settings)

    def _end_step(self, step: Step, node: ast.stmt, states: bytes) -> None:
        assert step.folder
        self._recorder.close()
        if states != generators.capture():
            (step.folder / GENERATORS_FILE).write_bytes(states)
        step.calls = Calls.read(step.folder)
        if not step.calls.bytes and not (step.folder / GENERATORS_FILE).exists():
            shutil.rmtree(step.folder, ignore_errors=True)
            step.folder = None
        self.seconds += step.seconds
        self.history.add(step, ast.dump(node))
        self._has_new_score |= step.is_score and not self._is_paused

    def _after_cell(self, _: object) -> None:
        if self._running or self._is_paused:
            return
        self._result = None  # it holds the cell's value and its error
        with faults.contained(self._note_fault):
            if self.history.is_untidy:
                self.history.tidy(self._recorder.remembered_fits())
                self._forget_cells()
        if self._has_new_score:
            self._has_new_score = False
            states = generators.capture()
            with faults.contained(lambda _: None):  # `%grd_critic` meets the same fault, and reports it
                self._after_score(self)
            generators.restore(states)

    def _forget_cells(self) -> None:
        kept = {step.cell.number for step in self.history.steps}
        for name in [name for name, (number, _) in call_sites.watched_cells.items() if number not in kept]:
            del call_sites.watched_cells[name]

    @property
    def stored_bytes(self) -> int:
        return sum(file.stat().st_size for file in Path(self._scratch).rglob("*") if file.is_file())


def _end_of(node: ast.stmt) -> Position:
    return node.end_lineno or node.lineno, node.end_col_offset or 0


def _shown(value: Any) -> str:
    """A cell's value, if it may be a score or a few of them."""
    if isinstance(value, numbers.Real):
        return f"\n{value}"
    if type(value) in (tuple, list, dict) and len(value) <= _LONGEST_SHOWN:
        return "".join(map(_shown, value.values() if isinstance(value, dict) else value))
    return ""


def start(shell: Any, after_score: Callable[[Watch], None]) -> Watch:
    global current
    current = current or Watch(shell, after_score)
    return current


def stop() -> None:
    global current
    watch, current = current, None
    if watch:
        watch.stop()
