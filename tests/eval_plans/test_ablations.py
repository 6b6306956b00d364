from helpers import LOAD, write_notebook
from written import check, statuses, write_plan

MODEL = """\
columns = list(X.columns[first:last])
model = LogisticRegression().fit(X_train[columns], y_train)
log_metric("accuracy", model.score(X_test[columns], y_test))
log_metric("columns", len(columns))
"""


def test_ablations_are_runs_that_the_evaluator_compares(study):
    notebook = write_notebook(study.root / "model.ipynb", LOAD, MODEL, parameters="first = 0\nlast = 5")
    reference = study.research(notebook=notebook, parameters={"last": 4})
    plan = write_plan(
        study,
        check("A1: No signal", None, "worse", parameters="`-p first=3`"),
        check("A2: No noise", "grd research --notebook model.ipynb -p last=3", "worse"),
        check("A3: One less", None, "> 0.99", parameters="`-p first=1`"),
        check("A4: Mistyped", None, "worse", parameters="`-p frist=1`"),
    )
    result = study.eval_run(plan, yes=True)
    assert statuses(result) == {"A1": "MET", "A2": "MISSED", "A3": "MISSED", "A4": "ERROR"}
    ablated = study.decide(run=result.checks[0]["run"])
    assert ablated.metrics["columns"] == 1  # the reference's own `last` is kept
    assert result.checks[0]["measured"] == ablated.metrics["accuracy"] < 0.65
    assert reference.run in result.checks[1]["actual"] and "frist" in result.checks[3]["note"]
    assert f"accuracy {ablated.metrics['accuracy']:.4g}" in plan.read_text(encoding="utf-8")
    assert "A2 MISSED" in repr(study.status()) and "A4 ERROR" in repr(study.status())

    state = study._workspace.store.state()
    assert [entry.name for entry in state.open_gates] == [reference.run]
    assert [entry.iteration for entry in state.runs.values()] == [1, None, None, None]


def test_an_ablation_needs_an_experiment_to_change(study):
    plan = write_plan(study, check("A1: No signal", None, "worse", parameters="`-p first=3`"))
    (ablation,) = study.eval_run(plan, yes=True).checks
    assert ablation["status"] == "ERROR" and "grd research" in ablation["note"]
