"""What people wrote about a phase, and the little that can be read from it without guessing."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from grd_jupyter.eval_plans.phases import Phase
from grd_jupyter.eval_plans.rules import is_blank
from grd_jupyter.study import markdown
from grd_jupyter.study.files import read_text, relative

Row = dict[str, str]
_LONGEST_SENTENCE = 1000
_OF_THE_PHASE = ("RESEARCH", "PLAN", "CONTEXT", "BASELINE", "PRODUCT-QUALITY")
_OF_THE_STUDY = ("BASELINE", "PRODUCT-QUALITY")


@dataclass(frozen=True)
class Note:
    path: str
    """From .planning."""
    kind: str
    text: str

    @cached_property
    def lines(self) -> list[str]:
        """Without comments and code blocks, which hold examples; each line stays at its number."""
        lines, fenced = [], False
        for line in markdown.without_comments(self.text).split("\n"):
            fence = line.lstrip().startswith(("```", "~~~"))
            fenced ^= fence
            lines.append("" if fenced or fence else line)
        return lines

    def place(self, line: int) -> str:
        return f"{self.path}, line {line}"

    def rows(self) -> Iterator[tuple[int, Row]]:
        for is_table, lines in itertools.groupby(enumerate(self.lines, 1), lambda line: line[1].lstrip()[:1] == "|"):
            if is_table:
                yield from markdown.table(list(lines))

    def sentences(self) -> Iterator[tuple[int, str]]:
        """Each with the line on which its paragraph or list item starts."""
        paragraphs: list[tuple[int, list[str]]] = []
        for number, line in enumerate(self.lines, 1):
            text = re.sub(r"^\s*(?:[-*+]|\d+\.)\s+", "", line)
            if not line.strip() or line.lstrip()[0] in "#|":
                continue
            if text != line or not paragraphs or paragraphs[-1][0] + len(paragraphs[-1][1]) != number:
                paragraphs.append((number, []))
            paragraphs[-1][1].append(text.strip().replace("**", ""))
        for number, parts in paragraphs:
            sentences = re.split(r"(?<=[.!?])(?<!al\.)\s+(?![0-9(])", " ".join(parts))
            yield from ((number, each) for each in sentences if len(each) <= _LONGEST_SENTENCE)

    @property
    def title(self) -> str:
        return next((line[2:].strip() for line in self.lines if line.startswith("# ")), Path(self.path).stem)


def cell(row: Row, *headings: str) -> str:
    """The first cell whose heading starts with one of `headings`, tried in order. A placeholder counts as empty."""
    found = next((text for start in headings for heading, text in row.items() if heading.startswith(start)), "")
    return "" if is_blank(found) else found


def load(planning: Path, phase: Phase) -> list[Note]:
    """A deep dive outside the phase's folder counts only if the phase's own notes name it."""

    def read(path: Path, kind: str) -> Note:
        return Note(relative(path, planning), kind, read_text(path, limit_mb=2))

    own = [
        read(path, kind)
        for kind in _OF_THE_PHASE
        for path in sorted(phase.folder.glob(f"*{kind}.md"))
        if path.stem == kind or path.stem.endswith(f"-{kind}")
    ]
    mentioned = "\n".join(note.text for note in own).lower()
    shared = [path for pattern in ("deep-dives/*.md", "research/deep-dives/*.md") for path in planning.glob(pattern)]
    dives = [*phase.folder.glob("deep-dives/*.md"), *(path for path in shared if path.stem.lower() in mentioned)]
    study = [read(path, kind) for kind in _OF_THE_STUDY if (path := planning / f"{kind}.md").is_file()]
    return [note for note in (*own, *(read(path, "deep dive") for path in sorted(dives)), *study) if note.text.strip()]


def files_modified(notes: list[Note]) -> list[str]:
    """From the plans' `files_modified`, as a list on one line or on several."""
    found: list[str] = []
    for note in (note for note in notes if note.kind == "PLAN"):
        for match in re.finditer(r"^files_modified:[ \t]*(\[[^\]]*\]|.*(?:\n[ \t]*- .*)*)", note.text, re.MULTILINE):
            listed = re.sub(r"[ \t]#.*", "", match[1]).strip().removeprefix("[").removesuffix("]")
            found += (item.strip().removeprefix("- ").strip("\"' ") for item in re.split(r"[,\n]", listed))
    return list(dict.fromkeys(filter(None, found)))
