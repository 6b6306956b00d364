"""Turning an approved notebook into a script, which is written only once it has given the same metrics."""

from __future__ import annotations

import ast
import re
from pathlib import Path

from grd_jupyter.errors import GrdError
from grd_jupyter.execution import snapshot
from grd_jupyter.execution.parameters import parameters_cell
from grd_jupyter.execution.runner import Control
from grd_jupyter.execution.source import Source
from grd_jupyter.reports import documents
from grd_jupyter.reports.render import render
from grd_jupyter.runs import plain_python, reproduce
from grd_jupyter.study.files import relative, write_text
from grd_jupyter.study.records import Run
from grd_jupyter.study.store import Store

_FUTURE = re.compile(r"^from __future__ import [\w, ]+$\n?", re.MULTILINE)
_SCRAPBOOK = re.compile(r"^(import scrapbook( as sb)?|from scrapbook import glue)$\n?", re.MULTILINE)


def write_script(store: Store, name: str, path: Path, control: Control) -> reproduce.Reproduction:
    entry, run = store.state().runs[name], store.run(name)
    if run.is_script:
        raise GrdError(f"{name} is a script already. `grd reproduce {entry.number}` checks that its result holds.")
    if entry.decision != "approve" or entry.verdict != "PROCEED":
        step = f"`grd decide approve --run {entry.number}` first" if entry.verdict == "PROCEED" and entry.gate else ""
        raise GrdError(
            f"Only an approved run graduates, and {name} is not one ({entry.standing}). "
            f"Run {step or 'it to a PROCEED and approve that'}."
        )
    source = snapshot.load(store, run)
    if source.stages:
        raise GrdError(f"{name} ran several files, and only one notebook can become a script. Audit that one alone.")
    text = _script(store, run, source, path)
    if path.suffix != ".py":
        raise GrdError(f"{path.name} is not the name of a script. Give --output a name that ends in .py.")
    if path.exists() and path.read_bytes() != text.encode():
        raise GrdError(f"{path} exists, and is never replaced. Give another name with --output.")
    proof = reproduce.repeat(store, name, control, reproduce.Script(path, text))
    if proof.reproduced:
        write_text(path, text)
        store.record({"type": "graduated", "runs": {name: {"graduated": relative(path, store.root)}}})
        documents.refresh(store, name)
    return proof


def _script(store: Store, run: Run, source: Source, path: Path) -> str:
    parts = [_plain(run, source, at) for at in range(len(source.cells))]
    parameters = reproduce.parameters_now(store, run, source.folder)
    parameters = {name: code for name, code in parameters.items() if re.search(rf"\b{name}\b", source.code)}
    lines = [f"{name} = {code}" for name, code in parameters.items() if name != "output_dir"]
    if "output_dir" in parameters:
        lines += [f"output_dir = {f'outputs/{run.name}'!r}", "os.makedirs(output_dir, exist_ok=True)"]
    at = parameters_cell(source)
    parts.insert(0 if at is None else at + 1, "\n".join(["# The parameters that it ran with", *lines]) if lines else "")
    body = "\n\n".join(filter(None, parts))
    if "glue" not in _SCRAPBOOK.sub("", body) and not re.search(r"\b(sb|scrapbook)\.", body):
        body = _SCRAPBOOK.sub("", body)
    futures, body = _FUTURE.findall(body), _FUTURE.sub("", body)
    state = store.state()
    return render(
        "graduate.py.j2",
        run=run,
        entry=state.runs[run.name],
        approval=[decision for decision in state.decisions if decision.run == run.name][-1],
        futures=sorted({line.strip() for line in futures}),
        names={node.id for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Name)},
        folder=relative(source.folder, path.parent),
        body=body,
    )


def _plain(run: Run, source: Source, at: int) -> str:
    cell = source.cells[at]
    if cell.kind != "code":
        prose = re.sub(r"(?m)^(?=[ \t]*%%)", "> ", cell.code.strip())  # `# %%` would mark a cell
        return "\n".join(f"# {line}".rstrip() for line in prose.splitlines())
    try:
        code = plain_python.convert(cell.code)
        compile(code, "cell", "exec", dont_inherit=True)
    except (plain_python.NeedsIPython, SyntaxError) as error:
        raise GrdError(
            f"Cell {at + 1} of {run.name} works only in IPython ({getattr(error, 'msg', error)}). "
            "Write that in plain Python, then run and approve the notebook again."
        ) from error
    return plain_python.without_glue(code, run.metrics)
