"""What `fix` writes, what it refuses, and what the run's card says afterwards."""

import json

import pytest
from claude_server import review
from grd_widgets import next_cell
from helpers import LOAD, SOUND, TWO_MISTAKES, codes, grd, write_notebook, write_suspect_data

from grd_jupyter import GrdError
from grd_jupyter.commands.api import workspace_of

FIT = "model = LogisticRegression().fit(X, y)  # all of it\n"
SCORE = 'log_metric("accuracy", model.score(X_test, y_test))\n'
BEST_FOLD = LOAD + (
    "from sklearn.model_selection import cross_val_score\n"
    'log_metric("accuracy", max(cross_val_score(LogisticRegression(), X, y)))\n'
)


def script(study, code):
    (study.root / "analysis.py").write_text(code)
    return "analysis.py"


def copies(study):
    return sorted(path.name for path in study.root.glob("*.fixed*"))


def test_a_notebook_keeps_its_other_cells_and_the_run_gets_the_copys_score(study):
    path = write_notebook(
        study.root / "a b.ipynb", "%config Application.log_level = 30\n" + LOAD, "%%time\n" + FIT, SCORE
    )
    stored = json.loads(path.read_text())
    stored["cells"].insert(1, {"cell_type": "markdown", "metadata": {}, "source": ["# Träning\n", "$5"]})
    for cell in stored["cells"][0], stored["cells"][3]:
        cell["outputs"] = [{"output_type": "stream", "name": "stdout", "text": ["0.99"]}]
    path.write_text(json.dumps(stored))
    original = path.read_bytes()
    run = study.critic(path)
    assert "`grd fix 1` tries to fix a copy" in repr(run)
    assert "`%grd_fix 1`" in next_cell.draft(workspace_of(study).store, run.view)

    fix = study.fix(path)
    assert (fix.fixed, fix.run, fix.path, fix.left, fix.exit_status) == (True, run.run, "a b.fixed.ipynb", [], 0)
    assert path.read_bytes() == original
    cells = json.loads((study.root / fix.path).read_text(encoding="utf-8"))["cells"]
    assert cells[:2] == stored["cells"][:2] and cells[3] == stored["cells"][3] | {"outputs": []}
    assert "".join(cells[2]["source"]) == "%%time\n" + FIT.replace("X, y", "X_train, y_train")
    assert fix.before == run.metrics and fix.after == study.critic(fix.path).metrics
    for shown in (study.decide(run=run), study.critic(run)):  # also when it is judged again
        assert (shown.findings[0]["corrected"], shown.findings[0]["corrected_by"]) == (fix.after, "in a b.fixed.ipynb")


def test_a_script_keeps_its_line_endings_and_no_file_is_written_over(study):
    text = ("\ufeff# %% load\n" + LOAD + "\n# %% train\n# why not\n" + FIT + SCORE).replace("\n", "\r\n")
    (study.root / "analysis.py").write_bytes(text.encode())
    (study.root / "analysis.fixed.py").write_text("mine")
    done = grd(study.root, "fix", "analysis.py", "--json")
    assert (done.returncode, json.loads(done.stdout)["path"]) == (0, "analysis.fixed2.py")
    assert (study.root / "analysis.fixed2.py").read_bytes() == text.replace("(X, y)", "(X_train, y_train)").encode()
    assert study.fix("analysis.py").path == "analysis.fixed2.py"  # as after Run All
    with pytest.raises(GrdError, match="never writes over a file"):
        study.fix(output="analysis.fixed.py")
    with pytest.raises(GrdError, match=r"is a \.py file too"):
        study.fix(output="other.ipynb")
    assert (study.root / "analysis.fixed.py").read_text() == "mine" and len(study.status().runs) == 1


def test_a_column_that_the_user_has_vouched_for_stays(study):
    write_suspect_data(study.root / "data.csv")
    assert codes(study.critic(script(study, TWO_MISTAKES))) == ["target_leak", "train_test_overlap"]
    assert '["label", "risk_flag"]' in study.fix(output="both.py").diff
    study.decide("override", findings=["target_leak"], why="known at signup")
    fix = study.fix()
    assert fix.fixed and "risk_flag" not in fix.diff


def test_nothing_is_written_if_the_copy_would_fail(study):
    write_suspect_data(study.root / "data.csv")
    typed_in = "model.predict([[0, 0, 0, 0, 0, 1]])\n"
    fix = study.fix(script(study, LOAD + FIT.replace("X, y", "X_train, y_train") + SCORE + typed_in))
    assert (fix.fixed, fix.path, fix.exit_status, copies(study)) == (False, None, 1, [])
    (left,) = fix.left
    assert left["code"] == "target_leak" and f"the copy fails at `{typed_in.strip()}`" in left["reason"]


def test_what_needs_no_repair_or_can_have_none(study):
    fix = study.fix(script(study, SOUND))
    assert (fix.fixed, fix.left, fix.exit_status) == (False, [], 0) and repr(fix).startswith("NOTHING TO FIX")
    script(study, SOUND + "# edited\n")
    with pytest.raises(GrdError, match=r"analysis\.py is no longer as it was"):
        study.fix(1)
    with pytest.raises(GrdError, match="ran cells, and not a file"):
        study.fix(study.research(code=LOAD + FIT + SCORE))


def test_continue_offers_the_repair_and_the_copy_goes_on_in_the_loop(study):
    study.research(script=script(study, LOAD + FIT + SCORE))
    assert "`grd fix 1` tries to fix a copy" in study.research(resume=True).notes[0]
    assert "`grd research --continue --script " in repr(study.fix())
    assert study.research(resume=True, script="analysis.fixed.py").verdict == "PROCEED"


def revision(text):
    return {"name": "mean", "explanation": "One fold is not all.", "edits": [{"cell": 1, "text": text}]}


def test_claudes_repair_waits_at_its_gate_and_is_verified(study, claude):
    (study.root / ".planning/OBJECTIVE.md").unlink()  # it asks for a holdout
    claude.will(revision(BEST_FOLD.replace("max(", "np.mean(")), review())
    fix = study.fix(script(study, BEST_FOLD), claude=True)
    assert (fix.fixed, fix.exit_status, copies(study)) == (False, 3, []) and "+log_metric" in repr(fix)
    assert study.decide(run=fix.waiting).gate == "generated_code"
    approved = study.decide("approve", run=fix.waiting)
    assert copies(study) == ["analysis.fixed.py"] and "is written to analysis.fixed.py" in repr(approved)
    assert study.decide(run=fix.run).findings[0]["corrected"] == approved.metrics


@pytest.mark.parametrize(
    ("code", "objection"), [(LOAD, "the copy scores no model"), (BEST_FOLD + "# now\n", "blocked by metric_mismatch")]
)
def test_claude_cannot_delete_the_evaluation_or_keep_the_mistake(study, claude, code, objection):
    claude.will(revision(code))
    fix = study.fix(script(study, BEST_FOLD), claude=True, yes=True)
    assert (fix.fixed, copies(study)) == (False, []) and objection in fix.message
