"""Metrics, from a notebook's scraps and from what the process reported."""

from __future__ import annotations

import json
import math
import re
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from grd_jupyter.experiment import as_metric
from grd_jupyter.study.secrets import Redactor

NOT_FINITE = "not finite (NaN or infinity)"
_SPELLED_NOT_FINITE = re.compile(r"(np\.float\d+\()?-?(nan|inf|infinity)\)?", re.IGNORECASE)


@dataclass(frozen=True)
class Metrics:
    values: dict[str, float] = field(default_factory=dict)
    per_fold: dict[str, tuple[float, ...]] = field(default_factory=dict)
    unusable: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def read_reports(channel: Path) -> list[dict[str, Any]]:
    path = channel / "reports.jsonl"
    whole_lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in whole_lines]


def _scraps(notebook: Any) -> Iterator[tuple[str, Any]]:
    """Read without scrapbook, whose import takes longer than many runs."""
    for cell in notebook["cells"] if notebook else ():
        for output in cell.get("outputs", ()):
            for mime, payload in output.get("data", {}).items():
                if re.fullmatch(r"application/scrapbook\.scrap\.(json|text)\+json", mime):
                    yield payload["name"], payload["data"]


def collect(notebook: Any, reports: Iterable[dict[str, Any]]) -> Metrics:
    reported = [(report["name"], report["value"]) for report in reports if report["kind"] == "metric"]
    redact = Redactor()
    heard = {name for name, _ in reported}
    given: dict[str, list[Any]] = {}
    everything = [*(scrap for scrap in _scraps(notebook) if scrap[0] not in heard), *reported]
    # The last value counts, so a metric given by name outranks an entry of that name in a dictionary.
    for name, data in sorted(everything, key=lambda scrap: not isinstance(scrap[1], dict)):
        for key, value in data.items() if isinstance(data, dict) else [(name, data)]:
            given.setdefault(redact(str(key)), []).append(value)

    metrics = Metrics()
    for name, history in given.items():
        value = as_metric(history[-1])
        if value is None:
            text = redact(str(history[-1]))[:60]
            metrics.unusable[name] = NOT_FINITE if _SPELLED_NOT_FINITE.search(text) else f"not a number ({text!r})"
        elif not all(map(math.isfinite, value if isinstance(value, list) else [value])):
            metrics.unusable[name] = NOT_FINITE
        elif isinstance(value, list):
            metrics.values[name], metrics.per_fold[name] = statistics.fmean(value), tuple(value)
        else:
            metrics.values[name] = value
        if len(set(map(str, history))) > 1:
            metrics.notes.append(
                f"{name} was reported {len(history)} times with different values; the last one counts."
            )
    return metrics
