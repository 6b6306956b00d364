import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grd_jupyter import GrdError
from grd_jupyter.eval_plans import parser
from grd_jupyter.eval_plans.blocks import cells, split_lines
from grd_jupyter.eval_plans.document import CheckOutcome
from grd_jupyter.eval_plans.results import fill

BEFORE = """\
\ufeff# Evaluation Plan: Phase 3
## Level 1
### S1: One\t
- **Command:** `true`
### S2: Two
## Level 3
### D1: Live — DEFER-03-01
## Risks
| Item | Status |
|---|---|
| DEFER-03-01 | open |
## Results Template
"""
TABLE = "| Check | Status | Output | Notes |\n|---|---|---|---|\n"
AFTER = "## Evaluation Confidence\nLOW  "


def filled(row, *outcomes):
    text = BEFORE + TABLE + row + "\n" + AFTER
    for outcome in outcomes:
        text = fill(text, [outcome])
    return text.removeprefix(BEFORE + TABLE).removesuffix("\n" + AFTER)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.lists(st.sampled_from(["|", "\n## A\n", "`", "<!--", "<br>", "\\", "```"]) | st.text(max_size=3)).map("".join),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", TABLE, TABLE + "| S1: One | [PASS/FAIL] | | |\n"]),
)
def test_only_the_results_change_whatever_was_printed(output, ending, table):
    before, table, after = (part.replace("\n", ending) for part in (BEFORE, table, AFTER))
    statuses = {"S1": "PASS", "S2": "FAIL", "DEFER-03-01": "PENDING"}
    outcomes = [CheckOutcome(id=key, status=status, actual=output, note=output) for key, status in statuses.items()]
    text = fill(before + table + after, outcomes)
    assert text.startswith(before) and text.endswith(after) and text.count("\n") == text.count(ending)
    assert parser.parse(text, "").checks == parser.parse(before + after, "").checks
    rows = [cells(line) for line in split_lines(text[len(before) :]) if line.startswith(("| S", "| DEFER"))]
    assert [(len(row), row[2] if row[0] == "DEFER-03-01" else row[1]) for row in rows] == [
        (4, status) for status in statuses.values()
    ]
    assert fill(text, outcomes) == text


@pytest.mark.parametrize("row", ["| S1 | PASS/FAIL | [output] | - |", "| S1 | FAIL | a | b | old |", "| S1 | [ ] |"])
def test_placeholders_and_old_results_are_replaced(row):
    assert filled(row, CheckOutcome(id="S1", status="PASS", actual="x|y", note="new")) == r"| S1 | PASS | x\|y | new |"


def test_a_persons_note_outlasts_every_run():
    runs = [CheckOutcome(id="S1", status=status, note=status.lower()) for status in ("PENDING", "FAIL", "PASS")]
    assert filled("| S1 | PASS/FAIL | | Needs a GPU |", *runs) == "| S1 | PASS | | Needs a GPU <br> pass |"
    assert filled("| S1 | | | |", *runs) == "| S1 | PASS | | pass |"


def test_a_plan_without_results_gains_them_at_its_end():
    plan = "## Level 1\n### S1: One"
    assert fill(plan, [CheckOutcome(id="S1", status="PASS")]).startswith(
        plan + "\n\n## Results\n\n### Sanity Results\n"
    )
    with pytest.raises(GrdError, match="no check S2"):
        fill(plan, [CheckOutcome(id="S2", status="PASS")])
