"""The cell that Revise opens: the findings as comments, and the command for the next try."""

from __future__ import annotations

import ast
import json
import os
import re
import secrets
import textwrap
from collections.abc import Iterator
from pathlib import Path

from grd_jupyter.commands.results import Result
from grd_jupyter.execution import snapshot
from grd_jupyter.reports.render import as_magics, number, render
from grd_jupyter.reports.views import RunView
from grd_jupyter.study.files import relative
from grd_jupyter.study.records import Run
from grd_jupyter.study.store import Store
from grd_widgets.panels import Panel

_EARLIER_COMMENTS = re.compile(r"\n+# To (fix|mend) after run_\d+\S*(\n#.*)*\s*\Z")

# A kernel's own way to ask for a cell, `set_next_input`, travels with the reply to a cell, and a click has no such
# reply. JupyterLab and Notebook 7 let a button in an output run their commands instead, and this presses that button.
# The commands act on the active cell, so if the user has moved on, the button is left for them to press.
_PRESS = """<script>{
const button = document.getElementById("%s"), focus = document.activeElement;
const notebook = button?.closest(".jp-Cell.jp-mod-active")?.closest(".jp-NotebookPanel");
if (notebook?.offsetParent && (focus === document.body || notebook.contains(focus))) button.click();
}</script>"""


def offer(panel: Panel, result: Result, text: str) -> None:
    """Open `text` in a new cell where the front end can, and show it under the card for copying in any case."""
    button = f"grd-{secrets.token_hex(8)}"
    commands = {"commands": ["notebook:insert-cell-below", "notebook:replace-selection"], "args": {"text": text}}
    shown = render("next_cell.html.j2", text=text, button=button, commands=json.dumps(commands))
    panel.show(result, more={"text/html": shown + _PRESS % button, "text/plain": text})
    # A saved script would open another cell at each reload.
    panel.show(result, more={"text/html": shown, "text/plain": text})


def draft(store: Store, view: RunView) -> str:
    run, comments = view.run, "\n".join(_comments(view))
    words = list(_audit(store, run) if run.kind == "audit" else _research(store, run))
    if run.recipe:
        edit = "# This revises the experiment for you. To edit it yourself: %grd_research --write PATH"
        return f"{comments}\n#\n{edit}\n%grd_research --continue --run {view.entry.number}"
    if run.source:
        return f"{comments}\n%{' '.join(words)}"
    # A cell magic must come first, and comments at the end leave the findings' line numbers true.
    code = _EARLIER_COMMENTS.sub("", snapshot.load(store, run).code).rstrip()
    return f"%%{' '.join(words)}\n{code}\n\n{comments}"


def _comments(view: RunView) -> Iterator[str]:
    where = f", in {view.run.source}" if view.run.source else ""
    paragraphs = [f"To fix after {view.run.name}{where}:"]
    for finding in (finding for finding in view.findings if not finding.overridden):
        place = f", {finding.site}" if finding.site else ""
        paragraphs += ["", f"{finding.code} ({finding.severity}{place}): {finding.message}"]
        paragraphs += [f"Corrected {name}: about {number(value)}." for name, value in (finding.corrected or {}).items()]
        paragraphs += [f"Fix: {as_magics(finding.fix)}", *(f"    {line}" for line in finding.snippet.splitlines())]
    if len(paragraphs) == 1:
        paragraphs.append("No problem was found.")
    if view.repair_offer:
        paragraphs += ["", as_magics(view.repair_offer)]
    if view.decisions and view.decisions[-1].why:
        paragraphs += ["", f"Your reason: {view.decisions[-1].why}"]
    for paragraph in paragraphs:
        # `splitlines` knows every character that Python or an editor takes for the end of a line.
        for line in paragraph.replace("\0", "").splitlines() or [""]:
            for part in [line] if line.startswith("    ") else textwrap.wrap(line, 100) or [""]:
                yield f"# {part}".rstrip()


def _research(store: Store, run: Run) -> Iterator[str]:
    yield from (
        "grd_research",
        _word(run.name.split("_", 2)[2]),
        "--continue",
        "--run",
        str(int(run.name.split("_")[1])),
    )
    if run.source:
        yield from ("--script" if run.is_script else "--notebook", _path(store, run.source))
    for name in run.given:
        yield from ("-p", f"{name}={_value(name, run.parameters[name])}")
    if run.baseline_validation_skipped:
        yield "--skip-baseline"


def _audit(store: Store, run: Run) -> Iterator[str]:
    yield "grd_critic"
    if run.source:
        stages = [os.path.normpath(Path(run.folder, stage.file)) for stage in snapshot.load(store, run).stages]
        yield from (_path(store, file) for file in stages or [run.source])
    if run.columns.path:
        yield from ("--data", _path(store, run.columns.path))
    for role in ("target", "group", "time"):
        if column := getattr(run.columns, role):
            yield from (f"--{role}", _word(column))


def _path(store: Store, recorded: str) -> str:
    return _word(relative(store.root / recorded, Path.cwd()))


def _value(name: str, code: str) -> str:
    """A literal as it was; any other value came from a variable, and must do so again."""
    try:
        ast.literal_eval(code)
    except (ValueError, SyntaxError):
        return f"{{{name}}}"
    return code if code[0] in "([{" and "\\" not in code else _word(code)


def _word(text: str) -> str:
    """`text` as one word on a magic's line, which has quotes but no escapes."""
    if re.fullmatch(r"[\w./+-]+", text):
        return text
    opening, closing = next((pair for pair in (('"', '"'), ("'", "'")) if pair[1] not in text), ("“", "”"))
    return opening + " ".join(text.splitlines()) + closing
