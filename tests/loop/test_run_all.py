"""Running a notebook's magics again makes nothing new, and the status follows the best decided result."""

from grd_widgets import next_cell
from helpers import SOUND, logs, write_data

from grd_jupyter import Study
from grd_jupyter.commands.api import workspace_of


def as_a_magic(study):
    again = Study(study.root)
    workspace_of(again).reuses_runs = True
    return again


def test_an_unchanged_run_is_shown_with_its_decision(study):
    magic = as_a_magic(study)
    (study.root / "train.py").write_text(SOUND + "open('settings.yaml').close()\n")
    (study.root / "settings.yaml").write_text("a: 1")

    def run_all():
        return [magic.research(baseline="majority_class"), magic.research(script="train.py"), magic.critic("train.py")]

    first = run_all()
    study.decide("approve", run=first[1])
    second = run_all()
    assert [run.run for run in second] == [run.run for run in first] and second[1].decision == "approve"
    assert "--again runs it anyway" in repr(second[1]) and "--again" not in repr(first[1])
    assert magic.research(script="train.py", again=True).run.startswith("run_004")
    (study.root / "settings.yaml").write_text("a: 2")
    assert magic.research(script="train.py").run.startswith("run_005")
    assert study.compare(4, 5).paired and "settings.yaml" in repr(study.compare(4, 5))
    (study.root / "data.csv").write_text((study.root / "data.csv").read_text() + "0,0,0,0,0,1\n")
    assert magic.research(script="train.py").run.startswith("run_006")
    write_data(study.root / "data.csv")
    assert magic.research(script="train.py").run.startswith("run_005")

    assert study.status().status == "validated" and repr(study.status()).count("waiting: ") == 2  # run 6 and the audit
    assert study.decide("archive", run=4, why="old").decision == "archive"


def test_the_cell_that_revise_opens_names_its_run(study):
    first = study.decide("revise", run=study.research(code=logs(0.4)))
    assert "--continue --run 1" in next_cell.draft(workspace_of(study).store, first.view)
    second = as_a_magic(study).research(code=logs(0.5), resume=True, run=1)
    again = as_a_magic(study).research(code=logs(0.5), resume=True, run=1)
    assert (again.run, again.gate, again.decision) == (second.run, "revision", None)


def test_the_limit_counts_from_the_latest_proceed(study):
    study.research(code=logs(0.9), limit=2)
    assert study.research(code=logs(0.4)).gate == "revision"
    assert "2 iterations since run_001" in study.research(code=logs(0.5)).gate_reason
