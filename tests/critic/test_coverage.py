"""Confidence says how much was checked, and less evidence never makes a blocker."""

import pickle
import subprocess
import sys

import pytest
from helpers import LOAD, OBJECTIVE, SOUND, codes, make_table, write_notebook

from grd_jupyter import Study
from grd_jupyter.critic import faults
from grd_jupyter.critic.checks import no_skill
from grd_jupyter.critic.probes import scheduler

ENCODED = """
X = X.assign(x4=y.groupby(X.x3.round(2)).transform("mean"))
log_metric("accuracy", LogisticRegression().fit(X.loc[X_train.index], y_train).score(X.loc[X_test.index], y_test))
"""


def lead(run):
    """The card's first sentence, which is the same in both forms."""
    text = repr(run).splitlines()[1]
    assert text[:40] in run._repr_html_()
    return text


def test_high_needs_every_leak_check_and_what_does_not_apply_is_folded_away(study):
    run = study.research(code=SOUND, probes="auto")
    assert (run.confidence, run.exit_status) == ("HIGH", 0)
    assert {"group_leak", "temporal_leak", "excluded_feature", "sanity_failed"} <= set(run.not_applicable)
    assert {each["code"] for each in run.not_checked} == set(run.not_applicable)
    assert "Not checked" not in repr(run) + run._repr_html_() and "did not apply" in repr(run)


def test_probes_that_the_user_turned_off_give_medium(study):
    run = study.research(code=SOUND)
    assert run.confidence == "MEDIUM" and "your own feature code" in lead(run) and "turned off" in lead(run)
    assert run.to_json()["summary"] in lead(run) and "turned off" in run.to_json()["summary"]


UNPROBED = {
    "starts an outside program": "import subprocess; subprocess.run(['sleep', '0'])",
    "failed when it was run again": "import os; assert 'run_001' in output_dir",
    "how the data was loaded": "import csv; table = pd.DataFrame(csv.DictReader(open('data.csv'))).astype(float)",
}


@pytest.mark.parametrize("reason", UNPROBED)
def test_a_leak_that_could_not_be_probed_is_not_assured(study, reason):
    code = LOAD.replace('table = pd.read_csv("data.csv")', "table = None\n{}\ntable = {}")
    read = "table" if "csv" in UNPROBED[reason] else 'pd.read_csv("data.csv")'
    run = study.research(code=code.format(UNPROBED[reason], read) + ENCODED, probes="auto")
    if run.verdict == "PROCEED":
        assert (run.confidence, run.exit_status) == ("LOW", 3) and "could not check" in lead(run)
        assert reason in repr(run)
    else:
        assert codes(run) == ["preprocessing_leak"] and "loaded" in reason


@pytest.mark.parametrize("line", ["!mkdir -p out && cp data.csv out", "table.to_parquet('features.parquet')"])
def test_work_on_files_does_not_stop_the_probes(study, line):
    assert codes(study.research(code=LOAD + line + ENCODED, probes="auto")) == ["preprocessing_leak"]


def test_an_input_that_was_not_screened_is_not_passed(study):
    table = make_table()
    table.assign(paid=(1 + table.label) * (1 + table.x3.abs()), due=1 + table.x3.abs()).to_csv(study.root / "data.csv")
    code = "Z = X[['x0', 'x1', 'x4']].assign(ratio=X.paid / X.due)\n"
    code += "model = LogisticRegression().fit(Z.loc[X_train.index], y_train)\n"
    code += "log_metric('accuracy', model.score(Z.loc[X_test.index], y_test))"
    run = study.research(code=LOAD + code, probes="auto")
    assert "target_leak" not in run.passed and (run.verdict, run.confidence) != ("PROCEED", "HIGH")
    assert "ratio" in repr(run)


def test_a_score_from_the_folds_that_did_not_raise_is_low(study):
    code = """
from sklearn.model_selection import KFold
scores = []
for fold, (train, test) in enumerate(KFold(5).split(X)):
    try:
        scores.append(LogisticRegression(C=-1 if fold else 1).fit(X.iloc[train], y[train]).score(X.iloc[test], y[test]))
    except ValueError:
        pass
print(np.mean(scores))"""
    run = study.critic(write_notebook(study.root / "a.ipynb", LOAD, code), probes="auto")
    assert (run.verdict, run.confidence) == ("PROCEED", "LOW")
    assert run.findings[0]["message"].startswith("fit raised InvalidParameterError in 4 of its calls")
    fallback = "try:\n    LogisticRegression(C=-1).fit(X, y)\nexcept ValueError:\n    pass\n"
    assert study.research(code=SOUND + fallback, probes="auto").confidence == "HIGH"


def test_a_column_that_the_users_own_step_drops_is_no_blocker_with_or_without_probes(study):
    study.objective(text=OBJECTIVE.replace("target: label", "target: label, exclude_features: [x2]"))
    code = """
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
model = make_pipeline(FunctionTransformer(lambda X: X.drop(columns={!r})), LogisticRegression())
log_metric("accuracy", model.fit(X_train, y_train).score(X_test, y_test))"""
    unprobed = study.research(code=LOAD + code.format("x2"))
    assert (codes(unprobed), unprobed.confidence) == ([], "MEDIUM") and "excluded_feature" in codes(unprobed, "warning")
    assert "excluded_feature" in study.research(code=LOAD + code.format("x2"), probes="auto").passed
    assert codes(study.research(code=LOAD + code.format("x4"), probes="auto")) == ["excluded_feature"]


@pytest.mark.parametrize("probes", ["never", "auto"])
def test_scores_that_are_only_shown_afterwards_are_no_choice(study, probes):
    code = """
model = LogisticRegression().fit(X_train, y_train)
log_metric("accuracy", model.score(X_test, y_test))
for column in ["x0", "x1", "x2"]:
    print(model.score(X_test.assign(**{column: 0.0}), y_test))"""
    assert study.research(code=LOAD + code, probes=probes).verdict == "PROCEED"


@pytest.mark.parametrize("scoring, name, sign", [("r2", "r2", 1), ("neg_mean_absolute_error", "mae", -1)])
def test_only_a_negated_error_has_its_sign_turned(study, scoring, name, sign):
    code = f"""
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeRegressor
search = GridSearchCV(DecisionTreeRegressor(random_state=0), {{"max_depth": [12, 14]}}, scoring={scoring!r})
print(search.fit(X[["x0", "x1"]], X.x4).best_score_)"""
    run = study.critic(write_notebook(study.root / "a.ipynb", LOAD, code))
    best = float((study.root / run.path / "logs/training.log").read_text())
    assert best < 0 and run.metrics == {name: pytest.approx(sign * best)}


def test_a_folder_is_not_taken_for_a_library_by_its_name(tmp_path):
    (root := tmp_path / "ml-packages").mkdir()
    make_table().to_csv(root / "data.csv", index=False)
    (root / "a.py").write_text(LOAD + ENCODED)
    assert [(each["code"], each["line"]) for each in Study(root).critic("a.py").findings] == [
        ("preprocessing_leak", 10)
    ]


@pytest.mark.parametrize("module, function", [(no_skill, "_lack"), (scheduler, "reason_to_skip")])
def test_a_fault_in_the_critic_is_logged_and_raises_under_test(study, monkeypatch, module, function):
    monkeypatch.setattr(module, function, lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        study.research(code=SOUND)
    monkeypatch.delenv(faults.RAISE)
    run = study.research(code=SOUND)
    log = (study.root / run.path / "logs/training.log").read_text()
    assert run.confidence == "LOW" and "Traceback" in log and "ZeroDivisionError" in log


def test_a_live_cell_is_not_assured_of_what_came_before_and_its_objects_still_pickle(tmp_path):
    make_table().to_csv(tmp_path / "data.csv", index=False)
    session = f"""
import pickle
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
shell.run_cell({LOAD!r} + '''
%load_ext grd_jupyter
from sklearn.metrics import f1_score, make_scorer
more = table.sample(1500, replace=True, random_state=0)
a, b, ya, yb = train_test_split(more[X.columns], more.label, random_state=0)
''').raise_error()
cell = "kept = [make_scorer(f1_score), pd.read_csv]; print(LogisticRegression().fit(a, ya).score(b, yb))"
run = shell.run_cell_magic("grd_critic", "", cell)
assert run.verdict != "PROCEED" or (run.confidence == "LOW" and "train_test_overlap" not in run.passed), run
open("kept.pkl", "wb").write(pickle.dumps(shell.user_ns["kept"]))
"""
    done = subprocess.run([sys.executable, "-c", session], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    saved = (tmp_path / "kept.pkl").read_bytes()
    assert b"grd_jupyter" not in saved and pickle.loads(saved)[1].__name__ == "read_csv"
