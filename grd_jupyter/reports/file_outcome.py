"""How the audit of one file among many ended, and what is to be said of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from grd_jupyter.reports.render import number
from grd_jupyter.reports.views import RunView
from grd_jupyter.study.records import Finding, Site
from grd_jupyter.study.state import Entry, State
from grd_jupyter.study.systems import quoted

Level = Literal["error", "warning", "note"]
_LEVELS: dict[str, Level] = {"blocker": "error", "warning": "warning", "note": "note"}
_WORDS = {0: "passed", 1: "blocked", 2: "could not be read", 3: "not fully checked"}


@dataclass(frozen=True)
class Annotation:
    code: str
    level: Level
    text: str
    site: Site | None = None


@dataclass(frozen=True)
class FileOutcome:
    file: str
    """As seen from the working directory."""
    path: Path
    exit_status: int
    answer: dict[str, Any]
    """What `--json` gives for this file alone."""
    view: RunView | None = None
    accepted: bool = False

    @property
    def word(self) -> str:
        return "accepted" if self.accepted else _WORDS[self.exit_status]

    @property
    def verdict(self) -> str:
        if self.view is None or self.view.run.could_not_be_audited:
            return "NOT AUDITED"
        entry = self.view.entry
        return f"{entry.label} ({entry.confidence})" if entry.shown_verdict else entry.label

    @property
    def annotations(self) -> list[Annotation]:
        """Whatever fails the check is an error among them."""
        return list(self._annotations())

    def _annotations(self) -> Iterator[Annotation]:
        if self.view is None:
            yield Annotation("not_audited", "error", self.answer["error"])
            return
        for finding in self.view.findings:
            yield Annotation(finding.code, _LEVELS[finding.severity], _in_full(finding), finding.site)
        if self.word == _WORDS[3]:
            steps = (
                f'run `grd critic {quoted(self.file)}`, then `grd decide approve --why "..."`, and commit .planning/'
            )
            yield Annotation("low_confidence", "error", f"{self.view.lead} To accept this file as it is, {steps}.")
        elif self.exit_status and not any(finding.severity == "blocker" for finding in self.view.findings):
            yield Annotation("not_settled", "error", self.view.lead)


def _in_full(finding: Finding) -> str:
    if finding.overridden:
        return f"{finding.message} Overridden by {finding.overridden}"
    scores = [f"Without it, {name} is about {number(value)}." for name, value in (finding.corrected or {}).items()]
    return " ".join([finding.message, *scores, f"Fix: {finding.fix}"])


def is_accepted(state: State, entry: Entry) -> bool:
    """Whether a person has approved this LOW before: for the same file and code, with the same kinds of score."""

    def identity(each: Entry) -> object:
        return each.source, each.code, each.verdict, each.confidence, set(each.metrics)

    approved = (each for each in state.runs.values() if each.decision == "approve" and each.confidence == "LOW")
    return any(identity(each) == identity(entry) for each in approved)


def tally(outcomes: Sequence[FileOutcome]) -> str:
    counts = Counter(outcome.word for outcome in outcomes)
    said = ", ".join(f"{counts[word]} {word}" for word in (*_WORDS.values(), "accepted") if counts[word])
    return f"{len(outcomes)} file{'s' * (len(outcomes) != 1)}: {said}."
