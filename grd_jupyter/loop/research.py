"""From the options of `research` to a started run: choosing its code, creating it and passing its gates."""

from __future__ import annotations

from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING

from grd_jupyter.authoring.authors import Author, Draft, Templates
from grd_jupyter.authoring.claude_author import ClaudeAuthor
from grd_jupyter.claude.client import Claude
from grd_jupyter.errors import GrdError, choices
from grd_jupyter.execution.kernel import pool
from grd_jupyter.execution.runner import Control
from grd_jupyter.execution.source import Cell, Source, load_notebook, load_script
from grd_jupyter.loop import auto, decisions, resume
from grd_jupyter.runs import background, baselines, claude_review, execute, manual
from grd_jupyter.runs.create import Request, check_baselines, create_run
from grd_jupyter.runs.reuse import last_of_its_chain, stored_run
from grd_jupyter.study.objective import Objective
from grd_jupyter.study.records import Run
from grd_jupyter.study.store import Store

if TYPE_CHECKING:
    from grd_jupyter.commands.research import ResearchOptions


def run_experiment(
    store: Store,
    options: ResearchOptions,
    folder: Path,
    control: Control,
    claude: Claude | None,
    *,
    detach: bool,
    reuse: bool,
) -> tuple[str, Future[None] | None]:
    """Returns the last run, and its work if that goes on in a thread. A cell of code runs in `folder`.

    With `reuse`, a stored run takes the place of one that would only repeat it.
    """
    if options.collect:
        if claude and claude.dry_run:
            raise GrdError("--collect and --dry-run cannot be used together. Give one of them.")
        manual.collect(store, options.collect)
        return options.collect, None
    objective = store.objective()
    store.settings()  # a mistake in them must refuse the run now, not after it has been paid for
    if (path := options.notebook or options.script) and not options.manual:
        pool.prepare_for(path)
    author = ClaudeAuthor(store, objective, claude, options.description) if claude else Templates(store, objective)
    request = _request(store, objective, options, folder, author, claude)
    work = None
    if reuse and (stored := stored_run(store, request)) and not (options.yes and stored.status == "pending"):
        last = last_of_its_chain(store, stored) if options.auto else stored
        if not (options.auto and last.recipe and store.state().runs[last.name].gate == "revision"):  # else it can go on
            return last.name, None

    def launch(request: Request) -> Run:
        nonlocal work
        run = create_run(store, request)
        if request.continues and store.state().runs[request.continues].gate == "revision":
            with store.never_left_running(run.name):
                decisions.decide(store, request.continues, "revise", f"continued as {run.name}", gate="revision")
        for gate in run.gates if options.yes else ():
            decisions.decide(store, run.name, "approve", "--yes", gate=gate, source=request.source)
        if options.manual:
            manual.prepare(store, run, request.source)
        elif options.yes or not run.gates:
            work = start(store, run.name, request.source, control, claude, detach=detach)
        return store.run(run.name)

    name = auto.run_until_done(store, request, author, launch, control) if options.auto else launch(request).name
    return name, work


def start(
    store: Store, name: str, source: Source, control: Control, claude: Claude | None = None, *, detach: bool
) -> Future[None] | None:
    """Execute a run that nothing stands before. Returns the work if it goes on in a thread."""
    run = store.run(name)
    if not run.background:
        execute.execute_run(store, run, source, control, claude)
        if run.mends:
            from grd_jupyter.fixing import by_claude

            by_claude.conclude(store, name, source)
    elif detach:
        background.detach(store, name)
    else:
        return background.in_thread(lambda: execute.execute_run(store, run, source, control, claude))
    return None


def _request(
    store: Store, objective: Objective, options: ResearchOptions, folder: Path, author: Author, claude: Claude | None
) -> Request:
    earlier = None
    if options.from_archive:
        earlier = resume.named(store, options.from_archive)
    elif options.resume:
        earlier = resume.named(store, options.run) if options.run else resume.latest(store, objective)
    if claude and claude.dry_run and (options.baseline or options.write):
        raise GrdError("Claude has no part in a baseline or in --write, so a dry run has nothing to show.")
    draft = _given(store, objective, options, folder)
    if draft is None and claude and not claude.dry_run:  # refuse before any tokens are spent
        if options.manual:
            raise GrdError("Code that Claude writes must be approved here first. Leave out --manual or --claude.")
        if not options.auto:
            nothing = Source((), store.root)
            check_baselines(
                store,
                Request(
                    nothing,
                    "",
                    "experiment",
                    objective,
                    objective.data,
                    parameters=dict(options.parameters or {}),
                    skip_baseline=options.skip_baseline,
                ),
            )
    draft = draft or (resume.next_draft(store, earlier, author) if earlier else author.write())
    if claude:
        claude_review.preview(store, claude, objective, draft.source)
    request = Request(
        draft.source,
        description=draft.description,
        kind="baseline" if options.baseline else "experiment",
        objective=objective,
        columns=objective.data,
        parameters=dict(options.parameters or {}),
        options=options,
        baseline=options.baseline,
        skip_baseline=options.skip_baseline,
        iteration=options.iteration,
        timeout=options.timeout,
        manual=options.manual,
        unattended=options.auto,
        probes=options.probes,
        claude=bool(claude) and not options.baseline,
    ).of(draft, str(options.description or options.baseline or ""))
    if earlier and options.from_archive:
        if not options.auto:
            check_baselines(store, request)  # a refusal must leave the run in the archive
        resume.restore(store, earlier.name)
    return resume.continuation_of(store, earlier, request) if earlier else request


def _given(store: Store, objective: Objective, options: ResearchOptions, folder: Path) -> Draft | None:
    if options.notebook:
        return Draft(load_notebook(options.notebook), options.notebook.stem)
    if options.script:
        return Draft(load_script(options.script), options.script.stem)
    if options.code is not None:
        return Draft(Source((Cell(options.code),), folder), "experiment")
    if options.write:
        return Templates(store, objective).save(options.write)
    if options.baseline is None:
        return None
    if options.baseline not in baselines.BUILT_IN:
        raise GrdError(
            f"{options.baseline} is not a built-in baseline, so it needs its code: add --notebook PATH. "
            + choices(options.baseline, baselines.BUILT_IN)
        )
    return Templates(store, objective).baseline(options.baseline)
