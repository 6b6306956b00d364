"""Watching changes nothing, and a probe or an audit touches nothing."""

import pickle
import socket

import pytest
from helpers import LOAD, SOUND, codes, write_notebook

from grd_jupyter.execution.sandbox import landlock

BUSY = """
import copy, pickle, random
import lightgbm, xgboost
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GridSearchCV, ShuffleSplit, cross_val_score
a, b, ya, yb = train_test_split(X, y, stratify=y)
model = make_pipeline(SMOTE(), RandomForestClassifier(5))
search = GridSearchCV(model, {"smote__k_neighbors": [2, 3]}, cv=2, scoring="f1")
log_metric("accuracy", clone(search).fit(a, ya).score(b, yb))
log_metric("cv", cross_val_score(RandomForestClassifier(5), X, y, cv=ShuffleSplit(3), scoring=make_scorer(f1_score)))
log_metric("xgb", xgboost.XGBClassifier(n_estimators=5).fit(a, ya).score(b, yb))
log_metric("lgb", lightgbm.LGBMClassifier(n_estimators=5, verbose=-1).fit(a, ya).score(b, yb))
log_metric("generators", np.random.random() + random.random())
with open("saved.pkl", "wb") as file:
    pickle.dump([copy.deepcopy(search.fit(a, ya)), make_scorer(f1_score), train_test_split], file)
"""


def test_metrics_are_identical_without_the_trace_and_pickles_owe_it_nothing(study):
    watched = study.research(code=LOAD + BUSY)
    saved = (study.root / "saved.pkl").read_bytes()
    (study.root / ".planning/config.yaml").write_text("trace: false\n")
    plain = study.research(code=LOAD + BUSY)
    assert "train_test_overlap" in watched.passed and "train_test_overlap" not in plain.passed
    assert len(watched.metrics) == 5 and watched.metrics == plain.metrics
    assert b"grd_jupyter" not in saved and hasattr(pickle.loads(saved)[0], "best_estimator_")


def test_work_in_joblib_workers_is_seen_also_with_the_users_own_class(study):
    code = """
from imblearn.over_sampling import SMOTE
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.model_selection import ShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
class Centre(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.mean_ = X.mean()
        return self
    def transform(self, X):
        return X - self.mean_
X, y = SMOTE(sampling_strategy={1: 600}, random_state=0).fit_resample(X, y)
model = make_pipeline(Centre(), LogisticRegression())
log_metric("accuracy", cross_val_score(model, X, y, cv=ShuffleSplit(1, test_size=0.25, random_state=0), n_jobs=2))"""
    run = study.research(code=LOAD + code)
    assert codes(run) == ["train_test_overlap"] and "SMOTE on cell 1, line 20" in run.findings[0]["message"]


def test_a_fault_in_the_tracer_is_not_checked_and_never_a_failed_run(study):
    run = study.research(code="import grd_jupyter.instrument.hashing as tables\ntables.TableView = None\n" + SOUND)
    assert (run.status, run.verdict, run.confidence) == ("complete", "PROCEED", "LOW")
    reasons = {each["code"]: each["reason"] for each in run.not_checked}
    assert "could not be recorded (TypeError" in reasons["train_test_overlap"]


def test_a_probe_leaves_saved_models_and_logs_alone(study):
    (study.root / "models").mkdir()
    code = """
import joblib, xgboost
model = xgboost.XGBClassifier(n_estimators=5).fit(X_train, y_train)
model.save_model("../models/native.json")
joblib.dump(y_test, "labels.pkl")
joblib.dump(y_test, output_dir + "/labels.pkl")
with open("../models/runs.csv", "a") as file:
    file.write("once\\n")
log_metric("accuracy", model.score(X_test, y_test))"""
    notebook = write_notebook(study.root / "work/train.ipynb", LOAD.replace('"data.csv"', "data_path") + code)
    study.research(notebook=notebook)
    files = [study.root / name for name in ("models/native.json", "work/labels.pkl")]
    before = [file.read_bytes() for file in files]
    run = study.research(notebook=notebook, probes="always")
    assert {"unseeded", "preprocessing_leak"} <= set(run.passed)
    assert [file.read_bytes() for file in [*files, study.root / run.path / "outputs/labels.pkl"]] == [
        *before,
        before[1],
    ]
    assert (study.root / "models/runs.csv").read_text() == "once\n" * 2


def reason(run, code="unseeded"):
    return next(each["reason"] for each in run.not_checked if each["code"] == code)


def test_a_probe_does_not_repeat_a_write_to_an_absolute_path(study, tmp_path):
    log = tmp_path / "log.txt"
    run = study.research(code=f"{SOUND}open({str(log)!r}, 'a').write('once')", probes="always")
    assert log.read_text() == "once" and "unseeded" in run.passed
    run = study.research(
        code=f"{SOUND}open({str(log)!r}, 'w').close(); __import__('os').remove({str(log)!r})", probes="always"
    )
    assert "unseeded" in run.passed


def test_an_audit_lets_a_notebook_save_by_an_absolute_path_and_leaves_that_alone(study, tmp_path):
    (tmp_path / "model.pkl").write_text("mine")
    save = f"import joblib, os\nos.makedirs({str(tmp_path / 'new/deep')!r}, exist_ok=True)\n"
    save += f"open({str(tmp_path / 'new/deep/a')!r}, 'w').close()\njoblib.dump(7, {str(tmp_path / 'model.pkl')!r})\n"
    run = study.critic(
        write_notebook(
            study.root / "a.ipynb", SOUND, save + f"assert joblib.load({str(tmp_path / 'model.pkl')!r}) == 7"
        )
    )
    assert (
        run.verdict == "PROCEED" and (tmp_path / "model.pkl").read_text() == "mine" and not (tmp_path / "new").exists()
    )


def test_a_shell_line_that_only_shows_something_does_not_stop_the_probes(study):
    assert "unseeded" in study.research(code="!ls | head -3\n" + SOUND, probes="always").passed


@pytest.mark.skipif(not landlock.is_available(), reason="needs Linux's Landlock")
def test_native_code_cannot_write_outside_a_probe_either(study, tmp_path):
    log = tmp_path / "log.txt"
    native = f"import ctypes; c = ctypes.CDLL(None); c.write(c.open({bytes(log)!r}, 0o2101, 0o600), b'once', 4)"
    assert "unseeded" in study.research(code=SOUND + native, probes="always").passed
    assert log.read_text() == "once"


def test_a_run_with_a_program_or_a_connection_is_not_probed(study):
    run = study.research(code=SOUND + "!sh -c 'echo once' >> count.txt", probes="always")
    assert "outside program" in reason(run) and (study.root / "count.txt").read_text() == "once\n"
    assert run.confidence == "LOW" and "starts an outside program" in repr(run).splitlines()[1]
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"{SOUND}import socket; socket.create_connection({server.getsockname()!r}).close()"
        assert "makes a connection" in reason(study.research(code=code, probes="always"))
        server.setblocking(False)
        server.accept()[0].close()
        with pytest.raises(BlockingIOError):
            server.accept()


def test_auto_skips_a_slow_run_and_says_so(study):
    (study.root / ".planning/config.yaml").write_text("probe_seconds: 0.001\n")
    assert "--probes always" in reason(study.research(code=SOUND))
