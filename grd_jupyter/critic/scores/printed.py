"""The numbers in a run's output, among which its scores are looked for."""

from __future__ import annotations

import re
from collections.abc import Iterable

import numpy as np

from grd_jupyter.evaluator.metrics import Known, known
from grd_jupyter.instrument.hashing import Array

_DECIMAL = re.compile(r"(?<![\w.])\d+\.\d+(?![\d.]*e[-+]?\d)")
_LABELLED_NUMBER = re.compile(r"([^\W\d][^:=,;|]{0,80}?)[\s:=]+-?(\d+\.\d+)(?![\d.]*e[-+]?\d)")
_CELL = re.compile(r"\S+(?: \S+)*")
"""Of a printed table, whose columns are two spaces apart."""
_PROGRESS = re.compile(r" - (val_)?loss: |val_\w+ (improved|did not improve) from")
"""Keras's own report of each epoch."""
_REPORT_ROW = re.compile(r"^ *\S.* {4,}[01]\.\d\d+ {4,}[01]\.\d\d+ {4,}[01]\.\d\d+ +\d+$")
"""A class's row in `classification_report`. That call is observed, and its 1.00 is no other model's score."""
_ARRAY_ROW = re.compile(r" *(array\()?\[[-\d\s.,\[\])]*")
"""NumPy leaves out trailing zeros, so the 0.995 of `[0.07857143, 0.995     ]` is no rounded 0.9954."""
_TEST, _TRAINING = re.compile(r"(?i)(?<![a-z])test"), re.compile("(?i)train")
_VALIDATION = re.compile(r"(?i)(?<![a-z])val(id|\b|_)")
_FEWEST_DIGITS = 3
"""A number with fewer agrees with some score by accident, and counts only on a line that names the metric."""
_MOST_PLACES = 6
"""Single precision has no more."""
_MOST_CHARACTERS = 2_000_000
"""The latest so many are looked at, which only bounds the time."""


def lines_with_results(printed: str) -> list[str]:
    lines = printed[-_MOST_CHARACTERS:].splitlines()
    return [line for line in lines if not (_PROGRESS.search(line) or _REPORT_ROW.match(line))]


def labelled_numbers(printed: str) -> list[tuple[str, str]]:
    """
    >>> labelled_numbers("Test MAE: 3.25, bias = -1.50")
    [('Test MAE', '3.25'), ('bias', '1.50')]
    """
    return [pair for line in lines_with_results(printed) for pair in _LABELLED_NUMBER.findall(line)]


def numbers_under_headings(printed: str) -> list[tuple[str, str]]:
    """Those of a printed frame. A table has so many that a short one would equal some score by accident.

    >>> numbers_under_headings("   Model  Test RMSE   R2\\n0  Ridge     26.513  0.9")
    [('Test RMSE', '26.513')]
    """
    found: list[tuple[str, str]] = []
    headings: dict[int, str] = {}
    for line in lines_with_results(printed):
        cells = {cell.end(): cell[0] for cell in _CELL.finditer(line)}  # pandas aligns a column on the right
        numbers = {end: text for end, text in cells.items() if _DECIMAL.fullmatch(text)}
        if not _DECIMAL.search(line):
            is_the_name_of_the_index = len(cells) == 1 and not line.startswith(" ")
            headings = headings if is_the_name_of_the_index else cells
        elif numbers and numbers.keys() <= headings.keys() and not _metrics_on(line):
            found += [(headings[end], text) for end, text in numbers.items() if _digits(text) > _FEWEST_DIGITS]
        else:
            headings = {}
    return found


def _metrics_on(line: str) -> set[Known]:
    return set(filter(None, map(known, re.findall(r"[^\W\d]\w*", line))))


def _digits(text: str) -> int:
    return len(text.replace(".", "").lstrip("0"))


def has_a_report(printed: str) -> bool:
    """As `classification_report` makes one."""
    return any(map(_REPORT_ROW.match, printed[-_MOST_CHARACTERS:].splitlines()))


def lines_about_the_test(printed: str) -> str:
    """Those with one number, as in "Test accuracy: 0.93". A line with several may give both sides."""
    lines = (line for line in lines_with_results(printed) if _TEST.search(line) and not _TRAINING.search(line))
    return "\n".join(line for line in lines if len(_DECIMAL.findall(line)) == 1)


def lines_about_held_out_rows(printed: str) -> str:
    lines = (line for line in lines_with_results(printed) if _TEST.search(line) or _VALIDATION.search(line))
    return "\n".join(line for line in lines if not _TRAINING.search(line))


def lines_without_training(printed: str) -> str:
    return "\n".join(line for line in lines_with_results(printed) if not _TRAINING.search(line))


def is_precise(text: str) -> bool:
    """Whether a printed number has so many digits that it equals no score by accident."""
    return _digits(text) >= _FEWEST_DIGITS


class PrintedNumbers:
    def __init__(self, printed: str, *, are_typed: bool = False, tolerance: float = 1e-6) -> None:
        """A person who types a score may cut it off instead of rounding it, as 75.92 for 75.926.

        `tolerance` is the relative error of the values that will be looked for.
        """
        self._are_typed, self._tolerance = are_typed, tolerance
        texts: list[str] = []
        places: list[int] = []
        self._named: list[set[Known]] = []
        """The metrics that each number's line names."""
        for line in lines_with_results(printed):
            if found := _DECIMAL.findall(line):
                texts += found
                own = [min(len(text.partition(".")[2]), _MOST_PLACES) for text in found]
                places += [max(own)] * len(own) if _ARRAY_ROW.fullmatch(line) else own
                self._named += [_metrics_on(line)] * len(found)
        self._numbers = np.array(texts, float)
        self._places = np.array(places)
        self._is_precise = np.array([is_precise(text) for text in texts], bool)

    def _matches(self, value: float) -> tuple[Array, Array]:
        """Which numbers are this value rounded, also as a percentage, and which are exactly it."""
        scaled = np.array([[abs(value)], [100 * abs(value)]])
        gaps = np.abs(self._numbers - scaled) - self._tolerance * scaled
        last_place = 10.0**-self._places
        is_near = gaps <= 0.51 * last_place
        if self._are_typed:
            is_near |= (self._numbers < scaled) & (scaled - self._numbers < 0.99 * last_place)
        return is_near.any(axis=0), (gaps <= 0).any(axis=0)

    def has(self, value: float, metric: Known | None, unless: Iterable[float] = ()) -> bool:
        """A number that may as well be any of the `unless` values does not count."""
        rounded, exact = self._matches(value)
        for other in unless:
            rounded &= ~self._matches(other)[0]
        return any(self._is_precise[at] or exact[at] or metric in self._named[at] for at in np.flatnonzero(rounded))

    def has_by_name(self, value: float, metric: Known) -> bool:
        return any(metric in self._named[at] for at in np.flatnonzero(self._matches(value)[0]))

    def count(self, value: float, unless: Iterable[float] = ()) -> int:
        """Any table has a 1.0 or a 62.5, so a number with one decimal counts only beside a metric's name.

        One that may as well be any of the `unless` values does not count.
        """
        rounded, exact = self._matches(value)
        for other in unless if rounded.any() else ():
            rounded &= ~self._matches(other)[0]
        is_telling = exact | self._is_precise
        return sum(bool(self._places[at] > 1 or (is_telling[at] and self._named[at])) for at in np.flatnonzero(rounded))
