"""The one line under a cell whose score has a blocker that needs no probe."""

from __future__ import annotations

import sys
import time
import warnings
from pathlib import Path

from grd_jupyter.execution.sandbox.scratch import scratch_folder
from grd_jupyter.reports.render import render
from grd_jupyter.study.records import Finding, Run, now
from grd_jupyter.watch import assembly, warm_up
from grd_jupyter.watch.following import Watch
from grd_jupyter.watch.history import Selection

_ABOUT_THE_SCORE = ("data", "score")
_LIFTED_BY_A_LATER_SCORE = ("selection_on_test",)
"""Tuning on some rows is sound once other rows are scored, which the next cell may do."""
_LARGE_TRACE_BYTES = 100_000_000
"""About 100,000 rows. A smaller trace is looked at in a fraction of a second."""
_SHARE_OF_TIME = 0.03
"""After a look at a large trace, the next waits until that one is this share of the time."""


class Hints:
    def __init__(self) -> None:
        self._said: set[object] = set()
        self._screened: set[str] = set()
        self._due = 0.0

    def after_score(self, watch: Watch) -> None:
        selection, folder = watch.history.select(), Path.cwd()
        warm_up.prepare(selection, folder)
        scores = [step for step in selection.steps if step.is_score]
        if all(step.is_training_score for step in scores) and any(step.calls.splits for step in watch.history.steps):
            return  # the held-out score is still to come
        if watch.seconds < self._due:
            return
        tables = {table for step in selection.steps for _, table in step.calls.fits.values()}
        began = time.process_time()
        with warnings.catch_warnings(action="ignore"):
            blockers = _blockers(selection, folder, screens=tables != self._screened)
        self._screened, took = tables, time.process_time() - began
        if sum(step.calls.bytes for step in selection.steps) > _LARGE_TRACE_BYTES:
            self._due = watch.seconds + took / _SHARE_OF_TIME
        found = {(each.code, each.site and each.site.code, each.columns): each for each in blockers}
        new = [finding for key, finding in found.items() if key not in self._said]
        self._said.update(found)
        if new:
            text = render("hint.txt.j2", finding=new[0]).strip()
            sys.modules["IPython"].display.display(
                {"text/html": render("hint.html.j2", finding=new[0]), "text/plain": text}, raw=True
            )


def _blockers(selection: Selection, folder: Path, *, screens: bool) -> list[Finding]:
    # Imported here, so that turning the watch on loads neither NumPy nor pandas ahead of the user's own settings.
    from grd_jupyter.critic.context import Context
    from grd_jupyter.critic.evidence import Evidence
    from grd_jupyter.critic.screens import columns
    from grd_jupyter.critic.trace.loading import load_trace
    from grd_jupyter.critic.verdict import judge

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
        if screens:
            context = context.knowing(screens=tuple(columns.gather(context, builder, source)))
    blockers = judge(context, {}).blockers
    return [it for it in blockers if it.category in _ABOUT_THE_SCORE and it.code not in _LIFTED_BY_A_LATER_SCORE]
