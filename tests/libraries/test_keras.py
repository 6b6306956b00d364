"""Keras on PyTorch, audited in real runs."""

import pytest
from helpers import LOAD, write_data

from grd_jupyter import Study

START = f"""\
import os
os.environ["KERAS_BACKEND"] = "torch"
import keras
{LOAD}keras.utils.set_random_seed(0)
model = keras.Sequential([keras.Input((5,)), keras.layers.Dense(8, "relu"), keras.layers.Dense(1, "sigmoid")])
model.compile(keras.optimizers.Adam(0.05), "binary_crossentropy", metrics=["accuracy"])
stop = keras.callbacks.EarlyStopping(restore_best_weights=True)
save = keras.callbacks.ModelCheckpoint("best.keras", save_best_only=True)
"""
FIT = "model.fit(X_train, y_train, epochs=3, batch_size=100, verbose=0, {})\n"
ON_TEST = "validation_data=(X_test, y_test), "
SCORE = "print(model.evaluate(X_test, y_test, verbose=0))\n"
BY_HAND = 'log_metric("accuracy", ((model.predict(X_test, verbose=0)[:, 0] > 0.5) == y_test).mean())\n'
RELOAD = 'model = keras.models.load_model("best.keras")\n'
CASES = {
    "stopped on a part of the training rows": (FIT.format("validation_split=0.2, callbacks=[stop]") + BY_HAND, set()),
    "a checkpoint that is never loaded": (FIT.format(ON_TEST + "callbacks=[save]") + SCORE, set()),
    "stopped on the test rows": (FIT.format(ON_TEST + "callbacks=[stop]") + SCORE, {"selection_on_test"}),
    "the best checkpoint": (FIT.format(ON_TEST + "callbacks=[save]") + RELOAD + SCORE, {"selection_on_test"}),
    "carried weights": ("model.fit(X, y, verbose=0)\n" + FIT.format("") + SCORE, {"train_test_overlap"}),
}


@pytest.mark.parametrize("case", CASES)
def test_the_blockers(needs, tmp_path, case):
    needs("keras", "torch")
    code, expected = CASES[case]
    write_data(tmp_path / "data.csv")
    (tmp_path / "analysis.py").write_text(START + code)
    result = Study(tmp_path).critic(str(tmp_path / "analysis.py"), probes="never")
    assert {each["code"] for each in result.to_json()["findings"] if each["severity"] == "blocker"} == expected, result
    assert result.confidence != "LOW", result
