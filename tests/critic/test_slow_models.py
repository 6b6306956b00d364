"""A slow model is trained again only where that can show something."""

import pytest
from helpers import LOAD

from grd_jupyter.critic.probes.runner import Reruns

SLOW = """\
import time
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.tree import ExtraTreeClassifier
def slowly(*args, fit=ExtraTreeClassifier._fit, **options):
    time.sleep(0.12)
    print("growing a tree")
    return fit(*args, **options)
ExtraTreeClassifier._fit = slowly
model = ExtraTreesClassifier(5, random_state={seed}).fit(X_train, y_train)
log_metric("accuracy", model.score(X_test, y_test))
"""


@pytest.mark.parametrize(("seed", "is_trained_again"), [("0", False), ("np.random.RandomState()", True)])
def test_only_a_model_that_leaves_something_to_chance_is_trained_again(study, monkeypatch, seed, is_trained_again):
    printed, run_again = [], Reruns._run

    def noting(self, *args):
        rerun = run_again(self, *args)
        printed.append(rerun.printed)
        return rerun

    monkeypatch.setattr(Reruns, "_run", noting)
    run = study.research(code=LOAD + SLOW.format(seed=seed), probes="auto")
    assert printed and any("growing a tree" in text for text in printed) == is_trained_again
    assert ("unseeded" in run.passed) != is_trained_again
