import json
import shlex
import subprocess
import sys

import claude_server
import pytest
from helpers import grd, logs, make_table, write_notebook

from grd_jupyter import Study
from grd_jupyter.errors import GrdError
from grd_jupyter.eval_plans import parser, sanity, targets

RESEARCH = """\
# Research

Accuracy correlates with retained revenue (Spearman 0.85, Lee et al. 2020,
Table 2). F1 does not correlate with revenue (r = 0.1). Recall is a good proxy for trust.

| Proxy | Target | Evidence | Correlation | Blind spots |
|---|---|---|---|---|
| training loss | < 0.3 | Lee 2020, Table 3 | HIGH | overfitting |
| brier | | Lee 2020, Table 4 | 0.6 | ranking |

| Metric | Value |
|---|---|
| ACC | 0.9 |
"""


def note(study, name, text):
    path = study.root / ".planning" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def planned(study, phase="3", **options):
    result = study.eval_plan(phase, **options)
    assert result.violations == []
    path = study.root / result.path
    return parser.load(path), path.read_text(encoding="utf-8")


@pytest.fixture
def check(study, monkeypatch, capsys):
    """Runs a check's command in this process, and judges it as `eval_run` would."""
    monkeypatch.chdir(study.root)

    def run(check):
        code = sanity.main(shlex.split(check.command)[3:])
        output = capsys.readouterr().out
        return targets.judge(check, code, output).status, output

    return run


def test_a_plan_from_the_objective_alone_passes_its_own_checks(study):
    plan, text = planned(study)
    assert len(plan.tier("sanity")) == 5
    for each in plan.tier("sanity"):
        program = [sys.executable, *shlex.split(each.command)[1:]]
        done = subprocess.run(program, cwd=study.root, capture_output=True, text=True, check=False)
        assert targets.judge(each, done.returncode, done.stdout).status == "PASS", done
    assert not plan.tier("proxy") and "**Rationale:**" in text
    assert [(each.defer_id, each.validates_at) for each in plan.tier("deferred")] == [("DEFER-03-01", "phase-04")]
    assert not (study.root / "experiments").exists()


@pytest.mark.parametrize(
    ("at", "change", "said"),
    [
        (0, lambda table: table.drop(columns="label"), "no column label"),
        (1, lambda table: table.assign(x0=float("inf")), "x0 is infinite"),
        (1, lambda table: table.assign(label=table.label.where(table.index > 2)), "missing in 3"),
    ],
)
def test_bad_data_fails(study, check, at, change, said):
    plan, _ = planned(study)
    change(make_table()).to_csv(study.root / "data.csv", index=False)
    status, output = check(plan.checks[at])
    assert status == "FAIL" and said in output


def test_bad_code_fails_and_writes_nothing(study, check):
    script = study.root / "train.py"
    script.write_text(logs(0.8))
    study.research(script=script)
    crash, cost, determinism = planned(study)[0].tier("sanity")[2:]
    for each, code, said in [
        (crash, "open('data.csv', 'w').close()\n1 / 0", "line 2: ZeroDivisionError"),
        (crash, logs("float('nan')"), "not finite"),
        (crash, logs(1.5), "outside its range"),
        (crash, "pass", "not reported"),
        (determinism, logs("__import__('random').SystemRandom().random()"), "differs"),
        (cost.model_copy(update={"expected": "seconds ≤ 0.1"}), "import time; time.sleep(0.3)", "seconds"),
        (cost.model_copy(update={"expected": "megabytes ≤ 1"}), "import time; time.sleep(0.3)", "megabytes"),
    ]:
        script.write_text(code)
        status, output = check(each)
        assert status == "FAIL" and said in output
    assert (study.root / "data.csv").stat().st_size and len(list(study.root.glob("experiments/run_*"))) == 1


def test_proxies_need_evidence_and_a_target(study, check):
    note(study, "phases/03-model/03-RESEARCH.md", RESEARCH)
    note(study, "phases/07-integration/07-PLAN.md", "Later.")
    note(study, "PRODUCT-QUALITY.md", "| Metric | Target |\n|--|--|\n| <b>latency</b> | < 50 ms |\n")
    note(study, "BASELINE.md", "| Model | accuracy |\n|--|--|\n| rules | 0.61 |\n")
    plan, text = planned(study)
    (proxy,) = plan.tier("proxy")
    assert (proxy.name, proxy.expected, proxy.correlation[:4]) == ("accuracy", "≥ 0.7", "HIGH")
    assert "03-RESEARCH.md, line 3" in proxy.evidence and check(proxy)[0] == "MET"
    assert [(each.validates_at, each.confirms) for each in plan.tier("deferred")] == [
        ("phase-07-integration", ("P1",)),
        ("phase-07-integration", ()),
    ]
    for part in ("- training loss (", "no target", "no evidence", "| ACC | accuracy | same |", "accuracy 0.61"):
        assert part in text
    assert "<b>" not in text


def test_targets_and_strengths_keep_their_meaning(study):
    goals = "| latency | <50 ms |\n| profit $ | above 0 |\n| uptime | >= 99.9% |\n| cost | TBD |\n"
    note(study, "PRODUCT-QUALITY.md", "| Metric | Target |\n|--|--|\n" + goals)
    rows = "| p95 | < 9 | Table 1 | r = 1.0 | Latency |\n| mae | 3 | Table 2 | -0.6 | |\n"
    note(study, "phases/03-a/RESEARCH.md", "| Proxy | Target | Evidence | Correlation | Tracks |\n|-|-|-|-|-|\n" + rows)
    plan, _ = planned(study)
    assert [(each.name, each.expected, each.confirms) for each in plan.tier("deferred")] == [
        ("accuracy on new data", "≥ 0.7", ()),
        ("latency in the product", "<50 ms", ("P1",)),
        ("profit $ in the product", "> 0", ()),
        ("uptime in the product", "≥ 99.9%", ()),
    ]
    first, second = plan.tier("proxy")
    assert first.correlation.startswith("HIGH — the notes give 1.0,") and "DEFER-03-02" in first.validated
    assert second.correlation.startswith("MEDIUM — the notes give -0.6,") and "no deferred check" in second.validated


def test_ablations_come_from_switches_and_notes(study):
    notebook = write_notebook(study.root / "a.ipynb", logs(0.8), parameters="scale = True\ndepth = 3")
    run = study.research(notebook=notebook).run
    note(study, "phases/03-a/03-PLAN.md", "## Ablations\n- Stumps: -p depth=1.\n- Typo `-p dept=1`\n- No text\n")
    plan, text = planned(study)
    assert [(each.run, each.parameters) for each in plan.tier("ablation")] == [
        (run, (("depth", "1"),)),
        (run, (("scale", "False"),)),
    ]
    assert "Did you mean depth?" in text and "- No text (" in text


def test_webmcp_needs_front_end_files_and_the_setting(study, check):
    assert "skipped — no front-end file" in planned(study)[1]
    note(study, "phases/03-evaluation/03-01-PLAN.md", "---\nfiles_modified:\n  - src/pages/My $Home.tsx\n---\n")
    assert "skipped — the setting is off" in planned(study)[1]
    note(study, "config.yaml", "webmcp: true")
    plan, text = planned(study)
    assert 'useWebMcpTool("hive_check_my_home_layout"' in text
    assert check(plan.tier("sanity")[-1])[0] == "FAIL"
    note(study, "../src/pages/My $Home.tsx", "export {}")
    assert check(plan.tier("sanity")[-1])[0] == "PASS"


def test_phases_are_found_made_and_confined(study, tmp_path):
    paths = [study.eval_plan(each).path for each in ("3-New Model", 3, "new-model", "03", "next", "3.1")]
    assert [path.removeprefix(".planning/phases/") for path in paths] == [
        *["03-new-model/03-EVAL.md"] * 4,
        "04-next/04-EVAL.md",
        "03.1-evaluation/03.1-EVAL.md",
    ]
    (study.root / ".planning/phases/09-out").symlink_to(tmp_path)
    for typed in ("../x", "/tmp/x", "a\\b", "", "-1", "3-other", "9", None):
        with pytest.raises(GrdError):
            study.eval_plan(typed)


def test_an_edited_plan_is_kept_and_can_be_checked(study):
    path = study.root / study.eval_plan(1).path
    assert study.eval_plan(1).status == "UNCHANGED"
    assert study.eval_plan(check=path).exit_status == 0
    edited = path.read_text(encoding="utf-8").replace("- **Risk if unmet:**", "- **Aside:**")
    path.write_text(edited, encoding="utf-8")
    assert study.eval_plan(1).status == "KEPT" and path.read_text(encoding="utf-8") == edited
    done = grd(study.root, "eval_plan", "--check", path, "--json")
    (violation,) = json.loads(done.stdout)["violations"]
    assert done.returncode == 1 and edited.split("\n")[violation["line"] - 1].startswith("### D1")


def test_the_card_folds_all_but_three_faults_and_escapes_names(study):
    note(study, "a.md", "## Level 1\n### S1: <b>x</b>")
    result = study.eval_plan(check=study.root / ".planning/a.md")
    shown, folded = result._repr_html_().split(f"<summary>{len(result.violations) - 3} more")
    assert shown.count("<b>Fix.</b>") == 3 and "</details>" in folded and "<b>x</b>" not in shown


def test_too_little_context_is_blocked(tmp_path):
    result = Study(tmp_path).eval_plan(1)
    assert (result.status, result.exit_status, len(result.options)) == ("BLOCKED", 1, 3)
    assert "&lt;verify&gt;" in result._repr_html_() and "BLOCKED" in repr(result)
    assert not list(tmp_path.iterdir())


def test_commit_takes_only_the_plan(study):
    def git(*words):
        return subprocess.run(["git", *words], cwd=study.root, capture_output=True, text=True, check=True).stdout

    with pytest.raises(GrdError, match="is saved, but git"):
        study.eval_plan(1, commit=True)
    git("init")
    git("config", "user.name", "Test")
    git("config", "user.email", "test@example.com")
    git("add", "data.csv")
    for _ in range(2):
        path = study.eval_plan(1, commit=True).path
    assert git("log", "--name-only", "--format=").split() == [path]
    assert git("diff", "--cached", "--name-only") == "data.csv\n"


def test_claude_adds_only_an_opinion(study, claude):
    make_table().assign(city="Private Town").to_csv(study.root / "data.csv", index=False)
    study.explore("data.csv", target="label")
    study.eval_plan(3, dry_run=True)
    assert not (study.root / ".planning/phases").exists()
    offline, _ = planned(study)
    assert not claude.requests
    reasoning = "x\n### S9: more\n- **Command:** `echo hello`"
    evidence = {"metric": "f1", "quote": "an invention", "connection": reasoning, "blind_spots": "drift"}
    paper = {"name": "AUC", "our_metric": "accuracy", "relationship": "proxy", "source": "Table 2"}
    claude.will({"paper_metrics": [paper], "evidence": [evidence]})
    plan, text = planned(study, claude=True)
    assert [each.command for each in plan.checks] == [each.command for each in offline.checks]
    assert "Claude's opinion, not verified: Table 2" in text and "an invention" not in text
    assert "city" in claude.sent and "Private Town" not in claude.sent
    claude.will(claude_server.failure(400))
    assert "There is none." in planned(study, claude=True)[1]
