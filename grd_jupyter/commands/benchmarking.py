"""The `benchmark` verb."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grd_jupyter.claude.client import Claude
from grd_jupyter.commands.results import Result
from grd_jupyter.errors import GrdError, choices
from grd_jupyter.eval_plans.benchmark import evaluating, scoring
from grd_jupyter.eval_plans.benchmark.corpus import Corpus, checked_id, select
from grd_jupyter.eval_plans.benchmark.records import CATEGORIES, Entry, Evaluation, Rubric
from grd_jupyter.eval_plans.benchmark.semantic import read_scores
from grd_jupyter.execution.runner import Control
from grd_jupyter.execution.source import load_notebook, load_script

_EMPTY = "The corpus is empty. Start it with `grd benchmark add ID --notebook PATH`."


@dataclass(frozen=True)
class Selection:
    id: str | None = None
    category: str | None = None
    tags: Sequence[str] = ()
    recent: int | None = None

    def of(self, corpus: Corpus) -> tuple[list[Entry], list[str]]:
        if self.id is None:
            entries, problems = corpus.entries()
        elif checked_id(self.id) in (names := corpus.names()):
            entries, problems = [corpus.entry(self.id)], []
        else:
            raise GrdError(f"There is no entry {self.id!r}. {choices(self.id, names) if names else _EMPTY}")
        return select(entries, self.category, self.tags, self.recent), problems


def _why_none(corpus: Corpus) -> str:
    return "No readable entry matches. `grd benchmark list` shows them all." if corpus.names() else _EMPTY


class EntriesResult(Result):
    _template = "benchmark_entries"

    def __init__(self, entries: list[Entry], problems: list[str], notes: list[str], outcome: str | None = None) -> None:
        self._entries, self._problems, self._notes, self._outcome = entries, problems, notes, outcome

    def to_json(self) -> dict[str, Any]:
        entries = [entry.model_dump(mode="json") for entry in self._entries]
        own = {"outcome": self._outcome, "entry": entries[0]} if self._outcome else {"entries": entries}
        return own | {"problems": self._problems, "notes": self._notes}

    def _values(self) -> dict[str, Any]:
        return {"entries": self._entries, "problems": self._problems, "notes": self._notes, "outcome": self._outcome}


@dataclass(frozen=True)
class _Row:
    entry: Entry
    result: Evaluation

    @property
    def semantic(self) -> float | None:
        return scoring.semantic_mean(self.result)

    @property
    def checks(self) -> tuple[bool | None, ...]:
        seen = self.result.trainability
        return seen.build_success, seen.runtime_stable, seen.convergence_detected


class ScoresResult(Result):
    _template = "benchmark_scores"

    def __init__(
        self, action: str, rows: list[_Row], not_run: list[str], problems: list[str], notes: list[str]
    ) -> None:
        self._action, self._not_run, self._problems = action, not_run, problems
        self._rows = sorted(rows, key=lambda row: 1 if (score := row.result.composite_score) is None else -score)
        self._notes = list(notes)
        if any(row.semantic is None and row.result.composite_score is None for row in rows):
            self._notes.append("A composite needs all three semantic scores: run with `--semantic FILE` or `--claude`.")
        scored = [row.result for row in rows if row.result.composite_score is not None]
        if len({result.rubric.model_dump_json() if result.rubric else result.rubric_version for result in scored}) > 1:
            self._notes.append("These scores come from different rubrics. `--rubric FILE` scores them all by one.")
        self._failed = bool(problems) or any(False in row.checks for row in rows)
        self.exit_status = int(action == "run" and self._failed)

    def _summary(self, category: str | None = None) -> dict[str, Any]:
        results = [row.result for row in self._rows if category in (None, row.entry.category)]
        scores = [result.composite_score for result in results if result.composite_score is not None]
        return {"results": len(results), "scored": len(scores), "mean": statistics.fmean(scores) if scores else None}

    def _shared(self) -> dict[str, Any]:
        return {
            "summary": self._summary(),
            "categories": {name: found for name in CATEGORIES if (found := self._summary(name))["results"]},
            "not_run": self._not_run,
            "problems": self._problems,
            "notes": self._notes,
        }

    def to_json(self) -> dict[str, Any]:
        return {"results": [row.result.model_dump(mode="json") for row in self._rows], **self._shared()}

    def _values(self) -> dict[str, Any]:
        rubrics = sorted({row.result.rubric_version for row in self._rows} - {""})
        return {"action": self._action, "rows": self._rows, "failed": self._failed, "rubrics": rubrics} | self._shared()


def add(corpus: Corpus, name: str, given: dict[str, Any], notebook: Path | None, script: Path | None) -> EntriesResult:
    checked_id(name)
    if notebook and script:
        raise GrdError("An entry has one implementation. Give --notebook or --script, not both.")
    if code := notebook or script:
        (load_notebook if notebook else load_script)(code)
        given = given | {"notebook": notebook and corpus.shown(code), "script": script and corpus.shown(code)}
    entry, outcome, kept = corpus.add(name, given)
    notes = [f"The earlier file is kept as {corpus.shown(kept)}."] if kept else []
    return EntriesResult([entry], [], notes, outcome)


def list_entries(corpus: Corpus, selection: Selection) -> EntriesResult:
    entries, problems = selection.of(corpus)
    return EntriesResult(entries, problems, [] if entries else [_why_none(corpus)])


def run(
    corpus: Corpus,
    selection: Selection,
    rubric: Path | None,
    semantic: Path | None,
    timeout: float | None,
    claude: Claude | None,
    control: Control,
) -> ScoresResult:
    entries, problems = selection.of(corpus)
    if not entries:
        raise GrdError(problems[0] if problems else _why_none(corpus))
    scores = read_scores(semantic, [entry.id for entry in entries], corpus.names()) if semantic else {}
    terms = evaluating.Terms(scoring.read_rubric(rubric) if rubric else Rubric(), scores, claude, timeout)
    rows, not_run = [], []
    for entry in entries:
        try:
            if result := evaluating.evaluate(corpus, entry, terms, control):
                rows.append(_Row(entry, result))
        except GrdError as error:
            if len(entries) == 1:
                raise
            not_run.append(entry.id)
            problems.append(f"{entry.id}: {error}")
        if control.cancelled.is_set():
            break
    if claude and claude.dry_run:
        raise GrdError("Claude scores only entries that have code and no --semantic scores, so nothing would be sent.")
    return ScoresResult("run", rows, not_run, problems, [])


def report(corpus: Corpus, selection: Selection, rubric: Path | None) -> ScoresResult:
    entries, problems = selection.of(corpus)
    other = scoring.read_rubric(rubric) if rubric else None
    rows, not_run = [], []
    for entry in entries:
        try:
            result = corpus.result(entry.id)
        except GrdError as error:
            problems.append(str(error))
            continue
        if result is None:
            not_run.append(entry.id)
            continue
        if other:
            result = scoring.scored(result, entry.category, other)
        changes = evaluating.outdated(corpus.store.root, entry, result)
        rows.append(_Row(entry, result.model_copy(update={"notes": (*changes, *result.notes)})))
    notes = [] if entries else [_why_none(corpus)]
    if other and rows:
        notes.append("These are scored anew by the given rubric. The stored results are unchanged.")
    return ScoresResult("report", rows, not_run, problems, notes)
