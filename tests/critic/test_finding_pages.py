"""Each code's page: it is current, its bad example fires, its fixed one is quiet, and the check can decline."""

import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import OBJECTIVE, codes, logs, make_table

from grd_jupyter.critic.rules import rules

CODES = list(rules())
DOCS = Path(__file__).parents[2] / "docs"
SET_UP = re.search(r"```python\n(.*?)```", (DOCS / "findings/README.md").read_text(encoding="utf-8"), re.S)[1]
WARNINGS = {code for code, rule in rules().items() if rule.category == "caution"}
PRICED = {code for code, rule in rules().items() if rule.correct} | {"metric_mismatch"}


def write_tables(root):
    table, rng = make_table(), np.random.default_rng(1)
    table.assign(patient=np.arange(600) // 6).to_csv(root / "visits.csv", index=False)
    table.assign(date=pd.date_range("2020-01-01", periods=600)).to_csv(root / "daily.csv", index=False)
    pd.concat([table, table[:300]]).sample(frac=1, random_state=0).to_csv(root / "repeated.csv", index=False)
    export = table.assign(refund=table.label * rng.uniform(5, 90, 600).round(2)).sort_values("label", kind="stable")
    export.assign(case_no=np.arange(600) + 7001).to_csv(root / "export.csv", index=False)


def page(code):
    return (DOCS / f"findings/{code}.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("code", CODES)
def test_the_page_is_the_docstring_and_has_every_section(code):
    assert page(code) == runpy.run_path(DOCS / "make_findings.py")["page"](code)
    sections = ["What it detects", "Why it matters", "Bad", "Fixed", "Blind spots"]
    assert re.findall(r"^## (.*)", page(code), re.M) == sections
    assert f"({code}.md)" in (DOCS / "findings/README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("code", CODES)
def test_the_bad_example_fires_and_the_mended_one_is_quiet(study, code):
    write_tables(study.root)
    _, settings, title = OBJECTIVE.split("---\n")
    changes = [yaml.safe_load(block) for block in re.findall(r"```yaml\n(.*?)```", page(code), re.S)]
    bad, mended = re.findall(r"```python\n(.*?)```", page(code), re.S)

    def run(example):
        objective = yaml.safe_load(settings) | (changes[0] if changes else {})
        if "with `strategy: k-fold`" in example:
            objective["evaluation"] = {"strategy": "k-fold"}
        study.objective(text=f"---\n{yaml.safe_dump(objective)}---\n{title}")
        return study.research(code=SET_UP + example, probes="auto")

    flawed = run(bad)
    assert code in codes(flawed, "warning" if code in WARNINGS else "blocker"), flawed
    finding = next(each for each in flawed.findings if each["code"] == code)
    assert (finding["corrected"] is not None) == (code in PRICED), flawed
    if code in PRICED:  # the honest accuracy on these data is about 0.85
        assert 0.72 < finding["corrected"]["accuracy"] < 0.92

    sound = run(mended)
    assert code in sound.passed, sound
    assert (sound.verdict, codes(sound)) == ("PROCEED", []), sound
    assert (sound.confidence == "LOW") == ("eval_run" in mended)  # a plan's commands are outside programs


def test_without_evidence_every_check_that_needs_some_declines_with_a_reason(study):
    run = study.research(code=logs(0.9))
    assert set(run.passed) == {"execution_failed", "missing_metric", "below_threshold"}
    assert {each["code"] for each in run.not_checked} == set(CODES) - set(run.passed)
    assert all(each["reason"] and "failed" not in each["reason"] for each in run.not_checked)
    assert run.confidence == "LOW"
