"""Gathering the evidence about a run that has just ended, while its raw trace still exists."""

from __future__ import annotations

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from grd_jupyter.critic import facts, probes
from grd_jupyter.critic.assembly import Assembly
from grd_jupyter.critic.case import Case
from grd_jupyter.critic.claims import mean_of
from grd_jupyter.critic.evidence import Evidence, Probes
from grd_jupyter.critic.repairs import REPAIRS, Work
from grd_jupyter.critic.reruns import Inconclusive, Reruns
from grd_jupyter.critic.verdict import run_checks
from grd_jupyter.execution.runner import Control, Job
from grd_jupyter.execution.source import Source
from grd_jupyter.study import settings
from grd_jupyter.study.files import relative
from grd_jupyter.study.records import Run, Site

_MAX_PRICED = 2
_UNSEEDED = re.compile(
    r"default_rng\(\)|RandomState\(\)|Random\(\)|seed\((None)?\)|random_state *= *None|time\.time|urandom|uuid4"
)


@dataclass(frozen=True)
class Probing:
    """Whether and how the experiment may be run again."""

    job: Job | None
    control: Control
    mode: settings.Probes = "auto"
    seconds: float = 60
    overlay: dict[Path, Path] | None = None


def examine(root: Path, run: Run, source: Source, assembly: Assembly, printed: str, probing: Probing) -> Evidence:
    origins = [
        each.model_copy(update={"paths": tuple(relative(Path(path), root) for path in each.paths)})
        for each in assembly.trace.origins
    ]
    evidence = Evidence(
        trace=assembly.trace.model_copy(update={"origins": tuple(origins)}), seeds_at=_unseeded_line(source)
    )
    case = Case(run, evidence)
    try:
        case = case.knowing(times_printed=_times_printed(case, printed))
        case = case.knowing(facts=tuple(facts.gather(case, assembly, source)))
        skipped = (
            "a cell in a live kernel cannot be run again"
            if probing.job is None
            else probes.reason_to_skip(case, source, probing.mode, probing.seconds)
        )
        reruns = (
            Reruns(root, case, probing.job, probing.control, probing.overlay) if probing.job and not skipped else None
        )
        found = probes.run_probes(case, assembly.sources, reruns, probing.mode) if reruns else Probes(skipped=skipped)
        found = found.model_copy(update={"interrupted": bool(reruns) and probing.control.cancelled.is_set()})
        case = case.knowing(probes=found)
        repairs = {}
        blockers = [each for each in run_checks(case).findings if each.severity == "blocker" and each.code in REPAIRS]
        for finding in list({each.code: each for each in reversed(blockers)}.values())[::-1][:_MAX_PRICED]:
            with contextlib.suppress(Inconclusive):
                repairs[finding.code] = REPAIRS[finding.code](
                    Work(case, finding, assembly.sources, None if found.skipped else reruns)
                )
        case = case.knowing(
            probes=found.model_copy(update={"repairs": repairs, "reruns": reruns.count if reruns else 0})
        )
    except Exception as error:  # the run and what has been gathered are worth more than the rest
        fault = f"the evidence could not all be gathered ({type(error).__name__}: {error})"
        case = case.knowing(trace=case.trace.model_copy(update={"faults": (*case.trace.faults, fault)}))
    assert case.evidence
    return case.evidence


def _times_printed(case: Case, printed: str) -> dict[str, int]:
    """In code that logs nothing, a score that is printed more often than its rivals is the one being reported."""
    if any(claim.logged for claim in case.claims):
        return {}
    texts = re.findall(r"(?<![\w.])\d+\.\d{2,}", printed[:2_000_000])
    numbers = np.array([float(text) for text in texts])
    slack = np.array([0.51 * 10.0 ** -min(len(text.partition(".")[2]), 9) for text in texts])
    values = {value for scores in case.rounds.of_scores[:3000] if (value := mean_of(case.rounds, scores)) is not None}
    values |= {abs(fit.search.best) for fit in case.trace.fits if fit.search}
    return {
        repr(value): int(sum((np.abs(numbers - abs(value) * scale) <= slack).sum() for scale in (1, 100)))
        for value in values
    }


def _unseeded_line(source: Source) -> Site | None:
    for at, cell in enumerate(source.cells):
        if cell.kind == "code" and (match := _UNSEEDED.search(cell.code)):
            return source.site(at, cell.code.count("\n", 0, match.start()) + 1)
    return None
