"""From a check's labelled lines, or its row of a table, to a `Check`."""

from __future__ import annotations

import html
import re
import shlex
from collections.abc import Iterable
from typing import Any

from grd_jupyter.eval_plans.blocks import Block, code_spans
from grd_jupyter.eval_plans.document import Check, Tier

Fields = dict[str, list[Block]]

LABEL = re.compile(
    r"(?P<bullet>[ \t]*(?:[-*+]|\d{1,3}\.)[ \t]+)?[ \t]{0,8}"
    r"(?:(?:\*\*|__)(?P<bold>[^*:\n]{1,60})(?::(?:\*\*|__)|(?:\*\*|__):)|(?P<plain>[A-Za-z][\w ()-]{0,59}):)"
)
DEFER_ID = re.compile(r"\bDEFER-[A-Za-z0-9]+(?:[-.][A-Za-z0-9]+)*")
SHELLS = ("", "bash", "sh", "shell", "zsh")
SPELLINGS = {
    "what": "what|description|what it measures",
    "how": "how|method",
    "command": "command|commands|how to run",
    "expected": "expected|expected output|expected result|expected impact|expect|target|threshold|pass threshold|"
    "pass criteria|pass criterion|pass condition|success criteria",
    "failure_means": "failure means",
    "evidence": "evidence|evidence from",
    "correlation": "correlation|correlation with full metric|correlation with real metric",
    "blind_spots": "blind spots|blind spot",
    "validated": "validated",
    "defer_id": "id|defer id",
    "why_deferred": "why deferred",
    "validates_at": "validates at|validate at|validated at",
    "depends_on": "depends on",
    "risk": "risk|risk if unmet",
    "fallback": "fallback|mitigation",
    "resolves": "resolves",
    "confirms": "confirms",
    "condition": "condition",
    "run": "run|notebook",
    "parameters": "parameters",
}
FIELDS = {spelling: field for field, spellings in SPELLINGS.items() for spelling in spellings.split("|")}


def label_words(label: str) -> str:
    """A label or a column's title without case, emphasis or a remark in brackets."""
    return " ".join(re.findall(r"[a-z#]+", label.partition("(")[0].lower()))


def labelled(body: Iterable[Block]) -> Fields:
    """Each field's blocks: the rest of its label's line, and what follows up to the next label or paragraph."""
    fields: Fields = {}
    current: list[Block] = []
    after_gap = False
    for block in body:
        label = LABEL.match(block.text) if block.kind == "text" else None
        field = FIELDS.get(label_words(label["bold"] or label["plain"])) if label else None
        nested = block.text.startswith(("  ", "\t"))
        if label and field and (label["bold"] or not nested):
            current = fields.setdefault(field, [])
            current.append(block._replace(text=block.text[label.end() :].strip(), level=1))
        elif block.kind == "heading" or block.text.strip() == "---" or (label and label["bold"] and not nested):
            current = []
        elif block.text.strip():
            if after_gap and block.kind == "text" and not nested and any(part.text for part in current[-1:]):
                current = []
            current.append(block)
        after_gap = not block.text.strip()
    return fields


def build(check_id: str, tier: Tier, title: str, line: int, fields: Fields) -> Check:
    texts = {field: "\n".join(map(_written, blocks)).strip() for field, blocks in fields.items()}
    values: dict[str, Any] = {**texts, "command_text": texts.get("command", "")}
    commands = _commands(fields.get("command", []))
    values["command"], values["further_commands"] = next(iter(commands), None), tuple(commands[1:])

    named = DEFER_ID.findall(f"{texts.get('defer_id', '')} {title}")
    cited = re.findall(r"\bresolves\b[^\n]*", f"{title}\n{texts.get('what', '')}", re.I)
    resolves = DEFER_ID.findall(" ".join([texts.get("resolves", ""), *cited]))
    resolved = set(resolves)
    own = next((found for found in named if found not in resolved), None) if tier == "deferred" else None
    values["defer_id"], values["resolves"] = own, tuple(dict.fromkeys(resolves))
    values["confirms"] = tuple(dict.fromkeys(re.findall(r"\bP\d+[a-z]?\b", texts.get("confirms", ""))))

    values["run"] = texts.get("run", "").strip("` ") or None
    values["parameters"] = _parameters(texts.get("parameters", "").replace("`", " "))
    if tier == "ablation" and (changes := _parameters(values["command"] or "")):
        values["command"], values["parameters"] = None, changes
    if own:
        title = re.sub(rf"[(\[`*]{{0,3}}{re.escape(own)}[)\]`*]{{0,3}}", "", title, count=1)
    field_lines = tuple((field, blocks[0].line) for field, blocks in fields.items())
    return Check(
        id=check_id, tier=tier, name=_shown(title.strip(" \t:—–-")), line=line, field_lines=field_lines, **values
    )


def _shown(markdown: str) -> str:
    """Without the escapes that keep text from being markup."""
    return html.unescape(re.sub(r"(?:<span>(?=\\\$))?\\([^\w\s]|_)(?:(?<=\$)</span>)?", r"\1", markdown))


def _written(block: Block) -> str:
    return f"```\n{block.text}\n```" if block.kind == "code" else block.text.strip()


def _commands(blocks: list[Block]) -> list[str]:
    found: list[str] = []
    for block in blocks:
        if block.kind == "code" and block.language in SHELLS:
            found.append(block.text.strip())
        elif block.kind == "text":
            found += _inline(re.sub(r"^(?:[-*+]|\d+\.) +", "", block.text.strip()))
    return [command for command in found if command and not re.fullmatch(r"\[[A-Za-z][^\]]*\]|TBD|TODO|N/A", command)]


def _inline(text: str) -> list[str]:
    """The code span that `text` starts with, and the others too where they are chained on to it."""
    spans = code_spans(text)
    if not spans or spans[0][0]:
        return []
    rest = text[spans[0][1] :]
    if rest[:1].strip(" \t\n.,;"):
        return []  # A backtick inside the command closed the span early, and half a command must never run.
    chained = re.match(r"[\s,]*(?:and\b|then\b|followed\b|or\b|[&;|+`])", rest)
    return [_unwrapped(text[start:stop].strip("`").strip()) for start, stop in (spans if chained else spans[:1])]


def _unwrapped(command: str) -> str:
    """A line break in a span is a space, as it is shown, unless it is quoted or the span is a script."""
    if "<<" in command or re.search(r"(?:^|\s)#", command):
        return command
    quoted = r""""(?:\\.|[^"\\])*"?|'[^']*'?|\\.|(\n\s*)"""
    return re.sub(quoted, lambda found: " " if found[1] else found[0], command, flags=re.S)


def _parameters(text: str) -> tuple[tuple[str, str], ...]:
    """The changes in `-p NAME=VALUE ...`, or none if `text` is anything else."""
    try:
        words = shlex.split(text) if text.lstrip().startswith("-p") and len(text) < 10_000 else []
    except ValueError:
        return ()
    pairs = [word.partition("=") for word in words[1::2]]
    if words[::2] != ["-p"] * len(pairs) or not all(name.isidentifier() and sign for name, sign, _ in pairs):
        return ()
    return tuple((name, value) for name, _, value in pairs)
