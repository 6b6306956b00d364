"""The `grd` program."""

from __future__ import annotations

import json
import os
import re
import shutil
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import grd_jupyter
from grd_jupyter.commands.api import workspace_of
from grd_jupyter.commands.parsing import parse
from grd_jupyter.commands.verbs import VERBS
from grd_jupyter.errors import GrdError, choices

if TYPE_CHECKING:
    from grd_jupyter.execution.runner import Progress

REFUSED, INTERRUPTED = 2, 130
_CLEAR_LINE = "\r\x1b[K"


def _help() -> str:
    verbs = "\n".join(f"  {verb.name:<10} {verb.summary.split('. ')[0].rstrip('.')}" for verb in VERBS.values())
    return (
        f"usage: grd VERB [ARGUMENTS] [--json]\n\nLearn whether a notebook's result can be believed.\n\n{verbs}\n\n"
        "`grd VERB --help` gives a verb's arguments.\n"
        "Exit status: 0 done or PROCEED, 1 another verdict or a failure, 2 refused, 3 needs a person."
    )


def _show_progress(progress: Progress) -> None:
    cell = f", cell {progress.cell} of {progress.cells}" if progress.cells else ""
    line = f"{progress.heading} {progress.stage}{cell}, {progress.seconds:.0f} s".lstrip()
    print(_CLEAR_LINE + line[: shutil.get_terminal_size().columns - 1], end="", file=sys.stderr, flush=True)


def _progress_reporter() -> Callable[[Progress], None]:
    """A terminal gets one line that changes, and a log each heading. Both get each blocker that is found early."""
    is_terminal = sys.stderr.isatty()
    heading = ""
    found: tuple[str, ...] = ()

    def report(progress: Progress) -> None:
        nonlocal heading, found
        if progress.heading != heading and not is_terminal:
            print(progress.heading, file=sys.stderr, flush=True)
        for blocker in (each for each in progress.found if each not in found):
            print(f"{_CLEAR_LINE if is_terminal else ''}Found so far: {blocker}", file=sys.stderr, flush=True)
        if is_terminal:
            _show_progress(progress)
        heading, found = progress.heading, progress.found

    return report


def _refuse_unquoted_goal() -> None:
    """The shell reads `--metric accuracy>0.9` as a redirection, which would hide all that we say."""
    for path in Path().glob("[=0-9.]*"):
        if re.fullmatch(r"=?[\d.]+%?", path.name) and os.path.samestat(path.stat(), os.fstat(1)):
            raise GrdError(f'The shell took > as "write to the file {path}". Delete that, and put the goal in quotes.')


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    as_json = "--json" in words
    words = [word for word in words if word != "--json"]
    if not words or words[0] in ("-h", "--help", "--version"):
        print(grd_jupyter.__version__ if words == ["--version"] else _help())
        return 0
    if arguments is None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a terminated run is still recorded
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    workspace = None
    try:
        if words[0] not in VERBS:
            raise GrdError(f"There is no verb {words[0]!r}. {choices(words[0], VERBS)}")
        options = parse(VERBS[words[0]], words[1:])
        if "metrics" in options:
            _refuse_unquoted_goal()
        study = grd_jupyter.Study()
        workspace = workspace_of(study)
        workspace.detach = True
        workspace.control.on_progress = _progress_reporter()
        try:
            result = getattr(study, words[0])(**options)
        finally:
            if sys.stderr.isatty():
                print(_CLEAR_LINE, end="", file=sys.stderr)
    except (GrdError, KeyboardInterrupt) as error:
        message = str(error) or "Interrupted."
        print(message, file=sys.stderr)
        so_far = workspace.control.so_far if workspace else None
        if as_json:
            print(json.dumps({"error": message, **(so_far.to_json() if so_far else {})}))
        elif so_far:
            print(so_far)
        return REFUSED if isinstance(error, GrdError) else INTERRUPTED
    try:
        print(json.dumps(result.to_json(), allow_nan=False) if as_json else result, flush=True)
    except BrokenPipeError:  # as in `grd critic train.py | head -2`; Python would flush again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if result.remarks:
        print(result.remarks, file=sys.stderr)
    return int(result.exit_status)
