"""Reading OBJECTIVE.md."""

from __future__ import annotations

import difflib
import re
from typing import Any

from grd_jupyter.errors import GrdError, choices
from grd_jupyter.study import markdown
from grd_jupyter.study.files import check_size
from grd_jupyter.study.objective import Baseline, Objective
from grd_jupyter.study.secrets import Redactor
from grd_jupyter.study.typed_yaml import TypedYaml

LIMIT_MB = 1
_KEYS = ("metrics", "evaluation", "data", "falsification", "hypothesis")
_KEY = re.compile(rf"({'|'.join(_KEYS)})\s*:")
_FENCE = re.compile(r"(---+|\.\.\.|```+\s*(ya?ml)?)\s*$")

EXAMPLE = """\
---
metrics:
  - {name: roc_auc, threshold: 0.8, comparison: greater_than}
evaluation: {strategy: stratified-k-fold, k_folds: 5}
data: {path: data.csv, target: outcome}
---
# Hypothesis: what you expect to show"""


def parse_objective(text: str, name: str = "OBJECTIVE.md") -> Objective:
    """The objective in `text`. Raises `GrdError` with the line of the first mistake."""
    check_size(text, name, LIMIT_MB)
    Redactor().refuse(text, name)
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    lines = markdown.without_comments(text).split("\n")
    start, stop = _yaml_span(lines, name)
    # People write `comparison: >=`, which YAML would read as the start of a text block.
    quoted = re.sub(
        r"(comparison:[ \t]*)([<>=]=?)(?=[ \t]*($|[,}#]))", r'\1"\2"', "\n".join(lines[start:stop]), flags=re.M
    )
    document = TypedYaml(quoted, name, start)
    if not isinstance(document.data, dict):
        raise document.mistake((), f"expected `key: value` pairs. For example:\n\n{EXAMPLE}")
    prose = [*lines[:start], *[""] * (stop - start), *lines[stop:]]

    fields: dict[str, Any] = {}
    for key, value in document.data.items():
        if key in _KEYS:
            if value is not None:
                fields[key] = value
        elif difflib.get_close_matches(str(key).lower(), _KEYS, cutoff=0.8) or key in ("target", "group", "time"):
            raise document.mistake((str(key),), f"unknown key {key!r}. {choices(str(key), _KEYS)}")
        elif key == "baselines":
            raise document.mistake((key,), "baselines go in a table under `## Baselines`, with a Name column.")
    fields.setdefault("hypothesis", _hypothesis(prose))
    if not fields["hypothesis"]:
        raise GrdError(f"{name} states no hypothesis. Add a line like `# Hypothesis: what you expect to show`.")
    fields["baselines"] = _baselines(prose, name)
    fields["criteria_in_prose"] = _criteria(prose)
    objective = document.validate(Objective, fields)
    _check_consistency(objective, document)
    return objective


def _yaml_span(lines: list[str], name: str) -> tuple[int, int]:
    first = next((at for at, line in enumerate(lines) if _KEY.match(line)), None)
    if first is None:
        raise GrdError(f"{name} has no YAML with `metrics:` at the start of a line. For example:\n\n{EXAMPLE}")
    opening = next((at for at in range(first - 1, -1, -1) if _FENCE.match(lines[at])), None)
    ends = (at for at in range(first, len(lines)) if _FENCE.match(lines[at]) or (opening is None and _prose(lines, at)))
    return first if opening is None else opening + 1, next(ends, len(lines))


def _prose(lines: list[str], at: int) -> bool:
    """Whether this line ends YAML that has no fence. A `#` line is a comment if more YAML follows it at once."""
    if lines[at].startswith("#"):
        following = "".join(lines[at + 1 : at + 2])
        return not (_KEY.match(following) or re.match(r" +(- +)?\w+:", following))
    return bool(re.match(r"[^\s:-][^:]*$", lines[at]))


def _hypothesis(lines: list[str]) -> str:
    """The title's statement, or else the first paragraph under it or under a Hypothesis heading."""
    titles = [match[1] for line in lines if (match := re.match(r"\s{0,3}#+\s*(.*)", line))]
    for title in titles:
        if stated := re.match(r"\**hypothesis\**\s*[:–—-]\**\s*([^\s*].*)", title, re.IGNORECASE):
            return stated[1].strip()
    body = [line.strip() for _, line in markdown.section(lines, "hypothesis") if not line.lstrip().startswith("#")]
    paragraph = "\n".join(line for line in body if not _FENCE.match(line)).strip().split("\n\n")[0]
    named = [title for title in titles if not re.match(r"hypothesis|baseline|falsification", title, re.IGNORECASE)]
    return " ".join(paragraph.split()) or (named[0].strip() if named else "")


def _baselines(lines: list[str], name: str) -> list[Baseline]:
    section = markdown.section(lines, r"baselines?\b")
    rows = markdown.table(section) or [
        (number, {"name": markdown.plain(item[1])})
        for number, line in section
        if (item := re.match(r"[-*] +(\S+)\s*$", line))
    ]
    found = []
    for number, row in rows:
        label = row.get("name") or row.get("baseline")
        if not label:
            raise GrdError(f"{name}, line {number}: this baseline has no name. The table needs a Name column.")
        typed = next((value for key, value in row.items() if key.startswith("expected")), "")
        value = re.fullmatch(r"[~≈]?\s*(-?\d*\.?\d+)\s*(%?)(\s+\D*)?", typed)
        expected = float(value[1]) / (100 if value[2] else 1) if value else None
        literature = "literature" in row.get("type", "").lower()
        if literature and expected is None:
            raise GrdError(
                f"{name}, line {number}: the literature baseline {label!r} has {typed!r} under Expected. "
                "Give its published score as one number, like 0.82."
            )
        citation = row.get("citation", "").strip("- ")
        found.append(Baseline(name=label, literature=literature, expected=expected, citation=citation))
    return found


def _criteria(lines: list[str]) -> list[str]:
    section = markdown.section(lines, "falsification")
    rows = ["; ".join(filter(None, row.values())) for _, row in markdown.table(section)]
    return rows + [
        re.sub(r"^([-*]|\d+\.) +", "", line.strip()) for _, line in section if re.match(r"(?!\s*(#|---|$))[^|]*$", line)
    ]


def _check_consistency(objective: Objective, document: TypedYaml) -> None:
    names = [metric.name for metric in objective.metrics]
    for position, name in enumerate(names):
        if name in names[:position]:
            raise document.mistake(("metrics", position), f"the metric {name} is listed twice. Keep one.")
    total = sum(objective.weights.values())
    if abs(total - 1) > 0.01 + 1e-9:
        raise document.mistake(("metrics",), f"the weights add up to {total:g}. Make them add up to 1, or omit them.")
    data = objective.data
    if objective.evaluation.strategy == "group-k-fold" and data.path and not data.group:
        raise document.mistake(("evaluation", "strategy"), "group-k-fold needs groups. Add `group: COLUMN` to data.")
    if data.target is not None and data.target in (data.group, data.time):
        raise document.mistake(("data", "target"), "the target is also the group or time column. Name another.")
