"""Making a magic of each verb."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import no_var_expand

import grd_jupyter
from grd_jupyter.commands.api import workspace_of
from grd_jupyter.commands.parsing import parse, parser_for
from grd_jupyter.commands.verbs import VERBS, Verb
from grd_jupyter.errors import GrdError
from grd_jupyter.experiment import inside_run
from grd_magics import words


def register(shell: Any) -> None:
    for verb in VERBS.values():
        shell.register_magic_function(_magic(shell, verb), "line_cell" if verb.cell else "line", f"grd_{verb.name}")


def _magic(shell: Any, verb: Verb) -> Callable[..., Any]:
    def magic(line: str, cell: str | None = None) -> Any:
        if inside_run():
            print(f"%grd_{verb.name} does nothing inside a run.", file=sys.stderr)
            if cell is not None and verb.name == "critic":  # that cell is also an ordinary part of the notebook
                shell.run_cell(cell).raise_error()
            return None
        from grd_jupyter.reports.render import as_magics

        try:
            return _call(shell, verb, line, cell)
        except GrdError as error:
            raise UsageError(as_magics(str(error))) from None

    magic.__doc__ = parser_for(verb, magic=True).format_help()
    decorated: Callable[..., Any] = no_var_expand(magic)
    return decorated


def _call(shell: Any, verb: Verb, line: str, cell: str | None) -> Any:
    from grd_widgets import show

    options = parse(verb, words.split(line), functools.partial(words.lookup, namespace=shell.user_ns))
    if verb.cell and cell is not None:
        options[verb.cell] = cell
    if verb.name == "decide" and "choice" in options and "run" not in options:
        raise GrdError("%grd_decide needs --run, so that running this cell again cannot decide on a later run. Add it.")
    study = grd_jupyter.Study()
    workspace_of(study).reuses_runs = True
    return show(shell, study, lambda study: getattr(study, verb.name)(**options))
