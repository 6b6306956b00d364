"""Claude as a second Critic."""

from __future__ import annotations

import contextlib
from typing import Any

from pydantic import BaseModel, Field

from grd_jupyter.authoring import claude_context, data_report
from grd_jupyter.claude.client import Claude
from grd_jupyter.critic.context import Context
from grd_jupyter.errors import BadReply, NoReply
from grd_jupyter.execution import snapshot
from grd_jupyter.execution.source import Source
from grd_jupyter.study import exchanges
from grd_jupyter.study.exchanges import Review, Weakness
from grd_jupyter.study.files import read_record, write_record
from grd_jupyter.study.objective import Objective
from grd_jupyter.study.records import Confidence, Critique, Run, Site, Verdict
from grd_jupyter.study.secrets import Redactor
from grd_jupyter.study.store import Store

_RECORD = "review.json"


class Remark(BaseModel):
    problem: str
    fix: str
    blocking: bool = Field(description="Whether the result cannot be believed until this is settled.")
    quote: str = Field(description="One line of the code, copied exactly; empty if no line is at fault.")
    columns: list[str] = Field(description="The data's columns that it concerns.")


class ReviewAnswer(BaseModel):
    strengths: list[str]
    weaknesses: list[Remark]
    recommendations: list[str]
    summary: str = Field(description="Your conclusion and the evidence for it, in a few sentences for the user.")
    verdict: Verdict
    confidence: Confidence


def reviewer(store: Store, run: Run) -> Claude | None:
    """For a run that is taken up again after the command that made it has ended."""
    return Claude(store.settings().claude) if run.claude else None


def stored(store: Store, name: str) -> Review | None:
    path = store.folder(name) / _RECORD
    return read_record(path, Review) if path.exists() else None


def preview(store: Store, claude: Claude, objective: Objective | None, source: Source) -> None:
    """In a dry run, stop with the request as far as it is known before the code has run."""
    if claude.dry_run:
        later = "(the metrics, and what the checks found, once the code has run)"
        report = data_report.report_of(store, objective.data.path if objective else None)
        material = {
            "objective": claude_context.objective(objective),
            "code": claude_context.code(source),
            "result": later,
            "data_report": claude_context.data(report, claude.settings.share_data),
        }
        claude.ask("critic", ReviewAnswer, material, keep=store.planning / exchanges.FOLDER)


def review(store: Store, claude: Claude, context: Context, observed: Critique) -> None:
    run, share = context.run, claude.settings.share_data
    source, modules = snapshot.load(store, run), claude_context.modules(store, run)
    material = {
        "objective": claude_context.objective(run.objective),
        "code": claude_context.code(source),
        "imported_modules": modules,
        "result": claude_context.result(store, run, observed, share),
        "evidence": _evidence(context),
        "data_report": claude_context.data(data_report.report_of(store, run.data[0].path if run.data else None), share),
        "earlier_critiques": claude_context.earlier(store, run, share),
    }
    try:
        answer = claude.ask("critic", ReviewAnswer, material, keep=store.folder(run.name) / exchanges.FOLDER)
    except (NoReply, BadReply) as error:
        earlier = stored(store, run.name)
        if earlier and earlier.outcome == "given" and isinstance(error, NoReply):
            raise NoReply(f"{error} Its earlier review of {run.name} stands.") from error
        given = Review(outcome="absent" if isinstance(error, NoReply) else "malformed", cause=str(error))
    else:
        weaknesses = []
        for remark in answer.weaknesses:
            with contextlib.suppress(LookupError):
                site = _site(source, modules, remark.quote) if remark.quote.strip() else None
                weaknesses.append(
                    Weakness(
                        message=remark.problem,
                        fix=remark.fix,
                        blocking=remark.blocking,
                        site=site,
                        columns=tuple(remark.columns),
                    )
                )
        given = Review(
            outcome="given",
            weaknesses=tuple(weaknesses),
            misquoted=len(answer.weaknesses) - len(weaknesses),
            reasoning=answer.summary,
            **answer.model_dump(exclude={"weaknesses", "summary"}),
        )
    write_record(store.folder(run.name) / _RECORD, given)


def _site(source: Source, modules: dict[str, list[str]], quote: str) -> Site:
    """Where the quoted text stands, whatever its spacing. Raises LookupError if nowhere."""
    wanted = "".join(quote.split())
    texts: list[tuple[int | str, list[str]]] = [
        *((at, cell.code.split("\n")) for at, cell in enumerate(source.cells) if cell.kind == "code"),
        *modules.items(),
    ]
    for place, lines in texts:
        squeezed = ["".join(line.split()) for line in lines]
        if (start := "".join(squeezed).find(wanted)) >= 0:
            number = next(n for n in range(1, len(lines) + 1) if sum(map(len, squeezed[:n])) > start)
            if isinstance(place, int):
                return source.site(place, number)
            return Site(file=place, line=number, code=Redactor()(lines[number - 1].strip()))
    raise LookupError(quote)


def _evidence(context: Context) -> dict[str, Any]:
    """Counts and names from the trace, never its labels or predictions."""
    trace = context.trace
    fits = dict.fromkeys(f"{fit.name} on {len(trace.tables[fit.rows])} rows, {fit.site}" for fit in trace.fits)
    return {
        "splits": list(dict.fromkeys(f"{each.name}, {len(each.folds)} folds, {each.site}" for each in trace.splits))[
            :20
        ],
        "fits": list(fits)[:40],
        "columns": [
            {"target": facts.target, "features": facts.features[:300]}
            for facts in (context.evidence.screens if context.evidence else ())
        ],
        "not_observed": context.unobserved,
    }
