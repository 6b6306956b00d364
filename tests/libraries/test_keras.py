"""Keras on PyTorch and on TensorFlow, audited in real runs."""

import pytest
from audits import audit, is_unchanged_by_the_trace
from helpers import LOAD

from grd_jupyter.critic.probes.runner import Reruns

START = f"""\
import os
os.environ["KERAS_BACKEND"] = "{{}}"
import keras
{LOAD}keras.utils.set_random_seed(0)
model = keras.Sequential([keras.Input((5,)), keras.layers.Dense(8, "relu"), keras.layers.Dense(1, "sigmoid")])
model.compile(keras.optimizers.Adam(0.3), "binary_crossentropy", metrics=["accuracy"])
stop = keras.callbacks.EarlyStopping(restore_best_weights=True)
save = keras.callbacks.ModelCheckpoint("best.keras", save_best_only=True)
"""
FIT = "history = model.fit(X_train, y_train, epochs=8, batch_size=100, verbose=2, {})\n"
ON_TEST = "validation_data=(X_test, y_test), "
SCORE = "print(model.evaluate(X_test, y_test, verbose=0))\n"
BY_HAND = 'log_metric("accuracy", ((model.predict(X_test, verbose=0)[:, 0] > 0.5) == y_test).mean())\n'
CALLED = "print(((keras.ops.convert_to_numpy(model(X_test.to_numpy()))[:, 0] > 0.5) == y_test).mean())\n"
RELOAD = 'model = keras.models.load_model("best.keras")\n'
BEST = 'print(max(history.history["val_accuracy"]))\n'
WITH_AUC = 'model.compile(keras.optimizers.Adam(0.3), "binary_crossentropy", metrics=["auc"])\n'
DATASETS = """\
import tensorflow as tf
train, test = (tf.data.Dataset.from_tensor_slices(each) for each in [(X_train, y_train), (X_test, y_test)])
model.fit(train.shuffle(100).batch(50).prefetch(1), validation_data=test.batch(50), callbacks=[stop], verbose=0)
print(model.evaluate(test.batch(50), verbose=0))
"""
CHOSEN, OVERLAP = ["selection_on_test"], ["train_test_overlap"]
CASES = {
    "stopped on a part of the training rows": (
        "torch",
        FIT.format("validation_split=0.2, callbacks=[stop]") + BY_HAND,
        [],
    ),
    "one callback that is in no list": ("torch", FIT.format(ON_TEST + "callbacks=stop") + SCORE, CHOSEN),
    "a checkpoint that is never loaded": ("tensorflow", FIT.format(ON_TEST + "callbacks=[save]") + SCORE, []),
    "stopped on a dataset of the test rows": ("tensorflow", DATASETS, CHOSEN),
    "the best checkpoint": ("torch", FIT.format(ON_TEST + "callbacks=[save]") + RELOAD + SCORE, CHOSEN),
    "the best of the history": ("tensorflow", FIT.format(ON_TEST) + BEST + SCORE, CHOSEN),
    "the best AUC of the history": (
        "tensorflow",
        WITH_AUC + FIT.format(ON_TEST) + BEST.replace("accuracy", "auc"),
        CHOSEN,
    ),
    "called in place of predict": ("tensorflow", "model.fit(X, y, verbose=0)\n" + CALLED, OVERLAP),
    "called on new rows": ("torch", FIT.format("") + CALLED, []),
    "carried weights": ("tensorflow", "model.fit(X, y, verbose=0)\n" + FIT.format("") + SCORE, OVERLAP),
}


@pytest.mark.parametrize("case", CASES)
def test_the_blockers(needs, study, case):
    backend, code, expected = CASES[case]
    needs("keras", backend)
    found = audit(study, code, START.format(backend), probes="never")
    assert [each[0] for each in found] == expected if expected else found == "MEDIUM"


@pytest.mark.parametrize("backend", ["torch", "tensorflow"])
def test_the_trace_changes_no_number(needs, study, backend):
    needs("keras", backend)
    code = START.format(backend) + FIT.format(ON_TEST) + SCORE + FIT.format("validation_split=0.2") + BY_HAND
    assert is_unchanged_by_the_trace(study, code + 'log_metric("weight", float(model.get_weights()[0].sum()))')


def test_a_network_with_no_score_is_not_called_unsupported(needs, study):
    needs("keras", "tensorflow")
    (study.root / ".planning/OBJECTIVE.md").unlink(missing_ok=True)
    (study.root / "analysis.py").write_text(START.format("tensorflow") + FIT.format("validation_split=0.2"))
    reasons = {each["code"]: each["reason"] for each in study.critic("analysis.py").not_checked}
    assert "reports no score" in reasons["train_test_overlap"]


SLOW = """\
import time
from sklearn.model_selection import train_test_split
{prepare}
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
model = keras.Sequential([keras.layers.Dense(8, "relu"), keras.layers.Dropout(0.1), keras.layers.Dense(1, "sigmoid")])
model.compile(keras.optimizers.Adam(0.3), "binary_crossentropy", metrics=["accuracy"])
def rate(epoch, rate):
    ends = time.process_time() + 5
    while time.process_time() < ends:
        pass
    print("an epoch was trained")
    return rate
callbacks = [keras.callbacks.LearningRateScheduler(rate)]
history = model.fit(X_train, y_train, epochs=8, validation_data=(X_test, y_test), callbacks=callbacks, verbose=0)
assert len(history.history["loss"]) == 8 and model.optimizer.iterations.numpy() > 0
print(model.evaluate(X_test, y_test, verbose=0))
"""
ENCODED = 'X = X.assign(x4=y.groupby(X["x4"].round(2)).transform("mean"))'


@pytest.mark.parametrize(
    ("backend", "prepare", "expected"), [("torch", "", []), ("tensorflow", ENCODED, ["preprocessing_leak"])]
)
def test_a_slow_network_is_probed_without_being_trained_again(needs, study, monkeypatch, backend, prepare, expected):
    needs("keras", backend)
    reruns, run_again = [], Reruns._run

    def noting(self, variant, *args):
        reruns.append((variant, run_again(self, variant, *args)))
        return reruns[-1][1]

    monkeypatch.setattr(Reruns, "_run", noting)
    start = START.format(backend)
    # Under the 40 s of training, and well over what a slow machine needs to import Keras.
    found = audit(study, SLOW.format(prepare=prepare), start, probes="auto\nprobe_seconds: 38")
    assert [each[0] for each in found] == expected if expected else found == "HIGH"
    swaps = [rerun for variant, rerun in reruns if variant.stops_at_the_model]
    assert swaps and not any("an epoch was trained" in rerun.printed for rerun in [reruns[0][1], *swaps])
