"""How long a run will take: from earlier runs, else from the hardware and a declared model size."""

from __future__ import annotations

import ast
import contextlib
import math
import statistics
from collections.abc import Iterable, Mapping

from grd_jupyter.execution.parameters import parameters_cell, plain_value
from grd_jupyter.execution.source import Source
from grd_jupyter.study.records import Confidence, Estimate, Hardware
from grd_jupyter.study.state import Entry

SIZES = ("model_parameters", "samples", "epochs")
"""The parameters by which an experiment declares its size."""

_TFLOPS = {
    "K80": 2.91,
    "P100": 4.7,
    "V100": 7,
    "T4": 8.1,
    "A100": 19.5,
    "RTX 3090": 35.6,
    "A6000": 38.7,
    "H100": 60,
    "RTX 4090": 82.6,
}
_UNKNOWN_GPU, _CPU = 5, 0.1
_OPERATIONS = 12
"""For each model parameter and sample: six to train on it, at half of the hardware's peak."""


def declared_size(source: Source, given: Mapping[str, str]) -> dict[str, float]:
    written: dict[str, str] = {}
    if (at := parameters_cell(source)) is not None:
        with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            for line in ast.parse(source.cells[at].code).body:
                if isinstance(line, ast.Assign | ast.AnnAssign) and line.value:
                    target = line.targets[0] if isinstance(line, ast.Assign) else line.target
                    written[ast.unparse(target)] = ast.unparse(line.value)
    values = {name: plain_value(code) for name, code in (written | dict(given)).items() if name in SIZES}
    return {name: float(size) for name, size in values.items() if type(size) in (int, float) and 0 < size < 1e30}


def estimate(entry: Entry, earlier: Iterable[Entry], hardware: Hardware, rows: int | None) -> Estimate:
    """`rows` stands in for `samples` where that is not declared."""
    timed = [other for other in earlier if other.seconds and not other.resumed and other.kind != "audit"]
    alike: tuple[tuple[list[Entry], Confidence, str], ...] = (
        ([other for other in timed if other.fingerprint == entry.fingerprint], "HIGH", "the same experiment"),
        ([other for other in timed if other.code == entry.code], "MEDIUM", "the same code"),
        ([other for other in timed if entry.source and other.source == entry.source], "LOW", "the same file"),
    )
    for runs, confidence, likeness in alike:
        if whole := [other for other in runs if other.status == "complete"][-5:]:
            seconds = statistics.median(_scaled(other, entry) for other in whole)
            count = f"{len(whole)} earlier run{'s' if len(whole) > 1 else ''}"
            return Estimate(seconds=seconds, confidence=confidence, basis=f"{count} of {likeness}")
    from_size = _from_size(entry.size, hardware, rows)
    stopped = [other for other in alike[1][0] if other.status in ("timed_out", "interrupted")]
    if stopped and (least := max(_scaled(other, entry) for other in stopped)) > (from_size.seconds or 0):
        return Estimate(seconds=least, confidence="LOW", basis="an earlier run that was stopped", at_least=True)
    return from_size


def _scaled(earlier: Entry, entry: Entry) -> float:
    return (earlier.seconds or 0) * math.prod(
        entry.size[name] / size for name, size in earlier.size.items() if name in entry.size
    )


def _from_size(size: Mapping[str, float], hardware: Hardware, rows: int | None) -> Estimate:
    samples = size.get("samples", rows)
    if "model_parameters" not in size or not samples:
        return Estimate()
    device = hardware.gpus[0].split(",")[0] if hardware.gpus else "the CPU"
    known = next((name for name in _TFLOPS if f" {name} " in f" {device.replace('-', ' ')} "), None)
    fallback = _UNKNOWN_GPU if hardware.gpus else _CPU
    speed = _TFLOPS[known] if known else fallback
    return Estimate(
        seconds=_OPERATIONS * size["model_parameters"] * samples * size.get("epochs", 1) / (speed * 1e12),
        confidence="MEDIUM" if known else "LOW",
        basis=f"the declared model size on {device}, at {speed:g} TFLOPS",
    )
