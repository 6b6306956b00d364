"""Gathering the evidence about a run that has just ended, while its raw trace still exists."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path

from grd_jupyter.critic import faults, leaks
from grd_jupyter.critic.context import Context
from grd_jupyter.critic.evidence import Evidence
from grd_jupyter.critic.probes import scheduler
from grd_jupyter.critic.probes.corrections import Leak
from grd_jupyter.critic.probes.results import Correction, ProbeResults
from grd_jupyter.critic.probes.runner import Inconclusive, Reruns
from grd_jupyter.critic.probes.runner import Probing as Probing
from grd_jupyter.critic.probes.scheduler import Scheduler
from grd_jupyter.critic.rules import rules
from grd_jupyter.critic.scores.by_hand import with_scores_by_hand
from grd_jupyter.critic.scores.claims import from_scores, mean_of
from grd_jupyter.critic.scores.folds import Calls
from grd_jupyter.critic.scores.named import misnamed_numbers
from grd_jupyter.critic.scores.named_classes import scores_of_another_class
from grd_jupyter.critic.scores.printed import PrintedNumbers, lines_about_the_test
from grd_jupyter.critic.scores.units import errors_in_other_units
from grd_jupyter.critic.screens import columns
from grd_jupyter.critic.trace.builder import TraceBuilder
from grd_jupyter.critic.verdict import run_checks
from grd_jupyter.evaluator.metrics import known
from grd_jupyter.execution.runner import Execution
from grd_jupyter.execution.source import Source
from grd_jupyter.instrument.events import Fitted
from grd_jupyter.study.files import relative
from grd_jupyter.study.records import Finding, Run, Site

_MOST_SCORES = 3000
"""So many are looked for in the output, which only bounds the time."""
_MAX_PRICED = 2
_COMMENT = re.compile(r"#.*")
_SUPERLATIVE = re.compile(r"\b(best|highest|lowest|max(imum)?|min(imum)?|optim(al|um))\b", re.IGNORECASE)
_UNSEEDED = re.compile(
    r"default_rng\(\)|RandomState\(\)|Random\(\)|seed\((None)?\)|random_state *= *None|time\.time|urandom|uuid4"
)


def gather(
    root: Path, run: Run, source: Source, builder: TraceBuilder, execution: Execution, probing: Probing
) -> Evidence:
    origins = [
        each.model_copy(update={"paths": tuple(relative(Path(path), root) for path in each.paths)})
        for each in builder.trace.origins
    ]
    trace = builder.trace.model_copy(update={"origins": tuple(origins)})
    context = Context(
        run, Evidence(trace=trace, seeds_at=_unseeded_line(source), mirror_limits=execution.mirror_limits)
    )
    met: list[str] = []
    with faults.contained(met.append):  # what has been gathered is kept
        assert context.evidence
        trace = with_scores_by_hand(trace, builder.datasets, execution.printed, run.metrics)
        context = Context(run, context.evidence.model_copy(update={"trace": trace}))
        if not any(claim.logged for claim in context.claims):
            means = _mean_scores(context)
            context = context.knowing(
                times_printed=_times_printed(context, set(means.values()), execution.printed, source),
                printed_as_test_scores=_printed_as_test_scores(context, means, execution.printed),
                misnamed=tuple(misnamed_numbers(context.evaluations, context.claims, execution.printed)),
            )
        context = context.knowing(screens=tuple(columns.gather(context, builder, source)))
        in_other_units = errors_in_other_units(context, builder.datasets, execution.printed)
        of_another_class = scores_of_another_class(context, builder.datasets, execution.printed)
        assert context.evidence
        context = context.knowing(
            errors_in_other_units=tuple(in_other_units), misnamed=(*context.evidence.misnamed, *of_another_class)
        )
        reruns = None
        if skipped := _reason_to_skip(context, builder, execution, probing):
            context = context.knowing(probes=ProbeResults(skipped=skipped, turned_off=probing.mode == "never"))
        else:
            reruns = Reruns(root, context, builder, execution, probing)
            context = _probed(context, reruns)
            context = _with_computed_labels(context, builder, source, reruns) or context
        more = {
            "interrupted": reruns is not None and probing.control.cancelled.is_set(),
            "corrections": _corrections(context, builder, reruns if context.probes.repeat else None),
            "reruns": reruns.count if reruns else 0,
        }
        context = context.knowing(probes=context.probes.model_copy(update=more))
    if met:
        fault = f"the evidence could not all be gathered ({met[0]})"
        context = context.knowing(trace=context.trace.model_copy(update={"faults": (*context.trace.faults, fault)}))
    assert context.evidence
    return context.evidence


def _probed(context: Context, reruns: Reruns) -> Context:
    return Scheduler(context, [probe for rule in rules().values() for probe in rule.probes], reruns).run()


def _with_computed_labels(context: Context, builder: TraceBuilder, source: Source, reruns: Reruns) -> Context | None:
    """All of it again, if the target only agrees with the labels, as a result does with those made from the goals."""
    swap = context.label_swap
    if swap is None or swap.reached_the_score or any(it.severity == "blocker" for it in run_checks(context).findings):
        return None
    screens = tuple(columns.gather(context, builder, source, are_labels_computed=True))
    again = _probed(context.knowing(screens=screens, probes=ProbeResults()), reruns)
    return again if again.probes.label_sources else None


def _reason_to_skip(context: Context, builder: TraceBuilder, execution: Execution, probing: Probing) -> str:
    if probing.job is None:
        return probing.obstacle
    origins = {fold.trained.origin for claim in context.claims for fold in context.folds(claim)}
    for path in (Path(path) for origin in origins for path in builder.trace.origins[origin].paths):
        if path in execution.overwritten:
            return f"the code writes over its own input, {path.name}, so it cannot be run again; write to another file"
    preparation = _seconds_besides_training(builder, execution, context.run.seconds or 0)
    return scheduler.reason_to_skip(context, probing.mode, probing.seconds, preparation)


def _seconds_besides_training(builder: TraceBuilder, execution: Execution, took: float) -> float:
    """Processor time, so that a busy machine does not change the verdict. A sweep's winner has only its duration."""
    if not took:
        return 0
    saved = [event for event in builder.raw.events if isinstance(event, Fitted) and event.is_saved]
    whole = execution.cpu_seconds or took
    measured = whole - sum(event.cpu_seconds for event in saved)
    # A search's workers have clocks of their own, so there the fits' share of the duration says more.
    by_duration = whole * (1 - sum(event.seconds for event in saved) / took)
    return max(0, min(measured, by_duration))


def _corrections(context: Context, builder: TraceBuilder, reruns: Reruns | None) -> dict[str, Correction]:
    """For the first blockers, and for each column of which only a re-run can tell whether the model uses it."""
    first: dict[str, Finding] = {}
    for finding in run_checks(context).findings:
        if rules()[finding.code].correct:
            first.setdefault(finding.code, finding)
    blockers = [finding for finding in first.values() if finding.severity == "blocker" and not finding.corrected]
    unconfirmed = [finding for finding in first.values() if finding.message.endswith(leaks.UNCONFIRMED)]
    corrections = {}
    for finding in [*blockers[:_MAX_PRICED], *unconfirmed]:
        with contextlib.suppress(Inconclusive):
            correct = rules()[finding.code].correct
            assert correct
            corrections[finding.code] = correct(Leak(context, finding, builder.datasets, reruns))
    return corrections


def _mean_scores(context: Context) -> dict[Calls, float]:
    evaluations = context.evaluations
    means = {scores: mean_of(evaluations, scores) for scores in evaluations.of_scores[:_MOST_SCORES]}
    return {scores: value for scores, value in means.items() if value is not None}


def _times_printed(context: Context, values: set[float], printed: str, source: Source) -> dict[str, int]:
    """In code that logs nothing, a score that is shown more often than its rivals is the one being reported."""
    shown, typed = PrintedNumbers(printed), PrintedNumbers(_prose(source), are_typed=True)
    counts = {repr(value): shown.count(value) + typed.count(value) for value in values}
    # A printed 0.99 is the test score that the code asked for, although the search's own best rounds to it too.
    for value in {fit.search.value for fit in context.trace.fits if fit.search} - values:
        counts[repr(value)] = shown.count(value, unless=values) + typed.count(value, unless=values)
    means = (mean_of(context.evaluations, scores) for scores in context.evaluations.averaged[-_MOST_SCORES:])
    return {repr(value): shown.count(value, unless=values) for value in means if value is not None} | counts


def _printed_as_test_scores(context: Context, means: dict[Calls, float], printed: str) -> tuple[float, ...]:
    """Training scores only. One that may be another score, rounded, does not count."""
    shown, evaluations = PrintedNumbers(lines_about_the_test(printed)), context.evaluations
    found = set()
    for scores, value in means.items():
        metric = known(context.trace.scores[scores[0]].name)
        if metric is None or not shown.has_by_name(value, metric):
            continue
        is_a_training_score = evaluations.in_sample(from_scores(evaluations, metric.name, value, scores).predictions)
        if is_a_training_score and shown.count(value, unless=set(means.values()) - {value}):
            found.add(value)
    return tuple(sorted(found))


def _prose(source: Source) -> str:
    """The lines of Markdown and the comments that call something the best, as a conclusion does."""
    texts = ["\n".join(_COMMENT.findall(cell.code)) if cell.kind == "code" else cell.code for cell in source.cells]
    return "\n".join(line for text in texts for line in text.splitlines() if _SUPERLATIVE.search(line))


def _unseeded_line(source: Source) -> Site | None:
    for at, cell in enumerate(source.cells):
        if cell.kind == "code" and (match := _UNSEEDED.search(cell.code)):
            return source.site(at, cell.code.count("\n", 0, match.start()) + 1)
    return None
