"""The one line under a cell whose score has a blocker that needs no probe."""

from __future__ import annotations

import sys
import warnings
from pathlib import Path

from grd_jupyter.critic.context import Context
from grd_jupyter.critic.evidence import Evidence
from grd_jupyter.critic.screens import columns
from grd_jupyter.critic.trace.loading import load_trace
from grd_jupyter.critic.verdict import judge
from grd_jupyter.execution.sandbox.scratch import scratch_folder
from grd_jupyter.reports.render import render
from grd_jupyter.study.records import Finding, Run, now
from grd_jupyter.watch import assembly, warm_up
from grd_jupyter.watch.following import Watch
from grd_jupyter.watch.history import Selection

_ABOUT_THE_SCORE = ("data", "score")
_LIFTED_BY_A_LATER_SCORE = ("selection_on_test",)
"""Tuning on some rows is sound once other rows are scored, which the next cell may do."""


def after_score(watch: Watch) -> None:
    selection, folder = watch.history.select(), Path.cwd()
    warm_up.prepare(selection, folder)
    scores = [step for step in selection.steps if step.is_score]
    if all(step.is_training_score for step in scores) and any(step.calls.splits for step in watch.history.steps):
        return  # the held-out score is still to come
    with warnings.catch_warnings(action="ignore"):
        found = {(each.code, each.site and each.site.code, each.columns): each for each in _blockers(selection, folder)}
    new = [finding for key, finding in found.items() if key not in watch.said]
    watch.said = set(found)
    if new:
        text = render("hint.txt.j2", finding=new[0]).strip()
        bundle = {"text/html": render("hint.html.j2", finding=new[0]), "text/plain": text}
        sys.modules["IPython"].display.display(bundle, raw=True)


def _blockers(selection: Selection, folder: Path) -> list[Finding]:
    source = assembly.source_of(selection, folder)
    run = Run(
        name="kernel",
        kind="audit",
        description="",
        status="complete",
        iteration=None,
        source=None,
        folder=".",
        snapshot="",
        code_sha256="",
        seed=0,
        started_at=now(),
    )
    with scratch_folder() as channel:
        builder = load_trace(channel, source, assembly.execution_of(selection, channel).cells)
        context = Context(run, Evidence(trace=builder.trace))
        context = context.knowing(screens=tuple(columns.gather(context, builder, source)))
    blockers = judge(context, {}).blockers
    return [it for it in blockers if it.category in _ABOUT_THE_SCORE and it.code not in _LIFTED_BY_A_LATER_SCORE]
