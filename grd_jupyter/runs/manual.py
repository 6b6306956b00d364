"""Runs that are made here and executed on another machine."""

from __future__ import annotations

import json
from typing import Any

from grd_jupyter.errors import GrdError
from grd_jupyter.execution import scraps, snapshot
from grd_jupyter.execution.runner import Execution
from grd_jupyter.execution.source import LIMIT_MB, Source
from grd_jupyter.runs import claude_review, execute, finalize
from grd_jupyter.study.files import read_text, relative, write_text
from grd_jupyter.study.records import Failure, Run
from grd_jupyter.study.secrets import Redactor
from grd_jupyter.study.store import Store

_SEED = "\n__import__('random').seed(random_seed)\n__import__('numpy').random.seed(random_seed)"

_LAUNCHER = '''\
"""Runs this experiment with its parameters, and leaves what `grd research --collect` needs."""

import os
import random
import runpy
import sys
import time
from pathlib import Path

import numpy

from grd_jupyter.experiment import CHANNEL, report

code = Path(__file__).resolve().parent
os.environ[CHANNEL] = str(code.parent / "logs")
(code.parent / "logs" / "reports.jsonl").unlink(missing_ok=True)
os.chdir(code / {folder!r})
sys.argv = [str(code / "train.py")]
random.seed({seed})
numpy.random.seed({seed})
began, error = time.monotonic(), None
try:
    runpy.run_path(sys.argv[0], run_name="__main__")
except BaseException as raised:
    if not (isinstance(raised, SystemExit) and not raised.code):
        error = f"{{type(raised).__name__}}: {{raised}}"
    raise
finally:
    report("ended", error=error, seconds=time.monotonic() - began)
'''


def prepare(store: Store, run: Run, source: Source) -> None:
    folder = store.folder(run.name)
    if source.is_script:
        settings = {"parameters": run.parameters, "checkpoints": relative(folder / "checkpoints", source.folder)}
        write_text(folder / "logs/settings.json", json.dumps(settings))
        launcher = _LAUNCHER.format(folder=relative(source.folder, folder / "code"), seed=run.seed)
        write_text(folder / "code/launch.py", launcher)
    else:
        from grd_jupyter.execution.kernel.notebook_driver import notebook_text, with_parameters

        text = notebook_text(with_parameters(source, run.parameters, _SEED))
        write_text(folder / "code/prepared.ipynb", Redactor()(text))


def collect(store: Store, name: str) -> None:
    entry, run = store.state().runs[name], store.run(name)
    if entry.status != "pending" or entry.gate:
        raise GrdError(f"{name} is not waiting to be collected: it is {entry.status}. Only a --manual run is.")
    folder, source = store.folder(name), snapshot.load(store, run)
    failure: Failure | None = None
    try:
        reports = scraps.read_reports(folder / "logs")
        if (folder / "output.ipynb").exists():
            notebook = json.loads(read_text(folder / "output.ipynb", LIMIT_MB))
            seconds = notebook["metadata"].get("papermill", {}).get("duration")
            failure, metrics = _notebook_failure(notebook, source), scraps.collect(notebook, [])
        elif reports:
            ended = reports[-1] if reports[-1]["kind"] == "ended" else {"error": "The script stopped before its end."}
            failure = Failure(message=ended["error"]) if ended["error"] else None
            seconds, metrics = ended.get("seconds"), scraps.collect(None, reports)
        elif (folder / "metrics.json").exists():
            flat = json.loads(read_text(folder / "metrics.json", 1))
            seconds = flat.pop("execution_time_seconds", None)
            metrics = scraps.collect(None, [{"kind": "metric", "name": key, "value": flat[key]} for key in flat])
        else:
            raise GrdError(f"{name} has no results yet. Follow its README.md, copy its folder back, and collect again.")
        seconds = float(seconds or 0)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise GrdError(f"The results in {folder} cannot be read ({error}). Copy them again.") from error
    execution = Execution("failed" if failure else "complete", seconds, metrics, failure)
    note = "It was run elsewhere: the recorded packages and hardware are those of the machine that prepared it."
    run = run.model_copy(update={"notes": (*run.notes, note)})
    finalize.judge_run(store, execute.conclude(store, run, source, execution), claude_review.reviewer(store, run))


def _notebook_failure(notebook: Any, source: Source) -> Failure | None:
    """Read from the cells, because papermill's own status is `completed` even after a dead kernel."""
    cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code" and "".join(cell["source"]).strip()]
    cells = [cell for cell in cells if "injected-parameters" not in cell["metadata"].get("tags", ())]
    own = [at for at, cell in enumerate(source.cells) if cell.kind == "code" and cell.code.strip()]
    if ["".join(cell["source"]) for cell in cells] != [source.cells[at].code for at in own]:
        raise GrdError("output.ipynb holds other code than this run's. Run its code/prepared.ipynb unchanged.")
    for at, cell in zip(own, cells, strict=True):
        errors = [f"{out['ename']}: {out['evalue']}" for out in cell["outputs"] if out["output_type"] == "error"]
        timing = cell["metadata"].get("execution")
        if errors or cell["execution_count"] is None or (timing and "shell.execute_reply" not in timing):
            return Failure(
                message=errors[0] if errors else "The notebook stopped before its end.", site=source.site(at, None)
            )
    return None
