"""`%grd_watch`, in one real kernel."""

import json

import pytest
from helpers import LOAD, SOUND, make_table, write_data, write_notebook
from jupyter_client.manager import start_new_kernel
from kernels import Kernel

READ, SPLIT = LOAD.rsplit("X_train, X_test", 1)[0], LOAD.splitlines()[-1]
FIT = "model = LogisticRegression().fit(X_train, y_train)"
SCORE = "print(model.score(X_test, y_test))"
UPSAMPLE = (
    "table = pd.concat([table, table.sample(600, replace=True, random_state=0)])\nX, y = table.iloc[:, :5], table.label"
)
SLOW = """\
import time
class Slow(LogisticRegression):
    def fit(self, X, y):
        time.sleep(0.6 if __import__('os').getpid() == {pid} else 3600)
        return super().fit(X, y)
"""


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    manager, client = start_new_kernel(cwd=str(tmp_path_factory.mktemp("kernel")))
    kernel = Kernel(manager, client)
    kernel("%load_ext grd_jupyter")
    yield kernel
    kernel("%grd_watch off")
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.fixture
def unwatched(started, tmp_path):
    write_data(tmp_path / "data.csv")
    started(f"%grd_watch off\n%reset -f\n__import__('os').chdir({str(tmp_path)!r})")
    return started


@pytest.fixture
def kernel(unwatched):
    unwatched("%grd_watch")
    return unwatched


def hints(outcome):
    return [each["text/plain"] for each in outcome.shown if "grd-hint" in each.get("text/html", "")]


def critic(kernel, flags=""):
    """The verdict and its confidence, the blockers' codes, and the card's text."""
    card = kernel(f"verdict = %grd_critic {flags}").shown[0]["text/plain"]
    print(card)
    result = kernel.value("verdict.to_json()")
    blockers = [each["code"] for each in result["findings"] if each["severity"] == "blocker"]
    return f"{result['verdict']} {result['confidence']}", blockers, card


def test_a_split_that_is_redone_after_the_fit_is_pointed_out_once_and_can_be_mended(kernel):
    assert not any(hints(kernel(cell)) for cell in (READ, SPLIT))
    fitted = kernel(FIT).reply["execution_count"]
    assert not hints(kernel("model.score(X_train, y_train)")) and not hints(kernel(SCORE))
    kernel(SPLIT.replace("random_state=0", "random_state=1"))
    (hint,) = hints(kernel(SCORE))
    assert (
        f"test rows were also used for training, on cell [{fitted}]" in hint
        and f"redone after it, on cell [{fitted + 3}]" in hint
    )
    assert not hints(kernel(SCORE))
    assert critic(kernel, "--probes never")[:2] == ("REVISE_METHOD HIGH", ["train_test_overlap"])
    kernel(FIT)
    assert not hints(kernel(SCORE))
    assert critic(kernel)[:2] == ("PROCEED HIGH", [])


def test_a_slow_model_is_not_trained_again_and_only_the_statements_behind_it_are_replayed(kernel, tmp_path):
    kernel(READ + "open('draft.txt', 'x').close()\nnoise = np.random.rand(7)\n" + SPLIT.replace(", random_state=0", ""))
    kernel(SLOW.format(pid=kernel.value("__import__('os').getpid()")))
    kernel("%%time\nmodel = Slow().fit(X_train, y_train)")
    kernel(f"\n\n{SCORE}\nmodel.no_such_plot()", status="error")
    assert critic(kernel)[:2] == ("PROCEED HIGH", [])


def test_a_leak_that_only_a_probe_shows_is_found_on_its_line(kernel, tmp_path):
    make_table().assign(zip=lambda table: table.index * 7919 % 150).to_csv(tmp_path / "data.csv", index=False)
    kernel(READ)
    count = kernel("# encode\nX['zip'] = y.groupby(X.zip).transform('mean')").reply["execution_count"]
    kernel(f"%%capture\n{SPLIT}\n{FIT}")
    kernel(SCORE)
    verdict, blockers, card = critic(kernel)
    assert verdict.startswith("REVISE") and blockers and f'cell [{count}] ("# encode"), line 2' in card


def test_cells_that_were_edited_or_deleted_do_not_count(kernel):
    evaluate = "results = []\ndef evaluate(model, *rows):\n    results.append(model.fit(*rows).score(X_test, y_test))"
    kernel(f"{READ}{SPLIT}\n{evaluate}")
    assert hints(kernel("evaluate(LogisticRegression(), X, y)", cellId="a"))
    kernel("LogisticRegression().fit(X, y).score(X_test, y_test)", cellId="b")
    kernel("evaluate(LogisticRegression(), X_train, y_train)", cellId="a")
    assert critic(kernel, "--probes never")[1] == ["train_test_overlap"]
    kernel("pass", cellId="c", deletedCells=["b"])
    assert critic(kernel, "--probes never")[:2] == ("PROCEED MEDIUM", [])


def test_a_later_score_supersedes_a_leak_but_a_baseline_does_not(kernel):
    for cell in (READ, UPSAMPLE, SPLIT, FIT, SCORE, READ, SPLIT, "from sklearn.dummy import DummyClassifier"):
        kernel(cell)
    kernel("model = DummyClassifier().fit(X_train, y_train)\nmodel.score(X_test, y_test)")
    assert critic(kernel, "--probes never")[1] == ["train_test_overlap"]
    kernel(f"{FIT}\nprint('fixed', (model.predict(X_test) == y_test).mean())")
    verdict, _, card = critic(kernel, "--probes never")
    assert verdict == "PROCEED MEDIUM" and "not about the earlier scores of" in card


def test_a_replay_that_differs_gives_low(kernel):
    kernel(f"{READ}X['noise'] = np.random.default_rng().normal(size=600) + X.pop('x0')\n{SPLIT}\n{FIT}\n{SCORE}")
    verdict, _, card = critic(kernel)
    assert verdict == "PROCEED LOW" and "could not be replayed: they gave another result" in card


def test_turned_on_late_it_says_what_it_did_not_see(unwatched):
    unwatched(READ + SPLIT)
    assert "did not see how X, X_test, X_train, table, y and 2 more" in unwatched("%grd_watch").shown[0]["text/plain"]
    assert "No score has been seen" in unwatched("%grd_critic", status="error").reply["evalue"]
    unwatched(f"{FIT}\n{SCORE}")
    verdict, _, card = critic(unwatched, "--probes never")
    assert verdict == "PROCEED LOW" and "did not see how X_test, X_train, y_test and y_train came about" in card
    lines = [line for line in LOAD.splitlines() if "import" not in line]
    card = unwatched("\n".join(["%%grd_critic", *lines, FIT, SCORE])).shown[0]["text/plain"]
    assert card.startswith("PROCEED (HIGH"), card


def test_models_pickle_and_clone_and_off_leaves_nothing_patched(unwatched):
    unwatched(READ + "import pickle, sys, sklearn.base")
    state = "[pd.read_csv, train_test_split, LogisticRegression.fit, list(sys.meta_path), get_ipython().run_code]"
    unwatched(f"before = {state}")
    unwatched(f"%grd_watch\n{SPLIT}\n{FIT}\nsaved = pickle.dumps(model)\nsklearn.base.clone(model)")
    assert not any(unwatched.value(f"[a == b for a, b in zip(before[:3], {state})]"))
    unwatched("%grd_watch off")
    assert unwatched.value(f"[before == {state}, b'grd' in saved]") == [True, False]


def test_what_nothing_goes_back_to_is_dropped(kernel):
    watch = "__import__('grd_jupyter').watch.following.current"
    kernel(READ)
    kernel("\n".join(["a = b = 0", *["a = 1\nb = a"] * 300, SPLIT, "model = LogisticRegression().fit(X, y)", FIT]))
    assert kernel.value(f"[len({watch}.history.steps) < 250, {watch}.stored_bytes > 0]") == [True, True]
    assert kernel.value(f"sum(len(step.calls.fits) for step in {watch}.history.steps)") == 1
    kernel(SCORE)
    assert critic(kernel, "--probes never")[:2] == ("PROCEED MEDIUM", [])


def test_a_notebook_that_differs_from_its_last_save_does_not_pass_itself(unwatched, tmp_path):
    audit = "%grd_critic own.ipynb --probes never"
    path = write_notebook(tmp_path / "own.ipynb", SOUND, audit)
    saved = json.loads(path.read_text())
    saved["cells"][0]["execution_count"] = unwatched(SOUND).reply["execution_count"]
    path.write_text(json.dumps(saved))
    assert "as it was last saved" in unwatched(audit).shown[0]["text/plain"]
    unwatched(f"{FIT.replace('_train', '')}\n{SCORE}")
    refusal = unwatched(audit, status="error").reply["evalue"]
    assert "differs from its last save" in refusal and "model = LogisticRegression().fit(X, y)" in refusal
    saved["cells"][0]["source"] = f"{FIT}\n{SCORE}"  # as after an edit, a restart and Run All
    saved["cells"][0]["execution_count"] = unwatched(f"{FIT}\n{SCORE}  # edited").reply["execution_count"]
    saved["cells"][1]["execution_count"] = saved["cells"][0]["execution_count"] + 1
    path.write_text(json.dumps(saved))
    assert "differs from its last save" in unwatched(audit, status="error").reply["evalue"]
