"""The rules that `eval_plan --check` holds a plan to. docs/eval-planning.md lists them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from grd_jupyter.eval_plans.document import LETTERS, Check, EvalPlan, SectionKind, Tier, Violation

MIN_SANITY = 3
HEADINGS: dict[SectionKind, str] = {
    "sanity": "Level 1: Sanity Checks",
    "proxy": "Level 2: Proxy Metrics",
    "deferred": "Level 3: Deferred Validations",
    "ablation": "Ablation Plan",
    "baselines": "Baselines",
    "results": "Results Template",
    "confidence": "Evaluation Confidence",
}
REQUIRED: dict[Tier, dict[str, tuple[str, str]]] = {
    "sanity": {
        "expected": ("Expected", "what a passing run gives, such as `exit 0`"),
        "failure_means": ("Failure means", "what is wrong if it fails"),
    },
    "proxy": {
        "expected": ("Target", "a value with its direction, such as `f1 >= 0.8`"),
        "evidence": ("Evidence", "the paper or the reasoning that ties it to the real metric"),
        "correlation": ("Correlation with full metric", "HIGH, MEDIUM or LOW"),
        "blind_spots": ("Blind spots", "what it cannot see"),
    },
    "deferred": {
        "why_deferred": ("Why deferred", "what is missing now"),
        "validates_at": ("Validates at", "the phase or the event that settles it"),
        "depends_on": ("Depends on", "what must exist first"),
        "expected": ("Target", "the value it must reach"),
        "risk": ("Risk if unmet", "what a failure would cost"),
        "fallback": ("Fallback", "what you will do then"),
    },
    "ablation": {"expected": ("Expected impact", "how the result should change")},
}
INVALID_PROXIES = [
    (
        r"\btrain(?:ing)?(?:[ _-]set)?[ _/-](?:loss|error|accuracy|acc|score)\b|\bloss on (?:the )?train",
        "training loss or a training score, which overfitting also improves",
        "Measure on held-out data",
    ),
    (
        r"\bparam(?:eter)?s?[ _-]count\b|\bnumber of (?:\w+ )?parameters\b|\b(?:n|num)_param(?:eter)?s\b",
        "a parameter count, which predicts neither speed nor quality",
        "Measure time or memory",
    ),
    (
        r"\bvisual(?:ly)?[ -](?:inspect|check)|\beyeball|\bby eye\b|\blook at (?:one|a single)\b",
        "visual inspection, which nobody can repeat",
        "Compute a metric over a fixed sample",
    ),
    (
        r"\bdifferent data(?:set)? (?:than|from) (?:what )?the paper",
        "a number from other data than the paper's, so the two cannot be compared",
        "Use the paper's data or a baseline of your own",
    ),
]
NOT_THE_METRIC = r"\b(?:not|never|than|instead of|unlike|vs\.?|versus|minus|gap|between)\b[^.;]{0,35}$"
PLACEHOLDER = re.compile(r"\[[^\]\d]*\]|tbd|todo|n/?a|none|[-—–?.…]*", re.I)
GRADE = re.compile(r"\b(?:high|medium|low|direct)\b", re.I)
BOILERPLATE = re.compile(r"#|\W*(?:purpose|important|sanity gate)\b", re.I)


def check(plan: EvalPlan) -> list[Violation]:
    """Every broken rule, in line order."""
    found = [*_sections(plan), *_defer_ids(plan)]
    for item in plan.checks:
        found += [*_fields(item), *_commands(item), *_references(item, plan)]
        if item.tier == "proxy":
            found += _proxy(item)
    return sorted(found, key=lambda violation: violation.line)


def _broken(rule: str, line: int, message: str, fix: str) -> Violation:
    return Violation(rule=rule, line=line, message=message, fix=fix)


def is_blank(text: str) -> bool:
    return PLACEHOLDER.fullmatch(text.strip("`*_. ")) is not None


def _sections(plan: EvalPlan) -> Iterator[Violation]:
    for kind, heading in HEADINGS.items():
        section = plan.section(kind)
        if section is None:
            rule = "tier_missing" if kind in ("sanity", "proxy", "deferred") else "section_missing"
            yield _broken(rule, 1, f"There is no {heading} section.", f"Add `## {heading}`. If it is empty, say why.")
        elif kind in LETTERS and not any(item.tier == kind for item in plan.checks) and not _says_why(section.text):
            message = f"{heading} is empty and does not say why."
            yield _broken("empty_tier", section.start, message, "Add a check, or `**Rationale:**` and the reason.")
        elif kind == "baselines" and not section.text.strip():
            yield _broken(
                "section_missing", section.start, "Baselines is empty.", "List them, or say why there are none."
            )
        elif kind == "confidence" and not GRADE.search(section.text.replace("HIGH/MEDIUM/LOW", "")):
            yield _broken("confidence", section.start, "No confidence is stated.", "Say HIGH, MEDIUM or LOW, and why.")
    count = sum(item.command is not None for item in plan.tier("sanity"))
    if count < MIN_SANITY:
        line = sanity.start if (sanity := plan.section("sanity")) else 1
        message = f"A plan needs at least {MIN_SANITY} sanity checks with commands, and this has {count}."
        yield _broken("too_few_sanity", line, message, "Check shape, range and NaN, crashes, speed or determinism.")


def _says_why(text: str) -> bool:
    for line in text.splitlines():
        reason = re.sub(r"^\W*(?:rationale|reason)\W*?:\W*? |^\W*no(?:ne| \w+ \w+)\b\W*", "", line.strip(), flags=re.I)
        if (
            not BOILERPLATE.match(line)
            and not line.startswith("|")
            and not is_blank(reason)
            and len(reason.split()) > 1
        ):
            return True
    return False


def _fields(item: Check) -> Iterator[Violation]:
    for field, (label, content) in REQUIRED[item.tier].items():
        if is_blank(getattr(item, field)):
            message = f'{item.id} has no "{label}".'
            yield _broken(f"{item.tier}_{field}", item.line_of(field), message, f"Add `- **{label}:**` with {content}.")
    if not item.id.startswith(letter := LETTERS[item.tier]):
        message = f"{item.id} is among the {item.tier} checks."
        yield _broken("wrong_tier", item.line, message, f"Move it, or start its id with {letter}.")


def _commands(item: Check) -> Iterator[Violation]:
    if item.tier != "deferred" and item.command is None and not item.parameters:
        fix = "Add `- **Command:**` with the exact command in backticks or a bash block"
        fix += ", or `- **Parameters:**` with `-p NAME=VALUE`." if item.tier == "ablation" else "."
        yield _broken("command_missing", item.line_of("command"), f"{item.id} has no command that can be run.", fix)
    if item.further_commands:
        message = f"{item.id} has several commands, and only the first is run."
        yield _broken("several_commands", item.line_of("command"), message, "Join them with &&, or split the check.")


def _proxy(item: Check) -> Iterator[Violation]:
    for pattern, what, instead in INVALID_PROXIES:
        for field in ("name", "what", "how", "expected"):
            text = getattr(item, field)[:2000]
            before = (text[: found.start()] for found in re.finditer(pattern, text, re.I))
            if not all(re.search(NOT_THE_METRIC, words, re.I) for words in before):
                fix = f"{instead}, or remove it and say why there is no proxy."
                yield _broken("invalid_proxy", item.line_of(field), f"{item.id} uses {what}.", fix)
                break
    if not is_blank(item.correlation) and not (GRADE.search(item.correlation) or re.search(r"\.\d", item.correlation)):
        message = f"{item.id} does not say how strong the correlation is."
        yield _broken("proxy_correlation", item.line_of("correlation"), message, "Write HIGH, MEDIUM, LOW or a number.")
    appeal = r"(?:because )?(?:it(?:'s| is) )?(?:a |the )?(?:standard|common|popular|widely used)(?: \w+)?\.?"
    if re.fullmatch(appeal, item.evidence, re.I):
        message = f"{item.id} gives custom as its only evidence."
        yield _broken("proxy_evidence", item.line_of("evidence"), message, "Cite what ties it to the real metric.")
    if re.match(r"\W*(?:yes|true|validated)\b", item.validated, re.I):
        message = f"{item.id} calls itself validated, which only a deferred check can establish."
        fix = f"Write `No`, and add `- **Confirms:** {item.id}` to the deferred check."
        yield _broken("proxy_validated", item.line_of("validated"), message, fix)


def _references(item: Check, plan: EvalPlan) -> Iterator[Violation]:
    proxies = {proxy.id for proxy in plan.tier("proxy")}
    if unknown := [proxy for proxy in item.confirms if proxy not in proxies]:
        message = f"{item.id} confirms {', '.join(unknown[:10])}, which this plan does not have."
        yield _broken("unknown_proxy", item.line_of("confirms"), message, "Name a proxy of this plan.")


def _defer_ids(plan: EvalPlan) -> Iterator[Violation]:
    seen: dict[str, Check] = {}
    form = f"DEFER-{plan.phase or 'PHASE'}-NN"
    for item in plan.tier("deferred"):
        parts = re.fullmatch(r"DEFER-(\d+(?:\.\d+)?)-\d{2,}", item.defer_id or "")
        if item.defer_id is None:
            yield _broken("defer_id", item.line, f"{item.id} has no DEFER id.", f"End its heading with `— {form}`.")
        elif item.defer_id in seen:
            message = f"{item.defer_id} is already the id of {seen[item.defer_id].id}, line {seen[item.defer_id].line}."
            yield _broken("defer_id_repeated", item.line, message, "Give it the next free number.")
        elif parts is None:
            yield _broken("defer_id", item.line, f"{item.defer_id} is not of the form {form}.", "Rename it.")
        elif plan.phase and parts[1].lstrip("0") != plan.phase.lstrip("0"):
            fix = f"Use {form}, and add `- **Resolves:** {item.defer_id}` if this check settles that item."
            yield _broken("defer_id", item.line, f"{item.defer_id} belongs to another phase than {plan.phase}.", fix)
        if item.defer_id:
            seen.setdefault(item.defer_id, item)
