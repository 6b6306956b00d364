"""The machine-readable forms of an `Expected` or `Target` line. `targets` lists them."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import NamedTuple

MAX_LENGTH = 1000
NUMBER = r"[-+]?(?:\d{1,3}(?:,\d{3}){1,5}(?!\d)(?:\.\d{1,30})?|\d{1,30}(?:\.\d{1,30})?|\.\d{1,30})(?:e[-+]?\d{1,3})?"
UNIT = r"%|[a-zµ][a-z/]{0,19}"
NAME = r"[a-z_][\w.@/-]{0,60}(?: [a-z_][\w.@/-]{0,60}){0,2}?"
OPERATORS = {
    ">=": ">=|≥|at least|no less than|no fewer than",
    "<=": "<=|≤|at most|no more than",
    ">": ">|more than|greater than|above|over",
    "<": "<|less than|fewer than|below|under",
    "==": "==|=|exactly",
}
SYMBOLS = {word: symbol for symbol, words in OPERATORS.items() for word in words.split("|")}
OPERATOR = "|".join(rf"\b{word}\b" if word[0].isalpha() else word for word in sorted(SYMBOLS, key=len, reverse=True))
QUOTED = r"`[^`]+`|\"[^\"]+\"|“[^”]+”|(?<!\w)'[^']+'"
NAMED = rf"(?:(?P<name>{NAME})(?::? |(?=[<>=≤≥])))??"
IN_UNIT = rf" ?(?P<unit>{UNIT})?"
FORMS = {
    "compared": rf"{NAMED}(?P<op>{OPERATOR}) ?(?P<a>{NUMBER}){IN_UNIT}",
    "more": rf"(?P<a>{NUMBER})(?:\+| or more){IN_UNIT}",
    "zero": rf"zero(?: (?P<unit>{UNIT}))?",
    "near": rf"{NAMED}(?:==? ?)?(?P<a>{NUMBER}) ?(?P<first>{UNIT})? ?(?:±|\+/-) ?(?P<b>{NUMBER}){IN_UNIT}",
    "between": rf"{NAMED}between (?P<a>{NUMBER}) ?(?P<first>{UNIT})? and (?P<b>{NUMBER}){IN_UNIT}",
}


class Exit(NamedTuple):
    code: int


class Text(NamedTuple):
    """A literal that is a whole line, or `anywhere` in one. An empty one stands for no output at all."""

    literal: str
    anywhere: bool = False


class Quantity(NamedTuple):
    name: str
    unit: str
    bounds: tuple[tuple[str, Decimal], ...]


Condition = Exit | Text | Quantity


def number(text: str) -> Decimal:
    return Decimal(text.replace(",", ""))


def conditions(expected: str) -> list[Condition] | None:
    """Everything that `expected` asks for, or None if any part of it is prose."""
    if len(expected) > MAX_LENGTH:
        return None
    text = re.sub(r"(?m)^[-*] +", "", expected.strip()).replace("−", "-").removesuffix(".")
    if block := re.fullmatch(r"```\n([^\n]+)\n```", text):
        return [Text(block[1].strip())]
    clauses, start = [], 0
    for found in re.finditer(rf"{QUOTED}|between \S+(?: \S+)? and |(,? and |, |; ?|\n)", text, re.I):
        if found[1]:
            clauses.append(text[start : found.start()])
            start = found.end()
    read = [_condition(clause.strip()) for clause in [*clauses, text[start:]]]
    return None if None in read else [condition for condition in read if condition is not None]


def _condition(clause: str) -> Condition | None:
    verb = r"(?:(?:output |stdout )?(contains)|prints|outputs|output is|output:)"
    if quoted := re.fullmatch(rf"(?:{verb} )?({QUOTED})(?: (?:is )?printed)?", clause, re.I):
        literal = quoted[2][1:-1].strip()
        # People also put a target such as `>= 0.8` in backticks, but `rows=5` is what a command prints.
        is_target = clause.startswith("`") and re.search(r"[<>≤≥±]|^exit ", literal)
        return (_unquoted(literal) if is_target else None) or (Text(literal, bool(quoted[1])) if literal else None)
    return _unquoted(" ".join(re.sub(r"`|\*\*", "", clause).split()))


def _unquoted(clause: str) -> Condition | None:
    if found := re.fullmatch(
        r"(?:exits?(?: with)?(?: code| status)?|return code)(?::| is| ==?)? (\d{1,3})", clause, re.I
    ):
        return Exit(int(found[1]))
    if clause.lower() in ("no output", "empty output"):
        return Text("")
    for form, pattern in FORMS.items():
        if found := re.fullmatch(pattern, clause, re.I):
            return _quantity(form, {key: value or "" for key, value in found.groupdict().items()})
    return None


def _quantity(form: str, parts: dict[str, str]) -> Quantity | None:
    name, unit = parts.get("name", ""), parts["unit"]
    if parts.get("first", "") not in ("", unit) or re.search(r"\b(?:not|no|never)\b", name, re.I):
        return None
    if form == "near" and unit == "%" and not parts["first"]:
        return None  # 0.8 ± 5% could be relative or in points.
    a, b = number(parts.get("a", "0")), number(parts.get("b", "0"))
    bounds = {
        "compared": ((SYMBOLS.get(parts.get("op", "").lower(), ""), a),),
        "more": ((">=", a),),
        "zero": (("==", a),),
        "near": ((">=", a - b), ("<=", a + b)),
        "between": ((">=", a), ("<=", b)),
    }
    return Quantity(name, unit, bounds[form])
