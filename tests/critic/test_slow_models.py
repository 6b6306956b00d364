"""A slow model is trained again only where that can show something."""

import pytest
from helpers import LOAD, make_table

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


@pytest.fixture
def printed_in_reruns(monkeypatch):
    printed, run_again = [], Reruns._run

    def noting(self, *args):
        rerun = run_again(self, *args)
        printed.append(rerun.printed)
        return rerun

    monkeypatch.setattr(Reruns, "_run", noting)
    return printed


@pytest.mark.parametrize(("seed", "is_trained_again"), [("0", False), ("np.random.RandomState()", True)])
def test_only_a_model_that_leaves_room_for_chance_is_trained_again(study, printed_in_reruns, seed, is_trained_again):
    run = study.research(code=LOAD + SLOW.format(seed=seed), probes="auto")
    assert printed_in_reruns and any("growing a tree" in text for text in printed_in_reruns) == is_trained_again
    assert ("unseeded" in run.passed) != is_trained_again


SEARCH = """\
from sklearn.model_selection import GridSearchCV
from sklearn.tree import BaseDecisionTree, DecisionTreeClassifier
def slowly(*args, fit=BaseDecisionTree._fit, **options):
    until = time.process_time() + 0.1
    while time.process_time() < until:
        pass
    print("growing a tree", flush=True)
    return fit(*args, **options)
BaseDecisionTree._fit = slowly
search = GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": [1, 2, 3, 4, 5, 6, 7, 8]})
log_metric("accuracy", search.fit(X_train, y_train).score(X_test, y_test))
"""


@pytest.mark.parametrize("seconds", [3, 15])  # the search alone computes for 4
def test_a_slow_search_trains_only_its_winner_to_give_the_score_without_the_leak(study, printed_in_reruns, seconds):
    make_table().eval("refund = 10 * label + x4").drop(columns="x4").to_csv(study.root / "data.csv", index=False)
    (study.root / ".planning/config.yaml").write_text(f"probe_seconds: {seconds}\n")
    (leak,) = study.research(code="import time\n" + LOAD + SEARCH).findings
    assert leak["code"] == "target_leak" and 0.5 < leak["corrected"]["accuracy"] < 0.9
    assert max(text.count("growing a tree") for text in printed_in_reruns) == 1
