"""From a verb's words to the arguments of its `Study` method."""

from __future__ import annotations

import argparse
import ast
import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from grd_jupyter.commands.verbs import Argument, Verb
from grd_jupyter.errors import GrdError, choices


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise GrdError(f"{message[0].upper()}{message[1:]}. See `{self.prog}{'?' if '%' in self.prog else ' --help'}`.")


def parser_for(verb: Verb, *, magic: bool) -> Parser:
    name = f"%grd_{verb.name}" if magic else f"grd {verb.name}"
    parser = Parser(
        prog=name,
        description=verb.summary,
        epilog=f"example:\n  {name} {verb.example}".rstrip(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
        add_help=not magic,
    )
    for argument in verb.arguments:
        options: dict[str, Any] = {"help": argument.help.replace("%", "%%"), "default": None}
        if argument.metavar is None:
            options["action"] = "store_true"
        else:
            options |= {"metavar": "|".join(argument.choices or [argument.metavar]), "choices": argument.choices}
        if argument.kind in ("repeated", "parameters"):
            options["action"] = "append"
        if argument.flag.startswith("-"):
            options["dest"] = argument.name
            if argument.kind == "several":
                options["nargs"] = "+"
        elif argument.kind == "several":
            options["nargs"] = "*"
        elif not argument.required:
            options["nargs"] = "?"
        parser.add_argument(argument.flag, **options)
    if not magic:
        parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    return parser


def parse(verb: Verb, words: Sequence[str], lookup: Callable[[str], Any] | None = None) -> dict[str, Any]:
    """`lookup`, which a magic gives, returns the object that a word stands for, or the word itself."""
    parsed, unknown = parser_for(verb, magic=lookup is not None).parse_known_intermixed_args(words)
    flags = [argument.flag for argument in verb.arguments if argument.flag.startswith("-")]
    if unknown and unknown[0].startswith("-"):
        raise GrdError(
            f"{verb.name} has no option {unknown[0]}. {choices(unknown[0], flags) if flags else 'It takes none.'}"
        )
    if unknown and "--run" in flags and unknown[0].removeprefix("run_")[:1].isdigit():
        raise GrdError(f"{verb.name} takes the run after a flag. Write --run {unknown[0]}.")
    if unknown:
        raise GrdError(f"{verb.name} does not expect {unknown[0]!r}. Put quotes around text that has spaces.")
    given = ((argument, getattr(parsed, argument.name)) for argument in verb.arguments)
    lookup = lookup or (lambda word: word)
    return {argument.name: _convert(argument, value, lookup) for argument, value in given if value not in (None, [])}


def _convert(argument: Argument, typed: Any, lookup: Callable[[str], Any]) -> Any:
    if argument.metavar is None:
        return typed
    if argument.kind == "parameters":
        pairs = [_pair(argument.flag, pair, lookup) for pair in typed]
        names = [name for name, _ in pairs]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise GrdError(f"{argument.flag} {repeated[0]} is given twice. Keep one.")
        return dict(pairs)
    if argument.kind == "several" and len(typed) == 1:
        return lookup(typed[0])
    if argument.kind in ("repeated", "several"):
        return [lookup(word) for word in typed]
    value = lookup(typed)
    if argument.kind == "value":
        return value
    try:
        number = int(value) if argument.kind == "count" else float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not 0 < number < math.inf:
        wanted = "whole number" if argument.kind == "count" else "number"
        raise GrdError(f"{argument.flag} is {value!r}. Give a {wanted} above 0.")
    return number


def _pair(flag: str, pair: str, lookup: Callable[[str], Any]) -> tuple[str, Any]:
    name, equals, typed = pair.partition("=")
    if not equals:
        raise GrdError(f"{flag} {pair} has no value. Write {flag} {pair}=VALUE, without spaces around the = sign.")
    if (value := lookup(typed)) is not typed:
        return name, value
    try:
        with warnings.catch_warnings(action="ignore"):
            return name, ast.literal_eval(typed)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return name, typed
