"""Running evaluation plans."""

from grd_jupyter.commands.verbs.declaration import Verb

VERBS: tuple[Verb, ...] = ()
