"""A caught leak stays caught, and sound work stays sound, however the same experiment is written.

To add a rewrite, write a function from one `Experiment` to another, and list it in `REWRITES`.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from helpers import codes, make_table

from grd_jupyter import Study

IMPORTS = """\
import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.model_selection import train_test_split
"""
SPLIT = "train, test = train_test_split(table, test_size=0.25, random_state=0)\n"
FEATURES = 'features = ["x0", "x1", "x2", "x3"]\n'


def shops():
    """`shop` has about three rows to a value, so its mean label gives a row's own away; `refund` is the label."""
    table = make_table()
    return table.assign(shop=np.random.default_rng(1).integers(0, 200, len(table)), refund=table.label * 20)


@dataclass(frozen=True)
class Experiment:
    prepare: str
    """From `table`, it makes `train`, `test` and the list `features`."""
    data: pd.DataFrame
    select: str = "X_train, y_train, X_test, y_test = train[features], train.label, test[features], test.label\n"
    evaluate: str = (
        "model = LogisticRegression().fit(X_train, y_train)\n"
        'print("accuracy", accuracy_score(y_test, model.predict(X_test)))\n'
    )
    more: pd.DataFrame | None = None
    """A second table, more.csv."""

    def audit(self, folder):
        if self.more is not None:
            self.more.to_csv(folder / "more.csv", index=False)
        self.data.to_csv(folder / "data.csv", index=False)
        code = f'{IMPORTS}table = pd.read_csv("data.csv")\n{self.prepare}{self.select}{self.evaluate}'
        (folder / "analysis.py").write_text(code, encoding="utf-8")
        return Study(folder).critic(folder / "analysis.py", probes="auto")


OVERSAMPLE = "{0} = pd.concat([{0}, {0}[{0}.label == 1].sample(150, replace=True, random_state=0)])\n"
LEAKS = {
    "test rows in the fit": ("train_test_overlap", f"{FEATURES}train, test = table[:500], table[400:]\n"),
    "oversampling": ("train_test_overlap", FEATURES + OVERSAMPLE.format("table") + SPLIT),
    "target encoding": (
        "preprocessing_leak",
        'table["rate"] = table.groupby("shop").label.transform("mean")\nfeatures = ["x0", "x1", "rate"]\n' + SPLIT,
    ),
    "leaking column": ("target_leak", 'features = ["x0", "x1", "refund"]\n' + SPLIT),
}
SOUND_TWINS = {
    "test rows in the fit": f"{FEATURES}train, test = table[:450], table[450:]\n",
    "oversampling": FEATURES + SPLIT + OVERSAMPLE.format("train"),
    "target encoding": SPLIT + 'rates = train.groupby("shop").label.mean()\n'
    "train, test = (part.assign(rate=part.shop.map(rates).fillna(0.5)) for part in (train, test))\n"
    'features = ["x0", "x1", "x2", "rate"]\n',
    "leaking column": FEATURES + SPLIT,
}


def renamed(experiment):
    """Other names in the file and in the code, none of which says what it holds."""
    columns = {name: f"v{number}" for number, name in enumerate([*experiment.data, "rate"])}
    variables = {"train": "p", "test": "q", "X_train": "a", "y_train": "b", "X_test": "c", "y_test": "d", "model": "m"}
    names = columns | variables

    def rename(code):
        return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), code)

    parts = {part: rename(getattr(experiment, part)) for part in ("prepare", "select", "evaluate")}
    return replace(experiment, data=experiment.data.rename(columns=columns), **parts)


def as_arrays(experiment):
    arrays = "X_train, y_train, X_test, y_test = X_train.values, y_train.values, X_test.values, y_test.values\n"
    return replace(experiment, select=experiment.select + arrays)


def in_helper_functions(experiment):
    def indented(code):
        return re.sub(r"(?m)^(?=.)", "    ", code)

    return replace(
        experiment,
        prepare=f"def prepare(table):\n{indented(experiment.prepare)}    return train, test, features\n"
        "train, test, features = prepare(table)\n",
        evaluate=f"def evaluate(X_train, y_train, X_test, y_test):\n{indented(experiment.evaluate)}"
        "evaluate(X_train, y_train, X_test, y_test)\n",
    )


def with_dummy_baseline(experiment):
    baseline = 'print("baseline", DummyClassifier().fit(X_train, y_train).score(X_test, y_test))\n'
    return replace(experiment, evaluate=experiment.evaluate + baseline)


def with_constant_baseline(experiment):
    baseline = 'print("baseline", accuracy_score(y_test, np.ones(len(y_test), int)))\n'
    return replace(experiment, evaluate=experiment.evaluate + baseline)


def through_a_join(experiment):
    """Half of the columns come from a second file, whose rows are in another order."""
    data = experiment.data.assign(key=np.random.default_rng(2).permutation(len(experiment.data)))
    moved = ["x1", "x3", "shop", "refund"]
    join = 'table = table.merge(pd.read_csv("more.csv"), on="key", how="left")\n'
    more = data[["key", *moved]].sort_values("key")
    return replace(experiment, data=data.drop(columns=moved), more=more, prepare=join + experiment.prepare)


def as_ratios(experiment):
    """No input is a column of the data any more."""
    ratios = "X_train, X_test = X_train.div(20 + train.x4, axis=0) * 20, X_test.div(20 + test.x4, axis=0) * 20\n"
    return replace(experiment, select=experiment.select + ratios)


REWRITES = [
    renamed,
    as_arrays,
    in_helper_functions,
    with_dummy_baseline,
    with_constant_baseline,
    through_a_join,
    as_ratios,
]


@pytest.mark.parametrize("rewrite", REWRITES)
@pytest.mark.parametrize("case", LEAKS)
def test_a_caught_leak_stays_caught(tmp_path, case, rewrite):
    code, prepare = LEAKS[case]
    assert code in codes(rewrite(Experiment(prepare, shops())).audit(tmp_path))


@pytest.mark.parametrize("rewrite", REWRITES)
@pytest.mark.parametrize("case", SOUND_TWINS)
def test_sound_work_stays_sound(tmp_path, case, rewrite):
    run = rewrite(Experiment(SOUND_TWINS[case], shops())).audit(tmp_path)
    assert run.verdict == "PROCEED" and run.confidence != "LOW", repr(run)
