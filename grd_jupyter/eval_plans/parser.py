"""Reading an EVAL.md: its sections, and the checks under each tier. docs/eval-format.md has the syntax."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

from grd_jupyter.errors import GrdError
from grd_jupyter.eval_plans.blocks import Block, cells, scan, split_lines, tables
from grd_jupyter.eval_plans.document import LETTERS, Check, EvalPlan, Section, SectionKind, Tier
from grd_jupyter.eval_plans.labels import DEFER_ID, FIELDS, Fields, build, label_words, labelled
from grd_jupyter.study.files import MEGABYTE, read_text

LIMIT_MB = 1
MAX_LINES = 20_000
MAX_CHECKS = 500
CHECK_ID = re.compile(r"[*`]{0,2}([SPDA])-?(\d{1,4}(?:\.\d{1,3})?[a-z]?)[*`]{0,2}(?:[:.)]|(?=\s)|$)[*]{0,2}")
TIERS: dict[str, Tier] = {letter: tier for tier, letter in LETTERS.items()}
NUMBERED = r"(?:level|tier|l) ?{}\b"
KINDS: dict[SectionKind, str] = {
    "results": r"(?:(?:sanity|proxy|ablation|evaluation) )?results?\b|deferred status",
    "sanity": NUMBERED.format(1) + r"|sanity\b",
    "proxy": NUMBERED.format(2) + r"|proxy\b",
    "deferred": NUMBERED.format(3) + r"|deferred\b",
    "ablation": r"ablations?\b",
    "overview": r"(?:evaluation )?overview",
    "baselines": r"baselines?\b",
    "webmcp": r"webmcp",
    "scripts": r"(?:evaluation )?scripts",
    "confidence": r"(?:evaluation )?confidence",
}
NAME_COLUMNS = ("check", "name", "metric", "validation", "item", "test", "condition", "what", "description")


class SectionBlocks(NamedTuple):
    """A section's heading and the blocks under it."""

    kind: SectionKind
    heading: Block
    body: list[Block]


class _CheckEntry(NamedTuple):
    id: str | None
    tier: Tier
    title: str
    line: int
    fields: Fields


def load(path: Path) -> EvalPlan:
    return parse(read_text(path, LIMIT_MB), str(path))


def parse(text: str, name: str) -> EvalPlan:
    """The plan in `text`; `name` is for messages. GrdError if too large, with no checks or tiers, or an id twice."""
    if len(text) > LIMIT_MB * MEGABYTE:
        raise GrdError(f"{name} is larger than the limit of {LIMIT_MB} MB. Move long scripts to files of their own.")
    if (length := len(split_lines(text))) > MAX_LINES:
        raise GrdError(f"{name} has more than the limit of {MAX_LINES:,} lines. Split it into a plan for each phase.")
    blocks = scan(text, name)
    parts = split_parts(blocks)
    entries = list(itertools.islice((entry for part in parts for entry in _entries(part)), MAX_CHECKS + 1))
    if len(entries) > MAX_CHECKS:
        raise GrdError(f"{name} has more than the limit of {MAX_CHECKS} checks. Split it into a plan for each phase.")
    if not entries and not any(part.kind in LETTERS for part in parts):
        raise GrdError(
            f"{name} is not an evaluation plan: it has no `## Level 1: Sanity Checks` and no `### S1: name`. "
            "Write one with `eval_plan PHASE`."
        )
    ends = [part.heading.line - 1 for part in parts[1:]] + [length]
    sections = tuple(
        Section(title=heading.text, kind=kind, start=heading.line, end=end, text="\n".join(b.text for b in body))
        for (kind, heading, body), end in zip(parts, ends, strict=True)
    )
    title = next((block.text for block in blocks if block.level == 1), "")
    phase = _phase(title, blocks[0], name)
    return EvalPlan(name=name, phase=phase, title=title, checks=_checks(entries, name), sections=sections)


def split_parts(blocks: list[Block]) -> list[SectionBlocks]:
    """A part starts at every H2, and at an H1 or H3 that names a tier or the results."""
    parts: list[SectionBlocks] = []
    for block in blocks:
        if block.kind == "heading":
            kind = _kind(block.text)
            if _starts_part(block, kind, parts[-1] if parts else None):
                parts.append(SectionBlocks(kind, block, []))
                continue
        if parts:
            parts[-1].body.append(block)
    return parts


def _kind(title: str) -> SectionKind:
    words = re.sub(r"^[\W\d_]+", "", title.lower())
    return next((kind for kind, pattern in KINDS.items() if re.match(pattern, words)), "other")


def _starts_part(heading: Block, kind: SectionKind, current: SectionBlocks | None) -> bool:
    if CHECK_ID.match(heading.text):
        return current is None or (heading.level == 2 and current.kind not in LETTERS)
    if heading.level <= 2:
        return heading.level == 2 or (kind != "other" and (current is not None or kind in LETTERS))
    if heading.level > 3 or (current and current.kind == kind):
        return False
    if kind == "results":
        return current is None or current.kind in LETTERS or current.kind == "other"
    if current and current.kind in LETTERS:
        return current.heading.level == 3 and kind != "other"
    return kind in LETTERS and (current is None or current.kind == "other")


def _entries(part: SectionBlocks) -> Iterator[_CheckEntry]:
    tier = next((tier for tier in LETTERS if tier == part.kind), None)
    if tier is None and part.kind not in ("other", "overview"):
        return
    groups: list[tuple[Block, list[Block]]] = [(part.heading, [])]
    for block in part.body:
        last = groups[-1][0]
        is_detail = block.level > last.level and CHECK_ID.match(last.text) and not CHECK_ID.match(block.text)
        if block.kind == "heading" and not is_detail and (block.level > 1 or CHECK_ID.match(block.text)):
            groups.append((block, []))
        else:
            groups[-1][1].append(block)
    found = [_headed(heading, body, tier, heading is part.heading) for heading, body in groups]
    headed = {entry.id for entry in found if entry}
    for entry, (_, body) in zip(found, groups, strict=True):
        if entry:
            yield entry
        elif tier:
            # Beside headings, a table is their summary, apart from rows with an id of their own.
            yield from (row for row in _rows(body, tier) if not headed or (row.id and row.id not in headed))


def _headed(heading: Block, body: list[Block], tier: Tier | None, is_section: bool) -> _CheckEntry | None:
    fields = labelled(body)
    if (key := CHECK_ID.match(heading.text)) and (tier or fields):
        return _CheckEntry(key[1] + key[2], tier or TIERS[key[1]], heading.text[key.end() :], heading.line, fields)
    is_check = fields.keys() & {"command", "expected", "validates_at", "parameters"} or DEFER_ID.match(heading.text)
    return _CheckEntry(None, tier, heading.text, heading.line, fields) if tier and is_check and not is_section else None


def _rows(body: list[Block], tier: Tier) -> Iterator[_CheckEntry]:
    for table in tables(body):
        columns = [label_words(cell) for cell in cells(table.header.text)]
        if not {FIELDS.get(column) for column in columns} & {"command", "expected", "validates_at", "parameters"}:
            continue
        for row in table.rows:
            values = cells(row.text)
            if not any(values):
                continue
            named = dict(zip(columns, values, strict=False))
            fields = {FIELDS[column]: [row._replace(text=cell)] for column, cell in named.items() if column in FIELDS}
            key = CHECK_ID.match(values[0])
            title = next((named[column] for column in NAME_COLUMNS if column in named), "")
            if key and title in ("", values[0]):
                title = values[0][key.end() :]
            if DEFER_ID.match(values[0]):
                fields["defer_id"] = [row._replace(text=values[0])]
            number = LETTERS[tier] + values[0] if re.fullmatch(r"[0-9]{1,4}", values[0]) else None
            yield _CheckEntry(key[1] + key[2] if key else number, tier, title, row.line, fields)


def _checks(entries: list[_CheckEntry], name: str) -> tuple[Check, ...]:
    taken: dict[str, int] = {}
    for entry in entries:
        if entry.id in taken:
            raise GrdError(
                f"{name}, line {entry.line}: {entry.id} is already the check on line {taken[entry.id]}. "
                "Give each check its own id."
            )
        if entry.id:
            taken[entry.id] = entry.line
    checks = []
    for entry in entries:
        numbered = (f"{LETTERS[entry.tier]}{number}" for number in itertools.count(1))
        check_id = entry.id or next(free for free in numbered if free not in taken)
        taken[check_id] = entry.line
        checks.append(build(check_id, entry.tier, entry.title, entry.line, entry.fields))
    return tuple(checks)


def _phase(title: str, first: Block, name: str) -> str | None:
    number = r"(\d{1,6}(?:\.\d{1,6})?)"
    found = (
        re.search(rf"\bphase[ -]{number}", title, re.I)
        # Read as text, because YAML would turn 010 into 8 and 2.10 into 2.1.
        or re.search(rf"^phase: *[\"']?{number}", first.text if first.kind == "yaml" else "", re.M)
        or re.match(rf"{number}-", PurePath(name).name)
    )
    return found[1] if found else None
