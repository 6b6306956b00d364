"""A kernel that was made ready ahead of its run is as good as a cold one, and does not linger."""

import json
import os
import subprocess
import sys

import psutil
import pytest
from helpers import SOUND, eventually, grd, logs, write_notebook

from grd_jupyter.execution.imports import Preload
from grd_jupyter.execution.kernel import pool


@pytest.fixture(params=[True, False], ids=["forked", "started ahead"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(pool, "CAN_FORK", request.param and pool.CAN_FORK)


def value(study, code, expression, **options):
    run = study.research(code=f"{code}\n{logs(expression)}", **options)
    assert run.status == "complete", run
    return run.metrics["accuracy"]


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_run_sees_nothing_of_an_earlier_one(study, either_way):
    imports = "import builtins, os, random, numpy\n"
    fresh = value(study, imports, "random.random() + numpy.random.rand()")
    spoil = "left = builtins.left = 1\nnumpy.random.rand = random.random = lambda: 9\nos.environ['LEFT'] = '1'"
    assert value(study, imports + "numpy.random.rand(99)\n" + spoil, "random.random()") == 9
    clean = imports + "assert 'left' not in {*globals(), *vars(builtins)} and 'LEFT' not in os.environ"
    assert value(study, clean, "random.random() + numpy.random.rand()") == fresh


def test_unseeded_generators_differ_between_forks(study):
    assert len({value(study, "import numpy", "numpy.random.default_rng().random()") for _ in range(2)}) == 2


def test_an_edited_module_and_another_folder_are_picked_up(study):
    (study.root / "other").mkdir()
    for folder, number in ((".", 1), (".", 2), ("other", 3)):  # the edit keeps the size, and may keep the second
        (study.root / folder / "beside.py").write_text(f"N = {number}")
        notebook = write_notebook(study.root / folder / "a.ipynb", "import beside\n" + logs("beside.N"))
        assert study.research(notebook=notebook).metrics == {"accuracy": number}


def test_a_changed_variable_and_a_newly_installed_package_are_picked_up(study, tmp_path, monkeypatch):
    packages = tmp_path / "site-packages"
    packages.mkdir()
    monkeypatch.setenv("PYTHONPATH", str(packages))
    code = "import os, xgboost"
    assert value(study, code, "hasattr(xgboost, 'upgraded') + ('RATE' in os.environ)") == 0
    (packages / "xgboost.py").write_text("upgraded = 2")  # in the place of one that is loaded ahead
    assert value(study, code, "xgboost.upgraded") == 2
    monkeypatch.setenv("RATE", "3")
    assert value(study, "import os", "int(os.environ['RATE'])") == 3


def test_a_notebook_gets_the_threads_that_it_sets_before_its_imports(study):
    imports = "import sklearn.ensemble, threadpoolctl"
    threads = "max(pool['num_threads'] for pool in threadpoolctl.threadpool_info() if pool['user_api'] == 'openmp')"
    assert value(study, imports, threads) == 1
    assert value(study, f"import os\nos.environ['OMP_NUM_THREADS'] = '3'\n{imports}", threads) == 3


def test_warm_and_cold_runs_and_plain_python_give_the_same_metrics(study):
    code = SOUND + "log_metric('weight', LogisticRegression().fit(X_train, y_train).coef_[0, 0])"
    write_notebook(study.root / "a.ipynb", code)
    warm = [study.research(notebook="a.ipynb").metrics for _ in range(2)]
    cold = json.loads(grd(study.root, "research", "--notebook", "a.ipynb", "--json").stdout)["metrics"]
    plain = subprocess.check_output(
        [sys.executable, "-c", code.replace("log_metric(", "print(")], cwd=study.root, text=True
    )
    assert warm == [cold, cold] and [float(number) for number in plain.split()[1::2]] == list(cold.values())


def test_idle_kernels_are_few_and_expire(monkeypatch, either_way):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 1.0)
    started = []
    for number in range(pool.MAX_TEMPLATES + 1):
        monkeypatch.setenv("VARIANT", str(number))
        before = set(psutil.Process().children())
        pool.prepare(Preload((), exact=False))
        started += set(psutil.Process().children()) - before
    assert len(started) == pool.MAX_TEMPLATES + 1 and len(pool._templates) == pool.MAX_TEMPLATES
    eventually(lambda: all(map(ended, started)))


@pytest.mark.parametrize("fork", [pool.CAN_FORK, False])
def test_an_idle_kernel_dies_with_its_killed_parent(study, fork):
    code = (
        f"import grd_jupyter, grd_jupyter.execution.kernel.pool as ready\nready.CAN_FORK = {fork}\n"
        "grd_jupyter.Study().research(code='1')\nprint(flush=True)\ninput()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], cwd=study.root, **pipes) as parent:
        parent.stdout.readline()
        idle = psutil.Process(parent.pid).children(recursive=True)
        os.kill(parent.pid, 9)
        assert idle
        eventually(lambda: all(map(ended, idle)), seconds=30)


def test_a_crash_late_in_a_long_notebook_leaves_what_had_run(study):
    cells = [*(f"print('{number} ' + 'x' * 5000)" for number in range(60)), "import os; os._exit(1)", "print('never')"]
    run = study.research(notebook=write_notebook(study.root / "long.ipynb", *cells))
    saved = (study.root / run.path / "output.ipynb").read_text()
    assert run.status == "failed" and "59 xxx" in saved and "never\\n" not in saved
