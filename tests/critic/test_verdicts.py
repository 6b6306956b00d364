"""The audit, libraries that are not traced, and what a verdict remembers."""

import json
import subprocess
import sys

import numpy as np
import pytest
from helpers import LOAD, SOUND, codes, make_table, write_notebook

from grd_jupyter import Study

QUIET = LOAD.replace("from grd_jupyter import log_metric\n", "")
NUMPY = """
import csv
import numpy as np
from grd_jupyter import log_metric
rows = np.array(list(csv.reader(open(data_path)))[1:], dtype=float)
X, y = rows[:, :-1], rows[:, -1]
nearest = ((X[450:, None] - X[None, :{}]) ** 2).sum(axis=2).argmin(axis=1)
log_metric("accuracy", (y[nearest] == y[450:]).mean())
"""


@pytest.fixture
def bare(tmp_path):
    make_table().to_csv(tmp_path / "data.csv", index=False)
    return Study(tmp_path)


def test_an_audit_needs_no_objective_and_changes_no_file(bare):
    leak = "model = LogisticRegression().fit(X, y)\n\nprint(model.score(X_test, y_test))"
    notebook = write_notebook(bare.root / "any.ipynb", QUIET, "\n" + leak, "table.head(3).to_csv('data.csv')")
    before = notebook.read_bytes(), (bare.root / "data.csv").read_bytes()
    run = bare.critic("any.ipynb")
    assert (notebook.read_bytes(), (bare.root / "data.csv").read_bytes()) == before
    (finding,) = run.findings
    assert (finding["code"], finding["cell"], finding["line"]) == ("train_test_overlap", 2, 2)
    assert list(run.metrics) == list(finding["corrected"]) == ["accuracy"]
    assert "Observed: data.csv, 600 rows, target label, 5 of its columns used." in run.notes
    assert (bare.root / run.path / "data/data.csv.ref").exists()


def test_an_audit_of_a_script_passes_over_training_scores_and_refits(bare):
    code = "m = LogisticRegression().fit(X_train, y_train)\nprint(m.score(X_train, y_train), m.score(X_test, y_test))\n"
    (bare.root / "train.py").write_text(QUIET + code + "print(m.fit(X, y).score(X, y))\n")
    run = bare.critic("train.py")
    assert (run.verdict, run.confidence, run.findings) == ("PROCEED", "HIGH", [])


@pytest.mark.parametrize("ending, severity", [("print(max(scores))", "blocker"), ("", "warning")])
def test_in_an_audit_a_sweep_blocks_only_when_its_best_is_singled_out(bare, ending, severity):
    sweep = """
from sklearn.neighbors import KNeighborsClassifier
scores = [KNeighborsClassifier(k).fit(X_train, y_train).score(X_test, y_test) for k in range(1, 30, 3)]
print(scores)
"""
    (bare.root / "sweep.py").write_text(QUIET + sweep + ending)
    assert codes(bare.critic("sweep.py", probes="never"), severity) == ["selection_on_test"]


def test_a_comparison_that_is_only_shown_is_no_choice(study):
    code = """
models = [LogisticRegression().fit(X_train.iloc[:, :k], y_train) for k in (1, 2, 3)]
scores = [model.score(X_test.iloc[:, :k], y_test) for model, k in zip(models, (1, 2, 3))]
log_metric("accuracy", {})"""
    shown, chosen = (
        study.research(code=LOAD + code.format(pick), probes="auto") for pick in ("scores[2]", "max(scores)")
    )
    assert shown.metrics == chosen.metrics
    assert (codes(shown), codes(chosen)) == ([], ["selection_on_test"])


def test_the_probes_work_on_a_library_that_is_not_traced(study):
    honest, leaky = (study.research(code=NUMPY.format(stop), probes="auto") for stop in (450, 600))
    assert (honest.verdict, honest.confidence, honest.gate) == ("PROCEED", "LOW", "low_confidence")
    assert {"unseeded", "preprocessing_leak"} <= set(honest.passed) and "we could not see how" in repr(honest)
    assert codes(leaky) == ["preprocessing_leak"] and "shuffled, accuracy is still 1" in leaky.findings[0]["message"]


def test_an_inflated_score_that_no_check_explains_is_escalated(study):
    code = """
class Peeking(LogisticRegression):
    def predict(self, X):
        return y.loc[X.index].to_numpy()
log_metric("accuracy", Peeking().fit(X_train, y_train).score(X_test, y_test))"""
    study.research(code=LOAD + code, probes="always")
    stored = study.root / "experiments/run_001_experiment/evidence.json"
    evidence = json.loads(stored.read_text())
    assert evidence["probes"]["shuffle"]["way"] == 1
    evidence["probes"]["labels"] = None  # as when the rows cannot be relabelled
    stored.write_text(json.dumps(evidence))
    run = study.critic(1)
    assert (run.verdict, run.gate) == ("ESCALATE", "escalation")


def test_a_run_is_judged_again_without_running_or_its_data(study):
    first = study.research(code=LOAD + 'log_metric("accuracy", LogisticRegression().fit(X, y).score(X_test, y_test))')
    table = make_table()
    (study.root / "data.csv").unlink()
    assert study.critic(1).to_json() == first.to_json()
    with np.load(study.root / first.path / "evidence.npz") as arrays:
        assert not any(np.isin(table.x3, array).mean() > 0.5 for array in arrays.values() if array.dtype.kind == "f")


def test_an_override_of_a_column_holds_until_the_data_changes(study):
    def write(seed):
        table = make_table(seed=seed)
        table.assign(refund=table.label * (1 + table.x3.abs())).to_csv(study.root / "data.csv", index=False)

    write(0)
    asked = study.research(code=SOUND)
    assert (
        asked.verdict == "REVISE_DATA" and asked.findings[0]["question"] == "Is refund known at the time of prediction?"
    )
    assert study.decide("override", why="it is a deposit").verdict == "PROCEED"
    again = study.research(code=SOUND + "# other code")
    assert again.verdict == "PROCEED" and "it is a deposit" in repr(again)
    write(1)
    assert study.research(code=SOUND).verdict == "REVISE_DATA"


def test_looks_at_the_same_rows_are_counted_across_runs(study):
    runs = [study.research(code=SOUND.replace("Regression()", f"Regression(C={c})")) for c in (1, 2, 2, 3)]
    assert ["selection_on_test" in codes(run, "warning") for run in runs] == [False, False, False, True]
    assert "scored by 3 different runs" in repr(runs[-1])


@pytest.mark.parametrize(
    ("own_columns", "severity", "suggested", "blockers"),
    [
        (["x3"], "note", ["group_leak"], ["group_leak", "below_threshold"]),
        (["x3", "x4"], "warning", ["group_leak", "within_noise"], ["group_leak"]),
    ],
)
def test_a_group_column_is_suggested_and_can_then_be_named(study, own_columns, severity, suggested, blockers):
    rng, patient = np.random.default_rng(0), np.arange(600) // 10
    table = make_table().assign(
        patient=patient + 100, **{name: rng.normal(size=60)[patient].round(3) for name in own_columns}
    )
    table["label"] = (table.x0 + 2 * rng.normal(size=60)[patient] + 2 * table.x3 > 0).astype(int)
    table.to_csv(study.root / "data.csv", index=False)
    run = study.research(code=SOUND)
    assert codes(run, severity) == suggested
    found = {each["code"]: each for each in run.findings}
    assert (found["group_leak"]["severity"], found["group_leak"]["columns"]) == (severity, ["patient"])
    if severity == "warning":  # it explains why neighbours in the file are alike
        assert "temporal_leak" not in found
    assert codes(study.critic(1, group="patient")) == blockers


def test_a_live_cell_keeps_its_variables_and_nothing_stays_patched(bare):
    session = f"""
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
shell.run_cell({QUIET!r} + '''
import sys, sklearn.metrics
def everything():
    finders = [finder for finder in sys.meta_path if 'grd' in finder.__module__]
    owners = [pd, np, pd.DataFrame, sklearn.metrics, sklearn.base.BaseEstimator, *LogisticRegression.__mro__]
    return [{{k: v for k, v in vars(o).items() if callable(v)}} for o in owners], train_test_split, finders
%load_ext grd_jupyter
import grd_jupyter.runs.audit, grd_jupyter.critic.gathering
before = everything()
''').raise_error()
cell = '''from sklearn.metrics import f1_score
a, b, ya, yb = train_test_split(X, y)
m = LogisticRegression().fit(X, y)
f = f1_score(yb, m.predict(b))'''
run = shell.run_cell_magic("grd_critic", "", cell)
assert [(f["code"], f["line"]) for f in run.findings] == [("train_test_overlap", 3)], run
assert run.metrics == {{"f1": shell.user_ns["f"]}} and "earlier cells" in run.notes[0]
shell.run_cell("assert everything() == before and f1_score is sklearn.metrics._classification.f1_score").raise_error()
"""
    done = subprocess.run([sys.executable, "-c", session], cwd=bare.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_training_score_after_resampling_the_training_rows_is_no_mistake(bare):
    code = (
        LOAD
        + """\
from imblearn.over_sampling import SMOTE
keep = (y_train == 0) | (X_train.x3 > 0)
X_train, y_train = SMOTE(random_state=0).fit_resample(X_train[keep].values, y_train[keep].values)
model = LogisticRegression().fit(X_train, y_train)
print(model.score(X_test.values, y_test), model.score(X_train, y_train))
"""
    )
    (bare.root / "a.py").write_text(code)
    assert bare.critic("a.py", probes="never").verdict == "PROCEED"
