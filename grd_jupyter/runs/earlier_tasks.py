"""A file that an earlier task of a plan wrote is not raw data, so the evidence comes from the whole chain."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from grd_jupyter.critic import gathering
from grd_jupyter.critic.evidence import Evidence
from grd_jupyter.critic.probes.runner import Inconclusive, Probing
from grd_jupyter.critic.trace import loading
from grd_jupyter.evaluator.metrics import known
from grd_jupyter.execution import snapshot
from grd_jupyter.execution.runner import Execution, execute
from grd_jupyter.execution.sandbox.scratch import scratch_folder
from grd_jupyter.execution.source import Source, chain
from grd_jupyter.study.records import Run
from grd_jupyter.study.store import Store

_SPARE_SECONDS = 120
"""Beyond four times the chain's own, as for any probe."""


def behind(store: Store, run: Run) -> list[Run]:
    """The runs that made what this one read, directly or not, in the order in which they ran."""
    found: dict[str, Run] = {}
    waiting = [run]
    while waiting:
        reader = waiting.pop()
        needed = list(_needed(store, reader))
        takes_outputs = bool(needed) and bool(re.search(r"\bneeds\b", snapshot.load(store, reader).code))
        for earlier in _all_needed(store, needed):
            gives_outputs = earlier in needed and any(_outputs(store, earlier))
            if earlier.name not in found and ((takes_outputs and gives_outputs) or _made_for(store, earlier, reader)):
                found[earlier.name] = earlier
                waiting.append(earlier)
    state = store.state()
    return sorted(found.values(), key=lambda each: state.runs[each.name].number)


def _needed(store: Store, run: Run) -> Iterator[Run]:
    for folders in ast.literal_eval(run.parameters.get("needs", "{}")).values():
        for folder in [folders] if isinstance(folders, str) else folders:
            yield store.run(Path(folder).parent.name)


def _all_needed(store: Store, runs: list[Run]) -> list[Run]:
    found = {run.name: run for run in runs}
    waiting = list(runs)
    while waiting:
        new = [each for each in _needed(store, waiting.pop()) if each.name not in found]
        found |= {each.name: each for each in new}
        waiting += new
    return list(found.values())


def _outputs(store: Store, run: Run) -> list[Path]:
    return [path for path in (store.folder(run.name) / "outputs").rglob("*") if path.is_file()]


def _made_for(store: Store, earlier: Run, reader: Run) -> bool:
    """Whether a file that `reader` read was last written while `earlier` ran. Its times are in whole seconds."""
    began = datetime.fromisoformat(earlier.started_at).timestamp()
    ended = datetime.fromisoformat(earlier.finished_at or earlier.started_at).timestamp()
    only_read = {(ref.path, ref.sha256) for ref in earlier.data if ref.path != earlier.columns.path}
    paths = [store.root / ref.path for ref in reader.data if (ref.path, ref.sha256) not in only_read]
    return any(path.exists() and began <= path.stat().st_mtime < ended + 1 for path in paths)


def gather(store: Store, runs: list[Run], source: Source, own: Execution, probing: Probing) -> Evidence:
    """Run the chain, of which `source` is the last, in a mirror and probe it. Raises `Inconclusive` if that fails."""
    assert probing.job
    run, seconds = runs[-1], sum(each.seconds or 0 for each in runs)
    if probing.mode == "auto" and seconds > probing.seconds:
        raise Inconclusive(f"together they take over {probing.seconds:g} s; `probes: always` runs them anyway")
    sources = [*(snapshot.load(store, each) for each in runs[:-1]), source]
    named = (replace(it, path=it.path or it.folder / each.name) for it, each in zip(sources, runs, strict=True))
    whole = chain(list(named))
    made = [path for each in runs for path in _outputs(store, each)]
    overlay = {**dict.fromkeys([*made, *own.created]), **(probing.overlay or {})}
    with scratch_folder() as channel:
        job = replace(
            probing.job,
            source=whole,
            channel=channel,
            parameters={},
            stage_parameters=tuple(each.parameters for each in runs),
            run_folder=None,
            checkpoints=None,
            timeout=_SPARE_SECONDS + 4 * seconds,
            watch={**probing.job.watch, "save_fits": True, "changes": {}},  # as a probe, it repeats no side effect
            roots=(store.root, *whole.folders),
        )
        execution = execute(job.mirrored(overlay, needs_confinement=probing.mode != "always"), probing.control)
        builder = loading.load_trace(channel, whole, execution.cells)
        if builder.trace.effects:
            raise Inconclusive(f"the code {builder.trace.effects[0]}")
        if execution.failure:
            raise Inconclusive(f"they failed when they were run again ({execution.failure.message.splitlines()[0]})")
        again = execution.metrics.values
        scores = {name: value for name, value in run.metrics.items() if known(name)} or run.metrics  # no timings
        if not all(math.isclose(again.get(name, math.nan), value, rel_tol=1e-6) for name, value in scores.items()):
            raise Inconclusive("they gave another result when they were run again; give every generator a seed")
        return gathering.gather(store.root, run, whole, builder, execution, replace(probing, job=job, overlay=overlay))
