"""Splitting a magic's line into words.

IPython's own expansion rewrites ``"saves $cost"`` and splits a ``{path}`` at its spaces, and `shlex` eats the
backslash in ``C:\\new``. Here a line is split first, and only a whole word stands for a variable.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from grd_jupyter.errors import GrdError

_QUOTES = {'"': '"', "'": "'", "“": "”"}
_VARIABLE = re.compile(r"\{([^\W\d]\w*)\}|\$([^\W\d]\w*)")


def split(line: str) -> list[str]:
    """Words, as a shell gives them, but a backslash is itself and brackets after ``=`` keep their spaces.

    >>> split('''it's "two words" -p size=(1, 2)  # a comment''')
    ["it's", 'two words', '-p', 'size=(1, 2)']
    """
    words, at = [], 0
    while at < len(line):
        if line[at].isspace():
            at += 1
        elif re.match(r"#(\s|$)", line[at : at + 2]):
            break
        else:
            word, at = _word(line, at)
            words.append(word)
    return words


def _word(line: str, at: int) -> tuple[str, int]:
    word, depth = "", 0
    while at < len(line) and (depth or not line[at].isspace()):
        character, opens = line[at], not word or word.endswith("=")
        if character in _QUOTES and (opens or depth):
            end = line.find(_QUOTES[character], at + 1)
            if end < 0:
                raise GrdError(f"The quote in {line[at:]} is never closed. Close it.")
            word += line[at : end + 1] if depth else line[at + 1 : end]
            at = end + 1
            continue
        if character in "([{" and (depth or word.endswith("=")):
            depth += 1
        elif character in ")]}" and depth:
            depth -= 1
        word += character
        at += 1
    if depth:
        raise GrdError(f"A bracket in {word} is never closed. Close it, or put quotes around the value.")
    return word, at


def lookup(word: str, namespace: Mapping[str, Any]) -> Any:
    """The object for a whole ``{name}`` or ``$name``; any other word is itself."""
    match = _VARIABLE.fullmatch(word)
    if not match:
        return word
    name = match[1] or match[2]
    if name not in namespace:
        raise GrdError(f"{word} stands for a variable, and {name} is not defined. Define it first.")
    return namespace[name]
