"""A designed plan as text, sealed so that a later edit can be told from what we wrote."""

from __future__ import annotations

import hashlib
import re
from typing import TYPE_CHECKING

from grd_jupyter.eval_plans import notes, parser, phases, planner, proxies, rules, webmcp
from grd_jupyter.reports.render import fenced, markdown_text, render
from grd_jupyter.study.files import relative
from grd_jupyter.study.records import now
from grd_jupyter.study.systems import quoted

if TYPE_CHECKING:
    from grd_jupyter.eval_plans.opinion import PlanOpinion

_SEAL = "<!-- grd:as-written "


def _sealed(text: str) -> str:
    return f"{text}{_SEAL}{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:16]} -->\n"


def is_unedited(text: str) -> bool:
    return text == _sealed(text.rpartition(_SEAL)[0])


def undated(text: str) -> str:
    return re.sub(r"(?m)^\*\*Designed:.*", "", text.rpartition(_SEAL)[0])


def _code(text: str) -> str:
    return f"\n\n{fenced(text, 'bash')}\n" if re.search("[`\n]", text) else f"`{text}`"


def _target(text: str) -> str:
    """A comparison sign stays as it is, so that `eval_run` can read it. It cannot start a tag."""
    return re.sub(r"&lt;(?=[ =\d.-])", "<", markdown_text(text)).replace("&gt;", ">")


def write(context: planner.PhaseContext, opinion: PlanOpinion | None = None, no_opinion: str = "") -> str:
    """A proxy from the notes that breaks a rule, as training loss does, is turned down like one without evidence."""
    found, refused = proxies.find(context.notes, context.objective, can_run=context.experiment is not None)
    store, phase = context.store, context.phase
    files = notes.files_modified(context.notes)
    ablations, not_runnable = planner.ablations(context)
    goals = planner.goals(context)
    values = {
        "code": _code,
        "target": _target,
        "command": planner.command,
        "context": context,
        "run_it": quoted("grd", "eval_run", relative(phase.plan, store.root)),
        "date": now()[:10],
        "sanity": list(planner.sanity(context)),
        "goals": goals,
        "mapping": list(planner.mapping(context)),
        "due": phases.validating(store.planning, phase),
        "ablations": ablations,
        "not_runnable": not_runnable,
        "baselines": list(planner.baseline_rows(context)),
        "front_end": any(map(webmcp.is_front_end, files)),
        "webmcp": store.settings().webmcp,
        "pages": webmcp.pages(files),
        "opinion": opinion,
        "no_opinion": no_opinion,
    }
    while True:
        confirming = [planner.confirming(proxy, goals) for proxy in found]
        text = render("EVAL.md.j2", proxies=found, refused=refused, confirming=confirming, **values)
        plan = parser.parse(text, phase.plan.name)
        broken = {violation.line: violation.message for violation in rules.check(plan)}
        for proxy, check in zip(found, plan.tier("proxy"), strict=True):
            if lines := broken.keys() & {check.line, *dict(check.field_lines).values()}:
                found.remove(proxy)
                refused.append(f"{proxy.name} ({proxy.source}): {broken[min(lines)].replace(check.id, 'it', 1)}")
                break
        else:
            return _sealed(text)
