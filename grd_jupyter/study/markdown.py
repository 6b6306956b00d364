"""The little structure that we read from Markdown that people write: sections and tables."""

from __future__ import annotations

import re

Line = tuple[int, str]


def section(lines: list[str], title: str) -> list[Line]:
    """The numbered lines under the first heading whose text matches the pattern `title`."""
    found: list[Line] = []
    level = 0
    for number, line in enumerate(lines, 1):
        heading = re.match(r"\s{0,3}(#{1,6})\s*(.*)", line)
        if level and heading and len(heading[1]) <= level:
            break
        if level:
            found.append((number, line))
        elif heading and re.match(title, plain(heading[2]), re.IGNORECASE):
            level = len(heading[1])
    return found


def table(lines: list[Line]) -> list[tuple[int, dict[str, str]]]:
    """The rows of the first table among `lines`, each with its line number, keyed by lower-case heading."""
    rows: list[tuple[int, list[str]]] = []
    for number, line in lines:
        if "|" in line:
            cells = re.split(r"(?<!\\)\|", line.strip().removeprefix("|").removesuffix("|"))
            if not all(re.fullmatch(r"[\s:-]*", cell) for cell in cells):
                rows.append((number, [plain(cell.replace("\\|", "|")) for cell in cells]))
        elif rows and line.strip():
            break
    return [(number, dict(zip(map(str.lower, rows[0][1]), cells, strict=False))) for number, cells in rows[1:]]


def plain(text: str) -> str:
    """`text` without the emphasis or code marks around it."""
    return text.strip().strip("*`").strip()


def without_comments(text: str) -> str:
    """`text` less its HTML comments, with every line left at its number."""
    kept: list[str] = []
    rest = text
    while True:
        before, opened, rest = rest.partition("<!--")
        comment, closed, rest = rest.partition("-->")
        if not closed:
            return "".join([*kept, before, opened, comment])
        kept += [before, "\n" * comment.count("\n")]
