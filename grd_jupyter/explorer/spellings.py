"""How text spells numbers, dates and labels."""

from __future__ import annotations

import re
import warnings
from dataclasses import dataclass
from typing import Any

import pandas as pd
from pandas.tseries.api import guess_datetime_format

_SAMPLE = 2000
_PLAIN = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_STYLES: tuple[tuple[str, dict[str, str]], ...] = (
    (_PLAIN, {}),
    (r"[-+]?(\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?", {"thousands": ","}),
    (r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?", {"decimal": ","}),
    (r"[-+]?(\d+|\d{1,3}(\.\d{3})+)(,\d+)?", {"decimal": ",", "thousands": "."}),
    (r"[-+]?(\d+|\d{1,3}( \d{3})+)(\.\d+)?", {"thousands": " "}),
    (r"[-+]?(\d+|\d{1,3}('\d{3})+)(\.\d+)?", {"thousands": "'"}),
)
_DECORATED = r"[-+−(<>]?\s?[$€£¥₹]?\s?-?\d[\d,.\s\xa0\u202f]*[$€£%)-]?"
_AMOUNT = r"\s*-?[$€£¥₹]?\s?-?(\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?\s?%?\s*"
AMOUNT_SIGNS = r"[$€£¥₹%,\s]"
_NO_VALUE = r"(?i)\W*(n\.?[ad]\.?|n/a|nan|null|none|nil|missing|unknown|#.*)?\W*"


@dataclass(frozen=True)
class SpelledNumbers:
    example: str
    marks: dict[str, str]
    """The reader's `decimal` and `thousands`."""
    markers: tuple[str, ...]
    """Words that stand in place of a number."""
    mendable: bool = True
    """False for $5 or 5%, which no option of the reader takes."""
    ambiguous: bool = False
    """1,234 is either a thousand and more, or one and a bit."""


def _spread(series: Any) -> Any:
    return series.iloc[:: max(1, len(series) // _SAMPLE)].dropna()


def spelled_numbers(series: Any) -> SpelledNumbers | None:
    """How a column of text spells numbers, if that is what it holds."""
    sample = [str(value).strip() for value in _spread(series)]
    if sum(bool(re.fullmatch(_DECORATED, text)) for text in sample) < max(1, 0.2 * len(sample)):
        return None
    counts = {str(value): count for value, count in series.value_counts(sort=False).items() if count}
    markers = tuple(text for text in counts if not re.search(r"\d", text) or re.fullmatch(r"#\S+", text))
    numbers = [text.strip() for text in counts.keys() - set(markers)]
    words = sum(counts[marker] for marker in markers if not re.fullmatch(_NO_VALUE, marker))
    if len(markers) > 5 or words > max(0.05 * len(series), 1) or (words and len(numbers) < 2):
        return None
    numbers.sort()
    odd = next((text for text in numbers if not re.fullmatch(_PLAIN, text)), None)
    example = odd or (markers[0] if markers else numbers[0])
    for pattern, marks in _STYLES:
        if all(re.fullmatch(pattern, text) for text in numbers):
            ambiguous = marks == {"thousands": ","} and all(re.fullmatch(_STYLES[2][0], text) for text in numbers)
            return SpelledNumbers(example, marks, markers, ambiguous=ambiguous)
    matching = sum(bool(re.fullmatch(f"{_DECORATED}|{_PLAIN}", text)) for text in numbers)
    dotted = odd and re.fullmatch(r"\d+(\.\d+){2,}", odd)  # a date, a version or an address
    if matching >= 0.95 * len(numbers) and not dotted:
        return SpelledNumbers(example, {}, markers, mendable=False)
    return None


def is_amount(series: Any) -> bool:
    """Whether every value is like $1,200.50 or 12%, with one and the same sign. €1.200 could be either number."""
    texts = [str(value) for value in series.dropna().unique()]
    signs = {sign for text in texts for sign in re.findall("[$€£¥₹%]", text)}
    is_ambiguous = signs == {"€"} and any(re.search(r"[.,]\d{3}\b", text) for text in texts)
    return len(signs) == 1 and not is_ambiguous and all(re.fullmatch(_AMOUNT, text) for text in texts)


def labels_alike(series: Any) -> tuple[str, str] | None:
    """Two labels that are probably one."""
    seen: dict[str, str] = {}
    for label in map(str, series.dropna().unique()):
        if (first := seen.setdefault(" ".join(label.casefold().split()), label)) != label:
            return first, label
    return None


def spelled_dates(series: Any) -> dict[str, Any]:
    """A column of text as dates, under each format that fits it. Two mean that day and month cannot be told apart."""
    sample = _spread(series)
    if sample.empty or not all(isinstance(text, str) and re.search(r"\d.*[-/. ].*\d", text) for text in sample[:20]):
        return {}
    with warnings.catch_warnings(action="ignore"):  # pandas warns when a guess goes against `dayfirst`
        guesses = [guess_datetime_format(sample.iloc[0].strip(), dayfirst=first) for first in (False, True)]
    formats = [guess for guess in dict.fromkeys(guesses) if guess and re.search("%[mbB]", guess)]
    if formats and formats[0].startswith("%Y"):
        formats = ["ISO8601" if formats[0].startswith("%Y-%m") else formats[0]]
    if short := re.fullmatch(r"\d\d?([/.-])\d\d?\1\d\d", sample.iloc[0]):
        formats = [short[1].join(parts) for parts in (("%m", "%d", "%y"), ("%d", "%m", "%y"))]
    readings = {}
    for form in formats:
        if pd.to_datetime(sample, format=form, errors="coerce", utc=True).notna().all():
            dates = pd.to_datetime(series, format=form, errors="coerce", utc=True)
            if dates.count() == series.count():
                readings[form] = dates.dt.tz_localize(None)
    return readings
