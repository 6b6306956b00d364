"""Running code once in a fresh process, and saying truthfully how it ended."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from grd_jupyter.execution import opened_files, scraps, statements
from grd_jupyter.execution.imports import preload
from grd_jupyter.execution.kernel import pool
from grd_jupyter.execution.log import Log
from grd_jupyter.execution.replaying import Replay
from grd_jupyter.execution.sandbox.copies import original_of
from grd_jupyter.execution.sandbox.limits import limits_met
from grd_jupyter.execution.sandbox.mirror import Mirror, download_caches
from grd_jupyter.execution.source import Source
from grd_jupyter.study.records import Failure, PassedOver, Site, Status

if TYPE_CHECKING:
    from grd_jupyter.execution.kernel.notebook_driver import Driver


@dataclass(frozen=True)
class Progress:
    stage: str
    cell: int = 0
    cells: int = 0
    seconds: float = 0.0
    last_line: str = ""
    memory: int = 0
    cpu_seconds: float = 0.0
    imports: int = 0
    """The number of modules that it has loaded."""
    heading: str = ""
    """Which of several files is being worked on. It is worth a line of its own in a log."""
    cells_by_count: Mapping[int, int] = field(default_factory=dict)
    """The source's cell index for each execution count so far."""
    found: tuple[str, ...] = ()
    """The blockers in what has run so far."""


@dataclass
class Control:
    """The caller's hold on work in progress."""

    on_progress: Callable[[Progress], None] = lambda _: None
    cancelled: threading.Event = field(default_factory=threading.Event)
    so_far: Any = None
    """The result as it stands, from work that has one to show before its end."""
    needs_no_more: Callable[[Progress], bool] = lambda _: False
    """Ends a run as its time limit would."""


@dataclass(frozen=True)
class Leniency:
    """An audit goes on after an error, and looks for a data file that is not where the code says."""

    projects: tuple[Path, ...]
    """The folders to look in, the nearest first."""
    data: Path | None = None
    known: frozenset[Site | None] | None = None
    """In a re-run, where the first run met errors."""

    def request(self) -> dict[str, Any]:
        return {"projects": list(map(str, self.projects)), "data": self.data and str(self.data)}


@dataclass(frozen=True)
class Job:
    source: Source
    channel: Path
    """An empty scratch folder with a short path; the trace is left in it."""
    parameters: Mapping[str, str]
    seed: int
    folder: Path
    label: str = "Running"
    run_folder: Path | None = None
    """Where the log and the output notebook go; a probe has none."""
    checkpoints: Path | None = None
    timeout: float | None = None
    watch: Mapping[str, Any] = field(default_factory=dict)
    """Settings for `instrument.recording`."""
    environment: Mapping[str, str] = field(default_factory=dict)
    script: str | None = None
    """Where a script is to believe that it lies, as seen from `folder`, if not under its own name in it."""
    threads: int | None = None
    """The most that a numerical library may use."""
    roots: tuple[Path, ...] = ()
    """The folders in which to note the files that it reads."""
    mirror: Mirror | None = None
    """None to run in place."""
    leniency: Leniency | None = None
    """None to stop at the first error."""
    stage_parameters: tuple[Mapping[str, str], ...] = ()
    """For each of the source's stages, where they are the tasks of a plan."""
    replay: Replay | None = None
    """For the cells of a watched kernel: which of their statements to run."""

    def mirrored(
        self, replacements: Mapping[Path, Path | None] | None = None, *, needs_confinement: bool = False
    ) -> Job:
        """The same job in a mirror, where `replacements` take the place of some files, and None removes one."""
        parameters, writable = dict(self.parameters), download_caches(self.folder)
        if self.run_folder:
            writable += (str(self.run_folder),)
            if "output_dir" in parameters:  # a relative path would end in the mirror
                parameters["output_dir"] = repr(str(self.run_folder / "outputs"))
        files = {str(original): str(other) if other else None for original, other in (replacements or {}).items()}
        # A mirror reaches joblib's workers through the trace, so that is on whatever the settings say.
        watch = {**self.watch, "trace": True}
        return replace(self, parameters=parameters, watch=watch, mirror=Mirror(writable, files, needs_confinement))


@dataclass(frozen=True)
class Execution:
    status: Status
    seconds: float
    metrics: scraps.Metrics
    failure: Failure | None = None
    peak_memory: int | None = None
    modules: tuple[Path, ...] = ()
    cells: Mapping[int, int] = field(default_factory=dict)
    """The source's cell index for each execution count."""
    printed: str = ""
    read: tuple[Path, ...] = ()
    """Files under the job's roots."""
    as_read: Mapping[Path, tuple[str, int]] = field(default_factory=dict)
    """The SHA-256 and the size of each of those at its first reading, unless it is large."""
    written: frozenset[Path] = frozenset()
    overwritten: frozenset[Path] = frozenset()
    """Those of the written files that it had read before."""
    created: frozenset[Path] = frozenset()
    """Those of the written files that were not there before."""
    cpu_seconds: float = 0.0
    mirror_limits: tuple[str, ...] = ()
    """How its mirror differed from the real files."""
    passed_over: tuple[PassedOver, ...] = ()
    missing_packages: tuple[str, ...] = ()
    relocated: Mapping[str, tuple[Path, ...]] = field(default_factory=dict)
    """For each path that led nowhere, the files that it may mean. A single one was read in its place."""


def execute(job: Job, control: Control) -> Execution:
    """Run the job. An interrupt stops it and sets `control.cancelled`, so that the caller can still record it."""
    settings = {"parameters": dict(job.parameters), "checkpoints": str(job.checkpoints or job.channel / "checkpoints")}
    (job.channel / "settings.json").write_text(json.dumps(settings), encoding="utf-8")
    log_path = job.run_folder / "logs/training.log" if job.run_folder else job.channel / "training.log"
    with contextlib.closing(Log(log_path)) as log:
        attempt = _Attempt(job, control, log)
        if not attempt.started and not attempt.stopped:  # nothing of the user's has run, so it is safe to try again
            attempt = _Attempt(job, control, log)
        reports = scraps.read_reports(job.channel)
        driver, own, cells = attempt.driver, attempt.own_cells, attempt.cells_by_count
        failure = attempt.failure([report for report in reports if report["kind"] == "error"], cells)
        if failure:
            log.write(f"\n{failure.message}\n", always=True)
        if driver:
            driver.close(failure.message if failure else None)
    shown = ("".join(out.get("data", {}).get("text/plain", "")) for cell in own for out in cell.get("outputs", ()))
    printed = "\n".join([log_path.read_text(encoding="utf-8"), *shown])
    limits = tuple(dict.fromkeys(map(log.redact, limits_met(reports, printed)))) if job.mirror else ()
    errors = [report for report in reports if report["kind"] == "passed_over"]
    passed_over = _passed_over(job.source, errors, cells, log.redact)
    failure = failure or _error_that_counts(job, passed_over, is_limited=bool(limits))
    if failure and limits:
        failure = failure.model_copy(update={"mirror_limit": limits[0]})
    opened = [report for report in reports if report["kind"] == "opened"]
    if job.mirror:  # a file that was read and then overwritten is still the data, since the real one is as it was
        opened = list({report["path"]: report for report in reversed(opened)}.values())[::-1]
    return Execution(
        status=attempt.stopped or ("failed" if failure else "complete"),
        seconds=attempt.seconds,
        metrics=scraps.collect(driver.notebook if driver else None, reports),
        failure=failure,
        peak_memory=attempt.peak_memory or None,
        modules=tuple(Path(file) for report in reports if report["kind"] == "modules" for file in report["files"]),
        cells=cells,
        printed=printed,
        mirror_limits=limits,
        passed_over=passed_over,
        missing_packages=tuple(dict.fromkeys(error["package"] for error in errors if error["package"])),
        relocated={
            report["written"]: tuple(original_of(Path(path), job.channel) for path in report["candidates"])
            for report in reports
            if report["kind"] == "relocated"
        },
        created=frozenset(Path(report["path"]) for report in opened if report.get("is_new")),
        cpu_seconds=attempt.cpu_seconds,
        read=tuple(Path(report["path"]) for report in opened if not report["writing"]),
        as_read={Path(report["path"]): tuple(report["content"]) for report in opened if report.get("content")},
        overwritten=frozenset(
            Path(report["path"])
            for at, report in enumerate(opened)
            if report["writing"] and any(earlier["path"] == report["path"] for earlier in opened[:at])
        ),
        written=frozenset(Path(report["path"]) for report in opened if report["writing"]),
    )


def _passed_over(
    source: Source, errors: list[dict[str, Any]], cells: Mapping[int, int], redact: Callable[[str], str]
) -> tuple[PassedOver, ...]:
    failed = [(cells.get(count, 0), line) for count, line in (error["statement"] for error in errors)]
    found = []
    for error, (cell, _), cost in zip(errors, failed, statements.costs(source, failed), strict=True):
        count, line = error["place"]
        message, missing = redact(_shortened(error["message"])), error["missing"] and redact(error["missing"])
        site = source.site(cells.get(count, cell), line)
        found.append(PassedOver(message=message, site=site, missing=missing, cost=cost))
    return tuple(found)


def _error_that_counts(job: Job, passed_over: tuple[PassedOver, ...], *, is_limited: bool) -> Failure | None:
    """An error fails the run after all if the mirror may have caused it, or if only a re-run met it."""
    known = job.leniency.known if job.leniency else None
    for error in passed_over:
        if is_limited or (known is not None and error.site not in known and error.cost != "nothing"):
            return error.as_failure()
    return None


def _shortened(message: str) -> str:
    """An error that quotes a traceback, as scikit-learn's do, has its cause at the end."""
    return message if len(message) <= 800 else f"{message[:300]}\n[...]\n{message[-400:]}"


class _Attempt:
    """One process, watched from its start to its end."""

    def __init__(self, job: Job, control: Control, log: Log) -> None:
        self.job, self.control, self.log = job, control, log
        self.stopped: Status | None = None
        self.driver: Driver | None = None
        self.seconds, self.cpu_seconds, self.peak_memory = 0.0, 0.0, 0
        source = job.source
        script = os.path.normpath(job.folder / (job.script or (source.path.name if source.path else "train.py")))
        request = {
            "channel": str(job.channel),
            "folder": str(job.folder),
            "script": script if source.is_script else None,
            "code": source.code,
            "mirror": asdict(job.mirror) if job.mirror else None,
            "leniency": job.leniency.request() if job.leniency else None,
            "replay": job.replay.request(job.seed) if job.replay else None,
            "seed": job.seed,
            "environment": dict(job.environment),
            "threads": job.threads,
            "roots": [str(root) for root in job.roots],
            **job.watch,
        }
        self.worker = pool.start(preload(source.code, source.folder), request)
        done, began = self.worker.ended, time.monotonic()
        try:
            if not source.is_script:
                done = self._start_driver()
            self._watch(done)
        except KeyboardInterrupt:
            control.cancelled.set()
            self.stopped, self.seconds = "interrupted", time.monotonic() - began
        finally:
            self.exit_code = self.worker.exit_code  # read first: our own kill is not how the run ended
            self.worker.kill()
        if self.worker.pid:
            done.wait(10)
        log.follow(job.channel / "console.log")
        if self.driver and self.driver.error and not self.stopped:
            raise self.driver.error

    @property
    def started(self) -> bool:
        return self.driver.started if self.driver else self.worker.pid is not None

    @property
    def own_cells(self) -> list[Any]:
        return [cell for cell in self.driver.notebook.cells if cell.id != "injected-parameters"] if self.driver else []

    @property
    def cells_by_count(self) -> Mapping[int, int]:
        if self.job.replay:
            return self.job.replay.cells
        return {cell.execution_count: at for at, cell in enumerate(self.own_cells) if cell.get("execution_count")}

    def _start_driver(self) -> threading.Event:
        from grd_jupyter.execution.kernel.notebook_driver import Driver, stage_openings, with_parameters

        output = self.job.run_folder / "output.ipynb" if self.job.run_folder else None
        notebook = with_parameters(self.job.source, self.job.parameters)
        openings = stage_openings(self.job.source, self.job.stage_parameters)
        driver = self.driver = Driver(notebook, output, self.log, openings)
        done = threading.Event()

        def drive() -> None:
            try:
                driver.drive(self.worker, self.job.channel)
            finally:
                done.set()

        threading.Thread(target=drive, daemon=True, name="grd-driver").start()
        return done

    def _watch(self, done: threading.Event) -> None:
        job, began = self.job, time.monotonic()
        clock_start: float | None = None  # the time limit is the experiment's, so loading libraries is not counted
        while not done.wait(0.1):
            if clock_start is None and self.worker.pid:
                clock_start = max(began, time.monotonic() - 0.1)
            usage = self._measure()
            self.log.follow(job.channel / "console.log")
            if job.run_folder:  # if we are killed, its time tells how long the run had gone on
                (job.run_folder / "logs/training.log").touch()
            cell = self.driver.cell if self.driver else None
            if self.driver:
                self.driver.save()
            position = (0, 0) if cell is None else (cell + 1, len(job.source.cells))
            seconds = time.monotonic() - began
            progress = Progress(job.label, *position, seconds, self.log.last_line, *usage, self._imports())
            self.control.on_progress(replace(progress, cells_by_count=self.cells_by_count))
            is_overdue = job.timeout is not None and clock_start and time.monotonic() - clock_start > job.timeout
            if self.control.cancelled.is_set():
                self.stopped = "interrupted"
            elif is_overdue or self.control.needs_no_more(progress):
                self.stopped = "timed_out"
            if self.stopped:
                break
        self._measure()
        self.seconds = time.monotonic() - (clock_start or began)

    def _imports(self) -> int:
        counter = self.job.channel / opened_files.IMPORTS
        return counter.stat().st_size if counter.exists() else 0

    def _measure(self) -> tuple[int, float]:
        """The memory and the processor time of the job's processes."""
        held, worked = 0, 0.0
        for process in self.worker.processes():
            with contextlib.suppress(psutil.Error):
                held += process.memory_info().rss
                worked += sum(process.cpu_times()[:4])
        self.peak_memory, self.cpu_seconds = max(self.peak_memory, held), max(self.cpu_seconds, worked)
        return held, worked

    def failure(self, errors: list[dict[str, Any]], cells: Mapping[int, int]) -> Failure | None:
        driver, source = self.driver, self.job.source
        if not self.stopped and (driver.finished if driver else self.started and self.exit_code == 0):
            return None
        cell, line, missing = driver.cell if driver else 0, None, None
        if self.stopped == "timed_out" and self.job.timeout is None:
            message = f"The run was stopped after {self.seconds:.0f} s."
        elif self.stopped == "timed_out":
            message = f"The run was stopped at its time limit of {self.job.timeout:g} s."
        elif self.stopped:
            message = "The run was interrupted."
        elif not self.started:
            message = f"Python could not be started for the run. {self.log.last_line}".strip()
        elif errors and (not driver or driver.notebook.metadata.papermill["exception"]):
            message, line, missing = _shortened(errors[-1]["message"]), errors[-1]["line"], errors[-1]["missing"]
            cell = cells.get(errors[-1].get("cell") or 0, cell)
            if message.startswith("SystemExit"):
                message += " (the notebook exited before its end)"
        elif self.exit_code is not None and self.exit_code < 0:
            name = signal.strsignal(-self.exit_code)
            message = f"The process died ({name})." + (
                " It may have run out of memory." if self.exit_code == -9 else ""
            )
        elif driver and self.exit_code is None:
            outputs = [out for each in driver.notebook.cells for out in each.get("outputs", ()) if "ename" in out]
            message = f"{outputs[-1].ename}: {outputs[-1].evalue}" if outputs else self.log.last_line
        else:
            message = f"The process exited with status {self.exit_code} before its end. {self.log.last_line}".strip()
        site = source.site(cell, line) if cell is not None and (line or driver) else None
        return Failure(message=self.log.redact(message), site=site, missing=missing and self.log.redact(missing))
