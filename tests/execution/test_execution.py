"""Running code in real kernels and processes: how it ended is always told truthfully."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
import psutil
import pytest
from helpers import eventually, logs, write_notebook

from grd_jupyter import GrdError
from grd_jupyter.execution.kernel import pool
from grd_jupyter.execution.runner import Control, Job, execute
from grd_jupyter.execution.source import Cell, Source, load_notebook
from grd_jupyter.runs.execute import scratch_folder

GLUE = "import numpy as np, pandas as pd, scrapbook as sb\n"
FAMILY = """\
import json, os, subprocess, sys, time
sleep = [sys.executable, "-S", "-c", "import time; time.sleep(600)"]
children = [subprocess.Popen(sleep), subprocess.Popen(sleep, start_new_session=True)]
with open("pids.tmp", "w") as file:
    json.dump([os.getpid(), *(child.pid for child in children)], file)
os.replace("pids.tmp", "pids.json")
"""
FOREVER = FAMILY + "time.sleep(600)\n"
both_kinds = pytest.mark.parametrize("script", [False, True], ids=["notebook", "script"])


def run_source(source, control=None, **options):
    (source.folder / "logs").mkdir(exist_ok=True)
    with scratch_folder() as channel:
        job = Job(source, channel, {"random_seed": "7"}, 7, source.folder, run_folder=source.folder, **options)
        return execute(job, control or Control())


def run(folder, *cells, script=False, **options):
    first_line = 1 if script else None
    return run_source(Source(tuple(Cell(c, first_line=first_line) for c in cells), folder, is_script=script), **options)


def output(folder):
    notebook = nbformat.read(folder / "output.ipynb", 4)
    nbformat.validate(notebook)
    return notebook


def assert_family_ends(folder):
    def alive(pid):
        with contextlib.suppress(psutil.NoSuchProcess):
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE

    pids = json.loads((folder / "pids.json").read_text())
    try:
        eventually(lambda: not any(map(alive, pids)), seconds=20)
    finally:
        for pid in filter(alive, pids):
            os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero"),
        ("def broken(:", "SyntaxError"),
        ("import sys; sys.exit(1)", "SystemExit: 1"),
        ("import sys; sys.exit(0)", "exited before its end"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("input()", "StdinNotImplementedError"),
        ("%no_such_magic", "no_such_magic"),
        ("import os; os._exit(0)", "exited with status 0 before its end"),
        ("exit()", "before its end"),
        ("import os; os.kill(os.getpid(), 9)", "out of memory"),
    ],
)
def test_a_notebook_that_stops_early_never_reads_as_success(tmp_path, code, said):
    execution = run(tmp_path, "print('before')", code, "open('reached', 'w').close()")
    assert execution.status == "failed"
    assert said in execution.failure.message
    assert execution.failure.site.cell == 2
    assert not (tmp_path / "reached").exists()
    saved = output(tmp_path)
    assert saved.metadata.papermill["exception"] is True
    assert [cell.metadata.papermill["status"] for cell in saved.cells[1:]] == ["completed", "failed", "pending"]
    assert saved.cells[1].outputs[0].text == "before\n"
    assert said in (tmp_path / "logs/training.log").read_text()


def test_an_error_is_placed_on_the_users_line_that_raised_it(tmp_path):
    failure = run(tmp_path, "def f():\n    x = 1\n    return {}['k']", "f()").failure
    assert (failure.site.cell, failure.site.line, failure.site.code) == (1, 3, "return {}['k']")


def test_a_percent_file_counts_lines_within_the_file(tmp_path):
    (tmp_path / "a.py").write_bytes(
        b"\xef\xbb\xbf# %% [markdown]\r\n# Title\r\n\r\n# %%\r\nx = 1\r\n\r\n# %%\r\nx = 1\r\n1 / 0\r\n"
    )
    site = run_source(load_notebook(tmp_path / "a.py")).failure.site
    assert (site.line, site.code) == (9, "1 / 0")


@pytest.mark.parametrize(
    ("code", "status", "said"),
    [
        ("import sys; sys.exit(0)", "complete", None),
        ("import sys; sys.exit(3)", "failed", "status 3"),
        ("import sys; sys.exit('no data')", "failed", "no data"),
        ("x = 1\nx.missing", "failed", "AttributeError"),
        ("input()", "failed", "EOFError"),
        ("import os; os.kill(os.getpid(), 9)", "failed", "died"),
    ],
)
def test_a_script_ends_as_it_would_under_python(tmp_path, code, status, said):
    execution = run(tmp_path, code, script=True)
    assert execution.status == status
    assert said in execution.failure.message if said else execution.failure is None


def test_a_script_is_main_and_can_use_a_process_pool(tmp_path):
    code = (
        "import multiprocessing\nfrom grd_jupyter import log_metric\ndef square(x): return x * x\n"
        "if __name__ == '__main__':\n    with multiprocessing.Pool(2) as pool:\n"
        "        log_metric('total', sum(pool.map(square, range(4))))\n"
    )
    assert run(tmp_path, code, script=True).metrics.values == {"total": 14}


def test_a_failing_shell_command_is_logged_and_the_notebook_goes_on(tmp_path):
    execution = run(tmp_path, "!echo from-shell; false", "import os; os.write(1, b'from-c\\n');", logs(1))
    assert execution.status == "complete"
    assert "from-shell" in execution.printed and "from-c" in execution.printed


@both_kinds
def test_a_timeout_stops_the_run_and_its_children(tmp_path, script, capfd):
    execution = run(tmp_path, FOREVER, script=script, timeout=2.5)
    assert execution.status == "timed_out"
    assert "2.5 s" in execution.failure.message
    assert_family_ends(tmp_path)
    assert capfd.readouterr() == ("", "")


def test_a_timeout_bounds_the_whole_run_and_leaves_a_notebook(tmp_path):
    execution = run(tmp_path, *["import time; time.sleep(0.2)"] * 50, timeout=1)
    assert execution.status == "timed_out"
    assert output(tmp_path).cells[-1].metadata.papermill["status"] == "pending"


@both_kinds
def test_an_interrupt_stops_the_run_and_its_children(tmp_path, script):
    def interrupt(_):
        if (tmp_path / "pids.json").exists():
            raise KeyboardInterrupt

    control = Control(interrupt)
    assert run(tmp_path, FOREVER, script=script, control=control).status == "interrupted"
    assert control.cancelled.is_set()
    assert_family_ends(tmp_path)


@both_kinds
def test_what_a_finished_run_left_behind_is_stopped(tmp_path, script):
    assert run(tmp_path, FAMILY + "time.sleep(0.5)", script=script).status == "complete"
    assert_family_ends(tmp_path)


@pytest.mark.parametrize(("number", "exit_status"), [(signal.SIGKILL, -9), (signal.SIGTERM, 130)])
def test_a_run_does_not_outlive_a_killed_parent(study, number, exit_status):
    write_notebook(study.root / "a.ipynb", FOREVER)
    command = [sys.executable, "-m", "grd_jupyter", "research", "--notebook", "a.ipynb"]
    with subprocess.Popen(command, cwd=study.root, stderr=subprocess.DEVNULL) as parent:
        try:
            eventually((study.root / "pids.json").exists)
        finally:
            parent.send_signal(number)
    assert parent.returncode == exit_status
    assert_family_ends(study.root)
    assert study.status().runs[0]["status"] == "interrupted"
    assert study.critic(1).view.entry.seconds > 0
    assert study.critic(1).verdict is None and study.status().iteration == 0
    assert "running" not in next(study.root.glob("experiments/*/README.md")).read_text(encoding="utf-8").lower()


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("np.float64(0.5)", 0.5),
        ("np.float32(0.5)", 0.5),
        ("np.int64(3)", 3),
        ("np.bool_(True)", 1),
        ("np.array([0.25, 0.75])", 0.5),
        ("pd.Series([0.25, 0.75])", 0.5),
        ("(0.25, 0.75)", 0.5),
        ("np.int64(3), display=True", 3),
    ],
)
def test_glue_takes_numpy_values(tmp_path, value, expected):
    assert run(tmp_path, GLUE + f"sb.glue('m', {value})").metrics.values == {"m": expected}


@both_kinds
def test_a_dictionary_of_metrics_is_flattened(tmp_path, script):
    code = GLUE + "sb.glue('metrics', {'a': np.float32(0.5), 'b': np.array([1, 3]), 'ok': np.bool_(True), 'm': 'rf'})"
    metrics = run(tmp_path, code, script=script).metrics
    assert (metrics.values, metrics.per_fold) == ({"a": 0.5, "b": 2, "ok": 1}, {"b": (1, 3)})


@both_kinds
def test_a_value_that_is_not_finite_is_never_a_metric(tmp_path, script):
    glued = {"a": "float('nan')", "b": "np.float64('nan')", "c": "float('inf')", "d": "[0.5, np.nan]"}
    execution = run(tmp_path, GLUE + "\n".join(f"sb.glue({k!r}, {v})" for k, v in glued.items()), script=script)
    assert execution.metrics.values == {}
    assert execution.metrics.unusable == dict.fromkeys(glued, "not finite (NaN or infinity)")
    if not script:
        json.loads((tmp_path / "output.ipynb").read_text(), parse_constant=pytest.fail)


def test_scraps_that_lose_their_output_still_count(tmp_path):
    execution = run(
        tmp_path,
        GLUE + "from IPython.display import clear_output\nfrom ipywidgets import Output",
        "%%capture\nsb.glue('captured', 1)",
        "with Output():\n    sb.glue('in_widget', 2)",
        "sb.glue('cleared', 3)\nclear_output()",
    )
    assert execution.metrics.values == {"captured": 1, "in_widget": 2, "cleared": 3}


def test_cells_that_print_into_an_output_widget_never_hang(tmp_path):
    cells = ["with Output():\n    print('epoch')", "pass"] * 100
    assert run(tmp_path, "from ipywidgets import Output", *cells, timeout=120).status == "complete"


def test_a_name_glued_twice_is_noted_and_other_scraps_do_no_harm(tmp_path):
    code = "sb.glue('m', 0.9); sb.glue('m', 0.5); sb.glue('name', 'forest'); sb.glue('t', pd.DataFrame({'a': [1]}))"
    metrics = run(tmp_path, GLUE + code).metrics
    assert metrics.values == {"m": 0.5}
    assert metrics.unusable == {"name": "not a number ('forest')"}
    assert metrics.notes == ["m was reported 2 times with different values; the last one counts."]


def test_scrapbook_reads_what_log_metric_writes(tmp_path):
    run(tmp_path, logs([0.5, 0.75]))
    code = "import scrapbook\nprint(scrapbook.read_notebook('../output.ipynb').scraps.data_dict)"
    (tmp_path / "reader").mkdir()
    assert "{'accuracy': [0.5, 0.75]}" in run(tmp_path / "reader", code).printed


@both_kinds
def test_200_megabytes_of_output_are_capped(tmp_path, script):
    execution = run(tmp_path, "for _ in range(200): print('x' * 1_000_000)\n" + logs(0.9), script=script)
    assert (execution.status, execution.metrics.values) == ("complete", {"accuracy": 0.9})
    assert sum(file.stat().st_size for file in tmp_path.rglob("*")) < 12_000_000
    assert "cut off" in (tmp_path / "logs/training.log").read_text()


def test_the_log_and_the_progress_are_live(tmp_path):
    seen = []

    def release(progress):
        if progress.last_line == "époque 1" and (tmp_path / "output.ipynb").exists():
            seen.append((progress.cell, progress.cells, (tmp_path / "logs/training.log").read_text()))
            (tmp_path / "go").touch()

    held = "import os, time\nprint('époque 1')\nwhile not os.path.exists('go'): time.sleep(0.02)"
    assert run(tmp_path, "x = 1", held, "x", control=Control(release), timeout=60).status == "complete"
    assert seen[0] == (2, 3, "époque 1\n")


def test_peak_memory_counts_what_the_run_held(tmp_path):
    small = run(tmp_path, "pass").peak_memory
    large = run(tmp_path, "import time\nheld = b'x' * 300_000_000\ntime.sleep(0.4)").peak_memory
    assert large - small > 250_000_000


@pytest.mark.parametrize("kernelspec", [None, {"name": "conda-env-gone", "display_name": "Gone"}])
def test_a_foreign_or_missing_kernelspec_runs_on_this_python(tmp_path, kernelspec):
    metadata = {"kernelspec": kernelspec} if kernelspec else {}
    path = write_notebook(tmp_path / "o{x}.ipynb", "import sys; print(sys.executable)", metadata=metadata)
    assert sys.executable in run_source(load_notebook(path)).printed
    assert output(tmp_path).metadata.kernelspec.name == "python3"


def test_a_shadowing_kernelspec_is_ignored_and_python_means_this_python(tmp_path, monkeypatch):
    spec = tmp_path / "kernels/python3/kernel.json"
    spec.parent.mkdir(parents=True)
    spec.write_text(json.dumps({"argv": ["false"], "display_name": "Other", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    monkeypatch.setenv("PATH", os.defpath)
    assert f"prefix {sys.prefix}" in run(tmp_path, "!python -c \"import sys; print('prefix', sys.prefix)\"").printed


def test_a_version_3_notebook_runs(tmp_path):
    cell = {"cell_type": "code", "input": [logs(0.5)], "outputs": [], "metadata": {}, "language": "python"}
    stored = {"nbformat": 3, "nbformat_minor": 0, "metadata": {}, "worksheets": [{"cells": [cell], "metadata": {}}]}
    (tmp_path / "old.ipynb").write_text(json.dumps(stored))
    assert run_source(load_notebook(tmp_path / "old.ipynb")).metrics.values == {"accuracy": 0.5}


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.ipynb", b"", "not a readable notebook"),
        ("a.ipynb", b"[1]", "not a readable notebook"),
        ("a.ipynb", b'{\n<<<<<<< HEAD\n"cells": []}', "merge conflict"),
        ("a.ipynb", b"\xff\xfe{\x00", "not UTF-8"),
        ("a.ipynb", b'{"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": []}', "no code"),
        ("a.ipynb", b'{"nbformat": 4, "metadata": {"kernelspec": {"language": "R"}}, "cells": []}', "written in R"),
        ("a.txt", b"x = 1", "not a notebook"),
    ],
)
def test_a_file_that_cannot_be_run_is_refused(tmp_path, name, content, said):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(GrdError, match=said):
        load_notebook(tmp_path / name)


def test_two_runs_at_once_keep_their_own_folders_and_leave_ours_alone(tmp_path, capfd):
    folders, before = [tmp_path / "a{0}", tmp_path / "b c"], Path.cwd()
    for folder in folders:
        folder.mkdir()
    with ThreadPoolExecutor() as pool:
        done = list(pool.map(lambda folder: run(folder, "import os; print(os.getcwd())"), folders))
    assert [execution.printed.strip() for execution in done] == list(map(str, folders))
    assert Path.cwd() == before
    assert capfd.readouterr() == ("", "")


@both_kinds
def test_every_run_is_fresh_and_seeded_and_leaks_no_descriptors(tmp_path, script):
    code = "import random, numpy\nprint(hasattr(numpy, 'used'), random.random(), numpy.random.rand())\nnumpy.used = 1"
    first = run(tmp_path, code, script=script).printed.split()
    descriptors = psutil.Process().num_fds()
    for _ in range(3):
        assert run(tmp_path, code, script=script).printed.split()[-3:] == first
    assert first[0] == "False"
    assert psutil.Process().num_fds() <= descriptors


@both_kinds
def test_code_imports_the_modules_beside_it_also_in_workers(tmp_path, script):
    (tmp_path / "beside.py").write_text("def double(x): return 2 * x")
    work = "sum(joblib.Parallel(2)(joblib.delayed(beside.double)(x) for x in (1, 2)))"
    assert run(tmp_path, "import beside, joblib\n" + logs(work), script=script).metrics.values == {"accuracy": 6}


def test_a_plot_is_kept_in_the_notebook_and_does_not_block_a_script(tmp_path):
    code = "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()"
    assert [run(tmp_path, code, script=script).status for script in (True, False)] == ["complete"] * 2
    assert "image/png" in output(tmp_path).cells[1].outputs[0].data


def test_a_file_that_the_notebook_left_open_is_flushed(tmp_path):
    run(tmp_path, "file = open('kept.txt', 'w')\nfile.write('all of it')")
    assert (tmp_path / "kept.txt").read_text() == "all of it"


def test_where_there_is_no_fork_runs_still_end_and_stop(tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "CAN_FORK", False)
    assert run(tmp_path, logs(0.5)).metrics.values == {"accuracy": 0.5}
    control = Control(lambda _: (tmp_path / "pids.json").exists() and control.cancelled.set())
    assert run(tmp_path, FOREVER, script=True, control=control).status == "interrupted"
    assert_family_ends(tmp_path)
