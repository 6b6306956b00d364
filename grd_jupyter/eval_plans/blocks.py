"""The Markdown of an EVAL.md as headings, code and lines of text, each with its place in the file.

A CommonMark parser would lose checks: real plans have code spans that cross blank lines and `# ` comments, and pipes
left unescaped in a table's code.
"""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from grd_jupyter.errors import GrdError

LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
FENCE = re.compile(r"([ \t]*)(`{3,}(?=[^`]*$)|~{3,})(.*)")
COMMAND_LABEL = re.compile(r"[ \t]*(?:[-*+][ \t]+)?[*_]{0,2}Commands?\b[^:`]{0,40}:[*_]{0,2}[ \t]*(?=`)", re.I)
AFTER_COMMAND = re.compile(r"[ \t]*[-*+] \*\*|\*\*\w|#{2,6} ")
TABLE_RULE = re.compile(r"[ \t]*:?-+:?[ \t]*")


class Block(NamedTuple):
    """`level` is a heading's depth, and `language` what follows a code block's opening fence."""

    kind: Literal["heading", "text", "code", "yaml"]
    line: int
    text: str
    level: int = 0
    language: str = ""


class MarkdownTable(NamedTuple):
    header: Block
    rows: list[Block]


def split_lines(text: str) -> list[str]:
    """Lines with their endings. Unlike `str.splitlines`, this counts them as an editor does."""
    return LINE.findall(text)


def code_spans(text: str) -> list[tuple[int, int]]:
    """Where each code span starts and stops, backticks included."""
    runs = [found.span() for found in re.finditer(r"`+", text)]
    closer: dict[int, int | None] = {}
    latest: dict[int, int] = {}
    for index, (start, stop) in reversed(list(enumerate(runs))):
        closer[index] = latest.get(stop - start)
        latest[stop - start] = index
    spans: list[tuple[int, int]] = []
    for index, (start, _) in enumerate(runs):
        end = closer[index]
        if end is not None and text[start - 1 : start] != "\\" and not (spans and start < spans[-1][1]):
            spans.append((start, runs[end][1]))
    return spans


def without_code(text: str) -> str:
    """`text` at the same length with its code spans blanked, for finding what is markup."""
    pieces, position = [], 0
    for start, stop in code_spans(text):
        pieces += [text[position:start], "x" * (stop - start)]
        position = stop
    return "".join(pieces) + text[position:]


def raw_cells(row: str) -> list[str]:
    """The pieces between a row's pipes, such that joining them with pipes gives the row again."""
    pipes = [found.start() for found in re.finditer(r"\\.|\|", without_code(row)) if found[0] == "|"]
    return [row[start + 1 : stop] for start, stop in zip([-1, *pipes], [*pipes, len(row)], strict=True)]


def cells(row: str) -> list[str]:
    pieces = [piece.strip().replace("\\|", "|") for piece in raw_cells(row)]
    return pieces[0 if pieces[0] else 1 : None if pieces[-1] else -1]


def tables(blocks: Sequence[Block]) -> Iterator[MarkdownTable]:
    index = 0
    while index + 1 < len(blocks):
        header, rule = blocks[index : index + 2]
        index += 1
        if _is_row(header) and _is_row(rule) and all(map(TABLE_RULE.fullmatch, cells(rule.text) or [""])):
            start = index = index + 1
            while index < len(blocks) and _is_row(blocks[index]):
                index += 1
            yield MarkdownTable(header, list(blocks[start:index]))


def _is_row(block: Block) -> bool:
    return block.kind == "text" and "|" in block.text


def scan(text: str, name: str) -> list[Block]:
    """The blocks of `text`. What is inside an HTML comment is left out."""
    lines = [line.rstrip("\r\n") for line in split_lines(text.removeprefix("\ufeff"))]
    index = _front_matter(lines)
    blocks = [Block("yaml", 1, "\n".join(lines[1 : index - 1]))] if index else []
    while index < len(lines):
        start, line = index, lines[index]
        label = COMMAND_LABEL.match(line)
        if label and FENCE.match(line, label.end()):
            blocks.append(Block("text", start + 1, label[0]))
            line = line[label.end() :]
        if fence := FENCE.match(line):
            code, index = _fenced(lines, start, fence, name)
            blocks.append(code)
            continue
        if label:
            line, index = _whole_span(lines, start, label.end())
        line, index = _uncommented(line, lines, index, name)
        if heading := HEADING.match(line):
            title = re.sub(r" #{1,6}$", "", heading[2].strip())
            blocks.append(Block("heading", start + 1, title, len(heading[1])))
        else:
            blocks.append(Block("text", start + 1, line))
        index += 1
    return blocks


def _front_matter(lines: list[str]) -> int:
    if len(lines) < 2 or lines[0].rstrip() != "---":
        return 0
    end = next((n for n in range(1, len(lines)) if lines[n].rstrip() in ("---", "...")), 0)
    first = next((line for line in lines[1:end] if line.strip() and not line.startswith("#")), "")
    return end + 1 if re.match(r"[\w-]+:", first) else 0


def _fenced(lines: list[str], start: int, fence: re.Match[str], name: str) -> tuple[Block, int]:
    indent, marks, language = fence.groups()
    for end in range(start + 1, len(lines)):
        closing = lines[end].strip()
        if closing.startswith(marks) and not closing.strip(marks[0]):
            body = lines[start + 1 : end]
            margin = lines[end][: lines[end].index(marks)] if not lines[start].startswith(indent + marks) else indent
            if all(line.startswith(margin) for line in body if line.strip()):
                body = [line.removeprefix(margin) for line in body]
            return Block("code", start + 1, "\n".join(body), language=language.strip().lower()), end + 1
    raise GrdError(f"{name}, line {start + 1}: this code block is never closed. End it with a line of {marks[:9]}.")


def _whole_span(lines: list[str], start: int, column: int) -> tuple[str, int]:
    """The line at `start`, with the following ones if its code span only closes there."""
    first = lines[start]
    width = len(first) - column - len(first[column:].lstrip("`"))

    def closes(text: str) -> bool:
        return any(len(run) == width for run in re.findall(r"`+", text))

    if not closes(first[column + width :]):
        for end in range(start + 1, len(lines)):
            if AFTER_COMMAND.match(lines[end]) or COMMAND_LABEL.match(lines[end]) or FENCE.match(lines[end]):
                break
            if closes(lines[end]):
                return first + "\n" + textwrap.dedent("\n".join(lines[start + 1 : end + 1])), end
    return first, start


def _uncommented(line: str, lines: list[str], index: int, name: str) -> tuple[str, int]:
    """`line` without its comments, and the index of the line where the last of them ends."""
    if "<!--" not in line:
        return line, index
    kept, position, markup = [], 0, without_code(line)
    while (opening := markup.find("<!--", position)) >= 0:
        kept.append(line[position:opening])
        closing = line.find("-->", opening + 2)
        if closing < 0:
            end = next((n for n in range(index + 1, len(lines)) if "-->" in lines[n]), None)
            if end is None:
                raise GrdError(f"{name}, line {index + 1}: this comment is never closed. End it with -->.")
            index, line = end, lines[end]
            markup, closing = without_code(line), line.find("-->")
        position = closing + 3
    return "".join(kept) + line[position:], index
