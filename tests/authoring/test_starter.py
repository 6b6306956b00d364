import runpy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import MULTICLASS_BRIER, codes, make_table

from grd_jupyter.authoring import starter
from grd_jupyter.authoring.revisions import FAMILIES, revise
from grd_jupyter.errors import GrdError
from grd_jupyter.evaluator.metrics import KNOWN
from grd_jupyter.study.objective import Objective
from grd_jupyter.study.records import Critique, Finding, Recipe
from grd_jupyter.study.store import Store

LINEAR = Recipe(model="linear")


def mixed_table(rows=400):
    """Only the words of `review` and the number x0 say anything about the targets."""
    rng = np.random.default_rng(0)
    x0, tone = rng.normal(size=rows).round(3), rng.choice([-1, 1], rows)
    amount = x0 + tone + rng.normal(size=rows)
    filler = [" ".join(f"word{n}" for n in rng.integers(40, size=5)) for _ in range(rows)]

    def days(span):
        return pd.Series(pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(span, size=rows), unit="D"))

    table = pd.DataFrame(
        {
            "x0": x0,
            "ratio": np.where(rng.random(rows) < 0.02, np.inf, rng.random(rows).round(3)),
            "member": rng.random(rows) < 0.5,
            "agreed": rng.choice([True, False], rows).astype(object),
            "town": [f"t{n}" for n in rng.integers(150, size=rows)],
            "joined": days(900).dt.strftime("%d/%m/%Y"),
            "review": [f"{'great' if good > 0 else 'awful'} {rest}" for good, rest in zip(tone, filler, strict=True)],
            "clinic": [f"c{n}" for n in rng.integers(30, size=rows)],
            "day": days(80).dt.strftime("%d/%m/%Y"),
            "week": rng.integers(60, size=rows),
            "answer": np.where(amount > 0, "stays", "leaves"),
            "grade": pd.cut(amount, [-9, -1, 1, 9], labels=["low", "middle", "high"]),
            "amount": np.exp(amount / 3).round(3),
        }
    )
    gappy = ["ratio", "agreed", "town", "joined", "review", "clinic", "day", "answer"]
    return table.assign(**{name: table[name].mask(rng.random(rows) < 0.03) for name in gappy})


def fields(target="answer", metrics=("roc_auc",), strategy="k-fold", threshold=None, **data):
    def goal(name):
        rising = KNOWN[name].higher_is_better
        return {"name": name, "comparison": ">" if rising else "<", "threshold": threshold or (0.1 if rising else 9)}

    others = [name for name in ("answer", "grade", "amount") if name != target]
    return {
        "metrics": [goal(name) for name in metrics],
        "evaluation": {"strategy": strategy} | ({"test_size": 0.25} if strategy == "holdout" else {"k_folds": 3}),
        "data": {"path": "data.csv", "target": target, "exclude_features": others} | data,
    }


def objective(*given, hypothesis="It can be predicted", **named):
    return Objective.model_validate(fields(*given, **named) | {"hypothesis": hypothesis})


def declare(study, table, *given, **named):
    table.to_csv(study.root / "data.csv", index=False)
    study.objective(text=f"---\n{yaml.safe_dump(fields(*given, **named))}\n---\n# Hypothesis: It can be predicted\n")
    return Store(study.root).objective()


def research(study, declared, recipe, script=False, **options):
    (study.root / "train.py").write_text(starter.write_text(study.root, declared, recipe, script=script), "utf-8")
    return study.research(**{"script" if script else "notebook": "train.py"}, **options)


def critique_of(study, result):
    return Critique.model_validate_json((study.root / result.path / "critique.json").read_bytes())


@pytest.fixture
def execute(tmp_path, monkeypatch):
    """Runs written code in this process, and gives its variables."""
    monkeypatch.chdir(tmp_path)
    mixed_table().to_csv("data.csv", index=False)

    def run(declared, recipe=LINEAR, script=False):
        (tmp_path / "train.py").write_text(starter.write_text(tmp_path, declared, recipe, script=script), "utf-8")
        return runpy.run_path("train.py")

    return run


@pytest.mark.parametrize(
    ("model", "target", "metric", "strategy", "roles", "least"),
    [
        ("linear", "answer", "roc_auc", "stratified-k-fold", {}, 0.75),
        ("boosting", "grade", "roc_auc", "holdout", {"group": "clinic"}, 0.65),
        ("forest", "amount", "r2", "time-series-split", {"time": "day"}, 0.3),
        ("linear", "amount", "r2", "group-k-fold", {"group": "clinic", "time": "week"}, 0.1),
        ("linear", "answer", "accuracy", "holdout", {"group": "clinic", "time": "day"}, 0.6),
    ],
)
def test_the_critic_accepts_what_is_written_for_mixed_columns(study, model, target, metric, strategy, roles, least):
    declared = declare(study, mixed_table(1200 if len(roles) > 1 else 400), target, [metric], strategy, **roles)
    result = research(study, declared, Recipe(model=model))
    assert (result.verdict, result.confidence != "LOW") == ("PROCEED", True), repr(result)
    assert result.metrics[metric] > least
    assert {"train_test_overlap", "metric_mismatch", "protocol_mismatch"} <= set(critique_of(study, result).passed)


def test_the_probes_find_no_leak_and_no_loose_seed(study):
    result = research(study, declare(study, mixed_table()), Recipe(model="forest"), probes="auto")
    assert {"preprocessing_leak", "unseeded"} <= set(critique_of(study, result).passed)


@pytest.mark.parametrize("target", ["answer", "grade", "amount"])
def test_every_metric_is_logged_as_the_critic_computes_it(study, target):
    names = [name for name, metric in KNOWN.items() if metric.is_regression == (target == "amount")]
    if target == "grade" and not MULTICLASS_BRIER:
        names.remove("brier")
    result = research(study, declare(study, mixed_table(), target, names), LINEAR)
    assert result.status == "complete" and not codes(result), repr(result)
    assert all(result.metrics[name] > 0 for name in names)


def test_brier_for_many_classes_is_refused_where_scikit_learn_lacks_it(execute, monkeypatch):
    monkeypatch.setattr(starter, "version", lambda _: "1.6.1")
    with pytest.raises(GrdError, match=r"1\.6\.1 computes brier for two classes only"):
        execute(objective("grade", ["brier"]))


@pytest.mark.parametrize("script", [False, True])
def test_the_knobs_are_parameters(study, script):
    declared = declare(study, make_table(), "label", ["log_loss"])
    usual, shrunk = (research(study, declared, LINEAR, script, parameters=given) for given in ({}, {"C": 0.001}))
    assert usual.verdict == "PROCEED" and usual.metrics["log_loss"] < 0.45 < shrunk.metrics["log_loss"]


def test_revisions_mend_a_leak_and_repeats_and_a_baseline_stays_paired(study):
    table = make_table(400)
    table["refund"] = table.label * (50 + table.x4.abs())
    table = pd.concat([table, table[:150]]).sample(frac=1, random_state=0).assign(case=range(1000, 1550), year=2024)
    declared = declare(study, table, "label")
    study.explore("data.csv")
    first = starter.first_recipe(Store(study.root), declared)
    assert first == Recipe(model="linear", dropped=("case", "year"))
    assert starter.first_recipe(Store(study.root), objective("label", path="other.csv")) == LINEAR

    second, change = revise(declared, first, critique_of(study, research(study, declared, first)))
    assert change == "without refund; without repeats"
    baseline = research(study, declared, starter.baseline_recipe("majority_class", second), baseline="constant")
    mended = research(study, declared, second)
    assert mended.verdict == "PROCEED" and 0.85 < mended.metrics["roc_auc"] < 0.97
    assert "The test is paired" in " ".join(repr(study.compare(baseline, mended)).split())


@pytest.mark.parametrize("strategy", ["holdout", "k-fold", "group-k-fold", "time-series-split"])
@pytest.mark.parametrize("time", ["day", "week"])
def test_no_group_or_time_is_on_both_sides(execute, strategy, time):
    found = execute(objective(strategy=strategy, group="clinic", time=time), Recipe(model="majority_class"))
    table = found["table"]
    assert table[time].dtype.kind in "Mi" and not {"clinic", time} & set(found["X"])
    assert len(found["splits"]) == (1 if strategy == "holdout" else 3)
    for train, test in found["splits"]:
        assert table[time].iloc[train].max() < table[time].iloc[test].min()
        assert not set(table.clinic.iloc[train]) & set(table.clinic.iloc[test])


def test_all_that_is_written_is_tidy(tmp_path):
    mixed_table(60).to_csv(tmp_path / "data.csv", index=False)
    make_table(60).to_csv(tmp_path / "plain.csv", index=False)
    objectives = [
        objective(strategy="holdout", time="day"),
        objective("grade", [name for name in KNOWN if "_m" in name], "stratified-k-fold", group="clinic"),
        objective("amount", ["rmsle"], "time-series-split", group="clinic", time="week"),
        objective("label", path="plain.csv"),
    ]
    for number, declared in enumerate(objectives):
        for model in (*FAMILIES, "mean" if declared.data.target == "amount" else "random_classifier"):
            for script in (False, True):
                text = starter.write_text(tmp_path, declared, Recipe(model=model), script=script)
                assert len(text.splitlines()) < 90
                (tmp_path / f"{model}_{number}_{script}.py").write_text(text, "utf-8")
    options = ["--isolated", "--no-cache", "--line-length=120"]
    imports = ["--config", "lint.isort.known-first-party=['grd_jupyter']"]
    for words in (["check", "--select=E,F,W,I,B", "--ignore=E402", *imports], ["format", "--diff"]):
        done = subprocess.run(
            [sys.executable, "-m", "ruff", *words, *options, tmp_path], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("script", [False, True])
def test_names_and_the_hypothesis_stay_text(execute, tmp_path, script):
    awkward = "\"\"\" ''' \\ {{ x }} %s é\n# %%\nopen('hit', 'w') #"
    mixed_table().add_suffix(awkward).to_csv("data.csv", index=False)
    declared = objective(
        "answer" + awkward,
        hypothesis="Target encoding: helps\0\r" + awkward * 5,
        group="clinic" + awkward,
        time="day" + awkward,
        exclude_features=["grade" + awkward, "amount" + awkward],
    )
    assert execute(declared, script=script)["scores"]["test_roc_auc"].mean() > 0.6
    cells = starter.write_experiment(tmp_path, declared, LINEAR, script=script)
    assert len(cells.cells) == (1 if script else 6)
    exec(cells.code, {})
    assert not (tmp_path / "hit").exists()


@pytest.mark.parametrize("model", FAMILIES)
def test_a_parquet_file_keeps_its_own_types(execute, model):
    table = mixed_table(200).drop(columns="ratio").convert_dtypes()
    table["joined"] = pd.to_datetime(table.joined, dayfirst=True).dt.tz_localize("Asia/Tokyo")
    table = table.assign(wait=pd.to_timedelta(table.week, unit="h"), week=table.week.mask(table.week > 55))
    table.assign(town=table.town.astype("category"), nothing=np.nan).set_index("clinic").to_parquet("data.parquet")
    declared = objective(path="data.parquet", group="clinic")
    assert execute(declared, Recipe(model=model))["scores"]["test_roc_auc"].mean() > 0.6


def test_a_file_without_a_header_has_numbers_for_names(execute):
    make_table().to_csv("data.csv", index=False, header=False)
    assert execute(objective("5", read={"header": None}))["scores"]["test_roc_auc"].mean() > 0.85


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        (objective("anwser"), "no column 'anwser'"),
        (objective(strategy="group-k-fold"), "needs a group column"),
        (objective(strategy="stratified-k-fold", time="day"), "Change the strategy to time-series-split"),
        (objective("amount", ["r2"], "stratified-k-fold"), "needs classes, not numbers"),
        (objective(group="member"), "member has 2 values"),
        (objective(time="town"), "order is unknown"),
        (objective("answer", ["r2"]), "r2 needs numbers"),
        (objective("amount"), "roc_auc needs classes"),
        (objective("x0", ["rmsle"]), "negative values"),
        (objective("answer", ["r2", "f1"]), "Keep one kind"),
        (objective(exclude_features=list(mixed_table())), "left to learn from"),
    ],
)
def test_an_objective_that_no_code_can_meet_is_refused(execute, declared, message):
    with pytest.raises(GrdError, match=message):
        execute(declared)


def found(*findings):
    made = [
        Finding(code=code, severity=severity, columns=columns, message="x3 is a leak", fix="Drop x3.")
        for code, severity, *columns in findings
    ]
    return Critique(verdict="REVISE_METHOD", confidence="HIGH", summary="", findings=made)


def test_each_family_is_tried_once():
    weak = found(("below_threshold", "blocker"), ("no_skill", "blocker"), ("target_leak", "warning", "x0"))
    recipe, changes = LINEAR, []
    while revised := revise(objective(), recipe, weak):
        recipe = revised[0]
        changes.append(revised[1])
    assert changes == ["boosting", "forest"] and recipe == Recipe(model="forest", tried=("linear", "boosting"))


def test_a_fault_is_mended_before_the_model_changes_and_only_once():
    critique = found(
        ("below_threshold", "blocker"), ("target_leak", "blocker", "a", "b"), ("id_feature", "blocker", "c")
    )
    recipe, change = revise(objective(), LINEAR, critique)
    assert (recipe, change) == (Recipe(model="linear", dropped=("a", "b", "c")), "without a, b, c")
    assert revise(objective(), recipe, critique) is None


@pytest.mark.parametrize("findings", [[], [("execution_failed", "blocker")], [("target_leak", "blocker", "answer")]])
def test_what_no_recipe_can_mend_is_left_to_a_person(findings):
    assert revise(objective(), LINEAR, found(*findings)) is None


@pytest.mark.parametrize(
    ("strategy", "code", "column", "expected"),
    [
        ("holdout", "temporal_leak", "day", {"time": "day"}),
        ("time-series-split", "temporal_leak", "day", {"time": "day"}),
        ("stratified-k-fold", "group_leak", "clinic", {"group": "clinic"}),
        ("k-fold", "temporal_leak", "day", None),
        ("time-series-split", "group_leak", "clinic", None),
    ],
)
def test_a_suggested_split_is_taken_only_within_the_protocol(study, strategy, code, column, expected):
    declared = declare(study, mixed_table(), strategy=strategy)
    revised = revise(declared, LINEAR, found((code, "note", column)))
    assert (revised and revised[0]) == (expected and Recipe(model="linear", **expected))
    if revised:
        assert research(study, declared, revised[0]).verdict == "PROCEED"
