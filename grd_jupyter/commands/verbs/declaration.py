"""How a verb is declared, and the arguments that several share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Argument:
    flag: str
    """`--name`, or a bare name for a positional argument."""
    help: str
    metavar: str | None = None
    """None for a switch."""
    kind: Literal["value", "count", "seconds", "repeated", "parameters"] = "value"
    keyword: str | None = None
    """The name of the `Study` method's argument, where the flag's own will not do."""
    choices: tuple[str, ...] | None = None
    required: bool = False

    @property
    def name(self) -> str:
        return self.keyword or self.flag.lstrip("-").replace("-", "_")


@dataclass(frozen=True)
class Verb:
    name: str
    summary: str
    example: str
    arguments: tuple[Argument, ...] = ()
    cell: str | None = None
    """The `Study` argument that takes the body of the cell magic, if there is one."""


PROBES = Argument(
    "--probes", "when to re-run the experiment on changed input", "WHEN", choices=("auto", "always", "never")
)
COLUMNS = (
    Argument("--target", "the column to predict", "COL"),
    Argument("--group", "the column whose values must not be on both sides of a split", "COL"),
    Argument("--time", "the column that orders the rows in time", "COL"),
)
READ = Argument("--read", "an option for the pandas reader, such as skiprows=2", "NAME=VALUE", "parameters")
CLAUDE = (
    Argument("--claude", "also ask Claude, which sends it the code and a description of the data"),
    Argument("--dry-run", "show what would be sent to Claude, and do nothing else"),
)
