"""From a judged run to a fixed copy of its file, or to the reasons why there is none."""

from __future__ import annotations

from pathlib import Path

from grd_jupyter.critic import faults
from grd_jupyter.execution.runner import Control
from grd_jupyter.fixing import copies, subject, trials, verification
from grd_jupyter.fixing.search import Mended, RepairSearch
from grd_jupyter.fixing.trials import Audited, Trials
from grd_jupyter.runs import finalize
from grd_jupyter.study import fixes
from grd_jupyter.study.files import relative
from grd_jupyter.study.fixes import BeforeAndAfter, Fix, Left
from grd_jupyter.study.records import Run
from grd_jupyter.study.secrets import Redactor
from grd_jupyter.study.store import Store


def fix_run(store: Store, run: Run, output: Path | None, control: Control) -> Fix:
    store.refuse_newer(run.name)
    original = trials.stored(store, run, subject.source_of(store, run))
    if run.status != "complete":
        reason = "The code did not run through, so its method was not judged."
        return Fix(run=run.name, left=tuple(Left.of(each, reason) for each in original.blockers))
    search = RepairSearch(original, Trials(store, run, control))
    with faults.logged_in(store.folder(run.name)):
        mended = search.run()
    if mended is None:
        return Fix(run=run.name, left=search.left)
    return keep(store, original, mended, output, search.left)


def keep(store: Store, original: Audited, mended: Mended, output: Path | None, left: tuple[Left, ...] = ()) -> Fix:
    """Write the copy, and give the run its scores as the corrected ones."""
    run, copy = original.context.run, mended.copy
    subject.source_of(store, run)  # the file may have been saved again during the trials
    path = copies.write(original.source, copy.source, output)
    codes = {finding.code for finding in (*mended.findings, *original.blockers)}
    scores = [
        BeforeAndAfter(
            code=finding.code, before=finding.reported, after=verification.scores_after(finding, original, copy)
        )
        for finding in original.critique.findings
        if finding.code in codes and finding.reported and not finding.overridden
    ]
    if not scores:  # as for a missing seed, which is about no one score
        before, after = run.metrics or original.critique.observed, copy.context.run.metrics or copy.critique.observed
        scores = [BeforeAndAfter(code="", before=before, after={name: after[name] for name in before if name in after})]
    fix = Fix(
        run=run.name,
        path=relative(path, store.root),
        diff=Redactor()(copies.diff(original.source, copy.source, path.name)),
        changes=tuple(dict.fromkeys(mended.changes)),
        scores=tuple(scores),
        verdict=copy.critique.verdict,
        confidence=copy.critique.confidence,
        summary=copy.critique.summary,
        left=left,
    )
    fixes.save(store, fix)
    finalize.judge_run(store, store.run(run.name))
    return fix
