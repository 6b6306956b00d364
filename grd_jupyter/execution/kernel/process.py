"""The inside of a run's process: set the scene, then be a kernel or run the script."""

from __future__ import annotations

import atexit
import builtins
import contextlib
import functools
import multiprocessing.process
import os
import random
import shutil
import sys
import traceback
import types
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

from grd_jupyter import experiment
from grd_jupyter.execution import opened_files, passing_over
from grd_jupyter.execution.relocation import Relocation
from grd_jupyter.execution.sandbox import mirror, side_effects
from grd_jupyter.instrument import recording
from grd_jupyter.instrument.call_sites import is_installed
from grd_jupyter.instrument.patching import when_imported


def run(job: dict[str, Any]) -> None:
    channel = Path(job["channel"])
    log = os.open(channel / "console.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.close(log)
    os.environ[experiment.CHANNEL] = str(channel)
    if job["mirror"]:
        _enter_mirror(job)
    os.chdir(job["folder"])
    # Workers look here for the modules beside a notebook; it was noted on import, in the template's folder.
    vars(multiprocessing.process)["ORIGINAL_DIR"] = job["folder"]
    os.environ.update(job["environment"], PWD=job["folder"])
    programs = Path(sys.executable).parent
    if Path(shutil.which("python") or "").parent != programs:  # `!python` and `!pip` must mean this interpreter
        os.environ["PATH"] = os.pathsep.join([str(programs), *os.get_exec_path()])
    backend = "Agg" if job["script"] else "module://matplotlib_inline.backend_inline"
    os.environ["MPLBACKEND"] = backend
    if "matplotlib" in sys.modules:
        sys.modules["matplotlib"].rcParams["backend"] = backend
    if job["threads"]:
        _limit_threads(job["threads"])
    when_imported("scrapbook", _hear_scraps)
    if job["script"]:
        _run_script(job)
    else:
        from grd_jupyter.execution.kernel import app

        app.serve(job, before_first_cell=functools.partial(_begin, job))


def _enter_mirror(job: dict[str, Any]) -> None:
    real = job["folder"]
    folder, job["share_mirror"] = mirror.enter(
        mirror.Mirror(**job["mirror"]), Path(real), Path(job["channel"]), job["code"]
    )
    job["folder"] = str(folder)
    if job["script"]:
        job["script"] = os.path.normpath(folder / os.path.relpath(job["script"], real))


def _prepare_worker(share_mirror: Callable[[], None] | None, is_probe: bool) -> None:
    if share_mirror:
        share_mirror()
    side_effects.install(refuse=is_probe)


def _limit_threads(most: int) -> None:
    names = [f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR")]
    most = min([most, *(int(given) for name in names if (given := os.environ.get(name, "")).isdigit() and int(given))])
    os.environ.update(dict.fromkeys([*names, "VECLIB_MAXIMUM_THREADS", "LOKY_MAX_CPU_COUNT"], str(most)))
    if "numpy" in sys.modules:  # what was loaded ahead has read the environment already
        import threadpoolctl

        threadpoolctl.threadpool_limits(most)


def _begin(job: dict[str, Any]) -> None:
    random.seed(job["seed"])
    when_imported("numpy", lambda numpy: numpy.random.seed(job["seed"]))
    when_imported("torch", lambda torch: torch.manual_seed(job["seed"]))
    atexit.register(_report_modules, set(sys.modules))
    _compile_afresh((job["folder"], *job["roots"]))
    opened_files.follow(job["roots"], job["channel"])
    is_probe = job.get("changes") is not None
    side_effects.install(refuse=is_probe)
    recording.begin(job, functools.partial(_prepare_worker, job.get("share_mirror"), is_probe))
    if job["leniency"]:  # after the trace, which is to see the file that was really read
        Relocation(**job["leniency"], code=job["code"]).install()
        if not job["script"]:  # IPython gives its cells an `open` of its own
            sys.modules["IPython"].get_ipython().user_ns["open"] = builtins.open


def _compile_afresh(folders: tuple[str, ...]) -> None:
    """Python trusts cached bytecode after an edit that keeps a module's size and falls within the same second."""
    cached = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> types.CodeType | None:
        if loader.path.startswith(folders) and not is_installed(loader.path):
            return loader.source_to_code(loader.get_data(loader.path), loader.path)
        return cached(loader, name)

    SourceFileLoader.get_code = get_code  # type: ignore[assignment,method-assign]


def _hear_scraps(scrapbook: Any) -> None:
    """Make `glue` reach the runner wherever it is called, and take the NumPy values that it would refuse."""
    original = scrapbook.glue

    @functools.wraps(original)
    def glue(name: str, data: Any, *args: Any, **kwargs: Any) -> None:
        if isinstance(data, dict):
            data = {key: value.tolist() if hasattr(value, "tolist") else value for key, value in data.items()}
            found = {str(key): experiment.as_metric(value) for key, value in data.items()}
            experiment.report("metric", name=name, value={k: v for k, v in found.items() if v is not None})
        metric = experiment.as_metric(data)
        if metric is not None and not args and not kwargs:
            return experiment.log_metric(name, metric)
        if metric is not None:
            experiment.report("metric", name=name, value=metric)
        original(name, data if metric is None else metric, *args, **kwargs)

    scrapbook.glue = scrapbook.api.glue = glue


def _report_modules(before: set[str]) -> None:
    new = [module for name, module in list(sys.modules.items()) if name not in before]
    files = [getattr(module, "__dict__", {}).get("__file__") for module in new]
    experiment.report("modules", files=[file for file in files if isinstance(file, str) and not is_installed(file)])


def _run_script(job: dict[str, Any]) -> None:
    path = job["script"]
    main = types.ModuleType("__main__")
    main.__file__ = path
    sys.modules["__main__"], sys.argv = main, [path]
    sys.path.insert(0, str(Path(path).parent))
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError):
            stream.reconfigure(errors=stream.errors, line_buffering=True, encoding="utf-8")  # type: ignore[union-attr]
    _begin(job)
    try:
        if job["leniency"]:
            passing_over.run_script(job["code"], path, vars(main))
        else:
            exec(compile(job["code"], path, "exec"), vars(main))
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        opened_files.report_error(error, line=line)
        traceback.print_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
        sys.exit(1)
