"""The folders under .planning/benchmark/. A file that is replaced moves to history/."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from grd_jupyter.errors import DamagedRecord, GrdError, NewerFormat
from grd_jupyter.eval_plans.benchmark.records import CorpusEntry, EntryScores, is_id
from grd_jupyter.study.files import FORMAT, Record, check_format, read_text, relative, replacing, write_record
from grd_jupyter.study.store import Store

R = TypeVar("R", bound=Record)

ID_RULE = "Use up to 100 letters, digits, dots, dashes and underscores, as in vaswani-attention-2017."
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


def checked_id(given: str) -> str:
    if not is_id(given):
        raise GrdError(f"{given[:120]!r} cannot be an entry's id. {ID_RULE}")
    return given


def stamp() -> str:
    return datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%fZ")


def select(
    entries: Sequence[CorpusEntry], category: str | None, tags: Sequence[str], recent: int | None
) -> list[CorpusEntry]:
    """Those of the category that have every tag; of these, the first `recent`."""
    wanted = {tag.casefold() for tag in tags}
    return [
        entry
        for entry in entries
        if category in (None, entry.category) and wanted <= {tag.casefold() for tag in entry.tags}
    ][:recent]


class Corpus:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.folder = store.planning / "benchmark"

    def entry_path(self, name: str) -> Path:
        return self.folder / "corpus" / f"{checked_id(name)}.json"

    def result_path(self, name: str) -> Path:
        return self.folder / "results" / f"{checked_id(name)}-result.json"

    def shown(self, path: Path) -> str:
        return relative(path, self.store.root)

    def names(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("corpus/[!.]*.json"))

    def entries(self) -> tuple[list[CorpusEntry], list[str]]:
        """Every entry that can be read, newest first, and a message for each that cannot."""
        entries, problems = [], []
        for name in self.names():
            try:
                entries.append(self.entry(name))
            except GrdError as error:
                problems.append(str(error))
        return sorted(entries, key=lambda entry: entry.added_at or _LONG_AGO, reverse=True), problems

    def entry(self, name: str) -> CorpusEntry:
        return self._read(self.entry_path(name), CorpusEntry, "id", name)

    def result(self, name: str) -> EntryScores | None:
        path = self.result_path(name)
        return self._read(path, EntryScores, "entry_id", name) if path.exists() else None

    def check_writable(self, name: str) -> None:
        """A damaged result can be replaced, but not one from a later version."""
        with contextlib.suppress(DamagedRecord):
            self.result(name)

    def add(self, name: str, given: dict[str, Any]) -> tuple[CorpusEntry, str, Path | None]:
        """Make or amend an entry. Returns it, what happened, and where the earlier file is kept."""
        path = self.entry_path(name)
        with self.store.locked():
            if twins := [other for other in self.names() if other != name and other.casefold() == name.casefold()]:
                raise GrdError(f"{twins[0]} differs from {name} only in case, so they may be one file. Use that id.")
            try:
                old = self.entry(name) if path.exists() else None
            except DamagedRecord:
                old = None
            before = old.model_dump() if old else {"id": name, "title": name, "added_at": datetime.now(UTC)}
            if old and tuple(given.get("tags", old.tags)) != old.tags:
                before["category"] = None
            entry = CorpusEntry.model_validate(before | given)
            if old and entry.model_dump() == old.model_dump():
                return old, "unchanged", None
            kept = self._replace(path, entry)
        return entry, "updated" if kept else "added", kept

    def save(self, result: EntryScores) -> None:
        with self.store.locked():
            self._replace(self.result_path(result.entry_id), result)

    def _replace(self, path: Path, record: Record) -> Path | None:
        kept = None
        if path.exists():
            kept = self.folder / "history" / path.parent.name / f"{path.stem}.{stamp()}.json"
            with replacing(kept) as file:
                file.write(path.read_bytes())
        write_record(path, record)
        return kept

    def _read(self, path: Path, kind: type[R], key: str, name: str) -> R:
        try:
            stored = json.loads(read_text(path, limit_mb=20))
            if not isinstance(stored, dict):
                raise ValueError("it is not a JSON object")
            if isinstance(stored.setdefault("format", FORMAT), int):
                check_format(stored, self.shown(path))
            record = kind.model_validate(stored)
            if stored[key] != name:
                raise ValueError(f"its {key} is {stored[key][:120]!r}, and the file's name says {name!r}")
            record.model_dump_json()  # JSON can spell half a character, which could then be neither shown nor stored
        except NewerFormat:
            raise
        except GrdError as error:
            raise DamagedRecord(str(error)) from error
        except (ValueError, RecursionError) as error:
            cause = str(error)
            if isinstance(error, ValidationError):
                first = error.errors()[0]
                cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
            raise DamagedRecord(f"{self.shown(path)} is damaged ({cause}). Correct it, or remove it.") from error
        return record
