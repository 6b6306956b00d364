"""Each verb's declaration by name, for the `grd` program and the magics."""

from grd_jupyter.commands.api import Study
from grd_jupyter.commands.declaration import Argument, Verb

__all__ = ["VERBS", "Argument", "Verb"]

VERBS: dict[str, Verb] = {name: member.verb for name, member in vars(Study).items() if hasattr(member, "verb")}
