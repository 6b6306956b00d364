import re
from pathlib import Path

import pytest

from grd_jupyter.eval_plans import parser, rules

DOCS = Path(__file__).parents[2] / "docs"
PLAN = re.search(r"(?s)```markdown\n(.*?)```", (DOCS / "eval-format.md").read_text(encoding="utf-8"))[1]


def broken(text):
    lines = text.split("\n")
    return [(each.rule, lines[each.line - 1]) for each in rules.check(parser.parse(text, "03-EVAL.md"))]


def test_the_documented_plan_breaks_no_rule():
    assert broken(PLAN) == []


@pytest.mark.parametrize(
    ("old", "new", "rule", "on_line"),
    [
        ("F1 on a sample", "Training loss", "invalid_proxy", "### P1"),
        ("F1 on a sample", "F1 and train_accuracy", "invalid_proxy", "### P1"),
        ("F1 on a sample", "Parameter count", "invalid_proxy", "### P1"),
        ("F1 on a sample", "Visual inspection of one image", "invalid_proxy", "### P1"),
        ("F1 on a sample", "F1 on different data than the paper", "invalid_proxy", "### P1"),
        ("It ranked last year's models as the full set did.", "It's standard", "proxy_evidence", "Evidence"),
        ("metric:** MEDIUM", "metric:** some", "proxy_correlation", "Correlation"),
        ("Rare classes", "TBD", "proxy_blind_spots", "Blind spots"),
        ("Validated:** No", "Validated:** Yes", "proxy_validated", "Validated"),
        ("Confirms:** P1", "Confirms:** P2", "unknown_proxy", "Confirms"),
        (" — DEFER-03-01", "", "defer_id", "### D1"),
        ("DEFER-03-01", "DEFER-02-01", "defer_id", "### D1"),
        ("- **Fallback:**", "- **Aside:**", "deferred_fallback", "### D1"),
        ("phase-05-integration", "[phase]", "deferred_validates_at", "Validates at"),
        ("`python sample.py`", "see the plan", "command_missing", "Command"),
        ("`python sample.py`", "`a` and `b`", "several_commands", "Command"),
        ("| S3 | Repeats", "| A3 | Repeats", "wrong_tier", "| A3"),
        ("| S3 | Repeats", "\nRepeats", "too_few_sanity", "## Level 1"),
        ("The model has only one part.", "None", "empty_tier", "## Ablation"),
        ("## Baselines", "## Other", "section_missing", "# Evaluation Plan"),
        ("## Level 2: Proxy Metrics", "## Other", "tier_missing", "# Evaluation Plan"),
        ("MEDIUM, since", "Fine, since", "confidence", "## Evaluation Confidence"),
    ],
)
def test_each_fault_is_named_on_its_line(old, new, rule, on_line):
    assert old in PLAN
    ((found, line),) = broken(PLAN.replace(old, new))
    assert found == rule and on_line in line
    assert f"`{rule}`" in (DOCS / "eval-planning.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["Validation loss, not training loss", "Gap between held-out and training accuracy"])
def test_a_mention_of_training_is_not_a_fault(name):
    assert broken(PLAN.replace("F1 on a sample", name)) == []


def test_a_defer_id_is_used_once():
    item = PLAN[PLAN.index("### D1") : PLAN.index("## Ablation")]
    assert [rule for rule, _ in broken(PLAN.replace(item, item + item.replace("D1", "D2")))] == ["defer_id_repeated"]
