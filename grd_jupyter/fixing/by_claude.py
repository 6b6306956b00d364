"""Claude's try at what has no repair. Its code waits at the `generated_code` gate, and is verified like any other."""

from __future__ import annotations

import re
from pathlib import Path

from grd_jupyter.authoring import claude_author
from grd_jupyter.claude.client import Claude
from grd_jupyter.errors import GrdError
from grd_jupyter.execution.source import Source
from grd_jupyter.fixing import fix, subject, trials, verification
from grd_jupyter.fixing.search import Mended
from grd_jupyter.fixing.trials import Rejected
from grd_jupyter.reports import documents
from grd_jupyter.runs.create import Request, create_run
from grd_jupyter.study.files import relative
from grd_jupyter.study.records import Mending, Run
from grd_jupyter.study.store import Store


def propose(store: Store, run: Run, output: Path | None, claude: Claude) -> tuple[Run, Source] | None:
    """An audit of Claude's revision, waiting to be approved, and its code. None if Claude proposes no change."""
    draft = claude_author.revision(store, run, subject.source_of(store, run), claude, prompt="fixer")
    if draft is None:
        return None
    request = Request(
        draft.source,
        "",
        "audit",
        run.objective,
        run.columns,
        probes=run.probes,
        as_of=run.as_of,
        mends=Mending(run=run.name, output=relative(output, store.root) if output else None),
        inherited={name: code for name, code in run.parameters.items() if re.search(rf"\b{name}\b", draft.source.code)},
    )
    return create_run(store, request.of(draft, f"fix {run.description}")), draft.source


def conclude(store: Store, name: str, source: Source) -> str:
    """After that audit has run: write the copy if it is a fix. Returns why not, and says so on the audit's card."""
    run, objection = store.run(name), ""
    assert run.mends
    try:
        note = f"This fixes {run.mends.run}, and is written to {_keep_if_verified(store, run, run.mends, source)}."
    except (Rejected, GrdError) as reason:
        objection = str(reason).rstrip(".")
        note = f"This is no fix for {run.mends.run}, so no file was written: {objection}."
    store.save_run(run.model_copy(update={"notes": (*run.notes, note)}))
    documents.refresh(store, name)
    return objection


def _keep_if_verified(store: Store, run: Run, mends: Mending, source: Source) -> str | None:
    faulty = store.run(mends.run)
    trials.require_no_new_error(faulty, run)
    original, copy = trials.stored(store, faulty, subject.source_of(store, faulty)), trials.stored(store, run, source)
    verification.require_the_same_evaluation(original, copy)
    if copy.blockers:
        raise Rejected(f"the copy is blocked by {copy.blockers[0].code}")
    verification.require_checked(original, copy, {each.code for each in original.blockers})
    mended = Mended(copy, tuple(original.blockers), run.notes[:1])
    return fix.keep(store, original, mended, store.root / mends.output if mends.output else None).path
