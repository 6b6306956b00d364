"""Taking one entry to its result."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from grd_jupyter.claude.client import Claude
from grd_jupyter.errors import BadReply, GrdError, NoReply
from grd_jupyter.eval_plans.benchmark import scoring, semantic, trial
from grd_jupyter.eval_plans.benchmark.corpus import Corpus, stamp
from grd_jupyter.eval_plans.benchmark.records import CorpusEntry, EntryScores, Rubric, Semantic, Trainability
from grd_jupyter.execution import snapshot
from grd_jupyter.execution.runner import Control
from grd_jupyter.execution.source import Source, load_notebook, load_script
from grd_jupyter.study import exchanges


@dataclass(frozen=True)
class ScoringSettings:
    rubric: Rubric
    scores: dict[str, Semantic] = field(default_factory=dict)
    """From a person's file; they outrank Claude's."""
    claude: Claude | None = None
    timeout: float | None = None


def load_code(root: Path, entry: CorpusEntry) -> Source | None:
    if entry.code is None:
        return None
    path = root / entry.code
    return (load_notebook if entry.notebook else load_script)(path.parent.resolve() / path.name)


def evaluate(corpus: Corpus, entry: CorpusEntry, terms: ScoringSettings, control: Control) -> EntryScores | None:
    """None if it was interrupted or is a dry run; the earlier result then stands."""
    corpus.check_writable(entry.id)
    source, notes = load_code(corpus.store.root, entry), []
    folder = corpus.folder / "runs" / entry.id / stamp()
    scores, evaluator, opinion = terms.scores.get(entry.id), "grd_jupyter", False
    if scores is None and terms.claude and source:
        before = terms.claude.tokens
        try:
            scores, opinion = semantic.ask(terms.claude, entry, source, folder / exchanges.FOLDER), True
            evaluator = terms.claude.settings.model("benchmark")
            notes.append(f"Claude saw the code and not the paper. This took {terms.claude.tokens - before:,} tokens.")
        except (NoReply, BadReply) as error:
            notes.append(f"Claude gave no scores. {error}")
    if terms.claude and terms.claude.dry_run:
        return None
    trainability, digest = Trainability(), None
    if source:
        digest = snapshot.digest(source)
        trainability, remarks = trial.measure(entry, source, folder, terms.timeout, control)
        notes += remarks
    else:
        notes.append(f"There is no code to run. Attach it with `grd benchmark add {entry.id} --notebook PATH`.")
    if control.cancelled.is_set():
        return None
    result = EntryScores(
        entry_id=entry.id,
        semantic=scores,
        trainability=trainability,
        evaluated_at=datetime.now(UTC),
        evaluator=evaluator,
        opinion=opinion,
        code_sha256=digest,
        log=corpus.shown(folder / "logs/training.log") if source else None,
        notes=tuple(notes),
    )
    result = scoring.scored(result, entry.category, terms.rubric)
    corpus.save(result)
    return result


def outdated(root: Path, entry: CorpusEntry, result: EntryScores) -> list[str]:
    """What has changed since the result was scored."""
    changes = []
    if result.category not in (None, entry.category):
        changes.append(f"It was scored as {result.category}. Run it again.")
    if result.code_sha256:
        try:
            source = load_code(root, entry)
        except GrdError:
            source = None
        if source is None or snapshot.digest(source) != result.code_sha256:
            changes.append("Its code has changed or gone since this result. Run it again.")
    return changes
