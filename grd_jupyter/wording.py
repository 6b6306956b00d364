"""Pieces of sentences that the messages of every layer use."""

from __future__ import annotations

from collections.abc import Iterable


def listed(names: Iterable[str], most: int = 5) -> str:
    """
    >>> listed("a"), listed("ab"), listed("abc"), listed("abcdefg")
    ('a', 'a and b', 'a, b and c', 'a, b, c, d, e and 2 more')
    """
    shown = list(names)
    if len(shown) > most + 1:  # "and 1 more" is no shorter than the name
        shown = [*shown[:most], f"{len(shown) - most} more"]
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else "".join(shown)
