"""What `--resume` takes over must still be true."""

import pytest
from helpers import OBJECTIVE, SOUND, logs
from planned import LEAKY, calls, outcomes, plan, task

from grd_jupyter import Study
from grd_jupyter.critic.probes import scheduler


@pytest.fixture
def probed(study):
    (study.root / ".planning/config.yaml").write_text("probes: auto\n")
    return study


@pytest.mark.parametrize("more", [{}, {"grid": {"depth": [0, 1]}}], ids=["task", "sweep"])
def test_a_score_whose_probes_were_stopped_is_not_taken_over(probed, monkeypatch, more):
    name = plan(probed, task("fit", LEAKY, **more), task("then", needs="fit"))
    real = scheduler.Scheduler.run

    def stop_now(self):
        probed._workspace.control.cancelled.set()
        self._reruns._control.cancelled.set()
        return real(self)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(scheduler.Scheduler, "run", stop_now)
        probed.run_plan(name)
    assert probed._workspace.control.so_far.tasks[0]["status"] == "SKIPPED"
    for _ in range(2):
        resumed = probed.run_plan(name, resume=True)
        assert resumed.tasks[0]["status"] == "BLOCKED" and "preprocessing_leak" in resumed.tasks[0]["reason"]
    assert "then" not in calls(probed) and probed.status().iteration == 1


def test_a_former_loser_is_probed_before_it_wins(probed):
    probed.run_plan(plan(probed, task("fit", LEAKY, grid={"depth": [0, 1]})))
    resumed = probed.run_plan(plan(probed, task("fit", LEAKY, grid={"depth": [1]})), resume=True)
    assert resumed.tasks[0]["status"] == "BLOCKED" and "preprocessing_leak" in resumed.tasks[0]["reason"]


def test_a_winner_that_keeps_its_lead_is_the_best_of_the_larger_grid(study):
    for depths in ([2, 3], [2, 3, 4]):
        result = study.run_plan(plan(study, task("fit", LEAKY, grid={"depth": depths})), resume=True)
    assert len(calls(study)) == 3 and "best of 3" in repr(study.decide(run=result.tasks[0]["run"]))


def test_going_back_to_earlier_parameters_makes_the_shared_file_again(study):
    write = "import grd_jupyter\nopen('n.txt', 'w').write(str(grd_jupyter.parameters()['n']))"
    for n in (1, 2, 1):
        tasks = task("make", write, parameters={"n": n}), task("use", logs("int(open('n.txt').read())"), needs="make")
        assert study.run_plan(plan(study, *tasks), resume=True).tasks[1]["metrics"] == {"accuracy": n}


def test_a_changed_objective_or_a_module_found_at_run_time_repeats_the_task(study):
    (study.root / "lib").mkdir()
    (study.root / "lib/far.py").write_text("N = 1")
    name = plan(study, task("fit", SOUND), task("uses", "import sys\nsys.path.insert(0, 'lib')\nimport far"))
    study.run_plan(name)
    (study.root / "lib/far.py").write_text("N = 2")
    study.objective(text=OBJECTIVE.replace("0.7", "0.99"))
    result = study.run_plan(name, resume=True)
    assert [each["reused"] for each in result.tasks] == [False, False] and result.tasks[0]["verdict"] == "REVISE_METHOD"


def test_an_experiment_waits_for_its_baseline_and_that_for_its_data(study):
    study.objective(text=OBJECTIVE + "\n## Baselines\n\n| Name |\n|---|\n| majority_class |\n")
    (study.root / "data.csv").rename(study.root / "raw.csv")
    tasks = [{"id": "base", "baseline": "majority_class"}, task("make", "import os\nos.rename('raw.csv', 'data.csv')")]
    result = study.run_plan(plan(study, task("fit", SOUND, needs="make"), *tasks), jobs=1)
    assert result.exit_status == 0 and "baseline majority_class" in repr(study.decide(run=result.tasks[0]["run"]))


def test_a_sweep_with_no_finite_score_or_a_shared_output_is_blocked(tmp_path):
    study, head = Study(tmp_path), "import grd_jupyter\ngrd_jupyter.parameters()['v']\n"
    tasks = [
        task("nan", head + logs("float('nan')"), grid={"v": [1, 2]}),
        task("shared", head + "open('model.txt', 'w')", grid={"v": [1, 2]}, outputs="model.txt"),
    ]
    result = study.run_plan(plan(study, *tasks))
    assert outcomes(result) == dict.fromkeys(["nan", "shared"], ("BLOCKED", 1))
    assert "not finite" in result.tasks[0]["reason"] and "output_dir" in result.tasks[1]["reason"]


def test_no_retry_is_made_that_could_only_run_out_of_time(study):
    tasks = [task(name, "import time\ntime.sleep(0.5)\nraise ValueError") for name in "ab"]
    result = study.run_plan(plan(study, *tasks, budget_seconds=300, shares={"retries": 0.001}), jobs=2)
    assert all(each["attempts"] == 1 and "ValueError" in each["reason"] for each in result.tasks)


def test_an_experiment_whose_probes_were_interrupted_is_not_trusted(probed):
    probed._workspace.control.on_progress = lambda progress: (
        "re-running" in progress.stage and probed._workspace.control.cancelled.set()
    )
    with pytest.raises(KeyboardInterrupt):
        probed.research(code="import time\ntime.sleep(0.3)\n" + LEAKY)
    assert probed.decide().confidence == "LOW"
