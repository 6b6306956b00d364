"""Real `dask scheduler` and `dask worker` processes, on loopback."""

import json
import os
import site
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from distributed import Client
from helpers import eventually, grd
from planned import SWEPT, calls, held_until, outcomes, plan, task

from grd_jupyter import GrdError


class Dask:
    def __init__(self, folder):
        self._folder, self._processes = folder, []
        file = folder / "scheduler.json"
        self._start("scheduler", "--port", "0", "--scheduler-file", file)
        self.address = eventually(
            lambda: file.exists() and file.read_text().endswith("}") and json.loads(file.read_text())
        )["address"]
        self.client = Client(self.address, set_as_default=False)

    def _start(self, *words, python=(), **environment):
        local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        command = [sys.executable, *python, "-m", "dask", *map(str, words), *local]
        with (self._folder / "dask.log").open("a") as log:
            process = psutil.Popen(command, cwd=self._folder, env=os.environ | environment, stdout=log, stderr=log)
        self._processes.append(process)
        return process

    def worker(self, name, **how):
        process = self._start("worker", self.address, "--name", name, "--nthreads", "1", "--no-nanny", **how)
        eventually(lambda: name in self.names())
        return process

    def names(self):
        return {
            worker["name"]
            for worker in self.client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.identity())[
                "workers"
            ].values()
        }

    def stop(self, name, process):
        process.kill()
        eventually(lambda: name not in self.names())

    def close(self):
        self.client.close()
        for process in self._processes:
            process.poll() is None and process.kill()
            process.wait()


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    cluster = Dask(tmp_path_factory.mktemp("dask"))
    try:
        cluster.workers = {name: cluster.worker(name) for name in ("one", "two")}
        yield cluster
    finally:
        cluster.close()


def test_the_program_runs_a_sweep_on_a_scheduler(study, dask):
    plan(study, task("a"), task("fit", SWEPT, needs="a", grid={"depth": [1, 5, 8]}))
    done = grd(study.root, "run_plan", "plan.yaml", "--scheduler", dask.address, "--json")
    answer = json.loads(done.stdout)
    assert done.returncode == 0 and answer["tasks"][1]["metrics"] == {"val_loss": 1}


def test_a_worker_that_lacks_the_package_is_named_before_anything_runs(study, dask):
    # With -S, the .pth file of an editable install is not read.
    bare = dask.worker("bare", python=["-S"], PYTHONPATH=os.pathsep.join(site.getsitepackages()))
    try:
        with pytest.raises(GrdError, match=r"\(bare\) lacks grd_jupyter"):
            study.run_plan(plan(study, task("a")), scheduler=dask.client)
    finally:
        dask.stop("bare", bare)
    assert calls(study) == []


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_worker_that_cannot_see_the_study_is_named(study, dask, monkeypatch):
    # /proc/self/cwd is the study here and another folder in each worker, as a local disk is on a cluster.
    name = plan(study, task("a"))
    monkeypatch.chdir(study.root)
    study._workspace.store.__init__(type(study.root)("/proc/self/cwd"))
    with pytest.raises(GrdError, match=r"\(one\) cannot see"):
        study.run_plan(name, scheduler=dask.client)
    assert calls(study) == []


def test_no_scheduler_at_the_address(study, monkeypatch):
    monkeypatch.setattr("grd_jupyter.task_plans.cluster.CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(GrdError, match="No Dask scheduler answers"):
            study.run_plan(plan(study, task("a")), scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")


def test_every_task_is_recorded_once_when_a_worker_is_killed_in_the_middle_of_one(study, dask):
    tell = "import grd_jupyter\nopen(grd_jupyter.parameters()['output_dir'] + '/rows', 'a').write('row')\n"
    tell += "import os\nopen('pid.tmp', 'w').write(str(os.getpid()))\nos.rename('pid.tmp', 'pid')\n"
    name = plan(study, task("a"), task("b", tell + held_until("go"), needs="a"), task("c", needs="b"), task("d"))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(study.run_plan, name, scheduler=dask.client)
        try:
            eventually(lambda: (study.root / "pid").exists() and (study.root / "calls.log").exists())
            eventually(lambda: [run["status"] for run in study.status().runs].count("complete") == 2)
            process = psutil.Process(int((study.root / "pid").read_text()))
            (victim,) = (name for name, worker in dask.workers.items() if worker.pid == process.parent().ppid())
            dask.stop(victim, dask.workers.pop(victim))
            eventually(lambda: calls(study).count("b") == 2)
        finally:
            (study.root / "go").touch()
    assert outcomes(running.result()) == dict.fromkeys("abcd", ("DONE", 1)) and dask.client.status == "running"
    runs = study.status().runs
    assert sorted((run["run"][8:], run["status"]) for run in runs) == [(name, "complete") for name in "abcd"]
    journal = (study.root / ".planning/journal.jsonl").read_text()
    assert journal.count('"type": "ended"') == 4 and len(list(study.root.glob("experiments/run_*"))) == 4
    assert [path.read_text() for path in study.root.glob("experiments/*_b/outputs*/rows")] == ["row", "row"]
    assert "worker was lost" in repr(study.decide(run=running.result().tasks[1]["run"]))
    eventually(lambda: not process.is_running() or process.status() == "zombie")


def test_a_lost_scheduler_ends_the_plan_with_its_cause(study, dask):
    name = plan(study, *(task(f"t{number}", held_until("never")) for number in range(5)))
    with ThreadPoolExecutor() as pool, Client(dask.address, set_as_default=False, timeout=2) as client:
        running = pool.submit(study.run_plan, name, scheduler=client)
        eventually(lambda: calls(study))
        dask._processes[0].kill()
        result = running.result()
    assert "scheduler was lost" in result.reason and {each["status"] for each in result.tasks} == {"SKIPPED"}
    assert "running" not in [run["status"] for run in study.status().runs]
