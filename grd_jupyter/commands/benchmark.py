"""The `benchmark` verb."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grd_jupyter.commands.declaration import (
    option,
    verb,
)
from grd_jupyter.commands.results import Json, Key, Result
from grd_jupyter.errors import GrdError, choices

if TYPE_CHECKING:
    from grd_jupyter.claude.client import Claude
    from grd_jupyter.commands.api import Study
    from grd_jupyter.commands.workspace import PathLike
    from grd_jupyter.eval_plans.benchmark.corpus import Corpus
    from grd_jupyter.eval_plans.benchmark.records import CorpusEntry, EntryScores
    from grd_jupyter.execution.runner import Control


_EMPTY = "The corpus is empty. Start it with `grd benchmark add ID --notebook PATH`."


_OWN_OPTIONS = {
    "add": ("title", "source", "notebook", "script", "loss"),
    "list": ("recent",),
    "run": ("recent", "rubric", "semantic", "timeout", "claude", "dry-run"),
    "report": ("recent", "rubric"),
}


@dataclass(frozen=True)
class BenchmarkOptions:
    """The arguments of `benchmark`."""

    action: str = option("action", "what to do", "ACTION", choices=("add", "list", "run", "report"), required=True)
    entry: str | None = option("entry", "an entry's id; list, run and report take every entry by default", "ID")
    title: str | None = option("--title", "add: the paper's title", "TEXT")
    source: str | None = option("--source", "add: where the paper is, such as its address", "TEXT")
    notebook: Path | None = option(
        "--notebook", "add: the implementation, as an .ipynb file or a .py file with # %% cells", "PATH", resolve="path"
    )
    script: Path | None = option("--script", "add: the implementation, as a Python script", "PATH", resolve="path")
    loss: str | None = option(
        "--loss", "add: the logged metric that should fall and level off; loss by default", "NAME"
    )
    category: str | None = option(
        "--category",
        "directly-integrable, novelty-coverage, requires-external-models or out-of-scope; add takes it from "
        "the tags by default, and the other actions filter by it",
        "NAME",
    )
    tags: Sequence[str] = option("--tag", "a tag to add, or one that the entries must have", "TAG", kind="repeated")
    recent: int | None = option("--recent", "only this many entries, the newest", "N", kind="count")
    rubric: Path | None = option(
        "--rubric", "run, report: other weights and multipliers, as JSON or YAML", "FILE", resolve="path"
    )
    semantic: Path | None = option(
        "--semantic", "run: the semantic scores, as JSON, YAML or `name: value` lines", "FILE", resolve="path"
    )
    timeout: float | None = option(
        "--timeout", "run: stop each entry's code after this long", "SECONDS", kind="seconds"
    )
    claude: bool | None = option(
        "--claude", "run: ask Claude for the semantic scores, which sends it the entry and its code"
    )
    dry_run: bool = option("--dry-run", "run: show what would be sent to Claude, and do nothing else")


@verb(
    BenchmarkOptions,
    summary="Keep a corpus of papers, and score their implementations. Its files are in .planning/benchmark/.",
    example="add focal-loss-2017 --notebook focal.ipynb --tag novel-loss",
)
def benchmark(
    self: Study,
    action: str,
    entry: str | None = None,
    *,
    title: str | None = None,
    source: str | None = None,
    notebook: PathLike | None = None,
    script: PathLike | None = None,
    loss: str | None = None,
    category: str | None = None,
    tags: Sequence[str] = (),
    recent: int | None = None,
    rubric: PathLike | None = None,
    semantic: PathLike | None = None,
    timeout: float | None = None,
    claude: bool | None = None,
    dry_run: bool = False,
) -> EntriesResult | ScoresResult:
    """`add` an entry to the benchmark corpus, or `list`, `run` or `report` the entries that match.

    Returns
    -------
    EntriesResult | ScoresResult
        The entries after ``add`` and ``list``; their scores after ``run`` and ``report``.

    Examples
    --------
    >>> Study().benchmark("list", tags=["novel-loss"]).entries  # doctest: +SKIP
    """
    from grd_jupyter.eval_plans.benchmark.corpus import Corpus

    workspace = self._workspace
    options = workspace.resolve(BenchmarkOptions, locals())
    _check_options(options)
    words = (word.strip() for tag in ([tags] if isinstance(tags, str) else tags) for word in str(tag).split(","))
    distinct_tags = tuple(dict.fromkeys(filter(None, words)))
    corpus = Corpus(workspace.store)
    selection = BenchmarkSelection(
        None if entry is None else str(entry), options.category, distinct_tags, options.recent
    )
    if options.action == "add":
        return _add(corpus, selection, options)
    if options.action == "list":
        return _list(corpus, selection)
    if options.action == "report":
        return _report(corpus, selection, options)
    return _run(corpus, selection, options, workspace.claude(options.claude, options.dry_run), workspace.control)


def _check_options(options: BenchmarkOptions) -> None:
    from grd_jupyter.eval_plans.benchmark.records import CATEGORIES

    action = options.action
    if action not in _OWN_OPTIONS:
        raise GrdError(f"benchmark has no action {action!r}. {choices(str(action), _OWN_OPTIONS)}")
    for name in dict.fromkeys(name for own in _OWN_OPTIONS.values() for name in own):
        value = getattr(options, name.replace("-", "_"))
        if value is not None and value is not False and name not in _OWN_OPTIONS[action]:
            takers = " and ".join(other for other, own in _OWN_OPTIONS.items() if name in own)
            raise GrdError(f"--{name} is for benchmark {takers}, not {action}. Leave it out.")
        if name in ("recent", "timeout") and value is not None and not value > 0:
            raise GrdError(f"--{name} is {value!r}. Give a number above 0.")
    if options.category is not None and options.category not in CATEGORIES:
        raise GrdError(f"There is no category {options.category!r}. {choices(str(options.category), CATEGORIES)}")


@dataclass(frozen=True)
class BenchmarkSelection:
    id: str | None = None
    category: str | None = None
    tags: Sequence[str] = ()
    recent: int | None = None

    def of(self, corpus: Corpus) -> tuple[list[CorpusEntry], list[str]]:
        from grd_jupyter.eval_plans.benchmark.corpus import checked_id, select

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
    outcome = Key[str]()
    entry = Key[Json]()
    entries = Key[list[Json]]()
    problems = Key[list[str]]()
    notes = Key[list[str]]()

    _template = "benchmark_entries"

    def __init__(
        self, entries: list[CorpusEntry], problems: list[str], notes: list[str], outcome: str | None = None
    ) -> None:
        self._entries, self._problems, self._notes, self._outcome = entries, problems, notes, outcome

    def to_json(self) -> dict[str, Any]:
        entries = [entry.model_dump(mode="json") for entry in self._entries]
        own = {"outcome": self._outcome, "entry": entries[0]} if self._outcome else {"entries": entries}
        return own | {"problems": self._problems, "notes": self._notes}

    def _values(self) -> dict[str, Any]:
        return {"entries": self._entries, "problems": self._problems, "notes": self._notes, "outcome": self._outcome}


@dataclass(frozen=True)
class _ScoredEntry:
    entry: CorpusEntry
    result: EntryScores

    @property
    def semantic(self) -> float | None:
        from grd_jupyter.eval_plans.benchmark import scoring

        return scoring.semantic_mean(self.result)

    @property
    def checks(self) -> tuple[bool | None, ...]:
        seen = self.result.trainability
        return seen.build_success, seen.runtime_stable, seen.convergence_detected


class ScoresResult(Result):
    results = Key[list[Json]]()
    summary = Key[Json]()
    categories = Key[dict[str, Json]]()
    not_run = Key[list[str]]()
    problems = Key[list[str]]()
    notes = Key[list[str]]()

    _template = "benchmark_scores"

    def __init__(
        self, action: str, rows: list[_ScoredEntry], not_run: list[str], problems: list[str], notes: list[str]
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
        import statistics

        results = [row.result for row in self._rows if category in (None, row.entry.category)]
        scores = [result.composite_score for result in results if result.composite_score is not None]
        return {"results": len(results), "scored": len(scores), "mean": statistics.fmean(scores) if scores else None}

    def _shared(self) -> dict[str, Any]:
        from grd_jupyter.eval_plans.benchmark.records import CATEGORIES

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


def _add(corpus: Corpus, selection: BenchmarkSelection, options: BenchmarkOptions) -> EntriesResult:
    from grd_jupyter.eval_plans.benchmark.corpus import checked_id
    from grd_jupyter.execution.source import load_notebook, load_script

    name, notebook, script = selection.id, options.notebook, options.script
    if name is None:
        raise GrdError("An entry needs an id. Give one, as in `grd benchmark add vaswani-attention-2017`.")
    checked_id(name)
    texts = {"title": options.title, "source": options.source, "loss": options.loss, "category": options.category}
    given: dict[str, Any] = {key: str(text) for key, text in texts.items() if text is not None}
    if selection.tags:
        given["tags"] = selection.tags
    if notebook and script:
        raise GrdError("An entry has one implementation. Give --notebook or --script, not both.")
    if code := notebook or script:
        (load_notebook if notebook else load_script)(code)
        given = given | {"notebook": notebook and corpus.shown(code), "script": script and corpus.shown(code)}
    entry, outcome, kept = corpus.add(name, given)
    notes = [f"The earlier file is kept as {corpus.shown(kept)}."] if kept else []
    return EntriesResult([entry], [], notes, outcome)


def _list(corpus: Corpus, selection: BenchmarkSelection) -> EntriesResult:
    entries, problems = selection.of(corpus)
    return EntriesResult(entries, problems, [] if entries else [_why_none(corpus)])


def _run(
    corpus: Corpus,
    selection: BenchmarkSelection,
    options: BenchmarkOptions,
    claude: Claude | None,
    control: Control,
) -> ScoresResult:
    from grd_jupyter.eval_plans.benchmark import evaluating, scoring
    from grd_jupyter.eval_plans.benchmark.records import Rubric
    from grd_jupyter.eval_plans.benchmark.semantic import read_scores

    entries, problems = selection.of(corpus)
    if not entries:
        raise GrdError(problems[0] if problems else _why_none(corpus))
    scores = read_scores(options.semantic, [entry.id for entry in entries], corpus.names()) if options.semantic else {}
    terms = evaluating.ScoringSettings(
        scoring.read_rubric(options.rubric) if options.rubric else Rubric(), scores, claude, options.timeout
    )
    rows, not_run = [], []
    for entry in entries:
        try:
            if result := evaluating.evaluate(corpus, entry, terms, control):
                rows.append(_ScoredEntry(entry, result))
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


def _report(corpus: Corpus, selection: BenchmarkSelection, options: BenchmarkOptions) -> ScoresResult:
    from grd_jupyter.eval_plans.benchmark import evaluating, scoring

    entries, problems = selection.of(corpus)
    other = scoring.read_rubric(options.rubric) if options.rubric else None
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
        rows.append(_ScoredEntry(entry, result.model_copy(update={"notes": (*changes, *result.notes)})))
    notes = [] if entries else [_why_none(corpus)]
    if other and rows:
        notes.append("These are scored anew by the given rubric. The stored results are unchanged.")
    return ScoresResult("report", rows, not_run, problems, notes)
