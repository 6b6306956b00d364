"""Proxy metrics, taken from the notes. One without evidence or a target is turned down, with the reason."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from grd_jupyter.eval_plans.expectations import NUMBER
from grd_jupyter.eval_plans.notes import Note, cell
from grd_jupyter.evaluator.metrics import known
from grd_jupyter.study.objective import EQUALITY_TOLERANCE, Metric, Objective

_STRONG_CORRELATION, _MODERATE_CORRELATION = 0.8, 0.5
"""A proxy that explains about two thirds, or a quarter, of the variance of the real metric."""
_CLAIM = re.compile(
    r"\b(?:correlates?|correlated)\b(?: \w+ly| well)? with\b|\b(?:is|as) an? (?:\w+ )?proxy (?:for|of)\b", re.IGNORECASE
)
_DOUBT = re.compile(
    r"\b(?:not|no|never|cannot|poor(?:ly)?|bad|weak(?:ly)?|barely|unreliable|misleading|whether|if|may|might|could)\b"
    r"|n['’]t\b|\?",
    re.IGNORECASE,
)
_STRENGTH = r"(?<![\d.])(-?(?:0?\.\d+|1\.0+))(?!\d)"
_COEFFICIENT = re.compile(rf"\b(?:r|ρ|rho|tau|spearman|pearson|correlation)\W{{1,4}}?(?:of )?{_STRENGTH}", re.I)
_SYMBOLS = {">=": "≥", "at least": "≥", "<=": "≤", "at most": "≤", "above": ">", "below": "<"}
_BOUND = rf"({'|'.join(_SYMBOLS)}|[≥≤><]) ?({NUMBER})(%?)"


@dataclass(frozen=True)
class Proxy:
    name: str
    source: str
    evidence: str
    target: str = ""
    correlation: str = ""
    blind_spots: str = ""
    command: str = ""
    tracks: str = ""
    """What the notes say that it stands in for."""


def same(first: str, second: str) -> bool:
    return (known(first) or first.lower()) == (known(second) or second.lower())


def goal(metric: Metric) -> str:
    return f"{metric.threshold:g} ± {EQUALITY_TOLERANCE}" if metric.comparison == "equal_to" else metric.goal


def bound(text: str, name: str) -> str:
    """A target as `eval_run` can judge it, where the text is nothing but a bound.

    >>> bound("at least 80%", "f1"), bound("3", "rmse"), bound("above 0", "profit"), bound("< 50 ms", "latency")
    ('≥ 80%', '≤ 3', '> 0', '< 50 ms')
    """
    if (meaning := known(name)) and re.fullmatch(f"{NUMBER}%?", text):
        text = (">=" if meaning.higher_is_better else "<=") + text
    if not (match := re.fullmatch(_BOUND, text)):
        return text
    return f"{_SYMBOLS.get(match[1], match[1])} {match[2]}{match[3]}"


def _named_before(text: str) -> str:
    """The last metric that `text` names: one that we know, or a word in backticks."""
    words = re.findall(r"`[^`]+`|[\w-]+", text)
    for end in range(len(words), 0, -1):
        if words[end - 1].startswith("`"):
            return str(words[end - 1].strip("`"))
        for start in range(max(end - 3, 0), end):
            if meaning := known(" ".join(words[start:end])):
                return f"training {meaning.name}" if re.search(r"(?i)\btrain(ing)?\b", text) else meaning.name
    return ""


def _candidates(note: Note) -> Iterator[Proxy]:
    for line, row in note.rows():
        if name := cell(row, "proxy") or (cell(row, "metric") if cell(row, "correlation") else ""):
            headings = ("evidence", "target", "correlation", "blind", "command", "tracks")
            yield Proxy(name, note.place(line), *(cell(row, heading) for heading in headings))
    for line, sentence in note.sentences():
        claim = _CLAIM.search(sentence)
        if claim and not _DOUBT.search(sentence) and (name := _named_before(sentence[: claim.start()])):
            supported = _COEFFICIENT.search(sentence) or re.search(r"(?i)\b(table|section|figure) \d|et al", sentence)
            yield Proxy(name, note.place(line), sentence if supported else "", tracks=sentence[claim.end() :])


def _target(name: str, notes: list[Note], objective: Objective | None) -> str:
    for note in notes:
        for _, row in note.rows():
            if same(cell(row, "metric"), name) and cell(row, "target"):
                return cell(row, "target")
        for _, sentence in note.sentences():
            for match in re.finditer(_BOUND, sentence) if re.search(r"(?i)\btarget", sentence) else ():
                if same(_named_before(" ".join(sentence[: match.start()].split()[-4:])), name):
                    return match[0]
    return next((goal(metric) for metric in (objective.metrics if objective else ()) if same(metric.name, name)), "")


def _strength(proxy: Proxy) -> str:
    if re.match(r"(?i)high|medium|low|direct", proxy.correlation):
        return re.sub(r"^[\w-]+", lambda level: level[0].upper(), proxy.correlation)
    stated = re.search(_STRENGTH, proxy.correlation) or _COEFFICIENT.search(proxy.evidence)
    if not stated:
        return "LOW — the notes do not say how strong it is"
    size = abs(float(stated[1]))
    level = "MEDIUM" if size >= _MODERATE_CORRELATION else "LOW"
    if size >= _STRONG_CORRELATION:
        level = "HIGH"
    return f"{level} — the notes give {stated[1]}, which was not measured on this study's data"


def find(notes: list[Note], objective: Objective | None, *, can_run: bool) -> tuple[list[Proxy], list[str]]:
    """The proxies that the notes support, and why each of the others was turned down."""
    found: list[Proxy] = []
    refused = []
    for proxy in (proxy for note in notes for proxy in _candidates(note)):
        if any(same(proxy.name, other.name) for other in found):
            continue
        target = bound(proxy.target or _target(proxy.name, notes, objective), proxy.name)
        needs = {"evidence": proxy.evidence, "target": target, "command": proxy.command or can_run}
        if lacking := [name for name, given in needs.items() if not given]:
            refused.append(f"{proxy.name} ({proxy.source}): the notes give no {' and no '.join(lacking)}.")
        else:
            found.append(replace(proxy, target=target, correlation=_strength(proxy)))
    return found, refused
