"""The columns that a hypothesis names."""

from __future__ import annotations

import re
from collections.abc import Iterable

_LONGEST_NAME = 8
"""In words."""
_ALSO_WORDS = ("a", "i")
_AFTER_A_COLUMN = ("and", "or", "predict", "predicts")
"""Column `a` is named in "a and b predict y", and not in "A linear model predicts y"."""


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def named_in(sentence: str, columns: Iterable[str]) -> list[str]:
    """Whatever their case, spaces and underscores. Of two names that overlap, the longer one is meant.

    >>> named_in("Oven temperature and ages predict defects", ["temperature", "OvenTemperature", "age", "line"])
    ['OvenTemperature', 'age']
    """
    by_spelling = {"".join(_words(name)): name for name in columns}
    words, found, start = _words(sentence), [], 0
    while start < len(words):
        for end in range(min(len(words), start + _LONGEST_NAME), start, -1):
            spelled = "".join(words[start:end])
            singular = spelled.removesuffix("s") if len(spelled) > len("is") else spelled
            is_plain_word = spelled in _ALSO_WORDS and "".join(words[end : end + 1]) not in _AFTER_A_COLUMN
            if (name := by_spelling.get(spelled) or by_spelling.get(singular)) and not is_plain_word:
                found.append(name)
                start = end - 1
                break
        start += 1
    return list(dict.fromkeys(found))
