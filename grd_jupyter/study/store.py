"""A study's folder: where things are, and the lock under which they change."""

from __future__ import annotations

import contextlib
import hashlib
import os
import platform
import re
import shutil
import tempfile
import threading
import unicodedata
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from grd_jupyter.errors import DamagedRecord, GrdError
from grd_jupyter.study import journal
from grd_jupyter.study.files import Record, read_record, read_text, relative, replacing, write_record, write_text
from grd_jupyter.study.objective import Objective
from grd_jupyter.study.objective_file import EXAMPLE, LIMIT_MB, parse_objective
from grd_jupyter.study.records import Critique, Run
from grd_jupyter.study.settings import Settings, read_settings
from grd_jupyter.study.state import Entry, Owner, State

RUN_FOLDERS = ("code", "data", "logs", "outputs", "checkpoints", "metrics")
_ABANDONED: set[tuple[Path, str]] = set()
"""The runs that this process has given up and could not record as such, as on a full disk."""


def find_root(start: Path) -> Path:
    """The nearest folder upward that holds .planning/, else `start`."""
    start = start.resolve()
    return next((folder for folder in (start, *start.parents) if (folder / ".planning").is_dir()), start)


def slug(description: str) -> str:
    ascii_text = unicodedata.normalize("NFKD", description).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9]+", "_", ascii_text.lower()).strip("_")[:40].rstrip("_") or "experiment"


def this_process() -> Owner:
    return Owner(host=platform.node(), pid=os.getpid(), created=psutil.Process().create_time())


def _is_dead(owner: Owner) -> bool:
    if owner.host != platform.node():
        return False  # another machine's process cannot be seen from here
    try:
        process = psutil.Process(owner.pid)
        return abs(process.create_time() - owner.created) > 2 or process.status() == psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


class Store:
    def __init__(self, root: Path, kept_in: Path | None = None) -> None:
        """The record is `kept_in` the root, unless it is to be thrown away."""
        self.root = root
        self.planning = (kept_in or root) / ".planning"
        self.experiments = (kept_in or root) / "experiments"
        self.archive = self.experiments / "archive"
        self.evaluations = self.planning / "evaluations"
        self.objective_path = self.planning / "OBJECTIVE.md"
        self._journal = self.planning / "journal.jsonl"
        self._lock = FileLock(self.planning / ".lock", timeout=120)
        self._folding = threading.Lock()
        self._folded, self._reader = State(), journal.Reader(self._journal)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Exclusive across threads and processes, and re-entrant."""
        self.planning.mkdir(parents=True, exist_ok=True)
        try:
            with self._lock:
                yield
        except Timeout as error:
            raise GrdError(f"Another process has held {self._lock.lock_file} for two minutes. Stop it.") from error

    @contextlib.contextmanager
    def scratch_copy(self) -> Iterator[Store]:
        """A store that knows this one's objective, settings and decisions, and whose runs are not kept."""
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            copy = Store(self.root, Path(folder).resolve())
            copy.planning.mkdir()
            for file in filter(Path.is_file, (self._journal, self.objective_path, self.planning / "config.yaml")):
                shutil.copyfile(file, copy.planning / file.name)
            yield copy

    def state(self) -> State:
        with self._folding:
            try:
                self._fold(*self._reader.read_on())
            except BaseException:
                self._reader = journal.Reader(self._journal)  # not all that it has read was folded
                raise
            state = self._folded.copy()
        for entry in [state.runs[name] for name in state.running]:
            if (self.root, entry.name) in _ABANDONED or (entry.owner and _is_dead(entry.owner)):
                ending = {"status": "interrupted", "seconds": entry.seconds or self._seconds_alive(entry)}
                state.runs[entry.name] = entry.model_copy(update=ending)
        return state

    def _seconds_alive(self, entry: Entry) -> float | None:
        """Of a run whose process died. It touched its log for as long as it ran."""
        with contextlib.suppress(OSError, ValueError):
            last = (self.folder(entry.name) / "logs/training.log").stat().st_mtime
            return round(max(last - datetime.fromisoformat(entry.started_at).timestamp(), 0), 1)
        return None

    def _fold(self, first: int, lines: list[bytes]) -> None:
        if first == 1:
            self._folded = State()
        for number, line in enumerate(lines, first):
            where = f".planning/journal.jsonl, line {number},"
            try:
                if line.strip():
                    self._folded.apply(journal.decode(line, where))
            except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
                self._folded.problems.append(f"{where} is damaged and was passed over.")

    def record(self, event: journal.Event) -> None:
        with self.locked():
            self.state()  # refuses to add to a journal of a newer format
            for root, name in [each for each in _ABANDONED.copy() if each[0] == self.root]:
                if name in self._folded.running:
                    journal.append(self._journal, {"type": "stopped", "runs": {name: {"status": "interrupted"}}})
                _ABANDONED.remove((root, name))
            journal.append(self._journal, event)

    @contextlib.contextmanager
    def never_left_running(self, name: str) -> Iterator[None]:
        """A kernel outlives a failure in it, so nobody else could tell that this run has stopped."""
        try:
            yield
        except BaseException:
            if name in self.state().running:
                try:
                    self.record({"type": "stopped", "runs": {name: {"status": "interrupted"}}})
                except OSError:
                    _ABANDONED.add((self.root, name))
            raise

    def unlisted(self, state: State) -> list[str]:
        """The judged runs on the disk that the journal has lost."""
        names = sorted(name for name in self._folders() if name not in state.runs)
        return [name for name in names if (self.folder(name) / "critique.json").exists()]

    def _folders(self) -> list[str]:
        places = filter(Path.is_dir, (self.experiments, self.archive))
        return [found.name for place in places for found in os.scandir(place) if found.name.startswith("run_")]

    def settings(self) -> Settings:
        return read_settings(self.planning / "config.yaml")

    def objective(self) -> Objective:
        if not self.objective_path.exists():
            raise GrdError(
                "This study has no objective yet. Write one in a `%%grd_objective` cell or in "
                f".planning/OBJECTIVE.md, for example:\n\n{EXAMPLE}"
            )
        return parse_objective(read_text(self.objective_path, LIMIT_MB))

    def save_objective(self, text: str) -> Path | None:
        """Store a valid objective. Returns where the version that it replaced is kept, if there was one."""
        parse_objective(text)
        text = text.removeprefix("\ufeff").strip("\r\n") + "\n"
        with self.locked():
            kept = None
            if self.objective_path.exists():
                old = self.objective_path.read_bytes()
                if old == text.encode():
                    return None
                history = self.planning / "objective_history"
                history.mkdir(exist_ok=True)
                numbers = [int(path.stem[10:]) for path in history.glob("OBJECTIVE_[0-9][0-9][0-9]*.md")]
                kept = history / f"OBJECTIVE_{max(numbers, default=0) + 1:03d}.md"
                with replacing(kept) as file:
                    file.write(old)
            write_text(self.objective_path, text)
        return kept

    def claim(self, description: str) -> str:
        """Make the next run's folder. A number that the journal or a folder has ever had is not used again."""
        with self.locked():
            taken = re.findall(r"^run_(\d+)", "\n".join([*self.state().runs, *self._folders()]), re.MULTILINE)
            name = f"run_{max(map(int, taken), default=0) + 1:03d}_{slug(description)}"
            if self._is_shared():  # a colleague's next run may have this number and this description too
                name += f"_{self.checkout}"
            if not (self.planning / ".gitattributes").exists():
                write_text(self.planning / ".gitattributes", "journal.jsonl merge=union\nSTATE.md merge=union\n")
            for part in RUN_FOLDERS:
                (self.experiments / name / part).mkdir(parents=True)
        return name

    @property
    def checkout(self) -> str:
        return hashlib.sha256(f"{platform.node()} {self.root}".encode(errors="replace")).hexdigest()[:4]

    def _is_shared(self) -> bool:
        """Whether the study is in git, and has runs that were made in another clone."""
        others = {entry.checkout for entry in self.state().runs.values()} - {"", self.checkout}
        return bool(others) and any((folder / ".git").exists() for folder in (self.root, *self.root.parents))

    def claim_plan(self) -> Path:
        with self.locked():
            plans = self.planning / "plans"
            names = [*(entry.task for entry in self.state().runs.values()), *(each.name for each in plans.glob("*"))]
            taken = [int(match[1]) for name in names if (match := re.match(r"plan_(\d+)", name))]
            folder = plans / f"plan_{max(taken, default=0) + 1:03d}"
            folder.mkdir(parents=True)
        return folder

    def cache(self, name: str) -> Path:
        """A folder for what is no part of the record."""
        folder = self.planning / "cache" / name
        if not folder.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
            write_text(folder.parent / ".gitignore", "*\n")
        return folder

    def folder(self, name: str) -> Path:
        """Where a run is now. The disk is asked, so that a move cut short by a crash loses nothing."""
        return self.archive / name if (self.archive / name).is_dir() else self.experiments / name

    def move(self, name: str, *, archived: bool) -> None:
        source, target = self.folder(name), (self.archive if archived else self.experiments) / name
        if source != target and source.is_dir():
            target.parent.mkdir(exist_ok=True)
            links = {link.name: link.parent / link.readlink() for link in source.glob("data/*") if link.is_symlink()}
            source.rename(target)
            for link, data in links.items():  # they are relative, and the folder's depth has changed
                with contextlib.suppress(OSError):
                    (target / "data" / link).unlink()
                    (target / "data" / link).symlink_to(relative(data, target / "data"))

    def run(self, name: str) -> Run:
        return read_record(self.folder(name) / "run.json", Run)

    def refuse_newer(self, name: str) -> None:
        """Before a run's records are written anew. A damaged one may be replaced, and a later version's may not."""
        for record in ("critique.json", "evidence.json", "metrics/SCORECARD.json", "review.json"):
            with contextlib.suppress(DamagedRecord):
                read_record(self.folder(name) / record, Record)

    def save_run(self, run: Run) -> None:
        write_record(self.folder(run.name) / "run.json", run)

    def critique(self, name: str) -> Critique | None:
        path = self.folder(name) / "critique.json"
        return read_record(path, Critique) if path.exists() else None
