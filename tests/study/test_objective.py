"""OBJECTIVE.md as people type it."""

import math

import pytest
from helpers import logs, write_data
from hypothesis import given, settings
from hypothesis import strategies as st

from grd_jupyter import GrdError, Study
from grd_jupyter.study.objective import compare
from grd_jupyter.study.objective_file import EXAMPLE, parse_objective

YAML = """\
metrics:
  - name: roc_auc
    threshold: 0.8
    comparison: greater_than
    weight: 0.6
  - name: brier
    threshold: 0.2
    comparison: less_than
evaluation:
  strategy: k-fold
  k_folds: 5
data:
  path: data/visits.csv
  target: returned
falsification:
  - {metric: roc_auc, comparison: less_than, threshold: 0.55}
"""
TITLE = "# Hypothesis: Visits predict a return\n"
PROSE = """
## Baselines

| Name | Type | Expected | Citation | Status |
|------|------|----------|----------|--------|
| majority_class | own_implementation | 0.5 | - | pending |
| published | literature_citation | 0.78 | A report | cited |

## Falsification criteria

- The gain vanishes on new clinics
"""
TEXT = f"---\n{YAML}---\n{TITLE}{PROSE}"


def test_every_part_is_read():
    objective = parse_objective(TEXT)
    assert objective.hypothesis == "Visits predict a return"
    assert [(metric.name, metric.goal) for metric in objective.metrics] == [("roc_auc", "≥ 0.8"), ("brier", "≤ 0.2")]
    assert objective.weights == {"roc_auc": 0.6, "brier": pytest.approx(0.4)}
    assert (str(objective.evaluation), objective.evaluation.random_state) == ("k-fold, 5 folds", 42)
    assert (objective.data.path, objective.data.target) == ("data/visits.csv", "returned")
    assert [(b.name, b.literature, b.expected) for b in objective.baselines] == [
        ("majority_class", False, 0.5),
        ("published", True, 0.78),
    ]
    assert list(map(str, objective.falsification)) == ["roc_auc ≤ 0.55"]
    assert objective.criteria_in_prose == ("The gain vanishes on new clinics",)
    assert parse_objective(EXAMPLE).primary.name == "roc_auc"


SAME = {
    "crlf": TEXT.replace("\n", "\r\n"),
    "bom": "\ufeff" + TEXT,
    "blank lines first": "\n\n" + TEXT,
    "yaml after the title": f"{TITLE}\n---\n{YAML}---\n{PROSE}",
    "yaml in a code block": f"{TITLE}\n```yaml\n{YAML}```\n{PROSE}",
    "bare yaml": f"{TITLE}\n{YAML}{PROSE}",
    "bare yaml with a comment": f"{TITLE}\n{YAML.replace('data:', '# where it is' + chr(10) + 'data:')}{PROSE}",
    "hypothesis section": f"---\n{YAML}---\n## Hypothesis\n\nVisits predict\na return\n{PROSE}",
    "bare symbols": TEXT.replace("greater_than", ">=").replace("less_than", "<="),
    "quoted symbols": TEXT.replace("greater_than", '">="').replace("less_than", "≤"),
    "words": TEXT.replace("greater_than", "Greater Than"),
    "k-fold-cv": TEXT.replace("strategy: k-fold", "strategy: k-fold-cv"),
    "KFold": TEXT.replace("strategy: k-fold", "strategy: KFold").replace("k_folds", "k"),
    "percent": TEXT.replace("0.8", "80%").replace("0.78", "78%"),
    "windows path": TEXT.replace("data/visits", "data\\visits"),
    "no-break spaces": TEXT.replace("  ", "\xa0\xa0"),
    "emphasis": TEXT.replace("| majority_class", "| **majority_class**").replace("Hypothesis:", "**Hypothesis:**"),
    "commented-out baseline": TEXT.replace("| published", "<!-- | old | own | 1 | - | - | -->\n| published"),
    "other keys": TEXT.replace("metrics:", "created: 2024-01-01\nmetrics:"),
}


@pytest.mark.parametrize("form", SAME)
def test_what_people_type_means_the_same(form):
    assert parse_objective(SAME[form]) == parse_objective(TEXT)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("right", "wrong", "line", "said"),
    [
        ("greater_than", "bigger", 5, "Choose from: greater_than, less_than, equal_to"),
        ("strategy: k-fold", "strategy: k-flod", 11, "Did you mean k-fold? Choose from: holdout, k-fold, stratified"),
        ("threshold: 0.8", "treshold: 0.8", 4, "Did you mean threshold?"),
        ("threshold: 0.8", "threshold: high", 4, "valid number"),
        ("threshold: 0.8", "threshold: yes", 4, "number"),
        ("threshold: 0.8", "threshold: 0,8", 4, "decimal point"),
        ("threshold: 0.8", "threshold: .nan", 4, "finite"),
        ("    threshold: 0.2\n", "", 7, "threshold is missing"),
        ("name: brier", "name: roc_auc", 7, "listed twice"),
        ("weight: 0.6", "weight: 1.6", 2, "add up to 1.6"),
        ("k_folds: 5", "k_folds: 1", 12, "greater than or equal to 2"),
        ("k_folds: 5", "strategy: holdout", 12, "given twice"),
        ("  k_folds", "\tk_folds", 12, "Indent with spaces"),
        ("evaluation:", "evalution:", 10, "Did you mean evaluation?"),
        ("strategy: k-fold", "strategy: group-k-fold", 11, "needs groups"),
        ("0.78", "good", 26, "one number"),
        ("returned", "!!python/name:os.getcwd", 15, "not valid YAML"),
    ],
)
def test_a_mistake_gets_its_line_and_the_valid_choices(right, wrong, line, said, ending):
    with pytest.raises(GrdError) as refusal:
        parse_objective(TEXT.replace(right, wrong, 1).replace("\n", ending))
    assert str(refusal.value).startswith(f"OBJECTIVE.md, line {line}: ")
    assert said in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "said"),
    [("", "has no YAML"), (f"---\n{YAML}---\n", "states no hypothesis"), ("metrics: &a [*a]", "past the limit")],
)
def test_a_file_that_is_no_objective_is_refused(text, said):
    with pytest.raises(GrdError, match=said):
        parse_objective(text)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.integers(0, len(TEXT)), st.integers(0, 12), st.text("\n :-[]{}#|>&*!?%\"'0.a", max_size=4))
def test_any_slip_is_read_or_refused_and_never_crashes(at, removed, typed):
    try:
        assert parse_objective(TEXT[:at] + typed + TEXT[at + removed :]).metrics
    except GrdError as refusal:
        assert "OBJECTIVE.md" in str(refusal)


@pytest.mark.parametrize("comparison", ["greater_than", "less_than", "equal_to"])
def test_a_threshold_is_inclusive_and_only_a_finite_number_meets_it(comparison):
    assert compare(0.8, comparison, 0.8)
    assert not any(compare(value, comparison, 0.8) for value in (None, math.nan, math.inf, -math.inf))


def test_replacing_keeps_the_old_version_and_a_mistake_changes_nothing(tmp_path):
    study, history = Study(tmp_path), tmp_path / ".planning/objective_history"
    study.objective(text=TEXT)
    study.objective(text=TEXT)
    assert not history.exists()
    changed = TEXT.replace("0.8", "0.7")
    assert "objective_history/OBJECTIVE_001.md" in study.objective(text=changed).notes[0]
    with pytest.raises(GrdError):
        study.objective(text="metrics: 3")
    assert [path.read_text() for path in history.iterdir()] == [TEXT]
    assert (tmp_path / ".planning/OBJECTIVE.md").read_text() == changed


def test_showing_says_what_is_asked_and_what_comes_next(tmp_path):
    with pytest.raises(GrdError, match="no objective yet"):
        Study(tmp_path).objective()
    assert not list(tmp_path.iterdir())
    shown = repr(Study(tmp_path).objective(text=TEXT))
    for part in ("roc_auc ≥ 0.8", "(not evaluated)", "does not exist yet", "`grd research --baseline majority_class`"):
        assert part in shown


def test_a_criterion_on_an_unlisted_metric_is_pointed_out(tmp_path):
    notes = Study(tmp_path).objective(text=TEXT.replace("metric: roc_auc", "metric: roc_au")).notes
    assert "only if a run reports roc_au, which is not among the metrics (roc_auc, brier)" in notes[-1]


@pytest.mark.parametrize(("sign", "shown", "verdict"), [(">", "> 0.7", "REVISE_METHOD"), (">=", "≥ 0.7", "PROCEED")])
def test_a_sign_is_shown_and_applied_as_it_was_typed(tmp_path, sign, shown, verdict):
    write_data(tmp_path / "data.csv")
    study = Study(tmp_path)
    assert shown in repr(study.objective("So it is", data="data.csv", target="label", metrics=[f"accuracy{sign}0.7"]))
    assert study.research(code=logs(0.7), skip_baseline=True, probes="never").verdict == verdict
