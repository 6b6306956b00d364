"""Going on from a run: parameters, checkpoints, the archive, iterations and the `long_run` gate."""

import json

import pytest
from helpers import codes, grd, logs, write_notebook

from grd_jupyter import GrdError, Study
from grd_jupyter.execution import estimates
from grd_jupyter.study.records import Hardware
from grd_jupyter.study.state import Entry

RESUMABLE = """\
from pathlib import Path
from grd_jupyter import checkpoint, log_metric
start = int(Path(resume_from).read_text()) if resume_from else 0
for epoch in range(start + 1, start + 1 + step):
    with checkpoint(f"epoch_{epoch}.txt") as path:
        path.write_text(str(epoch))
if start + step < 12:
    raise RuntimeError("pre-empted")
log_metric("accuracy", 0.8)
log_metric("started_at", start)
"""
HUGE = "model_parameters = 7_000_000_000\nsamples = 10_000\nepochs = 3"


def test_continue_runs_the_edited_file_with_the_same_parameters(study):
    write_notebook(study.root / "a.ipynb", logs("score"), parameters="score = 0")
    study.research("first", notebook="a.ipynb", parameters={"score": 0.5, "random_seed": 7})
    write_notebook(study.root / "a.ipynb", logs("score + random_seed / 20"), parameters="score = 0")
    second = json.loads(grd(study.root, "research", "--continue", "--json").stdout)
    assert (second["run"], second["iteration"], second["metrics"]) == ("run_002_first", 2, {"accuracy": 0.85})
    first = study.status().runs[0]
    assert (first["gate"], first["decision"], first["superseded"]) == (None, "revise", True)
    assert study.research(resume=True).iteration == 2  # as in Run All
    assert study.status().runs[1]["gate"] == "low_confidence"


def test_continue_resumes_from_the_latest_checkpoint(study):
    write_notebook(study.root / "a.ipynb", RESUMABLE, parameters="resume_from = None\nstep = 10")
    assert study.research(notebook="a.ipynb").status == "failed"
    assert study.research(resume=True, parameters={"step": 0}).status == "failed"  # before a checkpoint of its own
    last = study.research(resume=True, parameters={"step": 2})
    assert last.metrics["started_at"] == 10 and "Resumed from epoch_10.txt." in last.notes


def test_a_checkpoint_that_the_code_cannot_take_is_mentioned(study):
    study.research(code="import grd_jupyter\nwith grd_jupyter.checkpoint('a') as path: path.touch()\n1 / 0")
    assert any("no `resume_from` parameter" in note for note in study.research(resume=True).notes)


def test_there_must_be_something_to_continue(study):
    with pytest.raises(GrdError, match="no run to continue from"):
        study.research(resume=True)
    with pytest.raises(GrdError, match="--manual and --auto cannot"):
        study.research(auto=True, manual=True)
    with pytest.raises(GrdError, match="--limit is 0"):
        study.research(code=logs(0.5), limit=0)
    assert study.status().runs == []


def test_limit_iteration_and_the_way_back_from_the_archive(study):
    assert study.research(code=logs(0.5), limit=3).gate == "revision"
    run = study.research(code=logs(0.6), iteration=3)
    assert (run.gate, run.gate_reason) == ("escalation", "iteration 3 of 3 ended without a PROCEED")
    assert study.decide("archive", run=run, why="too weak").path.startswith("experiments/archive/")
    back = study.research(code=logs(0.8), from_archive=2)
    assert (back.iteration, back.verdict) == (4, "PROCEED")
    assert [run["archived"] for run in study.status().runs] == [True, False, False]
    assert (study.root / "experiments" / run.run / "data/data.csv").exists()


def test_the_same_blockers_without_progress_escalate(study):
    gates = [study.research(code=logs(value)).gate for value in (0.5, 0.501, 0.499)]
    assert gates == ["revision", "revision", "escalation"]
    study.decide("continue", run=3)
    assert study.research(code=logs(0.5001)).gate == "revision" and study.status().limit == 10


def test_a_long_run_waits_and_then_runs_the_code_that_was_recorded(study):
    write_notebook(study.root / "a.ipynb", logs(0.8), parameters=HUGE)
    waiting = grd(study.root, "research", "--notebook", "a.ipynb", "--json")
    assert (waiting.returncode, json.loads(waiting.stdout)["gate"]) == (3, "long_run")
    assert not (study.root / "experiments/run_001_a/output.ipynb").exists()
    write_notebook(study.root / "a.ipynb", logs(0.9), parameters=HUGE.replace("3", "30000000"))
    done = Study(study.root).decide("approve", run=1)
    assert (done.status, done.metrics, done.gate) == ("complete", {"accuracy": 0.8}, "low_confidence")
    assert study.research(notebook="a.ipynb").status == "complete"  # a kernel is asked once
    assert json.loads(grd(study.root, "status", "--json").stdout)["runs"][0]["decision"] is None


def test_cancel_and_yes(study):
    write_notebook(study.root / "a.ipynb", logs(0.8), parameters=HUGE)
    assert study.decide("cancel", run=study.research(notebook="a.ipynb")).status == "interrupted"
    run = study.research(notebook="a.ipynb", yes=True)
    assert (run.status, run.gate) == ("complete", "low_confidence")  # --yes approves no result


def test_an_unattended_run_has_a_time_limit_and_is_then_known_to_be_long(study):
    (study.root / ".planning/config.yaml").write_text("probes: never\nlong_run_seconds: 0.5\n")
    slow = "import time\ntime.sleep(60)"
    run = study.research(code=slow, auto=True)
    assert (run.status, codes(run)) == ("timed_out", ["execution_failed"])
    assert study.research(code=slow, auto=True).gate == "long_run"


def entry(**fields):
    return Entry(**{"name": "run_1_a", "kind": "experiment", "status": "complete", **fields})


@pytest.mark.parametrize(
    ("earlier", "gpus", "seconds", "confidence"),
    [
        ([entry(fingerprint="f", seconds=30), entry(code="c", seconds=9)], (), 30, "HIGH"),
        ([entry(code="c", seconds=9, size={"epochs": 1})], (), 18, "MEDIUM"),
        ([], ("NVIDIA H100 80GB HBM3, 81559 MiB",), 400, "MEDIUM"),
        ([], ("NVIDIA RTX A1000, 4096 MiB",), 4800, "LOW"),
        ([], (), 240_000, "LOW"),
    ],
)
def test_estimates(earlier, gpus, seconds, confidence):
    hardware = Hardware(system="", cpu="", architecture="", cores=2, memory_bytes=1, gpus=gpus)
    new = entry(fingerprint="f", code="c", size={"model_parameters": 1e9, "epochs": 2})
    found = estimates.estimate(new, earlier, hardware, rows=1_000_000)
    assert (found.seconds, found.confidence) == (pytest.approx(seconds), confidence)
    assert estimates.estimate(entry(fingerprint="g", code="d"), earlier, hardware, None).seconds is None
