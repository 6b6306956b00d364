"""How a verb is declared: an options class with a field for each flag, and a method under `verb`.

`grd --help` and `%load_ext` import every verb's module, so those import anything heavy inside their functions.
"""

from __future__ import annotations

import contextlib
import errno
import functools
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Concatenate, Literal, ParamSpec, TypeVar, cast

from grd_jupyter.commands.results import DryRunResult
from grd_jupyter.errors import DryRun, GrdError

if TYPE_CHECKING:
    from grd_jupyter.commands.api import Study
    from grd_jupyter.watch.following import Watch

P = ParamSpec("P")
R = TypeVar("R")
ArgumentKind = Literal["value", "count", "seconds", "repeated", "several", "parameters", "cell"]
Resolve = Literal["path", "table", "run"]

_ADVICE = {
    errno.ENOSPC: "Free some space",
    errno.EDQUOT: "Free some space",
    errno.EROFS: "Work in a copy that can be written to",
}


@dataclass(frozen=True)
class Argument:
    flag: str
    """`--name`, or a bare name for a positional argument."""
    help: str
    metavar: str | None = None
    """None for a switch."""
    kind: ArgumentKind = "value"
    choices: tuple[str, ...] | None = None
    required: bool = False
    resolve: Resolve | None = None
    """What `Workspace.resolve` makes of the value: an absolute path, that or a DataFrame, or a run's full name."""
    name: str = ""
    """The field of the options class, which is also the keyword of the method."""


@dataclass(frozen=True)
class Verb:
    name: str
    summary: str
    example: str
    options: type
    arguments: tuple[Argument, ...] = ()
    cell: str | None = None
    """The `Study` argument that takes the body of the cell magic, if there is one."""


def option(
    flag: str,
    help: str,
    metavar: str | None = None,
    *,
    kind: ArgumentKind = "value",
    choices: tuple[str, ...] | None = None,
    required: bool = False,
    resolve: Resolve | None = None,
) -> Any:
    """A field of an options class; see `Argument`. Its default is that of the method's keyword."""
    return shared(Argument(flag, help, metavar, kind, choices, required, resolve))


def shared(argument: Argument) -> Any:
    """A field for an argument that several verbs take."""
    return field(metadata={"argument": argument})


def cell_body(help: str) -> Any:
    """The field that takes the body of the cell magic. It has no flag."""
    return option("", help, kind="cell")


def arguments_of(options: type) -> tuple[Argument, ...]:
    return tuple(replace(each.metadata["argument"], name=each.name) for each in fields(options))


def current_watch() -> Watch | None:
    """Without importing anything, if no kernel has been watched."""
    return getattr(sys.modules.get("grd_jupyter.watch.following"), "current", None)


def verb(
    options: type, *, summary: str, example: str
) -> Callable[[Callable[Concatenate[Study, P], R]], Callable[Concatenate[Study, P], R]]:
    """Make a function a verb, with `summary` and `example` for its `--help`.

    The method turns a fault of the file system into a refusal, and passes on an interrupt once its run is on record.
    Its docstring gains a Parameters section, from the help of the fields of `options`.
    """
    arguments = arguments_of(options)
    flags = tuple(argument for argument in arguments if argument.kind != "cell")
    cell = next((argument.name for argument in arguments if argument.kind == "cell"), None)

    def decorate(method: Callable[Concatenate[Study, P], R]) -> Callable[Concatenate[Study, P], R]:
        @functools.wraps(method)
        def call(self: Study, /, *args: P.args, **kwargs: P.kwargs) -> R:
            workspace = self._workspace
            workspace.begin_call()
            try:
                with watch.paused() if (watch := current_watch()) else contextlib.nullcontext():
                    result = method(self, *args, **kwargs)
            except DryRun as stopped:
                return cast(R, DryRunResult(stopped.request))
            except OSError as error:
                advice = _ADVICE.get(error.errno or 0, "Check the path and its permissions")
                raise GrdError(
                    f"{error.strerror or error}: {error.filename or workspace.root}. "
                    f"{advice}, then try again; earlier runs are intact."
                ) from error
            if workspace.control.cancelled.is_set():
                workspace.control.so_far = result
                raise KeyboardInterrupt
            return result

        call.__doc__ = _with_parameters(method, arguments)
        vars(call)["verb"] = Verb(method.__name__, summary, example, options, flags, cell)
        return call

    return decorate


def _with_parameters(method: Callable[..., Any], arguments: tuple[Argument, ...]) -> str:
    """The method's docstring, with numpydoc's Parameters before its Returns."""
    docstring = inspect.getdoc(method) or ""
    helps = {argument.name: argument.help for argument in arguments}
    _, *parameters = inspect.signature(method).parameters.values()
    if not parameters:
        return docstring
    lines = ["Parameters", "----------"]
    for parameter in parameters:
        if parameter.name not in helps:
            raise TypeError(f"{method.__name__} has the keyword {parameter.name}, but its options have no such field.")
        default = "" if parameter.default is parameter.empty else f", default {parameter.default!r}"
        text = helps[parameter.name]
        lines += [f"{parameter.name} : {parameter.annotation}{default}", f"    {text[0].upper()}{text[1:]}."]
    return docstring.replace("Returns\n---", "\n".join(lines) + "\n\nReturns\n---", 1)


PROBES = Argument(
    "--probes", "when to re-run the experiment on changed input", "WHEN", choices=("auto", "always", "never")
)
AGAIN = Argument("--again", "in a magic: run it although nothing has changed since a stored run")
READ = Argument("--read", "an option for the pandas reader, such as skiprows=2", "NAME=VALUE", "parameters")
CLAUDE = Argument("--claude", "also ask Claude, which sends it the code and a description of the data")
DRY_RUN = Argument("--dry-run", "show what would be sent to Claude, and do nothing else")
TARGET = Argument("--target", "the column to predict", "COL")
GROUP = Argument("--group", "the column whose values must not be on both sides of a split", "COL")
TIME = Argument("--time", "the column that orders the rows in time", "COL")
RUN = Argument("run", "a run's name or number; the latest by default", "RUN")
