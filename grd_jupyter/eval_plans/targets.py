"""Judging a command's result against a check's `Expected` or `Target`.

The whole expectation must be machine-readable: one or more of these, joined by `and`, `,` or `;`.

- `exit 0`, `exit code 1`. Without it a non-zero exit is FAIL (sanity) or ERROR (proxy); 126, 127 and None are ERROR.
- a literal in backticks or quotes: it must be a whole line of the output; after `contains`, whole words anywhere.
- `no output`
- `[name] OPERATOR NUMBER [unit]`: `>= 0.8`, `f1 >= 0.8`, `≤ 5 s`, `< 500 MB`, `at least 12`, `12+`, `zero`, `>= 80%`,
  `0.8 ± 0.02`, `between 0 and 1`. The value is the one printed as `name: 0.83` or `name=0.83`; with no name, the
  number that is the output's last line.

Anything else, a remark in brackets included, is NEEDS_REVIEW.
"""

from __future__ import annotations

import math
import operator
import re
from decimal import Decimal
from typing import NamedTuple

from grd_jupyter.eval_plans.document import Check, Status
from grd_jupyter.eval_plans.expectations import NUMBER, UNIT, Exit, Quantity, Text, conditions, number

COMPARE = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "==": operator.eq}
SIZES = [
    ("time", "0.000001", "us µs"),
    ("time", "0.001", "ms millisecond milliseconds"),
    ("time", "1", "s sec secs second seconds"),
    ("time", "60", "min mins minute minutes"),
    ("time", "3600", "h hour hours"),
    ("memory", "1", "b byte bytes"),
    *[("memory", str(1000**power), f"{prefix}b") for power, prefix in enumerate("kmgt", 1)],
    *[("memory", str(1024**power), f"{prefix}ib") for power, prefix in enumerate("kmgt", 1)],
]
UNITS = {unit: (dimension, Decimal(size)) for dimension, size, units in SIZES for unit in units.split()}
VALUE = rf"(?P<value>{NUMBER}|nan|[-+]?inf)(?![.,/:-]?\d)(?: ?(?P<unit>{UNIT})(?![\w/]|\"? ?[:=]))?(?!\w)"
Reading = tuple[str, str]


class Judgement(NamedTuple):
    status: Status
    measured: float | None
    reason: str


class _Finding(NamedTuple):
    """`holds` is None where the output does not settle it."""

    holds: bool | None
    reason: str
    measured: float | None = None


def judge(check: Check, exit_code: int | None, output: str) -> Judgement:
    """PASS or FAIL (MET or MISSED for a proxy), ERROR or NEEDS_REVIEW. `exit_code` is None if it did not finish."""
    wanted = conditions(check.expected)
    codes = [condition.code for condition in wanted or [] if isinstance(condition, Exit)]
    if exit_code is None:
        return Judgement("ERROR", None, "The command did not finish.")
    if exit_code not in codes and (exit_code < 0 or exit_code in (126, 127)):
        cause = f"was ended by signal {-exit_code}" if exit_code < 0 else f"could not start (exit {exit_code})"
        return Judgement("ERROR", None, f"The command {cause}.")
    if wanted is None:
        return Judgement("NEEDS_REVIEW", None, f"{_why_unread(check.expected)} The command exited with {exit_code}.")

    good: Status = "MET" if check.tier == "proxy" else "PASS"
    bad: Status = "MISSED" if check.tier == "proxy" else "FAIL"
    command = check.command or ""
    no_match = exit_code == 1 and not codes and re.search(r"\b(?:[ef]?grep|rg)\b", command)
    if exit_code not in (codes or [0]) and not no_match:
        status = bad if codes or check.tier == "sanity" else "ERROR"
        return Judgement(status, None, f"The command exited with {exit_code}, not {(codes or [0])[0]}.")

    lines = [line.strip() for line in re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", output).splitlines() if line.strip()]
    alone = sum(isinstance(condition, Quantity) and bool(condition.name) for condition in wanted) == 1
    findings = [_Finding(True, f"The command exited with {exit_code}.")] if codes else []
    for condition in wanted:
        if isinstance(condition, Text):
            findings.append(_text(condition, lines))
        elif isinstance(condition, Quantity):
            findings.append(_quantity(condition, lines, alone))
    if no_match and not re.fullmatch(r"(?:[ef]?grep|rg) (?:\"[^\"]*\"|'[^']*'|[^;&|\n\"'])*", command):
        findings.append(
            _Finding(None, "Exit 1 may be grep finding nothing, or a failure. Add `exit 1` if it is meant.")
        )
    if check.further_commands:
        findings.append(_Finding(None, "Only the first of this check's commands was run."))

    measured = next((finding.measured for finding in findings if finding.measured is not None), None)
    for holds in (False, None):
        if reasons := [finding.reason for finding in findings if finding.holds is holds]:
            return Judgement(bad if holds is False else "NEEDS_REVIEW", measured, " ".join(reasons))
    return Judgement(good, measured, " ".join(finding.reason for finding in findings))


def _why_unread(expected: str) -> str:
    if not expected:
        return "The plan does not say what to expect."
    if re.fullmatch(rf"[~≈]?{NUMBER} ?(?:{UNIT})?", expected, re.I):
        return f"The target {expected} has no direction: put >=, <= or == before it."
    return "The expectation is prose, so a person must judge it."


def _text(wanted: Text, lines: list[str]) -> _Finding:
    if not wanted.literal:
        return _Finding(not lines, "There was output." if lines else "There was no output.")
    if wanted.literal in lines:
        return _Finding(True, f'The output has the line "{wanted.literal}".')
    words = re.compile(rf"(?<!\w)(?<!\d\.){re.escape(wanted.literal)}(?!\w|\.\d)")
    if not any(map(words.search, lines)):
        if not wanted.anywhere and re.fullmatch(NUMBER, wanted.literal) and "." in wanted.literal:
            return _Finding(None, _why_unread(wanted.literal))
        return _Finding(False, f'The output does not have "{wanted.literal}".')
    if wanted.anywhere:
        return _Finding(True, f'The output contains "{wanted.literal}".')
    return _Finding(None, f'"{wanted.literal}" is only part of a line, which may say the opposite.')


def _quantity(wanted: Quantity, lines: list[str], alone: bool) -> _Finding:
    readings = _readings(wanted, lines, alone)
    if not readings:
        form = f"`{wanted.name}: NUMBER`" if wanted.name else "the number alone on the last line"
        return _Finding(None, f"The output does not show which number is meant. Print {form}.")
    findings = [_compared(wanted, *reading) for reading in readings]
    if len({finding.holds for finding in findings}) > 1:
        return _Finding(None, "The output has several such values, and they do not all meet the target.")
    return findings[-1]


def _readings(wanted: Quantity, lines: list[str], alone: bool) -> list[Reading]:
    """The numbers in the output, with their units, that `wanted` is about."""

    def every(pattern: str) -> list[Reading]:
        compiled = re.compile(pattern, re.I)
        return [(found["value"], found["unit"] or "") for line in lines for found in compiled.finditer(line)]

    noun = wanted.unit if wanted.unit.lower() not in (*UNITS, "%") else ""
    if name := wanted.name or noun:
        label = "[ _-]".join(map(re.escape, re.split(r"[ _-]", name)))
        readings = every(rf"(?<![\w.-]){label}[\"']? {{0,20}}[:=]\s{{0,20}}{VALUE}")
        if not wanted.name:
            readings += every(rf"(?<![\w.,/-])(?P<value>{NUMBER}) ?(?P<unit>{re.escape(noun)})(?!\w)")
        if readings or " " in name or (wanted.name and not alone):
            return readings
    if lines and (bare := re.fullmatch(VALUE, lines[-1], re.I)):
        return [(bare["value"], bare["unit"] or "")]
    labelled = [] if name else every(rf"^[a-z_][\w .@/-]{{0,60}}[:=] {{0,20}}{VALUE}$")
    return labelled if len(labelled) == 1 and labelled[0][0] in lines[-1] else []


def _compared(wanted: Quantity, printed: str, unit: str) -> _Finding:
    shown = f"{printed} {unit}".strip().replace(" %", "%")
    value = number(printed)
    if not math.isfinite(value):
        return _Finding(False, f"{shown} is not a finite number.")
    target = " and ".join(f"{symbol} {bound}" for symbol, bound in wanted.bounds) + f" {wanted.unit}".rstrip()
    target = target.replace(" %", "%")
    candidates = _converted(value, unit.lower(), wanted)
    verdicts = {all(COMPARE[symbol](each, bound) for symbol, bound in wanted.bounds) for each in candidates}
    if len(verdicts) != 1:
        return _Finding(None, f"It is not clear how {shown} compares with {target}. Print it in the target's unit.")
    holds = verdicts.pop()
    return _Finding(
        holds, f"{wanted.name} {shown} is {'' if holds else 'not '}{target}.".lstrip(), float(candidates[0])
    )


def _converted(value: Decimal, unit: str, wanted: Quantity) -> list[Decimal]:
    """What `value` can mean in the target's unit: nothing if they do not fit, two things if that is open."""
    target_unit, largest = wanted.unit.lower(), max(abs(bound) for _, bound in wanted.bounds)
    if target_unit == "%" and not unit and abs(value) <= 1:
        # Against 80%, 0.85 is a fraction. Against 5%, 0.5 may just as well be half a percent.
        return [value * 100] if largest > 10 else [value * 100, value]
    if unit == "%" and not target_unit:
        return [value / 100 if largest <= 1 else value]
    if unit in ("", target_unit):
        return [value]
    if unit in UNITS and target_unit in UNITS and UNITS[unit][0] == UNITS[target_unit][0]:
        return [value * UNITS[unit][1] / UNITS[target_unit][1]]
    return [value] if wanted.name and not target_unit and unit not in UNITS and len(unit) > 1 else []
