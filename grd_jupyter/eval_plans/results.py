"""Writing outcomes into the results tables of an EVAL.md.

Under `## Results Template`: `### Sanity Results` (Check, Status, Output, Notes), `### Proxy Results` (Metric, Target,
Actual, Status, Notes), `### Ablation Results` (Condition, Expected, Actual, Conclusion) and `### Deferred Status` (ID,
Metric, Status, Validates At). Rows are keyed `S1`, `S1: name` or by DEFER id. Missing rows and tables are added.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import get_args

from grd_jupyter.errors import GrdError
from grd_jupyter.eval_plans.blocks import MarkdownTable, cells, raw_cells, scan, split_lines, tables
from grd_jupyter.eval_plans.document import Check, CheckOutcome, DeferredStatus, Status, Tier
from grd_jupyter.eval_plans.labels import DEFER_ID, label_words
from grd_jupyter.eval_plans.parser import CHECK_ID, parse, split_parts
from grd_jupyter.eval_plans.rules import is_blank

NAME = "The plan"
CELL_LENGTH = 300
BREAK = "<br>"
SETTLED = {*get_args(Status), *get_args(DeferredStatus)} - {"PENDING"}
TABLES: dict[Tier, tuple[str, list[str]]] = {
    "sanity": ("Sanity Results", ["Check", "Status", "Output", "Notes"]),
    "proxy": ("Proxy Results", ["Metric", "Target", "Actual", "Status", "Notes"]),
    "ablation": ("Ablation Results", ["Condition", "Expected", "Actual", "Conclusion"]),
    "deferred": ("Deferred Status", ["ID", "Metric", "Status", "Validates At"]),
}
ROLES = {
    **dict.fromkeys(["status", "pass fail", "verdict"], "status"),
    **dict.fromkeys(["actual", "output", "value", "measured", "result"], "actual"),
    **dict.fromkeys(["notes", "note", "conclusion"], "note"),
}
Filled = tuple[Check, CheckOutcome]


def fill(text: str, outcomes: Iterable[CheckOutcome]) -> str:
    """`text` with these outcomes filled in. Pass `path.read_bytes().decode()`, which keeps line endings and a BOM."""
    plan = parse(text, NAME)
    checks = {key: check for check in reversed(plan.checks) for key in (check.defer_id, check.id) if key}
    wanted: dict[str, Filled] = {}
    for outcome in outcomes:
        if outcome.id not in checks:
            raise GrdError(f"The plan has no check {outcome.id}, so it changed while it ran. Run it again.")
        wanted[checks[outcome.id].id] = checks[outcome.id], outcome
    for tier in TABLES:
        if filled := {key: pair for key, pair in wanted.items() if pair[0].tier == tier}:
            text = _fill_tier(text, tier, filled, checks)
    return text


def escape(text: str) -> str:
    """`text` as one table cell that shows it as it is."""
    text = " ".join(re.sub(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f]", "", text).split())
    text = text if len(text) <= CELL_LENGTH else text[:CELL_LENGTH] + "…"
    text = re.sub(r"[\\|*\[\]~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    return text.replace("&", "&amp;").replace("<", "&lt;").replace("`", "&#96;")


def _fill_tier(text: str, tier: Tier, filled: dict[str, Filled], checks: dict[str, Check]) -> str:
    lines = split_lines(text)
    parts = [part for part in split_parts(scan(text, NAME)) if part.kind == "results"]
    blocks = [block for part in parts for block in (part.heading, *part.body)]
    under, title = {}, ""
    for block in blocks:
        title = block.text.lower() if block.kind == "heading" else title
        under[block.line] = title
    missing, home = dict(filled), None
    for table in tables(blocks):
        columns = _columns(table)
        if not any(column in ROLES for column in columns[1:]):
            continue
        keyed = [(row.line - 1, checks.get(_key(row.text))) for row in table.rows]
        if any(check and check.tier == tier for _, check in keyed) or (not home and tier in under[table.header.line]):
            home = table
        for index, check in keyed:
            if check and check.id in filled:
                lines[index] = _refilled(lines[index], columns, filled[check.id][1])
                missing.pop(check.id, None)
    if not missing:
        return "".join(lines)
    if home:
        rows = [_new_row(_columns(home), checks, *pair) for pair in missing.values()]
        return _inserted(lines, home.rows[-1].line if home.rows else home.header.line + 1, rows)

    title, header = TABLES[tier]
    rows = [_new_row([label_words(cell) for cell in header], checks, *pair) for pair in missing.values()]
    added = ["", f"### {title}", "", _row(header), _row(["---"] * len(header)), *rows]
    if not parts:
        return _inserted(lines, len(lines), ["", "## Results", *added])
    end = next(section.end for section in parse(text, NAME).sections if section.start == parts[-1].heading.line)
    while not lines[end - 1].strip():
        end -= 1
    return _inserted(lines, end, added + ([""] if end < len(lines) and lines[end].strip() else []))


def _columns(table: MarkdownTable) -> list[str]:
    columns = [label_words(cell) for cell in cells(table.header.text)]
    return columns if "status" in columns else ["status" if column == "result" else column for column in columns]


def _key(row: str) -> str:
    first = next(iter(cells(row)), "")
    if found := CHECK_ID.match(first):
        return found[1] + found[2]
    return found[0] if (found := DEFER_ID.search(first)) else ""


def _values(columns: list[str], outcome: CheckOutcome) -> dict[int, str]:
    """What goes in which column. A table with no Status column gets the status in front of its note."""
    roles = {ROLES[column]: index for index, column in enumerate(columns) if index and column in ROLES}
    values = {"status": outcome.status, "actual": escape(outcome.actual), "note": escape(outcome.note)}
    if "status" not in roles:
        host = "note" if "note" in roles else "actual"
        values[host] = ": ".join(filter(None, [outcome.status, values[host]]))
    return {index: values[role] for role, index in roles.items()}


def _refilled(line: str, columns: list[str], outcome: CheckOutcome) -> str:
    row = line.rstrip("\r\n")
    pieces = raw_cells(row)
    before = [] if pieces[0].strip() else [pieces.pop(0)]
    after = [pieces.pop()] if not pieces[-1].strip() else []
    values = _values(columns, outcome)
    # Spare cells come from unescaped pipes: in old output, or in a target that comes before it.
    if (spare := len(pieces) - len(columns)) > 0:
        split = next((n for n, c in enumerate(columns) if c in ("target", "expected", "output", "actual")), 0)
        pieces[split : split + spare + 1] = ["|".join(pieces[split : split + spare + 1])]
    pieces += [" "] * (len(columns) - len(pieces))
    note = max((index for index in values if ROLES[columns[index]] == "note"), default=None)
    if note is not None:
        own = _persons_note(pieces[note], [pieces[index] for index in values])
        if own or (outcome.status == "PENDING" and values[note]):  # else the next run would take it for a person's
            values[note] = f"{own} {BREAK} {values[note]}".strip()
    for index, value in values.items():
        pieces[index] = f" {value} " if value else " "
    if not after and not pieces[-1].strip():
        after = [""]
    return "|".join(before + pieces + after) + line[len(row) :]


def _persons_note(note: str, row: list[str]) -> str:
    """What a person wrote: all of the note before the first run, and after it what precedes the break."""
    if BREAK in note:
        return note.rpartition(BREAK)[0].strip()
    was_run = any(cell.strip().partition(":")[0] in SETTLED for cell in row)
    return "" if was_run or is_blank(note) or note.strip() == "unvalidated" else note.strip()


def _new_row(columns: list[str], checks: dict[str, Check], check: Check, outcome: CheckOutcome) -> str:
    described = {"target": check.expected, "expected": check.expected, "validates at": check.validates_at}
    row = [escape(check.name if column in ("metric", "check") else described.get(column, "")) for column in columns]
    row[0] = check.defer_id if check.defer_id and checks[check.defer_id] is check else check.id
    return _refilled(_row(row), columns, outcome)


def _row(values: list[str]) -> str:
    return "|" + "|".join(f" {value} " if value else " " for value in values) + "|"


def _inserted(lines: list[str], after: int, added: list[str]) -> str:
    ending = lines[0][len(lines[0].rstrip("\r\n")) :] or "\n"
    head = "".join(lines[:after])
    closed = "" if head.endswith(("\n", "\r")) else ending
    return head + closed + "".join(line + ending for line in added) + "".join(lines[after:])
